"""Sweeps on a cluster of several nodes, and what happens when its parts fail."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

import sweeper
from sweeper import pipeline
from sweeper.engine import open_engine
from sweeper.errors import SweeperError
from sweeper.progress import Progress
from sweeper.repo.snapshot import take_snapshot
from sweeper.store.database import open_reader
from tests.support.cluster import add_worker, ray_cluster, raylet_of
from tests.support.jurors import agreeable, dead_modules, full_bench
from tests.support.model_server import ModelServer
from tests.support.nights import Nights
from tests.support.processes import descendants, wait_until
from tests.support.readings import claim, raising, readings, script_file, with_a_lead
from tests.support.repos import make_repo
from tests.support.tasks import act, log_and_die

KEY = "sk-cluster-0123456789abcdefghij"


@pytest.fixture(scope="module")
def cluster():
    with ray_cluster(workers=2) as cluster:
        yield cluster


def node_running(cluster, pid):
    return next(node for node in cluster.worker_nodes if pid in descendants(raylet_of(node)))


def titled(cluster, title):
    found = []
    for node in cluster.list_all_nodes():
        for pid in descendants(raylet_of(node)):
            with suppress(OSError):
                if Path(f"/proc/{pid}/cmdline").read_text().startswith(title):
                    found.append(pid)
    return found


def backlog(db):
    with open_reader(db) as reader:
        return reader.tuples(
            "SELECT rank, kind, status, title, lines_saved, s.path, s.symbol, s.start_line"
            " FROM backlog JOIN sites s ON id = proposal_id ORDER BY ALL"
        )


def test_lost_work_is_repeated_but_a_lost_call_is_not(cluster, tmp_path, capfd):
    with open_engine(cluster.address) as engine:
        orders = [("kill parent once", tmp_path / "marker"), ("echo", 1)]
        assert dict(engine.map(act, orders, [1, 1])) == {0: tmp_path / "marker", 1: 1}
        for calls in (1, 2):
            with pytest.raises(SweeperError, match="Ray lost a worker"):
                engine.call(log_and_die, tmp_path / "log").result(120)
            assert (tmp_path / "log").read_text() == "called\n" * calls
    assert capfd.readouterr().out == ""


def test_jurors_read_files_with_their_leads_once(cluster, tmp_path):
    nights = Nights(tmp_path, {f"{name}.py": with_a_lead(script_file(name)) for name in ("one", "two")})
    with ModelServer(raising([claim()])) as server:
        first, second = (nights.sweep(full_bench(server), ray=cluster.address).jury for _ in range(2))
    assert ["# Leads" in request.text for request in readings(server)] == [True] * 4
    assert (first.tokens, second.tokens) == (server.tokens, 0)
    assert nights.sql("SELECT home, ruling, promoted FROM backlog") == [("one.py", "upheld", True)]


def test_a_sweep_outlives_a_node_and_a_caller_and_buys_no_answer_twice(cluster, tmp_path):
    padding = "".join(
        f"print({number}, 'a line that gives the scan some work to do')\n" for number in range(500)
    )
    files = dead_modules(3) | {f"scripts/s{number}.py": f"# {number}\n{padding}" for number in range(40)}
    root = make_repo(tmp_path, files)
    killed = threading.Event()

    class Patient(Progress):
        def stage(self, name, total=None):
            import ray

            if name == "jury":
                # Or the caller may start on the node that is dying, and lose the jurors' calls as well.
                wait_until(lambda: sum(node["Alive"] for node in ray.nodes()) == nodes - 1, 240)
            return super().stage(name, total)

    def script(request):
        if request.model == "judge":
            killed.wait(240)
        return agreeable(request)

    def sabotage():
        try:
            busy = wait_until(lambda: titled(cluster, "ray::run_batch"))
            cluster.remove_node(node_running(cluster, busy[0]), allow_graceful=False)
            # By then every juror's answer has reached the driver, and every judge is still thinking.
            wait_until(lambda: len(server.asked("judge")) == judgements, 240)
            [caller] = titled(cluster, "ray::Caller")
            os.kill(caller, signal.SIGKILL)
        finally:
            killed.set()

    with ModelServer(agreeable) as server, pytest.MonkeyPatch.context() as environment:
        environment.setenv("CLUSTER_TEST_KEY", KEY)
        settings = full_bench(server)
        keyed = [seat.model_copy(update={"api_key_env": "CLUSTER_TEST_KEY"}) for seat in settings.jurors]
        settings = settings.model_copy(update={"jurors": tuple(keyed)})
        snapshot = take_snapshot(root, settings.paths)
        # From here on no process can read the repository.
        shutil.rmtree(root)
        root.mkdir()
        pipeline.sweep(snapshot, tmp_path / "a/local.duckdb", settings, ray=None, progress=Progress())
        undisturbed, judgements = len(server.requests), len(server.asked("judge"))
        server.requests.clear()
        server.script = script
        db, nodes = tmp_path / "b/ray.duckdb", len(cluster.list_all_nodes())
        with ThreadPoolExecutor() as threads:
            saboteur = threads.submit(sabotage)
            pipeline.sweep(snapshot, db, settings, ray=cluster.address, progress=Patient())
            saboteur.result()

    assert len(backlog(db)) >= 3
    assert backlog(db) == backlog(tmp_path / "a/local.duckdb")
    sent = Counter((request.model, request.text) for request in server.requests)
    assert {count for (model, _), count in sent.items() if model != "judge"} == {1}
    with open_reader(db) as reader:
        [(calls, lost, charged)] = reader.tuples(
            "SELECT count(*), count(*) FILTER (outcome = 'lost'), sum(charged_tokens)"
            " FROM calls WHERE NOT cached"
        )
    # Every request that the server saw is on the ledger, the lost ones too.
    assert lost == judgements > 0
    assert calls == len(server.requests) == undisturbed + lost
    assert server.tokens <= charged <= settings.budget.tokens
    assert KEY in {request.key for request in server.requests}
    kept = [path for folder in (cluster.folder, db.parent) for path in folder.rglob("*") if path.is_file()]
    assert any(path.name == "raylet.out" for path in kept)
    assert [path for path in kept if KEY.encode() in path.read_bytes()] == []


def test_a_node_with_other_code_is_refused(cluster, tmp_path, monkeypatch):
    shutil.copytree(sweeper.__path__[0], tmp_path / "sweeper")
    (tmp_path / "sweeper/newer.py").write_text("VERSION = 2\n")
    with monkeypatch.context() as environment:
        environment.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
        node = add_worker(cluster)
    with pytest.raises(SweeperError, match="a Ray node has Sweeper code"), open_engine(cluster.address):
        pass
    cluster.remove_node(node)


@pytest.mark.parametrize("theirs", [("2.0.0", "3.11.0"), (None, "2.7.18")])
def test_another_ray_or_python_is_refused(cluster, monkeypatch, theirs):
    import ray

    versions = (theirs[0] or ray.__version__, theirs[1])
    monkeypatch.setattr("ray._private.utils.compute_version_info", lambda: versions)
    with pytest.raises(SweeperError, match=f"runs other versions.*{theirs[1]}"), open_engine(cluster.address):
        pass


def test_a_wrong_token_is_one_line(cluster, tmp_path):
    root = make_repo(tmp_path, {"a.py": ""})
    done = subprocess.run(
        [sys.executable, "-m", "sweeper", "sweep", root, "--ray", cluster.address],
        env={**os.environ, "RAY_AUTH_TOKEN": "not-the-token"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].endswith("set RAY_AUTH_TOKEN to the cluster's")
    assert "Traceback" not in done.stderr and "not-the-token" not in done.stderr


def test_an_address_where_nothing_listens():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(SweeperError, match=f"no Ray cluster answers at {address}"), open_engine(address):
            pass


@pytest.mark.parametrize("address", ["", "head", "head:port", "ray://head:10001", "http://head:8265", "[:1"])
def test_what_is_not_an_address(address):
    with pytest.raises(SweeperError, match="HOST:PORT"), open_engine(address):
        pass
