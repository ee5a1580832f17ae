"""Putting the verifier's doubts to the jury, and checking the judge's answers to them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sweeper.jury.quotes import is_quoted
from sweeper.jury.replies import DoubtAnswer
from sweeper.jury.workspace import Workspace, clip, one_line
from sweeper.store.jury import Answers
from sweeper.verifier.result import Doubt, Verification

_MOST_DOUBTS = 8
_LINES_AROUND = 2


@dataclass(frozen=True)
class Question:
    """A doubt that the judge may answer."""

    key: str
    place: str
    excerpt: str
    """The lines around that place."""
    source: str
    """The text of the file that the doubt points at, in which the answer's quote must be found."""


def show_doubts(verification: Verification, workspace: Workspace, mask: Callable[[str], str]) -> str:
    """Return the numbered doubts, as jurors and the judge read them."""
    rows = []
    for number, doubt in enumerate(verification.doubts[:_MOST_DOUBTS], 1):
        text = mask(doubt.text) if doubt.path in workspace else "it concerns a file that you may not see."
        rows.append(f"Doubt {number}: {text}")
    if more := len(verification.doubts[_MOST_DOUBTS:]):
        rows.append(f"({more} more doubts)")
    return "\n".join(rows)


def questions_for(verification: Verification, workspace: Workspace) -> tuple[Question, ...]:
    """Return a question for each doubt, or none where no answers could ship the patch."""
    doubts = verification.doubts
    all_shown = len(doubts) <= _MOST_DOUBTS and all(doubt.path in workspace for doubt in doubts)
    if not (verification.only_removes and all_shown):
        return ()
    return tuple(_question(doubt, workspace.lines(doubt.path)) for doubt in doubts)


def _question(doubt: Doubt, lines: list[str]) -> Question:
    around = lines[max(0, doubt.line - 1 - _LINES_AROUND) : doubt.line + _LINES_AROUND]
    excerpt = "\n".join(f" {clip(line)}" for line in around if line.strip())
    return Question(doubt.key, f"{doubt.path}:{doubt.line}", excerpt, "\n".join(lines))


def show_questions(questions: Sequence[Question]) -> str:
    """Return what the judge alone reads: the lines that each doubt points at."""
    return "\n".join(
        f"Lines of doubt {number}:\n{question.excerpt}" for number, question in enumerate(questions, 1)
    )


def verified_answers(questions: Sequence[Question], given: Sequence[DoubtAnswer]) -> Answers:
    """Keep the answers that give a reason, and a quote from the file that their doubt points at."""
    by_number = {answer.doubt: answer for answer in given}
    texts, unanswered = [], set()
    for number, question in enumerate(questions, 1):
        answer = by_number.get(number)
        if answer and answer.reason.strip() and is_quoted(answer.quote, question.source):
            texts.append(f"{question.place}: {one_line(answer.reason, 400)} `{one_line(answer.quote)}`")
        else:
            unanswered.add(question.key)
    # Doubts may share a key, which is answered only if they all are.
    keys = {question.key for question in questions} - unanswered
    return Answers(tuple(sorted(keys)), tuple(texts))
