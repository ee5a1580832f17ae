"""Runs work on the engine, but for what the cache already holds."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from sweeper.engine import Crashed, Engine
from sweeper.progress import Progress
from sweeper.survey.caching import Cache

T = TypeVar("T")


class Task(NamedTuple, Generic[T]):
    key: str
    item: T
    weight: int


class Runner:
    def __init__(self, engine: Engine, cache_dir: Path, progress: Progress) -> None:
        self._engine = engine
        self._cache_dir = cache_dir
        self._progress = progress
        self.had_crash = False
        """A crash may not recur, so neither it nor anything built on it is cached."""

    def run(
        self, cache_name: str, function: Callable[[T], bytes], tasks: Sequence[Task[T]], stage: str = ""
    ) -> list[bytes | Crashed]:
        """Return each task's result in order, from the cache or else from the engine."""
        cache = Cache(self._cache_dir, cache_name)
        by_key = {task.key: task for task in tasks}
        results: dict[str, bytes | Crashed] = dict(cache.get(by_key))
        missing = [task for key, task in by_key.items() if key not in results]
        if missing:
            fresh: dict[str, bytes] = {}
            items, weights = [task.item for task in missing], [task.weight for task in missing]
            shown = self._progress.stage(stage, sum(weights)) if stage else nullcontext(lambda amount: None)
            try:
                with shown as advance:
                    for index, result in self._engine.map(function, items, weights):
                        results[missing[index].key] = result
                        if isinstance(result, Crashed):
                            self.had_crash = True
                        else:
                            fresh[missing[index].key] = result
                        advance(weights[index])
            finally:
                # An interrupted sweep keeps what it has finished.
                cache.put(fresh)
            if stage:
                cache.trim(len(by_key), needed=by_key)
        return [results[task.key] for task in tasks]
