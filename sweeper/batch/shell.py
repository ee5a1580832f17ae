"""Running the repository's own commands: with a time limit, without secrets, and leaving nothing behind."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

# Who and where the user is, how text is shown, and where programs and libraries are found.
_HARMLESS = frozenset(
    """
    HOME USER LOGNAME SHELL TMPDIR TZ CI XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME
    TERM LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE PYTHONUTF8
    PATH PYTHONPATH PYTHONHOME VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT PYENV_VERSION
    LD_LIBRARY_PATH DYLD_LIBRARY_PATH SSL_CERT_DIR SSL_CERT_FILE
    """.split()
)
MOST_OUTPUT = 50_000_000
"""Of a command's output, only so many bytes are kept, from its end."""
# The subshell waits on a pipe from us, so the whole group dies with us even if we get SIGKILL.
_WATCHED = 'exec 3<&0 </dev/null; (read _ <&3; kill -KILL 0) & exec sh -c "$1" 3<&-'


@dataclass(frozen=True)
class Finished:
    code: int | None
    """None if it ran out of time."""
    output: str
    is_cut_short: bool

    @property
    def last_line(self) -> str:
        return self.output.strip().rpartition("\n")[2][-200:]

    def __str__(self) -> str:
        if self.code is None:
            return "ran past batch.test_timeout"
        return f"exited {self.code}" + (f" ({self.last_line})" if self.last_line else "")


def command_environment(wanted: Collection[str]) -> dict[str, str]:
    """The harmless variables of our environment, and the `wanted` ones.

    Any other could hold a password or point at a live service, whatever its name.
    """
    return {name: value for name, value in os.environ.items() if name in _HARMLESS or name in wanted}


def run_shell(command: str, folder: Path, env: Mapping[str, str], timeout: float) -> Finished:
    """Run a command, end its process group, and return its exit code (None on timeout) and output."""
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
        start = output.seek(max(0, output.seek(0, os.SEEK_END) - MOST_OUTPUT))
        return Finished(code, output.read().decode(errors="replace"), is_cut_short=start > 0)
