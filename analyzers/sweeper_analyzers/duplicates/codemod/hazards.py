"""Things that statements do which would come out otherwise in a helper, whatever it is passed."""

from collections.abc import Iterator, Sequence

import libcst as cst

from sweeper_analyzers.candidates import Declined
from sweeper_analyzers.duplicates.codemod.runs import Run, every_statement
from sweeper_analyzers.facts import MODULE_INDEX, Flags
from sweeper_analyzers.fingerprints import ContextUse
from sweeper_analyzers.scan.model import Stmt
from sweeper_analyzers.scan.tokens import DEFINITION_OPENERS, contains


def check_movable(run: Run) -> None:
    """Raises Declined unless the statements could run one frame further down."""
    if hazard := next(_hazards_in_surroundings(run), "") or next(_hazards_in_statements(run), ""):
        raise Declined(hazard)


def _hazards_in_surroundings(run: Run) -> Iterator[str]:
    scope, flags = run.function.scope, run.definition.flags
    nodes = (statement.node for statement in every_statement(run.function.body))
    shared = {item.name.value for node in nodes if isinstance(node, cst.Nonlocal) for item in node.names}
    if run.statements[-1].shares_line:
        yield f"the statements in {run.name} share a line with other code"
    if not shared.isdisjoint(run.tokens) or not scope.declared_global.isdisjoint(run.bound_names):
        yield f"{run.name} rebinds a name outside itself"
    if _recurses(run):
        yield f"{run.name} calls itself there, and with a helper could go only half as deep"
    if run.function.node.type_parameters and any(use.binder is scope.parent for use in run.occurrences):
        yield f"{run.name} uses its type parameters"
    if run.yields and (not run.is_whole or not flags & Flags.GENERATOR or flags & Flags.ASYNC):
        yield "they yield, and are only part of a generator or an async one"
    if flags & Flags.GENERATOR and not run.yields and contains(run.tokens, cst.Return):
        yield "they return from a generator"
    if run.awaits and not flags & Flags.ASYNC:
        yield "they define a coroutine"
    if run.awaits and not run.is_whole and ("next" in run.free_names or "StopIteration" in run.walk.tokens):
        yield "a StopIteration cannot pass out of a coroutine"


def _hazards_in_statements(run: Run) -> Iterator[str]:
    tokens = run.tokens
    first, last = run.statements[0].start_line, run.statements[-1].end_line
    if any(first <= run.walk.layout.starts[index] <= last for index in run.walk.docstring_lines):
        yield f"a docstring or a loose string in {run.name} would be lost"
    if run.context_uses & ContextUse.GLOBAL:
        yield f"{run.name} rebinds a name outside itself"
    if contains(tokens, cst.ClassDef) or (not run.is_whole and not DEFINITION_OPENERS.isdisjoint(tokens)):
        yield "they define a function or class, whose qualified name would change"
    if _raises_again(run.statements):
        yield "a bare raise belongs with the except clause around them"
    if contains(tokens, cst.TypeAlias):
        yield "they define a type alias"


def _raises_again(suite: Sequence[Stmt]) -> bool:
    for statement in suite:
        node = statement.node
        inner = statement.suites[:1] if isinstance(node, cst.Try | cst.TryStar) else statement.suites
        if (isinstance(node, cst.Raise) and node.exc is None) or any(map(_raises_again, inner)):
            return True
    return False


def _recurses(run: Run) -> bool:
    name, receiver = run.definition.name, run.function.scope.parameters[:1]
    if run.definition.parent == MODULE_INDEX:
        return name in run.free_names
    return any(use.node.value in receiver and use.attributes == (name,) for use in run.occurrences)
