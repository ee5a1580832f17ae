"""Looking into an effect that the other side does not have, such as the call of a new helper."""

import ast
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple, cast

from sweeper.verifier.classes import Member, definition_of, find_member, frozen_exception, resolution_order
from sweeper.verifier.instructions import Code, Op
from sweeper.verifier.machine import Frame, Machine
from sweeper.verifier.module import Module
from sweeper.verifier.program import Program, Symbol
from sweeper.verifier.side import Side, code_of
from sweeper.verifier.syntax import (
    Function,
    defaults,
    is_immutable_literal,
    is_private,
    last_name,
    parameters,
)
from sweeper.verifier.values import (
    CLASS,
    INSTANCE,
    UNBOUND,
    Closure,
    Compound,
    Constant,
    Fresh,
    Global,
    Method,
    Super,
    Unknown,
    Value,
    kind_of,
    literal_value,
)

_DEEPEST_HELPER = 6
_MANAGERS = {"contextlib.contextmanager": "with", "contextlib.asynccontextmanager": "async with"}
_BINDERS = {"builtins.staticmethod", "builtins.classmethod", "builtins.property"}


class Urgency(IntEnum):
    """Which side to look into first, lowest first."""

    ONLY_HERE = 0
    """It is about something that the other program lacks, or it only works out a constant."""
    NOT_SPELLED_THERE = 1
    HARMLESS = 2
    LAST = 3


class Step(NamedTuple):
    urgency: Urgency
    take: Callable[[], None]


class _Helper(NamedTuple):
    """A function that a call may be followed into."""

    code: Code
    urgency: Urgency
    bound: tuple[Value, ...]
    """The `self` or `cls` that comes before the call's own arguments."""
    defaults: dict[str, Value]
    captured: dict[str, Value]
    is_context_manager: bool = False


class Inliner:
    def __init__(self, side: Side, other_program: Program) -> None:
        self._side = side
        self._other_program = other_program

    def step(self, machine: Machine, other: Machine) -> Step | None:
        """Return a way to get past the machine's present effect by working out what it does."""
        if machine.escaped is not None or machine.instruction.op is Op.LOAD:
            return None
        instruction, operands = machine.instruction, machine.operands
        if step := self._with_constants_filled_in(machine, operands) or self._folded(machine, operands):
            return step
        match instruction.name:
            case "call":
                return self._call(machine, other, operands[0])
            case "attribute":
                return self._attribute(machine, other, operands[0], str(instruction.detail))
            case "super":
                proxy = Compound(Super(str(instruction.detail)), (operands[0],))
                return _result(machine, Urgency.HARMLESS, proxy)
            case "list" | "set" | "dict":
                return self._container(machine, operands)
            case "closure" if instruction.inner:
                slots = sorted(instruction.inner.captured)
                captured = [machine.frame.variables.get(slot, UNBOUND) for slot in slots]
                closure = Compound(Closure(instruction.inner), (*operands, *captured))
                return _result(machine, Urgency.HARMLESS, closure)
        return None

    def _with_constants_filled_in(self, machine: Machine, operands: list[Value]) -> Step | None:
        """Return the step that replaces global constants among the operands with their values."""
        if machine.instruction.name not in ("truth", "is", "format", "operator", "unpack"):
            return None
        filled = list(map(self._side.literal, operands))
        if filled == operands:
            return None

        def fill() -> None:
            machine.frame.stack[-len(filled) :] = filled

        return Step(Urgency.HARMLESS, fill)

    def _folded(self, machine: Machine, operands: list[Value]) -> Step | None:
        """Return the step that works out an operation on constants."""
        instruction = machine.instruction
        known = [operand.value for operand in operands if isinstance(operand, Constant)]
        if not known or len(known) < len(operands):
            return None
        result: object
        match instruction.name, instruction.detail, known:
            case "operator", "Add", [str(left), str(right)]:
                result = left + right
            case "operator", "Eq" | "NotEq", [left, right]:
                result = (left == right) == (instruction.detail == "Eq")
            case "format", -1, [str() | int() as value, None]:
                result = format(value)
            case "join", _, _:
                result = "".join(map(str, known))
            case _:
                return None
        return _result(machine, Urgency.ONLY_HERE, Constant.of(result))

    def _container(self, machine: Machine, operands: list[Value]) -> Step | None:
        """Return the step that makes a list, or a set or dict with constant keys, as a known value."""
        name, shape = machine.instruction.name, cast(tuple[str, ...], machine.instruction.detail)
        keys = {"list": [], "set": operands, "dict": operands[::2]}[name]
        if {"*", "**"} & set(shape) or not all(isinstance(key, Constant) for key in keys):
            return None
        return _result(machine, Urgency.HARMLESS, Compound(Fresh(name, machine.point), tuple(operands)))

    def _attribute(self, machine: Machine, other: Machine, owner: Value, name: str) -> Step | None:
        """Return the step that reads an attribute of `self`, `super()`, a class or a module."""
        kind, side = kind_of(owner), self._side
        if owner in (INSTANCE, CLASS):
            member = side.member(name)
            # A subclass in another repository may override a public member that was there before.
            is_closed = is_private(name) or (member is not None and self._is_only_here(member.owner, name))
            return self._member(machine, other, member, owner, name) if is_closed else None
        if isinstance(owner, Compound) and isinstance(kind, Super) and owner.items[0] in (INSTANCE, CLASS):
            return self._member(machine, other, side.member(name, kind.class_key), owner.items[0], name)
        symbol = side.symbol(owner)
        if not (isinstance(kind, Global) and isinstance(owner, Compound) and symbol):
            return None
        if definition_of(symbol):
            member = find_member(resolution_order(side.program, symbol), name)
            if member and member.nodes and isinstance(member.nodes[-1], Function):
                is_fixed = side.is_stable(owner) and side.is_fixed_member(symbol, name)
                return self._member(machine, other, member, owner, name) if is_fixed else None
            if not (member and member.owner == symbol and name.isupper()):
                return None
        elif not side.is_module(owner):
            return None
        if owner.items[0] != machine.now and not side.is_stable(owner):
            return None
        value = Compound(Global(kind.path, (*kind.names, name)), (machine.now,))
        is_only_here = self._is_only_here(side.program.attribute(symbol, name))
        return _result(machine, Urgency.ONLY_HERE if is_only_here else Urgency.HARMLESS, value)

    def _member(
        self, machine: Machine, other: Machine, member: Member | None, owner: Value, name: str
    ) -> Step | None:
        """Return the step that reads a method or a constant which a class defines once, unconditionally."""
        if not (member and member.owner.module and len(member.nodes) == 1):
            return None
        module, node = member.owner.module, member.nodes[0]
        if module.parent(module.statement_of(node)) is not member.owner.node:
            return None
        value: Value | None
        if isinstance(node, Function):
            marks = self._decorators(module, node)
            bound: tuple[Value, ...] = (owner,) if owner == INSTANCE else ()
            if "builtins.staticmethod" in marks:
                bound = ()
            elif "builtins.classmethod" in marks:
                bound = (CLASS if owner == INSTANCE else owner,)
            if marks - _BINDERS - _MANAGERS.keys() or "builtins.property" in marks:
                return None
            value = Compound(Method(Symbol.of(module, node)), bound)
        else:
            value = self._class_constant(module, module.assigned_value(node))
        if value is None:
            return None
        step = _result(machine, self._urgency(other, member.owner, name), value)

        def take() -> None:
            if kind_of(owner) in (INSTANCE.kind, CLASS.kind):
                self._side.members_followed.add(name)
            step.take()

        return Step(step.urgency, take)

    def _class_constant(self, module: Module, assigned: ast.expr | None) -> Value | None:
        """Return the value of a class attribute that is a literal, a class or a static method."""
        if assigned is None:
            return None
        if is_immutable_literal(assigned):
            return literal_value(assigned)
        program = self._side.program
        if (
            isinstance(assigned, ast.Call)
            and program.key_of(module, assigned.func) == "builtins.staticmethod"
        ):
            return _read_at_import(module, assigned.args[0]) if len(assigned.args) == 1 else None
        # Anything else might be a descriptor.
        symbol = program.resolve_expression(module, assigned)
        return _read_at_import(module, assigned) if symbol and definition_of(symbol) else None

    def _call(self, machine: Machine, other: Machine, callee: Value) -> Step | None:
        """Return the step into the function that is called."""
        helper = _closure_helper(callee) or self._named_helper(machine, other, callee)
        if helper is None:
            return None
        code = helper.code
        role = "with" if helper.is_context_manager else code.kind
        # A generator or a coroutine is followed only if it is run right where it is called.
        if role not in ("with", "function") and machine.instruction.mode != role:
            return None
        if role != "function" and _changes_stop_iteration(machine, code, role):
            self._side.obstacle = f"a `StopIteration` in `{code.name}` would become another exception"
            return None
        arguments = spread_arguments(self._side, machine)
        if arguments is None or not _has_room(machine, code):
            return None
        if not isinstance(code.node, Function | ast.Lambda):
            return None
        positional, keywords = arguments
        values = _bind(code.node.args, [*helper.bound, *positional], keywords, helper.defaults, machine.point)
        if values is None:
            self._side.obstacle = f"the arguments do not fit `{code.name}`"
            return None

        def enter() -> None:
            machine.drop_operands()
            machine.frames.append(Frame(code, helper.captured | values, role))

        return Step(helper.urgency, enter)

    def _named_helper(self, machine: Machine, other: Machine, callee: Value) -> _Helper | None:
        """Return the function or method that a callee always means, if its decorators are understood."""
        symbol = self._side.symbol(callee)
        if not (symbol and symbol.module and isinstance(symbol.node, Function)):
            return None
        marks = self._decorators(symbol.module, symbol.node)
        bound: tuple[Value, ...] = ()
        if isinstance(callee, Compound) and isinstance(callee.kind, Method):
            marks -= _BINDERS
            bound = callee.items
        if marks - _MANAGERS.keys() or not self._side.is_stable(callee):
            return None
        code = code_of(self._side.program, symbol.module, symbol.node)
        if marks:
            if frozen := frozen_exception(self._side.program):
                self._side.obstacle = (
                    f"`contextlib` sets an attribute of exceptions, and the one at {frozen} is frozen"
                )
                return None
            if [machine.instruction.mode] != [
                _MANAGERS[mark] for mark in marks
            ] or "generator" not in code.kind:
                return None
        given = default_values(symbol.module, symbol.node.args)
        return _Helper(code, self._urgency(other, symbol), bound, given, {}, is_context_manager=bool(marks))

    def _decorators(self, module: Module, function: Function) -> set[str]:
        return {self._side.program.key_of(module, decorator) for decorator in function.decorator_list}

    def _is_only_here(self, symbol: Symbol, member: str = "") -> bool:
        """Say whether the other program lacks this definition, or this member of it."""
        if symbol.module is None or symbol.is_module:
            return False
        module = self._other_program.modules.get(symbol.module.path)
        if module is symbol.module:
            return False
        scope: ast.AST | None = module.tree if module else None
        for name in filter(None, [*symbol.name.split("."), member]):
            nodes = module.bindings(scope).get(name) if module and scope else None
            if not nodes:
                return True
            scope = nodes[-1]
        return False

    def _urgency(self, other: Machine, symbol: Symbol, member: str = "") -> Urgency:
        """Return how soon to follow into a definition: first if the other side cannot be using it."""
        if self._is_only_here(symbol, member):
            return Urgency.ONLY_HERE
        name = member or symbol.name.rpartition(".")[2]
        steps = (instruction for frame in other.frames for instruction in frame.code.instructions)
        is_spelled = any(last_name(instruction.node) == name for instruction in steps)
        # A helper that the other side has gone into may be a copy of this one.
        return Urgency.LAST if is_spelled and len(other.frames) == 1 else Urgency.NOT_SPELLED_THERE


def spread_arguments(side: Side, machine: Machine) -> tuple[list[Value], dict[str, Value]] | None:
    """Return the positional and keyword arguments of the present call, if every `*` and `**` is known."""
    positional: list[Value] = []
    keywords: list[tuple[object, Value]] = []
    shape = cast(tuple[str, ...], machine.instruction.detail)
    for name, value in zip(shape, machine.operands[1:], strict=True):
        if name == "*":
            if not (isinstance(value, Compound) and value.kind == "tuple"):
                return None
            positional += value.items
        elif name == "**":
            pairs = dict_items(side, value)
            if pairs is None:
                return None
            keywords += ((key.value if isinstance(key, Constant) else None, item) for key, item in pairs)
        elif name:
            keywords.append((name, value))
        else:
            positional.append(value)
    named = {name: value for name, value in keywords if isinstance(name, str)}
    return (positional, named) if len(named) == len(keywords) else None


def dict_items(side: Side, value: Value) -> list[tuple[Value, Value]] | None:
    """Return the keys and values of a dict, if all are known."""
    known = side.constant_dict(value)
    if isinstance(known, Compound) and isinstance(known.kind, Fresh) and known.kind.type_name == "dict":
        return list(zip(known.items[::2], known.items[1::2], strict=True))
    return None


def default_values(module: Module, header: ast.arguments) -> dict[str, Value]:
    """Return a function's defaults. One that is made when the function is defined equals nothing else."""
    return {
        name: literal_value(node)
        if is_immutable_literal(node)
        else _read_at_import(module, node) or Unknown()
        for name, node in defaults(header).items()
    }


def _read_at_import(module: Module, node: ast.expr) -> Value | None:
    """Return the value of a dotted global name, as it was at some unknown earlier moment."""
    names: list[str] = []
    while isinstance(node, ast.Attribute):
        names.insert(0, node.attr)
        node = node.value
    if not isinstance(node, ast.Name) or module.scopes_of(node)[0] is not module.tree:
        return None
    return Compound(Global(module.path, (node.id, *names)), (Unknown(),))


def _result(machine: Machine, urgency: Urgency, value: Value) -> Step:
    """Return the step that ends the present effect with this value."""
    return Step(urgency, lambda: machine.finish(value))


def _closure_helper(callee: Value) -> _Helper | None:
    """Return a closure as a helper. Its items are its defaults, and then the variables that it captured."""
    if not (isinstance(callee, Compound) and isinstance(callee.kind, Closure)):
        return None
    code = callee.kind.code
    if not isinstance(code.node, Function | ast.Lambda):
        return None
    given = dict(zip(defaults(code.node.args), callee.items, strict=False))
    captured = dict(zip(sorted(code.captured), callee.items[len(given) :], strict=True))
    return _Helper(code, Urgency.ONLY_HERE, (), given, captured)


def _changes_stop_iteration(machine: Machine, code: Code, role: str) -> bool:
    """Say whether it may matter that `StopIteration` turns into another exception on leaving a generator."""
    if any("StopIteration" in frame.code.module.text for frame in machine.frames):
        return True
    return role == "with" and any(last_name(step.node) == "next" for step in code.instructions)


def _has_room(machine: Machine, code: Code) -> bool:
    """Say whether a helper is neither too deep to follow nor already running."""
    return len(machine.frames) <= _DEEPEST_HELPER and all(
        frame.code.node is not code.node for frame in machine.frames
    )


def _bind(
    header: ast.arguments,
    positional: Sequence[Value],
    keywords: dict[str, Value],
    given: dict[str, Value],
    point: object,
) -> dict[str, Value] | None:
    """Return the value of each parameter, or None if the call would fail."""
    names = [parameter.arg for parameter in (*header.posonlyargs, *header.args)]
    values = dict(zip(names, positional, strict=False))
    extra = tuple(positional[len(names) :])
    by_keyword = {parameter.arg for parameter in (*header.args, *header.kwonlyargs)}
    others = {name: value for name, value in keywords.items() if name not in by_keyword}
    is_given_twice = values.keys() & keywords.keys() & by_keyword
    if is_given_twice or (extra and not header.vararg) or (others and not header.kwarg):
        return None
    values = given | values | {name: value for name, value in keywords.items() if name in by_keyword}
    if header.vararg:
        values[header.vararg.arg] = Compound("tuple", extra)
    if header.kwarg:
        items = tuple(part for name, value in others.items() for part in (Constant.of(name), value))
        values[header.kwarg.arg] = Compound(Fresh("dict", point), items)
    return values if all(parameter.arg in values for parameter in parameters(header)) else None
