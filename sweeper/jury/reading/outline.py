"""What one file's syntax says of its functions: where they are, what they use, and their cheap signals.

This runs on workers, and the result depends on the file's text alone.
"""

import ast
import re
import warnings
from collections.abc import Iterator
from hashlib import blake2b

import msgspec
from msgspec import Struct

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_ANONYMOUS_CODE = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp, ast.keyword)
_EXPRESSIONS = (ast.Call, ast.Compare, ast.BoolOp, ast.BinOp, ast.Subscript, ast.IfExp, ast.JoinedStr)
_WORD = re.compile(r"[A-Z]?[a-z]{3,}")
_LONG_TEXT = 20
_CALL_WEIGHT = 1.0
_TEXT_WEIGHT = 2.0
_HEAVIEST = 3.0

Span = tuple[int, int]
"""A first and a last line."""


class Signal(Struct, frozen=True, array_like=True):
    """A call, expression or text that may betray the same job in another function."""

    key: str
    """A digest, in which the names of local variables play no part."""
    lines: Span
    """Those of its statement, or of the header if that has a block."""
    weight: float


class Function(Struct, frozen=True, array_like=True):
    """A function or method, with any functions nested in it."""

    name: str
    first_line: int
    body_line: int
    last_line: int
    is_helper: bool
    """Whether other code could call it without an instance."""
    signals: tuple[Signal, ...]
    terms: frozenset[str]
    """The words of its name, and the names that it calls."""


class Outline(Struct, frozen=True, array_like=True):
    functions: tuple[Function, ...] = ()
    docstrings: tuple[Span, ...] = ()


def encoded_outline(text: str) -> bytes:
    return msgspec.msgpack.encode(outline_of(text))


def outline_of(text: str) -> Outline:
    """Return a file's outline, which is empty if this version of Python cannot parse the file."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(text)
        docstrings = [
            (node.body[0].lineno, node.body[0].end_lineno or 0)
            for node in ast.walk(module)
            if isinstance(node, (ast.Module, ast.ClassDef, *_FUNCTIONS)) and ast.get_docstring(node, False)
        ]
        return Outline(tuple(_functions(module, "")), tuple(docstrings))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return Outline()


def _functions(scope: ast.AST, prefix: str) -> Iterator[Function]:
    for node in ast.iter_child_nodes(scope):
        if isinstance(node, _FUNCTIONS):
            yield _describe(node, prefix)
        elif isinstance(node, ast.ClassDef):
            yield from _functions(node, f"{prefix}{node.name}.")
        elif not isinstance(node, ast.expr):
            yield from _functions(node, prefix)


def _describe(function: ast.FunctionDef | ast.AsyncFunctionDef, prefix: str) -> Function:
    reader = _SignalReader(function)
    for statement in function.body:
        reader.shape(statement)
    decorators = {decorator.id for decorator in function.decorator_list if isinstance(decorator, ast.Name)}
    return Function(
        name=prefix + function.name,
        first_line=function.lineno,
        body_line=function.body[0].lineno,
        last_line=function.end_lineno or function.lineno,
        is_helper=not prefix or not decorators.isdisjoint({"staticmethod", "classmethod"}),
        signals=tuple(reader.signals.values()),
        terms=frozenset({*reader.callees, *map(str.lower, _WORD.findall(function.name))}),
    )


class _SignalReader:
    def __init__(self, function: ast.AST) -> None:
        self.signals: dict[str, Signal] = {}
        self.callees: set[str] = set()
        self._statement = (0, 0)
        self._locals = {
            node.arg if isinstance(node, ast.arg) else node.id
            for node in ast.walk(function)
            if isinstance(node, ast.arg) or (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
        }

    def shape(self, node: ast.AST) -> tuple[str, int]:
        """Note the signals in a node. Return its shape, and how many names and values set that apart."""
        if isinstance(node, ast.Name):
            return ("_", 0) if node.id in self._locals else (node.id, 1)
        if isinstance(node, ast.Constant):
            if isinstance(node.value, str) and len(node.value.strip()) >= _LONG_TEXT:
                self._note(" ".join(node.value.lower().split()).strip(".:"), _TEXT_WEIGHT)
            return repr(node.value), int(node.value not in (None, 0, 1, ""))
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):  # A docstring.
            return "", 0
        if isinstance(node, ast.stmt | ast.ExceptHandler):
            block = getattr(node, "body", None) or [case.pattern for case in getattr(node, "cases", ())]
            last_line = max(node.lineno, block[0].lineno - 1) if block else node.end_lineno
            self._statement = (node.lineno, last_line or node.lineno)
        children = [self.shape(child) for child in ast.iter_child_nodes(node)]
        if isinstance(node, ast.stmt | ast.ExceptHandler):
            return "", 0
        label = getattr(node, "attr", None) or (isinstance(node, ast.keyword) and node.arg) or ""
        shape = f"{type(node).__name__}{label}({','.join(text for text, _ in children)})"
        marks = bool(label) + sum(count for _, count in children)
        if isinstance(node, ast.Call):
            self._note_call(node)
        is_anonymous_code = isinstance(node, _ANONYMOUS_CODE) and marks >= 2 + isinstance(node, ast.keyword)
        if is_anonymous_code or (isinstance(node, _EXPRESSIONS) and marks >= 3):
            self._note(shape, min(_HEAVIEST, (1 + is_anonymous_code + marks) / 2))
        return shape, marks

    def _note_call(self, call: ast.Call) -> None:
        name = getattr(call.func, "attr", None) or getattr(call.func, "id", None)
        if name and not (isinstance(call.func, ast.Name) and name in self._locals):
            self.callees.add(name)
            self._note(f"{name}()", _CALL_WEIGHT)

    def _note(self, shape: str, weight: float) -> None:
        key = blake2b(shape.encode(errors="replace"), digest_size=6).hexdigest()
        self.signals.setdefault(key, Signal(key, self._statement, weight))
