"""Groups of functions that are the same or nearly so. Each is compared with a bounded number of others."""

from array import array
from collections import Counter
from collections.abc import Hashable, Iterator

from rapidfuzz.process import extractOne

from sweeper_analyzers.duplicates.fragments import (
    CloneGroup,
    Fragment,
    group_of,
    likeness,
    literal_share,
    partition,
)
from sweeper_analyzers.facts import DefKind, Flags
from sweeper_analyzers.fingerprints import Body, ContextUse
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import EDITABLE, Role

COMPARED_ROLES = (Role.PRODUCTION, Role.PROTECTED)
_NEIGHBOURS = 12
"""How many earlier functions under each key a function is compared with."""
_LOOSEST = 0.74
_LOOSEST_NAMESAKES = 0.4
"""For functions of one name in one folder, which seldom resemble each other by chance."""
_DILUTION = 0.12
"""How much looser than a group a newcomer may be."""
_LEAST_TEST_LIKENESS = 0.92
_MOSTLY_DATA = 0.5
Copies = list[Fragment]


def function_groups(project: Project) -> Iterator[CloneGroup]:
    """Yield the groups of whole functions that are the same or nearly so."""
    by_text: dict[tuple[int, bool], Copies] = {}
    for module in project.reportable_modules():
        definitions, in_tests = module.facts.definitions, module.role is Role.TEST
        for body in module.facts.bodies:
            if _is_worth_sharing(body) and not definitions[body.function].flags & Flags.STUB:
                by_text.setdefault((body.exact, in_tests), []).append(Fragment.whole(module, body))
    production: list[Copies] = []
    tests: list[Copies] = []
    for (_, in_tests), copies in by_text.items():
        if len(copies) > 1 and len(editable := [copy for copy in copies if copy.module.role in EDITABLE]) > 1:
            copies = editable
        if len(copies) > 1:
            copies = _without_overrides(project, copies)
        first = copies[0]
        if in_tests and is_test(first):
            yield from _same_tests(copies)
        elif in_tests and first.steps >= 8:
            tests.append(copies)
        elif (
            not in_tests
            and _is_comparable(first)
            and all(copy.module.role in COMPARED_ROLES for copy in copies)
        ):
            production.append(copies)
        elif len(copies) > 1 and (first.steps >= 4 or (not in_tests and len(first.content) >= 16)):
            yield CloneGroup(copies, 1.0)
    yield from _clusters(production, _LOOSEST)
    yield from _clusters(tests, _LEAST_TEST_LIKENESS)


def is_test(fragment: Fragment) -> bool:
    return fragment.module.role is Role.TEST and fragment.function.name.startswith("test")


def _is_worth_sharing(body: Body) -> bool:
    if body.steps >= 3:
        return len(body.content) >= 6
    return body.steps > 0 and body.lines >= 2 and len(body.content) >= 4


def _is_comparable(function: Fragment) -> bool:
    """Whether a body is long enough to compare. Two statements will do where one is an import."""
    if function.steps >= 3:
        return True
    definitions, next_index = function.module.facts.definitions, function.body.function + 1
    return any(
        following.kind is DefKind.IMPORT and following.parent == next_index - 1
        for following in definitions[next_index : next_index + 1]
    )


def _without_overrides(project: Project, copies: Copies) -> Copies:
    """Return the copies without the overrides that repeat a parent, which are reported as pass-through."""
    ids = {copy.id for copy in copies}

    def repeats_parent(method: Fragment) -> bool:
        if method.body.context_uses & ContextUse.CLASS or not project.is_member(method.id):
            return False
        bases = project.classes.ancestors(project.parent(method.id))[1:]
        inherited = (project.classes.members(base).get(method.function.name) for base in bases)
        return not ids.isdisjoint(next(filter(None, inherited), ()))

    return [copy for copy in copies if not repeats_parent(copy)] or copies


def _same_tests(copies: Copies) -> Iterator[CloneGroup]:
    """Split tests with one body into groups whose classes, fixtures and marks agree too."""

    def setting(test: Fragment) -> Hashable:
        function = test.function
        is_free = not function.parent and not function.signature and test.steps >= 5
        return (None if is_free else test.module.first + function.parent), test.body.header

    for alike in partition(copies, setting):
        yield CloneGroup(alike, 1.0)


def _clusters(nodes: list[Copies], loosest: float) -> Iterator[CloneGroup]:
    """Join the closest pairs first, and only while a group's first function is like both."""
    leaders = list(range(len(nodes)))
    members = [[index] for index in leaders]
    tightness = [1.0 if len(copies) > 1 else 0.0 for copies in nodes]
    for score, one, other in sorted(_nearest(nodes, loosest), reverse=True):
        one, other = sorted((leaders[one], leaders[other]), key=lambda key: (-len(members[key]), key))
        least = max(min(score, loosest), tightness[one] - _DILUTION, tightness[other] - _DILUTION)
        score = min(score, likeness(nodes[one][0].content, nodes[other][0].content))
        if one != other and score >= least:
            for index in members[other]:
                leaders[index] = one
            members[one] += members[other]
            members[other] = []
            tightness[one] = max(score, tightness[one], tightness[other])
    for indexes in members:
        if len(indexes) > 1 or (indexes and len(nodes[indexes[0]]) > 1):
            fragments = [fragment for index in indexes for fragment in nodes[index]]
            ids = {fragment.id for fragment in fragments}
            fragments = [fragment for fragment in fragments if ids.isdisjoint(_enclosing(fragment))]
            if len(fragments) > 1:
                yield group_of(fragments)


def _enclosing(function: Fragment) -> Iterator[int]:
    """Yield the definitions around a function, which are much like it without being its copies."""
    module, index = function.module, function.function.parent
    while index:
        yield module.first + index
        index = module.facts.definitions[index].parent


def _nearest(nodes: list[Copies], loosest: float) -> Iterator[tuple[float, int, int]]:
    """Each function with the most alike of the shorter ones that share its name, its shape or a sample."""
    firsts = [copies[0] for copies in nodes]
    contents = [first.content for first in firsts]
    names = [{copy.function.name for copy in copies} for copies in nodes]
    keys: list[tuple[str | int, ...]] = [
        (*sorted(own)[:_NEIGHBOURS], first.body.shape, *array("I", first.body.keys))
        for first, own in zip(firsts, names, strict=True)
    ]
    counts = Counter(key for own in keys for key in own)
    buckets: dict[str | int, list[int]] = {key: [] for key, count in counts.items() if count > 1}
    namesakes: dict[tuple[str, str], list[int]] = {}

    def best_of(index: int, earlier: list[int], least: float) -> tuple[float, int, int] | None:
        choices = [contents[other] for other in earlier]
        if best := extractOne(contents[index], choices, scorer=likeness, score_cutoff=least):
            _, score, position = best
            are_namesakes = not names[index].isdisjoint(names[earlier[position]])
            if _is_near(firsts[earlier[position]], firsts[index], score, are_namesakes):
                return score, earlier[position], index
        return None

    for index in sorted(range(len(nodes)), key=lambda index: len(contents[index])):
        earlier: list[int] = []
        for key in keys[index]:
            if (bucket := buckets.get(key)) is not None:
                earlier += bucket[-_NEIGHBOURS:]
                bucket.append(index)
        function = firsts[index]
        nearby = namesakes.setdefault((function.module.folder, function.function.name), [])
        edge = best_of(index, earlier, loosest) if earlier else None
        if edge is None and nearby and function.module.role is not Role.TEST:
            edge = best_of(index, nearby[-_NEIGHBOURS:], _LOOSEST_NAMESAKES)
        nearby.append(index)
        if edge is not None:
            yield edge


def _is_near(shorter: Fragment, longer: Fragment, score: float, are_namesakes: bool) -> bool:
    """Whether two functions are alike enough. The shorter they are, the more must agree."""
    shared = score * (len(shorter.content) + len(longer.content)) / 2
    steps = min(shorter.steps, longer.steps)
    if not are_namesakes:
        is_enough = steps >= 4 and shared >= 10 and (score >= 0.85 or shared >= 20)
    elif score >= _LOOSEST - 0.04:
        is_enough = score == 1 or (steps >= 3 and shared >= 7)
    else:
        is_most_of_one = shared >= 14 and shared >= 0.85 * len(shorter.content)
        is_enough = (shared >= 25 and score >= 0.55) or is_most_of_one
    return is_enough and (score > 0.9 or literal_share(shorter.content) < _MOSTLY_DATA)
