"""What a test runner or a type checker may collect, though nothing names it."""

from functools import cached_property

from sweeper_analyzers.facts import Definition, DefKind, Flags, is_private
from sweeper_analyzers.knowledge import knowledge
from sweeper_analyzers.link.modules import PyModule
from sweeper_analyzers.link.origins import Origin
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import Role
from sweeper_analyzers.semantic.model import Reason, because
from sweeper_analyzers.semantic.side_effects import SideEffects

_TYPE_TESTS = (".assert_type", ".reveal_type")


def may_be_test(project: Project, symbol_id: int) -> bool:
    """Whether a runner may collect a definition. A test that never runs is a bug, and not debt."""
    classes = project.classes
    definition = project.definitions[symbol_id]
    if project.module_of[symbol_id].role is not Role.TEST:
        return _is_inline_test(project, project.outermost(symbol_id)) and not is_private(definition.name)
    if definition.flags & Flags.DOCTEST:
        return True
    # A type checker runs these without calling them.
    paths = map(project.module_of[symbol_id].facts.qualified_names.__getitem__, definition.qualified_names)
    if project.usage.test_patterns.match(definition.name) or any(p.endswith(_TYPE_TESTS) for p in paths):
        return True
    if definition.kind is DefKind.CLASS:
        members = classes.member_ids(symbol_id)
        return (
            project.shared(SideEffects).holds_tests(symbol_id)
            or any(_checks_something(project.definitions[member]) for member in members)
            or any(may_be_test(project, member) for member in members)
        )
    if definition.kind is DefKind.VARIABLE and "." in definition.target:
        # `db = other_tests.db` lends this module a fixture or a test.
        lent = definition.target.rpartition(".")[2]
        return definition.name in (lent, *project.module_of[symbol_id].facts.parameter_names)
    is_collected = _holds_tests(project, project.module_of[symbol_id])
    return is_collected and _checks_something(definition) and len(definition.signature) <= 2


def _holds_tests(project: Project, module: PyModule) -> bool:
    """Whether a runner may look in a file for tests, as against a file of helpers for them."""
    if module.file_name == "conftest.py":
        return False
    return "test" in module.file_name or not project.usage.is_imported(module)


def _is_inline_test(project: Project, symbol_id: int) -> bool:
    """Whether it is a test in a production file, as some projects keep at the foot of each module."""
    definition = project.definitions[symbol_id]
    if definition.kind is DefKind.CLASS:
        return definition.name.startswith("Test") and project.shared(SideEffects).holds_tests(symbol_id)
    is_collected = _checks_something(definition) or project.usage.collects_every_file
    return definition.name.startswith("test") and is_collected


def _checks_something(function: Definition) -> bool:
    """Whether it asserts, and is not named like a helper."""
    calls_assert = any(name.startswith("assert") for name in function.own_attributes)
    asserts = function.flags & Flags.ASSERTS or calls_assert
    return bool(asserts) and not function.name.startswith(("_", "assert", "check"))


class Fixtures:
    """pytest's fixtures, which tests ask for by the name of a parameter or in a string."""

    def __init__(self, project: Project) -> None:
        self._project = project

    def runs_on_request(self, symbol_id: int) -> bool:
        """Whether it is a fixture among the tests that runs only when asked for by its own name."""
        project = self._project
        definition, module = project.definitions[symbol_id], project.module_of[symbol_id]
        if module.role is not Role.TEST or len(definition.decorators) != 1:
            return False
        decorator = project.resolver.qualified(module, definition.decorators[0].removesuffix("()"))
        return decorator in knowledge().fixture_decorators and not definition.flags & Flags.APPLIES_ITSELF

    def request(self, fixture_id: int) -> Reason | None:
        """Return what may ask for a fixture."""
        name, home = self._project.definitions[fixture_id].name, self._project.module_of[fixture_id]
        if name in knowledge().plugin_fixtures:
            return Reason("a pytest plug-in may ask for a fixture of this name")
        for asker in self._askers.get(name, ()):
            if self._may_see(asker, home):
                return Reason("a test or a fixture may ask for it", Origin(asker.path, spelling=name))
        return because(self._project.usage.outside_words.origin(name), "a file that is not Python names it")

    def _may_see(self, asker: PyModule, home: PyModule) -> bool:
        """Whether one file's code can get another's fixture. Files of tests share only by importing."""
        if asker is home or not all(file.file_name.startswith("test_") for file in (asker, home)):
            return True
        graph = self._project.imports
        is_imported = self._project.usage.is_imported(home) or home in self._project.usage.star_importers
        return is_imported or asker in graph.closure(home)

    @cached_property
    def _askers(self) -> dict[str, list[PyModule]]:
        """The modules that have each name as a parameter or in a string, of those that pytest loads."""
        askers: dict[str, list[PyModule]] = {}
        for module in self._project.modules.values():
            if module.role is not Role.PRODUCTION or "pytest" in module.names or "fixture" in module.names:
                for name in module.words.union(module.facts.parameter_names):
                    askers.setdefault(name, []).append(module)
        return askers


def serves_tests(module: PyModule) -> bool:
    """Whether a module is a test, or holds a base class for test cases wherever it lies."""
    bases = (base for definition in module.facts.of_kind(DefKind.CLASS) for base in definition.bases)
    return module.role is Role.TEST or any(base.endswith("TestCase") for base in bases)
