"""`sweeper skill`."""

from importlib.resources import files
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from sweeper.cli.terminal import printable
from sweeper.errors import SweeperError

_FOLDERS = (".claude/skills", ".agents/skills")


def skill(
    install: Annotated[
        bool,
        typer.Option("--install", help="Write it to .claude/skills and .agents/skills in the repository."),
    ] = False,
    folder: Annotated[
        Path | None,
        typer.Option("--to", metavar="FOLDER", help="Install it in this folder of skills instead."),
    ] = None,
) -> None:
    """Print or install the Agent Skill, which teaches Sweeper to a coding agent.

    \b
    Examples:
      sweeper skill --install
      sweeper skill --to ~/.claude/skills
    """
    from sweeper.repo.root import find_root

    text = files("sweeper").joinpath("skills/sweeper/SKILL.md").read_text(encoding="utf-8")
    if folder:
        places = [folder.expanduser() / "sweeper" / "SKILL.md"]
    elif install:
        root = find_root(Path.cwd())
        places = [root / name / "sweeper" / "SKILL.md" for name in _FOLDERS]
        # The repository may have committed a link, to have some other file overwritten.
        if outside := next((place for place in places if not place.resolve().is_relative_to(root)), None):
            raise SweeperError(f"{outside} leads out of the repository. Name the place with --to.")
    else:
        print(text, end="")
        return
    for place in dict.fromkeys(place.resolve() for place in places):
        place.parent.mkdir(parents=True, exist_ok=True)
        kept = ""
        if place.exists() and place.read_bytes() != text.encode():
            backups = (place.with_name(f"SKILL.md.{number}.bak") for number in count(1))
            backup = next(backup for backup in backups if not backup.exists())
            place.rename(backup)
            kept = f" The one that was there is now {backup.name}."
        place.write_bytes(text.encode())
        print(printable(f"Installed {place}.{kept}"))
