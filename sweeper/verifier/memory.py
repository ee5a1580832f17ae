"""Answers from an earlier state of the checkout, each reused for as long as its grounds hold."""

import hashlib
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from importlib import import_module
from typing import NamedTuple

import msgspec
from msgspec import Struct

from sweeper.verifier.checkout import Change
from sweeper.verifier.program import SUMMARIES, Program
from sweeper.verifier.result import Verification
from sweeper.verifier.review import OpenQuestion
from sweeper.verifier.trace import ALL_PATHS, Call, Dependencies, Ground, Search, Summary
from sweeper.verifier.words import WordIndex


class Answer(NamedTuple):
    """What the Python files say of a change. The other files are searched anew each time."""

    verification: Verification
    questions: list[OpenQuestion]
    grounds: set[Ground]


class _Saved(Struct):
    """Each ground is written once, and named elsewhere by its index."""

    digests: dict[str, bytes] = {}
    """Of the Python files for which all this holds."""
    grounds: list[Ground] = []
    summaries: dict[int, tuple[bytes, list[int]]] = {}
    answers: dict[bytes, tuple[Verification, list[OpenQuestion], list[int]]] = {}

    def grounds_at(self, indexes: Iterable[int]) -> set[Ground]:
        return set(map(self.grounds.__getitem__, indexes))


class Memory:
    """The answers about one checkout: those worked out now, and the earlier ones that still hold."""

    def __init__(self, python: Mapping[str, bytes], encoded: bytes | None) -> None:
        self.program = Program.of(python, self._earlier_summary)
        self._python = python
        self._saved = msgspec.msgpack.decode(encoded, type=_Saved) if encoded else _Saved()
        self._answers: dict[bytes, Answer] = {}
        self._renewed: set[Call] = set()
        """The summaries that read files anew, or rest on one that did, and so may have read others."""
        self._holds = cache(self._check)
        self._carries_over = cache(self._carry_over)
        self._dependencies = cache(self._gather_dependencies)

    def answer(self, key: bytes, change: Change) -> Answer | None:
        """Return the answer for a change, if one is known and holds."""
        if key not in self._answers and key in self._saved.answers:
            verification, questions, indexes = self._saved.answers[key]
            grounds = self._saved.grounds_at(indexes)
            if self._all_hold(grounds) and self._are_unaffected(self._renewed.intersection(grounds), change):
                self._answers[key] = Answer(verification, questions, grounds)
        return self._answers.get(key)

    def add(self, key: bytes, answer: Answer) -> None:
        self._answers[key] = answer

    def learn(self, encoded: bytes) -> None:
        """Take over what another memory of the same files has encoded."""
        other = msgspec.msgpack.decode(encoded, type=_Saved)
        for index, (value, indexes) in other.summaries.items():
            call = other.grounds[index]
            assert isinstance(call, Call)
            self.program.summaries.setdefault(call, Summary(value, other.grounds_at(indexes)))
        for key, (verification, questions, indexes) in other.answers.items():
            self._answers[key] = Answer(verification, questions, other.grounds_at(indexes))

    def encode(self) -> bytes:
        """Return the answers that were asked for, with the summaries that they rest on."""
        saved = _Saved(self._digests)
        numbers: dict[Ground, int] = {}

        def indexes_of(grounds: set[Ground]) -> list[int]:
            for ground in grounds.difference(numbers):
                numbers[ground] = len(saved.grounds)
                saved.grounds.append(ground)
            return list(map(numbers.__getitem__, grounds))

        for key, answer in self._answers.items():
            saved.answers[key] = answer.verification, answer.questions, indexes_of(answer.grounds)
        # The list grows while it is gone through.
        for index, ground in enumerate(saved.grounds):
            if isinstance(ground, Call):
                summary = self.program.summaries[ground]
                saved.summaries[index] = summary.value, indexes_of(summary.grounds)
        return msgspec.msgpack.encode(saved)

    @cached_property
    def _digests(self) -> dict[str, bytes]:
        return {path: digest(content) for path, content in self._python.items()}

    @cached_property
    def _changed(self) -> set[str]:
        """The files that were edited, added or deleted since, with `ALL_PATHS` if any came or went."""
        old, new = self._saved.digests, self._digests
        changed = {path for path, _ in old.items() ^ new.items()}
        return changed if old.keys() == new.keys() else changed | {ALL_PATHS}

    @cached_property
    def _changed_words(self) -> WordIndex:
        modules = self.program.modules
        return WordIndex((path, modules[path].words()) for path in self._changed & modules.keys())

    @cached_property
    def _saved_summaries(self) -> dict[Ground, tuple[bytes, list[int]]]:
        return {self._saved.grounds[index]: summary for index, summary in self._saved.summaries.items()}

    def _all_hold(self, grounds: set[Ground]) -> bool:
        # Files go first, as a summary may have to be worked out again.
        return grounds.isdisjoint(self._changed) and all(map(self._holds, grounds))

    def _check(self, ground: Ground) -> bool:
        """Say whether a ground is as it was."""
        if isinstance(ground, str):
            return ground not in self._changed
        if isinstance(ground, Search):
            spelling = self._changed_words.files_spelling(ground.query.name)
            found = {path for path in spelling if self.program.finds(ground.query, path)}
            return found == ground.found & self._changed
        return self._carries_over(ground) or self._comes_out_the_same(ground)

    def _comes_out_the_same(self, call: Call) -> bool:
        """Work a summary out again, and say whether its value is the earlier one."""
        if call.function not in SUMMARIES:
            import_module("sweeper.verifier.files")
        try:
            with self.program.trace.apart():
                SUMMARIES[call.function](self.program, *call.arguments)
        except Exception:
            # The review that needs it will meet the same fault, and report it.
            return False
        summary = self.program.summaries[call]
        if summary.grounds != {ALL_PATHS}:
            self._renewed.add(call)
        return summary.value == self._saved_summaries[call][0]

    def _carry_over(self, call: Call) -> bool:
        """Give the program an earlier summary if all its grounds hold, and say whether they do."""
        if call not in self._saved_summaries:
            return False
        value, indexes = self._saved_summaries[call]
        grounds = self._saved.grounds_at(indexes)
        if not self._all_hold(grounds):
            return False
        if not self._renewed.isdisjoint(grounds):
            self._renewed.add(call)
        self.program.summaries[call] = Summary(value, grounds)
        return True

    def _earlier_summary(self, call: Call) -> Dependencies | None:
        return self._dependencies(call) if self._carries_over(call) else None

    def _gather_dependencies(self, call: Call) -> Dependencies:
        """Return the files and queries that a summary rests on, also through other summaries."""
        found = Dependencies(set(), set(), {call})
        for ground in self.program.summaries[call].grounds:
            if isinstance(ground, str):
                found.paths.add(ground)
            elif isinstance(ground, Search):
                found.paths.update(ground.found)
                found.queries.add(ground.query)
            else:
                inner = self._dependencies(ground)
                found.paths.update(inner.paths)
                found.queries.update(inner.queries)
        return found

    def _are_unaffected(self, calls: set[Call], change: Change) -> bool:
        """Say whether these summaries are sure to be the same after a change as before it."""
        if not calls:
            return True
        after = self.program.changed(python_files(change))
        return all(after.agrees_with_checkout(self._dependencies(call)) for call in calls)


def python_files(change: Change) -> Change:
    return {path: content for path, content in change.items() if path.endswith(".py")}


def digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:16]
