"""One form for all the ways of writing an effect, so that two can be compared."""

from collections.abc import Hashable, Sequence
from typing import cast

from sweeper.verifier.inlining import dict_items, spread_arguments
from sweeper.verifier.instructions import Op
from sweeper.verifier.machine import Machine
from sweeper.verifier.side import Side
from sweeper.verifier.values import (
    UNBOUND,
    Compound,
    Constant,
    Global,
    Value,
    kind_of,
)

Effect = tuple[str, Hashable, list[Value]]
"""A name, a detail such as the shape of a call, and the operands."""

_BY_NAME = {"getattr": ("attribute", 2), "setattr": ("set attribute", 3), "delattr": ("delete attribute", 2)}
"""For each builtin that takes an attribute's name: the effect it stands for, and its number of arguments."""


def effect_of(side: Side, machine: Machine) -> Effect:
    """Return the present effect, in one form for all the ways of writing it."""
    instruction, operands = machine.instruction, machine.operands
    if instruction.op is Op.LOAD:
        return "load", None, [machine.frame.variables.get(instruction.name, UNBOUND)]
    if instruction.name == "join":
        return "join", None, _with_adjacent_strings_joined(operands)
    shape = cast(tuple[str, ...], instruction.detail)
    if instruction.name == "dict" and "**" in shape:
        return _dict_effect(side, shape, operands)
    if instruction.name in ("list", "set") and "*" in shape:
        return _sequence_effect(instruction.name, shape, operands)
    if instruction.name != "call":
        return instruction.name, instruction.detail, operands
    if {"*", "**"} & set(shape) and (arguments := spread_arguments(side, machine)):
        positional, keywords = arguments
        spread_shape = ("",) * len(positional) + tuple(keywords)
        return "call", spread_shape, [operands[0], *positional, *keywords.values()]
    callee = kind_of(operands[0])
    if isinstance(callee, Global) and callee.names[0] in _BY_NAME and not any(shape):
        name, count = _BY_NAME[callee.names[0]]
        attribute = operands[2] if len(shape) == count else None
        if isinstance(attribute, Constant) and side.symbols(callee)[-1].key == f"builtins.{callee.names[0]}":
            return name, attribute.value, [*operands[3:], operands[1]]
    return "call", shape, operands


def _sequence_effect(name: str, shape: Sequence[str], operands: list[Value]) -> Effect:
    """Return the making of a list or a set, with each known `*` written out as its items."""
    parts: list[str] = []
    flat: list[Value] = []
    for part, value in zip(shape, operands, strict=True):
        if part == "*" and isinstance(value, Compound) and value.kind == "tuple":
            parts += [""] * len(value.items)
            flat += value.items
        else:
            parts.append(part)
            flat.append(value)
    return name, tuple(parts), flat


def _dict_effect(side: Side, shape: Sequence[str], operands: list[Value]) -> Effect:
    """Return the making of a dict, with each known `**` written out as its items."""
    parts: list[str] = []
    flat: list[Value] = []
    values = iter(operands)
    for part in shape:
        first = next(values)
        pairs = dict_items(side, first) if part == "**" else [(first, next(values))]
        if pairs is None:
            parts.append("**")
            flat.append(first)
        else:
            parts += [":"] * len(pairs)
            flat += [item for pair in pairs for item in pair]
    return "dict", tuple(parts), flat


def _with_adjacent_strings_joined(pieces: Sequence[Value]) -> list[Value]:
    joined: list[Value] = []
    for piece in pieces:
        if joined and isinstance(piece, Constant) and isinstance(joined[-1], Constant):
            joined[-1] = Constant.of(f"{joined[-1].value}{piece.value}")
        elif piece != Constant.of(""):
            joined.append(piece)
    return joined
