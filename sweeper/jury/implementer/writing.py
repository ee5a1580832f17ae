"""What the implementer is shown, and the shape of its reply."""

from importlib.resources import files
from itertools import pairwise
from typing import Annotated

from sweeper.config.settings import Settings
from sweeper.jury.client import Prompt, system, user
from sweeper.jury.consult import Inquiry
from sweeper.jury.implementer.edits import Edit
from sweeper.jury.prompts import read_prompt
from sweeper.jury.schema import hint
from sweeper.jury.workspace import Workspace, one_line
from sweeper.records import Finding
from sweeper.rules.catalogue import RULE_TEXTS
from sweeper.rules.diff_check import promised_paths
from sweeper_analyzers.candidates import Candidate, Site

MOST_SITE_LINES = 600
_WHOLE_FILE_LINES = 200
_IMPORT_LINES = 40
_CONTEXT_LINES = 8
_TOKENS_BESIDES = 600
_TOKENS_PER_LINE = 15


class Draft(Inquiry):
    explanation: Annotated[str, hint(maxLength=600)]
    edits: list[Edit]


def site_lines(candidate: Candidate) -> int:
    return sum(site.end_line - site.start_line + 1 for site in candidate.sites)


def writing_prompt(
    finding: Finding, workspace: Workspace, settings: Settings, plan: str | None
) -> Prompt[Draft]:
    """Build the prompt that asks the implementer for edits that carry out a finding."""
    candidate = finding.candidate
    rules = RULE_TEXTS | {rule.number: rule.text for rule in settings.rules}
    instructions = files(__package__).joinpath("prompt.md").read_text(encoding="utf-8")
    instructions = instructions.format(
        lookups=read_prompt("lookups"),
        rules="\n".join(f"{int(number)}. {text}" for number, text in rules.items()),
    )
    obstacle = finding.declined or candidate.declined
    if finding.patch and finding.patch.check.violations:
        obstacle = finding.patch.check.violations[0].evidence
    parts = [
        f"# {candidate.kind}: {one_line(candidate.title)}\n{one_line(candidate.why, 600)}",
        "Sites: " + ", ".join(f"{s.path}:{s.start_line}-{s.end_line}" for s in candidate.sites),
        f"Why no codemod did this: {one_line(obstacle, 600)}" if obstacle else "",
        f"Follow this plan if it is safe. {one_line(plan, 3000)}" if plan else "",
        f"Remove at least {candidate.plan.lines_fewer if candidate.plan else 1} code lines, net."
        " You may edit only the files below.",
        *(_excerpt(path, candidate.sites, workspace) for path in promised_paths(candidate)),
    ]
    messages = [system(instructions), user("\n\n".join(filter(None, parts)))]
    max_tokens = _TOKENS_BESIDES + _TOKENS_PER_LINE * site_lines(candidate)
    return Prompt("implementer", messages, Draft, max_tokens, candidate.sites[0].path)


def _excerpt(path: str, sites: tuple[Site, ...], workspace: Workspace) -> str:
    """Show code to the implementer.

    Unlike a juror's listing it folds and clips nothing, as these lines will be rewritten.
    """
    lines = workspace.lines(path)
    wanted = set(range(1, (len(lines) if len(lines) <= _WHOLE_FILE_LINES else _IMPORT_LINES) + 1))
    for site in sites:
        if site.path == path:
            first, last = site.start_line - _CONTEXT_LINES, site.end_line + _CONTEXT_LINES
            wanted.update(range(max(1, first), min(len(lines), last) + 1))
    rows = [
        ("...\n" if number > previous + 1 else "") + f"{number}| {lines[number - 1]}"
        for previous, number in pairwise([0, *sorted(wanted)])
    ]
    return "\n".join([f"## {path} ({len(lines)} lines)", *rows])
