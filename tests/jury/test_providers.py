"""Each provider's habits, played by a local server that litellm calls over HTTP."""

import json

import pytest

from sweeper.config.settings import Settings
from sweeper.jury.ledger import NoAnswer
from sweeper.jury.replies import report_on
from sweeper.jury.roster import seat_roster
from sweeper.jury.schema import schema_of
from tests.support.model_server import WIRES, Fault, HttpError, ModelServer, Reasoned
from tests.support.questions import GOOD, Word, in_turn, outcomes

YES = Word(word="yes")


def format_of(request):
    return request.body.get("response_format", {}).get("type", "text")


def taking(*formats, status=400):
    def script(request):
        if format_of(request) not in formats:
            return HttpError(status, "This response_format type is unavailable now")
        if format_of(request) == "json_object" and "json" not in request.text:
            return HttpError(400, "Prompt must contain the word 'json'")
        return GOOD

    return script


def test_deepseek_gets_json_object_and_the_schema_in_its_prompt(ask):
    with ModelServer(taking("json_object", "text")) as server:
        client, replies = ask(server.seat("deepseek", "deepseek-flash"))
    assert (replies, outcomes(client)) == ([YES], ["ok"])
    assert format_of(server.requests[0]) == "json_object"
    assert server.requests[0].schema == schema_of(Word)


@pytest.mark.parametrize(("best", "status", "rejections"), [("json_object", 400, 1), ("text", 422, 2)])
def test_another_servers_best_format_is_found_once_for_free(ask, best, status, rejections):
    with ModelServer(taking(best, status=status)) as server:
        client, replies = ask(server.seat("openai", "m"), "ab")
        again, _ = ask(server.seat("openai", "m"), "ab", run=2)
    assert (replies, outcomes(client)) == ([YES, YES], ["invalid"] * rejections + ["ok", "ok"])
    assert client.ledger.spent.tokens == server.tokens
    assert all(call.cached for call in again.calls)


def test_one_rejected_question_does_not_cost_the_seat_its_schema(ask):
    with ModelServer(lambda request: HttpError(400, "No.") if "bad" in request.text else GOOD) as server:
        _, (failure, reply) = ask(server.seat("openai", "m"), ["bad", "good"])
    assert isinstance(failure, NoAnswer)
    assert (reply, format_of(server.requests[-1])) == (YES, "json_schema")


@pytest.mark.parametrize("model", ["gemini/gemini-flash-latest", "openrouter/google/gemini-2.5-pro"])
def test_gemini_gets_a_dockets_length_in_words(model):
    dialect = seat_roster(Settings(jurors=[{"model": model}])).jurors[0].dialect
    sent = json.dumps(dialect.arguments([], schema_of(report_on(32, lookups=True, raising=True)), 100))
    assert "Items" not in sent
    assert "Exactly 32" in sent


@pytest.mark.parametrize(
    ("model", "temperature"),
    [("gemini-2.5-pro", 0), ("gemini-3-flash-preview", None), ("gemini-flash-latest", None)],
)
def test_gemini_3_keeps_its_own_temperature(ask, model, temperature):
    with ModelServer(in_turn(GOOD)) as server:
        ask(server.seat("gemini", model))
    # litellm may fill in Google's default of 1.
    sent = server.requests[0].body["generationConfig"].get("temperature")
    assert (sent == 0) == (temperature == 0)


@pytest.mark.parametrize("wire", WIRES)
@pytest.mark.parametrize("status", [529, 503, 429])
def test_an_overload_is_waited_out_for_free(ask, wire, status):
    with ModelServer(in_turn(*[HttpError(status, "Overloaded")] * 18, GOOD)) as server:
        client, replies = ask(server.seat(wire, "m"), map(str, range(12)), together=True)
    assert (replies, client.stopped) == ([YES] * 12, {})
    assert client.ledger.spent.tokens == server.tokens


def test_an_overload_that_never_ends_stops_the_seat_at_no_cost(ask):
    with ModelServer(in_turn(HttpError(529, "Overloaded"))) as server:
        client, _ = ask(server.seat("anthropic", "m"), "abc")
    assert "overloaded" in client.stopped["anthropic/m"]
    assert (len(server.requests), client.ledger.spent.tokens) == (17, 0)


def test_an_account_without_credit_is_not_waited_for(ask):
    with ModelServer(in_turn(HttpError(429, "You exceeded your quota (insufficient_quota)."))) as server:
        _, (failure,) = ask(server.seat("openai", "m"))
    assert "quota" in str(failure)
    assert len(server.requests) == 1


def test_a_seat_that_reasons_past_its_cap_is_charged_for_it_and_stopped(ask):
    with ModelServer(in_turn(Reasoned(GOOD, 30_000, within_cap=False))) as server:
        client, _ = ask(server.seat("openai", "m"), "abcde", budget={"tokens": 100_000})
    assert len(server.requests) == 1
    assert client.ledger.spent.tokens == server.tokens
    assert "cannot be held to the budget" in client.stopped["openai/m"]


@pytest.mark.parametrize(
    ("budget", "reasoning", "cut_off"),
    [(500_000, 3000, []), (30_000, 3000, ["cut-off"]), (500_000, 7000, ["cut-off"])],
)
def test_an_unknown_model_gets_the_room_to_reason_that_it_needs(ask, budget, reasoning, cut_off):
    with ModelServer(in_turn(Reasoned(GOOD, reasoning))) as server:
        client, replies = ask(server.seat("openai", "m"), "abc", budget={"tokens": budget})
    assert (replies, outcomes(client)) == ([YES] * 3, [*cut_off, "ok", "ok", "ok"])


def test_an_azure_deployment_gets_its_cap_level_and_token(ask, monkeypatch):
    monkeypatch.setenv("AZURE_AD_TOKEN", "entra-token")
    with ModelServer(in_turn(GOOD)) as server:
        _, replies = ask(server.seat("azure", "prod", api_key_env=None, reasoning="low"))
    (request,) = server.requests
    assert (replies, request.key, request.body["reasoning_effort"]) == ([YES], "entra-token", "low")
    assert "max_completion_tokens" in request.body
    assert "max_tokens" not in request.body


@pytest.mark.parametrize(
    ("wire", "rejected", "complaint"),
    [
        ("openai", "max_tokens", "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        ("azure", "max_completion_tokens", "Unrecognized request argument supplied: max_completion_tokens"),
    ],
)
def test_the_cap_goes_under_the_name_that_the_server_takes(ask, wire, rejected, complaint):
    with ModelServer(
        lambda request: HttpError(400, complaint) if rejected in request.body else GOOD
    ) as server:
        client, _ = ask(server.seat(wire, "m"), "ab")
    assert outcomes(client) == ["invalid", "ok", "ok"]


def test_bedrock_takes_its_bearer_token(ask, monkeypatch):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "bedrock-token")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    with ModelServer(in_turn(GOOD)) as server:
        _, replies = ask(server.seat("bedrock", "us.anthropic.claude-sonnet-4-6", api_key_env=None))
    assert (replies, server.requests[0].key) == ([YES], "bedrock-token")


def test_a_cut_off_reply_from_ollama_is_asked_again_with_more_room(ask, monkeypatch):
    answers = in_turn(Fault.CUT_OFF, GOOD)
    # litellm also asks the server about the model.
    with ModelServer(lambda request: answers(request) if request.max_tokens else GOOD) as server:
        seat = server.seat("ollama", "m")
        monkeypatch.setenv("OLLAMA_API_BASE", seat["api_base"])
        client, replies = ask(seat)
    first, second = (request.max_tokens for request in server.requests if request.max_tokens)
    assert (replies, outcomes(client)) == ([YES], ["cut-off", "ok"])
    assert second > first


def test_missing_vertex_credentials_are_named_and_cost_nothing(ask, monkeypatch, tmp_path):
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "missing.json"))
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    with ModelServer(in_turn(GOOD)) as server:
        client, (failure,) = ask(server.seat("vertex_ai", "gemini-2.5-pro", api_key_env=None))
    assert "missing.json was not found" in str(failure)
    assert "Traceback" not in str(failure)
    assert (outcomes(client), client.ledger.spent.tokens) == (["denied"], 0)
