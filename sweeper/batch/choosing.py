"""Which cleanups a run attempts, on which branches, and who wins when two compete."""

from collections.abc import Collection, Mapping, Sequence

from sweeper.batch.existing_branches import ExistingBranch
from sweeper.batch.grouping import group_cleanups
from sweeper.batch.plan import Cause, Cleanup, Group, Omission
from sweeper.config.batch import BatchSettings
from sweeper.repo.owners import OwnersOf


def existing_groups(
    existing: Mapping[str, ExistingBranch], cleanups: Mapping[str, Cleanup], shippable: Collection[str]
) -> list[Group]:
    """Return a group for each existing branch. Held ones come first, as the others must give way to them."""
    groups, left = [], dict(cleanups)
    for name, branch in sorted(existing.items(), key=lambda item: not item[1].hold):
        ids = [
            proposal_id
            for proposal_id in sorted(branch.ids)
            if proposal_id in left and (branch.hold or proposal_id in shippable)
        ]
        if ids:
            groups.append(Group(tuple(map(left.pop, ids)), name, held=bool(branch.hold)))
    return groups


def new_groups(
    cleanups: Sequence[Cleanup],
    busy: Mapping[str, str],
    owners_of: OwnersOf,
    caps: BatchSettings,
    limit: int | None,
) -> tuple[list[Group], list[Omission]]:
    """Group cleanups for new branches, and return the groups and what must wait.

    `busy` gives the files that no new branch may edit, and why.
    """
    free, waiting = [], []
    for cleanup in cleanups:
        if path := next((path for path in cleanup.patch.paths if path in busy), None):
            waiting.append(Omission.of(cleanup, Cause.HELD, f"{path} {busy[path]}"))
        else:
            free.append(cleanup)
    groups = group_cleanups(free, owners_of, caps)
    chosen = groups[:limit]
    for group in groups[len(chosen) :]:
        waiting += [
            Omission.of(cleanup, Cause.CAP, "better branches filled the cap") for cleanup in group.cleanups
        ]
    return chosen, waiting


def by_precedence(groups: Sequence[Group]) -> list[Cleanup]:
    """What is already on a branch comes first, and then whatever saves more lines."""
    ranked = [(not group.held, not group.name, cleanup) for group in groups for cleanup in group.cleanups]
    ranked.sort(
        key=lambda entry: (entry[0], entry[1], -entry[2].lines, entry[2].candidate.sites, entry[2].id)
    )
    return [cleanup for _, _, cleanup in ranked]
