"""What `sweeper batch` reads from the database, and the facts that it adds."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import NamedTuple

from sweeper.store.database import Database


class PullState(NamedTuple):
    """Where a proposal stands with a pull request."""

    proposal_id: str
    branch: str
    number: int
    url: str
    state: str


class Vote(NamedTuple):
    juror: str
    model: str
    verdict: str
    reason: str


class Ruling(NamedTuple):
    judge: str
    outcome: str
    reason: str


class Review(NamedTuple):
    """What models and people said of a proposal's code as it is now."""

    votes: list[Vote]
    ruling: Ruling | None
    approved: bool


def pull_states(db: Database) -> dict[str, PullState]:
    """The latest for each proposal."""
    rows = db.tuples(f"SELECT {', '.join(PullState._fields)} FROM pull_requests ORDER BY rowid")
    return {row[0]: PullState(*row) for row in rows}


def record_pull_states(db: Database, run: int, states: Iterable[PullState]) -> None:
    """Add those that are news. An older pull request says nothing once a newer one holds the proposal."""
    known = pull_states(db)
    newest = {state.proposal_id: state for state in sorted(states, key=lambda state: state.number)}
    rows = []
    for state in newest.values():
        last = known.get(state.proposal_id)
        if not last or (
            state.number >= last.number and (state.number, state.state) != (last.number, last.state)
        ):
            rows.append({"run_id": run, **state._asdict()})
    db.insert("pull_requests", rows)


def forge_read_until(db: Database, project: str) -> datetime | None:
    rows = db.tuples("SELECT read_until FROM forge_reads WHERE project = ? ORDER BY rowid DESC", [project])
    return datetime.fromisoformat(rows[0][0]) if rows else None


def record_forge_read(db: Database, run: int, project: str, until: datetime) -> None:
    db.insert("forge_reads", [{"run_id": run, "project": project, "read_until": until.isoformat()}])


def load_reviews(db: Database, ids: Collection[str]) -> dict[str, Review]:
    votes = defaultdict(list)
    for proposal_id, *vote in db.tuples(
        "SELECT proposal_id, juror, model, verdict, reason FROM votes ORDER BY 2"
    ):
        votes[proposal_id].append(Vote(*vote))
    rulings = {
        proposal_id: Ruling(*ruling)
        for proposal_id, *ruling in db.tuples(
            "SELECT proposal_id, judge, outcome, reason FROM rulings"
            " SEMI JOIN findings USING (proposal_id, evidence_hash) ORDER BY rulings.rowid"
        )
    }
    approved = {row[0] for row in db.tuples("SELECT id FROM proposals WHERE approved")}
    return {each: Review(votes[each], rulings.get(each), each in approved) for each in ids}
