"""The state of the walk, and the notes that it takes on its way."""

from collections import defaultdict

import libcst as cst

from sweeper_analyzers.facts import MODULE_INDEX, Definition, DefKind
from sweeper_analyzers.scan.model import (
    Deferred,
    DefinitionBuilder,
    Literal,
    NodeContext,
    Occurrence,
    Scope,
    ScopeKind,
)
from sweeper_analyzers.scan.syntax import dotted_name

_REFLECTIVE = frozenset(
    "getattr hasattr globals locals vars dir eval exec getmembers getmembers_static"
    " getattr_static attrgetter methodcaller __getattribute__ __getattr__ embed".split()
)
_RUNS_CODE = frozenset({"run", "runctx", "timeit", "Timer", "repeat"})
_GETS_MODULE = frozenset({"get", "import_module", "__import__"})
_BUILDS_STRING = frozenset("format join startswith endswith removeprefix removesuffix split".split())
_BUILDS_CLASS_OR_PATCHES = frozenset({"new_class", "type", "multiple", "update"})
TRACKED_CALLS = _REFLECTIVE | _BUILDS_STRING | _RUNS_CODE | _GETS_MODULE | _BUILDS_CLASS_OR_PATCHES


class Recorder:
    def __init__(self) -> None:
        self.module_scope = self.scope = Scope(ScopeKind.MODULE, None, MODULE_INDEX, is_early=True)
        self.builders = [DefinitionBuilder(Definition("", DefKind.MODULE, MODULE_INDEX, 1, 1))]
        self.owner = MODULE_INDEX
        self.line_index = 0
        self.tokens: list[str] = []
        self.occurrences: list[Occurrence] = []
        self.literals: list[Literal] = []
        self.spans: defaultdict[int, list[tuple[int, int, int]]] = defaultdict(list)
        """The first token, end token and logical line of the calls and other expressions in each function."""
        self.deferred = Deferred()
        self.in_type = False
        self.builds_classes = False
        self.in_main_guard = False
        self._emit = self.tokens.append

    def bind(self, node: cst.Name, access: int, scope: Scope | None = None) -> list[int]:
        """Bind a name, and return the list of its definitions in the scope."""
        scope = scope or self.scope
        name = node.value
        self.occurrences.append(Occurrence(node, scope, self.owner, len(self.tokens), access))
        self._emit(name)
        return scope.bind(name)

    def enter(self, kind: ScopeKind, definition: int | None = None) -> Scope:
        """Open a scope inside the current one, and return the current one."""
        outer = self.scope
        is_early = outer.is_early and kind is not ScopeKind.FUNCTION and kind is not ScopeKind.LAMBDA
        self.scope = Scope(kind, outer, outer.definition if definition is None else definition, is_early)
        return outer

    def note_value(self, target: cst.CSTNode, value: cst.BaseExpression) -> None:
        if type(target) is cst.Name:
            self.scope.values.setdefault(target.value, []).append(value)

    def _spot(self, node: cst.BaseExpression) -> NodeContext:
        return NodeContext(node, self.scope, self.owner, self.line_index)

    def _literal(self, node: cst.BaseExpression, token: str) -> None:
        self.literals.append(Literal(node, len(self.tokens)))
        self._emit(token)

    def _note_string(self, text: str) -> None:
        self.deferred.strings.append((text, self.owner))
        if self.in_type:
            self.deferred.quoted_types.append((text, self.scope, self.owner))

    def _note_call(self, node: cst.Call, name: str, token: int) -> None:
        """Record a call that builds a string or a class, runs code, or looks names up."""
        deferred, builder = self.deferred, self.builders[self.owner]
        first = node.args[0].value if node.args else None
        if name in _BUILDS_STRING and type(node.func) is cst.Attribute:
            deferred.built_strings.append(self._spot(node))
        elif name in _REFLECTIVE:
            deferred.reflections.append(NodeContext(node, self.scope, self.owner, self.line_index, token))
        elif name == "new_class" or (name == "type" and len(node.args) == 3):
            self.builds_classes = True
            builder.definition.calls += ("class",) * self.scope.is_early
        elif name == "multiple":
            # mock.patch.multiple takes the names to replace as keywords.
            builder.words.update(argument.keyword.value for argument in node.args if argument.keyword)
        elif name in _RUNS_CODE and first:
            deferred.code_strings.append(self._spot(first))
        elif name in _GETS_MODULE and first and dotted_name(first) == "__name__":
            deferred.reflections.append(self._spot(node))
        elif name == "get" and type(node.func) is cst.Attribute:
            self._note_key(first, node.func, node.func.value)
        elif name == "update" and type(node.func) is cst.Attribute:
            self._note_written(node.func, node.func.value)

    def _note_key(self, key: cst.CSTNode | None, *namespaces: cst.CSTNode) -> None:
        reflections = self.deferred.reflections
        if reflections and reflections[-1].node in namespaces:
            reflections[-1].key = key

    def _note_written(self, *namespaces: cst.CSTNode) -> None:
        """Forget the last use of a namespace if it is only written to, as in `globals()[name] = value`."""
        reflections = self.deferred.reflections
        if reflections and reflections[-1].node in namespaces:
            reflections.pop()
