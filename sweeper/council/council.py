"""A choice among competing plans: the best answer stands whole, with points grafted from the others."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import BaseModel

from sweeper.council.chamber import ANSWER_TOKENS, CODE, USER, Chamber, instructions, quoted, shuffled
from sweeper.council.ranking import lettered, rank, standings
from sweeper.jury.client import Prompt, system, user
from sweeper.jury.ledger import NoAnswer
from sweeper.jury.replies import Sentence
from sweeper.jury.roster import Member
from sweeper.jury.schema import hint
from sweeper.store.council import RemarkKind

_SHORTEST_POINT = 12


class Grafts(BaseModel):
    grafts: Annotated[list[Sentence], hint(maxItems=5)]
    dissent: Annotated[list[Sentence], hint(maxItems=3)]


async def decide(chamber: Chamber, question: str) -> str:
    roster = chamber.jury.roster
    chamber.record(USER, "question", question)
    with await chamber.admit([roster.judge] if roster.judge else []) as admission:
        reports = await chamber.hear(admission)
    answers = {author: text for author, report in reports.items() if (text := chamber.blind(report))}
    if not answers:
        raise NoAnswer("the members only praised themselves")
    brief = [*chamber.material, f"# Question\n{question}"]
    preferences = await rank(chamber, brief, answers)
    if preferences is None:
        notice = "No ranking could be made, so no answer was chosen."
        return "\n\n".join([notice, *lettered(shuffled(answers.values()))])

    scores = standings(answers, preferences)
    chamber.record(CODE, "standing", ", ".join(f"{author}: {score:+}" for author, score in scores.items()))
    # Among equals the shorter leads, as models tend to favour length.
    winner, *others = sorted(
        answers, key=lambda author: (-scores[author], len(answers[author]), answers[author])
    )
    tied = [answers[author] for author in others if scores[author] == scores[winner]]
    beaten = shuffled(answers[author] for author in others if scores[author] < scores[winner])
    grafter = roster.judge or next(juror for juror in roster.jurors if juror.name == winner)
    parts = ["The ranking is a tie. The shortest of the best answers comes first."] if tied else []
    parts.append(answers[winner])
    parts += await _graft(chamber, grafter, brief, answers[winner], beaten) if beaten else []
    parts += [f"Tied with it:\n{quoted(text)}" for text in dict.fromkeys(tied) if text != answers[winner]]
    return "\n\n".join(parts)


async def _graft(
    chamber: Chamber, grafter: Member, brief: Sequence[str], spine: str, others: Sequence[str]
) -> list[str]:
    """The model only points at sentences. Code copies them, so nothing can be blended or invented."""
    text = "\n\n".join([*brief, f"# The chosen answer\n{quoted(spine)}", *lettered(others)])
    prompt = Prompt("council", [system(instructions("grafter")), user(text)], Grafts, ANSWER_TOKENS)
    try:
        reply = await chamber.jury.client.ask(grafter, prompt)
    except NoAnswer as failure:
        chamber.record(grafter.name, "failure", str(failure))
        return [f"Ranked lower, and not compared with it:\n{quoted(other)}" for other in others]

    def section(heading: str, kind: RemarkKind, sentences: Sequence[str]) -> list[str]:
        kept = []
        for sentence in dict.fromkeys(map(_flat, sentences)):
            is_new = len(sentence) >= _SHORTEST_POINT and sentence not in _flat(spine)
            genuine = is_new and any(sentence in _flat(other) for other in others)
            chamber.record(grafter.name, kind if genuine else "void", sentence)
            kept += [f"- {sentence}"] * genuine
        return ["\n".join([heading, *kept])] if kept else []

    return section("From the other answers:", "graft", reply.grafts) + section(
        "Dissent:", "dissent", reply.dissent
    )


def _flat(text: str) -> str:
    return " ".join(text.split()).lstrip("->* ")
