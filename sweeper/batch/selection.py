"""Matching the backlog to what a fresh survey finds at HEAD. The sweep saw a working tree, maybe days ago."""

from collections.abc import Sequence, Set

from sweeper.batch.commits import CommitWriter
from sweeper.batch.plan import Cause, Cleanup, Omission
from sweeper.hunks import Conflict
from sweeper.records import Finding
from sweeper.store.batches import load_offered_doubts
from sweeper.store.database import Database
from sweeper.store.patches import doubt_keys, new_doubts, patch_digest
from sweeper.store.proposals import Proposal
from sweeper.store.sweeps import identify
from sweeper.survey import Survey
from sweeper_analyzers.candidates import Kind

NOT_FOUND = "it is not found at HEAD"
WAITS_FOR = {
    "doubts": "The verifier could not show that it keeps behaviour.",
    "public-name": "It removes a public name, which code outside this repository may use.",
    "model-written": "No codemod wrote it, and nobody has approved it.",
    "weak": "It is a matter of taste.",
    "new-name": "It introduces a name that a rule made up.",
}
"""The values of `held_by` that a yes lifts, and what each means."""


class _Stale(Exception):
    pass


def awaits_a_yes(proposal: Proposal) -> bool:
    return proposal.status in ("open", "in_pr") and proposal.held_by in WAITS_FOR


def refresh(
    db: Database, survey: Survey, writer: CommitWriter, proposals: Sequence[Proposal], drafts: Set[str]
) -> tuple[dict[str, Cleanup], list[Omission]]:
    """The proposals that still hold at HEAD, with their patches made anew, and those that do not.

    `drafts` are the proposals that may go into a draft, which tells of their doubts as they are now.
    """
    findings = survey.analysis.findings
    fresh = dict(zip(identify(db, findings), findings, strict=True))
    offered = {key: doubts for key, doubts in load_offered_doubts(db).items() if key not in drafts}
    cleanups, stale = {}, []
    for proposal in proposals:
        try:
            cleanup = _refresh(proposal, fresh.get(proposal.id), survey)
            _check_still_on_offer(proposal, cleanup, offered.get(proposal.id))
            if lossy := next((path for path in cleanup.patch.paths if not writer.can_edit(path)), None):
                raise _Stale(f"git would rewrite other lines of {lossy}; run `git add --renormalize` on it")
            cleanups[proposal.id] = cleanup
        except _Stale as reason:
            stale.append(Omission(proposal.id, proposal.finding.candidate.title, Cause.STALE, str(reason)))
    return cleanups, stale


def _refresh(proposal: Proposal, fresh: Finding | None, survey: Survey) -> Cleanup:
    """Return a proposal's cleanup at HEAD, or raise `_Stale` if it is no longer what was swept."""
    stored, files = proposal.finding, survey.snapshot.files
    try:
        written = proposal.written_onto(survey.original)
    except Conflict as conflict:
        raise _Stale(f"{conflict} has changed since the patch was written") from None
    if stored.candidate.kind == Kind.SEMANTIC and all(site.path in files for site in stored.candidate.sites):
        fresh = survey.examine(stored.candidate)
    if fresh is None:
        raise _Stale(NOT_FOUND)
    if fresh.evidence_hash != stored.evidence_hash:
        raise _Stale("its code at HEAD is not the code that was swept")
    if fresh.refutations:
        raise _Stale(f"at HEAD it breaks rule {fresh.refutations[0].rule}: {fresh.refutations[0].evidence}")
    patch = fresh.patch
    if written and stored.patch:
        patch = survey.patch(fresh.candidate, written, stored.patch.model)
    if not patch or not stored.patch:
        raise _Stale(f"it has no patch at HEAD: {fresh.declined or fresh.candidate.declined}")
    if broken := patch.check.violations:
        raise _Stale(f"at HEAD its patch breaks rule {broken[0].rule}: {broken[0].evidence}")
    # What made it ready was decided on the stored patch.
    if not set(patch.check.public_names_lost) <= set(stored.patch.check.public_names_lost):
        raise _Stale("at HEAD its patch removes a public name, which needs approval")
    if patch_digest(patch) != patch_digest(stored.patch):
        raise _Stale("at HEAD its patch is not the patch that was swept")
    doubts = new_doubts(patch.check, doubt_keys(stored.patch.check))
    if doubts and proposal.held_by != "unverified":
        raise _Stale(f"at HEAD its patch has a new doubt: {doubts[0].text}")
    waits_for = proposal.held_by if awaits_a_yes(proposal) else None
    return Cleanup(proposal.id, fresh, patch, proposal.priority, written or None, waits_for)


def _check_still_on_offer(proposal: Proposal, cleanup: Cleanup, offered: Set[str] | None) -> None:
    """Take a patch out of its open pull request if it lacks more than a verdict.

    `offered` are the keys of the doubts that the pull request tells its reader of, if they are known.
    """
    if proposal.held_by == "dismissal":
        raise _Stale("its patch changes code that was dismissed")
    if proposal.held_by and offered is not None and (doubts := new_doubts(cleanup.patch.check, offered)):
        raise _Stale(f"its patch has a new doubt: {doubts[0].text}")
