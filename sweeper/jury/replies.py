"""The shapes in which jurors and the judge reply. Reasons come before verdicts, so that they lead to them."""

from collections.abc import Sequence
from functools import cache
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, Field, create_model
from pydantic.json_schema import SkipJsonSchema

from sweeper.jury.consult import Inquiry, Lookups
from sweeper.jury.schema import hint

MOST_RAISED = 5

Verdict = Literal["approve", "rework", "reject", "bug", "abstain"]
Question = Literal["premise", "safe", "worthwhile"]
Quote = Annotated[str, hint(maxLength=160)]
Sentence = Annotated[str, hint(maxLength=400)]


class Answer(BaseModel):
    question: Question
    quote: Quote
    answer: Literal["yes", "no", "unsure"]
    rule: int | None = None


class Numbered(BaseModel):
    proposal: int


class DoubtAnswer(BaseModel):
    doubt: int
    quote: Quote
    reason: Sentence


class Vote(Numbered):
    doubts: list[DoubtAnswer] = []
    answers: Annotated[list[Answer], hint(minItems=3, maxItems=3)]
    reason: Sentence
    verdict: Verdict
    lookups: Lookups = []


class RaisedSite(BaseModel):
    path: Annotated[str, hint(maxLength=200)]
    first_line: int
    last_line: int
    quote: Quote


class Raised(BaseModel):
    title: Annotated[str, hint(maxLength=100)]
    why: Sentence
    change: Literal["consolidate", "delete", "simplify"]
    sites: Annotated[list[RaisedSite], hint(maxItems=8)]
    lines_saved: int


class Exploration(Inquiry):
    raised: Annotated[list[Raised], hint(maxItems=MOST_RAISED)] = Field(default_factory=list)


class Report(BaseModel):
    votes: list[Vote]
    raised: Annotated[list[Raised], hint(maxItems=1)] = Field(default_factory=list)


class JudgeReply(Numbered):
    answers: list[DoubtAnswer] = []
    reason: Sentence
    quote: Quote = ""
    rule: int | None = None
    outcome: Literal["upheld", "rework", "refuted", "bug", "question", "council"]


class _JudgeReplyWithoutDoubts(JudgeReply):
    answers: SkipJsonSchema[list[DoubtAnswer]] = []


class Judgement(BaseModel):
    holdings: list[JudgeReply]


@cache
def report_on(cases: int, *, lookups: bool, raising: bool, doubts: bool = False) -> type[Report]:
    """Return the shape of a juror's reply.

    A field that is of no use is left out of the schema, or a model would spend tokens filling it.
    """
    unused: dict[str, Any] = {}
    if not lookups:
        unused["lookups"] = (SkipJsonSchema[Lookups], [])
    if not doubts:
        unused["doubts"] = (SkipJsonSchema[list[DoubtAnswer]], [])
    vote: Any = create_model("Vote", __base__=Vote, **unused)
    fields: dict[str, Any] = {"votes": (list[vote], Field(min_length=cases, max_length=cases))}
    if not raising:
        fields["raised"] = (SkipJsonSchema[list[Raised]], [])
    return create_model("Report", __base__=Report, **fields)


@cache
def judgement_on(cases: int, *, doubts: bool = False) -> type[Judgement]:
    reply_shape: Any = JudgeReply if doubts else _JudgeReplyWithoutDoubts
    exactly = Field(min_length=cases, max_length=cases)
    return create_model("Judgement", __base__=Judgement, holdings=(list[reply_shape], exactly))


N = TypeVar("N", bound=Numbered)


def in_docket_order(items: Sequence[N]) -> list[N]:
    """Order replies by their numbers if those make sense, and otherwise as they came."""
    by_number = sorted(items, key=lambda item: item.proposal)
    numbered_well = [item.proposal for item in by_number] == list(range(1, len(items) + 1))
    return by_number if numbered_well else list(items)
