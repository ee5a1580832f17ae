"""The whole repository as analyzers see it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy
from fnmatch import fnmatchcase
from functools import cache, cached_property
from typing import Any, TypeVar, cast

from msgspec import Struct

from sweeper_analyzers.candidates import Site
from sweeper_analyzers.facts import BUILTINS, MODULE_INDEX, Definition, DefKind, FileFacts, Flags
from sweeper_analyzers.fingerprints import Body
from sweeper_analyzers.link.classes import Classes
from sweeper_analyzers.link.import_graph import ImportGraph
from sweeper_analyzers.link.library import Library, LibraryModule
from sweeper_analyzers.link.modules import PyModule, Tree
from sweeper_analyzers.link.names import Resolver, Target
from sweeper_analyzers.link.origins import Origin
from sweeper_analyzers.link.usage import Usage
from sweeper_analyzers.mentions import Mentions
from sweeper_analyzers.roles import Role

T = TypeVar("T")


class LinkOptions(Struct, frozen=True, kw_only=True):
    application: bool = False
    keep: tuple[str, ...] = ()
    config_overlap: float = 0.6
    by_kind: dict[str, Any] = {}
    wants_plans: bool = True
    """If not, no patch will be written, so an analyzer may leave out the work that only its plans need."""


class Project:
    """The linked repository. A definition's id is its key in `definitions` and `module_of`."""

    def __init__(
        self,
        files: Mapping[str, tuple[Role, FileFacts]],
        mentions: Mapping[str, Mentions],
        options: LinkOptions,
        read_library: Callable[[str], LibraryModule | None],
        read_text: Callable[[str], str],
    ) -> None:
        self.text = cache(read_text)
        """Gives a file's text, with LF line ends. This runs on the driver in every sweep, so ask for few."""
        self._lines = cache(lambda path: self.text(path).split("\n"))
        self.options = options
        self.mentions = mentions
        """What other files name, Python files that did not parse among them."""
        self.modules: dict[str, PyModule] = {}
        self.by_stem: dict[str, list[PyModule]] = {}
        self.definitions: dict[int, Definition] = {}
        self.module_of: dict[int, PyModule] = {}
        self._add_modules(PyModule(path, role, facts) for path, (role, facts) in files.items())
        self.library = Library(read_library)
        self._present = self
        """The project as it is, also in a copy that has more files."""
        self._shared: dict[Callable[[Project], object], object] = {}

    def _add_modules(self, modules: Iterable[PyModule]) -> None:
        """Add modules, and make anew what resolves imports."""
        for module in modules:
            self.modules[module.path] = module
            self.by_stem[module.stem] = [*self.by_stem.get(module.stem, ()), module]
            ids = list(module.ids)
            self.definitions.update(zip(ids, module.facts.definitions, strict=True))
            self.module_of.update(dict.fromkeys(ids, module))
        unparsed = (path for path in self.mentions if path.endswith(".py"))
        self.tree = Tree([*self.modules, *unparsed], self.mentions)
        self.resolver = Resolver(self.tree, self.by_stem, self.definitions, self.module_of)
        self.imports = ImportGraph(self.tree, self.by_stem)

    @cached_property
    def classes(self) -> Classes:
        return Classes(self.definitions, self.module_of, self.resolver)

    @cached_property
    def usage(self) -> Usage:
        return Usage(self.modules, self.by_stem, self.mentions, self.resolver)

    def with_empty_files(self, roles: Mapping[str, Role]) -> "Project":
        """Return the project with more modules, so that imports of the files that a patch creates resolve.

        What the present code uses is not worked out again, as that would cost a link for each such patch.
        """
        empty = FileFacts([Definition("", DefKind.MODULE, MODULE_INDEX, 1, 1)])
        larger = copy(self)
        larger.usage, larger.classes = self.usage, self.classes
        larger.modules, larger.by_stem = dict(self.modules), dict(self.by_stem)
        larger.definitions, larger.module_of = dict(self.definitions), dict(self.module_of)
        larger._add_modules(PyModule(path, role, empty) for path, role in roles.items())
        return larger

    def shared(self, build: Callable[["Project"], T]) -> T:
        """Build something once, for all the analyzers that ask for it."""
        if build not in self._shared:
            self._shared[build] = build(self._present)
        return cast(T, self._shared[build])

    def reportable_modules(self) -> Iterator[PyModule]:
        """Yield the modules to look in. The gate refutes what is found in those that may not be edited."""
        unreported = (Role.FIXTURE, Role.EXCLUDED)
        return (module for module in self.modules.values() if module.role not in unreported)

    def position(self, symbol_id: int) -> tuple[str, int]:
        """Return a key that sorts definitions by file, and then as they are written."""
        return self.module_of[symbol_id].path, symbol_id

    def parent(self, symbol_id: int) -> int:
        return self.module_of[symbol_id].first + self.definitions[symbol_id].parent

    def outermost(self, symbol_id: int) -> int:
        """The top-level definition that something is, or lies in."""
        while not self.is_top_level(symbol_id):
            symbol_id = self.parent(symbol_id)
        return symbol_id

    def site(self, symbol_id: int) -> Site:
        definition, module = self.definitions[symbol_id], self.module_of[symbol_id]
        return Site(module.path, definition.start_line, definition.end_line, module.symbol(symbol_id))

    def source(self, symbol_id: int) -> str:
        """Return a definition's lines as they are written."""
        definition, lines = self.definitions[symbol_id], self._lines(self.module_of[symbol_id].path)
        return "\n".join(lines[definition.start_line - 1 : definition.end_line])

    def origin(self, symbol_id: int) -> Origin:
        return Origin(self.module_of[symbol_id].path, self.definitions[symbol_id].start_line)

    def users_of(self, symbol_id: int) -> list[PyModule]:
        """Return the other modules that import or reach a top-level name."""
        return sorted(self.usage.users.get(symbol_id, ()), key=lambda module: module.path)

    def targets_of(self, symbol_id: int) -> list[Target]:
        """Return what each imported name that a definition uses resolves to."""
        targets = self.usage.targets[self.module_of[symbol_id]]
        return [targets[index] for index in self.definitions[symbol_id].qualified_names]

    def references(self, symbol_id: int) -> list[int]:
        """Return the definitions and imports that a definition's own code names, in any file."""
        if imported := self.usage.imported.get(symbol_id):
            return list(imported.through)
        own = [self.module_of[symbol_id].first + index for index in self.definitions[symbol_id].uses]
        return own + [passed for target in self.targets_of(symbol_id) for passed in target.through]

    def modules_defining(self, module: PyModule, *names: str) -> list[PyModule]:
        """Return the modules that define some names or decorators, as they are written in one module."""
        targets = (self.resolver.name(module, name.removesuffix("()")) for name in names if name)
        return [self.module_of[symbol_id] for target in targets for symbol_id in target.definitions]

    def attribute(self, class_id: int, name: str) -> Definition:
        """Return a stand-in definition for an attribute of a class's instances."""
        line = self.definitions[class_id].start_line
        return Definition(name, DefKind.VARIABLE, class_id - self.module_of[class_id].first, line, line)

    def body(self, function_id: int) -> Body | None:
        module = self.module_of[function_id]
        return module.bodies.get(function_id - module.first)

    def any_flagged(self, symbol_ids: Iterable[int], flags: int) -> bool:
        return any(self.definitions[symbol_id].flags & flags for symbol_id in symbol_ids)

    def is_top_level(self, symbol_id: int) -> bool:
        return self.definitions[symbol_id].parent == MODULE_INDEX

    def is_member(self, symbol_id: int) -> bool:
        return self.definitions[self.parent(symbol_id)].kind is DefKind.CLASS

    def meaning(self, module: PyModule, name: str, scope: int = MODULE_INDEX) -> frozenset[int | str]:
        """Equal for two names only if they are sure to resolve to the same things."""
        target = self.resolver.name(module, name, scope)
        is_unbound = name in module.facts.unbound_names
        is_builtin = name in BUILTINS and is_unbound and not self.may_star_import(module, name)
        is_rebound = self.any_flagged(target.through, Flags.REBOUND)
        if is_rebound or not (target.through or is_builtin):
            return frozenset({f"{module.path}:{name}"})
        return frozenset((*target.definitions, *target.stems, *target.outside))

    def may_star_import(self, module: PyModule, name: str) -> bool:
        """Whether a star import in the module may bind this name."""
        if "*" not in module.names:
            return False
        importers = (module, *self.resolver.star_sources(module))
        stars = ((source, star.target[:-1]) for source in importers for star in source.bindings("*"))
        return name in self.resolver.starred(module) or not all(
            self.imports.modules_on(importer, target.removesuffix(".") if target.strip(".") else target)
            for importer, target in stars
        )

    def is_suppressed(self, site: Site, *kinds: str) -> bool:
        """Whether a comment or the `keep` setting says to leave this code alone."""
        module = self.modules.get(site.path)
        for suppression in module.facts.suppressions if module else ():
            is_here = suppression.line == 0 or site.start_line <= suppression.line <= site.end_line
            if is_here and (not suppression.kinds or set(kinds).intersection(suppression.kinds)):
                return True
        spellings = (site.symbol, f"{site.path}:{site.symbol}")
        return any(fnmatchcase(text, pattern) for pattern in self.options.keep for text in spellings)
