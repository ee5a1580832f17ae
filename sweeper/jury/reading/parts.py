"""A file as the parts that jurors read in one call each, and whether a part has changed enough."""

import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import accumulate
from zlib import crc32

_DEFINITION = re.compile(r"( {0,4}|\t)(@|def |async def |class )")
_LINE_NUMBER = len("1234| \n")
_LONGEST_LINE = 240
_NEW_SHARE = 0.2
_FEWEST_NEW_LINES, _MOST_NEW_LINES = 5, 30


@dataclass(frozen=True)
class Part:
    path: str
    first_line: int
    last_line: int
    characters: int
    line_hashes: frozenset[int]
    """Of its lines of code, blind to spacing and position."""

    def holds(self, path: str, line: int) -> bool:
        return path == self.path and self.first_line <= line <= self.last_line

    def is_news(self, seen: Set[int]) -> bool:
        """Whether enough of its lines are new to a juror who has seen some."""
        enough = min(_MOST_NEW_LINES, max(_FEWEST_NEW_LINES, _NEW_SHARE * len(self.line_hashes)))
        return len(self.line_hashes - seen) >= enough


def parts_of(path: str, text: str, most_characters: int) -> Iterator[Part]:
    """Cut a file into parts of about equal size, between definitions where possible."""
    lines = text.removesuffix("\n").split("\n")
    offsets = [0, *accumulate(min(len(line), _LONGEST_LINE) + _LINE_NUMBER for line in lines)]
    start = 0
    while start < len(lines):
        end = _end_of_part(lines, offsets, start, most_characters)
        code = ("".join(line.split()) for line in lines[start:end])
        hashes = frozenset(crc32(line.encode(errors="replace")) for line in code if line[:1] not in "#")
        yield Part(path, start + 1, end, offsets[end] - offsets[start], hashes)
        start = end


def _end_of_part(lines: Sequence[str], offsets: Sequence[int], start: int, most_characters: int) -> int:
    left = offsets[-1] - offsets[start]
    if left <= most_characters:
        return len(lines)
    even_end = offsets[start] + left / -(-left // most_characters)
    possible = range(start + 1, len(lines))
    ends = [end for end in possible if offsets[end] - offsets[start] <= most_characters] or [start + 1]
    between_definitions = [
        end
        for end in ends[len(ends) // 3 :]
        if end < len(lines) and _DEFINITION.match(lines[end]) and not lines[end - 1].strip()
    ]
    return min(between_definitions or ends, key=lambda end: abs(offsets[end] - even_end))
