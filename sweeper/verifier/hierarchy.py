"""Checks for a class whose bases or members change: each heir must find members that do the same."""

import ast
import re

from sweeper.verifier.classes import (
    Member,
    definition_of,
    family,
    find_member,
    is_unread,
    own_members,
    resolution_order,
    same_class,
    subclasses,
)
from sweeper.verifier.flows import Look, Observer, Thing, observers
from sweeper.verifier.forwarders import check_forwarder, forwards_to
from sweeper.verifier.functions import check_function
from sweeper.verifier.gains import check_gained_member
from sweeper.verifier.members import (
    check_class_not_named,
    check_plain_family,
    check_removed_member,
    check_unobserved,
    class_names,
    class_observers,
)
from sweeper.verifier.module import Module
from sweeper.verifier.program import Place, Program, Symbol
from sweeper.verifier.rebinding import member_rebinding
from sweeper.verifier.review import Review, Subject
from sweeper.verifier.stdlib import standard_source
from sweeper.verifier.syntax import (
    Function,
    annotations,
    is_immutable_literal,
    is_special,
    last_name,
    parameters,
    string_of,
)

_EXAMINED = r"\.<name>\.__|(getdoc|getsource|signature)\(.*\.<name>\)"
"""Finds a member whose special attributes, docstring, source or signature are read."""
_NOT_CALLED = r"""\.<name>(?!\()|["']<name>["']|[=(] ?<name>"""
"""Finds a member that is quoted, or used as a value."""
_HEADER_READ = r"(get_type_hints|signature|argspec)\((?!self\b)\w+\.<name>\)"
_COMPLETE_CLASSES = ("dataclasses.", "functools.total_ordering", "enum.")
_BASES_OF_ANY_OBJECT = r"(type\(\w+\)|__class__)\.<name>"
_TIED_TO_THEIR_CLASS = re.compile(
    r"__(eq|hash|slots|init_subclass|set_name|class_getitem|dict|module|doc|annotations)__"
    r"|__r(add|sub|mul|matmul|truediv|floordiv|mod|divmod|pow|lshift|rshift|and|xor|or)__"
)
"""Python treats these differently for being in a class's own body."""

_Replacement = tuple[Member | None, Member | None]
"""What a lookup found before the change, and what it finds after."""


def check_hierarchy(review: Review, owner: Symbol, names: set[str], place: Place) -> None:
    """Check a class that gains or loses these members, or gains a base. `place` is its new definition."""
    subject = Subject(place, owner.name)
    old_order = resolution_order(review.before, owner)
    new_order = resolution_order(review.after, same_class(review.after, owner))
    if old_order != new_order:
        names = names | _check_new_bases(review, subject, owner, old_order, new_order)
    checked: set[_Replacement] = set()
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
    kept = [ancestor for ancestor in new if ancestor in old]
    if kept != old or not all(map(definition_of, gained)):
        text = f"{subject} at {subject.place} inherits from other classes than before."
        review.doubt(subject, "bases", subject.place, text)
        return set()
    for ancestor in gained:
        assert isinstance(ancestor.node, ast.ClassDef)
        adds_dict = any(map(_has_fixed_layout, old)) and "__slots__" not in own_members(ancestor)
        if ancestor.node.keywords or ancestor.node.decorator_list or adds_dict:
            text = f"The new base `{ancestor.name}` may change how {subject} at {subject.place} is built."
            review.doubt(subject, "bases", subject.place, text)
    check_plain_family(review, subject, owner, family(review.before, owner), is_field=True)
    found = class_observers(review.before, owner, far=False)
    check_unobserved(review, subject, owner, lambda observer: observer.look is Look.BASES, found)
    for reader in review.after.search("__bases__", hint=_BASES_OF_ANY_OBJECT):
        # A method is about the objects of its own class, and a plain function may be given any.
        for node in (node for node in reader.occurrences("__bases__") if not reader.class_of(node)):
            place = Place(reader, node)
            review.doubt(
                subject, "listed", place, f"{place} reads an object's bases, and {subject} has a new one."
            )
    return {name for ancestor in gained for name in own_members(ancestor)} - {"__slots__"}


def _has_fixed_layout(symbol: Symbol) -> bool:
    return "__slots__" in own_members(symbol) or symbol.key == "builtins.tuple"


def _check_lookups(review: Review, heir: Symbol, name: str, checked: set[_Replacement]) -> None:
    """Compare what a class finds under a name: by itself, and through `super()` in each of its ancestors."""
    old_order = resolution_order(review.before, heir)
    present = same_class(review.after, heir)
    if not definition_of(present):
        return
    new_order = resolution_order(review.after, present)
    lookups = [(old_order, new_order)]
    for ancestor in new_order:
        # A call of `super()` that is new is followed when its own function is compared.
        if (
            ancestor in old_order
            and ancestor.module
            and _calls_super(old_order[old_order.index(ancestor)], name)
        ):
            old_rest = old_order[old_order.index(ancestor) + 1 :]
            new_rest = new_order[new_order.index(ancestor) + 1 :]
            lookups.append((old_rest, new_rest))
    for old_classes, new_classes in lookups:
        old, new = find_member(old_classes, name), find_member(new_classes, name)
        if (old and old.owner) == (new and new.owner) or (old, new) in checked:
            continue
        if old and old.nodes and new and (new.nodes or not is_unread(new.owner)):
            depends_on_heir = _check_replaced(review, heir, old_classes, name, old, new)
            if not depends_on_heir:
                checked.add((old, new))
        elif old and old.nodes:
            checked.add((old, new))
            check_removed_member(review, _subject(old, name), old.owner, name)
        elif new and new.nodes and old_classes is old_order:
            check_gained_member(review, _subject(new, name), heir, name, old, new)
        elif old and new:
            subject = _subject(new if new.nodes else Member(heir, (heir.node or ast.Pass(),)), name)
            text = f"{subject} at {subject.place} now comes before the one of `{old.owner.name}`."
            review.doubt(subject, "hides", subject.place, text)


def _calls_super(symbol: Symbol, name: str) -> bool:
    """Say whether a class reads `super().name`."""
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
    written = getattr(node, "name", getattr(node, "id", name))
    return Subject(Place(member.owner.module, node), f"{member.owner.name}.{written}")


def _check_replaced(
    review: Review, heir: Symbol, old_classes: list[Symbol], name: str, old: Member, new: Member
) -> bool:
    """Check a member that is now found in another class. Returns whether the answer depends on the heir."""
    review.has_rewrites = True
    subject = _subject(old, name)
    place, node = subject.place, subject.place.node
    depends_on_heir = False
    is_one_method = isinstance(node, Function) and len(old.nodes) == 1
    are_methods = all(isinstance(found, Function) for found in (*old.nodes, *new.nodes))
    if _TIED_TO_THEIR_CLASS.fullmatch(name):
        text = f"{subject} at {place} means something to Python by being in its own class."
        review.doubt(subject, "differs", place, text)
    elif is_one_method and forwards_to(review.before, old_classes, old, name) == new.owner:
        check_forwarder(review, subject, heir, new)
        depends_on_heir = True
    elif are_methods and len(old.nodes) == len(new.nodes) and new.owner.module:
        for first, second in zip(old.nodes, new.nodes, strict=True):
            depends_on_heir |= check_function(
                review, subject, Place(place.module, first), Place(new.owner.module, second), heir
            )
        depends_on_heir |= "super" in ast.unparse(node)
        if patch := member_rebinding(review.after, new.owner, name) or _computed_store(
            review.after, new.owner, name
        ):
            text = f"{patch} may replace the method that {subject} now inherits, and did not before."
            review.doubt(subject, "differs", patch, text)
    elif not _is_same_constant(place.module, old, new):
        text = f"{subject} at {place} is gone, and `{new.owner.name}` has another in its place."
        review.doubt(subject, "differs", place, text)
    if not review.has_doubts_about(subject) and not any(moved.key == subject.key for moved in review.moved):
        review.moved.append(subject)
        _check_move_unseen(review, subject, old, new, name)
    return depends_on_heir


def _computed_store(program: Program, owner: Symbol, name: str) -> Place | None:
    """Return where a class is given a member under a computed name, which may be this one."""
    uses = ((use, Thing.CLASS) for use in program.references(owner, any_of=("setattr", "patch")))
    stores = (found for found in observers(program, uses, far=False) if found.look is Look.STORE)
    return next(
        (store.place for store in stores if store.thing is Thing.CLASS and store.may_find(name)), None
    )


def _is_same_constant(module: Module, old: Member, new: Member) -> bool:
    if len(old.nodes) != 1 or len(new.nodes) != 1 or new.owner.module is None:
        return False
    first, second = module.assigned_value(old.nodes[0]), new.owner.module.assigned_value(new.nodes[0])
    return bool(first and second and is_immutable_literal(first) and ast.dump(first) == ast.dump(second))


def _check_move_unseen(review: Review, subject: Subject, old: Member, new: Member, name: str) -> None:
    """Doubt a member that is now inherited, if something can tell which class has it."""
    program, owner = review.before, old.owner
    related = family(program, owner)
    check_plain_family(review, subject, owner, related, is_field=not isinstance(subject.place.node, Function))
    check_class_not_named(review, subject, owner)
    modules = review.after.search(name, any_of=class_names(related), hint=_NOT_CALLED)
    if not is_special(name):
        modules += review.after.search(name, hint=_EXAMINED)
    elif new.nodes and not _has_same_header(subject.place.node, new.nodes[-1]):
        modules += review.after.search(name, hint=_HEADER_READ)
    for module in dict.fromkeys(modules):
        for node in module.occurrences(name):
            if _tells_classes_apart(review, module, node, subject, related):
                place = Place(module, node)
                text = f"{place} may depend on which class defines {subject}."
                review.doubt(subject, "still used", place, text)
    first, second = subject.place.node, new.nodes[-1] if new.nodes else None
    looks_the_same = second is not None and _has_same_header(first, second)
    if isinstance(first, Function) and isinstance(second, Function):
        _check_function_attributes(
            review, subject, related, Place(new.owner.module or subject.place.module, second)
        )

    def may_see(observer: Observer) -> bool:
        if observer.look is Look.STANDARD:
            # Such a function may add the special methods that the class's own body lacks.
            return observer.thing is Thing.CLASS and observer.detail.startswith(_COMPLETE_CLASSES)
        if observer.look in (Look.UNREAD, Look.LOST, Look.SUBCLASS):
            return observer.thing is Thing.CLASS or not looks_the_same
        if observer.look in (Look.OWN_NAMES, Look.LOOKUP):
            sees_new_header = observer.look is Look.LOOKUP and not looks_the_same
            return (observer.thing is Thing.CLASS or sees_new_header) and observer.may_find(name)
        return not looks_the_same and observer.look in (Look.SOURCE, Look.ALL_NAMES)

    if not review.has_doubts_about(subject):
        found = class_observers(program, owner, far=not looks_the_same)
        check_unobserved(review, subject, owner, may_see, found)


def _check_function_attributes(review: Review, subject: Subject, related: list[Symbol], new: Place) -> None:
    """Doubt a method whose replacement carries other marks, or another docstring or name that is read."""
    old = subject.place.node
    assert isinstance(old, Function) and isinstance(new.node, Function)
    for mark in new.module.reads(old.name, new.module.class_of(new.node)):
        if isinstance(new.module.parent(mark), ast.Attribute | ast.Call):
            place = Place(new.module, mark)
            review.doubt(
                subject, "differs", place, f"{place} marks the method that takes the place of {subject}."
            )
    differing = ["__qualname__"]
    if ast.get_docstring(old) != ast.get_docstring(new.node):
        differing += ["__doc__", "getdoc"]
        bases = [
            base
            for base in related
            if base.is_external and "__doc__" in standard_source(base.key.rpartition(".")[0])
        ]
        if bases:
            text = f"{subject} at {subject.place} gets another docstring, which `{bases[0].name}` may read."
            review.doubt(subject, "differs", subject.place, text)
    if is_special(old.name):
        return
    for module in review.after.search(old.name, any_of=differing, hint=r"\.<name>(?!\()"):
        uses = (node for node in module.occurrences(old.name) if isinstance(node, ast.Attribute))
        if any(name in module.text for name in class_names(related)):
            for use in (use for use in uses if not module.is_called(use)):
                place = Place(module, use)
                text = f"{place} takes {subject} as a value, and may read its name or docstring."
                review.doubt(subject, "still used", place, text)


def _has_same_header(old: ast.AST, new: ast.AST) -> bool:
    """Say whether a reader of signatures sees no change, and no docstring is lost."""
    if not (isinstance(old, Function) and isinstance(new, Function)):
        return False
    names = [[parameter.arg for parameter in parameters(function.args)] for function in (old, new)]
    types = [list(map(ast.dump, annotations(function))) for function in (old, new)]
    return (
        names[0] == names[1]
        and types[0] in ([], types[1])
        and ast.get_docstring(old) in (None, ast.get_docstring(new))
    )


def _tells_classes_apart(
    review: Review, module: Module, node: ast.AST, subject: Subject, related: list[Symbol]
) -> bool:
    """Say whether a mention of a moved member may depend on which class defines it."""
    parent = module.parent(node)
    if isinstance(node, ast.Name):
        scope = next(module.scopes_around(node))
        is_in_body = (
            isinstance(scope, ast.ClassDef) and f"{Symbol.of(module, scope).key}.{node.id}" == subject.key
        )
        return is_in_body and isinstance(node.ctx, ast.Load)
    member = subject.place.node
    if isinstance(node, ast.Attribute) and not module.is_called(node) and isinstance(member, Function):
        is_on_class = review.after.resolve_expression(module, node.value) in related
        is_rebound = not isinstance(node.ctx, ast.Load)
        is_examined = _is_examined(review.after, module, node)
        is_property = any("property" in last_name(mark) for mark in member.decorator_list)
        reads_property = is_property and last_name(node.value) == "self"
        return (is_on_class or is_rebound or is_examined) and not reads_property
    if isinstance(parent, ast.Call) and (last_name(parent.func) == "hasattr" or subject.name.endswith("__")):
        return False
    is_name = string_of(node) == subject.name.rpartition(".")[2]
    return is_name and (
        isinstance(parent, ast.Call | ast.Compare | ast.Subscript) or "getattr" in module.text
    )


def _is_examined(program: Program, module: Module, method: ast.Attribute) -> bool:
    """Say whether a method is compared, given to `inspect`, or asked for a special attribute."""
    parent = module.parent(method)
    if isinstance(parent, ast.Attribute):
        return is_special(parent.attr)
    if isinstance(parent, ast.Call):
        return program.key_of(module, parent.func).startswith(("inspect.", "typing.get_type_hints"))
    return isinstance(parent, ast.Compare)
