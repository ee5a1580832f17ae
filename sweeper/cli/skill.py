"""`sweeper skill`."""

from importlib.resources import files


def skill() -> None:
    """Print the Agent Skill that teaches a coding agent to use Sweeper.

    \b
    Examples:
      sweeper skill > .claude/skills/sweeper/SKILL.md
    """
    print(files("sweeper").joinpath("skills/sweeper/SKILL.md").read_text(encoding="utf-8"), end="")
