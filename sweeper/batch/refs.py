"""The local `sweeper/` branches."""

import os
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from sweeper.batch.commits import COMMITTER
from sweeper.repo.git import git
from sweeper.store.merges import BRANCH_PREFIX, TRAILER

PREFIX = BRANCH_PREFIX


@dataclass(frozen=True)
class LocalBranch:
    tip: str
    hold: str | None
    """Why it must be left alone, if it must."""


def local_branches(root: Path) -> dict[str, LocalBranch]:
    """Return Sweeper's local branches by name, each with its tip and any reason to leave it alone."""
    columns = "%(refname:lstrip=2)%00%(objectname)%00%(committername)%00%(if)%(worktreepath)%(then)x%(end)"
    listing = git(root, "for-each-ref", f"--format={columns}", f"refs/heads/{PREFIX}")
    branches = {}
    for line in listing.splitlines():
        name, tip, committer, checked_out = os.fsdecode(line).split("\0")
        hold = (
            "has a person's commits" if committer != COMMITTER else "is checked out" if checked_out else None
        )
        branches[name] = LocalBranch(tip, hold)
    return branches


def is_ours(root: Path, tip: str) -> bool:
    return _log(root, "%cn", "-1", tip).strip() == COMMITTER


def proposals_on(root: Path, head: str, tip: str) -> list[str]:
    return _log(root, f"%(trailers:key={TRAILER},valueonly)", f"{head}..{tip}").split()


def paths_on(root: Path, head: str, tip: str) -> set[str]:
    """The files that Sweeper's commits on a branch change."""
    options = ("--name-only", "--no-renames", "-z", f"--committer={COMMITTER}")
    return set(_log(root, "", *options, f"{head}..{tip}").split("\0")) - {""}


def same_work(root: Path, head: str, tip: str, other: str) -> bool:
    """Whether two branches have the same messages and the same files at each commit."""
    return _log(root, "%T%B", f"{head}..{tip}") == _log(root, "%T%B", f"{head}..{other}")


def _log(root: Path, columns: str, *revisions: str) -> str:
    return os.fsdecode(git(root, "log", "--no-show-signature", f"--format={columns}", *revisions, "--"))


def move_branches(
    root: Path, seen: Mapping[str, LocalBranch], tips: Mapping[str, str], stale: Iterable[str]
) -> None:
    """Set and delete branches, all or none, provided that they are still as they were seen."""
    orders = [f"delete refs/heads/{name} {seen[name].tip}" for name in stale]
    for name, tip in tips.items():
        if name not in seen:
            orders.append(f"create refs/heads/{name} {tip}")
        elif seen[name].tip != tip:
            orders.append(f"update refs/heads/{name} {tip} {seen[name].tip}")
    if orders:
        _clear_stale_locks(root)
        script = os.fsencode("\n".join(["start", *orders, "commit", ""]))
        git(root, "update-ref", "-m", "sweeper batch", "--stdin", stdin=script, own_session=True)


def _clear_stale_locks(root: Path) -> None:
    """Remove the ref locks that no running git holds.

    A live git holds a ref's lock for a moment. One that stays was left by a machine that went down.
    """
    folder = root / os.fsdecode(git(root, "rev-parse", "--git-path", f"refs/heads/{PREFIX}")).rstrip("\n")
    if locks := list(folder.glob("*.lock")):
        time.sleep(1)
        for lock in locks:
            lock.unlink(missing_ok=True)


def export_patches(root: Path, head: str, tips: Mapping[str, str], folder: Path) -> None:
    """Write one file for each branch, for `git am` or `git apply`."""
    folder.mkdir(parents=True, exist_ok=True)
    plain = ("--no-signature", "--no-cover-letter", "--no-base", "--src-prefix=a/", "--dst-prefix=b/")
    for name, tip in tips.items():
        patch = git(root, "format-patch", "--stdout", *plain, f"{head}..{tip}")
        (folder / f"{name.removeprefix(PREFIX)}.patch").write_bytes(patch)
