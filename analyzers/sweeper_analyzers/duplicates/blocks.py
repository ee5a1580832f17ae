"""Runs of statements that occur more than once, grown from the seeds that the scan left."""

from array import array
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate, compress, pairwise

from sweeper_analyzers.duplicates.fragments import (
    CloneGroup,
    Fragment,
    group_of,
    likeness,
    literal_share,
    partition,
)
from sweeper_analyzers.fingerprints import FEWEST_STEPS, LEAST_CONTENT, Column
from sweeper_analyzers.link.modules import PyModule

_ROW_BYTES = 4 * Column.COUNT
_LEAST_LIKENESS = 0.8
_LEAST_NEAR_LIKENESS = 0.85
_FEWEST_NEAR_STEPS = 8
_LEAST_NEAR_CONTENT = 20
_MOST_SPLITS = 4
_MOSTLY_DATA = 0.45


class Repeats:
    """The statements of some modules as one table, in which a run is a first row and a length."""

    def __init__(self, modules: Iterable[PyModule], fewest_steps: int) -> None:
        self._fewest_steps = fewest_steps
        self._bodies = [(m, body) for m in modules for body in m.facts.bodies if body.steps >= fewest_steps]
        self._firsts = [0, *accumulate(len(body.rows) // _ROW_BYTES for _, body in self._bodies)]
        self._cells = array("I", b"".join(body.rows for _, body in self._bodies))
        self._loose = self._column(Column.LOOSE)
        self._seeds = self._column(Column.SEED)
        self._verbatim = self._column(Column.VERBATIM)
        self._lines_before = [0, *accumulate(self._column(Column.LINES))]
        self._steps_before = [0, *accumulate(self._column(Column.STEPS))]

    def _column(self, which: int) -> list[int]:
        return self._cells[which :: Column.COUNT].tolist()

    def groups(self) -> Iterator[CloneGroup]:
        """Every maximal group. A few of its sites may have more in common, so groups overlap."""
        seeds = self._seeds
        repeated = {seed for seed, count in Counter(seeds).items() if seed and count > 1}
        rows = compress(range(len(seeds)), map(repeated.__contains__, seeds))
        for starts in partition(rows, seeds.__getitem__):
            for sites, length in self._grow(starts):
                if self._is_long_enough(sites[0], length):
                    yield from self._alike(sites, length)

    def near_misses(self) -> Iterator[CloneGroup]:
        """Long compound statements of one file that open alike and go on nearly so."""
        steps = self._column(Column.STEPS)
        buckets: dict[tuple[PyModule, str], list[list[Fragment]]] = {}
        for row in compress(range(len(steps)), map(_FEWEST_NEAR_STEPS.__le__, steps)):
            fragment = self._fragment(row, 1)
            if len(fragment.content) < _LEAST_NEAR_CONTENT or 5 * fragment.steps > 4 * fragment.body.steps:
                continue
            bucket = buckets.setdefault((fragment.module, fragment.content[:3]), [])
            for alike in bucket[-_MOST_SPLITS:]:
                is_apart = not any(map(fragment.overlaps, alike[-3:]))
                score = likeness(alike[0].content, fragment.content, score_cutoff=_LEAST_NEAR_LIKENESS)
                if is_apart and score:
                    alike.append(fragment)
                    break
            else:
                bucket.append([fragment])
        for alike in (found for bucket in buckets.values() for found in bucket):
            differ_in_shape = len({fragment.shape for fragment in alike[:3]}) > 1
            if differ_in_shape and literal_share(alike[0].content) < _MOSTLY_DATA:
                yield group_of(alike)

    def _grow(self, starts: list[int]) -> Iterator[tuple[list[int], int]]:
        """Extend matching starts while their statements agree, and yield each (starts, length)."""
        loose, seeds = self._loose, self._seeds
        pending = [(starts, 0)]
        while pending:
            sites, length = pending.pop()
            if seeds[sites[0] - 1] and len({seeds[site - 1] for site in sites}) == 1:
                continue
            room = min(later - earlier for earlier, later in pairwise(sites))
            first, others = sites[0], sites[1:]
            while length < room and (next_print := loose[first + length]):
                if any(loose[site + length] != next_print for site in others):
                    break
                length += 1
            yield sites, length
            if others[1:]:
                going_on: dict[int, list[int]] = {}
                for site in sites:
                    same = going_on.setdefault(loose[site + length], [])
                    if not same or site - same[-1] > length:
                        same.append(site)
                pending += ((same, length + 1) for key, same in going_on.items() if key and len(same) > 1)

    def _is_long_enough(self, first: int, length: int) -> bool:
        return self._steps_before[first + length] - self._steps_before[first] >= self._fewest_steps

    def _alike(self, sites: list[int], length: int) -> Iterator[CloneGroup]:
        """Yield the groups among runs of one shape whose literals agree well enough."""
        rest = [self._fragment(site, length) for site in sites]
        is_whole_group = False
        for _ in range(_MOST_SPLITS):
            ((common, _),) = Counter(fragment.content for fragment in rest).most_common(1)
            rest.sort(key=lambda fragment: fragment.content != common)
            is_near = [likeness(common, fragment.content) >= _LEAST_LIKENESS for fragment in rest]
            near = list(compress(rest, is_near))
            if len(near) > 1 and (group := _convincing(near)):
                is_whole_group = len(group.fragments) == len(sites) and group.likeness == 1
                yield group
            rest = [fragment for fragment, taken in zip(rest, is_near, strict=True) if not taken]
            if len(rest) < 2:
                break
        if not is_whole_group and length > 1:
            skipped, kept = self._verbatim_stretch(sites, length)
            is_part = kept < length and self._is_long_enough(sites[0] + skipped, kept)
            if is_part and (group := _convincing([self._fragment(site + skipped, kept) for site in sites])):
                yield group

    def _verbatim_stretch(self, sites: list[int], length: int) -> tuple[int, int]:
        """Where the longest stretch that is word for word the same at every site starts, and its length."""
        verbatim, lines = self._verbatim, self._lines_before
        best, most, start = (0, 0), 0, 0
        for offset in range(length):
            if len({verbatim[site + offset] for site in sites}) > 1:
                start = offset + 1
            elif (size := lines[sites[0] + offset + 1] - lines[sites[0] + start]) > most:
                best, most = (start, offset + 1 - start), size
        return best

    def _fragment(self, first: int, length: int) -> Fragment:
        index, end = bisect_right(self._firsts, first) - 1, first + length
        module, body = self._bodies[index]
        cells, head, tail = self._cells, first * Column.COUNT, (end - 1) * Column.COUNT
        return Fragment(
            module,
            body,
            cells[head + Column.START_LINE],
            cells[tail + Column.END_LINE],
            self._lines_before[end] - self._lines_before[first],
            self._steps_before[end] - self._steps_before[first],
            body.content[cells[head + Column.CONTENT_START] : cells[tail + Column.CONTENT_END]],
            range(first - self._firsts[index], end - self._firsts[index]),
        )


def _convincing(fragments: list[Fragment]) -> CloneGroup | None:
    """Return them as a group, or None if they are short and so only an idiom. Exact copies count sooner."""
    first = fragments[0]
    size = len(first.content)
    if size < LEAST_CONTENT or first.lines <= FEWEST_STEPS:
        return None
    if first.steps > FEWEST_STEPS and size >= (16 if first.steps > FEWEST_STEPS + 1 else 20):
        group = group_of(fragments)
        return group if group.likeness == 1 or literal_share(first.content) < _MOSTLY_DATA else None
    copies = partition(fragments, lambda fragment: fragment.verbatim)
    return CloneGroup(copies[0], 1.0) if copies else None
