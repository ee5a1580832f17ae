"""`sweeper sweep`."""

import shlex
import time
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sweeper.cli.backlog import SHALLOW_NOTE, print_proposals
from sweeper.cli.options import Budget, Config, Db, DryRun, Ray, Repo, resolve_db, with_flags
from sweeper.cli.terminal import TerminalProgress, counted, printable, program, tell
from sweeper.errors import ExitCode, SweeperError

if TYPE_CHECKING:
    from collections.abc import Mapping

    from sweeper.check.novelty import NewDebt
    from sweeper.config.settings import Settings
    from sweeper.store.runs import Summary

_MOST_GAINS_SHOWN = 50


class FailOn(StrEnum):
    NEW = "new"


def sweep(
    repo: Repo = Path(),
    db: Db = None,
    config: Config = None,
    budget: Budget = None,
    ray: Ray = None,
    no_jury: Annotated[bool, typer.Option("--no-jury", help="Ask no model, whatever is configured.")] = False,
    dry_run: DryRun = False,
    fail_on: Annotated[
        FailOn | None,
        typer.Option(metavar="new", help="Name the debt added since the last sweep, and exit with 3."),
    ] = None,
    coverage: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="coverage.py's data. Code that ran is not dead. May be repeated."),
    ] = None,
    test_coverage: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="The same, for data from tests that measured no test file."),
    ] = None,
) -> None:
    """Find the debt in a repository, and update its backlog.

    The repository's code is never run or changed. Code is sent only to a jury that you pass with --config,
    or have allowed here with `sweeper init --jury`.

    \b
    Examples:
      sweeper sweep
      sweeper sweep src/billing --no-jury
      sweeper sweep --config team.toml --budget 200000 --ray local
      sweeper sweep --fail-on new
      sweeper sweep --coverage .coverage
    """
    started = time.monotonic()

    from sweeper import pipeline
    from sweeper.config.loading import load_jury_settings, load_settings
    from sweeper.repo.root import find_root
    from sweeper.repo.snapshot import take_snapshot
    from sweeper.runtime.recordings import load_recording

    progress = TerminalProgress()
    root = find_root(repo)
    if no_jury:
        settings = load_settings(root, config, progress)
    else:
        settings = load_jury_settings(root, config, progress, sends_code=not dry_run)
    settings = with_flags(settings, budget=budget, no_jury=no_jury)
    snapshot = take_snapshot(repo, settings.paths)
    path = resolve_db(db, root)
    recordings = [load_recording(file, snapshot, progress, from_tests=False) for file in coverage or ()]
    recordings += [load_recording(file, snapshot, progress, from_tests=True) for file in test_coverage or ()]
    result = pipeline.sweep(
        snapshot,
        path,
        settings,
        ray=ray,
        progress=progress,
        dry_run=dry_run,
        wants_gains=bool(fail_on),
        recordings=recordings,
    )

    summary = result.summary
    if summary.shallow:
        tell(SHALLOW_NOTE)
    size = f"{counted(summary.python_files, 'Python file')} ({counted(summary.python_lines, 'line')})"
    within = printable(f" In {summary.scope}:") if summary.scope else ""
    print(f"Swept {size} in {time.monotonic() - started:.1f} s.{within}\n")
    print(*_counts(summary, settings), "", sep="\n")
    if dry_run:
        print(printable(result.preview or "Dry run: nothing was saved. With no jury, nothing would be sent."))
    else:
        if summary.best:
            print_proposals(summary.best)
            print()
        print(printable("\n".join(_next_steps(summary, root, path))))
    if result.gains:
        print(printable("\n".join(_gains(result.gains))))
    if result.jury and result.jury.failure:
        raise SweeperError(result.jury.failure)
    if result.gains:
        raise typer.Exit(ExitCode.FINDINGS)


def _gains(gains: "Mapping[str, NewDebt]") -> list[str]:
    """Return the lines that name new debt, each with its proposal's id."""
    from sweeper.check.formats import as_text, remarks_on

    lines = [
        f"  {key}  {line}" for key, debt in gains.items() for line in as_text(remarks_on([debt])).splitlines()
    ]
    rest = len(lines) - _MOST_GAINS_SHOWN
    return [
        "",
        "New since the last sweep:",
        *lines[:_MOST_GAINS_SHOWN],
        *([f"  and {rest:,} more"] if rest > 0 else []),
    ]


def _counts(summary: "Summary", settings: "Settings") -> list[str]:
    """Return the aligned lines of a sweep's summary: a label, a count and a remark on each."""

    def those(counts: dict[str, int]) -> str:
        return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)

    rulings = {
        "refuted by the jury": summary.refuted_by_judge,
        "escalated to you": summary.escalated,
        "more waiting for budget": summary.out_of_budget,
    }
    waiting = {
        "with doubts": summary.doubted,
        "without doubts, but a matter of taste": summary.to_approve - summary.doubted,
    }
    cost = f", ${summary.cost_usd:,.2f}" if summary.cost_usd else ""
    left_out = {"ruled out by a rule": summary.refuted_for_free, "dismissed": summary.dismissed}
    rows = [
        ("Found", summary.found, those(left_out)),
        ("In the backlog", summary.backlog, those({"new": summary.new, "gone": summary.gone})),
        ("Lines to save", summary.lines_saved, ""),
        ("Ready", summary.ready, "shown to be safe, or approved" if summary.ready else ""),
        ("To approve", summary.to_approve, those(waiting)),
    ]
    if settings.jurors or summary.reviewed:
        rows.append(("Reviewed", summary.reviewed, those(rulings)))
        rows.append(("Promoted", summary.promoted, "in files that two jurors flagged on their own"))
    if settings.jurors:
        rows.append(("Tokens", summary.tokens, f"of {settings.budget.tokens:,}{cost}"))
    if summary.skipped_files:
        rows.append(("Files skipped", summary.skipped_files, ""))
    return [f"  {name:<16} {count:>9,}  {remark}".rstrip() for name, count, remark in rows]


def _next_steps(summary: "Summary", root: Path, db: Path) -> list[str]:
    """Suggest commands that work as printed, from the folder that the user is in."""
    from sweeper.repo.root import find_root

    where = "" if db == resolve_db(None, root) else f" --db {shlex.quote(str(db))}"
    folder = f" {shlex.quote(str(root / summary.scope))}" if summary.scope else ""
    within = f" --path {shlex.quote(summary.scope)}" if summary.scope else ""
    steps = [(f"show {row['id']}", "the best one, with its evidence") for row in summary.best[:1]]
    if summary.backlog > len(summary.best):
        steps.append((f"backlog{within}", "more of the list"))
    if summary.ready:
        steps.append((f"batch{folder}", f"make local branches from the {summary.ready:,} ready"))
    if waiting := summary.escalated + summary.to_approve:
        steps.append((f"triage{within}", f"approve or dismiss the {waiting:,} waiting for you"))
    if summary.skipped_files:
        steps.append(("sql 'FROM skipped_files'", "what was skipped, and why"))
    if not steps:
        return ["Nothing to clean up."]
    move = [] if find_root(Path.cwd()) == root else [f"  cd {shlex.quote(str(root))}"]
    width = max(len(command + where) for command, _ in steps)
    return ["Next:", *move, *(f"  {program()} {command + where:<{width}}  # {why}" for command, why in steps)]
