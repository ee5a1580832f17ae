"""Functions that are defined again before anything can read them."""

from itertools import pairwise

from sweeper_analyzers.facts import Definition, DefKind, Flags
from sweeper_analyzers.scan.model import Access, Function, ScopeKind
from sweeper_analyzers.scan.statements import Walk

_MAY_NOT_RUN = Flags.CONDITIONAL | Flags.IN_TRY_OR_WITH


def mark_overwritten(walk: Walk) -> None:
    """Flag each function that a later one of its name replaces before anything can read it."""
    bindings: dict[tuple[int, str], list[Function]] = {}
    for function in walk.functions:
        definition = walk.builders[function.definition].definition
        if definition.flags & Flags.REBOUND and definition.name != "_":
            bindings.setdefault((definition.parent, definition.name), []).append(function)
    for functions in bindings.values():
        for old, new in pairwise(functions):
            both = [walk.builders[twin.definition].definition for twin in (old, new)]
            if all(map(_is_plain, both)) and not _may_be_read(walk, old, new):
                both[0].flags |= Flags.OVERWRITTEN


def may_overwrite(definitions: list[Definition]) -> bool:
    """Whether it takes all of a file to tell which of its functions are overwritten."""
    rebound = (found for found in definitions if found.flags & Flags.REBOUND)
    twins = (found for found in rebound if found.kind is DefKind.FUNCTION and _is_plain(found))
    names = [(twin.parent, twin.name) for twin in twins]
    return len(set(names)) < len(names)


def _is_plain(function: Definition) -> bool:
    return not (function.flags & _MAY_NOT_RUN or function.calls) and function.is_plainly_decorated


def _may_be_read(walk: Walk, old: Function, new: Function) -> bool:
    """Whether the first definition may be read before the second, by name or by code run in between."""
    scope, name = old.scope.parent, old.node.name.value
    if scope is not new.scope.parent or scope is None or scope.kind is ScopeKind.FUNCTION:
        return True
    between = (builder.definition for builder in walk.builders[old.definition : new.definition])
    return (
        any(
            definition.kind is DefKind.IMPORT or definition.bases
            for definition in between
            if definition.parent == scope.definition
        )
        or (scope.kind is ScopeKind.MODULE and _calls_between(walk, old, new))
        or any(spot.scope is scope for spot in walk.deferred.reflections)
        or any(
            use.token < new.first_token or (use.owner == new.definition and use.scope.is_early)
            for use in walk.occurrences
            if use.node.value == name and use.binder is scope and use.access != Access.DEFINE
            if use.scope is not old.scope
        )
    )


def _calls_between(walk: Walk, old: Function, new: Function) -> bool:
    early = (use.token for use in walk.occurrences if use.scope.is_early and use.starts_callee)
    return any(old.first_token < token < new.first_token for token in early)
