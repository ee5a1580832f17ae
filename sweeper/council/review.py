"""A question about a diff: independent reports, then a judge who tries to refute them."""

from itertools import groupby
from typing import Annotated

from pydantic import BaseModel

from sweeper.council.panel import (
    ANSWER_TOKENS,
    PLACEHOLDER_REPORT,
    USER,
    Panel,
    Point,
    Prose,
    instructions,
    quoted,
    shuffled,
)
from sweeper.council.ranking import lettered
from sweeper.jury.client import Calls, Prompt, Reservation, system, user
from sweeper.jury.ledger import NoAnswer
from sweeper.jury.roster import SeatedModel
from sweeper.jury.schema import hint
from sweeper.jury.trial import FOLLOW_UP_ROUNDS
from sweeper.store.council import Transcript

_Short = Annotated[str, hint(maxLength=800)]


class ReviewReply(BaseModel):
    reasoning: _Short
    question: _Short
    answer: Prose
    confirmed: Annotated[list[Point], hint(maxItems=8)] = []
    dissent: _Short


def expected_calls(panel: Panel) -> Calls:
    """What `answer` takes when nobody looks anything up and the judge has no question."""
    judge = panel.jury.roster.judge
    calls = [] if judge and _is_follow_up(panel.transcript) else panel.opening_calls()
    reports = [user(PLACEHOLDER_REPORT * len(calls))] if calls else []
    return [*calls, (judge, _prompt(panel).then(*reports))] if judge else calls


def _is_follow_up(transcript: Transcript) -> bool:
    return any(remark.kind == "answer" for remark in transcript.trail)


async def answer(panel: Panel) -> str:
    """Answer the latest question.

    A follow-up goes to the judge first, who asks the panel only if the trail does not answer it.
    """
    judge = panel.jury.roster.judge
    if judge and _is_follow_up(panel.transcript):
        return await _deliberate(panel, judge, None)
    with await panel.jury.client.admit(expected_calls(panel)) as reservation:
        reports = await panel.hear(reservation)
        if judge:
            return await _deliberate(panel, judge, reservation)
    # With nobody to refute a claim, none is dropped.
    texts = shuffled(set(map(panel.blind, reports.values())))
    return texts[0] if len(texts) == 1 else "\n\n".join(lettered(texts))


async def _deliberate(panel: Panel, judge: SeatedModel, reservation: Reservation | None) -> str:
    """Return the judge's answer, findings and dissent, after putting its questions to the panel."""

    async def rule() -> ReviewReply:
        judgement = await panel.jury.client.ask(judge, _prompt(panel), reservation)
        panel.record(judge.name, "reasoning", judgement.reasoning)
        return judgement

    judgement, obstacle = await rule(), "after two rounds"
    for _ in range(FOLLOW_UP_ROUNDS):
        if not judgement.question.strip():
            break
        panel.record(judge.name, "question", judgement.question)
        try:
            await panel.hear()
            judgement = await rule()
        except NoAnswer as failure:
            obstacle = f"({failure})"
            break
    parts = [judgement.answer]
    reports = (remark.text for remark in panel.transcript.trail if remark.kind == "report")
    if findings := panel.verified(judge, judgement.confirmed, "\n".join([*panel.material, *reports])):
        parts.append("\n".join(["Findings:", *dict.fromkeys(findings)]))
    if dissent := judgement.dissent.strip():
        panel.record(judge.name, "dissent", dissent)
        parts.append(f"Dissent: {dissent}")
    if question := judgement.question.strip():
        parts.insert(0, f"Unsettled {obstacle}, so a person should decide: {question}")
    return "\n\n".join(parts)


def _prompt(panel: Panel) -> Prompt[ReviewReply]:
    """Build the judge's prompt from the transcript, with the reports anonymous and shuffled."""
    parts = panel.material
    shown = (remark for remark in panel.transcript.trail if remark.kind in ("question", "report", "answer"))
    for kind, group in groupby(shown, lambda remark: remark.kind):
        for remark in (remarks := list(group)):
            if kind == "question":
                asker = "The maintainer asks" if remark.speaker == USER else "You asked the advisers"
                parts.append(f"# {asker}\n{remark.text}")
            elif kind == "answer":
                parts.append(f"# The answer that the maintainer was given\n{quoted(remark.text)}")
        if kind == "report":
            reports = shuffled(panel.blind(remark.text) for remark in remarks)
            parts += [f"# A report\n{quoted(report)}" for report in reports]
    messages = [system(instructions("judge")), user("\n\n".join(parts))]
    return Prompt("council", messages, ReviewReply, ANSWER_TOKENS)
