"""Chooses among overlapping groups, so that each line is reported once, and folds families."""

from collections.abc import Hashable, Iterable
from heapq import heapify, heappop, heappush
from itertools import count, filterfalse, pairwise

from msgspec.structs import replace

from sweeper_analyzers.candidates import Kind
from sweeper_analyzers.duplicates.blocks import Repeats
from sweeper_analyzers.duplicates.fragments import (
    CloneGroup,
    Fragment,
    column,
    group_of,
    likeness,
    own_rows,
    partition,
)
from sweeper_analyzers.duplicates.functions import COMPARED_ROLES, function_groups, is_test
from sweeper_analyzers.duplicates.helpers import helper_groups
from sweeper_analyzers.duplicates.scattered import scattered_steps
from sweeper_analyzers.duplicates.spelled_out import SpelledOut, spelled_out
from sweeper_analyzers.fingerprints import FEWEST_STEPS, Column
from sweeper_analyzers.link.modules import PyModule
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import EDITABLE, Role

_FEWEST_TEST_STEPS = 10
_FEWEST_STEPS_OF_COPY = 5
"""Functions that share a run this long, and have at most one statement besides, are copies."""
_CLOSE = 0.85
_UNLIKE = 0.45
_FAMILY_OF_MODULES = 6
_FAMILY_OF_CLASSES = 4


class Lines:
    """The lines that some group has taken."""

    def __init__(self) -> None:
        self._taken: dict[PyModule, bytearray] = {}

    def are_free(self, fragment: Fragment) -> bool:
        taken = self._taken.get(fragment.module)
        return taken is None or taken.find(1, fragment.start_line, fragment.end_line + 1) < 0

    def take(self, fragments: Iterable[Fragment]) -> None:
        for fragment in fragments:
            if (taken := self._taken.get(fragment.module)) is None:
                taken = self._taken[fragment.module] = bytearray(fragment.module.facts.lines + 2)
            start, stop = fragment.start_line, fragment.end_line + 1
            taken[start:stop] = b"\1" * (stop - start)


class Selection:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._lines = Lines()
        modules = list(project.reportable_modules())
        repeats = Repeats((module for module in modules if module.role in COMPARED_ROLES), FEWEST_STEPS)
        found = [
            *function_groups(project),
            *helper_groups(project),
            *repeats.groups(),
            *repeats.near_misses(),
            *Repeats((module for module in modules if module.role is Role.TEST), _FEWEST_TEST_STEPS).groups(),
        ]
        chosen = self._choose(found)
        self.families = _families(chosen)
        """Each is the groups that two or more parallel modules or classes share."""
        folded = {group for family in self.families for group in family}
        self.groups = [group for group in chosen if group not in folded]
        self.parallel = [{fragment.module for fragment in family[0].fragments} for family in self.families]
        production = (module for module in modules if module.role is Role.PRODUCTION)
        self.scattered = list(scattered_steps(production, self._is_free))
        self.spelled_out = [
            SpelledOut(helper, list(filterfalse(self._is_suppressed, statements)))
            for helper, statements in spelled_out(project)
            if not self._is_suppressed(helper)
        ]

    def _is_free(self, fragment: Fragment) -> bool:
        return self._lines.are_free(fragment) and not self._is_suppressed(fragment)

    def _choose(self, found: list[CloneGroup]) -> list[CloneGroup]:
        """Return groups that share no lines, taking the most valuable first."""
        order = count()
        runs = (group for group in found if not group.is_whole and group.likeness == 1)
        by_length = sorted(runs, key=lambda run: len(run.fragments[0].content))
        longest = {_functions(run): run for run in by_length}
        found = [
            group
            for group in found
            if not (group.is_whole and (run := longest.get(_functions(group))) and _is_all_they_share(run))
        ]
        queue = [(-_worth(group), next(order), group) for group in found]
        heapify(queue)
        lines, inner_lines = self._lines, Lines()
        holders: dict[int, CloneGroup] = {}
        chosen = []
        while queue:
            group = heappop(queue)[2]
            free = self._reportable([fragment for fragment in group.fragments if lines.are_free(fragment)])
            if len(free) == len(group.fragments) and not _overlap(free):
                lines.take(free)
                holders.update((fragment.id, group) for fragment in free if group.is_whole)
                chosen.append(group)
                continue
            if 1 < len(free) < len(group.fragments):
                smaller = group_of(free)
                heappush(queue, (-_worth(smaller), next(order), smaller))
            held = (p for p in group.fragments if p.rows and p.id in holders and inner_lines.are_free(p))
            for shared in partition(held, lambda fragment: holders[fragment.id]):
                inner_lines.take(shared)
                holders[shared[0].id].inner.append(group_of(shared))
        return chosen

    def _reportable(self, fragments: list[Fragment]) -> list[Fragment]:
        """Return the group without copies that may not be edited, unless too few others would be left."""
        fragments = [fragment for fragment in fragments if not self._is_suppressed(fragment)]
        editable = [fragment for fragment in fragments if fragment.module.role in EDITABLE]
        return editable if len(editable) > 1 else fragments

    def _is_suppressed(self, fragment: Fragment) -> bool:
        project = self._project
        if not (fragment.module.facts.suppressions or project.options.keep):
            return False
        function = project.site(fragment.id)
        if fragment.rows is None:
            return project.is_suppressed(function, Kind.DUPLICATE_FUNCTION)
        # A comment on a function's header speaks for the runs inside it too.
        body_start = column(fragment.body, Column.START_LINE)[own_rows(fragment.body)[0]]
        header = replace(function, end_line=body_start - 1)
        return project.is_suppressed(fragment.site, Kind.DUPLICATE_BLOCK) or any(
            project.is_suppressed(header, kind) for kind in (Kind.DUPLICATE_FUNCTION, Kind.DUPLICATE_BLOCK)
        )


def _functions(group: CloneGroup) -> frozenset[int]:
    return frozenset(fragment.id for fragment in group.fragments)


def _is_all_they_share(run: CloneGroup) -> bool:
    """Whether functions with a run in common each do something else with it, and so are not copies."""
    if all(
        fragment.body.steps - fragment.steps <= 1 and fragment.steps >= _FEWEST_STEPS_OF_COPY
        for fragment in run.fragments
    ):
        return False
    first, *others = (fragment.body.content.replace(fragment.content, "", 1) for fragment in run.fragments)
    return bool(first) and all(rest and not likeness(first, rest, score_cutoff=_UNLIKE) for rest in others)


def _overlap(fragments: list[Fragment]) -> bool:
    spans = sorted((fragment.module.first, fragment.start_line, fragment.end_line) for fragment in fragments)
    return any(one[0] == other[0] and other[1] <= one[2] for one, other in pairwise(spans))


def _worth(group: CloneGroup) -> float:
    """Return a group's rank. Functions beat the runs in them, unless a run is most of what they share."""
    if not group.is_whole:
        first, second = group.fragments[:2]
        is_near_miss = group.likeness < 1 and first.shape != second.shape
        return group.repeated_lines * (0.45 if is_near_miss else 1)
    return group.repeated_lines * (1.5 if group.likeness >= _CLOSE else 0.75) + 0.5


def _families(groups: list[CloneGroup]) -> list[list[CloneGroup]]:
    """Return the sets of clone groups that repeat between the same modules or classes."""

    def relatives(group: CloneGroup) -> Hashable:
        modules = frozenset(fragment.module for fragment in group.fragments)
        if len(modules) > 1:
            return modules
        classes = {fragment.module.first + fragment.function.parent for fragment in group.fragments}
        are_methods = all(fragment.function.parent for fragment in group.fragments)
        return (*sorted(classes),) if are_methods and len(classes) > 1 and group.is_whole else group

    return [
        family
        for family in partition((group for group in groups if not is_test(group.fragments[0])), relatives)
        if any(group.is_whole for group in family)
        and len(family)
        >= (_FAMILY_OF_CLASSES if isinstance(relatives(family[0]), tuple) else _FAMILY_OF_MODULES)
    ]
