"""Putting the verifier's doubts to the jury, and checking the judge's answers to them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sweeper.jury.quotes import is_quoted
from sweeper.jury.replies import DoubtAnswer
from sweeper.jury.workspace import Workspace, clip, one_line
from sweeper.store.jury import Answers
from sweeper.verifier.result import Verification

_MOST_DOUBTS = 8
_LINES_AROUND = 2


@dataclass(frozen=True)
class Question:
    """A doubt that the judge may answer."""

    key: str
    place: str
    source: str
    """The text of the file that the doubt points at, in which the answer's quote must be found."""


def show_doubts(verification: Verification, workspace: Workspace, mask: Callable[[str], str]) -> str:
    """Return the numbered doubts, each with the lines that it points at."""
    rows = []
    for number, doubt in enumerate(verification.doubts[:_MOST_DOUBTS], 1):
        if doubt.path not in workspace:
            rows.append(f"Doubt {number}: it concerns a file that you may not see.")
            continue
        rows.append(f"Doubt {number}: {mask(doubt.text)}")
        lines = workspace.lines(doubt.path)[
            max(0, doubt.line - 1 - _LINES_AROUND) : doubt.line + _LINES_AROUND
        ]
        rows += [f" {clip(line)}" for line in lines if line.strip()]
    if more := len(verification.doubts[_MOST_DOUBTS:]):
        rows.append(f"({more} more doubts)")
    return "\n".join(rows)


def questions_for(verification: Verification, workspace: Workspace) -> tuple[Question, ...]:
    """Return a question for each doubt, or none where no answers could ship the patch."""
    doubts = verification.doubts
    all_shown = len(doubts) <= _MOST_DOUBTS and all(doubt.path in workspace for doubt in doubts)
    if not (verification.only_removes and all_shown):
        return ()
    return tuple(
        Question(doubt.key, f"{doubt.path}:{doubt.line}", "\n".join(workspace.lines(doubt.path)))
        for doubt in doubts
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
