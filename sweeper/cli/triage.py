"""`sweeper dismiss`, `approve`, `reopen` and `triage`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sweeper.cli.options import Config, Db, resolve_db
from sweeper.cli.show import print_details, print_together
from sweeper.cli.terminal import TerminalProgress, counted, printable, tell

if TYPE_CHECKING:
    from sweeper.store.database import Row
    from sweeper.store.decision_file import Verb
    from sweeper.store.details import Details

Ids = Annotated[list[str] | None, typer.Argument(metavar="ID...", help="Ids, or the starts of them.")]
Kind = Annotated[str, typer.Option("--kind", metavar="KIND", help="The family of this kind.")]
Under = Annotated[
    str,
    typer.Option("--path", metavar="PATH", help="The family with every site in this file, folder or glob."),
]
Reason = Annotated[str, typer.Option("--reason", metavar="TEXT", help="Why, for whoever reads it later.")]
Names = Annotated[
    list[str] | None,
    typer.Option("--name", metavar="NEW", help="Rename what the draft adds. For one of several, OLD=NEW."),
]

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
    ids: Ids = None,
    kind: Kind = "",
    path: Under = "",
    no_doubts: Annotated[
        bool, typer.Option("--no-doubts", help="Of the family, only the patches that have no doubts.")
    ] = False,
    names: Names = None,
    reason: Reason = "",
    db: Db = None,
    config: Config = None,
) -> None:
    """Let a patch ship, with the doubts that it has. Lapses when the patch changes or a new doubt appears.

    With --kind or --path, it covers the patches that wait for a yes now, and no later ones.

    \b
    Examples:
      sweeper approve 3fa9 --reason "Nobody outside imports it"
      sweeper approve 3fa9 --name parse_header
      sweeper approve --kind dead-code --path src/billing
    """
    from sweeper.repo.root import find_root
    from sweeper.store.triage import approve_waiting

    _require_ids_or_family(ids, kind, path)
    if names and len(ids or ()) != 1:
        raise typer.BadParameter("Give it with one id.", param_hint="--name")
    if ids and no_doubts:
        raise typer.BadParameter("Give it with --kind or --path.", param_hint="--no-doubts")
    if ids and not names:
        _decide("approve", ids, "", "", reason, db)
        return
    root = find_root(Path.cwd())
    file, reason = resolve_db(db, root), printable(reason)
    if ids and names:
        proposals = _approve_named(file, root, config, ids[0], names, reason)
    else:
        proposals = approve_waiting(file, root, kind, path, reason, with_doubts=not no_doubts)
    if not proposals:
        tell("No patch of that family waits for a yes.")
        return
    _list(proposals)
    _remind(len(proposals))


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
    kind: Annotated[str, typer.Option("--kind", metavar="KIND", help="Only this kind.")] = "",
    db: Db = None,
    config: Config = None,
) -> None:
    """Go through what waits for a person, with each diff and its doubts on screen.

    Escalated proposals come first, then patches that need an approval. A file's alike removals come as one.
    Each answer is saved at once.

    \b
    Examples:
      sweeper triage
    """
    from sweeper.repo.root import find_root
    from sweeper.store.database import open_reader
    from sweeper.store.details import load_details
    from sweeper.store.selection import awaiting_a_person

    root = find_root(Path.cwd())
    file = resolve_db(db, root)
    with open_reader(file) as database:
        questions = awaiting_a_person(database, path, kind)
    if not questions:
        tell("Nothing waits for a decision.")
        return
    decided = asked = 0
    while asked < len(questions):
        with open_reader(file) as database:
            group = [load_details(database, proposal_id) for proposal_id in questions[asked]]
        answer = _ask(group, f"[{asked + 1}/{len(questions)}]")
        if answer == "q":
            break
        if answer == "e":
            questions[asked : asked + 1] = [[proposal_id] for proposal_id in questions[asked]]
            continue
        if answer != "s":
            if not (proposals := _carry_out(answer, group, file, root, config)):
                continue
            _list(proposals)
            decided += len(proposals)
        asked += 1
        print()
    if decided:
        _remind(decided)


def _ask(group: list["Details"], position: str) -> str:
    """Show one proposal or several alike ones, and return the first letter of the answer."""
    first = group[0]
    if len(group) > 1:
        title = f"{len(group)} {first.proposal['kind']} removals in {first.proposal['home']}"
        print_together(title, group)
        choices = ["(a)pprove all", "(d)ismiss all", "(e)ach by itself"]
    else:
        title = first.proposal["title"]
        print_details(first)
        can_name = first.verification.new_names and first.proposal["check_passed"]
        choices = ["(a)pprove", *(["(n)ame and approve"] if can_name else []), "(d)ismiss"]
    choices += ["(s)kip", "(q)uit"]
    # A long diff has pushed the title and the doubts off the screen.
    doubts = dict.fromkeys(doubt for details in group for doubt in details.proposal["doubts"] or ())
    lines = [f"{position} {title}", *(f"  Doubt: {doubt}" for doubt in doubts)]
    question = printable("\n".join(["", *lines, f"{', '.join(choices[:-1])} or {choices[-1]}"]))
    answer = ""
    while answer not in [choice[1] for choice in choices]:
        answer = typer.prompt(question, default="s", err=True).strip().lower()[:1]
    return answer


def _carry_out(
    answer: str, group: list["Details"], file: Path, root: Path, config: Path | None
) -> list["Row"]:
    """Record an answer, and return the proposals as they now stand. Empty if a name was refused."""
    from sweeper.renaming import BadName
    from sweeper.store.triage import decide

    seen = [details.proposal for details in group]
    if answer != "n":
        verb: Verb = "approve" if answer == "a" else "dismiss"
        reason = printable(typer.prompt("Why", err=True)) if verb == "dismiss" else ""
        return decide(file, root, verb, [row["id"] for row in seen], reason, as_seen=seen)
    made_up = dict.fromkeys(re.split("[:.]", name)[-1] for name in group[0].verification.new_names)
    names = [f"{old}={typer.prompt(f'New name for {old}', default=old, err=True).strip()}" for old in made_up]
    try:
        return _approve_named(file, root, config, seen[0]["id"], names, "", seen[0])
    except BadName as refusal:
        tell(f"error: {refusal}")
        return []


def _approve_named(
    file: Path,
    root: Path,
    config: Path | None,
    prefix: str,
    names: list[str],
    reason: str,
    seen: "Row | None" = None,
) -> list["Row"]:
    """Rename in a draft, and approve the renamed patch."""
    from sweeper.config.loading import load_settings
    from sweeper.store.triage import decide
    from sweeper.tasks.submission import submit_names

    settings = load_settings(root, config, TerminalProgress())
    named = submit_names(file, root, settings, prefix, names, seen).proposal
    return decide(file, root, "approve", [named["id"]], reason, as_seen=[named])


def _require_ids_or_family(ids: list[str] | None, kind: str, path: str) -> None:
    if bool(ids) == bool(kind or path):
        raise typer.BadParameter("Give either ids, or a family by --kind and --path.", param_hint="ID")


def _decide(verb: "Verb", ids: list[str] | None, kind: str, path: str, reason: str, db: Path | None) -> None:
    """Record a decision on the given ids or on a family, and print where the proposals now stand."""
    from sweeper.repo.root import find_root
    from sweeper.store.triage import decide, decide_family

    _require_ids_or_family(ids, kind, path)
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
