"""Patches that create and delete files, from a plug-in's codemod to the commit."""

import subprocess
import sys

import pytest

from sweeper.jury.docket import build_case, can_show
from sweeper.jury.workspace import Workspace
from sweeper.records import readable
from sweeper.store.patches import edited_lines
from sweeper.work import show_diff
from sweeper_analyzers import registry
from sweeper_analyzers.candidates import Candidate, Plan
from tests.support.plugins import Plugin
from tests.support.repos import make_repo, run_git
from tests.support.surveys import survey_of

RENAMER = """
from sweeper_analyzers.analyzer import Analyzer, Codemod
from sweeper_analyzers.candidates import Candidate, Plan

OLD, NEW, USER = "app/_old.py", "app/_new.py", "app/main.py"

def find(project):
    if OLD in project.modules:
        site = project.site(project.modules[OLD].first)
        plan = Plan((OLD, NEW, USER), 0, b"")
        yield Candidate(kind="move", variant="", title="Mv", why="", sites=(site,), lines_saved=0, plan=plan)

def rewrite(orders, sources):
    yield sources[OLD].deleted()
    yield sources[NEW].with_content(sources[OLD].content)
    yield sources[USER].with_content(sources[USER].content.replace(b"_old", b"_new"))

def remains(candidate, before, after):
    return bool(after[OLD].find("double"))

MOVE = Analyzer(kind="move", find=find, codemod=Codemod(rewrite="renamer:rewrite", remains=remains))
"""
HELPER = '"""Sums."""\n\n\ndef double(number):\n    return 2 * number\n'
MAIN = "from app._old import double\n\nprint(double(2))\n"
FILES = {"app/__init__.py": "", "app/_old.py": HELPER, "app/main.py": MAIN}
MOVED = {
    "app/_old.py": None,
    "app/_new.py": HELPER.encode(),
    "app/main.py": MAIN.replace("_old", "_new").encode(),
}


def test_one_commit_creates_edits_and_deletes(tmp_path):
    # The tests pass only while exactly one of the two files is there.
    check = "import os, app.main\nassert len({'_old.py', '_new.py'} & set(os.listdir('app'))) == 1\n"
    settings = f"[batch]\ntest_command = '{sys.executable} check.py'\nformat_command = 'cat'\n"
    root = make_repo(tmp_path, FILES | {"check.py": check})
    (tmp_path / "settings.toml").write_text(settings)
    plugin = Plugin(tmp_path, {"renamer.py": RENAMER}, {"sweeper.analyzers": {"move": "renamer:MOVE"}})
    assert plugin.sweeper("sweep").returncode == 0
    [row] = plugin.rows(
        "SELECT id, diff, b.check_passed FROM backlog b JOIN patches ON id = proposal_id WHERE kind = 'move'"
    )
    assert row["check_passed"], plugin.sweeper("show", row["id"]).stdout
    assert "--- /dev/null\n+++ b/app/_new.py\n@@ -0,0 +1,5 @@\n" in row["diff"]
    assert "--- a/app/_old.py\n+++ /dev/null\n@@ -1,5 +0,0 @@\n" in row["diff"]
    assert plugin.sweeper("approve", row["id"]).returncode == 0
    done = plugin.sweeper("batch", "--config", tmp_path / "settings.toml")
    assert done.returncode == 0, done.stderr
    assert "the test command succeeds" in done.stdout, done.stdout
    changes = run_git(root, "diff", "--name-status", "--no-renames", "HEAD", "sweeper/move-app")
    assert changes.split("\n") == ["A\tapp/_new.py", "D\tapp/_old.py", "M\tapp/main.py"]
    assert run_git(root, "show", "sweeper/move-app:app/_new.py") == HELPER.strip()
    assert (root / "app/_old.py").exists()
    assert not (root / "app/_new.py").exists()

    run_git(root, "merge", "--ff-only", "sweeper/move-app")
    assert plugin.sweeper("sweep").returncode == 0
    assert plugin.rows("SELECT status FROM proposals WHERE kind = 'move'") == [{"status": "gone"}]


def candidate_for(survey, paths, whole_file="app/_old.py"):
    site = survey.project.site(survey.project.modules[whole_file].first)
    plan = Plan(tuple(paths), 0, b"")
    return Candidate(kind="move", variant="", title="Move", why="", sites=(site,), lines_saved=0, plan=plan)


def faults(files, after, whole_file="app/_old.py", **settings):
    survey = survey_of(FILES | files, **settings)
    check = survey.check([candidate_for(survey, after, whole_file)], after)
    return "\n".join(f"{violation.rule}: {violation.evidence}" for violation in check.violations)


@pytest.mark.parametrize(
    ("files", "after", "fault"),
    [
        ({"app/other.py": "import app._old\n"}, {}, "7: app/other.py imports app/_old.py"),
        ({"app/other.py": "def f():\n    from . import _old\n"}, {}, "7: app/other.py imports app/_old.py"),
        (
            {},
            {"app/main.py": b"import app._old\n" + MOVED["app/main.py"]},
            "7: app/main.py imports app/_old.py",
        ),
        ({}, {"app/_new.py": b"def triple(): ...\n"}, "7: app/main.py would use app._new.double"),
        ({}, {"app/_new.py": b"def double(:\n"}, "7: app/_new.py no longer parses"),
        ({}, {"app/_new.py": b"def double(n): return twice(n)\n"}, "7: twice is used in app/_new.py"),
        ({}, {"app/_new.py": b"import app.main\ndef double(n): ...\n"}, "new import cycle"),
        ({}, {"app/_new.py": HELPER.encode() + b"A = 1\n"}, "4: production code grows"),
        ({"app/other.py": "print(1)\n"}, {"app/other.py": None}, "8: line 1 of app/other.py"),
        ({}, {"app/__init__.py": None}, "7: app/main.py would be left without its package"),
    ],
)
def test_the_rules_hold_for_new_and_deleted_files(files, after, fault):
    assert faults(files={}, after=MOVED) == ""
    assert fault in faults(files, MOVED | after)


def test_an_empty_file_shows_in_the_diff():
    diff = show_diff({"a.py": None, "b.py": (b"", b"")}, {"a.py": b"", "b.py": None})
    assert diff == "--- /dev/null\n+++ b/a.py\n@@ -0,0 +0,0 @@\n--- a/b.py\n+++ /dev/null\n@@ -0,0 +0,0 @@\n"
    assert [row for row in edited_lines(diff) if row["last_line"] >= row["first_line"]] == []


def test_a_deleted_files_lines_count_as_edited():
    diff = show_diff({"a.py": (b"A = 1\nB = 2\n", b"")}, {"a.py": None})
    assert list(edited_lines(diff)) == [{"path": "a.py", "first_line": 1, "last_line": 2}]


def test_deleting_a_public_module_needs_approval():
    survey = survey_of(FILES | {"app/spare.py": "print(1)\n"})
    check = survey.check([candidate_for(survey, ["app/spare.py"], "app/spare.py")], {"app/spare.py": None})
    assert (check.violations, check.public_names_lost) == ((), ("app/spare.py:app.spare",))


@pytest.mark.parametrize(
    "path",
    [
        *("../out.py", "/out.py", "app//x.py", ".git/x.py", "notes.txt", "app/main.py/x.py", "link/x.py"),
        *("app/broken.py", "app/kept/x.py", "app/frozen.py", "app/x_pb2.py"),
    ],
)
def test_a_file_is_created_only_in_a_free_and_editable_place(path):
    rule = {"number": 10, "text": "Frozen.", "protect": ["app/frozen.py"]}
    survey = survey_of(FILES | {"app/broken.py": "def (\n"}, paths={"protected": ["app/kept"]}, rules=[rule])
    (survey.snapshot.root / "link").symlink_to("app")
    assert not survey.examine(candidate_for(survey, ["app/deep/x.py"])).refutations
    candidate = candidate_for(survey, ["app/_old.py", path])
    assert survey.examine(candidate).refutations
    assert not survey.check([candidate], {"app/_old.py": b"", path: b""}).passed


def test_jurors_see_new_and_deleted_files(tmp_path, monkeypatch):
    (tmp_path / "renamer.py").write_text(RENAMER)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(registry.analyzers(), "move", __import__("renamer").MOVE)
    survey = survey_of(FILES)
    [finding] = [found for found in survey.analysis.findings if found.candidate.kind == "move"]
    workspace = Workspace.of(survey.snapshot)
    assert can_show(finding, workspace)
    shown = build_case(finding, workspace).whole
    assert "_new.py" in shown
    assert {"+def double(number):", "-def double(number):"} <= set(shown.split("\n")), shown


TWO_CREATORS = """
from sweeper_analyzers.analyzer import Analyzer, Codemod
from sweeper_analyzers.candidates import Candidate, Plan

def analyzer(kind, path):
    def find(project):
        site, plan = project.site(project.modules[path].first), Plan((path, "app/_new.py"), 0, path.encode())
        yield Candidate(kind=kind, variant="", title=path, why="", sites=(site,), lines_saved=0, plan=plan)
    return Analyzer(kind=kind, find=find, codemod=Codemod(rewrite="two:rewrite", remains=lambda *_: False))

def rewrite(orders, sources):
    old = sources[orders.decode()]
    return [old.deleted(), sources["app/_new.py"].with_content(old.content)]

ONE, TWO = analyzer("one", "app/_a.py"), analyzer("two", "app/_b.py")
"""


ONE_KIND = """
import dataclasses
ONE = dataclasses.replace(ONE, find=lambda project, finds=(ONE.find, analyzer("one", "app/_b.py").find): [
    candidate for find in finds for candidate in find(project)
])
TWO = dataclasses.replace(TWO, find=lambda project: [])
"""


@pytest.mark.parametrize(
    "module", [TWO_CREATORS, TWO_CREATORS + ONE_KIND], ids=["two branches", "one branch"]
)
def test_of_two_patches_that_create_one_file_the_second_waits(tmp_path, module):
    root = make_repo(tmp_path, {"app/__init__.py": "", "app/_a.py": "print(1)\n", "app/_b.py": "print(2)\n"})
    plugin = Plugin(tmp_path, {"two.py": module}, {"sweeper.analyzers": {"a": "two:ONE", "b": "two:TWO"}})
    assert plugin.sweeper("sweep").returncode == 0
    assert plugin.sweeper("approve", *(row["id"] for row in plugin.rows("FROM backlog"))).returncode == 0
    done = plugin.sweeper("batch")
    [branch] = run_git(root, "branch", "--list", "sweeper/*").split()
    assert run_git(root, "rev-list", "--count", f"HEAD..{branch}") == "1"
    assert "another cleanup, until that is merged" in done.stdout


@pytest.mark.parametrize("old", [b"A = 1\r\nB = 2\r\n", b"\xef\xbb\xbfA = 1\r\nB = 2\n", b"A = 1\nB = 2"])
def test_git_applies_the_diff_of_a_file_as_it_was_saved(old, tmp_path):
    new = old.replace(b"1", b"3")
    (tmp_path / "a.py").write_bytes(old)
    diff = show_diff({"a.py": (old, b"")}, {"a.py": new})
    subprocess.run(["git", "apply"], input=diff.encode(), cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "a.py").read_bytes() == new
    assert readable(diff) == "--- a/a.py\n+++ b/a.py\n@@ -1,2 +1,2 @@\n-A = 1\n+A = 3\n B = 2\n"
