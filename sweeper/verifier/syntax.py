"""Small questions about syntax trees."""

import ast
import re
from collections.abc import Iterable, Iterator

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
Import = ast.Import | ast.ImportFrom
Bindings = dict[str, list[ast.AST]]
"""For each name of a scope, the nodes that bind or delete it, in source order."""

_LEAVES = (ast.Name, ast.Constant, ast.alias, ast.Global, ast.Nonlocal, ast.MatchSingleton)
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
_NOT_NODES = frozenset(
    "arg attr conversion ctx is_async kwd_attrs level module op ops rest simple str type_comment"
    " type_ignores".split()
)


def _child_fields(kind: type[ast.AST]) -> tuple[str, ...]:
    is_named_by_node = kind.__name__ == "TypeAlias"
    fields = (
        field for field in kind._fields if field not in _NOT_NODES and (field != "name" or is_named_by_node)
    )
    return () if issubclass(kind, _LEAVES) else tuple(fields)


_CHILD_FIELDS = {
    kind: _child_fields(kind)
    for kind in vars(ast).values()
    if isinstance(kind, type) and issubclass(kind, ast.AST)
}

WORD = re.compile(r"\w+")
_PLACEHOLDER = re.compile(r"%(?:\(\w+\))?[-\d.]*[sdr]|\{[^{}]*\}")


def is_private(name: str) -> bool:
    """Say whether a name is private. `_x_` and `__x__` are not: tools look them up by convention."""
    return name.startswith("_") and not name.endswith("_")


def is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def mangled(name: str, class_name: str) -> str:
    """Return what Python makes of a `__name` inside a class."""
    owner = class_name.lstrip("_")
    return f"_{owner}{name}" if owner and name.startswith("__") and not name.endswith("__") else name


def line_of(node: ast.AST) -> int:
    return int(getattr(node, "lineno", 1))


def first_line(node: ast.AST) -> int:
    """Return the line on which a node starts, decorators included."""
    decorators = node.decorator_list if isinstance(node, Definition) else []
    return line_of(decorators[0] if decorators else node)


def last_line(node: ast.AST) -> int:
    return int(getattr(node, "end_lineno", 1))


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def last_name(node: ast.AST) -> str:
    """Return `c` for `a.b.c` and for `c`, and an empty string for any other expression."""
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def string_of(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def is_loose_constant(statement: ast.AST) -> bool:
    """Say whether a statement is a docstring, an ellipsis or the like, which does nothing when run."""
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def working_statements(body: Iterable[ast.stmt]) -> list[ast.stmt]:
    return [node for node in body if not isinstance(node, ast.Pass) and not is_loose_constant(node)]


def parameters(arguments: ast.arguments) -> list[ast.arg]:
    rest = [parameter for parameter in (arguments.vararg, arguments.kwarg) if parameter]
    return [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs, *rest]


def defaults(arguments: ast.arguments) -> dict[str, ast.expr]:
    positional = [*arguments.posonlyargs, *arguments.args]
    optional = positional[len(positional) - len(arguments.defaults) :]
    pairs = zip(
        [*optional, *arguments.kwonlyargs], [*arguments.defaults, *arguments.kw_defaults], strict=True
    )
    return {parameter.arg: default for parameter, default in pairs if default}


def annotations(function: Function) -> list[ast.expr]:
    found = [*(parameter.annotation for parameter in parameters(function.args)), function.returns]
    return [annotation for annotation in found if annotation]


def blocks(statement: ast.AST) -> list[list[ast.stmt]]:
    """Return the lists of statements directly inside a compound statement."""
    clauses = [*getattr(statement, "handlers", ()), *getattr(statement, "cases", ())]
    own = [getattr(statement, field, None) for field in ("body", "orelse", "finalbody")]
    return [block for block in own if isinstance(block, list)] + [clause.body for clause in clauses]


def children(node: ast.AST) -> list[ast.AST]:
    """Return the nodes directly below one, without operators and contexts. `ast`'s own way is much slower."""
    found: list[ast.AST] = []
    for field in _CHILD_FIELDS[type(node)]:
        value = getattr(node, field, None)
        if type(value) is list:
            found += filter(None, value)
        elif value is not None:
            found.append(value)
    return found


def walk(node: ast.AST) -> list[ast.AST]:
    """Return a node and all that lie below it."""
    nodes = [node]
    for below in nodes:
        if type(below) not in _LEAVES:
            nodes += children(below)
    return nodes


def walk_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Yield the nodes that run when these do, in source order. Function and class bodies are left out."""
    waiting = list(nodes)[::-1]
    while waiting:
        node = waiting.pop()
        yield node
        kind = type(node)
        below: list[ast.AST]
        if kind in _LEAVES:
            continue
        if kind not in _SCOPES:
            below = children(node)
        elif isinstance(node, ast.ClassDef):
            below = [*node.decorator_list, *node.bases, *node.keywords]
        else:
            assert isinstance(node, Function | ast.Lambda)
            below = [*getattr(node, "decorator_list", ()), *defaults(node.args).values()]
        waiting += reversed(below)


def _binding_parts(body: Iterable[ast.stmt]) -> Iterator[ast.AST]:
    """Yield the parts of statements that can bind a name, where there is no `:=`."""
    for statement in body:
        if isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign):
            for target in statement.targets if isinstance(statement, ast.Assign) else [statement.target]:
                yield from walk(target)
        elif isinstance(statement, Definition):
            yield statement
        elif isinstance(statement, ast.If | ast.While):
            yield from _binding_parts([*statement.body, *statement.orelse])
        elif not isinstance(statement, ast.Expr | ast.Return | ast.Raise | ast.Assert):
            yield from walk_scope([statement])


def scope_bindings(scope: ast.AST, *, has_walrus: bool) -> Bindings:
    """Return the names that a module, class, function or comprehension binds in its own scope."""
    found: Bindings = {}
    if isinstance(scope, Comprehension):
        for node in walk_scope(loop.target for loop in scope.generators):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                found.setdefault(node.id, []).append(node)
        return found
    if isinstance(scope, Function | ast.Lambda):
        found = {parameter.arg: [parameter] for parameter in parameters(scope.args)}
    declared: set[str] = set()
    loop_variables: set[ast.AST] = set()
    body = getattr(scope, "body", [])
    if isinstance(scope, ast.Lambda):
        body, has_walrus = [scope.body], True
    for node in walk_scope(body) if has_walrus else _binding_parts(body):
        if isinstance(node, ast.comprehension):
            loop_variables.update(walk(node.target))
        elif isinstance(node, ast.Global | ast.Nonlocal) and not isinstance(scope, ast.Module):
            declared.update(node.names)
        elif (name := name_bound_by(node)) and node not in loop_variables:
            found.setdefault(name, []).append(node)
    return {name: nodes for name, nodes in found.items() if name not in declared}


def name_bound_by(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return None if isinstance(node.ctx, ast.Load) else node.id
    if isinstance(node, ast.alias):
        return bound_name(node)
    if isinstance(node, Definition | ast.ExceptHandler | ast.MatchAs | ast.MatchStar):
        return node.name
    return node.rest if isinstance(node, ast.MatchMapping) else None


def is_generator(function: Function | ast.Lambda) -> bool:
    body = [function.body] if isinstance(function, ast.Lambda) else function.body
    return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in walk_scope(body))


def is_immutable_literal(node: ast.AST) -> bool:
    if isinstance(node, ast.Tuple):
        return all(map(is_immutable_literal, node.elts))
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return isinstance(node.operand, ast.Constant) and type(node.operand.value) in (int, float)
    return isinstance(node, ast.Constant)


def may_spell(pattern: str, name: str) -> bool:
    """Say whether a name fits a pattern of `string_pattern`."""
    return re.fullmatch(".*".join(map(re.escape, re.split(r"\*+", pattern))), name) is not None


def string_pattern(node: ast.AST) -> str:
    """Return a glob for the strings that an expression may give: `_on_*` for `"_on_" + verb`."""
    if (text := string_of(node)) is not None:
        return text
    if isinstance(node, ast.JoinedStr):
        return "".join(map(string_pattern, node.values))
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        return string_pattern(node.left) + string_pattern(node.right)
    template = None
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod):
        template = string_of(node.left)
    elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == "format":
        template = string_of(node.func.value)
    return "*" if template is None else _PLACEHOLDER.sub("*", template)
