"""The part of the walk that covers expressions.

It writes each expression as tokens in prefix order, which are the same whatever the layout, quotes or
brackets. A variable is its name, an attribute starts with ".", a string with "'", a number with "#", a
keyword argument with "=", and syntax with "<".
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import libcst as cst

from sweeper_analyzers.facts import MODULE_INDEX, Default, Flags, Parameter, ParameterKind, Signature
from sweeper_analyzers.scan.model import Access, Occurrence, ScopeKind
from sweeper_analyzers.scan.recorder import TRACKED_CALLS, Recorder
from sweeper_analyzers.scan.syntax import all_parameters, dotted_name, unquote
from sweeper_analyzers.scan.tokens import TAGS

END = "<end"
ABSENT = "<absent"
_NAMESPACES = frozenset({"__dict__", "__globals__", "f_globals", "f_locals"})
_CONSTANTS = {"True": "#True", "False": "#False", "None": "#None"}
_TAKES_QUOTED_TYPES = frozenset(
    "cast TypeVar NewType NamedTuple TypedDict ForwardRef TypeAliasType assert_type TypeAdapter"
    " make_dataclass".split()
)
_GENERIC_BUILTINS = frozenset("list dict set frozenset tuple type deque defaultdict ref".split())
_LITERAL_SET_SIZE = 3
_SPAN_SIZES = range(6, 80)
"""In tokens. `json.loads(self.value)` has six."""
_PARAMETER_KINDS = tuple(ParameterKind)
_STATEFUL = ("<Dict", "<List", "<Set", "<Call")


def tag(node: cst.CSTNode) -> str:
    return TAGS[type(node)]


class ExpressionWalk(Recorder):
    def expression(self, node: cst.CSTNode) -> None:
        first, kind = len(self.tokens), type(node)
        _HANDLERS[kind](self, node)
        if kind is not cst.Call:
            self._note_span(first)

    def _note_span(self, first: int) -> None:
        """Record the expression that has just been walked, if a helper could stand for it."""
        end = len(self.tokens)
        if end - first in _SPAN_SIZES:
            self.spans[self.scope.definition].append((first, end, self.line_index))

    def optional(self, node: cst.CSTNode | None) -> None:
        if node is None:
            self._emit(ABSENT)
        else:
            self.expression(node)

    def type_expression(self, node: cst.CSTNode) -> None:
        was_in_type, self.in_type = self.in_type, True
        self.expression(node)
        self.in_type = was_in_type

    def target(self, node: cst.CSTNode, access: int = Access.STORE) -> None:
        """Visit the target of an assignment or a deletion, and bind its names."""
        if type(node) is cst.Name:
            self.bind(node, access)
        elif type(node) is cst.Attribute:
            self._visit_attribute(node, Access.STORE_ATTRIBUTE)
        elif isinstance(node, cst.Tuple | cst.List):
            self._emit("<Tuple")
            for element in node.elements:
                if type(element) is cst.StarredElement:
                    self._emit("<*")
                self.target(element.value, access)
            self._emit(END)
        elif type(node) is cst.StarredElement:
            self.target(node.value, access)
        else:
            self.expression(node)
            if access == Access.STORE and type(node) is cst.Subscript:
                self._note_written(node.value)

    def signature(self, node: cst.Parameters) -> Signature:
        """Return the parameters. Their defaults are walked here, as they belong to the outer scope."""
        parameters = []
        for parameter, kind in _with_kinds(node):
            self._emit(f"<param{parameter.star if isinstance(parameter.star, str) else ''}")
            default = self._visit_default(parameter.default) if parameter.default else None
            parameters.append(Parameter(parameter.name.value, kind, default))
        if type(node.star_arg) is cst.ParamStar:
            self._emit(f"<keywords{len(node.kwonly_params)}")
        if node.posonly_params:
            self._emit(f"<positional{len(node.posonly_params)}")
        return tuple(parameters)

    def _visit_default(self, node: cst.BaseExpression) -> Default:
        first_token, first_occurrence = len(self.tokens), len(self.occurrences)
        self.expression(node)
        tokens = self.tokens[first_token:]
        names = tuple(occurrence.node.value for occurrence in self.occurrences[first_occurrence:])
        is_constant = tokens == ["<Tuple", END] or (tokens[-1][0] in "'#" and tokens[:-1] in ([], ["<Minus"]))
        may_keep_state = any(token.startswith(_STATEFUL) for token in tokens)
        return Default(" ".join(tokens), names, is_constant, may_keep_state)

    def arguments(self, arguments: Sequence[cst.Arg]) -> int:
        """Walk a call's arguments, and count those given by keyword."""
        keywords = 0
        for argument in arguments:
            if argument.keyword is not None:
                self._emit("=" + argument.keyword.value)
                keywords += 1
            elif argument.star:
                self._emit("<" + argument.star)
            value = argument.value
            _HANDLERS[type(value)](self, value)
        self._emit(END)
        return keywords

    def _visit_name(self, node: cst.Name) -> None:
        name = node.value
        if name in _CONSTANTS:
            self._literal(node, _CONSTANTS[name])
        else:
            self.occurrences.append(Occurrence(node, self.scope, self.owner, len(self.tokens)))
            self._emit(name)

    def _visit_attribute(self, node: cst.Attribute, access: int = Access.READ) -> None:
        attributes: tuple[str, ...] = (node.attr.value,)
        root = node.value
        while type(root) is cst.Attribute:
            attributes = (root.attr.value, *attributes)
            root = root.value
        if type(root) is cst.Name and root.value not in _CONSTANTS:
            token = len(self.tokens)
            self.occurrences.append(Occurrence(root, self.scope, self.owner, token, access, attributes))
            self._emit(root.value)
        else:
            # The brackets tell (a + b).c from a + b.c.
            self._emit("<Attribute")
            self.expression(root)
            self._emit(END)
            builder = self.builders[self.owner]
            on_super = type(root) is cst.Call and dotted_name(root.func) == "super"
            (builder.own_attributes if on_super else builder.attributes).add(attributes[0])
            builder.attributes.update(attributes[1:])
        for attribute in attributes:
            self._emit("." + attribute)
        if not _NAMESPACES.isdisjoint(attributes):
            self.deferred.reflections.append(self._spot(node))

    def _visit_call(self, node: cst.Call) -> None:
        token = len(self.tokens)
        self._emit("<Call")
        function = node.func
        first_occurrence = len(self.occurrences)
        _HANDLERS[type(function)](self, function)
        if len(self.occurrences) > first_occurrence and self.occurrences[first_occurrence].token == token + 1:
            self.occurrences[first_occurrence].starts_callee = True
        if self.scope.is_early and (self.owner != MODULE_INDEX or not self.in_main_guard):
            self.builders[self.owner].definition.calls += (dotted_name(function),)
        if type(function) is cst.Attribute:
            name = function.attr.value
        else:
            name = function.value if type(function) is cst.Name else ""
        if name in TRACKED_CALLS:
            self._note_call(node, name, token)
        was_in_type, self.in_type = self.in_type, name in _TAKES_QUOTED_TYPES
        if self.arguments(node.args) >= _LITERAL_SET_SIZE:
            self.deferred.literal_sets.append(self._spot(node))
        self.in_type = was_in_type
        self._note_span(token)

    def _visit_number(self, node: cst.Integer | cst.Float | cst.Imaginary) -> None:
        self._literal(node, "#" + node.value)

    def _visit_string(self, node: cst.SimpleString) -> None:
        prefix, text = unquote(node.value)
        self._literal(node, _string_token(prefix, text))
        self._note_string(text)

    def _visit_concatenation(self, node: cst.ConcatenatedString) -> None:
        pieces: list[cst.BaseExpression] = []
        rest: cst.BaseExpression = node
        while type(rest) is cst.ConcatenatedString:
            pieces.append(rest.left)
            rest = rest.right
        pieces.append(rest)
        plain = [unquote(piece.value) for piece in pieces if type(piece) is cst.SimpleString]
        text = "".join(text for _, text in plain)
        is_uniform = len(plain) == len(pieces) and len({prefix for prefix, _ in plain}) == 1
        # A piece that ends inside an escape would join the next to mean something else.
        if is_uniform and not any("\\" in text[-3:] and text[-1].isdigit() for _, text in plain):
            self._literal(node, _string_token(plain[0][0], text))
            self._note_string(text)
        else:
            self._emit("<ConcatenatedString")
            for piece in pieces:
                self._string_piece(piece)
            self._emit(END)
            self.deferred.built_strings.append(self._spot(node))

    def _string_piece(self, piece: cst.BaseExpression) -> None:
        """Walk one piece of a concatenation. It cannot become a variable, so it is not noted as a literal."""
        self.expression(piece)
        if type(piece) is cst.SimpleString:
            self.literals.pop()

    def _visit_template(self, node: cst.FormattedString | cst.TemplatedString) -> None:
        self._emit("<" + "".join(sorted(node.start.lower().strip("'\""))) + "-string")
        self._visit_template_parts(node.parts)
        self.deferred.built_strings.append(self._spot(node))

    def _visit_template_parts(self, parts: Sequence[cst.CSTNode]) -> None:
        for part in parts:
            if isinstance(part, cst.FormattedStringText | cst.TemplatedStringText):
                self._emit("'" + part.value)
                self.deferred.strings.append((part.value, self.owner))
            elif isinstance(part, cst.FormattedStringExpression | cst.TemplatedStringExpression):
                # A field that ends in = prints its own source text.
                shown = cst.Module([]).code_for_node(part) if part.equal else ""
                self._emit(f"<field{part.conversion or ''}{shown}")
                self.expression(part.expression)
                if part.format_spec:
                    self._emit("<format")
                    self._visit_template_parts(part.format_spec)
        self._emit(END)

    def _visit_operation(self, node: cst.BinaryOperation | cst.BooleanOperation) -> None:
        operator, left, right = node.operator, node.left, node.right
        self._emit(TAGS[type(operator)])
        _HANDLERS[type(left)](self, left)
        _HANDLERS[type(right)](self, right)
        if type(left) is cst.SimpleString or (type(right) is cst.SimpleString and type(operator) is cst.Add):
            self.deferred.built_strings.append(self._spot(node))

    def _visit_unary(self, node: cst.UnaryOperation) -> None:
        self._emit(TAGS[type(node.operator)])
        self.expression(node.expression)

    def _visit_comparison(self, node: cst.Comparison) -> None:
        if len(node.comparisons) > 1:
            self._emit(f"<chain{len(node.comparisons)}")
        for comparison in node.comparisons:
            self._emit(TAGS[type(comparison.operator)])
        self.expression(node.left)
        for comparison in node.comparisons:
            self.expression(comparison.comparator)

    def _visit_subscript(self, node: cst.Subscript) -> None:
        self._emit("<Subscript")
        self.expression(node.value)
        was_in_type = self.in_type
        generic = dotted_name(node.value).rpartition(".")[2]
        looks_generic = generic in _GENERIC_BUILTINS or (generic[0].isupper() and not generic.isupper())
        self.in_type = generic != "Literal" and (was_in_type or looks_generic)
        if generic == "modules":
            self.deferred.reflections.append(self._spot(node))
        for element in node.slice:
            index = element.slice
            if type(index) is cst.Index:
                if index.star:
                    self._emit("<*")
                self._note_key(index.value, node.value)
                self.expression(index.value)
            elif type(index) is cst.Slice:
                self._emit("<Slice")
                for bound in (index.lower, index.upper, index.step):
                    self.optional(bound)
        if len(node.slice) == 1 and type(node.slice[0].comma) is cst.Comma:
            self._emit("<,")
        self._emit(END)
        self.in_type = was_in_type

    def _visit_sequence(self, node: cst.Tuple | cst.List | cst.Set) -> None:
        self._emit(TAGS[type(node)])
        for element in node.elements:
            value = element if type(element) is cst.StarredElement else element.value
            _HANDLERS[type(value)](self, value)
        self._emit(END)

    def _visit_starred(self, node: cst.StarredElement) -> None:
        self._emit("<*")
        self.expression(node.value)

    def _visit_dict(self, node: cst.Dict) -> None:
        self._emit("<Dict")
        for element in node.elements:
            if type(element) is cst.DictElement:
                self.expression(element.key)
            else:
                self._emit("<**")
            self.expression(element.value)
        self._emit(END)
        if len(node.elements) >= _LITERAL_SET_SIZE:
            self.deferred.literal_sets.append(self._spot(node))

    def _visit_comprehension(
        self, node: cst.ListComp | cst.SetComp | cst.GeneratorExp | cst.DictComp | cst.StarredDictComp
    ) -> None:
        self._emit(tag(node))
        self.expression(node.for_in.iter)
        outer = self.enter(ScopeKind.COMPREHENSION)
        clause: cst.CompFor | None = node.for_in
        while clause is not None:
            self._emit("<async for" if clause.asynchronous else "<for")
            if clause is not node.for_in:
                self.expression(clause.iter)
            self.target(clause.target)
            self.note_value(clause.target, clause.iter)
            for condition in clause.ifs:
                self._emit("<if")
                self.expression(condition.test)
            clause = clause.inner_for_in
        if type(node) is cst.DictComp:
            self.expression(node.key)
        self.expression(node.value if isinstance(node, cst.DictComp | cst.StarredDictComp) else node.elt)
        self.scope = outer

    def _visit_conditional(self, node: cst.IfExp) -> None:
        self._emit("<IfExp")
        self.expression(node.test)
        self.expression(node.body)
        self.expression(node.orelse)

    def _visit_lambda(self, node: cst.Lambda) -> None:
        self._emit("<Lambda")
        self.signature(node.params)
        outer = self.enter(ScopeKind.LAMBDA)
        self._emit(END)
        for parameter in all_parameters(node.params):
            self.bind(parameter.name, Access.STORE)
        self.expression(node.body)
        self.scope = outer

    def _visit_walrus(self, node: cst.NamedExpr) -> None:
        self._emit("<NamedExpr")
        self.expression(node.value)
        scope = self.scope
        while scope.kind is ScopeKind.COMPREHENSION and scope.parent is not None:
            scope = scope.parent
        self.bind(cst.ensure_type(node.target, cst.Name), Access.STORE, scope)
        if scope.is_early:
            self.builders[self.owner].definition.calls += (":=",)

    def _visit_await(self, node: cst.Await) -> None:
        self._emit("<Await")
        self.expression(node.expression)

    def _visit_yield(self, node: cst.Yield) -> None:
        if self.scope.kind is ScopeKind.FUNCTION:
            self.builders[self.scope.definition].definition.flags |= Flags.GENERATOR
            self.scope.yields.append(len(self.tokens))
        self._emit("<Yield")
        if type(node.value) is cst.From:
            self._emit("<From")
            self.expression(node.value.item)
        else:
            self.optional(node.value)

    def _visit_ellipsis(self, node: cst.Ellipsis) -> None:
        self._emit("<Ellipsis")


def _with_kinds(node: cst.Parameters) -> list[tuple[cst.Param, ParameterKind]]:
    groups = (node.posonly_params, node.params, [node.star_arg], node.kwonly_params, [node.star_kwarg])
    pairs: Iterable[tuple[Sequence[object], ParameterKind]] = zip(groups, _PARAMETER_KINDS, strict=True)
    return [(parameter, kind) for group, kind in pairs for parameter in group if type(parameter) is cst.Param]


def _string_token(prefix: str, text: str) -> str:
    if not prefix:
        return "'" + text
    marks = sorted(set(prefix.lower()) - ({"u"} if "\\" in text else {"u", "r"}))
    return "'" + text + "".join("\0" + mark for mark in marks)


_HANDLERS: dict[type, Callable[[ExpressionWalk, Any], None]] = {
    cst.Name: ExpressionWalk._visit_name,
    cst.Attribute: ExpressionWalk._visit_attribute,
    cst.Call: ExpressionWalk._visit_call,
    cst.SimpleString: ExpressionWalk._visit_string,
    cst.ConcatenatedString: ExpressionWalk._visit_concatenation,
    cst.UnaryOperation: ExpressionWalk._visit_unary,
    cst.Comparison: ExpressionWalk._visit_comparison,
    cst.Subscript: ExpressionWalk._visit_subscript,
    cst.StarredElement: ExpressionWalk._visit_starred,
    cst.Dict: ExpressionWalk._visit_dict,
    cst.IfExp: ExpressionWalk._visit_conditional,
    cst.Lambda: ExpressionWalk._visit_lambda,
    cst.NamedExpr: ExpressionWalk._visit_walrus,
    cst.Await: ExpressionWalk._visit_await,
    cst.Yield: ExpressionWalk._visit_yield,
    cst.Ellipsis: ExpressionWalk._visit_ellipsis,
    **dict.fromkeys((cst.Integer, cst.Float, cst.Imaginary), ExpressionWalk._visit_number),
    **dict.fromkeys((cst.FormattedString, cst.TemplatedString), ExpressionWalk._visit_template),
    **dict.fromkeys((cst.BinaryOperation, cst.BooleanOperation), ExpressionWalk._visit_operation),
    **dict.fromkeys((cst.Tuple, cst.List, cst.Set), ExpressionWalk._visit_sequence),
    **dict.fromkeys(
        (cst.ListComp, cst.SetComp, cst.GeneratorExp, cst.DictComp, cst.StarredDictComp),
        ExpressionWalk._visit_comprehension,
    ),
}
