"""The data that the page shows of one repository."""

import shlex
from collections import defaultdict
from pathlib import Path

from sweeper.repo.listing import escaped_name
from sweeper.report.reading import Masker, last_sweep, masked_proposals, query
from sweeper.store.database import Database, Row
from sweeper.store.jury import load_answers
from sweeper.store.location import NIGHTLY_CLONE, default_path
from sweeper.store.next_steps import FACTS, next_step
from sweeper.store.proposals import load_proposals
from sweeper.store.selection import IS_STRONG
from sweeper_analyzers.analyzer import Category

_SHOWN = (
    *("id", "rank", "priority", "kind", "title", "why", "observations", "lines_saved", "is_new", "owners"),
    *("sites", "diff", "is_strong", "patch_model", "probable_bug", "pr_url", "shown", "first_seen"),
)
_TRAILS = ("checks", "trail", "history")


def repository_content(db: Database, name: str) -> Row:
    """Return a repository's last sweep, trend and spend, and every proposal that it ever had."""
    sweep = last_sweep(db)
    root = Path(sweep.pop("root"))
    return {
        "name": name,
        "sweep": sweep,
        "skipped": db.rows("FROM skipped_files ORDER BY path"),
        "db_option": _db_option(db.path, root),
        "trend": db.rows(query("trend")),
        "spend": db.rows(query("spend")),
        "proposals": _proposals(db),
    }


def _db_option(db: Path, root: Path) -> str:
    """Return what a command needs, when run at the root, to find the database.

    Nobody works in a nightly job's clone. Its readers decide in checkouts of their own.
    """
    if root.name == NIGHTLY_CLONE or db == default_path(root, writing=False):
        return ""
    place = db.relative_to(root) if db.is_relative_to(root) else db
    return f" --db {shlex.quote(escaped_name(str(place)))}"


def _proposals(db: Database) -> list[Row]:
    """Return the proposals as the page shows them, masked."""
    trails = {part: _by_proposal(db.rows(query(part))) for part in _TRAILS}
    milestones = dict(db.tuples(query("milestones")))
    differences, answers = _differences(db), load_answers(db)
    proposals = []
    for row, masker in masked_proposals(db, f"SELECT *, {IS_STRONG} AS is_strong FROM ({FACTS})"):
        key, step = row["id"], next_step(row)
        proposal = {name: row[name] for name in _SHOWN} | {
            "stage": step.stage,
            "reason": step.reason,
            "actions": [action._asdict() for action in step.actions],
            "has_copies": row["category"] == Category.CONSOLIDATION or row["variant"] == "consolidate",
            "reached": max(_reached(row), milestones.get(key, 0)),
            "doubts": _doubts(row, differences.get(key, []), masker),
            "answers": list(map(masker.sentence, answers.get(key, ()))),
        }
        for part, steps in trails.items():
            proposal[part] = [said | {"text": masker.sentence(said["text"])} for said in steps[key]]
        if row["status"] == "gone":
            # These pile up over the years, and their patches say what they were.
            proposal["sites"] = [site | {"code": ""} for site in row["sites"]]
        proposals.append(proposal)
    return proposals


def _by_proposal(rows: list[Row]) -> defaultdict[str, list[Row]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row.pop("proposal_id")].append(row)
    return grouped


def _reached(proposal: Row) -> int:
    """Return the step of the funnel that a proposal stands on now, from 1 for found to 6 for merged."""
    if proposal["merged"]:
        return 6
    if proposal["pr_url"]:
        return 5
    if proposal["held_by"] is None:
        return 4
    return 1 if proposal["refuted_by"] == "gate" else 2


def _differences(db: Database) -> dict[str, list[str]]:
    """Return by id the source lines that go with each doubt about a rewrite in the backlog."""
    rewrites = db.tuples("SELECT proposal_id FROM patches WHERE len(doubts) > 0 AND NOT only_removes")
    return {
        proposal.id: [doubt.diff for doubt in proposal.finding.patch.check.verification.doubts]
        for proposal in (load_proposals(db, ids={key for (key,) in rewrites}) if rewrites else ())
        if proposal.finding.patch
    }


def _doubts(proposal: Row, differences: list[str], masker: Masker) -> list[Row]:
    texts = proposal["doubts"] or []
    if len(differences) != len(texts):
        differences = [""] * len(texts)
    return [{"text": text, "diff": masker.diff(diff)} for text, diff in zip(texts, differences, strict=True)]
