"""What `sweeper implement` does: one proposal's patch, now."""

import asyncio
from pathlib import Path

from sweeper.config.settings import Settings
from sweeper.engine import open_engine
from sweeper.errors import SweeperError
from sweeper.jury.client import Client
from sweeper.jury.implementer.attempt import Attempt
from sweeper.jury.implementer.naming import made_up_names
from sweeper.jury.implementer.stage import Implementer
from sweeper.jury.ledger import NoAnswer, OutOfBudget
from sweeper.jury.roster import check_roster, seat_roster
from sweeper.jury.trial import Jury
from sweeper.jury.workspace import Workspace
from sweeper.progress import Progress
from sweeper.records import NAMED
from sweeper.repo.snapshot import take_snapshot
from sweeper.store.council import attempted
from sweeper.store.database import Database, cache_dir, open_writer, require
from sweeper.store.details import Details, load_details
from sweeper.store.jury import record_calls
from sweeper.store.proposals import STATUSES, Proposal, load_proposals
from sweeper.store.runs import end_run, finish_run, start_run
from sweeper.store.selection import resolve_id
from sweeper.store.tasks import swept_digests
from sweeper.survey import Survey
from sweeper.tasks.recording import record_survey

_CLOSED = {
    "gone": "the last sweep no longer found it",
    "dismissed": "it was dismissed. `sweeper reopen` takes that back",
    "in_pr": "it is in a pull request",
    "refuted": "it was refuted",
    "escalated": "the jury left it to you. Approve it first",
}


def implement(
    db_path: Path, root: Path, settings: Settings, prefix: str, progress: Progress
) -> tuple[Details, bool]:
    """Have the implementer name or write a proposal's patch.

    Returns the proposal as it then stands, and whether it has a patch that a review upheld.
    """
    if not settings.implementer or not settings.jurors:
        raise SweeperError(
            "This needs an [implementer] and [[jurors]] to review it, in your own configuration or --config."
            f" With no model, `sweeper next {prefix}` describes the task."
        )
    require(db_path)
    for note in check_roster(settings):
        progress.note(note)
    snapshot = take_snapshot(root, settings.paths)
    failure, is_upheld = None, False
    with open_writer(db_path, root) as db, open_engine(None) as engine:
        proposal_id = resolve_id(db, prefix)
        survey = Survey(snapshot, settings, engine, cache_dir(db_path), progress)
        swept = swept_digests(db)
        if any(file.is_python and swept.get(path) != file.digest for path, file in snapshot.files.items()):
            progress.note("Sweeping first, as files have changed since the last sweep.")
            finish_run(db, record_survey(db, survey, jury_configured=True))
        run = start_run(db, "implement")
        # Asking again should get a fresh answer, but an attempt that was cut short goes on from its replies.
        earlier = sum(key == proposal_id for key, _ in attempted(db))
        client = Client(settings, engine, cache_dir(db_path), run, salt=str(earlier or ""))
        jury = Jury(client, seat_roster(settings), settings, Workspace.of(snapshot))
        implementer = Implementer(db, run, survey, jury)
        if obstacle := _obstacle(db, implementer, _load(db, proposal_id)):
            raise SweeperError(f"The implementer cannot take {proposal_id}: {obstacle}.")
        try:
            with progress.stage("implement"):
                is_upheld = asyncio.run(_finish(db, implementer, proposal_id))
        except NoAnswer as error:
            failure = error
        record_calls(db, run, client.calls)
        end_run(db, run)
        details = load_details(db, proposal_id)
    progress.note(f"Spent {client.ledger.spent.tokens:,} of {settings.budget.tokens:,} tokens.")
    if failure:
        mend = (
            "Raise --budget" if isinstance(failure, OutOfBudget) else "Check the seats with `sweeper doctor`"
        )
        raise SweeperError(f"The work is unfinished: {failure}. {mend}; the replies so far are kept.")
    return details, is_upheld


def _load(db: Database, proposal_id: str) -> Proposal:
    [proposal] = load_proposals(db, STATUSES, ids=[proposal_id])
    return proposal


def _obstacle(db: Database, implementer: Implementer, proposal: Proposal) -> str:
    """Say why a proposal is not for the implementer, even on request. Empty if it is."""
    if db.tuples("SELECT probable_bug FROM proposals WHERE id = ?", [proposal.id]) == [(True,)]:
        return f"it is probably a bug, which a merge would hide. `sweeper show {proposal.id}` says why"
    if proposal.status in _CLOSED:
        return _CLOSED[proposal.status]
    if proposal.shippable and (proposal.approved or not made_up_names(proposal.finding)):
        return "its patch is ready for `sweeper batch`"
    return implementer.obstacle(proposal)


async def _finish(db: Database, implementer: Implementer, proposal_id: str) -> bool:
    """Name a sound draft and put it to the vote. Write a patch if there is none, or that one is sent back."""
    proposal = _load(db, proposal_id)
    if made_up_names(proposal.finding):
        await implementer.work_on(proposal, Attempt.name)
        proposal = _load(db, proposal_id)
    patch = proposal.finding.patch
    is_draft = patch and patch.model in (None, NAMED) and proposal.check_passed
    if patch and is_draft and (patch.check.verification.only_removes or not patch.check.verification.doubts):
        if proposal.ruling is None:
            attempt = implementer.attempt(proposal)
            attempt.record(patch, await attempt.review(patch))
            proposal = _load(db, proposal_id)
        if proposal.ruling != "rework":
            return proposal.ruling == "upheld"
    return (await implementer.work_on(proposal, Attempt.write)).outcome == "accepted"
