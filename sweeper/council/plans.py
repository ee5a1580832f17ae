"""The councils that a sweep convenes by itself, where the judge found that jurors' plans compete."""

from sweeper.council.council import decide, why_no_council
from sweeper.council.panel import CODE, USER, Panel, instructions, storable
from sweeper.jury.docket import Case, build_case, can_show, write_docket
from sweeper.jury.ledger import NoAnswer, OutOfBudget
from sweeper.jury.queue import current_proposals
from sweeper.jury.trial import Jury
from sweeper.progress import Progress
from sweeper.store.council import Remark, Transcript, load_last_words, record_plan, record_transcript
from sweeper.store.database import Database
from sweeper.store.findings import digest
from sweeper.survey import Survey


async def settle_plans(db: Database, run: int, survey: Survey, jury: Jury, progress: Progress) -> None:
    """Hold a council for each proposal that calls for one, best first.

    Those that the budget or `jury.councils` leaves wait for the next sweep.
    """
    disputes = load_last_words(db, "council")
    if not disputes or not jury.settings.jury.councils or why_no_council(jury.settings):
        return
    waiting = [
        proposal
        for proposal in current_proposals(db, survey, ["open", "escalated"])
        if proposal.id in disputes and can_show(proposal.finding, jury.workspace)
    ]
    held, cause = 0, "jury.councils is reached"
    with progress.stage("council", len(tonight := waiting[: jury.settings.jury.councils])) as advance:
        for proposal in tonight:
            case = build_case(proposal.finding, jury.workspace)
            transcript = _opened(digest([proposal.id, str(run)])[:8], case, disputes[proposal.id])
            try:
                plan = await _plan(Panel(jury, transcript))
            except NoAnswer as failure:
                cause = str(failure)
                break
            record_transcript(db, run, transcript)
            record_plan(db, run, proposal.id, f"Council {transcript.id}: {plan}")
            held += 1
            advance(1)
    if held:
        progress.note(f"A council weighed the competing plans of {held:,}. `sweeper show` has its advice.")
    if held < len(waiting):
        progress.note(f"{len(waiting) - held:,} with competing plans wait for a council: {cause}.")


def _opened(sitting_id: str, case: Case, dispute: str) -> Transcript:
    material = write_docket([case.in_full().noting(f"The judge: {dispute}")])
    return Transcript(
        sitting_id, "council", storable(material), [Remark(USER, "question", instructions("plans"))]
    )


async def _plan(panel: Panel) -> str:
    """Raises NoAnswer if another night could do better. Its replies so far are cached."""
    try:
        answer = await decide(panel)
    except NoAnswer as failure:
        # What working seats could not answer is not worth paying for every night.
        if isinstance(failure, OutOfBudget) or panel.jury.client.stopped:
            raise
        answer = f"No answer ({failure})."
    if short := next((failure for failure in panel.failures if isinstance(failure, OutOfBudget)), None):
        raise short
    panel.record(CODE, "answer", answer)
    return panel.transcript.trail[-1].text
