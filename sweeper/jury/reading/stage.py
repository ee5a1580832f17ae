"""One night's readings, for as long as their share of the budget lasts."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from sweeper.jury.client import Prompt, Reservation, Unanswerable
from sweeper.jury.consult import consult
from sweeper.jury.ledger import NoAnswer, OutOfBudget
from sweeper.jury.reading.parts import Part
from sweeper.jury.reading.prompt import reading_prompt, show_claims
from sweeper.jury.reading.schedule import Reading, Schedule
from sweeper.jury.replies import MOST_RAISED, Exploration
from sweeper.jury.roster import SeatedModel
from sweeper.jury.semantic import Raise
from sweeper.jury.tasks import task_group
from sweeper.jury.trial import Jury
from sweeper.progress import Progress
from sweeper.repo.snapshot import Snapshot
from sweeper.store.database import Database

# After so many parts that were too big for what is left, a smaller one is not worth seeking.
_REFUSALS_TO_STOP = 10


@dataclass
class Readings:
    """What was read and raised tonight."""

    jury: Jury
    schedule: Schedule
    raised: list[Raise] = field(default_factory=list)
    done: list[tuple[Part, str]] = field(default_factory=list)
    """Each part with a juror who read it."""
    _failure: NoAnswer | None = None

    async def hold(self, progress: Progress) -> None:
        if not self.schedule.due:
            return
        client = self.jury.client
        places = asyncio.Semaphore(2 * client.concurrency)
        refusals = 0
        with progress.stage("explore", len(self.schedule.due)) as advance:
            async with task_group() as tasks:
                for reading in self.schedule.readings(client.stopped):
                    await places.acquire()
                    try:
                        reservation = await client.admit(reading.calls(self.jury.settings))
                    except OutOfBudget as refusal:
                        places.release()
                        self._failure = self._failure or refusal
                        refusals += 1
                        if refusals == _REFUSALS_TO_STOP:
                            break
                    else:
                        task = tasks.create_task(self._read(reading, reservation, advance))
                        task.add_done_callback(lambda _: places.release())

    async def _read(self, reading: Reading, reservation: Reservation, advance: Callable[[int], None]) -> None:
        with reservation:
            await asyncio.gather(*(self._read_by(juror, reading, reservation) for juror in reading.readers))
        advance(1)

    async def _read_by(self, juror: SeatedModel, reading: Reading, reservation: Reservation) -> None:
        jury, path = self.jury, reading.part.path
        prompt = reading_prompt(juror, path, reading.text, jury.settings)

        def narrowed(reply: Exploration) -> Prompt[Exploration]:
            text = show_claims(reply.raised, jury.workspace)
            is_shorter = 0 < len(text) < len(reading.text)
            return reading_prompt(juror, path, text, jury.settings) if is_shorter else prompt

        turns = min(1, jury.settings.jury.lookup_turns)
        try:
            reply, _ = await consult(jury.client, juror, prompt, jury.workspace, turns, reservation, narrowed)
            self.raised += [Raise(juror, path, raised) for raised in reply.raised[:MOST_RAISED]]
        except Unanswerable:
            pass  # It counts as read, or it would be paid for every night.
        except NoAnswer as failure:
            if not self._failure or isinstance(self._failure, OutOfBudget):
                self._failure = failure
            return
        self.done.append((reading.part, juror.name))

    def save(self, db: Database, run: int, snapshot: Snapshot) -> None:
        rows = [
            {
                "run_id": run,
                "snapshot_digest": snapshot.digest,
                "path": part.path,
                "file_digest": snapshot.files[part.path].digest,
                "juror": juror,
                "first_line": part.first_line,
                "last_line": part.last_line,
                "line_hashes": sorted(part.line_hashes),
            }
            for part, juror in sorted(self.done, key=lambda pair: (pair[0].path, pair[0].first_line, pair[1]))
        ]
        db.insert("readings", rows)

    def describe(self) -> str:
        """Say how many files were read, and how many still wait and why. Empty if none was due."""
        read = {part.path for part, _ in self.done}
        left = {part.path for part in self.schedule.unread_after(self.done)}
        said = f"Jurors read {len(read):,} of the {len(read | left):,} files that were due." if read else ""
        if left:
            lacks_readers = bool(self.jury.client.stopped)
            cause = self._failure or (
                "too few jurors answer" if lacks_readers else "jury.explore_files is reached"
            )
            if isinstance(cause, OutOfBudget) and not cause.setting.startswith("budget.stages"):
                cause = "budget.shares.explore is used up"
            said += f" {len(left):,} wait for a reading: {cause}."
        return said.strip()
