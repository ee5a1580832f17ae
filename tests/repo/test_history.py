from unittest.mock import ANY

import pytest

from sweeper.config.analysis import PathSettings
from sweeper.repo.history import History, read_history, renames
from sweeper.repo.snapshot import take_snapshot
from tests.support.repos import commit_all, make_repo, run_git, write_files

BODY = "".join(f"value_{number} = {number}\n" for number in range(30))


@pytest.fixture
def commit_on(monkeypatch):
    def commit(root, day, files):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{day}T12:00:00Z")
        write_files(root, files)
        return commit_all(root)

    return commit


def test_churn_counts_the_year_up_to_head_and_the_cache_agrees(tmp_path, commit_on):
    root = make_repo(tmp_path, {}, commit=False)
    assert read_history(root) == read_history(tmp_path) == History()
    first = commit_on(root, "2020-01-01", {"a.py": "1", "b é.py": "1"})
    for day, files, expected in [
        ("2020-06-01", {"a.py": "2", "notes.md": ""}, {"a.py": 2, "b é.py": 1}),
        ("2021-03-01", {"a.py": "3", "b é.py": "3"}, {"a.py": 2, "b é.py": 1}),
        ("2021-07-01", {}, {"a.py": 1, "b é.py": 1}),
    ]:
        commit_on(root, day, files)
        history = read_history(root)
        assert read_history(root, tmp_path) == history == History(expected, False, (first,), ANY)
        assert str(history.committed_at.date()) == day
    run_git(root, "reset", "--hard", first)
    assert read_history(root, tmp_path).commits == {"a.py": 1, "b é.py": 1}
    (tmp_path / "history.msgpack").write_bytes(b"\x84cut")
    assert read_history(root, tmp_path) == read_history(root)


def test_clones_that_lack_history_say_so_and_fetch_nothing(tmp_path, commit_on):
    origin = make_repo(tmp_path, {}, commit=False)
    for number in range(3):
        commit_on(origin, "2020-01-01", {"a.py": str(number), "b.py": ""})
    run_git(origin, "config", "uploadpack.allowFilter", "true")
    run_git(tmp_path, "clone", "--depth=2", origin.as_uri(), "shallow")
    run_git(tmp_path, "clone", "--filter=tree:0", origin.as_uri(), "treeless")
    assert read_history(tmp_path / "shallow") == History({"a.py": 1}, shallow=True, committed_at=ANY)
    assert read_history(tmp_path / "treeless") == History(shallow=True, committed_at=ANY)


def test_renames_committed_or_not(tmp_path):
    other = BODY.replace("value", "another_name")
    root = make_repo(tmp_path, {"a.py": BODY, "b.py": other, "gone.py": "import os\n", "stays.py": "x = 1\n"})
    start = run_git(root, "rev-parse", "HEAD")
    write_files(root, {"a.py": None, "pkg/moved.py": BODY + "more = 1\n"})
    commit_all(root)
    write_files(root, {"b.py": None, "new\n é.py": other, "gone.py": None, "copy.py": "x = 1\n"})
    before = run_git(root, "status", "--porcelain"), run_git(root, "count-objects")
    assert renames(root, start) == {"a.py": "pkg/moved.py", "b.py": "new\n é.py"}
    assert (run_git(root, "status", "--porcelain"), run_git(root, "count-objects")) == before
    assert renames(root, "0123456789" * 4) == {}


def test_no_configured_program_runs(tmp_path):
    root = make_repo(tmp_path, {"a.py": BODY, "b.py": "1", ".gitattributes": "* filter=x diff=x\n"})
    start = run_git(root, "rev-parse", "HEAD")
    marker, script = tmp_path / "ran", root / ".git/hooks/post-index-change"
    write_files(root, {script: f"#!/bin/sh\ntouch '{marker}'\n", "a.py": None, "c.py": BODY, "b.py": "2"})
    script.chmod(0o755)
    for key in ("core.fsmonitor", "filter.x.clean", "diff.x.textconv", "diff.external"):
        run_git(root, "config", key, str(script))
    take_snapshot(root, PathSettings())
    read_history(root)
    assert renames(root, start) == {"a.py": "c.py"}
    assert not marker.exists()
    run_git(root, "status")
    assert marker.exists()
