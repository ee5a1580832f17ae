"""`sweeper next` and `sweeper submit`."""

import re
import shlex
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sweeper.cli.options import Config, Db, resolve_db
from sweeper.cli.terminal import TerminalProgress, counted, printable, program, tell
from sweeper.cli.triage import Names
from sweeper.cli.verify import VerifyFormat, doubt_text
from sweeper.errors import ExitCode

if TYPE_CHECKING:
    from sweeper.tasks.submission import Submission
    from sweeper.tasks.task import Draft, Excerpt, Offer, Task
    from sweeper.verifier.result import Doubt

Format = Annotated[VerifyFormat, typer.Option("--format", help="json is one object.")]
_NAMES_AND_PLACES = re.compile(r"`[^`]*`|\S+:\d+")
_ALIKE_DOUBTS_SHOWN = 3


def next_task(
    proposal_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="This proposal, in place of the best.")
    ] = None,
    kind: Annotated[
        list[str] | None, typer.Option("--kind", metavar="KIND", help="Only this kind. May be repeated.")
    ] = None,
    path: Annotated[
        str, typer.Option("--path", metavar="PATH", help="With a site in this file, folder or glob.")
    ] = "",
    skip: Annotated[
        list[str] | None,
        typer.Option("--skip", metavar="ID", help="First pass over this task, until its code changes."),
    ] = None,
    reason: Annotated[str, typer.Option("--reason", metavar="TEXT", help="Why it is skipped.")] = "",
    restore: Annotated[
        bool, typer.Option("--restore", help="First undo the submitted patches in the working tree.")
    ] = False,
    output: Format = VerifyFormat.TEXT,
    db: Db = None,
    config: Config = None,
) -> None:
    """Give one cleanup that needs someone to write or finish its patch, with all that it takes.

    \b
    Examples:
      sweeper next
      sweeper next --restore --kind duplicate-function --path src/billing --format json
      sweeper next --skip 3fa9 --reason "The copies only look alike"
    """
    import msgspec

    from sweeper.config.loading import load_settings
    from sweeper.repo.root import find_root
    from sweeper.tasks import task as tasks

    if proposal_id and (kind or path):
        raise typer.BadParameter("Give either an id, or --kind and --path.", param_hint="ID")
    root = find_root(Path.cwd())
    file, settings = resolve_db(db, root), load_settings(root, config, TerminalProgress())
    if skip:
        tasks.skip(file, root, skip, printable(reason))
    offer = tasks.next_task(
        file, root, settings, prefix=proposal_id, kinds=kind or [], path=path, restore=restore
    )
    _tell_of_tree(offer)
    if (task := offer.task) is None:
        tell("No task is left." + (" Others may be, without --kind and --path." if kind or path else ""))
        if output is VerifyFormat.JSON:
            print("null")
        return
    filters = [*(f"--kind={name}" for name in kind or []), *([f"--path={path}"] if path else [])]
    commands = {"submit": _command(db, config, "submit", task.id)}
    if task.draft and task.draft.new_names and not task.draft.faults:
        commands["name"] = _command(db, config, "submit", task.id, "--name", "NEW")
    commands["skip"] = _command(db, config, "next", "--skip", task.id, *filters)
    commands["next"] = _command(db, config, "next", "--restore", *filters)
    if output is VerifyFormat.JSON:
        more = {"commands": commands, "remaining": offer.remaining}
        print(msgspec.json.encode(msgspec.structs.asdict(task) | more).decode())
    else:
        print(printable("\n\n".join(_sections(task, commands, offer.remaining))))


def submit(
    proposal_id: Annotated[str, typer.Argument(metavar="ID", help="An id, or the start of one.")],
    patch: Annotated[
        Path | None,
        typer.Option("--patch", metavar="FILE", help="A diff against HEAD, or - for stdin."),
    ] = None,
    names: Names = None,
    withdraw: Annotated[bool, typer.Option("--withdraw", help="Forget what was submitted.")] = False,
    output: Format = VerifyFormat.TEXT,
    db: Db = None,
    config: Config = None,
) -> None:
    """Check the edits in the working tree, and store them as a proposal's patch.

    It prints what to mend, and changes no file of yours. Exits with 3 if a rule rejects the patch.

    \b
    Examples:
      sweeper submit 3fa9
      sweeper submit 3fa9 --patch merge.diff
      sweeper submit 3fa9 --name parse_header
    """
    import msgspec

    from sweeper.config.loading import load_settings
    from sweeper.repo.root import find_root
    from sweeper.tasks import submission

    if bool(patch) + bool(names) + withdraw > 1:
        raise typer.BadParameter("Give only one of --patch, --name and --withdraw.")
    progress = TerminalProgress()
    root = find_root(Path.cwd())
    file, settings = resolve_db(db, root), load_settings(root, config, progress)
    if withdraw:
        proposal = submission.withdraw(file, root, proposal_id)
        print(f"Withdrew the patch of {proposal['id']}, which is {proposal['status']}.")
        return
    if names:
        result = submission.submit_names(file, root, settings, proposal_id, names)
    else:
        diff = None
        if patch:
            diff = sys.stdin.buffer.read() if str(patch) == "-" else patch.expanduser().read_bytes()
        result = submission.submit(file, root, settings, proposal_id, diff, progress)
    check = result.patch.check
    if output is VerifyFormat.JSON:
        document = {
            "id": result.proposal["id"],
            "stored": check.passed,
            "status": result.proposal["status"],
            "held_by": result.proposal["held_by"],
            "files": result.patch.paths,
            "lines_saved": check.actual_lines,
            "violations": check.violations,
            "public_names_lost": check.public_names_lost,
            "doubts": result.doubts,
            "left_unused": [found._asdict() for found in result.unused],
            "shown": check.verification.shown,
        }
        print(msgspec.json.encode(document).decode())
    else:
        print(printable("\n".join(_verdict(result, _command(db, config, "next", "--restore")))))
    if not check.passed:
        raise typer.Exit(ExitCode.FINDINGS)


def _command(db: Path | None, config: Path | None, *words: str) -> str:
    """Return a command that works as printed."""
    options = [f"--{name}={file}" for name, file in (("db", db), ("config", config)) if file]
    return f"{program()} {shlex.join([*words, *options])}"


def _tell_of_tree(offer: "Offer") -> None:
    if offer.restored:
        tell(f"Undid the edits for {', '.join(offer.restored)} in the working tree. They stay submitted.")
    if offer.edited:
        tell(
            f"note: There are uncommitted edits in {', '.join(offer.edited)}. Submit, undo or stash them,"
            " or they become part of the next patch. --restore undoes only what was submitted."
        )
    if offer.stale:
        tell(
            f"note: Passed over {counted(offer.stale, 'task')} whose files have changed. Run `sweeper sweep`."
        )


def _sections(task: "Task", commands: dict[str, str], remaining: int) -> Iterator[str]:
    """Yield the paragraphs of a task as text."""
    yield f"# Task {task.id} ({task.kind}): {task.title}"
    yield "\n".join([task.why, *(f"- {line}" for line in (*task.evidence, *task.notes))])
    for number, site in enumerate(task.sites, 1):
        yield f"## Site {number}: {site.path}:{site.start_line}-{site.end_line} {site.symbol}".rstrip()
        yield "\n".join(_numbered(site))
    if task.differences:
        yield "## How the sites differ"
    for number, difference in enumerate(task.differences, 2):
        if difference:
            yield f"Site 1 (-) and site {number} (+):\n{difference.rstrip()}"
        else:
            yield f"Site {number} is the same as site 1."
    if task.draft:
        yield from _draft_sections(task.draft)
    yield "## Rules"
    yield "\n".join(task.rules)
    yield "## When done"
    purposes = {
        "submit": "check your edits, and store them as the patch",
        "name": "or keep the draft, under a better name",
        "skip": "or pass over it, if it is not worth doing",
        "next": f"then undo the submitted edits, and go on ({remaining:,} more)"
        if remaining
        else "then go on",
    }
    yield "\n".join(f"{command}  # {purposes[key]}" for key, command in commands.items())


def _numbered(site: "Excerpt") -> Iterator[str]:
    """Yield a site's lines with their numbers. Where more is shown, the site's own have a `>`."""
    lines = f"{site.before}{site.code}{site.after}".removesuffix("\n").split("\n")
    has_context = bool(site.before or site.after)
    for number, line in enumerate(lines, site.start_line - site.before.count("\n")):
        mark = ">" if has_context and site.start_line <= number <= site.end_line else " "
        yield f"{mark}{number:>5}| {line}".rstrip()


def _draft_sections(draft: "Draft") -> Iterator[str]:
    yield f"## Draft ({draft.author}), not applied"
    yield draft.diff.rstrip("\n")
    remarks = [*draft.faults, *_doubts(draft.doubts)]
    if draft.new_names:
        remarks.append(f"It adds {', '.join(draft.new_names)}.")
    yield "\n".join([*remarks, *([] if draft.faults or draft.doubts else ["The verifier has no doubts."])])


def _doubts(doubts: Sequence["Doubt"]) -> Iterator[str]:
    """Yield every function that differs, then the first few of the other doubts of each sort."""
    yield from (doubt_text(doubt).rstrip() for doubt in doubts if doubt.diff)
    sorts = defaultdict(list)
    for doubt in doubts:
        if not doubt.diff:
            sorts[_NAMES_AND_PLACES.sub("", doubt.text)].append(doubt)
    for alike in sorts.values():
        yield from (doubt_text(doubt).rstrip() for doubt in alike[:_ALIKE_DOUBTS_SHOWN])
        if rest := alike[_ALIKE_DOUBTS_SHOWN:]:
            files = counted(len({doubt.path for doubt in rest}), "file")
            yield f"    And {len(rest):,} more like that, in {files}. --format json lists them all."


def _verdict(result: "Submission", next_command: str) -> Iterator[str]:
    """Yield the lines that say what is wrong with a submitted patch, or what comes next."""
    proposal, check = result.proposal, result.patch.check
    yield from _doubts(result.doubts)
    for path, line, name in result.unused:
        yield f"{path}:{line}: Your edit leaves `{name}` unused. Delete it, and submit again."
    yield from (f"Rule {int(broken.rule)}: {broken.evidence}" for broken in check.violations)
    if not check.passed:
        yield f"Rejected, so nothing was stored for {proposal['id']}. Mend the above, and submit again."
        return
    size = f"{counted(check.actual_lines, 'line')} fewer in {counted(len(result.patch.paths), 'file')}"
    doubts = counted(len(result.doubts), "doubt") if result.doubts else "no doubts"
    yield f"Stored the patch of {proposal['id']}, with {doubts}: {size}."
    yield from (f"  {claim}" for claim in check.verification.shown)
    if check.public_names_lost:
        yield f"It removes or changes the public {', '.join(check.public_names_lost)}."
    if result.doubts:
        yield "Mend what is doubted and submit again, or leave the doubts for a person to weigh."
    if proposal["status"] == "ready":
        yield "It is ready for `sweeper batch`."
    elif proposal["awaits_approval"]:
        yield f"It ships once a person says yes: `sweeper approve {proposal['id']}`."
    else:
        yield f"It is held back: `sweeper show {proposal['id']}` says why."
    yield f"Next: {next_command}"
