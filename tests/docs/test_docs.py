"""The manual is run, against a small swept repository.

- In a `sh` block, each `sweeper` line must succeed. `ID` stands for a real proposal.
- A `sql` block must run.
- A `toml` block must be valid settings, unless it has `[project]` or its first line names another file.
- Anywhere else, such as a `bash` block for what needs a model or a forge, the command and options must exist.
"""

import re
import shlex
import shutil
from itertools import takewhile
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from typer.main import get_command
from typer.testing import CliRunner

from scripts import settings_reference
from sweeper.cli import app
from sweeper.config.loading import load_settings
from sweeper.errors import ExitCode
from sweeper.progress import Progress
from tests.support.repos import make_repo
from tests.support.sample import SAMPLE

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
GROUP = get_command(app)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def tokens_of(page):
    tokens = MarkdownIt().enable("table").parse(page.read_text("utf-8"))
    return [each for token in tokens for each in (token, *(token.children or ()))]


def commands_in(script):
    for line in script.replace("\\\n", " ").splitlines():
        if found := re.match(r"\s*sweeper (.*)", line):
            yield found[1]


def run(*arguments):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, f"sweeper {shlex.join(arguments)}\n{result.output}"
    return result.stdout


def unknown_words(command):
    name, *rest = re.split(r" [|&]", command)[0].split()
    if name.isupper():
        return []
    known = GROUP if name.startswith("-") else GROUP.commands.get(name)
    if known is None:
        return [name]
    options = {
        "--help",
        *(flag for option in known.params for flag in (*option.opts, *option.secondary_opts)),
    }
    unquoted = re.sub(r"""(["']).*?\1|#.*""", "", " ".join([name, *rest]))
    return [flag for flag in re.findall(r"(?<![\w-])--[a-z][a-z-]*", unquoted) if flag not in options]


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    root = make_repo(tmp_path_factory.mktemp("docs"), SAMPLE)
    run("sweep", str(root))
    return root


@each_page
def test_what_a_page_shows_runs(page, swept, tmp_path, monkeypatch):
    root = shutil.copytree(swept, tmp_path / "repo")
    monkeypatch.chdir(root)
    best = run("sql", "--format", "csv", "SELECT id FROM backlog WHERE rank = 1").split()[1]
    for block in (token for token in tokens_of(page) if token.type == "fence"):
        if block.info == "sh":
            for command in commands_in(block.content):
                words = takewhile(
                    lambda word: word not in ("|", ">", ">>"), shlex.split(command, comments=True)
                )
                run(*(best if word == "ID" else word for word in words))
        elif block.info == "sql":
            run("sql", "--", block.content)
        elif block.info == "toml" and "[project" not in block.content:
            named = re.match(r"# \S*?([\w.-]+\.toml)\b", block.content)
            if not named or named[1] in ("sweeper.toml", "config.toml", "pyproject.toml"):
                (tmp_path / "shown.toml").write_text(block.content, "utf-8")
                load_settings(root, tmp_path / "shown.toml", Progress())


@each_page
def test_a_page_names_only_real_commands_and_options(page):
    code = [token for token in tokens_of(page) if token.type == "code_inline" or token.info in ("sh", "bash")]
    for command in (command for token in code for command in commands_in(token.content)):
        assert unknown_words(command) == [], f"sweeper {command}"


@each_page
def test_links_lead_somewhere(page):
    targets = (token.attrs.get("href") or token.attrs.get("src") for token in tokens_of(page))
    local = [target.partition("#")[0] for target in targets if target and "://" not in target]
    assert [target for target in local if not (page.parent / target).exists()] == []


@each_page
def test_a_name_that_links_to_a_module_is_defined_there(page):
    for name, target in re.findall(r"\[`([\w.]+)`\]\(([^)]+\.py)\)", page.read_text("utf-8")):
        if not name.endswith(".py"):
            source = (page.parent / target).read_text("utf-8")
            assert re.search(rf"\b(def|class) {name.rpartition('.')[2]}\b", source), f"{name} in {target}"


@pytest.mark.parametrize("name", GROUP.commands)
def test_each_command_is_in_the_manual_and_has_examples(name):
    assert f"`{name}`" in (ROOT / "docs" / "commands.md").read_text("utf-8")
    examples = list(commands_in(run(name, "--help").partition("Examples:")[2].partition("\n\n")[0]))
    assert examples
    assert [word for example in examples for word in unknown_words(example)] == []


def test_a_wrong_command_or_option_would_be_noticed():
    assert unknown_words("swep .") == ["swep"]
    assert unknown_words("sweep --no-jury --quick") == ["--quick"]


def test_each_exit_code_is_in_the_manual():
    listed = re.findall(r"(?m)^\| (\d+) \|", (ROOT / "docs" / "commands.md").read_text("utf-8"))
    assert list(map(int, listed)) == list(ExitCode)


def test_the_settings_reference_is_fresh_and_whole():
    page = settings_reference.PAGE.read_text("utf-8")
    assert page == settings_reference.fresh_page(), "run scripts/settings_reference.py"
    assert re.findall(r"(?m)^\| (`\w+`) \|.*\|  \|$", page) == [], "give these settings a docstring"
