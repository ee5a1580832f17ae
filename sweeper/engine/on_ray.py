"""The Ray engine: a task for each batch, and a few long-lived actors for model calls."""

import pickle
import re
import sys
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Any

import ray
from ray.exceptions import GetTimeoutError, RayActorError, RayError, RayTaskError, TaskUnschedulableError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from sweeper.engine import remote
from sweeper.engine.base import Engine, R, T
from sweeper.engine.worker import WorkBatch
from sweeper.errors import SweeperError
from sweeper.installation import installation

_SECONDS_TO_CHECK = 120
_SECONDS_TO_SCALE_UP = 600
_BATCH_RETRIES = 5
# One batch waits while another runs, so that a core never idles.
_SLOTS_PER_CORE = 2
# Some seconds of work. Less is not worth a core that an autoscaler must first start.
_WEIGHT_PER_CORE = 2_000_000
_MOST_SLOTS = 2_000
_CALLS_PER_ACTOR = 32
_MOST_ACTORS = 4
# Ray wraps a failure to load a task in an error of its own, so only the text tells of it.
_IMPORT_FAILED = re.compile("ImportError|ModuleNotFoundError|failed to import")


class RayEngine(Engine):
    """Needs a connection to Ray. Workers are sent bytes, so they need no shared disk."""

    def __init__(self, *, is_private: bool) -> None:
        # A private Ray runs this very installation.
        self._expected = None if is_private else installation()
        self._run_batch = ray.remote(num_cpus=1, max_retries=_BATCH_RETRIES)(remote.run_batch)
        self._caller = ray.remote(num_cpus=0, max_restarts=0, max_task_retries=0)(remote.Caller)
        self._calls_in_flight: dict[Any, int] = {}
        self._lock = threading.RLock()
        if not is_private:
            self._check_nodes()

    def call(self, function: Callable[[T], Awaitable[R]], request: T) -> Future[R]:
        payload = pickle.dumps((function, request))
        actor = self._take_actor()

        def finish(done: Future[bytes]) -> R:
            self._release(actor, is_dead=isinstance(done.exception(), RayActorError))
            result: R
            result, error = pickle.loads(done.result())
            if error:
                raise error
            return result

        return _relay(actor.call.remote(self._expected, payload), finish)

    def _take_actor(self) -> Any:
        """Return the least busy actor and count a call on it. If all are full, one may be added."""
        with self._lock:
            loads = self._calls_in_flight
            if (
                min(loads.values(), default=_CALLS_PER_ACTOR) >= _CALLS_PER_ACTOR
                and len(loads) < _MOST_ACTORS
            ):
                loads[self._caller.remote()] = 0
            actor = min(loads, key=loads.__getitem__)
            loads[actor] += 1
            return actor

    def _release(self, actor: Any, *, is_dead: bool) -> None:
        # Ray could restart a dead actor, but would fail the calls sent meanwhile, each charged in full.
        with self._lock:
            if is_dead:
                self._calls_in_flight.pop(actor, None)
            elif actor in self._calls_in_flight:
                self._calls_in_flight[actor] -= 1

    def _slots(self, total_weight: int) -> int:
        """Return as many as the work could keep busy, since an autoscaler sees only the tasks that wait."""
        present = _SLOTS_PER_CORE * _cores()
        if self._expected is None:
            return present
        if not present:
            self._wait_for_a_core()
        return max(_SLOTS_PER_CORE, present, min(_MOST_SLOTS, total_weight // _WEIGHT_PER_CORE))

    def _submit(self, batch: WorkBatch) -> Future[list[bytes]]:
        return _relay(self._run_batch.remote(self._expected, batch), Future.result)

    def _check_nodes(self) -> None:
        """Raise unless every live node runs this same Sweeper."""
        require = ray.remote(num_cpus=0)(remote.require)
        places = [
            NodeAffinitySchedulingStrategy(node["NodeID"], soft=True) for node in ray.nodes() if node["Alive"]
        ]
        checks = [require.options(scheduling_strategy=place).remote(self._expected) for place in places]
        try:
            ray.get(checks, timeout=_SECONDS_TO_CHECK)
        except GetTimeoutError:
            raise SweeperError("a Ray node does not start workers: see `ray status` and its logs") from None
        except RayError as error:
            raise _as_sweeper_error(error) from None

    def _wait_for_a_core(self) -> None:
        """Ask a cluster that is scaled to zero for one CPU, and raise if none comes."""
        print("The Ray cluster has no CPUs. Waiting for it to start a worker node.", file=sys.stderr)
        request = ray.remote(num_cpus=1)(remote.require).remote(self._expected)
        try:
            ray.get(request, timeout=_SECONDS_TO_SCALE_UP)
        except (GetTimeoutError, TaskUnschedulableError):
            ray.cancel(request)
            raise SweeperError(
                "the Ray cluster has no CPUs, and started none: add a worker node, or see `ray status`"
            ) from None
        except RayError as error:
            raise _as_sweeper_error(error) from None


def _cores() -> int:
    return int(ray.cluster_resources().get("CPU", 0))


def _relay(reference: Any, finish: Callable[[Future[Any]], R]) -> Future[R]:
    """Return a future for `finish` of Ray's own future, with Ray's errors in our words."""
    relayed = Future[R]()
    relayed.set_running_or_notify_cancel()

    def settle(done: Future[Any]) -> None:
        try:
            relayed.set_result(finish(done))
        except Exception as error:
            relayed.set_exception(_as_sweeper_error(error) if isinstance(error, RayError) else error)

    reference.future().add_done_callback(settle)
    return relayed


def _as_sweeper_error(error: Exception) -> SweeperError:
    """Turn a Ray error into a `SweeperError` that names the cause."""
    if not isinstance(error, RayTaskError):
        return SweeperError(
            f"Ray lost a worker ({type(error).__name__}): check the cluster's nodes and memory"
        )
    if isinstance(error.cause, SweeperError):
        return SweeperError(str(error.cause))
    cause = f"{type(error.cause).__name__}: {error.cause}"
    said = cause.strip().rpartition("\n")[2]
    if _IMPORT_FAILED.search(cause):
        return SweeperError(f"a Ray node cannot run Sweeper ({said}): install the same Sweeper on every node")
    return SweeperError(f"a task failed on a Ray node ({said}): run again, or leave out --ray")
