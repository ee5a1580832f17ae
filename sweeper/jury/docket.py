"""What jurors are shown: each proposal as a case, and one file's cases as a docket."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from sweeper.config.settings import Settings
from sweeper.jury.listing import show_cited, show_proposal
from sweeper.jury.masking import hide_literals, mask
from sweeper.jury.prompts import read_prompt
from sweeper.jury.workspace import Workspace, abridged, one_line
from sweeper.records import Finding
from sweeper.rules.catalogue import RULE_TEXTS, Rule
from sweeper_analyzers.candidates import DELETIONS

_DOCKET_CHARACTERS = 14_000
_EVIDENCE_LINES = 8
# Code settles the other built-in rules before any model is asked.
_RULES_OF_JUDGEMENT = (Rule.SAME_MEANING, Rule.PUBLIC_NAMES)


@dataclass(frozen=True)
class Case:
    kind: str
    path: str
    heading: str
    exhibits: str
    """The evidence, code and patch."""
    diff: str = ""
    author: str | None = None
    """The juror who raised it."""

    @property
    def quotable(self) -> str:
        """Lines of evidence and code. The claim, a path or a label of ours proves nothing."""
        return "\n".join(re.findall(r"(?m)^(?:\*|\d*[-+]?\|) .*", self.exhibits))


def can_show(finding: Finding, workspace: Workspace) -> bool:
    return all(path in workspace for path in _paths(finding))


def _paths(finding: Finding) -> set[str]:
    return {*(site.path for site in finding.candidate.sites), *(finding.patch.paths if finding.patch else ())}


def build_case(finding: Finding, workspace: Workspace, author: str | None = None) -> Case:
    candidate, patch = finding.candidate, finding.patch
    heading = [f"{candidate.kind}: {one_line(candidate.title)}", one_line(candidate.why, 600)]
    if patch is None:
        reason = finding.declined or candidate.declined
        heading.append(f"No patch yet{f' ({one_line(reason)})' if reason else ''}: vote on the idea.")
    elif patch.check.violations:
        broken = patch.check.violations[0]
        heading.append(
            f"A patch broke rule {broken.rule} ({one_line(broken.evidence, 120)}): vote on the idea."
        )
    elif lost := patch.check.public_names_lost:
        names = ", ".join(name.rpartition(":")[2] for name in lost)
        heading.append(f"Public names lost, which your approval would allow: {one_line(names)}")
    diff = patch.diff if patch and patch.check.passed else ""
    evidence = abridged((f"* {one_line(mask(line))}" for line in candidate.evidence), _EVIDENCE_LINES)
    code = show_proposal(candidate.sites, diff, workspace, deletion=candidate.kind in DELETIONS)
    cited = show_cited("\n".join([candidate.why, *candidate.evidence]), candidate.sites, workspace)
    exhibits = "\n".join(filter(None, [evidence, *code, *cited]))
    # Evidence lists literals side by side, and a patch may turn one into a bare argument.
    secrets = {secret for path in _paths(finding) if path in workspace for secret in workspace.secrets(path)}
    claim, exhibits, diff = (hide_literals(text, secrets) for text in ("\n".join(heading), exhibits, diff))
    return Case(candidate.kind, candidate.sites[0].path, claim, exhibits, diff, author)


def fit_together(cases: Sequence[Case], most: int) -> bool:
    """Whether one call to one panel can hold them."""
    size = sum(len(case.exhibits) for case in cases)
    return len(cases) <= most and size <= _DOCKET_CHARACTERS and len({case.author for case in cases}) == 1


def write_docket(cases: Sequence[Case], addenda: Sequence[str] = ()) -> str:
    """Proposals are numbered afresh, so that the text and its cache key depend on the code alone."""
    return "\n\n".join(
        f"# Proposal {number}, {case.heading}\n{case.exhibits}\n{addendum}".rstrip()
        for number, (case, addendum) in enumerate(zip(cases, addenda or [""] * len(cases), strict=True), 1)
    )


def rules_for_models(settings: Settings) -> dict[int, str]:
    built_in = {int(rule): RULE_TEXTS[rule] for rule in _RULES_OF_JUDGEMENT}
    return built_in | {rule.number: " ".join(rule.text.split()) for rule in settings.rules if rule.is_prose}


def instructions(job: str, settings: Settings, persona: str = "") -> str:
    """The same for every docket, with what varies by seat last, so that providers can cache the prefix."""
    rules = "\n".join(f"{number}. {text}" for number, text in rules_for_models(settings).items())
    lookups = read_prompt("lookups") if settings.jury.lookup_turns else ""
    parts = {"listing": read_prompt("listing"), "lookups": lookups, "rules": rules, "persona": persona}
    return read_prompt(job).format(**parts).strip()
