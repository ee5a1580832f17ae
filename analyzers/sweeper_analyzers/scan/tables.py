"""Runs of constants that list the codes of some protocol or format, whether or not each is used."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from sweeper_analyzers.facts import Definition, DefKind

_ROW = re.compile(
    r"""\s*\w+\s*(?::[^=]+)?=\s*(?:(?P<number>-?(?:0[xXbBoO])?[\da-fA-F_]+)|1\s*<<\s*(?P<shift>\d+)"""
    r"""|b?"[^"]*"|b?'[^']*')\s*(?:#.*)?"""
)
_NAMES_OF_SETTINGS = frozenset("DEFAULT MAX MIN TIMEOUT SIZE LIMIT SECONDS DIR PATH FILE URL".split())
_FEWEST_ROWS = 3
_ROWS_OF_ANY_TABLE = 8


def find_tables(lines: Sequence[str], definitions: Sequence[Definition]) -> tuple[tuple[int, int], ...]:
    """Return the first and last line of each table of constants."""
    return tuple(
        (run[0][0].start_line, run[-1][0].start_line)
        for run in _runs(lines, definitions)
        if len(run) >= _FEWEST_ROWS and _is_table(run)
    )


def _runs(
    lines: Sequence[str], definitions: Sequence[Definition]
) -> Iterator[list[tuple[Definition, int | None]]]:
    """Yield each paragraph of constants with literal values, and those values that are whole numbers."""
    run: list[tuple[Definition, int | None]] = []
    for constant in definitions:
        if constant.kind is not DefKind.VARIABLE or not (
            row := _ROW.fullmatch(lines[constant.start_line - 1])
        ):
            continue
        between = lines[run[-1][0].end_line : constant.start_line - 1] if run else ()
        if not all(line.lstrip().startswith("#") for line in between):
            yield run
            run = []
        run.append((constant, _number_in(row)))
    yield run


def _number_in(row: re.Match[str]) -> int | None:
    try:
        return 1 << min(int(row["shift"]), 999) if row["shift"] else int(row["number"] or "", 0)
    except ValueError:
        return None


def _is_table(run: list[tuple[Definition, int | None]]) -> bool:
    """Whether the constants are many, count up, are bits, or are named as one family."""
    if len(run) >= _ROWS_OF_ANY_TABLE:
        return True
    if not all(constant.name.isupper() for constant, _ in run):
        return False
    names = [constant.name.strip("_").split("_") for constant, _ in run]
    for words in ({name[0] for name in names}, {name[-1] for name in names}):
        if len(words) == 1 and words.isdisjoint(_NAMES_OF_SETTINGS):
            return True
    steps = [
        high in (low + 1, low * 2)
        for (_, low), (_, high) in pairwise(run)
        if low is not None and high is not None
    ]
    return 2 * sum(steps) >= len(run) or any(name[0][:1].isdigit() for name in names)
