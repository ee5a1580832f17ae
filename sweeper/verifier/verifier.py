"""The verifier's entry point: changes in, doubts out."""

from collections.abc import Sequence

from sweeper.verifier.checkout import Change, Checkout
from sweeper.verifier.files import check_file
from sweeper.verifier.program import Program
from sweeper.verifier.result import Verification
from sweeper.verifier.review import Review, Subject
from sweeper.verifier.text import LinterQuestion, Mention, NameQuestion, Question, TextSearch

_NAMES_SHOWN = 4


class Verifier:
    """Verifies changes to one checkout. What it reads for one change, it remembers for the next."""

    def __init__(self, checkout: Checkout) -> None:
        self._before = Program.of(checkout.python)
        self._text = TextSearch(checkout)

    def verify(self, changes: Sequence[Change]) -> list[Verification]:
        """Verify each change by itself. The files that are not Python are searched once for all of them."""
        reviews = list(map(self._review, changes))
        self._text.prepare(question for review in reviews for _, question in review.questions)
        for review in reviews:
            for subject, question in review.questions:
                for mention in self._text.answers(question):
                    _record_mention(review, subject, question, mention)
        return list(map(_verification, reviews))

    def _review(self, change: Change) -> Review:
        if not change:
            return Review(self._before, self._before)
        python = {path: content for path, content in change.items() if path.endswith(".py")}
        review = Review(self._before, self._before.changed(python))
        for path in sorted(change):
            check_file(review, path)
        review.after.answers.clear()
        return review


def _record_mention(review: Review, subject: Subject, question: Question, mention: Mention) -> None:
    place, path = f"{mention.path}:{mention.line}", subject.place.module.path
    if mention.unread:
        reason, text = "unread file", f"{place} {mention.unread}, and may use {subject}."
    elif isinstance(question, NameQuestion):
        reason, text = "in a text", f"{subject} is spelled at {place}, which may use it."
    elif isinstance(question, LinterQuestion):
        reason, text = (
            "comment",
            f"{place} tells a linter that unused imports in {path}, such as {subject}, are meant.",
        )
    else:
        reason, text = (
            "file is named",
            f"{question.path} is named at {place}, so something may load it and read {subject}.",
        )
    review.doubt_at(subject, reason, mention.path, mention.line, text)


def _verification(review: Review) -> Verification:
    claims = (
        (
            review.removed,
            "Nothing in the checkout was found to spell, list or look up {}, and defining it had no effect.",
        ),
        (review.dropped_imports, "Nothing was found to need the import of {}, or what it loaded."),
        (
            review.compared,
            "With helpers written out in place, {} has the same effects as before, in the same order.",
        ),
    )
    shown = [claim.format(names) for subjects, claim in claims if (names := _listed(review, subjects))]
    return Verification(
        doubts=tuple(sorted(review.doubts.values())),
        shown=tuple(shown),
        only_removes=not review.has_rewrites,
        new_names=tuple(sorted({subject.key for subject in review.added})),
    )


def _listed(review: Review, subjects: list[Subject]) -> str:
    """Return the names of the subjects, or an empty string if the change has any doubt that may touch them."""
    names = [] if review.doubts else list(dict.fromkeys(map(str, subjects)))
    if len(names) > _NAMES_SHOWN:
        names[_NAMES_SHOWN - 1 :] = [f"{len(names) - _NAMES_SHOWN + 1} more"]
    return (
        names[0] if len(names) == 1 else f"each of {', '.join(names[:-1])} and {names[-1]}" if names else ""
    )
