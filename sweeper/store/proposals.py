"""Proposals as the jury and the batcher take them."""

from collections.abc import Callable, Collection
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from sweeper.hunks import Conflict, Reconcile, rebase
from sweeper.records import ChangeSet, DiffCheck, Finding, Patch
from sweeper.store.database import Database, Row
from sweeper.store.findings import load_findings

BACKLOG_STATUSES = ("open", "ready", "escalated", "in_pr")
STATUSES = (*BACKLOG_STATUSES, "refuted", "dismissed", "gone")


class WrittenPatch(Struct, frozen=True):
    """The files of a patch that a person or a model wrote."""

    digests: dict[str, str]
    """Of each file that it was made from; empty for a new file."""
    before: ChangeSet | None
    """Those files. None if an earlier release stored the patch."""
    after: ChangeSet
    names: list[str]
    """For a named draft, each name that was changed, as OLD=NEW."""

    @classmethod
    def of(cls, row: Row) -> "WrittenPatch":
        """Read a row of `model_patches`."""

        def by_path(column: str) -> dict[str, Any]:
            return dict(zip(row["paths"], row[column], strict=True))

        before = by_path("originals") if row["originals"] else None
        return cls(by_path("digests"), before, by_path("contents"), row["names"] or [])

    def onto(self, read: Callable[[str], bytes | None], reconcile: Reconcile | None = None) -> ChangeSet:
        """Return the patch for the files that `read` gives, or raise `Conflict`."""
        if self.before:
            return rebase(self.before, self.after, read, reconcile)
        for path, digest in self.digests.items():
            if file_digest(read(path)) != digest:
                raise Conflict(path)
        return self.after


def file_digest(content: bytes | None) -> str:
    """Return a file's digest as `model_patches` holds it: empty if the file is not there."""
    from sweeper.repo.snapshot import digest_of

    return "" if content is None else digest_of(content)


class Proposal(Struct, frozen=True, kw_only=True):
    """The fields are columns of the `proposals` view, but for the last two."""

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
    """Its patch is the written one, where a person or a model wrote a patch that has not expired."""
    written: WrittenPatch | None = None

    def written_onto(self, read: Callable[[str], bytes | None]) -> ChangeSet:
        """Return its written patch for the files that `read` gives. Empty if it has none."""
        return self.written.onto(read) if self.written else {}


def load_proposals(
    db: Database, statuses: Collection[str] = BACKLOG_STATUSES, *, ids: Collection[str] | None = None
) -> list[Proposal]:
    """Return the proposals of these statuses, best first. With `ids`, only those."""
    rows = db.rows(
        f"SELECT {', '.join(Proposal.__struct_fields__[:-2])} FROM proposals"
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
            " WHERE proposal_id IN (SELECT unnest(?::VARCHAR[])) ORDER BY model_patches.rowid",
            [list(findings)],
        )
    }
    for row in rows:
        row["finding"] = findings[row["id"]]
        if patch := written.get(row["id"]):
            paths = tuple(patch["paths"])
            check = msgspec.json.decode(patch["diff_check"], type=DiffCheck)
            row["written"] = files = WrittenPatch.of(patch)
            created = tuple(path for path in paths if not files.digests[path])
            row["finding"] = msgspec.structs.replace(
                row["finding"],
                patch=Patch(
                    diff=patch["diff"], paths=paths, check=check, model=patch["model"], created=created
                ),
            )
    return [Proposal(**row) for row in rows]
