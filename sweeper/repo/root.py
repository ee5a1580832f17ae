"""Where a repository starts. Every command asks, so this imports little."""

import os
from pathlib import Path

from sweeper.errors import SweeperError
from sweeper.repo.git import GitError, git
from sweeper.repo.listing import escaped_name


def find_root(path: Path) -> Path:
    """The top of the git checkout that `path` belongs to, or else its own folder."""
    if not os.path.exists(path):
        raise SweeperError(
            f"{escaped_name(str(path))} does not exist: give the folder of a Python repository"
        )
    path = path.resolve()
    folder = path if path.is_dir() else path.parent
    root = next((above for above in (folder, *folder.parents) if os.path.exists(above / ".git")), folder)
    if root != folder and _is_ignored(root, folder):
        return folder
    return root


def _is_ignored(root: Path, folder: Path) -> bool:
    try:
        return bool(git(root, "check-ignore", "--", f"./{folder.relative_to(root)}"))
    except GitError:
        return False
