"""Which parts of the repository are due for a reading, in what order, and by whom."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import log2
from zlib import crc32

import msgspec

from sweeper.config.settings import Settings
from sweeper.jury.client import Calls
from sweeper.jury.pricing import BYTES_PER_TOKEN
from sweeper.jury.reading.leads import Lead, find_leads
from sweeper.jury.reading.outline import Outline, encoded_outline
from sweeper.jury.reading.parts import Part, parts_of
from sweeper.jury.reading.prompt import CONTEXT_SHARE, MOST_LEADS, REPLY_TOKENS, PromptWriter, reading_prompt
from sweeper.jury.roster import Roster, SeatedModel
from sweeper.jury.workspace import Workspace
from sweeper.repo.history import read_history
from sweeper.store.database import Database, cache_dir
from sweeper.store.jury import load_lines_read
from sweeper.survey import Survey
from sweeper.survey.runner import Task
from sweeper_analyzers.candidates import Kind
from sweeper_analyzers.roles import Role

_LEAST_LINES = 12
# However large the window, a model attends less well to a long text.
_MOST_CHARACTERS = 24_000
_LEAST_CHARACTERS = 2000
_INSTRUCTION_TOKENS = 1000
# Lines of functions that promise as much as one unit of a lead's weight.
_LINES_PER_WEIGHT = 40


@dataclass(frozen=True)
class Reading:
    part: Part
    readers: tuple[SeatedModel, ...]
    text: str
    """What each of them is shown."""

    def calls(self, settings: Settings) -> Calls:
        return [(juror, reading_prompt(juror, self.part.path, self.text, settings)) for juror in self.readers]


class Schedule:
    def __init__(self, db: Database, survey: Survey, roster: Roster, workspace: Workspace) -> None:
        self._db = db
        self._survey = survey
        self._jurors = roster.jurors
        self._workspace = workspace
        self._wanted_readers = min(survey.settings.jury.readers, len(roster.jurors))
        self._paths = _readable_files(survey, workspace)
        self.due = dict(self._due_parts())
        """Each part that lacks a reader, with the jurors who have read it as it now is."""

    def readings(self, stopped: Collection[str] = ()) -> Iterator[Reading]:
        """Yield the readings, most promising first. They are built when asked for, as few may be funded."""
        if not self.due:
            return
        outlines = self._outlines()
        known = [finding.candidate for finding in self._survey.analysis.findings]
        leads = self._leads_by_part(find_leads(outlines, known))
        writer = PromptWriter(self._workspace, outlines, known, self._part_size())
        files: set[str] = set()
        for part in self._by_promise(leads, outlines):
            if len(files) == self._survey.settings.jury.explore_files and part.path not in files:
                continue
            if readers := self._readers(part, stopped):
                files.add(part.path)
                yield Reading(part, readers, writer.write(part, leads[part]))

    def unread_after(self, done: Iterable[tuple[Part, str]]) -> list[Part]:
        """Return the parts that still lack a reader, given each part and juror of tonight's readings."""
        added = Counter(part for part, _ in done)
        return [
            part for part, earlier in self.due.items() if len(earlier) + added[part] < self._wanted_readers
        ]

    def _due_parts(self) -> Iterator[tuple[Part, set[str]]]:
        snapshot = self._survey.snapshot
        paths = [path for path in self._paths if snapshot.in_scope(path)]
        lines_read = load_lines_read(self._db, {path: snapshot.files[path].digest for path in paths})
        size = self._part_size()
        for path in paths:
            text = snapshot.text(path)
            parts = list(parts_of(path, text, size))
            if "def " not in text or sum(len(part.line_hashes) for part in parts) < _LEAST_LINES:
                continue
            for part in parts:
                done = {juror for juror, seen in lines_read[path].items() if not part.is_news(seen)}
                if len(done) < self._wanted_readers and part.is_news(set()):
                    yield part, done

    def _part_size(self) -> int:
        """Return the most characters of a file that every juror can read at once."""
        window = min(juror.context_window - juror.thinking_tokens for juror in self._jurors)
        room = (window - _INSTRUCTION_TOKENS - REPLY_TOKENS) * BYTES_PER_TOKEN
        # The rest is for leads, helpers and a turn of lookups.
        return max(_LEAST_CHARACTERS, min(_MOST_CHARACTERS, int(room / (1 + 2 * CONTEXT_SHARE))))

    def _outlines(self) -> dict[str, Outline]:
        snapshot = self._survey.snapshot
        texts = {path: snapshot.text(path) for path in self._paths}
        tasks = [Task(snapshot.files[path].digest, text, len(text)) for path, text in texts.items()]
        encoded = self._survey.runner.run("outlines", encoded_outline, tasks, stage="leads")
        return {
            path: msgspec.msgpack.decode(result, type=Outline) if isinstance(result, bytes) else Outline()
            for path, result in zip(texts, encoded, strict=True)
        }

    def _leads_by_part(self, leads: Sequence[Lead]) -> defaultdict[Part, list[Lead]]:
        parts = defaultdict(list)
        for part in self.due:
            parts[part.path].append(part)
        by_part: defaultdict[Part, list[Lead]] = defaultdict(list)
        for lead in leads:
            ends = lead.ends
            for part in {p for end in ends for p in parts[end.path] if p.holds(end.path, end.line)}:
                by_part[part].append(lead)
        return by_part

    def _by_promise(
        self, leads: Mapping[Part, list[Lead]], outlines: Mapping[str, Outline]
    ) -> Iterator[Part]:
        """Yield the due parts by their leads, functions and churn for each token.

        A lead counts for only the first part that shows it, so one night's readings spread out.
        """
        commits = read_history(self._survey.snapshot.root, cache_dir(self._db.path)).commits
        shown: set[Lead] = set()

        def promise(part: Part) -> float:
            lines = sum(
                min(function.last_line, part.last_line) - function.body_line + 1
                for function in outlines[part.path].functions
                if part.holds(part.path, function.body_line)
            )
            weight = sum(lead.weight for lead in leads[part][:MOST_LEADS] if lead not in shown)
            churn = 1 + log2(1 + commits.get(part.path, 0)) / 4
            tokens = 2 * _INSTRUCTION_TOKENS + part.characters / BYTES_PER_TOKEN
            return (weight + lines / _LINES_PER_WEIGHT) * churn / tokens

        waiting = sorted((-promise(part), order, part) for order, part in enumerate(self.due))
        while waiting:
            earlier, order, part = heapq.heappop(waiting)
            if (now := -promise(part)) > earlier:
                heapq.heappush(waiting, (now, order, part))
            else:
                shown.update(leads[part][:MOST_LEADS])
                yield part

    def _readers(self, part: Part, stopped: Collection[str]) -> tuple[SeatedModel, ...]:
        """Choose the jurors that a part still lacks. They take turns by file, and differ in family."""
        turn = crc32(part.path.encode(errors="replace")) % len(self._jurors)
        in_turn = (*self._jurors[turn:], *self._jurors[:turn])
        free = [juror for juror in in_turn if juror.name not in self.due[part] and juror.name not in stopped]
        chosen: list[SeatedModel] = []
        while free and len(chosen) + len(self.due[part]) < self._wanted_readers:
            families = {juror.family for juror in chosen}
            chosen.append(next((juror for juror in free if juror.family not in families), free[0]))
            free.remove(chosen[-1])
        return tuple(chosen)


def _readable_files(survey: Survey, workspace: Workspace) -> list[str]:
    """Return the production files that a model may see, or none where readings are turned off."""
    settings, snapshot = survey.settings, survey.snapshot
    if (
        Kind.SEMANTIC in settings.analysis.disable
        or settings.jury.explore_files == 0
        or not settings.budget.shares.explore
    ):
        return []
    skipped = {file.path for file in (*snapshot.skipped, *survey.analysis.skipped)}
    return [
        path
        for path, file in sorted(snapshot.files.items())
        if file.is_python and file.role is Role.PRODUCTION and path in workspace and path not in skipped
    ]
