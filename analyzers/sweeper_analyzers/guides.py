"""An analyzer's description and examples, from which its tests and its reference page are made."""

from pathlib import Path
from typing import Any

import msgspec


class GuideExample(msgspec.Struct, forbid_unknown_fields=True):
    why: str
    files: dict[str, str]
    settings: dict[str, Any] = {}
    sites: list[str] = []
    """Each as `path:symbol`."""
    after: dict[str, str] = {}
    """The exact text of each file that the patch changes."""
    declined: str = ""
    """Part of the reason why there is no patch."""


class Guide(msgspec.Struct, forbid_unknown_fields=True):
    finds: str
    matters: str
    risk: str
    flag: list[GuideExample]
    ignore: list[GuideExample]


def read_guide(path: Path) -> Guide:
    return msgspec.toml.decode(path.read_bytes(), type=Guide)
