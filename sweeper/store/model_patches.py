"""Storing the patches that models and people wrote, and keeping them and their checks up to date."""

from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from sweeper.hunks import Conflict, Reconcile
from sweeper.records import NAMED, SUBMITTED, ChangeSet, Patch
from sweeper.store.database import Database, Row
from sweeper.store.findings import load_findings, record_check
from sweeper.store.jury import NO_ANSWERS, Answers
from sweeper.store.patches import patch_columns, patch_digest
from sweeper.store.proposals import STATUSES, WrittenPatch, file_digest, load_proposals
from sweeper_analyzers.candidates import Candidate

CheckPatch = Callable[[Candidate, ChangeSet, str | None], Patch]
"""Given a candidate, the files once edited and their author, returns the checked patch."""
Read = Callable[[str], bytes | None]
"""Returns a file of the latest sweep, or None if it is not there."""


def record_patch(
    db: Database,
    run: int,
    proposal_id: str,
    evidence_hash: str,
    patch: Patch,
    after: ChangeSet,
    answers: Answers = NO_ANSWERS,
    read: Read | None = None,
    names: list[str] | None = None,
) -> None:
    """Store a patch that was made from the files of the latest sweep, as the proposal's patch.

    With `read`, it outlives changes to other lines of those files. `names` are those of a named draft.
    """
    digests = dict(db.tuples("SELECT path, digest FROM files WHERE list_contains(?, path)", [list(after)]))
    row = {
        "run_id": run,
        "proposal_id": proposal_id,
        "evidence_hash": evidence_hash,
        "model": patch.model,
        "diff": patch.diff,
        "paths": list(after),
        "digests": [digests.get(path, "") for path in after],
        "originals": list(map(read, after)) if read else None,
        "contents": list(after.values()),
        "diff_check": patch.check,
        "names": names,
    }
    if not patch.by_model:
        db.execute(
            "DELETE FROM model_patches WHERE proposal_id = ? AND model IN (?, ?)",
            [proposal_id, patch.model, NAMED],
        )
    db.insert("model_patches", [row | patch_columns(patch) | answers.columns()])
    record_check(db, run, proposal_id, evidence_hash, "model", patch.check)


def withdraw_patches(db: Database, proposal_id: str) -> bool:
    """Forget a proposal's submitted patch or named draft, and say whether it had one."""
    [(count,)] = db.tuples(
        "DELETE FROM model_patches WHERE proposal_id = ? AND model IN (?, ?)", [proposal_id, SUBMITTED, NAMED]
    )
    return bool(count)


def carry_over_patches(db: Database, read: Read, reconcile: Reconcile, check_patch: CheckPatch) -> None:
    """Make each written patch whose files have changed anew from tonight's files, if it still applies."""
    if db.tuples("SELECT count(*) FROM model_patches") == [(0,)]:
        return
    expired = db.rows(
        """
        SELECT * FROM (
            SELECT model_patches.rowid AS position, * FROM model_patches
            SEMI JOIN findings USING (proposal_id, evidence_hash)
            QUALIFY row_number() OVER (PARTITION BY proposal_id ORDER BY position DESC) = 1
        )
        ANTI JOIN patches USING (proposal_id, run_id, model)
        WHERE originals IS NOT NULL AND model != ?
            AND proposal_id IN (
                SELECT proposal_id FROM sightings GROUP BY 1 HAVING arg_max(event, rowid) != 'gone'
            )
        """,
        [NAMED],
    )
    findings = load_findings(db, [row["proposal_id"] for row in expired]) if expired else {}
    for row in expired:
        try:
            after = WrittenPatch.of(row).onto(read, reconcile)
        except Conflict:
            continue
        patch = check_patch(findings[row["proposal_id"]].candidate, after, row["model"])
        # A model's review was of one patch, and no other is stored under it.
        if not patch.check.passed or (patch.by_model and patch_digest(patch) != row["patch_digest"]):
            continue
        originals = list(map(read, after))
        files = {"originals": originals, "digests": list(map(file_digest, originals))}
        _update(db, row, patch, files | {"diff": patch.diff, "contents": list(after.values())})


def recheck_model_patches(db: Database, check_patch: CheckPatch) -> None:
    """Check each current written patch against tonight's files, since any other file can raise a doubt."""
    written = {
        row["proposal_id"]: row
        for row in db.rows("SELECT proposal_id, run_id, patch_digest FROM patches WHERE model IS NOT NULL")
    }
    if not written:
        return
    for proposal in load_proposals(db, set(STATUSES) - {"gone"}, ids=written):
        stored, row = proposal.finding.patch, written[proposal.id]
        assert stored and proposal.written
        check = check_patch(proposal.finding.candidate, proposal.written.after, stored.model).check
        if stored.by_model:
            # The review allowed the loss of these names and no others, which `batch` holds the patch to.
            check = replace(check, public_names_lost=stored.check.public_names_lost)
        if check == stored.check and row["patch_digest"]:
            continue
        _update(db, row, replace(stored, check=check), {})
        if replace(check, verification=stored.check.verification) != stored.check:
            record_check(db, row["run_id"], proposal.id, proposal.finding.evidence_hash, "model", check)


def _update(db: Database, row: Row, patch: Patch, more: Row) -> None:
    """Write a patch's check, and any other columns, into its row."""
    columns = patch_columns(patch) | more | {"diff_check": msgspec.json.encode(patch.check).decode()}
    db.execute(
        f"UPDATE model_patches SET {', '.join(f'{name} = ${name}' for name in columns)}"
        " WHERE proposal_id = $id AND run_id = $run",
        columns | {"id": row["proposal_id"], "run": row["run_id"]},
    )
