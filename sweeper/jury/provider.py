"""One model call through litellm. This is the only part of the jury that runs on a worker."""

import asyncio
import json
import logging
import math
import os
import warnings
from collections.abc import Iterator
from enum import StrEnum
from functools import cache
from typing import Any

import httpx
from msgspec import Struct

from sweeper.jury.dialect import Dialect, Message
from sweeper.masking import hide_keys, mask

# The provider says that it did not take the request on.
_OVERLOADED = (503, 529)
# The others in the 400s mean that the request was turned away.
_TIMED_OUT = (408, 499)
_NO_CREDENTIALS = ("DefaultCredentialsError", "RefreshError", "NoCredentialsError")


class CallOutcome(StrEnum):
    OK = "ok"
    MALFORMED = "malformed"
    CUT_OFF = "cut-off"
    REFUSED = "refused"
    RATE_LIMITED = "rate-limited"
    OVERLOADED = "overloaded"
    UNREACHABLE = "unreachable"
    DENIED = "denied"
    INVALID = "invalid"
    TOO_LARGE = "too-large"
    LOST = "lost"
    """A time-out, a broken connection or a server fault: the model may have run, and been paid for."""


ANSWERED = frozenset({CallOutcome.OK, CallOutcome.MALFORMED, CallOutcome.CUT_OFF, CallOutcome.REFUSED})
BUSY = frozenset({CallOutcome.RATE_LIMITED, CallOutcome.OVERLOADED})


class Key(str):
    """A key that shows as nothing in a traceback or a log of the request."""

    __slots__ = ()

    def __repr__(self) -> str:
        return "<key>"


class AzureToken(Key):
    """A Microsoft Entra ID token, which goes in another header than a key."""

    __slots__ = ()


class Request(Struct, frozen=True, kw_only=True):
    model: str
    api_base: str | None
    api_key: Key | None
    messages: list[Message]
    schema: dict[str, Any]
    max_tokens: int
    reasoning: str | None
    service_tier: str | None = None
    dialect: Dialect
    timeout: float


class Reply(Struct, frozen=True):
    outcome: CallOutcome
    text: str = ""
    """The model's answer, or what went wrong."""
    input_tokens: int = 0
    output_tokens: int = 0
    retry_after: float | None = None
    reasoned: bool = False
    """Whether some of the output went on reasoning."""
    cache_read_tokens: int = 0
    """Those of the input tokens that the provider found in its own cache."""


@cache
def load_litellm() -> Any:
    """Import and return litellm, set to stay offline on import and to log nothing."""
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
    key_name = "azure_ad_token" if isinstance(request.api_key, AzureToken) else "api_key"
    is_azure = request.model.startswith("azure/")
    try:
        async with asyncio.timeout(request.timeout):
            response = await litellm.acompletion(
                model=request.model,
                api_base=request.api_base,
                **{key_name: request.api_key and str(request.api_key)},
                **request.dialect.arguments(request.messages, request.schema, request.max_tokens),
                reasoning_effort=request.reasoning,
                service_tier=request.service_tier,
                # litellm cannot tell that an Azure deployment reasons, and would drop the level.
                allowed_openai_params=["reasoning_effort"] if is_azure and request.reasoning else None,
                drop_params=True,
                timeout=request.timeout,
                max_retries=0,
                num_retries=0,
            )
        return _reply(response, request.max_tokens, keys)
    except Exception as error:
        outcome, status = _failure(error), _status(error)
        # A provider that rejects a key often quotes part of it, which no mask would recognise.
        is_about_key = outcome is CallOutcome.DENIED and not _is_local(error)
        message = str(error).partition("Traceback (most recent call last)")[0]
        said = "" if is_about_key else " ".join(mask(message, keys).split())[:300]
        text = said or (f"HTTP {status}" if status else type(error).__name__)
        return Reply(outcome, text, retry_after=_retry_after(error))


def _reply(response: Any, cap: int, keys: list[Key]) -> Reply:
    """Convert litellm's response to a `Reply`, hiding keys and noting a cut-off or a refusal."""
    choice, usage = response.choices[0], response.usage
    text = hide_keys(choice.message.content or "", keys).encode(errors="replace").decode()
    input_tokens = usage.prompt_tokens or 0
    # Some servers count reasoning only in the total.
    output_tokens = max(usage.completion_tokens or 0, (usage.total_tokens or 0) - input_tokens)
    reasoned = bool(
        getattr(usage.completion_tokens_details, "reasoning_tokens", None)
        or getattr(choice.message, "reasoning_content", None)
        or (output_tokens and not text)
    )
    # litellm reports every reply from Ollama's /api/generate as complete.
    if choice.finish_reason == "length" or (output_tokens >= cap and not _is_json(text)):
        outcome = CallOutcome.CUT_OFF
    elif getattr(choice.message, "refusal", None) or choice.finish_reason == "content_filter":
        outcome = CallOutcome.REFUSED
    else:
        outcome = CallOutcome.OK
    cache_read = getattr(usage.prompt_tokens_details, "cached_tokens", None) or 0
    return Reply(outcome, text, input_tokens, output_tokens, reasoned=reasoned, cache_read_tokens=cache_read)


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


def _failure(error: Exception) -> CallOutcome:
    """Classify an exception from a model call as a `CallOutcome`."""
    litellm = load_litellm()
    status = _status(error) or 0
    if status in _OVERLOADED:
        return CallOutcome.OVERLOADED
    if isinstance(error, litellm.ContextWindowExceededError) or status == 413:
        return CallOutcome.TOO_LARGE
    if isinstance(error, litellm.ContentPolicyViolationError):
        return CallOutcome.REFUSED
    if isinstance(error, litellm.AuthenticationError) or status in (401, 402, 403, 404) or _is_local(error):
        return CallOutcome.DENIED
    if status == 429:
        # No wait helps a request that is larger than a whole minute's allowance.
        return CallOutcome.TOO_LARGE if "Request too large" in str(error) else CallOutcome.RATE_LIMITED
    if 400 <= status < 500 and status not in _TIMED_OUT:
        return CallOutcome.INVALID
    return CallOutcome.UNREACHABLE if _never_connected(error) else CallOutcome.LOST


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error and id(error) not in seen:
        yield error
        seen.add(id(error))
        error = error.__cause__ or error.__context__


def _status(error: Exception) -> int | None:
    """Return the HTTP status as the server sent it. litellm turns Anthropic's 529 and 503 into 500."""
    for cause in _causes(error):
        if isinstance(cause, httpx.HTTPStatusError):
            return cause.response.status_code
    # litellm gives 422 for a reply that it cannot read, which was paid for all the same.
    status: int | None = getattr(error, "status_code", None)
    return None if status == 422 else status


def _never_connected(error: Exception) -> bool:
    return any(
        isinstance(cause, ConnectionRefusedError) or type(cause).__name__.startswith("ClientConnector")
        for cause in _causes(error)
    )


def _is_local(error: Exception) -> bool:
    """Whether a package or a cloud's credentials are missing here, so that nothing was sent."""
    return any(
        isinstance(cause, ImportError) or type(cause).__name__ in _NO_CREDENTIALS for cause in _causes(error)
    )


def _retry_after(error: Exception) -> float | None:
    """Return the seconds that the provider asks us to wait, if any: infinity for a spent quota."""
    # OpenAI's 429 for an account with no credit.
    if any("insufficient_quota" in str(cause) for cause in _causes(error)):
        return math.inf
    headers = getattr(error, "litellm_response_headers", None) or {}
    try:
        return float(headers.get("retry-after", ""))
    except ValueError:
        return None
