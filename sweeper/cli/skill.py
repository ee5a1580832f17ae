"""`sweeper skill`."""

from importlib.resources import files


def skill() -> None:
    """Print the Agent Skill, which teaches Sweeper to a coding agent.

    \b
    Examples:
      sweeper skill > .claude/skills/sweeper/SKILL.md
    """
    print(files("sweeper").joinpath("skills/sweeper/SKILL.md").read_text(encoding="utf-8"), end="")
