"""Checks for a function that a change rewrites, or replaces with another."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence

from sweeper.verifier.alignment import deleted_items
from sweeper.verifier.classes import definition_of, is_unread, resolution_order, same_class, subclasses
from sweeper.verifier.comparison import Comparison, Outcome
from sweeper.verifier.flows import Look, Observer, Thing, observers, parameter_reads
from sweeper.verifier.imports import check_local_import
from sweeper.verifier.inert import is_inert, is_plain_decorator
from sweeper.verifier.inlining import default_values
from sweeper.verifier.instructions import Unsupported
from sweeper.verifier.lower_statements import lower_statement
from sweeper.verifier.machine import Frame
from sweeper.verifier.members import check_removed_member
from sweeper.verifier.module import Module
from sweeper.verifier.program import Place, Program, Symbol
from sweeper.verifier.review import Review, Subject
from sweeper.verifier.side import Side, code_of
from sweeper.verifier.stdlib import is_standard, standard_source
from sweeper.verifier.switches import check_switches_kept
from sweeper.verifier.syntax import (
    Definition,
    Function,
    annotations,
    defaults,
    last_line,
    last_name,
    mangled,
    parameters,
    walk_scope,
)
from sweeper.verifier.values import CLASS, INSTANCE, Unknown, Value

MOST_LINES = 3000
_KEEPS_STATE = re.compile("cache|wraps")
"""Finds a standard decorator that keeps something for each function."""
_READS_DOCSTRINGS = re.compile(r"[\w)]\.__doc__|getdoc")
_NOT_CALLED = r"^(?!\s*(from|import) ).*<name>(?!\()"
"""Finds a name that is neither imported nor called."""
_TAKEN_FROM_CLASS = r"[A-Z]\w*\.<name>"
_IMPLICIT_CLASS_METHODS = ("__new__", "__init_subclass__", "__class_getitem__")


def check_function(
    review: Review, subject: Subject, old: Place, new: Place, receiver: Symbol | None = None
) -> bool:
    """Check that `new` does what `old` did, when called on `receiver` if it is a method.

    Returns whether the answer depends on that class, and so does not hold for its subclasses by itself.
    """
    assert isinstance(old.node, Function) and isinstance(new.node, Function)
    review.compared.append(subject)
    if last_line(old.node) - old.line > MOST_LINES:
        review.has_rewrites = True
        raise Unsupported(f"it is longer than {MOST_LINES:,} lines")
    sides = Side(review.before, receiver), Side(review.after, receiver and same_class(review.after, receiver))
    is_same_definition = Symbol.of(old.module, old.node) == Symbol.of(new.module, new.node)
    deleted = deleted_items(old.node.body, new.node.body) if is_same_definition else None
    review.has_rewrites |= deleted is None or ast.dump(old.node.args) != ast.dump(new.node.args)
    comparison = Comparison(*sides, set(deleted or ()))
    if problem := _header_difference(comparison, old, new, is_same_definition):
        lines = f"- {old}: {old.source}\n+ {new}: {new.source}\n"
        review.doubt(subject, "differs", new, f"{subject} at {new} {problem}.", lines)
        return False
    if is_same_definition and (reader := _reader_of_header(review.before, old, new.node, receiver)):
        text = f"{subject} gets another docstring or other annotations, which {reader} may have read."
        review.doubt(subject, "header", reader, text)
    check_switches_kept(review, subject, old, new)
    comparison.compare(*_first_frames(sides, old, new))
    _report(review, subject, comparison.outcome)
    for place in sorted(
        comparison.outcome.dropped, key=lambda place: (place.line, getattr(place.node, "col_offset", 0))
    ):
        if isinstance(place.node, ast.alias):
            check_local_import(review, place, new)
        else:
            _check_dropped_store(review, place)
    lost = old.module.bindings(old.node).keys() - new.module.bindings(new.node).keys()
    if deleted is None or lost:
        # Code that already calls other Python code of the repository is neither compiled nor sent alone.
        needs_its_module = _calls_own_code(review.before, old)
        if not needs_its_module or (deleted and old.node.decorator_list):
            _check_not_shipped(review, subject, old)
    for inner in _changed_inner_functions(old, deleted or []):
        _check_not_shipped(review, subject, inner)
    if deleted is not None:
        _check_lost_locals(review, subject, sorted(lost))
    if sides[1].members_followed and is_same_definition and receiver:
        _check_not_borrowed(review, subject, receiver, old.node.name)
    return bool(sides[0].members_followed or sides[1].members_followed)


def check_statement(review: Review, subject: Subject, old: Place, new: Place) -> None:
    """Check that a statement of a module or a class does what it did."""
    assert isinstance(old.node, ast.stmt) and isinstance(new.node, ast.stmt)
    review.compared.append(subject)
    review.has_rewrites = True
    comparison = Comparison(Side(review.before, None), Side(review.after, None))
    comparison.compare(
        Frame(lower_statement(old.module, old.node), {}), Frame(lower_statement(new.module, new.node), {})
    )
    _report(review, subject, comparison.outcome)


def _report(review: Review, subject: Subject, outcome: Outcome) -> None:
    """Doubt the first difference, if there is one, and show the lines of them all."""
    if outcome.differences:
        first = outcome.differences[0]
        reason = first.reason or first.next_steps
        text = f"{subject} is not shown to behave as before at {first.new[-1]}: {reason}."
        lines = "\n".join(difference.lines for difference in outcome.differences)
        review.doubt(subject, "differs", first.new[-1], text, lines)


def _header_difference(comparison: Comparison, old: Place, new: Place, is_same_definition: bool) -> str:
    """Return a clause on how callers can tell two headers apart. New optional parameters are allowed."""
    first, second = old.node, new.node
    assert isinstance(first, Function) and isinstance(second, Function)
    before, after = comparison.sides
    if code_of(before.program, old.module, first).kind != code_of(after.program, new.module, second).kind:
        return "is another kind of function than before"
    if list(map(ast.dump, first.decorator_list)) != list(map(ast.dump, second.decorator_list)):
        return "has other decorators than before"
    is_plain = all(is_plain_decorator(before.program, old.module, mark) for mark in first.decorator_list)
    keeps_state = any(_KEEPS_STATE.search(ast.unparse(mark)) for mark in first.decorator_list)
    if not is_same_definition and (keeps_state or not is_plain):
        return "has a decorator whose state would be shared"
    decorator_sees_change = not is_plain and ast.dump(first.args) != ast.dump(second.args)
    if decorator_sees_change or not _accepts_same_calls(first.args, second.args):
        return "takes other parameters than before"
    old_values, new_values = default_values(old.module, first.args), default_values(new.module, second.args)
    for name, default in defaults(first.args).items():
        is_untouched = is_same_definition and ast.dump(default) == ast.dump(defaults(second.args)[name])
        if not is_untouched and not comparison.is_same(old_values[name], new_values[name]):
            return f"may have another default for `{name}` than before"
    docstring = ast.get_docstring(first)
    has_same_docstring = docstring == ast.get_docstring(second)
    has_same_annotations = list(map(ast.dump, annotations(first))) == list(map(ast.dump, annotations(second)))
    if not is_plain and not (has_same_docstring and has_same_annotations):
        return "has another docstring or other annotations, which its decorator may read"
    if not has_same_docstring and (">>>" in (docstring or "") or _READS_DOCSTRINGS.search(old.module.text)):
        return "has another docstring, and docstrings are run or read here"
    return ""


def _reader_of_header(program: Program, old: Place, new: Function, receiver: Symbol | None) -> Place | None:
    """Return what may read a function's docstring or annotations, if the change alters them."""
    assert isinstance(old.node, Function)
    has_new_docstring = ast.get_docstring(old.node) != ast.get_docstring(new)
    if not has_new_docstring and list(map(ast.dump, annotations(old.node))) == list(
        map(ast.dump, annotations(new))
    ):
        return None
    for base in resolution_order(program, receiver) if receiver else ():
        source = base.module.text if base.module else standard_source(base.key.rpartition(".")[0])
        if is_unread(base) or (has_new_docstring and _READS_DOCSTRINGS.search(source)):
            return Place(old.module, old.module.class_of(old.node) or old.node)
    if has_new_docstring:
        return next(iter(uses_as_value(program, old.module, old.node)), None)
    return next((observer.place for observer in _function_observers(program, old)), None)


def _accepts_same_calls(old: ast.arguments, new: ast.arguments) -> bool:
    """Say whether every call of the old header binds the same way in the new one."""

    def names(group: list[ast.arg]) -> list[str]:
        return [parameter.arg for parameter in group]

    old_names, new_names = names(parameters(old)), names(parameters(new))
    added = set(new_names) - set(old_names)
    old_positional = names([*old.posonlyargs, *old.args])
    new_positional = names([*new.posonlyargs, *new.args])
    return (
        [name for name in new_names if name not in added] == old_names
        and new_positional[: len(old_positional)] == old_positional
        and len(old.posonlyargs) == len(new.posonlyargs)
        and (bool(old.vararg), bool(old.kwarg)) == (bool(new.vararg), bool(new.kwarg))
        and defaults(new).keys() == defaults(old).keys() | added
        and not (added and (old.vararg or old.kwarg))
    )


def _first_frames(sides: tuple[Side, Side], old: Place, new: Place) -> tuple[Frame, Frame]:
    """Return the frames in which both functions start. A new parameter has its default."""
    assert isinstance(old.node, Function) and isinstance(new.node, Function)
    arguments: dict[str, Value] = {parameter.arg: Unknown() for parameter in parameters(old.node.args)}
    marks = {last_name(decorator) for decorator in old.node.decorator_list}
    positional = [*old.node.args.posonlyargs, *old.node.args.args]
    if sides[0].receiver and positional and "staticmethod" not in marks:
        takes_class = "classmethod" in marks or old.node.name in _IMPLICIT_CLASS_METHODS
        arguments[positional[0].arg] = CLASS if takes_class else INSTANCE
    new_arguments = default_values(new.module, new.node.args) | arguments
    old_frame = Frame(code_of(sides[0].program, old.module, old.node), arguments)
    new_frame = Frame(code_of(sides[1].program, new.module, new.node), new_arguments)
    return old_frame, new_frame


def _check_dropped_store(review: Review, place: Place) -> None:
    """Check a dropped assignment to an attribute. Only an inert value stored on `self` may go."""
    module, target = place.module, place.node
    assert isinstance(target, ast.Attribute)
    owner, value = module.class_of(target), module.assigned_value(target)
    subject = Subject(place, f"{owner.name if owner else ''}.{target.attr}")
    # Something may refer weakly to a function that was made just for this attribute.
    is_local = isinstance(value, ast.Name) and isinstance(module.scopes_of(value)[0], Function)
    is_plain = value is not None and not is_local and is_inert(review.before, module, value)
    if owner and last_name(target.value) == "self" and is_plain:
        name = mangled(target.attr, owner.name)
        check_removed_member(review, subject, Symbol.of(module, owner), name, on_instances=True)
    else:
        risk = "may keep an object alive or change another"
        text = f"The assignment to {subject} at {place} is dropped, and {risk}."
        review.doubt(subject, "value", place, text)


def _check_lost_locals(review: Review, subject: Subject, names: list[str]) -> None:
    """Doubt a removed variable whose name a reader of frames quotes, or for a private one its start."""
    for name in names:
        starts = [name[:end] for end in range(3, len(name))] if name.startswith("_") else []
        for word in (name, *starts):
            for module in review.after.search(word, "f_locals"):
                for node in module.occurrences(word):
                    if isinstance(node, ast.Constant) and node.value == word:
                        place = Place(module, node)
                        text = f"{place} may look for `{name}` in the frame of {subject}."
                        review.doubt(subject, "frames", place, text)


def _changed_inner_functions(function: Place, deleted: Sequence[ast.AST]) -> list[Place]:
    """Return the nested functions that stay, and lose a part."""
    module = function.module
    owners = dict.fromkeys(module.function_of(item) for item in deleted)
    return [
        Place(module, owner)
        for owner in owners
        if owner and owner is not function.node and owner not in deleted
    ]


def _check_not_shipped(review: Review, subject: Subject, function: Place) -> None:
    """Doubt a change to a function that unread code is given, as it may compile or send its source alone."""
    for observer in _function_observers(review.before, function):
        if observer.look in (Look.UNREAD, Look.SOURCE, Look.LOST):
            text = f"{observer.describe(str(subject))}, so its source may be used apart from its module."
            review.doubt(subject, "given away", observer.place, text)
            return


def _calls_own_code(program: Program, function: Place) -> bool:
    """Say whether a function calls a method of `self`, or an undecorated global of the repository."""
    module, node = function.module, function.node
    assert isinstance(node, Function)
    for callee in (call.func for call in walk_scope(node.body) if isinstance(call, ast.Call)):
        if (
            isinstance(callee, ast.Attribute)
            and last_name(callee.value) == "self"
            and not node.decorator_list
        ):
            return True
        if isinstance(callee, ast.Name) and module.scopes_of(callee)[0] is module.tree:
            symbol = program.resolve_expression(module, callee)
            if symbol and isinstance(symbol.node, Definition) and not symbol.node.decorator_list:
                return True
    return False


def _function_observers(program: Program, function: Place) -> Iterator[Observer]:
    """Yield what may look inside a function, through its decorators or its uses as a value."""
    module, node = function.module, function.node
    assert isinstance(node, Function)
    starts = uses_as_value(program, module, node)
    for decorator in node.decorator_list:
        callee = decorator.func if isinstance(decorator, ast.Call) else decorator
        symbol = program.resolve_expression(module, callee)
        if is_plain_decorator(program, module, decorator) or (symbol and is_standard(symbol.key)):
            continue
        if not (symbol and symbol.module and isinstance(symbol.node, Function)):
            yield Observer(Place(module, decorator), Look.UNREAD, Thing.FUNCTION)
            continue
        inner = [inner for inner in symbol.node.body if isinstance(inner, Function)]
        takers = inner if isinstance(decorator, ast.Call) else [symbol.node]
        if not takers:
            yield Observer(Place(module, decorator), Look.LOST, Thing.FUNCTION)
        starts += (place for taker in takers for place in parameter_reads(symbol.module, taker))
    yield from observers(program, ((place, Thing.FUNCTION) for place in starts))


def uses_as_value(program: Program, module: Module, function: Function) -> list[Place]:
    """Return where a function is used but not called. For a method, only its own file is searched."""
    marks = map(last_name, function.decorator_list)
    if outer := module.function_of(function):
        uses: Iterable[Place] = [Place(module, node) for node in module.reads(function.name, outer)]
    elif not module.class_of(function):
        uses = [
            *program.references(Symbol.of(module, function), hint=_NOT_CALLED),
            *_taken_from_loaded_modules(program, function.name),
        ]
    elif any("property" in mark or "setter" in mark for mark in marks):
        return []
    else:
        attributes = (node for node in module.occurrences(function.name) if isinstance(node, ast.Attribute))
        uses = (Place(module, node) for node in attributes if isinstance(node.ctx, ast.Load))
    return [place for place in uses if not place.module.is_called(place.node)]


def _taken_from_loaded_modules(program: Program, name: str) -> Iterator[Place]:
    """Yield where an attribute of this name may be taken from a module that was loaded by a computed name."""
    for loader in program.search(name, any_of=("import_module", "__import__"), hint=r"\.<name>(?!\()"):
        for node in loader.occurrences(name):
            if isinstance(node, ast.Attribute) and last_name(node.value) not in ("self", "cls"):
                owner = program.resolve_expression(loader, node.value)
                if owner is None or isinstance(owner.node, ast.Name):
                    yield Place(loader, node)


def _check_not_borrowed(review: Review, subject: Subject, owner: Symbol, name: str) -> None:
    """Doubt a method that now needs more of `self`, if it may be run on an object of another class."""
    program = review.before
    heirs = [owner, *subclasses(program, owner)]
    definitions = [definition[1] for heir in heirs if (definition := definition_of(heir))]
    names = [definition.name for definition in definitions]
    is_bound = isinstance(subject.place.node, Function) and subject.place.node.decorator_list
    for heir in heirs:
        for use in program.references(heir, hint=r"getattr\(([\w.]+\.)?<name>,"):
            if last_name(getattr(use.module.parent(use.node), "func", use.node)) == "getattr":
                text = f"{use} takes methods from `{heir.name}`, and may run {subject} on another object."
                review.doubt(subject, "borrowed", use, text)
    for module in program.search(name, any_of=names, hint=_TAKEN_FROM_CLASS):
        for node in module.occurrences(name):
            is_taken = (
                isinstance(node, ast.Attribute) and program.resolve_expression(module, node.value) in heirs
            )
            if is_taken and not is_bound and module.class_of(node) not in definitions:
                place = Place(module, node)
                risk = "may run it on an object that lacks the new helper"
                review.doubt(
                    subject, "borrowed", place, f"{place} takes {subject} from its class, and {risk}."
                )
