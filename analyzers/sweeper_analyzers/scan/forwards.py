"""Functions that do little: they only forward, only wrap, or do nothing."""

import libcst as cst

from sweeper_analyzers.facts import Definition, Flags, Forward
from sweeper_analyzers.scan.model import Function
from sweeper_analyzers.scan.syntax import all_parameters, dotted_name


def find_forward(function: Function, definition: Definition) -> Forward | None:
    """Return what a function forwards to, if it only passes on its arguments or reads an attribute."""
    if len(function.body) != 1 or not isinstance(statement := function.body[0].node, cst.Return | cst.Expr):
        return None
    call = statement.value
    if "property" in definition.decorators:
        is_read = isinstance(statement, cst.Return) and isinstance(call, cst.Attribute)
        return Forward(function.definition, _callee(call, function), True, ()) if is_read and call else None
    if isinstance(call, cst.Await) != bool(definition.flags & Flags.ASYNC):
        return None
    call = call.expression if isinstance(call, cst.Await) else call
    if not isinstance(call, cst.Call):
        return None
    callee = _callee(call.func, function)
    parameters = all_parameters(function.node.params)
    if callee.startswith(("self.", "super().")):
        parameters = parameters[1:]
    if not callee or len(parameters) != len(call.args):
        return None
    by_keyword = []
    for parameter, argument in zip(parameters, call.args, strict=True):
        name = parameter.name.value
        keyword = argument.keyword.value if argument.keyword else ""
        star = parameter.star if isinstance(parameter.star, str) else ""
        is_keyword_only = parameter in function.node.params.kwonly_params
        if dotted_name(argument.value) != name or argument.star != star or keyword not in ("", name):
            return None
        if is_keyword_only and not keyword:
            return None
        if keyword and not is_keyword_only:
            by_keyword.append(name)
    return Forward(function.definition, callee, isinstance(statement, cst.Return), tuple(by_keyword))


def _callee(node: cst.BaseExpression, function: Function) -> str:
    """Return the callee as a dotted name, `self.x` or `super().x`, or "" if it is not fixed."""
    self_name = function.scope.self_name
    if isinstance(node, cst.Attribute) and isinstance(inner := node.value, cst.Call) and self_name:
        arguments = [dotted_name(argument.value) for argument in inner.args]
        is_plain = dotted_name(inner.func) == "super" and arguments in ([], [function.class_name, self_name])
        return f"super().{node.attr.value}" if is_plain else ""
    name = dotted_name(node)
    root, _, rest = name.partition(".")
    if root == self_name and rest:
        return f"self.{rest}"
    is_literal_method = root == "str" and not isinstance(node, cst.Name)
    return "" if root in ("?", "self") or root in function.scope.parameters or is_literal_method else name


def shape_flags(function: Function) -> int:
    """Return STUB for a body that only passes or raises, ONLY_WRAPS for a plain decorator, or 0."""
    nodes = [statement.node for statement in function.body]
    if all(isinstance(node, cst.Pass | cst.Raise) or _is_ellipsis(node) for node in nodes):
        return Flags.STUB
    *definitions, last = nodes
    returns_name = isinstance(last, cst.Return) and isinstance(last.value, cst.Name)
    functions = [node for node in definitions if isinstance(node, cst.FunctionDef)]
    only_defines = functions == definitions and all(
        all(map(_is_wraps, node.decorators)) for node in functions
    )
    return Flags.ONLY_WRAPS if returns_name and only_defines and definitions else 0


def _is_ellipsis(node: cst.CSTNode) -> bool:
    return isinstance(node, cst.Expr) and isinstance(node.value, cst.Ellipsis)


def _is_wraps(decorator: cst.Decorator) -> bool:
    call = decorator.decorator
    return isinstance(call, cst.Call) and dotted_name(call.func) in ("wraps", "functools.wraps")
