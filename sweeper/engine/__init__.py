"""Where work runs: in local processes, or on Ray. Both give the same results."""

import signal
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from functools import cache

from sweeper.engine.base import PRIVATE_RAY, Engine, R, T
from sweeper.engine.local import LocalEngine
from sweeper.engine.worker import Crashed, WorkBatch

__all__ = ["Crashed", "Engine", "open_engine", "shared_cluster"]


@contextmanager
def open_engine(ray: str | None, *, may_idle: bool = False) -> Iterator[Engine]:
    """Open the engine that runs work.

    `ray` is None for local processes, "local" for a private Ray, or a cluster's address.

    With `may_idle`, a private Ray starts only when it is given work. A cluster is always reached at once.
    """
    with ExitStack() as cleanup:
        _interrupt_on_sigterm(cleanup)
        if ray is None:
            yield LocalEngine(cleanup)
        elif ray == PRIVATE_RAY and may_idle:
            yield _OnDemand(lambda: _open_ray(ray, cleanup))
        else:
            yield _open_ray(ray, cleanup)


@contextmanager
def shared_cluster(ray: str) -> Iterator[str]:
    """Yield the address at which our child processes find one cluster. A private Ray is started for them."""
    if ray != PRIVATE_RAY:
        yield ray
        return
    with open_engine(ray):
        from ray import get_runtime_context

        yield get_runtime_context().gcs_address


class _OnDemand(Engine):
    def __init__(self, start: Callable[[], Engine]) -> None:
        self._started = cache(start)

    def call(self, function: Callable[[T], Awaitable[R]], request: T) -> Future[R]:
        return self._started().call(function, request)

    def _slots(self, total_weight: int) -> int:
        return self._started()._slots(total_weight)

    def _submit(self, batch: WorkBatch) -> Future[list[bytes]]:
        return self._started()._submit(batch)


def _open_ray(address: str, cleanup: ExitStack) -> Engine:
    from sweeper.engine.cluster import connect

    connect(address, cleanup)
    # Only now, as Ray reads the settings that `connect` makes when it is first imported.
    from sweeper.engine.on_ray import RayEngine

    return RayEngine(is_private=address == PRIVATE_RAY)


def _interrupt_on_sigterm(cleanup: ExitStack) -> None:
    """Have SIGTERM unwind the stack as Ctrl-C does, unless the program already handles it."""
    is_main = threading.current_thread() is threading.main_thread()
    if is_main and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        cleanup.callback(signal.signal, signal.SIGTERM, signal.SIG_DFL)
