"""What `sweeper review` and `sweeper council` do, from their arguments to the answer."""

import asyncio
import secrets
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

from sweeper.config.settings import Settings
from sweeper.council import council, review
from sweeper.council.diffs import read_diff
from sweeper.council.panel import CODE, USER, Panel, storable
from sweeper.council.spending import recorded_client
from sweeper.engine import open_engine
from sweeper.errors import SweeperError
from sweeper.jury.client import Calls, Client
from sweeper.jury.docket import build_case, write_docket
from sweeper.jury.ledger import NoAnswer, OutOfBudget
from sweeper.jury.preview import describe
from sweeper.jury.roster import seat_roster
from sweeper.jury.trial import Jury
from sweeper.jury.workspace import Workspace
from sweeper.progress import Progress
from sweeper.repo.git import is_repository
from sweeper.repo.snapshot import digest_of, take_snapshot
from sweeper.rules.diff_check import promised_paths
from sweeper.store.council import Remark, Transcript, load_transcript, record_transcript
from sweeper.store.database import Database, cache_dir, open_reader
from sweeper.store.files import load_files
from sweeper.store.findings import load_findings
from sweeper.store.selection import resolve_id

_LONGEST_QUESTION = 20_000


class _Procedure(NamedTuple):
    hold: Callable[[Panel], Coroutine[None, None, str]]
    expected_calls: Callable[[Panel], Calls]


_REVIEW = _Procedure(review.answer, review.expected_calls)
_COUNCIL = _Procedure(council.decide, council.expected_calls)


@dataclass(frozen=True)
class Forum:
    """Where a question is put: a repository, its database and its roster."""

    root: Path
    db: Path
    settings: Settings
    progress: Progress
    dry_run: bool = False
    """Whether to say what would be sent, in place of an answer."""

    def review(self, question: str, diff: BinaryIO) -> str:
        self._check(question)
        material = read_diff(diff, self.root, self.settings.paths, self.progress)
        return self._sit(_new_transcript("review", material), question, _REVIEW, self._workspace())

    def resume(self, sitting_id: str, question: str) -> str:
        self._check(question)
        with open_reader(self.db) as db:
            transcript = load_transcript(db, sitting_id)
        return self._sit(transcript, question, _REVIEW, self._workspace())

    def council(self, question: str, criteria: Sequence[str], proposals: Sequence[str]) -> str:
        """Put a question, about the given proposals if any, to the council and return its answer."""
        self._check(question)
        if obstacle := council.why_no_council(self.settings):
            raise SweeperError(obstacle)
        if criteria := [criterion.strip() for criterion in criteria if criterion.strip()]:
            question += f"\n\nCriteria, most important first: {'; '.join(criteria)}"
        workspace = self._workspace(needed=bool(proposals))
        material = self._docket(proposals, workspace) if proposals else ""
        return self._sit(_new_transcript("council", material), question, _COUNCIL, workspace)

    def _check(self, question: str) -> None:
        """Raise if the question is empty or too long, or no juror is configured."""
        if not question.strip():
            raise SweeperError('The question is empty. Ask one, such as "Is this safe to merge?"')
        if len(question) > _LONGEST_QUESTION:
            raise SweeperError(f"The question is over {_LONGEST_QUESTION:,} characters. Shorten it.")
        if not self.settings.jurors:
            raise SweeperError(
                "No [[jurors]] are configured. Run `sweeper init --jury`, or pass a roster with --config."
            )

    def _workspace(self, needed: bool = False) -> Workspace:
        """Return the files that models may look up. Without git there are none, unless `needed`."""
        # Outside a repository the folder could be anything, such as a home folder.
        if needed or is_repository(self.root):
            try:
                return Workspace.of(take_snapshot(self.root, self.settings.paths))
            except SweeperError as error:
                self.progress.note(f"The models can look nothing up: {error}")
        return Workspace({})

    def _docket(self, ids: Sequence[str], workspace: Workspace) -> str:
        """Return the proposals as text for the models. Raises if their code is hidden or has changed."""
        with open_reader(self.db) as db:
            ids = list(dict.fromkeys(resolve_id(db, prefix) for prefix in ids))
            findings = load_findings(db, ids)
            swept = {path: file["digest"] for path, file in load_files(db).items()}
            gone = {key for (key,) in db.tuples("SELECT id FROM proposals WHERE gone_at IS NOT NULL")}
        for key, finding in findings.items():
            paths = [*promised_paths(finding.candidate), *(site.path for site in finding.candidate.sites)]
            if key in gone or not all(path in workspace for path in paths):
                raise SweeperError(f"The code of {key} is gone, secret or excluded. Pick another proposal.")
            if any(digest_of((self.root / path).read_bytes()) != swept.get(path) for path in paths):
                raise SweeperError(f"The files of {key} have changed. Run `sweeper sweep` first.")
        return write_docket([build_case(findings[key], workspace).in_full() for key in ids])

    def _sit(self, transcript: Transcript, question: str, procedure: _Procedure, workspace: Workspace) -> str:
        """Ask the panel, store the transcript and return the answer. A dry run returns an estimate."""
        settings, progress = self.settings, self.progress
        transcript.trail.append(Remark(USER, "question", storable(question)))

        def panel_with(client: Client) -> Panel:
            return Panel(Jury(client, seat_roster(settings), settings, workspace), transcript)

        if self.dry_run:
            with open_engine(None) as engine:
                calls = procedure.expected_calls(panel_with(Client(settings, engine, cache_dir(self.db))))
            return describe(f"This {transcript.command} would take:", calls, settings, self.db)

        def keep(db: Database, run: int) -> None:
            record_transcript(db, run, transcript)
            progress.note(f'Ask more with: sweeper review --resume {transcript.id} "QUESTION"')

        with (
            open_engine(None) as engine,
            recorded_client(
                transcript.command, settings, engine, self.root, self.db, progress, keep
            ) as client,
        ):
            panel = panel_with(client)
            try:
                with progress.stage(transcript.command):
                    panel.record(CODE, "answer", asyncio.run(procedure.hold(panel)))
            except OutOfBudget as failure:
                raise SweeperError(
                    f"No answer: {failure}. Each call first reserves a token for every byte that it sends,"
                    " so raise the budget or send less."
                ) from None
            except NoAnswer as failure:
                raise SweeperError(f"No answer: {failure}. Check the seats with `sweeper doctor`.") from None
            for remark in transcript.trail[transcript.stored :]:
                if remark.kind == "failure":
                    progress.note(
                        f"Went on without {remark.speaker}: {remark.text.removeprefix(remark.speaker + ': ')}"
                    )
        return transcript.trail[-1].text


def _new_transcript(command: str, material: str) -> Transcript:
    return Transcript(secrets.token_hex(4), command, storable(material))
