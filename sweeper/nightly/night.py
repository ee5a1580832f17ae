"""One night. Each step is a process of its own, so that no crash or hang costs another repository."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from sweeper.config.consent import allow, withdraw
from sweeper.config.loading import load_settings, repository_budget
from sweeper.engine import shared_cluster
from sweeper.errors import ExitCode, SweeperError
from sweeper.nightly.budget import SharedBudget, last_funded, spent_since
from sweeper.nightly.repositories import Repository
from sweeper.progress import Progress
from sweeper.repo.git import git
from sweeper.report.page import FILE_NAME, to_page
from sweeper.report.reading import last_sweep
from sweeper.store.database import open_reader
from sweeper.store.runs import now

_SECONDS_TO_STOP = 30
# Without -P, a module in the current folder would come before ours.
_SWEEPER = (sys.executable, "-P", "-c", "from sweeper.cli import main; main()")


@dataclass(frozen=True, kw_only=True)
class NightOptions:
    tokens: int | None
    """The cap for all the sweeps together. None, for one repository, leaves it to the settings."""
    ray: str | None
    open_prs: bool
    sweep_options: Sequence[str]


@dataclass
class Visit:
    """What became of one repository."""

    name: str
    tokens: int = 0
    has_new_debt: bool = False
    """Only under `--fail-on new`."""
    failure: str | None = None


def run_night(
    repositories: Sequence[Repository], options: NightOptions, progress: Progress
) -> Iterator[Visit]:
    """Visit each repository, whatever became of the one before."""
    funded = sum(repository.jury is not False for repository in repositories)
    budget = SharedBudget(options.tokens or 0, funded)
    with ExitStack() as stack:
        ray = options.ray
        if ray and len(repositories) > 1:
            ray = stack.enter_context(shared_cluster(ray))
        # The last gets all that the others leave, so that place goes to the one that has waited longest.
        for repository in sorted(repositories, key=lambda entry: last_funded(entry.db), reverse=True):
            progress.note(f"Sweeping {repository.name}.")
            share = None if options.tokens is None else 0 if repository.jury is False else budget.next_share()
            visit = Visit(repository.name)
            try:
                _visit(repository, visit, share, ray, options)
            except (SweeperError, OSError) as error:
                visit.failure = str(error)
            budget.left -= visit.tokens
            yield visit


def report_on_all(repositories: Sequence[Repository], folder: Path, progress: Progress) -> Path | None:
    """Write one report on all the repositories that have ever been swept, and return its path."""
    swept = []
    for repository in repositories:
        try:
            with open_reader(repository.db) as db:
                last_sweep(db)
        except SweeperError:
            progress.note(f"The combined report leaves out {repository.name}, which has no readable sweep.")
        else:
            swept.append(repository.db)
    if not swept:
        return None
    (folder / FILE_NAME).write_bytes(to_page(swept))
    return folder / FILE_NAME


def _visit(
    repository: Repository, visit: Visit, share: int | None, ray: str | None, options: NightOptions
) -> None:
    """Update, sweep and report on a repository, and perhaps open pull requests. Raises if a step fails."""
    _update_clone(repository)
    config = ["--config", str(repository.config)] if repository.config else []
    target = [str(repository.clone), "--db", str(repository.db), *config]
    words = [*target, *options.sweep_options, *(["--ray", ray] if ray else [])]
    if repository.jury is False:
        withdraw(repository.clone)
        words.append("--no-jury")
    elif repository.jury:
        allow(repository.clone)
        share = _own_limit(repository, share or 0)
    if share is not None:
        words += ["--budget", str(share)]

    # Until the sweep has recorded its calls, all that it was allowed counts as spent.
    started, visit.tokens = now(), share or 0
    code = _run(repository, "sweep", *_SWEEPER, "sweep", *words)
    if (spent := spent_since(repository.db, started)) is not None:
        visit.tokens = spent
    visit.has_new_debt = code == ExitCode.FINDINGS
    # A sweep whose jury could not sit fails, but has saved its findings.
    if code in (ExitCode.OK, ExitCode.FAILED, ExitCode.FINDINGS) and repository.db.exists():
        for *command, file in (("report", FILE_NAME), ("export", "sarif", "sweeper.sarif")):
            output = ("--db", str(repository.db), "--output", str(repository.folder / file))
            _require(repository, command[0], *_SWEEPER, *command, *output)
    if code not in (ExitCode.OK, ExitCode.FINDINGS):
        raise SweeperError(f"its sweep exited {code}")
    if options.open_prs and repository.open_prs:
        _require(repository, "batch", *_SWEEPER, "batch", *target, "--open-prs")


def _own_limit(repository: Repository, share: int) -> int:
    """Return the share, or the lower budget that the repository's own file asks for."""
    load_settings(repository.clone, repository.config, Progress())  # A mistake here must cost no tokens.
    asked = repository_budget(repository.clone)
    return share if asked is None else min(share, asked)


def _update_clone(repository: Repository) -> None:
    """Bring the clone to the tip of the default branch, even if that was renamed or rewritten."""
    clone = repository.clone
    if not (clone / ".git").is_dir():
        clone.mkdir(parents=True, exist_ok=True)
        git(clone, "init", "--quiet")
    git(clone, "config", "remote.origin.url", repository.url)
    git(clone, "config", "remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*")
    _require(repository, "fetch", "git", "-C", str(clone), "fetch", "--quiet", "--prune", "origin")
    git(clone, "remote", "set-head", "origin", "--auto")
    default = os.fsdecode(git(clone, "symbolic-ref", "refs/remotes/origin/HEAD")).strip()
    git(clone, "checkout", "--quiet", "--force", "-B", default.removeprefix("refs/remotes/origin/"), default)


def _require(repository: Repository, step: str, *command: str) -> None:
    if code := _run(repository, step, *command):
        raise SweeperError(f"its {step} exited {code}")


def _run(repository: Repository, step: str, *command: str) -> int:
    """Run a step, with our own output as its output, and return its exit code."""
    sys.stdout.flush()
    env = {**os.environ, "GIT_TERMINAL_PROMPT": "0"}
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, env=env) as process:
        try:
            return process.wait(repository.timeout)
        except subprocess.TimeoutExpired:
            raise SweeperError(f"its {step} ran past the list's timeout") from None
        finally:
            process.terminate()
            try:
                process.wait(_SECONDS_TO_STOP)
            except subprocess.TimeoutExpired:
                process.kill()
