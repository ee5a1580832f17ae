"""How likely a maintainer is to want a group consolidated, beyond its size."""

import re
from collections.abc import Callable

from sweeper_analyzers.duplicates.passages import Group, Passage, Variant, literal_share
from sweeper_analyzers.duplicates.words import words_of
from sweeper_analyzers.facts import Trait, is_special
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import Role
from sweeper_analyzers.wording import weight_of

_RETIRING_FILE = re.compile(r"deprecat|legacy|compat|(^|[/_])old[/_.]|_v\d\.py|/v\d+/")
_OPPOSITES = (
    "min/max left/right first/last start/end start/stop prefix/suffix parent/child add/remove enable/disable"
    " open/close read/write encode/decode next/previous up/down upper/lower approve/reject dense/sparse"
).split()
_PAYING_LINES = 14
_SHOWCASE = frozenset({"demo", "example", "benchmark"})


def strength_of(project: Project, group: Group) -> tuple[float, list[str]]:
    """A factor in (0, 1], and what lowered it other than size and likeness."""
    passages = group.passages
    first = passages[0]
    strength = max(0.1, 1 - 2.4 * (1 - group.likeness))
    # Many lines in few statements are mostly arguments, which a helper would have to be given too.
    strength *= min(1.0, (first.steps + 2) / 9, 0.45 + 1.6 * first.steps / first.lines)
    strength *= sorted(weight_of(each.module) for each in passages)[-2]
    differs = group.variant is Variant.NEAR_MISS
    doubts = (
        (0.4, "much of it is data", literal_share(first.content) > 0.5),
        (0.35, "they are the sync and async forms of one job", _are_async_twins(group)),
        (0.3, "they are deprecated or kept for compatibility", _most(passages, is_retiring)),
        (0.35, "they are demonstrations", _most(passages, is_showcase)),
        (
            0.6,
            "they are protocol boilerplate",
            group.is_whole and is_special(first.function.name) and first.steps < 8,
        ),
        (
            0.55,
            "tests often spell their steps out on purpose",
            not group.is_whole and first.module.role is Role.TEST,
        ),
        (0.7, "merging them needs flags or hooks for what differs", differs),
        (0.6, "too little is shared to pay for those", differs and group.repeated_lines < _PAYING_LINES),
        (0.5, "they are mirror images", differs and _are_mirrors(group)),
        (0.55, "they are parallel implementations", _are_parallel(group)),
        (0.2, "they cannot import one another", _are_separate(project, group)),
    )
    for factor, _, applies in doubts:
        strength *= factor if applies else 1
    return max(0.01, round(strength, 3)), [doubt for _, doubt, applies in doubts if applies]


def _most(passages: list[Passage], test: Callable[[Passage], bool]) -> bool:
    """Whether it holds for so many that fewer than two are left."""
    return sum(not test(each) for each in passages[:20]) < 2


def is_retiring(passage: Passage) -> bool:
    is_shim = passage.function.traits & Trait.SHIM and passage.function.code_lines < 4 * passage.lines
    return bool(is_shim or _RETIRING_FILE.search(passage.module.path))


def is_showcase(passage: Passage) -> bool:
    return weight_of(passage.module) == 1 and not _SHOWCASE.isdisjoint(words_of(passage.function.name))


def _are_async_twins(group: Group) -> bool:
    kinds = [bool(each.function.traits & Trait.ASYNC) for each in group.passages]
    return group.is_whole and len(kinds) == 2 and kinds[0] != kinds[1]


def _are_mirrors(group: Group) -> bool:
    words = {word for each in group.passages for word in words_of(each.function.name)}
    return group.is_whole and any(words.issuperset(pair.split("/")) for pair in _OPPOSITES)


def _are_parallel(group: Group) -> bool:
    """Modules of one name in sibling folders, such as one for each back end, are meant to drift apart."""
    modules = {each.module for each in group.passages}
    return len(modules) > 1 and len({module.file_name for module in modules}) == 1 and group.likeness < 1


def _are_separate(project: Project, group: Group) -> bool:
    tree = project.tree
    paths = [each.module.path for each in group.passages]
    return len(set(paths)) == len(paths) and len({tree.top_package(path) for path in paths}) == len(paths)
