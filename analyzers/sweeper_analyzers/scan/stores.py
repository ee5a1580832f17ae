"""Values that a function stores in a local variable, and never reads."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property

import libcst as cst

from sweeper_analyzers.facts import Store
from sweeper_analyzers.scan.model import Function, Scope, ScopeKind, Stmt
from sweeper_analyzers.scan.statements import Walk
from sweeper_analyzers.scan.syntax import sole_target

_MEANT = re.compile(r"_|[^a-z]+$|.*(?i:unused|dummy|ignore|keep|junk|ref$)")
_WORD = re.compile(r"(?<![\w.])\w+")
_IN_LITERALS = frozenset({"<Tuple", "<List", "<Dict", "<Minus", "<end"})
_SIDE_EFFECTS = frozenset({"<Await", "<Yield", "<NamedExpr", "<Lambda"})
_HARMLESS_CALLS = frozenset({"len", "set", "dict", "list"})
_NEW_SCOPES = (cst.FunctionDef, cst.ClassDef)
_MAY_CATCH = (cst.Try, cst.TryStar, cst.With)
_AT_THE_VALUE = 2
"""An assignment's tokens start with its tag and its target."""


def find_unread_stores(walk: Walk, function: Function) -> list[Store]:
    if not (function.scope.values and function.body):
        return []
    tokens = walk.tokens[function.first_token : function.body[-1].end_token]
    stores = _StoreFinder(walk, function, tokens).find()
    return [store for store in stores if not _may_be_meant(walk, function, store)]


class _StoreFinder:
    def __init__(self, walk: Walk, function: Function, tokens: list[str]) -> None:
        self._walk = walk
        self._function = function
        self._tokens = tokens
        self._counts = Counter(tokens)

    def find(self) -> list[Store]:
        stores = [*self._never_read(), *self._counters(), *self._overwritten(self._function.body)]
        return sorted(stores, key=lambda store: store.start_line)

    def _never_read(self) -> Iterator[Store]:
        """Yield the assignments to variables that have no other use."""
        walk, function, counts = self._walk, self._function, self._counts
        suspects = {name for name, values in function.scope.values.items() if counts[name] == len(values)}
        by_name = defaultdict(list)
        for statement in _unguarded(function.body) if suspects else ():
            if (name := _target(walk, statement)) in suspects and _only_computes(_value(walk, statement)):
                by_name[name].append(statement)
        for name, statements in by_name.items():
            if len(statements) == counts[name] == len(self._lines_by_word[name]):
                is_literal = all(_is_literal(_value(walk, statement)) for statement in statements)
                for own in statements:
                    yield Store(function.definition, name, own.start_line, own.end_line, is_literal, False)

    def _counters(self) -> Iterator[Store]:
        """Yield the statements that start a count and add to it, if nothing else mentions the count."""
        function = self._function
        by_name = defaultdict(list)
        for statement in _unguarded(function.body) if "<AddAssign" in self._counts else ():
            if name := _counter(statement):
                by_name[name].append(statement)
        for name, statements in by_name.items():
            is_counted = any(type(statement.node) is cst.AugAssign for statement in statements)
            # A count that starts in a branch may be unbound, and adding to it would then raise.
            is_started = type(statements[0].node) is cst.Assign and any(
                statement is statements[0] for statement in function.body
            )
            if (
                is_counted
                and is_started
                and len(statements) == self._counts[name] == len(self._lines_by_word[name])
            ):
                stores = [
                    Store(function.definition, name, own.start_line, own.end_line, True, False)
                    for own in statements
                ]
                if not any(_may_be_meant(self._walk, function, store) for store in stores):
                    yield from stores

    def _overwritten(self, suite: list[Stmt]) -> Iterator[Store]:
        """Yield first values that the same block replaces unread. A later one may free its forerunner."""
        walk, function = self._walk, self._function
        waiting: dict[str, Stmt] = {}
        for statement in suite:
            if type(statement.node) is cst.If:
                for branch in statement.suites:
                    yield from self._overwritten(branch)
            elif len(function.scope.values.get(name := _target(walk, statement), ())) > 1:
                if (first := waiting.pop(name, None)) and self._is_replaced(name, first, statement):
                    yield Store(function.definition, name, first.start_line, first.end_line, True, True)
                elif (
                    _is_literal(_value(walk, statement)) and self._positions[name][0] > statement.first_token
                ):
                    waiting[name] = statement

    def _is_replaced(self, name: str, first: Stmt, second: Stmt) -> bool:
        """Whether nothing reads the first value. Of two literals, the first is a setting to go back to."""
        is_second_mention = bisect_left(self._positions[name], second.end_token) == 2
        if _is_literal(_value(self._walk, second)) or not is_second_mention:
            return False
        lines = self._lines_by_word[name]
        return bisect_right(lines, second.end_line) - bisect_left(lines, first.start_line) == 2

    @cached_property
    def _positions(self) -> defaultdict[str, list[int]]:
        positions = defaultdict(list)
        for position, token in enumerate(self._tokens, self._function.first_token):
            positions[token].append(position)
        return positions

    @cached_property
    def _lines_by_word(self) -> defaultdict[str, list[int]]:
        """Where each word stands in the text, as a string or a comment may speak of a variable too."""
        walk, function, starts = self._walk, self._function, self._walk.layout.starts
        following = bisect_right(starts, function.body[-1].end_line)
        end = starts[following] if following < len(starts) else len(walk.lines) + 1
        lines = defaultdict(list)
        for line in range(walk.builders[function.definition].definition.start_line, end):
            for word in _WORD.findall(walk.lines[line - 1]):
                lines[word].append(line)
        return lines


def _may_be_meant(walk: Walk, function: Function, store: Store) -> bool:
    """Whether an unread store looks intended: by its name, by a comment, or as a missing `nonlocal`."""
    has_comment = any(n in walk.layout.comments for n in range(store.start_line - 1, store.end_line + 1))
    has_comment |= bisect_right(walk.layout.starts, store.end_line) in walk.docstring_lines
    return has_comment or bool(_MEANT.match(store.name)) or _hides_outer(function.scope, store.name)


def _hides_outer(scope: Scope, name: str) -> bool:
    outer = scope.parent and scope.parent.resolve(name)
    return outer is not None and outer.kind is ScopeKind.FUNCTION


def _unguarded(suite: list[Stmt]) -> Iterator[Stmt]:
    """Yield the statements outside any try or with, where a value may be computed to see if that fails."""
    for statement in suite:
        yield statement
        if not isinstance(statement.node, _NEW_SCOPES + _MAY_CATCH):
            for inner in statement.suites:
                yield from _unguarded(inner)


def _target(walk: Walk, statement: Stmt) -> str:
    node = statement.node
    is_plain = type(node) is cst.Assign and type(sole_target(node)) is cst.Name
    return walk.tokens[statement.first_token + 1] if is_plain and not statement.shares_line else ""


def _counter(statement: Stmt) -> str:
    """The variable in a statement like `count = 0` or `count += 1`, or ""."""
    match statement.node:
        case (
            cst.Assign(targets=[cst.AssignTarget(target=cst.Name(value=name))], value=cst.Integer())
            | cst.AugAssign(target=cst.Name(value=name), operator=cst.AddAssign(), value=cst.Integer())
        ) if not statement.shares_line:
            return name
    return ""


def _value(walk: Walk, statement: Stmt) -> list[str]:
    return walk.tokens[statement.first_token + _AT_THE_VALUE : statement.end_token]


def _is_literal(value: list[str]) -> bool:
    return all(token[0] in "#'" or token in _IN_LITERALS for token in value)


def _only_computes(value: list[str]) -> bool:
    called = (value[at + 1 : at + 3] for at, token in enumerate(value) if token == "<Call")
    are_harmless = all(name in _HARMLESS_CALLS and rest[0] != "." for name, rest in called)
    return _SIDE_EFFECTS.isdisjoint(value) and are_harmless
