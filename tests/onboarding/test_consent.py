"""Code goes to the user's own models only from a repository in which they said yes."""

import shutil

import pytest
from typer.testing import CliRunner

from sweeper.cli import app
from sweeper.config.loading import user_file, user_settings
from tests.support.jurors import agreeable, dead_modules
from tests.support.model_server import ModelServer
from tests.support.repos import make_repo

DIFF = "--- a/main.py\n+++ b/main.py\n@@ -1 +1 @@\n-a = 1\n+a = 2\n"


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), input=DIFF, catch_exceptions=False)


def repository(folder):
    folder.mkdir(exist_ok=True)
    return make_repo(folder, dead_modules(1))


@pytest.fixture
def server():
    with ModelServer(agreeable) as server:
        seat = server.seat("openai", "mine")
        user_file().parent.mkdir(parents=True)
        user_file().write_text(f"[[jurors]]\nmodel = 'openai/mine'\napi_base = '{seat['api_base']}'\n" * 3)
        yield server


def test_a_key_in_the_environment_is_no_yes(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "x")
    assert "init --jury" in run("init", repository(tmp_path)).stdout
    assert not user_file().parent.exists()


@pytest.mark.parametrize(
    "command", [["sweep"], ["review", "Safe?"], ["council", "Which?"], ["calibrate", "--limit=2"]]
)
def test_a_yes_in_one_repository_sends_nothing_from_another(tmp_path, monkeypatch, server, command):
    run("init", repository(tmp_path / "one"), "--jury")
    monkeypatch.chdir(repository(tmp_path / "other"))
    assert "sweeper init --jury" in run(*command).stderr
    assert "openai/mine" in run(*command, "--dry-run").stdout
    assert not server.requests


def test_a_yes_holds_until_it_is_withdrawn(tmp_path, server):
    root = repository(tmp_path)
    assert "openai/mine" in run("init", root, "--jury").stdout
    run("init", root, "--no-jury")
    run("sweep", root)
    assert not server.requests
    run("init", root, "--jury")
    run("init", root)
    run("sweep", root / "app")
    assert server.requests


def test_a_yes_passes_neither_to_a_copy_nor_to_the_next_clone_at_that_path(tmp_path, server):
    root = repository(tmp_path / "work")
    run("init", root, "--jury")
    shutil.move(root, tmp_path / "copy")
    run("sweep", tmp_path / "copy")
    run("sweep", repository(tmp_path / "work"))
    assert not server.requests


def test_a_roster_given_with_config_is_a_yes_to_its_own_seats_alone(tmp_path, server):
    root, team = repository(tmp_path), tmp_path / "team.toml"
    team.write_text("budget.tokens = 400_000")
    run("sweep", root, "--config", team)
    assert not server.requests
    run("sweep", root, "--config", user_file())
    assert server.requests


def test_a_jury_is_added_to_the_users_other_settings(tmp_path, monkeypatch):
    root = repository(tmp_path)
    user_file().parent.mkdir(parents=True)
    user_file().write_text("[budget]\ntokens = 5")
    assert "No provider key" in run("init", root, "--jury").stderr
    monkeypatch.setenv("OPENAI_API_KEY", "x")
    run("init", root, "--jury")
    assert (user_settings().budget.tokens, len(user_settings().jurors)) == (5, 3)
