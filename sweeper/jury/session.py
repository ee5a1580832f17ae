"""A night's review: the backlog, high-churn files, what jurors raised, councils and the implementer."""

import asyncio
from collections import Counter, deque
from collections.abc import Awaitable, Callable

from msgspec import Struct

from sweeper.engine import Engine
from sweeper.jury.client import Client, Reservation
from sweeper.jury.consult import consult
from sweeper.jury.implementer import implement_upheld
from sweeper.jury.ledger import NoAnswer, OutOfBudget
from sweeper.jury.queue import Docket, Queue, by_claim
from sweeper.jury.replies import Raised
from sweeper.jury.results import ReviewResults
from sweeper.jury.roster import SeatedModel, seat_roster
from sweeper.jury.semantic import files_to_read, overlaps, reading_prompt, to_candidate
from sweeper.jury.trial import Jury
from sweeper.jury.workspace import Workspace
from sweeper.progress import Progress
from sweeper.store.database import Database, cache_dir
from sweeper.store.jury import record_calls
from sweeper.store.sweeps import record_findings
from sweeper.survey import Survey
from sweeper_analyzers.candidates import Kind

# After so many proposals in a row that were too big for what is left, a smaller one is not worth seeking.
_REFUSALS_TO_STOP = 25
_AWKWARD_PROPOSALS = 2
_WITHHELD = "it touches a file that no model may see"

SettlePlans = Callable[[Database, int, Survey, Jury, Progress], Awaitable[None]]


class JuryReport(Struct, frozen=True, kw_only=True):
    """Counts for this run alone."""

    upheld: int
    sent_back: int
    refuted: int
    escalated: int
    deferred: int
    raised: int
    patches: int
    tokens: int
    failure: str | None
    """Why the jury could not sit, if it could not."""

    @property
    def reviewed(self) -> int:
        return self.upheld + self.sent_back + self.refuted + self.escalated

    def describe(self) -> str:
        """Say in a few sentences what the jury ruled, raised and patched."""
        ruled = f"The jury upheld {self.upheld:,}, refuted {self.refuted:,} and escalated {self.escalated:,}."
        return (
            (ruled if self.reviewed else "")
            + (f" It kept {self.sent_back:,} more, but not their patches." if self.sent_back else "")
            + (f" Jurors raised {self.raised:,}." if self.raised else "")
            + (f" The implementer patched {self.patches:,}." if self.patches else "")
        ).strip()


def review_backlog(
    db: Database, run: int, survey: Survey, engine: Engine, progress: Progress, settle_plans: SettlePlans
) -> JuryReport:
    settings = survey.settings
    client = Client(settings, engine, cache_dir(db.path), run)
    jury = Jury(client, seat_roster(settings), settings, Workspace.of(survey.snapshot), remembers=True)
    return asyncio.run(_Session(db, run, survey, jury, progress).hold(settle_plans))


class _Session:
    def __init__(self, db: Database, run: int, survey: Survey, jury: Jury, progress: Progress) -> None:
        self._db = db
        self._run = run
        self._survey = survey
        self._jury = jury
        self._progress = progress
        self._results = ReviewResults()
        self._raised: list[tuple[str, Raised]] = []

    async def hold(self, settle_plans: SettlePlans) -> JuryReport:
        """Run the jury's stages (review, explore, settle plans, implement), and store the results."""
        client, results = self._jury.client, self._results
        shares = self._survey.settings.budget.shares
        with client.ledger.keeping(shares.implementer if self._jury.roster.implementer else 0):
            await self._review("jury")
            if not any(isinstance(failure, OutOfBudget) for failure in results.deferred.values()):
                await self._explore()
            if raised := self._record_raised():
                # What jurors raise in this pass is dropped, or a night might never end.
                await self._review("jury, on what was raised")
            results.save(self._db, self._run, self._jury.roster)
            await settle_plans(self._db, self._run, self._survey, self._jury, self._progress)
        patches = 0
        if self._jury.roster.implementer:
            patches = await implement_upheld(self._db, self._run, self._survey, self._jury, self._progress)
        record_calls(self._db, self._run, client.calls)
        client.cache.prune()
        for note in (*(f"Stopped asking {why}." for why in client.stopped.values()), *results.notes()):
            self._progress.note(note)
        report = JuryReport(
            upheld=results.outcomes["upheld"],
            sent_back=results.outcomes["rework"],
            refuted=results.outcomes["refuted"],
            escalated=results.outcomes["escalated"],
            deferred=len(results.deferred),
            raised=raised,
            patches=patches,
            tokens=client.ledger.spent.tokens,
            failure=self._failure(),
        )
        if report.reviewed or report.raised or report.patches:
            self._progress.note(report.describe())
        return report

    def _failure(self) -> str | None:
        """Say why the jury could not sit, if it could not.

        A few awkward proposals, or one lost juror of several, are no failure of the jury.
        """
        roster, failing, results = self._jury.roster, self._jury.client.failing, self._results
        faults = Counter(
            str(failure)
            for failure in results.deferred.values()
            if not isinstance(failure, OutOfBudget) and str(failure) != _WITHHELD
        )
        working = sum(juror.name not in failing for juror in roster.jurors)
        lacks_seats = working < roster.quorum(len(roster.jurors)) or (
            roster.judge and roster.judge.name in failing
        )
        failed_trials = [
            decision.failure for _, decision in results.decisions if str(decision.failure) in faults
        ]
        ruled_on_nothing = not results.outcomes and len(failed_trials) > _AWKWARD_PROPOSALS
        if not faults or not (lacks_seats or ruled_on_nothing):
            return None
        return (
            f"The jury could not sit, and left {faults.total():,} unreviewed: {faults.most_common(1)[0][0]}."
            " The findings are saved. Check the seats with `sweeper doctor`."
        )

    async def _review(self, stage: str) -> None:
        """Try the queued proposals in order, and defer those that are withheld or over budget."""
        queue = Queue(self._db, self._survey, self._jury.workspace, self._results.tried)
        for proposal in queue.withheld:
            self._results.deferred[proposal.id] = NoAnswer(_WITHHELD)
        if not queue.proposals:
            return
        with self._progress.stage(stage, len(queue.proposals)) as advance:
            try:
                async with asyncio.TaskGroup() as trials:
                    refusal = await self._admit_in_order(queue, trials, advance)
            except ExceptionGroup as group:
                raise group.exceptions[0] from None
            if refusal:
                left = {proposal.id for proposal in queue.proposals} - self._results.tried
                self._results.deferred |= dict.fromkeys(left, refusal)

    async def _admit_in_order(
        self, queue: Queue, trials: asyncio.TaskGroup, advance: Callable[[int], None]
    ) -> NoAnswer | None:
        """Starts each docket's trial once there is room for it. Returns the reason if it stops early."""
        # Enough to keep every provider busy while some panels are between calls.
        places = asyncio.Semaphore(4 * self._jury.client.concurrency)
        refusals = 0
        for whole in queue.dockets(self._jury.roster):
            parts = deque([whole])
            while parts:
                docket = parts.popleft()
                await places.acquire()
                try:
                    reservation = await self._jury.admit([case for _, case in by_claim(docket)])
                except NoAnswer as refusal:
                    places.release()
                    if isinstance(refusal, OutOfBudget) and len(docket) > 1:
                        half = len(docket) // 2
                        parts.extendleft([docket[half:], docket[:half]])
                        continue
                    self._results.deferred |= {proposal.id: refusal for proposal, _ in docket}
                    refusals += 1
                    if refusals == _REFUSALS_TO_STOP and not docket[0][1].authors:
                        return refusal
                else:
                    refusals = 0
                    trial = trials.create_task(self._try(by_claim(docket), reservation, advance))
                    trial.add_done_callback(lambda _: places.release())
        return None

    async def _try(self, docket: Docket, reservation: Reservation, advance: Callable[[int], None]) -> None:
        with reservation:
            trial = await self._jury.try_cases([case for _, case in docket], reservation)
        for (proposal, _), decision in zip(docket, trial.decisions, strict=True):
            self._results.add(proposal, decision)
        self._raised += trial.raised
        advance(len(docket))

    async def _explore(self) -> None:
        """Have jurors read files for debt that no analyzer finds.

        One juror reads each file, which leaves the others free to vote on what it raises.
        """
        jury, snapshot, settings = self._jury, self._survey.snapshot, self._survey.settings
        readers = [juror for juror in jury.roster.jurors if juror.name not in jury.client.stopped]
        paths = files_to_read(self._db, self._survey, jury.workspace) if readers else []

        async def read(path: str, juror: SeatedModel) -> NoAnswer | None:
            prompt = reading_prompt(juror, path, jury.workspace, settings)
            try:
                reply, _ = await consult(
                    jury.client, juror, prompt, jury.workspace, settings.jury.lookup_turns
                )
                self._raised += [(juror.name, raised) for raised in reply.raised[:3]]
            except NoAnswer as failure:
                # A file that a working seat could not answer on is not worth paying for every night.
                if isinstance(failure, OutOfBudget) or juror.name in jury.client.stopped:
                    return failure
            finally:
                advance(1)
            reading = {"path": path, "file_digest": snapshot.files[path].digest, "juror": juror.name}
            self._db.insert(
                "readings", [{"run_id": self._run, "snapshot_digest": snapshot.digest, **reading}]
            )
            return None

        if paths:
            with self._progress.stage("explore", len(paths)) as advance:
                reads = (read(path, readers[index % len(readers)]) for index, path in enumerate(paths))
                failures = [failure for failure in await asyncio.gather(*reads) if failure]
            if failures:
                self._progress.note(
                    f"{len(failures)} of {len(paths)} high-churn files went unread: {failures[0]}."
                )

    def _record_raised(self) -> int:
        """Store the new, in-scope findings that jurors raised, and return how many there are."""
        if Kind.SEMANTIC in self._survey.settings.analysis.disable:
            return 0
        snapshot = self._survey.snapshot
        known = [site for finding in self._survey.analysis.findings for site in finding.candidate.sites]
        findings, authors = [], []
        for author, raised in sorted(self._raised, key=lambda pair: (pair[1].model_dump_json(), pair[0])):
            candidate = to_candidate(raised, self._jury.workspace)
            if candidate is None or not any(snapshot.in_scope(site.path) for site in candidate.sites):
                continue
            if not all(overlaps(site, known) for site in candidate.sites):
                known += candidate.sites
                findings.append(self._survey.examine(candidate))
                authors.append(author)
        if findings:
            ids = record_findings(self._db, self._run, snapshot, findings)
            rows = zip(ids, authors, strict=True)
            self._db.insert(
                "authors", [{"run_id": self._run, "proposal_id": key, "juror": by} for key, by in rows]
            )
        return len(findings)
