"""Which cleanups share a branch: one theme and one set of owners, near each other, and not too many."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from sweeper.batch.plan import Cleanup, Group
from sweeper.config.batch import BatchSettings
from sweeper.repo.owners import OwnersOf


def owners(cleanups: Iterable[Cleanup], owners_of: OwnersOf) -> tuple[str, ...]:
    paths = {path for cleanup in cleanups for path in cleanup.patch.paths}
    return tuple(sorted({owner for path in paths for owner in owners_of(path)}))


def group_cleanups(
    cleanups: Iterable[Cleanup], owners_of: OwnersOf, caps: BatchSettings, *, join_small: bool
) -> list[Group]:
    """The best group first, and drafts last."""
    themes = defaultdict(list)
    for cleanup in cleanups:
        themes[cleanup.candidate.kind, _audience(cleanup, owners_of)].append(cleanup)
    groups = [Group(tuple(members)) for theme in themes.values() for members in _fill(theme, caps)]
    if join_small:
        groups = _join_small(groups, owners_of, caps)
    return sorted(
        groups, key=lambda group: (group.is_draft, -sum(cleanup.priority for cleanup in group.cleanups))
    )


def _audience(cleanup: Cleanup, owners_of: OwnersOf) -> tuple[object, ...]:
    """Return who must read a cleanup, and how closely. No branch mixes these."""
    is_doubted_draft = bool(cleanup.waits_for and cleanup.patch.check.verification.doubts)
    return owners([cleanup], owners_of), bool(cleanup.written), bool(cleanup.waits_for), is_doubted_draft


def _join_small(groups: Sequence[Group], owners_of: OwnersOf, caps: BatchSettings) -> list[Group]:
    """Add each group of too few lines to the smallest other that has the same audience, and room."""
    joined: list[Group] = []
    for group in sorted(groups, key=lambda group: -group.lines):
        hosts = [
            host
            for host in joined
            if group.lines < caps.min_lines
            and _audience(host.cleanups[0], owners_of) == _audience(group.cleanups[0], owners_of)
            and _fits([*host.cleanups, *group.cleanups], caps)
        ]
        if hosts:
            host = min(hosts, key=lambda host: host.lines)
            joined[joined.index(host)] = Group(host.cleanups + group.cleanups)
        else:
            joined.append(group)
    return joined


def _fits(members: Sequence[Cleanup], caps: BatchSettings) -> bool:
    return len(members) <= caps.max_proposals and sum(member.lines for member in members) <= caps.max_lines


def _fill(cleanups: Sequence[Cleanup], caps: BatchSettings) -> Iterator[list[Cleanup]]:
    """Split cleanups into batches within the caps, keeping a cluster together if it fits."""
    current: list[Cleanup] = []
    for cluster in _clusters(cleanups):
        if current and not _fits(current + cluster, caps):
            yield current
            current = []
        for cleanup in cluster:
            if current and not _fits([*current, cleanup], caps):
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
