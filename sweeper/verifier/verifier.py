"""The verifier's entry point: changes in, doubts out."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from posixpath import dirname, join

import msgspec
from msgspec import Struct

from sweeper.verifier.checkout import Change, Checkout
from sweeper.verifier.program import Program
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
from sweeper.verifier.trace import Dependencies, Query

_NAMES_SHOWN = 4


class _Answer(Struct):
    """What the Python files say of a change. The other files are searched anew each time."""

    verification: Verification
    questions: list[OpenQuestion]
    paths: set[str]
    queries: set[Query]


class _Memory(Struct):
    digests: dict[str, bytes] = {}
    """Of the Python files for which the answers hold."""
    answers: dict[bytes, _Answer] = {}


class Verifier:
    """Verifies changes to one checkout. What it reads for one change, it keeps for the next."""

    def __init__(self, checkout: Checkout, memory: bytes | None = None) -> None:
        """`memory` is what `remember` gave for an earlier state of the checkout. It only saves time."""
        self._checkout = checkout
        self._before = Program.of(checkout.python)
        self._text = TextSearch(checkout)
        self._earlier = self._still_valid(msgspec.msgpack.decode(memory, type=_Memory)) if memory else {}
        self._answers: dict[bytes, _Answer] = {}

    def verify(self, changes: Sequence[Change]) -> list[Verification]:
        """Verify each change by itself. The files that are not Python are searched once for all of them."""
        answers = list(map(self._answer, changes))
        self._text.prepare(asked.question for answer in answers for asked in answer.questions)
        return list(map(self._with_mentions, answers))

    def unanswered(self, changes: Sequence[Change]) -> list[Change]:
        """Return the changes for which Python files still have to be read."""
        known = self._earlier.keys() | self._answers.keys()
        return [change for change in changes if change and _key(change) not in known]

    def learn(self, answers: bytes) -> None:
        """Take over what `review_apart` gave for the same Python files."""
        self._earlier |= msgspec.msgpack.decode(answers, type=dict[bytes, _Answer])

    def remember(self) -> bytes:
        """Return the answers so far. A later verifier reuses those that rest on no changed file."""
        return msgspec.msgpack.encode(_Memory(self._digests, self._answers))

    @cached_property
    def _digests(self) -> dict[str, bytes]:
        return {path: _digest(content) for path, content in self._checkout.python.items()}

    def _still_valid(self, memory: _Memory) -> dict[bytes, _Answer]:
        """Return the remembered answers that rest on no file that has changed since."""
        old, new = memory.digests, self._digests
        for path in old.keys() ^ new.keys():
            package = join(dirname(path), "__init__.py")
            if package not in old or package not in new:
                # A package or a top-level module that comes or goes can change what any import means.
                return {}
        changed = [path for path in old.keys() | new.keys() if old.get(path) != new.get(path)]
        return {
            key: answer
            for key, answer in memory.answers.items()
            if self._before.leaves_alone(Dependencies(answer.paths, answer.queries), changed)
        }

    def _answer(self, change: Change) -> _Answer:
        key = _key(change)
        if key not in self._answers:
            self._answers[key] = self._earlier.get(key) or self._review(change)
        return self._answers[key]

    def _review(self, change: Change) -> _Answer:
        """Run every check on a change, and return the answer with all that it depends on."""
        # Most nights need none of the checks, whose modules take a while to load.
        from sweeper.verifier.files import check_file

        python = {path: content for path, content in change.items() if path.endswith(".py")}
        review = Review(self._before, self._before.changed(python, is_applied=self._checkout.has_change))
        self._before.trace.start()
        for path in sorted(change):
            check_file(review, path)
        paths, queries = self._before.trace.stop()
        review.after.forget()
        verification = Verification(
            doubts=tuple(review.doubts.values()),
            shown=tuple(_claims(review)),
            only_removes=not review.has_rewrites,
            new_names=tuple(sorted({subject.key for subject in review.added})),
        )
        return _Answer(verification, review.questions, paths | change.keys(), queries)

    def _with_mentions(self, answer: _Answer) -> Verification:
        """Return an answer's verification, with the doubts that the files which are not Python raise."""
        doubts = {doubt.key: doubt for doubt in answer.verification.doubts}
        for asked in answer.questions:
            for mention in self._text.answers(asked.question):
                add_doubt(doubts, _mention_doubt(asked, mention))
        shown = () if doubts else answer.verification.shown
        return msgspec.structs.replace(
            answer.verification, doubts=tuple(sorted(doubts.values())), shown=shown
        )


def review_apart(task: tuple[Mapping[str, bytes], Sequence[Change]]) -> bytes:
    """Check changes against these Python files alone, as another process can, for `Verifier.learn`."""
    python, changes = task
    verifier = Verifier(Checkout(python))
    return msgspec.msgpack.encode({_key(change): verifier._review(change) for change in changes})


def _key(change: Change) -> bytes:
    return _digest(msgspec.msgpack.encode(sorted(change.items())))


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:16]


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
