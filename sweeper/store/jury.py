"""What the jury said and spent."""

from collections.abc import Sequence

from msgspec import Struct, to_builtins

from sweeper.store.database import Database


class Call(Struct, frozen=True):
    """One row of `calls`."""

    stage: str
    seat: str
    model: str
    path: str | None
    request_hash: str
    outcome: str = ""
    cached: bool = False
    input_tokens: int = 0
    output_tokens: int = 0
    charged_tokens: int = 0
    cost_usd: float | None = None
    detail: str | None = None


def record_calls(db: Database, run: int, calls: Sequence[Call]) -> None:
    db.insert("calls", [{"run_id": run, **to_builtins(call)} for call in calls])
