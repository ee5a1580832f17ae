"""Writes the first configuration files. Nothing that is already in one is changed."""

import json
import os
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader

from sweeper.config.consent import allow, is_allowed, withdraw
from sweeper.config.files import read_text
from sweeper.config.loading import repository_files, user_file, user_settings
from sweeper.errors import SweeperError
from sweeper.onboarding.application import application_sign
from sweeper.onboarding.checks import guess_check_commands
from sweeper.onboarding.guessing import PROVIDERS, guess_format_command, guess_roster, guess_test_command


def write_starter(root: Path, *, workflow: bool, jury: bool | None) -> Iterator[str]:
    """Yields a line about each step. `jury` gives or withdraws consent, and None leaves it as it is."""
    if existing := repository_files(root):
        yield f"Kept {existing[0]}"
    else:
        commands = {"test_command": guess_test_command(root), "format_command": guess_format_command(root)}
        checks = guess_check_commands(root)
        sign = application_sign(root)
        is_application = bool(sign and sign.is_sure)
        yield _create(
            root / "sweeper.toml",
            _render("sweeper.toml", application=is_application, checks=checks, **commands),
        )
        if sign and sign.is_sure:
            yield f"Set application = true, as {sign.reason}. Make it false if other code imports this code."
        elif sign:
            yield f"As {sign.reason}, consider application = true: it is right if no other code imports it."
        for check in checks:
            state = "Each branch must pass" if check.is_installed else "Not installed, so commented out:"
            yield f"{state} `{check.command}`"

    if jury is False:
        withdraw(root)
    if jury:
        yield from _allow_jury(root)
    elif not is_allowed(root):
        yield "No model may see this repository's code. To allow a jury, run `sweeper init --jury`."

    if workflow:
        text = (files("sweeper.onboarding") / "templates" / "github-actions.yml").read_text("utf-8")
        yield _create(root / ".github" / "workflows" / "sweeper.yml", text)
        yield "Before its first night, set the repository variable SWEEPER_SOURCE, as its comments explain."


def _allow_jury(root: Path) -> Iterator[str]:
    if not user_settings().seats:
        yield _write_roster()
    allow(root)
    models = ", ".join(dict.fromkeys(seat.model for seat in user_settings().seats))
    yield f"Code from {root} will now be sent to {models}. `sweeper init --no-jury` withdraws this."


def _write_roster() -> str:
    """Add a jury, chosen by the provider keys found, to the user's file. Returns what to tell them."""
    roster = guess_roster()
    if roster is None:
        raise SweeperError(
            f"No provider key was found. Set any of {', '.join(PROVIDERS)},"
            f" or list [[jurors]] in {user_file()}"
        )
    text = _render("config.toml", **roster._asdict())
    if not user_file().exists():
        return _create(user_file(), text)
    user_file().write_text(f"{read_text(user_file())}\n{text}", "utf-8")
    return f"Added a jury to {user_file()}"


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
