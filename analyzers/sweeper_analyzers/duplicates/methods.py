"""Which class may take code that methods share, without any other class noticing."""

import re
from collections.abc import Collection, Sequence
from functools import cache

from msgspec.structs import replace

from sweeper_analyzers.duplicates.fix_spec import Destination
from sweeper_analyzers.duplicates.fragments import Fragment
from sweeper_analyzers.duplicates.placement import UNSURE, Placement
from sweeper_analyzers.facts import IMPLICIT_CLASS_METHODS, MODULE_INDEX, is_mangled, is_private
from sweeper_analyzers.fingerprints import ContextUse
from sweeper_analyzers.knowledge import knowledge
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import EDITABLE, Role
from sweeper_analyzers.semantic.classes import (
    AddHelperMethod,
    CallOnSelf,
    ChangeInheritance,
    MoveMethod,
    ShareMethod,
)
from sweeper_analyzers.semantic.names import AddName, RedirectCalls
from sweeper_analyzers.semantic.test_collection import serves_tests
from sweeper_analyzers.words import shared_class_name, words_of

_REBINDING = re.compile(r"class|static|hybrid|declared|validat|descriptor", re.IGNORECASE)
"""Decorators that may hand a method something other than an instance."""


class Methods:
    def __init__(self, project: Project, destinations: Placement) -> None:
        self._project = project
        self._classes = project.classes
        self._placement = destinations
        self._mixins: dict[str, list[int]] = {}
        self._taken = cache(self._taken_names)

    def helper_destination(self, methods: Sequence[Fragment]) -> Destination | None:
        """The class on which a private helper would be found from every method's self."""
        project = self._project
        if not all(self._takes_own_object(method) for method in methods):
            return None
        holders = {project.parent(method.id) for method in methods}
        # The base of test cases is where their helpers go, however many of its heirs do without one.
        in_tests = methods[0].module.role is Role.TEST
        base = next(iter(holders)) if len(holders) == 1 else self._common_base(methods, in_tests=in_tests)
        if base is None or AddHelperMethod(base).blocked_by(project):
            return None
        if len(holders) > 1 and not in_tests and self._lacks_attributes(base, methods):
            return None
        destination = self._destination(base, methods, self._taken(base))
        if len(holders) == 1:
            return destination
        destination = replace(
            destination, attributes=tuple(sorted(self._names_on_self(self._classes.ancestors(base))))
        )
        if in_tests and any(method.module.folder != project.module_of[base].folder for method in methods):
            taken = sorted({*destination.taken, *self._names_on_self(self._classes.related(base))})
            return replace(destination, is_public=True, taken=tuple(taken))
        return destination

    def pulled_up(self, methods: Sequence[Fragment]) -> Destination | None:
        """The base to which identical methods of one name can move, with every lookup ending as before."""
        classes, name = self._classes, methods[0].function.name
        base = self._common_base(methods)
        if base is None or not self._may_move(methods):
            return None
        if ChangeInheritance(base).blocked_by(self._project) or base in self._project.usage.documented_whole:
            return None
        if ShareMethod(base, methods[0].id).blocked_by(self._project):
            return None
        # Where code is typed, a checker would object.
        if _is_typed(methods[0]) and self._lacks_attributes(base, methods):
            return None
        holders = {self._project.parent(method.id) for method in methods}
        subclasses = classes.descendants(base)[1:]
        is_unchanged = all(self._finds_the_same(subclass, name, base, holders) for subclass in subclasses)
        return self._destination(base, methods, ()) if is_unchanged else None

    def mixin(self, methods: Sequence[Fragment]) -> Destination | None:
        """A new first base for just the classes that have the method, of which no class inherits from two."""
        project = self._project
        holders = sorted({project.parent(method.id) for method in methods}, key=project.position)
        subclasses = [subclass for class_id in holders for subclass in self._classes.descendants(class_id)]
        if (
            len(set(subclasses)) < len(subclasses)
            or not all(map(project.is_top_level, holders))
            or not self._may_move(methods)
            or any(self._is_skipped_by_super(method) for method in methods)
            or (_is_typed(methods[0]) and methods[0].function.own_attributes)
        ):
            return None
        theme = shared_class_name([project.definitions[class_id].name for class_id in holders])
        if len(words_of(theme)) < min(2, len({method.module for method in methods})):
            # Across modules, one word such as View is too little to have in common.
            return None
        # A module that holds none of them is a better home than a sibling only if they import it already.
        near = {module.path for module in project.imports.edges(methods[0].module)}
        near.update(method.module.path for method in methods)
        destinations = iter(
            sorted(
                self._placement.for_functions(methods), key=lambda destination: destination.path not in near
            )
        )
        destination = next(destinations, None)
        if destination is None:
            return None
        name = f"{theme}Mixin" if destination.is_public else f"_{theme}Mixin"
        if self._mixins.setdefault(name, holders) != holders:
            return None
        modules = (self._placement.module(destination.path), *(method.module for method in methods))
        is_taken = any(name in module.names or name in module.facts.global_names for module in modules)
        is_listed = any(AddName(module, name).blocked_by(project) for module in modules)
        is_listed |= any(map(project.usage.plugin_loader, modules))
        return None if is_taken or is_listed else replace(destination, holder=name, is_mixin=True)

    def test_base(self, methods: Sequence[Fragment]) -> Destination | None:
        """A new class between one file's test cases and the base that they all have, to hold their set-up."""
        project, module = self._project, methods[0].module
        holders = sorted({project.parent(method.id) for method in methods})
        classes = [project.definitions[class_id] for class_id in holders]
        if (
            module.role is not Role.TEST
            or len(holders) < len(methods)
            or any(method.module is not module or not project.is_member(method.id) for method in methods)
            or len({definition.bases for definition in classes}) > 1
            or len(classes[0].bases) != 1
            or any(definition.name in methods[0].body.free_names for definition in classes)
            or any(len(self._classes.descendants(class_id)) > 1 for class_id in holders)
            or not all(map(project.is_top_level, holders))
            or not methods[0].function.is_plainly_decorated
            or is_mangled(methods[0].function.name)
            or any(MoveMethod(method.id).blocked_by(project) for method in methods)
        ):
            return None
        own_words = (
            word for word in words_of(module.file_name.removesuffix(".py")) if not word.startswith("test")
        )
        name = f"_{''.join(map(str.capitalize, own_words))}Base"
        is_taken = (
            name in module.names or self._mixins.setdefault(f"{module.path}:{name}", holders) != holders
        )
        if is_taken or not name.isidentifier() or AddName(module).blocked_by(project):
            return None
        destination = self._placement.at(module, methods, holder=name)
        return replace(destination, is_mixin=True, base=classes[0].bases[0])

    def _is_skipped_by_super(self, method: Fragment) -> bool:
        """Whether a super() call looks past a method's class for its name, and would now find the mixin's."""
        project = self._project
        holder = project.parent(method.id)
        for subclass in self._classes.descendants(holder):
            module = project.module_of[subclass]
            for body in (body for body in module.facts.bodies if body.context_uses & ContextUse.CLASS):
                user = module.facts.definitions[body.function]
                names_class = project.definitions[holder].name in body.free_names
                starts_there = module.first + user.parent == holder or names_class
                if starts_there and method.function.name in user.own_attributes:
                    return True
        return False

    def _may_move(self, methods: Sequence[Fragment]) -> bool:
        project, function = self._project, methods[0].function
        # The callers of a mangled name spell it with their own class's.
        if not function.is_plainly_decorated or is_mangled(function.name):
            return False
        for method in methods:
            class_id = project.parent(method.id)
            changes = (ChangeInheritance(class_id), MoveMethod(method.id))
            is_documented = class_id in project.usage.documented_whole
            if is_documented or any(change.blocked_by(project) for change in changes):
                return False
        return True

    def cannot_be_overridden(self, method: Fragment) -> bool:
        """Whether a call of self.method is sure to reach this very definition."""
        project, name = self._project, method.function.name
        return (
            is_private(name)
            and not RedirectCalls(method.id).blocked_by(project)
            and not self._classes.is_redefined(project.parent(method.id), name)
            and self._takes_own_object(method)
        )

    def _destination(self, base: int, methods: Sequence[Fragment], taken: tuple[str, ...]) -> Destination:
        module = self._project.module_of[base]
        return self._placement.at(module, methods, holder=module.symbol(base), taken=taken)

    def _common_base(self, methods: Sequence[Fragment], in_tests: bool = False) -> int | None:
        """Return the id of a shared base class that is a fitting home for the methods, or None."""
        project, classes = self._project, self._classes
        holders = list(dict.fromkeys(project.parent(method.id) for method in methods))
        common = (b for b in classes.ancestors(holders[0]) if all(b in classes.ancestors(h) for h in holders))
        if (base := next(common, None)) is None:
            return None
        module, definition = project.module_of[base], project.definitions[base]
        is_for_tests = in_tests and module.role in EDITABLE and serves_tests(module)
        # A base with more heirs that do without the code than share it is too general a place for it.
        other_subclasses = set(classes.descendants(base)[1:]).difference(*map(classes.descendants, holders))
        is_near = len(other_subclasses) <= len(holders) and all(
            class_id == base or base in classes.bases[class_id] or project.module_of[class_id] is module
            for class_id in holders
        )
        if (
            not (is_near or is_for_tests)
            or definition.parent != MODULE_INDEX
            or definition.flags & UNSURE
            or any(classes.resolution_order(class_id) is None for class_id in holders)
            or not (is_for_tests or all(method.module.role is module.role for method in methods))
            or any(
                method.module is not module and project.imports.separates(method.module, module)
                for method in methods
            )
        ):
            return None
        return base

    def _lacks_attributes(self, base: int, methods: Sequence[Fragment]) -> bool:
        """Whether the methods use attributes that only the subclasses of a base have."""
        shared = set.intersection(*(set(method.function.own_attributes) for method in methods))
        known = self._names_on_self(self._classes.ancestors(base))
        return bool(shared.difference(known, dir(object), ["__dict__", methods[0].function.name]))

    def _names_on_self(self, class_ids: Collection[int]) -> set[str]:
        return self._classes.own_attributes(*class_ids).union(*map(self._classes.members, class_ids))

    def _finds_the_same(self, subclass: int, name: str, base: int, holders: set[int]) -> bool:
        """Whether a class, and each super() call on its objects, would reach the same code after the move."""
        if (order := self._classes.resolution_order(subclass)) is None:
            return False
        definers = [
            owner
            for owner in order
            if (
                owner not in knowledge().empty_bases
                if isinstance(owner, str)
                else name in self._classes.members(owner)
            )
        ]
        first = next((index for index, owner in enumerate(definers) if owner in holders), None)
        if first is None:
            is_known = bool(definers) and not isinstance(definers[0], str)
            return is_known and order.index(definers[-1]) < order.index(base)
        return all(owner in holders or order.index(owner) > order.index(base) for owner in definers[first:])

    def _takes_own_object(self, method: Fragment) -> bool:
        """Whether it is a method whose first parameter is sure to be its own self or cls."""
        function = method.function
        receiver = "cls" if "classmethod" in function.decorators else "self"
        return (
            self._project.is_member(method.id)
            and [first.name for first in function.signature[:1] if first.is_positional] == [receiver]
            and not any(
                _REBINDING.search(decorator)
                for decorator in function.decorators
                if decorator != "classmethod"
            )
            and function.name not in IMPLICIT_CLASS_METHODS
            and not CallOnSelf(method.id).blocked_by(self._project)
        )

    def _taken_names(self, class_id: int) -> tuple[str, ...]:
        """Return the private names that a new method of this class must not take."""
        project, classes = self._project, self._classes
        related = classes.related(class_id)
        names = self._names_on_self(related)
        hooks = [project.library.hooks(outside) for outside in classes.outside_bases(related)]
        names.update(*(hook.names for hook in hooks))
        modules = {project.module_of[relative] for relative in related}
        # Bases, decorators and strangers all use _name for something that goes with the member of that name.
        is_unclear = not all(hook.is_complete for hook in hooks) or any(
            lookup.pattern == "_*" for module in modules for lookup in module.facts.lookups
        )
        for relative in related:
            for name, ids in classes.members(relative).items():
                is_wrapped = any(not project.definitions[i].is_plainly_decorated for i in ids)
                if is_unclear or is_wrapped or f"_{name}" in project.usage.attributes:
                    names.add(f"_{name}")
        return (*sorted(filter(is_private, names)), *self._placement.reserved(modules))


def _is_typed(method: Fragment) -> bool:
    return bool(set(method.body.header_names).difference(method.function.decorators))
