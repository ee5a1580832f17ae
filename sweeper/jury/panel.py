"""One juror's reading of a docket, with every quote checked."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from msgspec import Struct

from sweeper.config.settings import Settings
from sweeper.jury.client import Prompt, system, user
from sweeper.jury.docket import Case, instructions, write_docket
from sweeper.jury.quotes import is_quoted
from sweeper.jury.replies import Report, Verdict, Vote, report_on
from sweeper.jury.roster import Member
from sweeper.jury.workspace import one_line
from sweeper_analyzers.candidates import Kind

_TOKENS_PER_VOTE = 350
_TOKENS_BESIDES = 350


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
    """As counted: a vote that no verified claim supports is an abstention."""
    said: Verdict
    reason: str
    rule: int | None
    answers: tuple[Claim, ...]

    @property
    def objects(self) -> bool:
        return self.verdict in ("reject", "bug")

    @property
    def is_void(self) -> bool:
        return self.verdict == "abstain" and self.said != "abstain"

    @property
    def quotes(self) -> str:
        return "\n".join(claim.quote for claim in self.answers if claim.verified)

    def summary(self) -> str:
        """Without the juror's name or its void claims."""
        if self.is_void:
            return "void, as no verified quote supports it."
        doubts = [
            f" [{claim.question}: {claim.answer}{f', rule {claim.rule}' * bool(claim.rule)}; `{claim.quote}`]"
            for claim in self.answers
            if claim.verified and (claim.answer != "yes" or self.verdict == "bug")
        ]
        return f"{self.verdict}. {self.reason}{''.join(doubts)}"


def patch_names(cases: Sequence[Case]) -> dict[str, str]:
    """Each whole patch, under the name by which a juror can read it."""
    return {f"patch-{number}.diff": case.diff for number, case in enumerate(cases, 1) if case.diff}


def juror_prompt(
    member: Member, cases: Sequence[Case], settings: Settings, follow_ups: Sequence[str] = ()
) -> Prompt[Report]:
    docket = write_docket(cases, follow_ups)
    if any(case.diff and "not shown" in case.exhibits.lower() for case in cases):
        docket += "\n\nFor the whole patch of proposal N, read patch-N.diff."
    messages = [system(instructions("juror", settings, member.persona)), user(docket)]
    max_tokens = _TOKENS_BESIDES + _TOKENS_PER_VOTE * len(cases)
    raising = not follow_ups and Kind.SEMANTIC not in settings.analysis.disable
    reply = report_on(len(cases), lookups=settings.jury.lookup_turns > 0, raising=raising)
    return Prompt("jury", messages, reply, max_tokens, cases[0].path)


def weigh(juror: str, vote: Vote, seen: str, rules: Collection[int]) -> Opinion:
    """`seen` is the text that the juror could honestly quote."""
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
    supports = {"approve": any(claim.answer == "yes" for claim in verified), "bug": bool(verified)}
    verdict = vote.verdict
    if against and verdict != "bug":
        # The checklist outranks the verdict: a verified "no" is an objection, whatever follows it.
        verdict = "reject"
    elif not supports.get(verdict):
        verdict = "abstain"
    rule = next((claim.rule for claim in against if claim.rule), None)
    return Opinion(juror, verdict, vote.verdict, one_line(vote.reason, 400), rule, claims)
