"""`sweep --coverage`, with data that coverage.py records."""

import ast
import json
import os
import sqlite3
import time
from contextlib import closing

import pytest
from typer.testing import CliRunner

from sweeper.cli import app
from sweeper.config.analysis import PathSettings
from sweeper.errors import SweeperError
from sweeper.progress import Progress
from sweeper.records import Finding
from sweeper.repo.snapshot import take_snapshot
from sweeper.runtime.data_file import match_paths, read_lines
from sweeper.runtime.lines import Code
from sweeper.runtime.recordings import load_recording
from sweeper.runtime.weighing import RuntimeEvidence
from sweeper_analyzers.candidates import Candidate, Site
from tests.support.coverage_data import record
from tests.support.repos import commit_all, make_repo, run_git, write_files

HOOKS = '''\
import sys

_LIMIT = 10


def _on_signal(number):
    """Called from outside."""
    return number + 1


def _idle(
    number=int("2"),
):
    return number * 2


def _short(): return 3


class _Spare:
    size = 4

    def grow(self):
        return self.size + 5


def _checked(text):
    return text.strip().title()


def start():
    if sys.version_info < (3, 8):
        print("old")
    else:
        print("new")
    return 6
    print("never")
'''
FILES = {
    "pyproject.toml": '[project]\nname = "shop"\nrequires-python = ">=3.11"\n'
    '[project.scripts]\nshop = "shop.hooks:start"\n[tool.sweeper.analysis]\napplication = true\n',
    "shop/__init__.py": "",
    "shop/hooks.py": HOOKS,
    "shop/refunds.py": "def load():\n    return 7\n",
    "shop/legacy.py": "def convert():\n    return 8\n",
    "tests/test_hooks.py": "from shop.hooks import _checked\n\n\n"
    "def test_checked():\n    assert _checked(' a') == 'A'\n",
}
IN_PRODUCTION = """
import sys, shop.hooks, shop.refunds
shop.hooks._on_signal(1)
shop.hooks._checked("a")
sys.version_info, real = (3, 7), sys.version_info
shop.hooks.start()
sys.version_info = real
"""
IN_TESTS = "import tests.test_hooks, shop.hooks\ntests.test_hooks.test_checked()\nshop.hooks._on_signal(1)\n"


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def sweep(root, *options):
    """Return the sweep's notes, and each proposal by the symbol or file of its first site."""
    notes = run("sweep", root, *options).stderr
    query = (
        "SELECT coalesce(symbol, path) || if(variant = 'unreachable', ' end', '') AS name, id, status,"
        " strength, priority FROM proposals JOIN sites ON id = proposal_id WHERE ordinal = 1"
    )
    rows = run("sql", "--db", root / ".sweeper/sweeper.duckdb", "--format", "json", query).stdout
    return notes, {row["name"]: row for row in json.loads(rows)}


def refuted(proposals):
    return {name for name, row in proposals.items() if row["status"] == "refuted"}


class Notes(Progress):
    text = ""

    def note(self, text):
        self.text += text


def load(root, data):
    notes = Notes()
    return load_recording(data, take_snapshot(root, PathSettings()), notes, from_tests=False), notes.text


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"{int(time.time()) - 3600} +0000")
    made = make_repo(tmp_path, FILES)
    monkeypatch.delenv("GIT_COMMITTER_DATE")
    return made


def test_what_ran_in_production_is_refuted_and_what_did_not_ranks_higher(root, monkeypatch):
    _, before = sweep(root)
    assert not refuted(before) and before["_on_signal"]["status"] == "ready"
    notes, after = sweep(root, "--coverage", record(root, IN_PRODUCTION, "--source=shop"))

    assert "counts as data from production" in notes
    assert refuted(after) == {"_on_signal", "_checked", "start", "shop/refunds.py"}
    raised = {name for name in after if after[name]["priority"] > before[name]["priority"]}
    assert raised == {"_idle", "_Spare", "start end", "shop/legacy.py"}
    assert {"_LIMIT", "_short"} < after.keys()
    assert all(after[name]["status"] == before[name]["status"] for name in after.keys() - refuted(after))
    monkeypatch.chdir(root)
    assert "line 8 of shop/hooks.py ran, as prod.cov shows" in run("show", after["_on_signal"]["id"]).stdout


@pytest.mark.parametrize(("source", "option"), [(".", "--coverage"), ("shop", "--test-coverage")])
def test_data_from_tests_spares_test_only_code_and_raises_nothing(root, source, option):
    notes, after = sweep(root, option, record(root, IN_TESTS, "--branch", f"--source={source}"))
    assert "production" not in notes
    assert refuted(after) == {"_on_signal"} and "_checked" in after
    assert sweep(root)[1] == after


def test_a_refutation_lasts_until_the_code_changes_or_new_data_lifts_it(root):
    script = "import shop.hooks\nshop.hooks._on_signal(1)\nshop.hooks._idle()\n"
    data = record(root, script)
    assert refuted(sweep(root, "--coverage", data)[1]) == {"_on_signal", "_idle"}

    write_files(root, {"shop/hooks.py": "\n" + HOOKS.replace("number * 2", "number * 3")})
    notes, after = sweep(root, "--coverage", data)
    assert "set aside for shop/hooks.py" in notes and refuted(after) == {"_on_signal"}
    assert not refuted(sweep(root, "--coverage", record(root, "import shop.hooks\n"))[1])


def test_never_running_makes_no_weak_patch_strong(root):
    recording, _ = load(root, record(root, IN_PRODUCTION))
    site = Site("shop/hooks.py", 11, 14, "_idle")
    weak = Candidate(
        kind="dead-code", variant="", title="", why="", sites=(site,), lines_saved=4, strength=0.45
    )
    evidence = RuntimeEvidence(take_snapshot(root, PathSettings()), [recording], {})
    assert (
        0.45
        < evidence.weigh(Finding(candidate=weak, site_hashes=(), evidence_hash="")).candidate.strength
        < 0.5
    )


def test_a_fresh_checkout_elsewhere_keeps_the_data_of_unchanged_files(root):
    data = record(root, IN_PRODUCTION)
    write_files(root, {"shop/refunds.py": "def load():\n    return 9\n"})
    commit_all(root)
    run_git(root.parent, "clone", "-q", "-c", "core.autocrlf=true", root, "copy")
    recording, notes = load(root.parent / "copy", data)
    assert 8 in recording.ran["shop/hooks.py"] and "shop/refunds.py" not in recording.ran
    assert "set aside for shop/refunds.py:" in notes


@pytest.mark.parametrize(
    "changed",
    [
        "# A new first line.\n" + HOOKS,
        HOOKS[: HOOKS.index("def start")],
        HOOKS.replace("import sys\n\n", "import sys\nimport os\n"),
    ],
    ids=["shifted", "shorter", "a statement that did not run"],
)
def test_other_source_is_noticed_in_data_that_was_copied_since(root, changed):
    data = record(root, IN_PRODUCTION)
    write_files(root, {"shop/hooks.py": changed})
    os.utime(data, (time.time() + 60,) * 2)
    recording, notes = load(root, data)
    assert recording.ran.keys() == {"shop/__init__.py", "shop/refunds.py"}
    assert "set aside for shop/hooks.py" in notes


def test_measuring_may_begin_after_a_module_was_loaded():
    text = "import os\nKEY = lambda row: row[0]\ndef one(): return 1\ndef two():\n    return 2\n"
    assert Code(ast.parse(text), text).could_have_run({2, 3, 5})


def test_the_data_of_another_project_is_set_aside(root, tmp_path):
    other = make_repo(tmp_path, {"blog.py": "print(1)\n"}, name="other")
    recording, notes = load(root, record(other, "import blog\n"))
    assert not recording.ran and "no code of this repository ran" in notes


def test_paths_are_found_wherever_the_code_ran(tmp_path):
    paths = {"src/shop/__init__.py", "src/shop/cart.py", "utils.py"}
    expected = {
        "src/shop/cart.py": "src/shop/cart.py",
        "C:/deploy/utils.py": "utils.py",
        "/venv/lib/site-packages/shop/cart.py": "src/shop/cart.py",
        f"{tmp_path}/.tox/lib/site-packages/shop/cart.py": "src/shop/cart.py",
    }
    others = [
        "/venv/requests/__init__.py",
        "/venv/requests/utils.py",
        f"{tmp_path}/gone/utils.py",
        "/a/cart.py",
    ]
    assert match_paths([*expected, *others], tmp_path, paths) == expected


def test_a_file_that_is_no_data_is_named_and_left_alone(tmp_path):
    write_files(tmp_path, {"empty": "", "coverage.xml": "<coverage/>" * 100})
    for name in ("empty", "coverage.xml"):
        with pytest.raises(SweeperError, match=f"{name} cannot be read as coverage.py's data"):
            read_lines(tmp_path / name)
    assert (tmp_path / "empty").read_bytes() == b""
    with pytest.raises(SweeperError, match="missing is not a file"):
        read_lines(tmp_path / "missing")
    with closing(sqlite3.connect(tmp_path / "later")) as db:
        db.executescript("CREATE TABLE coverage_schema AS SELECT 8 AS version")
    with pytest.raises(SweeperError, match="schema 8"):
        read_lines(tmp_path / "later")
