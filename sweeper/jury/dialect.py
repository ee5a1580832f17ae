"""How a request is worded for one model, and what to try when its provider rejects that wording."""

import json
import re
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from sweeper.jury.prompts import read_prompt
from sweeper.jury.schema import without_array_bounds

Message = dict[str, str]
ReplyFormat = Literal["json_schema", "json_object", "text"]

# Gemini 3 and later may loop at temperature 0, and Google advises leaving it alone.
_KEEPS_ITS_TEMPERATURE = re.compile(r"gemini-(?![12]\b)")
_WANTS_THE_NEW_CAP = re.compile(r"(?i)use\W+max_completion_tokens")
_LACKS_THE_NEW_CAP = re.compile(r"(?i)(unrecognized|unknown|unsupported|extra)[^.]*max_completion_tokens")


class Dialect(Struct, frozen=True, kw_only=True):
    reply_format: ReplyFormat
    array_bounds: bool
    """Whether the schema may hold `minItems` and `maxItems`. Replies are checked against them either way."""
    cap_name: Literal["max_tokens", "max_completion_tokens"]
    temperature_zero: bool

    def arguments(self, messages: list[Message], schema: dict[str, Any], cap: int) -> dict[str, Any]:
        """Return keyword arguments for litellm.

        The schema is sent once: as the format, or else in the prompt.
        """
        arguments: dict[str, Any] = {"messages": messages, self.cap_name: cap}
        if self.temperature_zero:
            arguments["temperature"] = 0
        if self.reply_format == "json_schema":
            sent = schema if self.array_bounds else without_array_bounds(schema)
            details = {"name": "reply", "schema": sent, "strict": True}
            return arguments | {"response_format": {"type": "json_schema", "json_schema": details}}
        if self.reply_format == "json_object":
            arguments["response_format"] = {"type": "json_object"}
        first, *rest = messages
        order = read_prompt("json").format(schema=json.dumps(schema))
        return arguments | {"messages": [first | {"content": f"{first['content']}\n{order}"}, *rest]}

    def after_rejection(self, complaint: str) -> "Dialect | None":
        """The next wording to try. Many a complaint names no cause, so the format gets plainer by steps."""
        if "service_tier" in complaint:
            return None  # No wording helps, and the dearer tier is not ours to choose.
        if self.temperature_zero and "temperature" in complaint:
            return replace(self, temperature_zero=False)
        if self.cap_name == "max_tokens" and _WANTS_THE_NEW_CAP.search(complaint):
            return replace(self, cap_name="max_completion_tokens")
        if self.cap_name == "max_completion_tokens" and _LACKS_THE_NEW_CAP.search(complaint):
            return replace(self, cap_name="max_tokens")
        if self.reply_format == "json_schema":
            if self.array_bounds and "response_format" not in complaint:
                return replace(self, array_bounds=False)
            return replace(self, reply_format="json_object")
        return replace(self, reply_format="text") if self.reply_format == "json_object" else None


def first_dialect(provider: str, model: str, *, takes_format: bool, reasons_on_request: bool) -> Dialect:
    """The best wording that the model is known to take."""
    # litellm's map says that DeepSeek takes a schema, but its API takes only `json_object`.
    best_format: ReplyFormat = "json_object" if provider == "deepseek" else "json_schema"
    return Dialect(
        reply_format=best_format if takes_format else "text",
        # Gemini unrolls bounded arrays into its grammar, and rejects one as long as a docket.
        array_bounds=provider != "gemini" and "gemini" not in model,
        # An Azure deployment's name hides its model. DashScope's `max_tokens` leaves out reasoning.
        cap_name="max_completion_tokens" if provider in ("azure", "dashscope") else "max_tokens",
        # Providers refuse a temperature together with a reasoning level.
        temperature_zero=not (reasons_on_request or _KEEPS_ITS_TEMPERATURE.search(model)),
    )
