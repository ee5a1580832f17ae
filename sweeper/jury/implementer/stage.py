"""Which proposals the implementer works on, and the record of each attempt."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

import msgspec

from sweeper.jury.docket import can_show
from sweeper.jury.implementer.attempt import Attempt
from sweeper.jury.implementer.naming import made_up_names
from sweeper.jury.implementer.writing import MOST_SITE_LINES, site_lines
from sweeper.jury.ledger import NoAnswer, OutOfBudget
from sweeper.jury.provider import CallOutcome
from sweeper.jury.roster import Roster, SeatedModel
from sweeper.jury.trial import Jury
from sweeper.kinds import analyzer_of
from sweeper.progress import Progress
from sweeper.records import SUBMITTED
from sweeper.store.council import Implementation, attempted, load_last_words, record_implementation
from sweeper.store.database import Database
from sweeper.store.findings import digest
from sweeper.store.patches import patch_digest
from sweeper.store.proposals import Proposal, load_proposals
from sweeper.store.tasks import open_tasks
from sweeper.survey import Survey

Work = Callable[[Attempt], Awaitable[Implementation]]


class Implementer:
    def __init__(self, db: Database, run: int, survey: Survey, jury: Jury) -> None:
        assert jury.roster.implementer
        self.writer = jury.roster.implementer
        self.reviewers = replace(jury, roster=_without(jury.roster, self.writer))
        self._db = db
        self._run = run
        self._survey = survey

    def obstacle(self, proposal: Proposal) -> str:
        """Say why the implementer may not work on a proposal. Empty if it may."""
        finding = proposal.finding
        candidate, patch = finding.candidate, finding.patch
        if not self.reviewers.roster.jurors:
            return f"no model but {self.writer.model} could review it. Add one"
        if patch and patch.model == SUBMITTED and proposal.check_passed:
            return f"a patch was submitted for it. `sweeper submit {proposal.id} --withdraw` takes that back"
        if candidate.variant in analyzer_of(candidate.kind).manual_variants:
            return "only a person can tell whether that code may go"
        if site_lines(candidate) > MOST_SITE_LINES:
            return f"its sites have over {MOST_SITE_LINES} lines"
        if not can_show(finding, self.reviewers.workspace):
            return "it touches a file that no model may see"
        # A proposal outlives a sweep that could not parse its file, and its lines may have moved.
        is_read = all(site.path in self._survey.project.modules for site in candidate.sites)
        if not is_read or self._survey.examine(candidate).site_hashes != finding.site_hashes:
            return "its code has changed, or could not be read"
        return ""

    def basis(self, proposal: Proposal, work: Work) -> str:
        """Return a digest of what an attempt depends on: a draft for its names, or else the sites' files."""
        patch, files = proposal.finding.patch, self._survey.snapshot.files
        if work is Attempt.name and patch:
            return digest([self.writer.model, patch_digest(patch)])
        paths = dict.fromkeys(site.path for site in proposal.finding.candidate.sites)
        return digest([self.writer.model, *(files[path].digest for path in paths)])

    def attempt(self, proposal: Proposal) -> Attempt:
        return Attempt(self._db, self._run, self._survey, self.reviewers, self.writer, proposal)

    async def work_on(self, proposal: Proposal, work: Work) -> Implementation:
        """Make and record one attempt. Raises NoAnswer if another run could finish it."""
        calls = self.reviewers.client.calls
        before = len(calls)
        try:
            result = await work(self.attempt(proposal))
        except NoAnswer as failure:
            # A failure that was paid for would be paid for again every night.
            paid = any(call.charged_tokens and call.outcome != CallOutcome.OK for call in calls[before:])
            if isinstance(failure, OutOfBudget) or not paid:
                raise
            result = Implementation("failed", str(failure))
        result = msgspec.structs.replace(result, tokens=sum(call.charged_tokens for call in calls[before:]))
        basis = self.basis(proposal, work)
        record_implementation(self._db, self._run, proposal.id, basis, self.writer.model, result)
        return result

    def waiting(self, is_wanted: Callable[[Proposal], bool], work: Work) -> list[Proposal]:
        """Return the wanted tasks within the sweep's scope that have had no such attempt, best first."""
        done, in_scope = set(attempted(self._db)), self._survey.snapshot.in_scope
        return [
            proposal
            for proposal in load_proposals(self._db, ["open"], ids=_open_ids(self._db))
            if is_wanted(proposal)
            and not (proposal.finding.patch and proposal.finding.patch.by_model and proposal.check_passed)
            and any(in_scope(site.path) for site in proposal.finding.candidate.sites)
            and not self.obstacle(proposal)
            and (proposal.id, self.basis(proposal, work)) not in done
        ]

    async def work_through(
        self, proposals: Sequence[Proposal], work: Work, stage: str, progress: Progress
    ) -> int:
        """Work on each proposal while the budget lasts, and return how many got a patch or a name."""
        if not proposals:
            return 0
        stored, bugs, unfinished, cause = 0, 0, len(proposals), ""
        still_open = {proposal.id for proposal in proposals}
        with progress.stage(stage, len(proposals)) as advance:
            for proposal in proposals:
                try:
                    if proposal.id in still_open:
                        outcome = (await self.work_on(proposal, work)).outcome
                        stored += outcome in ("accepted", "named")
                        bugs += outcome == "bug"
                        # Of two patches for the same lines, only one could ship.
                        still_open = _open_ids(self._db) if outcome == "accepted" else still_open
                    unfinished -= 1
                except NoAnswer as failure:
                    cause = str(failure)
                    if isinstance(failure, OutOfBudget):
                        break
                advance(1)
        if bugs:
            progress.note(
                f"The implementer's work showed {bugs:,} to be probable bugs. See `sweeper triage`."
            )
        if unfinished:
            progress.note(
                f"The implementer left {unfinished} of {len(proposals)} proposals for next time: {cause}"
            )
        return stored


async def name_drafts(db: Database, run: int, survey: Survey, jury: Jury, progress: Progress) -> int:
    """Name the sound drafts that await the jury, so that it votes on what would ship. Returns how many."""

    def is_wanted(proposal: Proposal) -> bool:
        return proposal.ruling is None and bool(made_up_names(proposal.finding))

    implementer = Implementer(db, run, survey, jury)
    waiting = implementer.waiting(is_wanted, Attempt.name)
    return await implementer.work_through(waiting, Attempt.name, "name", progress)


async def implement_upheld(db: Database, run: int, survey: Survey, jury: Jury, progress: Progress) -> int:
    """Write patches for the wanted proposals that have none which can ship. Returns how many were stored."""
    undecided = load_last_words(db, "council") if jury.settings.jury.councils else {}

    def is_wanted(proposal: Proposal) -> bool:
        has_yes = proposal.approved or proposal.ruling in ("upheld", "rework")
        return has_yes and proposal.id not in undecided

    implementer = Implementer(db, run, survey, jury)
    if not implementer.reviewers.roster.jurors:
        model = implementer.writer.model
        progress.note(f"The implementer wrote nothing: no model but {model} could review it. Add one.")
        return 0
    waiting = implementer.waiting(is_wanted, Attempt.write)
    return await implementer.work_through(waiting, Attempt.write, "implement", progress)


def _open_ids(db: Database) -> set[str]:
    return {row["id"] for row in open_tasks(db, (), "")}


def _without(roster: Roster, writer: SeatedModel) -> Roster:
    """The seats of other models. The judge stands in for a panel that has none."""

    def is_other(member: SeatedModel) -> bool:
        return member.model.rpartition("/")[2].lower() != writer.model.rpartition("/")[2].lower()

    jurors = tuple(filter(is_other, roster.jurors))
    judge = roster.judge if roster.judge and is_other(roster.judge) else None
    if judge and not jurors:
        return replace(roster, jurors=(judge,), judge=None)
    return replace(roster, jurors=jurors, judge=judge)
