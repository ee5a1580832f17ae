"""The branches that exist before a run, and which of them it may rebuild."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from sweeper.batch import refs
from sweeper.batch.pulls import Pulls
from sweeper.store.batches import pull_states
from sweeper.store.database import Database


@dataclass(frozen=True)
class ExistingBranch:
    """A branch that must not be deleted as stale: it has an open pull request, or a person is using it."""

    ids: frozenset[str]
    hold: str | None
    """Why it is left alone, or None if it is rebuilt."""


def existing_branches(
    root: Path, head: str, local: Mapping[str, refs.LocalBranch], db: Database, pulls: Pulls | None
) -> dict[str, ExistingBranch]:
    """Return the held local branches and those with open pull requests, each with its ids and hold."""
    existing: dict[str, ExistingBranch] = {}

    def add(name: str, ids: list[str], hold: str | None) -> None:
        before = existing.get(name, ExistingBranch(frozenset(), None))
        existing[name] = ExistingBranch(before.ids.union(ids), before.hold or hold)

    for name, branch in local.items():
        if branch.hold:
            add(name, refs.proposals_on(root, head, branch.tip), branch.hold)
    if pulls is None:
        for state in pull_states(db).values():
            if state.state == "open":
                add(state.branch, [state.proposal_id], "has an open pull request")
        return existing
    remote = pulls.remote
    for name, pull in sorted(pulls.open.items(), key=lambda item: item[1].number):
        ids, hold = pulls.proposals_of(pull), None
        if name not in remote.tips or not refs.is_ours(root, remote.tips[name]):
            hold = "has a person's commits on the forge"
        elif pull.base != remote.base:
            hold = f"has a pull request into {pull.base}"
        elif remote.is_ahead:
            hold = f"is not rebuilt while HEAD is behind the forge's {remote.base}"
        # Without ids it is a person's own pull request, which happens to be named like ours.
        add(name, ids, hold if ids else "has a person's pull request")
    return existing
