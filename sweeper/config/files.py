"""Reads the text and TOML files that people write by hand."""

import json
import os
import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any

from sweeper.errors import SweeperError


def user_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "sweeper"


def read_text(path: Path) -> str:
    """The text of a file with LF line ends, with or without a BOM, in UTF-8 or PowerShell's UTF-16."""
    try:
        content = path.read_bytes()
        return path.read_text(json.detect_encoding(content))
    except OSError as error:
        raise SweeperError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise SweeperError(f"{path} is not UTF-8 at line {line}. Save it as UTF-8.") from None


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise SweeperError(f"{path} is not valid TOML: {error}. {_mend(text, str(error))}") from None


def _mend(text: str, complaint: str) -> str:
    """Name what came along with pasted text, as it may look right or be invisible."""
    if place := re.search(r"line (\d+), column (\d+)", complaint):
        found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :]
        if found.startswith("```"):
            return "Remove the ``` lines."
        if not found[:1].isascii():
            return f"Retype the {unicodedata.name(found[0], 'odd character').lower()} there in plain ASCII."
    return "Mend that line."
