"""What a call may cost at most, and what it is charged."""

import msgspec

from sweeper.jury.ledger import Amount
from sweeper.jury.provider import ANSWERED, CallOutcome, Reply, Request
from sweeper.jury.roster import SeatedModel

BYTES_PER_TOKEN = 3.6
"""Typical of code. Good for estimates, but never for reservations."""
OUTPUT_SHARE = 0.5
"""The share of its cap that a reply is expected to use."""
_TEMPLATE_TOKENS = 1000


def input_bytes(request: Request) -> int:
    text = sum(len(message["content"].encode()) for message in request.messages)
    return text + len(msgspec.json.format(msgspec.json.encode(request.schema), indent=0))


def input_bound(request: Request) -> int:
    """Return the most input tokens that a request can take.

    No tokenizer makes more tokens than bytes, while an estimate can be three times too low.
    """
    return input_bytes(request) + _TEMPLATE_TOKENS


def upper_bound(member: SeatedModel, request: Request) -> Amount:
    return priced(member, input_bound(request), request.max_tokens)


def priced(member: SeatedModel, input_tokens: int, output_tokens: int) -> Amount:
    return Amount(input_tokens + output_tokens, member.cost(input_tokens, output_tokens) or 0.0)


def charge(member: SeatedModel, reply: Reply, reserved: Amount) -> Amount:
    if reply.outcome not in ANSWERED:
        return reserved if reply.outcome is CallOutcome.LOST else Amount()
    if reply.input_tokens > 0 and (reply.output_tokens > 0 or not reply.text):
        return priced(member, reply.input_tokens, max(0, reply.output_tokens))
    return reserved
