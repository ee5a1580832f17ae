"""What can tell two runs apart although they have the same effects: frames, namespaces and lifetimes."""

import ast
import re
from dataclasses import dataclass

from sweeper.verifier.frames import calls_frame_reader, frame_reader, may_read_caller, reads_namespace
from sweeper.verifier.machine import Machine
from sweeper.verifier.program import Place
from sweeper.verifier.resources import may_give_resource
from sweeper.verifier.side import Side
from sweeper.verifier.stdlib import is_standard
from sweeper.verifier.syntax import WORD, is_special, last_name, string_of
from sweeper.verifier.values import Compound, Constant, Unknown, unknowns_in

_BOOKKEEPING = frozenset({"return", "raise", "start handling", "stop handling", "tuple", "list", "dict"})
_STEPS = (
    (ast.Call, "a call"),
    (ast.Compare, "a comparison"),
    (ast.BinOp | ast.UnaryOp | ast.AugAssign, "an operator"),
    (ast.Subscript, "the use of an item"),
    (ast.If | ast.IfExp | ast.While | ast.BoolOp, "a condition"),
    (ast.For | ast.AsyncFor, "a loop"),
    (ast.Import | ast.ImportFrom | ast.alias, "an import"),
    (ast.Return | ast.FunctionDef | ast.AsyncFunctionDef, "the return"),
    (ast.Raise, "a `raise`"),
)
_MARK_MESSAGES = frozenset("_ N_ gettext gettext_lazy ngettext pgettext tr".split())
_FORMULA = re.compile(
    r"(?is).*\S\s*~\s*\w.*|\s*select\b.*\bfrom\b.*|\s*\(*\w+\s*(\*\*|[+*<>]=?|==)\s*\(*\w[^'\"]*"
)
"""Matches a model formula, an SQL query or an arithmetic expression."""
_INTERPOLATED = re.compile(r"(?<!\w)[@$]\{?(\w+)")
"""Finds the name in `@name`, `$name` and `${name}`."""


@dataclass(frozen=True)
class Difference:
    old: tuple[Place, ...]
    """Where the old side stands: in the function itself, and then in each helper."""
    new: tuple[Place, ...]
    reason: str
    """A clause that says more than that the effects differ, or an empty string."""

    @classmethod
    def between(cls, old: Machine, new: Machine, reason: str) -> "Difference":
        old_places, new_places = (
            tuple(Place(frame.code.module, frame.instruction.node) for frame in machine.frames)
            for machine in (old, new)
        )
        return cls(old_places, new_places, reason)

    @property
    def next_steps(self) -> str:
        """A clause on what each side does where the two part. It quotes no code, which may hold a secret."""
        old, new = (_step_at(places[-1].node) for places in (self.old, self.new))
        if old == new:
            return f"{new} there differs from the one at {self.old[-1]}, or gets other values"
        return f"{new} comes next there, where {old} came next at {self.old[-1]}"

    @property
    def lines(self) -> str:
        """The source lines of both sides, marked as in a diff."""
        marked = [("-", place) for place in self.old] + [("+", place) for place in self.new]
        return "".join(f"{mark} {place}: {place.source}\n" for mark, place in marked)


def _step_at(node: ast.AST) -> str:
    """Return a few words for the step that a node stands for."""
    match node:
        case ast.Call(func=callee) if last_name(callee):
            return f"the call of `{last_name(callee)}`"
        case ast.Attribute(attr=name, ctx=use) | ast.Name(id=name, ctx=use):
            return f"the {'read of' if isinstance(use, ast.Load) else 'change to'} `{name}`"
    return next((words for kinds, words in _STEPS if isinstance(node, kinds)), "a step")


def observed_difference(
    sides: tuple[Side, Side], old: Machine, new: Machine, *, only_deletes: bool
) -> Difference | None:
    """Return how the effect on which both machines stand can tell them apart, if it can."""
    instruction = old.instruction
    reason = ""
    if instruction.name not in _BOOKKEEPING:
        reason = _lifetime_changes(sides[0], old, new, only_deletes)
    if not reason and instruction.name == "call" and isinstance(instruction.node, ast.Call):
        reason = _call_notices(sides[0], old, new, instruction.node, only_deletes)
    return Difference.between(old, new, reason) if reason else None


def _lifetime_changes(side: Side, old: Machine, new: Machine, only_deletes: bool) -> str:
    """Return a clause on an object that only one side keeps alive, if that matters."""
    held_before, held_after = _held(old), _held(new)
    for value in sorted(held_before ^ held_after, key=lambda value: value.number):
        for maker in sorted(value.makers, key=str):
            if isinstance(maker.node, ast.Call) and may_give_resource(side.program, maker.module, maker.node):
                when = "sooner" if value in held_before else "later"
                return f"the object made at {maker} may own a resource, and is now released {when}"
    if only_deletes and held_after - held_before:
        return "an object is now kept alive for longer"
    return ""


def _held(machine: Machine) -> set[Unknown]:
    """Return the objects that a machine keeps alive."""
    held: set[Unknown] = set()
    for value in machine.held_values():
        if isinstance(value, Unknown):
            held.add(value)
        elif isinstance(value, Compound) and value.kind in ("tuple", "managed", "finished"):
            held.update(unknowns_in(value))
    return held


def _call_notices(side: Side, old: Machine, new: Machine, call: ast.Call, only_deletes: bool) -> str:
    """Return a clause on how a call can tell which frames or variables are around it, if it can."""
    module = old.frame.code.module
    old_stack, new_stack = ([frame.code.name for frame in machine.frames] for machine in (old, new))
    has_moved = module.path != new.frame.code.module.path
    if reads_namespace(side.program, module, call):
        return f"`{ast.unparse(call.func)}()` can see the variables"
    lost = [name for name in old.frame.variables if name not in new.frame.variables and name[0] != "."]
    reader = None
    if has_moved or old_stack != new_stack:
        reader = frame_reader(side.program, module, call, has_moved=has_moved)
    elif lost:
        reader = calls_frame_reader(side.program, module, call)
    if lost and only_deletes and may_read_caller(side.program, module, call):
        return f"`{last_name(call.func)}` is not read, and may look at the variables of its caller"
    callee = side.program.resolve_expression(module, call.func) if len(old_stack) > len(new_stack) else None
    if callee and callee.is_external and not is_standard(callee.key):
        return f"`{callee.name}` is not read, and may count on the frame of the wrapper that is gone"
    if last_name(call.func) in _MARK_MESSAGES and _literals(call) != _literals(new.instruction.node):
        return "a message is no longer written in the call that marks it for translation"
    if reader:
        return f"{reader} reads the call stack"
    if special := next(filter(is_special, lost), None):
        return f"a tool may look for the variable `{special}`"
    for operand in old.operands:
        if isinstance(operand, Constant) and isinstance(operand.value, str):
            for name in _variables_in(operand.value, anywhere=only_deletes):
                if name in old.frame.variables and old.frame.variables[name] != new.frame.variables.get(name):
                    return f"a string names the variable `{name}`, and may be evaluated"
                if has_moved and name in module.bindings():
                    return f"a string names the global `{name}`, and may be evaluated"
    return ""


def _literals(call: ast.AST) -> list[str | None]:
    return [string_of(argument) for argument in getattr(call, "args", ())]


def _variables_in(text: str, *, anywhere: bool) -> list[str]:
    """Return the words of a string that a library may look up among its caller's variables."""
    return WORD.findall(text) if anywhere or _FORMULA.fullmatch(text) else _INTERPOLATED.findall(text)
