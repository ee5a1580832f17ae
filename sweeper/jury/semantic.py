"""Debt that only a reader sees: which files get a reading, and which claims become candidates."""

import re
from collections.abc import Sequence

from sweeper.config.settings import Settings
from sweeper.jury.client import Prompt, system, user
from sweeper.jury.docket import instructions
from sweeper.jury.quotes import is_quoted
from sweeper.jury.replies import Exploration, Raised, RaisedSite
from sweeper.jury.roster import SeatedModel
from sweeper.jury.workspace import Workspace, abridged, one_line
from sweeper.masking import mask
from sweeper.repo.history import read_history
from sweeper.store.database import Database, cache_dir
from sweeper.store.jury import load_readings, was_explored
from sweeper.survey import Survey
from sweeper_analyzers.candidates import Candidate, Kind, Site
from sweeper_analyzers.roles import Role

_LEAST_COMMITS = 3
_LEAST_LINES = 20
_READING_LINES = 800
_READING_CHARACTERS = 28_000
_READING_TOKENS = 1200
# One model's opinion ranks below an analyzer's measurement.
_STRENGTH = 0.5


def files_to_read(db: Database, survey: Survey, workspace: Workspace) -> list[str]:
    """Choose busy production files that have no findings, and that no juror has read as they now are."""
    snapshot = survey.snapshot
    if Kind.SEMANTIC in survey.settings.analysis.disable or was_explored(db, snapshot.digest):
        return []
    commits = read_history(snapshot.root, cache_dir(db.path)).commits
    taken = {site.path for finding in survey.analysis.findings for site in finding.candidate.sites}
    taken |= {file.path for file in (*snapshot.skipped, *survey.analysis.skipped)}
    hot = [
        file
        for path, file in snapshot.files.items()
        if file.is_python and file.role is Role.PRODUCTION and commits.get(path, 0) >= _LEAST_COMMITS
        if file.content.count(b"\n") >= _LEAST_LINES
        if path in workspace and path not in taken and snapshot.in_scope(path)
    ]
    hot.sort(key=lambda file: -commits[file.path])
    read = load_readings(db)
    return [file.path for file in hot[: survey.settings.jury.explore_files] if file.digest not in read]


def reading_prompt(
    member: SeatedModel, path: str, workspace: Workspace, settings: Settings
) -> Prompt[Exploration]:
    """Build the prompt that asks a juror to read one file and report any debt in it."""
    code = abridged(
        workspace.numbered(path, 1, len(workspace.lines(path))), _READING_LINES, _READING_CHARACTERS
    )
    messages = [
        system(instructions("explorer", settings, member.persona)),
        user(f"# {one_line(path)}\n{code}"),
    ]
    return Prompt("explore", messages, Exploration, _READING_TOKENS, path)


def to_candidate(raised: Raised, workspace: Workspace) -> Candidate | None:
    """Turn what a juror raised into a candidate. None unless every site is where the juror says it is."""
    found = [_locate(site, workspace) for site in raised.sites]
    sites = sorted({site for site in found if site})
    if not sites or None in found or not raised.title.strip():
        return None
    if any(overlaps(site, sites[:index]) for index, site in enumerate(sites)):
        return None
    lines = sum(site.end_line - site.start_line + 1 for site in sites)
    return Candidate(
        kind=Kind.SEMANTIC,
        variant=raised.change,
        title=one_line(mask(raised.title), 100),
        why=one_line(mask(raised.why), 600),
        sites=tuple(sites),
        lines_saved=max(0, min(raised.lines_saved, lines)),
        strength=_STRENGTH,
        declined="a juror raised it, so no codemod knows the change",
    )


def overlaps(site: Site, others: Sequence[Site]) -> bool:
    return any(
        other.path == site.path and other.start_line <= site.end_line and site.start_line <= other.end_line
        for other in others
    )


def _locate(site: RaisedSite, workspace: Workspace) -> Site | None:
    """Return the `Site` that a juror named, or None if its file, lines or quote are not real."""
    if site.path not in workspace or not site.path.endswith(".py"):
        return None
    lines = workspace.lines(site.path)
    if not 1 <= site.first_line <= site.last_line <= len(lines):
        return None
    if not is_quoted(site.quote, "\n".join(lines[site.first_line - 1 : site.last_line])):
        return None
    first = next(
        (line for line in range(site.first_line, site.last_line) if lines[line - 1].strip()[:1] not in "@#"),
        site.last_line,
    )
    headers = [*workspace.enclosing(site.path, first), lines[first - 1].strip()]
    names = [match[1] for line in headers if (match := re.match(r"(?:async def|def|class) (\w+)", line))]
    return Site(site.path, site.first_line, site.last_line, ".".join(names))
