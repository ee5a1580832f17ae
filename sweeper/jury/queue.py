"""Which proposals wait for the jury, and the order of their dockets."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Mapping, Sequence

from sweeper.jury.docket import Case, build_case, can_show, fit_together
from sweeper.jury.workspace import Workspace
from sweeper.store.database import Database
from sweeper.store.jury import load_authors, load_put_off, load_upheld_ideas
from sweeper.store.proposals import Proposal, load_proposals
from sweeper.survey import Survey
from sweeper_analyzers.candidates import Kind

_OLDEST_EVERY = 5
_DOCKETS_PER_SLOT = 4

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

    def dockets(self) -> Iterator[Docket]:
        """Built only when asked for, as a small budget reaches few of them.

        The instructions outweigh a file's one or two proposals, so in a long queue small dockets share a
        call, as far as that leaves enough calls to keep the providers busy.
        """
        spread = len(self.proposals) // (_DOCKETS_PER_SLOT * self._settings.concurrency)
        most = min(spread, self._settings.docket_size)
        joined: Docket = []
        for docket in self._dockets_by_file():
            if joined and not fit_together([case for _, case in joined + docket], most):
                yield joined
                joined = []
            joined += docket
        if joined:
            yield joined

    def _dockets_by_file(self) -> Iterator[Docket]:
        for proposals in by_file(self.proposals, self._put_off, self._authors):
            docket: Docket = []
            for proposal in proposals:
                case = build_case(proposal.finding, self._workspace, self._authors.get(proposal.id))
                if docket and not fit_together(
                    [*(each for _, each in docket), case], self._settings.docket_size
                ):
                    yield docket
                    docket = []
                docket.append((proposal, case))
            yield docket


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

    upheld_ideas = load_upheld_ideas(db)

    def needs_hearing(proposal: Proposal) -> bool:
        if proposal.ruling is None:
            return proposal.status == "open"
        patch = proposal.finding.patch
        return proposal.id in upheld_ideas and bool(patch and patch.check.passed and patch.model is None)

    return [
        proposal
        for proposal in load_proposals(db, ["open", "ready"])
        if needs_hearing(proposal) and not proposal.approved and is_current(proposal)
    ]
