"""Which public names a repository offers to outsiders, by exporting or documenting them."""

from collections.abc import Iterable
from functools import cached_property
from itertools import chain

from sweeper_analyzers.facts import Definition, DefKind, Flags, is_private
from sweeper_analyzers.link.modules import Module
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import Role


class Interface:
    def __init__(self, project: Project) -> None:
        self._project = project

    def offers(self, symbol_id: int) -> bool:
        """Whether a public top-level name is part of it."""
        project = self._project
        definition, module = project.definitions[symbol_id], project.module_of[symbol_id]
        exports = module.facts.exports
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

    def offers_member(self, member: Definition, class_id: int) -> bool:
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
        return all(each.is_private for each in modules) and not is_starred

    def _is_tested(self, ids: Iterable[int]) -> bool:
        """Where tests cover an interface, what they and the docs both leave out is hardly part of it."""
        users = self._project.usage.users
        return any(user.role is Role.TEST for each in ids for user in users.get(each, ()))

    def _documents(self, definition: Definition, *holders: int) -> bool:
        usage = self._project.usage
        is_listed = definition.flags & Flags.DOCSTRING and not usage.documented_whole.isdisjoint(holders)
        return bool(is_listed) or definition.name in usage.documented

    @cached_property
    def _re_exported(self) -> dict[int, list[Module]]:
        """For each definition, the modules that offer it again."""
        imported = self._project.usage.imported
        exporters: dict[int, list[Module]] = {}
        for module in self._project.modules.values():
            exports = module.facts.exports or ()
            for import_id, definition in module.imports if module.is_package or exports else ():
                if import_id in imported and (module.is_package or definition.name in exports):
                    for found in imported[import_id].definitions:
                        exporters.setdefault(found, []).append(module)
        return exporters
