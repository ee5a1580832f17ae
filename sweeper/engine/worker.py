"""A child process that runs items one by one, so that a crash or a hang is charged to the right one.

Both engines run items through it, which is why they agree even about failures.
"""

import fcntl
import gc
import os
import pickle
import resource
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any, NamedTuple

from sweeper.errors import SweeperError

_FAULTS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGILL, signal.SIGFPE)


class Crashed:
    """Stands in for the result of an item that could not be run."""

    def __init__(self, reason: str) -> None:
        self.reason = reason

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Crashed) and other.reason == self.reason

    def __repr__(self) -> str:
        return f"Crashed({self.reason!r})"


class WorkBatch(NamedTuple):
    """Pickled, so that only the child process imports what the work needs."""

    function: bytes
    items: list[tuple[bytes, float]]
    """Each with the seconds that it may take."""


def pack(function: Callable[[Any], Any], items: Sequence[tuple[Any, float]]) -> WorkBatch:
    return WorkBatch(pickle.dumps(function), [(pickle.dumps(item), seconds) for item, seconds in items])


def unpack(result: bytes) -> Any:
    return pickle.loads(result)


class Worker:
    """The parent's handle on a child, which is started when needed and replaced when it dies."""

    def __init__(self) -> None:
        self._child: tuple[subprocess.Popen[bytes], Connection] | None = None
        self._lock = threading.Lock()
        self._closed = False

    def run(self, batch: WorkBatch) -> list[bytes]:
        """Return each item's pickled result or `Crashed`, restarting the child whenever it dies."""
        results: list[bytes] = []
        killed_at = None
        while len(results) < len(batch.items):
            connection = self._start()
            try:
                connection.send(WorkBatch(batch.function, batch.items[len(results) :]))
                if problem := connection.recv():
                    raise SweeperError(f"a worker cannot load its task ({problem}): reinstall Sweeper")
                while len(results) < len(batch.items):
                    results.append(connection.recv_bytes())
            except (EOFError, OSError):
                code = self._stop()
                if -code in _FAULTS:
                    reason = "crashed the parser"
                elif -code == signal.SIGALRM:
                    reason = f"took more than {batch.items[len(results)][1]:.0f} seconds"
                elif code >= 0:
                    raise SweeperError(
                        f"a worker ended with exit code {code}: see its message above"
                    ) from None
                elif killed_at == len(results):
                    reason = "its process was killed twice, probably for want of memory"
                else:
                    # Killed from outside, which need not be this item's fault.
                    killed_at = len(results)
                    continue
                results.append(pickle.dumps(Crashed(reason)))
        return results

    def close(self) -> None:
        """End the child at once. Another thread may be inside `run`, which then raises."""
        with self._lock:
            self._closed = True
            if self._child:
                self._child[0].kill()
                self._child[0].wait()

    def _start(self) -> Connection:
        """Return the connection to the child, starting one if there is none."""
        with self._lock:
            if self._closed:
                raise SweeperError("the engine was closed")
            if self._child is None:
                ours, theirs = Pipe()
                # -P and absolute entries only: the current folder may have its own libcst.py.
                path = [entry for entry in sys.path if os.path.isabs(entry)]
                code = f"import sys; sys.path[:] = {path!a}; import {__name__} as worker; "
                code += f"worker.serve({theirs.fileno()})"
                with theirs:
                    process = subprocess.Popen(
                        [sys.executable, "-P", "-c", code],
                        stdin=subprocess.PIPE,
                        stdout=subprocess.DEVNULL,
                        pass_fds=[theirs.fileno()],
                        cwd="/",
                        env={**os.environ, "PYTHONHASHSEED": "0"},
                        # Ctrl-C is for the parent to handle.
                        start_new_session=True,
                    )
                self._child = process, ours
            return self._child[1]

    def _stop(self) -> int:
        """Disconnect from the child, wait for it to end, and return its exit code."""
        with self._lock:
            assert self._child
            process, connection = self._child
            self._child = None
            connection.close()
            code = process.wait()
            process.communicate()
            return code


def serve(descriptor: int) -> None:
    """The child's main loop."""
    _end_with_parent()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Left to its default, the alarm ends the process even inside native code.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM, signal.SIGIO])
    # A syntax tree is a great many objects and no cycles, so collections are rare, and only between items.
    gc.set_threshold(200_000, 10, 10)
    connection = Connection(descriptor)
    with suppress(EOFError, OSError):
        while True:
            batch: WorkBatch = connection.recv()
            try:
                function = pickle.loads(batch.function)
            except Exception as error:
                connection.send(f"{type(error).__name__}: {error}")
                continue
            connection.send(None)
            for item, seconds in batch.items:
                signal.setitimer(signal.ITIMER_REAL, seconds)
                gc.disable()
                result = _run(function, item)
                signal.setitimer(signal.ITIMER_REAL, 0)
                connection.send_bytes(result)
                gc.enable()


def _run(function: Callable[[Any], Any], item: bytes) -> bytes:
    """Call the function on a pickled item. Returns the pickled result, or `Crashed` if it raises."""
    try:
        return pickle.dumps(function(pickle.loads(item)))
    # A panic in the parser's Rust code is not an Exception.
    except BaseException as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{os.path.basename(frame.filename)}:{frame.lineno}"
        return pickle.dumps(Crashed(f"internal error at {place}: {type(error).__name__}: {error}"[:300]))


def _end_with_parent() -> None:
    """The parent never writes to our stdin, so the only news there is that it has died, however it died.

    The kernel tells of it by SIGIO, which on Linux ends this process even inside native code.
    """
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(0, fcntl.F_SETFL, os.O_ASYNC)
