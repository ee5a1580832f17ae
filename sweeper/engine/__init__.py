"""Where work runs: in local processes, or on Ray. Both give the same results."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from sweeper.engine.base import Engine
from sweeper.engine.local import LocalEngine
from sweeper.engine.worker import Crashed

__all__ = ["Crashed", "Engine", "open_engine"]


@contextmanager
def open_engine(ray: str | None) -> Iterator[Engine]:
    """`ray` is None for local processes, "local" for a private Ray, or a cluster's address."""
    with ExitStack() as cleanup:
        _interrupt_on_sigterm(cleanup)
        yield LocalEngine(cleanup) if ray is None else _open_ray(ray, cleanup)


def _open_ray(address: str, cleanup: ExitStack) -> Engine:
    from sweeper.engine.cluster import LOCAL, connect

    connect(address, cleanup)
    # Only now, as Ray reads the settings that `connect` makes when it is first imported.
    from sweeper.engine.on_ray import RayEngine

    return RayEngine(is_private=address == LOCAL)


def _interrupt_on_sigterm(cleanup: ExitStack) -> None:
    """Have SIGTERM unwind the stack as Ctrl-C does, unless the program already handles it."""
    is_main = threading.current_thread() is threading.main_thread()
    if is_main and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        cleanup.callback(signal.signal, signal.SIGTERM, signal.SIG_DFL)
