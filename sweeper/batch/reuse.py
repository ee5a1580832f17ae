"""Whether a branch made earlier can stay, so that it keeps its reviews and CI results."""

from pathlib import Path
from typing import NamedTuple

from sweeper.batch.hunks import merge_versions
from sweeper.repo.git import GitError, fields, git


class _Change(NamedTuple):
    """What a branch does to one file."""

    status: str
    mode: str
    blob_before: str
    blob_after: str


def can_stay(root: Path, head: str, old: str, new: str, scratch: Path) -> bool:
    """Whether merging `old` into HEAD gives exactly `new`, which is built on HEAD, with the same trailers."""
    if _trailers(root, head, old) != _trailers(root, head, new):
        return False
    try:
        start = git(root, "merge-base", head, old).decode().strip()
    except GitError:  # The base was rewritten, or a shallow clone does not reach back that far.
        return False
    old_changes, new_changes = _changes(root, start, old), _changes(root, head, new)
    return old_changes.keys() == new_changes.keys() and all(
        _merges_into(root, old_changes[path], change, scratch) for path, change in new_changes.items()
    )


def _trailers(root: Path, head: str, tip: str) -> list[list[bytes]]:
    """Return the trailers of each commit. They name its proposal, and who signed it off."""
    listing = git(root, "log", "-z", "--no-show-signature", "--format=%(trailers)", f"{head}..{tip}", "--")
    return sorted(trailers.split() for trailers in listing.split(b"\0"))


def _changes(root: Path, start: str, tip: str) -> dict[str, _Change]:
    entries = fields(git(root, "diff-tree", "-r", "-z", "--no-renames", start, tip))
    changes = {}
    for details, path in zip(entries[::2], entries[1::2], strict=True):
        _, mode, before, after, status = details.split()
        changes[path] = _Change(status, mode, before, after)
    return changes


def _merges_into(root: Path, old: _Change, new: _Change, scratch: Path) -> bool:
    """Whether merging one file's `old` change into HEAD gives exactly its `new` change."""
    if old.blob_before == new.blob_before or (old.status, new.status) != ("M", "M"):
        return old == new
    at_start, on_old, at_head, on_new = (
        git(root, "cat-file", "blob", blob)
        for blob in (old.blob_before, old.blob_after, new.blob_before, new.blob_after)
    )
    return merge_versions(at_start, [at_head, on_old], scratch) == on_new
