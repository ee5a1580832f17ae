"""Storing what a run made, checked and left out."""

from collections.abc import Mapping

from msgspec.structs import replace

from sweeper.batch.plan import Cause, Cleanup, Outcome
from sweeper.records import Refutation
from sweeper.rules.catalogue import Rule
from sweeper.store.database import Database
from sweeper.store.findings import check_row


def record_outcome(
    db: Database, run: int, head: str, outcome: Outcome, cleanups: Mapping[str, Cleanup]
) -> None:
    def checked(cleanup: Cleanup, stage: str, violations: tuple[Refutation, ...] = ()) -> dict[str, object]:
        rules = (Rule.TESTS_PASS.value,) if stage == "tests" else cleanup.patch.check.rules
        row = check_row(stage, replace(cleanup.patch.check, rules=rules, violations=violations))
        return {
            "run_id": run,
            "proposal_id": cleanup.id,
            "evidence_hash": cleanup.finding.evidence_hash,
            **row,
        }

    stages = ("batch", "tests") if outcome.tests else ("batch",)
    checks = [
        checked(each, stage) for batch in outcome.batches for each in batch.cleanups for stage in stages
    ]
    checks += [
        checked(cleanups[each.id], "tests" if each.cause is Cause.TESTS else "batch", each.violations)
        for each in outcome.omissions
        if each.violations
    ]
    db.insert("diff_checks", checks)
    db.insert(
        "batch_omissions",
        [
            {"run_id": run, "proposal_id": each.id, "cause": each.cause.value, "detail": each.detail}
            for each in outcome.omissions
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
                "tests": outcome.tests,
            }
            for batch in outcome.batches
        ],
    )
