"""Which open pull requests must wait, although not all their proposals can ship in this run.

A pull request loses a proposal for a reason found at HEAD, or by a decision. The latest sweep is no such
reason, as it may have read another branch, or uncommitted work.
"""

from collections.abc import Collection, Mapping, Sequence
from enum import Enum, auto
from functools import cached_property

from sweeper.batch.plan import Cleanup
from sweeper.records import Finding
from sweeper.rules.catalogue import RAN_RULE
from sweeper.store.database import Database
from sweeper.store.files import load_files
from sweeper.store.patches import doubt_keys, new_doubts, patch_digest
from sweeper.store.proposals import Proposal
from sweeper.store.sweeps import identify
from sweeper.survey import Survey
from sweeper_analyzers.candidates import Kind

_REFUSALS = ("failed-check", "closed-pr", "objection")
"""The values of `held_by` by which someone said no to a patch."""


class _Obstacle(Enum):
    """Why a proposal cannot ship."""

    OUTDATED = auto()
    """HEAD shows that it no longer holds."""
    DECIDED = auto()
    """A person, a judge, a test run or coverage data said no."""
    UNSWEPT = auto()
    """It may hold at HEAD, and the backlog describes other code, or is from an earlier release."""
    UNREVIEWED = auto()
    """As after a lost database, when the jury has not yet come round to it again."""


class Holds:
    def __init__(
        self, db: Database, survey: Survey, proposals: Sequence[Proposal], cleanups: Mapping[str, Cleanup]
    ) -> None:
        self._db = db
        self._survey = survey
        self._proposals = {proposal.id: proposal for proposal in proposals}
        self._cleanups = cleanups

    def reason_to_wait(self, blocked: Collection[str], paths: Collection[str]) -> str | None:
        """Why to leave alone a pull request that changes `paths` and has `blocked` proposals, or None."""
        obstacles = {self._obstacle(proposal_id, paths) for proposal_id in blocked}
        if _Obstacle.UNSWEPT in obstacles and _Obstacle.OUTDATED not in obstacles:
            return "awaits `sweeper sweep`, as the backlog does not describe HEAD"
        if obstacles == {_Obstacle.UNREVIEWED}:
            return "awaits a ruling or an approval"
        return None

    def _obstacle(self, proposal_id: str, paths: Collection[str]) -> _Obstacle:
        """Return why a proposal that is already on a branch cannot be shipped now."""
        proposal = self._proposals.get(proposal_id)
        if proposal and proposal.status == "dismissed":
            return _Obstacle.DECIDED
        cleanup = self._cleanups.get(proposal_id)
        fresh = cleanup.finding if cleanup else dict(self._at_head).get(proposal_id)
        if proposal is None or fresh is None:
            # No survey finds what a juror flagged, and a finding in a moved file may go unrecognised.
            flagged = proposal and proposal.finding.candidate.kind == Kind.SEMANTIC
            unrecognised = any(
                known_as is None and site.path in paths
                for known_as, finding in self._at_head
                for site in finding.candidate.sites
            )
            may_hold = (flagged or unrecognised) and not self._head_was_swept
            return _Obstacle.UNSWEPT if may_hold else _Obstacle.OUTDATED
        if fresh.refutations or (fresh.patch and not fresh.patch.check.passed and not cleanup):
            return _Obstacle.OUTDATED
        has_run = any(refutation.rule == RAN_RULE for refutation in proposal.finding.refutations)
        if has_run and proposal.finding.evidence_hash == fresh.evidence_hash:
            return _Obstacle.DECIDED
        if not _describes(proposal, fresh):
            return _Obstacle.UNSWEPT
        if not cleanup:
            return _Obstacle.OUTDATED
        return _Obstacle.DECIDED if proposal.held_by in _REFUSALS else _Obstacle.UNREVIEWED

    @cached_property
    def _at_head(self) -> list[tuple[str | None, Finding]]:
        """Return each finding at HEAD, after its id if the backlog knows it."""
        findings = self._survey.analysis.findings
        return list(zip(identify(self._db, findings), findings, strict=True))

    @cached_property
    def _head_was_swept(self) -> bool:
        files = self._survey.snapshot.files
        swept = {path: row["digest"] for path, row in load_files(self._db).items()}
        return swept == {path: file.digest for path, file in files.items() if file.is_python}


def _describes(proposal: Proposal, fresh: Finding) -> bool:
    """Whether the backlog has the same code as HEAD, the same patch, and no objection that HEAD lacks."""
    stored = proposal.finding
    if proposal.status == "gone" or proposal.held_by == "unverified":
        return False
    if stored.evidence_hash != fresh.evidence_hash or stored.refutations:
        return False
    if proposal.written or not fresh.patch:  # There is no codemod's patch to compare.
        return True
    return (
        stored.patch is not None
        and stored.patch.check.passed
        and patch_digest(stored.patch) == patch_digest(fresh.patch)
        and not new_doubts(stored.patch.check, doubt_keys(fresh.patch.check))
    )
