"""Ways in which code that was not read gets hold of an object without being called with it."""

import ast

from sweeper.verifier.classes import class_builder, resolution_order
from sweeper.verifier.module import Module
from sweeper.verifier.program import Program, Symbol
from sweeper.verifier.stdlib import is_standard
from sweeper.verifier.syntax import Function, last_name


def escapes(program: Program, module: Module, node: ast.AST) -> bool:
    """Say whether the code around an expression lets a library have it, as through an operator."""
    match module.parent(node):
        case ast.BinOp(left=left, right=right) | ast.AugAssign(target=left, value=right):
            # The other operand's class defines what the operator does.
            other = right if node is left else left
            is_own = isinstance(other, ast.Constant | ast.List | ast.Tuple) or last_name(other) in (
                "self",
                "cls",
            )
            return _is_in_read_annotation(program, module, node) or not (
                is_own or _annotation_around(module, node)
            )
        case ast.Subscript(value=owner, slice=key) if key is node and _is_library(program, module, owner):
            return True
        case ast.Assign(targets=targets):
            owners = (target.value for target in targets if isinstance(target, ast.Attribute | ast.Subscript))
            return any(_is_library(program, module, owner) for owner in owners)
        case ast.Return() | ast.Yield():
            function = module.function_of(node)
            return function is not None and _is_given_away(program, module, function)
    return _is_in_read_annotation(program, module, node)


def _is_library(program: Program, module: Module, node: ast.expr) -> bool:
    """Say whether an expression is an object of a library, or a part of a global that a library made."""
    while isinstance(node, ast.Attribute | ast.Subscript) and not program.key_of(module, node):
        node = node.value
    symbol = program.resolve_expression(module, node)
    value = symbol.module.assigned_value(symbol.node) if symbol and symbol.module and symbol.node else None
    if symbol and symbol.module and isinstance(value, ast.Call):
        symbol = program.resolve_expression(symbol.module, value.func)
    return symbol is not None and symbol.is_external and not is_standard(symbol.key)


def _is_given_away(program: Program, module: Module, function: Function) -> bool:
    """Say whether a function has a decorator that is not standard, or is an argument in its file."""
    for decorator in function.decorator_list:
        callee = decorator.func if isinstance(decorator, ast.Call) else decorator
        if not is_standard(program.key_of(module, callee)) and last_name(callee) not in ("getter", "setter"):
            return True
    uses = [] if function.decorator_list else module.occurrences(function.name)
    values = (use for use in uses if isinstance(use, ast.Name | ast.Attribute) and not module.is_called(use))
    return any(isinstance(module.parent(use), ast.Call | ast.keyword) for use in values)


def _annotation_around(module: Module, node: ast.AST) -> ast.stmt | None:
    """Return the function or the assignment in whose annotation a node stands."""
    child = node
    for outer in module.ancestors(node):
        if child in (getattr(outer, "annotation", None), getattr(outer, "returns", None)):
            return module.statement_of(outer)
        if isinstance(outer, ast.stmt):
            break
        child = outer
    return None


def _is_in_read_annotation(program: Program, module: Module, node: ast.AST) -> bool:
    """Say whether a node is part of an annotation that a library's decorator or metaclass may read."""
    annotated = _annotation_around(module, node)
    if isinstance(annotated, Function):
        return _is_given_away(program, module, annotated)
    owner = module.parent(annotated) if annotated else None
    if not isinstance(owner, ast.ClassDef):
        return False
    ancestors = resolution_order(program, Symbol.of(module, owner))
    return any(class_builder(program, ancestor) for ancestor in ancestors if not is_standard(ancestor.key))
