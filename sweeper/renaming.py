"""Giving another name to a function, class or variable that a patch introduces."""

import ast
import builtins
import keyword
import re
import unicodedata
import warnings
from collections.abc import Iterator
from itertools import accumulate

from sweeper.errors import SweeperError
from sweeper.hunks import hunks_between, lines_of
from sweeper.records import ChangeSet
from sweeper_analyzers.text import Text, split_lines

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class BadName(SweeperError):
    """A name cannot be used. The message says why."""


def rename(before: ChangeSet, after: ChangeSet, made_up: str, name: str) -> dict[str, bytes | None]:
    """Return the change set `after` with `name` in place of a name that it made up, or raise `BadName`.

    `made_up` is one of `Verification.new_names`, as `path:symbol`. `before` has the same files unpatched.
    Strings and comments stay as they are. The result is a new patch, which must be checked again.
    """
    holder, _, old = made_up.rpartition(":")[2].rpartition(".")
    if name == old:
        return dict(after)
    _check_spelling(name, is_member=bool(holder))
    renamed = dict(after)
    for path, content in after.items():
        if content is not None:
            file = _File(path, before[path] or b"", content, is_member=bool(holder))
            renamed[path] = file.renamed(old, name)
    return renamed


def _check_spelling(name: str, *, is_member: bool) -> None:
    if not name.isidentifier() or keyword.iskeyword(name) or unicodedata.normalize("NFKC", name) != name:
        raise BadName(f"{name!r} is not a name that Python takes.")
    if name.startswith("__"):
        raise BadName(f"Python treats {name} specially, as it starts with two underscores. Choose another.")
    if not is_member and hasattr(builtins, name):
        raise BadName(f"{name} would hide the built-in of that name. Choose another.")


class _File:
    """A patched file. Places in it are offsets into its text as UTF-8, in which `ast` counts columns."""

    def __init__(self, path: str, before: bytes, after: bytes, *, is_member: bool) -> None:
        self._path = path
        self._is_member = is_member
        self._text = Text(after)
        self._source = self._text.text.encode()
        self._starts = [0, *accumulate(len(line.encode()) for line in split_lines(self._text.text))]
        # Seen backwards, the patch's hunks are ranges of the patched file.
        hunks = hunks_between(after, before) if before else ()
        self._added = {n + 1 for hunk in hunks for n in range(hunk.start, hunk.end)}
        if not before:
            self._added = set(range(1, len(lines_of(after)) + 1))
        try:
            with warnings.catch_warnings(action="ignore"):
                self._nodes = list(ast.walk(ast.parse(self._text.text)))
        except (SyntaxError, ValueError, RecursionError) as error:
            raise BadName(f"{path} cannot be renamed in, as this Python cannot parse it: {error}") from None

    def renamed(self, old: str, new: str) -> bytes:
        """Return the file's bytes with the new name, which it must not have a use for yet."""
        places = dict(self._places(old))
        # An old name that the patch keeps for a new definition is also used on lines that stay.
        is_defined_anew = any(
            isinstance(node, _Definition | ast.alias) and node.lineno in self._added
            for node in places.values()
        )
        offsets = [
            offset
            for offset, node in places.items()
            if self._line(node) in self._added or (is_defined_anew and isinstance(node, ast.Name))
        ]
        if offsets and (taken := next(self._uses(new), None)):
            raise BadName(f"{new} is taken: {self._path} has another use for it, on line {taken}.")
        source = self._source
        for offset in sorted(offsets, reverse=True):
            if not source.startswith(old.encode(), offset):
                raise BadName(f"{old} could not be located in {self._path}. Rename it by hand.")
            source = source[:offset] + new.encode() + source[offset + len(old.encode()) :]
        try:
            return self._text.encode(
                _with_import_in_order(source.decode(), old, new) if offsets else source.decode()
            )
        except UnicodeEncodeError:
            raise BadName(f"{new} cannot be written in {self._text.encoding}, as {self._path} is.") from None

    def _places(self, name: str) -> Iterator[tuple[int, ast.AST]]:
        """Yield the offset and the node of each definition, import, variable or attribute of that name."""
        for node in self._nodes:
            if isinstance(node, _Definition) and node.name == name:
                start = self._offset(node.lineno, node.col_offset)
                header = re.compile(rb"(?:async[\s\\]+)?(?:def|class)[\s\\]+").match(self._source, start)
                yield header.end() if header else start, node
            elif (isinstance(node, ast.Name) and node.id == name) or (
                isinstance(node, ast.alias) and node.name == name
            ):
                yield self._offset(node.lineno, node.col_offset), node
            elif isinstance(node, ast.Attribute) and node.attr == name:
                yield self._offset(self._line(node), node.end_col_offset or 0) - len(name.encode()), node

    def _uses(self, name: str) -> Iterator[int]:
        """Yield the lines on which the name would clash with a new member, or with a new global."""
        for node in self._nodes:
            if isinstance(node, _Definition):
                spelled = node.name
            elif self._is_member:
                spelled = node.attr if isinstance(node, ast.Attribute) else ""
            elif isinstance(node, ast.alias):
                spelled = node.asname or node.name.partition(".")[0]
            else:
                spelled = (
                    node.id if isinstance(node, ast.Name) else node.arg if isinstance(node, ast.arg) else ""
                )
            if spelled == name:
                yield self._line(node)

    def _offset(self, line: int, column: int) -> int:
        return self._starts[line - 1] + column

    @staticmethod
    def _line(node: ast.AST) -> int:
        return int(getattr(node, "end_lineno" if isinstance(node, ast.Attribute) else "lineno"))


def _with_import_in_order(text: str, old: str, new: str) -> str:
    """Move the new name to its place among the names of a `from` import, if they were in order."""
    from sweeper_analyzers.rewriting.import_block import name_order

    def in_order(statement: re.Match[str]) -> str:
        names = re.findall(r"\w+", statement[2])
        earlier = [old if name == new else name for name in names]
        if new not in names or "as" in names or earlier != sorted(earlier, key=name_order):
            return statement[0]
        ordered = iter(sorted(names, key=name_order))
        return statement[1] + re.sub(r"\w+", lambda _: next(ordered), statement[2])

    return re.sub(r"(?m)^([ \t]*from [\w.]+ import )(\([\w\s,]+\)|[\w, ]+)", in_order, text)
