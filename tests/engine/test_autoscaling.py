"""A cluster that is scaled to zero, under Ray's own autoscaler."""

import pytest

from sweeper.engine import open_engine
from sweeper.errors import SweeperError
from tests.support.cluster import autoscaling_cluster, ray_cluster
from tests.support.tasks import act, meet_elsewhere


def test_a_cluster_grows_from_nothing_with_the_work(tmp_path, capfd):
    with autoscaling_cluster(most_workers=4) as address, open_engine(address) as engine:
        import ray

        assert "CPU" not in ray.cluster_resources()
        # None of the three ends until all three run, which is more than one core's share of tasks.
        requests = [(tmp_path, number, 3) for number in range(3)]
        engine.item_seconds = 5
        assert dict(engine.map(meet_elsewhere, requests, [2_000_000] * 3)) == {0: 0, 1: 1, 2: 2}
        assert ray.cluster_resources()["CPU"] >= 3
    assert "Waiting for it to start a worker" in capfd.readouterr().err


def test_a_cluster_that_starts_no_worker_is_given_up(monkeypatch):
    with ray_cluster(workers=0) as cluster, open_engine(cluster.address) as engine:
        monkeypatch.setattr("sweeper.engine.on_ray._SECONDS_TO_SCALE_UP", 1)
        with pytest.raises(SweeperError, match="has no CPUs, and started none"):
            list(engine.map(act, [("echo", 1)], [1]))
