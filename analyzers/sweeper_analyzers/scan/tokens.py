"""Questions about the walk's tokens. Code outside this package asks them here, and never spells a token."""

from collections.abc import Collection, Sequence

import libcst as cst

TAGS = {
    kind: f"<{name}"
    for name, kind in vars(cst).items()
    if isinstance(kind, type) and issubclass(kind, cst.CSTNode)
} | {cst.ClassDef: "<class", cst.ExceptHandler: "<Except"}
"""The token that opens each kind of node."""
DEFINITION_OPENERS = frozenset({"<def", "<async def", "<class", "<@"})

_MAY_SKIP = tuple("<And <Or <IfExp <ListComp <SetComp <DictComp <GeneratorExp <Assert <Assign <chain".split())
_CONSUMERS = frozenset("any all sum min max sorted list tuple set frozenset dict".split())
_ASSERTIONS = frozenset({"<Assert", ".raises", ".warns", ".fail"})
_SORTERS = frozenset({"sorted", ".sort", "min", "max"})


def contains(tokens: Collection[str], *kinds: type[cst.CSTNode]) -> bool:
    """Whether the code has a statement, an expression or an operator of one of these kinds."""
    return any(TAGS[kind] in tokens for kind in kinds)


def count(tokens: Sequence[str], *kinds: type[cst.CSTNode]) -> int:
    return sum(tokens.count(TAGS[kind]) for kind in kinds)


def awaits(tokens: Sequence[str]) -> bool:
    return any(token == "<Await" or token.startswith("<async ") for token in tokens)


def asserts(tokens: Sequence[str]) -> bool:
    """Whether the code has an assert statement, or an assertion of a test framework."""
    return any(token in _ASSERTIONS or token.lstrip("._").startswith("assert") for token in tokens)


def imports_relatively(tokens: Sequence[str]) -> bool:
    return any(token.startswith("<import .") for token in tokens)


def is_import(token: str) -> bool:
    return token.startswith("<import")


def shows_source(tokens: Sequence[str]) -> bool:
    """Whether there is a field like {name=} in an f-string, whose text changes with any name in it."""
    return any(token.startswith("<field") and "=" in token for token in tokens)


def may_skip_part(tokens: Sequence[str]) -> bool:
    """Whether part of the code may go unevaluated, as the right side of `and` does."""
    return any(token.startswith(_MAY_SKIP) for token in tokens)


def leaves_code_to_run(tokens: Sequence[str]) -> bool:
    """Whether a statement makes a generator that it does not use up, or a lambda that is no sort key."""
    for index, token in enumerate(tokens):
        opener, before = tokens[index - 2], tokens[index - 1]
        is_consumed = before == ".join" or (opener == "<Call" and before in _CONSUMERS)
        if token == "<GeneratorExp" and not is_consumed:
            return True
        if token == "<Lambda" and (before != "=key" or _SORTERS.isdisjoint(tokens)):
            return True
    return False
