"""Values that a function stores in a local variable, and never reads."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator

import libcst as cst

from sweeper_analyzers.facts import Store
from sweeper_analyzers.scan.model import Function, Scope, ScopeKind, Stmt
from sweeper_analyzers.scan.statements import Walk

# Besides Python's own: debuggers, parser generators, and libraries that look for names in their caller.
_READS_LOCALS = frozenset(
    f"{dot}{name}"
    for dot in ("", ".")
    for name in "locals vars dir eval exec _getframe currentframe f_locals stack breakpoint set_trace embed"
    " interact lex yacc query evaluate sql execute from_formula dmatrix dmatrices inline".split()
)
_MEANT = re.compile(r"_|[^a-z]+$|.*(?i:unused|dummy|ignore|keep|junk|ref$)")
_IN_LITERALS = frozenset({"<Tuple", "<List", "<Dict", "<Minus", "<end"})
_ACTS = frozenset({"<Await", "<Yield", "<NamedExpr", "<Lambda"})
_HARMLESS_CALLS = frozenset({"len", "set", "dict", "list"})
_NEW_SCOPES = (cst.FunctionDef, cst.ClassDef)
_MAY_CATCH = (cst.Try, cst.TryStar, cst.With)
_AT_THE_VALUE = 2
"""An assignment's tokens start with its tag and its target."""


def find_unread_stores(walk: Walk, function: Function) -> list[Store]:
    if not (function.scope.values and function.body):
        return []
    tokens = walk.tokens[function.first_token : function.body[-1].end_token]
    if not _READS_LOCALS.isdisjoint(tokens):
        return []
    counts = Counter(tokens)
    stores = [*_never_read(walk, function, counts), *_overwritten(walk, function, function.body)]
    stores.sort(key=lambda each: each.start_line)
    return [each for each in stores if not _may_be_meant(walk, function, each)]


def _never_read(walk: Walk, function: Function, counts: Counter[str]) -> Iterator[Store]:
    """Variables with no use but to be assigned."""
    suspects = {name for name, values in function.scope.values.items() if counts[name] == len(values)}
    by_name = defaultdict(list)
    for statement in _unguarded(function.body) if suspects else ():
        if (name := _target(walk, statement)) in suspects and _only_computes(_value(walk, statement)):
            by_name[name].append(statement)
    for name, statements in by_name.items():
        first, last = walk.builders[function.definition].definition.start_line, _last_line(walk, function)
        if len(statements) == counts[name] == _mentions(walk, name, first, last):
            is_literal = all(_is_literal(_value(walk, each)) for each in statements)
            for each in statements:
                yield Store(function.definition, name, each.start_line, each.end_line, is_literal, False)


def _last_line(walk: Walk, function: Function) -> int:
    """With the comments that follow its last statement."""
    following = bisect_right(walk.layout.starts, function.body[-1].end_line)
    return walk.layout.starts[following] - 1 if following < len(walk.layout.starts) else len(walk.lines)


def _overwritten(walk: Walk, function: Function, suite: list[Stmt]) -> Iterator[Store]:
    """First values that the same block replaces unread. A later one may be there to free its forerunner."""
    waiting: dict[str, Stmt] = {}
    for statement in suite:
        if type(statement.node) is cst.If:
            for branch in statement.suites:
                yield from _overwritten(walk, function, branch)
        elif len(function.scope.values.get(name := _target(walk, statement), ())) > 1:
            if (first := waiting.pop(name, None)) and _is_replaced(walk, name, first, statement):
                yield Store(function.definition, name, first.start_line, first.end_line, True, True)
            elif _is_literal(_value(walk, statement)) and _is_first_mention(walk, function, name, statement):
                waiting[name] = statement


def _is_first_mention(walk: Walk, function: Function, name: str, assignment: Stmt) -> bool:
    return walk.tokens.index(name, function.first_token) == assignment.first_token + 1


def _is_replaced(walk: Walk, name: str, first: Stmt, second: Stmt) -> bool:
    """Of two literals in a row, the first is a setting to switch back to."""
    stretch = walk.tokens[first.first_token : second.end_token]
    is_unread = stretch.count(name) == 2 == _mentions(walk, name, first.start_line, second.end_line)
    return is_unread and not _is_literal(_value(walk, second))


def _may_be_meant(walk: Walk, function: Function, store: Store) -> bool:
    """By its name, by a remark, or as a store to an outer variable that lacks its `nonlocal`."""
    has_comment = any(n in walk.layout.comments for n in range(store.start_line - 1, store.end_line + 1))
    has_comment |= bisect_right(walk.layout.starts, store.end_line) in walk.docstring_lines
    return has_comment or bool(_MEANT.match(store.name)) or _hides_outer(function.scope, store.name)


def _hides_outer(scope: Scope, name: str) -> bool:
    outer = scope.parent and scope.parent.resolve(name)
    return outer is not None and outer.kind is ScopeKind.FUNCTION


def _unguarded(suite: list[Stmt]) -> Iterator[Stmt]:
    """Inside a try or a with, the point of computing a value may be to see whether that fails."""
    for statement in suite:
        yield statement
        if not isinstance(statement.node, _NEW_SCOPES + _MAY_CATCH):
            for inner in statement.suites:
                yield from _unguarded(inner)


def _target(walk: Walk, statement: Stmt) -> str:
    node = statement.node
    is_plain = (
        type(node) is cst.Assign and len(node.targets) == 1 and type(node.targets[0].target) is cst.Name
    )
    return walk.tokens[statement.first_token + 1] if is_plain and not statement.shares_line else ""


def _value(walk: Walk, statement: Stmt) -> list[str]:
    return walk.tokens[statement.first_token + _AT_THE_VALUE : statement.end_token]


def _is_literal(value: list[str]) -> bool:
    return all(token[0] in "#'" or token in _IN_LITERALS for token in value)


def _only_computes(value: list[str]) -> bool:
    called = (value[at + 1 : at + 3] for at, token in enumerate(value) if token == "<Call")
    return _ACTS.isdisjoint(value) and all(
        name in _HARMLESS_CALLS and rest[0] != "." for name, rest in called
    )


def _mentions(walk: Walk, name: str, first: int, last: int) -> int:
    """In the text, where a string or a comment may speak of a variable too."""
    return len(re.findall(rf"{name}(?<![\w.]{name})\b", "\n".join(walk.lines[first - 1 : last])))
