"""Which imports matter even when their own file never uses them."""

from collections import Counter
from collections.abc import Iterable
from enum import Enum
from functools import cache, cached_property

from sweeper_analyzers.facts import MODULE_INDEX, Definition, DefKind, Flags, is_private, is_special
from sweeper_analyzers.knowledge import knowledge
from sweeper_analyzers.link.import_graph import holds, runs_on_load
from sweeper_analyzers.link.modules import STANDARD_LIBRARY, PyModule
from sweeper_analyzers.link.origins import Origin
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import Role
from sweeper_analyzers.semantic.model import Reason, Reasons, because, first
from sweeper_analyzers.semantic.side_effects import SideEffects

_MEANT = Flags.NOQA | Flags.IN_TRY_OR_WITH | Flags.SHIM
_FEWEST_GATHERED = 6
_LISTS_MODULES = frozenset(f"sys.modules{how}" for how in ("", ".items", ".keys", ".values", ".copy"))
Load = tuple[PyModule, ...] | str
"""What an import loads: modules of the repository, or the name of one outside it."""


class ImportVerdict(Enum):
    """What an import is worth once its file no longer uses it."""

    REMOVABLE = ""
    ORDERS_LOADING = "removing it would change the order in which modules load"
    UNKNOWN_LIBRARY = "importing that library may do something that the code relies on"
    NEEDED = "something other than its file's code relies on it"


def is_plumbing(imported: Definition) -> bool:
    """Whether no package would offer an import as its own, as with `import os` or `typing.Any`."""
    return imported.name == imported.target in STANDARD_LIBRARY or imported.target.startswith("typing.")


def _is_translator(imported: Definition) -> bool:
    """Whether an import is gettext's `_`, and no module that is given this name to be ignored."""
    original = imported.target.rpartition(".")[2]
    return imported.name == "_" and (original == "_" or "gettext" in original)


def _gathers_a_namespace(module: PyModule) -> bool:
    """Whether it defines no code and ignores most of its imports, so is there to be imported from."""
    facts = module.facts
    unused = len(facts.unused_imports)
    return (
        unused >= _FEWEST_GATHERED
        and 2 * unused > len(module.imports)
        and module.role is Role.PRODUCTION
        and not _is_run(module)
        and _defines_no_code(module)
    )


def _announces_its_end(module: PyModule) -> bool:
    """Whether a module says that it is deprecated, or only warns and imports, as a shim does."""
    is_said = module.facts.definitions[MODULE_INDEX].flags & Flags.SHIM
    return bool(is_said) or (warns_on_load(module) and _defines_no_code(module))


def warns_on_load(module: PyModule) -> bool:
    return any("warn" in call or "deprecat" in call for call in module.facts.definitions[MODULE_INDEX].calls)


def _is_run(module: PyModule) -> bool:
    """Whether a script has code to run. Some projects give every file a shebang."""
    head = module.facts.definitions[MODULE_INDEX]
    return module.facts.is_script and bool(head.uses or head.calls)


def _defines_no_code(module: PyModule) -> bool:
    return not module.facts.of_kind(DefKind.FUNCTION, DefKind.CLASS)


class ImportVerdicts:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._effects = project.shared(SideEffects)
        self.of = cache(self._of)
        self._matters = cache(self._loading_matters)
        self._reexporting_lines = cache(self._lines_that_reexport)

    def _of(self, module: PyModule) -> dict[int, ImportVerdict]:
        """Where loading matters, one name of the first statement that loads stays as its anchor."""
        facts, graph = module.facts, self._project.imports
        verdicts = {
            import_id: ImportVerdict.NEEDED if self.reliance(import_id) else ImportVerdict.REMOVABLE
            for import_id, _ in module.imports
        }
        groups: dict[Load, list[int]] = {}
        for import_id, definition in sorted(module.imports, key=lambda pair: pair[1].parent != MODULE_INDEX):
            if not definition.flags & Flags.TYPE_CHECKING:
                groups.setdefault(self._load(module, definition), []).append(import_id)
        uses = Counter(module.first + index for definition in facts.definitions for index in definition.uses)
        loaded = self._loaded_before(module)
        for load, ids in groups.items():
            opening = self._project.definitions[ids[0]]
            may_not_run = opening.flags & (Flags.CONDITIONAL | Flags.IN_TRY_OR_WITH)
            is_sure = runs_on_load(facts, opening) and not may_not_run
            statement = [i for i in ids if self._project.definitions[i].start_line == opening.start_line]
            if not (is_sure and any(verdicts[name_id] is ImportVerdict.NEEDED for name_id in statement)):
                verdict = self._verdict_of_load(module, load, opening, loaded)
                if verdict is ImportVerdict.REMOVABLE:
                    continue
                for anchor in [max(statement, key=lambda name_id: uses[name_id])] if is_sure else ids:
                    if verdicts[anchor] is ImportVerdict.REMOVABLE:
                        verdicts[anchor] = verdict
            if is_sure and not isinstance(load, str):
                loaded.update(*[graph.closure(other) for other in load if other not in loaded])
        return verdicts

    def loads_for_effect(self, import_id: int, staying: Iterable[int]) -> bool:
        """Whether the program may notice that an import no longer loads, given its file's staying ones."""
        definitions, module = self._project.definitions, self._project.module_of[import_id]
        load = self._load(module, definitions[import_id])
        if any(
            self._load(module, definitions[other]) == load and not definitions[other].parent
            for other in staying
        ):
            return False
        verdict = self._verdict_of_load(module, load, definitions[import_id], self._loaded_before(module))
        return verdict is not ImportVerdict.REMOVABLE

    def _load(self, module: PyModule, definition: Definition) -> Load:
        graph = self._project.imports
        if graph.modules_on(module, definition.target):
            return tuple(graph.loaded_by(module, definition.target))
        if definition.flags & Flags.WHOLE_MODULE or definition.target in self._borrowed_submodules:
            return definition.target
        return definition.target.rpartition(".")[0]

    def _loaded_before(self, module: PyModule) -> set[PyModule]:
        """Return what has surely loaded before a module: its packages, unless they load it themselves."""
        graph = self._project.imports
        closures = [graph.closure(package) for package in graph.packages_of(module)]
        return {module}.union(*(closure for closure in closures if module not in closure))

    def _verdict_of_load(
        self, module: PyModule, load: Load, opening: Definition, loaded: set[PyModule]
    ) -> ImportVerdict:
        """Return whether an unused import can go, judging by one thing that it loads."""
        if isinstance(load, str):
            if load in self._borrowed_submodules:
                return ImportVerdict.NEEDED
            if self._effects.is_harmless_library(load):
                library = load.partition(".")[0]
                may_be_missing = library not in STANDARD_LIBRARY or library in knowledge().optional_modules
                may_probe = may_be_missing and (opening.parent != MODULE_INDEX or module in self._probed)
                return ImportVerdict.UNKNOWN_LIBRARY if may_probe else ImportVerdict.REMOVABLE
            # A library that no file ever uses by name is there for what importing it does.
            is_ever_used = load.partition(".")[0] in self._used_libraries or not opening.name.islower()
            return ImportVerdict.UNKNOWN_LIBRARY if is_ever_used else ImportVerdict.NEEDED
        graph = self._project.imports
        closures = [graph.closure(other) for other in load if other not in loaded]
        fresh = [other for other in frozenset().union(*closures) - loaded if not holds(other, module)]
        matters = [other for other in fresh if self._matters(other)]
        if matters:
            # What a test would load by importing the package at all, other tests load too.
            packages = (*graph.packages_of(module), *(load[:1] if module.role is Role.TEST else ()))
            anyway = [graph.closure(package) for package in packages if package.is_package]
            is_loaded_anyway = all(any(other in closure for closure in anyway) for other in matters)
            return ImportVerdict.ORDERS_LOADING if is_loaded_anyway else ImportVerdict.NEEDED
        # A script that looks through sys.modules finds only what has been loaded.
        lists_modules = fresh and _LISTS_MODULES.intersection(module.facts.qualified_names)
        is_noticed = lists_modules or any(map(graph.in_cycle, fresh))
        return ImportVerdict.ORDERS_LOADING if is_noticed else ImportVerdict.REMOVABLE

    def _loading_matters(self, module: PyModule) -> bool:
        return self._project.usage.is_expected_loaded(module) or self._effects.on_load(module)

    def reliance(self, import_id: int) -> Reason | None:
        """Return what relies on the name that an import binds, other than the code of its own file."""
        return first(self._reliances(import_id))

    def _reliances(self, import_id: int) -> Reasons:
        """Yield the reasons why something may rely on an import that its own file does not use."""
        project = self._project
        definition, parent = project.definitions[import_id], project.parent(import_id)
        is_meant = definition.name == "*" or definition.flags & _MEANT
        if is_meant or definition.target in knowledge().side_effect_imports:
            yield Reason("it is marked as meant, tried, or known to have side effects")
        yield because(project.usage.lookup_in(parent, definition.name), "its scope is searched for names")
        if project.is_suppressed(project.site(import_id), "unused-import"):
            yield Reason("a comment or the `keep` setting says to leave it")
        if project.is_top_level(import_id):
            yield from self._reliances_on_top_level(import_id)
            return
        scope = project.definitions[parent]
        is_whole_body = scope.code_lines - len(scope.decorators) <= 1 + definition.code_lines
        is_measured = any("profile" in decorator for decorator in scope.decorators)
        if scope.kind is DefKind.CLASS:
            yield Reason("it makes a member of its class")
        if is_whole_body or is_measured or self._is_tested(project.module_of[import_id], definition):
            yield Reason("importing may be what its function tests or measures")

    def _reliances_on_top_level(self, import_id: int) -> Reasons:
        project, usage = self._project, self._project.usage
        definition, module = project.definitions[import_id], project.module_of[import_id]
        name, facts = definition.name, module.facts
        for user in project.users_of(import_id):
            yield Reason("another file takes it from here", Origin(user.path))
        origin = usage.pinned.origin(import_id) or usage.unseen_use(module, name)
        yield because(origin, "a string, a star import or an unparsed file may lead to it")
        if "__file__" in facts.global_names and module.file_name in facts.dotted_strings:
            yield Reason("its file reads its own source, and may paste it above other code")
        # A package can want a private name that it never uses only to pass it on.
        is_passed_on = module.is_package and not definition.flags & Flags.ALIASED
        is_listed = (is_special(name) and not _is_translator(definition)) or name in (facts.exports or ())
        may_be_offered = is_passed_on or not is_private(name)
        if is_listed or (may_be_offered and self._offers_its_imports(module, import_id)):
            yield Reason("its module offers it to others")
        for convention in self._effects.conventions(module):
            may_be_test = convention.tests and name in convention.names and not self._has_no_tests(import_id)
            may_count = convention.standard_imports or not self._is_standard(import_id)
            if (may_count and name in convention.imports) or may_be_test:
                yield Reason(f"its name follows a convention of {convention.framework}")
        if module.role is Role.TEST and self._may_be_for_pytest(import_id):
            yield Reason("pytest may find it as a fixture or a test")

    def _is_standard(self, import_id: int) -> bool:
        """Whether an import is from the standard library, and not from a namesake in the repository."""
        target, module = self._project.definitions[import_id].target, self._project.module_of[import_id]
        is_own = self._project.imports.modules_on(module, target)
        return target.partition(".")[0] in STANDARD_LIBRARY and not is_own

    def _has_no_tests(self, import_id: int) -> bool:
        """Whether an import is of a class in which a runner would find nothing, whatever its name."""
        project, classes, known = self._project, self._project.classes, knowledge()
        found = project.usage.imported[import_id].definitions
        if not found:
            return project.definitions[import_id].target in known.test_case_bases
        if not all(class_id in classes.bases for class_id in found):
            return False
        ancestors = [base for class_id in found for base in classes.ancestors(class_id)]
        without_tests = (known.test_case_bases, known.plain_bases, known.declarative_bases)
        return (
            all(any(base in bases for bases in without_tests) for base in classes.outside_bases(ancestors))
            and not any(map(self._effects.holds_tests, found))
            and not any("runTest" in classes.members(base) for base in ancestors)
            and not any(map(self._effects.has_registering_decorator, ancestors))
            and not self._effects.inspects_subclasses(ancestors)
        )

    def _is_tested(self, module: PyModule, definition: Definition) -> bool:
        """Whether an import inside a test may itself be what is tested."""
        if module.role is not Role.TEST:
            return False
        test = module.facts.definitions[definition.parent]
        # A function inside a test may be its input, source text and all.
        is_input = module.facts.definitions[test.parent].kind is DefKind.FUNCTION
        is_harmless = self._effects.is_harmless_library(definition.target)
        return is_input or "import" in test.name.lower() or not is_harmless

    def _offers_its_imports(self, module: PyModule, import_id: int) -> bool:
        """Whether the module may hold this import for other modules to take from it."""
        facts, usage = module.facts, self._project.usage
        definition = self._project.definitions[import_id]
        if _gathers_a_namespace(module) or _announces_its_end(module):
            return True
        if is_plumbing(definition) and not facts.computed_exports:
            return False
        if module.is_package or facts.computed_exports or module.first in usage.starred_by_packages:
            return facts.exports is None or facts.computed_exports or module.is_package
        if self._effects.is_harmless_library(definition.target):
            return False
        if definition.start_line in self._reexporting_lines(module):
            return True
        only_imports = all(
            definition.kind is DefKind.IMPORT or is_special(definition.name)
            for definition in facts.definitions[1:]
        )
        is_facade = knowledge().facades.covers(module.path) or (only_imports and not _is_run(module))
        return is_facade or bool(usage.whole_use(module))

    def _lines_that_reexport(self, module: PyModule) -> set[int]:
        """Where a statement imports one name only for other code, its others are probably for that too."""
        users, definitions = self._project.usage.users, module.facts.definitions
        return {
            definitions[index].start_line
            for index in module.facts.unused_imports
            if any(user.role is Role.PRODUCTION for user in users.get(module.first + index, ()))
        }

    def _may_be_for_pytest(self, import_id: int) -> bool:
        """Whether an import may be a fixture or a test, which pytest finds without any mention."""
        project = self._project
        name, module = project.definitions[import_id].name, project.module_of[import_id]
        if name in module.words or name in module.facts.parameter_names:
            return not self._effects.is_harmless_library(project.definitions[import_id].target)
        target = project.usage.imported[import_id]
        if not target.definitions:
            return "fixture" in project.definitions[import_id].target
        return any(
            (
                project.module_of[definition].role is not Role.PRODUCTION
                and self._effects.on_definition(definition)
            )
            or any("fixture" in decorator for decorator in project.definitions[definition].decorators)
            for definition in target.definitions
        )

    @cached_property
    def _probed(self) -> set[PyModule]:
        """The modules that are loaded inside a try, where failing to import a library is an answer."""
        graph = self._project.imports
        return graph.reach(
            loaded
            for module in self._project.modules.values()
            for _, imported in module.imports
            if imported.flags & Flags.IN_TRY_OR_WITH
            for loaded in graph.loaded_by(module, imported.target)[-1:]
        )

    @cached_property
    def _used_libraries(self) -> set[str]:
        modules = self._project.modules.values()
        return {name.partition(".")[0] for module in modules for name in module.facts.qualified_names}

    @cached_property
    def _borrowed_submodules(self) -> set[str]:
        """Each `a.b` that some file spells while it imports only `a`, so that another file must load it.

        So too for `mock.patch("a.b")`, which imports only `a`.
        """
        borrowed: set[str] = set()
        for module in self._project.modules.values():
            strings = (string for string in module.facts.dotted_strings if "." in string)
            borrowed.update(string for string in strings if not self._effects.is_harmless_library(string))
            whole = {imported.target for _, imported in module.imports if imported.flags & Flags.WHOLE_MODULE}
            for path in module.facts.qualified_names if whole else ():
                parts = path.split(".")
                if len(parts) > 2 and parts[0] in whole and parts[0] not in ("os", "sys", "datetime"):
                    spelled = {".".join(parts[:size]) for size in range(2, len(parts))}
                    borrowed |= spelled - whole
        return borrowed
