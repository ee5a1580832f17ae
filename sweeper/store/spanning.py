"""Reading the databases of several repositories as one."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from sweeper.store import schema
from sweeper.store.database import Database, open_readers
from sweeper.store.location import NIGHTLY_CLONE


def repository_names(databases: Sequence[Database]) -> list[str]:
    """Name each repository by its folder. Namesakes get as much of their paths as tells them apart."""
    names = _distinct_endings([_folders(db) for db in databases])
    # Jobs often check every repository out at one path.
    uses = Counter(names)
    files = _distinct_endings([db.path.parts for db in databases])
    return [name if uses[name] == 1 else f"{name} ({file})" for name, file in zip(names, files, strict=True)]


@contextmanager
def open_span(paths: Sequence[Path], query: str) -> Iterator[Database]:
    """Open a read-only database whose views and tables span all of these, with a `repository` column.

    Binding a view takes time, so only those that `query` names are made, or all if it names none.
    """
    with open_readers(paths) as databases:
        names = repository_names(databases)
        parts = [(schema.literal(name), _catalog(db)) for name, db in zip(names, databases, strict=True)]
        known = set.intersection(*map(_relations, databases))
        span = Database(paths[0], databases[0].connection)
        span.execute("USE memory")
        named = known.intersection(re.findall(r"\w+", query.lower()))
        for relation in named or known:
            selects = [f"SELECT {name} AS repository, * FROM {catalog}.{relation}" for name, catalog in parts]
            if relation in named and relation in schema.view_names():
                # Planning one query over many of these views takes far longer than running each in turn.
                span.execute(f"CREATE TABLE {relation} AS {selects[0]}")
                for select in selects[1:]:
                    span.execute(f"INSERT INTO {relation} {select}")
            else:
                span.execute(f"CREATE VIEW {relation} AS {' UNION ALL BY NAME '.join(selects)}")
        yield span


def _catalog(db: Database) -> str:
    [(name,)] = db.tuples("SELECT current_database()")
    return str(name)


def _relations(db: Database) -> set[str]:
    tables = db.tuples("SELECT table_name FROM duckdb_tables() WHERE database_name = current_database()")
    # A table that someone added with another client may have any name.
    return {*schema.view_names(), *(name for (name,) in tables if re.fullmatch("[a-z_]+", name))}


def _folders(db: Database) -> Sequence[str]:
    """Return the parts of the path at which the repository was last swept, or else of the database's."""
    [(root,)] = db.tuples("SELECT arg_max(root, run_id) FROM sweeps")
    folders = re.findall(r"[^/\\]+", root or "")
    if folders[-1:] == [NIGHTLY_CLONE]:
        folders.pop()
    return folders or db.path.with_suffix("").parts


def _distinct_endings(paths: Sequence[Sequence[str]]) -> list[str]:
    """Return for each path its shortest ending that no different path has."""
    endings = []
    for path in paths:
        others = [other for other in paths if other != path]
        length = 1
        while length < len(path) and any(other[-length:] == path[-length:] for other in others):
            length += 1
        endings.append("/".join(path[-length:]))
    return endings
