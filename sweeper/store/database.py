"""Opening the database file.

DuckDB's readers and writers lock each other out. So a writer works on a private copy and replaces the
file in one step: nobody waits for a sweep, and a sweep that dies leaves the last good file whole.
"""

import os
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb
import msgspec

from sweeper.errors import SweeperError
from sweeper.store import schema
from sweeper.store.location import cache_dir as cache_dir
from sweeper.store.location import default_path as default_path
from sweeper.store.location import refuse_links

Row = dict[str, Any]

# Older stock clients read this format, and small blocks keep a small repository's file small.
_FORMAT = "STORAGE_VERSION 'v1.0.0', BLOCK_SIZE 16384"
_CATALOG = "sweeper"
_SECONDS_TO_WAIT = 10
_STORAGE_FAULTS = (
    duckdb.Error,  # A bad checksum has no class of its own.
    duckdb.IOException,
    duckdb.FatalException,
    duckdb.SerializationException,
    duckdb.TransactionException,
)


class Database:
    def __init__(
        self,
        path: Path,
        connection: duckdb.DuckDBPyConnection,
        root: Path | None = None,
        private: Path | None = None,
    ) -> None:
        self.path = path
        self.root = root
        self.connection = connection
        self._private = private
        self._types: dict[str, dict[str, str]] = {}

    def rows(self, sql: str, params: Sequence[Any] | Mapping[str, Any] = ()) -> list[Row]:
        cursor = self.connection.execute(sql, params)
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]

    def tuples(self, sql: str, params: Sequence[Any] | Mapping[str, Any] = ()) -> list[tuple[Any, ...]]:
        return self.connection.execute(sql, params).fetchall()

    def execute(self, sql: str, params: Sequence[Any] | Mapping[str, Any] = ()) -> None:
        self.tuples(sql, params)

    def insert(self, table: str, rows: Sequence[Mapping[str, Any]]) -> None:
        """Add rows in one statement. A JSON column takes JSON text, or anything that msgspec encodes."""
        if not rows:
            return
        if table not in self._types:
            self._types[table] = dict(self.tuples("SELECT name, type FROM pragma_table_info(?)", [table]))
        types = self._types[table]
        columns = {name: [row.get(name) for row in rows] for name in set().union(*rows)}
        for name, values in columns.items():
            if types[name] == "JSON":
                columns[name] = [
                    value if value is None or isinstance(value, str) else msgspec.json.encode(value).decode()
                    for value in values
                ]
        selected = ", ".join(f'unnest(?::{types[name]}[]) AS "{name}"' for name in columns)
        self.execute(f"INSERT INTO {table} BY NAME SELECT {selected}", list(columns.values()))

    def publish(self) -> None:
        """Let readers see the work so far, and keep it if this process dies. A dry run publishes nothing."""
        if self._private is not None:
            self.execute("CHECKPOINT")
            _replace(self.path, self._private, shutil.copyfile)


def require(path: Path) -> None:
    if not _exists(path):
        raise SweeperError(
            f"There is no database at {path}. Run `sweeper sweep` first, or name one with --db."
        )


@contextmanager
def open_reader(path: Path) -> Iterator[Database]:
    """The file as it is now, read-only. SQL run here reaches no other file."""
    with open_readers([path]) as (db,), _explained(path):
        yield db


@contextmanager
def open_readers(paths: Sequence[Path]) -> Iterator[list[Database]]:
    """The same for several files. They share one DuckDB, so that a query can span them."""
    with ExitStack() as stack:
        copies = stack.enter_context(ExitStack())
        shared = stack.enter_context(closing(_connect()))
        databases = []
        for number, path in enumerate(paths):
            connection = stack.enter_context(closing(shared.cursor()))
            require(path)
            with _explained(path):
                _attach_for_reading(connection, path, f"{_CATALOG}{number or ''}", copies)
            databases.append(Database(path, connection))
        shared.execute(
            "SET temp_directory = ''; SET enable_external_access = false; SET lock_configuration = true"
        )
        yield databases


def _attach_for_reading(
    connection: duckdb.DuckDBPyConnection, path: Path, name: str, copies: ExitStack
) -> None:
    with suppress(duckdb.IOException):
        _attach(connection, path, "READ_ONLY", name)
        if not schema.pending(connection, path):
            return
    # It is of an older schema, or another program holds it for writing. A copy serves for both.
    connection.execute(f"USE memory; DETACH DATABASE IF EXISTS {name}")
    copy = _scratch(copies) / "copy"
    with _migrated_copy(path, copy) as writable:
        writable.execute("CHECKPOINT")
    _attach(connection, copy, "READ_ONLY", name)


@contextmanager
def open_writer(path: Path, root: Path | None, *, dry_run: bool = False) -> Iterator[Database]:
    """Open a private copy that replaces the file on a clean exit.

    With a `root`, it must be that repository's.
    """
    from filelock import FileLock, Timeout

    from sweeper.store.repository import check_repository

    _exists(path)
    refuse_links(path)
    target = path.resolve()
    cache = cache_dir(target)
    work = cache / "writing"
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(cache / "lock", timeout=_SECONDS_TO_WAIT))
        except Timeout:
            raise SweeperError(
                f"Another sweeper command is writing to {path}. Try again when it has finished."
            ) from None
        shutil.rmtree(work, ignore_errors=True)  # Left by a writer that was killed.
        work.mkdir()
        stack.callback(shutil.rmtree, work, ignore_errors=True)
        # DuckDB takes a question mark in a path for the start of a URL's query.
        private = (_scratch(stack) if "?" in str(work) else work) / "private"
        with _explained(path), _migrated_copy(target, private) as connection:
            db = Database(target, connection, root, None if dry_run else private)
            _verify(db)
            if root is not None:
                check_repository(db, root)
            yield db
            # Closing would do this too, but would say nothing of a full disk.
            connection.execute("CHECKPOINT")
        if not dry_run:
            _replace(target, private, shutil.move)


def _exists(path: Path) -> bool:
    """Whether the database file exists. Raises if the path is an empty file, or is not a file."""
    if path.exists() and not path.is_file():
        raise SweeperError(f"{path} is not a file. Give --db a file name, such as sweeper.duckdb.")
    if path.exists() and not path.stat().st_size:
        raise SweeperError(
            f"{path} is empty, so any history that it held is lost. Restore it, or delete it and sweep again:"
            " decisions come back from the repository."
        )
    return path.exists()


def _scratch(stack: ExitStack) -> Path:
    return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sweeper-")))


def _connect() -> duckdb.DuckDBPyConnection:
    """Open an in-memory DuckDB that loads no extension by itself and reads no Python variables."""
    # Attaching to a new instance avoids DuckDB's cache of open paths, which would show a replaced file.
    return duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            # The tables are small and the views large, so this costs more planning than it saves.
            "disabled_optimizers": "statistics_propagation",
        }
    )


def _attach(connection: duckdb.DuckDBPyConnection, path: Path, options: str, name: str = _CATALOG) -> None:
    place = schema.literal(str(path.absolute()))
    connection.execute(f"ATTACH {place} AS {name} (TYPE duckdb, {options}); USE {name}")


@contextmanager
def _migrated_copy(path: Path, copy: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    """Yield a connection to a migrated copy of the database, or to a new one if there is none."""
    existed = _exists(path)
    if existed:
        try:
            shutil.copyfile(path, copy)
            if _log(path).exists():
                shutil.copyfile(_log(path), _log(copy))
        except OSError as error:
            raise SweeperError(f"Cannot make a working copy of {path}: {error.strerror}.") from error
    with closing(_connect()) as connection:
        # A copy that is cut short is thrown away, so it needs no log.
        _attach(connection, copy, "RECOVERY_MODE no_wal_writes" + ("" if existed else f", {_FORMAT}"))
        connection.execute("SET enable_external_access = false")
        schema.migrate(connection, schema.pending(connection, path) if existed else schema.all_steps())
        yield connection


def _log(path: Path) -> Path:
    """Where a stock client that opened the file for writing keeps its unsaved changes."""
    return path.with_name(path.name + ".wal")


def _checksum(path: Path) -> bytes:
    checksum = 0
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            checksum = zlib.crc32(chunk, checksum)
    return checksum.to_bytes(4)


def _verify(db: Database) -> None:
    """Read the whole database, unless it is as we last left it. DuckDB finds damage only in what it reads."""
    stamp = cache_dir(db.path) / "checksum"
    if _exists(db.path) and not (stamp.exists() and stamp.read_bytes() == _checksum(db.path)):
        for (table,) in db.tuples("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'main'"):
            db.execute(
                "SELECT max(hash(COLUMNS(*))) FROM query_table(?)", ['"' + table.replace('"', '""') + '"']
            )


def _replace(target: Path, private: Path, bring: Callable[[Path, Path], object]) -> None:
    """Replace `target` atomically with the private copy, which `bring` first moves or copies near it."""
    cache = cache_dir(target)
    ready = cache / "writing" / "ready"
    try:
        bring(private, ready)
        with ready.open("r+b") as file:
            os.fsync(file.fileno())
        (cache / "checksum").write_bytes(_checksum(ready))
        if target.exists():
            shutil.copymode(target, ready)
        _log(target).unlink(missing_ok=True)
        os.replace(ready, target)
    except OSError as error:
        raise SweeperError(f"Cannot save {target}, which is unchanged: {error.strerror}.") from error


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    """Turn DuckDB's storage errors into a `SweeperError` on a full disk or a damaged file."""
    try:
        yield
    except duckdb.Error as error:
        if type(error) not in _STORAGE_FAULTS:
            raise
        cause = str(error).splitlines()[0]
        if "could not write" in cause.lower() or "no space" in cause.lower():
            raise SweeperError(
                f"Cannot save {path}, which is unchanged: {cause.rpartition(': ')[2]}. Free some disk space."
            ) from error
        raise SweeperError(
            f"{path} is damaged or is not a DuckDB file, and was left untouched. Restore it, or move it away"
            f" and sweep again: decisions come back from the repository. ({cause})"
        ) from error
