import pytest

from sweeper.config.analysis import PathSettings
from sweeper.jury.quotes import is_quoted
from sweeper.jury.workspace import Lookup, Workspace
from sweeper.repo.snapshot import take_snapshot
from tests.support.repos import commit_all, make_repo, run_git, write_files

CODE = 'class Shop:\n    def total(self):\n        if self:\n            return subtotal\n\nPASSWORD = "{}"\n'


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workspace")
    (folder / "outside.py").write_text("HIDDEN = 1\n")
    files = {
        "app/shop.py": CODE.format("HIDDEN-old"),
        "private/plans.py": "HIDDEN = 2\n",
        "secrets.yaml": "plain: HIDDEN\n",
        "Makefile/.env": "PLAIN=HIDDEN\n",
    }
    root = make_repo(folder, files)
    (root / "app/link.py").symlink_to(folder / "outside.py")
    (root / "app/alias.py").symlink_to("../private/plans.py")
    run_git(root, "rm", "-rq", "Makefile")
    write_files(root, {"app/shop.py": CODE.format("HIDDEN-new"), "Makefile": "all:\n"})
    commit_all(root, "Rotate the password")
    return root


@pytest.fixture(scope="module")
def look(repo):
    workspace = Workspace.of(take_snapshot(repo, PathSettings(exclude=("private/",))))
    return lambda tool, argument: workspace.run(Lookup(tool=tool, argument=argument))


@pytest.mark.parametrize(
    ("tool", "argument", "result"),
    [
        ("read", "app/shop.py:2-3", "2|     def total(self):\n3|         if self:"),
        ("read", "app/shop.py:90-99", "The file has 6 lines."),
        ("grep", "total(", "app/shop.py:2| def total(self):"),
        ("references", "Shop.total", "app/shop.py:2| def total(self):"),
        ("find", "*.py", "app/shop.py"),
        ("list", ".", "Makefile\napp/"),
        ("list", "app/", "shop.py"),
    ],
)
def test_each_tool_answers(look, tool, argument, result):
    assert look(tool, argument) == result


def test_history_is_shown_masked(look):
    newest, oldest = look("log", "app/shop.py").split("\n")
    assert newest.endswith("Rotate the password")
    assert '-PASSWORD = "<masked>"\n+PASSWORD = "<masked>"' in look("diff", "app/shop.py")
    assert "+class Shop:" in look("diff", f"{oldest.split()[0]} app/shop.py")


def test_a_change_far_below_a_telling_name_is_masked(tmp_path):
    code = "import os\n\n\nclass Shop:\n    api_keys = [\n" + "        None,\n" * 9 + '        "{}",\n    ]\n'
    root = make_repo(tmp_path, {"a.py": code.format("swordfish")})
    write_files(root, {"a.py": code.format("marlin")})
    commit_all(root, "Rotate")
    shown = Workspace.of(take_snapshot(root, PathSettings())).run(Lookup(tool="diff", argument="a.py"))
    changed = '-        "<masked>",\n+        "<masked>",\n     ]'
    assert shown.endswith("+++ b/a.py\n@@ line 12\n" + "         None,\n" * 3 + changed)


@pytest.mark.parametrize("tool", ["read", "grep", "references", "find", "list", "log", "diff"])
def test_no_argument_reaches_what_is_hidden(repo, look, tool):
    blob = run_git(repo, "rev-parse", "HEAD:secrets.yaml")
    arguments = [
        "private/plans.py",
        "private",
        "secrets.yaml",
        "app/link.py",
        "app/alias.py",
        "../outside.py",
    ]
    arguments += [str(repo.parent / "outside.py"), "HIDDEN", "*", ".", "", "--all", "Makefile", "app/shop.py"]
    for argument in [*arguments, f"{blob} app/shop.py"]:
        result = look(tool, argument)
        assert not any(word in result for word in ("HIDDEN", "plans.py", "secrets.yaml", ".env")), argument


def test_a_long_result_is_cut_and_says_so():
    result = Workspace({"a.py": "x = 1\n" * 5000}).run(Lookup(tool="grep", argument="x"))
    assert result.endswith("a.py:30| x = 1\n(4970 more lines not shown)")


def test_a_long_read_says_where_it_stopped():
    workspace = Workspace({"a.py": "x = 1\n\n" * 400})
    result = workspace.run(Lookup(tool="read", argument="a.py:1-500"))
    assert result.endswith("299| x = 1\n(Stopped at line 299 of 800. For more, read a.py:301-499)")


def test_diff_shows_the_working_tree_masked(tmp_path):
    root = make_repo(tmp_path, {"a.py": CODE.format("HIDDEN-old"), "same.py": "x = 1\r\n"})
    write_files(root, {"a.py": CODE.format("HIDDEN-new").replace("subtotal", "0"), "new.py": "y = 2\n"})
    workspace = Workspace.of(take_snapshot(root, PathSettings()))
    edited, new, same = (
        workspace.run(Lookup(tool="diff", argument=f"{name}.py")) for name in ("a", "new", "same")
    )
    assert edited.startswith("Uncommitted changes:") and "HIDDEN" not in edited
    assert "-            return subtotal\n+            return 0" in edited
    assert new.endswith("+y = 2")
    assert "Uncommitted" not in same and "+x = 1" in same


def test_a_line_knows_its_class_and_function():
    assert Workspace({"a.py": CODE}).enclosing("a.py", 4) == ["class Shop:", "def total(self):"]


@pytest.mark.parametrize(
    ("quote", "real"),
    [
        ("return subtotal", True),
        ("`return  subtotal`", True),
        ("- return subtotal", True),
        ("def total(self): ... return subtotal", True),
        ("def total(self): if self:", True),
        ("x=1", True),
        ("return total", False),
        ("return subtotal\nreturn 0", False),
        ("self", False),
        ("...", False),
        ("", False),
    ],
)
def test_quotes_are_checked_against_what_was_shown(quote, real):
    assert is_quoted(quote, "2| def total(self):\n3|     if self:\n-  return subtotal\n+x = 1") is real
