"""Following the sites of findings through refactoring: renamed or moved, and edited on the way."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain, repeat

from sweeper.kinds import analyzer_of
from sweeper.records import Finding
from sweeper.store.identity import Mark, Shape, lineage
from sweeper.store.likeness import Sketch, decode_sketch, hashes_of, resemblance, sketch_of

Read = Callable[[str], str | None]
"""Returns the text that a file has now, or None if it is gone."""

_ALIKE, _ALIKE_NAMESAKES = 0.5, 0.25
# Code with fewer shingles, such as `LIMIT = 5`, resembles too much else to be known in another file.
FEWEST_SHINGLES = 8
_MOST_SHARING_A_HASH = 100


@dataclass(eq=False)
class Trace:
    """One site of a finding, with its code or, from the decisions file, only a sketch of that."""

    kind: str
    mark: Mark
    code: str = ""
    encoded_sketch: str = ""
    proposal: str = ""

    @cached_property
    def sketch(self) -> Sketch:
        return sketch_of(self.code) if self.code else decode_sketch(self.encoded_sketch)

    @property
    def name(self) -> str:
        return self.mark.symbol.rpartition(".")[2]

    @property
    def place(self) -> tuple[str, str, str]:
        """Equal for the sites of one category at one symbol, as findings often change kind within it."""
        return analyzer_of(self.kind).category, self.mark.path, self.mark.symbol


def traces_of(findings: Iterable[Finding], text_of: Callable[[str], str]) -> list[list[Trace]]:
    """Return the traces of each finding, in the order of its sites."""
    lines_of = cache(lambda path: text_of(path).split("\n"))
    return [
        [
            Trace(
                lineage(finding.candidate.kind),
                Mark(site.path, site.symbol, body),
                "\n".join(lines_of(site.path)[site.start_line - 1 : site.end_line]),
            )
            for site, body in zip(finding.candidate.sites, finding.site_hashes, strict=True)
        ]
        for finding in findings
    ]


def follow(
    old: Sequence[Trace], new: Sequence[Trace], read: Read, is_new_file: Callable[[str], bool]
) -> dict[Trace, Trace]:
    """Pair old sites that have left their place with the new sites that they became.

    Code that is still where it was has not moved, so what resembles it is a copy.
    """
    taken = set(map(_address, new))
    missing = [trace for trace in old if _address(trace) not in taken]
    if not missing:
        return {}
    known = set(map(_address, old))
    arrivals = _Arrivals([trace for trace in new if _address(trace) not in known])
    files = _Files(read)
    pairs = []
    for trace in missing:
        has_left = files.has_left(trace)
        for arrival in arrivals.like(trace):
            # A method that goes to another class of its file leaves its name behind.
            is_rehoused = (arrival.mark.path, arrival.name) == (trace.mark.path, trace.name)
            if (has_left or is_rehoused) and (score := _score(trace, arrival, is_new_file)):
                pairs.append((score, trace, arrival))

    moves: dict[Trace, Trace] = {}
    origins: dict[Trace, list[Trace]] = defaultdict(list)
    for _, trace, arrival in sorted(pairs, key=lambda pair: -pair[0]):
        # Proposals of different nights may hold the same site, and all of them follow it.
        is_free = all(
            other.place == trace.place and other.proposal != trace.proposal for other in origins[arrival]
        )
        if is_free and trace not in moves:
            moves[trace] = arrival
            origins[arrival].append(trace)
    return moves


def follow_shapes(shapes: Mapping[str, Shape], found: Sequence[Trace], read: Read) -> dict[str, Shape]:
    """Return decided proposals with each site where it is now."""
    old = {
        key: [
            Trace(shape.kind, mark, encoded_sketch=sketch, proposal=key)
            for mark, sketch in zip(shape.marks, chain(shape.sketches, repeat("")), strict=False)
        ]
        for key, shape in shapes.items()
    }
    moves = follow(list(chain(*old.values())), found, read, is_new_file=lambda path: False)
    return {
        key: shape._replace(marks=tuple(moves.get(trace, trace).mark for trace in old[key]))
        for key, shape in shapes.items()
    }


def defines(code: str, name: str) -> bool:
    """Whether some code seems to define a name. This goes by the text, which need not parse."""
    word = re.escape(name)
    return bool(re.search(rf"\b(?:def|class) +{word}\b|^[ \t]*(?:\w+\.)?{word} *[:=]", code, re.MULTILINE))


def _address(trace: Trace) -> tuple[str, ...]:
    """Return what tells a site from all others. For a block, that includes its text."""
    return (*trace.place, trace.mark.body) if analyzer_of(trace.kind).anonymous_sites else trace.place


def _definitions_of(text: str, name: str) -> str:
    """Return the code of every function and class of a name, as far as indentation shows it."""
    pattern = rf"^([ \t]*)(?:async +)?(?:def|class) +{re.escape(name)}\b.*(?:\n(?:\1[ \t)].*|[ \t]*$))*"
    return "\n".join(found[0] for found in re.finditer(pattern, text, re.MULTILINE))


def _score(old: Trace, new: Trace, is_new_file: Callable[[str], bool]) -> float:
    """Return how surely one site became the other, or 0 if it did not."""
    are_namesakes, in_one_file = old.name == new.name, old.mark.path == new.mark.path
    if analyzer_of(old.kind).independent_sites or analyzer_of(new.kind).independent_sites:
        is_nested = "." in old.mark.symbol
        may_move = in_one_file or is_nested or is_new_file(new.mark.path)
        return float(old.kind == new.kind and are_namesakes and may_move)
    alike = 1.0 if old.mark.body == new.mark.body else resemblance(old.sketch, new.sketch)
    if are_namesakes and old.name and not in_one_file:
        return 1 + alike if alike >= _ALIKE_NAMESAKES else 0
    if len(old.sketch) < FEWEST_SHINGLES and not are_namesakes:
        return float(in_one_file and alike == 1)
    return alike + are_namesakes + 0.1 * in_one_file if alike >= _ALIKE else 0


class _Arrivals:
    """The sites at new places, indexed so that a large move is not compared pair by pair."""

    def __init__(self, traces: Sequence[Trace]) -> None:
        self._by_key: dict[object, list[Trace]] = defaultdict(list)
        for trace in traces:
            for key in self._keys(trace):
                self._by_key[key].append(trace)

    def like(self, trace: Trace) -> Iterator[Trace]:
        by_name, *others = (self._by_key.get(key, []) for key in self._keys(trace))
        telling = (traces for traces in others if len(traces) <= _MOST_SHARING_A_HASH)
        alike = dict.fromkeys(other for traces in (by_name, *telling) for other in traces)
        return (other for other in alike if other.place[0] == trace.place[0])

    @staticmethod
    def _keys(trace: Trace) -> list[object]:
        return [trace.name, trace.mark.body, *sorted(trace.sketch)]


class _Files:
    def __init__(self, read: Read) -> None:
        self._read = cache(read)

    def has_left(self, trace: Trace) -> bool:
        """Whether a site's name is gone from its file, or no longer stands for most of its code."""
        text = self._read(trace.mark.path)
        if text is None:
            return True
        *outer, name = trace.mark.symbol.split(".")
        if not all(defines(text, part) for part in outer):
            return True
        if analyzer_of(trace.kind).independent_sites:
            return not re.search(rf"\b{re.escape(name)}\b", text)
        if name and not defines(text, name):
            return True
        # A renamed function often leaves a wrapper under its old name.
        return 2 * len(trace.sketch & hashes_of(_definitions_of(text, name) or text)) < len(trace.sketch)
