"""What an analyzer declares. This is all that the rest of Sweeper knows of a kind."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

from msgspec import Struct

from sweeper_analyzers.candidates import Candidate
from sweeper_analyzers.facts import FileFacts
from sweeper_analyzers.link.project import Project

T = TypeVar("T")
FactsByPath = Mapping[str, FileFacts]


class Category(StrEnum):
    DELETION = "deletion"
    """Removes code that nothing uses."""
    CONSOLIDATION = "consolidation"
    """Replaces several sites with one."""
    SIMPLIFICATION = "simplification"


@dataclass(frozen=True, eq=False)
class Fact(Generic[T]):
    """Something that an analyzer learns from one file's text. It is read on workers, and cached."""

    read: Callable[[str], T]
    shape: Any
    """The type that `read` returns, which msgspec must be able to encode."""

    def of(self, facts: FileFacts) -> T:
        return cast(T, facts.declared[self])


@dataclass(frozen=True, kw_only=True)
class Codemod:
    rewrite: str
    """`module:function`, imported only in the workers that need libcst.

    The function takes a Plan's orders and a mapping from its paths to Sources, and returns the changed ones.
    It raises Declined when it cannot show that the result behaves the same.
    """
    remains: Callable[[Candidate, FactsByPath, FactsByPath], bool]
    """Whether a finding is still there, given its files' facts before and after a patch (rule 5)."""
    facts: tuple[Fact[Any], ...] = ()
    """Facts that only `rewrite` and `remains` need, which are read for the files of a patch alone."""
    partial_rescan: bool = False
    """Both read only the facts in `scan.rescan.RESCANNED`, so only changed statements are scanned again."""


@dataclass(frozen=True, kw_only=True)
class Analyzer:
    kind: str
    find: Callable[[Project], Iterable[Candidate]]
    codemod: Codemod | None = None
    guide: Path | None = None
    """A TOML file with its description and examples, from which its tests and reference page are made."""
    category: Category = Category.SIMPLIFICATION
    facts: tuple[Fact[Any], ...] = ()
    notes: Callable[[Project], Iterable[str]] = lambda project: ()
    """Sentences for `sweep` to print, on what it could not judge and how to mend that."""
    settings: type[Struct] | None = None
    """The shape of `[analysis.options.KIND]`. `find` gets the values as `project.options.by_kind[KIND]`."""
    summary: str = ""
    """One sentence on what it finds, for SARIF."""
    batch_title: str = "Tidy up"
    """Opens the title of a pull request with several of its patches."""
    commit_prefix: str = ""
    """With the sites' names, a commit's subject. Without it, the subject is the candidate's title."""
    removes_public_names: bool = False
    """Its patches always wait for a ruling or an approval (rule 6)."""
    removes_tests: bool = False
    """Its patches may delete the tests among its sites (rule 9). They must wait, as with public names."""
    manual_variants: tuple[str, ...] = ()
    """Variants that no patch can fix within the rules, so no model is asked to write one."""
    code_is_evidence: bool = False
    """The sites side by side make the case, so jurors are first shown nothing else."""
    anonymous_sites: bool = False
    """A function may hold many of its sites, so their text identifies them, and not their symbol."""
    independent_sites: bool = False
    """Each site stands alone, and equal text in another file is another site, as with imports."""
    same_proposal_as: str = ""
    """A kind whose proposals and ids it shares, as only a setting tells the two apart."""
    may_become: str = ""
    """A kind that a small edit can turn its findings into. They then keep their ids."""
