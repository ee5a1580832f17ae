"""`sweeper backlog`."""

import shlex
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
    limit: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="How many, or 0 for all. A table shows 20 unless told."),
    ] = None,
    form: FormatOption = QueryFormat.TABLE,
) -> None:
    """List the proposals, best first.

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
        rows, total = list_backlog(
            database,
            kinds=kind or [],
            statuses=[word.value for word in status or []],
            path=path,
            owner=owner,
            only_new=new,
            limit=20 if limit is None and form is QueryFormat.TABLE else limit or None,
        )
        if is_shallow(database):
            tell(SHALLOW_NOTE)

    if form is not QueryFormat.TABLE:
        print_rows(LISTED, [{column: row[column] for column in LISTED} for row in rows], form)
    elif rows:
        print_proposals(rows)
        shown = (
            counted(total, "proposal")
            if total == len(rows)
            else f"{len(rows):,} of {total:,} (--limit 0 for all)"
        )
        where = f" --db {shlex.quote(str(db))}" if db else ""
        if any(row["status"] == "open" and row["check_passed"] for row in rows):
            tell("An open proposal with a patch is held back: `show` says why, and `triage` asks for a yes.")
        tell(f"{shown}. Next: {program()} show {rows[0]['id']}{where}")
    else:
        tell("No proposal matches." if kind or path or owner or status or new else "The backlog is empty.")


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
