"""Measuring past commits, so that the trend starts before the first sweep.

Each is swept in a clone, into a scratch database. Only its counts are kept, so the backlog stays as it is.
"""

import os
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from sweeper import pipeline
from sweeper.config.settings import Settings
from sweeper.errors import SweeperError
from sweeper.progress import Progress
from sweeper.repo.base import commit_named
from sweeper.repo.git import OFFLINE, git, git_setting
from sweeper.repo.snapshot import take_snapshot
from sweeper.store.database import Row, open_reader, open_writer, require
from sweeper.store.decision_file import write_decisions
from sweeper.store.decisions import current_decisions


def backfill(root: Path, db_path: Path, settings: Settings, months: int, progress: Progress) -> Iterator[Row]:
    """Measure each earlier month's last commit, unless the trend has it. Yields each as it is saved."""
    require(db_path)
    with open_writer(db_path, root, dry_run=True) as db:
        decisions = current_decisions(db, root)
        known = {head for (head,) in db.tuples("SELECT head FROM trend_by_commit")}
    commits = _month_ends(root, months)
    if not commits:
        raise SweeperError(
            "HEAD has no history from an earlier month. In a shallow clone, run `git fetch --unshallow`."
        )
    with tempfile.TemporaryDirectory(prefix="sweeper-") as scratch:
        clone = _clone(root, Path(scratch, root.name))
        for commit in (commit for commit in commits if commit not in known):
            git(clone, "checkout", "--quiet", "--force", "--detach", commit, env=OFFLINE)
            git(clone, "clean", "--quiet", "-ffdx")
            # With today's decisions and settings, the counts compare with today's.
            write_decisions(clone, decisions)
            with progress.stage(f"Sweeping {commit[:8]}"):
                row = _measure(clone, Path(scratch, ".scratch", "past.duckdb"), settings)
            with open_writer(db_path, root) as db:
                db.execute("DELETE FROM backfills WHERE head = ?", [commit])
                db.insert("backfills", [row])
            yield row


def _month_ends(root: Path, months: int) -> list[str]:
    """Return the last first-parent commit of each of the months before HEAD's, oldest first."""
    log = git(root, "rev-list", "--first-parent", "--timestamp", commit_named(root, "HEAD"), env=OFFLINE)
    last_in: dict[int, str] = {}
    for seconds, commit in map(str.split, log.decode().splitlines()):
        date = datetime.fromtimestamp(int(seconds), UTC)
        last_in.setdefault(12 * date.year + date.month, commit)
    present = next(iter(last_in))
    return [commit for month, commit in sorted(last_in.items()) if present - months <= month < present]


def _clone(root: Path, clone: Path) -> Path:
    """Make an empty checkout that borrows the repository's objects, and runs no filters."""
    git(root, "clone", "--quiet", "--shared", "--no-checkout", "--template=", "--", ".", os.fspath(clone))
    (clone / ".git" / "info").mkdir(exist_ok=True)
    (clone / ".git" / "info" / "attributes").write_text("* -filter\n")
    # The host says how CODEOWNERS is read.
    git(clone, "config", "remote.origin.url", git_setting(root, "remote.origin.url"))
    return clone


def _measure(clone: Path, scratch_db: Path, settings: Settings) -> Row:
    """Sweep the clone into a new database, and return its row of `backfills`."""
    scratch_db.unlink(missing_ok=True)
    snapshot = take_snapshot(clone, settings.paths, may_be_empty=True)
    pipeline.sweep(snapshot, scratch_db, settings, ray=None, progress=Progress())
    with open_reader(scratch_db) as db:
        [row] = db.rows("SELECT head, committed_at, python_lines, proposals, ready, lines_saved FROM trend")
        return row | {"owners": db.rows("SELECT * EXCLUDE (run_id) FROM owner_tallies")}
