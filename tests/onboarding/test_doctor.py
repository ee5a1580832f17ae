import subprocess
import sys

import pytest
from typer.testing import CliRunner

from sweeper.cli import app
from sweeper.engine import open_engine
from sweeper.onboarding import doctor
from tests.support.jurors import agreeable
from tests.support.model_server import Fault, HttpError, ModelServer, Reasoned
from tests.support.repos import make_repo, run_git, write_files


@pytest.fixture
def without_ray(monkeypatch):
    """Ray takes seconds to start, so only the first test waits for it."""
    monkeypatch.setattr(doctor, "open_engine", lambda address: open_engine(None))


def examine(root, *flags):
    result = CliRunner().invoke(app, ["doctor", str(root), *map(str, flags)], catch_exceptions=False)
    return result.exit_code, [line.split(maxsplit=2) for line in result.stdout.splitlines()]


def healthy(request):
    return Fault.CUT_OFF if "numbers" in request.schema["properties"] else agreeable(request)


def failures(root, *flags):
    code, checks = examine(root, *flags)
    assert code == 1
    return {subject: message for state, subject, message in checks if state == "FAILED"}


def test_a_plain_repository_is_healthy(tmp_path):
    root = make_repo(tmp_path, {"a.py": ""})
    # A process of its own, as only one Ray can be started in each.
    done = subprocess.run([sys.executable, "-m", "sweeper", "doctor", root], capture_output=True, text=True)
    assert [line.split()[:2] for line in done.stdout.splitlines()] == [
        ["ok", "configuration"],
        ["ok", "git"],
        ["ok", "database"],
        ["ok", "Ray"],
        ["note", "models"],
        ["note", "forge"],
    ]
    assert done.returncode == 0
    assert not (root / ".sweeper").exists()


def test_one_fault_does_not_hide_the_next(tmp_path, without_ray):
    root = make_repo(tmp_path, {"sweeper.toml": "[pats]", ".sweeper/sweeper.duckdb": "not a database"})
    failed = failures(root)
    assert "did you mean `paths`?" in failed["configuration"]
    assert "damaged" in failed["database"]


def test_a_missing_key_and_a_configured_forge_say_what_to_set(tmp_path, without_ray):
    team = "forge.kind = 'gitea'\n[[jurors]]\nmodel = 'anthropic/claude-haiku-4-5'"
    root = make_repo(tmp_path, {"team.toml": team})
    failed = failures(root, "--config", root / "team.toml")
    assert "ANTHROPIC_API_KEY" in failed["models"]
    assert "forge.remote" in failed["forge"]


def test_each_model_is_asked_afresh_and_sees_no_code(tmp_path, without_ray):
    root = make_repo(tmp_path, {"a.py": "private_name = 1\n"})
    with ModelServer(lambda request: Fault.BAD_KEY if request.model == "bad" else healthy(request)) as server:
        seats = [server.seat("openai", "good"), server.seat("anthropic", "bad")]
        lines = (
            f"[[jurors]]\nmodel = '{seat['model']}'\napi_base = '{seat['api_base']}'\n" for seat in seats
        )
        write_files(tmp_path, {"team.toml": "".join(lines)})
        for _ in range(2):
            code, checks = examine(root, "--config", tmp_path / "team.toml")
    good, bad = [(state, message) for state, subject, message in checks if subject == "model"]
    assert (code, good, bad[0]) == (1, ("ok", "openai/good answered."), "FAILED")
    assert "anthropic/bad" in bad[1] and "api_key_env" in bad[1]
    assert len(server.asked("good")) == 4
    assert not any("private_name" in request.text for request in server.requests)


def one_seat(tmp_path, server, more=""):
    seat = server.seat("openai", "m")
    text = f"model = 'openai/m'\napi_base = '{seat['api_base']}'\n"
    root = make_repo(tmp_path, {"team.toml": f"{more}\n[[jurors]]\n{text}[judge]\n{text}"})
    return root, "--config", root / "team.toml"


def test_a_seat_is_asked_for_as_many_votes_as_a_sweep_would_ask_for(tmp_path, without_ray):
    def script(request):
        is_long = request.schema["properties"].get("votes", {}).get("maxItems", 99) > 8
        return (
            HttpError(400, "Too complex.") if is_long and "votes" in str(request.schema) else healthy(request)
        )

    with ModelServer(script) as server:
        assert "Too complex." in failures(*one_seat(tmp_path, server))["model"]
    assert any("holdings" in request.schema["properties"] for request in server.requests)


def test_a_small_budget_is_tried_with_one_proposal(tmp_path, without_ray):
    with ModelServer(healthy) as server:
        assert examine(*one_seat(tmp_path, server, "budget.tokens = 12_000"))[0] == 0
    assert server.tokens <= 12_000


def test_a_seat_that_writes_past_its_cap_fails(tmp_path, without_ray):
    def script(request):
        if "numbers" in request.schema["properties"]:
            return Reasoned({"numbers": []}, 500, within_cap=False)
        return agreeable(request)

    with ModelServer(script) as server:
        assert "cannot be held to the budget" in failures(*one_seat(tmp_path, server))["model"]


@pytest.mark.parametrize(
    ("command", "state", "words"),
    [
        (f"{sys.executable} -m pytest -k good", "ok", "1 pass on HEAD"),
        (f"{sys.executable} -m pytest", "note", "1 pass and 1 fail"),
        ("touch ran", "ok", "succeeds"),
        ("no-such-runner", "FAILED", "no-such-runner: not found"),
        ("", "FAILED", "batch.test_command"),
    ],
)
def test_the_test_command_is_tried_in_a_copy(tmp_path, without_ray, command, state, words):
    tests = "def test_good():\n    pass\n\n\ndef test_bad():\n    assert False\n"
    root = make_repo(tmp_path, {"test_a.py": tests, "sweeper.toml": f"batch.test_command = '{command}'"})
    code, checks = examine(root, "--tests")
    assert (code, checks[-1][:2]) == (int(state == "FAILED"), [state, "tests"])
    assert words in checks[-1][2]
    assert run_git(root, "status", "--porcelain", "--ignored") == ""


def test_the_test_command_runs_only_when_asked(tmp_path, without_ray):
    root = make_repo(tmp_path, {"a.py": "", "sweeper.toml": f"batch.test_command = 'touch {tmp_path}/ran'"})
    examine(root)
    assert not (tmp_path / "ran").exists()
    examine(root, "--tests")
    assert (tmp_path / "ran").exists()
