"""Fingerprints of function bodies, for finding copies."""

from bisect import bisect_left
from hashlib import blake2b

from sweeper_analyzers.fingerprints import Body
from sweeper_analyzers.scan.model import Function, Occurrence, Scope
from sweeper_analyzers.scan.statements import Walk


def digest(tokens: list[str]) -> int:
    return int.from_bytes(blake2b("\1".join(tokens).encode(errors="replace"), digest_size=8).digest())


def occurrences_in(walk: Walk, first_token: int, end_token: int) -> list[Occurrence]:
    def position(token: int) -> int:
        return bisect_left(walk.occurrences, token, key=lambda occurrence: occurrence.token)

    return walk.occurrences[position(first_token) : position(end_token)]


def is_within(scope: Scope | None, outer: Scope) -> bool:
    while scope is not None and scope is not outer:
        scope = scope.parent
    return scope is outer


def fingerprint(walk: Walk, function: Function) -> Body:
    first, end = function.body[0].first_token, function.body[-1].end_token
    tokens = walk.tokens[first:end]
    numbers = {name: f"${number}" for number, name in enumerate(function.scope.parameters)}
    free: dict[str, None] = {}
    for occurrence in occurrences_in(walk, first, end):
        name = occurrence.node.value
        if is_within(occurrence.binder, function.scope):
            tokens[occurrence.token - first] = numbers.setdefault(name, f"${len(numbers)}")
        else:
            free[name] = None
    return Body(function.definition, digest(tokens), digest(function.annotation_tokens), tuple(free))
