"""Whether git will merge several branches' changes to one file, in any order."""

from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from sweeper.repo.git import GitError, git


class Hunk(NamedTuple):
    """Old lines `start:end`, counted from 0, and what replaces them."""

    start: int
    end: int
    lines: tuple[bytes, ...]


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


def merge_versions(base: bytes, versions: Sequence[bytes], scratch: Path) -> bytes | None:
    """The file with every version's changes, or None if some are too close to be sure of."""
    lines = lines_of(base)
    changes = [hunks_between(base, version) for version in versions]
    reaches = [[_reach(hunk, lines) for hunk in hunks] for hunks in changes]
    for index, mine in enumerate(reaches):
        others = [span for spans in reaches[:index] for span in spans]
        # Git wants an unchanged line between two sides' changes.
        if any(
            start <= other_end and other_start <= end
            for start, end in mine
            for other_start, other_end in others
        ):
            return None
    merged = apply_hunks(base, (hunk for hunks in changes for hunk in hunks))
    # Git may line up repetitive code differently, so it has the last word on each version coming last.
    for index, version in enumerate(versions):
        rest = (hunk for hunks in changes[:index] + changes[index + 1 :] for hunk in hunks)
        if _git_merge(base, apply_hunks(base, rest), version, scratch) != merged:
            return None
    return merged


def _reach(hunk: Hunk, lines: Sequence[bytes]) -> tuple[int, int]:
    """The old lines that another diff could blame, as a change can slide along lines that repeat."""
    start, end = hunk.start, hunk.end
    for moved in (lines[hunk.start : hunk.end], hunk.lines):
        if not moved:
            continue
        up = down = 0
        while up < hunk.start and lines[hunk.start - up - 1] == moved[(-up - 1) % len(moved)]:
            up += 1
        while hunk.end + down < len(lines) and lines[hunk.end + down] == moved[down % len(moved)]:
            down += 1
        start, end = min(start, hunk.start - up), max(end, hunk.end + down)
    return start, end


def _git_merge(base: bytes, ours: bytes, theirs: bytes, scratch: Path) -> bytes | None:
    for name, content in (("base", base), ("ours", ours), ("theirs", theirs)):
        (scratch / name).write_bytes(content)
    try:
        return git(scratch, "merge-file", "--stdout", "--quiet", "ours", "base", "theirs")
    except GitError:
        return None
