"""`sweeper report` and `sweeper export`."""

import sys
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from sweeper.cli.options import Db, Dbs, resolve_db, resolve_dbs
from sweeper.cli.terminal import TerminalProgress, printable, printable_csv
from sweeper.errors import SweeperError


class ExportFormat(StrEnum):
    SARIF = "sarif"
    MARKDOWN = "markdown"
    JSON = "json"
    CSV = "csv"
    PARQUET = "parquet"


def report(
    db: Dbs = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Where to write, if not beside the database or, for several, to sweeper-report.html.",
        ),
    ] = None,
) -> None:
    """Write the backlog as one HTML file, which needs no network.

    \b
    Examples:
      sweeper report
      sweeper report --output public/debt.html
      sweeper report --db shop.duckdb --db payroll.duckdb
    """
    from sweeper.report.page import FILE_NAME, to_page

    paths = resolve_dbs(db)
    output = output or (paths[0].with_suffix(".html") if len(paths) == 1 else Path(FILE_NAME).absolute())
    _save(to_page(paths), output, paths)
    print(printable(str(output)))


def export(
    form: Annotated[
        ExportFormat, typer.Argument(metavar="FORMAT", help="sarif, markdown, json, csv or parquet.")
    ],
    db: Db = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Where to write, if not to stdout.")
    ] = None,
) -> None:
    """Write the backlog as SARIF, Markdown, JSON, CSV or Parquet.

    \b
    Examples:
      sweeper export sarif --output sweeper.sarif
      sweeper export markdown >> "$GITHUB_STEP_SUMMARY"
    """
    from sweeper.report import sarif, summary, tables
    from sweeper.store.database import open_reader

    if form is ExportFormat.PARQUET and output is None and sys.stdout.isatty():
        raise SweeperError("Parquet is not text. Name a file with --output.")
    path = resolve_db(db)
    with open_reader(path) as database:
        content = {
            ExportFormat.SARIF: partial(sarif.to_sarif, database, TerminalProgress()),
            ExportFormat.MARKDOWN: partial(summary.to_markdown, database),
            ExportFormat.JSON: partial(tables.to_json, database),
            ExportFormat.CSV: partial(tables.to_csv, database),
            ExportFormat.PARQUET: partial(tables.to_parquet, database),
        }[form]()
    if form is ExportFormat.CSV:
        content = printable_csv(content.decode()).encode()
    if output:
        _save(content, output, [path])
    else:
        sys.stdout.buffer.write(content)


def _save(content: bytes, output: Path, dbs: list[Path]) -> None:
    """Write a report to `output`, refusing to overwrite a database."""
    if output.exists() and any(map(output.samefile, dbs)):
        raise SweeperError(f"{output} is the database. Give --output another name.")
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_bytes(content)
    except OSError as error:
        raise SweeperError(
            f"Cannot write {output}: {error.strerror}. Name another file with --output."
        ) from None
