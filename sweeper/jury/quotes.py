"""Checking that a model's quote is really there."""

import re

_GUTTER = re.compile(r"^\s*(?:(?:\S+:)?\d*\s?\||[-+*~<>])")
_SHORTEST = 6


def is_quoted(quote: str, source: str) -> bool:
    """Whether a text holds a quote, ignoring white space and line numbers.

    A scrap such as `self` counts only if it is a whole line.
    """
    pieces = [
        piece for line in _lines(quote.strip().strip("`")) for piece in re.split(r"\.\.\.|…", line) if piece
    ]
    lines = _lines(source)
    text = "".join(lines)
    substantial = any(
        len(piece) >= _SHORTEST or (piece in lines and re.search(r"\w", piece)) for piece in pieces
    )
    return substantial and all(piece in text for piece in pieces)


def _lines(text: str) -> list[str]:
    return ["".join(_GUTTER.sub("", line).split()) for line in text.split("\n")]
