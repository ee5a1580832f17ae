"""Decides from facts alone how a group could be consolidated, or why it cannot."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import chain, islice

import msgspec

from sweeper_analyzers.candidates import Declined, Plan
from sweeper_analyzers.duplicates.fix_spec import (
    FEWEST_LINES,
    LEAST_SAVING,
    Destination,
    DuplicateSpec,
    Extract,
    Job,
    Locator,
    Lookalikes,
    least_helper_saving,
)
from sweeper_analyzers.duplicates.fragments import CloneGroup, Fragment, partition
from sweeper_analyzers.duplicates.functions import is_test
from sweeper_analyzers.duplicates.merges import Merges
from sweeper_analyzers.duplicates.methods import Methods
from sweeper_analyzers.duplicates.placement import UNSURE, Placement
from sweeper_analyzers.duplicates.scoring import is_retiring, is_showcase
from sweeper_analyzers.facts import MODULE_INDEX, DefKind, is_private
from sweeper_analyzers.fingerprints import ContextUse
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import EDITABLE, Role
from sweeper_analyzers.semantic.frames import ChangeFrames, ChangeSource, reads_tracebacks
from sweeper_analyzers.semantic.names import AddName
from sweeper_analyzers.semantic.orphans import leftovers_in
from sweeper_analyzers.wording import weight_of
from sweeper_analyzers.words import shared_start, words_of

_MOST_JOBS = 12
_MOST_PLACES = 60
_MOST_LOOKALIKES = 8
_MOST_TRACED_LINES = 12_000
"""The codemod traces the variables of a whole function for each place in it, so this bounds its work."""
_LEAST_SHARE = 0.25
"""Of what nearly equal functions repeat, how much a patch of their common runs must remove."""
_TOO_LITTLE = "a helper for the statements that match exactly would save too few lines"
_ANY_PUBLIC_NAME = "a public name"
Ways = tuple[Job, ...]


def saving(fragments: Sequence[Fragment]) -> int:
    """The code lines that a helper saves: all copies but one, less its header and a call for each."""
    sizes = [fragment.lines for fragment in fragments]
    return sum(sizes) - max(sizes) - len(sizes) - (1 if fragments[0].rows is None else 2)


class Planner:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._placement = Placement(project)
        self._methods = Methods(project, self._placement)
        self._merges = Merges(project, self._placement, self._methods)

    def plan(self, groups: Sequence[CloneGroup]) -> Plan:
        """Raises Declined, with the reason for the largest group, if nothing can be done for any."""
        jobs: list[tuple[int, Ways]] = []
        reasons = []
        for group in groups:
            try:
                jobs += self._jobs(group, is_in_family=len(groups) > 1)
            except Declined as reason:
                reasons.append(str(reason))
        lookalikes = tuple(islice(chain.from_iterable(map(_lookalikes, groups)), _MOST_LOOKALIKES))
        if not jobs and not lookalikes:
            raise Declined(reasons[0])
        if not jobs:
            paths = sorted({fragment.module.path for group in groups for fragment in group.fragments})
            return Plan(
                tuple(paths), 1, msgspec.msgpack.encode(DuplicateSpec((), 1, {}, lookalikes, reasons[0]))
            )
        jobs = sorted(jobs, key=lambda found: -found[0])[:_MOST_JOBS]
        compared = {place.path for pair in lookalikes for place in (pair.usual, pair.odd)}
        paths = sorted(compared.union(*(_paths(job) for _, ways in jobs for job in ways)))
        places = {place.path for _, ways in jobs for job in ways for place in job.places}
        leftovers = {
            path: leftovers_in(self._project, self._project.modules[path]) for path in sorted(places)
        }
        lines_fewer = max(LEAST_SAVING, jobs[0][0] // 4)
        spec = DuplicateSpec(tuple(ways for _, ways in jobs), lines_fewer, leftovers, lookalikes)
        return Plan(tuple(paths), lines_fewer, msgspec.msgpack.encode(spec))

    def _jobs(self, group: CloneGroup, is_in_family: bool) -> list[tuple[int, Ways]]:
        """Return the jobs that would fix a group, each as (lines saved, ways), or raise Declined."""
        if group.is_whole and any(map(is_test, group.fragments)):
            raise Declined("every test is kept")
        if is_in_family and not group.is_whole:
            raise Declined("parallel code needs a common base, and not a helper for each run that it shares")
        sets = partition(group.fragments, lambda fragment: fragment.shape)
        jobs = []
        reason = "they differ in more than literals, which takes judgement to reconcile"
        runs = [inner.fragments for inner in group.inner if not is_in_family]
        # Set-up code is often copied many times, and few of the copies are alike from end to end.
        are_runs_better = group.fragments[0].module.role is Role.TEST and sum(map(saving, runs)) > sum(
            map(saving, sets)
        )
        for choices in (runs, sets) if are_runs_better else (sets, runs):
            for fragments in choices:
                try:
                    jobs.append(self._job(fragments[:_MOST_PLACES]))
                except Declined as declined:
                    reason = str(declined) if choices is sets or not sets else reason
            is_enough = sum(lines for lines, _ in jobs) >= _LEAST_SHARE * saving(group.fragments)
            if jobs and (choices is sets or is_enough):
                return jobs
        raise Declined(reason)

    def _job(self, fragments: list[Fragment]) -> tuple[int, Ways]:
        """The ways for all the passages, then for the largest parts that are more alike or nearer."""
        if saving(fragments) + 2 * (fragments[0].rows is None) * len(fragments) < LEAST_SAVING:
            raise Declined(_TOO_LITTLE)
        obstacles = [self._obstacle(fragment) for fragment in fragments]
        usable = [fragment for fragment, obstacle in zip(fragments, obstacles, strict=True) if not obstacle]
        reason = next(filter(None, obstacles), "")
        keys = (
            lambda fragment: 0,
            lambda fragment: fragment.content if fragment.rows else fragment.body.exact,
            lambda fragment: fragment.module.folder,
            lambda fragment: fragment.module,
        )
        parts = {tuple(found[0]): None for key in keys if (found := partition(usable, key))}
        ways: list[Job] = []
        best = 0
        for part in sorted(parts, key=len, reverse=True):
            for make in (self._merges.ways, self._extract):
                try:
                    ways += make(part)
                except Declined as declined:
                    reason = reason or str(declined)
            if ways and not best:
                best = saving(part)
        if not ways:
            raise Declined(reason or _TOO_LITTLE)
        return best, tuple(ways)

    def _obstacle(self, fragment: Fragment) -> str:
        """Return why this fragment must not be rewritten, or ""."""
        module, symbol = fragment.module, fragment.symbol
        if module.role not in EDITABLE:
            return f"{module.path} may not be edited"
        if is_showcase(fragment) or (module.role is not Role.TEST and weight_of(module) < 1):
            return "an example reads best when it stands alone"
        lines = range(fragment.start_line, fragment.end_line + 1)
        for change in (ChangeSource(fragment.id), ChangeFrames(fragment.id, lines)):
            if reason := change.blocked_by(self._project):
                return str(reason)
        if fragment.body.context_uses & ContextUse.GLOBAL and fragment.rows is None:
            return f"{symbol} rebinds a name outside itself"
        if is_retiring(fragment):
            return f"{symbol} may be deprecated or kept for compatibility"
        holder = fragment.function
        while not holder.flags & UNSURE and holder.parent != MODULE_INDEX:
            holder = module.facts.definitions[holder.parent]
            if holder.kind is DefKind.FUNCTION:
                return f"{symbol} is defined inside another function"
        if holder.flags & UNSURE or len(module.facts.find(symbol)) > 1:
            return f"{symbol} is defined conditionally, or more than once"
        return ""

    def _extract(self, fragments: Sequence[Fragment]) -> Iterator[Extract]:
        """Yield the job that moves the fragments into a new helper, or raise Declined."""
        in_tests = fragments[0].module.role is Role.TEST
        least = least_helper_saving(max(fragment.module.facts.lines for fragment in fragments))
        if saving(fragments) < least or max(fragment.lines for fragment in fragments) < FEWEST_LINES:
            # Small functions are merged instead, if there is a place for the one that stays.
            is_homeless = fragments[0].rows is None and not any(self._placement.for_functions(fragments))
            raise Declined(self._why_no_destination(fragments) if is_homeless else _TOO_LITTLE)
        if sum(fragment.body.lines for fragment in fragments) > _MOST_TRACED_LINES:
            raise Declined("the functions around them are too long to follow their variables at every site")
        is_whole = fragments[0].rows is None
        holders = {self._project.parent(fragment.id) for fragment in fragments}
        # A setUp opens with its call of super(), which can stay where it is.
        if (
            is_whole
            and not in_tests
            and len(holders) > 1
            and fragments[0].body.context_uses & ContextUse.CLASS
        ):
            raise Declined("they use super() or a mangled name, which means something else in each class")
        as_method = self._methods.helper_destination(fragments)
        destinations = (
            destination
            for destination in self._placement.for_functions(fragments)
            if not any(
                AddName(
                    self._placement.module(path), _ANY_PUBLIC_NAME if destination.is_public else "_"
                ).blocked_by(self._project)
                for path in (destination.path, *destination.imports)
            )
        )
        as_function = min(destinations, key=lambda destination: len(destination.conflicts), default=None)
        if as_function is None and as_method is None:
            raise Declined(self._why_no_destination(fragments))
        if is_whole and not in_tests:
            reasons = [
                destination.objection(fragments[0].body.free_names)
                for destination in (as_method, as_function)
                if destination
            ]
            if all(reasons):
                raise Declined(reasons[0])
        frames_show = reads_tracebacks(self._project, fragments[0].module)
        places = tuple(map(Locator.of, fragments))
        reusable = tuple(
            (found.module.path, found.symbol)
            for found in fragments
            if self._may_be_called(found, as_function)
        )
        yield Extract(
            places, as_function, as_method, self._receiver(fragments), frames_show, in_tests, reusable
        )

    def _may_be_called(self, fragment: Fragment, destination: Destination | None) -> bool:
        """Whether a new call of a fragment's function is sure to reach it."""
        project, module, name = self._project, fragment.module, fragment.symbol
        if fragment.body.steps - fragment.steps > 1:
            return False
        if fragment.function.parent != MODULE_INDEX:
            return self._methods.cannot_be_overridden(fragment)
        if destination is None or destination.path != module.path or fragment.id in project.usage.patched:
            return False
        if project.may_star_import(module, name) or "globals" in module.facts.unbound_names:
            return False
        if destination.is_public and is_private(name):
            return self._placement.may_publish([fragment], name, [module])
        return not any(
            AddName(project.modules[path], name).blocked_by(project) for path in destination.imports
        )

    def _why_no_destination(self, fragments: Sequence[Fragment]) -> str:
        first = fragments[0].module
        for fragment in fragments:
            if reason := AddName(fragment.module).blocked_by(self._project):
                return str(reason)
        others = (fragment.module for fragment in fragments if fragment.module is not first)
        reasons = (self._project.imports.separates(first, other) for other in others)
        return next(filter(None, reasons), "no module is a fitting home that all of them can safely import")

    def _receiver(self, fragments: Sequence[Fragment]) -> str:
        """The last word that the names of one file's classes have in common, such as "parser"."""
        are_methods = all(self._project.is_member(fragment.id) for fragment in fragments)
        if len({fragment.module for fragment in fragments}) > 1 or not are_methods:
            return ""
        names = [fragment.module.facts.definitions[fragment.function.parent].name for fragment in fragments]
        common = shared_start([words_of(name)[::-1] for name in names])
        return common[0] if common and len(set(names)) > 1 else ""


def _lookalikes(group: CloneGroup) -> Iterator[Lookalikes]:
    """Yield the pairs of copies that one slip could tell apart. The copies in tests differ on purpose."""
    versions: dict[Hashable, list[Fragment]] = {}
    for fragment in group.fragments:
        if fragment.module.role is Role.PRODUCTION:
            key = fragment.verbatim if fragment.rows else fragment.body.exact
            versions.setdefault(key, []).append(fragment)
    usual_by_steps: dict[int, list[Fragment]] = {}
    for copies in sorted(versions.values(), key=len, reverse=True):
        usual = usual_by_steps.setdefault(copies[0].steps, copies)
        # A variable that was not renamed may have become a global, which counts as content.
        if usual is not copies and abs(len(usual[0].content) - len(copies[0].content)) <= 1:
            is_outvoted = len(usual) == len(group.fragments) - 1 > 1
            yield Lookalikes(Locator.of(usual[0]), Locator.of(copies[0]), is_outvoted)


def _paths(job: Job) -> list[str]:
    destinations = (job.as_function, job.as_method) if isinstance(job, Extract) else (job.destination,)
    return [place.path for place in job.places] + [found.path for found in destinations if found]
