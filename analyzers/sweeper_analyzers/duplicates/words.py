"""The words that names are made of."""

import re
from collections.abc import Sequence
from itertools import takewhile

_WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+")


def words_of(name: str) -> list[str]:
    """["http", "error"] for HTTPError, http_error or _httpError."""
    return [word.lower() for word in _WORD.findall(name)]


def shared_start(sequences: Sequence[Sequence[str]]) -> list[str]:
    columns = takewhile(lambda column: len(set(column)) == 1, zip(*sequences, strict=False))
    return [column[0] for column in columns]


def shared_class_name(names: Sequence[str]) -> str:
    """The words that some class names start and end with: "TreeView" for TextTreeView and SvgTreeView."""
    words = [_WORD.findall(name.rstrip("0123456789")) for name in names]
    head = shared_start(words)
    tail = shared_start([each[len(head) :][::-1] for each in words])[::-1]
    return "".join([*head, *tail])
