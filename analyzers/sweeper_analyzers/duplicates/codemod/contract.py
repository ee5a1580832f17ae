"""What a helper must take and give back to stand in for some runs, if any helper can."""

import keyword
import re
from collections.abc import Sequence
from functools import reduce
from operator import or_

import libcst as cst
from msgspec import Struct

from sweeper_analyzers.candidates import Declined
from sweeper_analyzers.duplicates.codemod.dataflow import Flow, trace
from sweeper_analyzers.duplicates.codemod.naming import parameter_names
from sweeper_analyzers.duplicates.codemod.runs import Alignment, Run, align, every_statement
from sweeper_analyzers.facts import BUILTINS, MODULE_INDEX, Trait
from sweeper_analyzers.fingerprints import Tie
from sweeper_analyzers.scan.bodies import DEFINITION_OPENERS, tie_of
from sweeper_analyzers.scan.model import Access, Statement

_MOST_INPUTS = 6
_MOST_OUTPUTS = 4
_MOST_PARAMETERS = 3
_LONGEST_ARGUMENT = 80
# These end their work, or vanish, when the last variable that holds them goes out of scope.
_MORTAL = re.compile(
    r"\.?(\w*Temporary\w+|tempfile|weakref|Weak\w+|finalize|\w*(Photo|Bitmap)Image|Font|(String|Int|Double|Boolean)Var"
    r"|Q[A-Z]\w+|open|fdopen|Popen|socket|connect|mmap|\w*Pool\w*|\w*Lock|create_task|ensure_future|ctypes|ffi"
    r"|create_string_buffer)"
)
_WARNS = re.compile(r"(?!\.warning$)\.?\w*warn\w*")
_READS_LOCALS = frozenset("locals vars eval exec dir _getframe currentframe".split())


class Parameter(Struct):
    """A literal that differs between the runs."""

    name: str
    nodes: list[cst.BaseExpression]
    """Where the template has it."""
    values: tuple[str, ...]
    type: str


class Contract:
    """Variables go by the names that the first run gives them."""

    def __init__(self, runs: Sequence[Run], mortal: Sequence[str]) -> None:
        self.runs = runs
        self._mortal = mortal
        template = runs[0]
        self.ties = reduce(or_, map(tie_of, set(template.tokens)))
        self.awaits = any(token == "<Await" or token.startswith("<async ") for token in template.tokens)
        self.yields = "<Yield" in template.tokens
        for run in runs:
            self._check_surroundings(run)
        self._check_statements(template)
        alignments = [align(template, run) for run in runs]
        self.names = [each.names for each in alignments]
        flows = [trace(run) for run in runs]
        self.returns = flows[0].returns
        own = (each.node for each in _own_statements(template.statements))
        self.returns_value = any(isinstance(node, cst.Return) and node.value is not None for node in own)
        self.needs_outputs = [bool(flow.outputs) for flow in flows]
        self.outputs = self._in_any([flow.outputs for flow in flows], by_store=True)
        kept = [
            flow.passed_through & {names[n] for n in self.outputs}
            for flow, names in zip(flows, self.names, strict=True)
        ]
        self.inputs = self._in_any([flow.inputs | passed for flow, passed in zip(flows, kept, strict=True)])
        for run, flow, names in zip(runs, flows, self.names, strict=True):
            self._check_flow(run, flow, names)
        self.parameters: list[Parameter] = []
        self._add_parameters(alignments)
        if len(self.outputs) > _MOST_OUTPUTS:
            raise Declined(f"a helper would have to return {len(self.outputs)} values")
        size = len(set(self.inputs) - {"self", "cls"}) + len(self.parameters)
        if size > _MOST_INPUTS + 2 * template.is_whole:
            raise Declined(f"a helper would need {size} parameters")

    def spellings(self, name: str) -> list[str]:
        return [names[name] for names in self.names]

    def is_free(self, name: str) -> bool:
        """Whether a new variable of the helper may have this name."""
        is_reserved = keyword.iskeyword(name) or name in BUILTINS or name in ("self", "cls")
        is_used = name in self.runs[0].tokens or any(each.name == name for each in self.parameters)
        return name.isidentifier() and not is_reserved and not is_used

    def passes_exceptions(self) -> bool:
        """Whether the runs raise, or call back into code that they were given."""
        template = self.runs[0]
        variables = (each for each in template.occurrences if each.binder and not each.attributes)
        tokens = template.walk.tokens
        return "<Raise" in template.tokens or any(
            each.binder is template.function.scope and tokens[each.token - 1] == "<Call" for each in variables
        )

    def shares_receiver(self) -> bool:
        """Whether every run is in a method whose self, or cls, is never rebound and plays the same part."""
        receivers = {run.function.scope.parameters[:1] for run in self.runs}
        if len(receivers) > 1 or not (receiver := next(iter(receivers.pop()), "")):
            return False
        for run, names in zip(self.runs, self.names, strict=True):
            bindings = [
                e for e in run.walk.occurrences if e.node.value == receiver and e.access == Access.STORE
            ]
            if len(bindings) > 1 or any(
                (ours == receiver) != (theirs == receiver) for ours, theirs in names.items()
            ):
                return False
        return True

    def _check_surroundings(self, run: Run) -> None:
        scope = run.function.scope
        nodes = (each.node for each in every_statement(run.function.body))
        items = (item for node in nodes if isinstance(node, cst.Nonlocal) for item in node.names)
        rebound = scope.declared_global.union(item.name.value for item in items)
        if run.statements[-1].shares_line:
            raise Declined(f"the statements in {run.name} share a line with other code")
        if not rebound.isdisjoint(run.tokens):
            raise Declined(f"{run.name} rebinds a name outside itself")
        if _reads_locals(run):
            raise Declined(f"{run.name} may look at its own variables by name")
        if _recurses(run):
            raise Declined(f"{run.name} calls itself there, and with a helper could go only half as deep")
        if _has_loose_string(run):
            raise Declined(f"a docstring or a loose string in {run.name} would be lost")
        if run.function.node.type_parameters and any(
            each.binder is scope.parent for each in run.occurrences if each.binder
        ):
            raise Declined(f"{run.name} uses its type parameters")
        is_generator = bool(run.definition.traits & Trait.GENERATOR)
        if self.yields and (not run.is_whole or not is_generator or run.definition.traits & Trait.ASYNC):
            raise Declined("they yield, and are only part of a generator or an async one")
        if is_generator and not self.yields and "<Return" in run.tokens:
            raise Declined("they return from a generator")
        if self.awaits and not run.definition.traits & Trait.ASYNC:
            raise Declined("they define a coroutine")

    def _check_statements(self, run: Run) -> None:
        tokens = run.tokens
        if (
            self.ties & (Tie.FRAME | Tie.GLOBAL)
            or "stack" in run.free_names
            or any(map(_WARNS.fullmatch, tokens))
        ):
            raise Declined("they may look at their own frame or their caller's, as a warning does")
        if "<class" in tokens or (not run.is_whole and not DEFINITION_OPENERS.isdisjoint(tokens)):
            raise Declined("they define a function or class, whose qualified name would change")
        if self.awaits and not run.is_whole and "next" in run.free_names:
            raise Declined("a StopIteration cannot pass out of a coroutine")
        if _raises_again(run.statements):
            raise Declined("a bare raise belongs with the except clause around them")
        if "<TypeAlias" in tokens:
            raise Declined("they define a type alias")

    def _check_flow(self, run: Run, flow: Flow, names: dict[str, str]) -> None:
        if unbound := flow.unbound.intersection(names[name] for name in self.inputs):
            raise Declined(f"{min(unbound)} may have no value yet where {run.name} would pass it")
        defined = {each.node.value for each in run.walk.occurrences if each.access == Access.DEFINE}
        if local := defined.intersection(names[name] for name in self.inputs):
            raise Declined(f"they need {min(local)}, which is imported or defined inside {run.name}")
        if flow.returns and flow.falls_through and not run.ends_function:
            raise Declined("they return from their function on some paths only")
        if not flow.returns and not flow.falls_through and not run.is_whole:
            raise Declined("they always raise, which a call would hide")
        if flow.returns and self.outputs:
            raise Declined("they both return and leave values behind")
        if flow.falls_through and not run.ends_function and (mortal := self._short_lived(run)):
            raise Declined(f"an object made by {mortal} may have to outlive the statements")

    def _short_lived(self, run: Run) -> str:
        for statement in run.flattened():
            tokens = run.walk.tokens[statement.first_token : statement.end_token]
            holds = not statement.suites and (tokens[0].startswith("<Assign") or "<NamedExpr" in tokens)
            makers = (each for each in tokens if each in self._mortal or _MORTAL.fullmatch(each))
            if holds and (mortal := next(makers, "")):
                return mortal.lstrip(".")
        return ""

    def _in_any(self, per_run: list[set[str]], by_store: bool = False) -> list[str]:
        """The variables that any run has in its set: parameters first, then as the template comes to them."""
        template = self.runs[0]
        own = (each for each in template.occurrences if each.binder is template.function.scope)
        met = [
            each.node.value
            for each in own
            if not by_store or each.access not in (Access.READ, Access.STORE_ATTRIBUTE)
        ]
        first = () if by_store else (name for name in template.function.scope.parameters if name in met)
        return [
            name
            for name in dict.fromkeys([*first, *met])
            if any(names[name] in found for names, found in zip(self.names, per_run, strict=True))
        ]

    def _add_parameters(self, alignments: list[Alignment]) -> None:
        template = self.runs[0]
        places: dict[tuple[tuple[str, ...], str], list[cst.BaseExpression]] = {}
        ideas: dict[cst.BaseExpression, list[str]] = {}
        for literal in template.literals:
            offset = literal.token - template.span.start
            if not any(offset in each.literals for each in alignments):
                continue
            values = tuple(_code(each.literals.get(offset, literal).node) for each in alignments)
            if any("\n" in value or len(value) > _LONGEST_ARGUMENT for value in values):
                raise Declined("a literal that differs is too long to pass")
            if (names := parameter_names(template, literal.node)) is None:
                raise Declined(f"{values[0]} has to stay a literal, for translation or another tool")
            ideas[literal.node] = names
            # Two flags agree by chance too often to be taken for one.
            role = "".join(names[:1]) if _type_of(values) == "bool" else ""
            places.setdefault((values, role), []).append(literal.node)
            if len(places) > _MOST_PARAMETERS:
                raise Declined("they differ in too many literals to pass")
        for (values, _), nodes in places.items():
            if not (name := next((name for node in nodes for name in ideas[node] if self.is_free(name)), "")):
                raise Declined(f"nothing in the code suggests a name for {values[0]}")
            self.parameters.append(Parameter(name, nodes, values, _type_of(values)))


def _code(node: cst.BaseExpression) -> str:
    return cst.Module([]).code_for_node(node.with_changes(lpar=(), rpar=()))


def _type_of(values: Sequence[str]) -> str:
    kinds = (
        ("bool", r"True|False"),
        ("int", r"[\d_]+"),
        ("float", r"[\d_.]+"),
        ("str", r"""[rRuU]?["'].*"""),
        ("bytes", r"""[rR]?[bB][rR]?["'].*"""),
    )
    return next((kind for kind, shape in kinds if all(re.fullmatch(shape, value) for value in values)), "")


def _own_statements(suite: Sequence[Statement]) -> list[Statement]:
    """Those of the function itself, as against the functions defined in it."""
    found = list(suite)
    for statement in found:
        if not isinstance(statement.node, cst.FunctionDef):
            found += (inner for inner_suite in statement.suites for inner in inner_suite)
    return found


def _raises_again(suite: Sequence[Statement]) -> bool:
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
    return any(each.node.value in receiver and each.attributes == (name,) for each in run.occurrences)


def _reads_locals(run: Run) -> bool:
    tokens = run.walk.tokens
    # pandas looks up the @names of a query among its caller's variables.
    is_query = not {".query", ".eval"}.isdisjoint(tokens) and any(t[0] == "'" and "@" in t for t in tokens)
    return (
        is_query
        or not {"._getframe", ".currentframe"}.isdisjoint(tokens)
        or any(
            each.binder is None
            and each.node.value in _READS_LOCALS
            and not _lists_an_object(tokens, each.token)
            for each in run.walk.occurrences
        )
    )


def _lists_an_object(tokens: list[str], at: int) -> bool:
    return tokens[at] in ("vars", "dir") and tokens[at - 1] == "<Call" and tokens[at + 1][0] != "<"


def _has_loose_string(run: Run) -> bool:
    first, last = run.statements[0].start_line, run.statements[-1].end_line
    return any(first <= run.walk.layout.starts[index] <= last for index in run.walk.docstring_lines)
