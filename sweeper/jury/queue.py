"""Which proposals wait for the jury, and the order of their dockets."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Mapping, Sequence

from sweeper.jury.docket import Case, build_case, can_show, split_docket
from sweeper.jury.workspace import Workspace
from sweeper.store.database import Database
from sweeper.store.jury import load_authors, load_put_off
from sweeper.store.proposals import Proposal, load_proposals
from sweeper.survey import Survey
from sweeper_analyzers.candidates import Kind

_OLDEST_EVERY = 5

Docket = list[tuple[Proposal, Case]]


class Queue:
    def __init__(
        self, db: Database, survey: Survey, workspace: Workspace, tried: Collection[str] = ()
    ) -> None:
        waiting = [proposal for proposal in _awaiting_review(db, survey) if proposal.id not in tried]
        self.proposals = [proposal for proposal in waiting if can_show(proposal.finding, workspace)]
        self.withheld = [proposal for proposal in waiting if not can_show(proposal.finding, workspace)]
        """Those with a site in a file that no model may see."""
        self._authors = load_authors(db)
        self._put_off = load_put_off(db)
        self._workspace = workspace
        self._docket_size = survey.settings.jury.docket_size

    def dockets(self) -> Iterator[Docket]:
        """Built only when asked for, as a small budget reaches few of them."""
        for proposals in by_file(self.proposals, self._put_off, self._authors):
            cases = (
                build_case(each.finding, self._workspace, self._authors.get(each.id)) for each in proposals
            )
            owners = iter(proposals)
            for docket in split_docket(cases, self._docket_size):
                yield [(next(owners), case) for case in docket]


def by_file(
    proposals: Sequence[Proposal], put_off: Collection[str], authors: Mapping[str, str]
) -> list[list[Proposal]]:
    """What the budget put off goes first, then the best; every fifth turn goes to the oldest."""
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


def _awaiting_review(db: Database, survey: Survey) -> list[Proposal]:
    snapshot = survey.snapshot
    found = {site for finding in survey.analysis.findings for site in finding.candidate.sites}
    skipped = {file.path for file in (*snapshot.skipped, *survey.analysis.skipped)}

    def is_current(proposal: Proposal) -> bool:
        """One that this sweep neither saw nor closed may point at lines that have moved."""
        candidate = proposal.finding.candidate
        if candidate.kind == Kind.SEMANTIC:
            return all(snapshot.in_scope(site.path) and site.path not in skipped for site in candidate.sites)
        return found.issuperset(candidate.sites)

    return [
        proposal
        for proposal in load_proposals(db, ["open"])
        if proposal.ruling is None and not proposal.approved and is_current(proposal)
    ]
