"""Opening the database file.

DuckDB's readers and writers lock each other out. So a writer works on a private copy and replaces the
file in one step: nobody waits for a sweep, and a sweep that dies leaves the last good file whole.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import duckdb
import msgspec

from sweeper.errors import SweeperError
from sweeper.store import schema

Row = dict[str, Any]

_HOME = ".sweeper"
_SECONDS_TO_WAIT = 10
_STORAGE_FAULTS = (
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
            _replace(Path(shutil.copyfile(self._private, self._private.with_name("interim"))), self.path)


def default_path(root: Path) -> Path:
    return root / _HOME / "sweeper.duckdb"


def cache_dir(db: Path) -> Path:
    """Make and return the folder for disposable files, which git ignores."""
    folder = db.with_name(db.name + ".cache")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        ignore = (db.parent if db.parent.name == _HOME else folder) / ".gitignore"
        if not ignore.exists() or not ignore.stat().st_size:
            ignore.write_text("*\n")
    except OSError as error:
        raise SweeperError(
            f"Cannot write in {db.parent}: {error.strerror}. Name another place with --db."
        ) from error
    return folder


def require(path: Path) -> None:
    if not _exists(path):
        raise SweeperError(
            f"There is no database at {path}. Run `sweeper sweep` first, or name one with --db."
        )


@contextmanager
def open_reader(path: Path) -> Iterator[Database]:
    """The file as it is now, read-only. SQL run here reaches no other file."""
    require(path)
    with _explained(path), ExitStack() as stack:
        connection = stack.enter_context(closing(_connect()))
        try:
            _attach(connection, path, "READ_ONLY")
            usable = not schema.pending(connection, path)
        except duckdb.IOException:
            usable = False
        if not usable:
            # It is of an older schema, or another program holds it for writing. A copy serves for both.
            copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sweeper-")), "copy")
            with _migrated_copy(path, copy) as writable:
                writable.execute("CHECKPOINT")
            connection = stack.enter_context(closing(_connect()))
            _attach(connection, copy, "READ_ONLY")
        connection.execute(
            "SET temp_directory = ''; SET enable_external_access = false; SET lock_configuration = true"
        )
        yield Database(path, connection)


@contextmanager
def open_writer(path: Path, root: Path | None, *, dry_run: bool = False) -> Iterator[Database]:
    """A private copy that replaces the file on a clean exit. With a `root`, it must be that repository's."""
    from filelock import FileLock, Timeout

    from sweeper.store.repository import check_repository

    _exists(path)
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
        private = work / "private"
        with _explained(path), _migrated_copy(target, private) as connection:
            db = Database(target, connection, root, None if dry_run else private)
            if root is not None:
                check_repository(db, root)
            yield db
            # Closing would do this too, but would say nothing of a full disk.
            connection.execute("CHECKPOINT")
        if not dry_run:
            _replace(private, target)


def _exists(path: Path) -> bool:
    if path.exists() and not path.is_file():
        raise SweeperError(f"{path} is not a file. Give --db a file name, such as sweeper.duckdb.")
    return path.exists() and path.stat().st_size > 0


def _connect() -> duckdb.DuckDBPyConnection:
    # Attaching to a new instance avoids DuckDB's cache of open paths, which would show a replaced file.
    return duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
        }
    )


def _attach(connection: duckdb.DuckDBPyConnection, path: Path, options: str) -> None:
    place = schema.literal(str(path.absolute()))
    connection.execute(f"ATTACH {place} AS sweeper (TYPE duckdb, {options}); USE sweeper")


@contextmanager
def _migrated_copy(path: Path, copy: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    existed = _exists(path)
    if existed:
        try:
            shutil.copyfile(path, copy)
            if _log(path).exists():
                shutil.copyfile(_log(path), _log(copy))
        except OSError as error:
            raise SweeperError(f"Cannot make a working copy of {path}: {error.strerror}.") from error
    with closing(_connect()) as connection:
        # A copy that is cut short is thrown away, so it needs no log. The old format suits any stock client.
        options = "RECOVERY_MODE no_wal_writes" + ("" if existed else ", STORAGE_VERSION 'v1.0.0'")
        _attach(connection, copy, options)
        schema.migrate(connection, schema.pending(connection, path) if existed else schema.all_steps())
        yield connection


def _log(path: Path) -> Path:
    """Where a stock client that opened the file for writing keeps its unsaved changes."""
    return path.with_name(path.name + ".wal")


def _replace(source: Path, target: Path) -> None:
    with source.open("r+b") as file:
        os.fsync(file.fileno())
    if target.exists():
        shutil.copymode(target, source)
    _log(target).unlink(missing_ok=True)
    os.replace(source, target)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except _STORAGE_FAULTS as error:
        cause = str(error).splitlines()[0]
        if "could not write" in cause.lower() or "no space" in cause.lower():
            raise SweeperError(
                f"Cannot save {path}, which is unchanged: {cause.rpartition(': ')[2]}. Free some disk space."
            ) from error
        raise SweeperError(
            f"{path} is damaged or is not a DuckDB file, and was left untouched. Restore it, or move it away"
            f" and sweep again: decisions come back from the repository. ({cause})"
        ) from error
