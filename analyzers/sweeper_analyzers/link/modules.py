"""Where each file sits among packages and distributions, and which files an import can mean."""

import os
import sys
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property
from hashlib import blake2b

from sweeper_analyzers.facts import MODULE_INDEX, Definition, DefKind, FileFacts, is_private
from sweeper_analyzers.fingerprints import Body
from sweeper_analyzers.roles import Role

_INDEX_BITS = 24
_BUILD_FILES = frozenset({"pyproject.toml", "setup.py", "setup.cfg"})
_SOURCE_FOLDERS = ("", "src", "lib", "python")
# Gone from recent releases, and still imported by code that supports old ones.
_RETIRED = "__builtin__ cPickle cStringIO StringIO ConfigParser distutils imp asyncore cgi pipes telnetlib"
STANDARD_LIBRARY = sys.stdlib_module_names | frozenset(_RETIRED.split())


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


class PyModule:
    """One parsed file. Its definitions have the project-wide ids first, first + 1, and so on.

    `first` is a hash of the path, so no change to another file can shift them.
    """

    def __init__(self, path: str, role: Role, facts: FileFacts) -> None:
        self.path = path
        self.role = role
        self.facts = facts
        self.first = int.from_bytes(blake2b(os.fsencode(path), digest_size=8).digest()) << _INDEX_BITS
        self.folder, _, self.file_name = path.rpartition("/")
        self.is_package = self.file_name == "__init__.py"
        self.stem = self.folder if self.is_package else path.removesuffix(".py")
        """The path that imports lead to: "src/app/models" for a module or a package of that name."""

    @property
    def ids(self) -> range:
        return range(self.first, self.first + len(self.facts.definitions))

    @property
    def is_private(self) -> bool:
        return any(map(is_private, self.stem.split("/")))

    @cached_property
    def names(self) -> dict[str, list[int]]:
        """The ids of what is defined or imported at its top level."""
        names: dict[str, list[int]] = {}
        for symbol_id, definition in enumerate(self.facts.definitions[1:], self.first + 1):
            if definition.parent == MODULE_INDEX:
                names.setdefault(definition.name, []).append(symbol_id)
        return names

    @cached_property
    def imports(self) -> list[tuple[int, Definition]]:
        """Every import in the file with its id, in source order."""
        numbered = enumerate(self.facts.definitions, self.first)
        return [(symbol_id, found) for symbol_id, found in numbered if found.kind is DefKind.IMPORT]

    @cached_property
    def bodies(self) -> dict[int, Body]:
        return {body.function: body for body in self.facts.bodies}

    @cached_property
    def words(self) -> set[str]:
        """The identifiers in all of its strings."""
        return set().union(*[definition.words for definition in self.facts.definitions])

    @cached_property
    def attributes(self) -> set[str]:
        """All that it takes from objects of unknown type."""
        return set().union(*[definition.attributes for definition in self.facts.definitions])

    @cached_property
    def own_attributes(self) -> set[str]:
        """All that its methods take from self."""
        return set().union(*[definition.own_attributes for definition in self.facts.definitions])

    def bindings(self, name: str) -> list[Definition]:
        """Return what defines or imports a name at its top level."""
        return [self.facts.definitions[symbol_id - self.first] for symbol_id in self.names.get(name, ())]

    def find(self, symbol: str) -> list[int]:
        """Return the id of every definition with this qualified name."""
        return [self.first + index for index in self.facts.find(symbol)]

    def symbol(self, symbol_id: int) -> str:
        return self.facts.symbol(symbol_id - self.first)

    def __repr__(self) -> str:
        return f"Module({self.path!r})"


class Tree:
    """The shape of the repository, from its paths alone."""

    def __init__(self, python_paths: Iterable[str], other_paths: Iterable[str]) -> None:
        self.packages: set[str] = set()
        self.stems: set[str] = set()
        """Everything that could be imported, namespace packages included."""
        self._distributions = {""}
        python_paths = list(python_paths)
        for path in python_paths:
            stem = path.removesuffix(".py")
            if path.rpartition("/")[2] == "__init__.py":
                stem = folder_of(path)
                self.packages.add(stem)
            while stem and stem not in self.stems:
                self.stems.add(stem)
                stem = folder_of(stem)
        for path in (*python_paths, *other_paths):
            folder, _, name = path.rpartition("/")
            if name in _BUILD_FILES and (name != "setup.py" or folder not in self.packages):
                self._distributions.add(folder)
        self._roots = {join(top, sub).rstrip("/") for top in self._distributions for sub in _SOURCE_FOLDERS}
        # A source folder that is itself a package is installed under a name that no path shows.
        self._nameless = sorted(self._roots & self.packages)
        self._roots -= self.packages - {""}
        self._by_name: defaultdict[str, list[str]] = defaultdict(list)
        self._children: dict[str, list[str]] = {}
        for stem in sorted(self.stems):
            self._children.setdefault(folder_of(stem), []).append(stem.rpartition("/")[2])
            self._by_name[stem.rpartition("/")[2]].append(stem)
        self.top_level = cache(self._top_level)

    def _top_level(self, folder: str, name: str) -> tuple[tuple[str, ...], bool]:
        """The stems that `import name` can mean in a folder, and whether that is more than a guess."""
        stems = self._by_name[name]
        is_standard = name in STANDARD_LIBRARY
        nearby = [join(above, name) for above in _up_from(folder) if above not in self.packages or not above]
        sure = [stem for stem in nearby if stem in self.stems]
        if is_standard:
            # A folder of the same name does not hide the standard library, and a module only may.
            return tuple(sure), False
        rooted = [stem for stem in stems if folder_of(stem) in self._roots and stem not in sure]
        sibling = [stem for stem in (join(folder, name),) if stem in self.stems and stem not in sure]
        if sure or rooted:
            return (*sure, *rooted), True
        # Tests and scripts change sys.path, so any module of that name may be the one.
        return tuple(sibling or stems), False

    def start_of(self, folder: str, path: str) -> tuple[tuple[str, ...], list[str], bool]:
        """The stems at which an import path starts, the parts left to follow, and whether it is sure."""
        if path[0] != ".":
            first, *rest = path.split(".")
            if first in self._by_name:
                stems, is_sure = self.top_level(folder, first)
                return stems, rest, is_sure
            holders = self._nameless if rest and first not in STANDARD_LIBRARY else ()
            return tuple(root for root in holders if join(root, rest[0]) in self.stems), rest, False
        relative = path.lstrip(".")
        for _ in range(len(path) - len(relative) - 1):
            folder = folder_of(folder)
        return (folder,), relative.split(".") if relative else [], True

    def distribution(self, path: str) -> str:
        """The folder of the separately installed project that holds a file."""
        return next(folder for folder in _up_from(folder_of(path)) if folder in self._distributions)

    def top_package(self, path: str) -> str:
        """The stem of the outermost package that holds a file. For a standalone script, its own."""
        outermost = below_root = path.removesuffix(".py")
        for folder in _up_from(folder_of(path)):
            if folder in self._roots:
                is_namespace = folder not in self._distributions
                return below_root if is_namespace else outermost
            below_root = folder
            if folder in self.packages:
                outermost = folder
        return outermost

    def submodules(self, module: PyModule) -> list[str]:
        """Return the names that a package is given when they are imported, whatever it had bound to them."""
        return self._children.get(module.stem, []) if module.is_package else []

    def dotted_name(self, module: PyModule) -> str:
        """The name that a module is imported by."""
        root = folder_of(self.top_package(module.path))
        return module.stem[len(root) :].lstrip("/").replace("/", ".")


def _up_from(folder: str) -> list[str]:
    folders = [folder]
    while folder:
        folder = folder_of(folder)
        folders.append(folder)
    return folders
