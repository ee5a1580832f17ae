"""Has runs of statements call the function that already holds just those statements."""

from collections.abc import Mapping

import libcst as cst

from sweeper_analyzers.duplicates.codemod.helper_signature import HelperSignature
from sweeper_analyzers.duplicates.codemod.runs import Run
from sweeper_analyzers.facts import MODULE_INDEX, is_mangled, is_private
from sweeper_analyzers.scan.syntax import dotted_name


def existing_helper(signature: HelperSignature) -> Run | None:
    """Return the run whose function the others can call, which spares them a helper with a made-up name."""
    if signature.parameters or all(run.is_whole for run in signature.runs):
        return None
    pairs = zip(signature.runs, signature.names, strict=True)
    return next((run for run, names in pairs if _is_helper(signature, run, names)), None)


def _is_helper(signature: HelperSignature, run: Run, names: Mapping[str, str]) -> bool:
    function = run.definition
    others = [other for other in signature.runs if other is not run]
    is_method = function.parent != MODULE_INDEX
    if is_method and not (is_private(function.name) and signature.shares_receiver()):
        return False
    is_in_reach = all(
        other.source is run.source
        and other.index != run.index
        and (not is_method or other.definition.parent == function.parent)
        and function.name not in other.function.scope.bound
        for other in others
    )
    is_plain = not (function.decorators or is_mangled(function.name) or function.name.startswith("test"))
    parameters = {parameter.name for parameter in function.signature if parameter.is_positional}
    inputs = {names[name] for name in signature.inputs}.union(run.function.scope.parameters[:is_method])
    return (
        is_in_reach
        and is_plain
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
