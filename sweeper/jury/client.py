"""The one way to ask a model: masked, cached, within the budget and the provider's limits, and retried."""

import asyncio
import copy
import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, Self, TypeVar, cast

import msgspec
from pydantic import BaseModel, ValidationError

from sweeper.config.jury import Stage
from sweeper.config.settings import Settings
from sweeper.engine import Engine
from sweeper.jury.cache import ReplyCache
from sweeper.jury.dialect import Message
from sweeper.jury.ledger import Amount, Hold, Ledger, NoAnswer
from sweeper.jury.pricing import (
    BYTES_PER_TOKEN,
    OUTPUT_SHARE,
    charge,
    input_bound,
    input_bytes,
    priced,
    upper_bound,
)
from sweeper.jury.prompts import read_prompt
from sweeper.jury.provider import ANSWERED, BUSY, CallOutcome, Reply, Request, complete
from sweeper.jury.rate_limit import CircuitBreaker, RateLimiter
from sweeper.jury.roster import SeatedModel, seat_roster
from sweeper.jury.schema import schema_of
from sweeper.jury.workspace import one_line
from sweeper.masking import mask
from sweeper.store.jury import Call

R = TypeVar("R", bound=BaseModel)

BACKOFF_SECONDS = 1.0
# The share of its bound that a request is expected to be charged, until a seat shows that it counts more.
_INPUT_SHARE = 0.27
_LONGEST_WAIT = 90.0
_FAILURES_TO_STOP = 3
_LEAST_THINKING, _MOST_THINKING = 4096, 32_768
# Servers differ by a few tokens in what they count as output.
_CAP_TOLERANCE = 64
_ATTEMPTS = {
    CallOutcome.RATE_LIMITED: 20,
    CallOutcome.OVERLOADED: 20,
    CallOutcome.LOST: 3,
    CallOutcome.UNREACHABLE: 3,
    CallOutcome.MALFORMED: 2,
    CallOutcome.CUT_OFF: 2,
}
_CURED_BY_HALVING = (CallOutcome.TOO_LARGE, CallOutcome.CUT_OFF, CallOutcome.MALFORMED, CallOutcome.REFUSED)
_MENDS = {
    CallOutcome.DENIED: "; check its model name, api_base and key (api_key_env)",
    CallOutcome.UNREACHABLE: "; check its api_base, and that the server is running",
    CallOutcome.RATE_LIMITED: "; check the account's quota, or set limits under [jury.providers]",
    CallOutcome.OVERLOADED: "; try again later",
    CallOutcome.TOO_LARGE: "; give the model a larger context window",
    CallOutcome.CUT_OFF: "; if it is a reasoning model, give its seat a reasoning level",
}


def system(text: str) -> Message:
    return {"role": "system", "content": text}


def user(text: str) -> Message:
    return {"role": "user", "content": text}


def assistant(text: str) -> Message:
    return {"role": "assistant", "content": text}


@dataclass(frozen=True)
class Prompt(Generic[R]):
    stage: Stage
    messages: list[Message]
    reply: type[R]
    max_tokens: int
    """Room for the answer. A reasoning model gets more on top."""
    path: str | None = None
    divisible: bool = False
    """Whether the asker can put it in halves if it fails whole."""

    def then(self, *messages: Message) -> Self:
        return replace(self, messages=[*self.messages, *messages])


Calls = list[tuple[SeatedModel, Prompt[Any]]]


class SplitAndRetry(NoAnswer):
    """A divisible prompt failed in a way that its halves may not."""


class Unanswerable(NoAnswer):
    """The seat works, but failed on this prompt, and is likely to fail on it again."""


@dataclass
class Reservation:
    """Room set aside for the next call of each of several members. Leaving the block frees what is left."""

    ledger: Ledger
    reserved: dict[str, Hold]

    def give_up(self, member: SeatedModel) -> None:
        """Free the room of a member whose call turned out not to be needed."""
        self.ledger.release([self.reserved.pop(member.name)] if member.name in self.reserved else [])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.ledger.release(self.reserved.values())


def build_request(
    member: SeatedModel, prompt: Prompt[Any], timeout: float, keys: Sequence[str] = ()
) -> Request:
    """Return exactly what leaves the machine."""
    max_tokens = prompt.max_tokens + member.thinking_tokens
    return Request(
        model=member.model,
        api_base=member.seat.api_base,
        api_key=member.key,
        messages=[
            message | {"content": mask(message["content"], keys).encode(errors="replace").decode()}
            for message in prompt.messages
        ],
        schema=schema_of(cast(type, prompt.reply)),
        max_tokens=min(max_tokens, member.output_limit or max_tokens),
        reasoning=member.seat.reasoning,
        service_tier=member.seat.service_tier,
        dialect=member.dialect,
        timeout=timeout,
    )


class Client:
    """For use within one event loop, on the driver."""

    def __init__(
        self,
        settings: Settings,
        engine: Engine,
        cache_dir: Path,
        run: int = 0,
        salt: str = "",
        patient: bool = True,
    ) -> None:
        """Unless it is `patient`, it does not wait for a busy provider."""
        self.ledger = Ledger(settings.budget)
        self.cache = ReplyCache(cache_dir / "replies")
        self.calls: list[Call] = []
        self.stopped: dict[str, str] = {}
        """The seats that get no more calls, and why."""
        self.docket_sizes: dict[str, int] = {}
        """The most cases for one call, for each seat that has failed on more."""
        members = seat_roster(settings).members
        self._limiters = {
            _endpoint(member): RateLimiter(settings.jury, member.provider) for member in members
        }
        self._breakers = {
            seated.name: CircuitBreaker(self._limiters[_endpoint(seated)], BACKOFF_SECONDS)
            for seated in members
        }
        self._keys = [member.key for member in members if member.key]
        self._timeout = settings.jury.timeout
        self._engine = engine
        self._run = run
        self._salt = salt
        self._failures: Counter[str] = Counter()
        self._attempts = _ATTEMPTS if patient else _ATTEMPTS | dict.fromkeys(BUSY, 2)
        self._learned = {member.name: member for member in members}
        """Each seat with the dialect, and the room to reason, that its replies have shown it to need."""
        self._input_shares = dict.fromkeys((member.name for member in members), _INPUT_SHARE)

    @property
    def concurrency(self) -> int:
        return sum(limiter.width for limiter in self._limiters.values())

    @property
    def failing(self) -> set[str]:
        """The seats that are stopped, or whose last question ended in a fault of their own."""
        return {*self.stopped, *(name for name, failures in self._failures.items() if failures)}

    def rerun(self, salt: str) -> Self:
        """Return a client on the same budget that does not reuse this one's replies."""
        client = copy.copy(self)
        client._salt = salt
        return client

    async def admit(self, calls: Calls) -> Reservation:
        """Reserve room for one call by each member, all or none. Raises OutOfBudget."""
        bounds, likely = [], []
        for member, prompt in calls:
            request = self._request(self._learned[member.name], prompt)
            bounds.append(Hold(prompt.stage, upper_bound(member, request)))
            tokens = int(self._input_shares[member.name] * input_bound(request))
            likely.append(Hold(prompt.stage, priced(member, tokens, int(OUTPUT_SHARE * request.max_tokens))))
        holds = await self.ledger.reserve_ahead(bounds, likely)
        return Reservation(self.ledger, {call[0].name: hold for call, hold in zip(calls, holds, strict=True)})

    async def ask(self, member: SeatedModel, prompt: Prompt[R], reservation: Reservation | None = None) -> R:
        """The member's validated reply. Raises NoAnswer, or its subclass OutOfBudget."""
        tries: Counter[CallOutcome] = Counter()
        dialects = [self._learned[member.name].dialect]
        while True:
            adapted = replace(self._learned[member.name], dialect=dialects[-1])
            reply = await self._attempt(adapted, prompt, reservation)
            outcome = reply.outcome
            if outcome in ANSWERED and len(dialects) > 1:
                # Only now, as a request may be rejected for something other than its wording.
                self._learned[member.name] = replace(self._learned[member.name], dialect=dialects[-1])
            if outcome is CallOutcome.CUT_OFF and reply.reasoned:
                self._make_room_to_reason(adapted)
            if outcome is CallOutcome.OK:
                self._failures[member.name] = 0
                return _parse(prompt.reply, reply.text)
            tries[outcome] += 1
            plainer = dialects[-1].after_rejection(reply.text) if outcome is CallOutcome.INVALID else None
            if plainer and plainer not in dialects:
                dialects.append(plainer)
            elif tries[outcome] >= self._attempts.get(outcome, 1) or (reply.retry_after or 0) > _LONGEST_WAIT:
                if prompt.divisible and outcome in _CURED_BY_HALVING:
                    raise SplitAndRetry(_complaint(member, reply))
                raise self._give_up(member, reply)
            elif outcome is CallOutcome.CUT_OFF:
                prompt = replace(prompt, max_tokens=2 * prompt.max_tokens)
            elif outcome is CallOutcome.MALFORMED:
                schema = msgspec.json.encode(schema_of(prompt.reply)).decode()
                prompt = prompt.then(user(read_prompt("malformed").format(schema=schema)))

    async def ask_once(self, member: SeatedModel, prompt: Prompt[Any]) -> Reply:
        """Send one request with no retry, in the dialect that has worked.

        Raises NoAnswer if it cannot be sent.
        """
        return await self._attempt(replace(member, dialect=self._learned[member.name].dialect), prompt, None)

    def _make_room_to_reason(self, cut_off: SeatedModel) -> None:
        room = min(
            max(_LEAST_THINKING, 2 * cut_off.thinking_tokens), _MOST_THINKING, cut_off.context_window // 2
        )
        learned = self._learned[cut_off.name]
        self._learned[cut_off.name] = replace(learned, thinking_tokens=max(room, learned.thinking_tokens))

    def _request(self, member: SeatedModel, prompt: Prompt[Any]) -> Request:
        return build_request(member, prompt, self._timeout, self._keys)

    async def _attempt(
        self, member: SeatedModel, prompt: Prompt[Any], reservation: Reservation | None
    ) -> Reply:
        """Return a cached reply, or make one model call within the budget and rate limit. Records it."""
        request = self._request(member, prompt)
        # A whole reply is good whatever cap and dialect it came under.
        asked = (request.model, request.api_base, request.reasoning, request.messages, request.schema)
        digest = hashlib.sha256(msgspec.json.encode((member.name, self._salt, asked))).hexdigest()
        # An unusable reply is kept for this run alone: a restart does not pay for it again,
        # and the next run gets a fresh try.
        unusable = f"{digest}-{self._run}-{request.max_tokens}"
        advance_hold = reservation.reserved.pop(member.name, None) if reservation else None
        call = Call(prompt.stage, member.name, member.model, prompt.path, digest)
        if reply := self.cache.get(digest, Reply) or self.cache.get(unusable, Reply):
            self.ledger.release([advance_hold] if advance_hold else [])
            self.calls.append(msgspec.structs.replace(call, outcome=reply.outcome, cached=True, cost_usd=0.0))
            return reply

        if member.name in self.stopped:
            self.ledger.release([advance_hold] if advance_hold else [])
            raise NoAnswer(self.stopped[member.name])
        hold = Hold(prompt.stage, upper_bound(member, request))
        await self.ledger.reserve(hold, advance_hold)
        used = Amount()
        try:
            breaker = self._breakers[member.name]
            async with breaker.slot(int(input_bytes(request) / BYTES_PER_TOKEN) + request.max_tokens):
                if member.name in self.stopped:
                    raise NoAnswer(self.stopped[member.name])
                used = hold.amount
                reply = _validated(prompt.reply, await self._send(request))
                if reply.outcome in ANSWERED:
                    self.cache.put(digest if reply.outcome is CallOutcome.OK else unusable, reply)
                if 0 < (reply.retry_after or 0) <= _LONGEST_WAIT:
                    breaker.limiter.pause(reply.retry_after or 0)
                breaker.record(reply.outcome)
                if reply.output_tokens > request.max_tokens + _CAP_TOLERANCE:
                    self.stopped[member.name] = (
                        f"{member.name}: it wrote {reply.output_tokens:,} tokens under a cap of"
                        f" {request.max_tokens:,}, so it cannot be held to the budget; use another model"
                    )
                if breaker.is_open or reply.outcome is CallOutcome.DENIED:
                    self.stopped.setdefault(member.name, _complaint(member, reply))
            used = charge(member, reply, hold.amount)
            if reply.outcome in ANSWERED:
                share = min(1.0, reply.input_tokens / input_bound(request) or 1.0)
                self._input_shares[member.name] = max(share, self._input_shares[member.name])
        finally:
            self.ledger.settle(hold, used)
        self.calls.append(
            msgspec.structs.replace(
                call,
                outcome=reply.outcome,
                input_tokens=reply.input_tokens,
                output_tokens=reply.output_tokens,
                cache_read_tokens=reply.cache_read_tokens,
                charged_tokens=used.tokens,
                cost_usd=member.prices and used.dollars,
                detail=None if reply.outcome in ANSWERED else reply.text,
            )
        )
        return reply

    async def _send(self, request: Request) -> Reply:
        try:
            return await asyncio.wrap_future(self._engine.call(complete, request))
        except Exception as error:
            # Whatever the cause, the request may have gone out, so it is charged as lost.
            said = one_line(mask(str(error), self._keys))
            return Reply(CallOutcome.LOST, f"{type(error).__name__}: {said}".removesuffix(": "))

    def _give_up(self, member: SeatedModel, reply: Reply) -> NoAnswer:
        # These two say more about the question than about the seat.
        if reply.outcome not in (CallOutcome.TOO_LARGE, CallOutcome.REFUSED):
            self._failures[member.name] += 1
        if self._failures[member.name] >= _FAILURES_TO_STOP:
            self.stopped.setdefault(member.name, _complaint(member, reply))
        failure = Unanswerable if reply.outcome in _CURED_BY_HALVING else NoAnswer
        return failure(_complaint(member, reply))


def _complaint(member: SeatedModel, reply: Reply) -> str:
    said = "" if reply.outcome in ANSWERED else f" ({reply.text})"
    return f"{member.name}: {reply.outcome}{said}{_MENDS.get(reply.outcome, '')}"


def _endpoint(member: SeatedModel) -> tuple[str, str | None]:
    return member.provider, member.seat.api_base


def _validated(model: type[BaseModel], reply: Reply) -> Reply:
    if reply.outcome is CallOutcome.OK:
        try:
            _parse(model, reply.text)
        except ValidationError:
            return msgspec.structs.replace(reply, outcome=CallOutcome.MALFORMED)
    return reply


def _parse(model: type[R], text: str) -> R:
    # A model whose provider does not enforce schemas often puts a code fence round its answer.
    return model.model_validate_json(re.sub(r"\A```(?:json)?|```\Z", "", text.strip()))
