"""Tries each thing that a sweep or a batch depends on. A failure's message is its mend."""

import asyncio
import tempfile
from collections.abc import Callable, Iterator
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sweeper.batch.check_command import CheckCommand
from sweeper.batch.checkout import ScratchClone, scratch_folder
from sweeper.batch.forge.location import check_forge
from sweeper.batch.suite import Suite
from sweeper.config.loading import load_jury_settings, repository_files, user_file
from sweeper.config.settings import Settings
from sweeper.engine import Crashed, open_engine
from sweeper.errors import SweeperError
from sweeper.jury.client import Client
from sweeper.jury.roster import check_roster, seat_roster
from sweeper.onboarding.models import try_seats
from sweeper.progress import Progress
from sweeper.repo.git import git, head_commit
from sweeper.store.database import open_reader
from sweeper.store.repository import check_repository


class State(StrEnum):
    OK = "ok"
    NOTE = "note"
    """Something optional is missing."""
    FAILED = "FAILED"


class Check(NamedTuple):
    state: State
    subject: str
    message: str


def examine(
    root: Path, db: Path, config: Path | None, ray: str | None, progress: Progress, *, run_tests: bool
) -> Iterator[Check]:
    """Yield `sweeper doctor`'s checks: configuration, git, database, Ray, models, forge and tests."""
    try:
        settings = load_jury_settings(root, config, progress, sends_code=False)
    except SweeperError as error:
        settings = None
        yield Check(State.FAILED, "configuration", str(error))
    else:
        read = [
            str(path)
            for path in (user_file(), *repository_files(root)[:1], config)
            if path and path.is_file()
        ]
        yield Check(
            State.OK, "configuration", ", ".join(read) or "The defaults. `sweeper init` writes a file."
        )
    yield from _git(root)
    yield _attempt("database", partial(_database, db, root))
    yield _attempt("Ray", partial(_ray, ray or "local"))
    if settings:
        yield from _models(settings)
        # Only --open-prs needs a forge, so it is a fault only where one was configured.
        state = State.FAILED if settings.forge.model_fields_set else State.NOTE
        yield _attempt("forge", partial(check_forge, root, settings.forge), state)
        if run_tests:
            yield _tests(root, settings, progress)
            for command in settings.batch.check_commands:
                yield _attempt("check", partial(_check_command, command, root, settings, progress))


def _attempt(subject: str, check: Callable[[], str], on_failure: State = State.FAILED) -> Check:
    try:
        return Check(State.OK, subject, check())
    except SweeperError as error:
        return Check(on_failure, subject, str(error))


def _git(root: Path) -> Iterator[Check]:
    """Yield one check that git works, and that the repository has a commit and its full history."""
    try:
        version = git(root, "version").decode().strip()
        if head_commit(root) is None:
            yield Check(
                State.NOTE, "git", f"{root} has no commit. Sweeps work, but `sweeper batch` needs one."
            )
        elif git(root, "rev-parse", "--is-shallow-repository").strip() == b"true":
            yield Check(State.NOTE, "git", "A shallow clone hides churn. Run `git fetch --unshallow`.")
        else:
            yield Check(State.OK, "git", version)
    except SweeperError as error:
        yield Check(State.FAILED, "git", str(error))


def _database(path: Path, root: Path) -> str:
    if not path.exists():
        return f"The first sweep will make {path}"
    with open_reader(path) as db:
        check_repository(db, root)
    return str(path)


def _ray(address: str) -> str:
    with open_engine(address) as engine:
        [(_, result)] = engine.map(len, [b"x = 1"], [1])
    if isinstance(result, Crashed):
        raise SweeperError(f"A task failed on {address}: {result.reason}")
    return f"Ran a task on {address}."


def _tests(root: Path, settings: Settings, progress: Progress) -> Check:
    """Run the test command on a copy of HEAD, and report whether it can guard a patch."""
    command = settings.batch.test_command
    try:
        if not command:
            raise SweeperError("There is no test command. Set batch.test_command in sweeper.toml.")
        if not (head := head_commit(root)):
            raise SweeperError("The tests run on a copy of HEAD. Commit the code first.")
        with scratch_folder() as scratch:
            checkout = ScratchClone(root, head, scratch)
            suite = Suite(command, checkout, checkout.snapshot(settings.paths), settings, progress)
            passed, failed = suite.try_on_head()
    except SweeperError as error:
        return Check(State.FAILED, "tests", str(error))
    if failed:
        counts = f"{passed:,} pass and {failed:,} fail"
        return Check(State.NOTE, "tests", f"{counts} on HEAD. Only those that pass can guard a patch.")
    return Check(
        State.OK, "tests", f"{passed:,} pass on HEAD." if passed else f"`{command}` succeeds on HEAD."
    )


def _check_command(command: str, root: Path, settings: Settings, progress: Progress) -> str:
    if not (head := head_commit(root)):
        raise SweeperError("Checks run on a copy of HEAD. Commit the code first.")
    with scratch_folder() as scratch:
        is_clean = CheckCommand(
            command, ScratchClone(root, head, scratch), settings.batch, progress
        ).try_on_head()
    return f"`{command}` {'passes on HEAD' if is_clean else 'complains on HEAD. Only new complaints count'}."


def _models(settings: Settings) -> Iterator[Check]:
    """Yield checks on the roster, then on whether each model answers a real call."""
    if not settings.seats:
        yield Check(
            State.NOTE,
            "models",
            "None, so nothing leaves this machine. `sweeper init --jury` sets up a jury.",
        )
        return
    try:
        notes = check_roster(settings)
    except SweeperError as error:
        yield Check(State.FAILED, "models", str(error))
        return
    yield from (Check(State.NOTE, "models", note) for note in notes)
    # A new cache, since an old answer says nothing about today's key.
    with open_engine(None) as engine, tempfile.TemporaryDirectory() as cache:
        client = Client(settings, engine, Path(cache), patient=False)
        failures = asyncio.run(try_seats(client, seat_roster(settings), settings))
    for name, failure in failures.items():
        yield Check(State.FAILED if failure else State.OK, "model", failure or f"{name} answered.")
