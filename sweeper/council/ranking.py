"""Blind ranking. Each ranker sees the others' answers twice, in opposite orders, and a flip is a tie."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import combinations
from string import ascii_uppercase
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field, create_model

from sweeper.council.panel import Panel, instructions, quoted, shuffled
from sweeper.jury.client import Prompt, system, user
from sweeper.jury.ledger import NoAnswer
from sweeper.jury.replies import Sentence
from sweeper.jury.roster import Roster, SeatedModel

_RANKING_TOKENS = 400

Preference = tuple[str, str]
"""The author of the better answer, and of the worse."""


class Ranking(BaseModel):
    reason: Sentence
    order: list[str]


def lettered(answers: Sequence[str]) -> list[str]:
    return [
        f"# Answer {letter}\n{quoted(text)}" for letter, text in zip(ascii_uppercase, answers, strict=False)
    ]


def ballots(roster: Roster, authors: Sequence[str]) -> list[tuple[SeatedModel, list[str]]]:
    """Return each ranker, and the authors whose answers it ranks."""
    return [
        (ranker, others)
        for ranker in roster.readers
        if len(others := [author for author in authors if author != ranker.name]) > 1
    ]


def ranking_prompt(panel: Panel, answers: Sequence[str]) -> Prompt[Ranking]:
    messages = [system(instructions("ranker")), user("\n\n".join([*panel.brief, *lettered(answers)]))]
    return Prompt("council", messages, _ranking_of(len(answers)), _RANKING_TOKENS)


async def rank(panel: Panel, answers: Mapping[str, str]) -> list[Preference] | None:
    """Have the answers ranked in both orders, and return the preferences that held in both.

    None if nobody managed to rank.
    """
    place = shuffled(answers.values())
    cast = ballots(panel.jury.roster, sorted(answers, key=lambda author: place.index(answers[author])))

    async def order_by(ranker: SeatedModel, shown: list[str]) -> tuple[list[str], str] | NoAnswer:
        prompt = ranking_prompt(panel, [answers[author] for author in shown])
        try:
            ranking = await panel.jury.client.ask(ranker, prompt)
        except NoAnswer as failure:
            return failure
        return [shown[ascii_uppercase.index(letter)] for letter in ranking.order], ranking.reason

    replies = await asyncio.gather(
        *(asyncio.gather(order_by(ranker, shown), order_by(ranker, shown[::-1])) for ranker, shown in cast)
    )
    stable: list[set[Preference]] = []
    for (ranker, _), both in zip(cast, replies, strict=True):
        orders = []
        for reply in both:
            if isinstance(reply, NoAnswer):
                panel.record_failure(ranker, reply)
            else:
                orders.append(set(combinations(reply[0], 2)))
                panel.record(ranker.name, "ranking", f"{' > '.join(reply[0])}: {reply[1]}")
        if len(orders) == 2:
            stable.append(orders[0] & orders[1])
    return [preference for ballot in stable for preference in sorted(ballot)] if stable else None


def standings(authors: Iterable[str], preferences: Iterable[Preference]) -> dict[str, int]:
    """Score each answer by the others that it beats head to head, less those that beat it."""
    votes = Counter(preferences)
    scores = dict.fromkeys(authors, 0)
    for one, other in combinations(list(scores), 2):
        lead = (votes[one, other] > votes[other, one]) - (votes[one, other] < votes[other, one])
        scores[one] += lead
        scores[other] -= lead
    return scores


@cache
def _ranking_of(count: int) -> type[Ranking]:
    """Return a reply model whose `order` must hold each of the first `count` letters once."""
    letters = list(ascii_uppercase[:count])

    def each_once(order: list[str]) -> list[str]:
        if sorted(order) != letters:
            raise ValueError("not every letter once")
        return order

    letter = Annotated[str, Field(json_schema_extra={"enum": [*letters]})]
    order = Annotated[list[letter], Field(min_length=count, max_length=count), AfterValidator(each_once)]
    return create_model("Ranking", __base__=Ranking, order=(order, ...))
