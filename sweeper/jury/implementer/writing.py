"""What the implementer is shown when it writes a patch, and the shape of its reply."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from importlib.resources import files
from typing import Annotated

from pydantic import Field

from sweeper.jury.client import Prompt, system, user
from sweeper.jury.consult import Inquiry
from sweeper.jury.docket import build_case, text_masker
from sweeper.jury.implementer.edits import Edit, Import
from sweeper.jury.implementer.surroundings import framing_lines, homes_for, related_lines, uses_of
from sweeper.jury.prompts import read_prompt
from sweeper.jury.replies import Quote
from sweeper.jury.schema import hint
from sweeper.jury.workspace import Workspace, abridged, one_line
from sweeper.masking import mask_file
from sweeper.records import Finding
from sweeper.survey import Survey
from sweeper.tasks.task import Excerpt, Task
from sweeper_analyzers.candidates import Candidate
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.semantic.styles import style_for

MOST_SITE_LINES = 600
_TOKENS_BESIDES = 800
_TOKENS_PER_LINE = 15
_WHOLE_FILE_LINES = 140
_SHORTEST_FOLD = 4
_UNFOLDED_LINES = 60
_DIFFERENCE_CHARACTERS = 1500
_DRAFT_CHARACTERS = 4000
_FAULT_CHARACTERS = 3500
_ANNOTATING = "The project's checks want new functions annotated."
_FOLDING = "`5-9| = 20-24` stands for an exact copy of the first site's lines 20-24. Mind what a copy skips."


class Reply(Inquiry):
    explanation: Annotated[str, hint(maxLength=600)]
    slip: Quote = ""
    edits: list[Edit]
    imports: list[Import] = Field(default_factory=list)


def site_lines(candidate: Candidate) -> int:
    return sum(site.end_line - site.start_line + 1 for site in candidate.sites)


def writing_prompt(
    task: Task, finding: Finding, plans: Sequence[str], survey: Survey, workspace: Workspace
) -> Prompt[Reply]:
    """Build the prompt that asks for edits that carry out a task, which was made from masked files."""
    candidate, project = finding.candidate, survey.project
    instructions = files(__package__).joinpath("writing.md").read_text(encoding="utf-8")
    lookups = read_prompt("lookups") if survey.settings.jury.lookup_turns else "Leave lookups empty."
    safe = text_masker(finding, workspace)
    fold = len(task.sites) > 1 and site_lines(candidate) > _UNFOLDED_LINES
    style = style_for(project, candidate.sites[0].path)
    parts = [
        f"# {task.kind}: {one_line(safe(task.title))}\n{one_line(safe(task.why), 600)}",
        "\n".join(one_line(safe(note), 800) for note in task.notes),
        "\n".join(["The jury's plan, to follow where it is safe:", *plans]) if plans else "",
        _FOLDING if fold else "",
        *_files(task.sites, project, workspace, fold=fold),
        "" if fold else _differences(task),
        *uses_of(project, candidate.sites, workspace),
        "\n".join(homes_for(project, candidate.sites, workspace)),
        _draft(finding, workspace),
        f"Lines are at most {style.line_length} wide." if style.line_length else "",
        _ANNOTATING if style.needs_return_types or style.needs_parameter_types else "",
    ]
    messages = [
        system(instructions.format(lookups=lookups, rules="\n".join(task.rules)).strip()),
        user("\n\n".join(filter(None, parts))),
    ]
    max_tokens = _TOKENS_BESIDES + _TOKENS_PER_LINE * site_lines(candidate)
    return Prompt("implementer", messages, Reply, max_tokens, candidate.sites[0].path)


def faults_of(finding: Finding, workspace: Workspace) -> str:
    """Return the rules that a finding's patch breaks or else its doubts, each with the lines that differ."""
    assert finding.patch
    check, safe = finding.patch.check, text_masker(finding, workspace)
    rows = [f"rule {int(broken.rule)}: {safe(broken.evidence)}" for broken in check.violations]
    diffs = set()
    for doubt in () if rows else check.verification.doubts:
        if doubt.path in workspace or doubt.path in finding.patch.created:
            rows.append(safe(doubt.text))
            rows += [] if doubt.diff in diffs else safe(mask_file("patch.diff", doubt.diff)).splitlines()
            diffs.add(doubt.diff)
        else:
            rows.append("One concerns a file that you may not see.")
    return abridged(rows, characters=_FAULT_CHARACTERS)


def _files(sites: Sequence[Excerpt], project: Project, workspace: Workspace, *, fold: bool) -> Iterator[str]:
    """Yield each file's sites within their functions, with the headers and imports that those need."""
    paths = dict.fromkeys(site.path for site in sites)
    for path in paths:
        lines = workspace.lines(path)
        own = sorted((site for site in sites if site.path == path), key=lambda site: site.start_line)
        shown: set[int] = set()
        for site in own:
            first, last = site.start_line - site.before.count("\n"), site.end_line + site.after.count("\n")
            # With the next line on each side, so that an edit can keep the spacing.
            shown.update(range(max(1, first - 1), min(len(lines), last + 1) + 1))
        # Showing a short file costs less than the lookup that it saves.
        if len(lines) * len(paths) <= _WHOLE_FILE_LINES:
            shown.update(range(1, len(lines) + 1))
        elif module := project.modules.get(path):
            shown = shown.union(*(related_lines(module, site, lines) for site in own))
            shown |= framing_lines(module, shown, lines)
        rows = {number: f"{number}| {lines[number - 1]}".rstrip() for number in shown}
        for site in own:
            if fold and site is not sites[0]:
                rows |= _folded(site, sites[0])
        spans = ", ".join(f"{site.start_line}-{site.end_line}" for site in own)
        heading = f"## {path} ({len(lines)} lines; sites: {spans})"
        yield "\n".join([heading, *(rows[number] for number in sorted(rows) if rows[number])])


def _folded(site: Excerpt, first: Excerpt) -> dict[int, str]:
    """Return the rows that replace each run which a site shares with the first: a reference, then blanks."""
    theirs, own = (excerpt.code.removesuffix("\n").split("\n") for excerpt in (first, site))
    rows: dict[int, str] = {}
    for their_index, index, length in SequenceMatcher(
        None, theirs, own, autojunk=False
    ).get_matching_blocks():
        start, their_start = site.start_line + index, first.start_line + their_index
        if length >= _SHORTEST_FOLD:
            rows |= dict.fromkeys(range(start, start + length), "")
            rows[start] = f"{start}-{start + length - 1}| = {their_start}-{their_start + length - 1}"
    return rows


def _differences(task: Task) -> str:
    """Return each way in which a site differs from the first."""
    first_with = dict(zip(reversed(task.differences), reversed(task.sites), strict=False))
    rows = [
        row
        for difference, site in reversed(first_with.items())
        if difference
        for row in (f"{site.path}:{site.start_line}", *difference.splitlines())
    ]
    listing = abridged(rows, characters=_DIFFERENCE_CHARACTERS)
    return f"## How they differ from the first site\n{listing}" if rows else ""


def _draft(finding: Finding, workspace: Workspace) -> str:
    """Return what an earlier patch added, and what is wrong with it. What it removed is in the sites."""
    if not finding.patch:
        return ""
    diff = mask_file("patch.diff", build_case(finding, workspace).diff)
    is_removal = finding.patch.check.verification.only_removes
    rows = (line for line in diff.splitlines() if is_removal or line.startswith("+"))
    added = abridged(rows, characters=_DRAFT_CHARACTERS)
    return "\n".join(filter(None, ["## An earlier draft, not applied", added, faults_of(finding, workspace)]))
