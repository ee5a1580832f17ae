"""The one validated settings model."""

from sweeper.config.analysis import AnalysisSettings, PathSettings, RepositoryRule
from sweeper.config.batch import BatchSettings, ForgeSettings
from sweeper.config.jury import Budget, JurySettings, Seat
from sweeper.config.section import Section


class Settings(Section):
    paths: PathSettings = PathSettings()
    analysis: AnalysisSettings = AnalysisSettings()
    rules: tuple[RepositoryRule, ...] = ()
    budget: Budget = Budget()
    jurors: tuple[Seat, ...] = ()
    judge: Seat | None = None
    implementer: Seat | None = None
    jury: JurySettings = JurySettings()
    batch: BatchSettings = BatchSettings()
    forge: ForgeSettings = ForgeSettings()


# A scanned repository must not spend a key or send one elsewhere, so its own file cannot set these.
TRUSTED_ONLY = ("jurors", "judge", "implementer", "jury", "forge")
