"""A model client for a command other than `sweep`, whose calls are recorded however the command ends."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sweeper.config.settings import Settings
from sweeper.engine import Engine
from sweeper.errors import SweeperError
from sweeper.jury.client import Client
from sweeper.jury.roster import check_roster
from sweeper.progress import Progress
from sweeper.store.database import Database, cache_dir, open_writer
from sweeper.store.jury import record_calls
from sweeper.store.runs import end_run, start_run


@contextmanager
def recorded_client(
    command: str,
    settings: Settings,
    engine: Engine,
    root: Path,
    db: Path,
    progress: Progress,
    record_more: Callable[[Database, int], None] = lambda database, run: None,
) -> Iterator[Client]:
    """The database is opened only at the end, so that a slow model never holds up a sweep."""
    for note in check_roster(settings):
        progress.note(note)
    client = Client(settings, engine, cache_dir(db), run=time.time_ns())
    try:
        yield client
    finally:
        for reason in client.stopped.values():
            progress.note(f"Stopped asking {reason}")
        if client.calls:
            spent = client.ledger.spent
            dollars = f", about ${spent.dollars:.2f}" if spent.dollars else ""
            progress.note(f"Spent {spent.tokens:,} of {settings.budget.tokens:,} tokens{dollars}.")
            try:
                with open_writer(db, root) as database:
                    run = start_run(database, command)
                    record_calls(database, run, client.calls)
                    record_more(database, run)
                    end_run(database, run)
            except SweeperError as error:
                progress.note(
                    f"Nothing was recorded, but the replies are cached and a rerun is free. {error}"
                )
