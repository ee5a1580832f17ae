"""What an answer depends on, so that it is reused for exactly as long as it holds."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from msgspec import Struct

from sweeper.verifier.words import search_word, with_escapes


class Query(NamedTuple):
    """A search for the Python files that spell a name."""

    name: str
    also: tuple[str, ...] = ()
    """Names that the file must spell too."""
    any_of: tuple[str, ...] = ()
    """If there are any, the file must spell one of these."""
    hint: str = ""
    """A regular expression that a line with the name must match. In that line, the name reads `<name>`."""
    within: str = ""
    """What the file's path must start with."""

    def matches(self, words: set[bytes], excerpt: Callable[[str], str]) -> bool:
        """Say whether a file with these words is found. `excerpt` gives its lines with a name."""

        def is_spelled(name: str) -> bool:
            word = search_word(name)
            return not word or not words.isdisjoint(with_escapes(word))

        if not is_spelled(self.name) or not all(map(is_spelled, self.also)):
            return False
        return (not self.any_of or any(map(is_spelled, self.any_of))) and self.fits(excerpt)

    def fits(self, excerpt: Callable[[str], str]) -> bool:
        return not self.hint or re.search(self.hint, excerpt(self.name), re.MULTILINE) is not None


class Search(Struct, frozen=True, cache_hash=True, array_like=True, tag=0):
    """A ground that holds while a query finds the same files."""

    query: Query
    found: frozenset[str]


class Call(Struct, frozen=True, cache_hash=True, array_like=True, tag=1):
    """A ground that holds while a `summarised` function gives the same value."""

    function: str
    arguments: tuple[str, ...]


Ground = str | Search | Call
"""Something that was learned of the checkout. A path holds while that file's content is the same."""
ALL_PATHS = "/"
"""The ground that holds while no file comes or goes."""


class Summary(NamedTuple):
    """The encoded value of a `Call`, and what that rests on."""

    value: bytes
    grounds: set[Ground]


class Dependencies(NamedTuple):
    """What an answer depends on.

    Its objects serve another program if that changes none of the files, and none that the queries find.
    What it says holds on a later night if its grounds do, which is much more often.
    """

    paths: set[str]
    queries: set[Query]
    grounds: set[Ground]


class Trace:
    """Records what is read and searched for, while an answer is worked out."""

    def __init__(self) -> None:
        self.current = Dependencies(set(), set(), set())
        self._outer: list[Dependencies] = []

    def start(self) -> None:
        self._outer.append(self.current)
        self.current = Dependencies(set(), set(), set())

    def stop(self) -> Dependencies:
        """Return what was recorded since the matching `start`. The answer around it depends on that too."""
        recorded, self.current = self.current, self._outer.pop()
        self.add(recorded)
        return recorded

    @contextmanager
    def apart(self) -> Iterator[Dependencies]:
        """Record work on which the answer around it does not depend."""
        self.start()
        try:
            yield self.current
        finally:
            self.current = self._outer.pop()

    def read(self, path: str) -> None:
        self.current.paths.add(path)
        self.current.grounds.add(path)

    def add(self, dependencies: Dependencies) -> None:
        paths, queries, grounds = self.current
        paths |= dependencies.paths
        queries |= dependencies.queries
        grounds |= dependencies.grounds
