"""Tells the tests of some code from tests that only use it as a tool, and finds what goes with them."""

import ast
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from msgspec import Struct

from sweeper_analyzers.dead_code.definitions import why_export_stays
from sweeper_analyzers.facts import BUILTINS, DefKind, is_special
from sweeper_analyzers.link.modules import PyModule
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.reach.orphans import Referrers, orphans_of, used_by
from sweeper_analyzers.roles import Role
from sweeper_analyzers.semantic.exports import IdleExports
from sweeper_analyzers.semantic.imports import ImportVerdicts

_NOT_A_LETTER = re.compile(r"[\W_]")
_SET_UP = re.compile(r"(?i)(async)?(set_?up|tear_?down)")
_LONGEST_FORWARDER, _LONGEST_HOOK, _LONGEST_WRAPPER = 2, 8, 12
_EVERYDAY_METHODS = {name for kind in (str, list, dict, set, Path) for name in dir(kind)}
"""These say nothing of the program, as strings, containers and paths have them too."""


class Testers(Struct, frozen=True):
    tests: list[int]
    doomed: list[int] = []
    """The tests, or the classes and files that hold nothing else, with what only they use."""
    declined: str = ""
    """Why the tests cannot simply be deleted."""


def testers_of(project: Project, group: Collection[int]) -> Testers | None:
    """Return the tests of some production code, or None if it serves the tests of live code."""
    referrers = project.shared(Referrers)
    subject = {inner for symbol_id in group for inner in referrers.inside(symbol_id)}
    users = _users_in_tests(project, group, subject)
    tests = sorted((user for user in users if _is_test(project, user)), key=project.position)
    own = [test for test in tests if _is_own_test(project, test, group, subject, users)]
    if not own:
        return None
    imports = {user for user in users if project.definitions[user].kind is DefKind.IMPORT}
    if others := [test for test in tests if test not in own]:
        if _is_hook(project, next(iter(group)), subject, len(own) >= len(others)):
            return None
        return Testers(
            tests, declined=f"{_named(project, others[0])} also tests live code, and needs an edit"
        )
    if callee := _wrapped(project, next(iter(group)), subject):
        return Testers(
            tests, declined=f"its tests exercise {callee} through it, and should call that instead"
        )
    for import_id in filter(project.shared(IdleExports).is_re_export, group):
        if obstacle := why_export_stays(project, import_id, group):
            return Testers(tests, declined=obstacle)
    doomed = _with_emptied_holders(project, tests)
    doomed += _orphans_in_tests(project, doomed)
    gone = {inner for symbol_id in doomed for inner in referrers.inside(symbol_id)}
    for user in sorted(users - gone, key=project.position):
        if user not in imports or project.shared(ImportVerdicts).reliance(user):
            return Testers(tests, declined=f"{_named(project, user)} uses it too, and needs an edit")
    if inherited := [test for test in tests if project.parent(test) in project.classes.subclasses]:
        return Testers(tests, declined=f"other test classes inherit {_named(project, inherited[0])}")
    return Testers(tests, [*doomed, *sorted(imports - gone, key=project.position)])


def _is_hook(project: Project, symbol_id: int, subject: set[int], has_mostly_own_tests: bool) -> bool:
    """Whether code that tests of live code use is there for them, and no remnant of an older interface."""
    definition = project.definitions[symbol_id]
    delegates = any(
        project.definitions[used].signature for used in set(used_by(project, symbol_id)) - subject
    )
    is_old_entry = delegates and definition.signature[1:]
    return not (is_old_entry or (has_mostly_own_tests and definition.code_lines > _LONGEST_HOOK))


def _named(project: Project, symbol_id: int) -> str:
    site = project.site(symbol_id)
    return f"{site.path}:{site.symbol}" if site.symbol else site.path


def _is_test(project: Project, symbol_id: int) -> bool:
    definition = project.definitions[symbol_id]
    return definition.kind is DefKind.FUNCTION and definition.name.startswith("test")


def _tests_in(project: Project, symbol_id: int) -> list[int]:
    inside = project.shared(Referrers).inside(symbol_id)
    return [inner for inner in inside if _is_test(project, inner) and _holder(project, inner) == inner]


def _holder(project: Project, symbol_id: int) -> int:
    """Return the outermost function that something lies in, or else itself. An import stands for itself."""
    holder = symbol_id
    while not project.is_top_level(symbol_id):
        symbol_id = project.parent(symbol_id)
        if project.definitions[symbol_id].kind is DefKind.FUNCTION:
            holder = symbol_id
    return holder


def _users_in_tests(project: Project, group: Collection[int], subject: set[int]) -> set[int]:
    """Return the tests that use some code, and the helpers, fixtures and imports through which they do."""
    referrers = project.shared(Referrers)
    pending: list[int] = []
    for symbol_id in group:
        module = project.module_of[symbol_id]
        if symbol_id == module.first:
            pending += _users_of_file(project, module)
        elif project.definitions[symbol_id].kind is not DefKind.IMPORT:
            pending += referrers.of(symbol_id)
    users: set[int] = set()
    while pending:
        user = _holder(project, pending.pop())
        if user in users or user in subject or project.shared(IdleExports).is_unread_list(user):
            continue
        users.add(user)
        definition = project.definitions[user]
        if _is_test(project, user) or definition.kind is DefKind.IMPORT:
            continue
        runs_for_all = _SET_UP.match(definition.name) or definition.kind is DefKind.MODULE
        if runs_for_all or "autouse" in project.source(user):
            pending += _tests_in(project, project.parent(user))
        else:
            pending += _tests_in(project, user)
            pending += (*_fixture_users(project, user), *_users_nearby(project, user))
    return users


def _users_of_file(project: Project, module: PyModule) -> Iterator[int]:
    """Yield the tests' definitions that import a file, use it, or have its name in a string."""
    name = module.stem.rpartition("/")[2]
    for other in project.shared(_test_modules):
        reach_it = (
            symbol_id
            for symbol_id, imported in other.imports
            if module in project.imports.modules_on(other, imported.target)
            or module in map(project.module_of.__getitem__, project.references(symbol_id))
        )
        imports = set(reach_it)
        yield from imports
        for symbol_id in other.ids if imports or name in other.words else ():
            if name in project.definitions[symbol_id].words or imports & set(project.references(symbol_id)):
                yield symbol_id


def _test_modules(project: Project) -> list[PyModule]:
    return [module for module in project.modules.values() if module.role in (Role.TEST, Role.FIXTURE)]


def _users_nearby(project: Project, helper: int) -> Iterator[int]:
    """Yield the users of a helper in tests. A member of a fake is used by whatever uses its class."""
    if project.is_member(helper) and not _tests_in(project, project.parent(helper)):
        yield project.parent(helper)
        return
    for user in project.shared(Referrers).of(helper):
        if project.module_of[user].role is Role.TEST:
            yield user


def _is_fixture(project: Project, symbol_id: int) -> bool:
    return any("fixture" in decorator for decorator in project.definitions[symbol_id].decorators)


def _fixture_users(project: Project, symbol_id: int) -> Iterator[int]:
    """Yield the functions that ask for a fixture by its name."""
    name, home = project.definitions[symbol_id].name, project.module_of[symbol_id]
    if not _is_fixture(project, symbol_id):
        return
    for module in [home] if home.file_name.startswith("test") else project.shared(_test_modules):
        for user in module.ids if name in module.facts.parameter_names or name in module.words else ():
            definition = project.definitions[user]
            if name in definition.words or any(parameter.name == name for parameter in definition.signature):
                yield user


def _is_own_test(
    project: Project, test: int, group: Collection[int], subject: set[int], users: set[int]
) -> bool:
    """Whether a test is about some code: it is named after it, or checks its result and runs nothing else."""
    module = project.module_of[test]
    title = _letters(f"{module.file_name} {module.symbol(test)}")
    names = [_short_name(project, symbol_id) for symbol_id in group]
    live = _live_code_run_by(project, test, subject, users)
    said, own_words = _words(project.definitions[test].name), _words(names[0])
    rivals = (name for name in live if not _words(name) <= own_words)
    is_named_after_live = any(
        _words(name) <= said or _letters(names[0]) in _letters(name) in title for name in rivals
    )
    if live and project.definitions[next(iter(group))].kind is DefKind.VARIABLE:
        return False
    if any(_letters(name) in title for name in names) and not is_named_after_live:
        return not (live and _checks_live_code(project, test, live, subject))
    return not live and _checks_result(project, test, {project.definitions[i].name for i in subject | users})


def _words(name: str) -> set[str]:
    return set(name.lower().strip("_").split("_"))


def _short_name(project: Project, symbol_id: int) -> str:
    return project.definitions[symbol_id].name or project.module_of[symbol_id].stem.rpartition("/")[2]


def _letters(text: str) -> str:
    return _NOT_A_LETTER.sub("", text.lower())


def _live_code_run_by(project: Project, test: int, subject: set[int], users: set[int]) -> set[str]:
    """Return the names of the other production functions and methods that a test and its helpers use."""
    referrers = project.shared(Referrers)
    methods = project.shared(_production_methods)
    names: set[str] = set()
    bodies = list(referrers.inside(test))
    for inner in bodies:
        for used in project.references(inner):
            definition, module = project.definitions[used], project.module_of[used]
            if definition.kind is not DefKind.FUNCTION or used in subject:
                continue
            if module.role is not Role.TEST:
                names.add(definition.name)
            elif used in users and used not in bodies:
                bodies += referrers.inside(used)
        taken = [target.attributes for target in project.targets_of(inner)]
        for name in set(project.definitions[inner].attributes).union(*taken):
            if not methods.get(name, set()) <= subject and name not in _EVERYDAY_METHODS:
                names.add(name)
    return names


def _production_methods(project: Project) -> dict[str, set[int]]:
    methods: dict[str, set[int]] = {}
    for class_id in project.classes.bases:
        if project.module_of[class_id].role is Role.PRODUCTION:
            for member in project.classes.member_ids(class_id):
                definition = project.definitions[member]
                is_property = any(decorator.endswith("property") for decorator in definition.decorators)
                if definition.kind is DefKind.FUNCTION and not (is_special(definition.name) or is_property):
                    methods.setdefault(definition.name, set()).add(member)
    return methods


def _checks(project: Project, test: int) -> list[set[str]]:
    """Return, for each assertion in a test, the names that its values come from."""
    source = project.source(test)
    try:
        tree = ast.parse(f"if 1:\n{source}" if source[:1].isspace() else source)
    except (SyntaxError, RecursionError):
        return []
    sources: dict[str, set[str]] = {}
    checks = []
    for node in sorted(ast.walk(tree), key=lambda node: getattr(node, "lineno", 0)):
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            origins = _names_in(node.value)
            if _only_reshapes(node.value):
                origins = origins.union(*(sources.get(name, ()) for name in origins))
            for name in _names_in(node) - _names_in(node.value):
                sources[name] = origins
        elif isinstance(node, ast.Assert) or _is_checking_call(node):
            checks.append(_names_in(node))
    return [names.union(*(sources.get(name, ()) for name in names)) for names in checks]


def _only_reshapes(value: ast.expr) -> bool:
    """Whether an expression calls nothing but builtins and the methods of strings and containers."""
    called = (ast.unparse(node.func) for node in ast.walk(value) if isinstance(node, ast.Call))
    return all(name in BUILTINS or name.rpartition(".")[2] in _EVERYDAY_METHODS for name in called)


def _is_checking_call(node: ast.AST) -> bool:
    """Whether it is like `self.assertEqual(...)`, or a block that expects an exception."""
    call = node.items[0].context_expr if isinstance(node, ast.With) else getattr(node, "value", None)
    if not isinstance(node, ast.With | ast.Expr) or not isinstance(call, ast.Call):
        return False
    return ast.unparse(call.func).rpartition(".")[2].startswith(("assert", "raises", "warns"))


def _names_in(node: ast.AST) -> set[str]:
    nodes = list(ast.walk(node))
    names = {inner.id for inner in nodes if isinstance(inner, ast.Name)} - {"self"}
    return names | {inner.attr for inner in nodes if isinstance(inner, ast.Attribute)}


def _checks_result(project: Project, test: int, names: set[str]) -> bool:
    return any(check & names for check in _checks(project, test))


def _checks_live_code(project: Project, test: int, live: set[str], subject: set[int]) -> bool:
    """Whether some assertion is about live code alone, while others are about the subject."""
    names = {project.definitions[symbol_id].name for symbol_id in subject}
    checks = _checks(project, test)
    return any(check & names for check in checks) and any(
        check & live and not check & names for check in checks
    )


def _wrapped(project: Project, symbol_id: int, subject: set[int]) -> str:
    """Return the live function that an alias stands for, or to which a short function leaves its work."""
    definition, referrers = project.definitions[symbol_id], project.shared(Referrers)
    is_alias = definition.kind is DefKind.VARIABLE and definition.target
    if not (is_alias or (definition.kind is DefKind.FUNCTION and definition.code_lines <= _LONGEST_WRAPPER)):
        return ""
    namesakes = project.shared(_production_methods).get(definition.name, set())
    forwarded = namesakes if definition.name in definition.attributes else set()
    only_forwards = is_alias or definition.code_lines <= _LONGEST_FORWARDER
    for used in sorted(forwarded.union(used_by(project, symbol_id)) - subject, key=project.position):
        callee = project.definitions[used]
        if callee.kind is not DefKind.FUNCTION or callee.code_lines <= definition.code_lines:
            continue
        if only_forwards or all(project.module_of[user].role is not Role.TEST for user in referrers.of(used)):
            return callee.name
    return ""


def _with_emptied_holders(project: Project, tests: list[int]) -> list[int]:
    """Return the tests, with a class or a file in place of them where it holds no others."""
    doomed = []
    for test in tests:
        outermost = holder = test
        while project.definitions[holder].kind is not DefKind.MODULE:
            holder = project.parent(holder)
            if not set(_tests_in(project, holder)).issubset(tests) or _serves_others(project, holder):
                break
            outermost = holder
        doomed.append(outermost)
    return list(dict.fromkeys(doomed))


def _serves_others(project: Project, holder: int) -> bool:
    """Whether other code uses a test class or a test file, or it inherits tests."""
    module, classes = project.module_of[holder], project.classes
    inside = project.shared(Referrers).inside(holder)
    for class_id in (inner for inner in inside if inner in classes.bases):
        if any(_tests_in(project, base) for base in classes.ancestors(class_id) if base not in inside):
            return True
    if holder != module.first:
        return bool(project.shared(Referrers).of(holder))
    is_used = any(project.usage.users.get(inner, {module}) != {module} for inner in inside)
    return is_used or module.is_package or module.file_name == "conftest.py"


def _orphans_in_tests(project: Project, doomed: list[int]) -> list[int]:
    """Return the helpers and the fixtures that only the doomed tests use."""
    referrers = project.shared(Referrers)
    orphans: list[int] = []
    while True:
        gone = {inner for symbol_id in (*doomed, *orphans) for inner in referrers.inside(symbol_id)}
        fresh = [found for found in orphans_of(project, gone) if project.module_of[found].role is Role.TEST]
        for module in {project.module_of[symbol_id] for symbol_id in doomed}:
            for fixture in module.ids:
                if fixture not in gone and _is_fixture(project, fixture):
                    users = {*_fixture_users(project, fixture), *referrers.of(fixture)}
                    if users and users <= gone and "autouse" not in project.source(fixture):
                        fresh.append(fixture)
        if not fresh:
            return sorted(orphans, key=project.position)
        orphans += fresh
