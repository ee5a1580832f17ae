"""Puts labelled items through the same trial as a sweep's proposals, and notes what each set-up said."""

import asyncio
from collections.abc import Callable, Sequence
from functools import cache
from itertools import takewhile

import msgspec

from sweeper.calibration.advice import GATE, PANEL
from sweeper.calibration.items import Item
from sweeper.calibration.measures import Measurement, Result
from sweeper.config.settings import Settings
from sweeper.jury.client import Calls, Client, Reservation
from sweeper.jury.docket import Case, build_case, can_show
from sweeper.jury.ledger import NoAnswer, OutOfBudget
from sweeper.jury.provider import Reply
from sweeper.jury.roster import Roster, seat_roster
from sweeper.jury.trial import Jury, first_calls
from sweeper.jury.workspace import Workspace
from sweeper.progress import Progress
from sweeper.store.jury import Call

_ACCEPTS = {"approve": True, "upheld": True, "rework": True, "reject": False, "bug": False, "refuted": False}

Answers = dict[str, Measurement]


def setups(roster: Roster) -> list[str]:
    jurors = [juror.name for juror in roster.jurors]
    return [GATE, *jurors, *([PANEL] if len(jurors) > 1 or (jurors and roster.judge) else [])]


def expected_calls(items: Sequence[Item], runs: int, settings: Settings, progress: Progress) -> Calls:
    roster, calls = seat_roster(settings), Calls()
    for item, workspace in _showable(items, progress):
        if roster.jurors and not item.finding.refutations:
            case = build_case(item.finding, workspace)
            calls += first_calls(roster, [case], _with_its_rules(settings, item)) * runs
    return calls


async def measure(
    items: Sequence[Item], runs: int, client: Client, settings: Settings, progress: Progress
) -> list[Result]:
    """Return results for as long a prefix of the items as the budget and the seats allow."""
    roster = seat_roster(settings)
    shown = _showable(items, progress)
    started: list[tuple[Item, list[asyncio.Task[Answers | NoAnswer]]]] = []
    stop: NoAnswer | None = None
    with progress.stage("calibrate", len(shown) * runs) as advance:
        try:
            for item, workspace in shown:
                tasks = []
                if roster.jurors and not item.finding.refutations:
                    case = build_case(item.finding, workspace)
                    for run in range(runs):
                        own = client.rerun(f"calibration {run}")
                        own.calls = []
                        jury = Jury(own, roster, _with_its_rules(settings, item), workspace)
                        reservation = await jury.admit([case])
                        tasks.append(
                            asyncio.create_task(_try(jury, case, reservation, client.calls, advance))
                        )
                else:
                    advance(runs)
                started.append((item, tasks))
        except NoAnswer as failure:
            stop = failure
        # The earlier runs of a half-admitted item are paid for, so they finish too.
        await asyncio.gather(*(asyncio.all_tasks() - {asyncio.current_task()}), return_exceptions=True)

    results = []
    for item, tasks in started:
        outcomes = [task.result() for task in tasks]
        if short := next((outcome for outcome in outcomes if isinstance(outcome, NoAnswer)), None):
            stop = short
            break
        results.append(
            _result(item, [outcome for outcome in outcomes if isinstance(outcome, dict)], roster, runs)
        )
    if stop:
        progress.note(
            f"Stopped after {len(results)} of {len(shown)} items: {stop}."
            " The replies are cached, so another run carries on from there."
        )
    return results


def _showable(items: Sequence[Item], progress: Progress) -> list[tuple[Item, Workspace]]:
    """Pair each item with its workspace, leaving out those that would show a model hidden files."""
    workspace_of = cache(lambda survey: Workspace.of(survey.snapshot))
    pairs = [(item, workspace_of(item.survey)) for item in items]
    shown = [
        (item, files) for item, files in pairs if item.finding.refutations or can_show(item.finding, files)
    ]
    if hidden := len(items) - len(shown):
        progress.note(f"Left out {hidden} proposals in secret or excluded files.")
    return shown


def _with_its_rules(settings: Settings, item: Item) -> Settings:
    """The repository's own rules hold for its backlog, and not for an example."""
    return settings.model_copy(update={"rules": item.survey.settings.rules})


async def _try(
    jury: Jury, case: Case, reservation: Reservation, all_calls: list[Call], advance: Callable[[int], None]
) -> Answers | NoAnswer:
    """Put one case to the jury, and return each set-up's answer or the failure that stops the run."""
    calls = jury.client.calls
    try:
        with reservation:
            [decision] = (await jury.try_cases([case], reservation)).decisions
    finally:
        all_calls += [msgspec.structs.replace(call, stage="calibration") for call in calls]
    advance(1)
    # A seat that is no longer being asked has not failed this item, so the item is not scored.
    if decision.failure and (isinstance(decision.failure, OutOfBudget) or jury.client.stopped):
        return decision.failure
    # What a juror spends on the judge's questions is a cost of the panel, and not of that juror alone.
    independent = list(takewhile(lambda call: call.stage != "judge", calls))
    opinions = {opinion.juror: opinion for opinion in decision.first}
    answers = {
        PANEL: _priced(_ACCEPTS.get(decision.ruling.outcome) if decision.ruling else None, calls, jury)
    }
    for juror in jury.roster.jurors:
        opinion = opinions.get(juror.name)
        own = [call for call in independent if call.seat == juror.name]
        answer = _priced(_ACCEPTS.get(opinion.verdict) if opinion else None, own, jury)
        answers[juror.name] = msgspec.structs.replace(
            answer, said=_ACCEPTS.get(opinion.meant) if opinion else None
        )
    return answers


def _priced(accepts: bool | None, calls: Sequence[Call], jury: Jury) -> Measurement:
    """Work out what calls cost.

    A cached reply counts at what it first cost, and a call of unknown size at what it was charged.
    """
    members = {member.name: member for member in jury.roster.members}
    uses = []
    for call in calls:
        reply = jury.client.cache.get(call.request_hash, Reply) if call.cached else None
        used = reply or call
        uses.append((members[call.seat], used.input_tokens or call.charged_tokens, used.output_tokens))
    priced = all(member.prices for member, _, _ in uses)
    return Measurement(
        accepts=accepts,
        said=accepts,
        input_tokens=sum(tokens for _, tokens, _ in uses),
        output_tokens=sum(tokens for _, _, tokens in uses),
        input_usd=sum(member.cost(tokens, 0) or 0 for member, tokens, _ in uses) if priced else None,
        output_usd=sum(member.cost(0, tokens) or 0 for member, _, tokens in uses) if priced else None,
    )


def _result(item: Item, heard: Sequence[Answers], roster: Roster, runs: int) -> Result:
    """Collect an item's answers by set-up. For an item that the gate refuted, all give its answer."""
    passed = not item.finding.refutations
    by_gate = [Measurement(accepts=passed, said=passed)] * runs
    return Result(
        name=item.name,
        kind=item.finding.candidate.kind,
        category=item.category,
        good=item.good,
        passed_gate=passed,
        answers={
            setup: [answers[setup] for answers in heard] if passed and setup != GATE else by_gate
            for setup in setups(roster)
        },
    )
