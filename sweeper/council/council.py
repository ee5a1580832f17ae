"""A choice among competing plans: the best answer stands whole, with points grafted from the others."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import BaseModel

from sweeper.config.settings import Settings
from sweeper.council.panel import (
    ANSWER_TOKENS,
    CODE,
    PLACEHOLDER_REPORT,
    Panel,
    instructions,
    quoted,
    shuffled,
)
from sweeper.council.ranking import ballots, lettered, rank, ranking_prompt, standings
from sweeper.jury.client import Calls, Prompt, system, user
from sweeper.jury.ledger import NoAnswer
from sweeper.jury.replies import Sentence
from sweeper.jury.roster import SeatedModel
from sweeper.jury.schema import hint
from sweeper.store.council import RemarkKind

_SHORTEST_POINT = 12
_MOST_MEMBERS = 26


class Grafts(BaseModel):
    grafts: Annotated[list[Sentence], hint(maxItems=5)]
    dissent: Annotated[list[Sentence], hint(maxItems=3)]


def why_no_council(settings: Settings) -> str | None:
    """Say why the configured models cannot form a council, or return None if they can."""
    members = len(settings.jurors)
    if (2 if settings.judge else 3) <= members <= _MOST_MEMBERS:
        return None
    return (
        f"Nobody ranks their own answer, so a council needs 3 to {_MOST_MEMBERS} [[jurors]],"
        f" or 2 and a [judge]. There are {members}."
    )


def expected_calls(panel: Panel) -> Calls:
    """What `decide` takes when nobody looks anything up."""
    roster, calls = panel.jury.roster, panel.opening_calls()
    for ranker, others in ballots(roster, [juror.name for juror in roster.jurors]):
        calls += [(ranker, ranking_prompt(panel, [PLACEHOLDER_REPORT] * len(others)))] * 2
    beaten = [PLACEHOLDER_REPORT] * (len(roster.jurors) - 1)
    return [*calls, (roster.readers[-1], _graft_prompt(panel, PLACEHOLDER_REPORT, beaten))]


async def decide(panel: Panel) -> str:
    """Have the members answer and rank each other, and return the best answer with any additions."""
    roster = panel.jury.roster
    first_of_each = {member.name: (member, prompt) for member, prompt in reversed(expected_calls(panel))}
    with await panel.jury.client.admit(list(first_of_each.values())) as reservation:
        reports = await panel.hear(reservation)
    answers = {author: text for author, report in reports.items() if (text := panel.blind(report))}
    if not answers:
        raise NoAnswer("the members only praised themselves")
    preferences = await rank(panel, answers)
    if preferences is None:
        notice = "No ranking could be made, so no answer was chosen."
        return "\n\n".join([notice, *lettered(shuffled(answers.values()))])

    scores = standings(answers, preferences)
    panel.record(CODE, "standing", ", ".join(f"{author}: {score:+}" for author, score in scores.items()))
    # Among equals the shorter leads, as models tend to favour length.
    winner, *others = sorted(
        answers, key=lambda author: (-scores[author], len(answers[author]), answers[author])
    )
    tied = [answers[author] for author in others if scores[author] == scores[winner]]
    beaten = shuffled(answers[author] for author in others if scores[author] < scores[winner])
    grafter = roster.judge or next(juror for juror in roster.jurors if juror.name == winner)
    parts = ["The ranking is a tie. The shortest of the best answers comes first."] if tied else []
    parts.append(answers[winner])
    parts += await _graft(panel, grafter, answers[winner], beaten) if beaten else []
    parts += [f"Tied with it:\n{quoted(text)}" for text in dict.fromkeys(tied) if text != answers[winner]]
    return "\n\n".join(parts)


def _graft_prompt(panel: Panel, spine: str, others: Sequence[str]) -> Prompt[Grafts]:
    text = "\n\n".join([*panel.brief, f"# The chosen answer\n{quoted(spine)}", *lettered(others)])
    return Prompt("council", [system(instructions("grafter")), user(text)], Grafts, ANSWER_TOKENS)


async def _graft(panel: Panel, grafter: SeatedModel, spine: str, others: Sequence[str]) -> list[str]:
    """The model only points at sentences. Code copies them, so nothing can be blended or invented."""
    try:
        reply = await panel.jury.client.ask(grafter, _graft_prompt(panel, spine, others))
    except NoAnswer as failure:
        panel.record_failure(grafter, failure)
        return [f"Ranked lower, and not compared with it:\n{quoted(other)}" for other in others]

    def section(heading: str, kind: RemarkKind, sentences: Sequence[str]) -> list[str]:
        kept = []
        for sentence in dict.fromkeys(map(_flat, sentences)):
            is_new = len(sentence) >= _SHORTEST_POINT and sentence not in _flat(spine)
            genuine = is_new and any(sentence in _flat(other) for other in others)
            panel.record(grafter.name, kind if genuine else "void", sentence)
            kept += [f"- {sentence}"] * genuine
        return ["\n".join([heading, *kept])] if kept else []

    return section("From the other answers:", "graft", reply.grafts) + section(
        "Dissent:", "dissent", reply.dissent
    )


def _flat(text: str) -> str:
    return " ".join(text.split()).lstrip("->* ")
