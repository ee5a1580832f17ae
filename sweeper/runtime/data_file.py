"""Reads coverage.py's data file, and finds its files in the repository."""

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path, PurePosixPath

from sweeper.errors import SweeperError

_SCHEMA = 7
"""Of every release since 5.0."""


def read_lines(file: Path) -> dict[str, set[int]]:
    """Return the lines that ran in each measured file, by its recorded path with `/`.

    coverage.py's own reader may write to the file, and is not needed where Sweeper runs.
    """
    if not file.is_file():
        raise SweeperError(f"{file} is not a file: give the .coverage file that `coverage run` writes")
    try:
        with closing(sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro", uri=True)) as db:
            [(schema,)] = db.execute("SELECT version FROM coverage_schema")
            if schema != _SCHEMA:
                raise SweeperError(f"{file} has coverage.py's schema {schema}, and Sweeper reads {_SCHEMA}")
            return _lines_by_path(db)
    except (sqlite3.Error, ValueError, TypeError) as error:
        raise SweeperError(
            f"{file} cannot be read as coverage.py's data ({error}):"
            " give the .coverage file itself, and not a report in XML, JSON or LCOV"
        ) from error


def _lines_by_path(db: sqlite3.Connection) -> dict[str, set[int]]:
    lines: defaultdict[int, set[int]] = defaultdict(set)
    for file_id, bits in db.execute("SELECT DISTINCT file_id, numbits FROM line_bits"):
        digits = reversed(f"{int.from_bytes(bits, 'little'):b}")
        lines[file_id].update(line for line, digit in enumerate(digits) if line and digit == "1")
    # With `--branch` there are arcs instead. A negative line stands for entering or leaving a function.
    for file_id, line in db.execute("SELECT DISTINCT file_id, CAST(tono AS INTEGER) FROM arc WHERE tono > 0"):
        lines[file_id].add(line)
    paths = db.execute("SELECT id, CAST(path AS TEXT) FROM file WHERE path IS NOT NULL")
    return {path.replace("\\", "/"): lines[file_id] for file_id, path in paths}


def match_paths(recorded: Collection[str], root: Path, paths: Collection[str]) -> dict[str, str]:
    """Return the repository's path for each recorded path that has one.

    The code may have run in another folder, or installed. So a recorded path matches if it ends with a
    file's path from the root, or from its top package.
    """
    by_ending: defaultdict[str, list[str]] = defaultdict(list)
    for path in paths:
        if ending := _from_top_package(path, paths):
            by_ending[ending].append(path)
    known = {ending: found[0] for ending, found in by_ending.items() if len(found) == 1}
    known |= {path: path for path in paths}

    matches = {}
    for path in recorded:
        own = path.removeprefix(f"{root.as_posix()}/")
        if own in paths:
            matches[path] = own
        elif own == path or "-packages/" in own:
            for folder, ending in _splits(path):
                if ending in known:
                    # Another library's `utils.py` is not the one in our root.
                    if f"{folder}__init__.py" not in recorded or "__init__.py" in paths:
                        matches[path] = known[ending]
                    break
    return matches


def _from_top_package(path: str, paths: Collection[str]) -> str | None:
    """Return a file's path as it would be installed, or None if it is in no package."""
    packages = [folder for folder in PurePosixPath(path).parents if f"{folder}/__init__.py" in paths]
    return str(PurePosixPath(path).relative_to(packages[-1].parent)) if packages else None


def _splits(path: str) -> Iterator[tuple[str, str]]:
    """Yield each way to cut a path into a folder with its slash and the rest, the longest rest first."""
    for index, character in enumerate(path):
        if character == "/":
            yield path[: index + 1], path[index + 1 :]
