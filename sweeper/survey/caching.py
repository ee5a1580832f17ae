"""Results kept under the hash of what they were made from. The folder can be deleted at any time."""

import sqlite3
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from sweeper.checksums import if_intact, with_checksum
from sweeper.installation import installation
from sweeper.repo.snapshot import digest_of

_SPARE_ENTRIES = 50
_PASSING_FAULTS = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_FULL")


class Cache:
    """A cache that is damaged, locked or out of room only makes a sweep slower."""

    def __init__(self, folder: Path, name: str) -> None:
        self._name = name
        version = digest_of(f"{installation()} {sys.version}".encode())[:16]
        self._path = folder / f"{name}-{version}.sqlite"

    def get(self, keys: Collection[str]) -> dict[str, bytes]:
        """Return the entries that are there and intact."""
        found: dict[str, bytes] = {}
        with self._tolerating_faults(), self._connection() as db:
            rows = db.execute(
                "SELECT key, entries.value FROM entries WHERE key IN (SELECT value FROM json_each(?))",
                [_listing(keys)],
            )
            for key, stored in rows:
                if isinstance(stored, bytes) and (value := if_intact(key, stored)) is not None:
                    found[key] = value
        return found

    def put(self, entries: Mapping[str, bytes]) -> None:
        if entries:
            with self._tolerating_faults(), self._connection() as db:
                rows = ((key, with_checksum(key, value)) for key, value in entries.items())
                db.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", rows)

    def trim(self, in_use: int, spare: int = _SPARE_ENTRIES, needed: Collection[str] = ()) -> None:
        """Keep the cache within a few times what a sweep needs. The oldest entries go, unless `needed`."""
        with self._tolerating_faults(), self._connection() as db:
            (size,) = db.execute("SELECT count(*) FROM entries").fetchone()
            if size > 3 * in_use + spare * (in_use > 1):
                db.execute(
                    "DELETE FROM entries WHERE rowid IN (SELECT rowid FROM entries"
                    " WHERE key NOT IN (SELECT value FROM json_each(?)) ORDER BY rowid LIMIT ?)",
                    [_listing(needed), size - in_use],
                )
            for other in self._path.parent.glob(f"{self._name}-*.sqlite"):
                if other != self._path:
                    other.unlink(missing_ok=True)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self._path)) as db, db:
            db.execute("PRAGMA synchronous = OFF")
            db.execute("CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value BLOB)")
            yield db

    @contextmanager
    def _tolerating_faults(self) -> Iterator[None]:
        """Swallow every fault of the cache, and delete a file that is damaged."""
        with suppress(OSError):
            try:
                yield
            # SQLite's message may quote the damaged bytes, which then do not decode.
            except (sqlite3.Error, UnicodeDecodeError) as error:
                if not getattr(error, "sqlite_errorname", "").startswith(_PASSING_FAULTS):
                    self._path.unlink(missing_ok=True)


def _listing(keys: Collection[str]) -> str:
    """Return keys, which need no escapes, as a JSON array."""
    return '["' + '","'.join(keys) + '"]'
