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


def ascii_json(value: Any) -> str:
    """Return JSON in ASCII, so that neither a locale nor a terminal can change it."""
    return re.sub(r"[^\x00-\x7e]+", lambda found: json.dumps(found[0])[1:-1], _encode(value).decode())


def to_json(rows: Iterable[Mapping[str, Any]]) -> str:
    """Write rows as one array, an object to a line."""
    return "[" + ",\n ".join(map(ascii_json, rows)) + "]\n"


def to_csv(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    """Write rows as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row[column]) for column in columns] for row in rows)
    return out.getvalue()


def _cell(value: Any) -> str:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else as_text(value)
