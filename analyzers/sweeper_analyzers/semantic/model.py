"""What the program observes about itself, and the one question that analyzers ask about a change.

An analyzer describes its patch as `Change`s, and asks each `blocked_by(project)`. The kinds of change are
in `names`, `classes` and `frames`. They say what is safe. What is worth doing is up to the analyzer.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import attrgetter

from msgspec import Struct

from sweeper_analyzers.knowledge import Aspect, aspects_of
from sweeper_analyzers.link.modules import PyModule
from sweeper_analyzers.link.origins import Origin
from sweeper_analyzers.link.project import Project

_LINE = attrgetter("line")


class Reason(Struct, frozen=True):
    """Why code must stay as it is. Without an origin, the cause is in that code itself."""

    text: str
    origin: Origin | None = None
    is_guess: bool = False
    """Whether it holds for a whole package, and so says little about this code."""

    def __str__(self) -> str:
        return f"{self.text} ({self.origin})" if self.origin else self.text


Reasons = Iterator[Reason | None]
"""The result of each check in turn, so that none runs once an earlier one has found a reason."""


def because(origin: Origin | None, text: str) -> Reason | None:
    """Return a reason if a search has found an origin for it."""
    return Reason(text, origin) if origin else None


def first(reasons: Iterable[Reason | None]) -> Reason | None:
    return next(filter(None, reasons), None)


class Change(Struct, frozen=True):
    """One thing that a patch does to the program."""

    def blocked_by(self, project: Project) -> Reason | None:
        """Return why the running program could notice this change, or None if nothing known could."""
        answers = project.shared(Observations).answers
        if self not in answers:
            answers[self] = first(self.reasons(project))
        return answers[self]

    def reasons(self, project: Project) -> Reasons:
        raise NotImplementedError


class Observation(Struct, frozen=True, gc=False):
    """One use of a name from reflection.toml."""

    name: str
    module: PyModule
    line: int
    symbol_id: int
    """The innermost definition that it lies in."""
    is_on_self: bool

    @property
    def origin(self) -> Origin:
        return Origin(self.module.path, self.line)


class Observations:
    """Every observation in the repository, by its aspect and its module."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.answers: dict[Change, Reason | None] = {}
        self._found: defaultdict[Aspect, dict[PyModule, list[Observation]]] = defaultdict(dict)
        for module in project.modules.values():
            for use in module.facts.reflections:
                is_imported = use.name[0] != "=" and use.name.rfind(".") > 0
                resolved = project.resolver.path(module, use.name).outside if is_imported else ()
                for aspect in aspects_of(use.name).union(*map(aspects_of, resolved)):
                    found = Observation(use.name, module, use.line, module.first + use.owner, use.is_on_self)
                    self._found[aspect].setdefault(module, []).append(found)

    def everywhere(self, *aspects: Aspect) -> Iterator[Observation]:
        return (found for aspect in aspects for some in self._found[aspect].values() for found in some)

    def in_module(self, module: PyModule, *aspects: Aspect) -> list[Observation]:
        return [found for aspect in aspects for found in self._found[aspect].get(module, ())]

    def within(self, symbol_id: int, *aspects: Aspect, lines: range | None = None) -> list[Observation]:
        """Return those in a definition and all that it holds, or only in some of its lines."""
        definition, module = self._project.definitions[symbol_id], self._project.module_of[symbol_id]
        lines = lines or range(definition.start_line, definition.end_line + 1)
        found = []
        for aspect in aspects:
            if some := self._found[aspect].get(module):
                start = bisect_left(some, lines.start, key=_LINE)
                found += some[start : bisect_left(some, lines.stop, key=_LINE)]
        return found


def seen(observations: Iterable[Observation], text: str) -> Reason | None:
    """Return a reason if there is any observation, with the first as its origin."""
    return first(Reason(text, observation.origin) for observation in observations)
