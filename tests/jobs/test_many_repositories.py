"""A night over a list of repositories."""

import re

import pytest

from sweeper.nightly import night
from sweeper.nightly.repositories import read_repositories
from tests.jobs.test_jobs import JOBS, run, statuses
from tests.support.batches import sweeper
from tests.support.jurors import agreeable, dead_modules
from tests.support.model_server import ModelServer
from tests.support.repos import make_repo, write_files


def listing(tmp_path, top="", **juries):
    entries = []
    for name, jury in juries.items():
        if name != "missing":
            (tmp_path / name).mkdir()
            make_repo(tmp_path / name, dead_modules(2, dead=f"spare_in_{name}"))
        entries.append(f"[[repositories]]\nurl = '{name}/repo'\nname = '{name}'\njury = {jury}\n")
    write_files(tmp_path, {"list.toml": top + "".join(entries)})
    return tmp_path / "list.toml"


def test_one_budget_consent_for_each_and_a_failure_that_stops_nothing(tmp_path):
    path, state = listing(tmp_path, missing="true", private="false", shop="true"), tmp_path / "state"
    with ModelServer(agreeable) as server:
        seat = (
            f"[[jurors]]\nmodel = 'openai/mine'\napi_base = '{server.seat('openai', 'mine')['api_base']}'\n"
        )
        write_files(state, {"settings/config.toml": f"budget.tokens = 90000\n{seat * 3}"})
        said = run(JOBS / "nightly.sh", path, state, code=1, cwd=tmp_path)
        sent = " ".join(request.text for request in server.requests)
        assert "spare_in_shop" in sent and "spare_in_private" not in sent
        assert f"Charged {server.tokens:,} tokens of 90,000" in said
    assert re.search(r"missing +0 tokens +failed: its fetch", said)
    assert len(statuses(state / "private/sweeper.duckdb")) == 2
    assert (state / "shop/sweeper-report.html").exists()
    assert "leaves out missing" in said and f"all of them: {state / 'sweeper-report.html'}" in said
    assert "<title>2 repositories" in (state / "sweeper-report.html").read_text("utf-8")
    names = sweeper("sql", "--db", state / "*/*.duckdb", "--format", "csv", "SELECT repository FROM sweeps")
    assert names.split() == ["repository", "private", "shop"]


def test_a_sweep_that_hangs_is_charged_its_whole_share(tmp_path, monkeypatch):
    budgets = tmp_path / "budgets"
    monkeypatch.setattr(night, "_SWEEPER", ("sh", "-c", f'echo "$@" >> {budgets}; exec sleep 60', "sh"))
    path = listing(tmp_path, "timeout = 2\n", one="true", two="true")
    said = sweeper("nightly", path, tmp_path / "state", "--budget", "1001", code=1)
    assert re.findall(r"--budget (\d+)", budgets.read_text()) == ["500", "501"]
    assert said.count("its sweep ran past") == 2 and "Charged 1,001 tokens of 1,001" in said


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("repositories = [{url = 'a/shop.git'}, {url = 'b/Shop'}]", "`shop` is wanted twice"),
        ("repositories = [{url = 'a', name = '../b'}]", "name"),
        ("repositories = [{url = 'a', jurry = true}]", "jurry"),
        ("", "repositories"),
    ],
)
def test_a_mistake_in_the_list_stops_the_night_before_it_starts(tmp_path, text, message):
    write_files(tmp_path, {"list.toml": text})
    assert message in sweeper("nightly", tmp_path / "list.toml", tmp_path / "state", code=1)
    assert not (tmp_path / "state").exists()


def test_the_example_list_is_valid(tmp_path):
    repositories = read_repositories(str(JOBS / "repositories.toml"), tmp_path, None)
    assert [(entry.name, entry.jury) for entry in repositories] == [("shop", True), ("payroll", False)]
