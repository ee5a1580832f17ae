"""Write, check, review. A patch is stored for shipping only when all three succeed."""

from dataclasses import dataclass, replace

import msgspec

from sweeper.jury.client import assistant, user
from sweeper.jury.consult import consult
from sweeper.jury.docket import build_case
from sweeper.jury.implementer.edits import apply_edits
from sweeper.jury.implementer.writing import (
    MOST_SITE_LINES,
    site_lines,
    writing_prompt,
)
from sweeper.jury.ledger import NoAnswer, OutOfBudget
from sweeper.jury.provider import CallOutcome
from sweeper.jury.roster import Roster, SeatedModel
from sweeper.jury.trial import Jury
from sweeper.jury.workspace import one_line
from sweeper.kinds import analyzer_of
from sweeper.masking import mask, mask_file
from sweeper.progress import Progress
from sweeper.records import Patch
from sweeper.rules.diff_check import promised_paths
from sweeper.store.council import Implementation, attempted, load_last_words, record_implementation
from sweeper.store.database import Database
from sweeper.store.findings import digest, record_check
from sweeper.store.jury import load_authors, load_sent_back
from sweeper.store.model_patches import record_patch
from sweeper.store.proposals import Proposal, load_proposals
from sweeper.survey import Survey
from sweeper_analyzers.candidates import Declined

_DRAFTS = 2


async def implement_upheld(db: Database, run: int, survey: Survey, jury: Jury, progress: Progress) -> int:
    """Have the implementer patch upheld proposals while the budget lasts, and return how many patches were
    accepted.
    """
    writer = jury.roster.implementer
    assert writer
    reviewers = _without(jury.roster, writer)
    if not reviewers.jurors:
        progress.note(f"The implementer wrote nothing: no model but {writer.model} could review it. Add one.")
        return 0
    implementer = _Implementer(
        db,
        run,
        survey,
        replace(jury, roster=reviewers),
        writer,
        load_authors(db),
        load_last_words(db, "plan"),
        load_sent_back(db),
    )
    done = attempted(db)
    undecided = load_last_words(db, "council") if jury.settings.jury.councils else {}
    waiting = [
        (proposal, basis)
        for proposal in load_proposals(db, ["open"])
        if proposal.id not in undecided
        and implementer.can_take(proposal)
        and (proposal.id, basis := implementer.basis(proposal)) not in done
    ]
    if not waiting:
        return 0
    accepted, unfinished, cause = 0, len(waiting), ""
    with progress.stage("implement", len(waiting)) as advance:
        for proposal, basis in waiting:
            try:
                result = await implementer.implement(proposal)
            except NoAnswer as failure:
                cause = str(failure)
                if isinstance(failure, OutOfBudget):
                    break
            else:
                record_implementation(db, run, proposal.id, basis, writer.model, result)
                accepted += result.outcome == "accepted"
                unfinished -= 1
            advance(1)
    if unfinished:
        progress.note(f"The implementer left {unfinished} of {len(waiting)} proposals for next time: {cause}")
    return accepted


def _without(roster: Roster, writer: SeatedModel) -> Roster:
    """The seats of other models. The judge stands in for a panel that has none."""

    def is_other(member: SeatedModel) -> bool:
        return member.model.rpartition("/")[2].lower() != writer.model.rpartition("/")[2].lower()

    jurors = tuple(filter(is_other, roster.jurors))
    judge = roster.judge if roster.judge and is_other(roster.judge) else None
    if judge and not jurors:
        return replace(roster, jurors=(judge,), judge=None)
    return replace(roster, jurors=jurors, judge=judge)


@dataclass(frozen=True)
class _Implementer:
    db: Database
    run: int
    survey: Survey
    reviewers: Jury
    writer: SeatedModel
    authors: dict[str, frozenset[str]]
    plans: dict[str, str]
    sent_back: dict[str, str]

    def can_take(self, proposal: Proposal) -> bool:
        """Whether the proposal needs a patch, and the implementer may write one for it."""
        finding = proposal.finding
        candidate = finding.candidate
        lacks_patch = proposal.ruling == "upheld" and not (finding.patch and finding.patch.check.passed)
        is_sent_back = proposal.ruling == "rework" and not (finding.patch and finding.patch.model)
        return (
            (lacks_patch or is_sent_back)
            and not candidate.probable_bug
            and candidate.variant not in analyzer_of(candidate.kind).manual_variants
            and site_lines(candidate) <= MOST_SITE_LINES
            and any(self.survey.snapshot.in_scope(site.path) for site in candidate.sites)
            and all(path in self.reviewers.workspace for path in promised_paths(candidate))
            # A proposal outlives a sweep that could not parse its file, and its lines may have moved.
            and self.survey.examine(candidate).site_hashes == finding.site_hashes
        )

    def basis(self, proposal: Proposal) -> str:
        files = self.survey.snapshot.files
        return digest(
            [self.writer.model, *(files[p].digest for p in promised_paths(proposal.finding.candidate))]
        )

    async def implement(self, proposal: Proposal) -> Implementation:
        """Raises NoAnswer where the work is unfinished. Its replies so far are cached."""
        calls = self.reviewers.client.calls
        before = len(calls)
        try:
            return await self._write(proposal)
        except NoAnswer as failure:
            # A failure that was paid for would be paid for again every night.
            paid = any(call.charged_tokens and call.outcome != CallOutcome.OK for call in calls[before:])
            if isinstance(failure, OutOfBudget) or not paid:
                raise
            return Implementation("failed", str(failure))

    async def _write(self, proposal: Proposal) -> Implementation:
        """Have the implementer draft a patch, retrying if it is refused, then have the jury review it."""
        jury, finding = self.reviewers, proposal.finding
        if faults := self.sent_back.get(proposal.id):
            finding = msgspec.structs.replace(finding, declined=f"reviewers sent its patch back. {faults}")
        prompt = writing_prompt(finding, jury.workspace, jury.settings, self.plans.get(proposal.id))
        case = build_case(finding, jury.workspace, self.authors.get(proposal.id))
        # A patch that nobody could then review would be wasted, so this asks for room and gives it back.
        with await jury.admit([case]):
            pass
        patch, fault = None, ""
        for _ in range(_DRAFTS):
            draft, _ = await consult(
                jury.client, self.writer, prompt, jury.workspace, jury.settings.jury.lookup_turns
            )
            if not draft.edits:
                return Implementation("declined", one_line(mask(draft.explanation), 600))
            try:
                after = apply_edits(
                    draft.edits, promised_paths(finding.candidate), self.survey.snapshot, jury.workspace
                )
            except Declined as declined:
                fault = str(declined)
            else:
                patch = self.survey.patch(finding.candidate, after, self.writer.model)
                if proposal.id in self.sent_back and finding.patch and patch.diff == finding.patch.diff:
                    return Implementation("failed", "It wrote the patch that was sent back.", patch.diff)
                if patch.check.passed:
                    return await self._review(proposal, patch, after)
                record_check(self.db, self.run, proposal.id, finding.evidence_hash, "model", patch.check)
                fault = "; ".join(
                    f"rule {int(violation.rule)}: {violation.evidence}"
                    for violation in patch.check.violations
                )
            again = (
                f"Refused: {one_line(fault, 1000)}\nGive all your edits again, against the lines first shown."
            )
            prompt = prompt.then(assistant(draft.model_dump_json()), user(again))
        return Implementation("failed", one_line(fault, 1000), patch.diff if patch else None)

    async def _review(self, proposal: Proposal, patch: Patch, after: dict[str, bytes]) -> Implementation:
        """Put a model-written patch to the jury, and store it as the proposal's patch if upheld."""
        jury, finding = self.reviewers, proposal.finding
        case = build_case(
            msgspec.structs.replace(finding, patch=patch), jury.workspace, self.authors.get(proposal.id)
        )
        # A listing leaves out what a codemod can be trusted with. Here every changed line must be seen.
        whole = f"{case.whole}\nThe whole patch:\n{mask_file('patch.diff', case.diff)}"
        claim = f"{case.claim} A model wrote this patch. Vote on the patch, and check every line."
        if faults := self.sent_back.get(proposal.id):
            claim += f" An earlier patch was sent back: {one_line(faults, 600)}"
        case = replace(case, claim=claim, exhibits=whole, whole=whole)
        with await jury.admit([case]) as reservation:
            [decision] = (await jury.try_cases([case], reservation)).decisions
        if decision.ruling is None:
            raise decision.failure or NoAnswer("no ruling")
        if decision.ruling.outcome != "upheld":
            record_check(self.db, self.run, proposal.id, finding.evidence_hash, "model", patch.check)
            return Implementation("rejected", decision.ruling.reason, patch.diff, decision.trail)
        record_patch(
            self.db,
            self.run,
            proposal.id,
            finding.evidence_hash,
            patch,
            after,
            decision.answers,
            self.survey.original,
        )
        return Implementation("accepted", decision.ruling.reason, patch.diff, decision.trail)
