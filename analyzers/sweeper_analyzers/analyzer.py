"""What an analyzer is."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from sweeper_analyzers.candidates import Candidate
from sweeper_analyzers.facts import FileFacts
from sweeper_analyzers.link.project import Project

FactsByPath = Mapping[str, FileFacts]


@dataclass(frozen=True, kw_only=True)
class Codemod:
    rewrite: str
    """`module:function`, imported only in the workers that need libcst.

    The function takes a Plan's orders and a mapping from its paths to Sources, and returns the changed ones.
    It raises Declined when it cannot show that the result behaves the same.
    """
    remains: Callable[[Candidate, FactsByPath, FactsByPath], bool]
    """Whether a finding is still there, given its files' facts before and after a patch (rule 5)."""


@dataclass(frozen=True, kw_only=True)
class Analyzer:
    kind: str
    find: Callable[[Project], Iterable[Candidate]]
    codemod: Codemod | None = None
    guide: Path | None = None
    """A TOML file with its description and examples, from which its tests and reference page are made."""
