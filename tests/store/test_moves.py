import json
import shutil
from contextlib import chdir

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sweeper.store.likeness import decode_sketch, encode_sketch, resemblance, sketch_of
from tests.support.debts import DEAD, OS, SIZE, copy, run
from tests.support.repos import commit_all, make_repo, write_files

USED = "\n\nprint(folder_size, disk_use)\n"
BEFORE = {"a.py": OS + SIZE + copy("disk_use") + USED + DEAD}
RENAMED = DEAD.replace("_old_", "_former_")


def rewritten(text):
    return text.replace("folder_size", "weigh").replace("disk_use", "measure").replace("total", "used")


def statuses():
    rows = run("sql", "--format", "json", "SELECT status FROM proposals WHERE status != 'gone'").stdout
    return sorted(row["status"] for row in json.loads(rows))


@pytest.fixture(scope="module")
def dismissed(tmp_path_factory):
    root = make_repo(tmp_path_factory.mktemp("moves"), BEFORE)
    with chdir(root):
        run("sweep")
        ids = [
            row["id"] for row in json.loads(run("sql", "--format", "json", "SELECT id FROM backlog").stdout)
        ]
        run("dismiss", *ids, "--reason", "wanted")
    commit_all(root)
    return root


@pytest.fixture
def root(dismissed, tmp_path, monkeypatch):
    root = shutil.copytree(dismissed, tmp_path / "repo")
    monkeypatch.chdir(root)
    return root


@pytest.mark.parametrize("database", ["kept", "lost", "swept before the dismissals arrive"])
def test_dismissals_survive_renames_and_a_split(root, database):
    write_files(root, {"a.py": RENAMED, "b.py": rewritten(OS + SIZE + copy("disk_use") + USED)})
    decisions = root / ".sweeper-decisions/decisions.jsonl"
    if database != "kept":
        (root / ".sweeper/sweeper.duckdb").unlink()
    if database.startswith("swept"):
        aside = decisions.rename(root.parent / "aside")
        run("sweep")
        aside.rename(decisions)
    run("sweep")
    assert statuses() == ["dismissed", "dismissed"]


def test_a_dismissal_follows_code_that_leaves_a_wrapper_under_its_old_name(root):
    wrapper = "\ndef _old_rounding(value):\n    return value\n\n\nprint(_old_rounding)\n"
    write_files(root, {"a.py": BEFORE["a.py"].replace(DEAD, wrapper + RENAMED)})
    run("sweep")
    assert statuses() == ["dismissed", "dismissed"]


@pytest.mark.parametrize(
    "files",
    [
        pytest.param({"a.py": BEFORE["a.py"] + "print(_old_rounding)\n" + RENAMED}, id="a copy of it"),
        pytest.param(
            {"a.py": BEFORE["a.py"].replace(DEAD, "\ndef _shout(text):\n    return text.upper()\n")},
            id="other code in its place",
        ),
    ],
)
def test_a_dismissal_does_not_pass_to_other_dead_code(root, files):
    write_files(root, files)
    run("sweep")
    query = "SELECT status FROM proposals WHERE kind = 'dead-code' AND newness = 'new'"
    [row] = json.loads(run("sql", "--format", "json", query).stdout)
    assert row["status"] != "dismissed"


def test_layout_comments_and_names_do_not_change_a_sketch():
    other = rewritten(SIZE).replace('"', "'").replace("(path, name)", "(\n  path,  # Here.\n  name,\n)")
    assert resemblance(sketch_of(SIZE), sketch_of(other)) == 1
    assert resemblance(sketch_of(SIZE), sketch_of(DEAD)) < 0.1


@settings(derandomize=True, deadline=None, database=None)
@given(st.text())
def test_any_text_has_a_sketch_that_reads_back_and_none_breaks_the_reader(text):
    assert decode_sketch(encode_sketch(sketch_of(text))) == sketch_of(text)
    assert 0 <= resemblance(decode_sketch(text), sketch_of(text)) <= 1
