"""The repository's files as of the latest sweep, and what moves with them."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from sweeper.repo.history import History, renames
from sweeper.repo.owners import read_owners
from sweeper.repo.snapshot import Snapshot
from sweeper.store.database import Database, Row


def load_files(db: Database) -> dict[str, Row]:
    return {row["path"]: row for row in db.rows("FROM files")}


def save_files(
    db: Database, snapshot: Snapshot, history: History, before: Mapping[str, Row], with_sites: Collection[str]
) -> None:
    """Rewrite the `files` table from the snapshot's Python files, if it differs from `before`."""
    owners_of = read_owners(snapshot.root)
    files = {}
    for path, file in snapshot.files.items():
        if file.is_python:
            old = before.get(path)
            files[path] = {
                "path": path,
                "role": str(file.role),
                "digest": file.digest,
                "lines": old["lines"]
                if old and old["digest"] == file.digest
                else len(file.content.splitlines()),
                "commits": 0 if history.shallow else history.commits.get(path, 0),
                "owners": list(owners_of(path)) if path in with_sites else [],
            }
    if files != before:
        db.execute("TRUNCATE files")
        db.insert("files", list(files.values()))


def follow_renames(db: Database, snapshot: Snapshot, before: Collection[str], since: str | None) -> None:
    """Point stored sites at the new names of their files, also those of proposals not seen tonight."""
    vanished = {path for path in before if path not in snapshot.files}
    if not vanished:
        return
    moves = {old: new for old, new in renames(snapshot.root, since or "").items() if old in vanished}
    added = {path for path, file in snapshot.files.items() if file.is_python and path not in before}
    moves |= _namesakes(vanished - moves.keys(), added - set(moves.values()))
    if moves:
        db.execute(
            "UPDATE findings SET fingerprint = '' WHERE proposal_id IN"
            " (SELECT proposal_id FROM sites WHERE path IN (SELECT unnest(?)))",
            [list(moves)],
        )
        db.execute(
            "UPDATE sites SET path = new_path"
            " FROM (SELECT unnest(?) AS old_path, unnest(?) AS new_path) WHERE path = old_path",
            [list(moves), list(moves.values())],
        )


def _namesakes(vanished: set[str], added: set[str]) -> dict[str, str]:
    """Moves that git misses, after heavy reformatting or in a shallow clone: paths that alone end alike."""
    endings: dict[tuple[str, ...], tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, paths in enumerate((vanished, added)):
        for path in paths:
            parts = tuple(path.split("/"))
            for start in range(len(parts)):
                endings[parts[start:]][side].append(path)
    return {old[0]: new[0] for old, new in endings.values() if len(old) == len(new) == 1}
