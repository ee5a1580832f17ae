"""A proposal's code and its patch as one listing, with nothing shown twice. What is left out is counted."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import takewhile

from sweeper.jury.listing.edits import LineEdits, read_edits
from sweeper.jury.listing.excerpts import Room, folded, is_edited, show_site
from sweeper.jury.listing.places import Places
from sweeper.jury.listing.rows import ADDED, Row, take_rows
from sweeper.jury.workspace import Workspace, abridged, indent_of, one_line
from sweeper_analyzers.candidates import Site

_IMPORT = re.compile(r"(from|import) ")
_CITED_DEFINITIONS = 2
_CITED_LINES = 70
_COMMENTS_ABOVE = 2
_NAMED_SITES = 3
_LINES_AROUND = 8


def show_proposal(
    sites: Sequence[Site], diff: str, workspace: Workspace, room: Room, *, compared: bool
) -> list[str]:
    """Return the sections that show a proposal's sites and patch.

    Unless `compared`, each site is shown by itself.
    """
    edits, places = read_edits(diff, workspace, sites), Places(workspace)
    # Several names of one import statement are several sites.
    sites = list({(site.path, site.start_line, site.end_line): site for site in sites}.values())
    taken = {site: _rows_of(site, edits[site.path], workspace) for site in sites}
    sites = sorted(_beside_namesakes(sites), key=lambda site: not is_edited(taken[site][0]))
    rows = [taken[site][0] for site in sites]

    sections: list[str] = []
    for index, site in enumerate(sites):
        past_the_patch = diff and not room.thorough and not is_edited(rows[index - 1])
        if index >= 2 and (past_the_patch or sum(map(len, sections)) > room.sites):
            break
        body = show_site(rows[index], rows[:index] if compared else [], room)
        sections.append(f"Site {index + 1} {places.of_site(site)}{body}")
    shown, unshown = rows[: len(sections)], rows[len(sections) :]
    if unshown:
        sections.append(_named(sites[len(shown) :], sum(map(is_edited, unshown))))

    hunks = [(site.path, site.start_line, beside) for site, (_, beside) in taken.items()]
    hunks += [(path, *hunk) for path, left in edits.items() for hunk in _hunks(workspace.lines(path), left)]
    elsewhere: list[str] = []
    for path, line, hunk in hunks:
        code = [row for row in hunk if not row.is_prose]
        # A new import tells which function a call now means. One that goes tells nothing.
        if any(room.thorough or row.mark == ADDED or not _IMPORT.match(row.text) for row in code):
            elsewhere += [f"Also {places.of_line(path, line, code[0].indent)}", *folded(code, shown, room)]
    return [*sections, abridged(elsewhere, len(elsewhere), room.elsewhere)] if elsewhere else sections


def _beside_namesakes(sites: Sequence[Site]) -> list[Site]:
    """Put sites of one name together, so that each follows the one that it is best compared with."""
    by_name = defaultdict(list)
    for site in sites:
        by_name[site.symbol.rpartition(".")[2]].append(site)
    return [site for namesakes in by_name.values() for site in namesakes]


def show_cited(text: str, sites: Sequence[Site], workspace: Workspace, room: Room) -> list[str]:
    """The definitions that a claim points to by path and line, such as the parent of an override."""
    sections = []
    for path, number in dict.fromkeys(re.findall(r"([^\s(]+\.py):([1-9]\d{0,8})", text)):
        first = int(number)
        if path not in workspace or any(
            s.path == path and s.start_line <= first <= s.end_line for s in sites
        ):
            continue
        lines = workspace.lines(path)[first - 1 : first + _CITED_LINES]
        if lines and re.match(r"\s*(@|def |async def )", lines[0]):
            header = next((n for n, line in enumerate(lines) if "def " in line), 0)
            body = takewhile(partial(_continues, lines[0]), lines[header + 1 :])
            cited = Site(path, first, first + header + len(list(body)), "")
            own, model = (_rows_of(site, LineEdits(), workspace)[0] for site in (cited, sites[0]))
            sections.append(f"Cited {Places(workspace).of_site(cited)}{show_site(own, [model], room)}")
    return sections[:_CITED_DEFINITIONS]


def show_surroundings(site: Site, workspace: Workspace) -> list[str]:
    """Whether a few lines are needed often shows only in their neighbours."""
    above = workspace.numbered(site.path, max(1, site.start_line - _LINES_AROUND), site.start_line - 1)
    below = workspace.numbered(site.path, site.end_line + 1, site.end_line + _LINES_AROUND)
    parts = (("Above it:", above), ("Below it:", below))
    return ["\n ".join([heading, *lines]) for heading, lines in parts if lines]


def _continues(header: str, line: str) -> bool:
    return line.strip()[:1] in ("", ")") or indent_of(line) > indent_of(header)


def _rows_of(site: Site, edits: LineEdits, workspace: Workspace) -> tuple[list[Row], list[Row]]:
    """Return a site's rows and those added beside it.

    The comment above is included, as it may say why the code is kept.
    """
    lines = workspace.lines(site.path)
    above = lines[max(0, site.start_line - 1 - _COMMENTS_ABOVE) : site.start_line - 1]
    comments = len(list(takewhile(lambda line: line.lstrip().startswith("#"), reversed(above))))
    return take_rows(lines, site.start_line - comments, min(site.end_line, len(lines)), edits)


def _hunks(lines: list[str], edits: LineEdits) -> Iterator[tuple[int, list[Row]]]:
    """Take the remaining edits out of `edits`, and yield each run's first line number and its rows."""
    while edits.removed or edits.added:
        start = last = min({*edits.removed, *edits.added})
        while {last, last + 1} <= edits.removed:
            last += 1
        first = start if start in edits.removed else start + 1
        rows, beside = take_rows(lines, first, last, edits)
        yield first, rows + beside


def _named(sites: Sequence[Site], edited: int) -> str:
    names = list(dict.fromkeys(site.symbol or site.path for site in sites))
    listed = one_line(", ".join(names[:_NAMED_SITES])) + ", …" * (len(names) > _NAMED_SITES)
    return f"({len(sites)} more sites{f', {edited} edited' if edited else ''}: {listed})"
