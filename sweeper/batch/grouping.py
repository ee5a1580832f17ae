"""Which cleanups share a branch: one theme and one set of owners, near each other, and not too many."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from sweeper.batch.plan import Cleanup, Group
from sweeper.config.batch import BatchSettings
from sweeper.repo.owners import OwnersOf


def owners(cleanups: Iterable[Cleanup], owners_of: OwnersOf) -> tuple[str, ...]:
    paths = {path for cleanup in cleanups for path in cleanup.patch.paths}
    return tuple(sorted({owner for path in paths for owner in owners_of(path)}))


def group_cleanups(cleanups: Iterable[Cleanup], owners_of: OwnersOf, caps: BatchSettings) -> list[Group]:
    """The best group first."""
    themes = defaultdict(list)
    for cleanup in cleanups:
        themes[cleanup.candidate.kind, bool(cleanup.written), owners([cleanup], owners_of)].append(cleanup)
    groups = [Group(tuple(members)) for theme in themes.values() for members in _fill(theme, caps)]
    return sorted(groups, key=lambda group: -sum(cleanup.priority for cleanup in group.cleanups))


def _fill(cleanups: Sequence[Cleanup], caps: BatchSettings) -> Iterator[list[Cleanup]]:
    """Split cleanups into batches within the caps, keeping a cluster together if it fits."""

    def fits(members: Sequence[Cleanup]) -> bool:
        return (
            len(members) <= caps.max_proposals and sum(member.lines for member in members) <= caps.max_lines
        )

    current: list[Cleanup] = []
    for cluster in _clusters(cleanups):
        if current and not fits(current + cluster):
            yield current
            current = []
        for cleanup in cluster:
            if current and not fits([*current, cleanup]):
                yield current
                current = []
            current.append(cleanup)
    yield current


def _clusters(cleanups: Sequence[Cleanup]) -> Iterator[list[Cleanup]]:
    """Group cleanups that edit the same files, in path order. On separate branches they might conflict."""
    ordered = sorted(cleanups, key=lambda cleanup: (cleanup.candidate.sites[0], cleanup.id))
    editing = defaultdict(list)
    for cleanup in ordered:
        for path in cleanup.patch.paths:
            editing[path].append(cleanup)
    placed: set[Cleanup] = set()
    for first in ordered:
        if first in placed:
            continue
        cluster = [first]
        placed.add(first)
        for member in cluster:
            for path in member.patch.paths:
                linked = [other for other in editing.pop(path, ()) if other not in placed]
                placed.update(linked)
                cluster += linked
        yield cluster
