"""The one validated settings model."""

from pydantic import field_validator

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
    """The panel. With none, no model is asked and nothing leaves the machine."""
    judge: Seat | None = None
    """Tries to refute what the jurors approve."""
    implementer: Seat | None = None
    """Writes the patches that no codemod can."""
    jury: JurySettings = JurySettings()
    batch: BatchSettings = BatchSettings()
    forge: ForgeSettings = ForgeSettings()

    @property
    def seats(self) -> list[Seat]:
        return [seat for seat in (*self.jurors, self.judge, self.implementer) if seat]

    @field_validator("rules")
    @classmethod
    def _numbers_differ(cls, rules: tuple[RepositoryRule, ...]) -> tuple[RepositoryRule, ...]:
        numbers = [rule.number for rule in rules]
        for number in numbers:
            if numbers.count(number) > 1:
                raise ValueError(f"two rules have the number {number}. Give each its own.")
        return rules


# A scanned repository must not spend a key or send one elsewhere, so its own file cannot set these.
TRUSTED_ONLY = ("jurors", "judge", "implementer", "jury", "forge")
