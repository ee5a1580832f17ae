"""Which proposals wait for the jury, and the order of their dockets."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Mapping, Sequence

from sweeper.jury.docket import Case, build_case, can_show
from sweeper.jury.packing import fit_together, packed
from sweeper.jury.roster import Roster
from sweeper.jury.workspace import Workspace
from sweeper.store.database import Database
from sweeper.store.jury import load_authors, load_put_off
from sweeper.store.proposals import Proposal, load_proposals
from sweeper.survey import Survey
from sweeper_analyzers.candidates import Candidate, Kind

_OLDEST_EVERY = 5
_DOCKETS_PER_SLOT = 3
# The patch may ship as it is, or no ruling could ship it.
_NEEDS_NO_HEARING = (None, "dismissal", "closed-pr", "unverified")

Docket = list[tuple[Proposal, Case]]


class Queue:
    def __init__(
        self, db: Database, survey: Survey, workspace: Workspace, tried: Collection[str] = ()
    ) -> None:
        waiting = [proposal for proposal in _awaiting_review(db, survey) if proposal.id not in tried]
        self.proposals = [proposal for proposal in waiting if can_show(proposal.finding, workspace)]
        self.withheld = [proposal for proposal in waiting if not can_show(proposal.finding, workspace)]
        """Those that touch a file that no model may see."""
        self._authors = load_authors(db)
        self._put_off = load_put_off(db)
        self._workspace = workspace
        self._settings = survey.settings.jury

    def dockets(self, roster: Roster) -> Iterator[Docket]:
        """Yield the dockets, built only when asked for, as a small budget reaches few of them.

        Files share a docket as far as that leaves enough calls to keep the providers busy.
        """
        most = self._settings.docket_size
        spread = len(self.proposals) // (_DOCKETS_PER_SLOT * self._settings.concurrency)

        def fits(docket: Docket) -> bool:
            cases = [case for _, case in docket]
            is_shared = len({case.path for case in cases}) > 1
            return (
                len(cases) <= (min(most, spread) if is_shared else most)
                and len({case.authors for case in cases}) == 1
                and fit_together(cases, roster.readers)
            )

        entries = (
            (proposal, build_case(proposal.finding, self._workspace, self._authors.get(proposal.id)))
            for proposals in by_file(self.proposals, self._put_off, self._authors)
            for proposal in proposals
        )
        return packed(entries, fits)


def by_claim(docket: Docket) -> Docket:
    """Order a docket as it is written: cases with one claim stand together, under it."""
    return sorted(docket, key=lambda entry: entry[1].claim)


def by_file(
    proposals: Sequence[Proposal], put_off: Collection[str], authors: Mapping[str, frozenset[str]]
) -> list[list[Proposal]]:
    """What the budget put off goes first, then the best; every fifth turn goes to the oldest."""
    files: defaultdict[tuple[str, frozenset[str] | None], list[Proposal]] = defaultdict(list)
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


def current_proposals(db: Database, survey: Survey, statuses: Collection[str]) -> list[Proposal]:
    """Load the proposals, without those that this sweep neither saw nor closed.

    Their lines may have moved.
    """
    snapshot = survey.snapshot
    found = {site for finding in survey.analysis.findings for site in finding.candidate.sites}
    skipped = {file.path for file in (*snapshot.skipped, *survey.analysis.skipped)}

    def is_current(candidate: Candidate) -> bool:
        if candidate.kind == Kind.SEMANTIC:
            return all(snapshot.in_scope(site.path) and site.path not in skipped for site in candidate.sites)
        return found.issuperset(candidate.sites)

    return [proposal for proposal in load_proposals(db, statuses) if is_current(proposal.finding.candidate)]


def _awaiting_review(db: Database, survey: Survey) -> list[Proposal]:
    return [
        proposal
        for proposal in current_proposals(db, survey, ["open", "in_pr"])
        if proposal.ruling is None and not proposal.approved and proposal.held_by not in _NEEDS_NO_HEARING
    ]
