"""Decides from facts alone how a group could be consolidated, or why it cannot."""

import re
from collections.abc import Iterator, Sequence

import msgspec

from sweeper_analyzers.candidates import Declined, Plan
from sweeper_analyzers.duplicates.functions import is_test
from sweeper_analyzers.duplicates.homes import UNSURE, Homes
from sweeper_analyzers.duplicates.methods import Methods
from sweeper_analyzers.duplicates.observers import Observers
from sweeper_analyzers.duplicates.orders import (
    LEAST_SAVING,
    Extract,
    Fate,
    Home,
    Job,
    Merge,
    Orders,
    Place,
    starts_of,
)
from sweeper_analyzers.duplicates.passages import Group, Passage, defaults_of, partition
from sweeper_analyzers.duplicates.strength import is_retiring, is_showcase
from sweeper_analyzers.duplicates.tracebacks import Reading, Tracebacks
from sweeper_analyzers.duplicates.words import shared_start, words_of
from sweeper_analyzers.facts import MODULE_INDEX, Form, Trait, is_private, is_special
from sweeper_analyzers.fingerprints import Tie
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.link.spare_imports import spare_imports
from sweeper_analyzers.roles import EDITABLE, Role
from sweeper_analyzers.wording import weight_of

_MOST_JOBS = 12
_MOST_PLACES = 60
_LEAST_SHARE = 0.25
"""Of what nearly equal functions repeat, how much a patch of their common runs must remove."""
_CONSTANT_DEFAULT = re.compile(r"(<Minus )?#\S+|'[^\0]*|<Tuple <end")
_PREFIXED_DEFAULT = re.compile(r"='[^\0]*\0[br](\0|$)")
_COMPILED = re.compile(
    r"jit|vectorize|script|cython|numba|cfunc|kernel|triton|component|udf|virtualenv|inline"
)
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
        self._tracebacks = Tracebacks(project)
        self._methods = Methods(project, self._homes)

    def plan(self, groups: Sequence[Group]) -> Plan:
        """Raises Declined, with the reason for the largest group, if nothing can be done for any."""
        jobs: list[tuple[int, Ways]] = []
        reasons = []
        for group in groups:
            try:
                jobs += self._jobs(group)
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

    def _jobs(self, group: Group) -> list[tuple[int, Ways]]:
        if any(map(is_test, group.passages)):
            raise Declined("no patch removes or rewrites a test")
        sets = partition(group.passages, lambda each: each.shape)
        jobs = []
        reason = "they differ in more than literals, which takes judgement to reconcile"
        for choices in (sets, [inner.passages for inner in group.inner]):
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
            raise Declined("a helper would save too few lines to be worth a review")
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
            for make in (self._merge, self._extract):
                try:
                    ways += make(part)
                except Declined as declined:
                    reason = reason or str(declined)
            best = best or (ways and saving(part)) or 0
        if not ways:
            raise Declined(reason or "a helper would save too few lines to be worth a review")
        return best, tuple(ways)

    def _obstacle(self, passage: Passage) -> str:
        module, function, symbol = passage.module, passage.function, passage.symbol
        if module.role not in EDITABLE:
            return f"{module.path} may not be edited"
        if passage.rows and module.role is Role.TEST:
            return "test code reads best where it stands"
        if is_showcase(passage) or (module.role is not Role.TEST and weight_of(module) < 1):
            return "an example reads best when it stands alone"
        if self._tracebacks.reading(module) is Reading.BY_EXCEPTIONS:
            return "this package's exceptions describe their own frames, which a patch would change"
        if any(map(_COMPILED.search, function.decorators)):
            return f"{symbol} may be compiled or shipped by its decorator, without the helper"
        if passage.body.ties & Tie.GLOBAL and passage.rows is None:
            return f"{symbol} rebinds a name outside itself"
        if passage.body.ties & Tie.FRAME and passage.rows is None:
            return f"{symbol} may look at its own frame or its caller's"
        if method := self._observers.frame_counting_method(function):
            return f"{method} looks at its caller, which would become another"
        if self._observers.may_read_source(passage):
            return f"the source of {symbol} may be read, without the helper"
        if is_retiring(passage):
            return f"{symbol} is deprecated or kept for compatibility"
        holder = function
        while not holder.traits & UNSURE and holder.parent != MODULE_INDEX:
            holder = module.facts.definitions[holder.parent]
            if holder.form is Form.FUNCTION:
                return f"{symbol} is defined inside another function"
        if holder.traits & UNSURE or len(module.facts.find(symbol)) > 1:
            return f"{symbol} is defined conditionally, or more than once"
        return ""

    def _extract(self, passages: Sequence[Passage]) -> Iterator[Extract]:
        if saving(passages) < LEAST_SAVING or passages[0].module.role is Role.TEST:
            return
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
                _foreign(home, passages[0].body.free_names) for home in (as_method, as_function) if home
            ]
            if all(reasons):
                raise Declined(reasons[0])
        frames_show = bool(self._tracebacks.reading(passages[0].module))
        mortal = () if is_whole else tuple(self._observers.mortal_names(passages[0]))
        places = tuple(map(_place, passages))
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
        return common[0] if common else "instance"

    def _merge(self, copies: Sequence[Passage]) -> Iterator[Merge]:
        first = copies[0]
        if first.rows or len({(each.body.exact, *_convention(each)) for each in copies}) > 1:
            return
        if any(
            each.body.ties & (Tie.CLASS | Tie.CLOSURE) or not _has_constant_defaults(each) for each in copies
        ):
            return
        copies = sorted(copies, key=_merit, reverse=True)
        if all(each.function.parent == MODULE_INDEX for each in copies):
            if not any(each.function.decorators for each in copies):
                yield from self._merge_functions(copies)
        elif all(self._project.is_member(each.id) for each in copies) and first.module.role is not Role.TEST:
            yield from self._merge_methods(copies)

    def _merge_methods(self, copies: list[Passage]) -> Iterator[Merge]:
        first = copies[0]
        if len({self._project.parent(each.id) for each in copies}) == 1:
            kept = next(filter(self._methods.cannot_be_overridden, copies), None)
            if (
                kept
                and not any(each.function.decorators for each in copies)
                and self._methods.helper_home(copies)
            ):
                others = ((_place(each), Fate.DELEGATE) for each in copies if each is not kept)
                yield Merge(((_place(kept), Fate.KEEP), *others), Home(kept.module.path))
        elif _are_twins(copies):
            for home in (self._methods.pulled_up(copies), self._methods.mixin(copies)):
                if home and not _foreign(home, (*first.body.free_names, *first.body.header_names)):
                    yield Merge(tuple((_place(each), Fate.INHERIT) for each in copies), home)

    def _merge_functions(self, copies: list[Passage]) -> Iterator[Merge]:
        if len({each.module for each in copies}) > 1 and copies[0].module.role is Role.TEST:
            raise Declined("test modules do not import one another")
        for home in self._homes.for_functions(copies, may_move=_are_twins(copies)):
            at_home = [each for each in copies if each.module.path == home.path]
            kept = self._first_needed(at_home) if at_home else copies[0]
            used = (*kept.body.free_names, *(() if at_home else kept.body.header_names))
            if _foreign(home, used) or self._project.usage.patched.intersection(each.id for each in copies):
                continue
            gainers = {self._project.modules[home.path], *(each.module for each in copies)}
            name = kept.function.name
            if any(name not in each.names and self._observers.would_notice(each, name) for each in gainers):
                continue
            fates = {each: self._fate(each, kept, home) for each in (kept, *copies)}
            if None not in fates.values():
                yield Merge(tuple((_place(each), Fate(fate or 0)) for each, fate in fates.items()), home)
                return

    def _first_needed(self, copies: list[Passage]) -> Passage:
        """The best copy, unless code that runs before it is defined may call an earlier one."""
        best, earliest = copies[0], min(copies, key=lambda each: each.start_line)
        module, *definitions = best.module.facts.definitions
        between = (each for each in definitions if earliest.start_line < each.start_line < best.start_line)
        may_call = (
            each.calls or each.decorators or each.bases or (each.form is Form.IMPORT and not each.parent)
            for each in between
        )
        return earliest if module.calls or any(may_call) else best

    def _fate(self, copy: Passage, kept: Passage, home: Home) -> Fate | None:
        usage, name = self._project.usage, copy.function.name
        if copy is kept and copy.module.path == home.path:
            return Fate.KEEP
        is_replaceable = (
            not copy.function.traits & Trait.DOCTEST
            and not name.startswith("__")
            and not self._has_attributes_taken(copy)
            and not ((looked_up := usage.scoped_patterns.get(copy.module.first)) and looked_up.match(name))
        )
        if name == kept.function.name:
            if copy is kept:
                return Fate.IMPORT if is_replaceable else None
            # Code that has both may keep them apart, as the keys of a table.
            both = usage.users.get(copy.id, set()) & usage.users.get(kept.id, set())
            are_compared = any(each.role is not Role.TEST for each in both)
            if is_replaceable and _are_twins([copy, kept]) and not are_compared:
                return Fate.IMPORT
            return None if self._observers.is_searched(copy.module) else Fate.DELEGATE
        is_own = (
            is_private(name) and name not in (copy.module.facts.exports or ()) and copy.id not in usage.users
        )
        is_hidden = (
            usage.is_named_dynamically(copy.id, name, copy.module.first)
            or usage.may_be_held(copy.module, name)
            or usage.is_named_unseen(copy.module, name)
        )
        is_alike = copy.body.annotations == kept.body.annotations or not copy.body.header_names
        if (
            is_replaceable
            and is_own
            and not is_hidden
            and is_alike
            and defaults_of(copy.function) == defaults_of(kept.function)
        ):
            return Fate.DROP
        return Fate.DELEGATE

    def _has_attributes_taken(self, function: Passage) -> bool:
        usage = self._project.usage
        return any(
            target.attributes and function.id in target.definitions
            for user in usage.users.get(function.id, ())
            for target in usage.targets[user]
        )


def _place(passage: Passage) -> Place:
    if passage.rows is None:
        return Place(passage.module.path, passage.symbol)
    run = passage.verbatim
    return Place(
        passage.module.path, passage.symbol, run, starts_of(run, passage.body).index(passage.rows.start)
    )


def _paths(job: Job) -> list[str]:
    homes = (job.as_function, job.as_method) if isinstance(job, Extract) else (job.home,)
    return [*(place.path for place in job.places), *(home.path for home in homes if home)]


def _foreign(home: Home, names: Sequence[str]) -> str:
    return next((home.foreign[name] for name in names if name in home.foreign), "")


def _merit(copy: Passage) -> tuple[bool, bool, bool, int, int]:
    """The copy to keep is public, documented, annotated, and the longest with its remarks."""
    function = copy.function
    is_documented = bool(function.traits & Trait.DOCSTRING)
    remarks = function.end_line - function.start_line - function.code_lines
    return not is_private(function.name), is_documented, bool(copy.body.header_names), remarks, -copy.id


def _are_twins(copies: Sequence[Passage]) -> bool:
    return len({(each.function.name, each.body.header) for each in copies}) == 1 and not is_special(
        copies[0].function.name
    )


def _parameters(copy: Passage) -> list[str]:
    return copy.function.signature.split("\0")


def _convention(copy: Passage) -> list[int | str]:
    """Equal for functions that are called alike, whatever their parameters are named."""
    return [
        copy.function.traits & Trait.ASYNC,
        *(re.sub(r"\w+", "x", each.partition("=")[0]) for each in _parameters(copy)),
    ]


def _has_constant_defaults(copy: Passage) -> bool:
    # The prefix of a bytes or raw default is set off like a parameter, so those do not count.
    return not _PREFIXED_DEFAULT.search(copy.function.signature) and all(
        not default or _CONSTANT_DEFAULT.fullmatch(default) for default in defaults_of(copy.function)
    )
