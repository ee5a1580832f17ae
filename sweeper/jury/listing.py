"""A proposal's code and its diff as one numbered listing, with nothing shown twice."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import partial
from itertools import groupby, takewhile

from sweeper.jury.masking import mask
from sweeper.jury.workspace import Workspace, abridged, clip, indent_of, one_line
from sweeper_analyzers.candidates import Site

_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@")
_SITES_CHARACTERS = 3000
_ROWS_PER_SITE = 70
_ROWS_OF_A_DELETION = 12
_ROWS_ELSEWHERE = 50
_OPENING_ROWS = 20
_SHORTEST_FOLD = 3
_NAMED_SITES = 8
_CITED_DEFINITIONS = 2


@dataclass(frozen=True)
class Row:
    line: int
    """For an added row, the line that it follows."""
    mark: str
    text: str


@dataclass
class _Edits:
    removed: set[int] = field(default_factory=set)
    added: defaultdict[int, list[str]] = field(default_factory=lambda: defaultdict(list))


def show_proposal(sites: Sequence[Site], diff: str, workspace: Workspace, *, deletion: bool) -> list[str]:
    """Sections for the sites, then for the rest of the patch. Whatever is left out is counted."""
    edits = _read_diff(diff)
    # In a family of twins, each is shown beside its namesake.
    names = [site.symbol.rpartition(".")[2] for site in sites]
    first_of = {name: index for index, name in reversed(list(enumerate(names)))}
    order = sorted(range(len(sites)), key=lambda index: first_of[names[index]])
    # What a deletion adds, such as a shorter import, is no part of what it deletes.
    own = {path: _Edits(each.removed) for path, each in edits.items()} if deletion else edits
    rows = [_take_rows(sites[i], own.get(sites[i].path, _Edits()), workspace) for i in order]

    sections: list[str] = []
    namesakes: dict[str, int] = {}
    for place, index in enumerate(order):
        if place >= 2 and sum(map(len, sections)) > _SITES_CHARACTERS:
            rest = [f"{sites[i].path}:{sites[i].start_line} {sites[i].symbol}" for i in order[place:]]
            named = ", ".join(rest[:_NAMED_SITES]) + (", …" if len(rest) > _NAMED_SITES else "")
            sections.append(
                f"NOT SHOWN: {len(rest)} of the {len(sites)} sites, nor any edits to them: {named}"
            )
            break
        model = namesakes.get(names[index], 0)
        namesakes.setdefault(names[index], place)
        if deletion:
            body = _render(rows[place], {}, _ROWS_OF_A_DELETION)
        elif place:
            body = _render(rows[place], _repeats(rows[place], rows[model], model + 1), _ROWS_PER_SITE)
        else:
            body = _render(rows[0], _common_middle(rows), _ROWS_PER_SITE)
        sections.append(f"{_heading(f'Site {place + 1}', sites[index], workspace)}\n{body}")

    elsewhere = [line for path, left in edits.items() for line in _other_edits(path, left, workspace)]
    return [*sections, abridged(elsewhere, _ROWS_ELSEWHERE)] if elsewhere else sections


def show_cited(text: str, sites: Sequence[Site], workspace: Workspace) -> list[str]:
    """The definitions that a claim points to by path and line, such as the parent of an override."""
    sections = []
    for path, number in dict.fromkeys(re.findall(r"([^\s(]+\.py):([1-9]\d{0,8})", text)):
        first = int(number)
        if path not in workspace or any(
            s.path == path and s.start_line <= first <= s.end_line for s in sites
        ):
            continue
        lines = workspace.lines(path)[first - 1 : first + _ROWS_PER_SITE]
        if lines and re.match(r"\s*(@|def |async def )", lines[0]):
            header = next((n for n, line in enumerate(lines) if "def " in line), 0)
            body = takewhile(partial(_continues, lines[0]), lines[header + 1 :])
            cited = Site(path, first, first + header + len(list(body)), "")
            rows = _take_rows(cited, _Edits(), workspace)
            repeats = _repeats(rows, _take_rows(sites[0], _Edits(), workspace), 1)
            sections.append(f"{_heading('Cited', cited, workspace)}\n{_render(rows, repeats, _OPENING_ROWS)}")
    return sections[:_CITED_DEFINITIONS]


def _continues(header: str, line: str) -> bool:
    return line.strip()[:1] in ("", ")") or indent_of(line) > indent_of(header)


def _read_diff(diff: str) -> defaultdict[str, _Edits]:
    edits: defaultdict[str, _Edits] = defaultdict(_Edits)
    path, line, old_left, new_left = "", 0, 0, 0
    for text in diff.split("\n"):
        if old_left or new_left:
            if text.startswith("+"):
                edits[path].added[line].append(text[1:])
                new_left -= 1
            elif not text.startswith("\\"):
                line += 1
                old_left -= 1
                if text.startswith("-"):
                    edits[path].removed.add(line)
                else:
                    new_left -= 1
        elif text.startswith(("--- a/", "+++ b/")):
            path = text[6:].removesuffix("\t")
        elif hunk := _HUNK.match(text):
            old_left, new_left = int(hunk[2] or 1), int(hunk[3] or 1)
            line = int(hunk[1]) - bool(old_left)
    return edits


def _take_rows(site: Site, edits: _Edits, workspace: Workspace) -> list[Row]:
    """The site with its edits, which are taken out of `edits`."""
    lines = workspace.lines(site.path)
    rows = []
    for line in range(site.start_line, min(site.end_line, len(lines)) + 1):
        rows.append(Row(line, "-" if line in edits.removed else "", lines[line - 1]))
        rows += _added(line, edits.added.pop(line, []))
        edits.removed.discard(line)
    return [row for row in rows if row.text.strip()]


def _added(line: int, texts: list[str]) -> list[Row]:
    return [Row(line, "+", text) for text in mask("\n".join(texts)).split("\n")] if texts else []


def _other_edits(path: str, edits: _Edits, workspace: Workspace) -> list[str]:
    shown, place = [], ""
    for line in sorted({*edits.removed, *edits.added}):
        removed = [Row(line, "-", workspace.lines(path)[line - 1])] if line in edits.removed else []
        rows = [row for row in (*removed, *_added(line, edits.added.get(line, []))) if row.text.strip()]
        if not rows:
            continue
        if not removed:
            shown.append(f"(after line {line})")
        elif (within := _within(path, line, workspace)) != place:
            shown.append(f"({within or 'at module level'})")
            place = within
        shown += [_format(row, 0) for row in rows]
    return [f"Also edited, {one_line(path)}:", *shown] if shown else []


def _heading(label: str, site: Site, workspace: Workspace) -> str:
    within = _within(site.path, site.start_line, workspace)
    return (
        f"{label}, {one_line(site.path)}:{site.start_line}-{site.end_line}{f', {within}' if within else ':'}"
    )


def _within(path: str, line: int, workspace: Workspace) -> str:
    enclosing = workspace.enclosing(path, line)
    return (
        "in " + " ".join(one_line(header.partition("#")[0], 100) for header in enclosing) if enclosing else ""
    )


def _equal_runs(rows: list[Row], other: list[Row]) -> list[tuple[int, int, int]]:
    """Runs of the old code that are the same in both, apart from the depth of the whole."""

    def texts(side: list[Row]) -> list[object]:
        depth = indent_of(side[0].text) if side else 0
        return [
            object() if row.mark == "+" else (indent_of(row.text) - depth, row.text.strip()) for row in side
        ]

    return [
        (a, b, size) for a, b, size in SequenceMatcher(None, texts(rows), texts(other)).get_matching_blocks()
    ]


def _repeats(rows: list[Row], model: list[Row], model_number: int) -> dict[int, str]:
    """For each row that an earlier site has shown, a note to stand for its run."""
    notes: dict[int, str] = {}
    for start, model_start, size in _equal_runs(rows, model):
        for _, group in groupby(range(size), key=lambda offset: rows[start + offset].mark):
            if len(run := list(group)) >= _SHORTEST_FOLD:
                span = f"{model[model_start + run[0]].line}-{model[model_start + run[-1]].line}"
                notes |= {
                    start + offset: f"the same as lines {span} of site {model_number}" for offset in run
                }
    return notes


def _common_middle(sites: list[list[Row]]) -> dict[int, str]:
    """In a long first site, what every site shares makes way for what differs."""
    first = sites[0]
    if len(first) < 2 * _OPENING_ROWS or len(sites) < 2:
        return {}
    common = set(range(_OPENING_ROWS, len(first)))
    for other in sites[1:]:
        runs = _equal_runs(first, other)
        common &= {index for start, _, size in runs for index in range(start + 2, start + size - 2)}
    return dict.fromkeys(common, "not shown; the same at every site")


def _render(rows: list[Row], notes: dict[int, str], most: int) -> str:
    depth = min((indent_of(row.text) for row in rows), default=0)
    shown: list[str] = []
    for (note, mark), group in groupby(enumerate(rows), lambda pair: (notes.get(pair[0]), pair[1].mark)):
        run = [row for _, row in group]
        if note and len(run) >= _SHORTEST_FOLD:
            shown.append(f"{run[0].line}..{run[-1].line}{mark}| ({note})")
        else:
            shown += [_format(row, depth) for row in run]
    return abridged(shown, most if len(shown) > most + 2 else most + 2)


def _format(row: Row, depth: int) -> str:
    return f"{'' if row.mark == '+' else row.line}{row.mark}| {clip(row.text[depth:])}"
