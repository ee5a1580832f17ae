"""What the finders tell the codemod. Orders hold no line numbers, so they survive other edits of a file."""

from collections.abc import Iterable
from enum import IntEnum
from fnmatch import fnmatchcase

import msgspec
from msgspec import Struct

from sweeper_analyzers.duplicates.fragments import Fragment, column, own_rows
from sweeper_analyzers.facts import FileFacts
from sweeper_analyzers.fingerprints import Body, Column
from sweeper_analyzers.leftovers import Leftovers
from sweeper_analyzers.style import Style

LEAST_SAVING = 3
"""A patch that removes fewer code lines is not worth its review."""
FEWEST_LINES = 4
"""Fewer read better where they stand than behind a call."""
_LINES_IN_SIGHT = 150
_MOST_DISTANCE_COST = 4


class Locator(Struct, frozen=True, array_like=True):
    path: str
    symbol: str
    run: tuple[int, ...] = ()
    """The verbatim hashes of a run's statements. Empty for the whole function."""
    nth: int = 0
    """How many such runs come before it in the function."""

    @classmethod
    def of(cls, fragment: Fragment) -> "Locator":
        if fragment.rows is None:
            return cls(fragment.module.path, fragment.symbol)
        run = fragment.verbatim
        nth = _starts_of(run, fragment.body).index(fragment.rows.start)
        return cls(fragment.module.path, fragment.symbol, run, nth)

    def locate(self, facts: FileFacts) -> tuple[Body, range] | None:
        """The function's body and the place's rows in it, if it is still there."""
        indexes = facts.find(self.symbol)
        body = next((body for body in facts.bodies if [body.function] == indexes), None)
        if body is None:
            return None
        if not self.run:
            return body, own_rows(body)
        starts = _starts_of(self.run, body)[self.nth :]
        return (body, range(starts[0], starts[0] + len(self.run))) if starts else None


class Import(Struct, frozen=True, array_like=True):
    target: str
    module: str
    """What follows `from`, or `import` if there is no name."""
    name: str
    """Such as "timedelta as td"."""


class Destination(Struct, frozen=True):
    """Where shared code can go."""

    path: str
    holder: str = ""
    """The class that takes it as a method. Empty for the module's top level."""
    imports: dict[str, str] = {}
    """How each other file would spell the home's module in an import."""
    conflicts: dict[str, str] = {}
    """Names that the code must not use, each with the reason."""
    imports_needed: dict[str, Import] = {}
    """Names that the home lacks and may import."""
    taken: tuple[str, ...] = ()
    """Patterns of names that a helper must not have."""
    is_mixin: bool = False
    """Whether the holder is a class to make, as the first base of those that the copies are in."""
    base: str = ""
    """The base of all those classes, if the new one is to derive from it and take its place."""
    is_public: bool = False
    """Whether it is imported from too far away to have a private name."""
    style: Style = Style()
    attributes: tuple[str, ...] | None = None
    """Those that the holder's instances have, if it is a base of the classes that the copies are in."""

    def objection(self, names: Iterable[str]) -> str:
        """Why code that uses these names cannot move here, if it cannot."""
        return next((self.conflicts[name] for name in names if name in self.conflicts), "")

    def has_taken(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self.taken)


class Extract(Struct, frozen=True, tag=True):
    """Put what the places share in a new helper."""

    places: tuple[Locator, ...]
    as_function: Destination | None
    as_method: Destination | None
    receiver: str
    """What a function would call the object that the places call self. Empty if it should not take one."""
    frames_show: bool
    """Whether the package reads the frames of its tracebacks."""
    in_tests: bool = False
    reusable: tuple[tuple[str, str], ...] = ()
    """The path and symbol of each function among the places that the others may call."""


class MergeAction(IntEnum):
    KEEP = 0
    DROP = 1
    """Its callers call the kept copy."""
    IMPORT = 2
    INHERIT = 3
    DELEGATE = 4


class Merge(Struct, frozen=True, tag=True):
    """Keep the first copy, and move it to the destination unless its action is KEEP."""

    copies: tuple[tuple[Locator, MergeAction], ...]
    destination: Destination
    public_name: str = ""
    """What a private function is renamed to, as another package comes to import it."""
    unexported: tuple[str, ...] = ()
    """The files from which nobody can want to import their copy."""

    @property
    def places(self) -> tuple[Locator, ...]:
        return tuple(place for place, _ in self.copies)


Job = Extract | Merge


class Lookalikes(Struct, frozen=True):
    """Two copies that are equally long, and not the same."""

    usual: Locator
    odd: Locator
    is_outvoted: bool
    """Whether all the other copies agree with the usual one."""


class DuplicateSpec(Struct, frozen=True):
    jobs: tuple[tuple[Job, ...], ...]
    """For each set of copies, the ways to consolidate it, best first."""
    lines_fewer: int
    leftovers: dict[str, Leftovers]
    lookalikes: tuple[Lookalikes, ...] = ()
    declined: str = ""
    """Why there are no jobs, if the codemod is only to compare the lookalikes."""


read_spec = msgspec.msgpack.Decoder(DuplicateSpec).decode


def least_helper_saving(file_lines: int) -> int:
    """Return the lines that a helper must save. A long file asks more, as the helper is out of sight."""
    return LEAST_SAVING + min(file_lines // _LINES_IN_SIGHT, _MOST_DISTANCE_COST)


def _starts_of(run: tuple[int, ...], body: Body) -> list[int]:
    prints = tuple(column(body, Column.VERBATIM))
    return [row for row, head in enumerate(prints) if head == run[0] and prints[row : row + len(run)] == run]
