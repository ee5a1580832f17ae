"""Copies code to another place as text, so that its layout and comments come along."""

import re
from collections.abc import Iterator, Sequence

import libcst as cst

from sweeper_analyzers.candidates import Declined
from sweeper_analyzers.duplicates.codemod.runs import Run
from sweeper_analyzers.duplicates.fragments import likeness
from sweeper_analyzers.rewriting.insertion import indent_unit, line_width
from sweeper_analyzers.rewriting.source import Source, TextEdit
from sweeper_analyzers.scan.model import Stmt
from sweeper_analyzers.scan.syntax import descendants
from sweeper_analyzers.style import Style

_DIRECTIVE = re.compile(
    r"#\s*(type:|noqa|pragma|nosec|(pylint|pyright|ruff|fmt|mypy|sweeper):)", re.IGNORECASE
)
_REWORDED = 0.7
_MOST_CARRIED = 4
"""Copies that need more remarks of their own are probably not thought of as one thing."""


class Lifted:
    """Some lines of a function on their way to a new place."""

    def __init__(self, run: Run, first: int, last: int, style: Style) -> None:
        self._run = run
        self._style = style
        self._first = first
        self._lines = dict(enumerate(run.source.lines[first - 1 : last], first))
        self._swaps: dict[int, list[tuple[int, int, str]]] = {}
        self._above: dict[int, list[str]] = {}

    def swap(self, node: cst.CSTNode, text: str) -> None:
        """Replace a node that lies on one line."""
        edit, line = self._run.excerpt.replace(node, text), self._run.excerpt.first_line_of(node)
        start, end = (at - self._run.source.offset(line) for at in (edit.start, edit.end))
        old = self._lines[line]
        if end > len(old):
            raise Declined("a literal that differs spans several lines")
        # `return"a"` needs a space once its string is a name.
        before, after = (
            " " * (edge.isalnum() or edge == "_") for edge in (old[start - 1 : start], old[end : end + 1])
        )
        self._swaps.setdefault(line, []).append((start, end, before + text + after))

    def swap_start(self, line: int, old: str, new: str) -> None:
        """Replace the start of a statement, and with it whatever was swapped there."""
        start = len(self._run.source.indent(line))
        later = (swap for swap in self._swaps.get(line, ()) if swap[0] >= start + len(old))
        self._swaps[line] = [*later, (start, start + len(old), new)]

    def carry_comments(self, others: Sequence[Run]) -> None:
        """Add the comments that only other copies have, each by the statement that it spoke of."""
        run = self._run
        known = {_gist(comment) for _, comment in _comments(run)}
        carried = 0
        for other in others:
            pairs = list(zip(other.flattened(), run.flattened(), strict=True))
            fresh = [(line, comment) for line, comment in _comments(other) if _gist(comment) not in known]
            if not run.is_whole and any(likeness(_gist(c), k) >= _REWORDED for _, c in fresh for k in known):
                raise Declined("each has its own wording of a comment, and none fits them all")
            known.update(_gist(comment) for _, comment in fresh)
            for line, comment in fresh:
                theirs, ours = next((pair for pair in pairs if _last_own_line(pair[0]) >= line), pairs[-1])
                trails = not other.source.lines[other.excerpt.line(line) - 1].lstrip().startswith("#")
                is_one_line = ours.start_line in run.walk.layout.ends
                self._put_comment(
                    comment, ours.start_line, trails and is_one_line and line == theirs.start_line
                )
                carried += 1
        if carried > _MOST_CARRIED:
            raise Declined("their comments say different things")

    def _put_comment(self, comment: str, excerpt_line: int, may_trail: bool) -> None:
        line = self._run.excerpt.line(excerpt_line)
        text = self._lines[line]
        fits = _DIRECTIVE.match(comment) or len(text) + len(comment) + 2 <= line_width(
            self._run.source, self._style
        )
        if may_trail and fits and "#" not in text:
            self._lines[line] = f"{text}  {comment}"
        elif _DIRECTIVE.match(comment):
            raise Declined(f"a tool's comment would have no place: {comment}")
        else:
            self._above.setdefault(line, []).append(self._run.source.indent(line) + comment)

    def lines(self, target: Source, old_indent: str, new_indent: str) -> list[str]:
        """Return the lines with their replacements and carried comments, indented for the target."""
        source = self._run.source
        if target.path != source.path and indent_unit(target) != indent_unit(source):
            raise Declined(f"{source.path} and {target.path} are indented differently")
        in_strings = set(self._string_lines()) if old_indent != new_indent else set()
        lines: dict[int, list[str]] = {}
        for number, text in self._lines.items():
            for start, end, new in sorted(self._swaps.get(number, ()), reverse=True):
                text = text[:start] + new + text[end:]
            for code in (*self._above.get(number, ()), text):
                is_kept = old_indent == new_indent or (number in in_strings and code is text)
                lines.setdefault(number, []).append(
                    code if is_kept else _shifted(code, old_indent, new_indent)
                )
        if self._style.line_length:
            self._check_width(lines, self._style.line_length)
        return [line for group in lines.values() for line in group]

    def _check_width(self, lines: dict[int, list[str]], width: int) -> None:
        """Raise Declined if a statement has grown past the limit."""
        layout = self._run.source.layout
        for start, end in zip(layout.starts, layout.ends, strict=True):
            if start not in lines or end not in lines:
                continue
            numbers = range(start, end + 1)
            old, new = [self._lines[n] for n in numbers], [lines[n][-1] for n in numbers]
            if max(map(len, new)) > max(width, *map(len, old)):
                raise Declined("a line of the helper would be too long")

    def edit_in_place(self) -> TextEdit:
        source = self._run.source
        last = self._first + len(self._lines) - 1
        end = source.offset(last, len(source.lines[last - 1]))
        return TextEdit(source.offset(self._first), end, "\n".join(self.lines(source, "", "")))

    def _string_lines(self) -> Iterator[int]:
        """The lines that begin inside a string, whose indentation is part of its value."""
        if not any('"""' in text or "'''" in text or text.endswith("\\") for text in self._lines.values()):
            return
        excerpt = self._run.excerpt
        for node in descendants(self._run.function.node):
            if isinstance(node, cst.SimpleString | cst.FormattedString | cst.TemplatedString):
                bare = node.with_changes(lpar=(), rpar=())
                if breaks := excerpt.code(bare).count("\n"):
                    first = excerpt.first_line_of(node)
                    yield from range(first + 1, first + breaks + 1)


def first_line_with_comments(run: Run) -> int:
    """Return a run's first line, which for a whole body is that of the comments above it."""
    line = run.statements[0].start_line
    while (
        run.is_whole and (comment := run.walk.layout.comments.get(line - 1)) and not _DIRECTIVE.match(comment)
    ):
        if not run.source.lines[run.excerpt.line(line - 1) - 1].lstrip().startswith("#"):
            break
        line -= 1
    return run.excerpt.line(line)


def _comments(run: Run) -> list[tuple[int, str]]:
    first = first_line_with_comments(run)
    comments = run.walk.layout.comments.items()
    lines = range(first, run.last_line + 1)
    return [(line, text.rstrip()) for line, text in comments if run.excerpt.line(line) in lines]


def _last_own_line(statement: Stmt) -> int:
    return statement.start_line if statement.suites else statement.end_line


def _gist(comment: str) -> str:
    return "".join(filter(str.isalnum, comment)).lower()


def _shifted(line: str, old: str, new: str) -> str:
    if not line.strip():
        return ""
    if line.startswith(old):
        return new + line[len(old) :]
    # Only a comment, or a line inside brackets, can stand further out than its statement.
    return new + line.lstrip()
