"""Changes to a file as hunks of lines, and carrying them over to another version of the file."""

from collections.abc import Callable, Iterable, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from io import BytesIO
from itertools import pairwise
from typing import NamedTuple

from sweeper.records import ChangeSet

Reconcile = Callable[[str, bytes, bytes, bytes], Sequence[bytes]]
"""Given a path, its base and two later versions, returns the three without the conflicts it can settle."""


class Hunk(NamedTuple):
    """Old lines `start:end`, counted from 0, and what replaces them."""

    start: int
    end: int
    lines: tuple[bytes, ...]


class Conflict(Exception):
    """Two changes to a file cannot both be made. The message is its path."""


def lines_of(content: bytes) -> list[bytes]:
    """Split content into lines as git does: only LF ends one."""
    return BytesIO(content).readlines()


@lru_cache(maxsize=1024)
def hunks_between(before: bytes, after: bytes) -> tuple[Hunk, ...]:
    new = lines_of(after)
    opcodes = SequenceMatcher(None, lines_of(before), new).get_opcodes()
    return tuple(Hunk(i, j, tuple(new[k:m])) for tag, i, j, k, m in opcodes if tag != "equal")


def apply_hunks(before: bytes, hunks: Iterable[Hunk]) -> bytes:
    lines = lines_of(before)
    for hunk in sorted(hunks, reverse=True):
        lines[hunk.start : hunk.end] = hunk.lines
    return b"".join(lines)


def rebase(
    before: ChangeSet,
    after: ChangeSet,
    read: Callable[[str], bytes | None],
    reconcile: Reconcile | None = None,
) -> dict[str, bytes | None]:
    """Make the change from `before` to `after` in the files that `read` gives, or raise `Conflict`.

    Unlike git, it joins changes to neighbouring lines, such as two new imports. So check what it returns.
    """
    rebased = {}
    for path, ours in after.items():
        base, theirs = before[path], read(path)
        if theirs in (base, ours):
            rebased[path] = ours
            continue
        if base is None or ours is None or theirs is None:
            raise Conflict(path)
        if reconcile:
            base, ours, theirs = reconcile(path, base, ours, theirs)
        hunks = sorted({*hunks_between(base, ours), *hunks_between(base, theirs)})
        if any(later.start < earlier.end for earlier, later in pairwise(hunks)):
            raise Conflict(path)
        rebased[path] = apply_hunks(base, hunks)
    return rebased
