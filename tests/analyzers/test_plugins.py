"""The analyzer that the manual shows, installed as the manual says."""

import json
import os
import re
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

from tests.support.repos import make_repo, run_git, write_files

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/analyzers.md").read_text("utf-8")


def block(first_line):
    return re.search(rf"```\w+\n({re.escape(first_line)}\n.*?)```", PAGE, re.DOTALL)[1]


def sweeper(tmp_path, module_text, *arguments):
    ((group, entries),) = tomllib.loads(block("# author-lines/pyproject.toml"))["project"][
        "entry-points"
    ].items()
    installed = {
        "author_lines.py": module_text,
        "author_lines-1.dist-info/METADATA": "Name: author-lines\nVersion: 1\n",
        "author_lines-1.dist-info/entry_points.txt": f"[{group}]\n"
        + "".join(f"{k} = {v}\n" for k, v in entries.items()),
    }
    write_files(tmp_path / "site", installed)
    return subprocess.run(
        [Path(sys.executable).with_name("sweeper"), *arguments],
        cwd=tmp_path / "repo",
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        capture_output=True,
        text=True,
    )


def test_the_documented_plugin_goes_from_the_backlog_to_a_branch(tmp_path):
    root = make_repo(tmp_path, {"run.py": '__author__ = "me"\nprint(1)\n'})
    plugin = block("# author_lines.py")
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
    assert runpy.run_path(str(ROOT / "scripts/analyzer_reference.py"))["fresh_page"]() == PAGE
