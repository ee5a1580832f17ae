"""Statements of a function that can never run."""

from bisect import bisect_left
from collections.abc import Iterator

import libcst as cst
from msgspec import Struct

from sweeper_analyzers.facts import Unreachable
from sweeper_analyzers.scan.bodies import occurrences_in
from sweeper_analyzers.scan.model import Access, Function, Stmt
from sweeper_analyzers.scan.statements import Walk
from sweeper_analyzers.scan.syntax import dotted_name, is_blank_value

_EXITS = {cst.Return: "a return", cst.Raise: "a raise", cst.Break: "a break", cst.Continue: "a continue"}
_PROCESS_EXITS = ("sys.exit", "os._exit")
_PLACEHOLDERS = frozenset({"NotImplementedError", "AssertionError", "SkipTest", ".SkipTest"})
_REASSURANCES = (cst.Pass, cst.Assert, cst.Raise, cst.Break, cst.Continue)
_BINDINGS = (Access.STORE, Access.DEFINE, Access.UPDATE, Access.DELETE)
_LONGEST_LEFTOVER = 2
_FALSE = "a condition that is always false"


class _Span(Struct):
    statements: list[Stmt]
    start_line: int
    after: str
    obstacle: str = ""
    is_switched_off: bool = False

    @property
    def tokens(self) -> range:
        return range(self.statements[0].first_token, self.statements[-1].end_token)


def find_unreachable(walk: Walk, function: Function) -> Iterator[Unreachable]:
    """Yield the spans of a function that can never run, each with any obstacle to deleting it."""
    spans = list(_dead_spans(walk, function.body))
    if not spans:
        return
    dead = {token for span in spans for token in span.tokens}
    occurrences = occurrences_in(walk, function.first_token, function.body[-1].end_token)
    own = [use for use in occurrences if use.binder is function.scope and use.token not in dead]
    bound_only_there = {use.node.value for use in own} - {e.node.value for e in own if e.access in _BINDINGS}
    uses = [use for use in occurrences if use.owner == function.definition]
    read_only_there = {e.node.value for e in uses} - {e.node.value for e in uses if e.token not in dead}
    yields = set(function.scope.yields)
    is_generator_in_name = bool(yields) and yields <= dead
    for span in spans:
        # A yield that never runs still makes the function a generator.
        if is_generator_in_name and not yields.isdisjoint(span.tokens):
            continue
        tokens = walk.tokens[span.tokens.start : span.tokens.stop]
        obstacle = span.obstacle
        if any(statement.shares_line for statement in span.statements):
            obstacle = "they share a line with other code"
        elif "<Global" in tokens or "<Nonlocal" in tokens:
            obstacle = "a global or nonlocal statement applies to the whole function"
        elif not bound_only_there.isdisjoint(tokens):
            obstacle = "they make a name local that live code reads"
        start, end = span.start_line, span.statements[-1].end_line
        lines = walk.code_lines(start, end)
        sole_names = tuple(sorted(read_only_there.intersection(tokens)))
        yield Unreachable(
            function.definition, start, end, lines, span.after, obstacle, span.is_switched_off, sole_names
        )


def _dead_spans(walk: Walk, suite: list[Stmt]) -> Iterator[_Span]:
    for position, statement in enumerate(suite, 1):
        if statement.suites and not isinstance(statement.node, cst.FunctionDef | cst.ClassDef):
            yield from _dead_spans_within(walk, statement)
        if position < len(suite) and (after := _way_out(statement)):
            rest = [later for later in suite[position:] if not later.is_docstring]
            is_meant = not _PLACEHOLDERS.isdisjoint(walk.tokens[statement.first_token : statement.end_token])
            if not is_meant and not _only_reassures(statement, rest):
                is_first = all(earlier.is_docstring for earlier in suite[: position - 1])
                obstacle = "tests often make that call return" if after in _PROCESS_EXITS else ""
                yield _Span(
                    rest, rest[0].start_line, after, obstacle, _switches_off(statement, rest, is_first)
                )
            return


def _switches_off(exit_: Stmt, rest: list[Stmt], is_first: bool) -> bool:
    """Whether an exit looks put there to disable what follows, and not written to replace it.

    A bare `return` does, and one that gives a blank answer or stands above or apart from a longer passage.
    """
    node = exit_.node
    if not isinstance(node, cst.Return) or node.value is None:
        return type(node) in _EXITS
    is_blank = is_blank_value(node.value) or dotted_name(node.value) in ("None", "True", "False")
    is_long = rest[-1].end_line - rest[0].start_line >= _LONGEST_LEFTOVER
    is_set_off = rest[0].start_line > exit_.end_line + 1
    return is_blank or (is_long and (is_first or is_set_off))


def _dead_spans_within(walk: Walk, statement: Stmt) -> Iterator[_Span]:
    dead = _dead_suites(statement)
    for position, suite in enumerate(statement.suites):
        if position not in dead:
            yield from _dead_spans(walk, suite)
        # Importing under `if False` is an old way to import for type checkers.
        elif not any(isinstance(statement.node, cst.Import | cst.ImportFrom) for statement in suite):
            if position and len(suite) == 1 and isinstance(suite[0].node, cst.Assert | cst.Raise):
                continue
            starts = walk.layout.starts
            header = starts[bisect_left(starts, suite[0].start_line) - (not suite[0].shares_line)]
            if len(statement.suites) == 1:
                yield _Span([statement], statement.start_line, dead[position], is_switched_off=True)
            else:
                obstacle = "" if position else "the branch that runs would have to take its place"
                yield _Span(suite, header, dead[position], obstacle, is_switched_off=True)


def _dead_suites(statement: Stmt) -> dict[int, str]:
    """Return the position of each suite that can never run, with what cuts it off."""
    node, suites = statement.node, statement.suites
    if isinstance(node, cst.Try) and node.orelse and _leaves(suites[0]):
        return {1 + len(node.handlers): "a try that always leaves"}
    dead = {}
    position = 0
    while isinstance(node, cst.If | cst.While):
        if (truth := _truth(node.test)) is False:
            dead[position] = _FALSE
        elif truth:
            return dead | dict.fromkeys(range(position + 1, len(suites)), "a condition that is always true")
        if node.orelse is None:
            break
        node, position = node.orelse, position + 1
    return dead


def _truth(test: cst.BaseExpression) -> bool | None:
    if isinstance(test, cst.Name | cst.Integer):
        return {"True": True, "1": True, "False": False, "0": False}.get(test.value)
    return None


def _way_out(statement: Stmt) -> str:
    """What keeps control from reaching the next statement. Empty if nothing does."""
    node = statement.node
    if isinstance(node, cst.Expr):
        callee = dotted_name(node.value.func) if isinstance(node.value, cst.Call) else ""
        return callee if callee in _PROCESS_EXITS else ""
    if not _always_leaves(statement):
        return ""
    return _EXITS.get(type(node)) or (
        "a loop that never ends" if isinstance(node, cst.While) else "a statement that leaves on every branch"
    )


def _leaves(suite: list[Stmt]) -> bool:
    return any(map(_always_leaves, suite))


def _always_leaves(statement: Stmt) -> bool:
    """Whether control can never pass from this statement to the next."""
    node, suites = statement.node, statement.suites
    if not suites:
        return type(node) in _EXITS
    if isinstance(node, cst.If):
        last: cst.If | cst.Else | None = node
        while isinstance(last, cst.If):
            last = last.orelse
        return last is not None and all(map(_leaves, suites))
    if isinstance(node, cst.While):
        return bool(_truth(node.test)) and not _breaks(suites[0])
    if isinstance(node, cst.Match):
        final = node.cases[-1]
        catches_all = isinstance(final.pattern, cst.MatchAs) and not (final.pattern.pattern or final.guard)
        return catches_all and all(map(_leaves, suites))
    if isinstance(node, cst.Try):
        handled = 1 + len(node.handlers)
        succeeds = _leaves(suites[0]) or bool(node.orelse and _leaves(suites[handled]))
        always_leaves = succeeds and all(map(_leaves, suites[1:handled]))
        return always_leaves or bool(node.finalbody and _leaves(suites[-1]))
    return False


def _breaks(suite: list[Stmt]) -> bool:
    """Whether a loop's body has a break of its own. One in an inner loop's else is the outer loop's."""
    return any(
        isinstance(statement.node, cst.Break)
        or any(map(_breaks, statement.suites[isinstance(statement.node, cst.For | cst.While) :]))
        for statement in suite
    )


def _only_reassures(exit_: Stmt, rest: list[Stmt]) -> bool:
    """Whether all that follows an exit is like `assert False`, there for readers and type checkers."""
    if len(rest) != 1:
        return not rest
    node = rest[0].node
    if isinstance(node, cst.Return):
        is_constant = node.value is None or dotted_name(node.value) in ("None", "True", "False")
        return is_constant or type(exit_.node) not in _EXITS
    return isinstance(node, _REASSURANCES)
