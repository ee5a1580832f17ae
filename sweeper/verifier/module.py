"""One Python file, parsed when it is first needed and indexed only where a question leads."""

import ast
import re
import warnings
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache
from importlib.util import decode_source
from posixpath import basename, dirname

from rapidfuzz.distance import Indel

from sweeper.verifier.syntax import (
    WORD,
    Bindings,
    Comprehension,
    Definition,
    Function,
    children,
    first_line,
    last_line,
    line_of,
    scope_bindings,
)
from sweeper.verifier.trace import Trace
from sweeper.verifier.words import split_words

_TEST_PATH = re.compile(r"(^|/)((unit_?)?tests?/|test_[^/]*$|[^/]*_tests?\.py$|tests?\.py$|conftest\.py$)")
_RUN_IN_DOCSTRING = re.compile(r"^\s*(?:>>>|\.\.\. |\.\. \w+::).*", re.MULTILINE)
"""Finds the lines of a docstring that a tool runs: doctests and Sphinx directives."""
_SPELLING = {
    *(ast.Attribute, ast.Constant, ast.keyword, ast.arg, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef),
    *(ast.alias, ast.ImportFrom, ast.Global, ast.Nonlocal, ast.MatchClass),
}


class Unreadable(Exception):
    """A file that does not parse spells a name that matters."""

    def __init__(self, module: "Module", name: str, line: int) -> None:
        super().__init__(f"{module.path}:{line} spells `{name}` and does not parse")
        self.module = module
        self.line = line


def stem_of(path: str) -> str:
    """Return the last part of a file's dotted name."""
    return basename(dirname(path)) if basename(path) == "__init__.py" else basename(path).removesuffix(".py")


class Module:
    def __init__(self, path: str, content: bytes, trace: Trace, shown_as: "Module | None" = None) -> None:
        """`shown_as` is the version of the file that the reader of a doubt has."""
        self._shown_as = shown_as
        self.path = path
        self._content = content
        self._trace = trace
        self._excerpts: dict[str, str] = {}
        self.is_package = basename(path) == "__init__.py"
        self.stem = stem_of(path)
        self.is_test = bool(_TEST_PATH.search(path))
        self._parents: dict[ast.AST, ast.AST] = {}
        self._indexes: dict[ast.stmt, dict[str, list[ast.AST]]] = {}
        self._occurrences: dict[str, list[ast.AST]] = {}
        self._bindings: dict[ast.AST, Bindings] = {}

    @property
    def tree(self) -> ast.Module:
        """The syntax tree, which is empty if the file does not parse."""
        self._trace.read(self.path)
        return self._parsed[0]

    @property
    def syntax_error(self) -> str:
        """Why the file does not parse, or an empty string."""
        self._trace.read(self.path)
        return self._parsed[1]

    @property
    def text(self) -> str:
        self._trace.read(self.path)
        return self._text

    @property
    def lines(self) -> list[str]:
        self._trace.read(self.path)
        return self._lines

    def shown_line(self, line: int) -> int:
        """Return the number that a line has in the reader's version of the file, if it is there."""
        for start, shown_start, size in self._kept_lines:
            if start < line <= start + size:
                return line - start + shown_start
        return line

    def words(self) -> set[bytes]:
        return set(split_words(self._content))

    def excerpt(self, name: str) -> str:
        """Return the lines that spell a name, with `<name>` in its place."""
        self._trace.read(self.path)
        return self.untraced_excerpt(name)

    def untraced_excerpt(self, name: str) -> str:
        """Return an excerpt for a query, which is traced by what it finds."""
        if name not in self._excerpts:
            text, lines, end = self._text, [], -1
            for start in _positions(text, name):
                if start > end:
                    end = text.find("\n", start) % (len(text) + 1)
                    lines.append(text[text.rfind("\n", 0, start) + 1 : end])
            self._excerpts[name] = _whole_word(name).sub("<name>", "\n".join(lines)) if lines else ""
        return self._excerpts[name]

    def bindings(self, scope: ast.AST | None = None) -> Bindings:
        """Return the names bound in a scope, by default the module's."""
        tree = self.tree
        scope = scope or tree
        if scope not in self._bindings:
            self._bindings[scope] = scope_bindings(scope, has_walrus=b":=" in self._content)
        return self._bindings[scope]

    def lines_spelling(self, name: str) -> Iterator[int]:
        text, line, position = self.text, 1, 0
        for start in _positions(text, name):
            line += text.count("\n", position, start)
            position = start
            yield line

    def occurrences(self, name: str) -> list[ast.AST]:
        """Return the nodes that spell a name, strings included. Of a docstring, only examples count."""
        if self.syntax_error and (line := next(self.lines_spelling(name), 0)):
            raise Unreadable(self, name, line)
        if name not in self._occurrences:
            units = dict.fromkeys(unit for line in self.lines_spelling(name) for unit in self._units_at(line))
            self._occurrences[name] = [node for unit in units for node in self._index(unit).get(name, ())]
        return self._occurrences[name]

    def reads(self, name: str, scope: ast.AST | None = None) -> list[ast.Name]:
        """Return where a variable of a scope, by default the module's, is read."""
        scope = scope or self.tree
        if isinstance(scope, ast.Module | ast.ClassDef):
            nodes = self.occurrences(name)
        else:
            nodes = [
                node for unit in self._units_at(line_of(scope)) for node in self._index(unit).get(name, ())
            ]
        names = (node for node in nodes if isinstance(node, ast.Name))
        return [node for node in names if self._is_read(node) and scope in self.scopes_of(node)]

    def parent(self, node: ast.AST) -> ast.AST:
        """Return the node around this one. The tree is its own parent."""
        if node not in self._parents:
            for unit in self._units_at(line_of(node)):
                self._index(unit)
        return self._parents.get(node, self.tree)

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        tree = self.tree
        while node is not tree:
            node = self._parents.get(node) or self.parent(node)
            yield node

    def statement_of(self, node: ast.AST) -> ast.stmt:
        return next(outer for outer in (node, *self.ancestors(node)) if isinstance(outer, ast.stmt))

    def function_of(self, node: ast.AST) -> Function | None:
        return next((scope for scope in self.scopes_around(node) if isinstance(scope, Function)), None)

    def class_of(self, node: ast.AST) -> ast.ClassDef | None:
        return next((scope for scope in self.scopes_around(node) if isinstance(scope, ast.ClassDef)), None)

    def qualified_name(self, node: Definition) -> str:
        outer = [scope.name for scope in self.scopes_around(node) if isinstance(scope, Definition)]
        return ".".join([*reversed(outer), node.name])

    def scopes_around(self, node: ast.AST) -> Iterator[ast.AST]:
        """Yield the scopes that a node lies in, innermost first. A default or a decorator lies outside."""
        child, is_first_iterable = node, False
        for outer in self.ancestors(node):
            if isinstance(outer, Definition):
                is_inside = isinstance(child, ast.stmt)
            elif isinstance(outer, ast.Lambda):
                is_inside = child is outer.body
            elif isinstance(outer, Comprehension):
                is_inside = not (is_first_iterable and child is outer.generators[0])
            else:
                is_inside = isinstance(outer, ast.Module)
            if is_inside:
                yield outer
            is_first_iterable = isinstance(outer, ast.comprehension) and child is outer.iter
            child = outer

    def scopes_of(self, name: ast.Name) -> list[ast.AST]:
        """Return the scope that a name belongs to. In a class body it may also be the module's."""
        for depth, scope in enumerate(self.scopes_around(name)):
            if isinstance(scope, ast.ClassDef):
                if depth == 0 and name.id in self.bindings(scope):
                    return [scope, self.tree]
            elif scope is not self.tree and name.id in self.bindings(scope):
                return [scope]
        return [self.tree]

    def assigned_value(self, binding: ast.AST) -> ast.expr | None:
        """Return the expression that a plain assignment gives to this target."""
        statement = self.parent(binding)
        return statement.value if isinstance(statement, ast.Assign | ast.AnnAssign) else None

    def is_called(self, node: ast.AST) -> bool:
        parent = self.parent(node)
        return isinstance(parent, ast.Call) and parent.func is node

    @cached_property
    def _text(self) -> str:
        try:
            return decode_source(self._content)
        except (SyntaxError, ValueError, LookupError):
            return self._content.decode("latin-1")

    @cached_property
    def _lines(self) -> list[str]:
        return self._text.split("\n")

    @cached_property
    def _kept_lines(self) -> list[tuple[int, int, int]]:
        """For each run of lines that the reader's version has too: its start here and there, and its size."""
        blocks = (
            Indel.editops(self.lines, self._shown_as.lines).as_matching_blocks() if self._shown_as else ()
        )
        return [(block.a, block.b, block.size) for block in blocks]

    def _is_read(self, name: ast.Name) -> bool:
        return not isinstance(name.ctx, ast.Store) or isinstance(self.parent(name), ast.AugAssign)

    @cached_property
    def _parsed(self) -> tuple[ast.Module, str]:
        """The syntax tree, and why it is empty if the file does not parse."""
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(self._content), ""
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            reason = error.msg if isinstance(error, SyntaxError) else str(error) or "it is nested too deeply"
            line = f", at line {error.lineno}" if isinstance(error, SyntaxError) and error.lineno else ""
            return ast.Module([], []), reason + line

    @cached_property
    def _units(self) -> tuple[list[int], list[ast.stmt]]:
        """The statements of the module and of its classes, with their first lines. Each is indexed whole."""
        units = list(self._statements_of(self.tree))
        return [first_line(unit) for unit in units], units

    def _statements_of(self, scope: ast.Module | ast.ClassDef) -> Iterator[ast.stmt]:
        for statement in scope.body:
            self._parents[statement] = scope
            yield statement
            if isinstance(statement, ast.ClassDef):
                yield from self._statements_of(statement)

    def _units_at(self, line: int) -> Iterator[ast.stmt]:
        """Yield the indexed statements that may cover a line."""
        starts, units = self._units
        position = bisect_right(starts, line) - 1
        while position >= 0:
            yield units[position]
            if starts[position] < line or (position and last_line(units[position - 1]) < line):
                return
            position -= 1

    def _index(self, unit: ast.stmt) -> dict[str, list[ast.AST]]:
        """Return the nodes of one statement by the names that they spell, and record their parents."""
        if unit in self._indexes:
            return self._indexes[unit]
        index: defaultdict[str, list[ast.AST]] = defaultdict(list)
        parents = self._parents
        nodes: list[ast.AST] = [unit]
        for node in nodes:
            if type(node) is ast.Name:
                index[node.id].append(node)
                continue
            if type(node) in _SPELLING:
                for word in _words_in(node, parents[node]):
                    index[word].append(node)
            below = children(node)
            if node is unit and isinstance(node, ast.ClassDef):
                below = [child for child in below if not isinstance(child, ast.stmt)]
            for child in below:
                parents[child] = node
            nodes += below
        self._indexes[unit] = index
        return index


def _positions(text: str, name: str) -> list[int]:
    return [found.start() for found in _whole_word(name).finditer(text)] if name and name in text else []


@lru_cache(maxsize=1 << 14)
def _whole_word(name: str) -> re.Pattern[str]:
    r"""Return a pattern for a name as a whole word, or after the `\n` or `\t` of a string."""
    word = re.escape(name)
    return re.compile(rf"{word}(?!\w)(?:(?<!\w{word})|(?<=\\[nt]{word}))")


def _words_in(node: ast.AST, parent: ast.AST) -> set[str] | tuple[str, ...]:
    """Return the names that one node spells."""
    if isinstance(node, ast.Attribute):
        return (node.attr,)
    if isinstance(node, ast.Constant):
        text = node.value.decode("latin-1") if isinstance(node.value, bytes) else node.value
        if not isinstance(text, str):
            return ()
        if isinstance(parent, ast.Expr):
            text = " ".join(_RUN_IN_DOCSTRING.findall(text))
        return set(WORD.findall(text))
    if isinstance(node, ast.keyword | ast.arg):
        return (node.arg,) if node.arg else ()
    if isinstance(node, Definition):
        return (node.name,)
    if isinstance(node, ast.alias):
        return {*node.name.split("."), node.asname or node.name}
    if isinstance(node, ast.ImportFrom):
        return set((node.module or "").split("."))
    if isinstance(node, ast.Global | ast.Nonlocal):
        return set(node.names)
    return set(node.kwd_attrs) if isinstance(node, ast.MatchClass) else ()
