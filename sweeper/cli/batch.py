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
    from sweeper.config.settings import Settings

_WAITS = {
    "cap": "over the cap on branches or pull requests (--all lifts the first)",
    "overlap": "in the way of another cleanup, until that is merged",
    "small": "too few lines for a pull request while more await `sweeper triage` (--all sends them now)",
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
        bool, typer.Option("--all", help="Lift the cap on the number of branches, and make small ones too.")
    ] = False,
    test_command: Annotated[
        str | None, typer.Option(metavar="CMD", help="Run this on HEAD and on each branch, in a copy.")
    ] = None,
    check_commands: Annotated[
        list[str] | None,
        typer.Option(
            "--check-command",
            metavar="CMD",
            help="A lint or type check that no branch may add to. Repeatable.",
        ),
    ] = None,
    drafts: Annotated[
        bool | None, typer.Option(help="Also offer the patches that await approval, as drafts.")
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
      sweeper batch --check-command "ruff check" --check-command "mypy src"
      sweeper batch --open-prs --drafts
    """
    from sweeper.batch.run import Options, make_batches
    from sweeper.config.loading import load_settings, setting_origin
    from sweeper.repo.root import find_root

    progress = TerminalProgress()
    root = find_root(repo)
    settings = load_settings(root, config, progress)
    given = {"test_command": test_command, "check_commands": check_commands or None, "drafts": drafts}
    flags: dict[str, object] = {key: value for key, value in given.items() if value is not None}
    settings = _with_flags(settings, flags)
    for role, key, commands in (
        ("test", "test_command", [settings.batch.test_command]),
        ("check", "check_commands", settings.batch.check_commands),
        ("format", "format_command", [settings.batch.format_command]),
    ):
        for command in filter(None, commands):
            origin = f"--{role}-command" if key in flags else setting_origin(root, config, "batch", key)
            progress.note(f"The {role} command, from {origin}, is: {command}")
    if passed := settings.batch.pass_env:
        progress.note(f"Commands also get {', '.join(passed)} from your environment.")
    options = Options(everything=everything, open_prs=open_prs, dry_run=dry_run, export=export)
    outcome = make_batches(repo, resolve_db(db, root), settings, options, progress)
    print(printable("\n".join([*_branches(outcome, options), *_summary(outcome, options)])))
    if outcome.refused:
        raise SweeperError(f"Not published: {', '.join(outcome.refused)}. The next run will try again.")


def _with_flags(settings: "Settings", flags: dict[str, object]) -> "Settings":
    """Lay the options over the [batch] settings, holding them to the same rules."""
    from pydantic import ValidationError

    from sweeper.config.batch import BatchSettings
    from sweeper.config.mistakes import explain

    try:
        caps = BatchSettings.model_validate(settings.batch.model_dump() | flags)
    except ValidationError as error:
        raise SweeperError(explain(error, BatchSettings)) from None
    return settings.model_copy(update={"batch": caps})


def _branches(outcome: "BatchOutcome", options: "Options") -> list[str]:
    """Return the lines that say what became of each branch, pull request and rejected patch."""
    lines = [f"{_ENDINGS[state]}: {url}" for url, state in outcome.ended.items()]
    lines += [f"Merged into HEAD: {name}" for name in outcome.merged]
    for made in outcome.batches:
        size = f"{counted(len(made.cleanups), 'commit')}, {counted(made.check.actual_lines, 'line')} fewer"
        lines += [f"{made.name}  ({', '.join([size, *made.owners])})", f"  {made.title}"]
        for cleanup in made.cleanups:
            if cleanup.waits_for and (doubts := cleanup.patch.check.verification.doubts):
                lines.append(f"  Doubt about {cleanup.id}: {doubts[0].text}")
        if options.dry_run:
            lines += [f"    {cleanup.id}  {cleanup.candidate.title}" for cleanup in made.cleanups]
        elif made.name in outcome.pull_requests:
            lines.append("  Pull request {}: {}".format(*outcome.pull_requests[made.name]))
        elif options.open_prs and made.name not in outcome.refused:
            cap = "max_open_drafts" if made.is_draft else "max_open_prs"
            lines.append(f"  No pull request yet: batch.{cap} are open.")
    lines += [f"Withdrew {url}" for done, url in outcome.pull_requests.values() if done == "withdrawn"]
    lines += [f"Refused {name}: {why}" for name, why in outcome.refused.items()]
    lines += [f"Left {name} alone: it {why}." for name, why in outcome.held.items()]
    if outdated := [name for name in outcome.removed if name not in outcome.merged]:
        lines.append(f"Removed as out of date: {', '.join(outdated)}")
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
    drafts = sum(made.is_draft for made in batches)
    state = "planned" if options.dry_run else "made" if drafts else "ready"
    among = f", {counted(drafts, 'draft')} among them" if drafts else ""
    lines = [f"{branches} {state}{among}, {saved} of code fewer.", *waits]
    if options.export:
        lines.append(f"Patch files are in {options.export}.")
    if not options.dry_run:
        lines.append(f"Tests: {outcome.results.tests or 'none ran; give a --test-command'}.")
        checks = [f"Check: `{command}` {result}." for command, result in outcome.results.checks]
        lines += checks or ["Lint and type checks: none ran; give a --check-command."]
        if not options.open_prs:
            lines.append(f"Next: git log -p ..{batches[0].name}")
    return lines
