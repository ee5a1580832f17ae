"""A real Ray cluster of several nodes, on this machine's loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from unittest.mock import patch

import pytest

from tests.support.processes import descendants, wait_until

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


@contextmanager
def autoscaling_cluster(most_workers):
    """Yield the address of a head with no CPUs, to which Ray's own autoscaler adds nodes of one CPU."""
    with tempfile.TemporaryDirectory(prefix="ray-", dir="/tmp", ignore_cleanup_errors=True) as folder:
        with socket.create_server(("127.0.0.1", 0)) as unused:
            address = f"127.0.0.1:{unused.getsockname()[1]}"
        Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
        Path(folder, "scaling.json").write_text(json.dumps(_scaling_config(address, most_workers)))
        command = [Path(sys.executable).with_name("ray"), "start", "--head", "--block", "--num-cpus=0"]
        command += ["--node-ip-address=127.0.0.1", f"--port={address.partition(':')[2]}"]
        command += ["--include-dashboard=false", "--disable-usage-stats", "--dashboard-agent-listen-port=0"]
        command += [
            "--autoscaling-config=scaling.json",
            f"--object-store-memory={NODE['object_store_memory']}",
        ]
        environment = {"HOME": folder, "RAY_TMPDIR": folder, "PYTHONPATH": str(PROJECT)}
        environment |= {"RAY_FAKE_CLUSTER": "1", "AUTOSCALER_UPDATE_INTERVAL_S": "1", "PYTHONUNBUFFERED": "1"}
        log = Path(folder, "head.log")
        with (
            log.open("w") as output,
            subprocess.Popen(command, cwd=folder, env=os.environ | environment, stdout=output) as head,
        ):
            try:
                wait_until(lambda: "Ray runtime started" in log.read_text())
                yield address
            finally:
                for pid in [*descendants(head.pid), head.pid]:
                    with suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)


def _scaling_config(address, most_workers):
    provider = {"type": "fake_multinode", "gcs_address": address, "use_node_id_as_ip": True}
    provider |= {"disable_node_updaters": True, "disable_launch_config_check": True}
    worker = {"resources": {"CPU": 1, **NODE}, "node_config": {}, "max_workers": most_workers}
    head = {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0}
    commands = ["initialization", "setup", "head_setup", "worker_setup", "head_start_ray", "worker_start_ray"]
    return {
        "cluster_name": "test",
        "provider": provider,
        "max_workers": most_workers,
        "head_node_type": "ray.head.default",
        "available_node_types": {"ray.head.default": head, "worker": worker},
        "idle_timeout_minutes": 5,
        "auth": {},
        "file_mounts": {},
        "cluster_synced_files": [],
        **{f"{name}_commands": [] for name in commands},
    }


def add_worker(cluster, wait=True):
    return cluster.add_node(wait=wait, num_cpus=1, **NODE)


def raylet_of(node):
    return node.all_processes["raylet"][0].process.pid
