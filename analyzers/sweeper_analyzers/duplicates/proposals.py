"""Puts groups of copies into words."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from math import log2
from statistics import fmean

from msgspec.structs import replace

from sweeper_analyzers.candidates import Candidate, Declined, Kind
from sweeper_analyzers.duplicates.existing import links_to_existing
from sweeper_analyzers.duplicates.fragments import CloneGroup, Fragment, Variant
from sweeper_analyzers.duplicates.functions import is_test
from sweeper_analyzers.duplicates.helpers import identical_sets, surplus_copies
from sweeper_analyzers.duplicates.planning import Planner, saving
from sweeper_analyzers.duplicates.scattered import Scattered
from sweeper_analyzers.duplicates.scoring import (
    HELPER_COPIES,
    Penalty,
    Signals,
    measures_of,
    penalties_of,
    strength_of,
)
from sweeper_analyzers.duplicates.selection import Selection
from sweeper_analyzers.duplicates.spelled_out import SpelledOut
from sweeper_analyzers.facts import DefKind
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.wording import listed, weight_of

_LIKENESS = {
    Variant.IDENTICAL: "are identical",
    Variant.RENAMED: "differ only in the names of their variables",
    Variant.LITERALS: "differ only in literals",
    Variant.NEAR_MISS: "are nearly the same",
}
_NEARLY = 0.75
_MOST_LISTED = 12
_LEAST_SPELLED_OUT = 6
"""In characters of content, beyond those that calls would take."""
_LINES_OF_A_SCENARIO, _SAME_TESTS, _SHORT_SAME_TESTS = 5, 0.7, 0.4
"""A slip in a test is worth mending however little it saves. Short twins may only fill a matrix of cases."""


class Proposals:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.selection = Selection(project)

    def of_functions(self) -> Iterator[Candidate]:
        yield from map(self._family_candidate, self.selection.families)
        for group in self.selection.groups:
            if group.is_whole:
                are_tests = is_test(group.fragments[0])
                yield self._same_tests_candidate(group) if are_tests else self._function_candidate(group)

    def of_blocks(self) -> Iterator[Candidate]:
        yield from (self._block_candidate(group) for group in self.selection.groups if not group.is_whole)
        yield from map(self._scattered_candidate, self.selection.scattered)
        yield from filter(None, map(_spelled_out_candidate, self.selection.spelled_out))

    def signals(self, group: CloneGroup) -> Signals:
        modules = {fragment.module for fragment in group.fragments}
        is_in_family = any(len(modules & family) > 1 for family in self.selection.parallel)
        signals = measures_of(group, _lines_saved(group)) | penalties_of(self._project, group, is_in_family)
        return signals | {HELPER_COPIES: surplus_copies(self._project, group.fragments)}

    @cached_property
    def _planner(self) -> Planner:
        return Planner(self._project)

    def _function_candidate(self, group: CloneGroup) -> Candidate:
        fragments, variant = group.fragments, group.variant
        names = list(dict.fromkeys(fragment.symbol for fragment in _in_order(fragments)))
        subject = listed(names) if len(names) > 1 else f"The {len(fragments)} copies of {names[0]}"
        candidate = self._unplanned_candidate(
            Kind.DUPLICATE_FUNCTION,
            group,
            f"{subject} {_relation(group)}",
            f"{len(fragments)} functions of {_size(fragments[0])} {_relation(group)},"
            " so a fix to one can miss the rest. One implementation could serve them all.",
        )
        if variant in (Variant.IDENTICAL, Variant.RENAMED) and (proof := self._different_jobs(fragments)):
            return replace(candidate, different_jobs=proof)
        return self._planned(candidate, [group])

    def _block_candidate(self, group: CloneGroup) -> Candidate:
        fragments = group.fragments
        names = list(dict.fromkeys(fragment.symbol for fragment in _in_order(fragments)))
        sameness = "The same" if group.likeness == 1 else "Nearly the same"
        times = "twice" if len(fragments) == 2 else f"{len(fragments)} times"
        candidate = self._unplanned_candidate(
            Kind.DUPLICATE_BLOCK,
            group,
            f"{sameness} {fragments[0].lines} lines occur {times} in {listed(names)}",
            f"{len(fragments)} runs of statements {_relation(group)},"
            " so a fix to one can miss the rest. A helper could hold them once.",
        )
        return self._planned(candidate, [group])

    def _scattered_candidate(self, found: Scattered) -> Candidate:
        group = CloneGroup(found.fragments, 1.0)
        first = found.fragments[0]
        names = list(dict.fromkeys(fragment.symbol for fragment in _in_order(found.fragments)))
        subject = listed(names) if len(names) > 1 else f"The {len(found.fragments)} versions of {names[0]}"
        candidate = self._unplanned_candidate(
            Kind.DUPLICATE_BLOCK,
            group,
            f"{subject} take the same {first.steps} steps",
            f"{len(found.fragments)} functions have {first.lines} lines in common, in the same order and with"
            " other statements between them, so a fix to one can miss the rest.",
        )
        places = (
            f"in {fragment.symbol}, they start at lines "
            + listed([str(step.start_line) for step in steps], _MOST_LISTED)
            for fragment, steps in zip(found.fragments, found.steps, strict=True)
        )
        density = fmean(part.lines / (part.end_line - part.start_line + 1) for part in found.fragments)
        return replace(
            candidate,
            variant=Variant.SCATTERED,
            evidence=(*places, *candidate.evidence[1:]),
            # What stands between the steps has to be moved aside, or passed in.
            strength=max(0.001, round(candidate.strength * density, 3)),
            declined="other statements stand between the shared steps, and moving them takes judgement",
        )

    def _same_tests_candidate(self, group: CloneGroup) -> Candidate:
        tests = _in_order(group.fragments)
        names = list(dict.fromkeys(test.function.name for test in tests))
        is_suspect = len(names) > 1
        subject = f"The tests {listed(names)}" if is_suspect else f"The {len(tests)} copies of {names[0]}"
        lesson = (
            "One was probably copied and never changed, so what its name promises goes untested."
            if is_suspect
            else "All but one can go."
        )
        candidate = self._unplanned_candidate(
            Kind.DUPLICATE_FUNCTION,
            group,
            f"{subject} are identical",
            f"They have the same body, marks and fixtures. {lesson}",
        )
        if is_suspect:
            is_short = tests[0].lines < _LINES_OF_A_SCENARIO
            candidate = replace(candidate, strength=_SHORT_SAME_TESTS if is_short else _SAME_TESTS)
        return replace(
            candidate,
            variant=Variant.SAME_TEST,
            lines_saved=sum(test.function.code_lines for test in tests[1:]),
            probable_bug=is_suspect,
            declined="only its author knows what the test was meant to check",
        )

    def _family_candidate(self, groups: list[CloneGroup]) -> Candidate:
        fragments = [fragment for group in groups for fragment in group.fragments]
        holders = sorted({fragment.module.path for fragment in fragments})
        is_one_file = len(holders) == 1
        if is_one_file:
            holders = sorted({fragment.symbol.rpartition(".")[0] for fragment in fragments})
        weights = [group.repeated_lines for group in groups]
        strengths = [strength_of(group, self.signals(group)) for group in groups]
        candidate = Candidate(
            kind=Kind.DUPLICATE_FUNCTION,
            variant=Variant.FAMILY,
            title=f"{listed(holders)} repeat each other in {len(groups)} places",
            why=f"They share about {sum(weights):.0f} lines, as if one began as a copy of another. A common"
            " base or module could hold what they share, unless they are meant to drift apart.",
            sites=tuple(fragment.site for fragment in _in_order(fragments)),
            lines_saved=sum(map(_lines_saved, groups)),
            evidence=tuple(
                f"{listed([fragment.symbol for fragment in _in_order(group.fragments)])}:"
                f" {group.fragments[0].lines} lines that {_relation(group)}"
                for group in groups[:_MOST_LISTED]
            ),
            strength=round(fmean(strengths, weights), 3),
        )
        return self._planned(candidate, groups)

    def _unplanned_candidate(self, kind: Kind, group: CloneGroup, title: str, why: str) -> Candidate:
        signals = self.signals(group)
        measure = f"{group.likeness:.0%} of their operations, outside names and literals agree"
        return Candidate(
            kind=kind,
            variant=group.variant,
            title=title,
            why=why,
            sites=tuple(fragment.site for fragment in _in_order(group.fragments)),
            lines_saved=max(map(_lines_saved, [group, *self._identical_parts(group)])),
            evidence=(
                measure,
                *links_to_existing(self._project, group),
                *(f"ranked lower because {penalty}" for penalty in Penalty if signals[penalty]),
            ),
            strength=strength_of(group, signals),
        )

    def _identical_parts(self, group: CloneGroup) -> list[CloneGroup]:
        """Return the identical functions among near-misses, as merging only those may save more."""
        if not group.is_whole or group.likeness == 1:
            return []
        return [CloneGroup(same, 1.0) for same in identical_sets(self._project, group.fragments)]

    def _planned(self, candidate: Candidate, groups: Sequence[CloneGroup]) -> Candidate:
        if not self._project.options.wants_plans:
            return candidate
        try:
            return replace(candidate, plan=self._planner.plan(groups))
        except Declined as reason:
            return replace(candidate, declined=str(reason))

    def _different_jobs(self, copies: list[Fragment]) -> str:
        """Return proof that a name means something else at every copy, as json's loads and pickle's do."""
        if len({copy.module for copy in copies}) < len(copies):
            return ""
        for name in copies[0].body.free_names:
            identities = [self._identity(copy, name) for copy in copies]
            if "" not in identities and len(set(identities)) == len(copies):
                pairs = zip(identities, copies, strict=True)
                places = [f"{identity} in {copy.module.path}" for identity, copy in pairs]
                return f"{name} is {listed(places)}"
        return ""

    def _identity(self, copy: Fragment, name: str) -> str:
        """Return the dotted name outside the repository that a global surely stands for, or ""."""
        project = self._project
        if name not in copy.module.names:
            return ""
        target = project.resolver.name(copy.module, name)
        is_outside = len(target.outside) == 1 and not target.definitions and not target.stems
        is_certain = all(project.definitions[passed].kind is DefKind.IMPORT for passed in target.through)
        return target.outside[0] if is_outside and is_certain and target.outside[0][0] != "." else ""


def _spelled_out_candidate(found: SpelledOut) -> Candidate | None:
    """Return the statements that could call a helper, unless they are too few for so short an expression."""
    helper, statements = found.helper, _in_order(found.statements)
    repeated = (len(helper.content) - 2) * len(statements)
    if repeated < _LEAST_SPELLED_OUT:
        return None
    times = {1: "once", 2: "twice"}.get(len(statements), f"{len(statements)} times")
    names = list(dict.fromkeys(statement.symbol for statement in statements))
    weight = min(weight_of(fragment.module) for fragment in (helper, *statements))
    return Candidate(
        kind=Kind.DUPLICATE_BLOCK,
        variant=Variant.SPELLED_OUT,
        title=f"What {helper.symbol} returns is written out {times} in {listed(names)}",
        why=f"{helper.symbol} already does this job, so a fix to it misses the code that does not call it.",
        sites=(helper.site, *(statement.site for statement in statements)),
        lines_saved=max(1, (helper.lines - 1) * len(statements)),
        evidence=(
            f"{helper.symbol} in {helper.module.path} returns the same expression, and does nothing else",
        ),
        strength=round(weight * min(0.6, 0.15 * log2(repeated / 3)), 3),
        declined="whether the helper's name says what each place means takes judgement",
    )


def _size(function: Fragment) -> str:
    return f"about {function.lines} lines" if function.lines > 1 else "one line"


def _relation(group: CloneGroup) -> str:
    return _LIKENESS[group.variant] if group.likeness >= _NEARLY else "have much in common"


def _lines_saved(group: CloneGroup) -> int:
    fragments = group.fragments
    if group.is_whole and group.likeness == 1 and not any(fragment.function.parent for fragment in fragments):
        return sum(fragment.function.code_lines - 1 for fragment in fragments[1:])
    # What differs has to be written at each site, or passed in.
    differing = (1 - group.likeness) * sum(fragment.lines for fragment in fragments)
    return max(1, round(saving(fragments) - differing))


def _in_order(fragments: Sequence[Fragment]) -> list[Fragment]:
    return sorted(fragments, key=lambda fragment: (fragment.module.path, fragment.start_line))
