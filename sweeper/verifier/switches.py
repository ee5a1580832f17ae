"""Checks for a function that stops asking a switch: a module's variable that chooses between branches."""

import ast

from sweeper.verifier.program import Place, Program
from sweeper.verifier.review import Review, Subject
from sweeper.verifier.syntax import last_name, walk


def check_switches_kept(review: Review, subject: Subject, old: Place, new: Place) -> None:
    """Doubt a branch that is settled by a variable's value today, as a build or a person may set another.

    A function that calls something new is left to the comparison, as the condition may have moved there.
    """
    before, after = _switches(review.before, old), _switches(review.after, new)
    if len(after) >= len(before) or not _callees(new) <= _callees(old):
        return
    for name, place in before:
        if name not in dict(after):
            text = f"{subject} no longer asks `{name}` at {place}, which a build or a person may change."
            review.doubt(subject, "switch", place, text)


def _callees(function: Place) -> set[str]:
    return {last_name(node.func) for node in walk(function.node) if isinstance(node, ast.Call)}


def _switches(program: Program, function: Place) -> list[tuple[str, Place]]:
    """Return the variables of the repository's modules that a function's conditions read."""
    module = function.module
    conditions = (
        node.test for node in walk(function.node) if isinstance(node, ast.If | ast.IfExp | ast.While)
    )
    reads = (node for test in conditions for node in walk(test) if isinstance(node, ast.Name | ast.Attribute))
    return [
        (last_name(read), Place(module, read))
        for read in reads
        if (symbol := program.resolve_expression(module, read)) and isinstance(symbol.node, ast.Name)
    ]
