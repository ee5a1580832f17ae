"""`sweeper calibrate`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sweeper.cli.options import Budget, Config, Db, DryRun, resolve_db, with_flags
from sweeper.cli.sql import QueryFormat, print_rows
from sweeper.cli.terminal import TerminalProgress, counted, printable

if TYPE_CHECKING:
    from sweeper.calibration.measures import Cluster, Cost
    from sweeper.calibration.run import Calibration


class Form(StrEnum):
    TEXT = "text"
    JSON = "json"


def calibrate(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[LABELS]...", help="Label files, in CSV or TOML.", show_default=False),
    ] = None,
    db: Db = None,
    config: Config = None,
    budget: Budget = None,
    starter: Annotated[
        bool | None,
        typer.Option(help="Use the built-in starter set. By default, only if no file is named."),
    ] = None,
    runs: Annotated[int, typer.Option(min=1, max=10, metavar="N", help="How often to ask of each item.")] = 2,
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Measure a balanced sample of this many items.")
    ] = None,
    form: Annotated[Form, typer.Option("--format", help="json adds every answer.")] = Form.TEXT,
    dry_run: DryRun = False,
) -> None:
    """Measure the gate and the jury against labelled proposals.

    What people merged, approved or dismissed in this repository's backlog always counts as labelled.

    \b
    Examples:
      sweeper calibrate --limit 40
      sweeper calibrate labels.csv --runs 3 --format json
    """
    import msgspec

    from sweeper.calibration import run
    from sweeper.config.loading import load_jury_settings
    from sweeper.repo.root import find_root

    progress, root = TerminalProgress(), find_root(Path.cwd())
    settings = with_flags(load_jury_settings(root, config, progress, sends_code=not dry_run), budget=budget)
    starter = not files if starter is None else starter
    report = run.calibrate(
        files or [],
        root,
        resolve_db(db, root),
        settings,
        progress,
        starter=starter,
        runs=runs,
        limit=limit,
        dry_run=dry_run,
    )
    if isinstance(report, str):
        print(printable(report))
    elif form is Form.JSON:
        print(msgspec.json.format(msgspec.json.encode(report)).decode())
    else:
        _print(report)


def _print(report: "Calibration") -> None:
    """Print a calibration's tables of scores and costs, then its errors and advice."""
    good, errors = sum(result.good for result in report.results), report.errors
    total = len(report.results)
    print(
        f"{counted(total, 'labelled proposal')} ({good} good, {total - good} bad),"
        f" {counted(report.runs, 'run')} each. Every set-up stands behind the gate.\n"
    )
    _table(
        [
            {
                "set-up": score.setup,
                "agreement": _percent(score.agreement),
                "precision": _percent(score.precision),
                "recall": _percent(score.recall),
                "undecided": _percent(score.undecided),
                "yes to good": _percent(score.yes_to_good),
                "yes to bad": _percent(score.yes_to_bad),
                "flips": _percent(score.flip_rate),
            }
            for score in report.scores
        ]
    )
    if models := report.scores[1:]:
        source = "as in this backlog" if report.night_is_measured else "assumed"
        print(f"\nCost, with {report.items_per_night:,.1f} new or changed proposals a night ({source}):\n")
        _table(
            [
                {"set-up": score.setup} | _cost("item", score.per_item) | _cost("night", score.per_night)
                for score in models
            ]
        )
        print(f"\nErrors: {len(errors.shared)} shared by all jurors, {errors.scattered} made by only some.")
        for name, clusters in (("kind", errors.by_kind), ("category", errors.by_category)):
            if clusters:
                print(printable(f"  Shared, by {name}: {_listed(clusters)}"))
    print(printable("\n".join(["", *report.advice])))


def _table(rows: list[dict[str, str]]) -> None:
    print_rows(list(rows[0]), rows, QueryFormat.TABLE, cut=False)


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"


def _cost(per: str, cost: "Cost") -> dict[str, str]:
    sides = {"input": (cost.input_tokens, cost.input_usd), "output": (cost.output_tokens, cost.output_usd)}
    return {
        f"{side} tokens/{per}": f"{tokens:,.0f}" + ("" if usd is None else f" (${usd:.4f})")
        for side, (tokens, usd) in sides.items()
    }


def _listed(clusters: "list[Cluster]") -> str:
    return ", ".join(f"{cluster.name} {cluster.errors}/{cluster.items}" for cluster in clusters)
