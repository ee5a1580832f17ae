"""The backlog as data: JSON, CSV and Parquet."""

import tempfile
from contextlib import closing
from pathlib import Path

import duckdb
import msgspec

from sweeper.repo.snapshot import OUTPUT_MARK
from sweeper.report.reading import last_sweep, query
from sweeper.store import tables
from sweeper.store.database import Database


def to_json(db: Database) -> bytes:
    sweep = {name: value for name, value in last_sweep(db).items() if name != "root"}
    document = {"about": OUTPUT_MARK, "sweep": sweep, "proposals": db.rows(query("proposals"))}
    return msgspec.json.encode(document) + b"\n"


def to_csv(db: Database) -> bytes:
    columns = [name for name, *_ in db.tuples(f"DESCRIBE {query('flat')}")]
    # Excel needs the byte order mark to read UTF-8.
    return tables.to_csv(columns, db.rows(query("flat"))).encode("utf-8-sig")


def to_parquet(db: Database) -> bytes:
    # A reader's connection may write no file, so the rows pass through one that may.
    types = db.tuples(f"DESCRIBE {query('proposals')}")
    with closing(duckdb.connect()) as connection, tempfile.TemporaryDirectory() as folder:
        columns = ", ".join(f'"{name}" {of}' for name, of, *_ in types)
        connection.execute(f"CREATE TABLE export ({columns})")
        Database(db.path, connection).insert("export", db.rows(query("proposals")))
        path = Path(folder, "export.parquet")
        connection.execute("COPY export TO ? (FORMAT parquet, COMPRESSION zstd)", [str(path)])
        return path.read_bytes()
