"""What the jury said and spent."""

from collections.abc import Mapping, Sequence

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


def load_authors(db: Database) -> dict[str, str]:
    """The juror who raised each semantic proposal."""
    return dict(db.tuples("SELECT proposal_id, arg_max(juror, rowid) FROM authors GROUP BY proposal_id"))


def load_upheld_ideas(db: Database) -> set[str]:
    """Proposals whose latest ruling upheld them without a diff."""
    rows = db.tuples(
        "SELECT proposal_id FROM rulings SEMI JOIN findings USING (proposal_id, evidence_hash)"
        " GROUP BY proposal_id HAVING arg_max(outcome = 'upheld' AND NOT saw_patch, rulings.rowid)"
    )
    return {proposal_id for (proposal_id,) in rows}


def load_sent_back(db: Database) -> dict[str, str]:
    """By proposal, what its latest ruling found wrong with the patch."""
    rows = db.tuples(
        "SELECT proposal_id, arg_max(reason, rulings.rowid) FROM rulings"
        " SEMI JOIN findings USING (proposal_id, evidence_hash)"
        " GROUP BY proposal_id HAVING arg_max(outcome = 'rework', rulings.rowid)"
    )
    return dict(rows)


def load_put_off(db: Database) -> set[str]:
    """Proposals that have had no hearing since the budget last ran out on them."""
    rows = db.tuples(
        """
        SELECT proposal_id FROM (
            SELECT proposal_id, run_id, out_of_budget FROM deferrals
            UNION ALL SELECT proposal_id, run_id, false FROM rulings
        )
        GROUP BY proposal_id HAVING arg_max(out_of_budget, run_id)
        """
    )
    return {proposal_id for (proposal_id,) in rows}


def record_deferrals(db: Database, run: int, deferrals: Sequence[Mapping[str, object]]) -> None:
    """Replaces earlier rows, or a backlog that outruns the budget would add itself again every night."""
    ids = [deferral["proposal_id"] for deferral in deferrals]
    db.execute("DELETE FROM deferrals WHERE proposal_id IN (SELECT unnest(?::VARCHAR[]))", [ids])
    db.insert("deferrals", [{"run_id": run, **deferral} for deferral in deferrals])


def was_explored(db: Database, snapshot_digest: str) -> bool:
    return bool(db.tuples("SELECT 1 FROM readings WHERE snapshot_digest = ? LIMIT 1", [snapshot_digest]))


def load_readings(db: Database) -> set[str]:
    """The digest of each file that a juror has read."""
    return {digest for (digest,) in db.tuples("SELECT file_digest FROM readings")}
