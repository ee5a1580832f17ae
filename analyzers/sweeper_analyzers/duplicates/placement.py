"""Where code that several modules share may live, and which of its names would mean the same there."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache, cached_property

from sweeper_analyzers.duplicates.fix_spec import Destination, Import
from sweeper_analyzers.duplicates.fragments import Fragment
from sweeper_analyzers.facts import BUILTINS, MODULE_INDEX, Definition, DefKind, FileFacts, Flags, import_root
from sweeper_analyzers.knowledge import knowledge
from sweeper_analyzers.link.import_graph import holds, opening_imports, runs_on_load
from sweeper_analyzers.link.modules import STANDARD_LIBRARY, PyModule, folder_of, join
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import EDITABLE, Role
from sweeper_analyzers.semantic.model import first
from sweeper_analyzers.semantic.names import AddName, LoadEarlier, MoveReader, RedirectCalls
from sweeper_analyzers.semantic.styles import style_for
from sweeper_analyzers.semantic.test_collection import serves_tests
from sweeper_analyzers.words import shared_start

UNSURE = Flags.CONDITIONAL | Flags.IN_TRY_OR_WITH | Flags.REBOUND | Flags.TYPE_CHECKING
_SHARED_MODULE = re.compile(r"_?((?P<theme>\w+)_)?(utils?|utilities|helpers?|common|shared|base)\.py")
_PORTABLE = frozenset(name for name in STANDARD_LIBRARY if name not in knowledge().optional_modules)
_STAND_IN = re.compile(r"stub|mock|fake|dummy")
_TEST_KIT = "helpers"
_MOST_TRIED = 4
_MOST_OTHER_MODULES = 5
"""Among more modules than this, siblings are peers such as plug-ins, and none is the others' library."""


class Placement:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._may_import = cache(self._can_import)
        self._libraries = cache(self._libraries_of)

    def for_functions(self, fragments: Sequence[Fragment], may_move: bool = True) -> Iterator[Destination]:
        """Yield modules that all the others can import: one they use, one meant for sharing, or a sibling."""
        modules = list(dict.fromkeys(fragment.module for fragment in fragments))
        if len(modules) == 1:
            yield self.at(modules[0], fragments, taken=self.reserved(modules))
            return
        graph = self._project.imports
        if any(graph.separates(modules[0], other) for other in modules[1:]):
            return
        used = set.intersection(*({module, *graph.edges(module)} for module in modules))
        folder = "/".join(shared_start([module.folder.split("/") for module in modules]))
        neighbours = [module for module in self._by_folder.get(folder, []) if module.role is modules[0].role]
        shared = [
            neighbour
            for neighbour in neighbours
            if _is_meant_for_sharing(neighbour, neighbour in used) and (may_move or neighbour in modules)
        ]
        are_few = len(neighbours) - len(modules) <= _MOST_OTHER_MODULES
        siblings = modules if are_few and all(module.folder == folder for module in modules) else []
        choices = dict.fromkeys([*(module for module in modules if module in used), *shared, *siblings])
        if modules[0].role is Role.TEST:
            kits = (
                module
                for module in sorted(used, key=lambda module: module.path)
                if may_move or module in modules
            )
            choices = dict.fromkeys(module for module in (*kits, *shared) if _is_test_kit(module))
            if may_move and folder in self._project.tree.packages and not any(map(_is_test_kit, neighbours)):
                choices |= dict.fromkeys(self._new_test_kit(folder))
        for destination in list(choices)[:_MOST_TRIED]:
            others = [module for module in modules if module is not destination]
            is_fit = destination.role is modules[0].role and not _STAND_IN.search(destination.file_name)
            if is_fit and all(self._may_import(other, destination) for other in others):
                imports = {other.path: self._spelling(other, destination) for other in others}
                taken = self.reserved([destination, *others])
                yield self.at(destination, fragments, imports=imports, taken=taken)

    def _new_test_kit(self, package: str) -> Iterator[PyModule]:
        """Yield a module to create in a package of tests, if its name is free."""
        opener = self._project.modules.get(join(package, "__init__.py"))
        if opener and opener.role is Role.TEST and join(package, _TEST_KIT) not in self._project.tree.stems:
            yield self.module(join(package, f"{_TEST_KIT}.py"))

    def at(
        self,
        destination: PyModule,
        fragments: Sequence[Fragment],
        holder: str = "",
        imports: dict[str, str] | None = None,
        taken: tuple[str, ...] = (),
    ) -> Destination:
        """Describe a module as the fragments' destination, with its name conflicts and needed imports."""
        conflicts, imports_needed = {}, {}
        readers: dict[str, dict[PyModule, None]] = {}
        for fragment in fragments:
            for name in (*fragment.body.free_names, *fragment.body.header_names):
                readers.setdefault(name, {})[fragment.module] = None
        for name, modules in readers.items():
            if not (others := [module for module in modules if module is not destination]):
                continue
            moves = (MoveReader(module, name) for module in (destination, *others))
            if reason := first(move.blocked_by(self._project) for move in moves):
                conflicts[name] = str(reason)
            elif _is_vacant(destination, name) and (
                needed := self._portable_import(destination, others, name)
            ):
                if AddName(destination, name).blocked_by(self._project):
                    conflicts[name] = f"importing {name} would change what {destination.path} offers"
                else:
                    imports_needed[name] = needed
            elif not all(self._means_the_same(destination, other, name) for other in others):
                conflicts[name] = f"{name} would not mean the same in {destination.path}"
        style = style_for(self._project, destination.path)
        is_public = any(
            style.private_to_module or folder_of(path) != destination.folder for path in imports or ()
        )
        return Destination(
            destination.path,
            holder,
            imports or {},
            conflicts,
            imports_needed,
            taken,
            is_public=is_public,
            style=style,
        )

    def module(self, path: str) -> PyModule:
        """Return the module at a destination's path. One that is yet to be created is an empty test kit."""
        if path in self._project.modules:
            return self._project.modules[path]
        return PyModule(path, Role.TEST, FileFacts([Definition("", DefKind.MODULE, MODULE_INDEX, 1, 1)]))

    def may_publish(self, copies: Sequence[Fragment], name: str, modules: Collection[PyModule]) -> bool:
        """Whether a private name means only these copies in some modules, and no other module uses it."""
        project = self._project
        renamed = [copy for copy in copies if copy.function.name == name]
        namesakes = sum(found.name == name for module in modules for found in module.facts.definitions)
        changes = [
            *(RedirectCalls(copy.id) for copy in renamed),
            *(AddName(module, name.lstrip("_")) for module in modules),
        ]
        return (
            namesakes == len(renamed)
            and not any(copy.id in project.usage.users for copy in renamed)
            and not any(change.blocked_by(project) for change in changes)
        )

    def reserved(self, modules: Collection[PyModule]) -> tuple[str, ...]:
        """Private names that some modules build at run time, or have as submodules."""
        patterns = {lookup.pattern for module in modules for lookup in module.facts.lookups}
        patterns.update(*map(self._project.tree.submodules, modules))
        private = (pattern for pattern in patterns if pattern.startswith("_"))
        return tuple(sorted(pattern for pattern in private if len(pattern.strip("_*")) > 1))

    def _means_the_same(self, destination: PyModule, other: PyModule, name: str) -> bool:
        """Whether a global name has the same value in both modules."""
        project = self._project
        if not _binds(destination, name) and not _binds(other, name) and name in BUILTINS:
            return not any(project.may_star_import(module, name) for module in (destination, other))
        rebound = knowledge().rebound_by_others
        ours, theirs = destination.bindings(name), other.bindings(name)
        if any(found.flags & UNSURE or found.target in rebound for found in (*ours, *theirs)):
            return False
        # `import a.b` binds a, and makes a.b work only where it is written.
        whole = (binding.target for binding in theirs if binding.flags & Flags.WHOLE_MODULE)
        submodules = {target for target in whole if "." in target}
        is_loaded = submodules <= {binding.target for binding in ours}
        if not is_loaded or project.meaning(destination, name) != project.meaning(other, name):
            return False
        # A copy of a variable goes stale when its module is given another.
        return not project.usage.patched.origin(*project.resolver.name(other, name).through)

    def _portable_import(self, destination: PyModule, modules: list[PyModule], name: str) -> Import | None:
        """Return what all the modules import under a name, if the destination can import it too."""
        bindings = [binding for module in modules for binding in module.bindings(name)]
        if len(bindings) != len(modules) or len({binding.target for binding in bindings}) > 1:
            return None
        if name in BUILTINS or not all(map(_is_plain_import, bindings)):
            return None
        target, is_aliased = bindings[0].target, bindings[0].flags & Flags.ALIASED
        if not all(self._can_load(destination, module, target) for module in modules):
            return None
        alias = f" as {name}" if is_aliased else ""
        if bindings[0].flags & Flags.WHOLE_MODULE:
            return Import(target, target + alias, "")
        module_name, _, member = target.rpartition(".")
        return Import(target, module_name, member + alias)

    def _can_load(self, destination: PyModule, user: PyModule, target: str) -> bool:
        """Whether a module can take over another's import without a new dependency or side effect."""
        graph, top = self._project.imports, target.partition(".")[0]
        if not self._project.tree.top_level(user.folder, top)[0]:
            is_new = destination.path not in self._project.modules
            return is_new or top in _PORTABLE or top in self._libraries(destination)
        along = graph.modules_on(user, target)
        if not along or along != graph.modules_on(destination, target):
            return False
        if serves_tests(destination):
            # A test run loads the product anyway.
            return not graph.may_import(destination, along[-1])
        return self._may_import(destination, along[-1])

    @cached_property
    def _by_folder(self) -> dict[str, list[PyModule]]:
        by_folder: dict[str, list[PyModule]] = {}
        for _, module in sorted(self._project.modules.items()):
            if module.role in EDITABLE:
                by_folder.setdefault(module.folder, []).append(module)
        return by_folder

    def _can_import(self, importer: PyModule, destination: PyModule) -> bool:
        """Whether the import is allowed, and loads nothing new that acts or may not be installed."""
        graph = self._project.imports
        if destination.path not in self._project.modules:
            return not graph.separates(importer, destination)
        is_nameable = all(map(str.isidentifier, self._project.tree.dotted_name(destination).split(".")))
        is_importable = is_nameable and destination.file_name != "__main__.py"
        if not is_importable or graph.may_import(importer, destination):
            return False
        opening = opening_imports(importer.facts)
        if any(destination in graph.modules_on(importer, imported.target) for imported in opening):
            return True
        if importer.facts.is_script and not graph.edges(importer):
            return False
        loaded = self._surely_loaded(importer)
        packages = [package for package in graph.packages_of(destination) if not holds(package, importer)]
        fresh = {module for start in (destination, *packages) for module in graph.closure(start)} - loaded
        if any(LoadEarlier(module).blocked_by(self._project) for module in fresh):
            return False
        needed = set().union(*map(self._libraries, fresh))
        return not needed or needed <= set().union(*map(self._libraries, loaded))

    def _surely_loaded(self, importer: PyModule) -> set[PyModule]:
        graph = self._project.imports
        sure = opening_imports(importer.facts)
        starts = {loaded for imported in sure for loaded in graph.loaded_by(importer, imported.target)}
        finished = (outer for outer in graph.packages_of(importer) if importer not in graph.closure(outer))
        return {importer}.union(*map(graph.closure, (*starts, *finished)))

    def _libraries_of(self, module: PyModule) -> set[str]:
        """What a module cannot load without, beyond the repository and the standard library."""
        tops = {
            imported.target.partition(".")[0]
            for _, imported in module.imports
            if runs_on_load(module.facts, imported) and not imported.flags & Flags.IN_TRY_OR_WITH
        }
        unknown = tops - _PORTABLE - {""}
        return {top for top in unknown if not self._project.tree.top_level(module.folder, top)[1]}

    def _spelling(self, importer: PyModule, destination: PyModule) -> str:
        """Return how to write the import: as the file does already, or relative if its other imports are."""
        graph, tree = self._project.imports, self._project.tree
        opening = opening_imports(importer.facts)
        own = [imported for imported in opening if graph.modules_on(importer, imported.target)]
        of_home = [imported for imported in own if destination in graph.modules_on(importer, imported.target)]
        absolute = tree.dotted_name(destination)
        is_relative = [imported.target[0] == "." for imported in of_home or own]
        is_found = (
            destination in graph.modules_on(importer, absolute)
            or destination.path not in self._project.modules
        )
        if 2 * sum(is_relative) <= len(is_relative) and is_found:
            return absolute
        ours, theirs = importer.folder.split("/"), destination.stem.split("/")
        shared = len(shared_start([ours, theirs]))
        return "." * (len(ours) - shared + 1) + ".".join(theirs[shared:])


def _is_meant_for_sharing(module: PyModule, is_used: bool) -> bool:
    """Whether it is named like utils.py. One like date_utils.py counts only for code that uses it."""
    if (match := _SHARED_MODULE.fullmatch(module.file_name)) is None:
        return False
    return is_used or match["theme"] in (None, "common", "shared", module.folder.rpartition("/")[2])


def _is_test_kit(module: PyModule) -> bool:
    """Whether it is there for tests to import. Test modules and conftest.py are for the runner to load."""
    is_for_sharing = _SHARED_MODULE.fullmatch(module.file_name) and not module.file_name.startswith("test")
    return module.role is Role.TEST and bool(is_for_sharing)


def _is_plain_import(definition: Definition) -> bool:
    """Whether it is sure to run, and binds the same thing in whichever file it is written."""
    is_submodule = import_root(definition) != definition.target
    return (
        definition.kind is DefKind.IMPORT
        and not (definition.flags & UNSURE or definition.target.startswith(".") or is_submodule)
        and definition.target not in knowledge().rebound_by_others
    )


def _binds(module: PyModule, name: str) -> bool:
    facts = module.facts
    return name in module.names or (name in facts.global_names and name not in facts.unbound_names)


def _is_vacant(module: PyModule, name: str) -> bool:
    return name not in module.names and name not in module.facts.global_names and "*" not in module.names
