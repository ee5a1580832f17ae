"""What one scan learns about one file. Facts depend on the file's bytes alone, so they cache by content."""

import builtins
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Final

from msgspec import Struct

from sweeper_analyzers.fingerprints import Body, Constant, LiteralSet

MODULE_INDEX: Final = 0
BUILTINS: Final = frozenset(name for name in dir(builtins) if not name.startswith("_"))
IMPLICIT_CLASS_METHODS: Final = ("__new__", "__init_subclass__", "__class_getitem__")


class DefKind(IntEnum):
    MODULE = 0
    FUNCTION = 1
    CLASS = 2
    VARIABLE = 3
    IMPORT = 4


class Flags:
    """Bits of Definition.flags. Plain integers, as IntFlag is too slow for the link stage."""

    CONDITIONAL: Final = 1 << 0
    """Inside an if, loop, with or match of its own scope."""
    IN_TRY_OR_WITH: Final = 1 << 1
    """Inside a try of its own scope."""
    TYPE_CHECKING: Final = 1 << 2
    SHARES_LINE: Final = 1 << 3
    DOCSTRING: Final = 1 << 4
    DOCTEST: Final = 1 << 5
    ASYNC: Final = 1 << 6
    GENERATOR: Final = 1 << 7
    SHIM: Final = 1 << 8
    """Says that it is deprecated, or kept for compatibility."""
    NOQA: Final = 1 << 9
    """An import marked as meant: by a linter comment, or as `import a as a`."""
    ONLY_WRAPS: Final = 1 << 10
    """A function that only defines functions and returns one, so it registers nothing as a decorator."""
    HAS_SIDE_EFFECTS: Final = 1 << 11
    """A module or class body that does more than define names."""
    BARE_ANNOTATION: Final = 1 << 12
    WHOLE_MODULE: Final = 1 << 13
    """`import a.b`, as against `from a import b`."""
    ALIASED: Final = 1 << 14
    REBOUND: Final = 1 << 15
    """Its name is also bound or deleted somewhere else."""
    CLASS_KEYWORDS: Final = 1 << 16
    COMMENTED: Final = 1 << 17
    STUB: Final = 1 << 18
    """A function whose body is only a docstring, `pass`, `...` or a raise."""
    ANNOTATED: Final = 1 << 19
    ASSERTS: Final = 1 << 20
    ESCAPES: Final = 1 << 21
    """Its own file uses it other than by calling it."""
    REASSIGNED: Final = 1 << 22
    """Rebound or deleted by something that is not itself a definition."""
    RETURNS_VALUE: Final = 1 << 23
    UNDER_MAIN_GUARD: Final = 1 << 24
    OVERWRITTEN: Final = 1 << 25
    """A function that a later one of the same name replaces before anything can read it."""
    APPLIES_ITSELF: Final = 1 << 26
    """A decorator is given `autouse` or another `name`, so a fixture may run that nothing asks for."""


class ParameterKind(IntEnum):
    POSITIONAL_ONLY = 0
    POSITIONAL_OR_KEYWORD = 1
    VAR_POSITIONAL = 2
    KEYWORD_ONLY = 3
    VAR_KEYWORD = 4


class Default(Struct, array_like=True, frozen=True, gc=False):
    """The default value of a parameter."""

    fingerprint: str
    """Equal for defaults that are written alike."""
    names: tuple[str, ...]
    is_constant: bool
    may_keep_state: bool


class Parameter(Struct, array_like=True, frozen=True, gc=False):
    name: str
    kind: ParameterKind
    default: Default | None = None

    @property
    def is_positional(self) -> bool:
        return self.kind <= ParameterKind.POSITIONAL_OR_KEYWORD

    @property
    def is_variadic(self) -> bool:
        return self.kind in (ParameterKind.VAR_POSITIONAL, ParameterKind.VAR_KEYWORD)


Signature = tuple[Parameter, ...]


class Definition(Struct, array_like=True, gc=False, eq=False):
    """A module, function, class, import, or a variable of a module or class, with what its code uses."""

    name: str
    kind: DefKind
    parent: int
    start_line: int
    end_line: int
    flags: int = 0
    code_lines: int = 0
    target: str = ""
    """What an import loads (leading dots for a relative one), a variable aliases, or a class's metaclass."""
    decorators: tuple[str, ...] = ()
    """Dotted names as written, with "()" after one that is called, and "?" for anything else."""
    bases: tuple[str, ...] = ()
    calls: tuple[str, ...] = ()
    """What is called when the definition itself is evaluated: in a value, a default or a class body."""
    signature: Signature = ()
    uses: tuple[int, ...] = ()
    """Definitions of this file that it names."""
    qualified_names: tuple[int, ...] = ()
    """Indexes into FileFacts.qualified_names."""
    attributes: tuple[str, ...] = ()
    """Attributes taken from objects of unknown type."""
    own_attributes: tuple[str, ...] = ()
    """Attributes taken from self, cls or super()."""
    words: tuple[str, ...] = ()
    """Identifiers in its strings that may name code."""
    class_attributes: tuple[str, ...] = ()
    """Those of the attributes that it takes only from classes of its file, by their names."""

    @property
    def defaults(self) -> list[Default]:
        return [parameter.default for parameter in self.signature if parameter.default]

    @property
    def has_stateful_default(self) -> bool:
        """Whether one of its defaults may keep state between calls."""
        return any(default.may_keep_state for default in self.defaults)

    @property
    def is_abstract(self) -> bool:
        return any("abstract" in decorator for decorator in self.decorators)

    @property
    def is_plainly_decorated(self) -> bool:
        return {"staticmethod", "classmethod", "property"}.issuperset(self.decorators)

    @property
    def is_passed_on(self) -> bool:
        """Whether a decorator or other code gets hold of it, and so may read its source or its frame."""
        return bool(self.flags & Flags.ESCAPES) or not self.is_plainly_decorated


class Receiver(IntEnum):
    ANY = 0
    SCOPE = 1
    """The module, class or function at NameLookup.scope."""
    PATH = 2
    GIVEN = 3
    """Whatever class or module the code at NameLookup.owner loads, or is handed by a caller."""
    CALLER_LOCALS = 4
    CALLER_GLOBALS = 5
    UNSEEN = 6
    """A string is built that looks like a name, for some other code to look up."""


class NameLookup(Struct, array_like=True, frozen=True, order=True, gc=False):
    """A name computed at run time, as by getattr, globals() or eval."""

    pattern: str
    """The name, with * for each unknown part."""
    receiver: Receiver = Receiver.ANY
    scope: int = MODULE_INDEX
    path: str = ""
    is_local: bool = False
    """It says too little to be about code far away: subclasses in other files, or the whole repository."""
    owner: int = MODULE_INDEX
    """The definition whose code looks."""
    line: int = 0
    is_listing: bool = False
    """It goes through a namespace, as vars() does, where getattr() would also find what is inherited."""

    @property
    def is_in_own_module(self) -> bool:
        return self.receiver is Receiver.SCOPE and self.scope == MODULE_INDEX


class Reflection(Struct, array_like=True, frozen=True, order=True, gc=False):
    """A use of a name that may let the program observe itself."""

    line: int
    name: str
    """Resolved through the file's imports, and spelled as in reflection.toml."""
    owner: int
    is_on_self: bool


class Unreachable(Struct, array_like=True, frozen=True, gc=False):
    function: int
    start_line: int
    end_line: int
    code_lines: int
    after: str
    """What cuts the statements off."""
    obstacle: str
    """Why deleting them is not safe, if it is not."""
    is_switched_off: bool
    sole_names: tuple[str, ...] = ()
    """Names that the function reads here and nowhere else."""


class Forward(Struct, array_like=True, frozen=True, gc=False):
    """A function whose whole body passes its parameters, unchanged and in order, to one call."""

    function: int
    callee: str
    """A dotted name, starting with "super()." or "self." where it is a method of the same object."""
    returns: bool
    by_keyword: tuple[str, ...]
    """Positional parameters that it passes on by name."""


class Write(Struct, array_like=True, frozen=True, gc=False):
    """A statement in a function that only stores in one attribute, or adds to it."""

    function: int
    attribute: str
    start_line: int
    end_line: int
    is_constant: bool
    is_computed: bool
    """Whether the value is more than a constant or a variable."""
    is_on_self: bool


class Store(Struct, array_like=True, frozen=True, gc=False):
    """A statement that gives a local variable a value which nothing reads."""

    function: int
    name: str
    start_line: int
    end_line: int
    is_literal: bool
    is_replaced: bool
    """Whether the variable is of use, with a later value."""


class Suppression(Struct, array_like=True, frozen=True, gc=False):
    line: int
    """The line that the comment speaks for, or 0 for the whole file."""
    kinds: tuple[str, ...]
    """Empty for every kind."""


class Prose(Struct, array_like=True, frozen=True, gc=False):
    """What comments, docstrings and layout say of whether code is wanted."""

    keep_hints: tuple[int, ...] = ()
    """The lines of those that speak of later, of debugging or of a linter."""
    mentioned: tuple[str, ...] = ()
    """The file's own names that they mention, away from the definition."""
    users: tuple[tuple[int, str], ...] = ()
    """The lines of those that say who uses some code, each with that name."""
    tables: tuple[tuple[int, int], ...] = ()
    """The first and last line of each run of constants that is laid out as a table of codes."""
    keeps_stubs: bool = False
    """Whether the module's docstring says that its functions stay although they do nothing."""
    says_kept: bool = False
    """Whether one says outright that some unused code stays, as "keeping this around" does."""

    def has_keep_hint(self, start_line: int, end_line: int = 0) -> bool:
        """Whether one lies among these lines, or just above them."""
        return any(start_line - 2 <= line <= max(start_line, end_line) for line in self.keep_hints)


class FileFacts(Struct, array_like=True, dict=True):
    definitions: list[Definition]
    """In source order, with the module itself first."""
    lines: int = 0
    qualified_names: tuple[str, ...] = ()
    """Uses of imported names, spelled out from the import's target: "os.path.join", ".models.User"."""
    import_time_names: tuple[int, ...] = ()
    """Those of the paths that are evaluated while the module loads."""
    assigned_names: tuple[int, ...] = ()
    """Those of the paths that are assigned to or deleted."""
    stored_attributes: tuple[str, ...] = ()
    """Attributes assigned on its classes and on what it imports."""
    dotted_strings: tuple[str, ...] = ()
    global_names: tuple[str, ...] = ()
    """Every name that is read from the module's scope or beyond."""
    unbound_names: tuple[str, ...] = ()
    """Those that the file does not bind: builtins, names from star imports, and mistakes."""
    parameter_names: tuple[str, ...] = ()
    exports: tuple[str, ...] | None = None
    """The strings in __all__."""
    computed_exports: bool = False
    lookups: tuple[NameLookup, ...] = ()
    reflections: tuple[Reflection, ...] = ()
    loads_modules: bool = False
    """It gets hold of modules at run time, so any attribute it takes may be a module's."""
    builds_classes: bool = False
    """It makes classes at run time, so any two classes may end up as the bases of one."""
    is_script: bool = False
    unused_imports: tuple[int, ...] = ()
    """The imports that nothing in this file uses."""
    repeated_imports: tuple[int, ...] = ()
    """Top-level imports that only repeat an earlier one, where nothing else binds the name."""
    unreachable: tuple[Unreachable, ...] = ()
    forwards: tuple[Forward, ...] = ()
    suppressions: tuple[Suppression, ...] = ()
    prose: Prose = Prose()
    unread_writes: tuple[Write, ...] = ()
    """Those to attributes that this file uses in no other way."""
    unread_stores: tuple[Store, ...] = ()
    bodies: tuple[Body, ...] = ()
    literal_sets: tuple[LiteralSet, ...] = ()
    constants: tuple[Constant, ...] = ()
    loose_names: tuple[tuple[str, int], ...] = ()
    """Symbols that a loop or `global` binds, say, and no definition of their scope. Each with its setter."""

    @property
    def is_reflective(self) -> bool:
        """Whether it may read its own top-level names without spelling them, as through globals() or eval."""
        return any(lookup.is_in_own_module for lookup in self.lookups)

    @property
    def redundant(self) -> list[int]:
        """The bindings that can go while their names stay."""
        overwritten = (i for i, found in enumerate(self.definitions) if found.flags & Flags.OVERWRITTEN)
        return [*self.repeated_imports, *overwritten]

    def symbol(self, index: int) -> str:
        """A definition's name, qualified within the file."""
        names = []
        while index != MODULE_INDEX:
            definition = self.definitions[index]
            names.append(definition.name)
            index = definition.parent
        return ".".join(reversed(names))

    def of_kind(self, *kinds: DefKind) -> list[Definition]:
        return [definition for definition in self.definitions if definition.kind in kinds]

    def users_of(self, index: int) -> list[Definition]:
        """Return the definitions of this file that name the one at an index."""
        return [definition for definition in self.definitions if index in definition.uses]

    def symbol_of(self, store: Store) -> str:
        return f"{self.symbol(store.function)}.{store.name}"

    def find(self, symbol: str) -> list[int]:
        """Return the index of every definition with this qualified name."""
        return list(self.by_symbol.get(symbol, ()))

    @cached_property
    def declared(self) -> dict[object, object]:
        """The value of each Fact that an analyzer declares."""
        return {}

    @cached_property
    def by_symbol(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for index in range(len(self.definitions)):
            found.setdefault(self.symbol(index), []).append(index)
        return found


@dataclass(frozen=True)
class Unparsed:
    """A Python file that could not be analysed. Every word in it counts as a reference."""

    reason: str


def is_special(name: str) -> bool:
    """Whether a name is reserved for a protocol, like __eq__ or _missing_."""
    return name[:1] == "_" == name[-1]


def is_private(name: str) -> bool:
    return name.startswith("_") and not is_special(name)


def is_mangled(name: str) -> bool:
    return name.startswith("__") and not name.endswith("__")


def mangle(name: str, class_name: str) -> str:
    """How code outside a class spells its member."""
    return f"_{class_name.lstrip('_')}{name}" if name.startswith("__") else name


def import_root(definition: Definition) -> str:
    """What an import's name stands for: `import a.b` binds a."""
    binds_top = definition.flags & (Flags.WHOLE_MODULE | Flags.ALIASED) == Flags.WHOLE_MODULE
    return definition.name if binds_top else definition.target
