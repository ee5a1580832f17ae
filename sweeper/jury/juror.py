"""One juror's reading: many cases in brief, then in full only those that it wants to know more of."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import msgspec

from sweeper.config.settings import Settings
from sweeper.jury.client import Client, Prompt, Reservation
from sweeper.jury.consult import Research
from sweeper.jury.docket import Case, citable_rules, messages_for, write_docket
from sweeper.jury.doubts import verified_answers
from sweeper.jury.ledger import NoAnswer
from sweeper.jury.opinion import Opinion, weigh
from sweeper.jury.packing import TOKENS_BESIDES, TOKENS_PER_DOUBT, TOKENS_PER_VOTE, ask_about
from sweeper.jury.prompts import read_prompt
from sweeper.jury.replies import Report, Vote, in_docket_order, report_on
from sweeper.jury.roster import SeatedModel
from sweeper.jury.semantic import Raise
from sweeper.jury.workspace import Workspace
from sweeper_analyzers.candidates import Kind

_TOKENS_TO_RAISE = 300


def juror_prompt(
    member: SeatedModel, cases: Sequence[Case], settings: Settings, turn: int = 0
) -> Prompt[Report]:
    """Build a juror's prompt for some cases.

    Only a later turn may raise a proposal, as an excerpt is too little to judge by.
    """
    lookups = turn < settings.jury.lookup_turns
    raising = turn > 0 and Kind.SEMANTIC not in settings.analysis.disable
    doubts = sum(len(case.questions) for case in cases)
    parts = [write_docket([case.with_questions() for case in cases])]
    if doubts:
        parts.append(read_prompt("juror-doubts"))
    if turn:
        parts.append(read_prompt("in-full"))
    messages = messages_for("juror", "\n".join(parts), settings, member.persona)
    max_tokens = TOKENS_BESIDES + TOKENS_PER_VOTE * len(cases) + TOKENS_PER_DOUBT * doubts
    max_tokens += _TOKENS_TO_RAISE if raising else 0
    reply = report_on(len(cases), lookups=lookups, raising=raising, doubts=doubts > 0)
    return Prompt("jury", messages, reply, max_tokens, cases[0].path, divisible=len(cases) > 1)


@dataclass(frozen=True)
class Juror:
    member: SeatedModel
    client: Client
    settings: Settings
    workspace: Workspace
    raised: list[Raise] = field(default_factory=list)

    async def recall_or_read(
        self, cases: Sequence[Case], reservation: Reservation | None
    ) -> list[Opinion | NoAnswer]:
        """Return an opinion on each case, from the cache or from the model.

        Opinions are kept case by case, so one that got no ruling is free in its next docket too.
        """
        cache, keys = self.client.cache, [self._key(case) for case in cases]
        opinions: list[Opinion | NoAnswer | None] = [cache.get(key, Opinion) for key in keys]
        new = [index for index, opinion in enumerate(opinions) if opinion is None]
        for index, opinion in zip(new, await self.read([cases[n] for n in new], reservation), strict=True):
            opinions[index] = opinion
            if isinstance(opinion, Opinion):
                cache.put(keys[index], opinion, durable=False)
        return [opinion for opinion in opinions if opinion]

    async def read(
        self, cases: Sequence[Case], reservation: Reservation | None = None, quoted: Sequence[str] = ()
    ) -> list[Opinion | NoAnswer]:
        """Ask the juror about some cases.

        `quoted` is what it has quoted of each case before, and may again.
        """
        shown = list(cases)
        research = [Research(self.workspace, Workspace({"patch.diff": case.diff})) for case in cases]
        votes: dict[int, Vote | NoAnswer] = {}
        waiting = list(range(len(cases)))
        for turn in range(1 + max(1, self.settings.jury.lookup_turns)):
            ask = partial(self._ask, turn=turn, reservation=reservation)
            heard = await ask_about([shown[n] for n in waiting], self.member, ask, self.client.docket_sizes)
            votes |= dict(zip(waiting, heard, strict=True))
            may_look = turn < self.settings.jury.lookup_turns
            closer = {n: _closer(shown[n], votes[n], research[n], may_look) for n in waiting}
            waiting = [index for index, case in closer.items() if case != shown[index]]
            shown = [closer.get(index, case) for index, case in enumerate(shown)]

        def count(index: int, vote: Vote) -> Opinion:
            seen = "\n".join([cases[index].quotable, research[index].seen, *quoted[index : index + 1]])
            rules = citable_rules(self.settings)
            opinion = weigh(self.member.name, vote, seen, rules, has_patch=bool(cases[index].diff))
            answers = verified_answers(cases[index].questions, vote.doubts, research[index].seen)
            return replace(opinion, doubts=answers)

        return [vote if isinstance(vote, NoAnswer) else count(n, vote) for n, vote in votes.items()]

    async def _ask(self, cases: Sequence[Case], turn: int, reservation: Reservation | None) -> list[Vote]:
        prompt = juror_prompt(self.member, cases, self.settings, turn)
        report = await self.client.ask(self.member, prompt, reservation)
        self.raised.extend(Raise(self.member, cases[0].path, raised) for raised in report.raised[:1])
        return in_docket_order(report.votes)

    def _key(self, case: Case) -> str:
        messages = juror_prompt(self.member, [case.in_full()], self.settings).messages
        asked = (self.member.name, self.member.seat.model_dump(), case.diff, messages)
        return hashlib.sha256(msgspec.json.encode(asked)).hexdigest()


def _closer(case: Case, vote: Vote | NoAnswer, research: Research, may_look: bool) -> Case:
    """The case in full with the results of any lookups, if the vote calls for that. Otherwise as it was."""
    if isinstance(vote, NoAnswer):
        return case
    results = research.run(vote.lookups) if may_look else []
    answers = {answer.answer for answer in vote.answers}
    # A bug calls for a person, so it may not rest on an excerpt. A case with an outline is shown whole.
    bug_in_excerpt = vote.verdict == "bug" and not case.outline
    # One "no" settles a vote.
    in_doubt = bug_in_excerpt or vote.verdict == "abstain" or ("unsure" in answers and "no" not in answers)
    if results:
        return case.in_full().noting("\n".join(results))
    answered = verified_answers(case.questions, vote.doubts, research.seen).texts
    reminder = read_prompt("unanswered")
    if vote.verdict == "approve" and len(answered) < len(case.questions) and reminder not in case.notes:
        return case.in_full().noting(reminder)
    return case.in_full() if in_doubt else case
