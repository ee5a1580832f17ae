"""Query results as JSON and CSV."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec

_encode = msgspec.json.Encoder(decimal_format="number", enc_hook=str).encode
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")


def as_text(value: Any) -> str:
    if isinstance(value, list | tuple | dict | bool | msgspec.Raw):
        return _encode(value).decode()
    return "" if value is None else str(value)


def to_json(rows: Iterable[Mapping[str, Any]]) -> str:
    """One array, an object to a line. It is ASCII, so neither a locale nor a terminal can change it."""
    text = "[" + ",\n ".join(_encode(row).decode() for row in rows) + "]\n"
    return re.sub(r"[^\x00-\x7e]+", lambda found: json.dumps(found[0])[1:-1], text)


def to_csv(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row[column]) for column in columns] for row in rows)
    return out.getvalue()


def _cell(value: Any) -> str:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else as_text(value)
