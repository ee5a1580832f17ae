"""Telling which known proposal a finding is, and naming the ones that are new."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from hashlib import blake2b
from typing import NamedTuple

from sweeper.kinds import analyzer_of, merges_sites
from sweeper.records import Finding

# Past this many proposals with one body, the body identifies none of them.
_MOST_NAMESAKES = 20


class Mark(NamedTuple):
    """A site without its line numbers."""

    path: str
    symbol: str
    body: str


class Shape(NamedTuple):
    kind: str
    marks: tuple[Mark, ...]
    live: bool = True
    sketches: tuple[str, ...] = ()
    """For a proposal that only the decisions file knows, the encoded sketch of each site."""


def lineage(kind: str) -> str:
    """Return the kind under which a proposal is recognised: an unused public name counts as dead code."""
    return str(analyzer_of(kind).same_proposal_as or kind)


def shape_of(finding: Finding) -> Shape:
    sites = zip(finding.candidate.sites, finding.site_hashes, strict=True)
    marks = tuple(Mark(site.path, site.symbol, body) for site, body in sites)
    return Shape(lineage(finding.candidate.kind), marks)


def match(
    found: Mapping[int, Shape], known: Mapping[str, Shape], may_move: Callable[[str, str, str], bool]
) -> dict[int, str]:
    """Pair findings with known proposals one to one, the most alike first. Ties go in the order given.

    `may_move(kind, old_path, new_path)` says whether the same text in another file can be the same site.
    """
    if not found:
        return {}
    by_place: dict[tuple[str, str, str], set[str]] = defaultdict(set)
    by_body: dict[tuple[str, str], set[str]] = defaultdict(set)
    for known_id, shape in known.items():
        for mark in shape.marks:
            by_place[shape.kind, mark.path, mark.symbol].add(known_id)
            by_body[shape.kind, mark.body].add(known_id)

    order = {known_id: position for position, known_id in enumerate(known)}
    pairs = []
    for index, shape in found.items():
        rivals: set[str] = set()
        for mark in shape.marks:
            rivals.update(by_place.get((shape.kind, mark.path, mark.symbol), ()))
            if len(same_body := by_body.get((shape.kind, mark.body), ())) <= _MOST_NAMESAKES:
                rivals.update(same_body)
        for known_id in rivals:
            if likeness := _likeness(known[known_id], shape, may_move):
                pairs.append((-likeness, not known[known_id].live, index, order[known_id], known_id))

    matched: dict[int, str] = {}
    taken: set[str] = set()
    for _, _, index, _, known_id in sorted(pairs):
        if index not in matched and known_id not in taken:
            matched[index] = known_id
            taken.add(known_id)
    return matched


def _likeness(old: Shape, new: Shape, may_move: Callable[[str, str, str], bool]) -> float:
    """Score from 0, for another proposal, to 1 for the same sites with the same text."""
    before, after = Counter(old.marks), Counter(new.marks)
    unchanged = (before & after).total()
    before, after = before - after, after - before

    places = [Counter(mark[:2] for mark in side.elements()) for side in (before, after)]
    edited_places = places[0] & places[1]
    edited = edited_places.total()

    left_from: dict[str, list[str]] = defaultdict(list)
    for mark in before.elements():
        if mark[:2] not in edited_places:
            left_from[mark.body].append(mark.path)
    moved = 0
    for mark in after.elements():
        paths = left_from.get(mark.body)
        if paths and mark[:2] not in edited_places:
            path = paths.pop()
            moved += path == mark.path or may_move(new.kind, path, mark.path)

    if not unchanged and not moved:
        # Only names are left to go by: one rewritten function does not make a group the same group,
        # and a block that turns up where another once was is not that block.
        too_few = merges_sites(new.kind) and edited < min(2, len(old.marks), len(new.marks))
        if too_few or (analyzer_of(new.kind).anonymous_sites and not old.live):
            return 0
    return (unchanged + 0.7 * edited + 0.6 * moved) / max(len(old.marks), len(new.marks))


def mint(found: Mapping[int, Shape], taken: Container[str]) -> dict[int, str]:
    """Make ids that depend on the findings alone, so that every fresh database gives the same ones."""
    places = {index: (s.kind, sorted(mark[:2] for mark in s.marks)) for index, s in found.items()}
    sharing = Counter(map(repr, places.values()))
    minted: dict[str, int] = {}
    for index, shape in found.items():
        seed = repr(places[index])
        if analyzer_of(shape.kind).anonymous_sites or sharing[seed] > 1:
            seed += repr(sorted(mark.body for mark in shape.marks))
        while (new_id := blake2b(seed.encode(), digest_size=5).hexdigest()) in taken or new_id in minted:
            seed += "+"
        minted[new_id] = index
    return {index: new_id for new_id, index in minted.items()}


def moved_by(renames: Mapping[str, str], marks: Iterable[Sequence[str]]) -> tuple[Mark, ...]:
    return tuple(Mark(renames.get(path, path), symbol, body) for path, symbol, body in marks)
