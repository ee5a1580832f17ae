"""The verify stage: the doubts about each patch, from an earlier night, from workers or from this process."""

from collections.abc import Sequence
from pathlib import Path

from sweeper.engine import Crashed, Engine
from sweeper.engine.local import usable_cores
from sweeper.survey.caching import Cache
from sweeper.verifier.checkout import Change, Checkout
from sweeper.verifier.result import Verification
from sweeper.verifier.verifier import Verifier, review_apart

# Each share gets every Python file and indexes it anew, so only a few shares pay, and only for many patches.
_MOST_SHARES = 4
_FEWEST_PATCHES_TO_SHARE = 64
_BYTES_INDEXED_PER_PATCH = 200_000
"""A share must check one more patch for each such part of the repository, to pay for reading it."""
_MOST_BYTES_TO_SHARE = 1_000_000_000


def open_verifier(checkout: Checkout, cache_dir: Path) -> Verifier:
    return Verifier(checkout, _saved_memory(cache_dir))


def _saved_memory(cache_dir: Path) -> bytes | None:
    return Cache(cache_dir, "verifier").get(["memory"]).get("memory")


def verify_patches(
    verifier: Verifier, checkout: Checkout, changes: Sequence[Change], engine: Engine, cache_dir: Path
) -> list[Verification]:
    """Return each patch's verification, sharing the work among workers when there is enough of it."""
    # Patches of neighbouring files need the same files read.
    new = sorted(verifier.unanswered(changes), key=min)
    size = sum(map(len, checkout.python.values()))
    count = min(_MOST_SHARES, usable_cores())
    fewest = max(_FEWEST_PATCHES_TO_SHARE, size // _BYTES_INDEXED_PER_PATCH)
    if count > 1 and len(new) >= fewest and size <= _MOST_BYTES_TO_SHARE:
        shares = [new[len(new) * part // count : len(new) * (part + 1) // count] for part in range(count)]
        memory = _saved_memory(cache_dir)
        tasks = [(checkout.python, memory, share) for share in shares]
        for _, answers in engine.map(review_apart, tasks, [size] * count):
            if not isinstance(answers, Crashed):
                verifier.learn(answers)
    verifications = verifier.verify(changes)
    Cache(cache_dir, "verifier").put({"memory": verifier.remember()})
    return verifications
