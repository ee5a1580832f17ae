"""All that is known of one proposal, for a person to read."""

from typing import NamedTuple

from sweeper.store.database import Database, Row


class Details(NamedTuple):
    proposal: Row
    sites: list[Row]
    refutations: list[Row]
    votes: list[Row]
    rulings: list[Row]
    checks: list[Row]
    """The latest of each stage."""
    decisions: list[Row]
    diff: str | None
    shallow: bool


def load_details(db: Database, proposal_id: str) -> Details:
    def rows(sql: str) -> list[Row]:
        return db.rows(sql, [proposal_id])

    of_this_code = "SEMI JOIN findings USING (proposal_id, evidence_hash) WHERE proposal_id = ?"
    patches = rows("SELECT diff FROM patches WHERE proposal_id = ?")
    return Details(
        proposal=rows("FROM proposals WHERE id = ?")[0],
        sites=rows("FROM sites WHERE proposal_id = ? ORDER BY ordinal"),
        refutations=rows(
            "FROM refutations WHERE proposal_id = ? AND current AND refuted_by = 'gate' ORDER BY rule"
        ),
        votes=rows("FROM votes WHERE proposal_id = ? ORDER BY juror"),
        rulings=rows(f"FROM rulings {of_this_code} ORDER BY rulings.rowid DESC LIMIT 1"),
        checks=rows(
            f"FROM diff_checks {of_this_code}"
            " QUALIFY row_number() OVER (PARTITION BY stage ORDER BY diff_checks.rowid DESC) = 1"
            " ORDER BY diff_checks.rowid"
        ),
        decisions=rows("FROM decisions WHERE proposal_id = ? ORDER BY rowid"),
        diff=patches[0]["diff"] if patches else None,
        shallow=is_shallow(db),
    )


def is_shallow(db: Database) -> bool:
    return db.tuples("SELECT shallow FROM sweeps ORDER BY run_id DESC LIMIT 1") == [(True,)]
