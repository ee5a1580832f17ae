"""Running a person's SQL, or a saved query."""

import re
from collections.abc import Sequence
from pathlib import Path

import duckdb
import msgspec

from sweeper.errors import SweeperError
from sweeper.progress import Progress
from sweeper.store.database import Database, Row, open_reader, open_readers
from sweeper.store.spanning import open_span, repository_names

_TEXT_OR_COMMENT = r"'[^']*'|--.*"
_PACKAGED = Path(__file__).with_name("queries")
# The wheel holds a copy of the checkout's results/queries.
_SAVED = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "results" / "queries"


def saved_queries() -> dict[str, str]:
    """The text of each by name. Its first line says what it answers."""
    return {file.stem: file.read_text(encoding="utf-8") for file in sorted(_SAVED.glob("*.sql"))}


def run_query(paths: Sequence[Path], query: str, progress: Progress) -> tuple[list[str], list[Row]]:
    """Run read-only SQL, or the saved query of that name, on databases. Returns its columns and rows.

    The views get a `repository` column if there are several databases, or if the query names that column.
    """
    is_saved = bool(re.fullmatch(r"[\w-]+", name := query.strip()))
    if is_saved and not (query := saved_queries().get(name, "")):
        raise SweeperError(
            f"No saved query is called {name!r}. See `sweeper sql --list`, or try `FROM {name}`."
        )
    words = set(re.findall(r"\w+", re.sub(_TEXT_OR_COMMENT, " ", query).lower()))
    if "repository" not in words:
        if len(paths) == 1:
            with open_reader(paths[0]) as db:
                return _execute(db, query)
        if is_saved:
            return _execute_in_each(paths, query)
        if "join" in words:
            progress.note("Ids repeat between databases, so a join should match on `repository` too.")
    with open_span(paths, query) as db:
        return _execute(db, query)


def _execute_in_each(paths: Sequence[Path], query: str) -> tuple[list[str], list[Row]]:
    """Answer a query about one repository for each in turn."""
    combined = []
    with open_readers(paths) as databases:
        for name, db in zip(repository_names(databases), databases, strict=True):
            columns, rows = _execute(db, query)
            combined += [{"repository": name} | row for row in rows]
    return ["repository", *columns], combined


def _execute(db: Database, query: str) -> tuple[list[str], list[Row]]:
    try:
        # Even locked down, DuckDB lets COPY write over the attached file itself.
        statements = db.connection.extract_statements(query)
        if not statements or not all(map(_only_reads, statements)):
            raise SweeperError("`sweeper sql` only reads: give it a SELECT, FROM, DESCRIBE or SUMMARIZE.")
        cursor = db.connection.execute(query)
        description, records = cursor.description, cursor.fetchall()
    except duckdb.PermissionException:
        raise SweeperError("`sweeper sql` reaches no other file. For that, use the DuckDB client.") from None
    except (duckdb.Error, OverflowError) as error:
        raise SweeperError(str(error).partition("\n\nLINE ")[0]) from None

    columns: list[str] = []
    for name, *_ in description:
        while name in columns:
            name += "_"
        columns.append(name)
    rows = [dict(zip(columns, record, strict=True)) for record in records]
    for name, (_, column_type, *_) in zip(columns, description, strict=True):
        if str(column_type) == "JSON":
            for row in rows:
                row[name] = row[name] and msgspec.Raw(row[name])
    return columns, rows


def _only_reads(statement: duckdb.Statement) -> bool:
    is_pivot = statement.query.lstrip().lower().startswith("pivot")
    return is_pivot or statement.type == duckdb.StatementType.SELECT
