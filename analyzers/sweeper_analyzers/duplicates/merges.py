"""Decides which of some identical functions stays, where, and what becomes of the others."""

from collections.abc import Iterator, Sequence

from sweeper_analyzers.duplicates.fix_spec import Destination, Locator, Merge, MergeAction
from sweeper_analyzers.duplicates.fragments import Fragment
from sweeper_analyzers.duplicates.methods import Methods
from sweeper_analyzers.duplicates.placement import Placement
from sweeper_analyzers.facts import BUILTINS, MODULE_INDEX, DefKind, Flags, is_private, is_special
from sweeper_analyzers.fingerprints import ContextUse
from sweeper_analyzers.link.modules import PyModule
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import Role
from sweeper_analyzers.semantic.names import AddName, RedirectCalls

_INHERITABLE = frozenset(
    "__repr__ __str__ __len__ __iter__ __next__ __contains__ __getitem__ __setitem__ __delitem__ __call__"
    " __enter__ __exit__ __bool__".split()
)
"""Special methods that work alike in a class and in its base. __eq__, for one, also unsets __hash__."""


class Merges:
    def __init__(self, project: Project, destinations: Placement, methods: Methods) -> None:
        self._project = project
        self._placement = destinations
        self._methods = methods

    def ways(self, copies: Sequence[Fragment]) -> Iterator[Merge]:
        """Yield the possible merges of functions or methods that have the same body."""
        first = copies[0]
        if first.rows or len({(copy.body.exact, *_convention(copy)) for copy in copies}) > 1:
            return
        if any(
            copy.body.context_uses & ContextUse.CLOSURE or not _has_constant_defaults(copy) for copy in copies
        ):
            return
        if _are_twins(copies) and (between := self._methods.test_base(copies)):
            yield Merge(tuple((Locator.of(copy), MergeAction.INHERIT) for copy in copies), between)
        if any(copy.body.context_uses & ContextUse.CLASS for copy in copies):
            return
        copies = sorted(copies, key=lambda copy: self._project.position(copy.id))
        copies.sort(key=_merit, reverse=True)
        if all(copy.function.parent == MODULE_INDEX for copy in copies):
            if not any(copy.function.decorators for copy in copies):
                yield from self._function_merges(copies)
        elif all(self._project.is_member(copy.id) for copy in copies):
            yield from self._method_merges(copies)

    def _method_merges(self, copies: list[Fragment]) -> Iterator[Merge]:
        first = copies[0]
        if len({self._project.parent(copy.id) for copy in copies}) == 1:
            kept = next(filter(self._methods.cannot_be_overridden, copies), None)
            are_plain = not any(copy.function.decorators for copy in copies)
            if kept and are_plain and self._methods.helper_destination(copies):
                others = ((Locator.of(copy), MergeAction.DELEGATE) for copy in copies if copy is not kept)
                in_place = self._placement.at(kept.module, copies)
                yield Merge(((Locator.of(kept), MergeAction.KEEP), *others), in_place)
        elif _are_twins(copies) and not any(map(_may_be_generated, copies)):
            for destination in (self._methods.pulled_up(copies), self._methods.mixin(copies)):
                names = (*first.body.free_names, *first.body.header_names)
                if destination and not destination.objection(names):
                    yield Merge(
                        tuple((Locator.of(copy), MergeAction.INHERIT) for copy in copies), destination
                    )

    def _function_merges(self, copies: list[Fragment]) -> Iterator[Merge]:
        for destination in self._placement.for_functions(copies, may_move=_are_twins(copies)):
            at_destination = [copy for copy in copies if copy.module.path == destination.path]
            kept = self._first_needed(at_destination) if at_destination else copies[0]
            used = (*kept.body.free_names, *(() if at_destination else kept.body.header_names))
            is_patched = any(copy.id in self._project.usage.patched for copy in copies)
            if destination.objection(used) or is_patched:
                continue
            gainers = {self._placement.module(destination.path), *(copy.module for copy in copies)}
            name = kept.function.name
            if self._may_be_rebound(self._placement.module(destination.path), name, copies):
                continue
            additions = (AddName(gainer, name) for gainer in gainers if name not in gainer.names)
            if any(addition.blocked_by(self._project) for addition in additions):
                continue
            public_name = name.lstrip("_") if destination.is_public and is_private(name) else ""
            if public_name and not self._placement.may_publish(copies, name, gainers):
                continue
            actions = {copy: self._action(copy, kept, destination) for copy in (kept, *copies)}
            # A test's helper that only calls another hides what the test is about.
            unfit = {None, MergeAction.DELEGATE} if kept.module.role is Role.TEST else {None}
            if unfit.isdisjoint(actions.values()):
                yield Merge(
                    tuple((Locator.of(copy), MergeAction(action or 0)) for copy, action in actions.items()),
                    destination,
                    public_name,
                    tuple(copy.module.path for copy in copies if self._is_unexported(copy)),
                )
                return

    def _is_unexported(self, copy: Fragment) -> bool:
        project, name = self._project, copy.function.name
        is_internal = is_private(name) or project.options.application or copy.module.role is Role.TEST
        is_wanted = copy.id in project.usage.users or name in (copy.module.facts.exports or ())
        return is_internal and not is_wanted and not RedirectCalls(copy.id).blocked_by(project)

    def _may_be_rebound(self, destination: PyModule, name: str, copies: list[Fragment]) -> bool:
        """Whether the name that all would go by may come to mean something else in its home."""
        is_searched = AddName(destination).blocked_by(self._project)
        is_open = is_searched or "globals" in destination.facts.unbound_names
        is_shared = any(copy.module is not destination for copy in copies)
        return self._project.may_star_import(destination, name) or bool(is_open and is_shared)

    def _first_needed(self, copies: list[Fragment]) -> Fragment:
        """The best copy, unless code that runs before it is defined may call an earlier one."""
        best, earliest = copies[0], min(copies, key=lambda copy: copy.start_line)
        module, *definitions = best.module.facts.definitions
        between = (other for other in definitions if earliest.start_line < other.start_line < best.start_line)
        may_call = (
            definition.calls
            or definition.decorators
            or definition.bases
            or (definition.kind is DefKind.IMPORT and not definition.parent)
            or (definition.kind is not DefKind.FUNCTION and definition.uses)
            for definition in between
        )
        runs_code = module.calls or module.uses or best.module.facts.is_script
        return earliest if runs_code or any(may_call) else best

    def _action(self, copy: Fragment, kept: Fragment, destination: Destination) -> MergeAction | None:
        """Return what a merge does with this copy, or None if nothing is safe."""
        usage, name = self._project.usage, copy.function.name
        if copy is kept and copy.module.path == destination.path:
            return MergeAction.KEEP
        is_replaceable = (
            not copy.function.flags & Flags.DOCTEST
            and not name.startswith("__")
            and not self._has_attributes_taken(copy)
            and not usage.lookup_in(copy.module.first, name)
        )
        if name == kept.function.name:
            # An import stands further up than the function did, where the name may mean something else.
            is_replaceable &= name not in BUILTINS and not self._project.may_star_import(copy.module, name)
            if copy is kept:
                return MergeAction.IMPORT if is_replaceable else None
            # Code that has both may keep them apart, as the keys of a table.
            both = usage.users.get(copy.id, set()) & usage.users.get(kept.id, set())
            are_compared = any(user.role is not Role.TEST for user in both)
            if is_replaceable and _are_twins([copy, kept]) and not are_compared:
                return MergeAction.IMPORT
            return None if AddName(copy.module).blocked_by(self._project) else MergeAction.DELEGATE
        is_exported = name in (copy.module.facts.exports or ())
        is_own = is_private(name) and not is_exported and copy.id not in usage.users
        is_hidden = RedirectCalls(copy.id).blocked_by(self._project)
        is_alike = copy.body.annotations == kept.body.annotations or not copy.body.header_names
        has_same_defaults = copy.function.defaults == kept.function.defaults
        if is_replaceable and is_own and not is_hidden and is_alike and has_same_defaults:
            return MergeAction.DROP
        return MergeAction.DELEGATE

    def _has_attributes_taken(self, function: Fragment) -> bool:
        usage = self._project.usage
        return any(
            target.attributes and function.id in target.definitions
            for user in usage.users.get(function.id, ())
            for target in usage.targets[user]
        )


def _merit(copy: Fragment) -> tuple[bool, bool, bool, int]:
    """Return a key that is highest for the copy to keep: public, documented, annotated, commented."""
    function = copy.function
    is_documented = bool(function.flags & Flags.DOCSTRING)
    comments = function.end_line - function.start_line - function.code_lines
    return not is_private(function.name), is_documented, bool(copy.body.header_names), comments


def _are_twins(copies: Sequence[Fragment]) -> bool:
    name = copies[0].function.name
    is_movable = not is_special(name) or (name in _INHERITABLE and copies[0].function.parent != MODULE_INDEX)
    return is_movable and len({(copy.function.name, copy.body.header) for copy in copies}) == 1


def _may_be_generated(method: Fragment) -> bool:
    """Whether it is a __repr__ that dataclass() would replace once the class only inherits it."""
    uses_dataclass = "dataclasses.dataclass" in method.module.facts.qualified_names
    return method.function.name == "__repr__" and uses_dataclass


def _convention(copy: Fragment) -> list[int]:
    """Return a key that is equal for functions that are called alike, whatever their parameters are named."""
    return [copy.function.flags & Flags.ASYNC, *(parameter.kind for parameter in copy.function.signature)]


def _has_constant_defaults(copy: Fragment) -> bool:
    return all(default.is_constant for default in copy.function.defaults)
