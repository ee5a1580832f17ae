"""The code that runs in Ray's workers."""

import hashlib
import pickle
from functools import cache
from importlib.metadata import version
from pathlib import Path

import sweeper
import sweeper_analyzers
from sweeper.engine.worker import Batch, Worker
from sweeper.errors import SweeperError

_worker = cache(Worker)


@cache
def installation() -> str:
    """What must match on every node. Installs from git share one version number, so the code is compared."""
    code = hashlib.sha256()
    for package in (sweeper, sweeper_analyzers):
        for path in sorted(Path(package.__path__[0]).rglob("*.py")):
            code.update(path.read_bytes())
    return f"Sweeper code {code.hexdigest()[:12]} with libcst {version('libcst')}"


def require(expected: str | None) -> None:
    if expected and installation() != expected:
        raise SweeperError(
            f"a Ray node has {installation()}, and this machine has {expected}: install the same on both"
        )


def run_batch(expected: str | None, batch: Batch) -> list[bytes]:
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
