"""Functions of a statement or two that several modules define, each for its own use."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

from sweeper_analyzers.duplicates.fragments import CloneGroup, Fragment, group_of, likeness, partition
from sweeper_analyzers.facts import MODULE_INDEX, DefKind, Flags, is_special
from sweeper_analyzers.link.modules import PyModule
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import Role

_MOST_STEPS = 4
_LEAST_CONTENT = 4
_LEAST_CONTENT_UNDER_TWO_NAMES = 7
_LEAST_NAMESAKE_LIKENESS = 0.7


def helper_groups(project: Project) -> Iterator[CloneGroup]:
    """Yield the small helpers that are identical, together with those of their name that are much alike."""
    helpers = [
        helper
        for module in project.reportable_modules()
        for body in module.facts.bodies
        if body.steps <= _MOST_STEPS and _is_helper(project, helper := Fragment.whole(module, body))
    ]
    by_name: dict[str, list[Fragment]] = {}
    for helper in helpers:
        by_name.setdefault(_bare_name(helper), []).append(helper)
    for copies in identical_sets(project, helpers):
        first = copies[0]
        if _namesakes_among(copies) > 1 or len(first.content) >= _LEAST_CONTENT_UNDER_TWO_NAMES:
            names = dict.fromkeys(map(_bare_name, copies))
            variants = (other for name in names for other in by_name[name] if _is_variant(first, other))
            yield group_of([*copies, *variants])


def _is_helper(project: Project, function: Fragment) -> bool:
    """Whether it is a small top-level function that code calls by name, and so no hook of a framework."""
    definition, module = function.function, function.module
    return (
        module.role is Role.PRODUCTION
        and definition.parent == MODULE_INDEX
        and function.rows is None
        and 0 < function.steps <= _MOST_STEPS
        and len(function.content) >= _LEAST_CONTENT
        and not (definition.decorators or definition.flags & Flags.STUB or is_special(definition.name))
        and definition.name != "main"
        and (function.id in project.usage.users or bool(module.facts.users_of(function.body.function)))
    )


def surplus_copies(project: Project, functions: Sequence[Fragment]) -> float:
    """Return how many identical small helpers could go. One under another name counts half."""
    helpers = [function for function in functions if _is_helper(project, function)]
    return max(
        ((len(same) + _namesakes_among(same)) / 2 - 1 for same in identical_sets(project, helpers)), default=0
    )


def meaning_of(project: Project, module: PyModule, name: str) -> Hashable:
    """Return a key that is equal where a name does one job. Copies of a function or a constant do."""
    ids = module.names.get(name, ())
    if len(ids) == 1 and not project.any_flagged(ids, Flags.REBOUND):
        if (body := project.body(ids[0])) and _is_self_contained(module, body.free_names):
            return body.exact
        for constant in module.facts.constants:
            if module.first + constant.definition == ids[0] and constant.size:
                return constant.value
    return project.meaning(module, name)


def identical_sets(project: Project, helpers: Sequence[Fragment]) -> Iterator[list[Fragment]]:
    """Yield the sets of functions that differ at most in the names of their variables."""
    for same_text in partition(helpers, lambda helper: (helper.body.exact, len(helper.function.signature))):
        yield from partition(same_text, lambda helper: _context(project, helper))


def _namesakes_among(functions: Sequence[Fragment]) -> int:
    """Return how many of the functions have the commonest name, with or without an underscore."""
    return max(Counter(map(_bare_name, functions)).values())


def _is_self_contained(module: PyModule, names: Sequence[str]) -> bool:
    return all(bound.kind is DefKind.IMPORT for name in names for bound in module.bindings(name))


def _context(project: Project, helper: Fragment) -> Hashable:
    """Return a key that is equal for copies which read the same things, and could import one another."""
    module = helper.module
    meanings = (meaning_of(project, module, name) for name in helper.body.free_names)
    return project.tree.top_package(module.path), helper.function.flags & Flags.ASYNC, *meanings


def _is_variant(helper: Fragment, other: Fragment) -> bool:
    """Whether another function uses the same names and literals in another way."""
    return (
        other.body.shape != helper.body.shape
        and set(other.body.free_names) == set(helper.body.free_names)
        and _is_self_contained(other.module, other.body.free_names)
        and likeness(sorted(helper.content), sorted(other.content)) >= _LEAST_NAMESAKE_LIKENESS
    )


def _bare_name(function: Fragment) -> str:
    return function.function.name.lstrip("_")
