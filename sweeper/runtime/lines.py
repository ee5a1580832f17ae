"""What the lines that ran say of one file's code."""

import ast
from collections import Counter
from collections.abc import Sequence, Set

from sweeper.verifier.syntax import first_line, last_line
from sweeper_analyzers.candidates import Site

_FUNCTIONS = ast.FunctionDef | ast.AsyncFunctionDef
_ALWAYS_TRACED = ast.Assign | ast.AugAssign | ast.Import | ast.ImportFrom
_LAZY = ast.Lambda | ast.GeneratorExp


class Code:
    def __init__(self, tree: ast.Module, text: str) -> None:
        self._tree = tree
        self._lines = text.split("\n")
        self._statements = [node for node in ast.walk(tree) if isinstance(node, ast.stmt)]

    def could_have_run(self, ran: Set[int]) -> bool:
        """Whether this very code can have left such a trace. The data holds no hash of its source."""
        if not self._tree.body:
            return ran <= {1}
        return all(map(self._has_code, ran)) and all(
            self._ran_in_order(node.body, ran)
            for node in (self._tree, *self._statements)
            if isinstance(node, ast.Module | ast.ClassDef)
        )

    def lines_of_statements(self, site: Site) -> set[int]:
        """Return the lines that run only if one of a site's statements does."""
        return self._own_lines([node for node in self._statements if _holds(site, node)])

    def lines_of_use(self, site: Site) -> set[int]:
        """Return the lines that run only if what a site defines is used.

        A `def`, a class body and an assignment run when their module is loaded, so they show no use.
        """
        if not site.symbol and all(_holds(site, node) for node in self._tree.body):
            return self.lines_of_statements(site)
        functions = (n for n in self._statements if isinstance(n, _FUNCTIONS) and _holds(site, n))
        inner = (node for function in functions for node in ast.walk(function) if node is not function)
        return self._own_lines([node for node in inner if isinstance(node, ast.stmt)])

    def _own_lines(self, statements: Sequence[ast.stmt]) -> set[int]:
        """Return the first lines of statements, without those that they share with any other code."""
        everywhere = Counter(node.lineno for node in self._statements)
        here = Counter(node.lineno for node in statements)
        return {
            node.lineno
            for node in statements
            if here[node.lineno] == everywhere[node.lineno]
            and not self._lines[node.lineno - 1][: node.col_offset].strip()
            and not _leaves_no_trace(node)
        }

    def _has_code(self, line: int) -> bool:
        if line > last_line(self._tree.body[-1]):
            return False
        text = self._lines[line - 1].strip()
        if text and not text.startswith("#"):
            return True
        # It may be part of a string.
        strings = (node for node in ast.walk(self._tree) if isinstance(node, ast.JoinedStr))
        return any(node.lineno < line <= last_line(node) for node in strings)

    def _ran_in_order(self, block: Sequence[ast.stmt], ran: Set[int]) -> bool:
        """Whether no statement of a module or a class ran without those before it."""
        spans = filter(None, map(_lines_run_on_load, block))
        have_run = [not ran.isdisjoint(span) for span in spans]
        return have_run == sorted(have_run, reverse=True)


def _lines_run_on_load(node: ast.stmt) -> range:
    """Return lines of which one runs if and only if the statement does, or none if that is not sure.

    A function or a lambda may be called although its module was loaded before measuring began.
    """
    if isinstance(node, _FUNCTIONS | ast.ClassDef):
        return range(node.lineno, min(node.lineno + 1, first_line(node.body[0])))
    if isinstance(node, _ALWAYS_TRACED) and not any(isinstance(part, _LAZY) for part in ast.walk(node)):
        return range(node.lineno, last_line(node) + 1)
    return range(0)


def _leaves_no_trace(node: ast.stmt) -> bool:
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_docstring or isinstance(node, ast.Global | ast.Nonlocal)


def _holds(site: Site, node: ast.stmt) -> bool:
    return site.start_line <= node.lineno and last_line(node) <= site.end_line
