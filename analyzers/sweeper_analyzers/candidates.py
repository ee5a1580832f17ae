"""What an analyzer reports."""

from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

_STRENGTH_OF_A_BUG = 0.8


class Kind(StrEnum):
    """The kinds that have labelled examples for `calibrate`. An analyzer's kind may be any string."""

    DUPLICATE_FUNCTION = "duplicate-function"
    DUPLICATE_BLOCK = "duplicate-block"
    SHARED_CONFIG = "shared-config"
    PASS_THROUGH = "pass-through"
    DEAD_CODE = "dead-code"
    UNUSED_PUBLIC = "unused-public"
    UNUSED_IMPORT = "unused-import"
    DEAD_MODULE = "dead-module"
    TEST_ONLY = "test-only"
    DEAD_BRANCH = "dead-branch"
    SEMANTIC = "semantic"


class Site(Struct, frozen=True, order=True, array_like=True, gc=False):
    """Lines of one file, counted from 1 with both ends included."""

    path: str
    start_line: int
    end_line: int
    symbol: str

    def holds(self, other: "Site") -> bool:
        is_inside = self.start_line <= other.start_line and other.end_line <= self.end_line
        return is_inside and self.path == other.path


class Plan(Struct, frozen=True):
    """A codemod's orders, and the promise that the diff check holds its patch to."""

    paths: tuple[str, ...]
    """The only files that the patch may create, edit or delete."""
    lines_fewer: int
    """The least number of code lines that the patch removes, net."""
    orders: bytes
    """The analyzer's own instructions, as MessagePack. They name symbols, so they survive other edits."""
    proven: bool = False
    """Whether the fix is so mechanical that a jury has nothing to add."""


class Candidate(Struct, frozen=True, kw_only=True):
    """A claim that some code can be consolidated or deleted."""

    kind: str
    variant: str
    """The flavour within the kind, such as "renamed" or "unreachable"."""
    title: str
    why: str
    sites: tuple[Site, ...]
    """The first site's file is the proposal's home."""
    lines_saved: int
    removed: tuple[Site, ...] = ()
    """The code that goes whole, if other analyzers may find things in it. Those findings are dropped."""
    never_runs: tuple[Site, ...] | None = None
    """The statements that cannot run, if a deletion is of such and not of unused definitions."""
    evidence: tuple[str, ...] = ()
    strength: float = 1.0
    """The chance, in (0, 1], that a maintainer wants the change. Its fifth power weighs the priority."""
    probable_bug: bool = False
    overlap: float | None = None
    """The share of values in common, for shared configuration."""
    different_jobs: str = ""
    """Proof that the sites only look alike, if the analyzer met any."""
    plan: Plan | None = None
    declined: str = ""
    """Why there is no plan."""

    def as_probable_bug(self, sign: str) -> "Candidate":
        """Return the candidate as a report of a mistake, which is worth a look however little it saves."""
        return replace(
            self,
            why=f"Probably a bug: {sign}. {self.why}",
            strength=max(self.strength, _STRENGTH_OF_A_BUG),
            probable_bug=True,
        )

    written_paths: tuple[str, ...] = ()
    """Set by the driver, for a patch that a person or a model wrote: its files, in place of the plan's."""


class Declined(Exception):
    """A codemod cannot show that its rewrite keeps behaviour. The message says why."""


class ProbableBug(Declined):
    """A codemod met what looks like a mistake, which a person should settle. The message says what."""
