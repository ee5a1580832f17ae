"""Which sites of today's findings a change brought. Old debt stays old when it moves, splits or shrinks."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cache

from msgspec import Struct
from rapidfuzz.distance import Indel

from sweeper.kinds import analyzer_of, merges_sites
from sweeper.records import Finding
from sweeper.repo.snapshot import Snapshot
from sweeper.store.likeness import shingles_of, tokens_of
from sweeper.store.moves import FEWEST_SHINGLES, Trace, defines, follow, traces_of
from sweeper_analyzers.candidates import Candidate, Site
from sweeper_analyzers.roles import Role

Split = Callable[[str], Iterable[Hashable]]
"""Cuts code into pieces that can be counted."""

_MOSTLY, _NEARLY_ALL = 0.6, 0.8
_MOST_ORIGINALS_COMPARED = 50


class NewSite(Struct, frozen=True):
    site: Site
    is_written: bool
    """The change wrote this code. Otherwise it only made it needless, as by removing its last caller."""
    original: Site | None = None
    """For a copy, the site that it is most like, and an old one if there is any."""
    likeness: float = 0.0
    """The share of its tokens that a copy has in common with its original."""
    tokens: int = 0
    """The size of a copy, which layout and comments do not change."""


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
        self.surplus = cache(self._find_surplus)
        self.defined = cache(self._find_definition)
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

    def wrote(self, site: Site) -> bool:
        """Whether a site's name or most of its lines are new to its file, and did not just move there."""
        if site.path not in self.before:
            return False
        code, name = self.code(site), site.symbol.rpartition(".")[2]
        if defines(code, name) and not defines(self.before[site.path] or "", name):
            if not self.defined(name):
                return True
        elif self.share_added(site) < _MOSTLY:
            return False
        own = Counter[Hashable](_lines_of(code))
        return (own & self.surplus(_lines_of)).total() >= _MOSTLY * own.total()

    def _find_definition(self, name: str) -> bool:
        """Whether any of the changed files defined a name before."""
        return any(name in text and defines(text, name) for text in self.before.values() if text)

    def _find_surplus(self, split: Split) -> Counter[Hashable]:
        """Count how many more times each piece occurs than before. Code that only moved cancels out."""
        counts: Counter[Hashable] = Counter()
        for path, text in self.before.items():
            counts.update(split(self.snapshot.read(path) or ""))
            counts.subtract(split(text or ""))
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
            if not all(_only_goes_along(site, finding.candidate, change) for site in sites):
                debts.append(_with_sites(finding, sites, change))
    wanted = (debt for debt in debts if debt.sites and matters(debt))
    return sorted(wanted, key=lambda debt: (debt.sites[0].site, debt.finding.candidate.kind))


def _with_sites(finding: Finding, sites: Sequence[Site], change: Change) -> NewDebt:
    return NewDebt(finding, tuple(NewSite(site, change.wrote(site)) for site in sites))


def _only_goes_along(site: Site, candidate: Candidate, change: Change) -> bool:
    """Whether a site is no debt itself, but would be deleted with some: its test, or an empty file."""
    if analyzer_of(candidate.kind).removes_tests and change.snapshot.files[site.path].role is Role.TEST:
        return True
    return len(candidate.sites) > 1 and not tokens_of(change.code(site))


def _fresh_sites(candidate: Candidate, change: Change) -> list[Site]:
    """Return the sites whose code the repository now holds once more than it did.

    That must show in its lines, which tell it from other new code, and in its shingles, which see
    through renaming and reformatting.
    """
    added = [site for site in candidate.sites if change.share_added(site) >= _MOSTLY]

    def is_old_name(site: Site) -> bool:
        return len(added) > 1 and change.defined(site.symbol.rpartition(".")[2])

    fresh = []
    used: Counter[Hashable] = Counter()
    # When one copy moves and another is pasted, the surplus goes to the likelier paste.
    for site in sorted(added, key=lambda site: (is_old_name(site), -site.start_line)):
        claimed: Counter[Hashable] = Counter()
        for split in (_lines_of, shingles_of):
            own, surplus = Counter[Hashable](split(change.code(site))), change.surplus(split)
            spare = own & Counter({piece: surplus[piece] - used[piece] for piece in own})
            if spare.total() < _MOSTLY * own.total():
                break
            claimed += spare
        else:
            fresh.append(site)
            used += claimed
    return fresh


def _lines_of(code: str) -> list[str]:
    return [line for line in map(str.strip, code.split("\n")) if line]


def _new_copies(candidate: Candidate, change: Change) -> Iterator[NewSite]:
    """Yield each fresh copy with its original. Of copies that are all fresh, the first is the original."""
    fresh = _fresh_sites(candidate, change)
    tokens = cache(lambda site: tokens_of(change.code(site)))
    originals = [site for site in candidate.sites if site not in fresh]
    for site in sorted(fresh):
        # A family of copied functions has too many sites to compare them all.
        others = sorted(originals, key=lambda other: abs(len(tokens(other)) - len(tokens(site))))
        del others[_MOST_ORIGINALS_COMPARED:]
        if scores := {other: Indel.normalized_similarity(tokens(site), tokens(other)) for other in others}:
            original = max(scores, key=scores.__getitem__)
            yield NewSite(site, True, original, round(scores[original], 2), len(tokens(site)))
        originals.append(site)


def _new_traces(old: Sequence[Trace], present: Sequence[Trace], change: Change) -> set[Trace]:
    """Return the present sites that no old site accounts for."""
    old = [trace for trace in old if not merges_sites(trace.kind)]
    places = {trace.place for trace in old if _is_whole(trace)}
    old, present = _unpaired(old, present, lambda trace: (trace.place, trace.mark.body))
    edited = (trace for trace in old if trace.mark.path in change.before)
    leftovers = {shingle for trace in edited for shingle in shingles_of(trace.code)}
    # Unreachable lines bear their function's name, but are not that function.
    old, present = _unpaired(old, present, lambda trace: (trace.place, _is_whole(trace)))
    moved = set(follow(old, present, change.snapshot.read, change.is_new_file).values())

    def is_part_of_old_debt(trace: Trace) -> bool:
        """Whether it is cut from, or put together from, old sites that the change edited or removed."""
        if trace.mark.path not in change.before or analyzer_of(trace.kind).independent_sites:
            return False
        own = set(shingles_of(trace.code))
        return len(own & leftovers) >= max(FEWEST_SHINGLES, _NEARLY_ALL * len(own))

    def lies_in_old_debt(trace: Trace) -> bool:
        category, path, symbol = trace.place
        parts = symbol.split(".")
        return any((category, path, ".".join(parts[:depth])) in places for depth in range(len(parts) + 1))

    return {
        trace
        for trace in present
        if not (trace in moved or lies_in_old_debt(trace) or is_part_of_old_debt(trace))
    }


def _is_whole(trace: Trace) -> bool:
    """Whether a site is all of the module or definition that it is named for."""
    return not analyzer_of(trace.kind).anonymous_sites and (not trace.name or defines(trace.code, trace.name))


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
