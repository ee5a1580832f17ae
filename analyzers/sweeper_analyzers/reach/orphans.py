"""What only some doomed code uses, and so can go with it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cache, cached_property

from sweeper_analyzers.dead_code.intent import intent_to_keep
from sweeper_analyzers.facts import DefKind, Flags, is_mangled, is_private, is_special
from sweeper_analyzers.link.modules import PyModule
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import EDITABLE, Role
from sweeper_analyzers.semantic.imports import ImportVerdict
from sweeper_analyzers.semantic.names import RemoveUnused
from sweeper_analyzers.semantic.orphans import OrphanVerdicts
from sweeper_analyzers.semantic.roots import Roots

Released = Mapping[PyModule, Collection[str]]
"""The names that each module no longer spells once some of its statements are gone."""
_NOT_PLAIN = Flags.REBOUND | Flags.CONDITIONAL | Flags.IN_TRY_OR_WITH | Flags.DOCTEST


class Referrers:
    """Who may use a definition, by reference or by its name alone."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._by_reference = cache(self._index_references)
        self._by_name = cache(self._index_names)
        self.may_go = cache(self._may_go)

    def of(self, symbol_id: int) -> set[int]:
        """Return the definitions and imports that may use it, but for those inside it."""
        project, usage = self._project, self._project.usage
        module, name = project.module_of[symbol_id], project.definitions[symbol_id].name
        found: set[int] = set()
        for user in {module, *usage.users.get(symbol_id, ())}:
            found.update(self._by_reference(user).get(symbol_id, ()))
        is_attribute = project.is_member(symbol_id) or usage.holder_of(module, name)
        for user in self.spellers.get(name, ()):
            if is_attribute or (name in user.words and (is_private(name) or user is module)):
                found.update(self._by_name(user)[name])
        return found.difference(self.inside(symbol_id))

    def inside(self, symbol_id: int) -> range:
        """Return the ids of a definition and of all that it holds."""
        project, end = self._project, symbol_id + 1
        while end in project.definitions and project.parent(end) >= symbol_id:
            end += 1
        return range(symbol_id, end)

    def _may_go(self, symbol_id: int) -> bool:
        """Whether a definition could be deleted if no code named it."""
        project = self._project
        definition, module = project.definitions[symbol_id], project.module_of[symbol_id]
        name = definition.name
        if module.role not in EDITABLE or definition.kind in (DefKind.IMPORT, DefKind.MODULE):
            return False
        if is_special(name) or is_mangled(name) or definition.flags & _NOT_PLAIN:
            return False
        if name in project.usage.outside_words or project.usage.lookup_in(module.first, name):
            return False
        if project.is_member(symbol_id):
            family = project.classes.related(project.parent(symbol_id))
            if sum(name in project.classes.members(relative) for relative in family) > 1:
                return False
        elif not project.is_top_level(symbol_id):
            return False
        return not (
            self._may_be_used_outside(symbol_id)
            or project.shared(Roots).reason(symbol_id)
            or intent_to_keep(project, symbol_id)
            or RemoveUnused(symbol_id, frozenset({symbol_id})).blocked_by(project)
        )

    def _may_be_used_outside(self, symbol_id: int) -> bool:
        project = self._project
        module = project.module_of[symbol_id]
        if project.options.application or module.role is Role.TEST:
            return False
        is_internal = module.is_private and project.is_top_level(symbol_id)
        return not (is_private(project.definitions[symbol_id].name) or is_internal)

    @cached_property
    def spellers(self) -> dict[str, list[PyModule]]:
        """The modules that have each name as an attribute or in a string."""
        spellers = defaultdict(list)
        for module, targets in self._project.usage.targets.items():
            own = [definition.own_attributes for definition in module.facts.definitions]
            for name in module.attributes.union(module.words, *own, *[found.attributes for found in targets]):
                spellers[name].append(module)
        return spellers

    def _index_references(self, module: PyModule) -> dict[int, list[int]]:
        users = defaultdict(list)
        for user in module.ids:
            for used in self._project.references(user):
                users[used].append(user)
        return users

    def _index_names(self, module: PyModule) -> dict[str, list[int]]:
        users = defaultdict(list)
        for user, definition in enumerate(module.facts.definitions, module.first):
            taken = [target.attributes for target in self._project.targets_of(user)]
            for name in set(definition.attributes).union(definition.own_attributes, definition.words, *taken):
                users[name].append(user)
        return users


def is_spare_import(project: Project, symbol_id: int) -> bool:
    """Whether it is an import that can go once its file no longer uses it."""
    module = project.module_of[symbol_id]
    if project.definitions[symbol_id].kind is not DefKind.IMPORT or module.role not in EDITABLE:
        return False
    return project.shared(OrphanVerdicts).of(module)[symbol_id] is ImportVerdict.REMOVABLE


def orphans_of(
    project: Project,
    doomed: Iterable[int],
    released: Released | None = None,
    is_excused: Callable[[int, int], bool] = lambda user, used: False,
) -> list[int]:
    """Return the definitions that only the doomed ones use, directly or not, with the imports of them.

    `is_excused(user, used)` says that a use does not count.
    """
    referrers, released = project.shared(Referrers), released or {}
    gone = {inner for symbol_id in doomed for inner in referrers.inside(symbol_id)}
    pending = [used for symbol_id in gone for used in used_by(project, symbol_id)]
    for module, names in released.items():
        for symbol_id in module.ids:
            if project.definitions[symbol_id].name in names:
                pending += (symbol_id, *project.references(symbol_id))
        reached = (used for target in project.usage.targets[module] for used in target.definitions)
        pending += (used for used in reached if project.definitions[used].name in names)
    orphans: list[int] = []
    while pending:
        fresh, pending = sorted(set(pending) - gone), []
        for symbol_id in fresh:
            definition = project.definitions[symbol_id]
            if symbol_id in gone or definition.kind is DefKind.IMPORT:
                continue
            users = {user for user in referrers.of(symbol_id) - gone if not is_excused(user, symbol_id)}
            imports = {user for user in users if project.definitions[user].kind is DefKind.IMPORT}
            if (
                all(definition.name in released.get(project.module_of[user], ()) for user in users - imports)
                and all(is_spare_import(project, import_id) for import_id in imports)
                and referrers.may_go(symbol_id)
            ):
                orphans += (symbol_id, *imports)
                gone.update(referrers.inside(symbol_id), imports)
                pending += (used for inner in referrers.inside(symbol_id) for used in used_by(project, inner))
    outermost = (symbol_id for symbol_id in orphans if project.parent(symbol_id) not in gone)
    return sorted(outermost, key=project.position)


def used_by(project: Project, symbol_id: int) -> Iterator[int]:
    """Yield what a definition names, and the members of its own class that it takes from self."""
    yield from project.references(symbol_id)
    if project.is_member(symbol_id):
        members = project.classes.members(project.parent(symbol_id))
        for name in project.definitions[symbol_id].own_attributes:
            yield from members.get(name, ())
