"""One task, with all that is needed to write its patch."""

import ast
import warnings
from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

from msgspec import Struct

from sweeper.config.settings import Settings
from sweeper.errors import SweeperError
from sweeper.kinds import analyzer_of, is_consolidation
from sweeper.records import SUBMITTED, readable
from sweeper.rules.catalogue import RULE_TEXTS, Rule
from sweeper.store.database import Database, open_reader, open_writer, require
from sweeper.store.findings import load_findings
from sweeper.store.jury import load_sent_back
from sweeper.store.proposals import STATUSES, Proposal, load_proposals
from sweeper.store.runs import end_run, start_run
from sweeper.store.selection import resolve_id
from sweeper.store.tasks import open_tasks, skip_task, submitted_patches, swept_digests
from sweeper.tasks.working_tree import WorkingTree
from sweeper.verifier.result import Doubt
from sweeper_analyzers.candidates import Site
from sweeper_analyzers.text import decode

_WHOLE_FUNCTION_LINES = 100
_CONTEXT_LINES = 12
_REACH = (
    "The patch changes Python files only: the sites, the functions that hold them, the helper and its"
    " callers, and imports. It may add a module, and deletes what it leaves unused. The finding must be gone."
)


class Excerpt(Struct, frozen=True, kw_only=True):
    """A site, and the rest of its function."""

    path: str
    symbol: str
    start_line: int
    end_line: int
    before: str
    code: str
    after: str


class Draft(Struct, frozen=True, kw_only=True):
    author: str
    """codemod, submitted, named, or a model."""
    diff: str
    new_names: list[str]
    faults: list[str]
    doubts: tuple[Doubt, ...]


class Task(Struct, frozen=True, kw_only=True):
    id: str
    kind: str
    title: str
    why: str
    evidence: tuple[str, ...]
    strength: float
    notes: list[str]
    sites: list[Excerpt]
    differences: list[str]
    """For copies, a diff from the first site to each other one. Empty where the two are the same."""
    draft: Draft | None
    rules: list[str]


class Offer(NamedTuple):
    task: Task | None
    remaining: int
    """How many tasks come after it."""
    stale: int
    """How many were passed over as their files have changed since the sweep."""
    restored: list[str]
    """The ids of the submitted patches that were taken out of the working tree."""
    edited: list[str]
    """The Python files that still have edits which no sweep has seen."""


def skip(db_path: Path, root: Path, prefixes: Sequence[str], reason: str) -> None:
    """Stop offering proposals as tasks, until their code changes."""
    require(db_path)
    with open_writer(db_path, root) as db:
        run = start_run(db, "next")
        for prefix in prefixes:
            skip_task(db, run, resolve_id(db, prefix), reason)
        end_run(db, run)


def next_task(
    db_path: Path,
    root: Path,
    settings: Settings,
    *,
    prefix: str | None,
    kinds: Sequence[str],
    path: str,
    restore: bool,
) -> Offer:
    """Return the task with that id, or else the best of those kinds with a site under the path."""
    with open_reader(db_path) as db:
        wanted = resolve_id(db, prefix) if prefix else None
        waiting = [] if wanted else _writable(db, kinds, path)
        swept = swept_digests(db)
        tree = WorkingTree(root, swept)
        restored = tree.take_out(submitted_patches(db, list(tree.edits))) if restore else []
        if restored:
            tree = WorkingTree(root, swept)
        edited = sorted(tree.edited_since_sweep())
        ids = [wanted] if wanted else waiting
        findings = load_findings(db, ids)
        for stale, proposal_id in enumerate(ids):
            paths = {site.path for site in findings[proposal_id].candidate.sites}
            if texts := _swept_texts(tree, paths):
                [proposal] = load_proposals(db, STATUSES, ids=[proposal_id])
                if proposal.status == "gone":
                    raise SweeperError(f"{proposal.id} is gone: the last sweep no longer found it.")
                task = describe_task(db, proposal, texts, settings, sorted(paths & tree.edits.keys()))
                return Offer(task, len(ids) - stale - 1, stale, restored, edited)
    if wanted:
        raise SweeperError(f"The files of {wanted} have changed since the sweep. Run `sweeper sweep` first.")
    return Offer(None, 0, len(ids), restored, edited)


def _writable(db: Database, kinds: Sequence[str], path: str) -> list[str]:
    rows = open_tasks(db, kinds, path)
    return [row["id"] for row in rows if row["variant"] not in analyzer_of(row["kind"]).manual_variants]


def _swept_texts(tree: WorkingTree, paths: set[str]) -> dict[str, str]:
    """Return the files as the sweep read them. Empty unless the working tree or HEAD still has them all."""
    texts = {}
    for path in paths:
        versions = (tree.read(path), tree.as_committed(path))
        content = next((version for version in versions if version and tree.was_swept(path, version)), None)
        if content is None:
            return {}
        texts[path] = decode(content)
    return texts


def describe_task(
    db: Database, proposal: Proposal, texts: dict[str, str], settings: Settings, edited: Sequence[str] = ()
) -> Task:
    """Return a proposal as a task, given the text of its sites' files and those with uncommitted edits."""
    finding = proposal.finding
    candidate = finding.candidate
    notes = []
    if proposal.status != "open":
        notes.append(f"Its status is {proposal.status}.")
    if candidate.probable_bug:
        notes.append("The sites differ in what looks like a mistake. Report that, and do not merge it away.")
    if not finding.patch and (declined := finding.declined or candidate.declined):
        notes.append(f"No codemod wrote a patch: {declined.rstrip('.')}.")
    if faults := load_sent_back(db).get(proposal.id):
        notes.append(f"The jury sent a patch back: {faults}")
    if edited:
        notes.append(f"There are uncommitted edits in {', '.join(edited)}, so lines may have moved.")
    sites = [_excerpt(site, texts[site.path]) for site in candidate.sites]
    rules = RULE_TEXTS | {Rule.KEEPS_PROMISE: _REACH} | {rule.number: rule.text for rule in settings.rules}
    return Task(
        id=proposal.id,
        kind=candidate.kind,
        title=candidate.title,
        why=candidate.why,
        evidence=candidate.evidence,
        strength=candidate.strength,
        notes=notes,
        sites=sites,
        differences=[_difference(sites[0], site) for site in sites[1:]]
        if is_consolidation(candidate)
        else [],
        draft=_draft(db, proposal),
        rules=[f"{int(number)}. {text}" for number, text in rules.items()],
    )


def _draft(db: Database, proposal: Proposal) -> Draft | None:
    if not (patch := proposal.finding.patch):
        return None
    faults = [f"Rule {int(broken.rule)}: {broken.evidence}" for broken in patch.check.violations]
    if not faults and not proposal.check_passed:
        failed = db.tuples(
            "SELECT rule, evidence FROM diff_checks WHERE proposal_id = ? AND outcome = 'failed'"
            " ORDER BY rowid DESC LIMIT 1",
            [proposal.id],
        )
        faults = [f"Rule {rule}: {evidence}" for rule, evidence in failed]
    verification = patch.check.verification
    return Draft(
        author=patch.model or "codemod",
        diff=readable(patch.diff),
        new_names=[] if patch.model == SUBMITTED else list(verification.new_names),
        faults=faults,
        doubts=verification.doubts,
    )


def _excerpt(site: Site, text: str) -> Excerpt:
    """Return a site with the function around it, or with the nearest lines of a long one."""
    lines = text.split("\n")
    first, last = _enclosing_function(site, text)
    if last - first >= _WHOLE_FUNCTION_LINES:
        first, last = max(first, site.start_line - _CONTEXT_LINES), min(last, site.end_line + _CONTEXT_LINES)

    def between(start: int, end: int) -> str:
        return "".join(f"{line}\n" for line in lines[start - 1 : end])

    return Excerpt(
        path=site.path,
        symbol=site.symbol,
        start_line=site.start_line,
        end_line=site.end_line,
        before=between(first, site.start_line - 1),
        code=between(site.start_line, site.end_line),
        after=between(site.end_line + 1, last),
    )


def _enclosing_function(site: Site, text: str) -> tuple[int, int]:
    """Return the first and last line of the innermost function that holds a site, or else of the site."""
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(text)))
    except (SyntaxError, ValueError, RecursionError):  # Newer syntax than this Python's.
        return max(1, site.start_line - _CONTEXT_LINES), site.end_line + _CONTEXT_LINES
    spans = (
        (min(part.lineno for part in [node, *node.decorator_list]), node.end_lineno or 0)
        for node in nodes
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    )
    holders = [(first, last) for first, last in spans if first <= site.start_line and site.end_line <= last]
    return max(holders, default=(site.start_line, site.end_line))


def _difference(first: Excerpt, other: Excerpt) -> str:
    """Return the numbered lines in which two sites differ.

    Indentation and the choice of quotes count only where nothing else differs.
    """
    old, new = (
        [(n, line) for n, line in enumerate(dedent(site.code).split("\n"), site.start_line) if line.strip()]
        for site in (first, other)
    )
    for normalise in (_without_style, str.rstrip):
        old_keys, new_keys = ([normalise(line) for _, line in side] for side in (old, new))
        steps = SequenceMatcher(None, old_keys, new_keys, autojunk=False).get_opcodes()
        lines = [
            f"{sign}{number:>5}| {line}\n"
            for tag, start, end, new_start, new_end in steps
            if tag != "equal"
            for sign, changed in (("-", old[start:end]), ("+", new[new_start:new_end]))
            for number, line in changed
        ]
        if lines:
            return "".join(lines)
    return ""


def _without_style(line: str) -> str:
    return line.strip().replace("'", '"')
