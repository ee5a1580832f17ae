"""`sweeper sweep`."""

import shlex
import shutil
import sys
import time
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sweeper.cli.backlog import SHALLOW_NOTE
from sweeper.cli.options import Budget, Config, Db, DryRun, Ray, Repo, resolve_db, with_flags
from sweeper.cli.terminal import TerminalProgress, counted, printable, tell
from sweeper.errors import ExitCode

if TYPE_CHECKING:
    from sweeper.config.settings import Settings
    from sweeper.store.runs import Summary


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
        FailOn | None, typer.Option(metavar="new", help="Exit with 3 if this sweep adds to the backlog.")
    ] = None,
) -> None:
    """Find the debt in a repository, and update its backlog.

    The repository's code is never run or changed. With no jurors configured, nothing leaves this machine.

    \b
    Examples:
      sweeper sweep
      sweeper sweep src/billing --no-jury
      sweeper sweep --config team.toml --budget 200000 --ray local
      sweeper sweep --fail-on new
    """
    started = time.monotonic()

    from sweeper import pipeline
    from sweeper.config.loading import load_settings
    from sweeper.repo.root import find_root
    from sweeper.repo.snapshot import take_snapshot

    progress = TerminalProgress()
    root = find_root(repo)
    settings = with_flags(load_settings(root, config, progress), budget=budget, no_jury=no_jury)
    snapshot = take_snapshot(repo, settings.paths)
    path = resolve_db(db, root)
    result = pipeline.sweep(snapshot, path, settings, ray=ray, progress=progress, dry_run=dry_run)

    summary = result.summary
    if summary.shallow:
        tell(SHALLOW_NOTE)
    size = f"{counted(summary.python_files, 'Python file')} ({counted(summary.python_lines, 'line')})"
    lines = [f"Swept {size} in {time.monotonic() - started:.1f} s.", "", *_counts(summary, settings), ""]
    if dry_run:
        lines.append(result.preview or "Dry run: nothing was saved. With no jury, nothing would be sent.")
    else:
        lines += _next_steps(summary, root, path)
    print(printable("\n".join(lines)))
    if fail_on is FailOn.NEW and summary.new:
        raise typer.Exit(ExitCode.FINDINGS)


def _counts(summary: "Summary", settings: "Settings") -> list[str]:
    def those(counts: dict[str, int]) -> str:
        return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)

    rulings = {
        "refuted by the judge": summary.refuted_by_judge,
        "escalated to you": summary.escalated,
        "more waiting for budget": summary.out_of_budget,
    }
    cost = f", ${summary.cost_usd:,.2f}" if summary.cost_usd else ""
    rows = [
        ("Found", summary.found, those({"dismissed": summary.dismissed})),
        ("Refuted for free", summary.refuted_for_free, ""),
        ("Reviewed", summary.reviewed, those(rulings) if settings.jurors else "no jury in this sweep"),
        ("Promoted", summary.promoted, ""),
        ("In the backlog", summary.backlog, those({"new": summary.new, "gone": summary.gone})),
        ("Lines to save", summary.lines_saved, ""),
        ("Ready", summary.ready, "with a checked patch" if summary.ready else ""),
        (
            "To approve",
            summary.to_approve,
            "with a checked patch that needs a yes" if summary.to_approve else "",
        ),
        ("Tokens", summary.tokens, f"of {settings.budget.tokens:,}{cost}" if settings.jurors else ""),
        ("Files skipped", summary.skipped_files, ""),
    ]
    return [f"  {name:<16} {count:>9,}  {remark}".rstrip() for name, count, remark in rows]


def _next_steps(summary: "Summary", root: Path, db: Path) -> list[str]:
    """Commands that work as printed, from the folder that the user is in."""
    from sweeper.repo.root import find_root

    move = "" if find_root(Path.cwd()) == root else f"cd {shlex.quote(str(root))}"
    where = "" if db == resolve_db(None, root) else f" --db {shlex.quote(str(db))}"
    steps = [
        (summary.backlog, f"backlog{where}"),
        (summary.escalated + summary.to_approve, f"triage{where}"),
        (summary.ready, f"batch{where}"),
        (summary.skipped_files, f"sql{where} 'FROM skipped_files'"),
    ]
    commands = [f"{_program()} {command}" for count, command in steps if count]
    if not commands:
        return ["Nothing to clean up."]
    return ["Next:", *(f"  {command}" for command in (move, *commands) if command)]


def _program() -> str:
    """Our name, or our path where the name would not find us, as under scripts/sweeper."""
    started, on_path = Path(sys.argv[0]).resolve(), shutil.which("sweeper")
    if started.name != "sweeper" or (on_path and Path(on_path).resolve() == started):
        return "sweeper"
    return shlex.quote(str(started))
