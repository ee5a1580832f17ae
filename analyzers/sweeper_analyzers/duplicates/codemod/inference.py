"""The type of a local variable, where the one assignment to it leaves no doubt."""

import libcst as cst

from sweeper_analyzers.duplicates.codemod.runs import Run, every_statement
from sweeper_analyzers.facts import DefKind, Flags
from sweeper_analyzers.rewriting.source import Excerpt
from sweeper_analyzers.scan.syntax import dotted_name, sole_target

_LITERALS = {cst.Integer: "int", cst.Float: "float", cst.FormattedString: "str"}
_BUILTIN_RESULTS = {"len": "int", "repr": "str", **{name: name for name in ("str", "int", "float", "bool")}}
_GENERIC = frozenset("ChainMap Counter Future Generic OrderedDict Popen PriorityQueue Queue Task".split())


def inferred_type(run: Run, name: str) -> cst.Annotation | None:
    """Return the annotation that a variable of the run's function could have had."""
    if sum(use.binds and use.node.value == name for use in run.whole.occurrences) != 1:
        return None
    for statement in every_statement(run.function.body):
        node = statement.node
        if isinstance(node, cst.Assign) and (target := sole_target(node)) and dotted_name(target) == name:
            found = _type_of(run, node.value)
            return cst.Annotation(cst.Name(found)) if found and isinstance(found, str) else found or None
    return None


def _type_of(run: Run, value: cst.BaseExpression) -> cst.Annotation | str:
    if isinstance(value, cst.SimpleString):
        return "bytes" if "b" in value.prefix else "str"
    is_awaited = isinstance(value, cst.Await)
    call = value.expression if isinstance(value, cst.Await) else value
    if not isinstance(call, cst.Call):
        return _LITERALS.get(type(value), "")
    callee, facts = dotted_name(call.func), run.source.facts
    if callee in run.function.scope.bound:
        return ""
    holder = run.name.rpartition(".")[0]
    symbol = callee.replace("self", holder, 1) if holder and callee.startswith("self.") else callee
    if len(indexes := facts.find(symbol)) != 1:
        return "" if indexes else _BUILTIN_RESULTS.get(callee, "")
    definition = facts.definitions[indexes[0]]
    if definition.kind is DefKind.FUNCTION:
        if not definition.is_plainly_decorated or bool(definition.flags & Flags.ASYNC) != is_awaited:
            return ""
        function = Excerpt(run.source, definition.start_line, definition.end_line).walk.functions[0].node
        return "" if function.type_parameters else function.returns or ""
    is_class = definition.kind in (DefKind.CLASS, DefKind.IMPORT) and callee[0].isupper()
    return callee if is_class and callee.isidentifier() and callee not in _GENERIC and not is_awaited else ""
