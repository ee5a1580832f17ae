"""Finds the branches of a file that some settled conditions decide. It needs only the standard library."""

import ast
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

Function = ast.FunctionDef | ast.AsyncFunctionDef
Truth = Callable[[ast.expr | ast.Try], bool | None]
"""Says whether a condition always holds, or whether a `try` always gets its imports. None if that varies."""
_EXITS = (ast.Return, ast.Raise, ast.Continue, ast.Break)
_SKIPS_WHEN = {"skipif": True, "skipIf": True, "skipUnless": False}


@dataclass
class Fold:
    """One statement or expression that gets simpler."""

    node: ast.stmt | ast.expr
    symbol: str
    """The function or class that it lies in."""
    function: Function | None
    dead: list[ast.AST]
    """The parts that go."""
    kept: list[ast.stmt] = field(default_factory=list)
    """The statements that take a statement's place."""
    operands: list[ast.expr] = field(default_factory=list)
    """The expressions that take an expression's place."""
    cut_off: list[ast.stmt] = field(default_factory=list)
    """The statements after it, if the kept ones always leave."""
    is_elif: bool = False
    is_decorator: bool = False

    @property
    def lines(self) -> tuple[int, int]:
        return self.node.lineno, last_line(self.cut_off[-1] if self.cut_off else self.node)


def last_line(node: ast.stmt | ast.expr | ast.ExceptHandler) -> int:
    return node.end_lineno or node.lineno


def first_line(node: ast.stmt) -> int:
    return min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))


def parse(text: str) -> ast.Module | None:
    """Return a file's tree, or None if its syntax is newer than this Python's."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return None


def spelling(node: ast.expr | ast.Try) -> str:
    """Return the text by which a condition, or a `try` around imports, is recognised."""
    return f"try: {ast.unparse(node.body[0])}" if isinstance(node, ast.Try) else ast.unparse(node)


def find_folds(tree: ast.Module, truth: Callable[[str, Sequence[Function]], Truth]) -> list[Fold]:
    """Return the folds in source order. `truth` gives the answers for a symbol within some functions."""
    return list(_Finder(truth, "", ()).in_suite(tree.body))


class _Finder:
    def __init__(
        self, truth: Callable[[str, Sequence[Function]], Truth], symbol: str, functions: tuple[Function, ...]
    ) -> None:
        self._truth_in, self._symbol, self._functions = truth, symbol, functions
        self._truth = truth(symbol, functions)

    def in_suite(self, suite: list[ast.stmt], parent: ast.AST | None = None) -> Iterator[Fold]:
        for position, statement in enumerate(suite, 1):
            if fold := self._whole(statement):
                is_else = isinstance(parent, ast.If) and suite is parent.orelse
                fold.is_elif = is_else and statement.col_offset == getattr(parent, "col_offset", None)
                if fold.kept and isinstance(fold.kept[-1], _EXITS):
                    fold.cut_off = suite[position:]
                    fold.dead += fold.cut_off
                yield fold
                yield from self.in_suite(fold.kept, statement)
                if fold.cut_off:
                    return
            else:
                yield from self._inside(statement)

    def _fold(self, node: ast.stmt | ast.expr, dead: Sequence[ast.AST]) -> Fold:
        return Fold(node, self._symbol, self._functions[-1] if self._functions else None, list(dead))

    def _whole(self, statement: ast.stmt) -> Fold | None:
        """Return the fold of an `if` or a `try` whose outcome is settled."""
        if isinstance(statement, ast.If) and (holds := self._settled(statement.test)) is not None:
            fold = self._fold(statement, [statement.test, *(statement.orelse if holds else statement.body)])
            fold.kept = statement.body if holds else statement.orelse
            return fold
        if isinstance(statement, ast.Try) and (succeeds := self._truth(statement)) is not None:
            body = [*statement.body, *statement.orelse]
            fold = self._fold(statement, statement.handlers if succeeds else body)
            fold.kept = body if succeeds else statement.handlers[0].body
            return fold
        return None

    def _inside(self, node: ast.AST) -> Iterator[Fold]:
        """Yield the folds within a node that itself stays."""
        if isinstance(node, ast.IfExp) and (holds := self._settled(node.test)) is not None:
            fold = self._fold(node, [node.test, node.orelse if holds else node.body])
            fold.operands = [node.body if holds else node.orelse]
            yield fold
            yield from self._inside(fold.operands[0])
            return
        if isinstance(node, ast.If | ast.IfExp | ast.While) and isinstance(node.test, ast.BoolOp):
            yield from self._spare_operands(node.test)
        if isinstance(node, Function | ast.ClassDef):
            functions = (*self._functions, node) if isinstance(node, Function) else self._functions
            inner = _Finder(self._truth_in, f"{self._symbol}.{node.name}".lstrip("."), functions)
            yield from inner._spare_skips(node)
            yield from inner.in_suite(node.body)
            return
        for _, value in ast.iter_fields(node):
            children = value if isinstance(value, list) else [value]
            if children and isinstance(children[0], ast.stmt):
                yield from self.in_suite(children, node)
                continue
            for child in children:
                # These bind names of their own, or cannot be edited by position in every Python.
                is_opaque = isinstance(child, ast.Lambda | ast.JoinedStr | ast.Name | ast.Constant)
                if isinstance(child, ast.AST) and not is_opaque:
                    yield from self._inside(child)

    def _spare_operands(self, test: ast.BoolOp) -> Iterator[Fold]:
        """Yield a fold that drops the operands which never decide a test, as in `ALWAYS and ready`."""
        neutral = isinstance(test.op, ast.And)
        spare = [operand for operand in test.values if self._settled(operand) is neutral]
        if 0 < len(spare) < len(test.values):
            fold = self._fold(test, spare)
            fold.operands = [operand for operand in test.values if operand not in spare]
            yield fold

    def _spare_skips(self, definition: Function | ast.ClassDef) -> Iterator[Fold]:
        """Yield a fold for each decorator that would skip a test, and never does."""
        for call in definition.decorator_list:
            if isinstance(call, ast.Call) and call.args:
                skips_when = _SKIPS_WHEN.get(ast.unparse(call.func).rpartition(".")[2])
                if skips_when is not None and self._settled(call.args[0]) is (not skips_when):
                    fold = self._fold(call, [call])
                    fold.is_decorator = True
                    yield fold

    def _settled(self, test: ast.expr) -> bool | None:
        """Return a test's outcome, if it is always the same and working it out does nothing else."""
        if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            holds = self._settled(test.operand)
            return None if holds is None else not holds
        if not isinstance(test, ast.BoolOp):
            return self._truth(test)
        deciding, is_open = isinstance(test.op, ast.Or), False
        for operand in test.values:
            holds = self._settled(operand)
            if holds is deciding:
                return deciding
            if holds is None and not _only_reads(operand):
                return None
            is_open |= holds is None
        return None if is_open else not deciding


def _only_reads(test: ast.expr) -> bool:
    acts = ast.Call | ast.Await | ast.Yield | ast.YieldFrom | ast.NamedExpr | ast.Subscript
    return not any(isinstance(node, acts) for node in ast.walk(test))


def obstacle(tree: ast.Module, folds: Sequence[Fold]) -> str:
    """Return why deleting the dead parts would change the code that stays, or ""."""
    dead = {node for fold in folds for part in fold.dead for node in ast.walk(part)}
    for fold in folds:
        own = [node for part in fold.dead for node in ast.walk(part)]
        if fold.function is None:
            continue
        live = [node for node in ast.walk(fold.function) if node not in dead]
        if any(isinstance(node, ast.Global | ast.Nonlocal) for node in own):
            return "a global or nonlocal statement in it applies to the whole function"
        if _yields(own) and not _yields(live):
            return "a yield in it makes the function a generator"
        read = {node.id for node in live if isinstance(node, ast.Name)}
        if read & bound_names(own) - bound_names(live):
            return "it makes a name local that live code reads"
    return ""


def _yields(nodes: Sequence[ast.AST]) -> bool:
    return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in nodes)


def bound_names(nodes: Sequence[ast.AST]) -> set[str]:
    """Return the names that some nodes assign, define, import or take as parameters."""
    names = set()
    for node in nodes:
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, Function | ast.ClassDef | ast.ExceptHandler | ast.MatchAs) and node.name:
            names.add(node.name)
    return names


def released_names(tree: ast.Module, folds: Sequence[Fold]) -> set[str]:
    """Return the names and attributes that only the dead parts of a file read."""
    dead = {node for fold in folds for part in fold.dead for node in ast.walk(part)}
    live = (node for node in ast.walk(tree) if node not in dead)
    return {_name_read(node) for node in dead} - {_name_read(node) for node in live}


def _name_read(node: ast.AST) -> str:
    if isinstance(node, ast.Name):
        return node.id if not isinstance(node.ctx, ast.Store) else ""
    if isinstance(node, ast.alias):
        return node.name if node.asname else ""
    if isinstance(node, ast.Constant):
        return node.value if isinstance(node.value, str) else ""
    return node.attr if isinstance(node, ast.Attribute) else ""


def conditions(text: str) -> list[tuple[int, str]]:
    """Return every test, `try` and decorator of a file, each with its line."""
    found = []
    for node in ast.walk(parse(text) or ast.Module([], [])):
        if isinstance(node, ast.If | ast.IfExp | ast.While):
            found.append((node.test.lineno, spelling(node.test)))
        elif isinstance(node, ast.Try):
            found.append((node.lineno, spelling(node)))
        found += ((call.lineno, spelling(call)) for call in getattr(node, "decorator_list", ()))
    return found
