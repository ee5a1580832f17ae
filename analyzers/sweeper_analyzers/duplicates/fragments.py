"""Stretches of code, and groups of them that repeat one another."""

import re
from array import array
from collections.abc import Callable, Hashable, Iterable
from enum import StrEnum
from typing import TypeVar

from msgspec import Struct
from rapidfuzz.distance import Indel

from sweeper_analyzers.candidates import Site
from sweeper_analyzers.facts import Definition
from sweeper_analyzers.fingerprints import LITERAL_CODES, Body, Column
from sweeper_analyzers.link.modules import PyModule

T = TypeVar("T")

likeness = Indel.normalized_similarity
_LITERAL = re.compile(f"[{chr(LITERAL_CODES[0])}-{chr(LITERAL_CODES[-1])}]")


class Variant(StrEnum):
    IDENTICAL = "identical"
    RENAMED = "renamed"
    LITERALS = "literals"
    NEAR_MISS = "near-miss"
    FAMILY = "family"
    SAME_TEST = "same-test"
    SCATTERED = "scattered"
    SPELLED_OUT = "spelled-out"


class Fragment(Struct, eq=False, gc=False):
    """A whole function, or a run of adjacent statements in one."""

    module: PyModule
    body: Body
    start_line: int
    end_line: int
    lines: int
    steps: int
    content: str
    rows: range | None = None
    """A run's rows in Body.rows. Empty for part of a function that is no run of whole statements."""

    @classmethod
    def whole(cls, module: PyModule, body: Body) -> "Fragment":
        function = module.facts.definitions[body.function]
        return cls(module, body, function.start_line, function.end_line, body.lines, body.steps, body.content)

    def overlaps(self, other: "Fragment") -> bool:
        return self.start_line <= other.end_line and other.start_line <= self.end_line

    @property
    def id(self) -> int:
        return self.module.first + self.body.function

    @property
    def function(self) -> Definition:
        return self.module.facts.definitions[self.body.function]

    @property
    def symbol(self) -> str:
        return self.module.facts.symbol(self.body.function)

    @property
    def site(self) -> Site:
        return Site(self.module.path, self.start_line, self.end_line, self.symbol)

    @property
    def shape(self) -> Hashable:
        """Equal for passages that differ only in literals and the names of variables."""
        if self.rows is None:
            return self.body.shape
        return column(self.body, Column.LOOSE)[self.rows.start : self.rows.stop].tobytes()

    @property
    def verbatim(self) -> tuple[int, ...]:
        """A hash for each of its statements, which tells names and literals apart."""
        rows = self.rows or own_rows(self.body)
        return tuple(column(self.body, Column.VERBATIM)[rows.start : rows.stop])


class CloneGroup(Struct, eq=False):
    fragments: list[Fragment]
    likeness: float
    """How much of its content a passage shares with the first, on average."""
    inner: "list[CloneGroup]" = []
    """Runs that the functions of a near-miss have in common, best first."""

    @property
    def is_whole(self) -> bool:
        return self.fragments[0].rows is None

    @property
    def repeated_lines(self) -> float:
        sizes = [fragment.lines for fragment in self.fragments]
        return (sum(sizes) - max(sizes)) * self.likeness

    @property
    def variant(self) -> Variant:
        """How the copies differ: not at all, in names, in literals, or in more."""
        fragments = self.fragments
        if len({fragment.shape for fragment in fragments}) > 1:
            return Variant.NEAR_MISS
        if len({fragment.content for fragment in fragments}) > 1:
            return Variant.LITERALS
        if len({fragment.verbatim for fragment in fragments}) == 1:
            return Variant.IDENTICAL
        is_consistent = not self.is_whole or len({fragment.body.exact for fragment in fragments}) == 1
        return Variant.RENAMED if is_consistent else Variant.NEAR_MISS


def group_of(fragments: list[Fragment]) -> CloneGroup:
    first = fragments[0].content
    scores = [likeness(first, fragment.content) for fragment in fragments[1:]]
    return CloneGroup(fragments, sum(scores) / len(scores))


def column(body: Body, which: int) -> "array[int]":
    return array("I", body.rows)[which :: Column.COUNT]


def own_rows(body: Body) -> range:
    """The rows of the statements that are directly in a function."""
    loose = column(body, Column.LOOSE)
    first = end = len(loose) - 1
    while first and loose[first - 1]:
        first -= 1
    return range(first, end)


def literal_share(content: str) -> float:
    return len(_LITERAL.findall(content)) / max(1, len(content))


def partition(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """The sets of two or more items with one key, largest first."""
    parts: dict[Hashable, list[T]] = {}
    for item in items:
        parts.setdefault(key(item), []).append(item)
    return sorted((part for part in parts.values() if len(part) > 1), key=len, reverse=True)
