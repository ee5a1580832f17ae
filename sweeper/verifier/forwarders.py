"""Checks for a dropped override that only passed its arguments on to the method that it overrode."""

import ast

from sweeper.verifier.classes import (
    OBJECT,
    Member,
    find_member,
    own_members,
    resolution_order,
    standard_class,
)
from sweeper.verifier.frames import function_reads_frames
from sweeper.verifier.inlining import default_values
from sweeper.verifier.module import Module
from sweeper.verifier.program import Place, Program, Symbol
from sweeper.verifier.review import Review, Subject
from sweeper.verifier.side import Side, code_of
from sweeper.verifier.syntax import (
    Function,
    last_name,
    parameters,
    walk_scope,
    working_statements,
)


def forwards_to(program: Program, classes: list[Symbol], member: Member, name: str) -> Symbol | None:
    """Return the class to whose method this one passes all its arguments, if that is all that it does."""
    function, module = member.nodes[0], member.owner.module
    assert isinstance(function, Function) and module is not None
    call = _only_call(function)
    if not (call and isinstance(call.func, ast.Attribute) and call.func.attr == function.name == name):
        return None
    header, source = function.args, call.func.value
    positional = [parameter.arg for parameter in (*header.posonlyargs, *header.args)]
    class_name = member.owner.name.rpartition(".")[2]
    if positional and ast.unparse(source) in ("super()", f"super({class_name}, {positional[0]})"):
        following = classes[classes.index(member.owner) + 1 :]
        del positional[0]
    elif (parent := program.resolve_expression(module, source)) and not function.decorator_list:
        following = resolution_order(program, Symbol(parent.key) if parent.is_external else parent)
    else:
        return None
    target = find_member(following, name)
    return target.owner if target and _passes_on(call, header, positional) else None


def _only_call(function: Function) -> ast.Call | None:
    """Return the call that is a function's whole body. A coroutine must await it."""
    body = working_statements(function.body)
    value = body[0].value if len(body) == 1 and isinstance(body[0], ast.Return | ast.Expr) else None
    if isinstance(function, ast.AsyncFunctionDef):
        value = value.value if isinstance(value, ast.Await) else None
    return value if isinstance(value, ast.Call) else None


def _passes_on(call: ast.Call, header: ast.arguments, positional: list[str]) -> bool:
    """Say whether a call gives each parameter unchanged, in its own position or under its own name."""
    given = [ast.unparse(argument) for argument in call.args]
    named = {keyword.arg or "**": ast.unparse(keyword.value) for keyword in call.keywords}
    expected = [*positional, f"*{header.vararg.arg}"] if header.vararg else positional
    remaining = [*expected[len(given) :], *(parameter.arg for parameter in header.kwonlyargs)]
    expected_named = {name: name for name in remaining}
    if header.kwarg:
        expected_named["**"] = header.kwarg.arg
    return given == expected[: len(given)] and named == expected_named


def check_forwarder(review: Review, subject: Subject, heir: Symbol, target: Member) -> None:
    """Check that calling a method directly is the same as calling it through the override that is dropped."""
    review.compared.append(subject)
    place = subject.place
    assert isinstance(place.node, Function)
    if target.owner.module and len(target.nodes) == 1 and isinstance(target.nodes[0], Function):
        problem = _difference(review, place, Place(target.owner.module, target.nodes[0]))
    elif _fits_standard_init(review.before, place.node, heir, target.owner):
        return
    else:
        problem = "may take other arguments"
    if problem:
        text = f"{subject} at {place} is dropped, but the method of `{target.owner.name}` {problem}."
        review.doubt(subject, "differs", place, text)


def _fits_standard_init(program: Program, override: Function, heir: Symbol, base: Symbol) -> bool:
    """Say whether an override is an `__init__` that accepts the same calls as a standard class's."""
    has_new = any("__new__" in own_members(ancestor) for ancestor in resolution_order(program, heir))
    if override.name != "__init__":
        return False
    if base == OBJECT:
        return len(parameters(override.args)) == 1 and not has_new
    return bool(standard_class(base)) and _takes_anything(override.args)


def _difference(review: Review, old: Place, new: Place) -> str:
    """Return a clause on how callers can tell an inherited method from the override that called it."""
    override, inherited = old.node, new.node
    assert isinstance(override, Function) and isinstance(inherited, Function)
    marks = inherited.decorator_list
    are_plain = all(last_name(mark) in ("classmethod", "property") for mark in marks)
    if not are_plain or list(map(ast.dump, override.decorator_list)) != list(map(ast.dump, marks)):
        return "has other decorators"
    if code_of(review.before, old.module, override).kind != code_of(review.after, new.module, inherited).kind:
        return "is another kind of function"
    if not _takes_anything(override.args):
        old_signature = _signature(review.before, old.module, override.args)
        if old_signature != _signature(review.after, new.module, inherited.args):
            return "takes other parameters"
    drops_result = isinstance(working_statements(override.body)[0], ast.Expr) and override.name != "__init__"
    if drops_result and _returns_value(inherited):
        return "returns a result that was dropped"
    if reader := function_reads_frames(review.after, new.module, inherited):
        return f"may read the call stack at {reader}"
    return ""


def _takes_anything(header: ast.arguments) -> bool:
    """Say whether a header is `self, *args, **kwargs`."""
    return bool(header.vararg and header.kwarg) and len(parameters(header)) == 3


def _returns_value(function: Function) -> bool:
    results = (node.value for node in walk_scope(function.body) if isinstance(node, ast.Return))
    return any(result and ast.unparse(result) != "None" for result in results)


def _signature(program: Program, module: Module, header: ast.arguments) -> tuple[object, ...]:
    """Return what callers see of a header, in a form that compares across programs."""
    side = Side(program, None)
    values = {name: side.canonical(value) for name, value in default_values(module, header).items()}
    groups = (header.posonlyargs, header.args, header.kwonlyargs)
    names = [[parameter.arg for parameter in group] for group in groups]
    return names, bool(header.vararg), bool(header.kwarg), values
