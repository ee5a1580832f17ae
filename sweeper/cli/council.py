"""`sweeper review` and `sweeper council`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sweeper.cli.options import Budget, Config, Db, DryRun, resolve_db, with_flags
from sweeper.cli.terminal import TerminalProgress, printable
from sweeper.errors import SweeperError

if TYPE_CHECKING:
    from sweeper.council.commands import Forum

Question = Annotated[
    str, typer.Argument(metavar="QUESTION", help="What you want to know.", show_default=False)
]


def review(
    question: Question,
    resume: Annotated[
        str | None, typer.Option(metavar="ID", help="Follow up an earlier review or council. Reads no diff.")
    ] = None,
    db: Db = None,
    config: Config = None,
    budget: Budget = None,
    dry_run: DryRun = False,
) -> None:
    """Ask the jury about a diff on standard input.

    Jurors report independently, and the judge tries to refute them. Only the answer goes to stdout.

    \b
    Examples:
      git diff HEAD | sweeper review "Does this change behaviour?"
      sweeper review --resume ID "What about empty input?"
    """
    if resume is None and sys.stdin.isatty():
        raise SweeperError(
            'There is no diff to review. Pipe one in: git diff HEAD | sweeper review "QUESTION"'
        )
    forum = _forum(db, config, budget, dry_run)
    answer = forum.review(question, sys.stdin.buffer) if resume is None else forum.resume(resume, question)
    print(printable(answer))


def council(
    question: Question,
    criteria: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TEXT", help="What makes an answer good. May be repeated, most important first."
        ),
    ] = None,
    proposal: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Show the council this proposal from the backlog. May be repeated."),
    ] = None,
    db: Db = None,
    config: Config = None,
    budget: Budget = None,
    dry_run: DryRun = False,
) -> None:
    """Choose between plans where no check can decide.

    Jurors answer independently and rank one another blind. Only the answer goes to stdout.

    \b
    Examples:
      sweeper council "Should retries live in the client or the queue?" --criteria "fewest moving parts"
      sweeper council "Where should the shared helper live?" --proposal ID
    """
    print(printable(_forum(db, config, budget, dry_run).council(question, criteria or [], proposal or [])))


def _forum(db: Path | None, config: Path | None, budget: int | None, dry_run: bool) -> "Forum":
    """Build the `Forum` for the current repository from the command's options."""
    from sweeper.config.loading import load_jury_settings
    from sweeper.council.commands import Forum
    from sweeper.repo.root import find_root

    progress, root = TerminalProgress(), find_root(Path.cwd())
    settings = with_flags(load_jury_settings(root, config, progress, sends_code=not dry_run), budget=budget)
    return Forum(root, resolve_db(db, root), settings, progress, dry_run)
