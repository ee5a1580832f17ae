"""Finding the lint, format and type checks that a repository already holds itself to."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_SETTINGS_FILES = ("pyproject.toml", "setup.cfg", "tox.ini")
_SCRIPT_FILES = (
    ".github/workflows/*.y*ml",
    ".gitea/workflows/*.y*ml",
    ".gitlab-ci.yml",
    "Makefile",
    "Taskfile.yml",
    "justfile",
    "tox.ini",
)
_HOOKS_FILE = ".pre-commit-config.yaml"
_ENVIRONMENTS = (".venv", "venv")
_LINE_START = r"^[ \t]*@?(?:- )?(?:run: )?(?:(?:uv|poetry|pdm|pipenv) run (?:--\S+ )*|uvx |python3? -m )?"
# Plain words only: a variable or a pipe needs the script around it.
_ARGUMENTS = r"((?: +[\w./=,:-]+)*) *$"
_REWRITES = re.compile(r"--(?:fix|unsafe-fixes|exit-zero|install-types|watch)\b")


class _Tool(NamedTuple):
    start: str
    """The words that every command of it starts with."""
    arguments: str
    """Its usual arguments, where no script shows the project's own."""
    hook: str
    """The id of its pre-commit hook, as a pattern."""
    section: str
    """The heading of its settings, as a pattern."""
    files: tuple[str, ...] = ()
    needs: str = ""
    """The option without which it formats, rather than checks."""


_TOOLS = (
    _Tool("ruff check", "", "ruff(-check)?", r"tool\.ruff\b", ("ruff.toml", ".ruff.toml")),
    _Tool("ruff format", "--check", "ruff-format", r"tool\.ruff\.format\]", needs="--check"),
    _Tool("black", "--check .", "black", r"tool\.black\]", needs="--check"),
    _Tool("isort", "--check .", "isort", r"(tool[.:])?isort\]", (".isort.cfg",), needs="--check"),
    _Tool("flake8", "", "flake8", r"flake8\]", (".flake8",)),
    _Tool("mypy", ".", "mypy", r"(tool\.)?mypy\]", ("mypy.ini", ".mypy.ini")),
    _Tool("basedpyright", "", "basedpyright", r"tool\.basedpyright\]"),
    _Tool("pyright", "", "pyright", r"tool\.pyright\]", ("pyrightconfig.json",)),
)


class FoundCheck(NamedTuple):
    command: str
    is_installed: bool


def guess_check_commands(root: Path) -> list[FoundCheck]:
    """Return the repository's checks, quick ones first, with the arguments that its own scripts give them."""
    hooks, settings, scripts = (
        _text(root, *names) for names in ([_HOOKS_FILE], _SETTINGS_FILES, _SCRIPT_FILES)
    )
    pre_commit = _located(root, "pre-commit run --all-files") if hooks else None
    found = []
    for tool in _TOOLS:
        is_hook = re.search(rf"^[ -]*id: *{tool.hook}\s*(#.*)?$", hooks, re.MULTILINE)
        if is_hook and pre_commit and pre_commit.is_installed:
            continue
        scripted = next(_scripted_arguments(tool, scripts), None)
        has_section = re.search(rf"^\[{tool.section}", settings, re.MULTILINE)
        if is_hook or has_section or scripted is not None or _has_file(root, tool):
            usual = tool.arguments
            if tool.start == "mypy" and re.search(
                r"^(files|packages|modules) *=", _mypy_settings(root), re.M
            ):
                usual = ""
            found.append(_located(root, f"{tool.start} {usual if scripted is None else scripted}".strip()))
    return [*found, pre_commit] if pre_commit else found


def _has_file(root: Path, tool: _Tool) -> bool:
    return any((root / name).is_file() for name in tool.files)


def _mypy_settings(root: Path) -> str:
    text = _text(root, "mypy.ini", ".mypy.ini", *_SETTINGS_FILES)
    section = re.search(r"^\[(?:tool\.)?mypy\](.*?)(?=^\[|\Z)", text, re.MULTILINE | re.DOTALL)
    return section[1] if section else ""


def _scripted_arguments(tool: _Tool, scripts: str) -> Iterator[str]:
    """Yield the arguments of each line of CI or a task runner that has the tool check the code."""
    for line in re.finditer(_LINE_START + tool.start + _ARGUMENTS, scripts, re.MULTILINE):
        arguments = line[1].strip()
        # A name alone on its line may be one in a list of packages.
        is_command = arguments or "run" in line[0] or " " in tool.start
        if is_command and tool.needs in arguments and not _REWRITES.search(arguments):
            yield arguments


def _located(root: Path, command: str) -> FoundCheck:
    """Prefer the program of the project's own environment, which has its plug-ins and its release."""
    program = command.split()[0]
    for environment in _ENVIRONMENTS:
        if (root / environment / "pyvenv.cfg").is_file() and (root / environment / "bin" / program).is_file():
            return FoundCheck(f"{environment}/bin/{command}", True)
    return FoundCheck(command, bool(shutil.which(program)))


def _text(root: Path, *patterns: str) -> str:
    paths = (path for pattern in patterns for path in sorted(root.glob(pattern)) if path.is_file())
    return "\n".join(path.read_text("utf-8-sig", errors="replace") for path in paths)
