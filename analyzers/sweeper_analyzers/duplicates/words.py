"""The words that names are made of."""

import re

_WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+")


def words_of(name: str) -> list[str]:
    """["http", "error"] for HTTPError, http_error or _httpError."""
    return [word.lower() for word in _WORD.findall(name)]
