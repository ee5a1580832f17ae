"""`sweeper batch`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sweeper.cli.options import Config, Db, Repo, resolve_db
from sweeper.cli.terminal import TerminalProgress, counted, printable
from sweeper.errors import SweeperError

if TYPE_CHECKING:
    from sweeper.batch.plan import BatchOutcome
    from sweeper.batch.run import Options

_WAITS = {
    "cap": "over the cap on branches or pull requests (--all lifts the first)",
    "overlap": "in the way of another cleanup, until that is merged",
    "held": "in files that are changed elsewhere",
    "stale": "not the same at HEAD as in the last sweep (commit, then sweep again)",
}
_ENDINGS = {
    "merged": "Merged",
    "closed": "Closed, so its patches are not offered again (`sweeper reopen --pr NUMBER` undoes that)",
}


def batch(
    repo: Repo = Path(),
    db: Db = None,
    config: Config = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Lift the cap on the number of branches.")
    ] = False,
    test_command: Annotated[
        str | None, typer.Option(metavar="CMD", help="Run this on HEAD and on each branch, in a copy.")
    ] = None,
    open_prs: Annotated[
        bool, typer.Option("--open-prs", help="Push the branches, and open or update pull requests.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the plan. Makes no branch, and runs and sends nothing.")
    ] = False,
    export: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Also write each branch as a patch file.")
    ] = None,
) -> None:
    """Turn the ready patches into small branches and pull requests.

    They merge in any order. Your working tree, index and current branch are left alone.

    \b
    Examples:
      sweeper batch --dry-run
      sweeper batch --test-command "pytest -q"
      sweeper batch --open-prs
    """
    from sweeper.batch.run import Options, make_batches
    from sweeper.config.loading import load_settings, setting_origin
    from sweeper.repo.root import find_root

    progress = TerminalProgress()
    root = find_root(repo)
    settings = load_settings(root, config, progress)
    if test_command is not None:
        caps = settings.batch.model_copy(update={"test_command": test_command})
        settings = settings.model_copy(update={"batch": caps})
    for key in ("test_command", "format_command"):
        if command := getattr(settings.batch, key):
            from_flag = key == "test_command" and test_command is not None
            origin = "--test-command" if from_flag else setting_origin(root, config, "batch", key)
            progress.note(f"The {key.replace('_', ' ')}, from {origin}, is: {command}")
    if passed := settings.batch.pass_env:
        progress.note(f"Commands also get {', '.join(passed)} from your environment.")
    options = Options(everything=everything, open_prs=open_prs, dry_run=dry_run, export=export)
    outcome = make_batches(repo, resolve_db(db, root), settings, options, progress)
    print(printable("\n".join([*_branches(outcome, options), *_summary(outcome, options)])))
    if outcome.refused:
        raise SweeperError(f"Not published: {', '.join(outcome.refused)}. The next run will try again.")


def _branches(outcome: "BatchOutcome", options: "Options") -> list[str]:
    """Return the lines that say what became of each branch, pull request and rejected patch."""
    lines = [f"{_ENDINGS[state]}: {url}" for url, state in outcome.ended.items()]
    for made in outcome.batches:
        size = f"{counted(len(made.cleanups), 'commit')}, {counted(made.check.actual_lines, 'line')} fewer"
        lines += [f"{made.name}  ({', '.join([size, *made.owners])})", f"  {made.title}"]
        if options.dry_run:
            lines += [f"    {cleanup.id}  {cleanup.candidate.title}" for cleanup in made.cleanups]
        elif made.name in outcome.pull_requests:
            lines.append("  Pull request {}: {}".format(*outcome.pull_requests[made.name]))
        elif options.open_prs and made.name not in outcome.refused:
            lines.append("  No pull request yet: batch.max_open_prs are open.")
    lines += [f"Withdrew {url}" for done, url in outcome.pull_requests.values() if done == "withdrawn"]
    lines += [f"Refused {name}: {why}" for name, why in outcome.refused.items()]
    lines += [f"Left {name} alone: it {why}." for name, why in outcome.held.items()]
    if outcome.removed:
        lines.append(f"Removed as out of date: {', '.join(outcome.removed)}")
    lines += [
        f"Rejected {omission.id} ({omission.title}): {omission.detail}"
        for omission in outcome.omissions
        if omission.violations
    ]
    return [*lines, ""] if lines else []


def _summary(outcome: "BatchOutcome", options: "Options") -> list[str]:
    """Return the closing lines: totals, what waits for a later run, and the next step."""
    batches = outcome.batches
    waiting = Counter(omission.cause for omission in outcome.omissions if not omission.violations)
    waits = [
        f"{counted(number, 'proposal')} for a later run: {_WAITS[cause]}."
        for cause, number in waiting.items()
    ]
    if not batches:
        return ["No branch to make." if outcome.omissions or outcome.held else "No patch is ready.", *waits]
    saved = counted(sum(made.check.actual_lines for made in batches), "line")
    branches = f"{len(batches)} branch{'es' if len(batches) > 1 else ''}"
    lines = [f"{branches} {'planned' if options.dry_run else 'ready'}, {saved} of code fewer.", *waits]
    if options.export:
        lines.append(f"Patch files are in {options.export}.")
    if not options.dry_run:
        lines.append(f"Tests: {outcome.tests or 'none ran; give a --test-command'}.")
        if not options.open_prs:
            lines.append(f"Next: git log -p ..{batches[0].name}")
    return lines
