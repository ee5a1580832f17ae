"""The backlog as data: JSON, CSV and Parquet."""

import tempfile
from contextlib import closing
from pathlib import Path

import duckdb

from sweeper.repo.snapshot import OUTPUT_MARK
from sweeper.report.reading import BACKLOG, last_sweep, masked_backlog, with_code
from sweeper.store import tables
from sweeper.store.database import Database, Row

_CSV_COLUMNS = (
    *(
        "rank",
        "id",
        "kind",
        "status",
        "title",
        "home",
        "line",
        "lines_saved",
        "priority",
        "newness",
        "owners",
    ),
    *("sites", "why", "has_patch", "ruling", "pr_url", "first_seen", "held_by", "doubts", "shown"),
)


def to_json(db: Database) -> bytes:
    sweep = {name: value for name, value in last_sweep(db).items() if name != "root"}
    document = {"about": OUTPUT_MARK, "sweep": sweep, "proposals": masked_backlog(db)}
    return tables.ascii_json(document).encode() + b"\n"


def to_csv(db: Database) -> bytes:
    # Excel needs the byte order mark to read UTF-8.
    return tables.to_csv(_CSV_COLUMNS, map(_flat, masked_backlog(db))).encode("utf-8-sig")


def _flat(proposal: Row) -> Row:
    """Return a proposal with one plain value to a cell, for a spreadsheet."""
    places = (f"{site['path']}:{site['start_line']}-{site['end_line']}" for site in proposal["sites"])
    lists = {column: " ".join(proposal[column] or ()) for column in ("owners", "doubts", "shown")}
    return proposal | lists | {"sites": "; ".join(places), "first_seen": proposal["first_seen"].date()}


def to_parquet(db: Database) -> bytes:
    """Return the masked backlog as the bytes of a Parquet file."""
    # A reader's connection may write no file, so the rows pass through one that may.
    types = db.tuples(f"DESCRIBE {with_code(BACKLOG)}")
    with closing(duckdb.connect()) as connection, tempfile.TemporaryDirectory() as folder:
        columns = ", ".join(f'"{name}" {of}' for name, of, *_ in types)
        connection.execute(f"CREATE TABLE export ({columns})")
        Database(db.path, connection).insert("export", masked_backlog(db))
        path = Path(folder, "export.parquet")
        connection.execute("COPY export TO ? (FORMAT parquet, COMPRESSION zstd)", [str(path)])
        return path.read_bytes()
