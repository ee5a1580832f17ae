"""When a call may start: each provider's limits, and caution with a seat that is failing."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from sweeper.config.jury import JurySettings, ProviderLimits

_PROBES = 5


class Lane:
    def __init__(self, settings: JurySettings, provider: str) -> None:
        self._limits = settings.providers.get(provider, ProviderLimits())
        self.width = self._limits.concurrency or settings.concurrency
        self._slots = asyncio.Semaphore(self.width)
        self._next_start = 0.0

    @asynccontextmanager
    async def slot(self, tokens: int) -> AsyncIterator[None]:
        async with self._slots:
            while (wait := self._next_start - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            rates = ((1, self._limits.requests_per_minute), (tokens, self._limits.tokens_per_minute))
            self.pause(max(60 * used / rate if rate else 0 for used, rate in rates))
            yield

    def pause(self, seconds: float) -> None:
        self._next_start = max(self._next_start, time.monotonic() + seconds)


class Breaker:
    """A lost call is charged in full, so after one a seat gets a call at a time until it answers again."""

    def __init__(self, lane: Lane, backoff: float) -> None:
        self.lane = lane
        self._backoff = backoff
        self._failing = False
        self._probes = 0
        self._one_at_a_time = asyncio.Lock()

    @property
    def is_open(self) -> bool:
        return self._failing and self._probes >= _PROBES

    def record(self, *, failed: bool) -> None:
        self._failing = failed
        if not failed:
            self._probes = 0

    @asynccontextmanager
    async def slot(self, tokens: int) -> AsyncIterator[None]:
        while True:
            async with self.lane.slot(tokens):
                if not self._failing:
                    yield
                    return
            async with self._one_at_a_time:
                if self._failing:
                    await asyncio.sleep(0 if self.is_open else self._backoff * 2**self._probes / 2)
                    async with self.lane.slot(tokens):
                        self._probes += 1
                        yield
                        return
