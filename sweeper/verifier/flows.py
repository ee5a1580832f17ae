"""Following a class, an instance, a module or a function to the code that may look inside it."""

import ast
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from typing import NamedTuple

from sweeper.verifier.classes import definition_of, find_member, is_unread, resolution_order
from sweeper.verifier.escapes import escapes
from sweeper.verifier.module import Module
from sweeper.verifier.program import Place, Program, Symbol
from sweeper.verifier.stdlib import is_standard
from sweeper.verifier.syntax import Function, defaults, last_name, may_spell, parameters, string_pattern

_MOST_STEPS = 4000
_MOST_FILES = 15
_MOST_NAMESAKES = 6
_OWN_LISTERS = frozenset({"builtins.vars", "inspect.classify_class_attrs"})
_ALL_LISTERS = frozenset(
    "builtins.dir dataclasses.fields inspect.getmembers inspect.getmembers_static"
    " typing.get_type_hints".split()
)
_LOOKUPS = frozenset({"builtins.getattr", "builtins.hasattr", "builtins.delattr", "inspect.getattr_static"})
_BLIND = frozenset("bool callable format hash id isinstance issubclass len print repr str super".split())
"""Builtins that neither look at the members of their argument nor keep it."""
_WRAPPERS = frozenset(
    "builtins.classmethod builtins.next builtins.property builtins.staticmethod copy.copy copy.deepcopy"
    " functools.partial functools.update_wrapper typing.cast weakref.proxy weakref.ref".split()
)
"""Functions whose result stands for their argument."""
_COLLECTORS = frozenset("dict enumerate filter frozenset iter list reversed set sorted tuple zip".split())
_ADDERS = frozenset("add append appendleft extend insert put setdefault update".split())
_SEARCHES = frozenset("count discard format get index join pop remove".split())
"""Methods of containers and strings that do not keep their argument."""
_TAKERS = frozenset("copy get items keys pop popitem popleft setdefault values".split())
"""Methods that give out what a container holds."""
_PASSED_ATTRIBUTE = r"[(,] ?(?!self\.<name>)[\w.]+\.<name>[,)]"
_SOURCE_ATTRIBUTES = frozenset({"__code__", "__closure__", "__globals__"})
_PASSING = ast.IfExp | ast.BoolOp | ast.Await | ast.Starred
_HOLDING = (
    ast.Tuple | ast.List | ast.Set | ast.Dict | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
)


class Thing(Enum):
    """What is being followed."""

    CLASS = auto()
    INSTANCE = auto()
    MODULE = auto()
    FUNCTION = auto()


class Look(Enum):
    """How code looks inside a thing. The values are the words that a doubt uses."""

    OWN_NAMES = "lists the names of"
    """As `vars` does: what is inherited does not show."""
    ALL_NAMES = "lists the members of"
    LOOKUP = "looks up a computed name in"
    STORE = "sets a computed name in"
    BASES = "reads the bases or subclasses of"
    SOURCE = "reads the source or signature of"
    SUBCLASS = "makes a class with computed bases from"
    STANDARD = "passes to the standard library"
    UNREAD = "lets code that was not read have"
    LOST = "hands on, further than can be followed,"


class Observer(NamedTuple):
    place: Place
    look: Look
    thing: Thing
    detail: str = ""
    """The glob of a lookup, or the standard function that is called."""

    def may_find(self, name: str) -> bool:
        return self.look not in (Look.LOOKUP, Look.OWN_NAMES, Look.STORE) or may_spell(self.detail, name)

    def describe(self, what: str) -> str:
        if self.thing is Thing.INSTANCE:
            what = f"an instance of {what}"
        return f"{self.place} {self.look.value} {what}"


class _Flow(NamedTuple):
    """An expression that may give the thing."""

    module: Module
    node: ast.AST
    thing: Thing
    is_held: bool = False
    """Whether the expression is a container of the thing, and not the thing itself."""


def observers(
    program: Program, starts: Iterable[tuple[Place, Thing]], *, far: bool = True
) -> Iterator[Observer]:
    """Yield the places that may look inside the things which these expressions give.

    Without `far`, an instance is followed through arguments and local variables only.
    """
    return _Tracker(program, far).follow(_Flow(place.module, place.node, thing) for place, thing in starts)


def parameter_reads(module: Module, function: Function, position: int = 0) -> list[Place]:
    """Return where a function reads the parameter at this position."""
    names = [parameter.arg for parameter in parameters(function.args)[position : position + 1]]
    return [Place(module, node) for name in names for node in module.reads(name, function)]


def name_pattern(module: Module, node: ast.AST) -> str:
    """Return a glob for a computed name, looking through a variable that is assigned once."""
    if isinstance(node, ast.Name):
        bindings = module.bindings(module.scopes_of(node)[0]).get(node.id, [])
        value = module.assigned_value(bindings[0]) if len(bindings) == 1 else None
        return string_pattern(value) if value else "*"
    return string_pattern(node)


class _Tracker:
    def __init__(self, program: Program, far: bool) -> None:
        self._far = far
        self._lost: _Flow | None = None
        self._program = program
        self._seen: set[_Flow] = set()
        self._waiting: list[_Flow] = []

    def follow(self, starts: Iterable[_Flow]) -> Iterator[Observer]:
        """Yield each observer that these expressions lead to, or where the trail grows too long."""
        files: set[Module] = set()
        for start in starts:
            self._add(start)
            while self._waiting:
                flow = self._waiting.pop()
                files.add(flow.module)
                if len(self._seen) > _MOST_STEPS or len(files) > _MOST_FILES:
                    yield _observer(flow, Look.LOST)
                    return
                if observer := self._step(flow):
                    yield observer
                if self._lost:
                    yield _observer(self._lost, Look.LOST)
                    return

    def _add(self, flow: _Flow) -> None:
        if flow not in self._seen:
            self._seen.add(flow)
            self._waiting.append(flow)

    def _go(
        self, flow: _Flow, node: ast.AST, *, thing: Thing | None = None, held: bool | None = None
    ) -> None:
        """Go on at another expression of the same file."""
        self._add(_Flow(flow.module, node, thing or flow.thing, flow.is_held if held is None else held))

    def _step(self, flow: _Flow) -> Observer | None:
        """Queue where the code around an expression sends it, and return that code if it looks inside."""
        module, node = flow.module, flow.node
        parent = module.parent(node)
        if self._far and flow.thing in (Thing.CLASS, Thing.INSTANCE) and escapes(self._program, module, node):
            is_joined = flow.is_held and isinstance(parent, ast.BinOp | ast.AugAssign)
            if not is_joined:
                return _observer(flow, Look.UNREAD)
        match parent:
            case ast.Attribute():
                return self._attribute(flow, parent)
            case ast.Call() if parent.func is node:
                if flow.thing is Thing.CLASS and not flow.is_held:
                    self._go(flow, parent, thing=Thing.INSTANCE)
            case ast.Call():
                return self._argument(flow, parent)
            case ast.keyword() if isinstance(call := module.parent(parent), ast.Call):
                return self._argument(flow, call)
            case ast.Assign() | ast.AnnAssign() | ast.AugAssign() | ast.NamedExpr() if parent.value is node:
                for target in parent.targets if isinstance(parent, ast.Assign) else [parent.target]:
                    self._store(flow, target)
                if isinstance(parent, ast.NamedExpr):
                    self._go(flow, parent)
            case ast.For() | ast.AsyncFor() | ast.comprehension() if parent.iter is node and flow.is_held:
                self._store_items(flow, parent.target)
            case ast.withitem() if parent.optional_vars:
                self._store(flow, parent.optional_vars)
            case ast.Subscript() if parent.value is node and flow.is_held:
                self._take_items(flow, parent)
            case ast.Return() | ast.Yield() | ast.YieldFrom():
                self._returned(flow._replace(is_held=flow.is_held or isinstance(parent, ast.Yield)))
            case ast.Raise() if flow.thing in (Thing.CLASS, Thing.INSTANCE):
                # Any caller may catch it.
                return _observer(flow._replace(thing=Thing.INSTANCE), Look.UNREAD)
            case ast.ClassDef() if node in parent.bases:
                base = self._program.resolve_expression(module, node)
                return None if base and definition_of(base) else _observer(flow, Look.SUBCLASS)
            case ast.arguments() if isinstance(function := module.parent(parent), Function):
                names = [name for name, default in defaults(parent).items() if default is node]
                self._reach(
                    flow, [Place(module, read) for name in names for read in module.reads(name, function)]
                )
            case ast.Lambda():
                self._go(flow, parent, held=False)
            case ast.BinOp() if flow.is_held:
                self._go(flow, parent)
            case _ if isinstance(parent, _PASSING):
                self._go(flow, parent)
            case _ if isinstance(parent, _HOLDING):
                self._go(flow, parent, held=True)
        return None

    def _attribute(self, flow: _Flow, attribute: ast.Attribute) -> Observer | None:
        """Follow an expression from which an attribute is taken."""
        name, is_called = attribute.attr, flow.module.is_called(attribute)
        if flow.is_held:
            if name in _TAKERS and is_called:
                self._take_items(flow, flow.module.parent(attribute))
        elif name == "__class__":
            self._go(flow, attribute, thing=Thing.CLASS)
        elif name in ("__dict__", "__annotations__"):
            return _namespace_observer(flow, attribute)
        elif name in ("__bases__", "__base__", "__mro__", "mro", "__subclasses__"):
            self._go(flow, flow.module.parent(attribute) if is_called else attribute, held=True)
            return _observer(flow, Look.BASES)
        elif name in _SOURCE_ATTRIBUTES:
            return _observer(flow, Look.SOURCE)
        elif name in ("__getattribute__", "__dir__") or _sets_hook(attribute):
            return _observer(flow, Look.ALL_NAMES)
        elif (
            is_called
            and flow.thing is Thing.CLASS
            and not name.startswith("__")
            and last_name(flow.node) != "cls"
        ):
            # A method that is called on a class may give a new instance.
            self._go(flow, flow.module.parent(attribute), thing=Thing.INSTANCE)
        elif not is_called and isinstance(user := flow.module.parent(attribute), ast.Call | ast.keyword):
            return self._member_as_argument(flow, attribute, user)
        return None

    def _member_as_argument(self, flow: _Flow, member: ast.Attribute, user: ast.AST) -> Observer | None:
        """Follow a method that is handed on: a bound one carries its instance, and any one its signature."""
        callee = self._program.key_of(flow.module, user.func) if isinstance(user, ast.Call) else ""
        if callee.startswith(("inspect.", "typing.get_type_hints")):
            return _observer(flow, Look.SOURCE)
        call = user if isinstance(user, ast.Call) else flow.module.parent(user)
        receiver = self._program.resolve_expression(flow.module, getattr(call, "func", call))
        is_library = receiver is not None and receiver.is_external and not is_standard(receiver.key)
        if is_library and self._far and self._program.search(member.attr, hint=r"def <name>\("):
            return _observer(flow, Look.UNREAD)
        return None

    def _take_items(self, flow: _Flow, node: ast.AST) -> None:
        """Go on at what is taken from a container: the thing, or an inner container of it."""
        self._go(flow, node, held=False)
        self._go(flow, node, held=True)

    def _store_items(self, flow: _Flow, target: ast.expr) -> None:
        self._store(flow._replace(is_held=False), target)
        self._store(flow, target)

    def _store(self, flow: _Flow, target: ast.AST) -> None:
        """Go on at the reads of an assignment's target."""
        module = flow.module
        if isinstance(target, ast.Tuple | ast.List) and flow.is_held:
            for item in target.elts:
                self._store_items(flow, item)
        elif isinstance(target, ast.Subscript | ast.Starred):
            self._store(flow._replace(is_held=True), target.value)
        elif isinstance(target, ast.Attribute):
            self._reach_attribute(flow, target.attr)
            symbol = self._program.resolve_expression(module, target)
            if symbol and symbol.module and isinstance(symbol.node, ast.Name):
                self._store(flow._replace(module=symbol.module), symbol.node)
        elif isinstance(target, ast.Name):
            scope = module.scopes_of(target)[0]
            if isinstance(scope, ast.ClassDef):
                self._reach_attribute(flow, target.id)
            places = [Place(module, node) for node in module.reads(target.id, scope)]
            if scope is module.tree:
                places += self._references(flow, self._program.resolve(module, target.id), _handed_on(flow))
            self._reach(flow, places)

    def _references(self, flow: _Flow, symbol: Symbol, hint: str) -> list[Place]:
        """Return the uses of a global. If too many files may have one, the trail is lost instead."""
        if not self._goes_far(flow):
            return []
        if len(self._program.search(symbol.name, hint=hint)) > 2 * _MOST_FILES:
            self._lost = flow
            return []
        return list(self._program.references(symbol, hint=hint))

    def _goes_far(self, flow: _Flow) -> bool:
        return self._far or flow.thing is not Thing.INSTANCE

    def _reach(self, flow: _Flow, places: Iterable[Place]) -> None:
        for place in places:
            self._add(_Flow(place.module, place.node, flow.thing, flow.is_held))

    def _attributes_named(self, flow: _Flow, name: str) -> Iterator[Place]:
        """Yield the reads of an attribute of the class at hand, in its file and in those that name it."""
        if not self._goes_far(flow):
            return
        owner = flow.module.class_of(flow.node)
        others = self._program.search(name, owner.name, hint=_handed_on(flow, r"\.")) if owner else []
        passing = self._program.search(name, hint=_PASSED_ATTRIBUTE) if owner else []
        # A name that many files pass on is mostly some other object's.
        others += passing if len(passing) <= _MOST_NAMESAKES else []
        for module in dict.fromkeys([flow.module, *others[:_MOST_FILES]]):
            for node in module.occurrences(name):
                if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
                    yield Place(module, node)

    def _reach_attribute(self, flow: _Flow, name: str) -> None:
        self._reach(flow, self._attributes_named(flow, name))

    def _returned(self, flow: _Flow) -> None:
        """Go on at the calls of the function that returns or yields an expression."""
        module = flow.module
        function = module.function_of(flow.node)
        if function is None:
            return
        scope = next(module.scopes_around(function))
        if isinstance(scope, ast.ClassDef):
            uses = list(self._attributes_named(flow, function.name))
        elif scope is module.tree:
            uses = self._references(flow, Symbol.of(module, function), r"<name>\(")
        else:
            uses = [Place(module, node) for node in module.reads(function.name, scope)]
        is_property = any("property" in last_name(decorator) for decorator in function.decorator_list)
        for use in uses:
            if use.module.is_called(use.node):
                self._reach(flow, [Place(use.module, use.module.parent(use.node))])
            elif is_property:
                self._reach(flow, [use])

    def _argument(self, flow: _Flow, call: ast.Call) -> Observer | None:
        """Follow an expression that is an argument of a call."""
        module, name = flow.module, last_name(call.func)
        if name in ("setattr", "object") and call.args[1:] and call.args[0] is flow.node and not flow.is_held:
            return _observer(flow, Look.STORE, name_pattern(module, call.args[1]))
        symbol = self._program.resolve_expression(module, call.func)
        if symbol and symbol.is_external:
            if is_standard(symbol.key):
                return self._standard_call(flow, call, symbol.key)
            return _observer(flow, Look.UNREAD)
        if symbol and definition_of(symbol):
            return self._constructor_call(flow, call, symbol)
        if symbol and symbol.module and isinstance(symbol.node, Function):
            self._enter(flow, call, symbol.module, symbol.node)
            return None
        if isinstance(call.func, ast.Attribute):
            return self._method_call(flow, call, call.func)
        return None if name == "cls" and flow.is_held else _observer(flow, Look.UNREAD)

    def _constructor_call(self, flow: _Flow, call: ast.Call, callee: Symbol) -> Observer | None:
        """Follow an argument into a class's `__new__` and `__init__`."""
        for constructor in ("__new__", "__init__"):
            member = find_member(resolution_order(self._program, callee), constructor)
            if member is None:
                continue
            if is_unread(member.owner):
                return _observer(flow, Look.UNREAD)
            for node in member.nodes:
                if member.owner.module and isinstance(node, Function):
                    self._enter(flow, call, member.owner.module, node)
        return None

    def _method_call(self, flow: _Flow, call: ast.Call, callee: ast.Attribute) -> Observer | None:
        """Follow an argument into the method of `self`, or else into every method of that name."""
        module, name = flow.module, callee.attr
        owner = module.class_of(call)
        is_super = isinstance(callee.value, ast.Call) and last_name(callee.value.func) == "super"
        if owner and (is_super or last_name(callee.value) in ("self", "cls")):
            order = resolution_order(self._program, Symbol.of(module, owner))
            member = find_member(order[1:] if is_super else order, name)
            if member and not member.nodes:
                if is_unread(member.owner):
                    return _observer(flow, Look.UNREAD)
                return _observer(flow, Look.STANDARD, member.owner.key)
            if member and member.owner.module and isinstance(member.nodes[-1], Function):
                self._enter(flow, call, member.owner.module, member.nodes[-1])
                return None
        if name in _ADDERS:
            self._store(flow._replace(is_held=True), callee.value)
            return None
        if name in _SEARCHES:
            return None
        modules = self._program.search(name, hint=r"def <name>\(")
        if not modules or len(modules) > _MOST_NAMESAKES:
            return _observer(flow, Look.LOST if modules else Look.UNREAD)
        for other in modules:
            for node in other.occurrences(name):
                if isinstance(node, Function):
                    self._enter(flow, call, other, node)
        return None

    def _standard_call(self, flow: _Flow, call: ast.Call, key: str) -> Observer | None:
        """Follow an argument of the standard function whose dotted name is `key`."""
        name = key.removeprefix("builtins.")
        is_first = bool(call.args) and call.args[0] is flow.node
        if (name == "type" and len(call.args) == 3) or key == "types.new_class":
            return _observer(flow, Look.SUBCLASS) if flow.thing is Thing.CLASS and not is_first else None
        if name in _COLLECTORS or key in _WRAPPERS:
            self._go(flow, call)
            if name == "next":
                self._take_items(flow, call)
        elif flow.is_held or name in _BLIND:
            pass
        elif key in _OWN_LISTERS:
            return _namespace_observer(flow, call)
        elif key in _ALL_LISTERS:
            return _observer(flow, Look.ALL_NAMES)
        elif key in _LOOKUPS:
            if is_first and len(call.args) > 1:
                return _observer(flow, Look.LOOKUP, name_pattern(flow.module, call.args[1]))
        elif name == "type":
            self._go(flow, call, thing=Thing.CLASS)
        elif key in ("inspect.getmro", "inspect.getclasstree"):
            self._go(flow, call, held=True)
            return _observer(flow, Look.BASES)
        elif key.startswith(("inspect.get", "inspect.signature", "dis.", "marshal.")):
            return _observer(flow, Look.SOURCE)
        else:
            return _observer(flow, Look.STANDARD, key)
        return None

    def _enter(self, flow: _Flow, call: ast.Call, module: Module, function: Function) -> None:
        """Follow an argument into the parameters that it may fill, or else into `*args` and `**kwargs`."""
        header, parent = function.args, flow.module.parent(flow.node)
        positional = [*header.posonlyargs, *header.args]
        is_spread = isinstance(flow.node, ast.Starred)
        if isinstance(parent, ast.keyword):
            filled = [parameter for parameter in parameters(header) if parent.arg in (parameter.arg, None)]
            is_spread |= parent.arg is None
        elif any(isinstance(argument, ast.Starred) for argument in call.args):
            filled = positional
        else:
            position = next(index for index, argument in enumerate(call.args) if argument is flow.node)
            if _is_bound_call(call, module, function):
                position += 1
            filled = positional[position : position + 1]
        for parameter in filled or filter(None, (header.vararg, header.kwarg)):
            reads = [Place(module, node) for node in module.reads(parameter.arg, function)]
            self._reach(flow._replace(is_held=flow.is_held or not filled), reads)
            if is_spread:
                self._reach(flow._replace(is_held=False), reads)


def _is_bound_call(call: ast.Call, module: Module, function: Function) -> bool:
    """Say whether a call fills the first parameter by itself, with `self` or `cls`."""
    if not isinstance(module.parent(function), ast.ClassDef):
        return False
    if function.decorator_list:
        return "staticmethod" not in map(last_name, function.decorator_list)
    is_on_class = isinstance(call.func, ast.Attribute) and last_name(call.func.value)[:1].isupper()
    return not is_on_class


def _handed_on(flow: _Flow, prefix: str = "") -> str:
    """Return a hint for lines that do more with a name than import it or take a plain attribute of it."""
    use = rf"^(?!\s*(from|import) ).*{prefix}<name>"
    return use if flow.is_held or flow.thing is Thing.CLASS else rf"{use}(?!\._?[a-zA-Z])"


def _sets_hook(attribute: ast.Attribute) -> bool:
    return isinstance(attribute.ctx, ast.Store) and attribute.attr.endswith("attr__")


def _observer(flow: _Flow, look: Look, detail: str = "") -> Observer:
    return Observer(Place(flow.module, flow.node), look, flow.thing, detail)


def _namespace_observer(flow: _Flow, namespace: ast.AST) -> Observer:
    place = Place(flow.module, namespace)
    if pattern := key_pattern(flow.module, namespace):
        return Observer(place, Look.OWN_NAMES, flow.thing, pattern)
    return Observer(place, Look.STORE, flow.thing, "*")


def key_pattern(module: Module, mapping: ast.AST) -> str:
    """Return a glob for the keys that an expression reads from a namespace. It is empty if it only writes."""
    parent = module.parent(mapping)
    if isinstance(parent, ast.Subscript) and parent.value is mapping:
        return "" if isinstance(parent.ctx, ast.Store) else name_pattern(module, parent.slice)
    if (
        isinstance(parent, ast.Compare)
        and parent.left is not mapping
        and isinstance(parent.ops[0], ast.In | ast.NotIn)
    ):
        return name_pattern(module, parent.left)
    match parent:
        case ast.Call(func=setter, args=[first, key, _]) if (
            first is mapping and last_name(setter) == "setitem"
        ):
            return name_pattern(module, key)
    call = module.parent(parent)
    if isinstance(parent, ast.Attribute) and isinstance(call, ast.Call):
        if parent.attr in ("get", "pop") and call.args:
            return name_pattern(module, call.args[0])
        if parent.attr == "update":
            return ""
    return "*"
