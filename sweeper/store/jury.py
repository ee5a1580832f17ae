"""What the jury said and spent."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec import Struct, to_builtins

from sweeper.store.database import Database, Row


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
    cache_read_tokens: int = 0
    charged_tokens: int = 0
    cost_usd: float | None = None
    detail: str | None = None


class Answers(Struct, frozen=True):
    """A seat's answers to a patch's doubts, as far as their quotes were found in the repository."""

    keys: tuple[str, ...] = ()
    """The keys of the doubts that are answered."""
    texts: tuple[str, ...] = ()

    def columns(self) -> Row:
        return {"answered_keys": list(self.keys), "answers": list(self.texts)}


NO_ANSWERS = Answers()


def record_calls(db: Database, run: int, calls: Sequence[Call]) -> None:
    db.insert("calls", [{"run_id": run, **to_builtins(call)} for call in calls])


def load_authors(db: Database) -> dict[str, frozenset[str]]:
    """Return the jurors who raised each semantic proposal."""
    rows = db.tuples("SELECT proposal_id, list(juror) FROM authors GROUP BY proposal_id")
    return {proposal_id: frozenset(jurors) for proposal_id, jurors in rows}


def load_sent_back(db: Database) -> dict[str, str]:
    """Return, by proposal, what its ruling found wrong with the patch."""
    return dict(db.tuples("SELECT proposal_id, reason FROM current_rulings WHERE outcome = 'rework'"))


def load_answers(db: Database) -> dict[str, list[str]]:
    """Return, by proposal, the judge's answers to the doubts about its current patch."""
    rows = db.tuples(
        "SELECT proposal_id, if(by_model, patches.answers, current_rulings.answers) AS given"
        " FROM patches LEFT JOIN current_rulings USING (proposal_id) WHERE len(given) > 0 AND len(doubts) > 0"
    )
    return dict(rows)


def load_put_off(db: Database) -> set[str]:
    """Return proposals that have had no hearing since the budget last ran out on them."""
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


def load_lines_read(db: Database, digests: Mapping[str, str]) -> defaultdict[str, dict[str, set[int]]]:
    """Return by path and juror the hashes of the lines read, given each file's digest.

    A file that has only moved keeps its readings.
    """
    rows = db.tuples(
        """
        WITH current AS (SELECT unnest(?::VARCHAR[]) AS path, unnest(?::VARCHAR[]) AS file_digest)
        SELECT path, juror, flatten(list(line_hashes)) FROM (
            SELECT path, juror, line_hashes FROM current JOIN readings USING (path)
            UNION ALL
            SELECT current.path, juror, line_hashes FROM current JOIN readings USING (file_digest)
            WHERE current.path != readings.path
        )
        WHERE line_hashes IS NOT NULL
        GROUP BY ALL
        """,
        [list(digests), list(digests.values())],
    )
    lines: defaultdict[str, dict[str, set[int]]] = defaultdict(dict)
    for path, juror, hashes in rows:
        lines[path][juror] = set(hashes)
    return lines
