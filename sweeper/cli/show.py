"""`sweeper show`."""

import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from sweeper.cli.backlog import SHALLOW_NOTE
from sweeper.cli.options import Db, resolve_db
from sweeper.cli.terminal import console, counted, printable, tell

if TYPE_CHECKING:
    from sweeper.store.database import Row
    from sweeper.store.details import Details

Line = tuple[str, str]
"""Text, and its style."""

_GOOD = ("approve", "upheld", "passed", "accepted", "named")
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_SITES_WITH_CODE = 3
_PATCH_HEADINGS = {None: "Patch", "submitted": "Patch, as submitted", "named": "Patch, with the names given"}


def show(
    proposal_id: Annotated[
        str, typer.Argument(metavar="ID", help="An id, or its first four characters or more.")
    ],
    db: Db = None,
) -> None:
    """Read one proposal, with its evidence, verdicts and diff.

    \b
    Examples:
      sweeper show 3fa9
    """
    from sweeper.store.database import open_reader
    from sweeper.store.details import load_details
    from sweeper.store.selection import resolve_id

    with open_reader(resolve_db(db)) as database:
        details = load_details(database, resolve_id(database, proposal_id))
    print_details(details)
    if details.shallow:
        tell(SHALLOW_NOTE)


def print_details(details: "Details") -> None:
    """Print all that `sweeper show` says of one proposal, section by section."""
    proposal = details.proposal
    labels = [proposal["id"], f"{proposal['kind']} ({proposal['variant']})", proposal["status"]]
    labels += [proposal["newness"]] if proposal["is_new"] else []
    labels += ["probably a bug"] if proposal["probable_bug"] else []
    labels += [counted(proposal["lines_saved"], "line"), f"first seen {proposal['first_seen']:%Y-%m-%d}"]
    lines = [(proposal["title"], "bold"), (", ".join([*labels, *proposal["owners"]]), "dim")]
    lines += [("", ""), (proposal["why"], ""), *_next_step(proposal)]
    sections = {
        "Sites": [(f"{_place(site)}  {site['symbol'] or ''}".rstrip(), "") for site in details.sites],
        "Evidence": [(line, "") for line in proposal["observations"]],
        "Doubts": list(_doubts(details)),
        "Shown by the verifier": [(sentence, "green") for sentence in details.verification.shown],
        "Refuted by the gate": [(f"Rule {r['rule']}: {r['evidence']}", "red") for r in details.refutations],
        "Jury": list(_verdicts(details)),
        "Implementer": list(_attempts(details)),
        "Rules checked on the diff": list(_checks(details)),
        "Decisions": [(_decision(decision), "") for decision in details.decisions],
        "Rank": list(_rank(proposal)) if proposal["rank"] else [],
    }
    for heading, body in sections.items():
        if body:
            lines += [("", ""), (heading, "bold")]
            lines += [("  " + text.replace("\n", "\n    "), style) for text, style in body]
    _print([*lines, *_code(details)])


def print_together(title: str, group: Sequence["Details"]) -> None:
    """Print alike proposals as one: each with its place, its reason and its diff."""
    saved = sum(details.proposal["lines_saved"] for details in group)
    lines = [(f"{title} ({counted(saved, 'line')})", "bold")]
    for details in sorted(group, key=lambda details: details.proposal["line"]):
        proposal = details.proposal
        lines += [("", ""), (f"{proposal['id']} {proposal['title']}", "bold"), (proposal["why"], "")]
        for line in (details.diff or "").removesuffix("\n").split("\n"):
            lines.append((line, _DIFF_STYLES.get(line[:1], "")))
    _print(lines)


def _print(lines: Sequence[Line]) -> None:
    from rich.text import Text

    text = Text.assemble(*((printable(line) + "\n", style) for line, style in lines))
    console().print(text, soft_wrap=True, end="")


def _next_step(proposal: "Row") -> Iterator[Line]:
    from sweeper.store.next_steps import next_step

    step = next_step(proposal)
    yield step.reason, "yellow"
    for purpose, command, option in step.actions:
        yield f"{purpose}: `{f'sweeper {command} {option}'.rstrip()}`", "yellow"


def _place(site: "Row") -> str:
    return f"{site['path']}:{site['start_line']}-{site['end_line']}"


def _doubts(details: "Details") -> Iterator[Line]:
    for doubt in details.verification.doubts:
        yield doubt.text, "yellow"
        for line in doubt.diff.splitlines():
            yield f"  {line}", _DIFF_STYLES.get(line[:1], "")


def _verdicts(details: "Details") -> Iterator[Line]:
    """Yield styled lines for the jurors' votes, the judge's ruling and its answers to doubts."""
    said = [(f"{vote['juror']} ({vote['family']})", vote["verdict"], vote) for vote in details.votes]
    said += [(f"judge {ruling['judge']}", ruling["outcome"], ruling) for ruling in details.rulings]
    for who, verdict, row in said:
        rule = f", rule {row['rule']}" if row["rule"] else ""
        yield f"{who}: {verdict}{rule}", "green" if verdict in _GOOD else "yellow"
        yield "  " + row["reason"], ""
    for answer in details.answers:
        yield f"  On the doubt at {answer}", ""


def _attempts(details: "Details") -> Iterator[Line]:
    """Yield styled lines for the implementer's latest attempt, with the review of a dropped patch."""
    for attempt in details.attempts:
        cost = f", {counted(attempt['tokens'], 'token')}" if attempt["tokens"] else ""
        outcome = attempt["outcome"]
        yield f"{attempt['model']}: {outcome}{cost}", "green" if outcome in _GOOD else "yellow"
        if outcome not in ("accepted", "bug"):  # The jury's section has the reasons for these.
            yield "  " + attempt["reason"], ""
            for step in json.loads(attempt["review"] or "null") or ():
                yield f"  {step['speaker']} ({step['verdict']}): {step['text']}", "dim"


def _checks(details: "Details") -> Iterator[Line]:
    """Yield styled lines for each stage's diff check: the rules checked or broken, and the sizes."""
    from sweeper.rules.catalogue import Rule

    for check in details.checks:
        passed = check["outcome"] in _GOOD
        # Only a test run can vouch for rule 9.
        checked = [
            rule for rule in check["rules_checked"] if rule != Rule.TESTS_PASS or check["stage"] == "tests"
        ]
        rules = ", ".join(map(str, checked if passed else check["rules_broken"]))
        verdict = "found no breach of" if passed else "failed"
        sizes = f"promised {counted(check['promised_lines'], 'line')} fewer, measured {check['actual_lines']}"
        stage = "written" if check["stage"] == "model" else check["stage"]
        yield f"{stage}: {verdict} rules {rules}; {sizes}", "green" if passed else "red"
        if check["evidence"]:
            yield "  " + check["evidence"], ""
        if check["public_names_lost"]:
            yield "  Removes the public " + ", ".join(check["public_names_lost"]), "yellow"


def _decision(decision: "Row") -> str:
    by = f" by {decision['decided_by']}" if decision["decided_by"] else ""
    when = f" on {decision['decided_at']:%Y-%m-%d}" if decision["decided_at"] else ""
    family = f" with the family {decision['entry']}" if decision["family"] else ""
    if decision["decision"] == "withdrawn":
        return "withdrawn: its line left the decisions file"
    return f"{decision['decision']}{family}{by}{when}: {decision['reason']}".removesuffix(": ")


def _rank(proposal: "Row") -> Iterator[Line]:
    """Yield a line for each factor of the proposal's priority, then one for the result."""
    commits = f"{counted(proposal['commits'], 'commit')} in the last year"
    flagged = f"{counted(proposal['flagged_by'], 'juror')} flagged its file"
    families = (
        f", so it is promoted; model families: {proposal['flagged_by_families']}"
        if proposal["promoted"]
        else ""
    )
    factors = [
        (" ", proposal["size_factor"], "size", f"{counted(proposal['lines_saved'], 'line')} saved"),
        (
            "x",
            proposal["churn"],
            "churn",
            "not counted for deletions" if proposal["category"] == "deletion" else commits,
        ),
        ("x", proposal["acceptance_rate"], "acceptance", f"of {proposal['kind']} here; starts at 0.5"),
        ("x", proposal["agreement"], "agreement", flagged + families),
        (
            "x",
            proposal["strength"] ** 5,
            "strength",
            "the jury found the debt real"
            if proposal["ruling"] in ("upheld", "rework")
            else f"{proposal['strength']:.0%} likely to be wanted, to the fifth power",
        ),
        (
            "/",
            proposal["files_touched"] ** 0.5,
            "spread",
            f"{counted(proposal['files_touched'], 'file')} touched",
        ),
        ("=", proposal["priority"], "priority", f"rank {proposal['rank']}"),
    ]
    for sign, value, name, why in factors:
        yield f"{sign} {value:>8.3g}  {name:<10}  {why}", ""


def _code(details: "Details") -> Iterator[Line]:
    """Yield styled lines of the patch or, without one, of the code at the first sites."""
    if details.diff is not None:
        model = details.proposal["patch_model"]
        yield from [("", ""), (_PATCH_HEADINGS.get(model, f"Patch, written by {model}"), "bold")]
        for line in details.diff.removesuffix("\n").split("\n"):
            yield line, _DIFF_STYLES.get(line[:1], "")
    else:
        for site in details.sites[:_SITES_WITH_CODE]:
            yield from [("", ""), (_place(site), "bold"), (site["code"], "")]
