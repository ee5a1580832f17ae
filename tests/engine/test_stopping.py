"""However the driver is stopped, nothing that it started lives on."""

import os
import signal
import subprocess
import sys

import pytest

from tests.support.processes import descendants, is_running, wait_until

DRIVER = """
import signal, sys
from sweeper.engine import open_engine
from tests.support.tasks import act

signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    with open_engine(sys.argv[1] or None) as engine:
        list(engine.map(act, [("spin", sys.argv[2])], [1]))
except KeyboardInterrupt:
    sys.exit(130)
"""


@pytest.mark.parametrize(
    ("ray", "stop"),
    [
        ("", signal.SIGINT),
        ("", signal.SIGTERM),
        ("", signal.SIGKILL),
        ("local", signal.SIGTERM),
        ("local", signal.SIGKILL),
    ],
)
def test_no_process_is_left(tmp_path, pytestconfig, ray, stop):
    started = tmp_path / "started"
    driver = subprocess.Popen(
        [sys.executable, "-c", DRIVER, ray, started],
        env={**os.environ, "PYTHONPATH": str(pytestconfig.rootpath)},
        stderr=subprocess.PIPE,
        text=True,
    )
    try:
        worker = int(wait_until(lambda: started.exists() and started.read_text()))
        family = descendants(driver.pid)
        assert worker in family
        driver.send_signal(stop)
        code = driver.wait(60)
    finally:
        driver.kill()
    wait_until(lambda: not any(map(is_running, family)), seconds=20)
    errors = driver.communicate()[1]
    if stop != signal.SIGKILL:
        assert (code, errors) == (130, "")
