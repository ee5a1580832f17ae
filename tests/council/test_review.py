import pytest

from sweeper.store import database
from tests.support.jurors import JURORS, full_bench
from tests.support.model_server import Fault, ModelServer
from tests.support.repos import run_git


def report(request, *findings, lookups=()):
    return {
        "lookups": [{"tool": tool, "argument": argument} for tool, argument in lookups],
        "findings": [{"claim": claim, "quote": quote} for claim, quote in findings],
        "answer": f"As {request.model}, I think it drops a price ({request.model[::-1]}).",
    }


def ruling(answer="Unsafe: the first price is lost.", question="", dissent=""):
    return {"reasoning": "Nothing refutes it.", "question": question, "answer": answer, "dissent": dissent}


def plain(request):
    return ruling() if request.model == "judge" else report(request, ("It skips one.", "sum(prices[1:])"))


def test_jurors_report_blind_and_only_the_judges_answer_is_printed(desk):
    with ModelServer(plain) as server:
        desk.configure(full_bench(server))
        result = desk.review()

    assert result.stdout == "Unsafe: the first price is lost.\n"
    assert {request.wire for request in server.requests} == {"openai", "anthropic", "gemini"}
    for name in JURORS:
        [request] = server.asked(name)
        assert "+    return sum(prices[1:])" in request.text
        assert "drops a price" not in request.text
    [judged] = server.asked("judge")
    assert judged.text.count("I think it drops a price") == 3
    assert not any(name in judged.text for name in JURORS)
    assert "lookups" not in judged.schema["properties"]
    assert len(desk.trail("report")) == 3
    assert desk.sql("SELECT sum(charged_tokens) FROM calls WHERE stage = 'council'") == [(server.tokens,)]
    assert run_git(desk.root, "status", "--porcelain") == "M cart.py"


def test_a_quote_must_be_in_the_diff_or_in_a_lookup_of_that_juror(desk):
    def script(request):
        if request.model == "judge":
            return ruling()
        lookups = [("references", "total")] if request.model == "alpha" else []
        return report(request, (f"Claim {request.model[::-1]}.", "total(generate_prices())"), lookups=lookups)

    with ModelServer(script) as server:
        desk.configure(full_bench(server))
        desk.review()

    [judged] = server.asked("judge")
    assert "Claim ahpla" in judged.text
    assert judged.text.count("Claim ") == 1
    assert [speaker for speaker, _ in desk.trail("void")] == ["anthropic/beta", "gemini/gamma"]


def test_findings_carry_the_file_and_line_of_their_quote_whatever_the_model_says(desk):
    points = [
        {"path": "b/cart.py", "line": 40, "quote": "sum(prices[1:])", "claim": "It skips one."},
        {"path": "cart.py", "line": 0, "quote": "-    return sum(prices)", "claim": "This was right."},
        {"path": "till.py", "line": 1, "quote": "total(generate_prices())", "claim": "No slice."},
        {"path": "till.py", "line": 1, "quote": "never written", "claim": "Invented."},
    ]

    def script(request):
        if request.model == "judge":
            return ruling() | {"confirmed": points}
        return report(request, lookups=[("references", "total")]) | {"findings": points}

    with ModelServer(script) as server:
        desk.configure(full_bench(server))
        result = desk.review()

    assert "- till.py:3: No slice." in server.asked("judge")[0].text
    assert result.stdout.splitlines()[2:] == [
        "Findings:",
        "- cart.py:2: It skips one. `sum(prices[1:])`",
        "- cart.py:2: This was right. `- return sum(prices)`",
        "- till.py:3: No slice. `total(generate_prices())`",
    ]


def test_a_judge_who_still_has_questions_after_two_rounds_hands_over_to_a_person(desk):
    def script(request):
        if request.model == "judge":
            return ruling("Perhaps.", question="Is the first a header?", dissent="It may be intended.")
        return plain(request)

    with ModelServer(script) as server:
        desk.configure(full_bench(server))
        result = desk.review()

    assert result.stdout == (
        "Unsettled after two rounds, so a person should decide: Is the first a header?\n\n"
        "Perhaps.\n\nDissent: It may be intended.\n"
    )
    assert [len(server.asked(name)) for name in (*JURORS, "judge")] == [3, 3, 3, 3]
    last = server.asked("beta")[-1].text
    assert "Is the first a header?" in last
    assert "(ateb)" in last
    assert "(ahpla)" not in last


def test_a_follow_up_goes_to_the_judge_first_and_to_the_panel_only_if_the_judge_asks(desk):
    def script(request):
        if request.model != "judge" or "And " not in request.text:
            return plain(request)
        if "And generators?" not in request.text:
            return ruling("Empty input is fine.")
        asked = "Can a generator arrive?" in request.text
        return ruling("Generators break.") if asked else ruling("Unknown.", "Can a generator arrive?")

    with ModelServer(script) as server:
        desk.configure(full_bench(server))
        transcript = desk.id_of(desk.review())
        server.requests.clear()
        assert (
            desk.run("review", "--resume", transcript, "And empty input?").stdout == "Empty input is fine.\n"
        )
        [request] = server.requests
        assert request.model == "judge"
        assert "sum(prices[1:])" in request.text
        assert "Unsafe: the first price is lost." in request.text

        server.requests.clear()
        assert desk.run("review", "--resume", transcript, "And generators?").stdout == "Generators break.\n"
        order = [request.model for request in server.requests]
        assert (order[0], sorted(order[1:4]), order[4:]) == ("judge", list(JURORS), ["judge"])

    assert len(desk.trail("answer")) == 3
    assert desk.sql("SELECT count(*) = max(ordinal), count(DISTINCT sitting_id) FROM remarks") == [(True, 1)]
    assert "no review or council 'nope'" in desk.run("review", "--resume", "nope", "Why?", exits=1).stderr


def test_the_same_review_again_is_free(desk):
    with ModelServer(plain) as server:
        desk.configure(full_bench(server))
        assert desk.review().stdout == desk.review().stdout
    assert len(server.requests) == 4


def test_without_a_judge_every_report_is_given(desk):
    with ModelServer(plain) as server:
        desk.configure(full_bench(server, judge=False))
        assert all(name[::-1] in desk.review().stdout for name in JURORS)
        desk.configure(full_bench(server, jurors=["alpha"], judge=False))
        assert desk.review().stdout.startswith("I think it drops a price (ahpla).")


@pytest.mark.parametrize("fault", [Fault.REFUSAL, Fault.MALFORMED, Fault.SERVER_ERROR])
def test_one_failed_juror_is_survived_but_not_a_lost_quorum(desk, fault):
    failing = {"beta"}
    with ModelServer(lambda request: fault if request.model in failing else plain(request)) as server:
        desk.configure(full_bench(server))
        assert "Went on without anthropic/beta" in desk.review().stderr
        failing.add("gamma")
        result = desk.run("review", "Another question?", stdin=desk.diff, exits=1)

    assert result.stdout == ""
    assert "error: No answer: no quorum" in result.stderr
    assert desk.sql("SELECT count(*) FROM calls") == [(len(server.requests),)]


def test_a_panel_that_does_not_fit_the_budget_is_not_started(desk):
    with ModelServer(plain) as server:
        desk.configure(full_bench(server, budget={"stages": {"council": 15_000}}))
        assert "budget.stages.council" in desk.run("review", "Safe?", stdin=desk.diff, exits=1).stderr
    assert server.requests == []


def test_credentials_and_terminal_codes_go_nowhere(desk):
    key = "ghp_" + "a1B2" * 9
    diff = desk.diff + f'+CLIENT = "{key}"\n'

    def script(request):
        return ruling("Fine.\x1b[2J") if request.model == "judge" else plain(request)

    with ModelServer(script) as server:
        desk.configure(full_bench(server))
        result = desk.run("review", f"Is {key} safe?", stdin=diff)

    assert result.stdout == "Fine.\\x1b[2J\n"
    assert not any(key in request.text for request in server.requests)
    assert key not in str(desk.sql("FROM sittings") + desk.sql("FROM remarks"))


def test_a_sweep_holding_the_database_does_not_cost_the_answer(desk, monkeypatch):
    monkeypatch.setattr(database, "_SECONDS_TO_WAIT", 0)
    with ModelServer(plain) as server, database.open_writer(database.default_path(desk.root), desk.root):
        desk.configure(full_bench(server))
        result = desk.review()
    assert result.stdout == "Unsafe: the first price is lost.\n"
    assert "Nothing was recorded" in result.stderr


def test_bad_requests_are_refused_before_any_call(desk):
    assert "No [[jurors]]" in desk.run("review", "Safe?", stdin=desk.diff, exits=1).stderr
    with ModelServer(plain) as server:
        desk.configure(full_bench(server))
        for question, stdin, cause in [
            (" ", desk.diff, "question is empty"),
            ("Safe?", "", "is empty"),
            ("Safe?", "hello\n", "not a unified diff"),
            ("Safe?", desk.diff + "+x\n" * 100_000, "over 300,000 bytes"),
        ]:
            assert cause in desk.run("review", question, stdin=stdin, exits=1).stderr
    assert server.requests == []
