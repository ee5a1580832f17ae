"""A sweep from end to end."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from sweeper.check.last_sweep import LastSweep
from sweeper.check.novelty import NewDebt
from sweeper.config.settings import Settings
from sweeper.engine import open_engine
from sweeper.progress import Progress
from sweeper.repo.snapshot import Snapshot
from sweeper.runtime.recordings import Recording
from sweeper.store.database import cache_dir, open_writer
from sweeper.store.runs import Summary, finish_run
from sweeper.survey import Survey
from sweeper.tasks.recording import record_survey

if TYPE_CHECKING:
    from sweeper.jury.session import JuryReport


@dataclass(frozen=True)
class SweepResult:
    summary: Summary
    jury: "JuryReport | None" = None
    preview: str | None = None
    """What a dry run would have sent."""
    gains: dict[str, NewDebt] = field(default_factory=dict)
    """If asked for, the debt that is new since the sweep before, by proposal."""


def sweep(
    snapshot: Snapshot,
    db_path: Path,
    settings: Settings,
    *,
    ray: str | None,
    progress: Progress,
    dry_run: bool = False,
    wants_gains: bool = False,
    recordings: Sequence[Recording] = (),
) -> SweepResult:
    """Survey a snapshot, record it, and let the jury review it. A dry run sends and saves nothing."""
    if settings.jurors:
        # Importing the jury would take most of the time of a sweep without one.
        from sweeper.council.plans import settle_plans
        from sweeper.jury.preview import preview
        from sweeper.jury.roster import check_roster
        from sweeper.jury.session import review_backlog

        for note in [] if dry_run else check_roster(settings):
            progress.note(note)
    report = shown = None
    with (
        open_writer(db_path, snapshot.root, dry_run=dry_run) as db,
        # If Ray failed to start during a model call, that call would be charged as lost.
        open_engine(ray, may_idle=not settings.jurors) as engine,
    ):
        last = LastSweep(db, snapshot) if wants_gains else None
        survey = Survey(snapshot, settings, engine, cache_dir(db_path), progress)
        run = record_survey(db, survey, jury_configured=bool(settings.jurors), recordings=recordings)
        for note in survey.analysis.notes:
            progress.note(note)
        if settings.jurors and dry_run:
            shown = preview(db, survey)
        elif settings.jurors:
            report = review_backlog(db, run, survey, engine, progress, settle_plans)
        return SweepResult(finish_run(db, run), report, shown, last.gains(run) if last else {})
