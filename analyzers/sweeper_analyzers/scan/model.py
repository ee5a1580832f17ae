"""What the walk records on its way. It holds libcst nodes, so it never leaves the worker."""

from enum import IntEnum
from typing import Final

import libcst as cst
from msgspec import Struct

from sweeper_analyzers.facts import Definition, Write


class ScopeKind(IntEnum):
    MODULE = 0
    CLASS = 1
    FUNCTION = 2
    LAMBDA = 3
    COMPREHENSION = 4
    TYPE_PARAMETERS = 5


class Scope(Struct, eq=False):
    kind: ScopeKind
    parent: "Scope | None"
    definition: int
    """The module, class or function that it is or lies in."""
    is_early: bool
    """Whether its code runs while the module loads."""
    bound: dict[str, list[int]] = {}
    """Each name that it binds, with the definitions among those bindings."""
    declared_global: set[str] = set()
    declared_nonlocal: set[str] = set()
    values: dict[str, list[cst.BaseExpression]] = {}
    """What plain assignments give each name. A loop variable has the iterable."""
    yields: list[int] = []
    """The token of each."""
    parameters: tuple[str, ...] = ()
    self_name: str = ""
    """The first parameter of a method."""

    @property
    def module(self) -> "Scope":
        return self.parent.module if self.parent else self

    def bind(self, name: str) -> list[int]:
        """Note that this scope's code binds a name, and return the list of the name's definitions."""
        return (self.module if name in self.declared_global else self).bound.setdefault(name, [])

    def resolve(self, name: str) -> "Scope | None":
        """The scope whose binding of the name this scope sees. None for a builtin or an unbound name."""
        scope: Scope = self
        sees_class = True
        while scope.parent is not None:
            if sees_class or scope.kind is not ScopeKind.CLASS:
                if name in scope.declared_global:
                    return scope.module if name in scope.module.bound else None
                if name in scope.bound and name not in scope.declared_nonlocal:
                    return scope
            sees_class = sees_class and scope.kind is ScopeKind.TYPE_PARAMETERS
            scope = scope.parent
        return scope if name in scope.bound else None


class Access:
    READ: Final = 0
    STORE: Final = 1
    DELETE: Final = 2
    UPDATE: Final = 3
    """Read, then stored, as by +=."""
    DEFINE: Final = 4
    """Bound by a def, a class, an import or a variable's definition."""
    STORE_ATTRIBUTE: Final = 5
    """Read, to assign or delete the last of its attributes."""


class Occurrence(Struct, eq=False):
    """One appearance of a variable's name."""

    node: cst.Name
    scope: Scope
    owner: int
    token: int
    access: int = Access.READ
    attributes: tuple[str, ...] = ()
    """("b", "c") for the `a` of `a.b.c`."""
    binder: Scope | None = None
    """Where the name is bound; filled in when the walk ends."""
    starts_callee: bool = False
    """True for the `a` of `a()` and of `a.b()`."""

    @property
    def binds(self) -> bool:
        return self.access not in (Access.READ, Access.STORE_ATTRIBUTE)


class Literal(Struct, eq=False):
    node: cst.BaseExpression
    token: int


class Stmt(Struct, eq=False):
    """One small or compound statement. Its tokens are tokens[first_token:end_token]."""

    node: cst.CSTNode
    start_line: int
    end_line: int
    first_token: int
    end_token: int = 0
    suites: "list[list[Stmt]]" = []
    shares_line: bool = False
    is_docstring: bool = False
    """Any string that stands alone. It has no tokens."""
    value_token: int = 0
    """Where an assignment's value starts."""


class Function(Struct, eq=False):
    node: cst.FunctionDef
    definition: int
    scope: Scope
    annotation_tokens: list[str]
    first_token: int
    body: list[Stmt] = []
    """Without docstrings."""
    class_name: str = ""


class DefinitionBuilder(Struct, eq=False):
    """A definition, and the uses gathered for it so far."""

    definition: Definition
    uses: set[int] = set()
    qualified_names: set[int] = set()
    attributes: set[str] = set()
    own_attributes: set[str] = set()
    words: set[str] = set()
    class_attributes: set[str] = set()


class NodeContext(Struct, eq=False):
    """A node that is examined when the walk ends and every binding is known."""

    node: cst.BaseExpression
    scope: Scope
    owner: int
    line_index: int
    """Its logical line, as an index into the layout."""
    token: int = 0
    key: cst.CSTNode | None = None
    """For a namespace such as globals(), the one key that is read from it."""


class Deferred(Struct):
    """The nodes and strings that later steps ask about."""

    strings: list[tuple[str, int]] = []
    """Each with its owner."""
    docstrings: list[str] = []
    quoted_types: list[tuple[str, Scope, int]] = []
    code_strings: list[NodeContext] = []
    """What may be source text for a profiler or a timer to run."""
    built_strings: list[NodeContext] = []
    reflections: list[NodeContext] = []
    literal_sets: list[NodeContext] = []
    writes: list[Write] = []
    exports: list[cst.BaseExpression] = []
