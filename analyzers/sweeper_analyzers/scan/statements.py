"""The walk itself: blocks, functions, classes and control flow, with their line numbers."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any

import libcst as cst

from sweeper_analyzers.facts import Definition, DefKind, Flags
from sweeper_analyzers.scan.bindings import BindingWalk
from sweeper_analyzers.scan.expressions import END, tag
from sweeper_analyzers.scan.layout import read_layout
from sweeper_analyzers.scan.model import Access, Function, ScopeKind, Stmt
from sweeper_analyzers.scan.syntax import UNKNOWN, all_parameters, descendants, dotted_name, string_value

_AUTODOC = re.compile(r"\.\. auto\w+:: +([\w.]+)")
_APPLIES_ITSELF = frozenset({"autouse", "name", "**"})


class Walk(BindingWalk):
    """One parse and one pass over source with LF line ends."""

    def __init__(self, source: str, parse: Callable[[str], cst.Module] = cst.parse_module) -> None:
        super().__init__()
        self.source = source
        self.tree = parse(source)
        self.layout = read_layout(source)
        self.functions: list[Function] = []
        self.docstring_lines: list[int] = []
        """Indexes into the layout."""
        self.is_script = source.startswith("#!")
        self.line_tokens: list[int] = []
        """The position of the first token of each logical line."""
        self.line_index = -1
        self.body = self._visit_block(self.tree.body)
        if self.body and self.body[0].is_docstring:
            self.builders[self.owner].definition.flags |= Flags.DOCSTRING
        if self.line_index + 1 != len(self.layout.starts):
            raise SyntaxError("its lines could not be told apart")
        for occurrence in self.occurrences:
            occurrence.binder = occurrence.scope.resolve(occurrence.node.value)

    def code_lines(self, start_line: int, end_line: int) -> int:
        """How many of these lines hold code, as against blanks, comments and docstrings."""
        starts, before = self.layout.starts, self._code_lines_before
        return before[bisect_right(starts, end_line)] - before[bisect_left(starts, start_line)]

    @cached_property
    def calls(self) -> dict[cst.BaseExpression, cst.Call]:
        """Each call, by the expression that it calls."""
        return {node.func: node for node in descendants(self.tree) if isinstance(node, cst.Call)}

    @cached_property
    def lines(self) -> list[str]:
        return self.source.split("\n")

    @cached_property
    def _code_lines_before(self) -> list[int]:
        sizes = [end - start + 1 for start, end in zip(self.layout.starts, self.layout.ends, strict=True)]
        for index in self.docstring_lines:
            sizes[index] = 0
        return [0, *accumulate(sizes)]

    def _next_line(self) -> None:
        self.line_index += 1
        self.line_tokens.append(len(self.tokens))

    def _visit_block(self, nodes: Sequence[cst.CSTNode]) -> list[Stmt]:
        statements: list[Stmt] = []
        for node in nodes:
            self._next_line()
            if type(node) is cst.SimpleStatementLine:
                for small in node.body:
                    statements.append(self._statement(small, len(node.body) > 1))
            else:
                statements.append(self._statement(node, False))
        return statements

    def _statement(self, node: cst.CSTNode, shares_line: bool) -> Stmt:
        """Walk one statement, and return it with the lines and tokens that it spans."""
        layout = self.layout
        statement = Stmt(node, layout.starts[self.line_index], 0, len(self.tokens))
        statement.shares_line = shares_line
        _HANDLERS[type(node)](self, node, statement)
        statement.end_line = layout.ends[self.line_index]
        statement.end_token = len(self.tokens)
        return statement

    def _suite(self, node: cst.BaseSuite, statement: Stmt, context: int = Flags.CONDITIONAL) -> None:
        """Walk a clause's body under the context flags, and add it to the statement's suites."""
        outer = self._context
        self._context |= context
        self._emit("<:")
        if type(node) is cst.IndentedBlock:
            statement.suites.append(self._visit_block(node.body))
        else:
            statement.suites.append([self._statement(small, True) for small in node.body])
        self._emit(END)
        self._context = outer

    def _clause(
        self, node: cst.Else | cst.Finally | None, statement: Stmt, context: int = Flags.CONDITIONAL
    ) -> None:
        if node is not None:
            self._next_line()
            self._emit(tag(node))
            self._suite(node.body, statement, context)

    def _visit_decorators(self, node: cst.FunctionDef | cst.ClassDef, definition: Definition) -> None:
        for decorator in node.decorators:
            expression = decorator.decorator
            self._emit("<@")
            self.expression(expression)
            self._next_line()
            if type(expression) is cst.Call:
                definition.decorators += (dotted_name(expression.func) + "()",)
                given = (arg.keyword.value if arg.keyword else arg.star for arg in expression.args)
                definition.flags |= Flags.APPLIES_ITSELF * (not _APPLIES_ITSELF.isdisjoint(given))
            else:
                definition.decorators += (dotted_name(expression),)
        called = {decorator.removesuffix("()") for decorator in definition.decorators}
        definition.calls = tuple(call for call in definition.calls if call not in called)

    def _definition_body(self, body: cst.BaseSuite, statement: Stmt, definition: Definition) -> None:
        context, self._context = self._context, 0
        self._suite(body, statement, 0)
        self._context = context
        definition.end_line = self.layout.ends[self.line_index]
        if statement.suites[0][0].is_docstring:
            definition.flags |= Flags.DOCSTRING

    def _visit_function(self, node: cst.FunctionDef, statement: Stmt) -> None:
        index = self._define(
            node.name.value, DefKind.FUNCTION, statement, Flags.ASYNC if node.asynchronous else 0
        )
        definition = self.builders[index].definition
        scope, owner, self.owner = self.scope, self.owner, index
        self._visit_decorators(node, definition)
        self._emit("<async def" if node.asynchronous else "<def")
        self.bind(node.name, Access.DEFINE).append(index)
        definition.signature = self.signature(node.params)
        self._visit_type_parameters(node.type_parameters)
        parameters = all_parameters(node.params)
        first_annotation = len(self.tokens)
        for annotation in (*(parameter.annotation for parameter in parameters), node.returns):
            self._emit("<annotation")
            if annotation is not None:
                definition.flags |= Flags.ANNOTATED
                self.type_expression(annotation.annotation)
        annotations = self.tokens[first_annotation:]
        self.enter(ScopeKind.FUNCTION, index)
        for parameter in parameters:
            self.bind(parameter.name, Access.STORE)
        positional = node.params.posonly_params or node.params.params
        if scope.kind is ScopeKind.CLASS and positional and "staticmethod" not in definition.decorators:
            self.scope.self_name = positional[0].name.value
        self.scope.parameters = tuple(parameter.name.value for parameter in parameters)
        function = Function(node, index, self.scope, annotations, statement.first_token)
        if scope.kind is ScopeKind.CLASS:
            function.class_name = self.builders[scope.definition].definition.name
        self.functions.append(function)
        self._definition_body(node.body, statement, definition)
        function.body = [inner for inner in statement.suites[0] if not inner.is_docstring]
        self.scope, self.owner = scope, owner

    def _visit_class(self, node: cst.ClassDef, statement: Stmt) -> None:
        index = self._define(node.name.value, DefKind.CLASS, statement)
        definition = self.builders[index].definition
        scope, owner, self.owner = self.scope, self.owner, index
        self._visit_decorators(node, definition)
        self._emit("<class")
        self.bind(node.name, Access.DEFINE).append(index)
        self._visit_type_parameters(node.type_parameters)
        self.arguments((*node.bases, *node.keywords))
        for base in node.bases:
            self._note_base(base, definition)
        for keyword in node.keywords:
            if keyword.keyword is not None and keyword.keyword.value == "metaclass":
                definition.target = dotted_name(keyword.value)
            else:
                definition.flags |= Flags.CLASS_KEYWORDS
        self.enter(ScopeKind.CLASS, index)
        self._definition_body(node.body, statement, definition)
        self.scope, self.owner = scope, owner

    def _note_base(self, base: cst.Arg, definition: Definition) -> None:
        value = base.value
        if type(value) is cst.Call and dotted_name(value.func).endswith("with_metaclass") and value.args:
            definition.target = dotted_name(value.args[0].value)
            for argument in value.args[1:]:
                self._note_base(argument, definition)
        else:
            name = dotted_name(value.value if type(value) is cst.Subscript else value)
            root = name.partition(".")[0]
            binder = self.scope.resolve(root)
            is_variable = binder is not None and not binder.is_early and not binder.bound[root]
            definition.bases += (UNKNOWN if base.star or is_variable else name,)

    def _visit_expression_statement(self, node: cst.Expr, statement: Stmt) -> None:
        value = node.value
        if (text := string_value(value)) is not None:
            statement.is_docstring = True
            if not statement.shares_line:
                self.docstring_lines.append(self.line_index)
            for name in _AUTODOC.findall(text) if ".. auto" in text else ():
                self.deferred.quoted_types.append((name, self.scope, self.owner))
            if ">>>" in text:
                self.deferred.docstrings.append(text)
                self.builders[self.scope.definition].definition.flags |= Flags.DOCTEST
            return
        self._emit("<Expr")
        self.expression(value)
        if type(value) is cst.Call and dotted_name(value.func).startswith("__all__."):
            self.deferred.exports.extend(argument.value for argument in value.args)
        elif type(value) is not cst.Ellipsis:
            self._note_side_effect()

    def _visit_return(self, node: cst.Return, statement: Stmt) -> None:
        self._emit("<Return")
        if node.value is not None:
            self.builders[self.scope.definition].definition.flags |= Flags.RETURNS_VALUE
        self.optional(node.value)

    def _visit_raise(self, node: cst.Raise, statement: Stmt) -> None:
        self._emit("<Raise")
        self.optional(node.exc)
        if node.cause is not None:
            self._emit("<From")
            self.expression(node.cause.item)
        self._note_side_effect()

    def _visit_assert(self, node: cst.Assert, statement: Stmt) -> None:
        self._emit("<Assert")
        self.builders[self.scope.definition].definition.flags |= Flags.ASSERTS
        self.expression(node.test)
        if node.msg is not None:
            self._emit("<,")
            self.expression(node.msg)

    def _visit_keyword(self, node: cst.Pass | cst.Break | cst.Continue, statement: Stmt) -> None:
        self._emit(tag(node))

    def _visit_if(self, node: cst.If, statement: Stmt) -> None:
        """Walk an `if` and its elif chain as one statement, with a suite for each branch."""
        branch: cst.If | cst.Else | None = node
        while type(branch) is cst.If:
            self._emit("<If" if branch is node else "<Elif")
            first = len(self.tokens)
            self.expression(branch.test)
            test = self.tokens[first:]
            for_types = len(test) <= 2 and test[-1].removeprefix(".") in ("TYPE_CHECKING", "MYPY")
            was_in_guard = self.in_main_guard
            if len(test) == 3 and set(test) == {"<Equal", "__name__", "'__main__"}:
                self.in_main_guard = self.is_script = True
            self._suite(branch.body, statement, Flags.CONDITIONAL | Flags.TYPE_CHECKING * for_types)
            self.in_main_guard = was_in_guard
            branch = branch.orelse
            if type(branch) is cst.If:
                self._next_line()
        if type(branch) is cst.Else:
            self._clause(branch, statement)

    def _visit_for(self, node: cst.For, statement: Stmt) -> None:
        self._emit("<async For" if node.asynchronous else "<For")
        self.expression(node.iter)
        self.target(node.target)
        self.note_value(node.target, node.iter)
        self._suite(node.body, statement)
        self._clause(node.orelse, statement)

    def _visit_while(self, node: cst.While, statement: Stmt) -> None:
        self._emit("<While")
        self.expression(node.test)
        self._suite(node.body, statement)
        self._clause(node.orelse, statement)

    def _visit_with(self, node: cst.With, statement: Stmt) -> None:
        self._emit("<async With" if node.asynchronous else "<With")
        for item in node.items:
            self.expression(item.item)
            self._as_name(item.asname)
        self._note_side_effect()
        # A context manager can catch, as contextlib.suppress and pytest.raises do.
        self._suite(node.body, statement, Flags.IN_TRY_OR_WITH)

    def _as_name(self, node: cst.AsName | None) -> None:
        if node is not None:
            self._emit("<as")
            self.target(node.name)

    def _visit_try(self, node: cst.Try | cst.TryStar, statement: Stmt) -> None:
        self._emit(tag(node))
        self._suite(node.body, statement, Flags.IN_TRY_OR_WITH)
        for handler in node.handlers:
            self._next_line()
            self._emit("<Except")
            self.optional(handler.type)
            self._as_name(handler.name)
            self._suite(handler.body, statement, Flags.IN_TRY_OR_WITH)
        self._clause(node.orelse, statement, Flags.IN_TRY_OR_WITH)
        self._clause(node.finalbody, statement, Flags.IN_TRY_OR_WITH)

    def _visit_match(self, node: cst.Match, statement: Stmt) -> None:
        self._emit("<Match")
        self.expression(node.subject)
        for case in node.cases:
            self._next_line()
            self._emit("<Case")
            self._visit_pattern(case.pattern)
            self.optional(case.guard)
            self._suite(case.body, statement)

    def _visit_pattern(self, root: cst.MatchPattern) -> None:
        for node in descendants(root):
            if isinstance(node, cst.MatchPattern | cst.MatchStar):
                size = sum(len(getattr(node, parts, ())) for parts in ("patterns", "elements", "kwds"))
                self._emit(f"{tag(node)}{size}")
            if isinstance(node, cst.MatchValue | cst.MatchSingleton):
                self._fixed(node.value)
            elif isinstance(node, cst.MatchMappingElement):
                self._fixed(node.key)
            elif isinstance(node, cst.MatchClass):
                self.expression(node.cls)
            elif isinstance(node, cst.MatchKeywordElement):
                self._emit("=" + node.key.value)
                self.builders[self.owner].attributes.add(node.key.value)
            elif isinstance(node, cst.MatchAs | cst.MatchStar) and node.name is not None:
                self.bind(node.name, Access.STORE)
            elif isinstance(node, cst.MatchMapping) and node.rest is not None:
                self.bind(node.rest, Access.STORE)

    def _fixed(self, node: cst.BaseExpression) -> None:
        """Walk a value in a pattern without noting its literals, as a variable there would capture."""
        known = len(self.literals)
        self.expression(node)
        del self.literals[known:]


_HANDLERS: dict[type, Callable[[Walk, Any, Stmt], None]] = {
    cst.FunctionDef: Walk._visit_function,
    cst.ClassDef: Walk._visit_class,
    cst.Expr: Walk._visit_expression_statement,
    cst.AugAssign: Walk._visit_augmented_assignment,
    cst.TypeAlias: Walk._visit_type_alias,
    cst.Return: Walk._visit_return,
    cst.Raise: Walk._visit_raise,
    cst.Assert: Walk._visit_assert,
    cst.Del: Walk._visit_delete,
    cst.If: Walk._visit_if,
    cst.For: Walk._visit_for,
    cst.While: Walk._visit_while,
    cst.With: Walk._visit_with,
    cst.Match: Walk._visit_match,
    **dict.fromkeys((cst.Assign, cst.AnnAssign), Walk._visit_assignment),
    **dict.fromkeys((cst.Import, cst.LazyImport), Walk._visit_import),
    **dict.fromkeys((cst.ImportFrom, cst.LazyImportFrom), Walk._visit_import_from),
    **dict.fromkeys((cst.Global, cst.Nonlocal), Walk._visit_declaration),
    **dict.fromkeys((cst.Pass, cst.Break, cst.Continue), Walk._visit_keyword),
    **dict.fromkeys((cst.Try, cst.TryStar), Walk._visit_try),
}
