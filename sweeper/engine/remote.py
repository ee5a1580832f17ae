"""The code that runs in Ray's workers."""

import pickle
from functools import cache

from sweeper.engine.worker import WorkBatch, Worker
from sweeper.errors import SweeperError
from sweeper.installation import installation

_worker = cache(Worker)


def require(expected: str | None) -> None:
    if expected and installation() != expected:
        raise SweeperError(
            f"a Ray node has {installation()}, and this machine has {expected}: install the same on both"
        )


def run_batch(expected: str | None, batch: WorkBatch) -> list[bytes]:
    # A node may have joined since the sweep began.
    require(expected)
    return _worker().run(batch)


class Caller:
    """An async actor that makes many model calls at once, and imports the model library only once."""

    async def call(self, expected: str | None, payload: bytes) -> bytes:
        """Returns a pickled (result, error). An error raised to Ray could be written to its logs."""
        try:
            require(expected)
            function, request = pickle.loads(payload)
            return pickle.dumps((await function(request), None))
        except Exception as error:
            return pickle.dumps((None, error))
