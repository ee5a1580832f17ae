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
    ("ray", "moment", "stop"),
    [
        ("", "working", signal.SIGINT),
        ("", "working", signal.SIGTERM),
        ("", "working", signal.SIGKILL),
        ("local", "starting", signal.SIGINT),
        ("local", "working", signal.SIGTERM),
        ("local", "working", signal.SIGKILL),
    ],
)
def test_no_process_is_left(tmp_path, pytestconfig, ray, moment, stop):
    started = tmp_path / "started"
    driver = subprocess.Popen(
        [sys.executable, "-c", DRIVER, ray, started],
        env={**os.environ, "PYTHONPATH": str(pytestconfig.rootpath)},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    family = set()

    def has_come():
        family.update(descendants(driver.pid))
        return len(descendants(driver.pid)) >= 5 if moment == "starting" else started.exists()

    try:
        wait_until(has_come)
        has_come()
        # A terminal sends Ctrl-C to the whole process group.
        (os.killpg if stop == signal.SIGINT else os.kill)(driver.pid, stop)
        wait_until(lambda: family.update(descendants(driver.pid)) or driver.poll() is not None)
    finally:
        driver.kill()
    assert family
    wait_until(lambda: not any(map(is_running, family)), seconds=20)
    errors = driver.communicate()[1]
    if stop != signal.SIGKILL:
        assert (driver.returncode, errors) == (130, "")
