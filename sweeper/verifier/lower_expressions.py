"""Turning expressions into instructions, in Python's order of evaluation."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass

from sweeper.verifier.cells import cell_variables
from sweeper.verifier.instructions import Code, Instruction, Label, Op, Unsupported
from sweeper.verifier.syntax import (
    Comprehension,
    Function,
    annotations,
    defaults,
    is_immutable_literal,
    mangled,
    parameters,
    walk,
)

Closure = Function | ast.Lambda | ast.GeneratorExp
_NEGATED = {ast.IsNot: "Is", ast.NotIn: "In"}


@dataclass(frozen=True)
class Variable:
    slot: str
    depth: int
    """How many functions lie around the one that owns it."""
    is_cell: bool


class ExpressionLowering(ABC):
    def __init__(self, code: Code, class_name: str, outer: Mapping[str, Variable], depth: int) -> None:
        self.code = code
        self.class_name = class_name
        self.variables = dict(outer)
        self.depth = depth
        self.handler: Label | None = None
        self.statement: ast.AST = code.node
        self._temporaries = 0

    @abstractmethod
    def lower_closure(self, node: Closure) -> Code: ...

    def emit(
        self,
        op: Op,
        node: ast.AST,
        name: str = "",
        detail: Hashable = None,
        operands: int = 0,
        target: Label | None = None,
    ) -> None:
        self.code.instructions.append(
            Instruction(op, name, detail, operands, target, self.handler, node, self.statement)
        )

    def effect(self, node: ast.AST, name: str, operands: int, detail: Hashable = None) -> None:
        self.emit(Op.EFFECT, node, name, detail, operands)

    def action(self, node: ast.AST, name: str, operands: int, detail: Hashable = None) -> None:
        """Emit an effect whose result is not used."""
        self.effect(node, name, operands, detail)
        self.emit(Op.POP, node)

    def jump(self, node: ast.AST, target: Label) -> None:
        self.emit(Op.JUMP, node, target=target)

    def place(self, label: Label) -> None:
        label.position = len(self.code.instructions)
        self.code.jump_targets.add(label.position)

    def keep(self, node: ast.AST) -> str:
        """Move the top of the stack to a new hidden variable, and return its name."""
        self._temporaries += 1
        slot = f".{self.depth}.{self._temporaries}"
        self.emit(Op.STORE, node, slot)
        return slot

    def take(self, node: ast.AST, slot: str) -> None:
        self.emit(Op.LOAD, node, slot)
        self.emit(Op.UNBIND, node, slot)

    def declare(self, scope: ast.AST, suffix: str = "") -> None:
        cells = cell_variables(self.code.module, scope)
        for name in self.code.module.bindings(scope):
            self.variables[name] = Variable(name + suffix, self.depth, name in cells)

    def load(self, node: ast.AST, name: str) -> None:
        """Emit the read of a name: a local, a cell or a global."""
        variable = self.variables.get(name)
        if variable is None and name == "__class__":
            self.effect(node, "defining class", 0, (self.code.module.path, self.class_name))
        elif variable is None:
            self.emit(Op.GLOBAL, node, mangled(name, self.class_name))
        elif variable.is_cell:
            self.effect(node, "read cell", 0, variable)
        else:
            if variable.depth < self.depth:
                self.code.captured.add(variable.slot)
            self.emit(Op.LOAD, node, variable.slot)

    def store(self, node: ast.AST, name: str) -> None:
        """Emit the write of the top of the stack to a name."""
        variable = self.variables.get(name)
        if variable is None:
            self.action(node, "write global", 1, (self.code.module.path, mangled(name, self.class_name)))
        elif variable.is_cell:
            self.action(node, "write cell", 1, variable)
        else:
            self.emit(Op.STORE, node, variable.slot)

    def assign(self, target: ast.expr) -> None:
        """Store the top of the stack in a target."""
        if isinstance(target, ast.Name):
            self.store(target, target.id)
        elif isinstance(target, ast.Attribute):
            self.value(target.value)
            self.action(target, "set attribute", 2, mangled(target.attr, self.class_name))
        elif isinstance(target, ast.Subscript):
            self.values([target.value, target.slice])
            self.action(target, "set item", 3)
        elif isinstance(target, ast.Tuple | ast.List):
            self.effect(target, "unpack", 1, tuple(isinstance(item, ast.Starred) for item in target.elts))
            for item in target.elts:
                self.assign(item.value if isinstance(item, ast.Starred) else item)
        else:
            raise Unsupported(f"it assigns to `{ast.unparse(target)}`")

    def values(self, nodes: Iterable[ast.expr | None]) -> None:
        for node in nodes:
            self.value(node)

    def value(self, node: ast.expr | None) -> None:
        """Emit what leaves an expression's value on the stack. No expression gives None."""
        match node:
            case None:
                self.emit(Op.CONSTANT, self.statement)
            case ast.Constant() | ast.UnaryOp() if is_immutable_literal(node):
                self.emit(Op.CONSTANT, node, detail=ast.literal_eval(node))
            case ast.Name():
                self.load(node, node.id)
            case ast.Attribute():
                self.value(node.value)
                self.effect(node, "attribute", 1, mangled(node.attr, self.class_name))
            case ast.Subscript():
                self.values([node.value, node.slice])
                self.effect(node, "item", 2)
            case ast.Slice():
                self.values([node.lower, node.upper, node.step])
                self.effect(node, "slice", 3)
            case ast.Call():
                self.call(node, "function")
            case ast.Await(value=ast.Call() as call) | ast.YieldFrom(value=ast.Call() as call):
                self.call(call, "coroutine" if isinstance(node, ast.Await) else "generator")
                self.effect(node, type(node).__name__.lower(), 1)
            case ast.Await() | ast.Yield() | ast.YieldFrom():
                self.value(node.value)
                self.effect(node, type(node).__name__.lower(), 1)
            case ast.BinOp():
                self.values([node.left, node.right])
                self.effect(node, "operator", 2, type(node.op).__name__)
            case ast.UnaryOp(op=ast.Not()):
                self._truth_value(node)
            case ast.UnaryOp():
                self.value(node.operand)
                self.effect(node, "operator", 1, type(node.op).__name__)
            case ast.Compare():
                self._comparison(node)
            case ast.BoolOp():
                self._short_circuit(node)
            case ast.IfExp():
                otherwise, end = Label(), Label()
                self.jump_unless(node.test, otherwise)
                self.value(node.body)
                self.jump(node, end)
                self.place(otherwise)
                self.value(node.orelse)
                self.place(end)
            case ast.NamedExpr():
                self.value(node.value)
                self.emit(Op.DUPLICATE, node)
                self.assign(node.target)
            case ast.Tuple() | ast.List() | ast.Set():
                self._sequence(node)
            case ast.Dict():
                for key, value in zip(node.keys, node.values, strict=True):
                    self.values([value] if key is None else [key, value])
                shape = tuple("**" if key is None else ":" for key in node.keys)
                self.effect(node, "dict", 2 * len(shape) - shape.count("**"), shape)
            case ast.JoinedStr():
                self.values(node.values)
                self.effect(node, "join", len(node.values))
            case ast.FormattedValue():
                self.values([node.value, node.format_spec])
                self.effect(node, "format", 2, node.conversion)
            case ast.Lambda() | ast.GeneratorExp():
                self.closure(node)
            case ast.ListComp() | ast.SetComp() | ast.DictComp():
                self._comprehension(node)
            case _:
                raise Unsupported(f"it holds `{ast.unparse(node)}`")

    def jump_unless(self, test: ast.expr, target: Label) -> None:
        self.value(test)
        self.emit(Op.BRANCH, test, "truth", operands=1, target=target)

    def call(self, node: ast.Call, mode: str) -> None:
        """Emit a call. See `Instruction.mode`."""
        if isinstance(node.func, ast.Name) and node.func.id == "super" and not node.args:
            self._implicit_super(node)
            return
        self.value(node.func)
        self.values(
            argument.value if isinstance(argument, ast.Starred) else argument for argument in node.args
        )
        self.values(keyword.value for keyword in node.keywords)
        shape = tuple("*" if isinstance(argument, ast.Starred) else "" for argument in node.args)
        shape += tuple(keyword.arg or "**" for keyword in node.keywords)
        self.effect(node, "call", 1 + len(shape), shape)
        self.code.instructions[-1].mode = mode

    def closure(self, node: Closure) -> None:
        """Emit the making of a nested function or a generator expression."""
        if isinstance(node, Function) and "from __future__ import annotations" not in self.code.module.text:
            names = [part for hint in annotations(node) for part in walk(hint) if isinstance(part, ast.Name)]
            if names:
                self.values(names)
                self.action(node, "read annotations", len(names))
        early = (
            [node.generators[0].iter] if isinstance(node, ast.GeneratorExp) else defaults(node.args).values()
        )
        self.values(early)
        if isinstance(node, ast.GeneratorExp):
            self.effect(node, "iterate", 1, bool(node.generators[0].is_async))
        inner = self.lower_closure(node)
        own = {variable.slot for variable in self.variables.values() if variable.depth == self.depth}
        self.code.captured |= inner.captured - own
        self.effect(node, "closure", len(early), (inner.kind, inner.name, _signature(node)))
        self.code.instructions[-1].inner = inner

    def next_item(self, node: ast.AST, iterator: str, end: Label) -> None:
        self.emit(Op.LOAD, node, iterator)
        self.emit(Op.BRANCH, node, "has next", operands=1, target=end)
        self.effect(node, "next", 0)

    def loops(self, node: Comprehension, iterator: str, container: str | None) -> None:
        """Emit a comprehension's loops over its first iterator. Without a container, items are yielded."""
        exits = []
        for number, loop in enumerate(node.generators):
            if number:
                self.value(loop.iter)
                self.effect(node, "iterate", 1, bool(loop.is_async))
                iterator = self.keep(node)
            start, end = Label(), Label()
            exits.append((start, end))
            self.place(start)
            self.next_item(loop.iter, iterator, end)
            self.assign(loop.target)
            for condition in loop.ifs:
                self.jump_unless(condition, start)
        parts = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        self.values(parts)
        if container:
            self.emit(Op.LOAD, node, container)
            self.action(node, "collect", len(parts) + 1)
        else:
            self.action(node, "yield", 1)
        for start, end in reversed(exits):
            self.jump(node, start)
            self.place(end)

    def _comprehension(self, node: ast.ListComp | ast.SetComp | ast.DictComp) -> None:
        """Emit a list, set or dict comprehension in place, with variables of its own."""
        self.value(node.generators[0].iter)
        self.effect(node, "iterate", 1, bool(node.generators[0].is_async))
        iterator = self.keep(node)
        self.effect(node, "start collecting", 0, type(node).__name__)
        container = self.keep(node)
        outer = dict(self.variables)
        self.declare(node, iterator)
        self.loops(node, iterator, container)
        for name in self.code.module.bindings(node):
            self.emit(Op.UNBIND, node, name + iterator)
        self.variables = outer
        self.take(node, container)

    def _implicit_super(self, node: ast.Call) -> None:
        module = self.code.module
        scope, owner = next(module.scopes_around(node)), module.class_of(node)
        if not (isinstance(scope, Function) and owner and parameters(scope.args)):
            raise Unsupported("it calls `super()` outside a method")
        self.load(node, parameters(scope.args)[0].arg)
        self.effect(node, "super", 1, f"{module.path}:{module.qualified_name(owner)}")

    def _sequence(self, node: ast.Tuple | ast.List | ast.Set) -> None:
        for item in node.elts:
            self.value(item.value if isinstance(item, ast.Starred) else item)
            if isinstance(item, ast.Starred):
                self.effect(item, "spread", 1)
        shape = tuple("*" if isinstance(item, ast.Starred) else "" for item in node.elts)
        if isinstance(node, ast.Tuple) and not any(shape):
            self.emit(Op.TUPLE, node, operands=len(shape))
        else:
            self.effect(node, type(node).__name__.lower(), len(shape), shape)

    def _truth_value(self, node: ast.UnaryOp) -> None:
        self.value(node.operand)
        self._as_boolean(node, "truth", 1, negated=True)

    def _as_boolean(self, node: ast.AST, name: str, operands: int, *, negated: bool) -> None:
        """Emit a test whose answer is left on the stack as True or False."""
        otherwise, end = Label(), Label()
        self.emit(Op.BRANCH, node, name, operands=operands, target=otherwise)
        self.emit(Op.CONSTANT, node, detail=not negated)
        self.jump(node, end)
        self.place(otherwise)
        self.emit(Op.CONSTANT, node, detail=negated)
        self.place(end)

    def _comparison(self, node: ast.Compare) -> None:
        end = Label()
        self.value(node.left)
        for number, (operator, right) in enumerate(zip(node.ops, node.comparators, strict=True), 1):
            self.value(right)
            middle = ""
            if number < len(node.ops):
                self.emit(Op.DUPLICATE, node)
                middle = self.keep(node)
            name = _NEGATED.get(type(operator), type(operator).__name__)
            if name in ("Is", "In"):
                self._as_boolean(node, name.lower(), 2, negated=type(operator) in _NEGATED)
            else:
                self.effect(node, "operator", 2, name)
            if middle:
                self.emit(Op.DUPLICATE, node)
                self.emit(Op.BRANCH, node, "truth", operands=1, target=end)
                self.emit(Op.POP, node)
                self.take(node, middle)
        if len(node.ops) > 1:
            self.place(end)

    def _short_circuit(self, node: ast.BoolOp) -> None:
        end = Label()
        for operand in node.values[:-1]:
            go_on = Label()
            self.value(operand)
            self.emit(Op.DUPLICATE, operand)
            is_and = isinstance(node.op, ast.And)
            self.emit(Op.BRANCH, operand, "truth", operands=1, target=end if is_and else go_on)
            if not is_and:
                self.jump(operand, end)
                self.place(go_on)
            self.emit(Op.POP, operand)
        self.value(node.values[-1])
        self.place(end)


def _signature(node: Closure) -> Hashable:
    """Return what callers and decorators of a closure can see of its header, but for its defaults' values."""
    if isinstance(node, ast.GeneratorExp):
        return None
    arguments = node.args
    groups = (
        arguments.posonlyargs,
        arguments.args,
        arguments.kwonlyargs,
        [arguments.vararg],
        [arguments.kwarg],
    )
    header = tuple(tuple(ast.dump(parameter) for parameter in group if parameter) for group in groups)
    docstring = None if isinstance(node, ast.Lambda) else ast.get_docstring(node)
    returns = ast.dump(node.returns) if isinstance(node, Function) and node.returns else None
    return header, tuple(defaults(arguments)), docstring, returns
