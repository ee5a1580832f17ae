"""Code that could tell in which class a method is written, or that a class has gained one."""

from functools import cache, cached_property

from sweeper_analyzers.facts import Definition, DefKind, Flags
from sweeper_analyzers.link.classes import UNKNOWN_BASE
from sweeper_analyzers.link.modules import Module
from sweeper_analyzers.link.project import Project

_ANCESTRY = frozenset({"__bases__", "__base__", "__mro__", "mro"})
_ANATOMY = _ANCESTRY | {"__dict__"}
_FUNCTION_TESTS = frozenset(
    "inspect.isfunction inspect.ismethod inspect.isroutine types.FunctionType".split()
)
_DUCK_METHODS = frozenset("keys items read readline write flush close seek tell fileno send throw".split())
"""The standard library treats an object differently when it has one of these."""


class Introspection:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._classes = project.classes
        self._takes_classes_apart = cache(self._may_take_classes_apart)
        self._is_anatomist = cache(self._may_be_anatomist)
        self.lists_methods = cache(self._may_list_methods)
        self.taken_elsewhere = cache(self._taken_elsewhere)
        self.borrowed = cache(self._borrowed)

    def is_taken_apart(self, class_id: int) -> bool:
        """Whether code that has the class may ask what is written in it, or what its bases are."""
        return any(
            map(self._takes_classes_apart, (self._project.module_of[class_id], *self._users(class_id)))
        )

    def _may_take_classes_apart(self, module: Module) -> bool:
        """By itself, or by handing them to a function of another module."""
        facts, targets = module.facts, self._project.usage.targets[module]
        return (
            "vars" in facts.unbound_names
            or any(not _ANCESTRY.isdisjoint(each.attributes) for each in facts.definitions)
            or any(not _ANCESTRY.isdisjoint(each.attributes) for each in targets)
            or any(self._is_anatomist(each) for target in targets for each in target.definitions)
        )

    def _may_be_anatomist(self, symbol_id: int) -> bool:
        definition = self._project.definitions[symbol_id]
        return definition.kind is DefKind.FUNCTION and (
            not _ANATOMY.isdisjoint(definition.attributes) or self._calls(symbol_id, "vars")
        )

    def may_have_unseen_subclasses(self, class_id: int) -> bool:
        """Whether code that has the class makes classes whose bases are only known when it runs."""
        return any(
            module.facts.builds_classes
            or any(
                UNKNOWN_BASE in self._classes.bases.get(i, ())
                for i, _ in enumerate(module.facts.definitions, module.first)
            )
            for module in (self._project.module_of[class_id], *self._users(class_id))
        )

    def looks_at_itself(self, class_id: int) -> bool:
        return any(not _ANATOMY.isdisjoint(each.own_attributes) for each in self._members(class_id).values())

    def _may_list_methods(self, class_id: int) -> bool:
        """Whether code may go through all of a class's methods, and so wrap or call a new one."""
        project = self._project
        module, definition = project.module_of[class_id], project.definitions[class_id]
        if any(
            "setattr" in each.facts.unbound_names for each in self._homes_of(module, *definition.decorators)
        ):
            return True
        for relative in self._classes.related(class_id):
            module, members = project.module_of[relative], self._members(relative)
            builders = self._homes_of(module, project.definitions[relative].target)
            builders += [module] * ("__init_subclass__" in self._classes.members(relative))
            if any(map(_picks_functions, builders)) or any(map(self._lists_members, members)):
                return True
        return False

    def _lists_members(self, function_id: int) -> bool:
        paths = self._project.module_of[function_id].facts.qualified_names
        return self._calls(function_id, "dir") or any(
            paths[index] == "inspect.getmembers"
            for index in self._project.definitions[function_id].qualified_names
        )

    @cached_property
    def probed_attributes(self) -> set[str]:
        """Those that code tries on an object, to learn whether it has them."""
        project = self._project
        found = set(_DUCK_METHODS)
        for module in project.modules.values():
            facts = module.facts
            if "AttributeError" in facts.unbound_names:
                for body in (each for each in facts.bodies if "AttributeError" in each.free_names):
                    found.update(facts.definitions[body.function].attributes)
        for class_id in self._classes.bases:
            if any(each.endswith("runtime_checkable") for each in project.definitions[class_id].decorators):
                found.update(self._classes.members(class_id))
        return found

    def _borrowed(self, class_id: int) -> set[str]:
        """What code outside a class's family may take from the class itself, to use on other objects."""
        family, definitions = set(self._classes.descendants(class_id)), self._project.definitions
        found = {name for each in family for name in self.taken_elsewhere(each)}
        escaping = [each for each in family if definitions[each].flags & Flags.ESCAPES]
        for module in {self._project.module_of[each] for each in escaping}:
            handled = {each - module.first for each in escaping}
            # Within one file, the facts do not say which attribute is taken from what.
            for user in module.facts.definitions:
                is_stranger = module.first + user.parent not in family or "staticmethod" in user.decorators
                if is_stranger and not handled.isdisjoint(user.uses):
                    found.update(user.attributes, user.words)
        return found

    def _taken_elsewhere(self, class_id: int) -> set[str]:
        """The attributes that other modules take from a class by its name, outside its heirs."""
        found: set[str] = set()
        subclasses = set(self._classes.descendants(class_id))
        for module in self._users(class_id):
            takings = {
                index: target.attributes[0]
                for index, target in enumerate(self._project.usage.targets[module])
                if target.attributes and class_id in target.definitions
            }
            for user in module.facts.definitions if takings else ():
                if module.first + user.parent not in subclasses:
                    found.update(takings[index] for index in takings.keys() & user.qualified_names)
        return found

    def _users(self, class_id: int) -> set[Module]:
        return self._project.usage.users.get(class_id, set())

    def _members(self, class_id: int) -> dict[int, Definition]:
        definitions = self._project.definitions
        return {each: definitions[each] for ids in self._classes.members(class_id).values() for each in ids}

    def _homes_of(self, module: Module, *names: str) -> list[Module]:
        targets = (self._project.resolver.name(module, name.removesuffix("()")) for name in names if name)
        return [self._project.module_of[each] for target in targets for each in target.definitions]

    def _calls(self, function_id: int, builtin: str) -> bool:
        project = self._project
        body = (
            project.body(function_id)
            if builtin in project.module_of[function_id].facts.unbound_names
            else None
        )
        return body is not None and builtin in body.free_names


def _picks_functions(module: Module) -> bool:
    return "callable" in module.facts.unbound_names or not _FUNCTION_TESTS.isdisjoint(
        module.facts.qualified_names
    )
