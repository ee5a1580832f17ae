"""Settings for cleanup branches and their pull requests."""

from sweeper.config.section import Section


class BatchSettings(Section):
    test_command: str | None = None
    """Runs in a throw-away worktree, before and after each batch."""


class ForgeSettings(Section):
    pass
