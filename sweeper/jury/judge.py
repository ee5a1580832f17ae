"""What the judge reads, and what code makes of the judge's word. Votes are never averaged."""

import random
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from sweeper.config.settings import Settings
from sweeper.jury.client import Prompt
from sweeper.jury.docket import Case, messages_for, write_docket
from sweeper.jury.opinion import Opinion
from sweeper.jury.packing import TOKENS_PER_DOUBT
from sweeper.jury.prompts import read_prompt
from sweeper.jury.quotes import is_quoted
from sweeper.jury.replies import Judgement, JudgeReply, judgement_on
from sweeper.jury.workspace import one_line

PANEL = "panel"
_TOKENS_PER_HOLDING = 150
_TOKENS_BESIDES = 100
_REPORT_CHARACTERS = 250


@dataclass(frozen=True)
class Ruling:
    outcome: Literal["upheld", "rework", "refuted", "escalated"]
    reason: str
    rule: int | None = None
    judge: str = PANEL
    rounds: int = 0
    probable_bug: bool = False


def judge_prompt(cases: Sequence[Case], settings: Settings) -> Prompt[Judgement]:
    """Build the prompt that asks the judge to rule on the cases and answer the verifier's doubts."""
    cases = [case.with_questions() for case in cases]
    doubts = sum(len(case.questions) for case in cases)
    docket = write_docket(cases) + (f"\n{read_prompt('doubts')}" if doubts else "")
    messages = messages_for("judge", docket, settings)
    max_tokens = _TOKENS_BESIDES + _TOKENS_PER_HOLDING * len(cases) + TOKENS_PER_DOUBT * doubts
    reply = judgement_on(len(cases), doubts=doubts > 0)
    return Prompt("judge", messages, reply, max_tokens, cases[0].path, divisible=len(cases) > 1)


def expected_by_judge(case: Case, jurors: int) -> Case:
    """Return a case with dots as long as real reports, to make room for the judge before there are any."""
    return case.in_short().noting("." * _REPORT_CHARACTERS * jurors)


def before_judge(
    case: Case, opinions: Sequence[Opinion], questions: Sequence[str], models: Collection[str]
) -> Case:
    """Return a case with the jurors' reports, unsigned and shuffled.

    Where anyone doubts, the judge gets the whole case.
    """
    disputed = bool(questions) or any(opinion.verdict != "approve" for opinion in opinions)
    reports = sorted(unsigned(opinion.summary(), case.whole, models) for opinion in opinions)
    # Seeded by the content, so that the same reports make the same request.
    random.Random("".join([case.exhibits, *reports])).shuffle(reports)
    notes = [
        *(f"You put to the panel: {question}" for question in questions),
        # With no letters: the judge would cite them to jurors, who never see one another's reports.
        *(f"Report: {report}" for report in reports),
    ]
    if not opinions:
        notes.append(read_prompt("no-panel"))
    if not disputed:
        case = case.in_short()
    elif questions or not case.outline:
        case = case.in_full()
    return case.noting("\n".join(notes))


def unsigned(text: str, exhibits: str, models: Collection[str]) -> str:
    for model in models:
        provider, _, name = model.rpartition("/")
        # The code under review may itself be about that model.
        if len(name) > 3 and name.lower() not in exhibits.lower():
            text = re.sub(rf"(?i)\b({re.escape(provider)}/)?{re.escape(name)}\b", "[a juror]", text)
    return text


def needs_no_judge(opinions: Sequence[Opinion]) -> bool:
    """Whether several jurors all object, and agree on whether the idea or only its patch is at fault."""
    all_object = len(opinions) > 1 and all(opinion.objects for opinion in opinions)
    return all_object and len({opinion.verdict == "rework" for opinion in opinions}) == 1


def rule_without_judge(opinions: Sequence[Opinion], quorum: int) -> Ruling:
    """Return the ruling that the votes alone give. One objection outweighs any approvals."""
    if against := _against_the_idea(opinions):
        return _refutation(against[0].reason, None, opinions)
    if objections := [opinion for opinion in opinions if opinion.objects]:
        return Ruling("rework", objections[0].reason)
    approvals = [opinion for opinion in opinions if opinion.verdict == "approve"]
    if not approvals or len(approvals) < quorum:
        return Ruling("escalated", "Too few jurors gave a firm vote with a real quote.")
    return Ruling("upheld", approvals[0].reason)


def ruling_from(
    judge_reply: JudgeReply, case: Case, opinions: Sequence[Opinion], quorum: int, rules: Collection[int]
) -> Ruling | None:
    """Turn the judge's reply into a ruling.

    None while the matter is unsettled: a question, a bare assertion, or an objection that still stands.
    """
    reason = one_line(judge_reply.reason, 400)
    objected = any(opinion.objects for opinion in opinions)
    approvals = sum(opinion.verdict == "approve" for opinion in opinions)
    quoted = is_quoted(
        judge_reply.quote, "\n".join([case.quotable, *(opinion.quotes for opinion in opinions)])
    )
    supported = f"{reason} `{one_line(judge_reply.quote)}`" if quoted else reason
    outcome = "upheld" if judge_reply.outcome == "rework" and not case.diff else judge_reply.outcome
    if outcome == "rework" and (quoted or objected):
        # A better patch could then ship, so an objection to the idea must be withdrawn first.
        return reported_bug(opinions) if _against_the_idea(opinions) else Ruling("rework", supported)
    if outcome == "refuted" and (quoted or _against_the_idea(opinions)):
        return _refutation(supported, judge_reply.rule if judge_reply.rule in rules else None, opinions)
    if outcome == "bug" and (quoted or any(opinion.verdict == "bug" for opinion in opinions)):
        return as_bug(supported)
    if outcome == "council" and len(opinions) == 1 and case.one_juror_suffices:
        return None  # The other jurors have yet to give their plans.
    if outcome == "council" and len(opinions) > 1:
        # An idea that all back stands, whichever plan wins. A patch is one of the plans, so it waits.
        backed = not (objected or case.diff) and approvals >= quorum
        return Ruling("upheld" if backed else "escalated", f"Plans compete: {reason}")
    if outcome in ("upheld", "council") and not objected and approvals >= quorum:
        return Ruling("upheld", reason)
    if not opinions:
        return Ruling("escalated", f"Every juror raised it, and the judge could not settle it: {reason}")
    if outcome != "question" and not objected and not approvals:
        return rule_without_judge(opinions, quorum)
    return None


def _against_the_idea(opinions: Sequence[Opinion]) -> list[Opinion]:
    return [opinion for opinion in opinions if opinion.verdict in ("reject", "bug")]


def _refutation(reason: str, rule: int | None, opinions: Sequence[Opinion]) -> Ruling:
    # Refuting would take it off the backlog, and hide the bug with it.
    return reported_bug(opinions) or Ruling(
        "refuted", reason, rule or next((opinion.rule for opinion in opinions if opinion.rule), None)
    )


def reported_bug(opinions: Sequence[Opinion]) -> Ruling | None:
    bug = next((opinion for opinion in opinions if opinion.verdict == "bug"), None)
    return as_bug(bug.reason) if bug else None


def as_bug(reason: str) -> Ruling:
    return Ruling("escalated", f"Probably a bug: {reason}", probable_bug=True)


def is_swinging(history: Sequence[Sequence[Opinion]]) -> bool:
    """Whether a juror went back on a change of mind, or two jurors traded places."""
    stances = [{opinion.juror: opinion.objects for opinion in opinions} for opinions in history]
    before, now = stances[-2:]
    changed = [juror for juror in before if now[juror] != before[juror]]
    went_back = len(stances) > 2 and any(now[juror] == stances[-3].get(juror) for juror in changed)
    return went_back or len({now[juror] for juror in changed}) == 2
