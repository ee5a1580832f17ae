"""Proposals that make the same change to the same code in several places, and so get one vote."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from sweeper.jury.docket import Case, build_case
from sweeper.jury.listing.places import Places
from sweeper.jury.prompts import read_prompt
from sweeper.jury.workspace import Workspace
from sweeper.store.proposals import Proposal
from sweeper_analyzers.candidates import Kind


class Entry(NamedTuple):
    """One case of a docket, and the proposals that its ruling holds for."""

    proposals: tuple[Proposal, ...]
    case: Case


def alike_groups(proposals: Iterable[Proposal]) -> list[list[Proposal]]:
    """Group proposals by their kind, code and edits, in the order of each group's first."""
    groups: defaultdict[Hashable, list[Proposal]] = defaultdict(list)
    for proposal in proposals:
        groups[_likeness(proposal)].append(proposal)
    return list(groups.values())


def entries_for(
    group: Sequence[Proposal], workspace: Workspace, authors: frozenset[str] | None
) -> Iterator[Entry]:
    """Yield a case for each of a group's listings that differ in more than their place.

    A comment above a site may set it apart. The case names every place, with its class and bases.
    """
    by_listing = defaultdict(list)
    for proposal in group:
        case = build_case(proposal.finding, workspace, authors)
        by_listing[case.claim, *re.findall(r"(?m)^[-+ *~<>].*", case.exhibits)].append((proposal, case))
    for (first, case), *rest in by_listing.values():
        others = [proposal for proposal, _ in rest]
        if others:
            places = Places(workspace)
            sites = [places.of_site(site) for other in others for site in other.finding.candidate.sites]
            case = case.noting(f"{read_prompt('alike')} {'; '.join(sites)}")
        yield Entry((first, *others), case)


def _likeness(proposal: Proposal) -> Hashable:
    finding = proposal.finding
    candidate, patch = finding.candidate, finding.patch
    # A doubt is about its own place, and needs its own answer.
    if candidate.kind == Kind.SEMANTIC or (patch and patch.check.verification.doubts):
        return proposal.id
    edits = patch and [
        line.strip() for line in re.findall(r"(?m)^(?!--- |\+\+\+ )[-+][ \t]*\S.*", patch.diff)
    ]
    return candidate.kind, candidate.variant, finding.site_hashes, proposal.check_passed, tuple(edits or ())
