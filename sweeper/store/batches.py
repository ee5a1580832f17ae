"""What `sweeper batch` reads from the database, and the facts that it adds."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from sweeper.store.database import Database
from sweeper.store.jury import load_answers


class PullState(NamedTuple):
    """Where a proposal stands with a pull request."""

    proposal_id: str
    branch: str
    number: int
    url: str
    state: str
    patch_digest: str | None = None
    """The patch that the pull request holds for it, if that is known."""


class StoredVote(NamedTuple):
    juror: str
    model: str
    verdict: str
    reason: str


class StoredRuling(NamedTuple):
    judge: str
    outcome: str
    reason: str


class StoredReview(NamedTuple):
    """What models and people said of a proposal's code as it is now."""

    votes: list[StoredVote]
    ruling: StoredRuling | None
    approved: bool
    answers: Sequence[str] = ()
    """The judge's answers to the doubts about its patch."""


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
        if not last or (state.number >= last.number and _news(state) != _news(last)):
            rows.append({"run_id": run, **state._asdict()})
    db.insert("pull_requests", rows)


def _news(state: PullState) -> tuple[int, str, str | None]:
    return state.number, state.state, state.patch_digest


def load_offered_doubts(db: Database) -> dict[str, set[str]]:
    """Return, by proposal, the keys of the doubts that its patch had when it was last put on a branch."""
    rows = db.tuples(
        "SELECT proposal_id, arg_max(doubt_keys, rowid) FROM diff_checks"
        " WHERE stage = 'batch' AND doubt_keys IS NOT NULL GROUP BY proposal_id"
    )
    return {proposal_id: set(keys) for proposal_id, keys in rows}


def forge_read_until(db: Database, project: str) -> datetime | None:
    rows = db.tuples("SELECT read_until FROM forge_reads WHERE project = ? ORDER BY rowid DESC", [project])
    return datetime.fromisoformat(rows[0][0]) if rows else None


def record_forge_read(db: Database, run: int, project: str, until: datetime) -> None:
    db.insert("forge_reads", [{"run_id": run, "project": project, "read_until": until.isoformat()}])


def load_reviews(db: Database, ids: Collection[str]) -> dict[str, StoredReview]:
    """Return each proposal's votes, ruling, approval and the judge's answers to its doubts."""
    votes = defaultdict(list)
    for proposal_id, *vote in db.tuples(
        "SELECT proposal_id, juror, model, verdict, reason FROM votes ORDER BY 2"
    ):
        votes[proposal_id].append(StoredVote(*vote))
    rulings = {
        proposal_id: StoredRuling(*ruling)
        for proposal_id, *ruling in db.tuples(
            "SELECT proposal_id, judge, outcome, reason FROM current_rulings"
        )
    }
    approved = {row[0] for row in db.tuples("SELECT proposal_id FROM shipping WHERE approved")}
    answers = load_answers(db)
    return {
        key: StoredReview(votes[key], rulings.get(key), key in approved, answers.get(key, ())) for key in ids
    }
