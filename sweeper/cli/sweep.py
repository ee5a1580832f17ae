"""`sweeper sweep`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from sweeper.cli.options import Budget, Config, Db, Ray, Repo, resolve_db, with_flags
from sweeper.cli.terminal import TerminalProgress


class FailOn(StrEnum):
    NEW = "new"


def sweep(
    repo: Repo = Path(),
    db: Db = None,
    config: Config = None,
    budget: Budget = None,
    ray: Ray = None,
    no_jury: Annotated[bool, typer.Option("--no-jury", help="Ask no model, whatever is configured.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what the jury would be sent, and send nothing.")
    ] = False,
    fail_on: Annotated[
        FailOn | None, typer.Option(help="Exit with 3 if this sweep adds to the backlog.")
    ] = None,
) -> None:
    """Find debt in a repository and update its backlog."""
    from sweeper import pipeline
    from sweeper.config.loading import load_settings
    from sweeper.repo.snapshot import find_root, take_snapshot

    progress = TerminalProgress()
    root = find_root(repo)
    settings = with_flags(load_settings(root, config, progress), budget=budget, no_jury=no_jury)
    snapshot = take_snapshot(repo, settings.paths)
    print(
        pipeline.sweep(snapshot, resolve_db(db, root), settings, ray=ray, progress=progress, dry_run=dry_run)
    )
