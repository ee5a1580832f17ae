"""`sweeper backlog`."""

from enum import StrEnum
from typing import Annotated

import typer

from sweeper.cli.options import Db, resolve_db
from sweeper.cli.sql import Format, FormatOption, print_rows
from sweeper.cli.terminal import counted, tell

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
    form: FormatOption = Format.TABLE,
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
            statuses=[each.value for each in status or []],
            path=path,
            owner=owner,
            only_new=new,
            limit=20 if limit is None and form is Format.TABLE else limit or None,
        )
        if is_shallow(database):
            tell(SHALLOW_NOTE)

    if form is not Format.TABLE:
        print_rows(LISTED, rows, form)
    elif rows:
        for row in rows:
            row["lines"] = row["lines_saved"]
            row["proposal"] = f"{row['home']}:{row['line']}: {row['title']}"
        print_rows(["rank", "id", "status", "kind", "lines", "proposal"], rows, form, cut=False)
        shown = (
            counted(total, "proposal")
            if total == len(rows)
            else f"{len(rows):,} of {total:,} (--limit 0 for all)"
        )
        tell(f"{shown}. Next: sweeper show {rows[0]['id']}")
    else:
        tell("No proposal matches." if kind or path or owner or status or new else "The backlog is empty.")
