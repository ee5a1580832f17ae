"""`sweeper why`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sweeper.cli.options import Config, Db, resolve_db
from sweeper.cli.terminal import TerminalProgress, printable
from sweeper.errors import SweeperError

if TYPE_CHECKING:
    from sweeper.survey import Survey
    from sweeper_analyzers.link.project import Project


def why(
    name: Annotated[
        str, typer.Argument(metavar="PATH:NAME", help="A Python file, and a name that it defines or imports.")
    ],
    db: Db = None,
    config: Config = None,
) -> None:
    """Say what keeps a name alive, with the file and line.

    Each line explains the user on the line above it. No sweep is needed first, and nothing is recorded.

    \b
    Examples:
      sweeper why app/billing.py:_round
      sweeper why app/billing.py:Invoice.total
    """
    from sweeper.config.loading import load_settings
    from sweeper.engine import open_engine
    from sweeper.repo.root import find_root
    from sweeper.repo.snapshot import take_snapshot
    from sweeper.store.database import cache_dir
    from sweeper.survey import Survey

    written, _, symbol = name.rpartition(":")
    if not (written and symbol):
        raise typer.BadParameter(
            "give a file and a name in it, as in app/billing.py:_round", param_hint="PATH:NAME"
        )
    file = Path(written).absolute()
    if not file.is_file():
        raise SweeperError(f"{written} is not a file")
    progress, root = TerminalProgress(), find_root(file.parent)
    settings = load_settings(root, config, progress)
    with open_engine(None) as engine:
        snapshot = take_snapshot(root, settings.paths)
        survey = Survey(snapshot, settings, engine, cache_dir(resolve_db(db, root)), progress)
        path = (file.parent.resolve() / file.name).relative_to(root.resolve()).as_posix()
        print(printable("\n".join(_explanation(survey, path, symbol))))


def _explanation(survey: "Survey", path: str, symbol: str) -> Iterator[str]:
    """Yield lines that say why a symbol counts as used or unused, one for each step of the chain."""
    from sweeper_analyzers.dead_code.explain import explain

    project = survey.project
    if (module := project.modules.get(path)) is None:
        raise SweeperError(f"{path} was not analysed: it is not Python, is ignored by git, or does not parse")
    if not (indexes := module.facts.find(symbol)):
        raise SweeperError(f"{path} defines no {symbol}. Write a member with its class, as in Invoice.total")
    for index in indexes:
        for step, (symbol_id, user, reason) in enumerate(explain(project, module.first + index)):
            origin = reason.origin or project.origin(symbol_id)
            spelling = origin.spelling or ("" if origin.line else project.definitions[symbol_id].name)
            lines = _numbered_lines(survey, origin.path)
            if user is not None:
                lines = {number: lines[number] for number in _own_lines(project, user)}
            line = _line_of(spelling, lines) or origin.line or 1
            indent = "  " if step else ""
            yield f"{indent}{origin.path}:{line}: {project.site(symbol_id).symbol}: {reason.text}"


def _numbered_lines(survey: "Survey", path: str) -> dict[int, str]:
    file = survey.snapshot.files.get(path)
    return dict(enumerate(re.split(r"\r\n?|\n", file.content.decode(errors="replace") if file else ""), 1))


def _own_lines(project: "Project", symbol_id: int) -> list[int]:
    """Return the lines of a definition or module, without those of the definitions inside it."""
    module, definition = project.module_of[symbol_id], project.definitions[symbol_id]
    lines = set(range(definition.start_line, definition.end_line + 1))
    for inner in module.facts.definitions[1:]:
        if module.first + inner.parent == symbol_id:
            lines.difference_update(range(inner.start_line, inner.end_line + 1))
    return sorted(lines)


def _line_of(spelling: str, lines: dict[int, str]) -> int | None:
    """Return the first line of code that has a spelling, as a whole word if any does."""
    word = re.escape(spelling)
    for pattern in (rf"(?<!def )(?<!class )\b{word}\b", word) if spelling else ():
        for number, line in lines.items():
            if re.search(pattern, line) and not line.lstrip().startswith("#"):
                return number
    return None
