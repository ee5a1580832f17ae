"""A diff as the lines that it removes from each file, and those that it adds."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, count

from rapidfuzz.distance import Indel

from sweeper.jury.workspace import Workspace, indent_of
from sweeper_analyzers.candidates import Site

_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@")
_DEFINITION = re.compile(r"\s*(?:async def|def|class) (\w+)")
_STATEMENT = re.compile(r"\s*[\w@]")


@dataclass
class LineEdits:
    removed: set[int] = field(default_factory=set)
    added: defaultdict[int, list[str]] = field(default_factory=lambda: defaultdict(list))
    """By the line that they follow."""


def read_edits(diff: str, workspace: Workspace, sites: Sequence[Site]) -> defaultdict[str, LineEdits]:
    """Return a diff's line edits by file, realigned to whole definitions and to the sites."""
    edits = _read_diff(diff)
    for path, own in edits.items():
        lines = workspace.lines(path)
        if any(map(_DEFINITION.match, chain((lines[n - 1] for n in own.removed), *own.added.values()))):
            edits[path] = _by_definition(lines, own)
        inside = {n for site in sites if site.path == path for n in range(site.start_line, site.end_line + 1)}
        _slide_deletions(lines, edits[path], inside)
    return edits


def _slide_deletions(lines: Sequence[str], edits: LineEdits, inside: set[int]) -> None:
    """Slide deleted runs onto the sites.

    A diff may keep a method's `@property`, and remove that of the next.
    """
    for first in sorted(number for number in edits.removed if number - 1 not in edits.removed):
        run = range(first, next(number for number in count(first) if number not in edits.removed))
        places = [run, *_slides(lines, edits, run, -1), *_slides(lines, edits, run, 1)]
        best = max(places, key=lambda place: len(inside.intersection(place)))
        edits.removed = edits.removed.difference(run).union(best)


def _slides(lines: Sequence[str], edits: LineEdits, run: range, step: int) -> Iterator[range]:
    """The runs further up or down whose removal leaves the same text, as far as the next edit."""
    while edits.added.keys().isdisjoint(range(run.start - 1, run.stop)):
        gained, lost = (run.stop, run.start) if step > 0 else (run.start - 1, run.stop - 1)
        if not 0 < gained <= len(lines) or gained in edits.removed or lines[gained - 1] != lines[lost - 1]:
            return
        run = range(run.start + step, run.stop + step)
        yield run


def _read_diff(diff: str) -> defaultdict[str, LineEdits]:
    """Parse a unified diff into each file's removed and added lines, by old line number."""
    edits: defaultdict[str, LineEdits] = defaultdict(LineEdits)
    path, line, old_left, new_left = "", 0, 0, 0
    for text in diff.split("\n"):
        if old_left or new_left:
            if text.startswith("+"):
                edits[path].added[line].append(text[1:])
                new_left -= 1
            elif not text.startswith("\\"):
                line += 1
                old_left -= 1
                if text.startswith("-"):
                    edits[path].removed.add(line)
                else:
                    new_left -= 1
        elif text.startswith(("--- a/", "+++ b/")):
            path = text[6:].removesuffix("\t")
        elif hunk := _HUNK.match(text):
            old_left, new_left = int(hunk[2] or 1), int(hunk[3] or 1)
            line = int(hunk[1]) - bool(old_left)
    return edits


def _by_definition(old: Sequence[str], edits: LineEdits) -> LineEdits:
    """The same change, with no line kept across definitions. A diff may make a helper of an old body."""
    new = list(edits.added.get(0, []))
    for number, text in enumerate(old, 1):
        new += [text] * (number not in edits.removed) + edits.added.get(number, [])
    aligned, inserted = LineEdits(), []
    for step in Indel.editops(list(_with_owners(old)), list(_with_owners(new))):
        if step.tag == "delete":
            aligned.removed.add(step.src_pos + 1)
        else:
            inserted.append((step.src_pos, new[step.dest_pos]))
    for line, text in inserted:
        # What replaces lines follows them.
        while line + 1 in aligned.removed:
            line += 1
        aligned.added[line].append(text)
    return aligned


def _with_owners(lines: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """Yield for each line the definitions that it belongs to, followed by its text."""
    owners: dict[int, str] = {}
    for text in lines:
        if _STATEMENT.match(text):
            indent = indent_of(text)
            while owners and max(owners) >= indent:
                owners.popitem()
            if definition := _DEFINITION.match(text):
                owners[indent] = definition[1]
        yield *owners.values(), text
