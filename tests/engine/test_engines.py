"""What both engines promise."""

import os
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sweeper.engine import Crashed, open_engine
from sweeper.engine.base import plan_batches
from sweeper.engine.local import usable_cores
from sweeper.errors import SweeperError
from tests.support.processes import descendants, is_running
from tests.support.repos import write_files
from tests.support.tasks import act, fail, meet


@pytest.fixture(scope="module", params=[None, "local"], ids=["processes", "ray"])
def engine(request, tmp_path_factory):
    """Opened inside a repository that has modules named as ours are."""
    repository = tmp_path_factory.mktemp("repository")
    names = ("libcst.py", "pickle.py", "ray.py", "sweeper/__init__.py", "jobs/__init__.py")
    write_files(repository, dict.fromkeys(names, f"open({str(repository / 'ran')!r}, 'w')\n"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(request.config.rootpath), prepend=os.pathsep)
        patch.chdir(repository)
        with open_engine(request.param) as engine:
            yield engine
    assert not (repository / "ran").exists()


def run(engine, orders, weight=1):
    results = list(engine.map(act, orders, [weight] * len(orders)))
    assert sorted(index for index, _ in results) == list(range(len(orders)))
    return [result for _, result in sorted(results, key=lambda pair: pair[0])]


def test_every_item_comes_back_once(engine):
    values = [*range(500), b"x" * 3_000_000]
    assert run(engine, [("echo", value) for value in values], weight=3000) == values
    assert run(engine, []) == []


def test_a_failing_item_costs_only_itself(engine, tmp_path):
    orders = [
        ("echo", 1),
        ("segfault", 0),
        ("echo", 2),
        ("die", 0),
        ("die once", tmp_path / "x"),
        ("raise", "no"),
    ]
    *results, raised = run(engine, orders)
    killed = Crashed("its process was killed twice, probably for want of memory")
    assert results == [1, Crashed("crashed the parser"), 2, killed, tmp_path / "x"]
    assert "tasks.py" in raised.reason and "ValueError: no" in raised.reason


def test_a_hang_in_native_code_costs_only_itself(engine, tmp_path, monkeypatch):
    monkeypatch.setattr(engine, "item_seconds", 2)
    results = run(engine, [("echo", 1), ("spin", tmp_path / "pid"), ("echo", 2)])
    assert results == [1, Crashed("took more than 2 seconds"), 2]


def test_the_current_folder_is_never_imported(engine):
    [libcst] = run(engine, [("where", "libcst")])
    assert not Path(libcst).is_relative_to(Path.cwd())


def test_work_in_flight_is_bounded(engine, tmp_path):
    bound = 4 * os.cpu_count()
    orders = [("touch", tmp_path / str(number)) for number in range(3 * bound)]
    results = engine.map(act, orders, [1_000_000] * len(orders))
    next(results)
    time.sleep(0.5)
    assert len(os.listdir(tmp_path)) <= bound
    assert len(list(results)) == len(orders) - 1


def test_calls_overlap_in_a_few_processes(engine, tmp_path):
    futures = [engine.call(meet, (tmp_path, number, 40)) for number in range(40)]
    numbers, processes = zip(*(future.result(120) for future in futures), strict=True)
    assert numbers == tuple(range(40))
    assert len(set(processes)) <= 2


def test_a_failed_call_raises_its_own_error(engine):
    with pytest.raises(LookupError, match="no such model"):
        engine.call(fail, "no such model").result(120)


def test_local_processes_start_late_are_reused_and_end():
    before = descendants(os.getpid())
    with open_engine(None) as engine:
        assert set(descendants(os.getpid())) <= set(before)
        small = set(run(engine, [("pid", 0)] * 10) + run(engine, [("pid", 0)]))
        large = set(run(engine, [("pid", 0)] * 50, weight=100_000))
    assert len(small) == 1
    assert small <= large
    assert len(large) == min(4, usable_cores())
    assert not any(map(is_running, large))


def test_a_private_ray_that_may_idle_starts_nothing_without_work():
    before = descendants(os.getpid())
    with open_engine("local", may_idle=True) as engine:
        assert run(engine, []) == []
        assert set(descendants(os.getpid())) <= set(before)


def test_a_task_that_workers_cannot_import_is_an_error():
    with open_engine(None) as engine, pytest.raises(SweeperError, match="cannot load its task"):
        list(engine.map(_Unloadable(), [1], [1]))


class _Unloadable:
    def __reduce__(self):
        return __import__, ("no_such_module",)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.integers(0, 2_000_000)), st.integers(1, 64))
def test_batches_hold_every_item_once_and_stay_light(weights, slots):
    batches = list(plan_batches(weights, slots))
    assert sorted(index for batch in batches for index in batch) == list(range(len(weights)))
    assert all(sum(weights[index] for index in batch[:-1]) < 400_000 for batch in batches)


@pytest.mark.parametrize("engine", ["local"], indirect=True)
def test_only_a_failed_import_on_a_node_gets_the_advice_to_install(engine):
    import ray

    from sweeper.engine.on_ray import _relay

    class NotInstalled:
        def __reduce__(self):
            return __import__, ("not_installed",)

    def message(function, *arguments):
        reference = ray.remote(function).remote(*arguments)
        with pytest.raises(SweeperError) as raised:
            _relay(reference, lambda done: done.result()).result(120)
        return str(raised.value)

    missing = NotInstalled()
    assert "install the same Sweeper" in message(lambda: missing)
    assert "install the same Sweeper" in message(lambda argument: argument, missing)
    bug = message(lambda: 1 / 0)
    assert "install" not in bug
    assert "ZeroDivisionError" in bug
