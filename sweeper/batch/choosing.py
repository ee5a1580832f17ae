"""Which cleanups a run attempts, on which branches, and who wins when two compete."""

from collections.abc import Collection, Mapping, Sequence
from datetime import timedelta
from typing import Any

from sweeper.batch.existing_branches import ExistingBranch
from sweeper.batch.grouping import group_cleanups, owners
from sweeper.batch.plan import Cause, Cleanup, Group, Omission
from sweeper.batch.selection import awaits_a_yes
from sweeper.config.batch import BatchSettings
from sweeper.repo.owners import OwnersOf
from sweeper.store.proposals import Proposal
from sweeper.store.runs import now

_LONGEST_WAIT = timedelta(days=7)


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
    *,
    join_small: bool,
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
    return group_cleanups(free, owners_of, caps, join_small=join_small), waiting


def worth_a_pull_request(
    groups: Sequence[Group], proposals: Sequence[Proposal], owners_of: OwnersOf, caps: BatchSettings
) -> tuple[list[Group], list[Omission]]:
    """Put off, for a week at most, each group of too few lines that a patch would join once approved."""
    coming = {
        (proposal.finding.candidate.kind, tuple(proposal.owners))
        for proposal in proposals
        if proposal.status == "open" and awaits_a_yes(proposal)
    }
    recent = {proposal.id for proposal in proposals if now() - proposal.first_seen < _LONGEST_WAIT}
    chosen, waiting = [], []
    for group in groups:
        is_small = group.lines < caps.min_lines and len(group.cleanups) < caps.max_proposals
        can_grow = not group.is_draft and any(
            (cleanup.candidate.kind, owners([cleanup], owners_of)) in coming for cleanup in group.cleanups
        )
        if is_small and can_grow and all(cleanup.id in recent for cleanup in group.cleanups):
            detail = "it is too small for a pull request, and patches that await approval can join it"
            waiting += [Omission.of(cleanup, Cause.SMALL, detail) for cleanup in group.cleanups]
        else:
            chosen.append(group)
    return chosen, waiting


def within_cap(groups: Sequence[Group], limit: int) -> tuple[list[Group], list[Omission]]:
    left_out = (cleanup for group in groups[limit:] for cleanup in group.cleanups)
    waiting = [Omission.of(cleanup, Cause.CAP, "better branches filled the cap") for cleanup in left_out]
    return list(groups[:limit]), waiting


def by_precedence(groups: Sequence[Group]) -> list[Cleanup]:
    """Held branches come first and drafts last. Then what is on a branch wins, then what saves more lines."""
    placed = [(group, cleanup) for group in groups for cleanup in group.cleanups]

    def precedence(entry: tuple[Group, Cleanup]) -> tuple[Any, ...]:
        group, cleanup = entry
        return (
            not group.held,
            group.is_draft,
            not group.name,
            -cleanup.lines,
            cleanup.candidate.sites,
            cleanup.id,
        )

    return [cleanup for _, cleanup in sorted(placed, key=precedence)]
