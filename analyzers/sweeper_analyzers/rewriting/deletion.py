"""Deletes statements as a maintainer would: with their comments, and leaving the spacing right."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator

from sweeper_analyzers.rewriting.sections import orphaned_headings
from sweeper_analyzers.rewriting.source import Source, TextEdit

_DIRECTIVE = re.compile(
    r"#!|#.*(coding[:=]|copyright|licen[sc]e|SPDX|\b(pylint|flake8|ruff|mypy|pyright|fmt|isort|yapf):)"
    r"|#\s*(end)?region|#+\s*[-=*#~_/]{3}|#{3}|#.* #$",
    re.IGNORECASE,
)
_FUNCTIONS = ("def ", "async def ")
_DEFINITIONS = (*_FUNCTIONS, "class ", "@")
_CLAUSE = re.compile(r"\s*(elif|else|except|finally)\b")
_NEEDLESS_WHEN_EMPTY = re.compile(
    r"""\s*(else|(el)?if (not )?[\w.]+(\[[\d:]+\])?"""
    r"""( ?(==|!=|<=?|>=?|in) ?([\w.]+|"[^"]*"|'[^']*'|\([\w, "']*\)))?):"""
    r"""\s*(#\s*(pragma|noqa|type)\b.*\s*)?"""
)


class Deletion:
    """Statements to delete from one file, each given by its first and last line."""

    def __init__(self, source: Source, spans: Iterable[tuple[int, int]]) -> None:
        self._source = source
        self._doomed = {line for first, last in spans for line in range(first, last + 1)}
        self._fillers: dict[int, str] = {}
        self.empties_a_block = False

    def edits(self) -> list[TextEdit]:
        """Return the edits that delete the lines, with their comments, headings and spare blank lines."""
        self._mend_empty_blocks()
        for first, last in list(self._runs()):
            self._doomed.update(self._comments_of(first, last))
        self._doomed.update(orphaned_headings(self._source, self._doomed - self._fillers.keys()))
        for first, last in list(self._runs()):
            self._doomed.update(self._spare_blanks(first, last))
            self._keep_divider(first, last)
        return [
            self._source.replace_lines(
                first, last, (self._fillers[n] for n in range(first, last + 1) if n in self._fillers)
            )
            for first, last in self._runs(bridge_blanks=False)
        ]

    def _runs(self, bridge_blanks: bool = True) -> Iterator[tuple[int, int]]:
        """Yield (first, last) for each stretch of lines to delete, adding any blanks that it bridges."""
        lines = sorted(self._doomed)
        first = 0
        for line, following in zip(lines, [*lines[1:], None], strict=False):
            first = first or line
            gap = range(line + 1, following or line + 1)
            if following is None or (gap and not (bridge_blanks and all(map(self._is_blank, gap)))):
                yield first, line
                first = 0
            else:
                self._doomed.update(gap)

    def _mend_empty_blocks(self) -> None:
        """Give `pass` to each block that loses every statement, or delete it if it is a plain last branch."""
        starts, ends, indent = self._source.layout.starts, self._source.layout.ends, self._source.indent
        for index in reversed(range(len(starts) - 1)):
            header, inner = starts[index], starts[index + 1]
            starts_a_run = inner in self._doomed and header not in self._doomed
            if not starts_a_run or len(indent(inner)) <= len(indent(header)):
                continue
            end = index + 1
            while end < len(starts) and len(indent(starts[end])) > len(indent(header)):
                end += 1
            if any(line not in self._doomed or line in self._fillers for line in starts[index + 1 : end]):
                continue
            self.empties_a_block = True
            is_followed = end < len(starts) and starts[end] not in self._doomed
            has_clause = is_followed and indent(starts[end]) == indent(header)
            text = self._source.lines[header - 1]
            if _NEEDLESS_WHEN_EMPTY.fullmatch(text) and not (has_clause and self._is_clause(starts[end])):
                self._doomed.update(range(header, ends[end - 1] + 1))
            else:
                self._fillers[inner] = indent(inner) + "pass"

    def _is_clause(self, line: int) -> bool:
        return bool(_CLAUSE.match(self._source.lines[line - 1]))

    def _comments_of(self, first: int, last: int) -> list[int]:
        """Comments right above a run, unless they also head what follows, and those indented below it."""
        indent, size = self._source.indent(first), len(self._source.lines)
        below = last
        for line in range(last + 1, size + 1):
            if self._is_comment(line) and len(self._source.indent(line)) > len(indent):
                below = line
            elif not self._is_blank(line):
                break
        above = first
        while above > 1 and self._is_comment(above - 1) and self._source.indent(above - 1) == indent:
            above -= 1
        stands_alone = below == size or not self._is_code_at(below + 1, indent)
        is_import = self._source.lines[first - 1].lstrip().startswith(("import ", "from "))
        comments = [self._source.layout.comments[n] for n in range(above, first)]
        # A bare # at the top frames the title of a section.
        is_header = above == 1 or any(map(_DIRECTIVE.match, comments)) or comments[:1] == ["#"]
        heads_imports = is_import and first == self._source.layout.starts[0]
        is_own = stands_alone and not is_header and not heads_imports
        return [*(range(above, first) if is_own else ()), *range(last + 1, below + 1)]

    def _is_code_at(self, line: int, indent: str) -> bool:
        return not self._is_blank(line) and not self._is_comment(line) and self._source.indent(line) == indent

    def _spare_blanks(self, first: int, last: int) -> range:
        """Return the blank lines to delete. Of the two gaps that meet, the better one stays."""
        size = len(self._source.lines)
        top, bottom = first, last
        while top > 1 and self._is_blank(top - 1):
            top -= 1
        while bottom < size and self._is_blank(bottom + 1):
            bottom += 1
        above, below = range(top, first), range(last + 1, bottom + 1)
        if any(line in self._fillers for line in range(first, last + 1)):
            return range(0)
        if top == 1 or bottom == size:
            return range(top, bottom + 1)
        depth = len(self._source.indent(first))
        if len(self._source.indent(bottom + 1)) < depth:
            return above
        opens_block = len(self._source.indent(self._statement_before(top))) < depth
        opens_block |= not above and self._follows_function_docstring(top, bottom + 1)
        keeps_above = opens_block or len(above) >= len(below)
        if depth or not self._opens_definition(bottom + 1):
            keeps_above |= self._ends_definition(top, depth)
        return below if keeps_above else above

    def _keep_divider(self, first: int, last: int) -> None:
        """Where a run straddles two paragraphs, such as groups of imports, they stay apart."""
        neighbours = (first - 1, last + 1)
        indent, ends = self._source.indent(first), self._source.layout.ends
        if all(0 < line <= len(self._source.lines) and self._is_code_at(line, indent) for line in neighbours):
            inside = ends[bisect_left(ends, first) : bisect_left(ends, last)]
            between = (line for line in inside if self._is_blank(line + 1))
            if line := next(between, 0):
                self._doomed.discard(line + 1)

    def _statement_before(self, line: int) -> int:
        starts = self._source.layout.starts
        return starts[bisect_left(starts, line) - 1] if starts[0] < line else line

    def _follows_function_docstring(self, line: int, following: int) -> bool:
        lines, previous = self._source.lines, self._statement_before(line)
        header, first = (lines[start - 1].lstrip() for start in (self._statement_before(previous), previous))
        opens_body = header.startswith(_FUNCTIONS) and first.lstrip("r").startswith(('"', "'"))
        return opens_body and not lines[following - 1].lstrip().startswith(_DEFINITIONS)

    def _opens_definition(self, line: int) -> bool:
        """Whether the first statement from a line on is a function or a class."""
        starts = self._source.layout.starts
        following = starts[bisect_left(starts, line) :][:1]
        return any(self._source.lines[start - 1].startswith(_DEFINITIONS) for start in following)

    def _ends_definition(self, line: int, depth: int) -> bool:
        return len(self._source.indent(self._statement_before(line))) > depth and self._is_blank(line)

    def _is_blank(self, line: int) -> bool:
        return not self._source.lines[line - 1].strip(" \t")

    def _is_comment(self, line: int) -> bool:
        return (
            line in self._source.layout.comments
            and self._source.lines[line - 1].strip() == self._source.layout.comments[line].strip()
        )
