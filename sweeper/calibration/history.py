"""The backlog's own labels: what people merged, approved or dismissed, and what a label file says."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from sweeper.batch.checkout import ScratchClone
from sweeper.calibration.items import Item, MakeSurvey
from sweeper.calibration.labels import Verdict
from sweeper.config.settings import Settings
from sweeper.errors import SweeperError
from sweeper.progress import Progress
from sweeper.records import Finding
from sweeper.repo.git import GitError
from sweeper.repo.snapshot import Snapshot, take_snapshot
from sweeper.store.database import Database
from sweeper.store.findings import load_findings
from sweeper.survey import Survey


def items_per_night(db: Database) -> float | None:
    [(items,)] = db.tuples(_query("nightly"))
    return float(items) if items else None


def backlog_items(
    db: Database,
    verdicts: Sequence[Verdict],
    root: Path,
    settings: Settings,
    scratch: Path,
    make_survey: MakeSurvey,
    progress: Progress,
) -> list[Item]:
    """Turn decided proposals into labelled items. A verdict from a file wins over the backlog's own."""
    rows = {row["id"]: row for row in db.rows(_query("decided"))}
    if unknown := [verdict.id for verdict in verdicts if verdict.id not in rows]:
        raise SweeperError(
            f"{len(unknown)} labelled ids are not in {db.path}, such as {unknown[0]!r}. Name the right"
            " database with --db, and check that a spreadsheet has not turned the ids into numbers."
        )
    labels = {key: Verdict(id=key, label=row["good"]) for key, row in rows.items() if row["good"] is not None}
    labels |= {verdict.id: verdict for verdict in verdicts}
    waiting = load_findings(db, labels)
    by_commit = defaultdict(set)
    for key in labels:
        by_commit[rows[key]["head"]].add(key)

    def snapshots() -> Iterator[tuple[Snapshot, set[str]]]:
        if waiting:
            yield take_snapshot(root, settings.paths), set(waiting)
        for commit, keys in by_commit.items():
            if commit and keys & waiting.keys():
                try:
                    # A checkout of its own, so that no juror reads in the log what became of the code.
                    yield (
                        take_snapshot(ScratchClone(root, commit, scratch / commit).folder, settings.paths),
                        keys,
                    )
                except GitError:
                    continue  # Rewritten history, or a shallow clone.

    items = []
    for snapshot, keys in snapshots():
        survey = make_survey(snapshot, settings)
        for key in sorted(keys & waiting.keys()):
            if finding := _as_proposed(waiting[key], survey):
                label = labels[key]
                items.append(
                    Item(name=key, good=label.label, category=label.category, survey=survey, finding=finding)
                )
                del waiting[key]
    if waiting:
        progress.note(
            f"Left out {len(waiting)} of {len(labels)} labelled proposals, whose code is in neither the"
            " working tree nor the commit that was swept."
        )
    return items


def _as_proposed(stored: Finding, survey: Survey) -> Finding | None:
    """The finding under today's gate, if this snapshot holds the code that it was made from."""
    if not all(site.path in survey.snapshot.files for site in stored.candidate.sites):
        return None
    examined = survey.examine(stored.candidate)
    return (
        replace(stored, refutations=examined.refutations)
        if examined.site_hashes == stored.site_hashes
        else None
    )


def _query(name: str) -> str:
    return Path(__file__).with_name(f"{name}.sql").read_text(encoding="utf-8")
