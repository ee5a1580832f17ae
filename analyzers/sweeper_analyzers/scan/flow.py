"""What a function's statements do with control: code that cannot run, and bodies that only forward."""

from collections.abc import Iterator

import libcst as cst

from sweeper_analyzers.facts import Definition, Forward, Trait, Unreachable
from sweeper_analyzers.scan.model import Access, Function, Statement
from sweeper_analyzers.scan.statements import Walk
from sweeper_analyzers.scan.syntax import all_parameters, dotted_name

_EXITS = {cst.Return: "a return", cst.Raise: "a raise", cst.Break: "a break", cst.Continue: "a continue"}
_PLACEHOLDERS = frozenset({"NotImplementedError", "AssertionError", "SkipTest", ".SkipTest"})
_REASSURANCES = (cst.Pass, cst.Assert, cst.Raise, cst.Return, cst.Break, cst.Continue)
_SWITCHED_OFF = "a condition that is always false"


def always_leaves(statement: Statement) -> bool:
    """Whether control never reaches the statement after this one."""
    node = statement.node
    if type(node) in _EXITS:
        return True
    if type(node) is not cst.If:
        return False
    last: cst.If | cst.Else | None = node
    while type(last) is cst.If:
        last = last.orelse
    return last is not None and all(any(map(always_leaves, suite)) for suite in statement.suites)


def find_unreachable(walk: Walk, function: Function) -> Iterator[Unreachable]:
    suites = [function.body]
    while suites:
        suite = suites.pop()
        for position, statement in enumerate(suite, 1):
            if _is_switched_off(walk, statement):
                yield from _unreachable(walk, function, [statement], _SWITCHED_OFF)
                continue
            if statement.suites and not isinstance(statement.node, cst.FunctionDef | cst.ClassDef):
                suites.extend(statement.suites)
            if position < len(suite) and always_leaves(statement):
                rest = [each for each in suite[position:] if not each.is_docstring]
                is_meant = not _PLACEHOLDERS.isdisjoint(_tokens(walk, [statement]))
                if not is_meant and not _only_reassures(statement, rest):
                    after = _EXITS.get(type(statement.node), "an if that leaves on every branch")
                    yield from _unreachable(walk, function, rest, after)
                break


def _only_reassures(exit_: Statement, rest: list[Statement]) -> bool:
    """A last `assert False` or `return` is there for readers and type checkers."""
    if len(rest) != 1:
        return not rest
    node = rest[0].node
    is_second_result = type(node) is type(exit_.node) is cst.Return
    return isinstance(node, _REASSURANCES) and not is_second_result


def _is_switched_off(walk: Walk, statement: Statement) -> bool:
    first = statement.first_token
    return (
        len(statement.suites) == 1
        and walk.tokens[first] in ("<If", "<While")
        and walk.tokens[first + 1] in ("#False", "#0")
        and not any(token.startswith("<import") for token in _tokens(walk, [statement]))
    )


def _tokens(walk: Walk, statements: list[Statement]) -> list[str]:
    return walk.tokens[statements[0].first_token : statements[-1].end_token]


def _unreachable(walk: Walk, function: Function, dead: list[Statement], after: str) -> Iterator[Unreachable]:
    tokens = _tokens(walk, dead)
    if "<Yield" in tokens and _tokens(walk, function.body).count("<Yield") == tokens.count("<Yield"):
        return
    span = range(dead[0].first_token, dead[-1].end_token)
    own = [each for each in walk.occurrences if each.binder is function.scope]
    binding = (Access.STORE, Access.DEFINE, Access.UPDATE, Access.DELETE)
    bound_outside = {each.node.value for each in own if each.token not in span and each.access in binding}
    obstacle = ""
    if any(statement.shares_line for statement in dead):
        obstacle = "they share a line with live code"
    elif "<Global" in tokens or "<Nonlocal" in tokens:
        obstacle = "a global or nonlocal statement applies to the whole function"
    elif any(each.token not in span and each.node.value not in bound_outside for each in own):
        obstacle = "they make a name local that live code reads"
    start, end = dead[0].start_line, dead[-1].end_line
    yield Unreachable(
        function.definition, start, end, walk.code_lines(start, end), after, obstacle, after == _SWITCHED_OFF
    )


def find_forward(function: Function, definition: Definition) -> Forward | None:
    if len(function.body) != 1 or not isinstance(statement := function.body[0].node, cst.Return | cst.Expr):
        return None
    call = statement.value
    if isinstance(call, cst.Await) != bool(definition.traits & Trait.ASYNC):
        return None
    call = call.expression if isinstance(call, cst.Await) else call
    if not isinstance(call, cst.Call):
        return None
    callee = _callee(call.func, function)
    parameters = all_parameters(function.node.params)
    if callee.startswith(("self.", "super().")):
        parameters = parameters[1:]
    if not callee or len(parameters) != len(call.args):
        return None
    by_keyword = []
    for parameter, argument in zip(parameters, call.args, strict=True):
        name = parameter.name.value
        keyword = argument.keyword.value if argument.keyword else ""
        star = parameter.star if isinstance(parameter.star, str) else ""
        is_keyword_only = parameter in function.node.params.kwonly_params
        if dotted_name(argument.value) != name or argument.star != star or keyword not in ("", name):
            return None
        if is_keyword_only and not keyword:
            return None
        if keyword and not is_keyword_only:
            by_keyword.append(name)
    return Forward(function.definition, callee, isinstance(statement, cst.Return), tuple(by_keyword))


def _callee(node: cst.BaseExpression, function: Function) -> str:
    self_name = function.scope.self_name
    if isinstance(node, cst.Attribute) and isinstance(inner := node.value, cst.Call) and self_name:
        arguments = [dotted_name(argument.value) for argument in inner.args]
        is_plain = dotted_name(inner.func) == "super" and arguments in ([], [function.class_name, self_name])
        return f"super().{node.attr.value}" if is_plain else ""
    name = dotted_name(node)
    root, _, rest = name.partition(".")
    if root == self_name and rest:
        return f"self.{rest}"
    is_literal_method = root == "str" and not isinstance(node, cst.Name)
    return "" if root in ("?", "self") or root in function.scope.parameters or is_literal_method else name


def shape_traits(function: Function) -> int:
    nodes = [statement.node for statement in function.body]
    if all(isinstance(node, cst.Pass | cst.Raise) or _is_ellipsis(node) for node in nodes):
        return Trait.STUB
    *definitions, last = nodes
    returns_name = isinstance(last, cst.Return) and isinstance(last.value, cst.Name)
    only_defines = all(
        isinstance(node, cst.FunctionDef) and all(map(_is_wraps, node.decorators)) for node in definitions
    )
    return Trait.ONLY_WRAPS if returns_name and only_defines and definitions else 0


def _is_ellipsis(node: cst.CSTNode) -> bool:
    return isinstance(node, cst.Expr) and isinstance(node.value, cst.Ellipsis)


def _is_wraps(decorator: cst.Decorator) -> bool:
    call = decorator.decorator
    return isinstance(call, cst.Call) and dotted_name(call.func) in ("wraps", "functools.wraps")
