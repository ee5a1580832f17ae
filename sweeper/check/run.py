"""`check` from end to end: the working tree against its merge base."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from msgspec import Struct

from sweeper.check.bar import worth_raising
from sweeper.check.dismissals import without_dismissed
from sweeper.check.novelty import Change, NewDebt, NewSite, new_debt
from sweeper.config.settings import Settings
from sweeper.engine import open_engine
from sweeper.progress import Progress
from sweeper.records import Analysis
from sweeper.repo.base import merge_base, snapshot_at
from sweeper.repo.root import find_root
from sweeper.repo.snapshot import Snapshot, take_snapshot
from sweeper.store.location import cache_dir, refuse_links
from sweeper.store.moves import Trace, traces_of
from sweeper.survey import Survey


class CheckResult(Struct, frozen=True):
    base: str | None
    """The merge base, or None before the first commit."""
    debts: list[NewDebt]


def check(
    path: Path, ref: str, db: Path, settings: Settings, progress: Progress, *, everything: bool = False
) -> CheckResult:
    """Return the new debt with a new site under `path`. Of the database, only its cache is used."""
    root = find_root(path)
    commit = merge_base(root, ref)
    present = take_snapshot(root, settings.paths, may_be_empty=True)
    base = snapshot_at(commit, present, settings.paths)
    if base.digest == present.digest:
        return CheckResult(commit, [])
    refuse_links(db)
    debts = compare(base, present, cache_dir(db.resolve()), settings, progress, everything=everything)
    scope = path.resolve()
    inside = [
        debt for debt in debts if any((root / new.site.path).is_relative_to(scope) for new in debt.sites)
    ]
    return CheckResult(commit, list(without_dismissed(inside, present)))


def compare(
    base: Snapshot,
    present: Snapshot,
    cache_folder: Path,
    settings: Settings,
    progress: Progress,
    *,
    everything: bool,
) -> list[NewDebt]:
    """Return the debt that `present` holds and `base` lacks: all of it, or what a reviewer would raise."""
    before = {path: base.read(path) for path in _differing(base, present)}
    with open_engine(None) as engine:

        def survey(snapshot: Snapshot) -> Analysis:
            return Survey(snapshot, settings, engine, cache_folder, progress, wants_plans=False).findings

        found, found_in_base = survey(present), cache(lambda: survey(base))
        for file in found.skipped:
            if file.path in before:
                progress.note(f"{file.path} was not checked: {file.reason}")

        def earlier() -> Sequence[Trace]:
            return [trace for own in traces_of(found_in_base().findings, base.text) for trace in own]

        def wanted(debt: NewDebt) -> NewDebt:
            if everything:
                return debt
            return worth_raising(debt, present, is_application=settings.analysis.application)

        def was_unread(new: NewSite) -> bool:
            """Whether a site is old code that the base could not report, as its file did not parse."""
            return not new.is_written and any(file.path == new.site.path for file in found_in_base().skipped)

        standing = [finding for finding in found.findings if not finding.refutations]
        debts = new_debt(standing, Change(before, present), earlier, lambda debt: bool(wanted(debt).sites))
        return [debt for debt in map(wanted, debts) if not all(map(was_unread, debt.sites))]


def _differing(one: Snapshot, other: Snapshot) -> list[str]:
    """Return the Python files that only one snapshot has, or whose content differs."""
    old, new = (
        {(file.path, file.digest) for file in snapshot.files.values() if file.is_python}
        for snapshot in (one, other)
    )
    return sorted({path for path, _ in old ^ new})
