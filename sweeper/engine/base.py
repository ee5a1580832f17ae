"""The seam between the stages and the machines that run them."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice
from typing import TypeVar

from sweeper.engine.worker import Crashed, WorkBatch, pack, unpack

T = TypeVar("T")
R = TypeVar("R")

PRIVATE_RAY = "local"
# In bytes of source. A lighter batch is not worth a process, and a heavier one leaves the others idle.
_LIGHTEST_BATCH = 24_000
_HEAVIEST_BATCH = 400_000
_ITEM_OVERHEAD = 500
_BATCHES_PER_SLOT = 8


class Engine(ABC):
    """Runs module-level functions on data that can be pickled."""

    item_seconds: float = 60
    """How long one item may take. Each 100,000 of its weight adds as much again."""

    def map(
        self, function: Callable[[T], R], items: Sequence[T], weights: Sequence[int]
    ) -> Iterator[tuple[int, R | Crashed]]:
        """Yield each item's index and result, in any order. A weight is the item's bytes of source.

        The function must be pure, as an item whose machine is lost runs again. An item that raises, hangs
        or brings its process down yields `Crashed`, at no cost to the others.
        """
        if not items:
            return
        slots = self._slots(sum(weights))
        waiting = plan_batches(weights, slots)
        running: dict[Future[list[bytes]], list[int]] = {}

        def fill() -> None:
            for indexes in islice(waiting, slots - len(running)):
                work = [(items[i], self.item_seconds * (1 + weights[i] / 100_000)) for i in indexes]
                running[self._submit(pack(function, work))] = indexes

        fill()
        while running:
            done = [(running.pop(future), future) for future in wait(running, None, FIRST_COMPLETED).done]
            fill()
            for indexes, future in done:
                yield from zip(indexes, map(unpack, future.result()), strict=True)

    def warm_up(self, function: Callable[[None], object]) -> None:  # noqa: B027
        """Let workers that would stand idle run a function, for what it imports. Does not wait."""

    @abstractmethod
    def call(self, function: Callable[[T], Awaitable[R]], request: T) -> Future[R]:
        """Start one model call, which is never repeated. If it is lost, the future raises."""

    @abstractmethod
    def _slots(self, total_weight: int) -> int:
        """How many batches may be in flight."""

    @abstractmethod
    def _submit(self, batch: WorkBatch) -> Future[list[bytes]]: ...


def plan_batches(weights: Sequence[int], slots: int) -> Iterator[list[int]]:
    """Group indexes, heaviest first, in batches that shrink as the work runs out, so slots end together."""
    left = sum(weights) + _ITEM_OVERHEAD * len(weights)
    batch: list[int] = []
    load = 0
    for index in sorted(range(len(weights)), key=weights.__getitem__, reverse=True):
        batch.append(index)
        load += weights[index] + _ITEM_OVERHEAD
        if load >= max(_LIGHTEST_BATCH, min(_HEAVIEST_BATCH, left // (slots * _BATCHES_PER_SLOT))):
            yield batch
            left -= load
            batch, load = [], 0
    if batch:
        yield batch
