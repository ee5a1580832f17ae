"""Finding the file and line of a quote, as a model's own line numbers are often off."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sweeper.council.diffs import unquoted
from sweeper.jury.quotes import is_quoted
from sweeper.jury.workspace import Workspace

_HUNK = re.compile(r"@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_SEARCH_RESULT = re.compile(r"^(.+?):(\d+)\| (.*)", re.MULTILINE)
_READ = re.compile(r"^Lookup (?:read|diff) (.+?)(?::[\d-]+)?$", re.MULTILINE)


class Place(NamedTuple):
    path: str
    line: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


def locate(quote: str, claimed: Place, material: str, seen: str, workspace: Workspace) -> Place | None:
    """Return where a quote starts, nearest to the claimed place, or None if it is in no file.

    It is sought in the diff, then in the claimed file and in those that the lookups in `seen` showed.
    """
    pieces = re.split(r"\n|\.\.\.|…", quote.strip().strip("`"))
    opening = next((piece for piece in pieces if is_quoted(piece, piece)), quote)
    lines = [(place, text, False) for place, text in _diff_lines(material)]
    lines += [(Place(path, int(line)), text, True) for path, line, text in _SEARCH_RESULT.findall(seen)]
    for path in dict.fromkeys([claimed.path, *_READ.findall(seen)]):
        lines += [(Place(path, line), text, True) for line, text in enumerate(workspace.lines(path), 1)]
    matches = [
        (
            place.path != claimed.path,
            place.line != claimed.line,
            is_outside,
            abs(place.line - claimed.line),
            place,
        )
        for place, text, is_outside in lines
        if is_quoted(opening, text)
    ]
    return min(matches)[-1] if matches else None


def _diff_lines(diff: str) -> Iterator[tuple[Place, str]]:
    """Yield each line of a diff with its place after the change. A removed line has the next one's."""
    path, number, old_left, new_left = "", 0, 0, 0
    for line in diff.split("\n"):
        if (old_left > 0 or new_left > 0) and line[:1] in ("", " ", "+", "-"):
            yield Place(path, max(1, number)), line[1:]
            old_left -= not line.startswith("+")
            new_left -= not line.startswith("-")
            number += not line.startswith("-")
        elif hunk := _HUNK.match(line):
            old_left, number, new_left = (int(count or 1) for count in hunk.groups())
        elif line.startswith(("--- ", "+++ ")) and not line[4:].startswith("/dev/null"):
            path = re.sub(r"^[abciow]/", "", unquoted(line[4:].partition("\t")[0]))
