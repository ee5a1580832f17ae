"""What an answer depends on, so that it is reused for exactly as long as it holds."""

import re
from collections.abc import Callable
from typing import NamedTuple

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


class Dependencies(NamedTuple):
    """An answer holds while none of these files changes, and none of these queries finds a changed file."""

    paths: set[str]
    queries: set[Query]


class Trace:
    """Records what is read and searched for, while an answer is worked out."""

    def __init__(self) -> None:
        self.current = Dependencies(set(), set())
        self._outer: list[Dependencies] = []

    def start(self) -> None:
        self._outer.append(self.current)
        self.current = Dependencies(set(), set())

    def stop(self) -> Dependencies:
        """Return what was recorded since the matching `start`. The answer around it depends on that too."""
        recorded, self.current = self.current, self._outer.pop()
        self.add(recorded)
        return recorded

    def add(self, dependencies: Dependencies) -> None:
        self.current.paths.update(dependencies.paths)
        self.current.queries.update(dependencies.queries)
