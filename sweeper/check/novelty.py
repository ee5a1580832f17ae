"""Which sites of today's findings a change brought. Old debt stays old when it moves, splits or shrinks."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cache, cached_property

from msgspec import Struct
from rapidfuzz.distance import Indel

from sweeper.kinds import merges_sites
from sweeper.records import Finding
from sweeper.repo.snapshot import Snapshot
from sweeper.store.likeness import Shingle, shingles_of, tokens_of
from sweeper.store.moves import Trace, defines, follow, traces_of
from sweeper_analyzers.candidates import Candidate, Site

_MOSTLY = 0.6
_MOST_ORIGINALS_COMPARED = 50


class NewSite(Struct, frozen=True):
    site: Site
    is_written: bool
    """The change wrote this code. Otherwise it only made it needless, as by removing its last caller."""
    original: Site | None = None
    """For a copy, the site that it is most like, and an old one if there is any."""
    likeness: float = 0.0
    """The share of its tokens that a copy has in common with its original."""


class NewDebt(Struct, frozen=True):
    finding: Finding
    sites: tuple[NewSite, ...]


class Change:
    """The Python files that differ between an earlier state and a snapshot."""

    def __init__(self, before: Mapping[str, str | None], snapshot: Snapshot) -> None:
        """`before` has the earlier text of each file that differs, and None for one that is new."""
        self.before = before
        self.snapshot = snapshot
        self._lines = cache(lambda path: snapshot.text(path).split("\n"))
        self._added_lines = cache(self._find_added_lines)

    def code(self, site: Site) -> str:
        return "\n".join(self._lines(site.path)[site.start_line - 1 : site.end_line])

    def is_new_file(self, path: str) -> bool:
        return path in self.before and self.before[path] is None

    def share_added(self, site: Site) -> float:
        """Return the share of a site's lines that a diff shows as added."""
        if site.path not in self.before:
            return 0
        lines = self._lines(site.path)
        filled = [
            at for at in range(site.start_line - 1, min(site.end_line, len(lines))) if lines[at].strip()
        ]
        return len(self._added_lines(site.path).intersection(filled)) / max(1, len(filled))

    @cached_property
    def surplus(self) -> Counter[Shingle]:
        """How many more times each shingle occurs than before. Code that only moved cancels out."""
        counts: Counter[Shingle] = Counter()
        for path, text in self.before.items():
            counts.update(shingles_of(self.snapshot.read(path) or ""))
            counts.subtract(shingles_of(text or ""))
        return +counts

    def _find_added_lines(self, path: str) -> set[int]:
        old = [line.strip() for line in (self.before[path] or "").split("\n")]
        new = [line.strip() for line in self._lines(path)]
        return {edit.dest_pos for edit in Indel.editops(old, new) if edit.tag == "insert"}


def new_debt(
    findings: Sequence[Finding],
    change: Change,
    earlier: Callable[[], Sequence[Trace]],
    matters: Callable[[NewDebt], bool] = lambda debt: True,
) -> list[NewDebt]:
    """Return the findings that have a new site and that matter.

    A copy is new if the change added its text, which the diff shows. Any other site is new if it was no
    finding before. `earlier` gives the sites of those findings, and is called only if one could matter.
    """
    copies = (finding for finding in findings if merges_sites(finding.candidate.kind))
    debts = [NewDebt(finding, tuple(_new_copies(finding.candidate, change))) for finding in copies]
    others = [finding for finding in findings if not merges_sites(finding.candidate.kind)]
    if any(matters(_with_sites(finding, finding.candidate.sites, change)) for finding in others):
        traces = traces_of(others, change.snapshot.text)
        new = _new_traces(earlier(), [trace for own in traces for trace in own], change)
        for finding, own in zip(others, traces, strict=True):
            sites = [site for site, trace in zip(finding.candidate.sites, own, strict=True) if trace in new]
            debts.append(_with_sites(finding, sites, change))
    wanted = (debt for debt in debts if debt.sites and matters(debt))
    return sorted(wanted, key=lambda debt: (debt.sites[0].site, debt.finding.candidate.kind))


def _with_sites(finding: Finding, sites: Sequence[Site], change: Change) -> NewDebt:
    return NewDebt(finding, tuple(NewSite(site, change.share_added(site) >= _MOSTLY) for site in sites))


def _new_copies(candidate: Candidate, change: Change) -> Iterator[NewSite]:
    """Yield the sites whose text the repository now holds once more than it did, each with its original."""
    added = [site for site in candidate.sites if change.share_added(site) >= _MOSTLY]
    if not added:
        return
    earlier_text = "\n".join(filter(None, change.before.values()))

    def is_old_name(site: Site) -> bool:
        return defines(earlier_text, site.symbol.rpartition(".")[2])

    fresh = []
    used: Counter[Shingle] = Counter()
    # When one copy moves and another is pasted, the surplus goes to the likelier paste.
    for site in sorted(added, key=lambda site: (is_old_name(site), -site.start_line)):
        own = Counter(shingles_of(change.code(site)))
        spare = own & Counter({shingle: change.surplus[shingle] - used[shingle] for shingle in own})
        if spare.total() >= _MOSTLY * own.total():
            fresh.append(site)
            used += spare

    tokens = cache(lambda site: tokens_of(change.code(site)))
    originals = [site for site in candidate.sites if site not in fresh]
    for site in sorted(fresh):
        others = originals[:_MOST_ORIGINALS_COMPARED]
        if scores := {other: Indel.normalized_similarity(tokens(site), tokens(other)) for other in others}:
            original = max(scores, key=scores.__getitem__)
            yield NewSite(site, True, original, round(scores[original], 2))
        originals.append(site)


def _new_traces(old: Sequence[Trace], present: Sequence[Trace], change: Change) -> set[Trace]:
    """Return the present sites that no old site accounts for."""
    old = [trace for trace in old if not merges_sites(trace.kind)]
    places = {trace.place for trace in old if not trace.name or defines(trace.code, trace.name)}
    old, present = _unpaired(old, present, lambda trace: (trace.place, trace.mark.body))
    # Unreachable lines bear their function's name, but are not that function.
    old, present = _unpaired(old, present, lambda trace: (trace.place, defines(trace.code, trace.name)))
    moved = set(follow(old, present, change.snapshot.read, change.is_new_file).values())

    def lies_in_old_debt(trace: Trace) -> bool:
        category, path, symbol = trace.place
        parts = symbol.split(".")
        return any((category, path, ".".join(parts[:depth])) in places for depth in range(len(parts) + 1))

    return {trace for trace in present if trace not in moved and not lies_in_old_debt(trace)}


def _unpaired(
    old: Sequence[Trace], present: Sequence[Trace], key: Callable[[Trace], Hashable]
) -> tuple[list[Trace], list[Trace]]:
    """Pair off the sites with equal keys, and return the rest of each side."""
    waiting = defaultdict(list)
    for trace in old:
        waiting[key(trace)].append(trace)
    rest = []
    for trace in present:
        if twins := waiting.get(key(trace)):
            twins.pop()
        else:
            rest.append(trace)
    return [trace for traces in waiting.values() for trace in traces], rest
