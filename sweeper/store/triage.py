"""A person's decisions. Each goes to the committed file first, and from there to the database."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from sweeper.errors import SweeperError
from sweeper.repo.git import GitError, git
from sweeper.store.database import Database, Row, open_writer, require
from sweeper.store.decision_file import Decision, Verb, tidy_path, write_decisions
from sweeper.store.decisions import apply_decisions, current_decisions
from sweeper.store.likeness import encode_sketch, sketch_of
from sweeper.store.runs import end_run, now, start_run
from sweeper.store.selection import check_kinds, family_members, resolve_id

_ON_SCREEN = ("evidence_hash", "patch_digest", "doubts")


def decide(
    path: Path, root: Path, verb: Verb, prefixes: Sequence[str], reason: str, *, as_seen: Sequence[Row] = ()
) -> list[Row]:
    """Decide on proposals, and return them as they now stand. `as_seen` are the rows that were on screen."""
    require(path)
    seen = {row["id"]: row for row in as_seen}
    with open_writer(path, root) as db:
        run = start_run(db, verb)
        proposals = _proposals(db, [resolve_id(db, prefix) for prefix in prefixes])
        for proposal in proposals:
            if proposal["id"] in seen:
                require_as_seen(seen[proposal["id"]], proposal)
            _require_decidable(db, verb, proposal)
        return _replace_decisions(db, run, root, verb, proposals, reason)


def require_as_seen(seen: Row, proposal: Row) -> None:
    if any(seen[column] != proposal[column] for column in _ON_SCREEN):
        raise SweeperError(f"{proposal['id']} has just changed. Look at it again.")


def approve_waiting(
    path: Path, root: Path, kind: str, pattern: str, reason: str, *, with_doubts: bool
) -> list[Row]:
    """Approve each patch of a family that lacks only a yes. Future members need their own."""
    require(path)
    with open_writer(path, root) as db:
        run = start_run(db, "approve")
        check_kinds(db, [kind] if kind else [])
        members = _proposals(db, family_members(db, kind, pattern))
        if pattern and not members and not (root / tidy_path(pattern)).exists():
            raise SweeperError(f"Nothing matches {pattern!r}. Give the path from the repository's root.")
        waiting = [
            proposal
            for proposal in members
            if (
                proposal["awaits_approval"]
                or (proposal["status"], proposal["held_by"]) == ("open", "no-ruling")
            )
            # Overruling the jury takes the id.
            and proposal["held_by"] != "objection"
            and (with_doubts or not proposal["doubts"])
        ]
        if not waiting:
            end_run(db, run)
            return []
        return _replace_decisions(db, run, root, "approve", waiting, reason)


def reopen_pull_request(path: Path, root: Path, number: int, reason: str) -> list[Row]:
    """Offer the patches of a closed pull request again, and return their proposals."""
    require(path)
    with open_writer(path, root) as db:
        run = start_run(db, "reopen")
        closed = db.tuples(
            "SELECT proposal_id FROM closed_patches ANTI JOIN dismissals USING (proposal_id)"
            " WHERE number = ?",
            [number],
        )
        if not closed:
            raise SweeperError(
                f"No patch is held back by pull request {number}."
                " If it was closed since the last `sweeper batch --open-prs`, run that first."
            )
        return _replace_decisions(db, run, root, "reopen", _proposals(db, [key for (key,) in closed]), reason)


def _replace_decisions(
    db: Database, run: int, root: Path, verb: Verb, proposals: list[Row], reason: str
) -> list[Row]:
    """Replace the proposals' decisions, in the committed file first. Returns their updated rows."""
    ids = [proposal["id"] for proposal in proposals]
    [(head,)] = db.tuples("SELECT last(head ORDER BY run_id) FROM sweeps")
    author = _author(root)
    doubts = dict(db.tuples("SELECT proposal_id, doubt_keys FROM patches"))
    names = dict(
        db.tuples(
            "SELECT proposal_id, names FROM model_patches"
            " SEMI JOIN patches USING (proposal_id, run_id, model) WHERE names IS NOT NULL"
        )
    )
    made = []
    for proposal in proposals:
        sites = db.tuples(
            "SELECT path, coalesce(symbol, ''), body_hash, code FROM sites"
            " WHERE proposal_id = ? ORDER BY ordinal",
            [proposal["id"]],
        )
        # Taking back a closed pull request must not cost its patches the approvals that they had.
        keeps_approval = verb == "reopen" and proposal["approved"] and proposal["held_by"] == "closed-pr"
        approves = verb == "approve" or keeps_approval
        made.append(
            Decision(
                id=proposal["id"],
                decision="approve" if approves else verb,
                reason=reason,
                kind=proposal["kind"],
                by=author,
                at=now(),
                sites=tuple(site[:3] for site in sites),
                sketches=tuple(encode_sketch(sketch_of(site[3])) for site in sites if verb == "dismiss"),
                commit=head or "",
                evidence_hash=proposal["evidence_hash"] if approves else "",
                patch=(proposal["patch_digest"] or "") if approves else "",
                doubts=tuple(doubts.get(proposal["id"], ())) if approves else (),
                names=tuple(names.get(proposal["id"], ())) if approves else (),
            )
        )
    earlier = db.tuples(
        "SELECT entry FROM decisions WHERE NOT family AND list_contains(?, proposal_id)", [ids]
    )
    _replace_entries(db, run, root, {*ids, *(entry for (entry,) in earlier)}, made)
    return _proposals(db, ids)


def decide_family(path: Path, root: Path, verb: Verb, kind: str, pattern: str, reason: str) -> list[Row]:
    """Dismiss a family, its future members included, or take that back. Returns the members not gone."""
    require(path)
    with open_writer(path, root) as db:
        run = start_run(db, verb)
        check_kinds(db, [kind] if kind else [])
        pattern = pattern and tidy_path(pattern)
        rule = Decision(
            decision="dismiss", reason=reason, kind=kind, path=pattern, by=_author(root), at=now()
        )
        members = family_members(db, kind, pattern)
        if verb == "reopen":
            families = [decision.entry for decision in current_decisions(db, root) if not decision.id]
            if rule.entry not in families:
                raise SweeperError(
                    f"The family {rule.entry} is not dismissed. These are: {', '.join(families) or 'none'}."
                )
        elif pattern and not members and not (root / pattern).exists():
            raise SweeperError(f"Nothing matches {pattern!r}. Give the path from the repository's root.")
        _replace_entries(db, run, root, {rule.entry}, [rule] if verb == "dismiss" else [])
        return [proposal for proposal in _proposals(db, members) if proposal["status"] != "gone"]


def _proposals(db: Database, ids: list[str]) -> list[Row]:
    return db.rows("FROM proposals WHERE id IN (SELECT unnest(?::VARCHAR[])) ORDER BY id", [ids])


def _require_decidable(db: Database, verb: Verb, proposal: Mapping[str, object]) -> None:
    """Raise if the proposal cannot be approved or reopened as `verb` asks."""
    key = proposal["id"]
    if verb == "approve" and proposal["status"] == "gone":
        raise SweeperError(f"{key} is gone, so there is nothing to approve.")
    if verb == "approve" and proposal["refuted_by"] == "gate":
        raise SweeperError(
            f"{key} breaks a non-negotiable, which no approval lifts. See `sweeper show {key}`."
        )
    if verb == "approve" and proposal["has_patch"] and proposal["patch_digest"] is None:
        raise SweeperError(f"The patch of {key} has not been verified. Run `sweeper sweep` first.")
    if verb == "reopen" and proposal["dismissed_because"] is None:
        undoable = db.tuples(
            "SELECT 1 FROM decisions WHERE proposal_id = $id HAVING arg_max(decision, rowid) = 'approve'"
            " UNION ALL SELECT 1 FROM closed_patches WHERE proposal_id = $id"
            " UNION ALL SELECT 1 FROM diff_checks"
            " WHERE proposal_id = $id AND outcome = 'failed' AND stage NOT IN ('codemod', 'model')",
            {"id": key},
        )
        if not undoable:
            hint = " `sweeper approve` overrules the judge." if proposal["refuted_by"] == "judge" else ""
            raise SweeperError(f"{key} is {proposal['status']}, with no decision to take back.{hint}")


def _replace_entries(
    db: Database, run: int, root: Path, entries: Collection[str], made: list[Decision]
) -> None:
    """Swap `entries` for `made` in the committed file, apply it to the database, and end the run."""
    kept = [decision for decision in current_decisions(db, root) if decision.entry not in entries]
    write_decisions(root, kept + made)
    apply_decisions(db, run, root, current_decisions(db, root))
    end_run(db, run)


def _author(root: Path) -> str:
    try:
        return git(root, "config", "user.name").decode(errors="replace").strip()
    except GitError:
        return ""
