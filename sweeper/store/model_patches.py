"""Storing the patches that models wrote, and keeping their checks up to date."""

from collections.abc import Callable, Mapping

import msgspec
from msgspec.structs import replace

from sweeper.records import Patch
from sweeper.store.database import Database
from sweeper.store.findings import record_check
from sweeper.store.jury import NO_ANSWERS, Answers
from sweeper.store.patches import patch_columns
from sweeper.store.proposals import STATUSES, load_proposals
from sweeper_analyzers.candidates import Candidate

CheckPatch = Callable[[Candidate, Mapping[str, bytes], str | None], Patch]
"""Given a candidate, the files once edited and their author, returns the checked patch."""


def record_patch(
    db: Database,
    run: int,
    proposal_id: str,
    evidence_hash: str,
    patch: Patch,
    after: Mapping[str, bytes],
    answers: Answers = NO_ANSWERS,
) -> None:
    """Store a patch that a model made from the files of the latest sweep, and that its review upheld."""
    digests = dict(db.tuples("SELECT path, digest FROM files WHERE list_contains(?, path)", [list(after)]))
    row = {
        "run_id": run,
        "proposal_id": proposal_id,
        "evidence_hash": evidence_hash,
        "model": patch.model,
        "diff": patch.diff,
        "paths": list(after),
        "digests": [digests.get(path, "") for path in after],
        "contents": list(after.values()),
        "diff_check": patch.check,
    }
    db.insert("model_patches", [row | patch_columns(patch) | answers.columns()])
    record_check(db, run, proposal_id, evidence_hash, "model", patch.check)


def recheck_model_patches(db: Database, check_patch: CheckPatch) -> None:
    """Check each current model patch against tonight's files, since any other file can raise a doubt."""
    written = {
        row["proposal_id"]: row
        for row in db.rows("SELECT proposal_id, run_id, patch_digest FROM patches WHERE model IS NOT NULL")
    }
    if not written:
        return
    for proposal in load_proposals(db, set(STATUSES) - {"gone"}, ids=written):
        stored, row = proposal.finding.patch, written[proposal.id]
        assert stored
        fresh = check_patch(proposal.finding.candidate, proposal.after, stored.model)
        # The review allowed the loss of these names and no others, which `batch` holds the patch to.
        check = replace(fresh.check, public_names_lost=stored.check.public_names_lost)
        if check == stored.check and row["patch_digest"]:
            continue
        columns = patch_columns(replace(stored, check=check))
        columns["diff_check"] = msgspec.json.encode(check).decode()
        db.execute(
            f"UPDATE model_patches SET {', '.join(f'{name} = ${name}' for name in columns)}"
            " WHERE proposal_id = $id AND run_id = $run",
            columns | {"id": proposal.id, "run": row["run_id"]},
        )
        if check.violations != stored.check.violations:
            record_check(db, row["run_id"], proposal.id, proposal.finding.evidence_hash, "model", check)
