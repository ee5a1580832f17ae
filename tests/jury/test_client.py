import socket
import threading
import time

import pytest

from sweeper.jury.ledger import NoAnswer, OutOfBudget
from tests.support.model_server import WIRES, Fault, HttpError, ModelServer, NoUsage
from tests.support.questions import GOOD, KEY, Word, in_turn, outcomes

every_wire = pytest.mark.parametrize("wire", WIRES)


@every_wire
def test_a_reply_is_charged_as_the_server_counts_and_paid_for_once(ask, wire):
    with ModelServer(in_turn(GOOD)) as server:
        seat = server.seat(wire, "m", input_price=2, output_price=10)
        client, replies = ask(seat)
        again, cached = ask(seat, run=2)
    (request,) = server.requests
    assert replies == cached == [Word(word="yes")]
    assert request.key == KEY
    assert request.body.get("generationConfig", request.body)["temperature"] == 0
    assert client.ledger.spent.tokens == server.tokens
    assert client.calls[0].cost_usd == pytest.approx(
        (2 * request.input_tokens + 10 * request.output_tokens) / 1e6
    )
    assert again.ledger.spent.tokens == 0


@every_wire
@pytest.mark.parametrize(
    ("fault", "outcome"),
    [
        (Fault.RATE_LIMIT, "rate-limited"),
        (Fault.SERVER_ERROR, "lost"),
        (Fault.DISCONNECT, "lost"),
        (Fault.CUT_OFF, "cut-off"),
        (Fault.MALFORMED, "malformed"),
    ],
)
def test_a_passing_fault_is_retried_and_charged_at_least_what_it_cost(ask, wire, fault, outcome):
    with ModelServer(in_turn(fault, GOOD)) as server:
        client, replies = ask(server.seat(wire, "m"))
    assert replies == [Word(word="yes")]
    assert outcomes(client) == [outcome, "ok"]
    assert len(server.requests) == 2
    assert client.ledger.spent.tokens >= server.tokens
    assert KEY not in repr(client.calls)


@every_wire
@pytest.mark.parametrize(("fault", "outcome"), [(Fault.REFUSAL, "refused"), (Fault.TOO_LARGE, "too-large")])
def test_a_lasting_fault_is_not_retried_and_does_not_stop_the_seat(ask, wire, fault, outcome):
    with ModelServer(in_turn(fault)) as server:
        client, replies = ask(server.seat(wire, "m"), "abcd")
    assert all(isinstance(reply, NoAnswer) for reply in replies)
    assert outcomes(client) == [outcome] * 4


@every_wire
def test_a_time_out_is_charged_in_full(ask, wire):
    with ModelServer(in_turn(Fault.HANG)) as server:
        client, _ = ask(server.seat(wire, "m"), jury={"timeout": 0.2}, budget={"tokens": 2000})
    assert outcomes(client) == ["lost"]
    assert client.ledger.spent.tokens > 1000


@every_wire
def test_missing_usage_is_charged_in_full(ask, wire):
    with ModelServer(in_turn(NoUsage(GOOD))) as server:
        client, _ = ask(server.seat(wire, "m"))
    assert min(call.charged_tokens for call in client.calls) > 1000


@every_wire
def test_a_wrong_key_stops_the_seat_at_no_cost_and_is_not_repeated(ask, wire, capfd):
    with ModelServer(in_turn(Fault.BAD_KEY)) as server:
        client, replies = ask(server.seat(wire, "m"), "abcdef")
    assert len(server.requests) == 1
    assert client.ledger.spent.tokens == 0
    assert "api_key_env" in str(replies[-1])
    assert KEY not in repr((client.calls, replies, client.stopped, capfd.readouterr()))


@every_wire
def test_a_server_that_is_down_costs_nothing(ask, wire):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        client, _ = ask(
            {"model": f"{wire}/m", "api_base": f"http://127.0.0.1:{closed.getsockname()[1]}"}, "abcdef"
        )
    assert outcomes(client) == ["unreachable"] * 6
    assert client.ledger.spent.tokens == 0


def test_a_broken_server_is_probed_one_call_at_a_time(ask):
    with ModelServer(in_turn(Fault.SERVER_ERROR)) as server:
        client, _ = ask(server.seat("openai", "m"), map(str, range(30)), together=True)
    assert len(server.requests) == 8 + 5
    assert "openai/m" in client.stopped


def test_a_short_outage_loses_no_answer(ask):
    with ModelServer(in_turn(*[Fault.SERVER_ERROR] * 10, GOOD)) as server:
        _, replies = ask(server.seat("openai", "m"), map(str, range(30)), together=True)
    assert replies == [Word(word="yes")] * 30


def test_calls_are_spaced_to_the_rate_limit(ask):
    before = time.monotonic()
    with ModelServer(in_turn(GOOD)) as server:
        limits = {"providers": {"openai": {"requests_per_minute": 300}}}
        ask(server.seat("openai", "m"), "abcd", together=True, jury=limits)
    assert all(request.started >= before + 0.2 * n for n, request in enumerate(server.requests))


def test_an_unusable_reply_is_replayed_after_a_crash_but_not_the_next_night(ask):
    with ModelServer(in_turn(Fault.MALFORMED, Fault.MALFORMED, GOOD)) as server:
        seat = server.seat("openai", "m")
        ask(seat, run=1)
        ask(seat, run=1)
        assert len(server.requests) == 2
        assert ask(seat, run=2)[1] == [Word(word="yes")]


def test_a_model_that_takes_no_temperature_is_asked_without(ask):
    def script(request):
        return HttpError(400, "temperature is not supported") if "temperature" in request.body else GOOD

    with ModelServer(script) as server:
        client, _ = ask(server.seat("openai", "m"), "ab")
    assert outcomes(client) == ["invalid", "ok", "ok"]


@pytest.mark.parametrize(
    ("wire", "model", "sign"),
    [
        ("openai", "gpt-5", "reasoning_effort"),
        ("openai", "home-made", "reasoning_effort"),
        ("anthropic", "claude-sonnet-4-5", "budget_tokens"),
        ("gemini", "gemini-2.5-pro", "thinkingBudget"),
    ],
)
def test_a_reasoning_level_is_sent_with_room_to_use_it(ask, wire, model, sign):
    with ModelServer(in_turn(GOOD)) as server:
        _, replies = ask(server.seat(wire, model, reasoning="high"))
    (request,) = server.requests
    assert replies == [Word(word="yes")]
    assert sign in str(request.body)
    assert request.max_tokens == 50 + 8192


def test_calls_wait_for_reservations_to_settle_before_giving_up(ask):
    with ModelServer(in_turn(GOOD)) as server:
        _, replies = ask(
            server.seat("openai", "m"), map(str, range(40)), together=True, budget={"tokens": 2400}
        )
    assert server.peak <= 2
    assert 1150 < server.tokens <= 2400
    assert isinstance(replies[-1], OutOfBudget)


@pytest.mark.parametrize(
    ("budget", "setting"),
    [
        ({"tokens": 500}, "budget.tokens"),
        ({"stages": {"jury": 500}}, "stages.jury"),
        ({"dollars": 0.0005}, "dollars"),
    ],
)
def test_each_cap_refuses_before_the_call(ask, budget, setting):
    with ModelServer(in_turn(GOOD)) as server:
        _, (failure,) = ask(server.seat("openai", "m", input_price=1, output_price=1), budget=budget)
    assert setting in str(failure)
    assert not server.requests


def test_a_providers_limits_are_kept(ask):
    three_in = threading.Barrier(3, timeout=60)

    def script(request):
        three_in.wait()
        return GOOD

    with ModelServer(script, delay=0.1) as server:
        ask(
            server.seat("openai", "m"),
            "abcdef",
            together=True,
            jury={"providers": {"openai": {"concurrency": 3}}},
        )
    assert server.peak == 3


def test_credentials_are_masked_whoever_wrote_the_prompt(ask):
    with ModelServer(in_turn(GOOD)) as server:
        ask(server.seat("openai", "m"), [f'password = "hunter2"  # or {KEY}'])
    assert server.requests[0].messages[1][1] == 'password = "<masked>"  # or <masked>'


def test_a_call_that_raises_is_reported_by_its_real_cause(ask, engine, monkeypatch):
    def broken(function, request):
        raise ValueError(f"no such field, with {KEY}")

    monkeypatch.setattr(engine, "call", broken)
    with ModelServer(in_turn(GOOD)) as server:
        client, [failure] = ask(server.seat("openai", "m"))
    assert "ValueError: no such field" in str(failure) and KEY not in str(failure)
    assert all(call.charged_tokens for call in client.calls)


def test_a_seat_asks_for_its_service_tier_and_for_no_other(ask):
    with ModelServer(in_turn(GOOD, HttpError(400, "Invalid service_tier for this model."))) as server:
        _, (reply, failure) = ask(server.seat("openai", "m", service_tier="flex"), ("?", "??"))
    assert (reply, "service_tier" in str(failure)) == (Word(word="yes"), True)
    assert [request.body["service_tier"] for request in server.requests] == ["flex"] * 2
