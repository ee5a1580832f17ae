"""Reviews and councils with their trails, and the implementer's attempts."""

import json
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct, to_builtins

from sweeper.errors import SweeperError
from sweeper.store.database import Database

RemarkKind = Literal[
    "question", "report", "void", "failure", "ranking", "standing", "graft", "dissent", "reasoning", "answer"
]


class Remark(Struct, frozen=True):
    speaker: str
    kind: RemarkKind
    text: str


@dataclass
class Transcript:
    id: str
    command: str
    material: str
    trail: list[Remark] = field(default_factory=list)
    stored: int = 0
    """How many of the remarks are in the database already."""


class Implementation(Struct, frozen=True):
    outcome: Literal["accepted", "named", "declined", "failed", "rejected", "bug"]
    reason: str
    diff: str | None = None
    review: object = None
    tokens: int = 0


def load_transcript(db: Database, sitting_id: str) -> Transcript:
    found = db.tuples("SELECT id, command, material FROM sittings WHERE id = ?", [sitting_id.strip().lower()])
    if not found:
        raise SweeperError(
            f"There is no review or council {sitting_id!r} in {db.path}."
            ' List them with: sweeper sql "SELECT id, command FROM sittings"'
        )
    transcript = Transcript(*found[0])
    rows = db.tuples(
        "SELECT speaker, kind, text FROM remarks WHERE sitting_id = ? ORDER BY ordinal", [transcript.id]
    )
    transcript.trail, transcript.stored = [Remark(*row) for row in rows], len(rows)
    return transcript


def record_transcript(db: Database, run: int, transcript: Transcript) -> None:
    """Store the remarks added since the transcript was loaded, and the sitting itself if it is new."""
    # Counted now, as another follow-up may have been stored since this one was loaded.
    [(known,)] = db.tuples("SELECT count(*) FROM remarks WHERE sitting_id = ?", [transcript.id])
    if not known:
        row = {
            "id": transcript.id,
            "run_id": run,
            "command": transcript.command,
            "material": transcript.material,
        }
        db.insert("sittings", [row])
    db.insert(
        "remarks",
        [
            {"sitting_id": transcript.id, "ordinal": ordinal, "run_id": run, **to_builtins(remark)}
            for ordinal, remark in enumerate(transcript.trail[transcript.stored :], known + 1)
        ],
    )


def load_last_words(db: Database, verdict: Literal["council", "plan"]) -> dict[str, str]:
    """Return the last words of each proposal's ruling, if they call for a council or give its plan."""
    rows = db.tuples(
        """
        SELECT proposal_id, last->>'text' FROM (
            SELECT proposal_id, arg_max(trail->'$[#-1]', rulings.rowid) AS last
            FROM rulings SEMI JOIN findings USING (proposal_id, evidence_hash) GROUP BY proposal_id
        )
        WHERE (last->>'verdict') = ?
        """,
        [verdict],
    )
    return dict(rows)


def load_plans(db: Database, proposal_id: str) -> list[str]:
    """Return a council's plan for a proposal, or else how each juror who wants it would carry it out."""
    if plan := load_last_words(db, "plan").get(proposal_id):
        return [plan]
    rows = db.tuples(
        "SELECT DISTINCT reason FROM votes WHERE proposal_id = ?"
        " AND (verdict = 'rework' OR (verdict = 'approve' AND patch_digest IS NULL)) ORDER BY reason",
        [proposal_id],
    )
    return [reason for (reason,) in rows]


def record_plan(db: Database, run: int, proposal_id: str, plan: str) -> None:
    """Repeat the latest ruling with the council's advice added, which changes no outcome."""
    [ruling] = db.rows(
        "FROM rulings SEMI JOIN findings USING (proposal_id, evidence_hash)"
        " WHERE proposal_id = ? ORDER BY rulings.rowid DESC LIMIT 1",
        [proposal_id],
    )
    step = {"round": ruling["rounds"], "speaker": "council", "verdict": "plan", "text": plan}
    advised = {"reason": f"{ruling['reason']}\n{plan}", "trail": [*json.loads(ruling["trail"]), step]}
    db.insert("rulings", [ruling | advised | {"run_id": run}])


def attempted(db: Database) -> list[tuple[str, str]]:
    """Return the proposal and the basis of each of the implementer's attempts."""
    return db.tuples("SELECT proposal_id, basis FROM implementations")


def record_implementation(
    db: Database, run: int, proposal_id: str, basis: str, model: str, result: Implementation
) -> None:
    fact = {"run_id": run, "proposal_id": proposal_id, "basis": basis, "model": model}
    db.insert("implementations", [fact | to_builtins(result)])
