"""What a test runner or a type checker may collect, though nothing names it."""

from sweeper_analyzers.facts import Definition, DefKind, Flags, is_private
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import Role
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
    return _checks_something(definition) and len(definition.signature) <= 2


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
