"""Which class may take code that methods share, without any other class noticing."""

import re
from collections.abc import Sequence
from functools import cache

from msgspec.structs import replace

from sweeper_analyzers.duplicates.fix_spec import Destination
from sweeper_analyzers.duplicates.fragments import Fragment
from sweeper_analyzers.duplicates.placement import UNSURE, Placement
from sweeper_analyzers.facts import MODULE_INDEX, is_mangled, is_private, is_special
from sweeper_analyzers.fingerprints import ContextUse
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.semantic.classes import Introspection
from sweeper_analyzers.semantic.names import Observers
from sweeper_analyzers.semantic.side_effects import SideEffects
from sweeper_analyzers.words import shared_class_name, words_of

_PLAIN_BASES = frozenset({"abc.ABC", "typing.Generic"})
_METACLASSES = frozenset({"builtins.type", "abc.ABCMeta", "enum.EnumMeta", "enum.EnumType"})
_PLAIN_DECORATORS = ((), ("property",), ("classmethod",), ("staticmethod",))
_HOOKS = frozenset({"__getattr__", "__getattribute__", "__init_subclass__", "__slots__"})
_REBINDING = re.compile(r"class|static|hybrid|declared|validat|descriptor", re.IGNORECASE)
"""Decorators that may hand a method something other than an instance."""
_CLASS_HOOKS = frozenset({"__new__", "__init_subclass__", "__class_getitem__"})
"""These are handed the class, whatever they call it."""


class Methods:
    def __init__(self, project: Project, destinations: Placement) -> None:
        self._project = project
        self._classes = project.classes
        self._placement = destinations
        self._introspection = Introspection(project)
        self._mixins: dict[str, list[int]] = {}
        self._is_plain = cache(self._is_plain_class)
        self._intercepts = cache(self._intercepts_lookups)
        self._taken = cache(self._taken_names)

    def helper_destination(self, methods: Sequence[Fragment]) -> Destination | None:
        """The class on which a private helper would be found from every method's self."""
        project = self._project
        if not all(self._takes_own_object(each) for each in methods):
            return None
        holders = {project.parent(each.id) for each in methods}
        base = next(iter(holders)) if len(holders) == 1 else self._common_base(methods)
        if (
            base is None
            or "typing.Protocol" in self._classes.bases[base]
            or self._introspection.lists_methods(base)
        ):
            return None
        if len(holders) > 1 and self._lacks_attributes(base, methods):
            return None
        return None if self._intercepts(base) else self._destination(base, methods, self._taken(base))

    def pulled_up(self, methods: Sequence[Fragment]) -> Destination | None:
        """The base to which identical methods of one name can move, with every lookup ending as before."""
        classes, name = self._classes, methods[0].function.name
        base = self._common_base(methods)
        if base is None or not self._may_move(methods) or not self._is_plain(base):
            return None
        could_be_noticed = (
            is_special(name)
            or name in self._project.usage.words
            or name in self._introspection.probed_attributes
            or self._project.usage.patterns.match(name)
            or self._is_handled(base, methods[0])
            or self._introspection.may_have_unseen_subclasses(base)
            or any(self._may_miss(each, name) for each in classes.ancestors(base))
        )
        # An attribute of this name could no longer be set on the base's other objects.
        blocks_stores = (
            "property" in methods[0].function.decorators and name in self._project.usage.attributes
        )
        if could_be_noticed or blocks_stores:
            return None
        # Where code is typed, a checker would object.
        if _is_typed(methods[0]) and self._lacks_attributes(base, methods):
            return None
        holders = {self._project.parent(each.id) for each in methods}
        is_unchanged = all(
            self._finds_the_same(subclass, name, base, holders) for subclass in classes.descendants(base)[1:]
        )
        return self._destination(base, methods, ()) if is_unchanged else None

    def mixin(self, methods: Sequence[Fragment]) -> Destination | None:
        """A new first base for just the classes that have the method, of which no class inherits from two."""
        project = self._project
        holders = sorted({project.parent(each.id) for each in methods}, key=project.position)
        subclasses = [subclass for each in holders for subclass in self._classes.descendants(each)]
        if (
            len(set(subclasses)) < len(subclasses)
            or not all(map(project.is_top_level, holders))
            or not self._may_move(methods)
            or any(self._is_skipped_by_super(each) for each in methods)
            or (_is_typed(methods[0]) and methods[0].function.own_attributes)
        ):
            return None
        theme = shared_class_name([project.definitions[each].name for each in holders])
        name = f"_{theme}Mixin"
        if len(words_of(theme)) < min(2, len({each.module for each in methods})):
            # Across modules, one word such as View is too little to have in common.
            return None
        # A module that holds none of them is a better home than a sibling only if they import it already.
        near = {
            each.path for each in (*(m.module for m in methods), *project.imports.edges(methods[0].module))
        }
        destinations = iter(
            sorted(
                self._placement.for_functions(methods), key=lambda destination: destination.path not in near
            )
        )
        if (destination := next(destinations, None)) is None or self._mixins.setdefault(
            name, holders
        ) != holders:
            return None
        modules = (project.modules[destination.path], *(each.module for each in methods))
        is_taken = any(name in each.names or name in each.facts.global_names for each in modules)
        is_listed = any(map(project.shared(Observers).is_searched, modules)) or any(
            map(project.usage.may_be_plugin, modules)
        )
        return None if is_taken or is_listed else replace(destination, holder=name, is_mixin=True)

    def _is_skipped_by_super(self, method: Fragment) -> bool:
        """Whether a super() call looks past a method's class for its name, and would now find the mixin's."""
        project = self._project
        holder = project.parent(method.id)
        for subclass in self._classes.descendants(holder):
            module = project.module_of[subclass]
            for body in (each for each in module.facts.bodies if each.context_uses & ContextUse.CLASS):
                user = module.facts.definitions[body.function]
                starts_there = (
                    module.first + user.parent == holder
                    or project.definitions[holder].name in body.free_names
                )
                if starts_there and method.function.name in user.own_attributes:
                    return True
        return False

    def _may_move(self, methods: Sequence[Fragment]) -> bool:
        return (
            methods[0].function.decorators in _PLAIN_DECORATORS
            # Its callers spell a mangled name with their own class's.
            and not is_mangled(methods[0].function.name)
            and all(self._is_plain(self._project.parent(each.id)) for each in methods)
            and not any(map(self._is_named_in_class, methods))
            and not any(map(self._is_looked_up, methods))
            and not any(self._is_handled(self._project.parent(each.id), each) for each in methods)
        )

    def _is_handled(self, class_id: int, method: Fragment) -> bool:
        """Whether other files may take the function from a class, and compare it, mark it or replace it."""
        name = method.function.name
        is_called_that_way = not {"classmethod", "staticmethod"}.isdisjoint(method.function.decorators)
        takers = self._project.usage.users.get(class_id, ())
        return name in self._introspection.taken_elsewhere(class_id) and (
            not is_called_that_way or any(each.facts.stored_attributes for each in takers)
        )

    def _is_looked_up(self, method: Fragment) -> bool:
        """Whether its class, or a relative, is searched for names that the method's could be among."""
        holder, scoped = self._project.parent(method.id), self._project.usage.scoped_patterns
        return self._introspection.is_taken_apart(holder) or any(
            each in scoped and scoped[each].match(method.function.name)
            for each in self._classes.related(holder)
        )

    def _is_plain_class(self, class_id: int) -> bool:
        """Whether nothing in a class's family cares which class a method is written in."""
        project, classes = self._project, self._classes
        related = classes.related(class_id)
        return not (
            classes.outside_bases(classes.ancestors(class_id)) - _PLAIN_BASES
            or project.shared(SideEffects).has_metaclass(related)
            or project.definitions[class_id].decorators
            or class_id in project.usage.documented_whole
            or any(not _HOOKS.isdisjoint(classes.members(each)) for each in related)
            or any(map(self._introspection.looks_at_itself, related))
        )

    def cannot_be_overridden(self, method: Fragment) -> bool:
        """Whether a call of self.method is sure to reach this very definition."""
        project, name = self._project, method.function.name
        return (
            is_private(name)
            and not project.usage.is_named_dynamically(method.id, name, project.parent(method.id))
            and name not in project.usage.attributes
            and not self._classes.is_redefined(project.parent(method.id), name)
            and self._takes_own_object(method)
        )

    def _destination(self, base: int, methods: Sequence[Fragment], taken: tuple[str, ...]) -> Destination:
        module = self._project.module_of[base]
        return self._placement.at(module, methods, holder=module.symbol(base), taken=taken)

    def _common_base(self, methods: Sequence[Fragment]) -> int | None:
        project, classes = self._project, self._classes
        holders = list(dict.fromkeys(project.parent(each.id) for each in methods))
        common = (b for b in classes.ancestors(holders[0]) if all(b in classes.ancestors(h) for h in holders))
        if (base := next(common, None)) is None:
            return None
        module, definition = project.module_of[base], project.definitions[base]
        # A base with more heirs that do without the code than share it is too general a place for it.
        other_subclasses = set(classes.descendants(base)[1:]).difference(*map(classes.descendants, holders))
        is_near = len(other_subclasses) <= len(holders) and all(
            each == base or base in classes.bases[each] or project.module_of[each] is module
            for each in holders
        )
        if (
            not is_near
            or definition.parent != MODULE_INDEX
            or definition.flags & UNSURE
            or any(classes.resolution_order(each) is None for each in holders)
            or any(each.module.role is not module.role for each in methods)
            or any(
                each.module is not module and project.imports.separates(each.module, module)
                for each in methods
            )
        ):
            return None
        return base

    def _lacks_attributes(self, base: int, methods: Sequence[Fragment]) -> bool:
        """A base is no place for code that needs what only its heirs have."""
        shared = set.intersection(*(set(each.function.own_attributes) for each in methods))
        return bool(shared - self._known_attributes(base) - {methods[0].function.name})

    def _known_attributes(self, class_id: int) -> set[str]:
        known = set(dir(object)) | {"__dict__"}
        for each in self._classes.ancestors(class_id):
            for name, ids in self._classes.members(each).items():
                known.update((name,), *(self._project.definitions[i].own_attributes for i in ids))
        return known

    def _finds_the_same(self, subclass: int, name: str, base: int, holders: set[int]) -> bool:
        """Whether a class, and each super() call on its objects, would reach the same code after the move."""
        if (order := self._classes.resolution_order(subclass)) is None:
            return False
        definers = [
            each
            for each in order
            if each not in _PLAIN_BASES and (isinstance(each, str) or name in self._classes.members(each))
        ]
        first = next((index for index, each in enumerate(definers) if each in holders), None)
        if first is None:
            return (
                bool(definers)
                and not isinstance(definers[0], str)
                and order.index(definers[-1]) < order.index(base)
            )
        return all(each in holders or order.index(each) > order.index(base) for each in definers[first:])

    def _intercepts_lookups(self, class_id: int) -> bool:
        """Whether something else is asked for self.helper first, as the classes of a metaclass are."""
        related = self._classes.related(class_id)
        is_metaclass = not _METACLASSES.isdisjoint(self._classes.outside_bases(related))
        return is_metaclass or any("__getattribute__" in self._classes.members(each) for each in related)

    def _may_miss(self, class_id: int, name: str) -> bool:
        """Whether a base has the name already, or its own objects may try it and expect to fail."""
        members = self._classes.members(class_id)
        users = (self._project.definitions[each] for ids in members.values() for each in ids)
        return name in members or any(name in each.own_attributes for each in users)

    def _is_named_in_class(self, method: Fragment) -> bool:
        return any(method.body.function in each.uses for each in method.module.facts.definitions)

    def _takes_own_object(self, method: Fragment) -> bool:
        function = method.function
        receiver = "cls" if "classmethod" in function.decorators else "self"
        return (
            self._project.is_member(method.id)
            and [first.name for first in function.signature[:1] if first.is_positional] == [receiver]
            and not any(_REBINDING.search(each) for each in function.decorators if each != "classmethod")
            and function.name not in _CLASS_HOOKS
            and function.name not in self._introspection.borrowed(self._project.parent(method.id))
        )

    def _taken_names(self, class_id: int) -> tuple[str, ...]:
        project, classes = self._project, self._classes
        related = classes.related(class_id)
        names: set[str] = set()
        for each in related:
            for name, ids in classes.members(each).items():
                names.update((name,), *(project.definitions[i].own_attributes for i in ids))
        hooks = [project.library.hooks(outside) for outside in classes.outside_bases(related)]
        names.update(*(each.names for each in hooks))
        modules = {project.module_of[each] for each in related}
        # Bases, decorators and strangers all use _name for something that goes with the member of that name.
        is_unclear = not all(each.is_complete for each in hooks) or any(
            lookup.pattern == "_*" for module in modules for lookup in module.facts.lookups
        )
        for each in related:
            for name, ids in classes.members(each).items():
                is_wrapped = any(project.definitions[i].decorators not in _PLAIN_DECORATORS for i in ids)
                if is_unclear or is_wrapped or f"_{name}" in project.usage.attributes:
                    names.add(f"_{name}")
        return (*sorted(filter(is_private, names)), *self._placement.reserved(modules))


def _is_typed(method: Fragment) -> bool:
    return bool(set(method.body.header_names).difference(method.function.decorators))
