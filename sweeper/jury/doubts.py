"""Putting the verifier's doubts to the jury, and checking the answers to them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from textwrap import dedent, indent

from sweeper.jury.listing.edits import LineEdits
from sweeper.jury.listing.rows import take_rows
from sweeper.jury.quotes import is_quoted
from sweeper.jury.replies import DoubtAnswer
from sweeper.jury.workspace import Workspace, clip, one_line
from sweeper.store.jury import Answers
from sweeper.verifier.result import Doubt, Verification
from sweeper_analyzers.candidates import Site

_MOST_DOUBTS = 8
_LINES_AROUND = 2


@dataclass(frozen=True)
class Question:
    """A doubt that jurors and the judge are asked to answer."""

    key: str
    place: str
    excerpt: str
    """The lines around that place. Empty if it is a site, which is shown anyway."""
    source: str
    """The text of the file that the doubt points at, in which the answer's quote must be found."""


def show_doubts(
    verification: Verification, workspace: Workspace, mask: Callable[[str], str], sites: Sequence[Site]
) -> str:
    """Return the numbered doubts, as jurors and the judge read them."""
    rows = []
    for number, doubt in enumerate(verification.doubts[:_MOST_DOUBTS], 1):
        text = mask(doubt.text) if doubt.path in workspace else "it concerns a file that you may not see."
        if all(site.path == doubt.path for site in sites):
            text = text.replace(f" at {doubt.path}:", " at line ", 1)
        rows.append(f"Doubt {number}: {text}")
    if more := len(verification.doubts[_MOST_DOUBTS:]):
        rows.append(f"({more} more doubts)")
    return "\n".join(rows)


def can_be_answered(verification: Verification, workspace: Workspace) -> bool:
    """Whether answers to its doubts could ship a patch."""
    doubts = verification.doubts
    all_shown = len(doubts) <= _MOST_DOUBTS and all(doubt.path in workspace for doubt in doubts)
    return verification.only_removes and all_shown


def questions_for(
    verification: Verification, workspace: Workspace, sites: Sequence[Site]
) -> tuple[Question, ...]:
    """Return a question for each doubt, or none where no answers could ship the patch."""
    if not can_be_answered(verification, workspace):
        return ()
    return tuple(_question(doubt, workspace.lines(doubt.path), sites) for doubt in verification.doubts)


def _question(doubt: Doubt, lines: list[str], sites: Sequence[Site]) -> Question:
    around = lines[max(0, doubt.line - 1 - _LINES_AROUND) : doubt.line + _LINES_AROUND]
    excerpt = indent(dedent("\n".join(clip(line) for line in around if line.strip())), " ")
    own = [
        site for site in sites if site.path == doubt.path and site.start_line <= doubt.line <= site.end_line
    ]
    # A listing joins each statement into one line, and that is the wording that a juror quotes.
    listed = [
        f"{row.mark}{row.text}"
        for site in own
        for row in take_rows(lines, site.start_line, min(site.end_line, len(lines)), LineEdits())[0]
    ]
    source = "\n".join([*lines, *listed])
    return Question(doubt.key, f"{doubt.path}:{doubt.line}", "" if own else excerpt, source)


def show_questions(questions: Sequence[Question]) -> str:
    """Return the doubts to answer, each with its first lookup: the lines that it points at."""
    numbers = defaultdict(list)
    for number, question in enumerate(questions, 1):
        numbers[question.excerpt].append(str(number))
    return "\n".join(
        f"Answer doubt {', '.join(same)}" + (f", which points at:\n{excerpt}" if excerpt else ".")
        for excerpt, same in numbers.items()
    )


def verified_answers(
    questions: Sequence[Question], given: Sequence[DoubtAnswer], looked_up: str = ""
) -> Answers:
    """Keep the answers that give a reason, and a quote from their doubt's file or from further lookups."""
    by_number = {answer.doubt: answer for answer in given}
    texts, unanswered = [], set()
    for number, question in enumerate(questions, 1):
        answer = by_number.get(number)
        if answer and answer.reason.strip() and is_quoted(answer.quote, f"{question.source}\n{looked_up}"):
            texts.append(f"{question.place}: {one_line(answer.reason, 400)} `{one_line(answer.quote)}`")
        else:
            unanswered.add(question.key)
    # Doubts may share a key, which is answered only if they all are.
    keys = {question.key for question in questions} - unanswered
    return Answers(tuple(sorted(keys)), tuple(texts))
