"""Puts users' and models' words into Markdown that a forge will show, and never obey."""

import re

from sweeper.masking import mask

# Where a forge would see a mention, a reference that can close an issue, or an order to skip CI.
_TRIGGER = re.compile(
    r"(?<=@)(?=\w)|(?<=[#!])(?=\d)|(?<=\bGH-)(?=\d)|(?<=/issues/)|(?<=/pull/)|(?<=/pulls/)|(?<=/work_items/)"
    r"|(?<=\[)(?=(skip|no|ci|actions)[ _-])|(?<=<)(?=!--)",
    re.IGNORECASE,
)
_UNSEEN = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_CODE = re.compile(r"((?<!`)`[^`]+`(?!`)|(?<![\w./`])[\w./]*_(?:[\w./]*\w)?(?::\d+)?(?![\w`]))")
_LONGEST_TEXT = 600


def inert(text: str, limit: int = _LONGEST_TEXT) -> str:
    """Return one masked line on which no forge will act. A zero-width space breaks each trigger."""
    line = " ".join(_UNSEEN.sub(" ", mask(text)).split())
    return _TRIGGER.sub("\u200b", line if len(line) <= limit else line[: limit - 1] + "…")


def text_of(text: str) -> str:
    """Escape text so that it shows as itself.

    `Code spans` stay, and a name with an underscore becomes one.
    """
    parts = _CODE.split(inert(text))
    parts[::2] = [re.sub(r"[\\`*_\[\]<>&~$|]|^[#+/-]", r"\\\g<0>", part) for part in parts[::2]]
    parts[1::2] = [code_of(part.strip("`")) for part in parts[1::2]]
    return "".join(parts)


def code_of(text: str) -> str:
    return "`" + inert(text).replace("`", "'") + "`"
