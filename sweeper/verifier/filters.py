"""Loops over a module's names that leave out a function: they take only classes, or only public names."""

import ast
from collections.abc import Iterator

from sweeper.verifier.flows import Observer
from sweeper.verifier.module import Module
from sweeper.verifier.syntax import Comprehension, last_name

_Loop = ast.For | ast.comprehension
_LISTING_CALLS = ("dir", "vars", "getmembers", "items", "values", "keys", "sorted", "list")


def passes_over(observer: Observer, function: str) -> bool:
    """Say whether code that goes through a module's names does nothing with the function of this name."""
    module, node = observer.place.module, observer.place.node
    call = next((outer for outer in (node, *module.ancestors(node)) if isinstance(outer, ast.Call)), None)
    if call and last_name(call.func) == "getmembers" and list(map(last_name, call.args[1:])) == ["isclass"]:
        return True
    loop = _loop_over(module, node) or (call and _loop_that_looks_up(module, call))
    if not loop:
        return False
    variables = {name.id for name in ast.walk(loop.target) if isinstance(name, ast.Name)}
    if isinstance(loop, ast.comprehension):
        return any(_is_settled(test, False, variables, function) for test in loop.ifs)
    return _skips_body(loop.body, variables, function)


def _loop_over(module: Module, listing: ast.AST) -> _Loop | None:
    """Return the loop that goes straight through what an expression lists."""
    child = listing
    for outer in module.ancestors(listing):
        if isinstance(outer, _Loop):
            return outer if child is outer.iter else None
        is_listing = isinstance(outer, ast.Call) and last_name(outer.func) in _LISTING_CALLS
        if not (is_listing or isinstance(outer, ast.Attribute)):
            return None
        child = outer
    return None


def _loop_that_looks_up(module: Module, call: ast.Call) -> _Loop | None:
    """Return the loop whose variable is the name in `getattr(module, name)`."""
    if last_name(call.func) != "getattr" or len(call.args) < 2:
        return None
    name = ast.unparse(call.args[1])
    return next((loop for loop in _loops_around(module, call) if ast.unparse(loop.target) == name), None)


def _loops_around(module: Module, node: ast.AST) -> Iterator[_Loop]:
    for outer in module.ancestors(node):
        if isinstance(outer, ast.For):
            yield outer
        elif isinstance(outer, Comprehension):
            yield from outer.generators


def _skips_body(body: list[ast.stmt], variables: set[str], function: str) -> bool:
    """Say whether a loop's body only fetches and tests the function, before it goes on to the next name."""
    for statement in body:
        match statement:
            case ast.Assign([ast.Name(variable)], ast.Call(ast.Name("getattr"), [_, ast.Name(name), *_])):
                if name not in variables:
                    return False
                variables = variables | {variable}
            case ast.If(test, [ast.Continue()], []):
                if _is_settled(test, True, variables, function):
                    return True
            case ast.If(test, _, []) if _is_settled(test, False, variables, function):
                pass
            case _:
                return False
    return True


def _is_settled(test: ast.expr, answer: bool, variables: set[str], function: str) -> bool:
    """Say whether a test is sure to give this answer, when the loop's variables stand for the function."""
    match test:
        case ast.UnaryOp(ast.Not(), operand):
            return _is_settled(operand, not answer, variables, function)
        case ast.BoolOp(operator, values) if isinstance(operator, ast.Or) == answer:
            return any(_is_settled(value, answer, variables, function) for value in values)
        case ast.Call(ast.Attribute(ast.Name(variable), "startswith"), [ast.Constant(str(prefix))]):
            return variable in variables and function.startswith(prefix) == answer
        case ast.Call(ast.Name("isinstance"), [ast.Name(variable), ast.Name("type")]):
            return variable in variables and not answer
        case ast.Call(callee, [ast.Name(variable)]) if last_name(callee) == "isclass":
            return variable in variables and not answer
    return False
