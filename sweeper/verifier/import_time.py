"""What a module's own code may reach while it is being imported, and whether that is defined by then."""

import ast
from collections.abc import Iterator, Sequence

from sweeper.verifier.inert import is_guarded_by
from sweeper.verifier.module import Module
from sweeper.verifier.program import Place, Program
from sweeper.verifier.review import Review, Subject
from sweeper.verifier.syntax import (
    Function,
    Import,
    annotations,
    defaults,
    first_line,
    is_special,
    last_line,
    last_name,
    parameters,
    walk,
    walk_scope,
)

_FINDS_ANY_NAME = ("globals", "eval", "exec")
_ONLY_WRAP = ("property", "staticmethod", "classmethod", "contextmanager")


def check_names_exist(review: Review, subject: Subject, known: ast.AST | None = None) -> None:
    """Doubt new code that reads a name at import before the module has it. `known` is its earlier version."""
    module, item = subject.place.module, subject.place.node
    is_lazy = "annotations" in module.bindings() and "from __future__" in module.text
    old_names = {node.id for node in _read_at_import(known, is_lazy)} if known else set()
    for node in _read_at_import(item, is_lazy):
        if node.id in old_names or module.scopes_of(node) != [module.tree]:
            continue
        if not _is_bound_by_then(review.after, module, node) and not is_guarded_by(
            module, node, "TYPE_CHECKING"
        ):
            place = Place(module, node)
            text = f"`{node.id}` is read at {place}, when the module may not have it yet."
            review.doubt(subject, "too early", place, text)


def _read_at_import(item: ast.AST, has_lazy_annotations: bool) -> list[ast.Name]:
    """Return the names that a statement itself reads, in class bodies and annotations too."""
    found: list[ast.Name] = []
    for node in walk_scope([item]):
        parts: Sequence[ast.AST] = ()
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            found.append(node)
        elif isinstance(node, ast.ClassDef):
            parts = node.body
        elif isinstance(node, Function) and not has_lazy_annotations:
            parts = annotations(node)
        for part in parts:
            found += _read_at_import(part, has_lazy_annotations)
    return found


def _is_bound_by_then(program: Program, module: Module, read: ast.Name) -> bool:
    bindings = module.bindings().get(read.id)
    if bindings is None:
        # Python may provide it, or a star import.
        return read.id.startswith("__") or program.resolve(module, read.id).key != f"{module.path}:{read.id}"
    return any(
        last_line(binding) < read.lineno and not is_guarded_by(module, binding, "TYPE_CHECKING")
        for binding in bindings
    )


def check_defined_in_time(review: Review, subject: Subject) -> None:
    """Doubt a global that code which runs at import may need before it is defined."""
    module, name, line = subject.place.module, subject.name, first_line(subject.place.node)
    if is_guarded_by(module, subject.place.node, "TYPE_CHECKING"):
        return
    if use := early_use(module, name, 0, line):
        text = f"The code at {use} runs at import, and may need {subject} before it is defined."
        review.doubt(subject, "too early", use, text)
    first_use = min((node.lineno for node in module.reads(name)), default=line)
    imports = (statement for statement in module.tree.body if isinstance(statement, Import))
    for statement in imports:
        is_between = first_use < statement.lineno < line
        if is_between and not review.after.source_of(module, statement, statement.names[0]).is_external:
            place = Place(module, statement)
            text = f"The import at {place} may call back before {subject} is defined."
            review.doubt(subject, "too early", place, text)


def early_use(module: Module, name: str, start: int, end: int) -> Place | None:
    """Return code between two lines that runs at import and may reach a name, also through functions."""
    for statement in module.tree.body:
        if start < statement.lineno < end and name in _reached(module, statement):
            return Place(module, statement)
    return None


def _reached(module: Module, statement: ast.stmt) -> set[str]:
    """Return the global names that running a statement may read. Methods are matched by name alone."""
    waiting = list(_run_at_import(statement))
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
                    methods += _methods_that_may_run(binding, is_base)
                    if not is_base or "__init_subclass__" in module.text:
                        waiting += walk_scope([binding])
                elif isinstance(binding, Function):
                    waiting += walk(binding)
        if not waiting:
            called = [method for method in methods if method.name in attributes or is_special(method.name)]
            methods = [method for method in methods if method not in called]
            waiting += (inner for method in called for inner in walk(method))
    return names


def _methods_that_may_run(node: ast.ClassDef, is_base: bool) -> list[Function]:
    methods = [member for member in node.body if isinstance(member, Function)]
    return [method for method in methods if not is_base or method.name == "__init_subclass__"]


def _run_at_import(statement: ast.stmt) -> Iterator[ast.AST]:
    """Yield the nodes that run when a statement does, with the functions that a decorator may call."""
    for node in walk_scope([statement]):
        yield node
        if isinstance(node, ast.ClassDef):
            for member in node.body:
                yield from _run_at_import(member)
        elif isinstance(node, Function) and _may_be_called_by_decorator(node):
            yield from walk(node)


def _may_be_called_by_decorator(function: Function) -> bool:
    needs_arguments = len(parameters(function.args)) > len(defaults(function.args))
    return not needs_arguments and any(last_name(mark) not in _ONLY_WRAP for mark in function.decorator_list)
