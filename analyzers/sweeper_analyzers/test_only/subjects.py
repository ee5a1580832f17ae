"""Finds the production code that tests use and the program does not."""

import re
from collections import Counter
from collections.abc import Iterator

from sweeper_analyzers.facts import DefKind, is_private
from sweeper_analyzers.link.modules import PyModule
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.reach.modules import TESTING, ModuleReach, has_code
from sweeper_analyzers.reach.orphans import Referrers, orphans_of
from sweeper_analyzers.roles import Role
from sweeper_analyzers.semantic.exports import IdleExports
from sweeper_analyzers.test_only.own_tests import testers_of

_MADE_FOR_TESTS = re.compile(
    r"(?i)(^|[_/.])(test(s|ing|utils?)?|fakes?|mocks?|stubs?|dummy|fixtures?)([_/.]|$)"
)
_SAYS_FOR_TESTS = re.compile(
    r"(?i)\b(for|in|by|from) (unit[ -]?)?test(s|ing)?\b|\btest(ing)?[- ](hook|helper|only|seam)"
)
_FOR_PLUGINS = re.compile(r"(^|/)(plugins?|extensions?|sdk|public_api)(/|\.py)")
_CAPITAL = re.compile(r"(?<=[a-z])(?=[A-Z])")


def find_subjects(project: Project) -> Iterator[list[int]]:
    """Yield groups of definitions or files that must go together, each led by one that tests use."""
    reach = project.shared(ModuleReach)
    if not reach.knows_entry_points:
        return
    whole = reach.by_nothing | reach.only_by_tests
    for files in reach.groups(reach.only_by_tests):
        group = [module.first for module in files]
        if has_code(files[0]) and not any(_MADE_FOR_TESTS.search(module.path) for module in files):
            yield [*group, *orphans_of(project, group)]
    modules = (module for module in project.modules.values() if module.role is Role.PRODUCTION)
    for module in modules:
        for symbol_id in _unused_in_production(project, module) if module not in whole else ():
            if not (_is_made_for_tests(project, symbol_id) or _may_be_for_others(project, symbol_id)):
                yield _with_helpers(project, symbol_id)


def _unused_in_production(project: Project, module: PyModule) -> Iterator[int]:
    """Yield a module's definitions that tests use, and that nothing else names or keeps."""
    referrers, definitions = project.shared(Referrers), module.facts.definitions
    exports = project.shared(IdleExports)
    used = set().union(
        *[definition.uses for definition in definitions if definition.kind is not DefKind.FUNCTION]
    )
    taken = range(0)
    for index, definition in enumerate(definitions[1:], 1):
        symbol_id = module.first + index
        if definition.kind is DefKind.IMPORT or index in used or symbol_id in taken:
            continue
        if not (project.options.application or module.is_private or is_private(definition.name)):
            continue
        if project.is_member(symbol_id):
            is_unique = project.shared(_member_names)[definition.name] == 1
            users = referrers.spellers.get(definition.name, []) if is_unique else []
        else:
            users = list(project.usage.users.get(symbol_id, ()))
        if not any(user.role is Role.TEST for user in users):
            continue
        others = (user for user in users if user.role is not Role.TEST and user is not module)
        if not all(user.is_package or user.facts.exports for user in others):
            continue
        is_tests_own = all(
            project.module_of[user].role is Role.TEST
            or exports.is_unread_list(user)
            or exports.is_re_export(user)
            for user in referrers.of(symbol_id)
        )
        if is_tests_own and referrers.may_go(symbol_id):
            taken = referrers.inside(symbol_id)
            yield symbol_id


def _member_names(project: Project) -> Counter[str]:
    """Count the production classes that have a member of each name."""
    classes = (
        class_id for class_id in project.classes.bases if project.module_of[class_id].role not in TESTING
    )
    return Counter(name for class_id in classes for name in project.classes.members(class_id))


def _is_made_for_tests(project: Project, symbol_id: int) -> bool:
    """Whether its name, its file or its own words say that it is there for tests."""
    site = project.site(symbol_id)
    if _MADE_FOR_TESTS.search(f"{site.path}/{_CAPITAL.sub('_', site.symbol)}"):
        return True
    lines = project.text(site.path).split("\n")[max(0, site.start_line - 2) : site.end_line]
    return any(map(_SAYS_FOR_TESTS.search, lines))


def _may_be_for_others(project: Project, symbol_id: int) -> bool:
    """Whether a public name may be for a plug-in or a loader, or is a method that only a library calls."""
    if is_private(project.definitions[symbol_id].name):
        return False
    module = project.module_of[symbol_id]
    is_loaded = module not in project.shared(ModuleReach).imported and not module.facts.is_script
    if _FOR_PLUGINS.search(module.path) or (is_loaded and project.is_top_level(symbol_id)):
        return True
    if not project.is_member(symbol_id):
        return False
    classes, spellers = project.classes, project.shared(Referrers).spellers
    members = map(
        project.definitions.__getitem__, classes.member_ids(*classes.ancestors(project.parent(symbol_id)))
    )
    methods = {member.name for member in members if member.kind is DefKind.FUNCTION and member.name[0] != "_"}
    is_called = any(user.role not in TESTING for name in methods for user in spellers.get(name, ()))
    return len(methods) > 1 and not is_called


def _with_helpers(project: Project, symbol_id: int) -> list[int]:
    """Return a definition and what only it uses. A helper with tests comes too, if they are its own."""

    def is_test(user: int, used: int) -> bool:
        return project.module_of[user].role is Role.TEST

    users = sorted(project.shared(Referrers).of(symbol_id), key=project.position)
    own = [symbol_id, *filter(project.shared(IdleExports).is_re_export, users)]
    group = [*own, *orphans_of(project, own, is_excused=is_test)]
    testers = testers_of(project, group)
    return group if testers and not testers.declined else [*own, *orphans_of(project, own)]
