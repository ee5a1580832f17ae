"""How many cases share a call. The instructions outweigh several cases, so it is as many as fit."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from sweeper.jury.client import SplitAndRetry
from sweeper.jury.docket import Case
from sweeper.jury.ledger import NoAnswer
from sweeper.jury.pricing import BYTES_PER_TOKEN
from sweeper.jury.roster import SeatedModel

T = TypeVar("T")

TOKENS_PER_VOTE = 250
TOKENS_PER_DOUBT = 120
TOKENS_BESIDES = 150
_INSTRUCTION_TOKENS = 1000
# However large the window, a model attends less well to a long docket.
_MOST_CHARACTERS = 60_000
# One stray failure on a few cases must not make a seat pay for the instructions with every case.
_LEAST_LEARNED_SIZE = 4


def fit_together(cases: Sequence[Case], members: Iterable[SeatedModel]) -> bool:
    """Whether each of the members can read them, and vote on them, in one call."""
    size = sum(len(case.claim) + len(case.exhibits) + len(case.with_questions().notes) for case in cases)
    answers = TOKENS_PER_VOTE * len(cases) + TOKENS_PER_DOUBT * sum(len(case.questions) for case in cases)
    for member in members:
        if len(cases) > (member.seat.docket_size or len(cases)):
            return False
        reply = TOKENS_BESIDES + answers + member.thinking_tokens
        whole = _INSTRUCTION_TOKENS + size / BYTES_PER_TOKEN + reply
        if whole > member.context_window or reply > (member.output_limit or reply):
            return False
    return size <= _MOST_CHARACTERS


def packed(items: Iterable[T], fits: Callable[[list[T]], bool]) -> Iterator[list[T]]:
    """Pack items, in order, into groups that fit. An item that does not fit even by itself goes alone."""
    pack: list[T] = []
    for item in items:
        if pack and not fits([*pack, item]):
            yield pack
            pack = []
        pack.append(item)
    if pack:
        yield pack


def packed_for(
    member: SeatedModel, cases: Sequence[Case], sizes: Mapping[str, int] | None = None
) -> Iterator[list[Case]]:
    """Pack cases into as few calls as one seat can manage. `sizes` lowers that for some seats."""
    most = (sizes or {}).get(member.name, len(cases))
    return packed(cases, lambda part: len(part) <= most and fit_together(part, [member]))


async def ask_about(
    cases: Sequence[Case],
    member: SeatedModel,
    ask: Callable[[Sequence[Case]], Awaitable[Sequence[T]]],
    sizes: dict[str, int] | None = None,
) -> list[T | NoAnswer]:
    """Return an answer or a failure for each case, in as few calls as the member can manage.

    A call that proves too much for it is halved, so that one awkward case costs the others no answer.
    If each half is then answered, size was the cause, and `sizes` remembers what the seat can take.
    """

    async def by_halves(part: Sequence[Case]) -> Sequence[T | NoAnswer]:
        try:
            return await ask(part)
        except SplitAndRetry:
            half = len(part) // 2
            answers = [*await by_halves(part[:half]), *await by_halves(part[half:])]
            if sizes is not None and not any(isinstance(answer, NoAnswer) for answer in answers):
                fitting = max(_LEAST_LEARNED_SIZE, len(part) - half)
                sizes[member.name] = min(fitting, sizes.get(member.name, fitting))
            return answers
        except NoAnswer as failure:
            return [failure] * len(part)

    parts = packed_for(member, cases, sizes)
    return [answer for answers in await asyncio.gather(*map(by_halves, parts)) for answer in answers]
