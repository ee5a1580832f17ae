"""Which imports, helpers and files may go together with the last code that used them."""

from collections import defaultdict
from collections.abc import Collection
from functools import cache, cached_property

from sweeper_analyzers.candidates import Kind
from sweeper_analyzers.facts import MODULE_INDEX, Definition, DefKind, Flags, is_private, is_special
from sweeper_analyzers.leftovers import Leftovers
from sweeper_analyzers.link.import_graph import opening_imports, runs_on_load
from sweeper_analyzers.link.modules import PyModule
from sweeper_analyzers.link.origins import Origin
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import Role
from sweeper_analyzers.semantic.imports import ImportVerdict, ImportVerdicts, Load
from sweeper_analyzers.semantic.model import Reason, Reasons
from sweeper_analyzers.semantic.names import RedirectCalls
from sweeper_analyzers.semantic.roots import Roots
from sweeper_analyzers.semantic.styles import style_for

_NOT_A_PLAIN_HELPER = (
    Flags.CONDITIONAL | Flags.IN_TRY_OR_WITH | Flags.SHARES_LINE | Flags.REBOUND | Flags.SHIM | Flags.DOCTEST
)
_FIXTURE_CALLS = frozenset({"getLogger", "get_logger", "TypeVar"})


def leftovers_in(project: Project, module: PyModule, going: Collection[int] = ()) -> Leftovers:
    """Return what a patch may take along from a module. `going` are the ids of all that the patch removes."""
    return project.shared(_Orphans).leftovers(module, going) if project.options.wants_plans else Leftovers()


class OrphanVerdicts(ImportVerdicts):
    """What an import is worth when a patch removes its last use.

    That use explains why it was there, so it gets less benefit of the doubt than one that was never used.
    The verifier still doubts a patch whose effect on loading it cannot rule out.
    """

    def _reliances_on_top_level(self, import_id: int) -> Reasons:
        project, usage = self._project, self._project.usage
        definition, module = project.definitions[import_id], project.module_of[import_id]
        name, is_common = definition.name, self._effects.is_harmless_library(definition.target)
        for user in project.users_of(import_id):
            yield Reason("another file takes it from here", Origin(user.path))
        origin = usage.pinned.origin(import_id) or usage.unseen_use(module, name)
        if origin and (origin.path.endswith(".py") or not is_common):
            yield Reason("a string, a star import or an unparsed file may lead to it", origin)
        is_listed = name in (module.facts.exports or ()) or (is_special(name) and module.is_package)
        if is_listed or self._offers_its_imports(module, import_id):
            yield Reason("its module offers it to others")
        if module.role is Role.TEST:
            if any(map(self._is_collected, usage.imported[import_id].definitions)):
                yield Reason("a test runner may collect it")
        elif not is_common and any(name in found.imports for found in self._effects.conventions(module)):
            yield Reason("its name follows a convention of a framework")

    def _is_collected(self, symbol_id: int) -> bool:
        """Whether a definition is a test, a fixture, a hook, or a class that has tests."""
        project = self._project
        definition = project.definitions[symbol_id]
        if definition.kind is DefKind.CLASS:
            members = project.classes.member_ids(*project.classes.ancestors(symbol_id))
            return any(project.definitions[member].name.startswith("test") for member in members)
        is_fixture = any("fixture" in decorator for decorator in definition.decorators)
        return is_fixture or definition.name.startswith(("test", "pytest_"))

    def _offers_its_imports(self, module: PyModule, import_id: int) -> bool:
        project = self._project
        if not super()._offers_its_imports(module, import_id):
            return False
        is_ours = project.imports.modules_on(module, project.definitions[import_id].target)
        is_gathered = module.is_package or module.first in project.usage.starred_by_packages
        may_be_interface = module.is_package or not project.options.application
        return module.facts.computed_exports or bool(is_ours and is_gathered and may_be_interface)

    def _verdict_of_load(
        self, module: PyModule, load: Load, opening: Definition, loaded: set[PyModule]
    ) -> ImportVerdict:
        verdict = super()._verdict_of_load(module, load, opening, loaded)
        if verdict is not ImportVerdict.NEEDED:
            return ImportVerdict.REMOVABLE
        if isinstance(load, str):
            return ImportVerdict.REMOVABLE if self._library_importers[load] - {module} else verdict
        are_imported_elsewhere = all(self._importers.get(other, set()) - {module} for other in load)
        return ImportVerdict.REMOVABLE if are_imported_elsewhere else verdict

    def same_load(self, module: PyModule, import_id: int) -> list[int]:
        """Return the other names in an import's statement that load just what it does."""
        own = self._project.definitions[import_id]
        return [
            other_id
            for other_id, other in module.imports
            if other is not own
            and other.start_line == own.start_line
            and self._load(module, other) == self._load(module, own)
        ]

    @cached_property
    def _library_importers(self) -> defaultdict[str, set[PyModule]]:
        """For each outside module, the production modules that load it as they load."""
        importers = defaultdict(set)
        for module in self._project.modules.values():
            for imported in opening_imports(module.facts) if module.role is Role.PRODUCTION else ():
                importers[imported.target].add(module)
                importers[imported.target.rpartition(".")[0]].add(module)
        return importers

    @cached_property
    def _importers(self) -> dict[PyModule, set[PyModule]]:
        """For each module, those that load it as they load. A test counts only for other test code."""
        importers: dict[PyModule, set[PyModule]] = {}
        for module in self._project.modules.values():
            for loaded in self._project.imports.edges(module):
                if module.role is not Role.TEST or loaded.role is Role.TEST:
                    importers.setdefault(loaded, set()).add(module)
        return importers


class _Orphans:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._verdicts = project.shared(OrphanVerdicts)
        self._leftovers = cache(self._read_leftovers)

    def leftovers(self, module: PyModule, going: Collection[int]) -> Leftovers:
        return self._leftovers(module, self._may_delete(module, going))

    def _read_leftovers(self, module: PyModule, may_delete: bool) -> Leftovers:
        verdicts = self._verdicts.of(module)
        needed = [import_id for import_id in verdicts if verdicts[import_id] is not ImportVerdict.REMOVABLE]
        imports = set(map(module.symbol, verdicts)) - set(map(module.symbol, needed))
        loaders = {
            module.symbol(import_id): tuple(map(module.symbol, self._verdicts.same_load(module, import_id)))
            for import_id in needed
            if not self._verdicts.reliance(import_id)
            and runs_on_load(module.facts, self._project.definitions[import_id])
        }
        own = {name: ids[0] for name, ids in module.names.items() if self._is_only_for_its_file(ids[0])}
        helpers = (name for name in own if is_private(name) and self._is_plain_helper(own[name]))
        fixtures = (name for name in own if _is_fixture(self._project.definitions[own[name]]))
        mark = style_for(self._project, module.path).unused_import_mark
        return Leftovers(tuple(sorted(imports)), loaders, tuple(helpers), tuple(fixtures), may_delete, mark)

    def _is_only_for_its_file(self, symbol_id: int) -> bool:
        definition, usage = self._project.definitions[symbol_id], self._project.usage
        is_shared = symbol_id in usage.users or symbol_id in usage.pinned
        return not (is_shared or definition.kind is DefKind.IMPORT or definition.flags & _NOT_A_PLAIN_HELPER)

    def _is_plain_helper(self, symbol_id: int) -> bool:
        project = self._project
        definition, module = project.definitions[symbol_id], project.module_of[symbol_id]
        return not (
            module.facts.prose.has_keep_hint(definition.start_line)
            or project.is_suppressed(project.site(symbol_id), Kind.DEAD_CODE)
            or project.shared(Roots).reason(symbol_id)
            or RedirectCalls(symbol_id).blocked_by(project)
        )

    def _may_delete(self, module: PyModule, going: Collection[int]) -> bool:
        """Whether nothing would miss a module that has no code left."""
        usage, facts = self._project.usage, module.facts
        return not (
            module.is_package
            or module.file_name in ("__main__.py", "conftest.py")
            or facts.is_script
            or facts.definitions[MODULE_INDEX].flags & Flags.SHIM
            or usage.whole_use(module)
            or usage.is_expected_loaded(module)
            or self._imports_of.get(module, set()).difference(going)
        )

    @cached_property
    def _imports_of(self) -> dict[PyModule, set[int]]:
        """For each module, the ids of the imports that lead to it."""
        found: dict[PyModule, set[int]] = {}
        for module in self._project.modules.values():
            for import_id, imported in module.imports:
                for target in self._project.imports.modules_on(module, imported.target)[-1:]:
                    found.setdefault(target, set()).add(import_id)
        return found


def _is_fixture(definition: Definition) -> bool:
    callees = {call.rpartition(".")[2] for call in definition.calls}
    return definition.kind is DefKind.VARIABLE and bool(callees) and callees <= _FIXTURE_CALLS
