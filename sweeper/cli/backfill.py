"""`sweeper backfill`."""

from pathlib import Path
from typing import Annotated

import typer

from sweeper.cli.options import Config, Db, Repo, resolve_db, with_flags
from sweeper.cli.terminal import TerminalProgress, counted, tell


def backfill(
    repo: Repo = Path(),
    months: Annotated[int, typer.Option(metavar="N", min=1, help="How far back from HEAD to go.")] = 12,
    db: Db = None,
    config: Config = None,
) -> None:
    """Fill in the trend, by sweeping one past commit for each month.

    It asks no model, and leaves the backlog and the working tree as they are.

    \b
    Examples:
      sweeper backfill --months 24
    """
    from sweeper.backfill import backfill
    from sweeper.config.loading import load_settings
    from sweeper.repo.root import find_root

    progress = TerminalProgress()
    root = find_root(repo)
    settings = with_flags(load_settings(root, config, progress), no_jury=True)
    added = 0
    for row in backfill(root, resolve_db(db, root), settings, months, progress):
        size = f"{counted(row['proposals'], 'proposal')}, {counted(row['lines_saved'], 'line')} to save"
        print(f"{row['committed_at']:%Y-%m-%d}  {row['head'][:8]}  {size}", flush=True)
        added += 1
    tell(f"Added {counted(added, 'commit')} to the trend. `sweeper report` draws it.")
