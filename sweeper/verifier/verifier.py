"""The verifier's entry point: changes in, doubts out."""

from collections.abc import Mapping, Sequence

import msgspec

from sweeper.verifier.checkout import Change, Checkout
from sweeper.verifier.memory import Answer, Memory, digest, python_files
from sweeper.verifier.result import Doubt, Verification
from sweeper.verifier.review import OpenQuestion, Review, Subject, add_doubt, quoted
from sweeper.verifier.text import (
    DottedQuestion,
    LinterQuestion,
    Mention,
    NameQuestion,
    PatternQuestion,
    ShippingQuestion,
    TextSearch,
)

_NAMES_SHOWN = 4


class Verifier:
    """Verifies changes to one checkout. What it reads for one change, it keeps for the next."""

    def __init__(self, checkout: Checkout, memory: bytes | None = None) -> None:
        """`memory` is what `remember` gave for an earlier state of the checkout. It only saves time."""
        self._memory = Memory(checkout.python, memory)
        self._text = TextSearch(checkout)

    def verify(self, changes: Sequence[Change], *, is_applied: bool = False) -> list[Verification]:
        """Verify each change by itself. The files that are not Python are searched once for all of them.

        If a change `is_applied` to the reader's own files already, doubts name their new line numbers.
        """
        answers = [self._answer(change, is_applied) for change in changes]
        self._text.prepare(asked.question for answer in answers for asked in answer.questions)
        return list(map(self._with_mentions, answers))

    def unanswered(self, changes: Sequence[Change]) -> list[Change]:
        """Return the changes for which Python files still have to be read."""
        return [change for change in changes if change and not self._memory.answer(_key(change), change)]

    def learn(self, answers: bytes) -> None:
        """Take over what `review_apart` gave for the same Python files."""
        self._memory.learn(answers)

    def remember(self) -> bytes:
        """Return the answers so far. A later verifier reuses those whose grounds still hold."""
        return self._memory.encode()

    def _answer(self, change: Change, is_applied: bool) -> Answer:
        key = _key(change, is_applied)
        if (answer := self._memory.answer(key, change)) is None:
            self._memory.add(key, answer := self._review(change, is_applied))
        return answer

    def _review(self, change: Change, is_applied: bool) -> Answer:
        """Run every check on a change, and return the answer with all that it rests on."""
        # Some nights need none of the checks, whose modules take a while to load.
        from sweeper.verifier.files import check_file

        before = self._memory.program
        with before.trace.apart() as recorded:
            after = before.changed(python_files(change), is_applied=is_applied)
            review = Review(before, after)
            for path in sorted(change):
                check_file(review, path)
        after.forget()
        verification = Verification(
            doubts=tuple(review.doubts.values()),
            shown=tuple(_claims(review)),
            only_removes=not review.has_rewrites,
            new_names=tuple(sorted({subject.key for subject in review.added})),
        )
        return Answer(verification, review.questions, recorded.grounds.union(change))

    def _with_mentions(self, answer: Answer) -> Verification:
        """Return an answer's verification, with the doubts that the files which are not Python raise."""
        doubts = {doubt.key: doubt for doubt in answer.verification.doubts}
        for asked in answer.questions:
            for mention in self._text.answers(asked.question):
                add_doubt(doubts, _mention_doubt(asked, mention))
        shown = () if doubts else answer.verification.shown
        return msgspec.structs.replace(
            answer.verification, doubts=tuple(sorted(doubts.values())), shown=shown
        )


def review_apart(task: tuple[Mapping[str, bytes], bytes | None, Sequence[Change]]) -> bytes:
    """Check changes against Python files and a memory alone, as another process can, for `Verifier.learn`."""
    python, memory, changes = task
    verifier = Verifier(Checkout(python), memory)
    verifier.verify(changes)
    return verifier.remember()


def _key(change: Change, is_applied: bool = False) -> bytes:
    return digest(msgspec.msgpack.encode([is_applied, sorted(change.items())]))


def _mention_doubt(asked: OpenQuestion, mention: Mention) -> Doubt:
    place, name, question = f"{mention.path}:{mention.line}", quoted(asked.name), asked.question
    if mention.unread:
        reason, text = "unread file", f"{place} {mention.unread}, and may use {name}."
    elif isinstance(question, ShippingQuestion):
        reason = "new import"
        text = f"{place} may ship or run {question.importer} without {question.source}, which it now imports."
    elif isinstance(question, DottedQuestion):
        reason, text = (
            "in a text",
            f"{place} names `{question.owner}.{question.word}`, and so may depend on {name}.",
        )
    elif isinstance(question, PatternQuestion):
        reason, text = "read as text", f"{place} may search the text of {asked.path} for {name}."
    elif isinstance(question, NameQuestion):
        reason, text = "in a text", f"{name} is spelled at {place}, which may use it."
    elif isinstance(question, LinterQuestion):
        reason, text = "comment", f"{place} tells a linter that unused imports in {asked.path} are meant."
    else:
        reason = "file is named"
        text = f"{question.path} is named at {place}, so something may load it and read {name}."
    return Doubt(path=mention.path, line=mention.line, text=text, key=f"{asked.path}:{asked.name}: {reason}")


def _claims(review: Review) -> list[str]:
    """Return sentences on what the checks established, which hold if there are no doubts."""
    claims = (
        (review.removed, "Nothing in the checkout was found to spell, list or look up {}."),
        (review.dropped_imports, "Nothing was found to need the import of {}."),
        (
            review.reloaded,
            "Importing {} runs the same code in the same order, but for modules that only define things.",
        ),
        (
            review.compared,
            "With helpers written out in place, the effects of {} are as before, in the same order.",
        ),
    )
    return [claim.format(_listed(subjects)) for subjects, claim in claims if subjects]


def _listed(subjects: list[Subject]) -> str:
    names = list(dict.fromkeys(map(str, subjects)))
    if len(names) > _NAMES_SHOWN:
        names[_NAMES_SHOWN - 1 :] = [f"{len(names) - _NAMES_SHOWN + 1} more"]
    return f"{', '.join(names[:-1])} and {names[-1]}" if names[1:] else names[0]
