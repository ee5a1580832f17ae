"""Replays a history with a team that dismisses everything, and prints what may have come back.

    python -m results.benchmarks.dismissal_replay REPOSITORY [--nights 20] [--step 10] [--until REF] [--fresh]

A night is `step` commits. A suspect is a new proposal whose code difflib finds much like that of a dismissed
one which went that night. Read each: it may be other code. With `--fresh`, every night starts with no
database, so only the decisions file remembers. No patches are written.
"""

import argparse
from difflib import SequenceMatcher
from pathlib import Path

from results.benchmarks.check_replay import history
from sweeper.config.settings import Settings
from sweeper.engine import open_engine
from sweeper.progress import Progress
from sweeper.repo.git import git
from sweeper.repo.snapshot import take_snapshot
from sweeper.store.database import Row, open_writer
from sweeper.store.location import cache_dir, default_path
from sweeper.store.sweeps import record_sweep
from sweeper.store.triage import decide
from sweeper.survey import Survey

ALIKE = 0.6
PRESENT = """
    SELECT id, kind, title, status, list(path || ':' || coalesce(symbol, '') ORDER BY ordinal) AS places,
        string_agg(code, ' ' ORDER BY ordinal) AS code
    FROM proposals JOIN sites ON id = proposal_id WHERE status != 'gone' GROUP BY ALL
"""


def sweep(root: Path) -> dict[str, Row]:
    settings, path = Settings(), default_path(root)
    snapshot = take_snapshot(root, settings.paths)
    with open_engine(None) as engine, open_writer(path, root) as db:
        found = Survey(snapshot, settings, engine, cache_dir(path), Progress(), wants_plans=False).findings
        record_sweep(db, snapshot, found, jury_configured=False)
        return {row["id"]: row for row in db.rows(PRESENT)}


def are_alike(old: Row, new: Row) -> bool:
    words = (row["code"].split()[:1000] for row in (old, new))
    return old["kind"] == new["kind"] and SequenceMatcher(None, *words, autojunk=False).ratio() >= ALIKE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--nights", type=int, default=20)
    parser.add_argument("--step", type=int, default=10)
    parser.add_argument("--until", default="HEAD", metavar="REF")
    parser.add_argument("--fresh", action="store_true")
    options = parser.parse_args()

    before: dict[str, Row] = {}
    dismissals = followed = suspects = 0
    with history(options.repository, options.until, options.nights, options.step) as (root, commits):
        for commit in commits:
            git(root, "checkout", "--force", "--detach", commit)
            if options.fresh:
                default_path(root).unlink(missing_ok=True)
            present = sweep(root)
            undecided = [key for key, row in present.items() if row["status"] != "dismissed"]
            gone = [row for key, row in before.items() if key not in present]
            followed += sum(
                set(row["places"]).isdisjoint(before[key]["places"])
                for key, row in present.items()
                if key in before
            )
            for new in (present[key] for key in undecided):
                if old := next((old for old in gone if are_alike(old, new)), None):
                    suspects += 1
                    print(
                        f"{commit[:10]} {new['kind']}\n  was {old['places']}\n  now {new['places']}",
                        flush=True,
                    )
            if undecided:
                decide(default_path(root), root, "dismiss", undecided, "replay")
            dismissals += len(undecided)
            before = present
    print(f"{dismissals} dismissals, {followed} followed to wholly new places, {suspects} suspects")


if __name__ == "__main__":
    main()
