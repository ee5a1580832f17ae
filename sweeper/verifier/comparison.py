"""Showing that two functions have the same effects, in the same order, on every path.

Both are run on unknown arguments, one effect at a time. Where their next effects differ, a helper is
followed into; if that does not help, they differ. Paths that meet are merged, so loops come to an end.
"""

import ast
import heapq
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, cast

from sweeper.verifier.effects import effect_of
from sweeper.verifier.inlining import Inliner, Urgency
from sweeper.verifier.instructions import Code, Op, Unsupported
from sweeper.verifier.lower_statements import FIRST_ITERATOR
from sweeper.verifier.machine import Frame, Machine
from sweeper.verifier.observers import Difference, observed_difference
from sweeper.verifier.program import Place, Symbol
from sweeper.verifier.side import Side, code_of
from sweeper.verifier.syntax import Function, last_name, parameters, walk
from sweeper.verifier.values import (
    INSTANCE,
    NONE,
    UNBOUND,
    Compound,
    Fresh,
    Global,
    Merger,
    Unknown,
    Value,
    kind_of,
    makers_of,
)

Pair = tuple[Machine, Machine]

_MOST_EFFECTS = 60_000
_MOST_DIFFERENCES = 3
_NEVER_RAISE = frozenset(
    {"start handling", "stop handling", "start collecting"}
    | {"is", "debugging", "next", "capture", "slice", "super", "return"}
)
_HOLD_OPERANDS = frozenset({"list", "set", "dict", "tuple", "await", "unpack", "load"})
"""Effects whose result may keep their operands alive."""
_ADDERS = frozenset({"append", "add", "extend", "insert", "setdefault"})
_OPERAND = ".operand"
"""The hidden variable that carries `_kept_operand` from an effect's match to its result."""


@dataclass
class Outcome:
    differences: list[Difference] = field(default_factory=list)
    dropped: set[Place] = field(default_factory=set)
    """The imports and the stores to attributes that only the old side has. They need checks of their own."""


class _Recursion(NamedTuple):
    symbol: Symbol
    node: Function
    code: Code


class Comparison:
    def __init__(self, old: Side, new: Side, deleted: Collection[ast.AST] = ()) -> None:
        """`deleted` holds the statements and imported names that are gone, if nothing else changed."""
        self.sides = old, new
        self.outcome = Outcome()
        self._inliners = Inliner(old, new.program), Inliner(new, old.program)
        self._deleted = deleted
        self._effects = 0
        self._assumed: dict[tuple[Symbol, Symbol], bool] = {}

    def compare(self, old: Frame, new: Frame) -> None:
        """Add to the outcome what differs between two runs that start from these frames."""
        now = Unknown()
        _Search(self).run((Machine([old], now=now), Machine([new], now=now)))

    def align(self, pair: Pair) -> bool:
        """Bring both machines to the same effect, and drop its operands. Return whether there is one."""
        old, new = pair
        for side in self.sides:
            side.obstacle = ""
        first_difference = None
        while True:
            self._effects += 1
            if self._effects > _MOST_EFFECTS:
                raise Unsupported("it has too many paths")
            old.advance()
            new.advance()
            if self._skip_deleted(old, new):
                continue
            if old.escaped is not None and old.escaped == new.escaped:
                return False
            if self._is_same_effect(old, new):
                return self._accept(old, new)
            steps = [self._inliners[1].step(new, old), self._inliners[0].step(old, new)]
            step = min(filter(None, steps), key=lambda step: step.urgency, default=None)
            if step is None or step.urgency > Urgency.NOT_SPELLED_THERE:
                first_difference = first_difference or Difference.between(old, new, "")
            if step is None:
                assert first_difference is not None
                reason = self.sides[1].obstacle or self.sides[0].obstacle
                self._record(replace(first_difference, reason=reason))
                return False
            step.take()

    def successors(self, pair: Pair) -> list[Pair]:
        """Return the states that can follow the effect on which both machines stand."""
        old, new = pair
        instruction = old.instruction
        old.now = new.now = Unknown()
        old.tested = new.tested = None
        found: list[Pair] = []
        if instruction.name not in _NEVER_RAISE and (old.may_catch or new.may_catch):
            error = Unknown()
            found.append((old.copy(), new.copy()))
            for machine in found[0]:
                machine.frame.variables.pop(_OPERAND, None)
                machine.throw(error)
        kept = old.frame.variables.pop(_OPERAND)
        del new.frame.variables[_OPERAND]
        if instruction.op is Op.BRANCH:
            for answer, branch in ((False, (old.copy(), new.copy())), (True, pair)):
                for machine in branch:
                    machine.tested = (kept, answer) if instruction.name == "truth" else None
                    machine.branch(answer)
                found.append(branch)
        elif instruction.op is Op.LOAD:
            value = Unknown(makers=makers_of([kept]))
            for machine in pair:
                machine.frame.variables[machine.instruction.name] = value
                machine.give(value)
            found.append(pair)
        elif instruction.name not in ("return", "raise"):
            count = len(cast(tuple[bool], instruction.detail)) if instruction.name == "unpack" else 1
            is_container = instruction.name in ("list", "set", "dict")
            results = [Unknown(is_container=is_container, makers=makers_of([kept])) for _ in range(count)]
            for machine in pair:
                machine.give(*results)
            found.append(pair)
        return found

    def is_same(self, old: Value, new: Value, fresh: dict[Value, Value] | None = None) -> bool:
        """Say whether two values are the same. `fresh` gets the pairs of containers that nothing had seen."""
        if not isinstance(old, Compound) and not isinstance(new, Compound):
            return old == new
        old_kind, new_kind = kind_of(old), kind_of(new)
        if isinstance(old_kind, Global) or isinstance(new_kind, Global):
            return old == new or self._is_same_global(old, new)
        if not (isinstance(old, Compound) and isinstance(new, Compound)) or len(old.items) != len(new.items):
            return False
        if isinstance(old_kind, Fresh) and isinstance(new_kind, Fresh) and fresh is not None:
            is_paired_otherwise = fresh.get(old, new) != new or (old not in fresh and new in fresh.values())
            if is_paired_otherwise or old_kind.type_name != new_kind.type_name:
                return False
            fresh[old] = new
        elif old_kind != new_kind or isinstance(old_kind, Fresh):
            return False
        return all(
            self.is_same(first, second, fresh) for first, second in zip(old.items, new.items, strict=True)
        )

    def _is_same_global(self, old: Value, new: Value) -> bool:
        old_side, new_side = self.sides
        if kind_of(old) == kind_of(new):
            return old_side.is_stable(old) and new_side.is_stable(new)
        return old_side.canonical(old) == new_side.canonical(new)

    def _record(self, difference: Difference) -> None:
        known = self.outcome.differences
        if len(known) < _MOST_DIFFERENCES and all(other.lines != difference.lines for other in known):
            known.append(difference)

    def _skip_deleted(self, old: Machine, new: Machine) -> bool:
        """Get past an effect of a deleted statement if it can be worked out, or be checked elsewhere."""
        if old.escaped is not None or not self._deleted:
            return False
        instruction = old.instruction
        if instruction.statement not in self._deleted and instruction.node not in self._deleted:
            return False
        place = Place(old.frame.code.module, instruction.node)
        if instruction.name == "read annotations":
            old.finish(NONE)
            return True
        if instruction.name in ("import", "set attribute"):
            self.outcome.dropped.add(place)
            # An import that repeats one of the module's leaves its readers with the module's.
            name = getattr(instruction.node, "asname", None) or getattr(instruction.node, "name", "")
            old.finish(Compound(Global(place.module.path, (name.partition(".")[0],)), (old.now,)))
            return True
        step = self._inliners[0].step(old, new) if instruction.name != "call" else None
        if step:
            step.take()
        return step is not None

    def _is_same_effect(self, old: Machine, new: Machine) -> bool:
        """Say whether both machines stand on the same effect. If so, its new containers become unknown."""
        if old.escaped is not None or new.escaped is not None:
            return False
        old_name, old_detail, old_operands = effect_of(self.sides[0], old)
        new_name, new_detail, new_operands = effect_of(self.sides[1], new)
        if (old_name, old_detail, len(old_operands)) != (new_name, new_detail, len(new_operands)):
            return False
        if old_name.endswith(" cell") and not (_owns_cells(old) and _owns_cells(new)):
            return False
        fresh: dict[Value, Value] = {}
        operands = list(zip(old_operands, new_operands, strict=True))
        if old_name == "call" and self._are_equal_recursions(*operands[0], cast(tuple[str], old_detail)):
            del operands[0]
        if not all(self.is_same(first, second, fresh) for first, second in operands):
            return False
        for old_container, new_container in fresh.items():
            seen = Unknown(makers=makers_of([old_container]))
            old.replace(old_container, seen)
            new.replace(new_container, seen)
        return True

    def _accept(self, old: Machine, new: Machine) -> bool:
        """Drop the operands of a matched effect, unless something can tell the sides apart there."""
        instruction = old.instruction
        if instruction.inner and new.instruction.inner:
            self.compare(*_closure_frames(old, new, instruction.inner, new.instruction.inner))
        if difference := observed_difference(self.sides, old, new, only_deletes=bool(self._deleted)):
            self._record(difference)
            return False
        kept = _kept_operand(old, new)
        for machine in (old, new):
            machine.drop_operands()
            machine.frame.variables[_OPERAND] = kept
        return True

    def _are_equal_recursions(self, old: Value, new: Value, shape: tuple[str, ...]) -> bool:
        """Say whether two functions that each call themselves are equal. Following them would never end."""
        if kind_of(old) == kind_of(new) or any(shape):
            return False
        first = _recursion(self.sides[0], old)
        second = first and _recursion(self.sides[1], new)
        if first is None or second is None:
            return False
        key = first.symbol, second.symbol
        if first.symbol != second.symbol and key not in self._assumed:
            # Their own recursive calls count as equal while their bodies are compared.
            self._assumed[key] = True
            inner = Comparison(*self.sides)
            inner._assumed = self._assumed
            arguments = [Unknown() for _ in shape]
            frames = [_called_with(found.code, found.node, arguments) for found in (first, second)]
            if frames[0] is None or frames[1] is None or first.code.kind != second.code.kind:
                self._assumed[key] = False
                return False
            inner.compare(frames[0], frames[1])
            self._assumed[key] = not inner.outcome.differences
        fills_parameters = len(shape) == len(first.node.args.args) == len(second.node.args.args)
        return fills_parameters and self._assumed.get(key, False)


class _Search:
    """Follows every path. Where paths meet, it goes on from what is true on all of them."""

    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._meetings: dict[Hashable, Pair] = {}
        self._waiting: list[tuple[tuple[tuple[int, int], ...], ...]] = []

    def run(self, start: Pair) -> None:
        """Compare two machines on every path from these states."""
        paths = [start]
        while paths or self._waiting:
            if not paths:
                old, new = self._meetings[heapq.heappop(self._waiting)]
                paths += self._comparison.successors((old.copy(), new.copy()))
                continue
            pair = paths.pop()
            if not self._comparison.align(pair):
                continue
            if pair[0].has_met_other_paths or pair[1].has_met_other_paths:
                self._meet(pair)
            else:
                paths += self._comparison.successors(pair)

    def _meet(self, pair: Pair) -> None:
        """Merge a path into those that reached its point before. Go on from there if less is known now."""
        point = pair[0].point, pair[1].point
        pair[0].has_met_other_paths = pair[1].has_met_other_paths = False
        known = self._meetings.setdefault(point, pair)
        if known is not pair:
            merger = Merger()
            for mine, other, side in zip(known, pair, self._comparison.sides, strict=True):
                mine.merge(other, merger, side.canonical)
            if not merger.has_lost_knowledge:
                return
        if point not in self._waiting:
            heapq.heappush(self._waiting, point)


def _kept_operand(old: Machine, new: Machine) -> Value:
    """Return what an effect's result depends on: the value tested, or one that names the calls behind it."""
    instruction, operands = old.instruction, old.operands
    if instruction.op is Op.LOAD:
        operands = [old.frame.variables.get(instruction.name, UNBOUND)]
    if instruction.name == "truth":
        return operands[0] if isinstance(operands[0], Unknown) else NONE
    makers = makers_of(operands)
    container = _filled_container(old, operands)
    if instruction.name == "set attribute" and operands[1] == INSTANCE and isinstance(operands[0], Unknown):
        # The instance keeps it alive from here on, on both sides.
        for machine in (old, new):
            machine.replace(operands[0], replace(operands[0], makers=frozenset()))
    if isinstance(container, Unknown) and makers - container.makers:
        for machine in (old, new):
            machine.replace(container, replace(container, makers=makers | container.makers))
    is_written_call = instruction.name == "call" and isinstance(instruction.node, ast.Call)
    if is_written_call and not instruction.mode.endswith("with"):
        return Unknown(makers=frozenset({Place(old.frame.code.module, instruction.node)}))
    if instruction.name in _HOLD_OPERANDS or instruction.op is Op.LOAD:
        return Unknown(makers=makers)
    return NONE


def _filled_container(machine: Machine, operands: list[Value]) -> Value | None:
    """Return the container into which the present effect puts its operands, if there is one."""
    name, node = machine.instruction.name, machine.instruction.node
    if name == "collect":
        return operands[-1]
    if name == "set item":
        return operands[1]
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in _ADDERS:
        return machine.frame.variables.get(last_name(node.func.value))
    return None


def _recursion(side: Side, value: Value) -> _Recursion | None:
    """Return the function that a global always means, if it calls itself and has no decorator."""
    symbol = side.symbol(value) if isinstance(kind_of(value), Global) else None
    if not (symbol and symbol.module and isinstance(symbol.node, Function)) or symbol.node.decorator_list:
        return None
    calls = (last_name(node.func) for node in walk(symbol.node) if isinstance(node, ast.Call))
    if symbol.node.name not in calls or not side.is_stable(value):
        return None
    return _Recursion(symbol, symbol.node, code_of(side.program, symbol.module, symbol.node))


def _owns_cells(machine: Machine) -> bool:
    """Say whether the running code's cells are the compared function's. A helper's are new at each call."""
    return len(machine.frames) == 1


def _closure_frames(old: Machine, new: Machine, old_code: Code, new_code: Code) -> tuple[Frame, Frame]:
    """Return the frames in which two closures of the same signature start, at some later time."""
    node = old_code.node
    names = []
    if isinstance(node, Function | ast.Lambda):
        names = [parameter.arg for parameter in parameters(node.args)]
    arguments: dict[str, Value] = {name: Unknown() for name in (*names, FIRST_ITERATOR)}
    old_frame, new_frame = (
        Frame(code, {slot: machine.frame.variables.get(slot, UNBOUND) for slot in code.captured} | arguments)
        for machine, code in ((old, old_code), (new, new_code))
    )
    return old_frame, new_frame


def _called_with(code: Code, function: Function, arguments: Sequence[Value]) -> Frame | None:
    """Return the frame of a call, if its positional arguments fill exactly the parameters."""
    names = [parameter.arg for parameter in parameters(function.args)]
    if len(function.args.args) != len(arguments) or len(names) != len(arguments):
        return None
    return Frame(code, dict(zip(names, arguments, strict=True)))
