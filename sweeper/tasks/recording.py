"""Recording a survey, so that what people wrote and named outlives it."""

from collections.abc import Sequence

from msgspec.structs import replace

from sweeper.runtime.recordings import Recording
from sweeper.runtime.weighing import RuntimeEvidence
from sweeper.store.database import Database
from sweeper.store.findings import load_seen_running
from sweeper.store.model_patches import carry_over_patches, recheck_model_patches
from sweeper.store.sweeps import record_sweep
from sweeper.survey import Survey
from sweeper.tasks.naming import name_drafts_again


def record_survey(
    db: Database, survey: Survey, *, jury_configured: bool, recordings: Sequence[Recording] = ()
) -> int:
    """Store a survey's findings, and bring written patches and named drafts up to date. Returns the run."""
    evidence = RuntimeEvidence(survey.snapshot, recordings, load_seen_running(db))
    analysis = replace(survey.analysis, findings=list(map(evidence.weigh, survey.analysis.findings)))
    run = record_sweep(db, survey.snapshot, analysis, jury_configured=jury_configured)
    carry_over_patches(db, survey.original, survey.join_imports, survey.patch)
    recheck_model_patches(db, survey.patch)
    name_drafts_again(db, run, survey)
    return run
