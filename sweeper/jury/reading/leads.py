"""Leads: pairs of functions that share rare signals. A lead steers a reading, and is no finding."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations

from sweeper.jury.reading.outline import Function, Outline, Signal, Span
from sweeper_analyzers.candidates import Candidate

# A signal in more functions than this is the repository's idiom.
_MOST_SHARERS = 6
_LEAST_WEIGHT = 1.9
# Long functions share much by chance.
_MOST_WEIGHT = 8.0


@dataclass(frozen=True)
class End:
    """One of a lead's two functions."""

    path: str
    function: Function
    statements: tuple[Span, ...]
    """Those with a shared signal, the most telling first."""

    @property
    def line(self) -> int:
        return self.statements[0][0]


@dataclass(frozen=True, eq=False)
class Lead:
    ends: tuple[End, End]
    weight: float


def find_leads(outlines: Mapping[str, Outline], known: Iterable[Candidate]) -> list[Lead]:
    """Return the leads, heaviest first. Signals that a known finding already explains do not count."""
    functions = [(path, function) for path, outline in outlines.items() for function in outline.functions]
    sharers: defaultdict[str, list[tuple[int, Signal]]] = defaultdict(list)
    for index, (_, function) in enumerate(functions):
        for signal in function.signals:
            sharers[signal.key].append((index, signal))

    findings_at = _findings_by_line(known)
    shared: defaultdict[tuple[int, int], list[tuple[float, Span, Span]]] = defaultdict(list)
    for places in sharers.values():
        if len(places) > _MOST_SHARERS:
            continue
        for (one, signal), (other, twin) in combinations(places, 2):
            here, there = (functions[one][0], signal.lines[0]), (functions[other][0], twin.lines[0])
            if findings_at[here].isdisjoint(findings_at[there]):
                weight = signal.weight / (len(places) - 1) ** 0.5
                shared[one, other].append((weight, signal.lines, twin.lines))

    leads = []
    for (one, other), matches in shared.items():
        matches.sort(reverse=True)
        # An expression and its parts are one likeness, so a statement counts once.
        weight = sum({span: weight for weight, span, _ in reversed(matches)}.values())
        if weight >= _LEAST_WEIGHT:
            first = End(*functions[one], tuple(dict.fromkeys(span for _, span, _ in matches)))
            second = End(*functions[other], tuple(dict.fromkeys(span for _, _, span in matches)))
            leads.append(Lead((first, second), min(weight, _MOST_WEIGHT)))
    return sorted(leads, key=lambda lead: -lead.weight)


def _findings_by_line(known: Iterable[Candidate]) -> defaultdict[tuple[str, int], set[int]]:
    findings: defaultdict[tuple[str, int], set[int]] = defaultdict(set)
    for number, candidate in enumerate(known):
        for site in candidate.sites:
            for line in range(site.start_line, site.end_line + 1):
                findings[site.path, line].add(number)
    return findings
