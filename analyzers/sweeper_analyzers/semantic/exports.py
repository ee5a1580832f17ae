"""Exports that have no reader: those of an application, and of a package's internal modules."""

from functools import cache

from sweeper_analyzers.facts import Flags, is_special
from sweeper_analyzers.link.modules import PyModule
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import Role
from sweeper_analyzers.semantic.side_effects import SideEffects


class IdleExports:
    """Entries of `__all__` and re-exports that offer a name to nobody, and so are no use of it."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.in_module = cache(self._in_module)

    def _in_module(self, module: PyModule) -> bool:
        """Whether only the repository's own code can take a module's exports, and only by their names."""
        project, usage = self._project, self._project.usage
        is_internal = module.is_private or "internal" in module.stem.split("/")
        is_internal &= module.first not in usage.documented_whole
        has_outside_users = not (project.options.application or is_internal)
        if has_outside_users or module.facts.computed_exports or module.role is Role.FIXTURE:
            return False
        if module in usage.star_importers and not project.options.application:
            return False
        is_list_read = any(
            symbol_id in usage.users or module.facts.users_of(symbol_id - module.first)
            for symbol_id in module.names.get("__all__", ())
        )
        return not (is_list_read or usage.whole_use(module))

    def is_listed(self, symbol_id: int) -> bool:
        """Whether it is a top-level name in an `__all__` that nothing reads."""
        project, module = self._project, self._project.module_of[symbol_id]
        is_in_list = project.definitions[symbol_id].name in (module.facts.exports or ())
        return is_in_list and project.is_top_level(symbol_id) and self.in_module(module)

    def is_unread_list(self, symbol_id: int) -> bool:
        """Whether it is an `__all__` that nothing reads."""
        project = self._project
        is_list = project.definitions[symbol_id].name == "__all__" and project.is_top_level(symbol_id)
        return is_list and self.in_module(project.module_of[symbol_id])

    def is_re_export(self, import_id: int) -> bool:
        """Whether an import only passes on one of the repository's definitions, for code that names it."""
        project, usage = self._project, self._project.usage
        definition, module = project.definitions[import_id], project.module_of[import_id]
        target = usage.imported.get(import_id)
        if not (target and target.definitions and project.is_top_level(import_id)):
            return False
        if not (self.is_listed(import_id) or (module.is_package and self.in_module(module))):
            return False
        is_found_otherwise = (
            is_special(definition.name)
            or import_id in usage.pinned
            or usage.lookup_in(module.first, definition.name)
            or usage.unseen_use(module, definition.name)
            or any(
                definition.name in convention.imports or definition.name in convention.names
                for convention in project.shared(SideEffects).conventions(module)
            )
        )
        is_meant = definition.flags & (Flags.IN_TRY_OR_WITH | Flags.SHIM)
        return not (target.stems or target.outside or is_meant or is_found_otherwise)
