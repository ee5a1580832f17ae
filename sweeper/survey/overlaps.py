"""Settles overlaps between proposals, so that code which goes whole is not also proposed piece by piece."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from sweeper.kinds import is_consolidation
from sweeper_analyzers.candidates import Candidate, Site


def without_overlaps(candidates: Sequence[Candidate]) -> Iterator[Candidate]:
    """Drop each candidate that a larger removal makes needless. One that it only meets loses its patch."""
    removals: defaultdict[str, list[tuple[Site, Candidate]]] = defaultdict(list)
    for candidate in candidates:
        for span in candidate.removed:
            removals[span.path].append((span, candidate))

    def remover(site: Site, candidate: Candidate) -> Candidate | None:
        for span, other in removals.get(site.path, ()):
            # Two removals may both take a helper along, and must not hide each other.
            if span.holds(site) and (not candidate.removed or other.lines_saved > candidate.lines_saved):
                return other
        return None

    for candidate in candidates:
        removers = [other for site in candidate.sites if (other := remover(site, candidate))]
        sites_left = len(candidate.sites) - len(removers)
        if not removers:
            yield candidate
        elif sites_left > is_consolidation(candidate):
            declined = f"part of it goes with another proposal, which comes first: {removers[0].title}"
            yield replace(candidate, plan=None, declined=declined)
