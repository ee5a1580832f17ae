"""The chance that a maintainer wants a group consolidated, as a logistic model of what can be measured."""

import re
from collections.abc import Callable
from enum import StrEnum
from itertools import groupby
from math import exp, log2
from statistics import fmean

from rapidfuzz.distance import Indel

from sweeper_analyzers.duplicates.fragments import CloneGroup, Fragment
from sweeper_analyzers.duplicates.functions import is_test
from sweeper_analyzers.facts import Flags
from sweeper_analyzers.fingerprints import JUMP_CODES
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import Role
from sweeper_analyzers.wording import weight_of
from sweeper_analyzers.words import words_of


class Penalty(StrEnum):
    SCATTERED = "no two are in one file"
    JUMPS = "they hold a jump such as return or break, which a helper may not be able to make"
    ASIDE = "they are examples or experiments"
    PARALLEL = "they are parallel implementations"
    MIRRORED = "they are mirror images"
    ASYNC = "some are in async functions and some are not"
    RETIRING = "they may be deprecated or kept for compatibility"
    SEPARATE = "they cannot import one another"


Signals = dict[str, float]

# results/benchmarks/fit_strength.py prints these.
WEIGHTS: Signals = {
    "base": -8.5,
    "lines saved": 0.62,
    "content saved": 0.21,
    "content per difference": 0.81,
    "variety": 1.48,
    "share of a function": 1.2,
    Penalty.SCATTERED: -1.15,
    Penalty.JUMPS: -1.07,
    Penalty.ASIDE: -1.41,
    Penalty.PARALLEL: -0.68,
    Penalty.MIRRORED: -0.93,
    Penalty.ASYNC: -0.77,
    Penalty.RETIRING: -0.63,
    Penalty.SEPARATE: -0.91,
}
HELPER_COPIES = "copies of a small helper"
"""A signal outside the fit, whose labels have no groups so small."""
_IN_TESTS = 0.3
"""Tests spell their steps out on purpose, and their debt costs less."""
_IN_TWO_TESTS = 0.13
"""Two tests with the same steps are mostly a case and its opposite. A helper is wanted from the third."""

_RETIRING_FILE = re.compile(r"deprecat|legacy|compat|(^|[/_])old[/_.]|_v\d\.py|/v\d+/")
_OPPOSITES = (
    "min/max left/right first/last start/end start/stop prefix/suffix parent/child add/remove enable/disable"
    " open/close read/write encode/decode next/previous up/down upper/lower approve/reject dense/sparse"
).split()
_SHOWCASE = frozenset({"demo", "example", "benchmark"})
_MOST_COMPARED = 8
_CALL_COST, _PARAMETER_COST = 6, 4
"""In characters of content."""


def strength_of(group: CloneGroup, signals: Signals) -> float:
    score = sum(weight * signals[name] for name, weight in WEIGHTS.items())
    if signals[HELPER_COPIES]:
        score = max(score, _helper_score(signals))
    return max(0.001, round(_weight_of_place(group) / (1 + exp(-score)), 3))


def _weight_of_place(group: CloneGroup) -> float:
    if group.fragments[0].module.role is not Role.TEST:
        return 1
    is_pair = len(group.fragments) == 2 and not group.is_whole and all(map(is_test, group.fragments))
    return _IN_TWO_TESTS if is_pair else _IN_TESTS


def _helper_score(signals: Signals) -> float:
    """Score small helpers by their number, as their size says little. Two are weak, and three are not."""
    penalties = (penalty for penalty in Penalty if signals[penalty] and penalty is not Penalty.SCATTERED)
    return 1.2 * log2(signals[HELPER_COPIES]) - 1.1 + sum(map(WEIGHTS.__getitem__, penalties))


def measures_of(group: CloneGroup, lines_saved: int) -> Signals:
    """Return the numeric signals of how much sharing this group would gain."""
    first, *others = group.fragments[:_MOST_COMPARED]
    shared = len(first.content) * group.likeness
    differences = fmean(_differences(first.content, fragment.content) for fragment in others)
    saved = (shared - _CALL_COST - _PARAMETER_COST * differences) * len(others)
    return {
        "base": 1,
        "lines saved": log2(1 + lines_saved),
        "content saved": log2(1 + max(0, saved)),
        "content per difference": log2(1 + shared / (1 + differences)),
        # Tables and runs of flags say the same few things again and again.
        "variety": len(set(first.content)) / len(first.content),
        # A run that is most of some function has its helper already.
        "share of a function": 0 if group.is_whole else max(p.steps / p.body.steps for p in group.fragments),
    }


def penalties_of(project: Project, group: CloneGroup, is_in_family: bool) -> Signals:
    """Return which of the reasons to rank a group lower apply to it."""
    fragments = group.fragments
    modules = {fragment.module for fragment in fragments}
    is_scattered = len(modules) == len(fragments)
    are_namesakes = len(modules) > 1 and len({module.file_name for module in modules}) == 1
    return {
        Penalty.SCATTERED: is_scattered,
        Penalty.JUMPS: not group.is_whole and not JUMP_CODES.isdisjoint(fragments[0].content),
        Penalty.ASIDE: _most(fragments, _is_aside),
        # Modules of one name in sibling folders, such as one for each back end, are meant to drift apart.
        Penalty.PARALLEL: is_in_family or are_namesakes,
        Penalty.MIRRORED: group.is_whole and group.likeness < 1 and _are_mirrors(fragments),
        Penalty.ASYNC: len({fragment.function.flags & Flags.ASYNC for fragment in fragments}) > 1,
        Penalty.RETIRING: _most(fragments, is_retiring),
        Penalty.SEPARATE: is_scattered
        and len({project.tree.top_package(module.path) for module in modules}) == len(modules),
    }


def _are_mirrors(fragments: list[Fragment]) -> bool:
    words = {word for fragment in fragments[:_MOST_COMPARED] for word in words_of(fragment.function.name)}
    return any(words.issuperset(pair.split("/")) for pair in _OPPOSITES)


def _differences(one: str, other: str) -> int:
    """How many distinct substitutions turn one into the other. A helper needs a parameter for each."""
    if one == other:
        return 0
    stretches = groupby(Indel.opcodes(one, other).as_list(), key=lambda step: step[0] == "equal")
    return len(
        {
            "".join(one[start:end] + other[begin:stop] for _, start, end, begin, stop in steps)
            for is_equal, steps in stretches
            if not is_equal
        }
    )


def _most(fragments: list[Fragment], test: Callable[[Fragment], bool]) -> bool:
    """Whether it holds for so many that fewer than two are left."""
    return sum(not test(fragment) for fragment in fragments[:20]) < 2


def _is_aside(fragment: Fragment) -> bool:
    return is_showcase(fragment) or (fragment.module.role is not Role.TEST and weight_of(fragment.module) < 1)


def is_retiring(fragment: Fragment) -> bool:
    is_shim = fragment.function.flags & Flags.SHIM and fragment.function.code_lines < 4 * fragment.lines
    return bool(is_shim or _RETIRING_FILE.search(fragment.module.path))


def is_showcase(fragment: Fragment) -> bool:
    return weight_of(fragment.module) == 1 and not _SHOWCASE.isdisjoint(words_of(fragment.function.name))
