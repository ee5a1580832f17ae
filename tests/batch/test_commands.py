"""What the test and format commands are given, and what the user is told of them."""

import pytest

from tests.support.batches import shop, sweeper
from tests.support.repos import write_files

PRIVATE = ("PGPASSWORD", "DB_PASSWORD", "DATABASE_URL", "OPENAI_API_KEY", "CI_REPOSITORY_URL", "ODD")


@pytest.fixture
def variables_seen(tmp_path, monkeypatch):
    """Runs a batch with these settings of the repository, and returns the names that each command saw."""
    for name in PRIVATE:
        monkeypatch.setenv(name, "hunter2")

    def run(settings=""):
        commands = f"test_command = 'env > {tmp_path}/test'\nformat_command = 'env > {tmp_path}/format; :'"
        commands += f"\ncheck_commands = ['env > {tmp_path}/check']"
        root = shop(tmp_path, ["cart"], **{"sweeper.toml": f"[batch]\n{commands}\n{settings}"})
        sweeper("sweep", root)
        sweeper("batch", root)
        listings = [(tmp_path / name).read_text().splitlines() for name in ("test", "check", "format")]
        return [{line.partition("=")[0] for line in listing} for listing in listings]

    return run


def test_commands_get_only_harmless_variables_and_those_that_the_user_names(variables_seen, home):
    write_files(home, {".config/sweeper/config.toml": "batch.pass_env = ['DATABASE_URL']"})
    for names in variables_seen():
        assert names & {*PRIVATE, "PATH", "HOME"} == {"PATH", "HOME", "DATABASE_URL"}


def test_a_repository_cannot_ask_for_a_variable(variables_seen):
    for names in variables_seen("pass_env = ['OPENAI_API_KEY']"):
        assert names.isdisjoint(PRIVATE)


def test_a_value_in_place_of_a_name_is_refused(tmp_path, home):
    write_files(home, {".config/sweeper/config.toml": "batch.pass_env = ['MODE=test']"})
    assert "name alone" in sweeper("batch", shop(tmp_path), code=1)


@pytest.mark.parametrize("flags", [(), ("--dry-run",)])
def test_each_command_is_shown_with_its_origin(tmp_path, home, flags):
    user_file = home / ".config/sweeper/config.toml"
    write_files(home, {user_file: "[batch]\ntest_command = 'false'\nformat_command = ': mine'"})
    root = shop(tmp_path, ["cart"], **{"sweeper.toml": "batch.test_command = ': theirs'"})
    sweeper("sweep", root)
    output = sweeper("batch", root, *flags)
    assert f"The test command, from {root}/sweeper.toml, is: : theirs" in output
    assert f"The format command, from {user_file}, is: : mine" in output
    assert "from --test-command, is: true" in sweeper("batch", root, *flags, "--test-command", "true")
