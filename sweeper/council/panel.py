"""The panel of a review or council: its transcript, and the independent reports that it starts with."""

import asyncio
import random
from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Annotated

from pydantic import BaseModel, StringConstraints

from sweeper.council.blinding import blinded
from sweeper.council.places import Place, locate
from sweeper.jury.client import Calls, Prompt, Reservation, assistant, system, user
from sweeper.jury.consult import Inquiry, consult
from sweeper.jury.ledger import NoAnswer
from sweeper.jury.prompts import read_prompt
from sweeper.jury.quotes import is_quoted
from sweeper.jury.replies import Quote, Sentence
from sweeper.jury.roster import SeatedModel
from sweeper.jury.schema import hint
from sweeper.jury.trial import Jury, fatal_failure
from sweeper.jury.workspace import one_line
from sweeper.masking import mask
from sweeper.store.council import Remark, RemarkKind, Transcript

USER = "user"
CODE = "sweeper"
ANSWER_TOKENS = 1500
PLACEHOLDER_REPORT = "." * 3000
"""As long as a real one, to size what will hold reports before there are any."""
_VERIFIED = "Findings with verified quotes:"

Prose = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1), hint(maxLength=1900)]


class Point(BaseModel):
    path: Annotated[str, hint(maxLength=200)] = ""
    line: int = 0
    quote: Quote
    claim: Sentence


class Statement(Inquiry):
    findings: Annotated[list[Point], hint(maxItems=8)]
    answer: Prose


def instructions(job: str) -> str:
    return files(__package__).joinpath(f"prompts/{job}.md").read_text(encoding="utf-8").strip()


def storable(text: str) -> str:
    return mask(text).encode(errors="replace").decode()


def quoted(text: str) -> str:
    """Quote a report, so that it cannot pass for a heading of ours or for another report."""
    return "\n".join(f"> {line}" for line in text.splitlines())


def shuffled(texts: Iterable[str]) -> list[str]:
    """Shuffle with the content as the seed, so that the same reports make the same request."""
    ordered = sorted(texts)
    random.Random("".join(ordered)).shuffle(ordered)
    return ordered


@dataclass(frozen=True)
class Panel:
    jury: Jury
    transcript: Transcript
    failures: list[NoAnswer] = field(default_factory=list)

    def record(self, speaker: str, kind: RemarkKind, text: str) -> None:
        self.transcript.trail.append(Remark(speaker, kind, storable(text)))

    def record_failure(self, member: SeatedModel, failure: NoAnswer) -> None:
        self.failures.append(failure)
        self.record(member.name, "failure", str(failure))

    @property
    def material(self) -> list[str]:
        return [f"# Material\n{self.transcript.material}"] if self.transcript.material else []

    @property
    def brief(self) -> list[str]:
        """The material and the question that opened the transcript."""
        return [*self.material, f"# Question\n{self.transcript.trail[0].text}"]

    def blind(self, report: str) -> str:
        asked = (remark.text for remark in self.transcript.trail if remark.speaker == USER)
        return blinded(report, "\n".join([self.transcript.material, *asked]), self.jury.roster.members)

    def opening_calls(self) -> Calls:
        return [(juror, self._prompt(juror)) for juror in self.jury.roster.jurors]

    async def hear(self, reservation: Reservation | None = None) -> dict[str, str]:
        """Return each juror's report on the latest question. Raises NoAnswer without a quorum."""
        jury, jurors = self.jury, self.jury.roster.jurors

        async def ask(juror: SeatedModel) -> tuple[Statement, str] | NoAnswer:
            turns = jury.settings.jury.lookup_turns
            try:
                return await consult(
                    jury.client, juror, self._prompt(juror), jury.workspace, turns, reservation
                )
            except NoAnswer as failure:
                return failure

        reports, failures = {}, []
        for juror, reply in zip(jurors, await asyncio.gather(*map(ask, jurors)), strict=True):
            if isinstance(reply, NoAnswer):
                failures.append(reply)
                self.record_failure(juror, reply)
            else:
                reports[juror.name] = self._take(juror, *reply)
        if failure := fatal_failure(failures, len(reports), jury.roster.quorum(len(jurors))):
            raise failure
        return reports

    def verified(self, member: SeatedModel, points: Iterable[Point], quotable: str) -> list[str]:
        """Return a line for each finding, with the place of its quote. One without a real quote is void."""
        findings = []
        for point in points:
            text = f"{one_line(point.claim, 600)} `{one_line(point.quote)}`"
            if is_quoted(point.quote, quotable):
                claimed = Place(point.path, point.line)
                place = locate(point.quote, claimed, self.transcript.material, quotable, self.jury.workspace)
                findings.append(f"- {place}: {text}" if place else f"- {text}")
            else:
                self.record(member.name, "void", f"- {text}")
        return findings

    def _take(self, juror: SeatedModel, statement: Statement, seen: str) -> str:
        """Record and return a juror's report, without the findings whose quotes are not real."""
        own = [
            remark.text
            for remark in self.transcript.trail
            if (remark.speaker, remark.kind) == (juror.name, "report")
        ]
        quotable = "\n".join([self.transcript.material, seen, *own])
        findings = self.verified(juror, statement.findings, quotable)
        # Only code may say what was verified.
        answer = statement.answer.replace(_VERIFIED, "Findings:")
        self.record(
            juror.name, "report", "\n".join([answer, *(["", _VERIFIED, *findings] if findings else [])])
        )
        return self.transcript.trail[-1].text

    def _prompt(self, juror: SeatedModel) -> Prompt[Statement]:
        """Build a juror's prompt.

        A juror sees the questions, its own reports and the answers given out, never another's report.
        """
        may_look = self.jury.settings.jury.lookup_turns
        lookups = read_prompt("lookups") if may_look else "Leave lookups empty."
        messages = [system(instructions("member").format(lookups=lookups, persona=juror.persona).strip())]
        unsent = self.material
        for remark in self.transcript.trail:
            if remark.kind == "question":
                unsent.append(f"# Question\n{remark.text}")
            elif remark.kind == "answer":
                unsent.append(f"# The answer that the maintainer was given\n{quoted(remark.text)}")
            elif (remark.speaker, remark.kind) == (juror.name, "report"):
                messages += [user("\n\n".join(unsent)), assistant(remark.text)]
                unsent = []
        return Prompt("council", [*messages, user("\n\n".join(unsent))], Statement, ANSWER_TOKENS)
