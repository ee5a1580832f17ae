"""Turning functions and statements into instructions."""

import ast
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from posixpath import dirname

from sweeper.verifier.instructions import Code, Label, Op, Unsupported
from sweeper.verifier.lower_expressions import Closure, ExpressionLowering, Variable
from sweeper.verifier.module import Module
from sweeper.verifier.syntax import (
    Function,
    Import,
    bound_name,
    is_generator,
    is_loose_constant,
    mangled,
    name_bound_by,
    parameters,
    walk,
    walk_scope,
)

FIRST_ITERATOR = ".iterator"
"""The one parameter of a generator expression."""
_MOST_INSTRUCTIONS = 200_000


def lower_function(module: Module, node: Function) -> Code:
    owner = module.class_of(node)
    return _lower(module, node, owner.name if owner else "", {}, 0)


def lower_statement(module: Module, node: ast.stmt) -> Code:
    """Lower a statement of a module's or class's body as if it were a function."""
    owner = module.class_of(node)
    members = {name: Variable(name, -1, True) for name in module.bindings(owner)} if owner else {}
    lowering = _Lowering(Code(module, node, "<body>"), owner.name if owner else "", members, 0)
    lowering.block([node])
    lowering.leave(node, None)
    return lowering.code


def _lower(module: Module, node: Closure, class_name: str, outer: Mapping[str, Variable], depth: int) -> Code:
    """Return the code of a function or closure. `outer` holds the variables around it."""
    code = Code(module, node, node.name if isinstance(node, Function) else f"<{type(node).__name__}>")
    lowering = _Lowering(code, class_name, outer, depth)
    lowering.declare(node)
    if isinstance(node, ast.GeneratorExp):
        code.kind = "generator"
        lowering.loops(node, FIRST_ITERATOR, None)
        lowering.leave(node, None)
        return code
    if isinstance(node, ast.AsyncFunctionDef):
        code.kind = "async generator" if is_generator(node) else "coroutine"
    elif is_generator(node):
        code.kind = "generator"
    for parameter in parameters(node.args):
        if lowering.variables[parameter.arg].is_cell:
            lowering.take(parameter, parameter.arg)
            lowering.store(parameter, parameter.arg)
    if isinstance(node, ast.Lambda):
        lowering.leave(node, node.body)
        return code
    for inner in walk_scope(node.body):
        if isinstance(inner, ast.Global):
            for name in inner.names:
                lowering.variables.pop(name, None)
    lowering.block(node.body)
    lowering.leave(node.body[-1], None)
    return code


@dataclass
class _Block:
    """A statement that `return`, `break` and `continue` have to leave in good order."""

    outer_handler: Label | None
    cleanup: Callable[[], None] = lambda: None
    loop: tuple[Label, Label] | None = None
    """Where `continue` and `break` go."""


class _Lowering(ExpressionLowering):
    def __init__(self, code: Code, class_name: str, outer: Mapping[str, Variable], depth: int) -> None:
        super().__init__(code, class_name, outer, depth)
        self._blocks: list[_Block] = []

    def lower_closure(self, node: Closure) -> Code:
        # A class body's names are hidden from the functions in it.
        visible = {name: variable for name, variable in self.variables.items() if variable.depth >= 0}
        return _lower(self.code.module, node, self.class_name, visible, self.depth + 1)

    def block(self, statements: Iterable[ast.stmt]) -> None:
        outer = self.statement
        for statement in statements:
            self.statement = statement
            self._statement(statement)
            if len(self.code.instructions) > _MOST_INSTRUCTIONS:
                raise Unsupported("it is too long")
        self.statement = outer

    def leave(self, node: ast.AST, result: ast.expr | None) -> None:
        """Emit a return."""
        self.value(result)
        if self._blocks:
            slot = self.keep(node)
            self._clean_up(0)
            self.take(node, slot)
        self.effect(node, "return", 1)

    def _statement(self, node: ast.stmt) -> None:
        """Emit one statement of any kind."""
        match node:
            case ast.Expr() if not is_loose_constant(node):
                self.value(node.value)
                self.emit(Op.POP, node)
            case ast.Expr() | ast.Pass() | ast.Global() | ast.Nonlocal():
                pass
            case ast.Assign():
                self.value(node.value)
                for target in node.targets:
                    self.emit(Op.DUPLICATE, node)
                    self.assign(target)
                self.emit(Op.POP, node)
            case ast.AnnAssign():
                self._annotated(node)
            case ast.AugAssign():
                self._augmented(node)
            case ast.Delete():
                self._delete(node.targets)
            case ast.Return():
                self.leave(node, node.value)
            case ast.Raise():
                parts = [part for part in (node.exc, node.cause) if part]
                self.values(parts)
                self.effect(node, "raise", len(parts))
            case ast.Assert():
                self._assert(node)
            case ast.If():
                otherwise, end = Label(), Label()
                self.jump_unless(node.test, otherwise)
                self.block(node.body)
                self.jump(node, end)
                self.place(otherwise)
                self.block(node.orelse)
                self.place(end)
            case ast.While() | ast.For() | ast.AsyncFor():
                self._loop(node)
            case ast.Break() | ast.Continue():
                self._leave_loop(node)
            case ast.With() | ast.AsyncWith():
                self._with(node, node.items)
            case ast.Try():
                self._try_finally(node)
            case ast.Import() | ast.ImportFrom():
                self._import(node)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self.values(node.decorator_list)
                self.closure(node)
                for decorator in reversed(node.decorator_list):
                    self.effect(decorator, "call", 2, ("",))
                self.store(node, node.name)
            case ast.ClassDef():
                self._opaque(node, "class")
                self.store(node, node.name)
            case ast.Match():
                self._match(node)
            case _:
                raise Unsupported("it has an `except*` clause or a `type` statement")

    def _annotated(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.value(node.value)
            self.assign(node.target)
        if self.code.node is node:
            self.action(node, "annotate", 0, (ast.dump(node.target), ast.dump(node.annotation)))

    def _augmented(self, node: ast.AugAssign) -> None:
        """Emit `target += value` and the like, evaluating the target's parts once."""
        target = node.target
        if isinstance(target, ast.Name):
            self.values([target, node.value])
            self.effect(node, "in place", 2, type(node.op).__name__)
            self.store(target, target.id)
            return
        is_item = isinstance(target, ast.Subscript)
        slots = []
        for part in [target.value, target.slice] if isinstance(target, ast.Subscript) else [target.value]:
            self.value(part)
            slots.append(self.keep(node))
        name = mangled(target.attr, self.class_name) if isinstance(target, ast.Attribute) else None
        for slot in slots:
            self.emit(Op.LOAD, node, slot)
        self.effect(target, "item" if is_item else "attribute", len(slots), name)
        self.value(node.value)
        self.effect(node, "in place", 2, type(node.op).__name__)
        for slot in slots:
            self.take(node, slot)
        self.action(target, "set item" if is_item else "set attribute", 1 + len(slots), name)

    def _delete(self, targets: Iterable[ast.expr]) -> None:
        for target in targets:
            if isinstance(target, ast.Name):
                self.load(target, target.id)
                self.emit(Op.POP, target)
                self._unbind(target, target.id)
            elif isinstance(target, ast.Attribute):
                self.value(target.value)
                self.action(target, "delete attribute", 1, mangled(target.attr, self.class_name))
            elif isinstance(target, ast.Subscript):
                self.values([target.value, target.slice])
                self.action(target, "delete item", 2)
            elif isinstance(target, ast.Tuple | ast.List):
                self._delete(target.elts)

    def _unbind(self, node: ast.AST, name: str) -> None:
        variable = self.variables.get(name)
        if variable is None:
            self.action(node, "delete global", 0, (self.code.module.path, name))
        elif variable.is_cell:
            self.action(node, "delete cell", 0, variable)
        else:
            self.emit(Op.UNBIND, node, variable.slot)

    def _assert(self, node: ast.Assert) -> None:
        failed, end = Label(), Label()
        self.emit(Op.BRANCH, node, "debugging", target=end)
        self.jump_unless(node.test, failed)
        self.jump(node, end)
        self.place(failed)
        self.value(node.msg)
        self.effect(node, "raise", 1, ("assertion", node.msg is None))
        self.place(end)

    def _loop(self, node: ast.While | ast.For | ast.AsyncFor) -> None:
        start, exhausted, end = Label(), Label(), Label()
        if isinstance(node, ast.While):
            self.place(start)
            self.jump_unless(node.test, exhausted)
        else:
            self.value(node.iter)
            self.effect(node.iter, "iterate", 1, isinstance(node, ast.AsyncFor))
            iterator = self.keep(node)
            self.place(start)
            self.next_item(node.iter, iterator, exhausted)
            self.assign(node.target)
        with self._inside(_Block(self.handler, loop=(start, end)), self.handler):
            self.block(node.body)
        self.jump(node, start)
        self.place(exhausted)
        self.block(node.orelse)
        self.place(end)

    def _leave_loop(self, node: ast.Break | ast.Continue) -> None:
        for depth, block in reversed(list(enumerate(self._blocks))):
            if block.loop:
                self._clean_up(depth)
                self.jump(node, block.loop[isinstance(node, ast.Break)])
                return
        raise Unsupported("it leaves a loop that it is not in")

    @contextmanager
    def _inside(self, block: _Block, handler: Label | None) -> Iterator[None]:
        self._blocks.append(block)
        self.handler = handler
        yield
        self._blocks.pop()
        self.handler = block.outer_handler

    def _clean_up(self, depth: int) -> None:
        """Emit the cleanup of every block from the innermost out to `depth`."""
        blocks, handler = self._blocks, self.handler
        for position in reversed(range(depth, len(blocks))):
            self._blocks, self.handler = blocks[:position], blocks[position].outer_handler
            blocks[position].cleanup()
        self._blocks, self.handler = blocks, handler

    def _protected(
        self,
        node: ast.AST,
        body: Callable[[], None],
        cleanup: Callable[[], None],
        failed: Callable[[str], None],
    ) -> None:
        """Emit `body` and then `cleanup` on every way out. On an exception `failed` gets its slot instead."""
        handler, end = Label(), Label()
        with self._inside(_Block(self.handler, cleanup), handler):
            body()
        cleanup()
        self.jump(node, end)
        self.place(handler)
        failed(self.keep(node))
        self.place(end)

    def _rethrow(self, node: ast.AST, error: str) -> None:
        self.take(node, error)
        self.emit(Op.RETHROW, node)

    def _handling(self, node: ast.AST, error: str, body: Callable[[], None]) -> None:
        """Emit code that runs while an exception is being handled, which `sys.exc_info` can tell."""

        def stop() -> None:
            self.action(node, "stop handling", 0)

        def failed(second: str) -> None:
            stop()
            self._rethrow(node, second)

        self.emit(Op.LOAD, node, error)
        self.action(node, "start handling", 1)
        self._protected(node, body, stop, failed)

    def _try_finally(self, node: ast.Try) -> None:
        def failed(error: str) -> None:
            self._handling(node, error, partial(self.block, node.finalbody))
            self._rethrow(node, error)

        if node.finalbody:
            self._protected(
                node, partial(self._try_except, node), partial(self.block, node.finalbody), failed
            )
        else:
            self._try_except(node)

    def _try_except(self, node: ast.Try) -> None:
        if not node.handlers:
            self.block(node.body)
            return
        handler, end = Label(), Label()
        with self._inside(_Block(self.handler), handler):
            self.block(node.body)
        self.block(node.orelse)
        self.jump(node, end)
        self.place(handler)
        error = self.keep(node)
        self._handling(node, error, partial(self._except_clauses, node, error))
        self.place(end)

    def _except_clauses(self, node: ast.Try, error: str) -> None:
        handled = Label()
        for clause in node.handlers:
            following = Label()
            if clause.type:
                self.emit(Op.LOAD, clause, error)
                self.value(clause.type)
                self.emit(Op.BRANCH, clause.type, "catches", operands=2, target=following)
            if clause.name:
                self.emit(Op.LOAD, clause, error)
                self.store(clause, clause.name)
                self._named_clause(clause, clause.name)
            else:
                self.block(clause.body)
            self.jump(clause, handled)
            self.place(following)
        self._rethrow(node, error)
        self.place(handled)

    def _named_clause(self, clause: ast.ExceptHandler, name: str) -> None:
        def failed(error: str) -> None:
            self._unbind(clause, name)
            self._rethrow(clause, error)

        self._protected(clause, partial(self.block, clause.body), partial(self._unbind, clause, name), failed)

    def _with(self, node: ast.With | ast.AsyncWith, items: list[ast.withitem]) -> None:
        """Emit a `with` statement for the first of `items`, with the rest nested inside it."""
        source, target = items[0].context_expr, items[0].optional_vars
        is_async = isinstance(node, ast.AsyncWith)
        if isinstance(source, ast.Call):
            self.call(source, "async with" if is_async else "with")
        else:
            self.value(source)
        self.emit(Op.DUPLICATE, source)
        manager = self.keep(source)
        self.effect(source, "enter", 1, is_async)

        def body() -> None:
            if target:
                self.assign(target)
            else:
                self.emit(Op.POP, source)
            if items[1:]:
                self._with(node, items[1:])
            else:
                self.block(node.body)

        def cleanup() -> None:
            self.take(source, manager)
            self.action(source, "exit", 1)

        def failed(error: str) -> None:
            unhandled, end = Label(), Label()
            # A file never swallows an exception.
            opens_file = isinstance(source, ast.Call) and ast.unparse(source.func) == "open"
            opens_file &= "open" not in self.variables and "open" not in self.code.module.bindings()
            self.take(source, manager)
            self.emit(Op.LOAD, source, error)
            self.emit(Op.BRANCH, source, "exit on error", operands=2, target=unhandled)
            self.jump(source, unhandled if opens_file else end)
            self.place(unhandled)
            self._rethrow(source, error)
            self.place(end)

        self._protected(source, body, cleanup, failed)

    def _import(self, node: Import) -> None:
        source: tuple[str, ...] = ()
        if isinstance(node, ast.ImportFrom):
            folder = self.code.module.path if node.level else ""
            for _ in range(node.level):
                folder = dirname(folder)
            source = (folder, node.module or "")
        for alias in node.names:
            self.effect(alias, "import", 0, (source, alias.name, not source and bool(alias.asname)))
            self.store(alias, bound_name(alias))

    def _opaque(self, node: ast.AST, name: str, operands: int = 0, target: Label | None = None) -> None:
        """Emit a class or a pattern as one effect, which depends on its text and the names it reads."""
        names = sorted({inner.id for inner in walk(node) if isinstance(inner, ast.Name)})
        variables = tuple(self.variables.get(read) for read in names)
        plain = [
            read
            for read, variable in zip(names, variables, strict=True)
            if not variable or not variable.is_cell
        ]
        for read in plain:
            self.load(node, read)
            # It may be a namesake that the class binds for itself, so reading it raises nothing.
            self.code.instructions[-1].mode = "optional"
        detail = (ast.dump(node), tuple(plain), self.code.module.path if name == "class" else "")
        self.emit(Op.BRANCH if target else Op.EFFECT, node, name, detail, operands + len(plain), target)

    def _match(self, node: ast.Match) -> None:
        end = Label()
        self.value(node.subject)
        subject = self.keep(node)
        for case in node.cases:
            following = Label()
            self.emit(Op.LOAD, case.pattern, subject)
            self._opaque(case.pattern, "matches", 1, following)
            for number, name in enumerate(filter(None, map(name_bound_by, walk(case.pattern)))):
                self.effect(case.pattern, "capture", 0, number)
                self.store(case.pattern, name)
            if case.guard:
                self.jump_unless(case.guard, following)
            self.block(case.body)
            self.jump(node, end)
            self.place(following)
        self.place(end)
