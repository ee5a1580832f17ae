"""Each provider's limits on calls at once and calls per minute."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from sweeper.config.jury import JurySettings, ProviderLimits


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
