"""`sweeper init` and `sweeper doctor`."""

from pathlib import Path
from typing import Annotated

import typer

from sweeper.cli.options import Config, Db, Ray, Repo, resolve_db
from sweeper.cli.terminal import TerminalProgress, printable, program, tell
from sweeper.errors import ExitCode


def init(
    repo: Repo = Path(),
    workflow: Annotated[
        bool, typer.Option("--workflow", help="Also write a nightly GitHub Actions workflow.")
    ] = False,
    jury: Annotated[
        bool | None,
        typer.Option(help="Allow your models to be sent this repository's code, or withdraw that."),
    ] = None,
) -> None:
    """Write a short, commented configuration.

    The repository gets a sweeper.toml with its test and check commands. A file that exists is left alone.

    With --jury, you allow the models in your per-user file to be sent the code of this repository, and of
    no other. If that file lists none, it gets a jury from the providers whose keys are in the environment.

    \b
    Examples:
      sweeper init
      sweeper init --jury
      sweeper init --workflow
    """
    from sweeper.onboarding.starter import write_starter
    from sweeper.repo.root import find_root

    for line in write_starter(find_root(repo), workflow=workflow, jury=jury):
        print(printable(line))
    tell(f"Next: {program()} doctor --tests")


def doctor(
    repo: Repo = Path(),
    db: Db = None,
    config: Config = None,
    ray: Ray = None,
    tests: Annotated[
        bool, typer.Option("--tests", help="Also run the test and check commands on a copy of HEAD.")
    ] = False,
) -> None:
    """Check the configuration, git, Ray, each model and the forge.

    Each model gets a request of the shape that a sweep sends, about made-up code and none of yours.

    \b
    Examples:
      sweeper doctor
      sweeper doctor --tests
      sweeper doctor --config team.toml
    """
    from sweeper.onboarding.doctor import State, examine
    from sweeper.repo.root import find_root

    root = find_root(repo)
    states = set()
    for check in examine(root, resolve_db(db, root), config, ray, TerminalProgress(), run_tests=tests):
        print(printable(f"{check.state:<7} {check.subject:<14} {check.message}"), flush=True)
        states.add(check.state)
    if State.FAILED in states:
        raise typer.Exit(ExitCode.FAILED)
