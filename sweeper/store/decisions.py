"""Applying the committed decisions to the proposals of a database."""

from collections.abc import Container, Iterable
from functools import partial
from pathlib import Path

from sweeper.repo.history import renames
from sweeper.repo.listing import read_regular
from sweeper.store.database import Database, Row
from sweeper.store.decision_file import Decision, parse, read_decisions, tidy_path
from sweeper.store.findings import load_shapes, load_stored, load_traces
from sweeper.store.identity import Shape, lineage, match, moved_by
from sweeper.store.moves import follow_shapes
from sweeper.store.selection import family_members


def remembered(db: Database) -> list[Decision]:
    return [parse(line) for (line,) in db.tuples("SELECT line FROM decision_lines ORDER BY rowid")]


def current_decisions(db: Database, root: Path | None) -> list[Decision]:
    """The file has the last word. Without one, as before it is committed, the database's copy serves."""
    decisions = read_decisions(root) if root else None
    return remembered(db) if decisions is None else decisions


def stray_shapes(
    root: Path, decisions: Iterable[Decision], known: Container[str], *, follow_renames: bool
) -> dict[str, Shape]:
    """The decided proposals that this database has never seen under their ids."""
    shapes = {}
    moves: dict[str, dict[str, str]] = {}
    for decision in decisions:
        if decision.id and decision.sites and decision.id not in known:
            wanted = follow_renames and not all((root / path).exists() for path, _, _ in decision.sites)
            if wanted and decision.commit not in moves:
                moves[decision.commit] = renames(root, decision.commit)
            shapes[decision.id] = Shape(
                lineage(decision.kind),
                moved_by(moves.get(decision.commit, {}), decision.sites),
                sketches=decision.sketches,
            )
    return shapes


def apply_decisions(db: Database, run: int, root: Path, decisions: list[Decision]) -> None:
    """Add a row to `decisions` for each proposal whose latest row differs from what the file says."""
    changed = decisions != remembered(db)
    if changed:
        db.execute("TRUNCATE decision_lines")
        db.insert("decision_lines", [{"line": decision.line} for decision in decisions])
    elif not decisions:
        return
    _save_dismissed_paths(db, decisions)

    current = {
        row["proposal_id"]: row
        for row in db.rows(
            "SELECT * EXCLUDE run_id FROM decisions"
            " QUALIFY row_number() OVER (PARTITION BY proposal_id ORDER BY rowid DESC) = 1"
        )
    }
    targets = _targets(db, root, decisions, follow_renames=changed)
    wanted = {}
    for decision in sorted(decisions, key=lambda decision: decision.precedence):
        ids = (
            targets.get(decision.id, []) if decision.id else family_members(db, decision.kind, decision.path)
        )
        wanted.update({proposal_id: _row(proposal_id, decision) for proposal_id in ids})
    for proposal_id, row in current.items():
        wanted.setdefault(proposal_id, {**row, "decision": "withdrawn"})
    db.insert("decisions", [{**row, "run_id": run} for key, row in wanted.items() if row != current.get(key)])


def _save_dismissed_paths(db: Database, decisions: list[Decision]) -> None:
    """Make the `dismissed_paths` table match the families that are dismissed by path."""
    families = {decision.entry: decision for decision in decisions if decision.path and not decision.id}
    rows = [
        {"kind": family.kind, "pattern": tidy_path(family.path), "entry": entry}
        for entry, family in families.items()
    ]
    if rows != db.rows("FROM dismissed_paths ORDER BY rowid"):
        db.execute("TRUNCATE dismissed_paths")
        db.insert("dismissed_paths", rows)


def _targets(
    db: Database, root: Path, decisions: list[Decision], *, follow_renames: bool
) -> dict[str, list[str]]:
    """The proposal that each id means here. A teammate's database may have named it differently."""
    named = db.tuples(
        "SELECT proposal_id, proposal_id FROM findings WHERE proposal_id IN (SELECT unnest(?::VARCHAR[]))"
        " UNION SELECT entry, proposal_id FROM decisions WHERE NOT family",
        [[decision.id for decision in decisions]],
    )
    targets: dict[str, list[str]] = {}
    for entry, proposal_id in named:
        targets.setdefault(entry, []).append(proposal_id)

    if strays := stray_shapes(root, decisions, targets, follow_renames=follow_renames):
        kinds = {shape.kind for shape in strays.values()}
        stored = {key: known for key, known in load_stored(db).items() if known.lineage in kinds}
        ids, shapes = zip(*load_shapes(db, stored).items(), strict=True) if stored else ((), ())
        traces = [trace for own in load_traces(db, stored).values() for trace in own]
        strays = follow_shapes(strays, traces, partial(_read, root))
        # The block that was meant may not have been swept here yet, so its function's name is not enough.
        strays = {entry: shape._replace(live=False) for entry, shape in strays.items()}
        matched = match(dict(enumerate(shapes)), strays, lambda kind, old, new: not (root / old).exists())
        targets.update({entry: [ids[index]] for index, entry in matched.items()})
    return targets


def _read(root: Path, path: str) -> str | None:
    """Return the text of a file that a decision names, if that lies in the repository."""
    try:
        is_inside = (root / path).resolve().is_relative_to(root.resolve())
        content = read_regular(f"{root}/{path}") if is_inside else None
    except (OSError, ValueError):
        return None
    return None if content is None else content.decode(errors="replace")


def _row(proposal_id: str, decision: Decision) -> Row:
    """Return a decision as a row of the `decisions` table."""
    return {
        "proposal_id": proposal_id,
        "decision": decision.decision,
        "reason": decision.reason,
        "evidence_hash": decision.evidence_hash or None,
        "patch_digest": decision.patch or None,
        "doubt_keys": list(decision.doubts) or None,
        "names": list(decision.names) or None,
        "decided_by": decision.by or None,
        "decided_at": decision.at,
        "entry": decision.entry,
        "family": not decision.id,
    }
