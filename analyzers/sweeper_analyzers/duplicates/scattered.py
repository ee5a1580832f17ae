"""Steps that long functions take in the same order, with other statements between them."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import combinations, pairwise
from typing import NamedTuple

from rapidfuzz.distance import LCSseq

from sweeper_analyzers.duplicates.fragments import Fragment, literal_share
from sweeper_analyzers.fingerprints import Body, Column
from sweeper_analyzers.link.modules import PyModule

_FEWEST_STEPS = 8
"""Of a function."""
_LEAST_STEP_CONTENT = 2
_MOST_HOLDERS = 8
"""A statement that more functions have is an idiom."""
_FEWEST_SHARED = 3
_LEAST_SHARED_CONTENT = 18
_LEAST_DENSITY = 0.25
"""Of the lines from the first shared step to the last, the share that the steps take."""
_MOSTLY_DATA = 0.45

Key = tuple[int, str]
"""Equal for statements that differ only in the names of their variables."""


class Step(NamedTuple):
    start_line: int
    end_line: int
    lines: int
    key: Key


class Function(NamedTuple):
    module: PyModule
    body: Body
    steps: list[Step]

    def fragment(self, steps: list[Step]) -> Fragment:
        """Return the lines from the first of some steps to the last, with the size of those steps."""
        content = "".join(step.key[1] for step in steps)
        lines = sum(step.lines for step in steps)
        start, end = steps[0].start_line, steps[-1].end_line
        return Fragment(self.module, self.body, start, end, lines, len(steps), content, range(0))


class Scattered(NamedTuple):
    fragments: list[Fragment]
    steps: list[list[Step]]
    """The shared steps in each fragment."""


def scattered_steps(modules: Iterable[PyModule], is_free: Callable[[Fragment], bool]) -> Iterator[Scattered]:
    """Yield the functions that share many rare statements, the most first. No statement is used twice."""
    functions = _with_repeated_steps(modules, is_free)
    holders: dict[Key, list[int]] = {}
    for index, function in enumerate(functions):
        for key in dict.fromkeys(step.key for step in function.steps):
            holders.setdefault(key, []).append(index)
    rare = (indexes for indexes in holders.values() if len(indexes) <= _MOST_HOLDERS)
    in_common = Counter(pair for indexes in rare for pair in combinations(indexes, 2))
    for pair, count in in_common.most_common():
        if count < _FEWEST_SHARED:
            break
        first, second = (functions[index] for index in pair)
        keys = [step.key for step in _in_common(first.steps, [step.key for step in second.steps])]
        if len(set(keys)) < _FEWEST_SHARED:
            continue
        others = (functions[index] for index in min((holders[key] for key in keys), key=len))
        matches = [(other, steps) for other in others if (steps := _close_together(other, keys))]
        group = Scattered(
            [other.fragment(steps) for other, steps in matches], [steps for _, steps in matches]
        )
        if len(matches) > 1 and _is_convincing(group):
            for function, steps in matches:
                span = range(steps[0].start_line, steps[-1].end_line + 1)
                function.steps[:] = [step for step in function.steps if step.start_line not in span]
            yield group


def _with_repeated_steps(modules: Iterable[PyModule], is_free: Callable[[Fragment], bool]) -> list[Function]:
    """Return the long functions, each with those of its statements whose shape occurs elsewhere too."""
    bodies = [(m, body) for m in modules for body in m.facts.bodies if body.steps >= _FEWEST_STEPS]
    cells = array("I", b"".join(body.rows for _, body in bodies))
    shapes = Counter(cells[Column.LOOSE :: Column.COUNT])
    rows = zip(*(cells[which :: Column.COUNT] for which in range(Column.COUNT)), strict=True)
    candidates = []
    for module, body in bodies:
        steps = [
            Step(start, end, lines, (loose, body.content[first:last]))
            for _, (loose, _, _, start, end, lines, count, first, last) in zip(
                range(len(body.rows) // (4 * Column.COUNT)), rows, strict=False
            )
            if count and last - first >= _LEAST_STEP_CONTENT and shapes[loose] > 1
        ]
        candidates.append(Function(module, body, steps))
    holders = Counter(key for function in candidates for key in {step.key for step in function.steps})
    functions = []
    for function in candidates:
        repeated = [step for step in function.steps if holders[step.key] > 1]
        if len(repeated) >= _FEWEST_SHARED:
            free = [step for step in repeated if is_free(function.fragment([step]))]
            functions.append(function._replace(steps=sorted(free, key=lambda s: (s.start_line, -s.end_line))))
    return functions


def _in_common(steps: list[Step], keys: list[Key]) -> list[Step]:
    """Return the most steps that match keys in order, without those that lie inside another."""
    blocks = LCSseq.editops([step.key for step in steps], keys).as_matching_blocks()
    outermost: list[Step] = []
    for step in (step for block in blocks for step in steps[block.a : block.a + block.size]):
        if not outermost or step.start_line > outermost[-1].end_line:
            outermost.append(step)
    return outermost


def _close_together(function: Function, keys: list[Key]) -> list[Step]:
    """Return a function's steps for all the keys, or none if one is missing or they are far apart."""
    steps = _in_common(function.steps, keys)
    if len(steps) < len(keys):
        return []
    span = steps[-1].end_line - steps[0].start_line + 1
    return steps if sum(step.lines for step in steps) >= _LEAST_DENSITY * span else []


def _is_convincing(group: Scattered) -> bool:
    content = group.fragments[0].content
    ordered = sorted(group.fragments, key=lambda fragment: (fragment.module.first, fragment.start_line))
    is_nested = any(one.module is other.module and one.overlaps(other) for one, other in pairwise(ordered))
    return len(content) >= _LEAST_SHARED_CONTENT and literal_share(content) < _MOSTLY_DATA and not is_nested
