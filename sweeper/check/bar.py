"""What a reviewer would raise in a pull request."""

from sweeper.check.novelty import NewDebt
from sweeper.repo.snapshot import Snapshot


def is_worth_raising(debt: NewDebt, snapshot: Snapshot) -> bool:
    return debt.finding.candidate.strength > 0.1
