"""One model call through litellm. This is the only part of the jury that runs on a worker."""

import asyncio
import logging
import os
import warnings
from enum import StrEnum
from functools import cache
from typing import Any

from msgspec import Struct

from sweeper.masking import hide_keys, mask

Message = dict[str, str]


class Outcome(StrEnum):
    OK = "ok"
    MALFORMED = "malformed"
    CUT_OFF = "cut-off"
    REFUSED = "refused"
    RATE_LIMITED = "rate-limited"
    UNREACHABLE = "unreachable"
    DENIED = "denied"
    INVALID = "invalid"
    TOO_LARGE = "too-large"
    LOST = "lost"
    """A time-out, a broken connection or a server fault: the model may have run, and been paid for."""


ANSWERED = frozenset({Outcome.OK, Outcome.MALFORMED, Outcome.CUT_OFF, Outcome.REFUSED})


class Key(str):
    """A key that shows as nothing in a traceback or a log of the request."""

    __slots__ = ()

    def __repr__(self) -> str:
        return "<key>"


class Request(Struct, frozen=True, kw_only=True):
    model: str
    api_base: str | None
    api_key: Key | None
    messages: list[Message]
    schema: dict[str, Any]
    max_tokens: int
    reasoning: str | None
    temperature: float | None
    timeout: float


class Reply(Struct, frozen=True):
    outcome: Outcome
    text: str = ""
    """The model's answer, or what went wrong."""
    input_tokens: int = 0
    output_tokens: int = 0
    retry_after: float | None = None


@cache
def load_litellm() -> Any:
    # Otherwise the import fetches price lists and tokenizers, and loads any .env file that it finds.
    os.environ.update(LITELLM_OFFLINE_MODE="true", LITELLM_MODE="PRODUCTION")
    warnings.filterwarnings("ignore", module="pydantic")  # About litellm's own types.
    import litellm

    litellm.suppress_debug_info = True
    # Its log repeats providers' error text, which can echo a key.
    logging.getLogger("LiteLLM").disabled = True
    return litellm


async def complete(request: Request) -> Reply:
    """Sends exactly one request. Failures come back as replies, with the key taken out."""
    litellm = load_litellm()
    keys = [request.api_key] if request.api_key else []
    try:
        async with asyncio.timeout(request.timeout):
            response = await litellm.acompletion(
                model=request.model,
                api_base=request.api_base,
                api_key=request.api_key and str(request.api_key),
                messages=request.messages,
                response_format={
                    "type": "json_schema",
                    "json_schema": {"name": "reply", "schema": request.schema, "strict": True},
                },
                max_tokens=request.max_tokens,
                reasoning_effort=request.reasoning,
                temperature=request.temperature,
                drop_params=True,
                timeout=request.timeout,
                max_retries=0,
                num_retries=0,
            )
        choice, usage = response.choices[0], response.usage
        text = hide_keys(choice.message.content or "", keys).encode(errors="replace").decode()
        return Reply(_ending(choice), text, usage.prompt_tokens or 0, usage.completion_tokens or 0)
    except Exception as error:
        outcome = _failure(error)
        # A provider that rejects a key often quotes part of it, which no mask would recognise.
        said = "" if outcome is Outcome.DENIED else " ".join(mask(str(error), keys).split())[:300]
        status = getattr(error, "status_code", None)
        text = said or (f"HTTP {status}" if status else type(error).__name__)
        return Reply(outcome, text, retry_after=_retry_after(error))


def _ending(choice: Any) -> Outcome:
    if choice.finish_reason == "length":
        return Outcome.CUT_OFF
    refusal = getattr(choice.message, "refusal", None)
    return Outcome.REFUSED if refusal or choice.finish_reason == "content_filter" else Outcome.OK


def _failure(error: Exception) -> Outcome:
    litellm = load_litellm()
    status = getattr(error, "status_code", None)
    if isinstance(error, litellm.ContextWindowExceededError) or status == 413:
        return Outcome.TOO_LARGE
    if isinstance(error, litellm.ContentPolicyViolationError):
        return Outcome.REFUSED
    if isinstance(error, litellm.AuthenticationError) or status in (401, 402, 403, 404):
        return Outcome.DENIED
    if status == 429:
        return Outcome.RATE_LIMITED
    if status == 400:
        return Outcome.INVALID
    return Outcome.UNREACHABLE if _never_connected(error) else Outcome.LOST


def _never_connected(error: BaseException | None) -> bool:
    seen = set()
    while error and id(error) not in seen:
        if isinstance(error, ConnectionRefusedError) or type(error).__name__.startswith("ClientConnector"):
            return True
        seen.add(id(error))
        error = error.__cause__ or error.__context__
    return False


def _retry_after(error: Exception) -> float | None:
    headers = getattr(error, "litellm_response_headers", None) or {}
    try:
        return float(headers.get("retry-after", ""))
    except ValueError:
        return None
