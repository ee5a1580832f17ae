"""A night's review: file readings, votes on the backlog and on what was raised, councils, the implementer."""

import asyncio
from collections import Counter, deque
from collections.abc import Awaitable, Callable

from msgspec import Struct

from sweeper.engine import Engine
from sweeper.jury.client import Client, Reservation
from sweeper.jury.implementer import implement_upheld, name_drafts
from sweeper.jury.ledger import NoAnswer, OutOfBudget
from sweeper.jury.queue import Docket, Queue, by_claim
from sweeper.jury.reading.schedule import Schedule
from sweeper.jury.reading.stage import Readings
from sweeper.jury.results import ReviewResults
from sweeper.jury.roster import seat_roster
from sweeper.jury.semantic import Raise, record_raised
from sweeper.jury.tasks import task_group
from sweeper.jury.trial import Jury
from sweeper.jury.workspace import Workspace
from sweeper.progress import Progress
from sweeper.store.database import Database, cache_dir
from sweeper.store.jury import record_calls
from sweeper.survey import Survey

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
        self._raised: list[Raise] = []

    async def hold(self, settle_plans: SettlePlans) -> JuryReport:
        """Run the jury's stages (explore, review, settle plans, implement), and store the results."""
        client, results = self._jury.client, self._results
        shares = self._survey.settings.budget.shares
        raised = await self._explore()
        if self._jury.roster.implementer:
            await self._name_drafts()
        with client.ledger.keeping(shares.implementer if self._jury.roster.implementer else 0):
            await self._review("jury")
            if raised_in_votes := self._record(self._raised):
                raised += raised_in_votes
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
            async with task_group() as trials:
                refusal = await self._admit_in_order(queue, trials, advance)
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
                    reservation = await self._jury.admit([entry.case for entry in by_claim(docket)])
                except NoAnswer as refusal:
                    places.release()
                    if isinstance(refusal, OutOfBudget) and len(docket) > 1:
                        half = len(docket) // 2
                        parts.extendleft([docket[half:], docket[:half]])
                        continue
                    self._results.deferred |= {
                        proposal.id: refusal for entry in docket for proposal in entry.proposals
                    }
                    refusals += 1
                    if refusals >= _REFUSALS_TO_STOP and not docket[0].case.authors:
                        return refusal
                else:
                    refusals = 0
                    trial = trials.create_task(self._try(by_claim(docket), reservation, advance))
                    trial.add_done_callback(lambda _: places.release())
        return None

    async def _try(self, docket: Docket, reservation: Reservation, advance: Callable[[int], None]) -> None:
        with reservation:
            trial = await self._jury.try_cases([entry.case for entry in docket], reservation)
        for entry, decision in zip(docket, trial.decisions, strict=True):
            for proposal in entry.proposals:
                self._results.add(proposal, decision)
            advance(len(entry.proposals))
        self._raised += trial.raised

    async def _explore(self) -> int:
        """Have jurors read files within their share of the budget. Return how many proposals that raised."""
        jury = self._jury
        readings = Readings(jury, Schedule(self._db, self._survey, jury.roster, jury.workspace))
        with jury.client.ledger.keeping(1 - jury.settings.budget.shares.explore):
            await readings.hold(self._progress)
        readings.save(self._db, self._run, self._survey.snapshot)
        if said := readings.describe():
            self._progress.note(said)
        return self._record(readings.raised)

    async def _name_drafts(self) -> None:
        """Have the implementer name drafts before the votes on them, with at most half of its share."""
        ledger = self._jury.client.ledger
        left = 1 - ledger.spent.tokens / max(1, ledger.budget.tokens)
        with ledger.keeping(max(0, left - ledger.budget.shares.implementer / 2)):
            await name_drafts(self._db, self._run, self._survey, self._jury, self._progress)

    def _record(self, raised: list[Raise]) -> int:
        return record_raised(self._db, self._run, self._survey, self._jury.workspace, raised)
