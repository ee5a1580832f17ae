"""Which modules load which, while they themselves load."""

from collections.abc import Iterable, Mapping
from functools import cache, cached_property

from sweeper_analyzers.facts import Definition, DefKind, FileFacts, Flags
from sweeper_analyzers.link.modules import PyModule, Tree, join


def runs_on_load(facts: FileFacts, definition: Definition) -> bool:
    """Whether an import runs while its module loads, not later in a function or only for type checkers."""
    while not definition.flags & Flags.TYPE_CHECKING:
        definition = facts.definitions[definition.parent]
        if definition.kind is not DefKind.CLASS:
            return definition.kind is DefKind.MODULE
    return False


def opening_imports(facts: FileFacts) -> list[Definition]:
    """The imports that are sure to run before a module defines any function or class."""
    found = []
    for definition in facts.definitions[1:]:
        if definition.kind in (DefKind.FUNCTION, DefKind.CLASS):
            break
        is_sure = not definition.flags & (Flags.CONDITIONAL | Flags.IN_TRY_OR_WITH | Flags.SHARES_LINE)
        if definition.kind is DefKind.IMPORT and is_sure:
            found.append(definition)
    return found


class ImportGraph:
    """Which modules load which. A module's own packages begin to load first, so they are not its edges."""

    def __init__(self, tree: Tree, by_stem: Mapping[str, list[PyModule]]) -> None:
        self._tree = tree
        self._by_stem = by_stem
        self._along = cache(self._modules_along)
        self.edges = cache(self._edges)
        self._closures: dict[PyModule, frozenset[PyModule]] = {}

    def modules_on(self, module: PyModule, target: str) -> list[PyModule]:
        """The repository's modules along an import's target, outermost first."""
        starts, parts, is_sure = self._tree.start_of(module.folder, target)
        return self._along(starts, *parts) if is_sure else []

    def _modules_along(self, starts: tuple[str, ...], *parts: str) -> list[PyModule]:
        """Return the modules at each step of a dotted path, from each of the starting stems."""
        found: list[PyModule] = []
        for stem in starts:
            found += self._by_stem.get(stem, ())
            for part in parts:
                stem = join(stem, part)
                found += self._by_stem.get(stem, ())
        return found

    @cached_property
    def top_names(self) -> set[str]:
        """The first part of every import's target."""
        modules = (module for modules in self._by_stem.values() for module in modules)
        return {imported.target.partition(".")[0] for module in modules for _, imported in module.imports}

    @cached_property
    def importers(self) -> dict[PyModule, set[PyModule]]:
        """For each module, those with an import anywhere in them that leads to it or through it."""
        importers: dict[PyModule, set[PyModule]] = {}
        for module in (module for modules in self._by_stem.values() for module in modules):
            for _, imported in module.imports:
                for other in self.modules_on(module, imported.target):
                    importers.setdefault(other, set()).add(module)
        return importers

    def loaded_by(self, module: PyModule, target: str) -> list[PyModule]:
        """Return the modules along an import's target that it can start to load."""
        return [other for other in self.modules_on(module, target) if not holds(other, module)]

    def _edges(self, module: PyModule) -> list[PyModule]:
        eager = (imported for _, imported in module.imports if runs_on_load(module.facts, imported))
        loaded = (other for imported in eager for other in self.loaded_by(module, imported.target))
        return list(dict.fromkeys(loaded))

    def closure(self, module: PyModule) -> frozenset[PyModule]:
        """The module and all that it loads, directly or not."""
        if module not in self._closures:
            self._closures[module] = frozenset(self.reach([module]))
        return self._closures[module]

    def reach(self, starts: Iterable[PyModule]) -> set[PyModule]:
        """What loading some modules loads."""
        seen: set[PyModule] = set()
        pending = list(starts)
        while pending:
            module = pending.pop()
            if module in seen:
                continue
            if module in self._closures:
                seen |= self._closures[module]
            else:
                seen.add(module)
                pending += self.edges(module)
        return seen

    def in_cycle(self, module: PyModule) -> bool:
        return any(module in self.closure(other) for other in self.edges(module))

    def would_cycle(self, importer: PyModule, imported: PyModule) -> bool:
        """Whether a new import could meet a module that is only half loaded."""
        if holds(imported, importer):
            return True
        packages = [package for package in self.packages_of(imported) if not holds(package, importer)]
        loaded = {other for start in (imported, *packages) for other in self.closure(start)}
        if importer in loaded:
            return True
        # Imported sooner than before, a module may ask its package for a name that is not yet there.
        fresh = loaded.difference(self.closure(importer))
        return any(self._leans_on_package(other, importer) or self.in_cycle(other) for other in fresh)

    def _leans_on_package(self, module: PyModule, importer: PyModule) -> bool:
        for _, definition in module.imports:
            if runs_on_load(module.facts, definition) and (on := self.modules_on(module, definition.target)):
                package = on[-1]
                if holds(package, importer) and importer in self.closure(package):
                    return True
        return False

    def packages_of(self, module: PyModule) -> list[PyModule]:
        parts = module.stem.split("/")
        stems = ("/".join(parts[:size]) for size in range(1, len(parts)))
        return [package for stem in stems for package in self._by_stem.get(stem, ()) if package.is_package]

    def may_import(self, importer: PyModule, imported: PyModule) -> str:
        """Why rule 7 forbids a new import between two modules. Empty if it allows it."""
        if imported in self.edges(importer):
            is_cyclic = importer in self.closure(imported)
            return f"{imported.path} and {importer.path} import each other" if is_cyclic else ""
        return self.separates(importer, imported) or self.why_half_loaded(importer, imported)

    def why_half_loaded(self, importer: PyModule, imported: PyModule) -> str:
        """Why a new import could run before the imported module has loaded. Empty if it cannot."""
        if self.would_cycle(importer, imported):
            return f"importing {imported.path} from {importer.path} could meet a half-loaded module"
        return ""

    def separates(self, importer: PyModule, imported: PyModule) -> str:
        """Why one module cannot count on the other being there. Empty if it can."""
        if self._tree.distribution(importer.path) != self._tree.distribution(imported.path):
            return f"{importer.path} and {imported.path} are installed separately"
        if self._tree.top_package(importer.path) != self._tree.top_package(imported.path):
            return f"{importer.path} and {imported.path} are not in one package"
        return ""


def holds(package: PyModule, module: PyModule) -> bool:
    """Whether one module is the other, or a package around it."""
    return package is module or (package.is_package and module.path.startswith(join(package.stem, "")))
