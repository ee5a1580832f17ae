"""What jurors are shown: each proposal as a case, and the cases of one call as a docket."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Self

from sweeper.config.settings import Settings
from sweeper.jury.client import system, user
from sweeper.jury.dialect import Message
from sweeper.jury.doubts import Question, can_be_answered, questions_for, show_doubts, show_questions
from sweeper.jury.listing import show_cited, show_proposal, show_surroundings
from sweeper.jury.listing.excerpts import Room
from sweeper.jury.prompts import read_prompt
from sweeper.jury.workspace import Workspace, abridged, one_line
from sweeper.kinds import analyzer_of, is_deletion
from sweeper.masking import hide_literals, mask, mask_file
from sweeper.records import SUBMITTED, Finding, Patch, readable
from sweeper.rules.catalogue import RULE_TEXTS, Rule
from sweeper.verifier.result import Verification
from sweeper_analyzers.candidates import Candidate, Kind
from sweeper_analyzers.duplicates.fragments import Variant

_IN_FULL = Room(code=3500, differences=2000, sites=6000, elsewhere=3500, width=400, prose=400, thorough=True)
# A patch that a ruling would ship keeps all its room for what it changes, and saves on what it only moves.
_PATCH = replace(_IN_FULL, code=700, width=240, prose=100, thorough=False)
# What a deletion removes matters less than how it could be found.
_DELETION = replace(_PATCH, code=140, width=90)
_IDEA = replace(_PATCH, code=180, differences=240, sites=450, width=90)
_UNCUT_CHARACTERS = 12_000
_EVIDENCE_LINES = 8
_DELETION_EVIDENCE = 300
_NO_DOUBTS = "The verifier has no doubts about it."
# Code settles the other built-in rules before any model is asked.
_RULES_OF_JUDGEMENT = (Rule.SAME_MEANING, Rule.PUBLIC_NAMES)


@dataclass(frozen=True)
class Case:
    path: str
    claim: str
    """Often the same for many cases, and then written once for them all."""
    exhibits: str
    """The evidence, code and patch, cut to what the questions usually need."""
    whole: str
    """The same at length, for whoever asks or doubts."""
    diff: str = ""
    authors: frozenset[str] = frozenset()
    """The jurors who raised it."""
    notes: str = ""
    """What the trial has added: reports, questions and the results of lookups."""
    questions: tuple[Question, ...] = ()
    """The doubts that jurors and the judge must answer for the patch to ship."""
    outline: str = ""
    """Where the exhibits leave nothing out, a cut of them for a judge who hears no objection."""
    one_no_decides: bool = False
    """Whether a rejection by the juror who screens it is final."""
    one_juror_suffices: bool = False
    """Whether that juror and the judge may rule on it alone."""

    @property
    def quotable(self) -> str:
        """Return the lines of evidence and code. The claim, a path or a label of ours proves nothing."""
        shown = [self.exhibits, self.whole, self.outline, show_questions(self.questions)]
        return "\n".join(re.findall(r"(?m)^[-+ *~<>].*", "\n".join(shown)))

    def in_full(self) -> Self:
        return replace(self, exhibits=self.whole)

    def in_short(self) -> Self:
        return replace(self, exhibits=self.outline or self.exhibits)

    def with_questions(self) -> Self:
        return self.noting(show_questions(self.questions)) if self.questions else self

    def noting(self, note: str) -> Self:
        return replace(self, notes=f"{self.notes}\n{note}")


def can_show(finding: Finding, workspace: Workspace) -> bool:
    return all(path in workspace for path in _paths(finding))


def _paths(finding: Finding) -> set[str]:
    """Return the files that a finding and its patch concern, but for those that the patch creates."""
    patched = set(finding.patch.paths).difference(finding.patch.created) if finding.patch else set()
    return patched.union(site.path for site in finding.candidate.sites)


def _secrets(finding: Finding, workspace: Workspace) -> set[str]:
    # Evidence lists literals side by side, and a patch may turn one into a bare argument.
    return {secret for path in _paths(finding) if path in workspace for secret in workspace.secrets(path)}


def text_masker(finding: Finding, workspace: Workspace) -> Callable[[str], str]:
    """Return a function that masks a text about a finding, where a credential may lack its name."""
    secrets = _secrets(finding, workspace)
    return lambda text: hide_literals(mask(text), secrets)


def build_case(finding: Finding, workspace: Workspace, authors: frozenset[str] | None = None) -> Case:
    """Turn a finding into what jurors read: its claim, code, patch and doubts, with secrets masked."""
    candidate, patch = finding.candidate, finding.patch
    secrets = _secrets(finding, workspace)

    def safe(text: str, width: int = 240) -> str:
        return one_line(hide_literals(mask(text), secrets), width)

    diff = _without_secrets(patch, secrets, workspace) if patch and patch.check.passed else ""
    verification = patch.check.verification if patch and diff else Verification()
    doubts = show_doubts(verification, workspace, partial(safe, width=400), candidate.sites)
    title, why = safe(candidate.title), safe(candidate.why, 600)
    # A long chain's list of unreferenced names would crowd out the warnings that follow it.
    evidence = [f"* {safe(line)}" for line in candidate.evidence if not line.endswith("never referenced")]

    def exhibits(evidence: Sequence[str], room: Room) -> str:
        sites, compared = candidate.sites, not is_deletion(candidate.kind)
        code = show_proposal(sites, diff, workspace, room, compared=compared)
        if room.thorough and not compared and len(sites) == 1:
            code.insert(1, "\n".join(show_surroundings(sites[0], workspace)))
        citing = [candidate.why, *(candidate.evidence if room.thorough else ())]
        cited = show_cited("\n".join(citing), sites, workspace, room)
        return "\n".join(filter(None, [abridged(evidence, _EVIDENCE_LINES), *code, *cited, doubts]))

    is_near_miss = candidate.variant == Variant.NEAR_MISS
    in_full = _uncut(_IN_FULL) if is_near_miss else _IN_FULL
    whole = f"Title: {title}\n{exhibits(evidence, in_full)}"
    state, outline = safe(_state_of_patch(finding)), ""
    if _listing_says_it_all(candidate):
        why, brief = "", exhibits([], _PATCH if diff else _IDEA)
        if is_near_miss and diff:
            waits_for_a_person = verification.doubts and not can_be_answered(verification, workspace)
            outline, brief = brief if waits_for_a_person else "", exhibits([], in_full)
        elif is_near_miss:
            outline, brief = brief, exhibits([], _uncut(_PATCH))
        if patch is None:
            # Why a codemod gave up says little of what a person could do.
            state, whole = "No patch.", f"{whole}\n{state}"
    elif candidate.variant and is_deletion(candidate.kind):
        brief = exhibits([abridged(evidence, len(evidence), _DELETION_EVIDENCE)], _DELETION)
    elif (
        candidate.variant
        and candidate.kind != Kind.SEMANTIC
        and not analyzer_of(candidate.kind).code_is_evidence
    ):
        brief = exhibits(evidence, _PATCH if diff else _IDEA)
    else:
        brief = whole
    claim = " ".join(filter(None, [f"{candidate.kind}.", why, state]))
    if diff and patch and (patch.by_model or patch.model == SUBMITTED):
        # A listing leaves out what a codemod can be trusted with.
        written = f"The whole patch:\n{mask_file('patch.diff', diff)}"
        brief, whole = f"Title: {title}\n{written}{doubts or _NO_DOUBTS}", f"{whole}\n{written}"
        outline = ""
    questions = questions_for(verification, workspace, candidate.sites)
    return Case(
        candidate.sites[0].path,
        claim,
        brief,
        whole,
        diff,
        authors or frozenset(),
        questions=questions,
        outline=outline,
    )


def _uncut(room: Room) -> Room:
    """Return room for every statement and difference, as a bug hides in how nearly equal code differs."""
    return replace(room, code=_UNCUT_CHARACTERS, differences=_UNCUT_CHARACTERS, sites=_UNCUT_CHARACTERS)


def _without_secrets(patch: Patch, secrets: set[str], workspace: Workspace) -> str:
    """Return a patch's diff with its credentials hidden.

    A line that a model may read in its file is left alone, or one that only moves would look edited.
    """
    visible = {
        line for path in patch.paths if secrets and path in workspace for line in workspace.lines(path)
    }
    lines = readable(patch.diff).split("\n")
    return "\n".join(line if line[1:] in visible else hide_literals(line, secrets) for line in lines)


def _listing_says_it_all(candidate: Candidate) -> bool:
    return (
        analyzer_of(candidate.kind).code_is_evidence
        and bool(candidate.variant)
        and not candidate.probable_bug
    )


def _state_of_patch(finding: Finding) -> str:
    """Tell jurors why there is no patch, or which public names it loses. Otherwise return ""."""
    patch = finding.patch
    if patch is None and finding.candidate.kind == Kind.SEMANTIC:
        return "No patch."
    if patch is None:
        return f"No patch: {finding.declined or finding.candidate.declined or 'none was written'}."
    if patch.check.violations:
        broken = patch.check.violations[0]
        return f"No patch: one broke rule {broken.rule} ({broken.evidence})."
    if patch.check.public_names_lost and not analyzer_of(finding.candidate.kind).removes_public_names:
        names = ", ".join(name.rpartition(":")[2] for name in patch.check.public_names_lost)
        return f"Approval would allow the loss of these public names: {names}"
    return ""


def write_docket(cases: Sequence[Case]) -> str:
    """Write cases out as one text.

    Proposals are numbered afresh, so that the text and its cache key depend on the code alone.
    """
    parts = []
    for claim, run in groupby(enumerate(cases, 1), lambda pair: pair[1].claim):
        numbered = list(run)
        common = _common_evidence([case for _, case in numbered])
        parts += [f"# {claim}", *common]
        for number, case in numbered:
            own = [line for line in case.exhibits.split("\n") if line not in common]
            parts.append("\n".join([f"## {number}", *own]) + case.notes)
    return "\n".join(parts)


def _common_evidence(cases: Sequence[Case]) -> list[str]:
    """Return the lines of evidence that each of several cases has, which can stand once above them."""
    first, *others = (re.findall(r"(?m)^\* .*", case.exhibits) for case in cases)
    return [line for line in first if others and all(line in lines for lines in others)]


def rules_for_models(settings: Settings) -> dict[int, str]:
    built_in = {int(rule): RULE_TEXTS[rule] for rule in _RULES_OF_JUDGEMENT}
    built_in[Rule.PUBLIC_NAMES] += " Approve the loss if outside use is unlikely."
    return built_in | {rule.number: " ".join(rule.text.split()) for rule in settings.rules if rule.is_prose}


def citable_rules(settings: Settings) -> set[int]:
    return {*RULE_TEXTS, *rules_for_models(settings)}


def messages_for(job: str, text: str, settings: Settings, persona: str = "") -> list[Message]:
    """Return a job's instructions and then a text, in the order that providers' prefix caches reward.

    The instructions are the same for every seat and call, and the persona comes last of all.
    """
    rules = "\n".join(f"{number}. {rule}" for number, rule in rules_for_models(settings).items())
    lookups = read_prompt("lookups") if settings.jury.lookup_turns else ""
    instructions = read_prompt(job).format(listing=read_prompt("listing"), lookups=lookups, rules=rules)
    return [system(instructions), user(f"{text}\n\n{persona}" if persona else text)]
