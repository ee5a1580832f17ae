"""The analyzer that the manual shows, installed as the manual says."""

import json
import re
import runpy
import tomllib
from pathlib import Path

import pytest

from tests.support.plugins import Plugin
from tests.support.repos import make_repo, run_git, write_files

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/plugins.md").read_text("utf-8")


def block(first_line):
    return re.search(rf"```\w+\n({re.escape(first_line)}\n.*?)```", PAGE, re.DOTALL)[1]


def documented(tmp_path, module=None):
    project = tomllib.loads(block("# spare-pass/pyproject.toml"))["project"]
    files = {
        "spare_pass.py": module or block("# spare_pass.py"),
        "spare_pass.toml": block("# spare_pass.toml"),
    }
    return Plugin(tmp_path, files, project["entry-points"])


def sweeper(tmp_path, module_text, *arguments):
    entries = {"sweeper.analyzers": {"author-line": "author_lines:AUTHOR_LINES"}}
    return Plugin(tmp_path, {"author_lines.py": module_text}, entries).sweeper(*arguments)


GREET = "def greet():\n    print({})\n    pass\n\n\ngreet()\n"


def test_the_documented_guide_passes_and_can_fail(tmp_path):
    (tmp_path / "repo").mkdir()
    done = documented(tmp_path).run("python", "-m", "sweeper.guides", "spare-pass")
    assert (done.returncode, done.stdout) == (0, "3 of 3 examples pass.\n"), done.stderr
    deaf = block("# spare_pass.py").replace("options.in_tests or", "True or")
    done = documented(tmp_path, deaf).run("python", "-m", "sweeper.guides", "spare-pass")
    assert done.returncode == 1
    assert "Tests are switched off" in done.stdout


def test_the_documented_plugin_goes_from_its_fact_to_a_branch(tmp_path):
    files = {
        "one.py": GREET.format(1),
        "two.py": GREET.format(2),
        "tests/test_run.py": "def test_run():\n    assert True\n    pass\n",
        "sweeper.toml": block("# your-repository/sweeper.toml"),
    }
    root, plugin = make_repo(tmp_path, files), documented(tmp_path)
    assert plugin.sweeper("sweep").returncode == 0
    rows = plugin.rows("SELECT home, category, status FROM backlog WHERE kind = 'spare-pass' ORDER BY home")
    assert rows == [
        {"home": home, "category": "simplification", "status": "ready"} for home in ("one.py", "two.py")
    ]
    assert plugin.sweeper("export", "sarif", "--output", tmp_path / "out.sarif").returncode == 0
    assert "A pass statement beside" in (tmp_path / "out.sarif").read_text()
    assert "Remove spare pass statements in" in plugin.sweeper("batch").stdout
    assert "pass" not in run_git(root, "show", "sweeper/spare-pass:one.py")


def test_a_declared_category_brings_its_rules(tmp_path):
    make_repo(tmp_path, {"one.py": GREET.format(1)})
    module = block("# spare_pass.py")
    for declared, expected in (
        ("Category.DELETION, removes_public_names=True", ("deletion", "open", "public-name")),
        ("Category.CONSOLIDATION", ("consolidation", "refuted")),
    ):
        plugin = documented(tmp_path, module.replace("Category.SIMPLIFICATION", declared))
        assert plugin.sweeper("sweep").returncode == 0
        [row] = plugin.rows("SELECT category, status, held_by FROM proposals")
        assert tuple(row.values())[: len(expected)] == expected
    assert plugin.rows("SELECT rule FROM gate_refutations") == [{"rule": 1}]


def test_a_fact_that_fails_costs_only_its_own_analyzer_that_night(tmp_path):
    root = make_repo(tmp_path, {"one.py": GREET.format(1)})
    assert documented(tmp_path).sweeper("sweep").returncode == 0
    write_files(root, {"two.py": "import os\nprint(2)\n"})
    plugin = documented(tmp_path, block("# spare_pass.py").replace("return sorted(", "return str("))
    done = plugin.sweeper("sweep")
    assert done.returncode == 0
    assert "spare-pass is left out, as it failed on one.py" in done.stderr
    assert {row["kind"] for row in plugin.rows("FROM backlog")} == {"spare-pass", "unused-import"}


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("spare-pass]\nin_test = true", "no setting 'in_test'"),
        ("spare-pass]\nin_tests = 3", "Expected `bool`"),
        ("other]\nin_tests = true", "analysis.options.other"),
    ],
)
def test_a_mistake_in_a_plugins_settings_is_named(tmp_path, table, cause):
    make_repo(tmp_path, {"one.py": "print(1)\n", "sweeper.toml": f"[analysis.options.{table}\n"})
    done = documented(tmp_path).sweeper("sweep")
    assert done.returncode == 1
    assert cause in done.stderr


AS_DOCUMENTED_IN_0_3_0 = """
# author_lines.py
from sweeper_analyzers.analyzer import Analyzer, Codemod
from sweeper_analyzers.candidates import Candidate, Plan
from sweeper_analyzers.rewriting.removal import remove_definitions

NAME = "__author__"


def find(project):
    for module in project.reportable_modules():
        for index in module.facts.find(NAME):
            yield Candidate(
                kind="author-line",
                variant="variable",
                title=f"Remove {NAME} from {module.file_name}",
                why="git knows who wrote the file.",
                sites=(project.site(module.first + index),),
                lines_saved=1,
                plan=Plan(paths=(module.path,), lines_fewer=1, orders=b""),
            )


def rewrite(orders, sources):
    return [remove_definitions(source, source.facts.find(NAME)) for source in sources.values()]


def remains(candidate, before, after):
    return any(after[site.path].find(NAME) for site in candidate.sites)


AUTHOR_LINES = Analyzer(
    kind="author-line", find=find, codemod=Codemod(rewrite="author_lines:rewrite", remains=remains)
)
"""


def test_a_plugin_that_declares_nothing_goes_from_the_backlog_to_a_branch(tmp_path):
    root = make_repo(tmp_path, {"run.py": '__author__ = "me"\nprint(1)\n'})
    plugin = AS_DOCUMENTED_IN_0_3_0
    assert sweeper(tmp_path, plugin, "sweep").returncode == 0
    done = sweeper(tmp_path, plugin, "sql", "--format", "json", "SELECT id, kind, status FROM backlog")
    [row] = json.loads(done.stdout)
    assert (row["kind"], row["status"]) == ("author-line", "open")
    assert sweeper(tmp_path, plugin, "approve", row["id"]).returncode == 0
    assert sweeper(tmp_path, plugin, "batch").returncode == 0
    assert run_git(root, "show", "sweeper/author-line-run:run.py") == "print(1)"


SHORTENING = """
from sweeper_analyzers.analyzer import Analyzer, Codemod
from sweeper_analyzers.candidates import Candidate, Plan, Site

def find(project):
    site, plan = Site("run.py", 1, 2, ""), Plan(("run.py",), 1, b"")
    yield Candidate(kind="long", variant="", title="Cut", why="", sites=(site,), lines_saved=1, plan=plan)

def rewrite(orders, sources):
    source = sources["run.py"]
    return [source.edited([source.replace_lines(1, 2, ["print({})"])])]

def remains(candidate, before, after):
    return after["run.py"].is_script

codemod = Codemod(rewrite="author_lines:rewrite", remains=remains)
AUTHOR_LINES = Analyzer(kind="long", find=find, codemod=codemod)
"""


def test_an_edited_plugin_makes_its_patch_anew(tmp_path):
    make_repo(tmp_path, {"run.py": "print(1)\nprint(2)\nLAST = 3\n"})
    for number in (12, 345):
        plugin = SHORTENING.format(number)
        assert sweeper(tmp_path, plugin, "sweep").returncode == 0
        done = sweeper(tmp_path, plugin, "sql", "--format", "json", "SELECT diff FROM patches")
        assert f"+print({number})" in done.stdout


def test_a_broken_plugin_is_named_in_one_line(tmp_path):
    make_repo(tmp_path, {"run.py": "print(1)\n"})
    done = sweeper(tmp_path, "import missing_dependency\n", "sweep")
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert "author_lines:AUTHOR_LINES" in line
    assert "missing_dependency" in line


def test_the_reference_page_is_fresh():
    assert runpy.run_path(str(ROOT / "scripts/analyzer_reference.py"))["fresh_page"]() == (
        ROOT / "docs/analyzers.md"
    ).read_text("utf-8")
