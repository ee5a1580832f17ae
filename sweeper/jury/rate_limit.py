"""When a call may start: each provider's limits, and caution with a seat that is failing."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from sweeper.config.jury import JurySettings, ProviderLimits
from sweeper.jury.provider import BUSY, CallOutcome

# A lost call is charged in full. A busy provider charges nothing, and is worth about ten minutes' wait.
_PROBES = 5
_PROBES_WHEN_BUSY = 16
_LONGEST_BACKOFF = 60


class RateLimiter:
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


class CircuitBreaker:
    """After a failure a seat gets a call at a time, with growing waits, until it answers again."""

    def __init__(self, limiter: RateLimiter, backoff: float) -> None:
        self.limiter = limiter
        self._backoff = backoff
        self._failure: CallOutcome | None = None
        self._probes: Counter[bool] = Counter()
        """Since the last answer, by whether the seat was only busy."""
        self._one_at_a_time = asyncio.Lock()

    @property
    def is_open(self) -> bool:
        return self._probes[True] >= _PROBES_WHEN_BUSY or self._probes[False] >= _PROBES

    def record(self, outcome: CallOutcome) -> None:
        self._failure = outcome if outcome in (*BUSY, CallOutcome.LOST, CallOutcome.UNREACHABLE) else None
        if not self._failure:
            self._probes.clear()

    @asynccontextmanager
    async def slot(self, tokens: int) -> AsyncIterator[None]:
        """Wait for a turn to call the model. While it is failing, calls go singly and back off."""
        while True:
            async with self.limiter.slot(tokens):
                if not self._failure:
                    yield
                    return
            async with self._one_at_a_time:
                if self._failure:
                    is_busy = self._failure in BUSY
                    wait = self._backoff * min(2 ** self._probes[is_busy] / 2, _LONGEST_BACKOFF)
                    await asyncio.sleep(0 if self.is_open else wait)
                    async with self.limiter.slot(tokens):
                        self._probes[is_busy] += 1
                        yield
                        return
