"""Sorts unused definitions into groups that must be deleted together."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import chain

from sweeper_analyzers.dead_code.liveness import Life, Liveness
from sweeper_analyzers.facts import DefKind
from sweeper_analyzers.link.project import Project

_MANY_CONSTANTS = 4


class Unused:
    """The outermost definitions that are not live, and which of them use which."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.liveness = Liveness(project)
        life = self.liveness.life
        self._outermost: dict[int, int] = {}
        for symbol_id, level in life.items():
            if level != Life.LIVE:
                parent = project.parent(symbol_id)
                self._outermost[symbol_id] = self._outermost[parent] if life[parent] == level else symbol_id
        self.by_name: defaultdict[str, list[int]] = defaultdict(list)
        for symbol_id in self._outermost:
            self.by_name[project.definitions[symbol_id].name].append(symbol_id)
        self.users: defaultdict[int, set[int]] = defaultdict(set)
        for symbol_id, holder in self._outermost.items():
            for used in self._used_by(symbol_id):
                if used in self._outermost and self._outermost[used] != holder and self._binds(used):
                    self.users[self._outermost[used]].add(holder)
        for function_id, helpers in self.liveness.unreached.items():
            for helper in helpers & self._outermost.keys():
                self.users[helper].add(self._outermost.get(function_id, function_id))

    def _binds(self, symbol_id: int) -> bool:
        """Whether its users must be deleted with it. For an import, only if what it imports is unused too."""
        imported = self._project.usage.imported.get(symbol_id)
        return imported is None or any(definition in self._outermost for definition in imported.definitions)

    def _used_by(self, symbol_id: int) -> Iterator[int]:
        """Yield the ids of the definitions that this one may use, by reference or by name alone."""
        project = self._project
        definition = project.definitions[symbol_id]
        yield from project.references(symbol_id)
        yield from project.usage.sought.get(symbol_id, ())
        names = {*definition.attributes, *definition.own_attributes, *definition.words}
        names.update(*(target.attributes for target in project.targets_of(symbol_id)))
        for name in names:
            # A member of an unused class can only be meant by code that also names the class.
            for namesake in self.by_name.get(name, ()):
                is_attribute = project.is_top_level(namesake) or project.is_member(namesake)
                is_outermost = self._outermost[namesake] == namesake
                if is_attribute and is_outermost and namesake not in project.usage.imported:
                    yield namesake

    def must_wait(self, symbol_id: int, group: Collection[int]) -> bool:
        """Whether dead code outside its group names a definition, and so has to go first."""
        others, liveness = self.users.get(symbol_id, set()).difference(group), self.liveness
        return any(liveness.life[user] == Life.DEAD or user in liveness.unreached for user in others)

    def groups(self, level: Life) -> Iterator[list[int]]:
        """Yield what must be deleted together, the least used first. A scope's many constants are one."""
        project = self._project
        constants: defaultdict[int, list[list[int]]] = defaultdict(list)
        for group in self._connected_groups(level):
            holders = {project.parent(member) for member in group}
            if len(holders) == 1 and {project.definitions[member].kind for member in group} == {
                DefKind.VARIABLE
            }:
                constants[holders.pop()].append(group)
            else:
                yield group
        for groups in constants.values():
            yield from [sorted(chain(*groups), key=self._order)] if len(groups) >= _MANY_CONSTANTS else groups

    def _connected_groups(self, level: Life) -> Iterator[list[int]]:
        project, life = self._project, self.liveness.life
        members = {
            inner for inner, outer in self._outermost.items() if inner == outer and life[inner] == level
        }
        if level is Life.IF_OUTSIDERS_USE_IT:
            members = self._used_only_nearby(members)
        neighbours: defaultdict[int, set[int]] = defaultdict(set)
        for member in members:
            for other in (self.users.get(member, set()) | set(self._namesakes(member))) & members:
                neighbours[member].add(other)
                neighbours[other].add(member)
        seen: set[int] = set()
        for start in sorted(members, key=project.position):
            if start in seen or project.definitions[start].kind is DefKind.IMPORT:
                continue
            group = [start]
            seen.add(start)
            for member in group:
                fresh = neighbours[member] - seen
                seen |= fresh
                group += fresh
            yield sorted(group, key=self._order)

    def _order(self, symbol_id: int) -> tuple[bool, bool, tuple[str, int]]:
        is_import = self._project.definitions[symbol_id].kind is DefKind.IMPORT
        return is_import, symbol_id in self.users, self._project.position(symbol_id)

    def _namesakes(self, symbol_id: int) -> Iterator[int]:
        """Other bindings of the same name, and the overrides of a method."""
        project = self._project
        parent = project.parent(symbol_id)
        related = project.classes.related(parent) if project.is_member(symbol_id) else {parent}
        named = self.by_name[project.definitions[symbol_id].name]
        return (other for other in named if other != symbol_id and project.parent(other) in related)

    def _used_only_nearby(self, members: set[int]) -> set[int]:
        """Return those that only re-exports and members in their own file use, to keep groups small."""
        module_of, life = self._project.module_of, self.liveness.life
        imported = self._project.usage.imported
        while True:
            blocked = {
                member
                for member in members
                if any(
                    user not in members or (module_of[user] is not module_of[member] and user not in imported)
                    for user in self.users.get(member, ())
                    if life[user] != Life.DEAD
                )
            }
            if not blocked:
                return members
            members = members - blocked
