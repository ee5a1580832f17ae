"""What a reader is shown: a part of a file, its known findings, its leads, and related helpers."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from sweeper.config.settings import Settings
from sweeper.jury.client import Prompt
from sweeper.jury.docket import messages_for
from sweeper.jury.reading.helpers import HelperIndex
from sweeper.jury.reading.leads import End, Lead
from sweeper.jury.reading.outline import Outline
from sweeper.jury.reading.parts import Part
from sweeper.jury.replies import Exploration, Raised
from sweeper.jury.roster import SeatedModel
from sweeper.jury.workspace import Workspace, clip, indent_of, one_line
from sweeper_analyzers.candidates import Candidate

REPLY_TOKENS = 1500
MOST_LEADS = 8
CONTEXT_SHARE = 0.33
"""The room for other files' code, as a share of the room for a part."""
_MOST_HELPERS = 10
_MOST_KNOWN = 20
_WHOLE_FUNCTION = 28
_WHOLE_HELPER = 3
_TELLING_STATEMENTS = 4
_LINES_AROUND = 2
_LINES_AROUND_CLAIMS = 10


def reading_prompt(member: SeatedModel, path: str, text: str, settings: Settings) -> Prompt[Exploration]:
    messages = messages_for("explorer", text, settings, member.persona)
    return Prompt("explore", messages, Exploration, REPLY_TOKENS, path)


def show_claims(claims: Sequence[Raised], workspace: Workspace) -> str:
    """Return the code around the claims' sites, to stand in for the whole file on the turn after lookups."""
    spans = defaultdict(list)
    for site in (site for claim in claims for site in claim.sites if site.path in workspace):
        first, last = site.first_line - _LINES_AROUND_CLAIMS, site.last_line + _LINES_AROUND_CLAIMS
        spans[site.path].append(range(first, last + 1))
    rows = []
    for path, near in spans.items():
        rows.append(f"# File {one_line(path)}, now cut to what you raise")
        rows += [
            f"{number}|{clip(line)}"
            for number, line in enumerate(workspace.lines(path), 1)
            if line.strip() and any(number in span for span in near)
        ]
    return "\n".join(rows)


class PromptWriter:
    """All that it shows comes from the workspace, and so is masked. An outline only says where to look."""

    def __init__(
        self,
        workspace: Workspace,
        outlines: Mapping[str, Outline],
        known: Sequence[Candidate],
        part_size: int,
    ) -> None:
        self._workspace = workspace
        self._outlines = outlines
        self._known = known
        self._helpers = HelperIndex(outlines)
        self._room = int(CONTEXT_SHARE * part_size)

    def write(self, part: Part, leads: Sequence[Lead]) -> str:
        length = len(self._workspace.lines(part.path))
        is_whole = part.first_line == 1 and part.last_line >= length
        extent = "" if is_whole else f", lines {part.first_line}-{part.last_line} of {length}"
        shown_leads = _within(self._leads(part, leads[:MOST_LEADS]), 3 * self._room // 4)
        sections = {
            f"File {one_line(part.path)}{extent}": self._code(
                part.path, range(part.first_line, part.last_line + 1)
            ),
            "Already known, so not to be raised": list(self._known_in(part))[:_MOST_KNOWN],
            "Leads, each from lines of this file": shown_leads,
            "Helpers elsewhere": _within(
                self._related_helpers(part, leads[: len(shown_leads)]), self._room // 4
            ),
        }
        return "\n".join("\n".join([f"# {heading}", *rows]) for heading, rows in sections.items() if rows)

    def _code(self, path: str, numbers: Iterable[int]) -> list[str]:
        """Return numbered lines, with each docstring cut to its first line of text."""
        lines = self._workspace.lines(path)
        shown = {number: lines[number - 1] for number in sorted(numbers) if 0 < number <= len(lines)}
        for first, last in self._outlines[path].docstrings:
            # Code may follow a docstring on its last line.
            if first < last <= len(lines) and lines[last - 1].rstrip().endswith(('"""', "'''")):
                for number in range(first + 1, last + 1):
                    shown.pop(number, None)
                if first in shown:
                    text = (line.strip().strip("\"'") for line in lines[first - 1 : last])
                    summary = next(filter(None, text), "")
                    shown[first] = f'{" " * indent_of(lines[first - 1])}"""{clip(summary, 120)}"""'
        return [f"{number}|{clip(line)}" for number, line in shown.items() if line.strip()]

    def _known_in(self, part: Part) -> Iterator[str]:
        for candidate in self._known:
            here = [site for site in candidate.sites if part.holds(site.path, site.start_line)]
            if here:
                spans = ", ".join(f"{site.start_line}-{site.end_line}" for site in here[:4])
                others = len(candidate.sites) - len(here)
                yield f"{candidate.kind}: {spans}{f', and {others} elsewhere' if others else ''}"

    def _leads(self, part: Part, leads: Sequence[Lead]) -> Iterator[str]:
        """Yield each lead, with the lines of its far end that no earlier lead has shown."""
        shown: set[tuple[str, int]] = set()
        for lead in leads:
            near, far = sorted(lead.ends, key=lambda end: not part.holds(end.path, end.line))
            if part.holds(far.path, far.line):
                yield f"{_lines_of(near)} resemble {_lines_of(far)}."
                continue
            numbers = [number for number in _telling_lines(far) if (far.path, number) not in shown]
            shown.update((far.path, number) for number in numbers)
            heading = f"{_lines_of(near)} resemble {one_line(far.path)} {_lines_of(far)}:"
            yield "\n".join([heading, *self._code(far.path, numbers)])

    def _related_helpers(self, part: Part, leads: Sequence[Lead]) -> Iterator[str]:
        """Yield each helper's place, signature and summary. A very short one comes whole."""
        functions = self._outlines[part.path].functions
        own = [function for function in functions if part.holds(part.path, function.first_line)]
        in_leads = [end.function for lead in leads for end in lead.ends]
        related = [pair for pair in self._helpers.related_to(own) if pair[1] not in in_leads]
        for path, helper in related[:_MOST_HELPERS]:
            header = self._code(path, range(helper.first_line, helper.body_line))
            body = self._code(path, range(helper.body_line, helper.last_line + 1))
            if len(body) > _WHOLE_HELPER + 1:
                body = [row for row in body[:1] if '"""' in row]
            code = " ".join(row.partition("|")[2].strip() for row in (*header, *body))
            code = re.sub(r"(?<=\() |,? (?=\))", "", code)
            yield f"{one_line(path)}:{helper.first_line} {one_line(code, 320)}"


def _lines_of(end: End) -> str:
    starts = sorted(first for first, _ in end.statements[:_TELLING_STATEMENTS])
    return f"{', '.join(map(str, starts))} (in {end.function.name})"


def _telling_lines(end: End) -> set[int]:
    """Return a short function's lines, or a long one's first line and its statements with signals."""
    function = end.function
    whole = range(function.first_line, function.last_line + 1)
    if len(whole) <= _WHOLE_FUNCTION:
        return set(whole)
    lines = {function.first_line}
    for first, last in end.statements[:_TELLING_STATEMENTS]:
        lines.update(range(first - _LINES_AROUND, min(last, first + _WHOLE_FUNCTION) + _LINES_AROUND + 1))
    return lines.intersection(whole)


def _within(texts: Iterable[str], characters: int) -> list[str]:
    """Return the first texts, as many as fit."""
    kept = []
    for text in texts:
        characters -= len(text)
        if characters < 0:
            break
        kept.append(text)
    return kept
