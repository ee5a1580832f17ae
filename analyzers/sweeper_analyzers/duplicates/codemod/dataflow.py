"""Which variables a run of statements takes from its function, and which it hands back.

The function is interpreted abstractly. A state is one integer, with a bit for each of the run's variables
and each place that its value may have come from. 0 is a point that control cannot reach.
"""

from collections.abc import Sequence
from enum import IntEnum

import libcst as cst
from msgspec import Struct

from sweeper_analyzers.candidates import Declined
from sweeper_analyzers.duplicates.codemod.control import clauses, is_deferred, matches_everything, may_swallow
from sweeper_analyzers.duplicates.codemod.runs import Run
from sweeper_analyzers.scan.bodies import occurrences_in
from sweeper_analyzers.scan.model import Access, Occurrence, Stmt
from sweeper_analyzers.scan.syntax import dotted_name, sole_target
from sweeper_analyzers.scan.tokens import contains, leaves_code_to_run, may_skip_part

_READS = (Access.READ, Access.STORE_ATTRIBUTE, Access.UPDATE, Access.DELETE)
_ASSIGNMENTS = (cst.Assign, cst.AnnAssign, cst.AugAssign, cst.FunctionDef, cst.ClassDef)
_STORES = (Access.STORE, Access.UPDATE, Access.DEFINE)


class Provenance(IntEnum):
    UNBOUND = 0
    OUTSIDE = 1
    RUN = 2
    EARLIER = 3
    """An earlier pass through the run."""
    INTERRUPTED = 4
    """A pass through the run that ended in an exception, after which a helper would return nothing."""


class Flow(Struct):
    inputs: set[str]
    outputs: set[str]
    passed_through: set[str]
    """Variables that may leave the run with the value that they had before it."""
    unbound: set[str]
    """Variables that may have no value when it starts."""
    falls_through: bool
    returns: bool


def trace(run: Run) -> Flow:
    """Raises Declined where a call could not take the run's place."""
    return _Interpreter(run).flow()


class _Interpreter:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._scope = run.function.scope
        names = dict.fromkeys(use.node.value for use in run.occurrences if use.binder is self._scope)
        self._bits = {name: 1 << index for index, name in enumerate(names)}
        self._width = len(names)
        self._all = (1 << self._width) - 1
        self._is_inside = self._returns = self._repeats = False
        self._loops = 0
        # States, joined over every way of getting there.
        self._raised = self._broken = self._continued = self._entry = self._exit = 0
        # Sets of variables.
        self._inputs = self._outputs = self._interrupted = self._unbinds = 0
        self._stored = self._stored_later = self._held_inside = self._held_before = self._held_after = 0

    def flow(self) -> Flow:
        """Return the variables that flow into and out of the run, or raise Declined."""
        parameters = sum(self._bits.get(name, 0) for name in self._scope.parameters)
        reached = 1 << len(Provenance) * self._width
        start = reached | self._at(Provenance.OUTSIDE, parameters)
        start |= self._at(Provenance.UNBOUND, self._all ^ parameters)
        self._after_suite(self._run.function.body, start)
        if not self._entry:
            raise Declined(f"the statements in {self._run.name} never run")
        held_outside = self._held_before | (self._held_after if self._repeats else 0)
        rebound = self._stored_later | (self._all if self._repeats else 0)
        for variables, fault in (
            (self._interrupted, "is read after an exception, which a helper would leave unassigned"),
            (self._unbinds & self._outputs, "is unbound by an except clause, and read later"),
            (held_outside & self._stored | self._held_inside & rebound, "is shared with a closure"),
        ):
            if variables:
                raise Declined(f"{min(self._names(variables))} in {self._run.name} {fault}")
        # A variable that never has a value yet is the helper's own, and fails there just as it would here.
        valued = self._from_before(self._entry & ~self._at(Provenance.UNBOUND, self._all))
        return Flow(
            inputs=self._names(self._inputs & (valued | ~self._stored)),
            outputs=self._names(self._outputs),
            passed_through=self._names(self._from_before(self._exit)),
            unbound=self._names(self._of(self._entry, Provenance.UNBOUND)),
            falls_through=bool(self._exit),
            returns=self._returns,
        )

    def _names(self, variables: int) -> set[str]:
        return {name for name, bit in self._bits.items() if variables & bit}

    def _at(self, origin: Provenance, variables: int) -> int:
        return variables << origin * self._width

    def _of(self, state: int, origin: Provenance) -> int:
        return state >> origin * self._width & self._all

    def _from_before(self, state: int) -> int:
        found = 0
        for origin in Provenance:
            found |= 0 if origin is Provenance.RUN else self._of(state, origin)
        return found

    def _relabelled(self, state: int, origin: Provenance) -> int:
        variables = self._of(state, Provenance.RUN)
        return state ^ self._at(Provenance.RUN, variables) | self._at(origin, variables)

    def _after_suite(self, suite: Sequence[Stmt], state: int) -> int:
        run = self._run.statements
        for statement in suite:
            if not state:
                break
            if statement is run[0] and not self._is_inside:
                state = self._through_run(state)
            elif self._is_inside or statement.first_token not in self._run.span:
                state = self._after_statement(statement, state)
        return state

    def _through_run(self, state: int) -> int:
        """Return the state after the run itself, and record the states at its entry and exit."""
        state = self._relabelled(state, Provenance.EARLIER)
        self._entry |= state
        self._repeats |= self._loops > 0
        raised, broken, continued = self._raised, self._broken, self._continued
        self._raised = self._broken = self._continued = 0
        self._is_inside = True
        state = self._after_suite(self._run.statements, state)
        self._is_inside = False
        if self._broken or self._continued:
            raise Declined("they break out of, or continue, a loop around them")
        self._raised = raised | self._relabelled(self._raised, Provenance.INTERRUPTED)
        self._broken, self._continued = broken, continued
        self._exit |= state
        return state

    def _after_statement(self, statement: Stmt, state: int) -> int:
        node = statement.node
        self._raised |= state
        if isinstance(node, cst.If | cst.Match):
            return self._after_branches(statement, state)
        if isinstance(node, cst.For | cst.While):
            return self._after_loop(statement, state)
        if isinstance(node, cst.Try | cst.TryStar):
            return self._after_try(statement, state)
        if isinstance(node, cst.With):
            return self._after_with(statement, state)
        if isinstance(node, cst.AnnAssign) and node.value is None and isinstance(node.target, cst.Name):
            return state
        state = self._evaluate(range(statement.first_token, statement.end_token), state, node)
        if isinstance(node, cst.Break):
            self._broken |= state
        elif isinstance(node, cst.Continue):
            self._continued |= state
        elif isinstance(node, cst.Return | cst.Raise):
            self._returns |= self._is_inside and isinstance(node, cst.Return)
            self._raised |= state
        else:
            return state
        return 0

    def _after_branches(self, statement: Stmt, state: int) -> int:
        after = 0
        for span, tokens, suite in clauses(statement, self._run.walk.tokens):
            state = self._evaluate(span, state, may_skip=isinstance(statement.node, cst.Match))
            after |= self._after_suite(suite, state)
            if contains(tokens, cst.Else):
                return after
        return after if matches_everything(statement.node) else after | state

    def _after_loop(self, statement: Stmt, state: int) -> int:
        (span, tokens, body), *rest = clauses(statement, self._run.walk.tokens)
        outer = self._broken, self._continued
        self._broken = self._continued = seen = entered = 0
        self._loops += 1
        while state != seen:
            seen = state
            self._raised |= state
            entered = self._evaluate(span, state)
            state |= self._after_suite(body, entered)
            state |= self._continued
        self._loops -= 1
        broken = self._broken
        self._broken, self._continued = outer
        if isinstance(statement.node, cst.While):
            state = 0 if dotted_name(statement.node.test) == "True" else entered
        elif contains(tokens, cst.NamedExpr):
            state |= entered
        return broken | (self._after_suite(rest[0][2], state) if rest else state)

    def _after_with(self, statement: Stmt, state: int) -> int:
        ((span, _, body),) = clauses(statement, self._run.walk.tokens)
        node = cst.ensure_type(statement.node, cst.With)
        # The first item can swallow what a later one raises.
        outer, self._raised = self._raised, state if len(node.items) > 1 else 0
        state = self._evaluate(span, state)
        state = self._after_suite(body, state)
        raised, self._raised = self._raised, self._raised | outer | state
        return state | raised if may_swallow(node) else state

    def _after_try(self, statement: Stmt, state: int) -> int:
        (_, _, body), *rest = clauses(statement, self._run.walk.tokens)
        outer, self._raised = self._raised, 0
        state = self._after_suite(body, state)
        caught, handled = self._raised, 0
        for span, tokens, suite in rest:
            if contains(tokens, cst.ExceptHandler):
                handled |= self._after_handler(span, suite, caught)
                if isinstance(statement.node, cst.TryStar):
                    caught |= handled | self._raised
            elif contains(tokens, cst.Else):
                state = self._after_suite(suite, state)
            else:
                unwound = self._after_suite(suite, self._raised | self._broken | self._continued)
                self._raised |= unwound
                self._broken |= self._broken and unwound
                self._continued |= self._continued and unwound
                state, handled = self._after_suite(suite, state | handled), 0
        self._raised |= outer
        return state | handled

    def _after_handler(self, span: range, suite: list[Stmt], state: int) -> int:
        bound = sum(self._bits[use.node.value] for use in self._own(span) if use.access == Access.STORE)
        state = self._after_suite(suite, self._evaluate(span, state))
        if self._is_inside:
            self._unbinds |= bound
            return state
        unbound = self._at(Provenance.UNBOUND, bound)
        self._raised |= unbound
        self._broken |= self._broken and unbound
        self._continued |= self._continued and unbound
        return state and state | unbound

    def _own(self, span: range) -> list[Occurrence]:
        found = occurrences_in(self._run.walk, span.start, span.stop)
        return [use for use in found if use.binder is self._scope and use.node.value in self._bits]

    def _evaluate(
        self, span: range, state: int, node: cst.CSTNode | None = None, may_skip: bool = False
    ) -> int:
        """Return the state after the reads, stores and deletions in a span of tokens."""
        if not state or not (occurrences := self._own(span)):
            return state
        tokens = self._run.walk.tokens[span.start : span.stop]
        stores_last = isinstance(node, _ASSIGNMENTS)
        if contains(tokens, cst.NamedExpr):
            may_skip = may_skip or stores_last or may_skip_part(tokens)
            if contains(tokens, cst.GeneratorExp) and leaves_code_to_run(tokens):
                raise Declined(f"a generator in {self._run.name} may assign a variable at any later time")
        if may_skip:
            occurrences.sort(key=lambda use: use.access not in _STORES)
        elif stores_last:
            occurrences.sort(key=lambda use: use.access in _STORES)
        is_atomic = isinstance(sole_target(node), cst.Name) and not may_skip
        for use in occurrences:
            bit = self._bits[use.node.value]
            if use.access in _READS:
                self._read(bit, state)
                if use.scope is not self._scope and is_deferred(use.scope, self._scope, tokens):
                    self._hold(bit, use)
            if use.access == Access.DELETE and self._is_inside:
                raise Declined(f"they delete {use.node.value}, which a helper cannot do for its caller")
            if use.access in _STORES or use.access == Access.DELETE:
                state = self._after_store(bit, use, state, may_skip)
                self._raised |= 0 if is_atomic else state
        return state

    def _read(self, bit: int, state: int) -> None:
        self._interrupted |= self._of(state, Provenance.INTERRUPTED) & bit
        self._outputs |= self._of(state, Provenance.EARLIER) & bit
        if self._is_inside:
            self._inputs |= self._from_before(state) & bit
        else:
            self._outputs |= self._of(state, Provenance.RUN) & bit

    def _after_store(self, bit: int, occurrence: Occurrence, state: int, may_skip: bool) -> int:
        if not may_skip:
            state &= ~sum(self._at(origin, bit) for origin in Provenance)
        if self._is_inside:
            self._stored |= bit
            return state | self._at(Provenance.RUN, bit)
        self._stored_later |= bit if occurrence.token > self._run.span.start else 0
        is_deleted = occurrence.access == Access.DELETE
        return state | self._at(Provenance.UNBOUND if is_deleted else Provenance.OUTSIDE, bit)

    def _hold(self, bit: int, occurrence: Occurrence) -> None:
        if self._is_inside:
            self._held_inside |= bit
        elif occurrence.token < self._run.span.start:
            self._held_before |= bit
        else:
            self._held_after |= bit
