"""The program as a process: what it imports, how it ends, and what it shows a terminal."""

import os
import pty
import re
import signal
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import version

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from sweeper.cli import app
from sweeper.cli.terminal import console, printable
from tests.support.backlogs import Backlog, finding
from tests.support.repos import make_repo

SWEEPER = [sys.executable, "-m", "sweeper"]


@pytest.fixture(scope="module")
def backlog(tmp_path_factory):
    backlog = Backlog(make_repo(tmp_path_factory.mktemp("program"), {"a.py": "_a = 1\n"}))
    backlog.sweep(finding("a.py:_a"))
    return backlog


def with_command(body):
    """The real program, with one more command."""
    return [
        sys.executable,
        "-c",
        f"from sweeper.cli import *\n@app.command()\ndef go():\n    {body}\nmain()",
        "go",
    ]


def on_a_terminal(command, **environment):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm-256color", **environment}
    shown = b""
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment) as process:
        os.close(theirs)
        with suppress(OSError):
            while chunk := os.read(ours, 65536):
                shown += chunk
    os.close(ours)
    assert process.returncode == 0, shown
    return shown.decode()


@pytest.mark.parametrize("arguments", [["--help"], ["backlog"], ["show", "ID"], ["sql", "FROM backlog"]])
def test_reading_imports_nothing_heavy(backlog, arguments):
    words = [backlog.only()["id"] if word == "ID" else word for word in arguments]
    command = [sys.executable, "-X", "importtime", "-m", "sweeper", *words]
    done = subprocess.run(command, cwd=backlog.root, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"ray", "litellm", "libcst"}
    assert "sweeper.config.settings" not in done.stderr
    assert words != ["--help"] or not imported & {"duckdb", "pydantic", "rich"}


@pytest.mark.parametrize("width", [70, 100])
def test_the_backlog_fits_the_screen_and_loses_no_word(tmp_path, width):
    backlog = Backlog(make_repo(tmp_path, {"a.py": "_a = 1\n"}))
    backlog.sweep(finding("a.py:_a", title="twice " * 30))
    shown = on_a_terminal([*SWEEPER, "backlog", "--db", backlog.db], COLUMNS=str(width))
    *table, advice = shown.splitlines()
    assert max(map(len, table)) <= width
    assert advice.endswith(f" show {backlog.only()['id']} --db {backlog.db}")
    assert shown.split().count("twice") == 30


def test_no_module_is_taken_from_the_current_folder(tmp_path):
    (tmp_path / "typer.py").write_text("raise SystemExit('ran')")
    shown = subprocess.check_output([*SWEEPER, "--version"], cwd=tmp_path, text=True)
    assert shown == f"sweeper {version('debt-sweeper')}\n"


def test_a_mistyped_command_or_option_exits_with_2():
    assert [CliRunner().invoke(app, words).exit_code for words in (["swep"], ["sweep", "--quick"])] == [2, 2]


def test_the_shell_completes_commands():
    asked = {"_SWEEPER_COMPLETE": "complete_bash", "COMP_WORDS": "sweeper ba", "COMP_CWORD": "1"}
    offered = subprocess.check_output(SWEEPER, env={**os.environ, **asked}, text=True)
    assert offered.split() == ["backlog", "batch", "backfill"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_command_without_a_traceback(number):
    # A test run that was started in the background inherits an ignored SIGINT.
    body = "signal.signal(signal.SIGINT, signal.default_int_handler)"
    done = subprocess.run(with_command(f"{body}; signal.raise_signal({number:d})"), capture_output=True)
    assert (done.returncode, done.stderr) == (130, b"Interrupted.\n")


@pytest.mark.parametrize("lines", [1, 100_000])
def test_a_reader_that_left_causes_no_noise(lines):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(with_command(f"print('x\\n' * {lines})"), stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert done.stderr == b""


def test_a_crash_shows_no_local_variables():
    done = subprocess.run(with_command("key = 'sk-' + 'secret'; 1 / 0"), capture_output=True, text=True)
    assert "ZeroDivisionError" in done.stderr
    assert "sk-secret" not in done.stderr


def test_progress_is_a_bar_on_a_terminal_and_lines_elsewhere():
    command = with_command(
        "from sweeper.cli.terminal import TerminalProgress; progress = TerminalProgress()\n"
        "    with progress.stage('outer', 2) as advance, progress.stage('inner'):\n"
        "        advance(1); progress.note('[red]x')"
    )
    shown = on_a_terminal(command)
    assert "━" in shown and "note: [red]x" in shown and "\x1b[38;" in shown
    assert "\x1b[38;" not in on_a_terminal(command, NO_COLOR="1")
    logged = subprocess.run(command, capture_output=True, text=True)
    assert logged.stdout == ""
    assert [line.partition(" in ")[0] for line in logged.stderr.splitlines()] == [
        "note: [red]x",
        "inner: done",
        "outer: done",
    ]


@settings(derandomize=True, deadline=None)
@given(
    st.lists(
        st.sampled_from(["[", "]", "/", "red", "\\", ":smile:", "\x1b", "\x9b", "\u202e", "\udcff", "é"])
    )
)
def test_text_reaches_the_terminal_as_text(pieces):
    text = "".join(pieces)
    assert printable(text).isprintable()
    assert console().render_str(printable(text)).plain == printable(text)


def test_help_groups_the_commands_and_starts_with_the_common_path():
    shown = subprocess.run([*SWEEPER, "--help"], capture_output=True, text=True, check=True).stdout
    groups = [re.findall(r"(?m)^  (\w+) ", section) for section in shown.split("\n\n")[-7:]]
    assert groups[0] == ["sweep", "backlog", "show", "triage", "batch"]
    assert max(map(len, groups)) <= 5
    assert "..." not in shown.partition("\n")[2]
