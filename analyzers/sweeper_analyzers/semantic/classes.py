"""Changes to the members and the bases of a class."""

from collections.abc import Iterator
from functools import cache

from sweeper_analyzers.facts import DefKind, Flags, is_special
from sweeper_analyzers.knowledge import Aspect, knowledge
from sweeper_analyzers.link.classes import UNKNOWN_BASE
from sweeper_analyzers.link.modules import PyModule
from sweeper_analyzers.link.origins import Origin, Sourced
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.semantic.model import Change, Observation, Observations, Reason, Reasons, because, seen
from sweeper_analyzers.semantic.side_effects import SideEffects

_METACLASSES = frozenset({"builtins.type", "abc.ABCMeta", "enum.EnumMeta", "enum.EnumType"})
_CLASS_HOOKS = frozenset({"__getattr__", "__getattribute__", "__init_subclass__", "__slots__"})
_ASKS_WHO_DEFINED_IT = frozenset({"__func__", "__code__", "__class__", "__dict__", "__qualname__"})
_STRUCTURE = (Aspect.OWN_MEMBERS, Aspect.ATTRIBUTE_DICT, Aspect.ANCESTRY)


class MoveMethod(Change, frozen=True):
    """A method is no longer written in its class, which inherits one that does the same."""

    method_id: int

    def reasons(self, project: Project) -> Reasons:
        method, module = project.definitions[self.method_id], project.module_of[self.method_id]
        class_id, effects = project.parent(self.method_id), project.shared(SideEffects)
        ancestors, related = project.classes.ancestors(class_id), project.classes.related(class_id)
        if module.facts.users_of(self.method_id - module.first):
            yield Reason("its class body names it")
        if effects.has_metaclass(related) or any(map(effects.has_registering_decorator, ancestors)):
            yield Reason("a metaclass or class decorator may check whether the method is overridden")
        for base_module in dict.fromkeys(project.module_of[base] for base in ancestors):
            origin = project.shared(_Inspectors).override_checks(base_module).origin(method.name)
            yield because(origin, "a base class may check whether the method is overridden")
        yield from _inspection_of_family(project, class_id)
        for relative in related & project.usage.listings.keys():
            origin = project.usage.listings[relative].match(method.name)
            yield because(origin, "code may go through the members of its class")
        for user in (module, *project.users_of(class_id)):
            inspections = project.shared(_Inspectors).of_structure(user)
            yield seen(inspections, "code that has its class may ask what is written in it")
        yield _taken_from_class(project, class_id, self.method_id)


class ShareMethod(Change, frozen=True):
    """A base class gains a method that only some of its subclasses had."""

    base_id: int
    method_id: int

    def reasons(self, project: Project) -> Reasons:
        usage, classes, method = project.usage, project.classes, project.definitions[self.method_id]
        name, text = method.name, f"code may test whether an object has {method.name}"
        if is_special(name) or name in knowledge().probed_methods:
            yield Reason(text)
        yield because(usage.words.origin(name) or usage.patterns.match(name), text)
        yield because(project.shared(_probed_attributes).origin(name), text)
        yield from (because(usage.lookup_in(other, name), text) for other in classes.related(self.base_id))
        for base in classes.ancestors(self.base_id):
            if name in classes.members(base) or name in classes.own_attributes(base):
                yield Reason(f"a base class has {name}, or may expect it to be missing", project.origin(base))
        if "property" in method.decorators:
            yield because(usage.attributes.origin(name), f"{name} could no longer be set on other objects")
        yield _taken_from_class(project, self.base_id, self.method_id)
        for user in (project.module_of[self.base_id], *project.users_of(self.base_id)):
            has_unknown_base = any(UNKNOWN_BASE in classes.bases.get(symbol_id, ()) for symbol_id in user.ids)
            if user.facts.builds_classes or has_unknown_base:
                yield Reason("its base may have subclasses that are made at run time", Origin(user.path))


class ChangeInheritance(Change, frozen=True):
    """A class gains a base, or a member that its subclasses inherit."""

    class_id: int

    def reasons(self, project: Project) -> Reasons:
        classes, related = project.classes, project.classes.related(self.class_id)
        outside = classes.outside_bases(classes.ancestors(self.class_id))
        if any(base not in knowledge().empty_bases for base in outside):
            yield Reason("it has a base outside the repository")
        is_decorated = project.definitions[self.class_id].decorators
        if is_decorated or project.shared(SideEffects).has_metaclass(related):
            yield Reason("a metaclass or class decorator may look at its members")
        for relative in related:
            if not _CLASS_HOOKS.isdisjoint(classes.members(relative)):
                yield Reason("a related class hooks into lookups or subclassing", project.origin(relative))
        yield from _inspection_of_family(project, self.class_id)


class AddHelperMethod(Change, frozen=True):
    """A class gains a private method, which other methods call on self."""

    class_id: int

    def reasons(self, project: Project) -> Reasons:
        classes, observations = project.classes, project.shared(Observations)
        related, text = classes.related(self.class_id), "code may go through all the methods of its class"
        is_metaclass = not _METACLASSES.isdisjoint(classes.outside_bases(related))
        if is_metaclass or any("__getattribute__" in classes.members(relative) for relative in related):
            yield Reason("something else is asked for the attributes of self first")
        if "typing.Protocol" in classes.bases[self.class_id]:
            yield Reason("every member of a protocol is required of its implementations")
        decorators = project.definitions[self.class_id].decorators
        for module in project.modules_defining(project.module_of[self.class_id], *decorators):
            yield seen(observations.in_module(module, Aspect.SETS_MEMBERS), text)
        for relative in related:
            yield seen(observations.within(relative, Aspect.ALL_MEMBERS), text)
            metaclass = project.definitions[relative].target
            builders = project.modules_defining(project.module_of[relative], metaclass)
            if "__init_subclass__" in classes.members(relative):
                builders.append(project.module_of[relative])
            for module in builders:
                yield seen(observations.in_module(module, Aspect.FUNCTION_TEST), text)


class CallOnSelf(Change, frozen=True):
    """A method comes to call another on self, which must then be an instance of its class."""

    method_id: int

    def reasons(self, project: Project) -> Reasons:
        name, text = project.definitions[self.method_id].name, "it may be used on an object of another class"
        family = set(project.classes.descendants(project.parent(self.method_id)))
        for class_id in family:
            yield because(project.shared(_Inspectors).taken_elsewhere(class_id).origin(name), text)
            if project.definitions[class_id].flags & Flags.ESCAPES:
                module = project.module_of[class_id]
                # Within one file, the facts do not say which attribute is taken from what.
                for user in module.facts.users_of(class_id - module.first):
                    is_static = "staticmethod" in user.decorators
                    is_outsider = is_static or module.first + user.parent not in family
                    if is_outsider and name in (*user.attributes, *user.words):
                        yield Reason(text, Origin(module.path, user.start_line))


class ChangeSignature(Change, frozen=True):
    """A method takes the same calls as before, but declares other parameters."""

    method_id: int

    def reasons(self, project: Project) -> Reasons:
        name = project.definitions[self.method_id].name
        for found in project.shared(Observations).everywhere(Aspect.SIGNATURE):
            reader = project.definitions[found.symbol_id]
            if name in reader.attributes or name in reader.own_attributes:
                yield Reason(f"the signature of {name} may be read", found.origin)


class RemoveOverwritten(Change, frozen=True):
    """The first of two definitions of a name is deleted."""

    function_id: int

    def reasons(self, project: Project) -> Reasons:
        if project.is_member(self.function_id):
            class_id = project.parent(self.function_id)
            yield because(project.usage.lookup_in(class_id, ""), "a listing shows the place of the first")
            if project.shared(SideEffects).has_metaclass(project.classes.ancestors(class_id)):
                yield Reason("a metaclass sees each binding in a class body")


def _inspection_of_family(project: Project, class_id: int) -> Reasons:
    for relative in project.classes.related(class_id):
        inspections = project.shared(Observations).within(relative, *_STRUCTURE)
        yield seen((found for found in inspections if found.is_on_self), "a related class inspects itself")


def _taken_from_class(project: Project, class_id: int, method_id: int) -> Reason | None:
    """Return a reason if another file may take a method from a class, and compare, mark or replace it."""
    method = project.definitions[method_id]
    is_called_that_way = not {"classmethod", "staticmethod"}.isdisjoint(method.decorators)
    if is_called_that_way and not any(user.facts.stored_attributes for user in project.users_of(class_id)):
        return None
    origin = project.shared(_Inspectors).taken_elsewhere(class_id).origin(method.name)
    return because(origin, f"{method.name} is taken from its class, and may be compared or replaced")


def _probed_attributes(project: Project) -> Sourced[str]:
    """Return the attributes that code tries on an object, to learn whether it has them."""
    probed = Sourced[str]()
    for module in project.modules.values():
        for body in module.facts.bodies if "AttributeError" in module.facts.unbound_names else ():
            if "AttributeError" in body.free_names:
                function_id = module.first + body.function
                probed.add(project.definitions[function_id].attributes, project.origin(function_id))
    for class_id in project.classes.bases:
        if any(name.endswith("runtime_checkable") for name in project.definitions[class_id].decorators):
            probed.add(project.classes.members(class_id), project.origin(class_id))
    return probed


class _Inspectors:
    """Code that takes classes apart. Each answer is worked out once."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.of_structure = cache(lambda module: list(self._of_structure(module)))
        self.override_checks = cache(self._override_checks)
        self.taken_elsewhere = cache(self._taken_elsewhere)

    def _of_structure(self, module: PyModule) -> Iterator[Observation]:
        """Yield where a module, or a function that it imports, reads the members or bases of something."""
        project, observations = self._project, self._project.shared(Observations)
        # Most uses of __dict__ are of instances. Those of a class that the module names are listings.
        found = observations.in_module(module, Aspect.OWN_MEMBERS, Aspect.ANCESTRY)
        for target in project.usage.targets[module]:
            for symbol_id in target.definitions:
                if project.definitions[symbol_id].kind is DefKind.FUNCTION:
                    found += observations.within(symbol_id, *_STRUCTURE)
        return (observation for observation in found if not observation.is_on_self)

    def _override_checks(self, module: PyModule) -> Sourced[str]:
        """Return the names for which a module may ask whether a subclass has its own version."""
        names = Sourced[str]()
        for index, definition in enumerate(module.facts.definitions):
            origin, body = Origin(module.path, index and definition.start_line), module.bodies.get(index)
            names.add(definition.words, origin)
            taken = (*definition.attributes, *definition.own_attributes)
            if (body and "type" in body.free_names) or not _ASKS_WHO_DEFINED_IT.isdisjoint(taken):
                names.add(definition.attributes, origin)
            if definition.name == "__init_subclass__":
                names.add(definition.own_attributes, origin)
        return names

    def _taken_elsewhere(self, class_id: int) -> Sourced[str]:
        """Return the attributes that other modules take from a class by its name, outside its subclasses."""
        project, names = self._project, Sourced[str]()
        subclasses = set(project.classes.descendants(class_id))
        for module in project.users_of(class_id):
            targets = enumerate(project.usage.targets[module])
            taken = {at: target.attributes[:1] for at, target in targets if class_id in target.definitions}
            for user in module.facts.definitions if any(taken.values()) else ():
                if module.first + user.parent not in subclasses:
                    for index in taken.keys() & user.qualified_names:
                        names.add(taken[index], Origin(module.path, user.start_line))
        return names
