"""Which annotations can be written in a new place, where they may be evaluated before anything has run."""

import re
from collections.abc import Sequence

import libcst as cst

from sweeper_analyzers.duplicates.codemod.inference import inferred_type
from sweeper_analyzers.duplicates.codemod.runs import Run, every_statement, futures
from sweeper_analyzers.duplicates.fix_spec import Destination
from sweeper_analyzers.duplicates.placement import UNSURE
from sweeper_analyzers.facts import BUILTINS, DefKind
from sweeper_analyzers.rewriting.source import Source
from sweeper_analyzers.scan.syntax import all_parameters, dotted_name
from sweeper_analyzers.scan.tokens import contains

_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*")
_QUOTED = re.compile(r"""(["']).*?\1""")
_LITERAL_VALUES = re.compile(r"(?<=Literal)\[[^\]]*\]")
_MAY_BE_NONE = re.compile(r"\b(Optional|None)\b")
_GENERIC_BUILTIN = re.compile(r"(: |-> )(list|dict|tuple|set)\[")
_UNION = re.compile(r"\||\b(Optional|Union|Any|object)\b")
_FEWEST_TO_SHOW_A_RULE = 10


class Annotations:
    """Decides which annotations can be written on a definition that would start at a given line."""

    def __init__(self, destination: Destination, target: Source, line: int) -> None:
        self._destination = destination
        self._target = target
        self._line = line
        self.imports_needed: set[str] = set()

    def of_variable(self, runs: Sequence[Run], names: Sequence[str]) -> str:
        """The type that every site declares for a variable, each under its own name. Else empty."""
        declared = {self._declared_type(run, name) for run, name in zip(runs, names, strict=True)}
        is_optional = any(map(_MAY_BE_NONE.search, declared))
        return "" if is_optional and _assumes_a_value(runs[0], names[0]) else self._accepted(declared)

    @property
    def are_required(self) -> bool:
        """Whether the file annotates all of its many functions, as a type checker can be set to demand."""
        functions = sum(definition.kind is DefKind.FUNCTION for definition in self._target.facts.definitions)
        return _FEWEST_TO_SHOW_A_RULE <= functions <= sum(") ->" in line for line in self._target.lines)

    def of_result(self, runs: Sequence[Run]) -> str:
        return self._accepted({self.usable(run, run.function.node.returns) for run in runs})

    def of_tuple(self, texts: Sequence[str]) -> str:
        """Return the type of what is returned together, if each part's is known."""
        if len(texts) == 1 or not all(texts):
            return texts[0] if all(texts) else ""
        is_modern = "annotations" in futures(self._target) or _GENERIC_BUILTIN.search(self._target.text.text)
        return f"tuple[{', '.join(texts)}]" if is_modern else ""

    def usable(self, run: Run, annotation: cst.Annotation | None, was_evaluated: bool = True) -> str:
        """An annotation's text, if it means the same at the new place and can be evaluated there."""
        if annotation is None or run.function.node.type_parameters:
            return ""
        text = run.excerpt.code(annotation.annotation)
        if "#" in text:
            return ""
        text = re.sub(r",?\n\s*(?=[\])])|(?<=[\[(])\n\s*", "", text)
        text = re.sub(r"\n\s*", " ", text)
        is_lazy = "annotations" in futures(self._target)
        unquoted = _QUOTED.sub("", text)
        was_lazy = not was_evaluated or "annotations" in futures(run.source)
        # Nothing shows that an attribute, a subscript or a union in it would work, as it has never run.
        if was_lazy and not is_lazy and unquoted and not unquoted.isidentifier():
            return ""
        evaluated = () if is_lazy else _NAME.findall(unquoted)
        return text if all(self._is_known(run, name, name in evaluated) for name in _names_in(text)) else ""

    def need(self, text: str) -> None:
        self.imports_needed |= self._destination.imports_needed.keys() & _names_in(text)

    def _accepted(self, texts: set[str]) -> str:
        text = texts.pop() if len(texts) == 1 else ""
        self.need(text)
        return text

    def _declared_type(self, run: Run, name: str) -> str:
        for parameter in all_parameters(run.function.node.params):
            if parameter.name.value == name:
                text = "" if parameter.star else self.usable(run, parameter.annotation)
                may_be_narrowed = name in run.whole.bound_names and not run.is_whole
                is_checked = self._destination.style.needs_parameter_types and not _UNION.search(text)
                return "" if may_be_narrowed and not is_checked else text
        for statement in every_statement(run.function.body):
            node = statement.node
            if isinstance(node, cst.AnnAssign) and dotted_name(node.target) == name:
                return self.usable(run, node.annotation, was_evaluated=False)
        inferred = inferred_type(run, name) if run.function.node.returns else None
        return self.usable(run, inferred, was_evaluated=False)

    def _is_known(self, run: Run, name: str, is_evaluated: bool) -> bool:
        """Whether an annotation at the destination can use this name."""
        facts, holder = self._target.facts, run.name.rpartition(".")[0]
        in_class = (holder and run.source.facts.find(f"{holder}.{name}")) or (
            self._destination.holder and facts.find(f"{self._destination.holder}.{name}")
        )
        if in_class or name in self._destination.conflicts:
            return False
        bindings = [facts.definitions[index] for index in facts.find(name)]
        if not bindings:
            return name in BUILTINS or name in self._destination.imports_needed
        are_ready = all(binding.end_line < self._line and not binding.flags & UNSURE for binding in bindings)
        return not is_evaluated or are_ready


def _names_in(text: str) -> list[str]:
    return _NAME.findall(_LITERAL_VALUES.sub("", text))


def _assumes_a_value(run: Run, name: str) -> bool:
    """Whether code before the run may have ruled out None, as the run itself never tests for it."""
    tests = (cst.Is, cst.IsNot, cst.If, cst.IfExp, cst.Not, cst.And, cst.Or)
    uses = (use for use in run.occurrences if use.node.value == name and not use.attributes)
    is_tested = any(contains([run.walk.tokens[use.token - 1]], *tests) for use in uses)
    return not (run.is_whole or is_tested or name in run.bound_names)
