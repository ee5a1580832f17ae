"""The implementer's work on one proposal: name or write, check, mend, and have other models review."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import msgspec

from sweeper.errors import SweeperError
from sweeper.jury.client import Prompt, assistant, user
from sweeper.jury.consult import consult
from sweeper.jury.docket import build_case, text_masker
from sweeper.jury.implementer.edits import apply_edits
from sweeper.jury.implementer.naming import Names, made_up_names, naming_prompt
from sweeper.jury.implementer.writing import Reply, faults_of, writing_prompt
from sweeper.jury.judge import as_bug
from sweeper.jury.ledger import NoAnswer
from sweeper.jury.quotes import is_quoted
from sweeper.jury.results import ReviewResults
from sweeper.jury.roster import SeatedModel
from sweeper.jury.trial import CaseResult, Jury
from sweeper.jury.workspace import one_line
from sweeper.records import ChangeSet, Finding, Patch
from sweeper.store.council import Implementation, load_plans
from sweeper.store.database import Database
from sweeper.store.jury import load_authors, load_sent_back
from sweeper.store.model_patches import record_patch
from sweeper.store.patches import doubt_keys
from sweeper.store.proposals import Proposal
from sweeper.survey import Survey
from sweeper.tasks.naming import name_draft
from sweeper.tasks.task import describe_task
from sweeper_analyzers.candidates import Declined

_MOST_DRAFTS = 4
_MOST_REVIEWS = 2
_MOST_NAMINGS = 2
_AGAIN = "Give all your edits and imports again, against the lines first shown."
_DOUBTED = (
    "The verifier could not show that behaviour stays, so the patch would wait for a person:\n{doubts}\n"
    "Mend what you can without making the code worse. {again} Give none to keep the patch as it is."
)
_REVIEW_CLAIM = (
    "A model wrote this patch. Vote on the patch, and check every line. If the copies differ by a slip,"
    " vote bug, whether the patch evens it out or keeps it."
)


class _Checked(NamedTuple):
    patch: Patch
    after: ChangeSet


@dataclass
class Attempt:
    """Its methods raise NoAnswer where the work is unfinished. The replies so far are cached."""

    db: Database
    run: int
    survey: Survey
    reviewers: Jury
    writer: SeatedModel
    proposal: Proposal
    _drafts: int = field(default=0, init=False)
    _prompt: Prompt[Reply] = field(init=False)
    """The conversation so far."""

    async def name(self) -> Implementation:
        """Store the draft under the names that the implementer chooses. No vote is taken on it here."""
        finding, jury = self.proposal.finding, self.reviewers
        prompt, fault = naming_prompt(finding, jury.workspace, self._objection), ""
        for _ in range(_MOST_NAMINGS):
            reply = await jury.client.ask(self.writer, prompt)
            if slip := self._report_slip(reply):
                return slip
            chosen = {name.old: name.new for name in reply.names if name.old != name.new}
            if not (pairs := [f"{old}={chosen[old]}" for old in made_up_names(finding) if old in chosen]):
                return Implementation("declined", f"It kept the draft's names. {self._said(reply)}")
            try:
                patch = name_draft(self.db, self.run, self.survey, self.proposal, pairs)
            except SweeperError as error:
                fault = one_line(str(error), 600)
                prompt = prompt.then(assistant(reply.model_dump_json()), user(f"Refused: {fault}"))
            else:
                return Implementation("named", f"{', '.join(pairs)}. {self._said(reply)}", patch.diff)
        return Implementation("failed", fault)

    async def write(self) -> Implementation:
        """Have the implementer write a patch, and store it if it passes the rules and its review."""
        finding, jury = self.proposal.finding, self.reviewers
        # A patch that nobody could then review would be wasted, so this asks for room and gives it back.
        with await jury.admit([build_case(finding, jury.workspace, self._authors)]):
            pass
        texts = {site.path: "\n".join(jury.workspace.lines(site.path)) for site in finding.candidate.sites}
        task = describe_task(self.db, self.proposal, texts, jury.settings)
        plans = [f"- {one_line(plan, 3000)}" for plan in load_plans(self.db, self.proposal.id)]
        self._prompt = writing_prompt(task, finding, plans, self.survey, jury.workspace)

        objection = self._objection
        sent_back = [finding.patch.diff] if objection and finding.patch else []
        result = None
        for _ in range(_MOST_REVIEWS):
            written = await self._draft(sent_back)
            if isinstance(written, Implementation):
                return result if result and written.outcome != "bug" else written
            decision = await self.review(written.patch, objection)
            result = self._settle(written, decision)
            if not (decision.ruling and decision.ruling.outcome == "rework") or self._drafts == _MOST_DRAFTS:
                break
            objection = result.reason
            sent_back.append(written.patch.diff)
            self._prompt = self._prompt.then(user(f"Reviewers sent it back: {objection}\n{_AGAIN}"))
        assert result
        return result

    async def review(self, patch: Patch, objection: str = "") -> CaseResult:
        """Put a patch to the models other than its writer, and return their decision, which has a ruling."""
        jury = self.reviewers
        case = build_case(self._with(patch), jury.workspace, self._authors)
        if patch.by_model:
            earlier = f" An earlier patch was sent back: {one_line(objection, 600)}" if objection else ""
            case = replace(case, claim=f"{case.claim} {_REVIEW_CLAIM}{earlier}")
        with await jury.admit([case]) as reservation:
            [decision] = (await jury.try_cases([case], reservation)).decisions
        if decision.ruling is None:
            raise decision.failure or NoAnswer("no ruling")
        return decision

    def record(self, patch: Patch | None, decision: CaseResult) -> None:
        """Store the votes and the ruling on a patch, as those of a night's review are."""
        results = ReviewResults()
        results.add(msgspec.structs.replace(self.proposal, finding=self._with(patch)), decision)
        results.save(self.db, self.run, self.reviewers.roster)

    async def _draft(self, sent_back: list[str]) -> _Checked | Implementation:
        """Ask for edits until the verifier has no doubts or no progress is made.

        Returns the patch with the fewest doubts that passes the rules, or else why there is none.
        """
        jury = self.reviewers
        best: _Checked | None = None
        failure = Implementation("failed", "It had no tries left.")
        while self._drafts < _MOST_DRAFTS:
            self._drafts += 1
            turns = jury.settings.jury.lookup_turns
            reply, seen = await consult(jury.client, self.writer, self._prompt, jury.workspace, turns)
            if slip := self._report_slip(reply):
                return slip
            if not reply.edits:
                return best or Implementation("declined", self._said(reply))
            # The next draft may need what was looked up for this one.
            looked_up = [user(f"You looked up:\n{seen}")] if seen else []
            self._prompt = self._prompt.then(*looked_up, assistant(reply.model_dump_json()))
            checked = self._check(reply, sent_back)
            if isinstance(checked, Implementation):
                if checked.reason == failure.reason:
                    break
                failure, message = checked, f"Refused: {checked.reason}\n{_AGAIN}"
            else:
                verification = checked.patch.check.verification
                if best and doubt_keys(checked.patch.check) >= doubt_keys(best.patch.check):
                    break
                if not best or len(verification.doubts) <= len(best.patch.check.verification.doubts):
                    best = checked
                if not verification.doubts or verification.only_removes:
                    break
                doubts = faults_of(self._with(checked.patch), jury.workspace)
                message = _DOUBTED.format(doubts=doubts, again=_AGAIN)
            self._prompt = self._prompt.then(user(message))
        return best or failure

    def _check(self, reply: Reply, sent_back: list[str]) -> _Checked | Implementation:
        """Apply a reply's edits, and return the patch if it passes the rules, or else the failure."""
        finding, workspace = self.proposal.finding, self.reviewers.workspace
        try:
            after = apply_edits(reply.edits, reply.imports, self.survey, workspace)
        except Declined as declined:
            return Implementation("failed", text_masker(finding, workspace)(str(declined)))
        patch = self.survey.patch(finding.candidate, after, self.writer.model)
        if patch.diff in sent_back:
            return Implementation("failed", "This is the patch that was sent back.", patch.diff)
        if not patch.check.passed:
            return Implementation("failed", faults_of(self._with(patch), workspace), patch.diff)
        return _Checked(patch, after)

    def _settle(self, written: _Checked, decision: CaseResult) -> Implementation:
        """Store a patch that its review upheld. Of one that it did not, only a bug is news of the code."""
        patch, ruling = written.patch, decision.ruling
        assert ruling
        if ruling.probable_bug:
            self.record(patch, decision)
            return Implementation("bug", ruling.reason, patch.diff, decision.trail)
        if ruling.outcome != "upheld":
            return Implementation("rejected", ruling.reason, patch.diff, decision.trail)
        evidence_hash, read = self.proposal.finding.evidence_hash, self.survey.original
        record_patch(
            self.db, self.run, self.proposal.id, evidence_hash, patch, written.after, decision.answers, read
        )
        self.record(patch, decision)
        return Implementation("accepted", ruling.reason, patch.diff, decision.trail)

    def _report_slip(self, reply: Reply | Names) -> Implementation | None:
        """Stop at a reply that sees a slip. If its quote is real, escalate the proposal as a bug."""
        if not reply.slip.strip():
            return None
        workspace = self.reviewers.workspace
        finding = self.proposal.finding
        lines = (
            line
            for site in finding.candidate.sites
            for line in workspace.lines(site.path)[site.start_line - 1 : site.end_line]
        )
        case = build_case(finding, workspace)
        if not is_quoted(reply.slip, "\n".join([*lines, case.diff])):
            return Implementation("declined", f"It saw a slip, but quoted no line of it. {self._said(reply)}")
        ruling = replace(as_bug(f"{self._said(reply)} `{one_line(reply.slip)}`"), judge=self.writer.model)
        self.record(finding.patch, CaseResult(case, quorum=0, ruling=ruling))
        return Implementation("bug", ruling.reason)

    def _said(self, reply: Reply | Names) -> str:
        safe = text_masker(self.proposal.finding, self.reviewers.workspace)
        return one_line(safe(reply.explanation), 600)

    def _with(self, patch: Patch | None) -> Finding:
        return msgspec.structs.replace(self.proposal.finding, patch=patch)

    @property
    def _objection(self) -> str:
        return load_sent_back(self.db).get(self.proposal.id, "")

    @property
    def _authors(self) -> frozenset[str] | None:
        return load_authors(self.db).get(self.proposal.id)
