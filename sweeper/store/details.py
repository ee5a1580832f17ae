"""All that is known of one proposal, for a person to read."""

from typing import NamedTuple

from sweeper.records import readable
from sweeper.store.database import Database, Row
from sweeper.store.jury import load_answers
from sweeper.store.next_steps import FACTS
from sweeper.store.proposals import STATUSES, load_proposals
from sweeper.verifier.result import Verification


class Details(NamedTuple):
    proposal: Row
    sites: list[Row]
    refutations: list[Row]
    votes: list[Row]
    rulings: list[Row]
    attempts: list[Row]
    """The implementer's latest, if any."""
    checks: list[Row]
    """The latest of each stage."""
    decisions: list[Row]
    diff: str | None
    verification: Verification
    """Empty without a patch, and for a patch that has not been verified."""
    answers: list[str]
    """The judge's answers to its doubts."""
    shallow: bool


def load_details(db: Database, proposal_id: str) -> Details:
    """Load all that `sweeper show` says of one proposal."""

    def rows(sql: str) -> list[Row]:
        return db.rows(sql, [proposal_id])

    of_this_code = "SEMI JOIN findings USING (proposal_id, evidence_hash) WHERE proposal_id = ?"
    [proposal] = load_proposals(db, STATUSES, ids=[proposal_id])
    patch = proposal.finding.patch
    return Details(
        proposal=rows(f"{FACTS} WHERE id = ?")[0],
        sites=rows("FROM sites WHERE proposal_id = ? ORDER BY ordinal"),
        refutations=rows(
            "FROM refutations WHERE proposal_id = ? AND current AND refuted_by = 'gate' ORDER BY rule"
        ),
        votes=rows("FROM votes WHERE proposal_id = ? ORDER BY juror"),
        rulings=rows("FROM current_rulings WHERE proposal_id = ?"),
        attempts=rows("FROM implementations WHERE proposal_id = ? ORDER BY rowid DESC LIMIT 1"),
        checks=rows(
            f"FROM diff_checks {of_this_code}"
            " QUALIFY row_number() OVER (PARTITION BY stage ORDER BY diff_checks.rowid DESC) = 1"
            " ORDER BY diff_checks.rowid"
        ),
        decisions=rows("FROM decisions WHERE proposal_id = ? ORDER BY rowid"),
        diff=readable(patch.diff) if patch else None,
        verification=patch.check.verification if patch else Verification(),
        answers=load_answers(db).get(proposal_id, []),
        shallow=is_shallow(db),
    )


def is_shallow(db: Database) -> bool:
    return db.tuples("SELECT shallow FROM sweeps ORDER BY run_id DESC LIMIT 1") == [(True,)]
