"""The class hierarchy, as far as the repository shows it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property

from sweeper_analyzers.facts import Definition, DefKind
from sweeper_analyzers.link.modules import PyModule
from sweeper_analyzers.link.names import Resolver

UNKNOWN_BASE = "?"


class Classes:
    def __init__(
        self, definitions: Mapping[int, Definition], module_of: Mapping[int, PyModule], resolver: Resolver
    ) -> None:
        self._definitions = definitions
        self._module_of = module_of
        self.bases: dict[int, list[int | str]] = {}
        """For each class, in order: the ids of bases in the repository and the full names of others."""
        self.subclasses: defaultdict[int, list[int]] = defaultdict(list)
        resolved: dict[tuple[PyModule, str, int], list[int | str]] = {}
        for class_id, definition in definitions.items():
            if definition.kind is not DefKind.CLASS:
                continue
            bases = self.bases[class_id] = []
            for name in definition.bases:
                key = (module_of[class_id], name, definition.parent)
                if key not in resolved:
                    resolved[key] = [
                        meaning
                        if isinstance(meaning, str) or definitions[meaning].kind is DefKind.CLASS
                        else UNKNOWN_BASE
                        for meaning in resolver.unaliased(*key)
                    ]
                # `class A(A)` finds itself, and perhaps the A that it replaces.
                bases += [meaning for meaning in resolved[key] if meaning != class_id] or [UNKNOWN_BASE]
            for base in bases:
                if isinstance(base, int):
                    self.subclasses[base].append(class_id)
        self._orders: dict[int, list[int | str] | None] = {}
        self.ancestors = cache(self._ancestors)
        self.descendants = cache(self._descendants)
        self.related = cache(self._related)
        self.members = cache(self._members)
        self.own_attributes = cache(self._own_attributes)

    def _ancestors(self, class_id: int) -> list[int]:
        """The class, then its bases in the repository, nearest first."""
        return _reach([class_id], lambda other: (base for base in self.bases[other] if isinstance(base, int)))

    def _descendants(self, class_id: int) -> list[int]:
        """The class, then all that inherit from it."""
        return _reach([class_id], lambda other: self.subclasses.get(other, ()))

    def _related(self, class_id: int) -> frozenset[int]:
        """The classes whose members can meet this one's on one object."""
        return frozenset(base for subclass in self.descendants(class_id) for base in self.ancestors(subclass))

    def _members(self, class_id: int) -> dict[str, list[int]]:
        module, end_line = self._module_of[class_id], self._definitions[class_id].end_line
        members: dict[str, list[int]] = {}
        for member_id in range(class_id + 1, module.ids.stop):
            member = self._definitions[member_id]
            if member.start_line > end_line:
                break
            if module.first + member.parent == class_id:
                members.setdefault(member.name, []).append(member_id)
        return members

    def member_ids(self, *class_ids: int) -> list[int]:
        return [member for class_id in class_ids for ids in self.members(class_id).values() for member in ids]

    def _own_attributes(self, *class_ids: int) -> set[str]:
        """Return all that the methods of some classes take from self."""
        members = self.member_ids(*class_ids)
        return {name for member in members for name in self._definitions[member].own_attributes}

    def is_redefined(self, class_id: int, name: str) -> bool:
        """Whether a relative has a member of this name too, or a class whose bases only running can tell."""
        others = (self.related(class_id) | self._of_unknown_descent) - {class_id}
        return any(name in self.members(other) for other in others)

    @cached_property
    def _of_unknown_descent(self) -> set[int]:
        strangers = (other for other, bases in self.bases.items() if UNKNOWN_BASE in bases)
        return {relative for other in strangers for relative in self.related(other)}

    def outside_bases(self, classes: Iterable[int]) -> set[str]:
        found = {base for other in classes for base in self.bases[other] if isinstance(base, str)}
        return found - {"builtins.object"}

    def resolution_order(self, class_id: int) -> list[int | str] | None:
        """Python's method resolution order, with outside bases as leaves. None where it is not certain."""
        if class_id not in self._orders:
            # A class that turns up among its own bases finds this.
            self._orders[class_id] = None
            self._orders[class_id] = self._linearize(class_id)
        return self._orders[class_id]

    def _linearize(self, class_id: int) -> list[int | str] | None:
        """Return the C3 method resolution order of a class, or None if it cannot be worked out."""
        if len(self.bases[class_id]) != len(self._definitions[class_id].bases):
            return None
        bases = [base for base in self.bases[class_id] if base != "builtins.object"]
        orders: list[list[int | str] | None] = [
            [base] if isinstance(base, str) else self.resolution_order(base) for base in bases
        ]
        queues = [order for order in (*orders, bases) if order]
        if None in orders:
            return None
        merged: list[int | str] = [class_id]
        while queues:
            heads = (queue[0] for queue in queues if not any(queue[0] in other[1:] for other in queues))
            if (head := next(heads, None)) is None:
                return None
            merged.append(head)
            queues = [rest for queue in queues if (rest := queue[1:] if queue[0] == head else queue)]
        return merged


def _reach(found: list[int], neighbours: Callable[[int], Iterable[int]]) -> list[int]:
    """Extend the list with every node that can be reached from it, breadth first, and return it."""
    seen = set(found)
    for node in found:
        for neighbour in neighbours(node):
            if neighbour not in seen:
                seen.add(neighbour)
                found.append(neighbour)
    return found
