"""`sweeper sql`."""

import shutil
import sys
import textwrap
from collections.abc import Mapping, Sequence
from enum import StrEnum
from numbers import Number
from typing import Annotated, Any

import typer

from sweeper.cli.options import Dbs, resolve_dbs
from sweeper.cli.terminal import TerminalProgress, counted, printable, printable_csv, tell

_WIDEST_ON_SCREEN = 80
_NARROWEST_COLUMN = 40


class QueryFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


FormatOption = Annotated[QueryFormat, typer.Option("--format", help="json is one array of objects.")]


def sql(
    query: Annotated[
        str | None, typer.Argument(metavar="QUERY", help="SQL, the name of a saved query, or - for stdin.")
    ] = None,
    db: Dbs = None,
    form: FormatOption = QueryFormat.TABLE,
    list_saved: Annotated[bool, typer.Option("--list", help="Name the saved queries.")] = False,
) -> None:
    """Query the database. It cannot write, or read any other file.

    With several databases, each view spans them and has a `repository` column.

    \b
    Examples:
      sweeper sql "SELECT kind, sum(lines_saved) FROM backlog GROUP BY kind"
      sweeper sql --list
      sweeper sql quick-wins --format csv
      sweeper sql by-owner --db shop.duckdb --db payroll.duckdb
    """
    from sweeper.store.querying import run_query, saved_queries

    if list_saved:
        saved = [
            {"name": name, "answers": text.partition("\n")[0].removeprefix("-- ")}
            for name, text in saved_queries().items()
        ]
        print_rows(["name", "answers"], saved, form, cut=False)
        return
    if query is None:
        raise typer.BadParameter("Give some SQL, or a name from --list.", param_hint="QUERY")
    columns, rows = run_query(
        resolve_dbs(db), sys.stdin.read() if query == "-" else query, TerminalProgress()
    )
    print_rows(columns, rows, form)
    if form is QueryFormat.TABLE:
        tell(counted(len(rows), "row"))


def print_rows(
    columns: Sequence[str], rows: Sequence[Mapping[str, Any]], form: QueryFormat, *, cut: bool = True
) -> None:
    """Print rows as JSON, CSV or a table. On a terminal, `cut` clips long cells instead of folding."""
    from sweeper.store.tables import to_csv, to_json

    if form is QueryFormat.JSON:
        sys.stdout.write(to_json(rows))
    elif form is QueryFormat.CSV:
        sys.stdout.write(printable_csv(to_csv(columns, rows)))
    else:
        on_screen = sys.stdout.isatty()
        lines = _aligned(columns, rows, cut and on_screen)
        print("\n".join(_folded(lines) if on_screen and not cut else lines))


def _folded(lines: Sequence[str]) -> list[str]:
    """Wraps the last column to the screen, on lines of its own where it has little room."""
    heading, rule, *rows = lines
    width, start = shutil.get_terminal_size().columns, rule.rfind(" ") + 1
    beside = width - start >= _NARROWEST_COLUMN
    indent = " " * (start if beside else 6)
    folded = [heading, rule[:width]]
    for row in rows:
        first = row[:start] if beside else indent
        folded += [] if beside else [row[:start].rstrip()]
        folded += textwrap.wrap(
            row[start:], width, initial_indent=first, subsequent_indent=indent, break_on_hyphens=False
        )
    return folded


def _aligned(columns: Sequence[str], rows: Sequence[Mapping[str, Any]], cut: bool) -> list[str]:
    """Return the lines of a table with padded columns. `cut` clips long cells."""
    from sweeper.store.tables import as_text

    widest = _WIDEST_ON_SCREEN if cut else sys.maxsize

    def shown(value: Any) -> str:
        text = as_text(round(value, 4) if isinstance(value, float) else value)
        text = printable(text).replace("\n", "\\n").replace("\t", " ")
        return text if len(text) <= widest else text[: widest - 1] + "…"

    padded = []
    for column in columns:
        cells = [shown(column), *(shown(row[column]) for row in rows)]
        width = min(_WIDEST_ON_SCREEN, max(map(len, cells)))
        cells.insert(1, "-" * width)
        pad = str.rjust if any(isinstance(row[column], Number) for row in rows) else str.ljust
        padded.append([pad(cell, width) for cell in cells])
    return ["  ".join(line).rstrip() for line in zip(*padded, strict=True)]
