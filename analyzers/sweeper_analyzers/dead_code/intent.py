"""Unused code that its authors seem to keep on purpose. Deleting it would be safe, but unwelcome."""

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import chain

from sweeper_analyzers.candidates import Kind
from sweeper_analyzers.facts import Definition, DefKind, Flags, is_private
from sweeper_analyzers.link.modules import PyModule
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import Role
from sweeper_analyzers.semantic.exports import IdleExports
from sweeper_analyzers.semantic.imports import ImportVerdict, warns_on_load
from sweeper_analyzers.semantic.model import Reason
from sweeper_analyzers.semantic.orphans import OrphanVerdicts
from sweeper_analyzers.semantic.side_effects import SideEffects

_OLD_NAME = Reason("it is an old name, kept for outsiders")
_OFFERED = Reason("it is exported or documented")
_SWITCHED_OFF = re.compile(r"_*(x+|no|not|dont|off|skip|skipped|disable|disabled|broken|todo)_*test_", re.I)


def intent_to_keep(project: Project, symbol_id: int) -> Reason | None:
    """Return the sign that a definition is kept on purpose, if there is one."""
    definition, module = project.definitions[symbol_id], project.module_of[symbol_id]
    if definition.kind is DefKind.IMPORT:
        return None
    if definition.flags & Flags.SHIM:
        return Reason("it is marked as deprecated or kept for compatibility")
    if project.is_suppressed(project.site(symbol_id), Kind.DEAD_CODE, Kind.UNUSED_PUBLIC):
        return Reason("a comment or the `keep` setting says to leave it")
    if definition.kind is DefKind.VARIABLE and _is_in_live_table(project, module, definition):
        return Reason("it is a row of a table of constants")
    if (
        module.facts.prose.keeps_stubs
        and definition.kind is DefKind.FUNCTION
        and not is_private(definition.name)
    ):
        return Reason("its module's docstring says that its functions are kept")
    if module.role is Role.TEST and _is_parked_test(definition):
        return Reason("it is a test that was renamed to switch it off")
    if project.is_member(symbol_id):
        return intent_to_keep_member(project, definition, project.parent(symbol_id))
    if not project.is_top_level(symbol_id):
        is_judged = definition.kind is DefKind.FUNCTION and module.role is not Role.TEST
        return None if is_judged else Reason("it is a local class, or is local to a test")
    if definition.kind is DefKind.VARIABLE and _holds_needed_imports(project, module, definition):
        return Reason("it shows linters that imports which must stay are in use")
    if is_private(definition.name):
        return _OLD_NAME if _is_old_name(definition, module) else None
    if definition.kind is DefKind.VARIABLE and definition.target and warns_on_load(module):
        return _OLD_NAME
    return _OFFERED if project.shared(Interface).offers(symbol_id) else None


def intent_to_keep_member(project: Project, member: Definition, class_id: int) -> Reason | None:
    """Return why an unused member looks kept on purpose, or None."""
    classes, class_name = project.classes, project.definitions[class_id].name
    if _is_old_name(member, project.module_of[class_id]):
        return _OLD_NAME
    if project.shared(SideEffects).is_test_double(class_id):
        return Reason("its class is a fake or an input for tests")
    if "Mixin" in class_name and not is_private(class_name) and class_id not in classes.subclasses:
        return Reason("its class is a mixin, whose subclasses are all outside the repository")
    if is_private(member.name):
        return None
    members = map(project.definitions.__getitem__, classes.member_ids(*classes.ancestors(class_id)))
    if member.kind is DefKind.VARIABLE and all(other.kind is DefKind.VARIABLE for other in members):
        return Reason("its class lists the constants of some protocol")
    return _OFFERED if project.shared(Interface).offers_member(member, class_id) else None


def _is_in_live_table(project: Project, module: PyModule, constant: Definition) -> bool:
    """Whether deleting a constant would leave a hole among others that stay."""
    facts, usage = module.facts, project.usage
    for first, last in facts.prose.tables:
        if first <= constant.start_line <= last:
            rows = (
                index
                for index, row in enumerate(facts.definitions)
                if index and first <= row.start_line <= last
            )
            return bool(constant.parent) or any(
                module.first + index in usage.users
                or facts.users_of(index)
                or facts.definitions[index].name in usage.attributes
                for index in rows
            )
    return False


def _is_parked_test(function: Definition) -> bool:
    """Whether it is named like `xtest_send`, or like `_test_send` without the arguments of a helper."""
    if function.kind is not DefKind.FUNCTION:
        return False
    if function.name.startswith("_test_"):
        return all(parameter.name == "self" for parameter in function.signature)
    return bool(_SWITCHED_OFF.match(function.name))


def _holds_needed_imports(project: Project, module: PyModule, variable: Definition) -> bool:
    """Whether a variable only names imports that must stay, and that nothing else in its file uses."""
    facts = module.facts
    if variable.calls or "." in variable.target or not variable.uses:
        return False
    if any(facts.definitions[index].kind is not DefKind.IMPORT for index in variable.uses):
        return False
    if any(facts.users_of(index) != [variable] for index in variable.uses):
        return False
    verdicts = project.shared(OrphanVerdicts).of(module)
    return all(verdicts[module.first + index] is not ImportVerdict.REMOVABLE for index in variable.uses)


def _is_old_name(variable: Definition, module: PyModule) -> bool:
    """Whether it is like `_connect = connect`, which is left for outsiders when a name is made public."""
    originals = (module.facts.definitions[index].kind for index in variable.uses)
    is_alias = variable.name.lstrip("_") == variable.target
    return is_alias and any(kind in (DefKind.FUNCTION, DefKind.CLASS) for kind in originals)


class Interface:
    """The public names that a repository offers to outsiders, by exporting or documenting them."""

    def __init__(self, project: Project) -> None:
        self._project = project

    def offers(self, symbol_id: int) -> bool:
        """Whether a public top-level name is part of it."""
        project = self._project
        definition, module = project.definitions[symbol_id], project.module_of[symbol_id]
        exports = module.facts.exports
        if project.shared(IdleExports).in_module(module):
            return not project.options.application and self._is_offered_from_inside(symbol_id)
        if definition.name in (exports or ()) or module.facts.computed_exports:
            return True
        if project.options.application or module.role is Role.TEST:
            return False
        is_top = module.is_package and project.tree.top_package(module.path) == module.stem
        is_in_package = exports is None and module.is_package and definition.kind is not DefKind.VARIABLE
        return (
            is_top
            or (is_in_package and not self._is_tested(chain(*module.names.values())))
            or self.exports(symbol_id)
            or self._documents(definition, module.first)
        )

    def _is_offered_from_inside(self, symbol_id: int) -> bool:
        """Whether a name of an internal module is documented, or a public module passes it on."""
        project = self._project
        idle = project.shared(IdleExports)
        is_passed_on = not all(map(idle.in_module, self._re_exported.get(symbol_id, ())))
        return is_passed_on or self._documents(project.definitions[symbol_id])

    def offers_member(self, member: Definition, class_id: int) -> bool:
        """Whether a member seems meant for users outside the repository."""
        project = self._project
        if project.options.application:
            return False
        if self._documents(member, class_id, project.module_of[class_id].first):
            return True
        if not (project.is_top_level(class_id) and self.offers(class_id)):
            return False
        if member.kind is DefKind.FUNCTION and (self._is_tested([class_id]) or self._is_hidden(class_id)):
            return False
        return bool(member.flags & Flags.DOCSTRING) or self.exports(class_id)

    def exports(self, symbol_id: int) -> bool:
        """Whether a name is listed in __all__, or gathered by a package."""
        module = self._project.module_of[symbol_id]
        if symbol_id in self._re_exported:
            return True
        if module.facts.exports is None:
            return module.first in self._project.usage.starred_by_packages
        return self._project.definitions[symbol_id].name in module.facts.exports

    def is_near(self, symbol_id: int) -> bool:
        """Whether a definition lies in an offered class, or in a module that is documented as a whole."""
        project, outermost = self._project, self._project.outermost(symbol_id)
        is_offered = not is_private(project.definitions[outermost].name) and self.offers(outermost)
        return is_offered or project.module_of[symbol_id].first in project.usage.documented_whole

    def _is_hidden(self, symbol_id: int) -> bool:
        """Whether only private modules offer it, to each other."""
        modules = (self._project.module_of[symbol_id], *self._re_exported.get(symbol_id, ()))
        is_starred = modules[0].first in self._project.usage.starred_by_packages
        return all(module.is_private for module in modules) and not is_starred

    def _is_tested(self, ids: Iterable[int]) -> bool:
        """Where tests cover an interface, what they and the docs both leave out is hardly part of it."""
        users = self._project.usage.users
        return any(user.role is Role.TEST for symbol_id in ids for user in users.get(symbol_id, ()))

    def _documents(self, definition: Definition, *holders: int) -> bool:
        usage = self._project.usage
        is_listed = definition.flags & Flags.DOCSTRING and usage.documented_whole.origin(*holders)
        return bool(is_listed) or definition.name in usage.documented

    @cached_property
    def _re_exported(self) -> dict[int, list[PyModule]]:
        """For each definition, the modules that offer it again."""
        imported = self._project.usage.imported
        exporters: dict[int, list[PyModule]] = {}
        for module in self._project.modules.values():
            exports = module.facts.exports or ()
            for import_id, definition in module.imports if module.is_package or exports else ():
                if import_id in imported and (module.is_package or definition.name in exports):
                    for found in imported[import_id].definitions:
                        exporters.setdefault(found, []).append(module)
        return exporters
