"""Reachability roots: the definitions that the program may use although no code names them."""

import re
from fnmatch import fnmatchcase
from functools import cache

from msgspec import Struct

from sweeper_analyzers.facts import Definition, DefKind, Flags, is_private, mangle
from sweeper_analyzers.knowledge import knowledge
from sweeper_analyzers.link.classes import UNKNOWN_BASE
from sweeper_analyzers.link.modules import STANDARD_LIBRARY, PyModule
from sweeper_analyzers.link.origins import Patterns
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.semantic.exports import IdleExports
from sweeper_analyzers.semantic.imports import ImportVerdict, ImportVerdicts
from sweeper_analyzers.semantic.model import Reason, Reasons, because, first
from sweeper_analyzers.semantic.side_effects import SideEffects
from sweeper_analyzers.semantic.test_collection import Fixtures, may_be_test

_MANGLED = re.compile(r"_[^\W_]\w*__\w")
_ACCESSOR = re.compile(r"^_(get|set|del)_")
_MOST_SUBCLASSES = 200
_BUILT_NAME = "a name that is built at run time may be this one"
_MEMBERS_ARE_READ = "a base, hook or decorator may read its class's members"


class Family(Struct):
    """What may call or read the members of a class, given its bases and those of its subclasses."""

    outside_bases: set[str]
    lookups: list[Patterns]
    reads_everything: bool
    reads_fields: bool


class Roots:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._effects = project.shared(SideEffects)
        self._family = cache(self._read_family)
        self._is_data_file = cache(self._holds_only_values)

    def reason(self, symbol_id: int) -> Reason | None:
        """Return why a definition is a root, or None if it is not."""
        return first(self._reasons_to_keep(symbol_id))

    def _reasons_to_keep(self, symbol_id: int) -> Reasons:
        project = self._project
        definition, module = project.definitions[symbol_id], project.module_of[symbol_id]
        if definition.kind is DefKind.IMPORT:
            verdicts = project.shared(ImportVerdicts)
            yield verdicts.reliance(symbol_id)
            if (verdict := verdicts.of(module)[symbol_id]) is not ImportVerdict.REMOVABLE:
                yield Reason(verdict.value)
            return
        parent = project.parent(symbol_id)
        is_local = project.definitions[parent].kind is DefKind.FUNCTION
        if definition.flags & Flags.BARE_ANNOTATION:
            yield Reason("it only declares a type")
        if project.is_member(symbol_id):
            yield from self.of_member(definition, parent)
        else:
            for convention in self._effects.conventions(module):
                is_empty = convention.tests and self._effects.is_test_case_without_tests(symbol_id)
                if definition.name in convention.names and not is_empty:
                    yield Reason(f"its name follows a convention of {convention.framework}")
            if is_local:
                yield because(project.usage.lookup_in(parent, definition.name), _BUILT_NAME)
            else:
                yield from self._of_top_level(symbol_id)
        if not is_local and (fixtures := project.shared(Fixtures)).runs_on_request(symbol_id):
            yield fixtures.request(symbol_id)
            return
        if not is_local and may_be_test(project, symbol_id):
            yield Reason("a test runner or a type checker may collect it")
        if self._effects.on_definition(symbol_id):
            yield Reason("defining it may register it, through a decorator, a call or a base class")
        if definition.kind is DefKind.VARIABLE and definition.target.isidentifier():
            for original in map(module.facts.definitions.__getitem__, definition.uses):
                if original.calls and (definition.parent or original.flags & Flags.REBOUND):
                    yield Reason("this alias may be the last reference to an object, or name a descriptor")

    def _of_top_level(self, symbol_id: int) -> Reasons:
        """Yield the reasons for a module's own name. Lookups in its own module are left to liveness."""
        project, usage = self._project, self._project.usage
        definition, module = project.definitions[symbol_id], project.module_of[symbol_id]
        yield because(usage.pinned.origin(symbol_id), "a string, star import or module object leads to it")
        if definition.name in (module.facts.exports or ()) and not project.shared(IdleExports).in_module(
            module
        ):
            yield Reason("__all__ lists it")
        if _MANGLED.match(definition.name):
            yield Reason("code in a class may spell it as a __private name")
        is_bare = definition.kind is DefKind.VARIABLE or (definition.bases and definition.code_lines <= 2)
        if definition.flags & Flags.IN_TRY_OR_WITH and (is_bare or definition.defaults):
            yield Reason("defining it inside a try may be a test for a feature")
        if definition.kind is DefKind.CLASS and self._effects.in_class_body(symbol_id):
            yield Reason("its class body does more than define names")
        if not is_private(definition.name):
            yield because(usage.whole_use(module), "code that holds its module may read any public name")
            if definition.kind is DefKind.VARIABLE and self._is_data_file(module):
                yield Reason("its file holds only values and nothing imports it, so a tool may load it")
        yield self._built_name(definition.name, "")

    def _holds_only_values(self, module: PyModule) -> bool:
        """Whether a file outside any package only sets variables, and is neither imported nor a script."""
        project, facts = self._project, module.facts
        is_loose = module.folder not in project.tree.packages and not facts.is_script
        has_code = facts.of_kind(DefKind.FUNCTION, DefKind.CLASS)
        return is_loose and not has_code and not project.usage.is_imported(module)

    def of_member(self, member: Definition, class_id: int) -> Reasons:
        """Yield the reasons for a member of a class, or for an attribute of its instances."""
        yield from self.lookups_of_member(member, class_id)
        family, origin = self._family(class_id), self._project.origin(class_id)
        if family.reads_fields and member.kind is not DefKind.FUNCTION:
            yield Reason(_MEMBERS_ARE_READ, origin)
        for base in self._calling_bases(member, class_id):
            yield Reason(f"the outside base class {base} may call it", origin)

    def _calling_bases(self, member: Definition, class_id: int) -> list[str]:
        name = member.name
        # The base may have the hook only in another version of Python than the one whose source was read.
        extends = name in member.own_attributes or member.flags & Flags.CONDITIONAL
        return [
            base
            for base in (() if name.startswith("__") else sorted(self._family(class_id).outside_bases))
            if self._may_call(base, name) or (extends and base not in knowledge().plain_bases)
        ]

    def unread_bases(self, method_id: int) -> list[str]:
        """Return the libraries' classes whose missing source is all that makes a method a root."""
        project, method = self._project, self._project.definitions[method_id]
        class_id = project.parent(method_id)
        bases = self._calling_bases(method, class_id)
        are_unread = all(
            base != UNKNOWN_BASE
            and base.partition(".")[0] not in STANDARD_LIBRARY
            and knowledge().hooks_of(base) is None
            and not project.library.hooks(base).is_complete
            for base in bases
        )
        if not (bases and are_unread) or method.name in method.own_attributes:
            return []
        is_kept = first(self.lookups_of_member(method, class_id)) or self._effects.on_definition(method_id)
        return [] if is_kept or may_be_test(project, method_id) else bases

    def lookups_of_member(self, member: Definition, class_id: int) -> Reasons:
        """Yield the reasons for a member that hold even where its class's bases are known not to use it."""
        project, name, class_name = self._project, member.name, self._project.definitions[class_id].name
        for convention in self._effects.conventions(project.module_of[class_id]):
            if name in convention.members:
                yield Reason(f"its name follows a convention of {convention.framework}")
        if _MANGLED.match(name):
            yield Reason("it is spelled out to replace the __private name of another class")
        if member.kind is DefKind.VARIABLE or "property" in member.decorators:
            if "__getattr__" in project.classes.members(class_id):
                yield Reason("its class is a proxy, whose attributes mirror those of what it stands for")
            if name.lower().endswith("_version"):
                yield Reason("other packages may probe for a version")
        if is_private(name) and (self._backs_descriptor(name, class_id) or self._is_accessor(name, class_id)):
            yield Reason("a descriptor may find it by the name of a public member")
        if not is_private(name) and self._is_for_a_protocol(class_id):
            yield Reason("its class is made to be handed to other code")
        yield self._built_name(name, class_name)
        yield because(project.usage.lookup_in(class_id, mangle(name, class_name)), _BUILT_NAME)
        family = self._family(class_id)
        yield from (because(patterns.match(name), _BUILT_NAME) for patterns in family.lookups)
        if family.reads_everything:
            yield Reason(_MEMBERS_ARE_READ, project.origin(class_id))

    def _built_name(self, name: str, class_name: str) -> Reason | None:
        """Return a reason if a string is built, anywhere, that may be a name."""
        usage = self._project.usage
        patterns = usage.patterns if is_private(name) else usage.distinctive_patterns
        origin = patterns.match(name) or patterns.match(mangle(name, class_name)) or usage.joined(name)
        return because(origin, _BUILT_NAME)

    def _backs_descriptor(self, name: str, class_id: int) -> bool:
        """Whether it is the `_size` of a `size = made()`, which learns its own name and may use that one."""
        project, classes = self._project, self._project.classes
        for relative in classes.related(class_id):
            for twin in map(project.definitions.__getitem__, classes.members(relative).get(name[1:], ())):
                if twin.kind is DefKind.VARIABLE and twin.calls:
                    return True
        return False

    def _is_accessor(self, name: str, class_id: int) -> bool:
        """Whether it is the `_get_size` that `defproperty(Node, "size")` has a library look for."""
        module, field = self._project.module_of[class_id], _ACCESSOR.sub("", name)
        if field == name or not self._project.definitions[class_id].flags & Flags.ESCAPES:
            return False
        return any(field in user.words for user in module.facts.users_of(class_id - module.first))

    def _is_for_a_protocol(self, class_id: int) -> bool:
        """Whether a class is local to a function, or names its interface with `implements(I)`."""
        project = self._project
        is_local = project.definitions[project.parent(class_id)].kind is DefKind.FUNCTION
        return is_local or any(call.endswith("implements") for call in project.definitions[class_id].calls)

    def _may_call(self, base: str, name: str) -> bool:
        """Whether a base class outside the repository may use the member of this name."""
        if base in knowledge().empty_bases:
            return False
        if base.startswith("unittest.") and name.startswith("test"):
            return True
        hooks = self._project.library.hooks(base)
        if name in hooks.names or any(fnmatchcase(name, pattern) for pattern in hooks.patterns):
            return True
        if not hooks.is_complete and (listed := knowledge().hooks_of(base)) is not None:
            return name in listed
        if base.partition(".")[0] in STANDARD_LIBRARY or base in knowledge().declarative_bases:
            # What could not be read of these is written in C, or known to call no private method.
            return not hooks.is_complete and not is_private(name)
        return not hooks.is_complete

    def _is_too_broad(self, class_id: int) -> bool:
        """Whether a lookup fits every member of hundreds of classes. Those that it means are in strings."""
        is_wild = self._project.usage.lookup_in(class_id, "", inherited=True)
        return bool(is_wild) and len(self._project.classes.descendants(class_id)) > _MOST_SUBCLASSES

    def _read_family(self, class_id: int) -> Family:
        """Return a class family's outside bases, its lookups, and which members may be read unseen."""
        project, classes, known = self._project, self._project.classes, knowledge()
        related, subclasses = classes.related(class_id), classes.descendants(class_id)
        outside, module = classes.outside_bases(related), project.module_of[class_id]
        nearby = {*subclasses, *(relative for relative in related if project.module_of[relative] is module)}
        scoped, inherited = project.usage.scoped_patterns, project.usage.inherited_patterns
        lookups = [scoped[relative] for relative in nearby & scoped.keys()]
        lookups += (inherited[base] for base in related & inherited.keys() if not self._is_too_broad(base))
        outer = project.parent(class_id)
        reads_everything = (
            # Such as a model's Meta, which whatever reads the outer class reads too.
            (outer in classes.bases and self._family(outer).reads_fields)
            or any("__getattribute__" in classes.members(relative) for relative in nearby)
            or any(base in known.interface_bases for base in classes.outside_bases([class_id]))
            or any(map(self._effects.decorator_may_read_members, subclasses))
        )
        reads_fields = (
            any(base not in known.plain_bases for base in outside)
            or self._effects.inspects_subclasses(related)
            or any(project.definitions[subclass].decorators for subclass in subclasses)
        )
        return Family(outside, lookups, reads_everything, reads_fields)
