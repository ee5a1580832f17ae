"""Storing what a run made, checked and left out."""

from collections.abc import Mapping

from msgspec.structs import replace

from sweeper.batch.plan import BatchOutcome, Cause, Cleanup
from sweeper.masking import mask
from sweeper.records import Refutation
from sweeper.rules.catalogue import Rule
from sweeper.store.database import Database
from sweeper.store.findings import check_row


def record_outcome(
    db: Database, run: int, head: str, outcome: BatchOutcome, cleanups: Mapping[str, Cleanup]
) -> None:
    """Store a batch run's diff checks, omitted proposals and branches."""

    def checked(cleanup: Cleanup, stage: str, violations: tuple[Refutation, ...] = ()) -> dict[str, object]:
        rules = cleanup.patch.check.rules if stage == "batch" else (Rule.TESTS_PASS.value,)
        row = check_row(stage, replace(cleanup.patch.check, rules=rules, violations=violations))
        return {
            "run_id": run,
            "proposal_id": cleanup.id,
            "evidence_hash": cleanup.finding.evidence_hash,
            **row,
        }

    checks = []
    for batch in outcome.batches:
        for cleanup in batch.cleanups:
            checks.append(checked(cleanup, "batch"))
            # Tests say nothing of a patch whose files they never load.
            if batch.results.loaded.intersection(cleanup.patch.paths):
                checks.append(checked(cleanup, "tests"))
    checks += [
        checked(
            cleanups[omission.id],
            "batch" if omission.cause is Cause.CHECK else omission.cause.value,
            omission.violations,
        )
        for omission in outcome.omissions
        if omission.violations
    ]
    db.insert("diff_checks", checks)
    db.insert(
        "batch_omissions",
        [
            {
                "run_id": run,
                "proposal_id": omission.id,
                "cause": omission.cause.value,
                "detail": omission.detail,
            }
            for omission in outcome.omissions
        ],
    )
    db.insert(
        "batches",
        [
            {
                "run_id": run,
                "branch": batch.name,
                "title": batch.title,
                "owners": list(batch.owners),
                "proposal_ids": [cleanup.id for cleanup in batch.cleanups],
                "base_commit": head,
                "head_commit": batch.tip,
                "promised_lines": batch.check.promised_lines,
                "actual_lines": batch.check.actual_lines,
                "tests": batch.results.tests,
                "checks": [mask(f"`{command}` {result}") for command, result in batch.results.checks],
                "is_draft": batch.is_draft,
            }
            for batch in outcome.batches
        ],
    )
