"""Packages that read the frames of their own tracebacks, where the extra frame of a helper can show."""

from enum import IntEnum

from sweeper_analyzers.facts import Form
from sweeper_analyzers.link.modules import Module
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import Role

_WALKERS = frozenset({"inspect.getinnerframes", "inspect.trace", "traceback.extract_tb", "traceback.walk_tb"})
_LINKS = frozenset({"tb_frame", "tb_next"})


class Reading(IntEnum):
    NONE = 0
    SOMEWHERE = 1
    BY_EXCEPTIONS = 2
    """Its exceptions describe their own frames, so those are part of what it shows to its users."""


class Tracebacks:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._by_package: dict[str, Reading] = {}
        for module in project.modules.values():
            if module.role is Role.PRODUCTION and (reading := self._reading_in(module)):
                package = project.tree.top_package(module.path)
                self._by_package[package] = max(reading, self._by_package.get(package, Reading.NONE))

    def reading(self, module: Module) -> Reading:
        return self._by_package.get(self._project.tree.top_package(module.path), Reading.NONE)

    def _reading_in(self, module: Module) -> Reading:
        project, reading = self._project, Reading.NONE
        walkers = {index for index, path in enumerate(module.facts.paths) if path in _WALKERS}
        for each in module.facts.definitions:
            if not (_LINKS.isdisjoint(each.attributes) and walkers.isdisjoint(each.paths)):
                holder, classes = module.first + each.parent, project.classes
                is_member = project.definitions[holder].form is Form.CLASS
                bases = classes.outside_bases(classes.ancestors(holder)) if is_member else ()
                if any(base.endswith(("Exception", "Error")) for base in bases):
                    return Reading.BY_EXCEPTIONS
                reading = Reading.SOMEWHERE
        return reading
