"""Has runs of statements call the function that already holds just those statements."""

from collections.abc import Mapping

import libcst as cst

from sweeper_analyzers.duplicates.codemod.helper_signature import HelperSignature
from sweeper_analyzers.duplicates.codemod.runs import Run
from sweeper_analyzers.duplicates.fix_spec import Extract
from sweeper_analyzers.facts import MODULE_INDEX, is_mangled
from sweeper_analyzers.scan.syntax import dotted_name


def existing_helper(signature: HelperSignature, job: Extract) -> Run | None:
    """Return the run whose function the others can call, which spares them a helper with a made-up name."""
    if signature.parameters:
        return None
    pairs = zip(signature.runs, signature.names, strict=True)
    return next(
        (
            run
            for run, names in pairs
            if _is_in_reach(signature, run, job) and _is_helper(signature, run, names)
        ),
        None,
    )


def _is_in_reach(signature: HelperSignature, run: Run, job: Extract) -> bool:
    """Whether each of the other runs can call a run's function, and be sure to reach it."""
    function = run.definition
    others = [other for other in signature.runs if other is not run]
    is_recursive = any(other.source is run.source and other.index == run.index for other in others)
    if is_recursive or (run.source.path, run.name) not in job.reusable:
        return False
    are_siblings = all(
        other.source is run.source and other.definition.parent == function.parent for other in others
    )
    return function.parent == MODULE_INDEX or (are_siblings and signature.shares_receiver())


def _is_helper(signature: HelperSignature, run: Run, names: Mapping[str, str]) -> bool:
    """Whether a run's function takes just the run's inputs, and gives back just its results."""
    function = run.definition
    is_method = function.parent != MODULE_INDEX
    is_plain = not (function.decorators or is_mangled(function.name) or function.name.startswith("test"))
    parameters = {parameter.name for parameter in function.signature if parameter.is_positional}
    inputs = {names[name] for name in signature.inputs}.union(run.function.scope.parameters[:is_method])
    return (
        is_plain
        and len(parameters) == len(function.signature)
        and parameters == inputs
        and bool(run.function.node.asynchronous) == run.awaits
        and _is_all_of_it(run, [names[name] for name in signature.outputs])
    )


def _is_all_of_it(run: Run, outputs: list[str]) -> bool:
    """Whether a function holds nothing but the run, and then returns what the run leaves behind."""
    body = [statement for statement in run.function.body if not statement.is_docstring]
    rest = body[len(run.statements) :]
    if body[0] is not run.statements[0] or len(rest) != bool(outputs):
        return False
    if not outputs:
        return True
    if not isinstance(last := rest[0].node, cst.Return) or last.value is None:
        return False
    is_several = isinstance(last.value, cst.Tuple) and len(outputs) > 1
    values = cst.ensure_type(last.value, cst.Tuple).elements if is_several else ()
    returned = [element.value for element in values if isinstance(element, cst.Element)] or [last.value]
    return len(values) in (0, len(outputs)) and list(map(dotted_name, returned)) == outputs
