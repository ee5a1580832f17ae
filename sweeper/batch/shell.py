"""Running the repository's own commands: with a time limit, without secrets, and leaving nothing behind."""

import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sweeper.config.settings import Settings

_SECRET_NAME = re.compile(
    r"(^|_)(API_?KEY|KEYS?|TOKENS?|SECRETS?|CREDENTIALS?|JWT|PAT|ASKPASS)(_|$)"
    r"|^(AWS|AZURE|VERTEXAI|GIT)_|^SSH_AUTH_SOCK$",
    re.IGNORECASE,
)
_SHORTEST_SECRET = 16
# The subshell waits on a pipe from us, so the whole group dies with us even if we get SIGKILL.
_WATCHED = 'exec 3<&0 </dev/null; (read _ <&3; kill -KILL 0) & exec sh -c "$1" 3<&-'


@dataclass(frozen=True)
class Finished:
    code: int | None
    """None if it ran out of time."""
    last_line: str

    def __str__(self) -> str:
        if self.code is None:
            return "ran past batch.test_timeout"
        return f"exited {self.code}" + (f" ({self.last_line})" if self.last_line else "")


def without_secrets(settings: Settings) -> dict[str, str]:
    """Our environment, less the variables that are named like a secret or that quote one."""
    seats = (*settings.jurors, settings.judge, settings.implementer)
    named = {settings.forge.token_env, *(seat.api_key_env for seat in seats if seat)}
    secret = {name for name in os.environ if name in named or _SECRET_NAME.search(name)}
    values = [os.environ[name] for name in secret if re.search("KEY|TOKEN|SECRET", name) or name in named]
    values = [value for value in values if len(value) >= _SHORTEST_SECRET]
    return {
        name: value
        for name, value in os.environ.items()
        if name not in secret and not any(hidden in value for hidden in values)
    }


def run_shell(command: str, folder: Path, env: Mapping[str, str], timeout: float) -> Finished:
    with (
        tempfile.TemporaryFile() as output,
        subprocess.Popen(
            ["sh", "-c", _WATCHED, "sh", command],
            cwd=folder,
            env={**env, "PWD": str(folder)},
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        ) as process,
    ):
        try:
            code = process.wait(timeout)
        except subprocess.TimeoutExpired:
            code = None
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        output.seek(max(0, output.seek(0, os.SEEK_END) - 2000))
        last_line = output.read().decode(errors="replace").strip().rpartition("\n")[2]
    return Finished(code, last_line[-200:])
