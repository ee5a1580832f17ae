"""Decides from facts alone how a group could be consolidated, or why it cannot."""

from collections.abc import Iterator, Sequence

import msgspec

from sweeper_analyzers.candidates import Declined, Plan
from sweeper_analyzers.duplicates.frames import Frames
from sweeper_analyzers.duplicates.functions import is_test
from sweeper_analyzers.duplicates.homes import UNSURE, Homes
from sweeper_analyzers.duplicates.lifetimes import Lifetimes
from sweeper_analyzers.duplicates.merges import Merges
from sweeper_analyzers.duplicates.methods import Methods
from sweeper_analyzers.duplicates.observers import Observers
from sweeper_analyzers.duplicates.orders import (
    FEWEST_LINES,
    LEAST_SAVING,
    Extract,
    Job,
    Orders,
    Place,
    least_helper_saving,
)
from sweeper_analyzers.duplicates.passages import Group, Passage, partition
from sweeper_analyzers.duplicates.strength import is_retiring, is_showcase
from sweeper_analyzers.duplicates.words import shared_start, words_of
from sweeper_analyzers.facts import MODULE_INDEX, Form
from sweeper_analyzers.fingerprints import Tie
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.link.spare_imports import spare_imports
from sweeper_analyzers.roles import EDITABLE, Role
from sweeper_analyzers.wording import weight_of

_MOST_JOBS = 12
_MOST_PLACES = 60
_LEAST_SHARE = 0.25
"""Of what nearly equal functions repeat, how much a patch of their common runs must remove."""
_TOO_LITTLE = "a helper for the statements that match exactly would save too few lines"
Ways = tuple[Job, ...]


def saving(passages: Sequence[Passage]) -> int:
    """The code lines that a helper saves: all copies but one, less its header and a call for each."""
    sizes = [each.lines for each in passages]
    return sum(sizes) - max(sizes) - len(sizes) - (1 if passages[0].rows is None else 2)


class Planner:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._homes = Homes(project)
        self._observers = project.shared(Observers)
        self._frames = project.shared(Frames)
        self._lifetimes = Lifetimes(project)
        self._methods = Methods(project, self._homes)
        self._merges = Merges(project, self._homes, self._methods)

    def plan(self, groups: Sequence[Group]) -> Plan:
        """Raises Declined, with the reason for the largest group, if nothing can be done for any."""
        jobs: list[tuple[int, Ways]] = []
        reasons = []
        for group in groups:
            try:
                jobs += self._jobs(group, is_in_family=len(groups) > 1)
            except Declined as reason:
                reasons.append(str(reason))
        if not jobs:
            raise Declined(reasons[0])
        jobs = sorted(jobs, key=lambda each: -each[0])[:_MOST_JOBS]
        paths = sorted({path for _, ways in jobs for job in ways for path in _paths(job)})
        places = {place.path for _, ways in jobs for job in ways for place in job.places}
        moves_code = len(paths) > 1
        spare = {
            p: spare_imports(self._project, self._project.modules[p]) for p in sorted(places) if moves_code
        }
        lines_fewer = max(LEAST_SAVING, jobs[0][0] // 4)
        orders = Orders(tuple(ways for _, ways in jobs), lines_fewer, spare)
        return Plan(tuple(paths), lines_fewer, msgspec.msgpack.encode(orders))

    def _jobs(self, group: Group, is_in_family: bool) -> list[tuple[int, Ways]]:
        if any(map(is_test, group.passages)):
            raise Declined("tests are left for a person to merge")
        if is_in_family and not group.is_whole:
            raise Declined("parallel code needs a common base, and not a helper for each run that it shares")
        sets = partition(group.passages, lambda each: each.shape)
        jobs = []
        reason = "they differ in more than literals, which takes judgement to reconcile"
        for choices in (sets, [inner.passages for inner in group.inner if not is_in_family]):
            for passages in choices:
                try:
                    jobs.append(self._job(passages[:_MOST_PLACES]))
                except Declined as declined:
                    reason = str(declined) if choices is sets or not sets else reason
            if jobs and (
                choices is sets or sum(lines for lines, _ in jobs) >= _LEAST_SHARE * saving(group.passages)
            ):
                return jobs
        raise Declined(reason)

    def _job(self, passages: list[Passage]) -> tuple[int, Ways]:
        """The ways for all the passages, then for the largest parts that are more alike or nearer."""
        if saving(passages) + 2 * (passages[0].rows is None) * len(passages) < LEAST_SAVING:
            raise Declined(_TOO_LITTLE)
        obstacles = [self._obstacle(each) for each in passages]
        usable = [each for each, obstacle in zip(passages, obstacles, strict=True) if not obstacle]
        reason = next(filter(None, obstacles), "")
        keys = (
            lambda each: 0,
            lambda each: each.content if each.rows else each.body.exact,
            lambda each: each.module.folder,
            lambda each: each.module,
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
            best = best or (ways and saving(part)) or 0
        if not ways:
            raise Declined(reason or _TOO_LITTLE)
        return best, tuple(ways)

    def _obstacle(self, passage: Passage) -> str:
        module, symbol = passage.module, passage.symbol
        if module.role not in EDITABLE:
            return f"{module.path} may not be edited"
        if is_showcase(passage) or (module.role is not Role.TEST and weight_of(module) < 1):
            return "an example reads best when it stands alone"
        if obstacle := self._frames.obstacle(passage):
            return obstacle
        if passage.body.ties & Tie.GLOBAL and passage.rows is None:
            return f"{symbol} rebinds a name outside itself"
        if is_retiring(passage):
            return f"{symbol} may be deprecated or kept for compatibility"
        holder = passage.function
        while not holder.traits & UNSURE and holder.parent != MODULE_INDEX:
            holder = module.facts.definitions[holder.parent]
            if holder.form is Form.FUNCTION:
                return f"{symbol} is defined inside another function"
        if holder.traits & UNSURE or len(module.facts.find(symbol)) > 1:
            return f"{symbol} is defined conditionally, or more than once"
        return ""

    def _extract(self, passages: Sequence[Passage]) -> Iterator[Extract]:
        if passages[0].module.role is Role.TEST:
            raise Declined("test code reads best where it stands")
        least = least_helper_saving(max(each.module.facts.lines for each in passages))
        if saving(passages) < least or max(each.lines for each in passages) < FEWEST_LINES:
            raise Declined(_TOO_LITTLE)
        is_whole = passages[0].rows is None
        holders = {self._project.parent(each.id) for each in passages}
        if is_whole and len(holders) > 1 and passages[0].body.ties & Tie.CLASS:
            raise Declined("they use super() or a mangled name, which means something else in each class")
        as_method = self._methods.helper_home(passages)
        modules = self._project.modules
        homes = (
            home
            for home in self._homes.for_functions(passages)
            if not any(self._observers.is_searched(modules[path]) for path in (home.path, *home.imports))
        )
        as_function = min(homes, key=lambda home: len(home.foreign), default=None)
        if as_function is None and as_method is None:
            raise Declined(self._why_homeless(passages))
        if is_whole:
            reasons = [
                home.objection(passages[0].body.free_names) for home in (as_method, as_function) if home
            ]
            if all(reasons):
                raise Declined(reasons[0])
        frames_show = bool(self._frames.tracebacks(passages[0].module))
        mortal = () if is_whole else self._lifetimes.makers(passages[0])
        places = tuple(map(Place.of, passages))
        yield Extract(places, as_function, as_method, self._receiver(passages), frames_show, mortal)

    def _why_homeless(self, passages: Sequence[Passage]) -> str:
        first = passages[0].module
        if searched := next((p.module for p in passages if self._observers.is_searched(p.module)), None):
            return f"{searched.path} is searched for names at run time, which could turn up a helper"
        reasons = (
            self._project.imports.separates(first, p.module) for p in passages if p.module is not first
        )
        return next(filter(None, reasons), "no module is a fitting home that all of them can safely import")

    def _receiver(self, passages: Sequence[Passage]) -> str:
        """The last word that the names of one file's classes have in common, such as "parser"."""
        if len({each.module for each in passages}) > 1 or not all(
            self._project.is_member(p.id) for p in passages
        ):
            return ""
        names = [each.module.facts.definitions[each.function.parent].name for each in passages]
        common = shared_start([words_of(name)[::-1] for name in names])
        return common[0] if common and len(set(names)) > 1 else ""


def _paths(job: Job) -> list[str]:
    homes = (job.as_function, job.as_method) if isinstance(job, Extract) else (job.home,)
    return [*(place.path for place in job.places), *(home.path for home in homes if home)]
