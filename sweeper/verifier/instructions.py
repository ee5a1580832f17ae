"""A function as a flat list of instructions for a stack machine, in which every effect is one step.

Names of variables, the nesting of blocks and the shape of expressions leave no trace in the order of effects.
So two functions can be compared however differently they are written.
"""

import ast
from collections.abc import Hashable
from dataclasses import dataclass, field
from enum import Enum, auto

from sweeper.verifier.module import Module


class Unsupported(Exception):
    """Code that cannot be followed. The message completes "it cannot be compared, as ..."."""


class Op(Enum):
    # These only move values and control, and nothing outside the function can notice them.
    CONSTANT = auto()
    LOAD = auto()
    STORE = auto()
    UNBIND = auto()
    GLOBAL = auto()
    DUPLICATE = auto()
    POP = auto()
    TUPLE = auto()
    JUMP = auto()
    RETHROW = auto()
    EFFECT = auto()
    """Takes `operands` values and gives one. It may run any code, and may raise."""
    BRANCH = auto()
    """An effect that gives no value, and jumps if its answer is no."""


@dataclass(eq=False)
class Label:
    position: int = -1


@dataclass(slots=True)
class Instruction:
    op: Op
    name: str
    """The variable, or the kind of effect, such as `call`."""
    detail: Hashable
    """The constant, or what two effects of one kind must share, such as an attribute's name."""
    operands: int
    target: Label | None
    handler: Label | None
    """Where an exception goes. None if it leaves the function."""
    node: ast.AST
    statement: ast.AST
    mode: str = "function"
    """Of a call, what is done with its result at once: `coroutine` if awaited, `generator`, or `with`."""
    inner: "Code | None" = None
    """The function that a `closure` effect makes."""


@dataclass(eq=False)
class Code:
    module: Module
    node: ast.AST
    name: str
    kind: str = "function"
    """`function`, `generator`, `coroutine` or `async generator`."""
    instructions: list[Instruction] = field(default_factory=list)
    jump_targets: set[int] = field(default_factory=set)
    captured: set[str] = field(default_factory=set)
    """The variables of the functions around it that it reads, and that cannot change once it exists."""
