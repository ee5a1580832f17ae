"""Class hierarchies: bases, subclasses, and where a member is found."""

import abc
import ast
import typing
from collections.abc import Iterator
from dataclasses import dataclass

from sweeper.verifier.module import Module
from sweeper.verifier.program import Place, Program, Symbol, remembered
from sweeper.verifier.stdlib import standard_object
from sweeper.verifier.syntax import mangled

OBJECT = Symbol("builtins.object")
_MAY_BE_BASE = r"class .*<name>|^\s+([\w.]+, )*[\w.]*<name>(\[.*\])?(, [\w.=]+)*,?(\):)?\s*(#.*)?$"
"""Finds a name in a `class` line, or in a line that may continue a list of bases."""
_MOST_SUBCLASSES = 150
_PLAIN_CLASS_DECORATORS = ("typing.final", "typing_extensions.final")


class TooManyClasses(Exception):
    pass


@dataclass(frozen=True)
class Member:
    """Where the lookup of a name along a method resolution order ends."""

    owner: Symbol
    nodes: tuple[ast.AST, ...] = ()
    """Its bindings in the owner's body. Empty if the owner is outside the repository."""


def standard_class(symbol: Symbol) -> type | None:
    found = standard_object(symbol.key) if symbol.is_external else None
    found = typing.get_origin(found) or found
    return found if isinstance(found, type) else None


def is_unread(symbol: Symbol) -> bool:
    """Say whether nothing is known of a class's members."""
    return not isinstance(symbol.node, ast.ClassDef) and standard_class(symbol) is None


def definition_of(symbol: Symbol) -> tuple[Module, ast.ClassDef] | None:
    return (symbol.module, symbol.node) if symbol.module and isinstance(symbol.node, ast.ClassDef) else None


def same_class(program: Program, symbol: Symbol) -> Symbol:
    """Return a class as another program has it. It has no node if that program lacks it."""
    module = program.modules.get(symbol.module.path) if symbol.module else None
    if module is None or module is symbol.module:
        return symbol if module else Symbol(symbol.key)
    nodes = (
        node for node in module.occurrences(symbol.name.rpartition(".")[2]) if isinstance(node, ast.ClassDef)
    )
    return next((found for node in nodes if (found := Symbol.of(module, node)) == symbol), Symbol(symbol.key))


def bases(program: Program, symbol: Symbol) -> list[Symbol]:
    """Return a class's direct bases. One that cannot be resolved becomes an unread class."""
    if real := standard_class(symbol):
        return [_symbol_of(base) for base in real.__bases__]
    if not (definition := definition_of(symbol)):
        return [OBJECT]
    module, node = definition
    found = []
    for base in node.bases:
        resolved = program.resolve_expression(module, base.value if isinstance(base, ast.Subscript) else base)
        if resolved is None or resolved == symbol:
            # The space keeps this key apart from that of a definition which is spelled the same.
            resolved = Symbol(f"{module.path}:{ast.unparse(base)} ")
        real = standard_class(resolved)
        found.append(_symbol_of(real) if real else resolved)
    return found or [OBJECT]


def _symbol_of(real: type) -> Symbol:
    return Symbol(f"{real.__module__}.{real.__qualname__}")


def resolution_order(program: Program, symbol: Symbol) -> list[Symbol]:
    """Return a class and its ancestors in the order in which Python searches them."""
    # One file may hold two classes of one name, so the node is part of what is remembered.
    return [OBJECT] if symbol == OBJECT else _resolution_order(program, symbol, symbol.node)


@remembered
def _resolution_order(program: Program, symbol: Symbol, _node: ast.AST | None) -> list[Symbol]:
    direct = bases(program, symbol)
    return [symbol, *_merged([*(resolution_order(program, base) for base in direct), direct])]


def _merged(orders: list[list[Symbol]]) -> Iterator[Symbol]:
    """Yield the C3 linearization of these orders."""
    while orders := [order for order in orders if order]:
        heads = [order[0] for order in orders]
        free = (head for head in heads if not any(head in order[1:] for order in orders))
        # Where Python would refuse the order, a base that cannot be read stands in for it.
        chosen = next(free, None)
        if chosen is None:
            yield Symbol(":an inconsistent order of bases")
            return
        yield chosen
        orders = [order[1:] if order[0] == chosen else order for order in orders]


def own_members(symbol: Symbol) -> dict[str, list[ast.AST]]:
    """Return the bindings of a class's body, under their mangled names."""
    if not (definition := definition_of(symbol)):
        return {}
    module, node = definition
    return {mangled(name, node.name): nodes for name, nodes in module.bindings(node).items()}


def find_member(order: list[Symbol], name: str) -> Member | None:
    """Return the first class that has a member, or the first that cannot be read and so may have it."""
    for owner in order:
        if nodes := own_members(owner).get(name):
            return Member(owner, tuple(nodes))
        real = standard_class(owner)
        if (real and name in vars(real)) or is_unread(owner):
            return Member(owner)
    return None


@remembered
def subclasses(program: Program, symbol: Symbol) -> list[Symbol]:
    """Return every class of the repository that inherits from this one."""
    found = [symbol]
    for base in found:
        for place in _uses_as_base(program, base):
            if isinstance(place.node, ast.ClassDef):
                subclass = Symbol.of(place.module, place.node)
                if all(subclass.node is not known.node for known in found):
                    found.append(subclass)
        if len(found) > _MOST_SUBCLASSES:
            raise TooManyClasses(symbol.name)
    return found[1:]


def _uses_as_base(program: Program, base: Symbol) -> Iterator[Place]:
    """Yield the nodes around those uses of a class that may name it as a base."""
    for place in program.references(base, hint=_MAY_BE_BASE):
        parent = place.module.parent(place.node)
        if isinstance(parent, ast.Subscript) and parent.value is place.node:
            parent = place.module.parent(parent)
        yield Place(place.module, parent)


def family(program: Program, symbol: Symbol) -> list[Symbol]:
    """Return every class whose methods may run on an instance of this one."""
    heirs = [symbol, *subclasses(program, symbol)]
    return list(dict.fromkeys(ancestor for heir in heirs for ancestor in resolution_order(program, heir)))


def class_builder(program: Program, symbol: Symbol) -> str:
    """Return the name of what is given the body of this class or of its subclasses, if anything is.

    That is a metaclass, an `__init_subclass__`, or a base that cannot be read and so may have either.
    """
    if real := standard_class(symbol):
        is_plain = type(real) in (type, abc.ABCMeta) or real.__module__ == "collections.abc"
        return "" if is_plain else symbol.name
    if not (definition := definition_of(symbol)):
        return symbol.name.strip()
    module, node = definition
    for keyword in node.keywords:
        if program.key_of(module, keyword.value) != "abc.ABCMeta":
            return ast.unparse(keyword.value)
    return f"{node.name}.__init_subclass__" if "__init_subclass__" in module.bindings(node) else ""


def class_decorators(program: Program, symbol: Symbol) -> list[ast.expr]:
    """Return the decorators of a class that may read its members."""
    if not (definition := definition_of(symbol)):
        return []
    module, node = definition
    return [
        mark for mark in node.decorator_list if program.key_of(module, mark) not in _PLAIN_CLASS_DECORATORS
    ]


@remembered
def frozen_exception(program: Program) -> Place | None:
    """Return an exception class whose instances refuse new attributes."""
    for module in program.search("frozen", any_of=("Exception", "ValueError", "RuntimeError")):
        for node in module.occurrences("frozen"):
            owner = module.statement_of(node)
            if not isinstance(owner, ast.ClassDef):
                continue
            order = resolution_order(program, Symbol.of(module, owner))
            if Symbol("builtins.BaseException") in order:
                return Place(module, owner)
    return None
