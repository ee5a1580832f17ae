"""Records the repositories whose code the user has allowed their own jury to see."""

import hashlib
import os
from pathlib import Path

from sweeper.config.files import user_folder


def is_allowed(root: Path) -> bool:
    return all(record.is_file() for record in _records(root))


def allow(root: Path) -> None:
    for record in _records(root):
        record.parent.mkdir(parents=True, exist_ok=True)
        record.write_bytes(os.fsencode(root.resolve()) + b"\n")


def withdraw(root: Path) -> None:
    for record in _records(root):
        record.unlink(missing_ok=True)


def _records(root: Path) -> list[Path]:
    """Return the two places where consent is recorded.

    One is with the user, so no repository can supply it. A new clone at the same path lacks the other.
    """
    with_user = user_folder() / "allowed" / hashlib.sha256(os.fsencode(root.resolve())).hexdigest()
    git_folder = root / ".git"
    return [with_user, git_folder / "sweeper-jury-allowed"] if git_folder.is_dir() else [with_user]
