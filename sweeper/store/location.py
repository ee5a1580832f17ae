"""Where the database and the cache are. It does not import DuckDB, which `check` has no use for."""

import os
from hashlib import sha256
from pathlib import Path

from sweeper.errors import SweeperError

NIGHTLY_CLONE = "sweeper-clone"
_HOME = ".sweeper"
_NAME = "sweeper.duckdb"


def default_path(root: Path, *, writing: bool = True) -> Path:
    """Return the database's path: in the repository, or among the user's own files if the checkout is read-
    only.
    """
    inside = root / _HOME / _NAME
    state = Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"))
    own = state / "sweeper" / f"{root.name[:40]}-{sha256(os.fsencode(root)).hexdigest()[:12]}" / _NAME
    if os.access(inside.parent if os.path.exists(inside.parent) else root, os.W_OK):
        # A checkout that has become writable keeps its history.
        return own if os.path.exists(own) and not os.path.exists(inside) else inside
    # What its owner swept can be read, until this user sweeps.
    return inside if not writing and os.path.exists(inside) and not os.path.exists(own) else own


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


def refuse_links(path: Path) -> None:
    """Raise if writing beside a database in the repository could follow a symbolic link."""
    if path.parent.name == _HOME and (link := _first_link(path.parent)):
        # The scanned repository may have committed it, to have some other file overwritten.
        raise SweeperError(f"{link} is a symbolic link. Delete it, or name another place with --db.")


def _first_link(path: Path) -> Path | None:
    """Return the first symbolic link at or below a path, or None."""
    if path.is_symlink():
        return path
    try:
        inside = [Path(entry) for entry in os.scandir(path) if not entry.is_file(follow_symlinks=False)]
    except OSError:
        return None
    return next(filter(None, map(_first_link, inside)), None)
