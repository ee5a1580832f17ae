"""The one way to run git."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from sweeper.errors import SweeperError

_RUN_NOTHING = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false")
# Set when Sweeper is started from a git hook, and they would point git at another repository.
_LOCATION = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
_QUIET = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}

OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
"""An environment in which a partial clone fails rather than fetch what it lacks."""


class GitError(SweeperError):
    """Git exited with an error."""

    def __init__(self, message: str, stderr: str = "") -> None:
        super().__init__(message)
        self.stderr = stderr


def git(
    root: Path,
    *args: str,
    stdin: bytes | None = None,
    env: Mapping[str, str] | None = None,
    own_session: bool = False,
) -> bytes:
    """Run git in `root`, without hooks, and return its output.

    `env` is added to the environment. With `own_session`, a signal to our process group does not reach git.
    """
    inherited = {name: value for name, value in os.environ.items() if name not in _LOCATION}
    try:
        done = subprocess.run(
            ["git", "-C", root, *_RUN_NOTHING, *args],
            input=stdin or b"",
            env={**inherited, **_QUIET, **(env or {})},
            capture_output=True,
            start_new_session=own_session,
        )
    except FileNotFoundError:
        raise SweeperError("git was not found: install it, and put it on PATH") from None
    if done.returncode:
        stderr = done.stderr.decode(errors="replace")
        said = " ".join(stderr.split()) or f"exit code {done.returncode}"
        raise GitError(f"git {args[0]} failed: {said}", stderr)
    return done.stdout


def fields(output: bytes) -> list[str]:
    """The fields of git's `-z` output. Bytes that are not UTF-8 survive, as in os.fsdecode."""
    return os.fsdecode(output).split("\0")[:-1]


def git_setting(root: Path, key: str, *options: str) -> str:
    """Return a value of git's configuration, or an empty string if it is not set."""
    return os.fsdecode(git(root, "config", *options, "--default=", "--get", key)).removesuffix("\n")


def is_repository(root: Path) -> bool:
    return (root / ".git").exists()


def head_commit(root: Path) -> str | None:
    """Return HEAD's commit, or None in a plain folder and before the first commit."""
    if not is_repository(root):
        return None
    return git(root, "rev-list", "--ignore-missing", "-1", "HEAD", "--").decode().strip() or None
