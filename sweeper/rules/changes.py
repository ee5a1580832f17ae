"""What a patch does to each file, in the little detail that the repository-wide rules need."""

from msgspec import Struct

from sweeper.records import Refutation
from sweeper_analyzers.facts import Signature


class Import(Struct, frozen=True, order=True, array_like=True):
    target: str
    runs_on_load: bool


class FileChange(Struct, frozen=True, kw_only=True):
    path: str
    is_new: bool = False
    is_deleted: bool = False
    lines_fewer: int = 0
    lost: tuple[str, ...] = ()
    """Symbols that are no longer bound, but for those inside a lost one."""
    gained: dict[str, Signature] = {}
    """New symbols, each with its signature."""
    redirected: dict[str, str] = {}
    """Functions and classes that became an import or an alias, each with what it now stands for."""
    resigned: tuple[str, ...] = ()
    """Functions whose signature changed."""
    new_bases: dict[str, tuple[str, ...]] = {}
    """The bases that each class gained, as written."""
    imports: tuple[str, ...] = ()
    """The targets of all that it imports after the patch."""
    new_imports: tuple[Import, ...] = ()
    dropped_imports: tuple[tuple[str, str], ...] = ()
    """The symbol and target of each."""
    new_paths: tuple[str, ...] = ()
    paths_to_lost_names: tuple[str, ...] = ()
    """Imports and uses that remain, and spell a name that some file of the patch lost."""
    attributes_to_lost_names: tuple[str, ...] = ()
    """Attributes that spell such a name, and are new or taken from self in the class that lost it."""
    vacated: dict[str, tuple[str, ...]] = {}
    """The free names that each function no longer reads itself."""


class Inspection(Struct, frozen=True):
    """What the files of a patch show by themselves."""

    changes: tuple[FileChange, ...]
    violations: tuple[Refutation, ...]
    sites_left: int = 0
    """The sites of a consolidation that it does not cover."""
