"""The plain data of a batch run."""

from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from sweeper.records import ChangeSet, DiffCheck, Finding, Patch, Refutation
from sweeper.rules.diff_check import as_written
from sweeper_analyzers.candidates import Candidate


@dataclass(frozen=True, eq=False)
class Cleanup:
    """A proposal, as it stands at HEAD."""

    id: str
    finding: Finding
    patch: Patch
    priority: float
    written: ChangeSet | None = None
    """A patch that a person or a model wrote, which no codemod can redo on other text."""
    waits_for: str | None = None
    """Why it needs a person's yes, as in `held_by`. Such a patch goes only into a draft."""

    @property
    def candidate(self) -> Candidate:
        return as_written(self.finding.candidate, self.written) if self.written else self.finding.candidate

    @property
    def lines(self) -> int:
        return self.patch.check.actual_lines


@dataclass(frozen=True, eq=False)
class Group:
    """Cleanups that are meant for one branch."""

    cleanups: tuple[Cleanup, ...]
    name: str | None = None
    """Its branch, if that exists already."""
    held: bool = False
    """The branch is not ours to change. It is rebuilt in memory only so that the others fit with it."""

    @property
    def is_draft(self) -> bool:
        return any(cleanup.waits_for for cleanup in self.cleanups)

    @property
    def lines(self) -> int:
        return sum(cleanup.lines for cleanup in self.cleanups)


@dataclass(frozen=True)
class Branch:
    group: Group
    commits: tuple[tuple[Cleanup, ChangeSet], ...]

    @property
    def cleanups(self) -> list[Cleanup]:
        return [cleanup for cleanup, _ in self.commits]

    @cached_property
    def edits(self) -> ChangeSet:
        return {path: content for _, edits in self.commits for path, content in edits.items()}


class Cause(StrEnum):
    STALE = "stale"
    OVERLAP = "overlap"
    CAP = "cap"
    HELD = "held"
    SMALL = "small"
    CHECK = "check"
    CHECK_COMMAND = "check-command"
    TESTS = "tests"


@dataclass(frozen=True)
class Omission:
    """Why a ready proposal is in no branch of this run."""

    id: str
    title: str
    cause: Cause
    detail: str
    violations: tuple[Refutation, ...] = ()
    """These reject the patch. Without any, it waits for a later run."""

    @classmethod
    def of(
        cls, cleanup: Cleanup, cause: Cause, detail: str, violations: tuple[Refutation, ...] = ()
    ) -> "Omission":
        return cls(cleanup.id, cleanup.candidate.title, cause, detail, violations)


@dataclass(frozen=True)
class CommandResults:
    """What the repository's own commands showed of one branch."""

    test_command: str | None = None
    tests: str | None = None
    """What the tests showed, if any ran."""
    loaded: frozenset[str] = frozenset()
    """The patched files that the tests load."""
    checks: tuple[tuple[str, str], ...] = ()
    """Each check command, and what it showed."""
    format_command: str | None = None


@dataclass(frozen=True)
class Batch:
    """A finished branch."""

    name: str
    tip: str
    """Empty in a dry run that exports nothing."""
    title: str
    owners: tuple[str, ...]
    cleanups: list[Cleanup]
    check: DiffCheck
    results: CommandResults

    @property
    def is_draft(self) -> bool:
        return any(cleanup.waits_for for cleanup in self.cleanups)


@dataclass
class BatchOutcome:
    batches: list[Batch] = field(default_factory=list)
    omissions: list[Omission] = field(default_factory=list)
    results: CommandResults = CommandResults()
    """For all the branches together."""
    merged: list[str] = field(default_factory=list)
    """The branches found merged into HEAD."""
    pull_requests: dict[str, tuple[str, str]] = field(default_factory=dict)
    """By branch, what was done to its pull request, and the address."""
    ended: dict[str, str] = field(default_factory=dict)
    """By address, the pull requests that people have merged or closed since the last run."""
    held: dict[str, str] = field(default_factory=dict)
    """The branches left alone, and why."""
    refused: dict[str, str] = field(default_factory=dict)
    """By branch, why the forge refused its push or its pull request."""
    removed: list[str] = field(default_factory=list)
    """Our own stale branches."""
