"""Attributes, fields and settings that are stored and never read. Public ones count in an application."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import msgspec

from sweeper_analyzers.candidates import Candidate, Kind, Plan, Site
from sweeper_analyzers.dead_code.groups import Unused
from sweeper_analyzers.dead_code.intent import intent_to_keep_member
from sweeper_analyzers.dead_code.liveness import Life
from sweeper_analyzers.facts import DefKind, Flags, Write, is_private, is_special
from sweeper_analyzers.link.modules import PyModule
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.rewriting.deletion_spec import WRITE_ONLY, DeletionSpec
from sweeper_analyzers.roles import Role
from sweeper_analyzers.semantic.orphans import leftovers_in
from sweeper_analyzers.semantic.state import RemoveAttribute, State
from sweeper_analyzers.wording import listed

_LITERAL, _PRIVATE, _PUBLIC, _FIELD, _HINTED = 0.85, 0.65, 0.6, 0.5, 0.3


class _Unread(NamedTuple):
    """An attribute that nothing reads."""

    name: str
    field_ids: list[int]
    """Its declarations in the class body."""
    writes: list[tuple[PyModule, Write]]
    is_tested: bool


def find_write_only(project: Project) -> Iterator[Candidate]:
    """Yield a candidate for each private attribute, and for each class's public ones together."""
    finder = _Finder(project)
    for class_id, names in finder.stored_names().items():
        unread = [found for name in names if (found := finder.unread(class_id, name))]
        public = [attribute for attribute in unread if not is_private(attribute.name)]
        for attribute in unread:
            if is_private(attribute.name):
                yield _candidate(project, class_id, [attribute], finder.obstacle(class_id, attribute))
        if public and not finder.is_data_for_others(class_id, len(public)):
            by_obstacle = defaultdict(list)
            for attribute in public:
                by_obstacle[finder.obstacle(class_id, attribute)].append(attribute)
            yield from (
                _candidate(project, class_id, group, obstacle) for obstacle, group in by_obstacle.items()
            )


class _Finder:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._state = project.shared(State)
        self._life = project.shared(Unused).liveness.life

    def stored_names(self) -> dict[int, list[str]]:
        """Return, for each live class, the attributes that it stores unread on self, and its fields."""
        project = self._project
        names: defaultdict[int, dict[str, None]] = defaultdict(dict)
        for module in project.reportable_modules():
            counts_public = project.options.application and module.role is Role.PRODUCTION
            for symbol_id, definition in (
                enumerate(module.facts.definitions, module.first) if counts_public else ()
            ):
                is_field = definition.kind is DefKind.VARIABLE and project.is_member(symbol_id)
                if (
                    is_field
                    and not definition.name.startswith("_")
                    and self._state.is_record(project.parent(symbol_id))
                ):
                    names[project.parent(symbol_id)][definition.name] = None
            for write in module.facts.unread_writes:
                is_judged = is_private(write.attribute) or (counts_public and not is_special(write.attribute))
                if write.is_on_self and is_judged:
                    names[project.parent(module.first + write.function)][write.attribute] = None
        return {
            class_id: list(found) for class_id, found in names.items() if self._life[class_id] == Life.LIVE
        }

    def unread(self, class_id: int, name: str) -> _Unread | None:
        """Return an attribute with all its stores, if nothing reads it and it is not kept on purpose."""
        project, state = self._project, self._state
        home, readers = project.module_of[class_id], state.readers(class_id, name)
        # A test that reads a setting back does not give it an effect.
        is_setting = state.holds_settings(class_id) and state.is_record(class_id)
        if readers and not (is_setting and readers <= self._test_paths):
            return None
        field_ids = project.classes.members(class_id).get(name, [])
        for field_id in field_ids:
            # Outside a record, a call may make a descriptor, which sees each store.
            may_be_descriptor = project.definitions[field_id].calls and not state.is_record(class_id)
            is_used = may_be_descriptor or home.facts.users_of(field_id - home.first)
            if (
                project.definitions[field_id].kind is not DefKind.VARIABLE
                or is_used
                or not self._life[field_id]
            ):
                return None
        writes = list(self._writes(class_id, name))
        if not all(self._life[module.first + write.function] for module, write in writes):
            return None
        if RemoveAttribute(class_id, name).blocked_by(project):
            return None
        is_kept = is_private(name) and intent_to_keep_member(
            project, project.attribute(class_id, name), class_id
        )
        return None if is_kept else _Unread(name, field_ids, writes, bool(readers))

    def _writes(self, class_id: int, name: str) -> Iterator[tuple[PyModule, Write]]:
        """Yield the stores that may go to a class's objects, those of its own file first."""
        project, home = self._project, self._project.module_of[class_id]
        writers = self._state.writers.get(name, ())
        for module in sorted(writers, key=lambda writer: (writer is not home, writer.path)):
            for write in module.facts.unread_writes:
                holder = project.parent(module.first + write.function)
                is_ours = not write.is_on_self or holder in project.classes.related(class_id)
                if write.attribute == name and is_ours:
                    yield module, write

    def is_data_for_others(self, class_id: int, unread: int) -> bool:
        """Whether so much of a class is unread that it must be there to be logged, compared or sent."""
        project, classes = self._project, self._project.classes
        bases = classes.outside_bases(classes.ancestors(class_id))
        if any(base.endswith(("Error", "Exception", "Warning")) for base in bases):
            return True
        members = classes.members(class_id)
        fields = {
            name for name, ids in members.items() if project.definitions[ids[0]].kind is DefKind.VARIABLE
        }
        return 2 * unread > len(fields | (classes.own_attributes(class_id) - members.keys()))

    def obstacle(self, class_id: int, attribute: _Unread) -> str:
        """Return why deleting the stores is not enough, or not safe."""
        project = self._project
        if attribute.is_tested:
            return "tests check its value, and must change with it"
        for module, write in attribute.writes:
            if not write.is_on_self or project.parent(module.first + write.function) != class_id:
                return "code outside its class stores it too, perhaps in other objects"
            if write.is_computed:
                return "computing the value may do something, or the attribute may keep its object alive"
            if not write.is_constant and is_private(attribute.name):
                return "the attribute may be all that keeps its object alive"
        if attribute.field_ids and self._state.is_record(class_id):
            if not project.classes.outside_bases(project.classes.ancestors(class_id)):
                return "the calls that make its objects may pass it, by name or by position"
            return "configuration files may still set it"
        return "it is declared in its class too" if attribute.field_ids else ""

    @cached_property
    def _test_paths(self) -> set[str]:
        return {path for path, module in self._project.modules.items() if module.role is Role.TEST}


def _candidate(project: Project, class_id: int, unread: list[_Unread], obstacle: str) -> Candidate:
    module, holder = project.module_of[class_id], project.site(class_id).symbol
    symbols = [f"{holder}.{attribute.name}" for attribute in unread]
    sites: list[Site] = []
    evidence = []
    for attribute, symbol in zip(unread, symbols, strict=True):
        sites += map(project.site, attribute.field_ids)
        for writer, write in attribute.writes:
            sites.append(Site(writer.path, write.start_line, write.end_line, symbol))
            evidence.append(
                f"{writer.facts.symbol(write.function)} stores {attribute.name} at line {write.start_line}"
            )
        if attribute.is_tested:
            evidence.append(f"only tests read {attribute.name}")
    noun = "attribute"
    if unread[0].field_ids and project.shared(State).is_record(class_id):
        noun = "setting" if project.shared(State).holds_settings(class_id) else "field"
    title = f"Remove {noun} {symbols[0]}, which is never read"
    if len(unread) > 1:
        names = listed([attribute.name for attribute in unread])
        title = f"Remove {noun}s {names} of {holder}, which are never read"
    spec = [DeletionSpec(module.path, leftovers_in(project, module), write_only=tuple(symbols))]
    return Candidate(
        kind=Kind.DEAD_CODE,
        variant=WRITE_ONLY,
        title=title,
        why="It is stored, but no code, string, serialiser or framework convention ever reads it.",
        sites=tuple(sites),
        lines_saved=sum(site.end_line - site.start_line + 1 for site in sites),
        evidence=tuple(evidence),
        strength=min(_strength(project, attribute) for attribute in unread),
        plan=None if obstacle else Plan((module.path,), 0, msgspec.msgpack.encode(spec)),
        declined=obstacle,
    )


def _strength(project: Project, attribute: _Unread) -> float:
    is_hinted = any(
        module.facts.prose.has_keep_hint(write.start_line, write.end_line)
        for module, write in attribute.writes
    )
    if is_hinted or attribute.is_tested or project.any_flagged(attribute.field_ids, Flags.SHIM):
        return _HINTED
    if attribute.field_ids:
        return _FIELD
    if not is_private(attribute.name):
        return _PUBLIC
    return _LITERAL if all(write.is_constant for _, write in attribute.writes) else _PRIVATE
