"""Cross-file facts that remember where each came from."""

from collections import defaultdict
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import TypeVar

from msgspec import Struct

K = TypeVar("K")


class Origin(Struct, frozen=True, gc=False):
    """The file that gave a fact, and its line. The line is 0 for a fact of the file as a whole."""

    path: str
    line: int = 0
    spelling: str = ""
    """Text to look for from there on, where the exact line was not recorded."""

    def __str__(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path


class Sourced(dict[K, list[Origin]]):
    """A set of facts, each with every origin that gave it."""

    def add(self, facts: Iterable[K], origin: Origin) -> None:
        for fact in facts:
            self.setdefault(fact, []).append(origin)

    def origin(self, *facts: K) -> Origin | None:
        """Return the first origin of the first of these facts that holds."""
        for fact in facts:
            if fact in self:
                return self[fact][0]
        return None


class Patterns:
    """Names with * for their unknown parts, indexed by two letters so that a name is tried against few."""

    def __init__(self) -> None:
        self._by_affix: defaultdict[str, Sourced[str]] = defaultdict(Sourced)

    def add(self, pattern: str, origin: Origin) -> None:
        if "*" not in pattern[:2]:
            affix = f"{pattern[:2]}*"
        else:
            affix = "*" if "*" in pattern[-2:] else f"*{pattern[-2:]}"
        self._by_affix[affix].add([pattern], origin)

    def match(self, name: str) -> Origin | None:
        """Return the origin of a pattern that fits the name. Only `*` fits the empty name."""
        for affix in (f"{name[:2]}*", f"*{name[-2:]}", "*"):
            for pattern in self._by_affix.get(affix, ()):
                if pattern == name or ("*" in pattern and fnmatchcase(name, pattern)):
                    return self._by_affix[affix].origin(pattern)
        return None
