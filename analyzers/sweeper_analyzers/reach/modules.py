"""Which files the program loads, which only its tests load, and which nothing does."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache, cached_property

from sweeper_analyzers.facts import MODULE_INDEX, DefKind, Flags, is_private
from sweeper_analyzers.link.modules import PyModule, folder_of, join
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.reach.loaders import Loaders, known
from sweeper_analyzers.roles import EDITABLE, Role
from sweeper_analyzers.semantic.imports import warns_on_load
from sweeper_analyzers.semantic.side_effects import SideEffects

TESTING = (Role.TEST, Role.FIXTURE)
_FEWEST_PLUGINS = 4


def name_of(module: PyModule) -> str:
    return module.stem.rpartition("/")[2]


def has_code(module: PyModule) -> bool:
    """Whether a file holds more than a docstring and comments."""
    return len(module.facts.definitions) > 1 or bool(module.facts.definitions[MODULE_INDEX].calls)


class ModuleReach:
    """Follows imports, strings and loaders, first from the entry points and then from the tests."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._effects = project.shared(SideEffects)
        self._loaders = Loaders(project)
        self.imported_by = cache(self._imported_by)
        self._stems_along = cache(self._stems_from)
        self._by_name: defaultdict[str, list[PyModule]] = defaultdict(list)
        self._by_folder: defaultdict[str, list[PyModule]] = defaultdict(list)
        for module in project.modules.values():
            self._by_name[name_of(module)].append(module)
            self._by_folder[folder_of(module.stem)].append(module)
        self._unreached = {module for module in project.modules.values() if self._may_be_unreached(module)}
        others = [module for module in project.modules.values() if module not in self._unreached]
        self._spread(module for module in others if module.role not in TESTING)
        self._add_roots(Role.PRODUCTION)
        unused = {module for module in self._unreached if module.role is Role.PRODUCTION}
        self._spread(module for module in others if module.role in TESTING)
        self._add_roots(Role.TEST)
        self.by_nothing = self._unreached
        self.only_by_tests = unused - self._unreached

    @cached_property
    def knows_entry_points(self) -> bool:
        """Whether any code was found to run. If none was, the program is started in some unknown way."""
        unreached = self.by_nothing | self.only_by_tests
        return any(
            module.role is Role.PRODUCTION and has_code(module) and module.file_name != "setup.py"
            for module in self._project.modules.values()
            if module not in unreached
        )

    def may_be_loaded(self, module: PyModule) -> bool:
        """Whether a loader may hold a module as a plug-in, and so set its variables from configuration."""
        return not module.facts.is_script and module in self._plugins

    @cached_property
    def _plugins(self) -> set[PyModule]:
        modules = (module for module in self._project.modules.values() if module.role not in TESTING)
        return {other for module in modules for other in self._loaded_by(module) if other is not module}

    def groups(self, modules: Collection[PyModule]) -> Iterator[list[PyModule]]:
        """Yield those that must go together, as they load one another. What nothing imports comes first."""
        neighbours: defaultdict[PyModule, set[PyModule]] = defaultdict(set)
        imported: set[PyModule] = set()
        for module in modules:
            imported |= self.imported_by(module) - {module}
            for other in (*self.imported_by(module), *self._project.imports.packages_of(module)):
                if other in modules:
                    neighbours[module].add(other)
                    neighbours[other].add(module)
        seen: set[PyModule] = set()
        for start in sorted(modules, key=lambda module: module.path):
            if start not in seen:
                group = [start]
                seen.add(start)
                for member in group:
                    group += neighbours[member] - seen
                    seen |= neighbours[member]
                yield sorted(
                    group, key=lambda module: (not has_code(module), module in imported, module.path)
                )

    def _may_be_unreached(self, module: PyModule) -> bool:
        """Whether a file needs a user here. A library's public modules and a test do not."""
        if module.role not in EDITABLE or module.facts.is_script:
            return False
        if module.role is Role.TEST:
            names = (name_of(module), *(definition.name for definition in module.facts.definitions))
            return not (module.is_package or any(name.lower().startswith("test") for name in names))
        return self._project.options.application or module.is_private

    def _spread(self, starts: Iterable[PyModule]) -> None:
        """Mark all that some modules lead to as reached."""
        pending = list(starts)
        self._unreached.difference_update(pending)
        while pending and self._unreached:
            module = pending.pop()
            found = {*self.imported_by(module), *self._named_by(module), *self._loaded_by(module)}
            found.update(self._project.imports.packages_of(module))
            pending += found & self._unreached
            self._unreached -= found

    def _add_roots(self, role: Role) -> None:
        """Mark the files that something outside the Python code may load, and what they lead to."""
        for is_root in (self._is_entry_point, self._is_in_text, self._may_be_plugin):
            self._spread([module for module in self._unreached if module.role is role and is_root(module)])

    def _imported_by(self, module: PyModule) -> set[PyModule]:
        """Return the modules that a file may import, or take from a package as an attribute."""
        targets = {imported.target for _, imported in module.imports}.union(module.facts.qualified_names)
        stems: set[str] = set()
        for dotted in targets:
            starts, parts, _ = self._project.tree.start_of(module.folder, dotted)
            if starts:
                stems.update(self._stems_along(starts, *parts))
        for target in self._project.usage.targets[module]:
            stems.update(target.implicit_stems)
        return {other for stem in stems for other in self._project.by_stem.get(stem, ())}

    def _stems_from(self, starts: tuple[str, ...], *parts: str) -> list[str]:
        stems = list(starts)
        for stem in starts:
            for part in parts:
                stem = join(stem, part)
                if stem not in self._project.tree.stems:
                    break
                stems.append(stem)
        return stems

    def _named_by(self, module: PyModule) -> set[PyModule]:
        """Return the unreached modules whose names a file has in its strings."""
        words = module.words.union(*(dotted.split(".") for dotted in module.facts.dotted_strings))
        files = {dotted[:-3] for dotted in module.facts.dotted_strings if dotted.endswith(".py")}
        words.update(module.facts.exports or ())
        return {
            other
            for word in words & self._by_name.keys()
            for other in self._unreached.intersection(self._by_name[word])
            if word in files or module in self._loaders.files or _may_mean(words, module.folder, other)
        }

    def _is_in_text(self, module: PyModule) -> bool:
        """Whether a file that is not analysed as Python names a module."""
        project, name = self._project, name_of(module)
        if not name.isidentifier():
            # It cannot be imported, so it is there to be loaded by its path.
            return True
        origins = (*project.usage.outside_words.get(name, ()), *project.usage.documented.get(name, ()))
        for path in {origin.path for origin in origins}:
            found = project.mentions[path]
            words = {*found.words, *found.documented}
            if _may_mean(words, folder_of(path), module) or module.file_name in project.text(path):
                return True
        return False

    def _is_entry_point(self, module: PyModule) -> bool:
        """Whether a file looks made to be run, or to be found by a tool."""
        head, tree = module.facts.definitions[MODULE_INDEX], self._project.tree
        if known("by_name").covers(module.path) or head.flags & Flags.SHIM or warns_on_load(module):
            return True
        own = {name for name in module.names if module.bindings(name)[0].kind is not DefKind.IMPORT}
        for convention in self._effects.conventions(module):
            if convention.files or any(name in convention.names for name in own):
                return True
        if any(self._project.is_suppressed(self._project.site(inner), "dead-module") for inner in module.ids):
            return True
        if module.is_package:
            return False
        if head.flags & Flags.HAS_SIDE_EFFECTS or self._calls_own_function(module):
            return True
        top = tree.top_package(module.path)
        uses_its_package = any(tree.top_package(other.path) == top for other in self.imported_by(module))
        if module.folder in tree.packages or (top in tree.packages and uses_its_package):
            return module.role is Role.TEST and self._effects.on_load(module)
        # Outside a package, a module is a file of plain definitions among others that are imported.
        is_among_modules = any(other in self.imported for other in self._by_folder[module.folder])
        defines_code = module.facts.of_kind(DefKind.FUNCTION, DefKind.CLASS)
        return not (is_among_modules and defines_code) or (
            self._effects.on_load(module) and top == module.stem
        )

    def _calls_own_function(self, module: PyModule) -> bool:
        """Whether a file's top level runs one of its own functions, as a script without a guard does."""
        definitions = module.facts.definitions
        used = (definitions[index] for index in definitions[MODULE_INDEX].uses)
        return any(definition.kind is DefKind.FUNCTION for definition in used)

    def _loaded_by(self, module: PyModule) -> Iterator[PyModule]:
        """Yield the files in each folder that a module may search."""
        for folder in self._loaders.folders_searched(module, self.imported_by(module)):
            for other in self._by_folder.get(folder, ()):
                # A test that imports every file of the program does not use them.
                if module.role not in TESTING or other.role in TESTING:
                    yield other

    @cached_property
    def imported(self) -> set[PyModule]:
        """What some other production file imports."""
        modules = (module for module in self._project.modules.values() if module.role not in TESTING)
        return {other for module in modules for other in self.imported_by(module) if other is not module}

    def _may_be_plugin(self, module: PyModule) -> bool:
        """Whether an unimported file is like other unimported ones, so that some tool may find them all."""
        project, folder = self._project, folder_of(module.stem)
        packages = project.by_stem.get(folder, ())
        if module in self.imported:
            return False
        top = project.tree.top_package(module.path)
        above = (named for named in self._named_packages if f"{folder}/".startswith(f"{named}/"))
        if any(named != top or named == folder for named in above) and self._effects.on_load(module):
            return True
        if any(package in self._unreached for package in packages):
            return False
        namesakes = [other for other in self._by_name[name_of(module)] if self._is_loose(other, module)]
        siblings = [other for other in self._by_folder[folder] if self._is_loose(other, module)]
        if module.role is Role.TEST:
            siblings = [other for other in siblings if other in self._unreached]
        if len(siblings) >= _FEWEST_PLUGINS and 2 * len(siblings) > len(self._by_folder[folder]):
            return True
        shapes = Counter(part for other in siblings for part in _shape(other))
        return len(namesakes) > 1 or any(shapes[part] > 1 for part in _shape(module))

    def _is_loose(self, other: PyModule, module: PyModule) -> bool:
        return other.role is module.role and other not in self.imported and not other.facts.is_script

    @cached_property
    def _named_packages(self) -> set[str]:
        """The packages that a string names or that code holds, perhaps for a framework to search."""
        project = self._project
        named = set(project.usage.escaped)
        for module in project.modules.values():
            for name in module.facts.qualified_names:
                if name.endswith((".__file__", ".__path__")):
                    named.update(project.resolver.path(module, name.rpartition(".")[0]).stems)
            for dotted in module.facts.dotted_strings if module.role not in TESTING else ():
                named.update(project.resolver.path(module, dotted).stems)
        return named | {stem for stem in project.usage.loaded_by_name if "/" in stem}


def _may_mean(words: Collection[str], folder: str, module: PyModule) -> bool:
    """Whether a file in a folder means a module by its name. An everyday word needs something more."""
    parent = folder_of(module.stem)
    is_distinctive = not name_of(module).isalpha() or not name_of(module).islower()
    return is_distinctive or parent in ("", folder) or parent.rpartition("/")[2] in words


def _shape(module: PyModule) -> set[str]:
    """Return what a loader could ask a file for: its public names, and the bases of its classes."""
    shape = set()
    for definition in module.facts.definitions[1:]:
        if definition.parent == MODULE_INDEX and not is_private(definition.name):
            is_logger = definition.name.lower() in ("log", "logger")
            if definition.kind is not DefKind.IMPORT and not is_logger:
                shape.add(definition.name)
            shape.update(f"({base})" for base in definition.bases if base not in ("object", "Exception"))
    return shape
