"""The repository as it was at the commit that a change started from, read from git's objects."""

import hashlib
import os
from collections.abc import Collection
from pathlib import Path

from sweeper.config.analysis import PathSettings
from sweeper.errors import SweeperError
from sweeper.repo.git import OFFLINE, GitError, fields, git, head_commit, is_repository
from sweeper.repo.listing import escaped_name, read_blobs
from sweeper.repo.snapshot import Snapshot, is_wanted, with_other_files

_SHA1_LENGTH = 40
_UNSHALLOW = "run `git fetch --unshallow`, or check out with `fetch-depth: 0`"


def commit_named(root: Path, ref: str) -> str:
    """Return the commit that a --base names, or raise with how to get it."""
    if not is_repository(root):
        raise SweeperError(f"{root} is not a git repository, so there is nothing to compare it with")
    if commit := _commit(root, ref):
        return commit
    raise SweeperError(f"there is no commit {ref!r} here: {_how_to_get(root, ref)}")


def merge_base(root: Path, ref: str) -> str | None:
    """Return the last commit that HEAD shares with `ref`, or None for HEAD before the first commit."""
    if ref == "HEAD" and is_repository(root) and head_commit(root) is None:
        return None
    commit = commit_named(root, ref)
    # In the middle of a merge, the working tree holds the work of both sides.
    heads = ["HEAD", *filter(None, [_commit(root, "MERGE_HEAD")])]
    try:
        return git(root, "merge-base", commit, *heads, env=OFFLINE).decode().strip()
    except GitError:
        if _is_shallow(root):
            raise SweeperError(
                f"this shallow clone lacks the commit where HEAD left {ref}: {_UNSHALLOW}"
            ) from None
        raise SweeperError(f"HEAD shares no history with {ref}: give the branch that it came from") from None


def snapshot_at(commit: str | None, present: Snapshot, settings: PathSettings) -> Snapshot:
    """Return the snapshot of a commit. Only the files that differ from `present` are read."""
    root = present.root
    blobs = _blobs(root, commit) if commit else {}
    options = ("--name-only", "--no-renames", "--no-ext-diff", "--ignore-submodules", "-z")
    try:
        differing = fields(git(root, "diff", *options, commit, "--", env=OFFLINE)) if commit else []
    except GitError:
        # A partial clone lacks a blob that git wanted to compare. Reading it says how to mend that.
        differing = list(blobs)
    try:
        earlier = read_blobs(
            root, {name: blobs[name] for name in differing if name in blobs and is_wanted(name)}
        )
    except SweeperError:
        raise SweeperError(
            f"this partial clone lacks files of the base: `git diff --stat {commit}` fetches them"
        ) from None
    added = present.files.keys() - set(map(escaped_name, blobs))
    return with_other_files(present, earlier, added, settings)


def files_at(root: Path, commit: str, paths: Collection[str]) -> dict[str, bytes]:
    """Return those of the files that a commit has, or none if git no longer has the commit."""
    try:
        blobs = _blobs(root, commit)
        return read_blobs(root, {path: blobs[path] for path in paths if path in blobs})
    except SweeperError:
        return {}


def uncommitted_files(snapshot: Snapshot) -> int | None:
    """Count the Python files that differ from HEAD. None without a commit, or if git lacks its tree.

    The bytes are compared here, as `git status` would run the repository's filters.
    """
    if not snapshot.head:
        return None
    try:
        blobs = _blobs(snapshot.root, snapshot.head)
    except GitError:
        return None
    committed = {escaped_name(name): blob for name, blob in blobs.items()}
    algorithm = "sha1" if len(snapshot.head) == _SHA1_LENGTH else "sha256"

    def is_committed(path: str, content: bytes) -> bool:
        blob = hashlib.new(algorithm, b"blob %d\0%b" % (len(content), content), usedforsecurity=False)
        return blob.hexdigest() == committed.get(path)

    edited = sum(
        # Git may have changed the line ends on checkout.
        not (is_committed(path, file.content) or is_committed(path, file.content.replace(b"\r\n", b"\n")))
        for path, file in snapshot.files.items()
        if file.is_python
    )
    unread = (name for name in blobs if name.endswith(".py") and escaped_name(name) not in snapshot.files)
    return edited + sum(not os.path.lexists(snapshot.root / name) for name in unread)


def _blobs(root: Path, commit: str) -> dict[str, str]:
    """Return the blob of each regular file in a commit."""
    entries = (entry.partition("\t") for entry in fields(git(root, "ls-tree", "-rz", commit, env=OFFLINE)))
    return {name: header.split()[2] for header, _, name in entries if header.startswith("100")}


def _commit(root: Path, ref: str) -> str | None:
    try:
        return git(root, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}").decode().strip()
    except GitError:
        return None


def _how_to_get(root: Path, ref: str) -> str:
    """Say what to do about a base that is not there."""
    if _commit(root, f"origin/{ref}"):
        return f"use --base origin/{ref}"
    if not _is_shallow(root):
        return "fetch it, or give another as --base"
    return (
        "this is a shallow clone. Run `git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'`"
        " and use --base origin/BRANCH, or check out with `fetch-depth: 0`"
    )


def _is_shallow(root: Path) -> bool:
    return git(root, "rev-parse", "--is-shallow-repository").strip() == b"true"
