"""Expressions that are written out, although a function exists that returns just that."""

from array import array
from collections.abc import Iterator
from typing import NamedTuple

from sweeper_analyzers.duplicates.fragments import Fragment
from sweeper_analyzers.duplicates.helpers import meaning_of
from sweeper_analyzers.facts import MODULE_INDEX, DefKind, Flags, is_private, is_special
from sweeper_analyzers.fingerprints import Body, ContextUse
from sweeper_analyzers.link.modules import PyModule
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import Role

_MOST_HELPERS_TRIED = 8


class SpelledOut(NamedTuple):
    helper: Fragment
    statements: list[Fragment]
    """Those that hold the helper's expression, and could call it instead."""


def spelled_out(project: Project) -> Iterator[SpelledOut]:
    """Yield each function of one expression, with the statements that write that expression out."""
    modules = [module for module in project.modules.values() if module.role is Role.PRODUCTION]
    helpers: dict[int, list[Fragment]] = {}
    for module in modules:
        for body in module.facts.bodies:
            if body.returned and _can_be_called(project, helper := Fragment.whole(module, body)):
                helpers.setdefault(body.returned, []).append(helper)
    found: dict[Fragment, list[Fragment]] = {}
    wanted = set(helpers)
    for module in modules:
        for body in module.facts.bodies:
            # A function that is nothing but the expression is a copy of the helper.
            for key in sorted(wanted.intersection(array("I", body.expressions)) - {body.returned}):
                nearest = sorted(helpers[key], key=lambda helper: helper.module is not module)
                fitting = (h for h in nearest[:_MOST_HELPERS_TRIED] if _serves(project, h, module, body))
                if chosen := next(fitting, None):
                    found.setdefault(chosen, []).extend(_statements_with(key, module, body))
    return (SpelledOut(helper, statements) for helper, statements in found.items())


def _can_be_called(project: Project, function: Fragment) -> bool:
    definition = function.function
    return (
        definition.is_plainly_decorated
        and not is_special(definition.name)
        and not definition.flags & (Flags.ASYNC | Flags.SHIM | Flags.CONDITIONAL | Flags.IN_TRY_OR_WITH)
        and not function.body.context_uses & (ContextUse.CLOSURE | ContextUse.CLASS)
        and (definition.parent == MODULE_INDEX or project.is_member(function.id))
    )


def _serves(project: Project, helper: Fragment, module: PyModule, body: Body) -> bool:
    """Whether a function can reach the helper, and means by the expression's names what the helper does."""
    function_id = module.first + body.function
    if helper.function.parent != MODULE_INDEX:
        if not _is_inherited(project, helper, function_id):
            return False
    elif helper.module is not module and (
        is_private(helper.function.name)
        or helper.id not in project.usage.users
        or project.imports.may_import(module, helper.module)
    ):
        return False
    # A name that is missing from the function's free names is one of its locals.
    return set(helper.body.free_names).issubset(body.free_names) and all(
        meaning_of(project, module, name) == meaning_of(project, helper.module, name)
        for name in helper.body.free_names
    )


def _is_inherited(project: Project, method: Fragment, function_id: int) -> bool:
    """Whether a function is a method of a class that has this very method under its name."""
    holder = project.parent(function_id)
    if project.definitions[holder].kind is not DefKind.CLASS:
        return False
    classes = project.classes
    members = (classes.members(base).get(method.function.name) for base in classes.ancestors(holder))
    return list(next(filter(None, members), ())) == [method.id]


def _statements_with(key: int, module: PyModule, body: Body) -> Iterator[Fragment]:
    origin, lines = module.facts.definitions[body.function].start_line, array("I", body.expression_lines)
    places = zip(array("I", body.expressions), lines[::2], lines[1::2], strict=True)
    for start, end in sorted({(start, end) for found, start, end in places if found == key}):
        yield Fragment(module, body, origin + start, origin + end, end - start + 1, 1, "", range(0))
