"""Whether a database belongs to a repository, which may have been moved or cloned afresh."""

from pathlib import Path

from sweeper.errors import SweeperError
from sweeper.repo.git import GitError, git
from sweeper.repo.history import read_history
from sweeper.store.database import Database


def check_repository(db: Database, root: Path) -> None:
    """Raise if the database holds the backlog of another repository than the one at `root`."""
    latest = db.tuples("SELECT root, head, root_commits FROM sweeps ORDER BY run_id DESC LIMIT 1")
    if not latest:
        return
    [(place, head, root_commits)] = latest
    if head and _has_commit(root, head):
        return

    roots_now = set(read_history(root).identity)
    paths = [path for (path,) in db.tuples("SELECT path FROM files")]
    same_files = 2 * sum((root / path).exists() for path in paths) > len(paths)
    same_place = Path(place) == root
    if root_commits and roots_now:
        # Rewriting history changes the first commit, and nothing else that is compared here.
        same = bool(roots_now.intersection(root_commits)) or (same_place and same_files)
    else:
        same = same_place or same_files
    if not same:
        raise SweeperError(
            f"{db.path} holds the backlog of another repository, last swept at {place}."
            " Run the command there, or name another file with --db."
        )


def _has_commit(root: Path, commit: str) -> bool:
    try:
        git(root, "cat-file", "-e", "--end-of-options", commit)
    except GitError:
        return False
    return True
