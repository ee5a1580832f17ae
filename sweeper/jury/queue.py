"""Which proposals wait for the jury, who must hear each, and the order of their dockets."""

import heapq
from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from sweeper.jury.alike import Entry, alike_groups, entries_for
from sweeper.jury.docket import can_show
from sweeper.jury.doubts import can_be_answered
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
_WEAK = 0.5
# The patch may ship as it is, or no ruling could ship it.
_NEEDS_NO_HEARING = (None, "dismissal", "closed-pr", "unverified")

Docket = list[Entry]


class Queue:
    def __init__(
        self, db: Database, survey: Survey, workspace: Workspace, tried: Collection[str] = ()
    ) -> None:
        waiting = [proposal for proposal in _awaiting_review(db, survey) if proposal.id not in tried]
        self.proposals = [proposal for proposal in waiting if can_show(proposal.finding, workspace)]
        self.withheld = [proposal for proposal in waiting if not can_show(proposal.finding, workspace)]
        """Those that touch a file that no model may see."""
        self._authors = load_authors(db)
        # What jurors raised is already paid for, and would otherwise wait behind every stronger finding.
        self._first = load_put_off(db) | self._authors.keys()
        self._workspace = workspace
        self._settings = survey.settings.jury

    def dockets(self, roster: Roster) -> Iterator[Docket]:
        """Yield the dockets, built only when asked for, as a small budget reaches few of them.

        Cases share a docket if the same jurors hear them. The next docket holds the best that is left.
        """
        in_order = [
            proposal for file in by_file(self.proposals, self._first, self._authors) for proposal in file
        ]
        place = {proposal.id: index for index, proposal in enumerate(in_order)}
        by_panel = defaultdict(list)
        for group in alike_groups(in_order):
            first = group[0]
            authors = self._authors.get(first.id)
            by_panel[authors, authors and first.check_passed, self._one_juror_suffices(first, roster)].append(
                group
            )
        lines = (self._packed(groups, roster) for groups in by_panel.values())
        return heapq.merge(*lines, key=lambda docket: place[docket[0].proposals[0].id])

    def _packed(self, groups: Sequence[list[Proposal]], roster: Roster) -> Iterator[Docket]:
        """Pack cases for the roomiest seat. One that takes less gets a docket in several calls.

        Files share a docket as far as that leaves enough calls to keep the providers busy.
        """
        most = self._settings.docket_size
        spread = len(self.proposals) // (_DOCKETS_PER_SLOT * self._settings.concurrency)

        def fits(docket: Docket) -> bool:
            cases = [entry.case for entry in docket]
            shares_freely = cases[0].authors or len({case.path for case in cases}) == 1
            return len(cases) <= (most if shares_freely else min(most, spread)) and any(
                fit_together(cases, [member]) for member in roster.readers
            )

        entries = (
            self._with_screening(entry, roster)
            for group in groups
            for entry in entries_for(group, self._workspace, self._authors.get(group[0].id))
        )
        return packed(entries, fits)

    def _with_screening(self, entry: Entry, roster: Roster) -> Entry:
        is_weak = all(proposal.finding.candidate.strength < _WEAK for proposal in entry.proposals)
        case = replace(
            entry.case,
            one_no_decides=self._settings.screening and is_weak,
            one_juror_suffices=self._one_juror_suffices(entry.proposals[0], roster),
        )
        return entry._replace(case=case)

    def _one_juror_suffices(self, proposal: Proposal, roster: Roster) -> bool:
        """Whether no ruling could ship the proposal, so that a person or a whole panel would still look."""
        patch = proposal.finding.patch
        verification = patch.check.verification if patch and patch.check.passed else None
        may_ship = verification is not None and (
            not verification.doubts or can_be_answered(verification, self._workspace)
        )
        has_seats = roster.judge is not None and len(roster.jurors) > 1
        return self._settings.screening and has_seats and not may_ship and proposal.id not in self._authors


def by_claim(docket: Docket) -> Docket:
    """Order a docket as it is written: cases with one claim stand together, under it."""
    return sorted(docket, key=lambda entry: entry.case.claim)


def by_file(
    proposals: Sequence[Proposal], first: Collection[str], authors: Mapping[str, frozenset[str]]
) -> list[list[Proposal]]:
    """Group proposals by file: those in `first`, then the best. Every fifth turn goes to the oldest."""
    files: defaultdict[tuple[str, frozenset[str] | None], list[Proposal]] = defaultdict(list)
    for proposal in sorted(proposals, key=lambda proposal: proposal.id not in first):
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
