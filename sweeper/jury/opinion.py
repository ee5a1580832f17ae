"""A juror's vote as it is counted, with every quote checked."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import get_args

from msgspec import Struct

from sweeper.jury.quotes import is_quoted
from sweeper.jury.replies import Question, Verdict, Vote
from sweeper.jury.workspace import one_line
from sweeper.store.jury import NO_ANSWERS, Answers


class Claim(Struct, frozen=True):
    question: str
    answer: str
    quote: str
    rule: int | None
    verified: bool


@dataclass(frozen=True)
class Opinion:
    juror: str
    verdict: Verdict
    """As counted: an abstention if no verified claim supports it, or it approves without three yeses."""
    said: Verdict
    reason: str
    rule: int | None
    answers: tuple[Claim, ...]
    doubts: Answers = NO_ANSWERS
    """Its answers to the verifier's doubts."""

    @property
    def objects(self) -> bool:
        return self.verdict in ("rework", "reject", "bug")

    @property
    def meant(self) -> Verdict:
        """Return its verdict if every quote were real. The checklist still outranks what it said."""
        says_no = any(claim.answer == "no" for claim in self.answers)
        return "reject" if says_no and self.said != "bug" and self.verdict != "rework" else self.said

    @property
    def is_void(self) -> bool:
        return self.verdict == "abstain" and self.said != "abstain"

    @property
    def quotes(self) -> str:
        return "\n".join(claim.quote for claim in self.answers if claim.verified)

    def summary(self) -> str:
        """Summarise it, without the juror's name or its void claims."""
        if self.is_void:
            return "void, as its answers and quotes do not support it."
        doubts = [
            f" [{claim.question}: {claim.answer}{f', rule {claim.rule}' * bool(claim.rule)}; `{claim.quote}`]"
            for claim in self.answers
            if claim.verified and (claim.answer != "yes" or self.verdict == "bug")
        ]
        return f"{self.verdict}. {self.reason}{''.join(doubts)}"


def weigh(juror: str, vote: Vote, seen: str, rules: Collection[int], *, has_patch: bool) -> Opinion:
    """Turn a vote into an opinion, by checking its quotes.

    `seen` is the text that the juror could honestly quote.
    """
    claims = tuple(
        Claim(
            answer.question,
            answer.answer,
            one_line(answer.quote),
            answer.rule if answer.rule in rules else None,
            is_quoted(answer.quote, seen),
        )
        for answer in vote.answers[:3]
    )
    verified = [claim for claim in claims if claim.verified]
    against = [claim for claim in verified if claim.answer == "no"]
    affirms_all = {claim.question for claim in claims if claim.answer == "yes"} == set(get_args(Question))
    verdict = "approve" if vote.verdict == "rework" and not has_patch else vote.verdict
    spares_idea = verdict == "rework" and all(claim.question != "premise" for claim in against)
    if against and verdict != "bug" and not spares_idea:
        # The checklist outranks the verdict: a verified "no" is an objection, whatever follows it.
        verdict = "reject"
    elif not verified or verdict == "reject" or (verdict == "approve" and not affirms_all):
        verdict = "abstain"
    rule = next((claim.rule for claim in against if claim.rule), None)
    return Opinion(juror, verdict, vote.verdict, one_line(vote.reason, 400), rule, claims)
