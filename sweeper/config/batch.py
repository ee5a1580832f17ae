"""Settings for cleanup branches and their pull requests."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from sweeper.config.section import Section

ForgeKind = Literal["github", "gitea", "forgejo", "gitlab"]


def _as_typed(command: str) -> str:
    if "\N{NO-BREAK SPACE}" in command:
        raise ValueError("it has a no-break space, which a shell takes for a letter. Retype its spaces.")
    return command


def _not_blank(command: str) -> str:
    if not command.strip():
        raise ValueError("an empty command would check nothing.")
    return command


def _variable_name(name: str) -> str:
    if not name.isidentifier():
        raise ValueError("give each variable's name alone, such as DATABASE_URL.")
    return name


_Command = Annotated[str, AfterValidator(_as_typed)]
_Check = Annotated[_Command, AfterValidator(_not_blank)]


class BatchSettings(Section):
    test_command: _Command | None = None
    """A shell command that runs in a throw-away checkout, first on HEAD and then on each branch."""
    check_commands: tuple[_Check, ...] = ()
    """Lint, format and type checks, run in the same way. No branch may add a complaint to HEAD's."""
    test_timeout: float = Field(default=1800, gt=0)
    """Seconds allowed for one run of a test, check or format command."""
    format_command: _Command | None = None
    """Formats in place the files named after it, such as `ruff format`. Only changed lines are kept."""
    pass_env: tuple[Annotated[str, AfterValidator(_variable_name)], ...] = ()
    """More variables for those commands. A repository's own file cannot set this."""
    sign: bool | None = None
    """Whether to sign commits with git's signing key. By default, as git's `commit.gpgSign` says."""
    sign_off: bool = False
    """Add a `Signed-off-by` trailer with git's `user.name` and `user.email` to each commit."""
    max_branches: int = Field(default=5, ge=1)
    """The most new branches in one run. `--all` lifts it."""
    max_proposals: int = Field(default=20, ge=1)
    """The most proposals in one branch."""
    max_lines: int = Field(default=400, ge=1)
    """The most lines that one branch saves. A larger proposal gets a branch to itself."""
    min_lines: int = Field(default=5, ge=0)
    """A branch that saves fewer lines joins another, or waits while more can join it. `--all` lifts this."""
    max_open_prs: int = Field(default=5, ge=1)
    """The most pull requests open at once, with or without `--all`."""
    drafts: bool = False
    """Also offer the patches that await approval, as draft pull requests."""
    max_open_drafts: int = Field(default=3, ge=1)
    """The most drafts open at once. They do not count towards `max_open_prs`."""


class ForgeSettings(Section):
    remote: str = "origin"
    """The git remote that branches are pushed to."""
    base: str | None = None
    """The branch that pull requests target. By default the current one, or else the remote's default."""
    kind: ForgeKind | None = None
    """Which forge a self-hosted server is."""
    url: str | None = Field(default=None, pattern=r"^https?://[^/@\s]+(/\S*)?$")
    """The forge's web address, where the remote's address does not show it."""
    repository: str | None = None
    """`owner/name`, where the remote's address does not show it."""
    token_env: str | None = None
    """The environment variable that holds the token, where it is not the forge's usual one."""
