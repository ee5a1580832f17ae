"""Which proposals wait for the jury, and the order of their dockets."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence

from sweeper.jury.docket import Case, build_case, split_docket
from sweeper.jury.workspace import Workspace
from sweeper.repo.snapshot import Snapshot
from sweeper.store.database import Database
from sweeper.store.proposals import Proposal, load_proposals

_OLDEST_EVERY = 5

Docket = list[tuple[Proposal, Case]]


def awaiting_review(db: Database, snapshot: Snapshot, seen_hashes: set[str]) -> list[Proposal]:
    """Best first. `seen_hashes` are of tonight's findings: any other stored finding may be out of date."""
    return [
        proposal
        for proposal in load_proposals(db, ["open"])
        if proposal.ruling is None and not proposal.approved and not _is_proven(proposal)
        if proposal.finding.evidence_hash in seen_hashes
        if any(snapshot.in_scope(site.path) for site in proposal.finding.candidate.sites)
    ]


def _is_proven(proposal: Proposal) -> bool:
    patch = proposal.finding.patch
    return bool(patch and patch.proven and not proposal.needs_ruling)


def by_file(
    proposals: Sequence[Proposal], put_off: Mapping[str, int], authors: Mapping[str, str]
) -> list[list[Proposal]]:
    """What the budget put off goes first, then the best; every fifth turn goes to the longest waiting.

    `put_off` gives the first run that had no room for each proposal.
    """
    files: defaultdict[tuple[str, str | None], list[Proposal]] = defaultdict(list)
    for proposal in sorted(proposals, key=lambda proposal: proposal.id not in put_off):
        files[proposal.finding.candidate.sites[0].path, authors.get(proposal.id)].append(proposal)
    best = deque(files)
    oldest = deque(sorted(files, key=lambda key: min(proposal.first_seen for proposal in files[key])))
    order: list[list[Proposal]] = []
    while files:
        line = oldest if (len(order) + 1) % _OLDEST_EVERY == 0 else best
        if group := files.pop(line.popleft(), None):
            order.append(group)
    return order


def dockets_of(
    proposals: Sequence[Proposal], workspace: Workspace, authors: Mapping[str, str], most: int
) -> Iterator[Docket]:
    cases = (build_case(proposal.finding, workspace, authors.get(proposal.id)) for proposal in proposals)
    waiting = iter(proposals)
    for docket in split_docket(cases, most):
        yield [(next(waiting), case) for case in docket]
