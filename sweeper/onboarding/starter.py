"""Writes the first configuration files. A file that is already there is never changed."""

import json
import os
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader

from sweeper.config.loading import repository_files, user_file
from sweeper.onboarding.guessing import PROVIDERS, guess_format_command, guess_roster, guess_test_command


def write_starter(root: Path, *, workflow: bool) -> Iterator[str]:
    """Yields a line about each file."""
    if existing := repository_files(root):
        yield f"Kept {existing[0]}"
    else:
        commands = {"test_command": guess_test_command(root), "format_command": guess_format_command(root)}
        yield _create(root / "sweeper.toml", _render("sweeper.toml", **commands))

    if user_file().exists():
        yield f"Kept {user_file()}"
    elif roster := guess_roster():
        yield _create(user_file(), _render("config.toml", **roster._asdict()))
        models = ", ".join([*roster.jurors, roster.judge])
        yield f"Sweeps will now send code to {models}, unless given --no-jury."
    else:
        yield "No provider key was found, so there is no jury and nothing leaves this machine."
        yield f"For a jury, run this again with any of these set: {', '.join(PROVIDERS)}"

    if workflow:
        text = (files("sweeper.onboarding") / "templates" / "github-actions.yml").read_text("utf-8")
        yield _create(root / ".github" / "workflows" / "sweeper.yml", text)
        yield "Before its first night, set the repository variable SWEEPER_SOURCE, as its comments explain."


def _render(name: str, **values: object) -> str:
    environment = Environment(
        loader=PackageLoader("sweeper.onboarding"), trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters["quoted"] = json.dumps
    return environment.get_template(f"{name}.jinja").render(values)


def _create(path: Path, text: str) -> str:
    if os.path.lexists(path):
        return f"Kept {path}"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    return f"Wrote {path}"
