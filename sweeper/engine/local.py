"""The default engine: child processes for the analysis, and one event loop for model calls."""

import os
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING

from sweeper.engine.base import Engine, R, T
from sweeper.engine.worker import WorkBatch, Worker, pack

if TYPE_CHECKING:
    from sweeper.engine.loop import BackgroundLoop

# Each process costs about 100 MB, so a machine with many cores uses them all only on a large repository.
_FEW_WORKERS = 4
_WEIGHT_PER_WORKER = 4_000_000


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class LocalEngine(Engine):
    """Starts nothing until it is given work, then keeps its processes until `cleanup` is closed."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup = cleanup
        self._cores = usable_cores()
        self._threads = ThreadPoolExecutor(self._cores, "sweeper-worker")
        cleanup.callback(self._threads.shutdown, cancel_futures=True)
        # A stack, so that a process that is already warm is used first.
        self._idle = [Worker() for _ in range(self._cores)]
        for worker in self._idle:
            cleanup.callback(worker.close)

    def warm_up(self, function: Callable[[None], object]) -> None:
        for _ in range(self._slots(0)):
            self._submit(pack(function, [(None, self.item_seconds)]))

    def call(self, function: Callable[[T], Awaitable[R]], request: T) -> Future[R]:
        return self._loop.submit(function, request)

    @cached_property
    def _loop(self) -> "BackgroundLoop":
        # Importing asyncio is a noticeable part of a sweep that has no jury.
        from sweeper.engine.loop import BackgroundLoop

        loop = BackgroundLoop()
        self._cleanup.callback(loop.close)
        return loop

    def _slots(self, total_weight: int) -> int:
        return min(self._cores, max(_FEW_WORKERS, total_weight // _WEIGHT_PER_WORKER))

    def _submit(self, batch: WorkBatch) -> Future[list[bytes]]:
        return self._threads.submit(self._run, batch)

    def _run(self, batch: WorkBatch) -> list[bytes]:
        worker = self._idle.pop()
        try:
            return worker.run(batch)
        finally:
            self._idle.append(worker)
