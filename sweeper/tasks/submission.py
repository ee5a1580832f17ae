"""Taking in a patch that a person or a coding agent wrote or named."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from sweeper.config.settings import Settings
from sweeper.engine import open_engine
from sweeper.errors import SweeperError
from sweeper.progress import Progress
from sweeper.records import SUBMITTED, ChangeSet, Patch
from sweeper.repo.snapshot import take_snapshot, with_other_files
from sweeper.store.database import Database, Row, cache_dir, open_writer, require
from sweeper.store.model_patches import record_patch, withdraw_patches
from sweeper.store.proposals import STATUSES, Proposal, load_proposals
from sweeper.store.runs import end_run, finish_run, start_run
from sweeper.store.selection import resolve_id
from sweeper.store.tasks import submitted_patches, swept_digests
from sweeper.store.triage import require_as_seen
from sweeper.survey import Survey
from sweeper.tasks.naming import name_draft
from sweeper.tasks.recording import record_survey
from sweeper.tasks.unused import Unused, left_unused
from sweeper.tasks.working_tree import WorkingTree
from sweeper.verifier.result import Doubt


class Submission(NamedTuple):
    proposal: Row
    """As it now stands."""
    patch: Patch
    """It is stored if it passed its check."""
    doubts: tuple[Doubt, ...]
    """The patch's doubts, with the line numbers of the writer's own files."""
    unused: Sequence[Unused] = ()


def submit(
    db_path: Path, root: Path, settings: Settings, prefix: str, diff: bytes | None, progress: Progress
) -> Submission:
    """Check a diff against HEAD, or else the working tree's edits, and store it unless a rule rejects it."""
    require(db_path)
    with open_writer(db_path, root) as db:
        proposal = _load(db, resolve_id(db, prefix))
        tree = WorkingTree(root, swept_digests(db))
        if not tree.has_commit:
            raise SweeperError(
                f"A patch is a change to a commit, and {root} has none. Commit the code first."
            )
        after = _own_edits(db, tree, proposal, progress) if diff is None else tree.read_patch(diff)
        if not after:
            raise SweeperError("The patch changes nothing.")
        paths = {*after, *(site.path for site in proposal.finding.candidate.sites)}
        with _survey(db, tree, settings, paths) as survey:
            if not all(tree.was_swept(path, survey.original(path)) for path in paths if path.endswith(".py")):
                progress.note("Sweeping HEAD first, as the last sweep read other versions of these files.")
                [(jury_configured,)] = db.tuples("SELECT arg_max(jury_configured, run_id) FROM sweeps")
                finish_run(db, record_survey(db, survey, jury_configured=jury_configured))
                proposal = _load(db, proposal.id)
            _require_live(proposal)
            run = start_run(db, "submit")
            patch = survey.patch(proposal.finding.candidate, after, SUBMITTED)
            doubts = patch.check.verification.doubts
            if patch.check.passed:
                evidence_hash = proposal.finding.evidence_hash
                record_patch(db, run, proposal.id, evidence_hash, patch, after, read=survey.original)
            if doubts and diff is None:
                doubts = survey.verify(after, is_applied=True).doubts
            unused = left_unused(survey, after)
        return Submission(_finish(db, run, proposal.id), patch, doubts, unused)


def submit_names(
    db_path: Path,
    root: Path,
    settings: Settings,
    prefix: str,
    names: Sequence[str],
    as_seen: Row | None = None,
) -> Submission:
    """Store a proposal's draft under other names. `as_seen` is the row that was on screen."""
    require(db_path)
    with open_writer(db_path, root) as db:
        run = start_run(db, "submit")
        proposal = _load(db, resolve_id(db, prefix))
        _require_live(proposal)
        if as_seen:
            require_as_seen(as_seen, db.rows("FROM proposals WHERE id = ?", [proposal.id])[0])
        tree = WorkingTree(root, swept_digests(db))
        with _survey(db, tree, settings, ()) as survey:
            draft = proposal.finding.patch
            for path in {
                *(draft.paths if draft else ()),
                *(s.path for s in proposal.finding.candidate.sites),
            }:
                if not tree.was_swept(path, survey.original(path)):
                    raise SweeperError(f"{path} has changed since the sweep. Run `sweeper sweep` first.")
            patch = name_draft(db, run, survey, proposal, names)
        return Submission(_finish(db, run, proposal.id), patch, patch.check.verification.doubts)


def withdraw(db_path: Path, root: Path, prefix: str) -> Row:
    """Forget a proposal's submitted patch, and return the proposal as it then stands."""
    require(db_path)
    with open_writer(db_path, root) as db:
        run = start_run(db, "submit")
        proposal_id = resolve_id(db, prefix)
        if not withdraw_patches(db, proposal_id):
            raise SweeperError(f"No patch was submitted for {proposal_id}.")
        return _finish(db, run, proposal_id)


def _load(db: Database, proposal_id: str) -> Proposal:
    [proposal] = load_proposals(db, STATUSES, ids=[proposal_id])
    return proposal


def _require_live(proposal: Proposal) -> None:
    if proposal.status == "gone":
        raise SweeperError(f"{proposal.id} is gone: it is not in the committed code, so it needs no patch.")
    if proposal.status == "dismissed":
        raise SweeperError(f"{proposal.id} was dismissed. `sweeper reopen {proposal.id}` takes that back.")


def _finish(db: Database, run: int, proposal_id: str) -> Row:
    end_run(db, run)
    return db.rows("FROM proposals WHERE id = ?", [proposal_id])[0]


def _own_edits(db: Database, tree: WorkingTree, proposal: Proposal, progress: Progress) -> ChangeSet:
    """Return the working tree's edits, without other proposals' patches and the user's earlier work."""
    others = submitted_patches(db, list(tree.edits))
    others.pop(proposal.id, None)
    edits, found = tree.without(others)
    if found:
        progress.note(
            f"Left out what was submitted for {', '.join(found)}, which is still in the working tree."
        )
    edits = {path: content for path, content in edits.items() if content != tree.committed[path]}
    earlier = edits.keys() - tree.edited_since_sweep()
    # If the sweep saw edits to the sites, it came after the work on this patch.
    if earlier and earlier.isdisjoint(site.path for site in proposal.finding.candidate.sites):
        progress.note(f"Left out the edits that were there before the sweep: {', '.join(sorted(earlier))}.")
        edits = {path: content for path, content in edits.items() if path not in earlier}
    if rest := [path for path in tree.other_changes if not path.startswith(".sweeper-decisions/")]:
        progress.note(f"Left out {', '.join(rest)}, as a patch changes only Python files.")
    if not edits:
        raise SweeperError(
            "The working tree has no edit to submit. Leave your edits uncommitted, or give --patch."
        )
    return edits


@contextmanager
def _survey(db: Database, tree: WorkingTree, settings: Settings, paths: Collection[str]) -> Iterator[Survey]:
    """Survey the working tree, with HEAD's version of these files and of those edited since the sweep."""
    undone = tree.edited_since_sweep().union(paths)
    snapshot = take_snapshot(tree.root, settings.paths, may_be_empty=True)
    if earlier := {path: content for path, content in tree.committed.items() if path in undone}:
        present = {path: content for path, content in earlier.items() if content is not None}
        without_edits = with_other_files(snapshot, present, earlier.keys() - present.keys(), settings.paths)
        snapshot = replace(without_edits, head=snapshot.head)
    with open_engine(None) as engine:
        yield Survey(snapshot, settings, engine, cache_dir(db.path), Progress())
