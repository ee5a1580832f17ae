"""What is known of a value while two functions are followed side by side."""

import ast
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count

from sweeper.verifier.instructions import Code
from sweeper.verifier.program import Place, Symbol

_numbers = count()


@dataclass(frozen=True, slots=True)
class Constant:
    value: object = field(compare=False)
    text: str
    """Its `repr`, which tells 1 from 1.0 and from True."""

    @classmethod
    def of(cls, value: object) -> "Constant":
        is_long_number = type(value) is int and value.bit_length() > 64
        return cls(value, format(value, "#x") if is_long_number else repr(value))


@dataclass(frozen=True, slots=True)
class Unknown:
    """An argument or the result of an effect. On both sides, the same one stands for the same object."""

    number: int = field(default_factory=_numbers.__next__)
    may_be_unbound: bool = field(default=False, compare=False)
    is_container: bool = field(default=False, compare=False)
    """Whether the function itself made it, as a list, set or dict."""
    makers: frozenset[Place] = field(default=frozenset(), compare=False)
    """The calls that may have made it, or what it holds."""


@dataclass(frozen=True, slots=True)
class Compound:
    """A value with known parts. Its kind is one of the classes below, or a plain word such as `tuple`."""

    kind: Hashable
    items: tuple["Value", ...] = ()


Value = Constant | Unknown | Compound


@dataclass(frozen=True)
class Global:
    """A global name, and attributes taken from it. Its one item stands for the moment when it was read."""

    path: str
    names: tuple[str, ...]


@dataclass(frozen=True)
class Method:
    """A function found in a class. Its item, if it has one, is bound as the first argument."""

    function: Symbol


@dataclass(frozen=True)
class Super:
    """What `super()` gives in a class. Its one item is the receiver."""

    class_key: str


@dataclass(frozen=True)
class Closure:
    """A nested function that nothing has seen yet. Its items are its defaults, then what it captured."""

    code: Code


@dataclass(frozen=True)
class Fresh:
    """A list, set or dict that nothing has seen yet, so that it does not matter when it was made."""

    type_name: str
    made_at: Hashable


UNBOUND = Compound("unbound")
INSTANCE = Compound("the instance")
CLASS = Compound("the class")
NONE = Constant.of(None)


def literal_value(node: ast.expr) -> Value:
    if isinstance(node, ast.Tuple):
        return Compound("tuple", tuple(map(literal_value, node.elts)))
    return Constant.of(ast.literal_eval(node))


def kind_of(value: Value) -> Hashable:
    return value.kind if isinstance(value, Compound) else None


def unknowns_in(value: Value) -> Iterator[Unknown]:
    if isinstance(value, Unknown):
        yield value
    elif isinstance(value, Compound):
        for item in value.items:
            yield from unknowns_in(item)


def makers_of(values: Iterable[Value]) -> frozenset[Place]:
    return frozenset().union(*(part.makers for value in values for part in unknowns_in(value)))


def replaced(value: Value, old: Value, new: Value) -> Value:
    if value == old:
        return new
    if isinstance(value, Compound) and value.items:
        return Compound(value.kind, tuple(replaced(item, old, new) for item in value.items))
    return value


class Merger:
    """Merges what two paths to the same point know, keeping what is true on both.

    Two variables stay equal if they were equal on each path, whichever side of the change they are on.
    """

    def __init__(self) -> None:
        self.has_lost_knowledge = False
        """Whether the result says less than the first path did."""
        self._merged: dict[tuple[Value, Value], Unknown] = {}
        self._partners: dict[Unknown, Value] = {}

    def merge(self, old: Value, new: Value, canonical: Callable[[Value], Value]) -> Value:
        """`canonical` gives equal values for the spellings of one thing, such as a constant and its name."""
        if old is new and type(old) is Unknown:
            self.has_lost_knowledge |= self._partners.setdefault(old, old) != old
            return old
        if type(old) is Constant and old == new:
            return old
        is_alike = isinstance(old, Compound) and isinstance(new, Compound) and old.kind == new.kind
        if (
            is_alike
            and isinstance(old, Compound)
            and isinstance(new, Compound)
            and len(old.items) == len(new.items)
        ):
            pairs = zip(old.items, new.items, strict=True)
            return Compound(old.kind, tuple(self.merge(first, second, canonical) for first, second in pairs))
        key = canonical(old), canonical(new)
        if key not in self._merged:
            parts = [*unknowns_in(old), *unknowns_in(new)]
            self._merged[key] = Unknown(
                may_be_unbound=UNBOUND in (old, new) or any(part.may_be_unbound for part in parts),
                makers=makers_of([old, new]),
            )
        merged = self._merged[key]
        self.has_lost_knowledge |= not (
            isinstance(old, Unknown)
            and self._partners.setdefault(old, key[1]) == key[1]
            and old.may_be_unbound == merged.may_be_unbound
            and old.makers == merged.makers
            and not old.is_container
        )
        return merged
