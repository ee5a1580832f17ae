"""Who may read the state of an object: by an attribute's name, or by writing the whole object out."""

import re
from collections import defaultdict
from functools import cached_property
from itertools import chain

from sweeper_analyzers.facts import DefKind, is_private, mangle
from sweeper_analyzers.knowledge import Aspect, knowledge
from sweeper_analyzers.link.classes import UNKNOWN_BASE
from sweeper_analyzers.link.modules import PyModule
from sweeper_analyzers.link.origins import Origin
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import Role
from sweeper_analyzers.semantic.model import Change, Observations, Reason, Reasons, because, seen
from sweeper_analyzers.semantic.roots import Roots
from sweeper_analyzers.semantic.side_effects import SideEffects

_SEES_ALL_STATE = frozenset({"__dict__", "__setattr__", "__getstate__", "__reduce__", "__reduce_ex__"})
_WRITES_OUT = (Aspect.SERIALISATION, Aspect.OWN_MEMBERS, Aspect.ATTRIBUTE_DICT)
_SETTINGS = re.compile(r"(Config|Configuration|Settings)$")


class RemoveAttribute(Change, frozen=True):
    """The instances of a class lose an attribute or a field. Its readers by name are for `State` to find."""

    class_id: int
    name: str

    def reasons(self, project: Project) -> Reasons:
        classes, state, text = project.classes, project.shared(State), f"{self.name} may be read"
        for relative in classes.related(self.class_id):
            members, taken = classes.members(relative), classes.own_attributes(relative)
            is_inherited = relative != self.class_id and self.name in members
            if is_inherited or any(hook in members or hook in taken for hook in _SEES_ALL_STATE):
                yield Reason(text, project.origin(relative))
            listings = project.shared(Observations).in_module(project.module_of[relative], Aspect.OWN_MEMBERS)
            yield seen(listings, text)
            if not is_private(self.name):
                written = state.served if state.holds_settings(self.class_id) else state.written_out
                yield because(written.get(relative), "its objects may be written out whole")
        roots, attribute = project.shared(Roots), project.attribute(self.class_id, self.name)
        check = roots.lookups_of_member if state.is_record(self.class_id) else roots.of_member
        yield from check(attribute, self.class_id)


class State:
    def __init__(self, project: Project) -> None:
        self._project = project

    def holds_settings(self, class_id: int) -> bool:
        return bool(_SETTINGS.search(self._project.definitions[class_id].name))

    def is_record(self, class_id: int) -> bool:
        """Whether it is a dataclass or a model of settings, whose library uses no field for itself."""
        project, classes, known = self._project, self._project.classes, knowledge()
        related = classes.related(class_id)
        bases = {base for base in classes.outside_bases(related) if base not in known.empty_bases}
        if project.shared(SideEffects).inspects_subclasses(related):
            return False
        if bases:
            return self.holds_settings(class_id) and all(base in known.settings_bases for base in bases)
        module, decorators = project.module_of[class_id], project.definitions[class_id].decorators
        names = (project.resolver.qualified(module, decorator.removesuffix("()")) for decorator in decorators)
        return any(name in known.record_decorators for name in names)

    def readers(self, class_id: int, name: str) -> set[str]:
        """Return the paths of the files that may read an attribute by its name, in code or in text."""
        project, usage = self._project, self._project.usage
        spellings = {name, mangle(name, project.definitions[class_id].name)}
        takers = {origin.path for spelling in spellings for origin in usage.attributes.get(spelling, ())}
        family = {project.module_of[relative] for relative in project.classes.related(class_id)}
        takers.update(
            module.path for module in family | self._of_unknown_descent if name in module.own_attributes
        )
        takers.difference_update(module.path for module in self.writers.get(name, ()))
        return takers.union(origin.path for spelling in spellings for origin in usage.words.get(spelling, ()))

    @cached_property
    def writers(self) -> dict[str, set[PyModule]]:
        """For each attribute, the modules that store it and do nothing else with it."""
        writers = defaultdict(set)
        for module in self._project.modules.values():
            for write in module.facts.unread_writes:
                writers[write.attribute].add(module)
        return writers

    @cached_property
    def _of_unknown_descent(self) -> set[PyModule]:
        project = self._project
        strangers = (class_id for class_id, bases in project.classes.bases.items() if UNKNOWN_BASE in bases)
        return {project.module_of[class_id] for class_id in strangers}

    @cached_property
    def served(self) -> dict[int, Origin]:
        """The classes whose objects a request handler may answer with."""
        serving = knowledge().serving_decorators
        handlers = (
            symbol_id
            for module in self._production
            for symbol_id, definition in enumerate(module.facts.definitions, module.first)
            if any(decorator.removesuffix("()") in serving for decorator in definition.decorators)
        )
        return self._classes_held_by({handler: self._project.origin(handler) for handler in handlers})

    @cached_property
    def written_out(self) -> dict[int, Origin]:
        """The classes whose objects may be served, be in a library's model, or be near a serialiser."""
        project, classes, known = self._project, self._project.classes, knowledge()
        observations = project.shared(Observations)
        holders: dict[int, Origin] = {}
        for module in self._production:
            for found in observations.in_module(module, *_WRITES_OUT)[:1]:
                holders.update(dict.fromkeys(module.ids, found.origin))
        for class_id in classes.bases:
            if any(
                base in known.declarative_bases for base in classes.outside_bases(classes.ancestors(class_id))
            ):
                holders.update(dict.fromkeys(self._fields(class_id), project.origin(class_id)))
        return self._classes_held_by(holders) | self.served

    def _classes_held_by(self, holders: dict[int, Origin]) -> dict[int, Origin]:
        """Return the classes that some definitions are or name, and those that these hold in turn."""
        project, classes = self._project, self._project.classes
        found: dict[int, Origin] = {}
        pending, met = list(holders.items()), set(holders)
        for symbol_id, origin in pending:
            held = project.references(symbol_id)
            if symbol_id in classes.bases:
                found[symbol_id] = origin
                held += self._fields(symbol_id)
            for other in held:
                is_type = project.definitions[other].kind in (DefKind.CLASS, DefKind.VARIABLE)
                if other not in met and (is_type or project.definitions[other].name == "__init__"):
                    met.add(other)
                    pending.append((other, origin))
        return found

    def _fields(self, class_id: int) -> list[int]:
        """Return a class's variables and its constructor, which name the types that its objects hold."""
        members = self._project.classes.members(class_id)
        variables = (
            member
            for member in chain(*members.values())
            if self._project.definitions[member].kind is DefKind.VARIABLE
        )
        return [*variables, *members.get("__init__", ())]

    @cached_property
    def _production(self) -> list[PyModule]:
        return [module for module in self._project.modules.values() if module.role is Role.PRODUCTION]
