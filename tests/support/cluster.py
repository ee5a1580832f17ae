"""A real Ray cluster of several nodes, on this machine's loopback."""

import os
import sys
import tempfile
from contextlib import contextmanager, nullcontext
from pathlib import Path
from unittest.mock import patch

import pytest

PROJECT = Path(__file__).parents[2]
NODE = {"object_store_memory": 80_000_000}
_NO_API_SERVER = patch("ray._private.node.Node.start_api_server")


@contextmanager
def ray_cluster(workers, job_server_port=None):
    """A head that runs no tasks, and `workers` nodes of one CPU. `cluster.folder` holds their logs."""
    from ray.cluster_utils import Cluster

    with (
        tempfile.TemporaryDirectory(prefix="ray-", dir="/tmp", ignore_cleanup_errors=True) as folder,
        pytest.MonkeyPatch.context() as environment,
    ):
        environment.setenv("PYTHONPATH", str(PROJECT), prepend=os.pathsep)
        environment.setenv("RAY_TMPDIR", folder)
        # Notice a dead node in seconds.
        config = {"health_check_period_ms": 1000, "health_check_timeout_ms": 10_000}
        head = {"num_cpus": 0, "include_dashboard": False, "_system_config": config, **NODE}
        if job_server_port:
            head |= {"include_dashboard": True, "dashboard_port": job_server_port}
            environment.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        # Ray asks cloud metadata addresses where it runs, unless this file says that it is on no cloud.
        Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
        environment.setenv("HOME", folder)
        with nullcontext() if job_server_port else _NO_API_SERVER:
            cluster = Cluster(initialize_head=True, head_node_args=head)
        cluster.folder = Path(folder)
        try:
            for _ in range(workers):
                add_worker(cluster, wait=False)
            cluster.wait_for_nodes(120)
            yield cluster
        finally:
            cluster.shutdown()


def add_worker(cluster, wait=True):
    return cluster.add_node(wait=wait, num_cpus=1, **NODE)


def raylet_of(node):
    return node.all_processes["raylet"][0].process.pid
