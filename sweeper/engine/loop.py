"""An event loop on a thread of its own, where the local engine makes model calls."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future

from sweeper.engine.base import R, T

_SECONDS_TO_CLOSE = 2


class BackgroundLoop:
    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._closing = asyncio.Event()
        self._thread = threading.Thread(target=self._run, name="sweeper-calls", daemon=True)
        self._thread.start()

    def submit(self, function: Callable[[T], Awaitable[R]], request: T) -> Future[R]:
        async def call() -> R:
            return await function(request)

        return asyncio.run_coroutine_threadsafe(call(), self._loop)

    def close(self) -> None:
        """Cancel the calls that are still running."""
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join(_SECONDS_TO_CLOSE)

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._closing.wait())
