"""What the values of one side of a comparison mean in its program."""

import ast
from types import ModuleType

from sweeper.verifier.classes import (
    Member,
    definition_of,
    family,
    find_member,
    own_members,
    resolution_order,
    subclasses,
)
from sweeper.verifier.instructions import Code
from sweeper.verifier.lower_statements import lower_function
from sweeper.verifier.module import Module
from sweeper.verifier.program import Place, Program, Symbol, remembered
from sweeper.verifier.rebinding import global_rebinding, member_rebinding, replacement
from sweeper.verifier.stdlib import is_standard, standard_object
from sweeper.verifier.syntax import Function, is_immutable_literal, is_private
from sweeper.verifier.values import Compound, Constant, Fresh, Global, Method, Value, kind_of, literal_value


@remembered
def code_of(program: Program, module: Module, function: Function) -> Code:
    return lower_function(module, function)


class Side:
    def __init__(self, program: Program, receiver: Symbol | None) -> None:
        self.program = program
        self.receiver = receiver
        """The class on which the method is called, if it is one."""
        self.members_followed: set[str] = set()
        """The members of the receiver whose definitions the comparison has relied on."""
        self.obstacle = ""
        """Why the latest name could not be relied on, as a clause."""

    def symbols(self, read: Global) -> list[Symbol]:
        """Return what each part of a dotted name refers to."""
        found = [self.program.resolve(self.program.modules[read.path], read.names[0])]
        for name in read.names[1:]:
            found.append(self.program.attribute(found[-1], name))
        return found

    def symbol(self, value: Value) -> Symbol | None:
        kind = kind_of(value)
        if isinstance(kind, Method):
            return kind.function
        return self.symbols(kind)[-1] if isinstance(kind, Global) else None

    def is_stable(self, value: Value) -> bool:
        """Say whether a global gives the same thing whenever it is read, and through whichever module."""
        read = kind_of(value)
        if not isinstance(read, Global):
            return True
        symbols = self.symbols(read)
        owners = [Symbol.of_module(self.program.modules[read.path]), *symbols]
        if not all(map(self._is_stable_attribute, owners, read.names)):
            return False
        last = symbols[-1]
        if last.module is None or last.is_module or "." in last.name:
            return True
        # It may also be rebound in the module that defines it.
        return self._is_stable_attribute(Symbol.of_module(last.module), last.name)

    def is_module(self, value: Value) -> bool:
        """Say whether a value is a module, whose attributes can be read without running any code."""
        read, symbol = kind_of(value), self.symbol(value)
        if not isinstance(read, Global) or symbol is None:
            return False
        if symbol.is_module or is_standard(symbol.key):
            return symbol.is_module or isinstance(standard_object(symbol.key), ModuleType)
        return symbol.is_external and "." not in symbol.key

    def literal(self, value: Value) -> Value:
        """Return the literal that a global constant stands for, and any other value as it is."""
        symbol = self.symbol(value) if isinstance(kind_of(value), Global) else None
        if symbol and symbol.module and symbol.node and "." not in symbol.name:
            assigned = symbol.module.assigned_value(symbol.node)
            if assigned and is_immutable_literal(assigned) and self.is_stable(value):
                return literal_value(assigned)
        return value

    def constant_dict(self, value: Value) -> Value:
        """Return the items of a private dict of literals that is only ever unpacked, or else the value."""
        symbol = self.symbol(value)
        if not (symbol and symbol.module and symbol.node and is_private(symbol.name)):
            return value
        assigned = symbol.module.assigned_value(symbol.node)
        if not isinstance(assigned, ast.Dict) or not self.is_stable(value):
            return value
        parts = [part for pair in zip(assigned.keys, assigned.values, strict=True) for part in pair]
        literals = [part for part in parts if part and is_immutable_literal(part)]
        if literals != parts or not _is_only_unpacked(self.program, symbol):
            return value
        return Compound(Fresh("dict", symbol.key), tuple(map(literal_value, literals)))

    def canonical(self, value: Value) -> Value:
        """Return one value for all the spellings of a thing."""
        if not isinstance(value, Compound):
            return value
        if not isinstance(value.kind, Global):
            return Compound(value.kind, tuple(map(self.canonical, value.items)))
        literal = self.literal(value)
        if literal is value and self.is_stable(value):
            return Compound("symbol", (Constant.of(self.symbols(value.kind)[-1].key),))
        return literal

    def member(self, name: str, after_class: str | None = None) -> Member | None:
        """Return the member that `self.name` gives in every subclass. `after_class` is for `super().name`."""
        if self.receiver is None:
            return None
        found = set()
        for heir in [self.receiver, *subclasses(self.program, self.receiver)]:
            order = resolution_order(self.program, heir)
            keys = [owner.key for owner in order]
            if after_class is not None and after_class not in keys:
                return None
            found.add(find_member(order[keys.index(after_class) + 1 :] if after_class else order, name))
        if len(found) > 1:
            self.obstacle = f"a subclass of `{self.receiver.name}` may have another `{name}`"
            return None
        if any("__getattribute__" in own_members(related) for related in family(self.program, self.receiver)):
            self.obstacle = f"`{self.receiver.name}` has a `__getattribute__`"
            return None
        return found.pop() if self.is_fixed_member(self.receiver, name) else None

    def is_fixed_member(self, owner: Symbol, name: str) -> bool:
        return self._is_absent(member_rebinding(self.program, owner, name), name)

    def _is_stable_attribute(self, owner: Symbol, name: str) -> bool:
        """Say whether nothing may replace an attribute of a module or class, or else note why."""
        if owner.is_module and owner.module:
            return self._is_absent(global_rebinding(self.program, owner.module, name), name)
        if definition_of(owner):
            return len(own_members(owner).get(name, ())) == 1 and self.is_fixed_member(owner, name)
        found = standard_object(f"{owner.key}.{name}")
        if owner.is_module or callable(found) or isinstance(found, ModuleType) or name[0].isupper():
            stem = owner.key.removesuffix("/__init__.py:").replace("/", ".").rpartition(".")[2]
            return self._is_absent(replacement(self.program, owner, stem, name), name)
        self.obstacle = f"`{owner.name}.{name}` is a variable of a library"
        return False

    def _is_absent(self, rebinding: Place | None, name: str) -> bool:
        """Say whether nothing rebinds a name. If something does, note it as the obstacle."""
        if rebinding:
            self.obstacle = f"{rebinding} may replace `{name}`"
        return rebinding is None


@remembered
def _is_only_unpacked(program: Program, symbol: Symbol) -> bool:
    return all(map(_is_unpacked, program.references(symbol)))


def _is_unpacked(place: Place) -> bool:
    parent = place.module.parent(place.node)
    if isinstance(parent, ast.Dict):
        return any(
            key is None and value is place.node for key, value in zip(parent.keys, parent.values, strict=True)
        )
    return isinstance(parent, ast.keyword) and parent.arg is None
