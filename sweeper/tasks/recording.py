"""Recording a survey, so that what people wrote and named outlives it."""

from sweeper.store.database import Database
from sweeper.store.model_patches import carry_over_patches, recheck_model_patches
from sweeper.store.sweeps import record_sweep
from sweeper.survey import Survey
from sweeper.tasks.naming import name_drafts_again


def record_survey(db: Database, survey: Survey, *, jury_configured: bool) -> int:
    """Store a survey's findings, and bring written patches and named drafts up to date. Returns the run."""
    run = record_sweep(db, survey.snapshot, survey.analysis, jury_configured=jury_configured)
    carry_over_patches(db, survey.original, survey.patch)
    recheck_model_patches(db, survey.patch)
    name_drafts_again(db, run, survey)
    return run
