"""Everything that keeps a definition alive without any code naming it."""

import re
from collections.abc import Callable
from functools import cache

from msgspec import Struct

from sweeper_analyzers.candidates import Kind
from sweeper_analyzers.dead_code.interface import Interface
from sweeper_analyzers.facts import Definition, DefKind, Flags, is_private, is_special, mangle
from sweeper_analyzers.knowledge import knowledge
from sweeper_analyzers.link.modules import STANDARD_LIBRARY, Module
from sweeper_analyzers.link.patterns import Patterns
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import Role
from sweeper_analyzers.semantic.imports import ImportVerdict, ImportVerdicts, warns_on_load
from sweeper_analyzers.semantic.side_effects import SideEffects
from sweeper_analyzers.semantic.test_collection import may_be_test

_MANGLED = re.compile(r"_[^\W_]\w*__\w")
_ACCESSOR = re.compile(r"^_(get|set|del)_")
_MOST_SUBCLASSES = 200
_SPEAKS_FOR_ITSELF = Flags.SHIM | Flags.BARE_ANNOTATION


class Family(Struct):
    """What may call or read the members of a class, given its bases and those of its subclasses."""

    outside_bases: set[str]
    lookups: list[Patterns]
    reads_everything: bool
    reads_fields: bool


def _is_old_name(variable: Definition, module: Module) -> bool:
    """`_connect = connect` is what is left for outsiders when a private name is made public."""
    originals = map(module.facts.definitions.__getitem__, variable.uses)
    return variable.name.lstrip("_") == variable.target and any(
        each.kind in (DefKind.FUNCTION, DefKind.CLASS) for each in originals
    )


class Roots:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._effects = project.shared(SideEffects)
        self._interface = project.shared(Interface)
        self._family = cache(self._read_family)

    def obvious_keeper(self, module: Module) -> Callable[[str], bool]:
        """A test of names for the commonest reasons, which cost nothing to check."""
        if module.role is Role.TEST:
            return lambda name: name.startswith("test") or is_special(name)
        return bool if module.role in (Role.FIXTURE, Role.EXCLUDED) else is_special

    def keeps(self, symbol_id: int) -> bool:
        project = self._project
        definition, module = project.definitions[symbol_id], project.module_of[symbol_id]
        if definition.kind is DefKind.IMPORT:
            verdicts = project.shared(ImportVerdicts)
            return (
                verdicts.is_relied_on(symbol_id)
                or verdicts.of(module)[symbol_id] is not ImportVerdict.REMOVABLE
            )
        parent = project.parent(symbol_id)
        kind = project.definitions[parent].kind
        if definition.flags & _SPEAKS_FOR_ITSELF:
            return True
        if kind is DefKind.FUNCTION:
            is_kept = self._keeps_local(definition, module)
        elif kind is DefKind.CLASS:
            is_kept = self._keeps_member(definition, module, parent) or may_be_test(self._project, symbol_id)
        else:
            is_kept = self._keeps_top_level(symbol_id, definition, module)
        return (
            is_kept
            or self._is_looked_up(definition, parent)
            or self._effects.on_definition(symbol_id)
            or self._holds_an_object(symbol_id)
            or self._is_suppressed(symbol_id)
        )

    def _is_looked_up(self, definition: Definition, parent: int) -> bool:
        """A lookup in a module is not asked about here: it pins what it finds, or lives with its code."""
        usage, holder = self._project.usage, self._project.definitions[parent]
        name, scoped = definition.name, usage.scoped_patterns.get(parent)
        if holder.kind is DefKind.FUNCTION:
            return scoped is not None and scoped.match(name)
        would_be_dead = is_private(name) or self._project.options.application
        anywhere = usage.patterns if would_be_dead else usage.distinctive_patterns
        places = [anywhere, scoped] if scoped and holder.kind is DefKind.CLASS else [anywhere]
        spellings = {name, mangle(name, holder.name)}
        return any(place.match(each) for place in places for each in spellings) or usage.may_be_joined(name)

    def _holds_an_object(self, symbol_id: int) -> bool:
        """An alias may be the last reference to an object, and in a class it gives a descriptor a name."""
        project = self._project
        definition, module = project.definitions[symbol_id], project.module_of[symbol_id]
        if definition.kind is not DefKind.VARIABLE or not definition.target.isidentifier():
            return False
        originals = map(module.facts.definitions.__getitem__, definition.uses)
        return any(each.calls and (definition.parent or each.flags & Flags.REBOUND) for each in originals)

    def _keeps_local(self, definition: Definition, module: Module) -> bool:
        is_function = definition.kind is DefKind.FUNCTION
        return module.role is Role.TEST or not is_function or self._is_conventional(definition.name, module)

    def _is_conventional(self, name: str, module: Module) -> bool:
        return any(name in convention.names for convention in self._effects.conventions(module))

    def _is_suppressed(self, symbol_id: int) -> bool:
        site = self._project.site(symbol_id)
        return any(self._project.is_suppressed(site, kind) for kind in (Kind.DEAD_CODE, Kind.UNUSED_PUBLIC))

    def _keeps_top_level(self, symbol_id: int, definition: Definition, module: Module) -> bool:
        usage, name = self._project.usage, definition.name
        if symbol_id in usage.pinned or name in (module.facts.exports or ()):
            return True
        if self._is_conventional(name, module) or _MANGLED.match(name):
            return True
        is_bare = definition.kind is DefKind.VARIABLE or (definition.bases and definition.code_lines <= 2)
        if definition.flags & Flags.IN_TRY_OR_WITH and (is_bare or definition.defaults):
            # Reading a name, even as a default, or deriving a class inside a try may probe for a feature.
            return True
        if may_be_test(self._project, symbol_id) or (
            definition.kind is DefKind.CLASS and self._does_work(symbol_id)
        ):
            return True
        if is_private(name):
            return _is_old_name(definition, module)
        if definition.kind is DefKind.VARIABLE and definition.target and warns_on_load(module):
            return True
        return usage.is_held_whole(module) or self._interface.offers(symbol_id)

    def _does_work(self, class_id: int) -> bool:
        members = (each for ids in self._project.classes.members(class_id).values() for each in ids)
        acts = self._project.definitions[class_id].flags & Flags.HAS_SIDE_EFFECTS
        return bool(acts) or any(map(self._effects.on_definition, members))

    def may_read(self, attribute: str, class_id: int) -> bool:
        """Whether something unseen may take an attribute from the instances of a class."""
        module, line = self._project.module_of[class_id], self._project.definitions[class_id].start_line
        stand_in = Definition(attribute, DefKind.VARIABLE, class_id - module.first, line, line)
        return self._keeps_member(stand_in, module, class_id) or self._is_looked_up(stand_in, class_id)

    def _keeps_member(self, definition: Definition, module: Module, class_id: int) -> bool:
        name = definition.name
        if any(name in convention.members for convention in self._effects.conventions(module)):
            return True
        if _MANGLED.match(name):
            # Spelled out to replace another class's __name.
            return True
        if self._may_stand_in(definition, class_id) or _is_old_name(definition, module):
            return True
        if self._effects.is_test_double(class_id) or self._is_mixin_for_others(class_id):
            return True
        if not is_private(name) and (
            self._lists_constants(class_id)
            or self._interface.offers_member(definition, class_id)
            or self._is_for_a_protocol(class_id)
        ):
            return True
        if is_private(name) and (
            self._may_back_descriptor(name, class_id) or self._may_be_built(name, class_id)
        ):
            return True
        family = self._family(class_id)
        if family.reads_everything or any(patterns.match(name) for patterns in family.lookups):
            return True
        if definition.kind is not DefKind.FUNCTION and family.reads_fields:
            return True
        # The base may have the hook only in another version of Python than the one whose source we read.
        extends = name in definition.own_attributes or definition.flags & Flags.CONDITIONAL
        return not name.startswith("__") and any(
            self._may_call(base, name) or (extends and base not in knowledge().plain_bases)
            for base in family.outside_bases
        )

    def _may_stand_in(self, member: Definition, class_id: int) -> bool:
        """A proxy's attributes mirror those of what it imitates, and other packages probe for a version."""
        is_attribute = member.kind is DefKind.VARIABLE or "property" in member.decorators
        is_proxy = "__getattr__" in self._project.classes.members(class_id)
        return is_attribute and (is_proxy or member.name.lower().endswith("_version"))

    def _may_back_descriptor(self, name: str, class_id: int) -> bool:
        """`size = made()` learns its own name, and may keep its value in `_size` or call that."""
        project = self._project
        twins = (
            project.definitions[each]
            for relative in project.classes.related(class_id)
            for each in project.classes.members(relative).get(name[1:], ())
        )
        return any(each.kind is DefKind.VARIABLE and each.calls for each in twins)

    def _may_be_built(self, name: str, class_id: int) -> bool:
        """`defproperty(Node, "size")` leaves it to a library to look for `_get_size`."""
        module, tail = self._project.module_of[class_id], _ACCESSOR.sub("", name)
        if tail == name or not (self._project.definitions[class_id].flags & Flags.ESCAPES):
            return False
        return any(
            tail in each.words and class_id - module.first in each.uses for each in module.facts.definitions
        )

    def _is_for_a_protocol(self, class_id: int) -> bool:
        """A class inside a function is made to be handed over, and `implements(I)` says to whom."""
        project = self._project
        is_local = project.definitions[project.parent(class_id)].kind is DefKind.FUNCTION
        return is_local or any(call.endswith("implements") for call in project.definitions[class_id].calls)

    def _is_mixin_for_others(self, class_id: int) -> bool:
        """Its subclasses, which may call or override any member, are all outside the repository."""
        name = self._project.definitions[class_id].name
        return "Mixin" in name and not is_private(name) and class_id not in self._project.classes.subclasses

    def _lists_constants(self, class_id: int) -> bool:
        """A class of nothing else lists the values of some protocol, used here or not."""
        classes = self._project.classes
        members = (
            i for each in classes.ancestors(class_id) for ids in classes.members(each).values() for i in ids
        )
        return all(self._project.definitions[each].kind is DefKind.VARIABLE for each in members)

    def _may_call(self, base: str, name: str) -> bool:
        if base in ("abc.ABC", "typing.Generic", "typing_extensions.Generic"):
            return False
        if base.startswith("unittest.") and name.startswith("test"):
            return True
        hooks = self._project.library.hooks(base)
        if name in hooks.names or Patterns(hooks.patterns).match(name):
            return True
        if base.partition(".")[0] in STANDARD_LIBRARY or base in knowledge().declarative_bases:
            # What could not be read of these is written in C, or known to call no private method.
            return not hooks.is_complete and not is_private(name)
        return not hooks.is_complete

    def _is_too_broad(self, class_id: int) -> bool:
        """No lookup means every member of hundreds of classes. The names that it does mean are in strings."""
        is_wild = self._project.usage.inherited_patterns[class_id].match("")
        return is_wild and len(self._project.classes.descendants(class_id)) > _MOST_SUBCLASSES

    def _read_family(self, class_id: int) -> Family:
        project, known = self._project, knowledge()
        related = project.classes.related(class_id)
        outside = project.classes.outside_bases(related)
        own_outside = project.classes.outside_bases([class_id])
        subclasses = project.classes.descendants(class_id)
        nearby = {
            *subclasses,
            *(each for each in related if project.module_of[each] is project.module_of[class_id]),
        }
        scoped, inherited = project.usage.scoped_patterns, project.usage.inherited_patterns
        outer = project.parent(class_id)
        # Such as a model's Meta, which whatever reads the outer class reads too.
        is_options = outer in project.classes.bases and self._family(outer).reads_fields
        return Family(
            outside_bases=outside,
            lookups=[
                *(scoped[each] for each in nearby & scoped.keys()),
                *(inherited[each] for each in related & inherited.keys() if not self._is_too_broad(each)),
            ],
            reads_everything=is_options
            # It may answer for any member under any name.
            or any("__getattribute__" in project.classes.members(each) for each in nearby)
            or any(base in known.interface_bases for base in own_outside)
            or any(map(self._effects.has_registering_decorator, subclasses)),
            reads_fields=any(base not in known.plain_bases for base in outside)
            or self._effects.inspects_subclasses(related)
            or any(project.definitions[each].decorators for each in subclasses),
        )
