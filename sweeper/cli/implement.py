"""`sweeper implement`."""

from pathlib import Path
from typing import Annotated

import typer

from sweeper.cli.options import Budget, Config, Db, resolve_db, with_flags
from sweeper.cli.show import print_details
from sweeper.cli.terminal import TerminalProgress
from sweeper.errors import ExitCode


def implement(
    proposal_id: Annotated[
        str, typer.Argument(metavar="ID", help="An id, or its first four characters or more.")
    ],
    db: Db = None,
    config: Config = None,
    budget: Budget = None,
) -> None:
    """Have the implementer write one proposal's patch now.

    A sound draft only gets its names. Other models review the patch, and the proposal is printed as it then
    stands. No file is changed. Exits with 3 if no patch was upheld.

    \b
    Examples:
      sweeper implement 3fa9
      sweeper implement 3fa9 --budget 80000
    """
    from sweeper.config.loading import load_jury_settings
    from sweeper.jury.implementer import command
    from sweeper.repo.root import find_root

    progress, root = TerminalProgress(), find_root(Path.cwd())
    settings = with_flags(load_jury_settings(root, config, progress, sends_code=True), budget=budget)
    details, is_upheld = command.implement(resolve_db(db), root, settings, proposal_id, progress)
    print_details(details)
    if not is_upheld:
        raise typer.Exit(ExitCode.FINDINGS)
