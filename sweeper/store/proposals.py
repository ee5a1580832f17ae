"""Proposals as the jury and the batcher take them."""

from collections.abc import Collection
from datetime import datetime

import msgspec
from msgspec import Struct

from sweeper.records import DiffCheck, Finding, Patch
from sweeper.store.database import Database
from sweeper.store.findings import load_findings

BACKLOG_STATUSES = ("open", "ready", "escalated", "in_pr")
STATUSES = (*BACKLOG_STATUSES, "refuted", "dismissed", "gone")


class Proposal(Struct, frozen=True, kw_only=True):
    """The fields are columns of the `proposals` view, but for the last three."""

    id: str
    status: str
    rank: int | None
    priority: float
    first_seen: datetime
    lines_saved: int
    owners: list[str]
    ruling: str | None
    approved: bool
    check_passed: bool
    shippable: bool
    held_by: str | None
    promoted: bool
    finding: Finding
    """Its patch is the model's, where one wrote a patch that has not expired."""
    before: dict[str, str] = {}
    """For a model's patch, the digest of each file that it was made from; empty for a new file."""
    after: dict[str, bytes] = {}
    """For a model's patch, each file once edited."""


def load_proposals(
    db: Database, statuses: Collection[str] = BACKLOG_STATUSES, *, ids: Collection[str] | None = None
) -> list[Proposal]:
    """Return the proposals of these statuses, best first. With `ids`, only those."""
    rows = db.rows(
        f"SELECT {', '.join(Proposal.__struct_fields__[:-3])} FROM proposals"
        " WHERE list_contains(?, status) ORDER BY rank, priority DESC, id",
        [list(statuses)],
    )
    if ids is not None:
        rows = [row for row in rows if row["id"] in ids]
    findings = load_findings(db, [row["id"] for row in rows])
    written = {
        row["proposal_id"]: row
        for row in db.rows(
            "FROM model_patches SEMI JOIN patches USING (proposal_id, run_id, model, diff)"
            " ORDER BY model_patches.rowid"
        )
    }
    for row in rows:
        row["finding"] = findings[row["id"]]
        if patch := written.get(row["id"]):
            paths = tuple(patch["paths"])
            check = msgspec.json.decode(patch["diff_check"], type=DiffCheck)
            row["finding"] = msgspec.structs.replace(
                row["finding"],
                patch=Patch(diff=patch["diff"], paths=paths, check=check, model=patch["model"]),
            )
            row["before"] = dict(zip(paths, patch["digests"], strict=True))
            row["after"] = dict(zip(paths, patch["contents"], strict=True))
    return [Proposal(**row) for row in rows]
