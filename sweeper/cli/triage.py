"""`sweeper dismiss`, `approve`, `reopen` and `triage`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sweeper.cli.options import Db, resolve_db
from sweeper.cli.show import print_details
from sweeper.cli.terminal import counted, printable, tell

if TYPE_CHECKING:
    from sweeper.store.database import Row
    from sweeper.store.decision_file import Verb

Ids = Annotated[list[str] | None, typer.Argument(metavar="ID...", help="Ids, or the starts of them.")]
Kind = Annotated[str, typer.Option("--kind", metavar="KIND", help="The family of this kind.")]
Under = Annotated[
    str,
    typer.Option("--path", metavar="PATH", help="The family with every site in this file, folder or glob."),
]
Reason = Annotated[str, typer.Option("--reason", metavar="TEXT", help="Why, for whoever reads it later.")]

_OBSTACLES = {
    "no-patch": "it has no patch, and a later one needs a yes of its own",
    "dismissal": "its patch would change dismissed code",
}


def dismiss(reason: Reason, ids: Ids = None, kind: Kind = "", path: Under = "", db: Db = None) -> None:
    """Take proposals out of the backlog for good. A family includes its future members.

    \b
    Examples:
      sweeper dismiss 3fa9 --reason "Called by the deploy script"
      sweeper dismiss --kind duplicate-block --path examples --reason "Each stands alone"
    """
    if not reason.strip():
        raise typer.BadParameter("Say why.", param_hint="--reason")
    _decide("dismiss", ids, kind, path, reason, db)


def approve(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="Ids, or the starts of them.")],
    reason: Reason = "",
    db: Db = None,
) -> None:
    """Let a patch ship, with the doubts that it has. Lapses when the patch changes or a new doubt appears.

    \b
    Examples:
      sweeper approve 3fa9 --reason "Nobody outside imports it"
    """
    _decide("approve", ids, "", "", reason, db)


def reopen(
    ids: Ids = None,
    kind: Kind = "",
    path: Under = "",
    pull_request: Annotated[
        int | None, typer.Option("--pr", metavar="NUMBER", help="Every patch of this closed pull request.")
    ] = None,
    reason: Reason = "",
    db: Db = None,
) -> None:
    """Take back a decision. A closed pull request or a failed test run counts as one.

    \b
    Examples:
      sweeper reopen 3fa9
      sweeper reopen --pr 41
      sweeper reopen --kind duplicate-block --path examples
    """
    from sweeper.repo.root import find_root
    from sweeper.store.triage import reopen_pull_request

    if pull_request is None:
        _decide("reopen", ids, kind, path, reason, db)
        return
    if ids or kind or path:
        raise typer.BadParameter("Give it without ids, --kind or --path.", param_hint="--pr")
    root = find_root(Path.cwd())
    proposals = reopen_pull_request(resolve_db(db, root), root, pull_request, printable(reason))
    _list(proposals)
    _remind(len(proposals))


def triage(
    path: Annotated[
        str, typer.Option("--path", metavar="PATH", help="With a site in this file, folder or glob.")
    ] = "",
    db: Db = None,
) -> None:
    """Go through what waits for a person, with each diff and its doubts on screen.

    Escalated proposals come first, then patches that need an approval. Each answer is saved at once.

    \b
    Examples:
      sweeper triage
    """
    from sweeper.repo.root import find_root
    from sweeper.store.database import open_reader
    from sweeper.store.details import load_details
    from sweeper.store.selection import awaiting_a_person
    from sweeper.store.triage import decide

    root = find_root(Path.cwd())
    file = resolve_db(db, root)
    with open_reader(file) as database:
        ids = awaiting_a_person(database, path)
    if not ids:
        tell("Nothing waits for a decision.")
        return
    decided = 0
    for number, proposal_id in enumerate(ids, 1):
        with open_reader(file) as database:
            details = load_details(database, proposal_id)
        print_details(details)
        # A long diff has pushed the title off the screen.
        answer, title = "", printable(details.proposal["title"])
        # And the doubts with it.
        doubts = "".join(f"\n  Doubt: {printable(doubt)}" for doubt in details.proposal["doubts"] or ())
        while answer not in ("a", "d", "s", "q"):
            question = f"\n[{number}/{len(ids)}] {title}{doubts}\n(a)pprove, (d)ismiss, (s)kip or (q)uit"
            answer = typer.prompt(question, default="s", err=True).strip().lower()[:1]
        if answer == "q":
            break
        if answer != "s":
            verb: Verb = "approve" if answer == "a" else "dismiss"
            reason = printable(typer.prompt("Why", err=True)) if verb == "dismiss" else ""
            _list(decide(file, root, verb, [proposal_id], reason, as_seen=details.proposal))
            decided += 1
        print()
    if decided:
        _remind(decided)


def _decide(verb: "Verb", ids: list[str] | None, kind: str, path: str, reason: str, db: Path | None) -> None:
    """Record a decision on the given ids or on a family, and print where the proposals now stand."""
    from sweeper.repo.root import find_root
    from sweeper.store.triage import decide, decide_family

    if bool(ids) == bool(kind or path):
        raise typer.BadParameter("Give either ids, or a family by --kind and --path.", param_hint="ID")
    root = find_root(Path.cwd())
    file, reason = resolve_db(db, root), printable(reason)
    proposals = (
        decide(file, root, verb, ids, reason) if ids else decide_family(file, root, verb, kind, path, reason)
    )
    _list(proposals)
    _remind(len(proposals))


def _list(proposals: list["Row"]) -> None:
    """Print each proposal's status, with the doubts that its approval accepts."""
    for proposal in proposals:
        status = proposal["status"]
        if proposal["approved"] and proposal["held_by"]:
            status += f" (approved, but {_OBSTACLES.get(proposal['held_by'], 'it has no patch that passes')})"
        print(printable(f"{proposal['id']} is {status}: {proposal['title']}"))
        if proposal["approved"]:
            for doubt in proposal["doubts"] or ():
                print(printable(f"  Accepted doubt: {doubt}"))


def _remind(decided: int) -> None:
    from sweeper.store.decision_file import FILE

    tell(
        f"Decided {counted(decided, 'proposal')}. Commit {Path(FILE).parent}/ to share that, and to keep it."
    )
