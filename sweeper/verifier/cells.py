"""Which variables a closure can see change. Reading and writing those are effects."""

import ast

from sweeper.verifier.module import Module
from sweeper.verifier.syntax import Comprehension, Definition, Function, first_line, last_name, walk

_CONSUMERS = frozenset(
    "all any dict extend frozenset join list max min next set sort sorted sum tuple update".split()
)


def cell_variables(module: Module, scope: ast.AST) -> set[str]:
    """Return the variables of a scope that may be bound after a closure has captured them."""
    bindings = module.bindings(scope)
    cells: set[str] = set()
    for closure in walk(scope):
        if closure is scope or not isinstance(closure, Definition | ast.Lambda | ast.GeneratorExp):
            continue
        if _is_never_used(module, scope, closure):
            continue
        is_kept = not _is_used_at_once(module, closure)
        for node in walk(closure):
            if isinstance(node, ast.Nonlocal):
                cells.update(node.names)
            elif isinstance(node, ast.NamedExpr) and isinstance(closure, ast.GeneratorExp):
                cells.add(node.target.id)
            elif is_kept and isinstance(node, ast.Name) and node.id in bindings and node.id not in cells:
                is_captured = closure in module.scopes_around(node) and module.scopes_of(node)[0] is scope
                if is_captured and any(
                    _may_follow(module, scope, bound, closure) for bound in bindings[node.id]
                ):
                    cells.add(node.id)
    return cells & bindings.keys()


def _is_never_used(module: Module, scope: ast.AST, closure: ast.AST) -> bool:
    """Say whether a closure is an undecorated function that its scope never mentions."""
    if (
        not isinstance(closure, Function)
        or closure.decorator_list
        or closure.name not in module.bindings(scope)
    ):
        return False
    return next(module.scopes_around(closure)) is scope and not module.reads(closure.name, scope)


def _is_used_at_once(module: Module, closure: ast.AST) -> bool:
    """Say whether a closure is used up by the call that it is written in, as in `sum(x for x in xs)`."""
    parent = module.parent(closure)
    if isinstance(closure, ast.Lambda) and isinstance(parent, ast.keyword) and parent.arg == "key":
        parent = module.parent(parent)
    elif not (isinstance(closure, ast.GeneratorExp) and isinstance(parent, ast.Call)):
        return False
    return isinstance(parent, ast.Call) and last_name(parent.func) in _CONSUMERS


def _may_follow(module: Module, scope: ast.AST, binding: ast.AST, closure: ast.AST) -> bool:
    """Say whether a binding may run after a closure is made: later in the text, or in its loop."""
    if isinstance(binding, ast.arg):
        return False
    if isinstance(scope, Comprehension) or first_line(binding) >= first_line(module.statement_of(closure)):
        return True
    loops = {
        outer for outer in module.ancestors(closure) if isinstance(outer, ast.For | ast.AsyncFor | ast.While)
    }
    inside = set(walk(scope)) if loops else set()
    return any(outer in loops and outer in inside for outer in module.ancestors(binding))
