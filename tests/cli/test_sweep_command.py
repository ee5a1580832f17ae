import json
import re
import shlex

import pytest
from typer.testing import CliRunner

from sweeper.cli import app
from tests.support.jurors import agreeable, dead_modules
from tests.support.model_server import ModelServer
from tests.support.repos import make_repo, run_git, write_files

DEAD = {"app/__init__.py": "", "app/_old.py": "def _unused(value):\n    return value + 1\n"}


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def counts(result):
    rows = re.findall(r"(?m)^  (\S.*?) +([\d,]+)(?:  |$)", result.stdout)
    return {name: int(count.replace(",", "")) for name, count in rows}


def roster(server):
    def seat(name):
        return "\n".join(f"{key} = {json.dumps(value)}" for key, value in server.seat("openai", name).items())

    return f"[[jurors]]\n{seat('alpha')}\n[[jurors]]\n{seat('beta')}\n[judge]\n{seat('judge')}\n"


def test_the_summary_counts_and_its_next_commands_work_as_printed(tmp_path, monkeypatch):
    root = make_repo(tmp_path, {**DEAD, "broken.py": "def ("}, name="my repo")
    monkeypatch.chdir(tmp_path)
    result = run("sweep", "my repo", "--db", "it's.duckdb")
    assert result.exit_code == 0
    assert counts(result) == {
        "Found": 1,
        "In the backlog": 1,
        "Lines to save": 2,
        "Ready": 1,
        "To approve": 0,
        "Files skipped": 1,
    }
    assert run_git(root, "status", "--porcelain") == ""

    steps = result.stdout.partition("Next:\n")[2].splitlines()
    move, *commands = (shlex.split(step, comments=True) for step in steps)
    assert move == ["cd", str(root)]
    monkeypatch.chdir(root)
    for command, expected in zip(commands, ["_unused", "sweeper/", "broken.py"], strict=True):
        assert expected in run(*command[1:]).stdout


def test_the_summary_ends_with_the_top_of_the_backlog(tmp_path, monkeypatch):
    monkeypatch.chdir(make_repo(tmp_path, dead_modules(5)))
    said = run("sweep").stdout
    ids = [row["id"] for row in json.loads(run("backlog", "--format", "json").stdout)]
    assert re.findall(r"\b[0-9a-f]{10}\b", said) == [*ids[:3], ids[0]]
    assert len(ids) == 5 and "sweeper backlog" in said


def test_fail_on_new_fails_only_when_the_backlog_gains(tmp_path):
    root = make_repo(tmp_path, DEAD)
    assert [run("sweep", root, "--fail-on", "new").exit_code for _ in range(2)] == [3, 0]
    write_files(root, {"app/older.py": "def _forgotten(text):\n    return text.strip()\n"})
    assert run("sweep", root, "--fail-on", "new", "--dry-run").exit_code == 3
    assert run("sweep", root, "--fail-on", "new").exit_code == 3


@pytest.mark.parametrize(
    ("files", "arguments", "message"),
    [
        (DEAD, ["nowhere"], "nowhere does not exist"),
        ({"notes.txt": ""}, [], "no Python files"),
        ({**DEAD, "sweeper.toml": "[budget]\ntokns = 1"}, [], "did you mean `budget.tokens`?"),
        (DEAD, ["--config", "missing.toml"], "Cannot read missing.toml"),
        (
            {**DEAD, "team.toml": "[[jurors]]\nmodel = 'anthropic/claude-haiku-4-5'"},
            ["--config", "team.toml"],
            "ANTHROPIC_API_KEY",
        ),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(tmp_path, monkeypatch, files, arguments, message):
    root = make_repo(tmp_path, files)
    monkeypatch.chdir(root)
    result = run("sweep", *arguments)
    assert (result.exit_code, result.stdout) == (1, "")
    [line] = result.stderr.splitlines()
    assert line.startswith("error: ") and message in line
    assert not (root / ".sweeper").exists()


def test_models_are_asked_only_when_a_trusted_file_and_the_flags_allow(tmp_path):
    with ModelServer(agreeable) as server:
        root = make_repo(tmp_path, {**dead_modules(1), "sweeper.toml": roster(server)})
        trusted = ("sweep", root, "--config", root / "sweeper.toml")

        assert "pass --config" in run("sweep", root).stderr
        assert "Reviewed" not in counts(run(*trusted, "--no-jury"))
        assert "openai/alpha" in run(*trusted, "--dry-run").stdout
        starved = run(*trusted, "--budget", 0)
        assert (starved.exit_code, "waiting for budget" in starved.stdout) == (0, True)
        assert server.requests == []

        result = run(*trusted, "--budget", 90_000)
        assert (counts(result)["Reviewed"], counts(result)["Promoted"]) == (1, 0)
        assert f"{server.tokens:,}  of 90,000" in result.stdout


def test_the_next_command_has_a_path_when_sweeper_is_not_on_path(tmp_path, monkeypatch):
    program = tmp_path.resolve() / "bin" / "sweeper"
    monkeypatch.setattr("sys.argv", [str(program)])
    assert f"  {program} show " in run("sweep", make_repo(tmp_path, DEAD)).stdout


def test_a_patch_that_needs_approval_leads_to_triage(tmp_path, monkeypatch):
    monkeypatch.chdir(
        make_repo(tmp_path, {"app/__init__.py": "", "app/old.py": "def spare():\n    return 1\n"})
    )
    result = run("sweep")
    assert (counts(result)["Ready"], counts(result)["To approve"]) == (0, 1)
    assert "sweeper triage" in result.stdout
    assert re.search(r" open +yes +\d +unused-public ", run("backlog", "--all").stdout)
