"""Tries each seat with what a sweep would send it, about made-up code."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from pydantic import BaseModel

from sweeper.config.settings import Settings
from sweeper.jury.client import Client, Prompt, user
from sweeper.jury.docket import Case
from sweeper.jury.judge import judge_prompt
from sweeper.jury.juror import juror_prompt
from sweeper.jury.ledger import NoAnswer, OutOfBudget
from sweeper.jury.packing import ask_about, fit_together, packed
from sweeper.jury.prompts import read_prompt
from sweeper.jury.roster import Roster, SeatedModel

_TINY_CAP = 32


class Numbers(BaseModel):
    numbers: list[int]


async def try_seats(client: Client, roster: Roster, settings: Settings) -> dict[str, str | None]:
    """Call each seat, and return why it cannot serve, or None if it can."""

    async def try_seat(member: SeatedModel) -> str | None:
        async def ask(cases: Sequence[Case]) -> Sequence[Case]:
            if member is roster.judge:
                await client.ask(member, judge_prompt(cases, settings))
            else:
                await client.ask(member, juror_prompt(member, cases, settings))
            return cases

        # The longest docket, as a provider may reject a schema for its size alone.
        size = 1 if member is roster.implementer else settings.jury.docket_size
        docket = next(packed(map(_made_up_case, range(size)), lambda cases: fit_together(cases, [member])))
        answers = await ask_about(docket, member, ask)
        if isinstance(answers[0], OutOfBudget):
            answers = await ask_about(docket[:1], member, ask)
        if failure := next((answer for answer in answers if isinstance(answer, NoAnswer)), None):
            return str(failure)
        return await _why_the_cap_fails(client, member)

    failures = await asyncio.gather(*map(try_seat, roster.members))
    return {member.name: failure for member, failure in zip(roster.members, failures, strict=True)}


async def _why_the_cap_fails(client: Client, member: SeatedModel) -> str | None:
    """Asks for a long answer under a tiny cap. The client stops a seat that writes past it."""
    prompt = Prompt("calibration", [user(read_prompt("ping"))], Numbers, _TINY_CAP)
    with suppress(NoAnswer):
        await client.ask_once(replace(member, thinking_tokens=0), prompt)
    return client.stopped.get(member.name)


def _made_up_case(number: int) -> Case:
    code = f"Site 1 example.py:{number + 1}\n-def _unused_{number}():\n- return {number}"
    return Case("example.py", "dead-code. Nothing refers to these functions.", code, code)
