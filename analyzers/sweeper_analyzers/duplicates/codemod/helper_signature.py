"""What a helper must take and give back to stand in for some runs, if any helper can."""

import re
from collections.abc import Sequence

import libcst as cst
from msgspec import Struct

from sweeper_analyzers.candidates import Declined
from sweeper_analyzers.duplicates.codemod.dataflow import Flow, trace
from sweeper_analyzers.duplicates.codemod.hazards import check_movable
from sweeper_analyzers.duplicates.codemod.parameters import is_usable, parameter_names
from sweeper_analyzers.duplicates.codemod.runs import Alignment, Run, align
from sweeper_analyzers.scan.model import Access, Stmt
from sweeper_analyzers.scan.tokens import contains

_MOST_PARAMETERS = 3
_LONGEST_ARGUMENT = 80


class HelperParameter(Struct):
    """A literal that differs between the runs."""

    name: str
    nodes: list[cst.BaseExpression]
    """Where the template has it."""
    values: tuple[str, ...]
    type: str


class HelperSignature:
    """The inputs, outputs and parameters of a helper. Variables have the names of the first run."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self.runs = runs
        template = runs[0]
        for run in runs:
            check_movable(run)
        alignments = [align(template, run) for run in runs]
        self.names = [alignment.names for alignment in alignments]
        flows = [trace(run) for run in runs]
        self.returns = flows[0].returns
        own = (statement.node for statement in _own_statements(template.statements))
        self.returns_value = self.returns and any(isinstance(n, cst.Return) and n.value for n in own)
        self.needs_outputs = [bool(flow.outputs) for flow in flows]
        self.outputs = self._in_any([flow.outputs for flow in flows], by_store=True)
        pairs = zip(flows, self.names, strict=True)
        kept = [flow.passed_through & {names[name] for name in self.outputs} for flow, names in pairs]
        self.inputs = self._in_any([flow.inputs | passed for flow, passed in zip(flows, kept, strict=True)])
        for run, flow, names in zip(runs, flows, self.names, strict=True):
            self._check_flow(run, flow, names)
        self.parameters: list[HelperParameter] = []
        self._add_parameters(alignments)

    def spellings(self, name: str) -> list[str]:
        return [names[name] for names in self.names]

    def is_free(self, name: str) -> bool:
        """Whether a new variable of the helper may have this name."""
        is_used = name in self.runs[0].tokens or any(parameter.name == name for parameter in self.parameters)
        return is_usable(name) and name not in ("self", "cls") and not is_used

    def passes_exceptions(self) -> bool:
        """Whether the runs raise, or call back into code that they were given."""
        template = self.runs[0]
        variables = (use for use in template.occurrences if use.binder and not use.attributes)
        return contains(template.tokens, cst.Raise) or any(
            use.binder is template.function.scope and use.starts_callee for use in variables
        )

    def shares_receiver(self) -> bool:
        """Whether every run is in a method whose self, or cls, is never rebound and plays the same part."""
        receivers = {run.function.scope.parameters[:1] for run in self.runs}
        if len(receivers) > 1 or not (receiver := next(iter(receivers.pop()), "")):
            return False
        for run, names in zip(self.runs, self.names, strict=True):
            swaps = any((ours == receiver) != (theirs == receiver) for ours, theirs in names.items())
            if swaps or receiver in run.whole.bound_names:
                return False
        return True

    def _check_flow(self, run: Run, flow: Flow, names: dict[str, str]) -> None:
        """Raise Declined unless arguments and a return value can stand for the run's data flow."""
        if unbound := flow.unbound.intersection(names[name] for name in self.inputs):
            raise Declined(f"{min(unbound)} may have no value yet where {run.name} would pass it")
        defined = {use.node.value for use in run.walk.occurrences if use.access == Access.DEFINE}
        if local := defined.intersection(names[name] for name in self.inputs):
            raise Declined(f"they need {min(local)}, which is imported or defined inside {run.name}")
        if flow.returns and flow.falls_through and not run.ends_function:
            raise Declined("they return from their function on some paths only")
        if not flow.returns and not flow.falls_through and not run.is_whole:
            raise Declined("they always raise, which a call would hide")
        if flow.returns and self.outputs:
            raise Declined("they both return and leave values behind")

    def _in_any(self, per_run: list[set[str]], by_store: bool = False) -> list[str]:
        """The variables that any run has in its set: parameters first, then as the template comes to them."""
        template = self.runs[0]
        own = (use for use in template.occurrences if use.binder is template.function.scope)
        met = [use.node.value for use in own if not by_store or use.binds]
        first = () if by_store else (name for name in template.function.scope.parameters if name in met)
        return [
            name
            for name in dict.fromkeys([*first, *met])
            if any(names[name] in found for names, found in zip(self.names, per_run, strict=True))
        ]

    def _add_parameters(self, alignments: list[Alignment]) -> None:
        """Add a parameter for each literal that differs between the copies, or raise Declined."""
        template = self.runs[0]
        places: dict[tuple[tuple[str, ...], str], list[cst.BaseExpression]] = {}
        ideas: dict[cst.BaseExpression, list[str]] = {}
        for literal in template.literals:
            offset = literal.token - template.span.start
            if not any(offset in alignment.literals for alignment in alignments):
                continue
            values = tuple(_code(alignment.literals.get(offset, literal).node) for alignment in alignments)
            if any("\n" in value or len(value) > _LONGEST_ARGUMENT for value in values):
                raise Declined("a literal that differs is too long to pass")
            if (names := parameter_names(template, literal.node)) is None:
                raise Declined("a value that differs has to stay a literal, for translation or another tool")
            ideas[literal.node] = names
            # Two flags agree by chance too often to be taken for one.
            role = "".join(names[:1]) if _type_of_literals(values) == "bool" else ""
            places.setdefault((values, role), []).append(literal.node)
            if len(places) > _MOST_PARAMETERS:
                raise Declined("they differ in too many literals to pass")
        for (values, _), nodes in places.items():
            if not (name := next((name for node in nodes for name in ideas[node] if self.is_free(name)), "")):
                raise Declined("a helper would take a literal as an argument, and no name for it is clear")
            self.parameters.append(HelperParameter(name, nodes, values, _type_of_literals(values)))


def _code(node: cst.BaseExpression) -> str:
    return cst.Module([]).code_for_node(node.with_changes(lpar=(), rpar=()))


def _type_of_literals(values: Sequence[str]) -> str:
    kinds = (
        ("bool", r"True|False"),
        ("int", r"[\d_]+"),
        ("float", r"[\d_.]+"),
        ("str", r"""[rRuU]?["'].*"""),
        ("bytes", r"""[rR]?[bB][rR]?["'].*"""),
    )
    return next((kind for kind, shape in kinds if all(re.fullmatch(shape, value) for value in values)), "")


def _own_statements(suite: Sequence[Stmt]) -> list[Stmt]:
    """Return the statements at any depth, without those of nested functions."""
    found = list(suite)
    for statement in found:
        if not isinstance(statement.node, cst.FunctionDef):
            found += (inner for inner_suite in statement.suites for inner in inner_suite)
    return found
