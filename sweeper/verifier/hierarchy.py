"""Checks for a class whose bases or members change: each heir must find members that do the same."""

import ast
import re

from sweeper.verifier.classes import (
    OBJECT,
    Member,
    definition_of,
    family,
    find_member,
    is_unread,
    own_members,
    resolution_order,
    same_class,
    standard_class,
    subclasses,
)
from sweeper.verifier.flows import Look, Observer, Thing
from sweeper.verifier.frames import function_reads_frames
from sweeper.verifier.functions import check_function
from sweeper.verifier.inlining import default_values
from sweeper.verifier.members import (
    check_plain_family,
    check_removed_member,
    check_unobserved,
    class_observers,
    library_spells,
)
from sweeper.verifier.module import Module
from sweeper.verifier.program import Place, Program, Symbol
from sweeper.verifier.review import Review, Subject
from sweeper.verifier.side import Side, code_of
from sweeper.verifier.syntax import (
    Function,
    is_immutable_literal,
    is_private,
    is_special,
    last_name,
    parameters,
    string_of,
    walk_scope,
    working_statements,
)

_EXAMINED = r"\.<name>\.__|(getdoc|getsource|signature)\(.*\.<name>\)"
_TIED_TO_THEIR_CLASS = re.compile(
    r"__(eq|hash|slots|init_subclass|set_name|class_getitem|dict|module|doc|annotations)__"
    r"|__r(add|sub|mul|matmul|truediv|floordiv|mod|divmod|pow|lshift|rshift|and|xor|or)__"
)
"""Python treats these differently for being in a class's own body."""


def check_hierarchy(review: Review, owner: Symbol, names: set[str], place: Place) -> None:
    """Check a class that gains or loses these members, or gains a base. `place` is its new definition."""
    subject = Subject(place, owner.name)
    old_order = resolution_order(review.before, owner)
    new_order = resolution_order(review.after, same_class(review.after, owner))
    if old_order != new_order:
        names = names | _check_new_bases(review, subject, owner, old_order, new_order)
    checked: set[tuple[Member | None, Member | None]] = set()
    for name in sorted(names):
        with review.checking(Subject(place, f"{owner.name}.{name}")):
            for heir in [owner, *subclasses(review.before, owner)]:
                _check_lookups(review, heir, name, checked)


def _check_new_bases(
    review: Review, subject: Subject, owner: Symbol, old: list[Symbol], new: list[Symbol]
) -> set[str]:
    """Check that a class has only gained plain bases, and return the names of their members."""
    review.has_rewrites = True
    gained = [ancestor for ancestor in new if ancestor not in old]
    if [ancestor for ancestor in new if ancestor in old] != old or not all(map(definition_of, gained)):
        review.doubt(
            subject,
            "bases",
            subject.place,
            f"{subject} at {subject.place} inherits from other classes than before.",
        )
        return set()
    for ancestor in gained:
        assert isinstance(ancestor.node, ast.ClassDef)
        has_slots = any("__slots__" in own_members(relative) for relative in old) or any(
            map(_has_fixed_layout, old)
        )
        if (
            ancestor.node.keywords
            or ancestor.node.decorator_list
            or (has_slots and "__slots__" not in own_members(ancestor))
        ):
            text = f"The new base `{ancestor.name}` may change how {subject} at {subject.place} is built."
            review.doubt(subject, "bases", subject.place, text)
    check_plain_family(review, subject, owner, family(review.before, owner), is_field=True)
    check_unobserved(
        review,
        subject,
        owner,
        lambda observer: observer.look is Look.BASES,
        class_observers(review.before, owner, far=False),
    )
    return {name for ancestor in gained for name in own_members(ancestor)} - {"__slots__"}


def _has_fixed_layout(symbol: Symbol) -> bool:
    return symbol.key == "builtins.tuple"


def _check_lookups(
    review: Review, heir: Symbol, name: str, checked: set[tuple[Member | None, Member | None]]
) -> None:
    """Compare what a class finds under a name: by itself, and through `super()` in each of its ancestors."""
    old_order = resolution_order(review.before, heir)
    present = same_class(review.after, heir)
    if not definition_of(present):
        return
    new_order = resolution_order(review.after, present)
    lookups = [(old_order, new_order)]
    for ancestor in new_order:
        if ancestor in old_order and ancestor.module and _calls_super(ancestor, name):
            lookups.append(
                (old_order[old_order.index(ancestor) + 1 :], new_order[new_order.index(ancestor) + 1 :])
            )
    for old_classes, new_classes in lookups:
        old, new = find_member(old_classes, name), find_member(new_classes, name)
        if (old and old.owner) == (new and new.owner) or (old, new) in checked:
            continue
        if old and old.nodes and new and (new.nodes or not is_unread(new.owner)):
            depends_on_heir = _check_replaced(review, heir, old_classes, name, old, new)
            checked.update([] if depends_on_heir else [(old, new)])
        elif old and old.nodes:
            checked.add((old, new))
            check_removed_member(review, _subject(old, name), old.owner, name)
        elif new and new.nodes and old_classes is old_order:
            _check_gained(review, heir, name, old, new)
        elif old and new:
            subject = _subject(new if new.nodes else Member(heir, (heir.node or ast.Pass(),)), name)
            review.doubt(
                subject,
                "hides",
                subject.place,
                f"{subject} at {subject.place} now comes before the one of `{old.owner.name}`.",
            )


def _calls_super(symbol: Symbol, name: str) -> bool:
    assert symbol.module is not None
    attributes = (node for node in symbol.module.occurrences(name) if isinstance(node, ast.Attribute))
    return any(
        isinstance(node.value, ast.Call)
        and last_name(node.value.func) == "super"
        and symbol.module.class_of(node) is symbol.node
        for node in attributes
    )


def _subject(member: Member, name: str) -> Subject:
    assert member.owner.module is not None
    node = member.nodes[-1]
    return Subject(
        Place(member.owner.module, node),
        f"{member.owner.name}.{getattr(node, 'name', getattr(node, 'id', name))}",
    )


def _check_replaced(
    review: Review, heir: Symbol, old_classes: list[Symbol], name: str, old: Member, new: Member
) -> bool:
    """Check a member that is now found in another class. Returns whether the answer depends on the heir."""
    review.has_rewrites = True
    subject = _subject(old, name)
    place, node = subject.place, subject.place.node
    depends_on_heir = False
    if _TIED_TO_THEIR_CLASS.fullmatch(name):
        review.doubt(
            subject,
            "differs",
            place,
            f"{subject} at {place} means something to Python by being in its own class.",
        )
    elif (
        isinstance(node, Function)
        and len(old.nodes) == 1
        and _forwards_to(review.before, old_classes, old, name) == new.owner
    ):
        _check_forwarder(review, subject, heir, new)
        depends_on_heir = True
    elif (
        len(old.nodes) == len(new.nodes)
        and new.owner.module
        and all(isinstance(found, Function) for found in (*old.nodes, *new.nodes))
    ):
        for first, second in zip(old.nodes, new.nodes, strict=True):
            depends_on_heir |= check_function(
                review, subject, Place(place.module, first), Place(new.owner.module, second), heir
            )
        depends_on_heir |= "super" in ast.unparse(node)
    elif not _is_same_constant(place.module, old, new):
        review.doubt(
            subject,
            "differs",
            place,
            f"{subject} at {place} is gone, and `{new.owner.name}` has another in its place.",
        )
    if not review.has_doubts_about(subject) and not any(moved.key == subject.key for moved in review.moved):
        review.moved.append(subject)
        _check_move_unseen(review, subject, old, new, name)
    return depends_on_heir


def _is_same_constant(module: Module, old: Member, new: Member) -> bool:
    if len(old.nodes) != 1 or len(new.nodes) != 1 or new.owner.module is None:
        return False
    first, second = module.assigned_value(old.nodes[0]), new.owner.module.assigned_value(new.nodes[0])
    return bool(first and second and is_immutable_literal(first) and ast.dump(first) == ast.dump(second))


def _forwards_to(program: Program, classes: list[Symbol], member: Member, name: str) -> Symbol | None:
    """Return the class to whose method this one passes all its arguments, if that is all that it does."""
    function, module = member.nodes[0], member.owner.module
    assert isinstance(function, Function) and module is not None
    body = working_statements(function.body)
    call = body[0].value if len(body) == 1 and isinstance(body[0], ast.Return | ast.Expr) else None
    if isinstance(function, ast.AsyncFunctionDef):
        call = call.value if isinstance(call, ast.Await) else None
    if not (
        isinstance(call, ast.Call)
        and isinstance(call.func, ast.Attribute)
        and call.func.attr == function.name == name
    ):
        return None
    header, source = function.args, call.func.value
    positional = [parameter.arg for parameter in (*header.posonlyargs, *header.args)]
    is_super = positional and ast.unparse(source) in (
        "super()",
        f"super({member.owner.name.rpartition('.')[2]}, {positional[0]})",
    )
    parent = None if is_super else program.resolve_expression(module, source)
    if is_super:
        following, positional = classes[classes.index(member.owner) + 1 :], positional[1:]
    elif parent and not function.decorator_list:
        following = resolution_order(program, Symbol(parent.key) if parent.is_external else parent)
    else:
        return None
    given = [ast.unparse(argument) for argument in call.args]
    named = {keyword.arg or "**": ast.unparse(keyword.value) for keyword in call.keywords}
    expected = [*positional, *([f"*{header.vararg.arg}"] if header.vararg else [])]
    rest = {
        parameter: parameter
        for parameter in (*expected[len(given) :], *(only.arg for only in header.kwonlyargs))
    }
    rest |= {"**": header.kwarg.arg} if header.kwarg else {}
    target = find_member(following, name)
    return target.owner if target and given == expected[: len(given)] and named == rest else None


def _check_forwarder(review: Review, subject: Subject, heir: Symbol, target: Member) -> None:
    """Check that calling a method directly is the same as calling it through the override that is dropped."""
    review.compared.append(subject)
    place, function = subject.place, subject.place.node
    assert isinstance(function, Function)
    parent, module = target.nodes[0] if len(target.nodes) == 1 else None, target.owner.module
    header = function.args
    takes_anything = bool(header.vararg and header.kwarg) and len(parameters(header)) == 3
    drops_result = isinstance(working_statements(function.body)[0], ast.Expr) and function.name != "__init__"
    problem = ""
    if not (module and isinstance(parent, Function)):
        is_bare = target.owner == OBJECT and len(parameters(header)) == 1 and function.name == "__init__"
        has_new = any(
            "__new__" in own_members(ancestor) for ancestor in resolution_order(review.before, heir)
        )
        is_standard_init = (
            standard_class(target.owner)
            and takes_anything
            and function.name == "__init__"
            and target.owner != OBJECT
        )
        problem = "" if (is_bare and not has_new) or is_standard_init else "may take other arguments"
    elif list(map(ast.dump, function.decorator_list)) != list(map(ast.dump, parent.decorator_list)) or {
        last_name(mark) for mark in parent.decorator_list
    } - {"classmethod", "property"}:
        problem = "has other decorators"
    elif code_of(review.before, place.module, function).kind != code_of(review.after, module, parent).kind:
        problem = "is another kind of function"
    elif not takes_anything and not _has_same_parameters(review, place, Place(module, parent)):
        problem = "takes other parameters"
    elif drops_result and any(
        isinstance(node, ast.Return) and node.value and ast.unparse(node.value) != "None"
        for node in walk_scope(parent.body)
    ):
        problem = "returns a result that was dropped"
    elif reader := function_reads_frames(review.after, module, parent):
        problem = f"may read the call stack at {reader}"
    if problem:
        review.doubt(
            subject,
            "differs",
            place,
            f"{subject} at {place} is dropped, but the method of `{target.owner.name}` {problem}.",
        )


def _has_same_parameters(review: Review, old: Place, new: Place) -> bool:
    assert isinstance(old.node, Function) and isinstance(new.node, Function)
    headers = []
    for program, module, header in (
        (review.before, old.module, old.node.args),
        (review.after, new.module, new.node.args),
    ):
        side = Side(program, None)
        values = {name: side.canonical(value) for name, value in default_values(module, header).items()}
        groups = (header.posonlyargs, header.args, header.kwonlyargs)
        headers.append(
            (
                [[parameter.arg for parameter in group] for group in groups],
                bool(header.vararg),
                bool(header.kwarg),
                values,
            )
        )
    return headers[0] == headers[1]


def _check_move_unseen(review: Review, subject: Subject, old: Member, new: Member, name: str) -> None:
    """Doubt a member that is now inherited, if something can tell which class has it."""
    program, owner = review.before, old.owner
    related = family(program, owner)
    check_plain_family(review, subject, owner, related, is_field=not isinstance(subject.place.node, Function))
    names = [relative.name.rpartition(".")[2] for relative in related if relative.module]
    modules = review.after.search(name, any_of=names, hint=r"""\.<name>(?!\()|["']<name>["']|[=(] ?<name>""")
    modules += [] if is_special(name) else review.after.search(name, hint=_EXAMINED)
    for module in dict.fromkeys(modules):
        for node in module.occurrences(name):
            if _tells_classes_apart(review, module, node, subject, related):
                place = Place(module, node)
                review.doubt(
                    subject, "still used", place, f"{place} may depend on which class defines {subject}."
                )
    first, second = subject.place.node, new.nodes[-1] if new.nodes else None
    has_same_face = (
        isinstance(first, Function) and isinstance(second, Function) and _looks_the_same(first, second)
    )

    def may_see(observer: Observer) -> bool:
        if observer.look in (Look.UNREAD, Look.LOST, Look.SUBCLASS):
            return observer.thing is Thing.CLASS or not has_same_face
        if observer.look in (Look.OWN_NAMES, Look.LOOKUP):
            is_examined = observer.thing is Thing.CLASS or (
                observer.look is Look.LOOKUP and not has_same_face
            )
            return is_examined and observer.may_find(name)
        return not has_same_face and observer.look in (Look.SOURCE, Look.ALL_NAMES)

    if not review.has_doubts_about(subject):
        check_unobserved(
            review, subject, owner, may_see, class_observers(program, owner, far=not has_same_face)
        )


def _looks_the_same(old: Function, new: Function) -> bool:
    """Say whether a reader of signatures sees no change, and no docstring is lost."""
    names = [[parameter.arg for parameter in parameters(function.args)] for function in (old, new)]
    return names[0] == names[1] and ast.get_docstring(old) in (None, ast.get_docstring(new))


def _tells_classes_apart(
    review: Review, module: Module, node: ast.AST, subject: Subject, related: list[Symbol]
) -> bool:
    parent = module.parent(node)
    if isinstance(node, ast.Name):
        scope = next(module.scopes_around(node))
        is_in_body = (
            isinstance(scope, ast.ClassDef) and f"{Symbol.of(module, scope).key}.{node.id}" == subject.key
        )
        return is_in_body and isinstance(node.ctx, ast.Load)
    if (
        isinstance(node, ast.Attribute)
        and not module.is_called(node)
        and isinstance(subject.place.node, Function)
    ):
        is_on_class = review.after.resolve_expression(module, node.value) in related or not isinstance(
            node.ctx, ast.Load
        )
        is_examined = isinstance(parent, ast.Compare) or (
            isinstance(parent, ast.Attribute) and is_special(parent.attr)
        )
        is_examined |= isinstance(parent, ast.Call) and review.after.key_of(module, parent.func).startswith(
            "inspect."
        )
        is_property = any("property" in last_name(mark) for mark in subject.place.node.decorator_list)
        return (is_on_class or is_examined) and not (is_property and last_name(node.value) == "self")
    if isinstance(parent, ast.Call) and last_name(parent.func) == "hasattr":
        return False
    is_name = string_of(node) == subject.name.rpartition(".")[2]
    return is_name and (
        isinstance(parent, ast.Call | ast.Compare | ast.Subscript) or "getattr" in module.text
    )


def _check_gained(review: Review, heir: Symbol, name: str, old: Member | None, new: Member) -> None:
    """Check a member that a class did not have."""
    review.has_rewrites = True
    subject, program = _subject(new, name), review.before
    problem = ""
    if old:
        problem = f"may hide a member of `{old.owner.name.strip()}`" + (
            ", which was not read" if is_unread(old.owner) else ""
        )
    elif is_special(name) or name.startswith("test") or name.endswith("_"):
        problem = f"is new to `{heir.name}`, and is looked for by its name"
    elif not is_private(name) and new.owner != heir:
        problem = f"is new to `{heir.name}` too, whose users may test for it"
    elif library := next(
        (
            base
            for base in resolution_order(program, heir)
            if base.is_external and library_spells(base.key.rpartition(".")[0], name)
        ),
        None,
    ):
        problem = f"may be taken for a hook by `{library.name}`"
    elif not is_private(name) and program.search(name, "runtime_checkable", hint="def <name>"):
        problem = f"may make `{heir.name}` pass the test for a protocol"
    elif any(
        "__getattr__" in own_members(ancestor) for ancestor in resolution_order(program, heir)
    ) and not is_private(name):
        problem = f"takes a name from the `__getattr__` of `{heir.name}`"
    if problem:
        review.doubt(subject, "hides", subject.place, f"{subject} at {subject.place} {problem}.")
    is_field = not isinstance(subject.place.node, Function)
    related = resolution_order(program, heir)
    names = (
        []
        if name.startswith("_")
        else [relative.name.rpartition(".")[2] for relative in related if relative.module]
    )
    for module in program.search(name, any_of=names):
        for node in module.occurrences(name):
            is_stored = (
                isinstance(node, ast.Attribute)
                and isinstance(node.ctx, ast.Store)
                and bool(getattr(subject.place.node, "decorator_list", ()))
            )
            is_probed = isinstance(node, ast.Attribute) and any(
                isinstance(outer, ast.Try)
                and "AttributeError"
                in " ".join(ast.unparse(handler.type) for handler in outer.handlers if handler.type)
                for outer in module.ancestors(node)
            )
            if string_of(node) == name or is_stored or is_probed:
                place = Place(module, node)
                review.doubt(
                    subject, "hides", place, f"{place} may notice that `{heir.name}` now has {subject}."
                )

    def may_see(observer: Observer) -> bool:
        if observer.look is Look.OWN_NAMES:
            return observer.thing is Thing.CLASS and observer.may_find(name)
        if observer.look in (Look.LOOKUP, Look.STORE):
            return observer.may_find(name) and (observer.detail != "*" or not is_private(name))
        return observer.look in (Look.ALL_NAMES, Look.SUBCLASS) or (
            observer.look is Look.UNREAD and not is_private(name)
        )

    if (subject.key, heir.key) not in review.gains and not review.has_doubts_about(subject):
        review.gains.add((subject.key, heir.key))
        check_plain_family(review, subject, heir, related, is_field=is_field)
        check_unobserved(
            review,
            subject,
            heir,
            may_see,
            class_observers(program, heir, only_listers=is_private(name), far=not is_private(name)),
        )
