"""Deletes an override, or deletes a wrapper and has its callers call what it called."""

from collections.abc import Iterator, Mapping
from itertools import takewhile

import libcst as cst
import msgspec

from sweeper_analyzers.candidates import Declined
from sweeper_analyzers.facts import MODULE_INDEX, Definition, Flags, Forward
from sweeper_analyzers.pass_through.fix_spec import PassThroughSpec
from sweeper_analyzers.rewriting.line_breaks import rejoined
from sweeper_analyzers.rewriting.removal import remove_definitions
from sweeper_analyzers.rewriting.source import Excerpt, Source, TextEdit
from sweeper_analyzers.rewriting.tidying import tidy
from sweeper_analyzers.scan.model import Access, Occurrence, ScopeKind
from sweeper_analyzers.scan.syntax import descendants, dotted_name
from sweeper_analyzers.style import Style


def rewrite(encoded: bytes, sources: Mapping[str, Source]) -> list[Source]:
    """Return the file without the override or wrapper, whose calls are redirected if need be."""
    spec = msgspec.msgpack.decode(encoded, type=PassThroughSpec)
    before = after = sources[spec.path]
    indexes = before.facts.find(spec.symbol)
    if len(indexes) != 1:
        raise Declined(f"{spec.symbol} is not defined exactly once")
    if spec.inline:
        forward = next((found for found in before.facts.forwards if found.function == indexes[0]), None)
        if forward is None:
            raise Declined(f"{spec.symbol} no longer only forwards")
        after = before.edited(_redirected_calls(before, forward, spec.style))
    after = rejoined(before, remove_definitions(after, indexes), spec.style)
    return [tidy(before, after, spec.leftovers)]


def _redirected_calls(source: Source, forward: Forward, style: Style) -> Iterator[TextEdit]:
    """Yield edits that make each call of a wrapper call its callee, or raise Declined."""
    wrapper = source.facts.definitions[forward.function]
    is_method = wrapper.parent != MODULE_INDEX
    holder = source.facts.definitions[wrapper.parent]
    excerpt = Excerpt(source, holder.start_line, holder.end_line)
    nodes = list(descendants(excerpt.walk.tree))
    calls = {_root(node.func): node for node in nodes if isinstance(node, cst.Call)}
    unused_results = {_unawaited(node.value) for node in nodes if isinstance(node, cst.Expr)}
    awaited = {node.expression for node in nodes if isinstance(node, cst.Await)}
    printed = (node for node in nodes if isinstance(node, cst.FormattedStringExpression) and node.equal)
    if any(dotted_name(part).endswith(wrapper.name) for node in printed for part in descendants(node)):
        raise Declined(f"an f-string prints the text of a call to {wrapper.name}")
    widest = style.line_length or max(88, *map(len, source.lines))
    for use in excerpt.walk.occurrences:
        if not _is_use(use, wrapper, is_method):
            continue
        call = calls.get(use.node)
        spelled = f"{use.node.value}.{wrapper.name}" if is_method else wrapper.name
        if call is None or dotted_name(call.func) != spelled:
            raise Declined(f"{wrapper.name} is also used without being called")
        if not forward.returns and call not in unused_results:
            raise Declined(f"{wrapper.name} drops a result that one of its callers would get")
        if wrapper.flags & Flags.ASYNC and call not in awaited:
            raise Declined(f"{wrapper.name} is called without being awaited at once")
        _check_arguments(call, wrapper, forward, is_method)
        callee = forward.callee.replace("self", use.node.value, 1) if is_method else forward.callee
        binder = use.scope.resolve(callee.partition(".")[0])
        is_mangled = callee.startswith("__") or ".__" in callee
        if not is_method and (is_mangled or (binder is not None and binder.kind is not ScopeKind.MODULE)):
            raise Declined(f"{callee} means something else where {wrapper.name} is called")
        edit = excerpt.replace(call.func, callee)
        line = source.lines[excerpt.first_line_of(call.func) - 1]
        if edit.end - edit.start != len(spelled) or len(line) - len(spelled) + len(callee) > widest:
            raise Declined("a call would no longer fit its line")
        yield edit


def _is_use(use: Occurrence, wrapper: Definition, is_method: bool) -> bool:
    if is_method:
        return use.attributes[:1] == (wrapper.name,)
    is_global = use.binder is not None and use.binder.kind is ScopeKind.MODULE
    return use.node.value == wrapper.name and is_global and use.access != Access.DEFINE


def _check_arguments(call: cst.Call, wrapper: Definition, forward: Forward, is_method: bool) -> None:
    """The callee must get them just as the wrapper passed them."""
    parameters = wrapper.signature[is_method:]
    named = [parameter.name for parameter in parameters if parameter.is_positional]
    by_position = [name for name in named if name not in forward.by_keyword]
    leading = list(takewhile(lambda argument: not (argument.keyword or argument.star), call.args))
    has_rest = len(named) < len(parameters) and not forward.by_keyword
    unpacks = any(argument.star for argument in call.args)
    is_exact = len(leading) == len(by_position) and (has_rest or not unpacks)
    if not (is_exact or (has_rest and len(leading) >= len(by_position))):
        raise Declined(f"a call passes arguments differently from how {wrapper.name} passes them on")


def _root(node: cst.BaseExpression) -> cst.BaseExpression:
    while isinstance(node, cst.Attribute):
        node = node.value
    return node


def _unawaited(node: cst.BaseExpression) -> cst.BaseExpression:
    return node.expression if isinstance(node, cst.Await) else node
