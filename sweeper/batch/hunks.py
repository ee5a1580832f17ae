"""Whether git will merge several branches' changes to one file, in any order."""

from collections.abc import Sequence
from pathlib import Path

from sweeper.hunks import Hunk, apply_hunks, hunks_between, lines_of
from sweeper.repo.git import GitError, git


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
