"""A question about a diff: independent reports, then a judge who tries to refute them."""

from itertools import groupby
from typing import Annotated

from pydantic import BaseModel

from sweeper.council.chamber import (
    ANSWER_TOKENS,
    PLACEHOLDER_REPORT,
    USER,
    Chamber,
    Prose,
    instructions,
    quoted,
    shuffled,
)
from sweeper.council.ranking import lettered
from sweeper.jury.client import Admission, Calls, Prompt, system, user
from sweeper.jury.ledger import NoAnswer
from sweeper.jury.roster import Member
from sweeper.jury.schema import hint
from sweeper.jury.trial import FOLLOW_UP_ROUNDS
from sweeper.store.council import Sitting

_Short = Annotated[str, hint(maxLength=800)]


class Judgement(BaseModel):
    reasoning: _Short
    question: _Short
    answer: Prose
    dissent: _Short


def expected_calls(chamber: Chamber) -> Calls:
    """What `answer` takes when nobody looks anything up and the judge has no question."""
    judge = chamber.jury.roster.judge
    calls = [] if judge and _is_follow_up(chamber.sitting) else chamber.opening_calls()
    reports = [user(PLACEHOLDER_REPORT * len(calls))] if calls else []
    return [*calls, (judge, _prompt(chamber).then(*reports))] if judge else calls


def _is_follow_up(sitting: Sitting) -> bool:
    return any(remark.kind == "answer" for remark in sitting.trail)


async def answer(chamber: Chamber) -> str:
    """A follow-up goes to the judge first, who asks the panel only if the trail does not answer it."""
    judge = chamber.jury.roster.judge
    if judge and _is_follow_up(chamber.sitting):
        return await _deliberate(chamber, judge, None)
    with await chamber.jury.client.admit(expected_calls(chamber)) as admission:
        reports = await chamber.hear(admission)
        if judge:
            return await _deliberate(chamber, judge, admission)
    # With nobody to refute a claim, none is dropped.
    texts = shuffled(set(map(chamber.blind, reports.values())))
    return texts[0] if len(texts) == 1 else "\n\n".join(lettered(texts))


async def _deliberate(chamber: Chamber, judge: Member, admission: Admission | None) -> str:
    async def rule() -> Judgement:
        judgement = await chamber.jury.client.ask(judge, _prompt(chamber), admission)
        chamber.record(judge.name, "reasoning", judgement.reasoning)
        return judgement

    judgement, obstacle = await rule(), "after two rounds"
    for _ in range(FOLLOW_UP_ROUNDS):
        if not judgement.question.strip():
            break
        chamber.record(judge.name, "question", judgement.question)
        try:
            await chamber.hear()
            judgement = await rule()
        except NoAnswer as failure:
            obstacle = f"({failure})"
            break
    parts = [judgement.answer]
    if dissent := judgement.dissent.strip():
        chamber.record(judge.name, "dissent", dissent)
        parts.append(f"Dissent: {dissent}")
    if question := judgement.question.strip():
        parts.insert(0, f"Unsettled {obstacle}, so a person should decide: {question}")
    return "\n\n".join(parts)


def _prompt(chamber: Chamber) -> Prompt[Judgement]:
    parts = chamber.material
    shown = (remark for remark in chamber.sitting.trail if remark.kind in ("question", "report", "answer"))
    for kind, group in groupby(shown, lambda remark: remark.kind):
        for remark in (remarks := list(group)):
            if kind == "question":
                asker = "The maintainer asks" if remark.speaker == USER else "You asked the advisers"
                parts.append(f"# {asker}\n{remark.text}")
            elif kind == "answer":
                parts.append(f"# The answer that the maintainer was given\n{quoted(remark.text)}")
        if kind == "report":
            reports = shuffled(chamber.blind(remark.text) for remark in remarks)
            parts += [f"# A report\n{quoted(report)}" for report in reports]
    messages = [system(instructions("judge")), user("\n\n".join(parts))]
    return Prompt("council", messages, Judgement, ANSWER_TOKENS)
