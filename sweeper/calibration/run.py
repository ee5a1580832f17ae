"""`sweeper calibrate`, from label files to the report."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from sweeper.batch.checkout import scratch_folder
from sweeper.calibration.advice import advise, recommend
from sweeper.calibration.history import backlog_items, items_per_night
from sweeper.calibration.items import item_of, sample
from sweeper.calibration.labels import Example, Verdict, read_labels, starter_set
from sweeper.calibration.measures import Errors, Result, Score, errors_of, score
from sweeper.calibration.trial import expected_calls, measure, setups
from sweeper.config.settings import Settings
from sweeper.council.spending import recorded_client
from sweeper.engine import open_engine
from sweeper.errors import SweeperError
from sweeper.jury.preview import describe
from sweeper.jury.roster import seat_roster
from sweeper.progress import Progress
from sweeper.repo.snapshot import Snapshot
from sweeper.store.database import open_reader
from sweeper.survey import Survey

_ASSUMED_PER_NIGHT = 20


class Calibration(Struct, frozen=True, kw_only=True):
    runs: int
    items_per_night: float
    night_is_measured: bool
    scores: list[Score]
    errors: Errors
    recommended: str | None
    advice: list[str]
    results: list[Result]


def calibrate(
    files: Sequence[Path],
    root: Path,
    db: Path,
    settings: Settings,
    progress: Progress,
    *,
    starter: bool,
    runs: int,
    limit: int | None,
    dry_run: bool = False,
) -> Calibration | str:
    """Measure the gate and the jury against labels. A dry run returns what would be sent."""
    labels = [label for path in files for label in read_labels(path)]
    examples = [label for label in labels if isinstance(label, Example)] + (starter_set() if starter else [])
    verdicts = [label for label in labels if isinstance(label, Verdict)]
    settings = _as_one_stage(settings)
    with scratch_folder() as scratch, open_engine(None) as engine:

        def make_survey(snapshot: Snapshot, own: Settings) -> Survey:
            return Survey(snapshot, own, engine, scratch / "cache", progress)

        items = [item_of(example, scratch, make_survey) for example in examples]
        measured_night = None
        if verdicts or db.exists():
            with open_reader(db) as database:
                items += backlog_items(database, verdicts, root, settings, scratch, make_survey, progress)
                measured_night = items_per_night(database)
        if not items:
            raise SweeperError("There are no labelled proposals. Name a label file, or pass --starter.")
        chosen = sample(items)[:limit]
        if dry_run:
            calls = expected_calls(chosen, runs, settings, progress)
            return describe(f"Labelled proposals: {len(chosen):,}.", calls, settings, db)
        with recorded_client("calibrate", settings, engine, root, db, progress) as client:
            results = asyncio.run(measure(chosen, runs, client, settings, progress))
    if not any(result.passed_gate for result in results) and len(results) < len(chosen):
        raise SweeperError("No item could be measured. Mend the cause above, and run it again.")

    roster, night = seat_roster(settings), measured_night or _ASSUMED_PER_NIGHT
    scores = [score(setup, results, night) for setup in setups(roster)]
    errors = errors_of([juror.name for juror in roster.jurors], results)
    return Calibration(
        runs=runs,
        items_per_night=night,
        night_is_measured=bool(measured_night),
        scores=scores,
        errors=errors,
        recommended=recommend(scores, results),
        advice=advise(scores, errors, results),
        results=results,
    )


def _as_one_stage(settings: Settings) -> Settings:
    """The trials here are all calibration, so a sweep's caps on the jury and the judge don't apply."""
    budget = settings.budget
    tokens = min(budget.tokens, budget.stages.get("calibration", budget.tokens))
    return settings.model_copy(
        update={"budget": budget.model_copy(update={"tokens": tokens, "stages": {}}), "implementer": None}
    )
