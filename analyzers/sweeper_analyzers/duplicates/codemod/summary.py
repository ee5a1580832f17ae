"""What a run of statements does, in outline. It is good enough to name them by, and proves nothing."""

import re
from collections.abc import Iterator, Sequence

import libcst as cst

from sweeper_analyzers.duplicates.codemod.runs import Run
from sweeper_analyzers.scan.model import Access, Occurrence, Stmt
from sweeper_analyzers.scan.syntax import dotted_name, sole_target

_MUTATORS = frozenset("append extend add update insert remove discard clear setdefault write".split())
_INCIDENTAL = re.compile(
    r"log(ger|ging)?\.|verbose|debug|assert|check|validate|raise_for|^print$|\.(sort|reverse|pop)$"
)
_MOSTLY = 0.6


class RunSummary:
    def __init__(self, run: Run, inputs: Sequence[str]) -> None:
        self._run = run
        self._inputs = inputs
        self.statements = [statement for statement in run.flattened() if not statement.suites]
        self.calls = _callees(self.statements)
        self.acts = not all(map(_is_incidental, self.calls))
        self.changed = list(self._mutated_input_names())

    def is_mostly_for(self, results: Sequence[str]) -> bool:
        """Whether most of the statements go into making these variables."""
        needed, serving = set(results), 0
        steps = [
            statement
            for statement in self.statements
            if isinstance(statement.node, cst.Assign | cst.AnnAssign | cst.AugAssign)
            or not all(map(_INCIDENTAL.search, _callees([statement])))
        ]
        for statement in reversed(steps):
            variables = self._run.occurrences_in(statement)
            if any(use.access != Access.READ and use.node.value in needed for use in variables):
                needed.update(use.node.value for use in variables if use.node.value not in self._inputs)
                serving += 1
        return serving > 0 and serving >= _MOSTLY * len(steps)

    def _mutated_input_names(self) -> Iterator[str]:
        """Yield the name of each input that it mutates (`x` for `self.x`), once per mutation."""
        containers = {_container_changed(statement.node) for statement in self.statements}
        for use in (use for use in self._run.occurrences if use.node.value in self._inputs):
            is_mutated = len(use.attributes) > 0 and use.attributes[-1] in _MUTATORS
            if use.node in containers or is_mutated or use.access == Access.STORE_ATTRIBUTE:
                yield subject_of(use)


def _container_changed(node: cst.CSTNode) -> cst.CSTNode | None:
    """Return the `a` of a statement that assigns or deletes an item such as `a.b[c]`."""
    target = node.target if isinstance(node, cst.AugAssign | cst.Del) else sole_target(node)
    if not isinstance(target, cst.Subscript):
        return None
    while isinstance(target, cst.Subscript | cst.Attribute):
        target = target.value
    return target


def _callees(statements: Sequence[Stmt]) -> list[str]:
    """What they call for the effect alone."""
    values = (statement.node.value for statement in statements if isinstance(statement.node, cst.Expr))
    calls = (value.expression if isinstance(value, cst.Await) else value for value in values)
    return [dotted_name(call.func) for call in calls if isinstance(call, cst.Call)]


def _is_incidental(callee: str) -> bool:
    """Whether it only logs, checks or fills a container."""
    receiver, _, method = callee.rpartition(".")
    return bool((receiver and method in _MUTATORS) or _INCIDENTAL.search(callee))


def subject_of(occurrence: Occurrence) -> str:
    """A variable's name, or the field's where the variable is self."""
    is_field = occurrence.node.value in ("self", "cls") and occurrence.attributes
    return occurrence.attributes[0] if is_field else occurrence.node.value
