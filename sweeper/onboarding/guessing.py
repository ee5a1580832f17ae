"""What a repository's files and the environment suggest for a first configuration."""

import os
import re
import shutil
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

_PROJECT_FILES = ("pyproject.toml", "setup.cfg", "tox.ini", "requirements*.txt", ".pre-commit-config.yaml")
_PANEL_SIZE = 3


class Provider(NamedTuple):
    jurors: tuple[str, ...]
    judge: str | None


PROVIDERS = {
    "ANTHROPIC_API_KEY": Provider(
        ("anthropic/claude-sonnet-5-5", "anthropic/claude-haiku-5-5", "anthropic/claude-sonnet-4-6"),
        "anthropic/claude-opus-5-5",
    ),
    "OPENAI_API_KEY": Provider(
        ("openai/gpt-6.1-terra", "openai/gpt-6-luna", "openai/gpt-5.4-mini"), "openai/gpt-6.2-sol"
    ),
    "GEMINI_API_KEY": Provider(
        ("gemini/gemini-flash-latest", "gemini/gemini-flash-lite-latest"), "gemini/gemini-pro-latest"
    ),
    "MISTRAL_API_KEY": Provider(("mistral/mistral-small-latest",), "mistral/mistral-large-latest"),
    # No budget can hold xAI's reasoning models, which leaves one.
    "XAI_API_KEY": Provider(("xai/grok-4.20-non-reasoning",), None),
    "DEEPSEEK_API_KEY": Provider(("deepseek/deepseek-flash",), "deepseek/deepseek-v4-pro"),
}


def guess_roster() -> Provider | None:
    """Choose jurors from as many providers as have a key, and a judge that is none of them."""
    found = [provider for key, provider in PROVIDERS.items() if os.environ.get(key, "").strip()]
    if not found:
        return None
    in_turn = (provider.jurors[turn : turn + 1] for turn in range(_PANEL_SIZE) for provider in found)
    # Best from a provider that has no juror.
    judges = (provider.judge for provider in (*found[_PANEL_SIZE:], *found) if provider.judge)
    return Provider(tuple(islice(chain.from_iterable(in_turn), _PANEL_SIZE)), next(judges, None))


def guess_test_command(root: Path) -> str | None:
    if _has(root, "pytest.ini", "conftest.py", "test*/conftest.py") or _mentions(root, rb"\bpytest\b"):
        return "python -m pytest"
    if _has(root, "manage.py"):
        return "python manage.py test"
    if _has(root, "tests/runtests.py"):
        return "python tests/runtests.py"
    return "python -m pytest" if _has(root, "test_*.py", "test*/test_*.py", "*/test*/test_*.py") else None


def guess_format_command(root: Path) -> str | None:
    """Choose a formatter that is installed, as one that cannot run stops `batch`."""
    if _mentions(root, rb"\[tool\.ruff\.format\]|id: *ruff-format"):
        return shutil.which("ruff") and "ruff format"
    return shutil.which("black") and "black -q" if _mentions(root, rb"\[tool\.black\]|id: *black\b") else None


def _has(root: Path, *patterns: str) -> bool:
    return any(any(root.glob(pattern)) for pattern in patterns)


def _mentions(root: Path, pattern: bytes) -> bool:
    paths = (path for name in _PROJECT_FILES for path in root.glob(name) if path.is_file())
    return any(re.search(pattern, path.read_bytes()) for path in paths)
