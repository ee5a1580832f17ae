"""Comments that head a section of a file or class, and go when the last statement of that section does."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator
from itertools import groupby

from msgspec import Struct

from sweeper_analyzers.rewriting.source import Source

_RULE = re.compile(r"[-=*~_/─━═]{3}|#{3}|^#\s*(-{2}|[─━═]{2})\s|^#\s*(end)?region\b")
_TITLE = re.compile(r"# [A-Z][\w/&-]*( [\w/&-]+){0,3}")
_CLOSING = re.compile(r"\W*end(region|\b)", re.IGNORECASE)
_FOR_TOOLS_OR_LAWYERS = re.compile(
    r"#!|coding[:=]|copyright|licen[sc]e|SPDX|\b(pylint|flake8|ruff|mypy|pyright|fmt|isort|yapf|sweeper):"
    r"|\b(TODO|FIXME|XXX)\b",
    re.IGNORECASE,
)


class _Heading(Struct, frozen=True):
    lines: range
    indent: str
    is_banner: bool
    """It is drawn with a rule. Otherwise it is a few words that stand alone."""
    closes: bool


def orphaned_headings(source: Source, doomed: Collection[int]) -> Iterator[int]:
    """Yield the lines of each heading, with its closing line, whose statements are all among the doomed."""
    starts = source.layout.starts
    headings = list(_headings(source)) if doomed else []
    for position, heading in enumerate(headings):
        later = headings[position + 1 :]
        peers = (other for other in later if other.indent == heading.indent)
        following = next((other for other in peers if other.is_banner or not heading.is_banner), None)
        end = following.lines.start if following else len(source.lines) + 1
        inside = starts[bisect_left(starts, heading.lines.stop) : bisect_left(starts, end)]
        outdented = next((line for line in inside if len(source.indent(line)) < len(heading.indent)), 0)
        own = [line for line in inside if not outdented or line < outdented]
        if own and not heading.closes and all(line in doomed for line in own):
            yield from heading.lines
            if following and following.closes and not outdented:
                yield from following.lines


def _headings(source: Source) -> Iterator[_Heading]:
    """Yield the headings below the file's first statement. What stands above that is about the whole file."""
    layout, lines = source.layout, source.lines
    alone = [line for line in layout.comments if line > layout.starts[0] and _is_between(source, line)]
    for _, run in groupby(enumerate(alone), key=lambda pair: (pair[1] - pair[0], source.indent(pair[1]))):
        numbers = [line for _, line in run]
        texts = [layout.comments[line].strip() for line in numbers]
        is_banner = any(map(_RULE.search, texts)) or texts[0] == "#" == texts[-1]
        neighbours = (lines[numbers[0] - 2], *lines[numbers[-1] : numbers[-1] + 1])
        is_title = len(texts) == 1 and _TITLE.fullmatch(texts[0]) and not "".join(neighbours).strip()
        if (is_banner or is_title) and not any(map(_FOR_TOOLS_OR_LAWYERS.search, texts)):
            closes = any(map(_CLOSING.match, texts))
            yield _Heading(range(numbers[0], numbers[-1] + 1), source.indent(numbers[0]), is_banner, closes)


def _is_between(source: Source, line: int) -> bool:
    """Whether a line lies between two statements, and not in one."""
    layout = source.layout
    return layout.ends[bisect_left(layout.starts, line + 1) - 1] < line
