"""What one statement shows of when its parts run, if they run at all."""

import re

import libcst as cst

from sweeper_analyzers.scan.model import Scope, ScopeKind, Stmt
from sweeper_analyzers.scan.syntax import dotted_name
from sweeper_analyzers.scan.tokens import leaves_code_to_run

_NEVER_SWALLOWS = re.compile(r"open|(.*[._])?r?lock", re.IGNORECASE)


def clauses(statement: Stmt, tokens: list[str]) -> list[tuple[range, list[str], list[Stmt]]]:
    """Each suite with the span and the tokens of the header above it."""
    starts = [statement.first_token, *(suite[-1].end_token for suite in statement.suites)]
    return [
        (range(start, suite[0].first_token), tokens[start : suite[0].first_token], suite)
        for start, suite in zip(starts, statement.suites, strict=False)
    ]


def may_swallow(node: cst.With) -> bool:
    first, *others = (with_item.item for with_item in node.items)
    manager = first.func if isinstance(first, cst.Call) else first
    return bool(others) or not _NEVER_SWALLOWS.fullmatch(dotted_name(manager))


def matches_everything(node: cst.CSTNode) -> bool:
    if not isinstance(node, cst.Match):
        return False
    last = node.cases[-1]
    return isinstance(last.pattern, cst.MatchAs) and last.pattern.pattern is None and last.guard is None


def is_deferred(scope: Scope | None, function: Scope, tokens: list[str]) -> bool:
    """Say whether code in `scope` may run after its statement in `function` has ended.

    That is so in a nested definition, a generator that is not used up, and a lambda that is no sort key.
    """
    kinds = set()
    while scope is not None and scope is not function:
        kinds.add(scope.kind)
        scope = scope.parent
    return bool(kinds - {ScopeKind.COMPREHENSION, ScopeKind.LAMBDA}) or leaves_code_to_run(tokens)
