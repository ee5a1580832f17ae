"""Starting a private Ray, or joining a cluster, without outside traffic and with quick, clear errors."""

import logging
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from sweeper.engine.base import PRIVATE_RAY
from sweeper.errors import SweeperError

_SECONDS_TO_ANSWER = 5
_OBJECT_STORE_BYTES = 500_000_000

_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Not a URL, or Ray would still report that reporting is off.
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    # Under `uv run`, Ray would upload the current folder and run its project on the workers.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}
# Ray's own patience with a wrong address runs to many minutes.
_IMPATIENT = {
    "RAY_gcs_server_port_wait_time_s": "1",
    "RAY_py_gcs_connect_timeout_s": "5",
    "RAY_gcs_server_request_timeout_seconds": "15",
}


def connect(address: str, cleanup: ExitStack) -> None:
    """Connect this process to Ray until `cleanup` is closed. Ray reads its settings as it is imported."""
    os.environ.update(_QUIET)
    if address == PRIVATE_RAY:
        # Despite its name, this keeps Ray on loopback on Linux too.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    else:
        if address != "auto":
            _knock(address)
        for name in _IMPATIENT.keys() - os.environ.keys():
            os.environ[name] = _IMPATIENT[name]
            cleanup.callback(os.environ.pop, name, None)
    import ray

    # Ray announces a lost worker on stdout, which is for results.
    cleanup.enter_context(patch("ray._private.worker.print_to_stdstream", _print_to_stderr))

    # Not under TMPDIR: Ray keeps sockets here, and their paths are limited to about 100 bytes.
    scratch = cleanup.enter_context(
        tempfile.TemporaryDirectory(prefix="sweeper-", dir="/tmp", ignore_cleanup_errors=True)
    )
    cleanup.callback(ray.shutdown, wait_for_processes=True)
    options: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    # Ray puts the current folder first on the workers' import path, and it may be the repository.
    with chdir(scratch), patch("ray._private.utils.set_sigterm_handler"), ExitStack() as starting:
        if address == PRIVATE_RAY:
            starting.enter_context(_holding_signals())
            options |= {"include_dashboard": False, "_temp_dir": scratch}
            options |= {"object_store_memory": _OBJECT_STORE_BYTES}
            # Even with no dashboard, this server would ask cloud metadata addresses where it runs.
            starting.enter_context(patch("ray._private.node.Node.start_api_server"))
        try:
            ray.init(address, **options)
        except Exception as error:
            raise SweeperError(_why_not_connected(address, error)) from None
        if address == PRIVATE_RAY:
            _tidy_after_sudden_death(scratch, cleanup)


def _tidy_after_sudden_death(scratch: str, cleanup: ExitStack) -> None:
    """Arrange for a private Ray to be cleared away if this process is killed.

    After `kill -9`, Ray's folder would stay, and its agents would spend a minute reporting the death.
    """
    from ray._private.services import psutil
    from ray._private.worker import _global_node

    raylet = psutil.Process(_global_node.all_processes["raylet"][0].process.pid)
    agents = [
        str(child.pid) for child in raylet.children() if "agent" in " ".join(child.cmdline()[:3]).lower()
    ]
    # `read` returns when this process dies, as it holds the other end of the pipe.
    script = 'read -r _; kill -KILL "$@"; rm -rf "$0"'
    janitor = subprocess.Popen(
        ["/bin/sh", "-c", script, scratch, *agents],
        stdin=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    cleanup.enter_context(janitor)
    cleanup.callback(janitor.kill)


def _print_to_stderr(message: dict[str, Any], ignore_prefix: bool) -> None:
    for line in message["lines"]:
        print(f"Ray: {line.partition('. ')[0]}", file=sys.stderr)


def _knock(address: str) -> None:
    """Raise unless the address is a HOST:PORT that accepts a connection."""
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not (host and port) or "/" in address or "@" in address:
        raise SweeperError(
            "--ray takes `local`, `auto` or the head's HOST:PORT (usually port 6379);"
            " to reach a cluster from outside, submit the sweep as a Ray job"
        )
    try:
        socket.create_connection((host, port), _SECONDS_TO_ANSWER).close()
    except (OSError, UnicodeError) as error:
        raise SweeperError(
            f"no Ray cluster answers at {address} ({error}): check the address, or use `--ray local`"
        ) from None


@contextmanager
def _holding_signals() -> Iterator[None]:
    """Deliver Ctrl-C and SIGTERM afterwards. While Ray starts, one can be lost, or strand its processes."""
    held: list[int] = []
    with ExitStack() as handlers:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                previous = signal.signal(number, lambda caught, frame: held.append(caught))
                handlers.callback(signal.signal, number, previous)
        yield
    if held:
        signal.raise_signal(held[0])


def _why_not_connected(address: str, error: Exception) -> str:
    """Say why connecting to Ray failed, and what to do about it."""
    said = " ".join(f"{error} {error.__cause__ or ''}".split())
    if address == PRIVATE_RAY:
        return f"Ray did not start ({said[:300]}): leave out --ray to use local processes"
    if "Version mismatch" in said:
        versions = said.partition("Version mismatch: ")[2]
        return f"the Ray cluster at {address} runs other versions ({versions}): install the same ones on both"
    if type(error).__name__ == "AuthenticationError":
        return f"the Ray cluster at {address} needs its token: set RAY_AUTH_TOKEN to the cluster's"
    if "No node info found" in said:
        return (
            f"this machine is not a node of the Ray cluster at {address}:"
            f" run `ray start --address {address}` here, or submit the sweep as a Ray job"
        )
    return f"no Ray cluster answers at {address}: give the head's HOST:PORT (usually port 6379), or `local`"
