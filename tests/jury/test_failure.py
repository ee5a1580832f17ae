"""A sweep whose jury could not sit says so with its exit code."""

import pytest

from tests.support.benches import Desk
from tests.support.jurors import agreeable, dead_modules, full_bench
from tests.support.model_server import Fault, HttpError, ModelServer

EVERY_SEAT = ("alpha", "beta", "gamma", "judge")


@pytest.mark.parametrize(
    ("seats", "fault", "proposals", "exits"),
    [
        (EVERY_SEAT, HttpError(400, "Not for you."), 1, 1),
        (("alpha", "beta"), Fault.BAD_KEY, 1, 1),
        (("judge",), Fault.BAD_KEY, 1, 1),
        (EVERY_SEAT, Fault.TOO_LARGE, 3, 1),
        pytest.param(("alpha",), Fault.BAD_KEY, 1, 0, id="a quorum is left"),
        pytest.param(EVERY_SEAT, Fault.TOO_LARGE, 1, 0, id="one awkward proposal"),
    ],
)
def test_the_exit_code_says_whether_the_jury_sat(tmp_path, monkeypatch, seats, fault, proposals, exits):
    desk = Desk(tmp_path, monkeypatch, dead_modules(proposals))
    with ModelServer(lambda request: fault if request.model in seats else agreeable(request)) as server:
        desk.configure(full_bench(server))
        result = desk.run("sweep", exits=exits)
    assert ("The jury could not sit" in result.stderr) == bool(exits)
    assert desk.sql("SELECT count(*) FROM backlog") == [(proposals,)]
