"""The state of one function in mid-run, and the steps that it takes without any effect."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from sweeper.verifier.instructions import Code, Instruction, Op, Unsupported
from sweeper.verifier.values import (
    NONE,
    UNBOUND,
    Compound,
    Constant,
    Fresh,
    Global,
    Merger,
    Unknown,
    Value,
    kind_of,
    replaced,
)

_MOST_SILENT_STEPS = 100_000
_RESULT_WRAPPERS = ("coroutine", "generator")


@dataclass(slots=True)
class Frame:
    code: Code
    variables: dict[str, Value]
    role: str = "function"
    """How its caller takes its end: as a call's `mode` says, or as `exit` or `exit on error` of a `with`."""
    position: int = 0
    stack: list[Value] = field(default_factory=list)

    @property
    def instruction(self) -> Instruction:
        return self.code.instructions[self.position]

    def copy(self) -> "Frame":
        return Frame(self.code, dict(self.variables), self.role, self.position, list(self.stack))


@dataclass(slots=True)
class Machine:
    frames: list[Frame]
    """The function, and the helpers that are being followed into."""
    parked: list[Frame] = field(default_factory=list)
    """Context managers that are being followed, and wait at their `yield`."""
    now: Unknown = field(default_factory=Unknown)
    """Stands for the time since the last effect."""
    tested: tuple[Value, bool] | None = None
    """A value whose truth was the last effect, with the answer."""
    escaped: Value | None = None
    """The exception with which the function ended."""
    has_met_other_paths: bool = False

    @property
    def frame(self) -> Frame:
        return self.frames[-1]

    @property
    def instruction(self) -> Instruction:
        return self.frames[-1].instruction

    @property
    def operands(self) -> list[Value]:
        stack = self.frame.stack
        return stack[len(stack) - self.instruction.operands :]

    @property
    def point(self) -> tuple[tuple[int, int], ...]:
        """Where it is in its code."""
        return tuple((frame.position, id(frame.code)) for frame in (*self.frames, *self.parked))

    @property
    def may_catch(self) -> bool:
        return any(frame.instruction.handler for frame in self.frames)

    def copy(self) -> "Machine":
        frames, parked = [frame.copy() for frame in self.frames], [frame.copy() for frame in self.parked]
        return Machine(frames, parked, self.now, self.tested, self.escaped, self.has_met_other_paths)

    def held_values(self) -> Iterator[Value]:
        for frame in (*self.frames, *self.parked):
            yield from frame.variables.values()
            yield from frame.stack

    def replace(self, old: Value, new: Value) -> None:
        for frame in (*self.frames, *self.parked):
            frame.variables = {name: replaced(value, old, new) for name, value in frame.variables.items()}
            frame.stack = [replaced(value, old, new) for value in frame.stack]

    def merge(self, other: "Machine", merger: Merger, canonical: Callable[[Value], Value]) -> None:
        """Forget what is not also true of another path to the same point."""
        for mine, theirs in zip((*self.frames, *self.parked), (*other.frames, *other.parked), strict=True):
            mine.variables = {
                name: merger.merge(
                    mine.variables.get(name, UNBOUND), theirs.variables.get(name, UNBOUND), canonical
                )
                for name in {**mine.variables, **theirs.variables}
            }
            pairs = zip(mine.stack, theirs.stack, strict=True)
            mine.stack = [merger.merge(old, new, canonical) for old, new in pairs]

    def drop_operands(self) -> None:
        del self.frame.stack[len(self.frame.stack) - self.instruction.operands :]

    def give(self, *results: Value) -> None:
        """Finish the present instruction, whose operands are gone already."""
        self.frame.stack += results
        self.frame.position += 1

    def finish(self, *results: Value) -> None:
        self.drop_operands()
        self.give(*results)

    def branch(self, answer: bool) -> None:
        target = self.instruction.target
        self.frame.position = self.frame.position + 1 if answer or target is None else target.position

    def throw(self, error: Value) -> None:
        """Go to the nearest handler, or end."""
        self.has_met_other_paths = True
        while (handler := self.instruction.handler) is None:
            if len(self.frames) == 1:
                self.escaped = error
                return
            self.frames.pop()
        self.frame.stack = [error]
        self.frame.position = handler.position

    def advance(self) -> None:
        """Run up to the next effect, or to an end by exception."""
        for _ in range(_MOST_SILENT_STEPS):
            if self.escaped is not None:
                return
            frame = self.frames[-1]
            self.has_met_other_paths |= frame.position in frame.code.jump_targets
            if not self._step(frame, frame.instruction):
                return
        raise Unsupported("it has a loop that does nothing")

    def _step(self, frame: Frame, instruction: Instruction) -> bool:
        """Take one step if it has no effect, and say whether it was taken."""
        match instruction.op:
            case Op.CONSTANT:
                self.give(Constant.of(instruction.detail))
            case Op.LOAD:
                value = frame.variables.get(instruction.name, UNBOUND)
                may_fail = value == UNBOUND or (isinstance(value, Unknown) and value.may_be_unbound)
                if may_fail and instruction.mode != "optional" and not instruction.name.startswith("."):
                    return False
                self.give(value)
            case Op.STORE:
                frame.variables[instruction.name] = frame.stack.pop()
                self.give()
            case Op.UNBIND:
                frame.variables.pop(instruction.name, None)
                self.give()
            case Op.GLOBAL:
                self.give(Compound(Global(frame.code.module.path, (instruction.name,)), (self.now,)))
            case Op.DUPLICATE:
                self.give(frame.stack[-1])
            case Op.POP:
                frame.stack.pop()
                self.give()
            case Op.TUPLE:
                self.finish(Compound("tuple", tuple(self.operands)))
            case Op.JUMP:
                self.branch(False)
            case Op.RETHROW:
                self.throw(frame.stack.pop())
            case Op.BRANCH:
                return self._settled_branch(instruction)
            case Op.EFFECT:
                return self._settled_effect(frame, instruction)
        return True

    def _settled_branch(self, instruction: Instruction) -> bool:
        """Take a branch whose answer is known, and say whether it was."""
        operands, answer = self.operands, None
        if instruction.name == "truth":
            if isinstance(operands[0], Constant):
                answer = bool(operands[0].value)
            elif self.tested and self.tested[0] == operands[0]:
                answer = self.tested[1]
            elif isinstance(operands[0], Compound) and operands[0].kind == "tuple":
                answer = bool(operands[0].items)
        elif instruction.name == "is" and NONE in operands:
            if all(map(_has_known_type, operands)):
                answer = operands[0] == operands[1]
        elif instruction.name == "exit on error" and kind_of(operands[0]) == "managed":
            self._resume("exit on error")
            self.throw(operands[1])
            return True
        if answer is not None:
            self.drop_operands()
            self.branch(answer)
        return answer is not None

    def _settled_effect(self, frame: Frame, instruction: Instruction) -> bool:
        """Carry out a step that only involves a helper or a known tuple, and say whether it did."""
        name, operands = instruction.name, self.operands
        first = operands[0] if operands else None
        if name == "return" and len(self.frames) > 1:
            self._return(operands[0])
        elif name == "yield" and frame.role in ("with", "exit", "exit on error"):
            self._park(operands[0])
        elif not isinstance(first, Compound):
            return False
        elif name == "unpack" and first.kind == "tuple" and instruction.detail == (False,) * len(first.items):
            self.finish(*reversed(first.items))
        elif name == "spread" and first.kind == "tuple":
            self.finish(first)
        elif first.kind == "finished" or (first.kind == "managed" and name == "enter"):
            self.finish(first.items[0])
        elif first.kind == "managed":
            self._resume("exit")
            self.give(NONE)
        else:
            return False
        return True

    def _return(self, result: Value) -> None:
        """Leave a helper, and give its result to its caller."""
        role = self.frames.pop().role
        self.has_met_other_paths = True
        if role == "with":
            raise Unsupported("a context manager may end without its `yield`")
        if role == "exit on error":
            self.branch(True)
        else:
            self.give(Compound("finished", (result,)) if role in _RESULT_WRAPPERS else result)

    def _park(self, yielded: Value) -> None:
        if self.frame.role != "with":
            raise Unsupported("a context manager may yield twice")
        self.drop_operands()
        self.parked.append(self.frames.pop())
        self.give(Compound("managed", (yielded,)))

    def _resume(self, role: str) -> None:
        self.drop_operands()
        self.frames.append(self.parked.pop())
        self.frame.role = role


def _has_known_type(value: Value) -> bool:
    if isinstance(value, Unknown):
        return value.is_container
    return isinstance(value, Constant) or value.kind == "tuple" or isinstance(value.kind, Fresh)
