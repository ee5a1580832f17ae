import re
import shutil

import pytest

from sweeper.store.database import cache_dir, default_path
from tests.support.benches import Desk
from tests.support.councillors import PLANS, fair, is_council
from tests.support.jurors import agreeable, dead_modules, full_bench, holdings, role_of
from tests.support.model_server import Fault, ModelServer


@pytest.fixture
def desk(tmp_path, monkeypatch):
    return Desk(tmp_path, monkeypatch, dead_modules(3))


def divided(request):
    """The judge finds that plans compete on all but the first proposal."""
    if is_council(request) or "reasoning" in request.schema["properties"]:
        return fair(request)
    if role_of(request) == "judge" and "spare_0" not in request.text:
        return holdings(request, "council", reason="Delete it, or deprecate it first.")
    return agreeable(request)


def sweep(desk, server, **bench):
    server.requests.clear()
    desk.configure(full_bench(server, **bench))
    return desk.run("sweep").stderr


def test_a_sweep_convenes_each_council_once_and_keeps_its_advice(desk):
    with ModelServer(divided) as server:
        assert "1 with competing plans wait" in sweep(desk, server, jury={"councils": 1})
        assert desk.sql("SELECT sum(charged_tokens) FROM calls") == [(server.tokens,)]
        sweep(desk, server)
        assert all(map(is_council, server.requests))
        assert "deprecate it first" in server.requests[0].text
        shutil.rmtree(cache_dir(default_path(desk.root)))
        sweep(desk, server)
        assert server.requests == []

        [(first,), _] = desk.sql("SELECT id FROM backlog WHERE status = 'escalated'")
        shown = desk.run("show", first).stdout
        assert PLANS["beta"] in shown
        transcript = re.search(r"Council (\w+):", shown)[1]
        assert desk.run("review", "--resume", transcript, "How often?").stdout == "Five times.\n"
    assert desk.sql("SELECT count(*) FROM sittings") == [(2,)]


def test_a_council_that_the_budget_cannot_seat_waits(desk):
    with ModelServer(divided) as server:
        assert "budget.stages.council" in sweep(desk, server, budget={"stages": {"council": 3000}})
        assert not any(map(is_council, server.requests))
        sweep(desk, server)
    assert desk.sql("SELECT count(*) FROM sittings") == [(2,)]


def test_a_council_that_will_not_answer_is_not_paid_for_every_night(desk):
    with ModelServer(lambda request: Fault.REFUSAL if is_council(request) else divided(request)) as server:
        sweep(desk, server)
        sweep(desk, server)
        assert server.requests == []
    assert desk.sql("SELECT count(*) FROM backlog WHERE status = 'escalated'") == [(2,)]
