"""Private attributes of instances that are stored and never read."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

import msgspec

from sweeper_analyzers.candidates import Candidate, Kind, Plan, Site
from sweeper_analyzers.dead_code.groups import Unused
from sweeper_analyzers.dead_code.intent import intent_to_keep_member
from sweeper_analyzers.dead_code.liveness import Life
from sweeper_analyzers.facts import Write
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.rewriting.deletion_spec import WRITE_ONLY, DeletionSpec
from sweeper_analyzers.semantic.classes import RemoveAttribute
from sweeper_analyzers.semantic.orphans import leftovers_in


def find_write_only(project: Project) -> Iterator[Candidate]:
    """Yield a candidate for each private attribute that is stored on self and never read."""
    life = project.shared(Unused).liveness.life
    by_attribute: defaultdict[tuple[int, str], list[Write]] = defaultdict(list)
    for module in project.reportable_modules():
        for write in module.facts.unread_writes:
            by_attribute[project.parent(module.first + write.function), write.attribute].append(write)
    unread = [key for key in by_attribute if life[key[0]] == Life.LIVE and not _may_be_read(project, *key)]
    names = {name for _, name in unread}
    takers = defaultdict(set)
    for module in project.modules.values() if names else ():
        for name in names.intersection(chain(*(user.own_attributes for user in module.facts.definitions))):
            takers[name].add(module)
    for class_id, name in unread:
        module, writes = project.module_of[class_id], by_attribute[class_id, name]
        are_live = all(life[module.first + write.function] != Life.DEAD for write in writes)
        if takers[name] == {module} and are_live:
            yield _attribute_candidate(project, class_id, writes)


def _may_be_read(project: Project, class_id: int, name: str) -> bool:
    """Whether an attribute may be read other than from self, or is kept on purpose."""
    reason = RemoveAttribute(class_id, name).blocked_by(project)
    return bool(reason or intent_to_keep_member(project, project.attribute(class_id, name), class_id))


def _attribute_candidate(project: Project, class_id: int, writes: list[Write]) -> Candidate:
    module = project.module_of[class_id]
    symbol = f"{module.symbol(class_id)}.{writes[0].attribute}"
    is_safe = all(write.is_constant for write in writes)
    prose = module.facts.prose
    has_keep_hint = any(prose.has_keep_hint(write.start_line, write.end_line) for write in writes)
    spec = msgspec.msgpack.encode(
        [DeletionSpec(module.path, leftovers_in(project, module), write_only=symbol)]
    )
    return Candidate(
        kind=Kind.DEAD_CODE,
        variant=WRITE_ONLY,
        title=f"Remove attribute {symbol}, which is never read",
        why="It is stored, but no code, string or framework convention ever reads it.",
        sites=tuple(Site(module.path, write.start_line, write.end_line, symbol) for write in writes),
        lines_saved=sum(write.end_line - write.start_line + 1 for write in writes),
        evidence=tuple(
            f"{module.facts.symbol(write.function)} stores it at line {write.start_line}" for write in writes
        ),
        strength=0.3 if has_keep_hint else 0.85 if is_safe else 0.65,
        plan=Plan((module.path,), 0, spec) if is_safe else None,
        declined="" if is_safe else "the attribute may be all that keeps its object alive",
    )
