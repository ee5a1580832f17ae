"""`sweeper verify`, on real repositories."""

import json

import pytest
from typer.testing import CliRunner

from sweeper.cli import app
from sweeper.errors import SweeperError
from tests.support.batches import sweeper
from tests.support.repos import commit_all, make_repo, run_git, write_files

BEFORE = """\
def heavy(load):
    return load > 9


def full(load):
    return load >= 5  # café
"""
HELPER = "def _over(load, limit):\n    return load > limit\n\n\n"
RIGHT = HELPER + BEFORE.replace("load > 9", "_over(load, 9)")
WRONG = RIGHT.replace("load >= 5", "_over(load, 5)")


@pytest.fixture
def root(tmp_path):
    return make_repo(tmp_path, {"app/__init__.py": "", "app/vans.py": BEFORE, ".gitignore": "*.log\n"})


def report(root, *options, code):
    return json.loads(sweeper("verify", root, "--format", "json", *options, code=code))


def test_nothing_differs(root):
    write_files(root, {"ignored.log": "A line.\n"})
    assert "HEAD" in sweeper("verify", root)
    assert report(root, code=0) == {"files": [], "doubts": [], "shown": []}


def test_a_right_change_says_what_was_shown(root):
    write_files(root, {"app/vans.py": RIGHT})
    found = report(root, code=0)
    assert (found["files"], found["doubts"]) == (["app/vans.py"], [])
    assert "heavy" in found["shown"][0]
    assert found["shown"][0] in sweeper("verify", root)


def test_a_wrong_change_shows_the_lines_that_differ(root):
    write_files(root, {"app/vans.py": WRONG})
    found = report(root, code=3)
    [doubt] = found["doubts"]
    assert doubt.keys() == {"path", "line", "text", "diff", "key"}
    assert (doubt["path"], found["shown"]) == ("app/vans.py", [])
    assert "full" in doubt["text"]
    lines = [line.strip() for line in sweeper("verify", root, code=3).splitlines()]
    assert lines[0].startswith(f"app/vans.py:{doubt['line']}: ")
    assert any(line.startswith("- app/vans.py:6:") and "load >= 5" in line for line in lines)
    assert any(line.startswith("+ app/vans.py:2:") and "load > limit" in line for line in lines)


def test_every_function_that_differs_is_reported(root):
    write_files(root, {"app/vans.py": WRONG.replace("load, 9", "load, 8")})
    texts = [doubt["text"] for doubt in report(root, code=3)["doubts"]]
    assert any("heavy" in text for text in texts) and any("full" in text for text in texts)


def test_a_key_survives_a_shift_of_lines(root):
    write_files(root, {"app/vans.py": WRONG})
    [first] = report(root, code=3)["doubts"]
    write_files(root, {"app/vans.py": "# Vans.\n\n" + WRONG})
    [shifted] = report(root, code=3)["doubts"]
    assert (shifted["key"], shifted["line"]) == (first["key"], first["line"] + 2)


@pytest.mark.parametrize("staged", [False, True])
@pytest.mark.parametrize(("merged", "code"), [(RIGHT, 0), (WRONG, 3)], ids=["right", "wrong"])
def test_a_new_file_counts(root, merged, code, staged):
    caller = merged.replace(HELPER, "from app.limits import _over\n\n\n")
    write_files(root, {"app/limits.py": HELPER, "app/vans.py": caller})
    if staged:
        run_git(root, "add", "-A")
    assert report(root, code=code)["files"] == ["app/limits.py", "app/vans.py"]


def test_the_working_tree_counts_and_not_the_index(root):
    write_files(root, {"app/vans.py": WRONG})
    run_git(root, "add", "-A")
    sweeper("verify", root, code=3)
    write_files(root, {"app/vans.py": RIGHT})
    sweeper("verify", root, code=0)


@pytest.mark.parametrize(("path", "code"), [("app/_spare.py", 0), ("app/vans.py", 3)])
def test_a_deleted_file_counts(root, path, code):
    write_files(root, {"app/_spare.py": "def _unused():\n    return 1\n"})
    commit_all(root)
    write_files(root, {path: None})
    assert report(root, code=code)["files"] == [path]


def test_deleting_the_last_python_file_is_a_doubt(tmp_path):
    root = make_repo(tmp_path, {"vans.py": BEFORE, "README.md": "Vans.\n"})
    write_files(root, {"vans.py": None})
    assert report(root, code=3)["files"] == ["vans.py"]


def test_a_renamed_file_is_lost_to_its_importers(root):
    run_git(root, "mv", "app/vans.py", "app/trucks.py")
    found = report(root, code=3)
    assert found["files"] == ["app/trucks.py", "app/vans.py"]
    assert "app/vans.py" in {doubt["path"] for doubt in found["doubts"]}


def test_base_takes_in_the_commits_since(root, monkeypatch):
    run_git(root, "checkout", "-qb", "tidy")
    write_files(root, {"app/vans.py": WRONG})
    commit_all(root)
    monkeypatch.chdir(root / "app")
    sweeper("verify")
    assert "main" in sweeper("verify", "--base", "main", code=3)


def failure(*words):
    """The message of a command that refuses its input."""
    result = CliRunner().invoke(app, ["verify", *map(str, words)])
    assert result.exit_code == 1
    assert isinstance(result.exception, SweeperError | SystemExit)
    return result.output + str(result.exception)


@pytest.mark.parametrize("ref", ["nowhere", "--all", "HEAD:app/vans.py"])
def test_a_bad_base_is_named(root, ref):
    assert ref in failure(root, f"--base={ref}")


def test_a_folder_that_is_no_repository_is_refused(tmp_path):
    write_files(tmp_path, {"vans.py": BEFORE})
    assert "git repository" in failure(tmp_path)


def test_a_repository_without_a_commit_is_refused(tmp_path):
    assert "commit" in failure(make_repo(tmp_path, {"vans.py": BEFORE}, commit=False))


def test_an_unknown_format_is_a_usage_error(root):
    sweeper("verify", root, "--format", "xml", code=2)


SAVED = {
    "CRLF": ("app/vans.py", lambda text: text.replace("\n", "\r\n").encode()),
    "BOM": ("app/vans.py", lambda text: text.encode("utf-8-sig")),
    "latin-1": ("app/vans.py", lambda text: f"# coding: latin-1\n{text}".encode("latin-1")),
    "odd name": ("my app/-caf\u00e9 [1] 'x'.py", str.encode),
}


@pytest.mark.parametrize(("path", "save"), SAVED.values(), ids=SAVED)
def test_how_a_file_is_saved_changes_nothing(path, save, tmp_path):
    root = make_repo(tmp_path, {path: save(BEFORE)})
    write_files(root, {path: save(RIGHT)})
    assert report(root, code=0)["files"] == [path]
    write_files(root, {path: save(WRONG)})
    [doubt] = report(root, code=3)["doubts"]
    assert doubt["path"] == path
    assert "load >= 5" in doubt["diff"] and "\r" not in doubt["diff"]


def test_line_ends_that_git_converts_are_no_difference(root):
    run_git(root, "config", "core.autocrlf", "true")
    write_files(root, {"app/vans.py": RIGHT.replace("\n", "\r\n")})
    sweeper("verify", root)


def test_it_runs_nothing_and_writes_nothing(root):
    write_files(root, {"app/vans.py": WRONG})
    run_git(root, "add", "-A")
    write_files(root, {"app/vans.py": RIGHT, "app/new.py": f"open({str(root / 'ran')!r}, 'w')\n"})

    def state():
        return run_git(root, "status", "--porcelain", "--ignored"), run_git(root, "diff", "--cached")

    before = state()
    sweeper("verify", root, code=3)
    assert state() == before
