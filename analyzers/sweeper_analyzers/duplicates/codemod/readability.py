"""Helpers that would work, but that a maintainer would send back."""

from itertools import pairwise

import libcst as cst

from sweeper_analyzers.candidates import Declined
from sweeper_analyzers.duplicates.codemod.helper_signature import HelperSignature
from sweeper_analyzers.duplicates.codemod.runs import Run
from sweeper_analyzers.duplicates.fix_spec import FEWEST_LINES, least_helper_saving
from sweeper_analyzers.duplicates.fragments import likeness
from sweeper_analyzers.rewriting.insertion import line_width
from sweeper_analyzers.scan.model import Access, Stmt
from sweeper_analyzers.scan.syntax import UNKNOWN, dotted_name, is_blank_value, sole_target
from sweeper_analyzers.scan.tokens import count
from sweeper_analyzers.style import Style

_MOST_RESULTS = 4
_MOST_ARGUMENTS = 5
_MOST_FORWARDED = 8
"""A whole function passes on its own parameters, which asks less of a reader."""
_MOST_VALUES = 6
_EASY_VALUES = 4
"""Each argument or result beyond these costs a reader as much as a line does."""
_SERIES_LIKENESS = 0.75


class NotWorthIt(Declined):
    """A helper would not pay. Unlike other refusals, it is not tried again with fewer statements."""


def check_size(run: Run) -> None:
    if run.code_lines < FEWEST_LINES:
        raise Declined("so few lines read better where they stand than behind a call")


def check_boundaries(runs: list[Run]) -> None:
    """Raises Declined unless the statements are a step of their own at some site."""
    if runs[0].is_whole:
        return
    if all(map(_splits_series, runs)):
        raise Declined("they are only part of a series of like statements")
    if all(map(_splits_paragraph, runs)) or _has_loose_end(runs[0]):
        raise Declined("they start or end in the middle of another step")


def check_interface(signature: HelperSignature) -> None:
    """Raise Declined if the helper would take or return too much, or return an imported name."""
    template, results = signature.runs[0], len(signature.outputs)
    arguments = _values(signature) - results
    if results > _MOST_RESULTS:
        raise Declined(f"a helper would have to return {results} values")
    if arguments > (_MOST_FORWARDED if template.is_whole else min(_MOST_ARGUMENTS, _MOST_VALUES - results)):
        raise Declined(f"a helper would need {arguments} parameters")
    imported = (use.node.value for use in template.occurrences if use.access == Access.DEFINE)
    if name := next((imported_name for imported_name in imported if imported_name in signature.outputs), ""):
        raise Declined(f"a helper would have to return {name}, which they import")


def check_saving(signature: HelperSignature, saved: int) -> None:
    least = least_helper_saving(max(len(run.source.lines) for run in signature.runs))
    if saved < least + max(0, _values(signature) - _EASY_VALUES):
        raise NotWorthIt("a helper would save too few lines for what has to be passed")


def check_width(run: Run, call: str, style: Style) -> None:
    old_lines = run.source.lines[run.first_line - 1 : run.last_line]
    if len(call) > max(line_width(run.source, style), *map(len, old_lines)):
        raise Declined("the call would not fit the file's lines")


def _values(signature: HelperSignature) -> int:
    return len(set(signature.inputs) - {"self", "cls"}) + len(signature.parameters) + len(signature.outputs)


def _edges(run: Run) -> list[tuple[Stmt, Stmt]]:
    """The pairs of statements between which the run is cut out."""
    before, after = run.neighbours
    return [(a, b) for a, b in ((before, run.statements[0]), (run.statements[-1], after)) if a and b]


def _splits_series(run: Run) -> bool:
    """Whether the run starts or ends in the middle of a series of similar statements."""
    for pair in _edges(run):
        one, other = (run.walk.tokens[statement.first_token : statement.end_token] for statement in pair)
        is_parallel = pair[0].suites and one[0] == other[0] and len(run.statements) > 1
        if is_parallel and likeness(one, other) >= _SERIES_LIKENESS:
            return True
        # In a test, the call that follows may be the one that is tested.
        finished = "" if run.definition.name.startswith("test") else _called_on(pair[1])
        if _touch(*pair) and (filled := _filled(pair[0])) and filled in (_filled(pair[1]), finished):
            return True
    return False


def _filled(statement: Stmt) -> str:
    """The object, other than self, to whose attribute or item a statement assigns."""
    if isinstance(node := statement.node, cst.Assign):
        target = node.targets[0].target
        if isinstance(target, cst.Attribute | cst.Subscript):
            return _object_name(target.value)
    return ""


def _called_on(statement: Stmt) -> str:
    """The object, other than self, of which a statement only calls a method, as in `row.save()`."""
    match statement.node:
        case cst.Expr(value=cst.Call(func=cst.Attribute(value=owner), args=[])):
            return _object_name(owner)
    return ""


def _object_name(node: cst.BaseExpression) -> str:
    name = dotted_name(node)
    return "" if name == "self" or name.startswith(UNKNOWN) else name


def _splits_paragraph(run: Run) -> bool:
    """Whether its first or last line is set off from the rest, and belongs with the code outside."""
    inner, (before, after) = list(pairwise(run.statements)), run.neighbours
    if not inner:
        return False
    first, last = run.statements[0], run.statements[-1]
    sets_up = first.suites or any(use.access == Access.STORE for use in run.occurrences_in(first))
    strays_in = before and _touch(before, first) and not _touch(*inner[0]) and not sets_up
    strays_out = after and _touch(last, after) and not _touch(*inner[-1]) and not last.suites
    return bool(strays_in or strays_out)


def _has_loose_end(run: Run) -> bool:
    """Whether it ends by returning what it was given, or by emptying a variable for the next step."""
    last = run.statements[-1]
    if isinstance(last.node, cst.Return) and isinstance(last.node.value, cst.Name):
        is_alone = count(run.tokens, cst.Return) == 1
        return is_alone and last.node.value.value in run.function.scope.bound.keys() - run.bound_names
    is_assignment = isinstance(sole_target(last.node), cst.Name)
    return is_assignment and is_blank_value(getattr(last.node, "value", None))


def _touch(one: Stmt, other: Stmt) -> bool:
    return other.start_line <= one.end_line + 1
