"""What a module's own code may reach while the module is still being imported."""

import ast
from collections.abc import Iterator

from sweeper.verifier.module import Module
from sweeper.verifier.program import Place
from sweeper.verifier.syntax import Function, defaults, is_special, last_name, parameters, walk, walk_scope

_FINDS_ANY_NAME = ("globals", "eval", "exec")
_ONLY_WRAP = ("property", "staticmethod", "classmethod", "contextmanager")


def early_use(module: Module, name: str, start: int, end: int) -> Place | None:
    """Return code between two lines that runs at import and may reach a name, through the module's functions."""
    for statement in module.tree.body:
        if start < statement.lineno < end and name in _reached(module, statement):
            return Place(module, statement)
    return None


def _reached(module: Module, statement: ast.stmt) -> set[str]:
    """Return the global names that running a statement may read. Methods are matched by name alone."""
    waiting = list(_run_at_import(module, statement))
    names: set[str] = set()
    attributes: set[str] = set()
    methods: list[Function] = []
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Attribute):
            attributes.add(node.attr)
        elif isinstance(node, ast.Name) and node.id in _FINDS_ANY_NAME:
            return set(module.bindings())
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.id not in names:
            names.add(node.id)
            is_base = isinstance(module.parent(node), ast.ClassDef) and module.statement_of(node) is statement
            for binding in module.bindings().get(node.id, ()):
                if isinstance(binding, ast.ClassDef):
                    members = [member for member in binding.body if isinstance(member, Function)]
                    methods += [
                        member for member in members if not is_base or member.name == "__init_subclass__"
                    ]
                    waiting += (
                        [] if is_base and "__init_subclass__" not in module.text else walk_scope([binding])
                    )
                elif isinstance(binding, Function):
                    waiting += walk(binding)
        if not waiting:
            called = [method for method in methods if method.name in attributes or is_special(method.name)]
            methods = [method for method in methods if method not in called]
            waiting += (inner for method in called for inner in walk(method))
    return names


def _run_at_import(module: Module, statement: ast.stmt) -> Iterator[ast.AST]:
    for node in walk_scope([statement]):
        yield node
        if isinstance(node, ast.ClassDef):
            for member in node.body:
                yield from _run_at_import(module, member)
        elif isinstance(node, Function) and _may_be_called_by_decorator(node):
            yield from walk(node)


def _may_be_called_by_decorator(function: Function) -> bool:
    needs_arguments = len(parameters(function.args)) > len(defaults(function.args))
    return not needs_arguments and any(last_name(mark) not in _ONLY_WRAP for mark in function.decorator_list)
