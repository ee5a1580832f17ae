"""One docket's way from independent votes, through the judge's questions, to rulings."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from msgspec import Struct

from sweeper.config.settings import Settings
from sweeper.jury.client import Calls, Client, Reservation
from sweeper.jury.docket import Case, citable_rules
from sweeper.jury.doubts import verified_answers
from sweeper.jury.judge import (
    Ruling,
    before_judge,
    expected_by_judge,
    is_swinging,
    judge_prompt,
    needs_no_judge,
    reported_bug,
    rule_without_judge,
    ruling_from,
)
from sweeper.jury.juror import Juror, juror_prompt
from sweeper.jury.ledger import NoAnswer, OutOfBudget
from sweeper.jury.opinion import Opinion
from sweeper.jury.packing import ask_about
from sweeper.jury.prompts import read_prompt
from sweeper.jury.replies import JudgeReply, in_docket_order
from sweeper.jury.roster import Roster, SeatedModel
from sweeper.jury.semantic import Raise
from sweeper.jury.workspace import Workspace, one_line
from sweeper.store.jury import NO_ANSWERS, Answers

FOLLOW_UP_ROUNDS = 2
_CONTENT_WITH = {"upheld": ("approve",), "rework": ("approve", "rework")}

Heard = Sequence[Opinion | NoAnswer | None]


class TrailStep(Struct, frozen=True):
    round: int
    speaker: str
    verdict: str
    text: str


@dataclass
class CaseResult:
    case: Case
    quorum: int
    history: list[list[Opinion]] = field(default_factory=list)
    """The panel's opinions in each round."""
    trail: list[TrailStep] = field(default_factory=list)
    ruling: Ruling | None = None
    judge_answers: Answers = NO_ANSWERS
    """To the patch's doubts, from the judge's latest word."""
    failure: NoAnswer | None = None

    @property
    def first(self) -> list[Opinion]:
        return self.history[0] if self.history else []

    @property
    def opinions(self) -> list[Opinion]:
        return self.history[-1] if self.history else []

    @property
    def needed_approvals(self) -> int:
        return 1 if self.case.one_juror_suffices and len(self.opinions) == 1 else self.quorum

    def hear(self, heard: Heard) -> None:
        """Add a round of opinions. None is for a juror who was not asked."""
        latest = {opinion.juror: opinion for opinion in self.opinions}
        failures = [opinion for opinion in heard if isinstance(opinion, NoAnswer)]
        for opinion in (opinion for opinion in heard if isinstance(opinion, Opinion)):
            self.trail.append(TrailStep(len(self.history), opinion.juror, opinion.verdict, opinion.reason))
            # An abstention withdraws nothing.
            if opinion.verdict != "abstain" or opinion.juror not in latest:
                latest[opinion.juror] = opinion
        self.history.append(list(latest.values()))
        self.failure = fatal_failure(failures, len(heard) - len(failures), self.quorum)

    def needs_word_of(self, juror: SeatedModel) -> bool:
        """Whether a juror must be asked again.

        A judge who is ready to rule has nothing to ask of those who do not stand in the way.
        """
        content = _CONTENT_WITH.get(self.trail[-1].verdict, ())
        return not any(
            opinion.juror == juror.name and opinion.verdict in content for opinion in self.opinions
        )

    def question_for(self, juror: SeatedModel) -> tuple[Case, str]:
        """The judge's question with the juror's own last vote, never another's, and what it quoted then."""
        own = next((opinion for opinion in self.opinions if opinion.juror == juror.name), None)
        vote = own.summary() if own else "none."
        note = read_prompt("follow-up").format(vote=vote, question=self.trail[-1].text)
        return self.case.in_full().noting(note), own.quotes if own else ""

    def ruling_from_answers(self, judge: SeatedModel) -> Ruling | None:
        """What the panel's latest answers settle, with no further call to the judge."""
        if is_swinging(self.history):
            return Ruling("escalated", "The jurors swing between verdicts.")
        last_word = next(step for step in reversed(self.trail) if step.speaker == judge.name)
        verdicts = [opinion.verdict for opinion in self.opinions]
        if last_word.verdict == "upheld" and set(verdicts) == {"approve"} and len(verdicts) >= self.quorum:
            return Ruling("upheld", last_word.text)
        return None

    @property
    def answers(self) -> Answers:
        """Return the judge's answers, as settling only the doubts that a quorum of jurors answered too."""
        by_jurors = Counter(key for opinion in self.opinions for key in opinion.doubts.keys)
        keys = tuple(key for key in self.judge_answers.keys if by_jurors[key] >= self.quorum)
        return Answers(keys, self.judge_answers.texts)


def fatal_failure(failures: Sequence[NoAnswer], answers: int, quorum: int) -> NoAnswer | None:
    # A juror silenced by our own budget may have been about to object, so nothing is decided without it.
    if short := next((failure for failure in failures if isinstance(failure, OutOfBudget)), None):
        return short
    if answers < quorum:
        return NoAnswer(f"no quorum: {min(map(str, failures), default='no juror may vote')}")
    return None


@dataclass
class Trial:
    decisions: list[CaseResult]
    raised: list[Raise] = field(default_factory=list)


def panel_for(roster: Roster, cases: Sequence[Case]) -> list[SeatedModel]:
    """Return the jurors who did not raise the cases. If all did, they still review another's patch."""
    authors = {author for case in cases for author in case.authors}
    others = [juror for juror in roster.jurors if juror.name not in authors]
    return others if others or not any(case.diff for case in cases) else list(roster.jurors)


def first_calls(roster: Roster, cases: Sequence[Case], settings: Settings) -> Calls:
    """What a docket takes when nobody fails, looks anything up or disagrees."""
    panel = panel_for(roster, cases)
    if all(case.one_juror_suffices for case in cases):
        panel = panel[:1]
    calls: Calls = [(juror, juror_prompt(juror, cases, settings)) for juror in panel]
    if roster.judge:
        expected = [expected_by_judge(case, len(panel)) for case in cases]
        calls.append((roster.judge, judge_prompt(expected, settings)))
    return calls


def _is_screened_out(case: Case, opinion: Opinion | NoAnswer) -> bool:
    return case.one_no_decides and isinstance(opinion, Opinion) and opinion.verdict == "reject"


def _needs_the_others(case: Case, screened: Opinion | NoAnswer) -> bool:
    """Whether the rest of the panel must hear a case after the juror who screened it."""
    if isinstance(screened, NoAnswer):
        return not isinstance(screened, OutOfBudget)
    if screened.verdict == "abstain":
        return True
    return not (case.one_juror_suffices or _is_screened_out(case, screened))


@dataclass(frozen=True)
class Jury:
    client: Client
    roster: Roster
    settings: Settings
    workspace: Workspace
    remembers: bool = False
    """Whether a juror's opinion of a case is reused in another docket."""

    async def admit(self, cases: Sequence[Case]) -> Reservation:
        """Reserve room for the whole panel and its judge. Raises NoAnswer if they could not finish."""
        panel, stopped = panel_for(self.roster, cases), self.client.stopped
        if not panel and not self.roster.judge:
            raise NoAnswer("every juror raised it, and there is no judge")
        lost = [stopped[juror.name] for juror in panel if juror.name in stopped]
        if len(panel) - len(lost) < self.roster.quorum(len(panel)):
            raise NoAnswer(f"no quorum: {lost[0]}")
        if self.roster.judge and self.roster.judge.name in stopped:
            raise NoAnswer(stopped[self.roster.judge.name])
        working = tuple(juror for juror in self.roster.jurors if juror.name not in stopped)
        return await self.client.admit(
            first_calls(replace(self.roster, jurors=working), cases, self.settings)
        )

    async def try_cases(self, cases: Sequence[Case], reservation: Reservation | None = None) -> Trial:
        """Put cases to the jurors and the judge.

        Each case ends with a ruling or a failure. No fault of a model is raised.
        """
        # A seat that no longer answers should not be the one that screens.
        members = sorted(panel_for(self.roster, cases), key=lambda member: member.name in self.client.stopped)
        panel = [Juror(member, self.client, self.settings, self.workspace) for member in members]
        decisions = [CaseResult(case, self.roster.quorum(len(panel))) for case in cases]
        votes = await self._vote(panel, cases, reservation)
        _hear(decisions, votes)
        for decision in _unsettled(decisions):
            opinions = decision.opinions
            is_screened_out = len(opinions) == 1 < len(panel) and _is_screened_out(decision.case, opinions[0])
            if is_screened_out or needs_no_judge(opinions) or not self.roster.judge:
                decision.ruling = rule_without_judge(opinions, decision.quorum)
        if self.roster.judge:
            answering = [juror for juror, heard in zip(panel, votes, strict=True) if not _only_failed(heard)]
            await self._deliberate(self.roster.judge, answering, decisions, reservation)
        return Trial(decisions, [new for juror in panel for new in juror.raised])

    async def _vote(
        self, panel: Sequence[Juror], cases: Sequence[Case], reservation: Reservation | None
    ) -> list[Heard]:
        """Return each juror's first opinions. If any case is to be screened, the first juror goes ahead."""
        read = Juror.recall_or_read if self.remembers else Juror.read

        async def ask(juror: Juror, indexes: Sequence[int]) -> dict[int, Opinion | NoAnswer]:
            heard = await read(juror, [cases[index] for index in indexes], reservation)
            if reservation:
                reservation.give_up(juror.member)
            return dict(zip(indexes, heard, strict=True))

        votes: list[dict[int, Opinion | NoAnswer]] = []
        waiting = list(range(len(cases)))
        if panel and any(case.one_no_decides or case.one_juror_suffices for case in cases):
            votes.append(await ask(panel[0], waiting))
            waiting = [index for index in waiting if _needs_the_others(cases[index], votes[0][index])]
        votes += await asyncio.gather(*(ask(juror, waiting) for juror in panel[len(votes) :]))
        return [[heard.get(index) for index in range(len(cases))] for heard in votes]

    async def _deliberate(
        self,
        judge: SeatedModel,
        panel: Sequence[Juror],
        decisions: Sequence[CaseResult],
        reservation: Reservation | None,
    ) -> None:
        """Have the judge rule on unsettled cases, questioning jurors between rounds. Fills `decisions`."""

        async def ask(cases: Sequence[Case]) -> list[JudgeReply]:
            judgement = await self.client.ask(judge, judge_prompt(cases, self.settings), reservation)
            return in_docket_order(judgement.holdings)

        async def question(juror: Juror) -> Heard:
            seat = juror.member
            asked = {
                n: decision.question_for(seat)
                for n, decision in enumerate(decisions)
                if decision.needs_word_of(seat)
            }
            cases, quoted = [case for case, _ in asked.values()], [quotes for _, quotes in asked.values()]
            heard = dict(zip(asked, await juror.read(cases, quoted=quoted), strict=True))
            return [heard.get(n) for n in range(len(decisions))]

        for rounds in range(FOLLOW_UP_ROUNDS + 1):
            decisions = _unsettled(decisions)
            before = [self._before(judge, decision) for decision in decisions]
            holdings = await ask_about(before, judge, ask, self.client.docket_sizes)
            for decision, judge_reply in zip(decisions, holdings, strict=True):
                if isinstance(judge_reply, NoAnswer):
                    decision.failure = judge_reply
                else:
                    self._rule(judge, decision, judge_reply, rounds)
            if not (decisions := _unsettled(decisions)):
                return
            _hear(decisions, await asyncio.gather(*map(question, panel)))
            for decision in _unsettled(decisions):
                if ruling := decision.ruling_from_answers(judge):
                    decision.ruling = replace(ruling, judge=judge.model, rounds=rounds + 1)

    def _before(self, judge: SeatedModel, decision: CaseResult) -> Case:
        asked = [step.text for step in decision.trail if step.speaker == judge.name]
        models = [juror.model for juror in self.roster.jurors]
        return before_judge(decision.case, decision.opinions, asked, models)

    def _rule(self, judge: SeatedModel, decision: CaseResult, judge_reply: JudgeReply, rounds: int) -> None:
        """Apply the judge's reply to `decision`. After the last round, a split case gets a ruling too."""
        said = one_line(judge_reply.reason, 400)
        decision.trail.append(TrailStep(rounds, judge.name, judge_reply.outcome, said))
        given = judge_reply.answers if judge_reply.outcome == "upheld" else []
        decision.judge_answers = verified_answers(decision.case.questions, given)
        ruling = ruling_from(
            judge_reply,
            decision.case,
            decision.opinions,
            decision.needed_approvals,
            citable_rules(self.settings),
        )
        if ruling is None and rounds == FOLLOW_UP_ROUNDS:
            split = Ruling("escalated", f"Still split after two rounds. The judge's last word: {said}")
            ruling = reported_bug(decision.opinions) or split
        decision.ruling = ruling and replace(ruling, judge=judge.model, rounds=rounds)


def _only_failed(heard: Heard) -> bool:
    return any(heard) and not any(isinstance(opinion, Opinion) for opinion in heard)


def _hear(decisions: Sequence[CaseResult], by_juror: Sequence[Heard]) -> None:
    for index, decision in enumerate(decisions):
        decision.hear([heard[index] for heard in by_juror])


def _unsettled(decisions: Sequence[CaseResult]) -> list[CaseResult]:
    return [decision for decision in decisions if not (decision.ruling or decision.failure)]
