"""One hard token budget, shared among sweeps that run in turn."""

from datetime import datetime
from pathlib import Path
from typing import Any

from sweeper.errors import SweeperError
from sweeper.store.database import open_reader


class SharedBudget:
    """Each sweep may spend an equal share of what is left, so that what one leaves goes to the next."""

    def __init__(self, tokens: int, sweeps: int) -> None:
        self.left = tokens
        self._sweeps = sweeps

    def next_share(self) -> int:
        self._sweeps -= 1
        return max(0, self.left) // (self._sweeps + 1)


def spent_since(db: Path, started: datetime) -> int | None:
    """Return the tokens charged to the sweep that began after a time, or None if it left no full record."""
    rows = _read(
        db,
        "SELECT coalesce(sum(charged_tokens), 0) FROM runs LEFT JOIN calls ON run_id = runs.id"
        " WHERE command = 'sweep' AND runs.started_at >= ? AND finished_at IS NOT NULL GROUP BY runs.id",
        [started],
    )
    return sum(tokens for (tokens,) in rows) if rows else None


def last_funded(db: Path) -> datetime:
    rows = _read(db, "SELECT started_at FROM spend WHERE charged_tokens > 0", [])
    return max((started for (started,) in rows), default=datetime.min)


def _read(db: Path, query: str, values: list[object]) -> list[tuple[Any, ...]]:
    try:
        with open_reader(db) as reader:
            return reader.tuples(query, values)
    except SweeperError:  # It is missing or damaged, which its sweep reports.
        return []
