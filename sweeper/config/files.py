"""Reads the text and TOML files that people write by hand."""

import json
import tomllib
from pathlib import Path
from typing import Any

from sweeper.errors import SweeperError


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
    try:
        return tomllib.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise SweeperError(f"{path} is not valid TOML: {error}. Mend that line.") from None
