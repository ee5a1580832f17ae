"""`sweeper backlog`."""

import shlex
from collections import Counter
from collections.abc import Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from sweeper.cli.options import Db, resolve_db
from sweeper.cli.sql import FormatOption, QueryFormat, print_rows
from sweeper.cli.terminal import counted, program, tell

if TYPE_CHECKING:
    from sweeper.store.database import Row

SHALLOW_NOTE = (
    "note: This is a shallow clone, which hides churn from the ranking. `git fetch --unshallow` mends it."
)
_TABLE_ROWS = 20
_FEWEST_TO_FOLD = 3


class Status(StrEnum):
    OPEN = "open"
    READY = "ready"
    ESCALATED = "escalated"
    IN_PR = "in_pr"
    REFUTED = "refuted"
    DISMISSED = "dismissed"
    GONE = "gone"


def backlog(
    db: Db = None,
    kind: Annotated[
        list[str] | None, typer.Option("--kind", metavar="KIND", help="Only this kind. May be repeated.")
    ] = None,
    path: Annotated[
        str,
        typer.Option(
            "--path", metavar="PATH", help="With a site in this file, folder or glob, from the root."
        ),
    ] = "",
    owner: Annotated[str, typer.Option("--owner", metavar="OWNER", help="Owned by them in CODEOWNERS.")] = "",
    status: Annotated[
        list[Status] | None,
        typer.Option(help="Only this status, also one outside the backlog. May be repeated."),
    ] = None,
    new: Annotated[bool, typer.Option("--new", help="New or returned in the latest sweep.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="In a table, the weaker proposals too.")] = False,
    limit: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="How many, or 0 for all. A table shows 20 unless told."),
    ] = None,
    form: FormatOption = QueryFormat.TABLE,
) -> None:
    """List the proposals, best first.

    A table shows the strong ones, and counts the rest. JSON and CSV have them all.

    \b
    Examples:
      sweeper backlog
      sweeper backlog --new --status ready
      sweeper backlog --kind dead-code --path src/billing --format json
    """
    from sweeper.store.database import open_reader
    from sweeper.store.details import is_shallow
    from sweeper.store.selection import LISTED, list_backlog

    with open_reader(resolve_db(db)) as database:
        rows = list_backlog(
            database,
            kinds=kind or [],
            statuses=[word.value for word in status or []],
            path=path,
            owner=owner,
            only_new=new,
        )
        if is_shallow(database):
            tell(SHALLOW_NOTE)

    if form is not QueryFormat.TABLE:
        print_rows(
            LISTED, [{column: row[column] for column in LISTED} for row in rows[: limit or None]], form
        )
    elif rows:
        is_short = not (everything or status or limit == 0)
        where = f" --db {shlex.quote(str(db))}" if db else ""
        most = _TABLE_ROWS if limit is None else limit or None
        _print_table(rows, most, where, is_short=is_short, fold=is_short and not path)
    else:
        tell("No proposal matches." if kind or path or owner or status or new else "The backlog is empty.")


def _print_table(rows: list["Row"], limit: int | None, where: str, *, is_short: bool, fold: bool) -> None:
    """Print the best rows, and count the rest. With `fold`, a file's alike removals share a row."""
    strong = [row for row in rows if row["is_strong"] or not is_short]
    alike = Counter(row["alike"] for row in strong if fold)
    folded: dict[str, list[Row]] = {}
    for row in strong:
        folded.setdefault(row["alike"] if alike[row["alike"]] >= _FEWEST_TO_FOLD else row["id"], []).append(
            row
        )
    groups = list(folded.values())[:limit]
    weak = len(rows) - len(strong)
    if not groups:
        tell(f"No strong proposal, and {weak:,} weaker (--all lists them).")
        return
    print_proposals([_as_one(group) for group in groups])
    if any(row["status"] == "open" and row["check_passed"] for row, *_ in groups):
        tell("An open proposal with a patch is held back: `show` says why, and `triage` asks for a yes.")
    listed = sum(map(len, groups))
    shown = counted(len(strong), "strong proposal" if weak else "proposal")
    if listed < len(strong):
        shown = f"{listed:,} of {shown} (--limit 0 for all)"
    rest = f", and {weak:,} weaker (--all lists them)" if weak else ""
    tell(f"{shown}{rest}. Next: {program()} show {strong[0]['id']}{where}")


def _as_one(group: list["Row"]) -> "Row":
    first, *others = group
    if not others:
        return first
    return first | {
        "title": f"{first['title']}, and {len(others)} more in this file",
        "lines_saved": sum(row["lines_saved"] for row in group),
        "doubts": [doubt for row in group for doubt in row["doubts"]],
    }


def print_proposals(rows: Sequence["Row"]) -> None:
    table = [
        {
            "rank": row["rank"],
            "id": row["id"],
            "status": row["status"],
            "patch": "yes" if row["check_passed"] else "no",
            "doubts": len(row["doubts"]) if row["check_passed"] else None,
            "kind": row["kind"],
            "lines": row["lines_saved"],
            "proposal": f"{row['home']}:{row['line']}: {row['title']}",
        }
        for row in rows
    ]
    print_rows(list(table[0]), table, QueryFormat.TABLE, cut=False)
