import json
import re

import pytest

from sweeper.config.settings import Settings
from tests.support.benches import Desk
from tests.support.jurors import dead_modules, full_bench, holdings, role_of, votes
from tests.support.model_server import Fault, ModelServer
from tests.support.repos import commit_all, run_git, write_files

EXAMPLE = """
[[proposals]]
name = "item-{number}"
kind = "dead-code"
label = "{label}"
category = "{category}"
sites = [{{ path = "{path}", symbol = "_spare", start_line = 1, end_line = 2 }}]
files = {{ "{path}" = "def _spare():\\n    return 'marker_{number}'\\n" }}
"""
GOOD = {0, 1, 2, 3}
CATEGORIES = ["plain"] * 4 + ["hook", "hook", "state", "lookup", "vendored"]


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """Four good examples, four bad ones, and a bad one that the gate refutes."""
    desk = Desk(tmp_path, monkeypatch, dead_modules(4))
    desk.labels = tmp_path / "labels.toml"
    desk.labels.write_text(
        "".join(
            EXAMPLE.format(
                number=number,
                label="good" if number in GOOD else "bad",
                category=category,
                path="_vendor/six.py" if category == "vendored" else "shop.py",
            )
            for number, category in enumerate(CATEGORIES)
        )
    )
    return desk


def erring(**mistakes):
    """Each juror follows the labels, but for the items listed. The judge refutes on any objection."""

    def script(request):
        if role_of(request) == "judge":
            return holdings(request, "refuted" if "reject." in request.text else "upheld")
        number = int(re.search(r"marker_(\d)", request.text)[1])
        approves = (number in GOOD) != (number in mistakes.get(request.model, ()))
        return votes(request, "approve" if approves else "reject")

    return script


def calibrate(desk, *arguments):
    result = desk.run("calibrate", "--format", "json", *arguments)
    report = json.loads(result.stdout)
    report["scores"] = {score["setup"].rpartition("/")[2]: score for score in report["scores"]}
    return report | {"advice": " ".join(report["advice"]), "notes": result.stderr}


def test_with_no_models_the_real_gate_is_measured_on_the_starter_set(desk):
    report = calibrate(desk)
    assert list(report["scores"]) == ["gate only"]
    assert report["scores"]["gate only"]["recall"] == 1
    refuted = {result["category"] for result in report["results"] if not result["passed_gate"]}
    assert refuted == {"single-site", "low-overlap", "hands-off-file"}
    assert not (desk.root / ".sweeper/sweeper.duckdb").exists()


def test_a_sample_is_balanced_and_spread_over_the_kinds(desk):
    results = calibrate(desk, "--limit", 16)["results"]
    assert len({(result["kind"], result["good"]) for result in results}) == len(results) == 16


def test_a_dry_run_counts_the_calls_and_makes_none(desk):
    with ModelServer(erring()) as server:
        desk.configure(full_bench(server))
        summary = desk.run("calibrate", desk.labels, "--runs", 3, "--dry-run").stdout
    assert not server.requests
    assert summary.count(": 24 calls") == 4
    assert "marker_7" in (desk.root / ".sweeper/sweeper.duckdb.cache/dry-run.txt").read_text()


def test_scattered_errors_recommend_the_panel(desk):
    with ModelServer(erring(alpha=[4], beta=[6], gamma=[7])) as server:
        desk.configure(full_bench(server))
        report = calibrate(desk, desk.labels, "--runs", 1)

    figures = {name: (s["agreement"], s["precision"], s["recall"]) for name, s in report["scores"].items()}
    alone = (8 / 9, 4 / 5, 1)
    assert figures == {
        "gate only": (5 / 9, 1 / 2, 1),
        **dict.fromkeys(["alpha", "beta", "gamma"], alone),
        "panel": (1, 1, 1),
    }
    assert (report["errors"]["shared"], report["errors"]["scattered"]) == ([], 3)
    assert report["recommended"] == "panel"
    assert not any("marker_8" in request.text for request in server.requests)


def test_clustered_errors_call_for_a_code_check(desk):
    with ModelServer(erring(alpha=[4, 5], beta=[4, 5], gamma=[4, 5, 6])) as server:
        desk.configure(full_bench(server))
        report = calibrate(desk, desk.labels, "--runs", 1)
        text = desk.run("calibrate", desk.labels, "--runs", 1).stdout

    assert report["recommended"] is None
    assert "Errors cluster in hook (2 of 2 items). Write a code check" in report["advice"]
    assert "Shared, by kind: dead-code 2/8" in text
    assert re.search(r"panel +78% +67% +100%", text)


def test_the_cheapest_adequate_juror_wins_and_costs_survive_the_cache(desk):
    with ModelServer(erring()) as server:
        seats = [
            server.seat(wire, name, input_price=price, output_price=5 * price)
            for wire, name, price in [("openai", "dear", 10), ("gemini", "cheap", 1)]
        ]
        desk.configure(Settings(jurors=seats))
        report = calibrate(desk, desk.labels)
        assert len(server.requests) == 8 * 2 * 2
        assert calibrate(desk, desk.labels)["scores"] == report["scores"]
        assert len(server.requests) == 8 * 2 * 2

    assert report["recommended"] == "gemini/cheap"
    sent = sum(request.input_tokens for request in server.asked("cheap")) / 18
    received = sum(request.output_tokens for request in server.asked("cheap")) / 18
    cost = {
        "input_tokens": sent,
        "output_tokens": received,
        "input_usd": sent / 1e6,
        "output_usd": received / 2e5,
    }
    assert report["scores"]["cheap"]["per_item"] == pytest.approx(cost)
    assert report["scores"]["cheap"]["per_night"]["output_tokens"] == pytest.approx(20 * received)
    assert desk.sql("SELECT stage, sum(charged_tokens) FROM calls GROUP BY 1") == [
        ("calibration", server.tokens)
    ]


def test_rubber_stamps_flippers_and_failing_seats_are_shown(desk):
    seen = set()

    def script(request):
        if request.model == "alpha":
            return votes(request, quote="an invented quote")
        if request.model == "beta":
            return votes(request, "reject")
        with server.lock:
            again = request.text in seen
            seen.add(request.text)
        if "marker_7" in request.text:
            return Fault.REFUSAL
        return votes(request, "reject") if again and "marker_0" in request.text else erring()(request)

    with ModelServer(script) as server:
        desk.configure(full_bench(server, judge=False))
        report = calibrate(desk, desk.labels)

    scores = report["scores"]
    assert "openai/alpha is a rubber stamp: it approved 100% of the bad" in report["advice"]
    assert "anthropic/beta is a rubber stamp: it rejected 100% of the good" in report["advice"]
    assert "gamma is a rubber" not in report["advice"]
    assert (scores["alpha"]["precision"], scores["alpha"]["undecided"]) == (None, 8 / 9)
    assert (scores["gamma"]["flip_rate"], scores["gamma"]["undecided"]) == (1 / 8, 1 / 9)
    assert scores["beta"]["flip_rate"] == 0


def test_a_checklist_that_always_says_no_is_a_rubber_stamp_whatever_verdict_follows(desk):
    def script(request):
        report = votes(request, "reject", "an invented quote")
        report["votes"][0]["verdict"] = "approve"
        return report

    with ModelServer(script) as server:
        desk.configure(full_bench(server, jurors=["alpha"], judge=False))
        advice = calibrate(desk, desk.labels, "--runs", 1)["advice"]
    assert "rubber stamp: it rejected 100% of the good" in advice


def test_a_juror_whose_votes_ignore_the_label_is_shown(desk):
    with ModelServer(erring(alpha=[0, 1, 4, 5])) as server:
        desk.configure(full_bench(server, jurors=["alpha"], judge=False))
        advice = calibrate(desk, desk.labels, "--runs", 1)["advice"]
    assert "no better than chance: it said yes to 50% of the good proposals and 50% of the bad" in advice
    assert "Errors cluster" not in advice


def test_a_spent_budget_shortens_the_sample_and_the_next_run_carries_on(desk):
    with ModelServer(erring()) as server:
        desk.configure(
            full_bench(server, jurors=["alpha"], judge=False, budget={"stages": {"calibration": 11_000}})
        )
        report = calibrate(desk, desk.labels)
        assert 0 < len(report["results"]) < 9
        assert f"Stopped after {len(report['results'])} of 9 items: out of budget" in report["notes"]
        assert server.tokens <= 11_000
        assert report["scores"]["alpha"]["agreement"] == 1
        assert len(calibrate(desk, desk.labels)["results"]) > len(report["results"])


def test_the_backlogs_own_decisions_are_labels_with_the_code_as_it_was(desk, tmp_path):
    desk.run("sweep")
    ids = [key for (key,) in desk.sql("SELECT id FROM proposals ORDER BY home")]
    desk.run("approve", ids[0])
    desk.run("dismiss", ids[1], "--reason", "Plug-ins call it.")
    write_files(desk.root, {"app/m000.py": "def total_0(prices):\n    return sum(prices)\n"})
    commit_all(desk.root, "Delete the spare function")
    desk.run("sweep")
    (tmp_path / "more.csv").write_text(f"id,label,category\n{ids[2]},bad,hook\n{ids[3]},,\n")

    def script(request):
        return votes(request, lookups=[{"tool": "log", "argument": "app/m000.py"}])

    with ModelServer(script) as server:
        desk.configure(full_bench(server, jurors=["alpha"], judge=False))
        status = run_git(desk.root, "status", "--porcelain")
        report = calibrate(desk, tmp_path / "more.csv", "--runs", 1)

    labels = {result["name"]: (result["good"], result["category"]) for result in report["results"]}
    assert labels == {ids[0]: (True, ""), ids[1]: (False, ""), ids[2]: (False, "hook")}
    [*_, looked_back] = (request.text for request in server.requests if "def spare_0" in request.text)
    assert "Start" in looked_back
    assert "Delete the spare" not in looked_back
    assert "Plug-ins" not in "".join(request.text for request in server.requests)
    assert run_git(desk.root, "status", "--porcelain") == status

    (tmp_path / "more.csv").write_text("id,label\n1.2E+45,bad\n")
    assert "spreadsheet" in desk.run("calibrate", tmp_path / "more.csv", exits=1).stderr


def test_a_night_is_as_large_as_this_backlogs_nights(desk):
    desk.run("sweep")
    write_files(desk.root, dead_modules(7))
    desk.run("sweep")
    desk.run("sweep")
    report = calibrate(desk, desk.labels)
    assert (report["items_per_night"], report["night_is_measured"]) == (1.5, True)


def test_a_seat_that_cannot_be_asked_is_an_error_and_not_a_score(desk):
    with ModelServer(lambda request: Fault.BAD_KEY) as server:
        desk.configure(full_bench(server, jurors=["alpha"], judge=False))
        result = desk.run("calibrate", desk.labels, exits=1)
    assert result.stdout == ""
    assert "api_key_env" in result.stderr


def test_no_labels_is_an_error(desk):
    assert "no labelled proposals" in desk.run("calibrate", "--no-starter", exits=1).stderr
