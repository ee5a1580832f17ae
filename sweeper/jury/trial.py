"""One docket's way from independent votes, through the judge's questions, to rulings."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from msgspec import Struct

from sweeper.config.settings import Settings
from sweeper.jury.client import Admission, Client, Prompt
from sweeper.jury.consult import consult
from sweeper.jury.docket import Case, rules_for_models
from sweeper.jury.judge import (
    Ruling,
    anonymous_reports,
    apply_holding,
    is_swinging,
    judge_prompt,
    placeholder_reports,
    rule_without_judge,
)
from sweeper.jury.ledger import NoAnswer, OutOfBudget
from sweeper.jury.panel import Opinion, juror_prompt, patch_names, weigh
from sweeper.jury.prompts import read_prompt
from sweeper.jury.replies import Raised, in_docket_order
from sweeper.jury.roster import Member, Roster
from sweeper.jury.workspace import Workspace, one_line
from sweeper.rules.catalogue import RULE_TEXTS

FOLLOW_UP_ROUNDS = 2


class Step(Struct, frozen=True):
    round: int
    speaker: str
    verdict: str
    text: str


@dataclass
class Decision:
    case: Case
    history: list[list[Opinion]] = field(default_factory=list)
    """The panel's opinions in each round."""
    trail: list[Step] = field(default_factory=list)
    ruling: Ruling | None = None
    failure: NoAnswer | None = None

    @property
    def first(self) -> list[Opinion]:
        return self.history[0] if self.history else []

    @property
    def opinions(self) -> list[Opinion]:
        return self.history[-1] if self.history else []

    @property
    def deferred(self) -> str:
        return str(self.failure or "")


@dataclass
class Trial:
    decisions: list[Decision]
    raised: list[tuple[str, Raised]] = field(default_factory=list)
    """New proposals, unchecked, each with its author."""


def panel_for(roster: Roster, cases: Sequence[Case]) -> list[Member]:
    authors = {case.author for case in cases}
    return [juror for juror in roster.jurors if juror.name not in authors]


def first_calls(
    roster: Roster, cases: Sequence[Case], settings: Settings
) -> list[tuple[Member, Prompt[Any]]]:
    """What a docket takes when nobody fails, looks anything up or disagrees."""
    panel = panel_for(roster, cases)
    calls: list[tuple[Member, Prompt[Any]]] = [
        (juror, juror_prompt(juror, cases, settings)) for juror in panel
    ]
    if roster.judge:
        calls.append((roster.judge, judge_prompt(cases, placeholder_reports(cases, len(panel)), settings)))
    return calls


@dataclass(frozen=True)
class Jury:
    client: Client
    roster: Roster
    settings: Settings
    workspace: Workspace

    async def admit(self, cases: Sequence[Case]) -> Admission:
        """Room for the whole panel and its judge. Raises NoAnswer if they could not finish."""
        panel, stopped = panel_for(self.roster, cases), self.client.stopped
        if not panel:
            raise NoAnswer("its author is the only juror")
        lost = [stopped[juror.name] for juror in panel if juror.name in stopped]
        if len(panel) - len(lost) < self.roster.quorum(len(panel)):
            raise NoAnswer(f"no quorum: {lost[0]}")
        if self.roster.judge and self.roster.judge.name in stopped:
            raise NoAnswer(stopped[self.roster.judge.name])
        calls = first_calls(self.roster, cases, self.settings)
        return await self.client.admit([call for call in calls if call[0].name not in stopped])

    async def try_cases(self, cases: Sequence[Case], admission: Admission | None = None) -> Trial:
        """Each case ends with a ruling or a failure. No fault of a model is raised."""
        trial = Trial([Decision(case) for case in cases])
        panel = panel_for(self.roster, cases)
        quorum = self.roster.quorum(len(panel))
        try:
            await self._poll(panel, quorum, trial, trial.decisions, [], admission)
            for decision in trial.decisions:
                thrown_out = len(decision.opinions) > 1 and all(
                    opinion.objects for opinion in decision.opinions
                )
                if thrown_out or not self.roster.judge:
                    decision.ruling = rule_without_judge(decision.opinions, quorum)
            if self.roster.judge:
                heard = {opinion.juror for opinion in trial.decisions[0].opinions}
                panel = [juror for juror in panel if juror.name in heard]
                await self._deliberate(self.roster.judge, panel, quorum, trial, admission)
        except NoAnswer as failure:
            for decision in _unsettled(trial.decisions):
                decision.failure = failure
        return trial

    @property
    def _rules(self) -> set[int]:
        return {*RULE_TEXTS, *rules_for_models(self.settings)}

    async def _poll(
        self,
        panel: Sequence[Member],
        quorum: int,
        trial: Trial,
        decisions: Sequence[Decision],
        questions: Sequence[str],
        admission: Admission | None,
    ) -> None:
        """Adds a round of opinions. Each juror sees the docket and its own last vote, never another's."""
        cases = [decision.case for decision in decisions]
        earlier = [{opinion.juror: opinion for opinion in decision.opinions} for decision in decisions]
        failures: list[NoAnswer] = []

        async def hear(juror: Member) -> tuple[list[Opinion], list[Raised]]:
            follow_ups = [
                read_prompt("follow-up").format(vote=own[juror.name].summary(), question=question)
                for own, question in zip(earlier, questions, strict=False)
            ]
            prompt = juror_prompt(juror, cases, self.settings, follow_ups)
            turns = self.settings.jury.lookup_turns
            try:
                report, seen = await consult(
                    self.client, juror, prompt, self.workspace, turns, admission, patch_names(cases)
                )
            except NoAnswer as failure:
                failures.append(failure)
                return [], []
            opinions = []
            for case, own, vote in zip(cases, earlier, in_docket_order(report.votes), strict=True):
                quotable = [case.quotable, seen, own[juror.name].quotes if own else ""]
                opinions.append(weigh(juror.name, vote, "\n".join(quotable), self._rules))
            return opinions, report.raised[:1]

        heard = await asyncio.gather(*map(hear, panel))
        for index, (decision, standing) in enumerate(zip(decisions, earlier, strict=True)):
            for opinion in (opinions[index] for opinions, _ in heard if opinions):
                decision.trail.append(
                    Step(len(decision.history), opinion.juror, opinion.verdict, opinion.reason)
                )
                # An abstention withdraws nothing.
                if opinion.verdict != "abstain" or opinion.juror not in standing:
                    standing[opinion.juror] = opinion
            decision.history.append(list(standing.values()))
        trial.raised += [
            (juror.name, new) for juror, (_, raised) in zip(panel, heard, strict=True) for new in raised
        ]

        # A juror silenced by our own budget may have been about to object, so no ruling is made without it.
        if short := next((failure for failure in failures if isinstance(failure, OutOfBudget)), None):
            raise short
        if len(panel) - len(failures) < quorum:
            raise NoAnswer(f"no quorum: {min(map(str, failures), default='no juror may vote')}")

    async def _deliberate(
        self, judge: Member, panel: Sequence[Member], quorum: int, trial: Trial, admission: Admission | None
    ) -> None:
        models = [juror.model for juror in self.roster.jurors]
        for rounds in range(FOLLOW_UP_ROUNDS + 1):
            if not (decisions := _unsettled(trial.decisions)):
                return
            reports = [_reports(decision, judge, models) for decision in decisions]
            prompt = judge_prompt([decision.case for decision in decisions], reports, self.settings)
            judgement = await self.client.ask(judge, prompt, admission)
            for decision, holding in zip(decisions, in_docket_order(judgement.holdings), strict=True):
                said = one_line(holding.reason, 400)
                decision.trail.append(Step(rounds, judge.name, holding.outcome, said))
                ruling = apply_holding(holding, decision.case, decision.opinions, quorum, self._rules)
                if ruling is None and rounds == FOLLOW_UP_ROUNDS:
                    ruling = Ruling(
                        "escalated", f"Still split after two rounds. The judge's last word: {said}"
                    )
                decision.ruling = ruling and replace(ruling, judge=judge.model, rounds=rounds)
            if decisions := _unsettled(decisions):
                questions = [decision.trail[-1].text for decision in decisions]
                await self._poll(panel, quorum, trial, decisions, questions, None)
                for decision in decisions:
                    if is_swinging(decision.history):
                        reason = "The jurors swing between verdicts."
                        decision.ruling = Ruling("escalated", reason, None, judge.model, rounds + 1)


def _unsettled(decisions: Sequence[Decision]) -> list[Decision]:
    return [decision for decision in decisions if decision.ruling is None]


def _reports(decision: Decision, judge: Member, models: Sequence[str]) -> str:
    asked = [f"You put to the panel: {step.text}" for step in decision.trail if step.speaker == judge.name]
    return "\n".join([*asked, anonymous_reports(decision.case, decision.opinions, models)])
