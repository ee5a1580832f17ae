"""Things that statements do which would come out otherwise in a helper, whatever it is passed."""

import re
from collections.abc import Collection, Iterator, Sequence

import libcst as cst

from sweeper_analyzers.candidates import Declined
from sweeper_analyzers.duplicates.codemod.runs import Run, every_statement
from sweeper_analyzers.facts import MODULE_INDEX, Flags
from sweeper_analyzers.fingerprints import ContextUse
from sweeper_analyzers.knowledge import Aspect, aspects_of, may_reflect
from sweeper_analyzers.scan.bodies import occurrences_in
from sweeper_analyzers.scan.model import Stmt
from sweeper_analyzers.scan.syntax import dotted_name, sole_target
from sweeper_analyzers.scan.tokens import DEFINITION_OPENERS, contains, strings
from sweeper_analyzers.semantic.lifetimes import HAS_FINALIZER

_RESUMERS = frozenset({"send", "__next__", "__enter__"})


def check_movable(run: Run) -> None:
    """Raises Declined unless the statements could run one frame further down."""
    if hazard := next(_in_surroundings(run), "") or next(_in_statements(run), ""):
        raise Declined(hazard)


def _in_surroundings(run: Run) -> Iterator[str]:
    scope, flags = run.function.scope, run.definition.flags
    nodes = (statement.node for statement in every_statement(run.function.body))
    shared = {item.name.value for node in nodes if isinstance(node, cst.Nonlocal) for item in node.names}
    if run.statements[-1].shares_line:
        yield f"the statements in {run.name} share a line with other code"
    if not shared.isdisjoint(run.tokens) or not scope.declared_global.isdisjoint(run.bound_names):
        yield f"{run.name} rebinds a name outside itself"
    if _names_locals_in_text(run):
        yield f"{run.name} may look at its own variables by name"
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


def _in_statements(run: Run) -> Iterator[str]:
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


def check_lifetimes(
    run: Run, makers: Collection[str], returned: Collection[str], held: Collection[str]
) -> None:
    """Raises Declined if an object could end sooner or later than it does now.

    The caller gets the `returned` variables back, and keeps those that it `held` before until then.
    """
    scope, tokens = run.function.scope, run.walk.tokens
    doomed = run.bound_names.difference(returned)
    resumed = {
        use.node.value
        for use in run.occurrences
        if tokens[use.token - 1] == "next" or not _RESUMERS.isdisjoint(use.attributes[:1])
    }
    for statement in run.flattened():
        head = _head(run, statement)
        end = statement.first_token + len(head)
        target = dotted_name(sole_target(statement.node) or statement.node)
        value = getattr(statement.node, "value", None) or statement.node
        own = (use for use in occurrences_in(run.walk, statement.first_token, end) if use.binder is scope)
        if target in held and dotted_name(value) == "None":
            if target in doomed or ".collect" in run.tokens:
                raise Declined(f"they let go of {target}, which the caller of a helper would still hold")
        elif not isinstance(statement.node, cst.With) and any(use.node.value in doomed for use in own):
            finalizable = [
                token for token in head if token.lstrip(".") in makers or HAS_FINALIZER.fullmatch(token)
            ]
            # A generator that is left half way runs its finally clauses when it ends.
            if (
                target in resumed & doomed
                and isinstance(value, cst.Call)
                and dotted_name(value.func) != "iter"
            ):
                finalizable.append(dotted_name(value.func))
            if finalizable:
                raise Declined(
                    f"an object made by {finalizable[0].lstrip('.')} may have to outlive the statements"
                )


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


def _names_locals_in_text(run: Run) -> bool:
    """Whether a string names a local variable, for a library such as pandas to look up in its caller."""
    imported = (definition.target for definition in run.source.facts.definitions)
    imports_engine = any(Aspect.FORMULA in aspects_of(target) for target in imported if may_reflect(target))
    methods = {token for token in run.walk.tokens if token[0] == "." and may_reflect(token)}
    engines = {method for method in methods if Aspect.FORMULA in aspects_of(method)}
    if not (imports_engine or engines):
        return False
    words: set[str] = set()
    for statement in run.whole.flattened():
        head = _head(run, statement)
        is_formula = imports_engine or not engines.isdisjoint(head)
        for text in strings(head):
            words.update(re.findall(r"\w+" if is_formula else r"(?<=@)\w+", text))
    return not words.isdisjoint(run.function.scope.bound)


def _head(run: Run, statement: Stmt) -> list[str]:
    """The tokens of a statement, up to its first suite."""
    end = statement.suites[0][0].first_token if statement.suites else statement.end_token
    return run.walk.tokens[statement.first_token : end]
