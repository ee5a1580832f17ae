"""Whether defining or importing something does more than bind a name."""

from collections.abc import Collection, Iterable
from functools import cache, cached_property

from sweeper_analyzers.facts import MODULE_INDEX, Definition, DefKind, Flags
from sweeper_analyzers.knowledge import Aspect, Convention, knowledge
from sweeper_analyzers.link.modules import STANDARD_LIBRARY, PyModule
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import Role
from sweeper_analyzers.semantic.model import Observations

_DEEPEST_HANDOVER = 3
_ACCESSORS = (".setter", ".getter", ".deleter")


class SideEffects:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._known = knowledge()
        self.on_load = cache(self._on_load)
        self.conventions = cache(self._conventions)
        self.is_discovered = cache(self._is_discovered)
        self._registers = cache(self._decorator_registers)

    def _on_load(self, module: PyModule) -> bool:
        """Whether loading a module may register or change something. What it imports is not counted."""
        definitions = module.facts.definitions
        for symbol_id, definition in enumerate(definitions, module.first):
            is_local = definitions[definition.parent].kind is DefKind.FUNCTION
            if is_local or definition.flags & Flags.UNDER_MAIN_GUARD:
                continue
            if definition.kind is DefKind.IMPORT:
                if definition.flags & Flags.NOQA or self.is_side_effect_import(definition):
                    return True
                if definition.name == "*" and self._is_missing(module, definition.target[:-1]):
                    return True
            elif definition.flags & Flags.HAS_SIDE_EFFECTS or self.on_definition(symbol_id):
                return True
        return False

    def _is_missing(self, module: PyModule, target: str) -> bool:
        """Whether one of the repository's own modules cannot be read, being generated or compiled."""
        along, name = self._project.imports.modules_on(module, target), target.strip(".").rpartition(".")[2]
        return bool(along and name) and along[-1].stem.rpartition("/")[2] != name

    def is_side_effect_import(self, definition: Definition) -> bool:
        is_future = definition.target.startswith("__future__")
        return definition.target in self._known.side_effect_imports and not is_future

    def is_harmless_library(self, target: str) -> bool:
        top = target.partition(".")[0]
        return top in STANDARD_LIBRARY or top in self._known.harmless_libraries

    def on_definition(self, symbol_id: int) -> bool:
        """Whether merely defining something may register it, or change anything else."""
        definition, module = self._project.definitions[symbol_id], self._project.module_of[symbol_id]
        if any(not self._is_harmless_call(module, call, definition.parent) for call in definition.calls):
            return True
        if self.has_registering_decorator(symbol_id):
            return True
        return definition.kind is DefKind.CLASS and self.is_discovered(symbol_id)

    def in_class_body(self, class_id: int) -> bool:
        """Whether running a class's body may change anything outside the class."""
        project, classes = self._project, self._project.classes
        if project.definitions[class_id].flags & Flags.HAS_SIDE_EFFECTS:
            return True
        acting = filter(self.on_definition, classes.member_ids(class_id))
        if not any(
            base in self._known.routed_bases for base in classes.outside_bases(classes.ancestors(class_id))
        ):
            return any(acting)
        return not all(map(self._only_declares, acting))

    def _only_declares(self, member_id: int) -> bool:
        """Whether a member of a framework's class calls only libraries and classes, as its fields do."""
        project = self._project
        member, module = project.definitions[member_id], project.module_of[member_id]
        return all(
            isinstance(meaning, str) or project.definitions[meaning].kind is DefKind.CLASS
            for name in (*member.calls, *member.decorators)
            for meaning in project.resolver.unaliased(module, name.removesuffix("()"), member.parent)
        )

    def has_registering_decorator(self, symbol_id: int) -> bool:
        definition, module = self._project.definitions[symbol_id], self._project.module_of[symbol_id]
        return any(
            self._registers(module, name, definition.parent)
            for name in definition.decorators
            if not (name.endswith(_ACCESSORS) and name.startswith(f"{definition.name}."))
        )

    def decorator_may_read_members(self, class_id: int) -> bool:
        """Whether a class's decorator may call any of its methods, as one that only marks tests does not."""
        definition, module = self._project.definitions[class_id], self._project.module_of[class_id]
        return any(
            self._registers(module, name, definition.parent)
            and self._project.resolver.qualified(module, name.removesuffix("()"), definition.parent)
            not in self._known.marking_decorators
            for name in definition.decorators
        )

    def _is_harmless_call(self, module: PyModule, call: str, scope: int) -> bool:
        """Whether this call, made at import time, is known to have no side effects."""
        methods = self._known.harmless_methods
        if "." in call and (call in methods or call.rpartition(".")[2] in methods):
            return True
        target = self._project.resolver.name(module, call, scope)
        if target.definitions and not (target.attributes or target.outside):
            # In a class body, even an empty instance may be a field that something collects.
            return scope == MODULE_INDEX and all(map(self._is_bare_class, target.definitions))
        return self._project.resolver.qualified(module, call, scope) in self._known.harmless_calls

    def _is_bare_class(self, symbol_id: int) -> bool:
        """Whether making an instance runs no code, as with a sentinel."""
        definition = self._project.definitions[symbol_id]
        is_customized = definition.bases or definition.decorators or definition.target
        if definition.kind is not DefKind.CLASS or is_customized:
            return False
        return self._project.classes.members(symbol_id).keys().isdisjoint({"__init__", "__new__", "__del__"})

    def _decorator_registers(self, module: PyModule, decorator: str, scope: int) -> bool:
        """Whether a decorator may keep a record of what it decorates."""
        meanings = list(self._project.resolver.unaliased(module, decorator.removesuffix("()"), scope))
        if decorator.removesuffix("()").rpartition(".")[2] in self._known.caching_decorators:
            functions = (meaning for meaning in meanings if isinstance(meaning, int))
            return "?" in meanings or any(map(self._keeps_records, functions))
        return not meanings or not all(
            meaning in self._known.harmless_decorators
            if isinstance(meaning, str)
            else self._only_wraps(meaning, is_called=decorator.endswith("()"))
            for meaning in meanings
        )

    def _keeps_records(self, symbol_id: int) -> bool:
        """Whether a decorator's own code names a variable of its module, or adds to something."""
        definition, module = self._project.definitions[symbol_id], self._project.module_of[symbol_id]
        used = (module.facts.definitions[index].kind for index in definition.uses)
        return DefKind.VARIABLE in used or not {"append", "add", "register"}.isdisjoint(definition.attributes)

    def _only_wraps(self, function_id: int, is_called: bool) -> bool:
        """Whether a decorator, or a decorator factory if is_called, only returns a wrapper."""
        definition, module = self._project.definitions[function_id], self._project.module_of[function_id]
        inner = (found for found in module.facts.definitions if module.first + found.parent == function_id)
        return (
            bool(definition.flags & Flags.ONLY_WRAPS)
            and not definition.decorators
            and (not is_called or all(function.flags & Flags.ONLY_WRAPS for function in inner))
        )

    def _is_discovered(self, class_id: int) -> bool:
        """Whether a base class or a metaclass may find a class that nothing names."""
        classes, known = self._project.classes, self._known
        ancestors = classes.ancestors(class_id)
        if self.has_metaclass(ancestors) or self._project.definitions[class_id].flags & Flags.CLASS_KEYWORDS:
            return "typing.TypedDict" not in classes.outside_bases(ancestors)
        has_hook = any("__init_subclass__" in classes.members(base) for base in ancestors[1:])
        if has_hook or any(base in self._listed_classes for base in ancestors[1:]):
            return True
        if self.is_test_case_without_tests(class_id):
            return False
        unsought = (known.declarative_bases, known.undiscovered_bases, known.routed_bases)
        return any(
            base in known.discovering_bases
            if base.partition(".")[0] in STANDARD_LIBRARY
            else not any(base in bases for bases in unsought)
            for base in classes.outside_bases(ancestors)
        )

    def holds_tests(self, class_id: int) -> bool:
        classes = self._project.classes
        members = classes.member_ids(*classes.ancestors(class_id))
        return any(self._project.definitions[member].name.startswith("test") for member in members)

    def is_test_case_without_tests(self, class_id: int) -> bool:
        """Whether a class among the tests is a TestCase in which a runner would find nothing to run."""
        project, classes = self._project, self._project.classes
        if class_id not in classes.bases or project.module_of[class_id].role is not Role.TEST:
            return False
        ancestors = classes.ancestors(class_id)
        bases = classes.outside_bases(ancestors)
        if not bases or not all(base in self._known.test_case_bases for base in bases):
            return False
        may_gain_tests = any(
            "runTest" in classes.members(base) or project.definitions[base].decorators for base in ancestors
        )
        return not (may_gain_tests or self.holds_tests(class_id))

    def is_test_double(self, class_id: int) -> bool:
        """Whether a class in tests runs none, and so is a fake or an input whose members are for show."""
        is_in_tests = self._project.module_of[class_id].role is Role.TEST
        return is_in_tests and not any(map(self.holds_tests, self._project.classes.descendants(class_id)))

    def has_metaclass(self, class_ids: Iterable[int]) -> bool:
        metaclasses = (self._project.definitions[other].target.rpartition(".")[2] for other in class_ids)
        return any(name not in ("", "ABCMeta") for name in metaclasses)

    def inspects_subclasses(self, class_ids: Collection[int]) -> bool:
        """Whether one of these classes runs code when a class is derived from it."""
        members = map(self._project.classes.members, class_ids)
        return self.has_metaclass(class_ids) or any("__init_subclass__" in names for names in members)

    @cached_property
    def _listed_classes(self) -> set[int]:
        """Any class that is defined or named by a file that asks for subclasses, or by its users."""
        project = self._project
        observations = project.shared(Observations)
        askers = {found.module for found in observations.everywhere(Aspect.SUBCLASS_TEST)}
        askers = set(filter(self._sifts_classes, askers))
        functions: set[tuple[PyModule, int]] = set()
        for found in observations.everywhere(Aspect.SUBCLASSES):
            askers.add(found.module)
            # `module.Base.__subclasses__()` names its class, and needs none from a caller.
            if found.name == ".__subclasses__":
                outermost = project.outermost(found.symbol_id)
                askers.update(project.users_of(outermost))
                functions.add((found.module, outermost - found.module.first))
        # The class may be handed down through a few helpers.
        for _ in range(_DEEPEST_HANDOVER):
            takers = [
                (module, index)
                for module, index in functions
                if module.facts.definitions[index].signature and project.is_top_level(module.first + index)
            ]
            callers = project.usage.lookup_targets.callers
            functions = {caller for taker in takers for caller in callers(*taker)}
            askers.update(module for module, _ in functions)
        listed: set[int] = set()
        for module in askers:
            listed.update(module.ids)
            listed.update(*[target.definitions for target in project.usage.targets[module]])
        return listed

    def _sifts_classes(self, module: PyModule) -> bool:
        """Whether a file that tests for subclasses also goes through the contents of modules."""
        observations, facts = self._project.shared(Observations), module.facts
        lists = observations.in_module(module, Aspect.OWN_MEMBERS, Aspect.ALL_MEMBERS)
        lists_loaded = facts.loads_modules and observations.in_module(module, Aspect.ATTRIBUTE_DICT)
        lists_own = "globals" in facts.unbound_names
        return module.role is not Role.FIXTURE and bool(lists or lists_loaded or lists_own)

    def _conventions(self, module: PyModule) -> list[Convention]:
        """Return the conventions of a module, and those of the files that take in its whole namespace."""
        importers = self._project.usage.star_importers.get(module, ())
        return [
            convention
            for convention in self._known.conventions
            if (not convention.needs or convention.needs in self._project.imports.top_names)
            and (
                self._follows(module, convention)
                or (convention.whole_namespace and any(self._follows(file, convention) for file in importers))
            )
        ]

    def _follows(self, module: PyModule, convention: Convention) -> bool:
        if not convention.applies_to(module.path, module.role):
            return False
        project, usage = self._project, self._project.usage
        if convention.unless_packaged:
            return project.tree.top_package(module.path) not in project.tree.packages
        if convention.unless_imported:
            users = (user for ids in module.names.values() for user in usage.users.get(ids[-1], ()))
            is_imported = any(user.role is Role.PRODUCTION for user in users)
            return not is_imported or usage.is_named(module)
        return True
