"""Hoists a run of shared values into a constant, and splices it in where the run was."""

import ast
import re
from collections.abc import Mapping, Sequence

import libcst as cst
import msgspec

from sweeper_analyzers.candidates import Declined
from sweeper_analyzers.facts import Form, Trait
from sweeper_analyzers.fingerprints import LiteralSet
from sweeper_analyzers.rewriting.insertion import insert_above, outermost
from sweeper_analyzers.rewriting.source import Edit, Excerpt, Source
from sweeper_analyzers.scan.literal_sets import literal_items
from sweeper_analyzers.shared_config.orders import Orders, run_at

Entry = cst.DictElement | cst.Arg
# These read a call or a dict as syntax, or need each key spelled out to be understood by type checkers.
_NEED_SPELLING = ("Field", "field", "Column", "mapped_column", "TypedDict", "setup")


def rewrite(encoded: bytes, sources: Mapping[str, Source]) -> list[Source]:
    orders = msgspec.msgpack.decode(encoded, type=Orders)
    source = sources[orders.path]
    facts = source.facts
    sets = [
        each
        for each in facts.literal_sets
        if each.callee == orders.callee
        and facts.symbol(each.owner) in orders.symbols
        and run_at(each.items, orders.items) is not None
    ]
    if len(sets) < 2 or orders.callee.endswith(_NEED_SPELLING):
        raise Declined("the values are not where they were, or cannot be passed with **")
    if re.search(rf"\b{orders.constant}\b", "\n".join(source.lines)):
        raise Declined(f"the name {orders.constant} is taken")
    edits = []
    values = set()
    for literals in sets:
        excerpt, entries = _locate(source, literals, orders)
        first = excerpt.first_line_of(entries[0].value)
        last = first + len(entries) - 1
        for line, entry in enumerate(entries, first):
            if source.lines[line - 1].strip().removesuffix(",") != _code(excerpt, entry):
                raise Declined("the shared values are not each alone on a line, without a comment")
        values.add(tuple(_value(excerpt, entry) for entry in entries))
        edits.append(source.replace_lines(first, last, [f"{source.indent(first)}**{orders.constant},"]))
    if len(values) > 1:
        raise Declined("the values only look the same")
    step = source.indent(first).removeprefix(source.indent(literals.start_line))
    step = step if step in ("\t", "  ") else "    "
    lines = [f"{orders.constant} = {{", *(f"{step}{_as_item(excerpt, entry)}," for entry in entries), "}"]
    return [source.edited([*edits, _insertion(source, sets[0], lines)])]


def _locate(source: Source, literals: LiteralSet, orders: Orders) -> tuple[Excerpt, Sequence[Entry]]:
    excerpt = Excerpt(source, literals.start_line, literals.end_line)
    for spot in excerpt.walk.sightings.literal_sets:
        node = spot.node
        if literal_items(node) == literals.items and isinstance(node, cst.Call) == bool(orders.callee):
            entries: list[Entry]
            if isinstance(node, cst.Call):
                entries = [argument for argument in node.args if argument.keyword]
            else:
                entries = [
                    each
                    for each in cst.ensure_type(node, cst.Dict).elements
                    if isinstance(each, cst.DictElement)
                ]
            start = run_at(literals.items, orders.items) or 0
            if isinstance(node, cst.Call) and any(argument.star == "*" for argument in node.args):
                raise Declined("a call also takes *arguments, which cannot follow **")
            return excerpt, entries[start : start + len(orders.items)]
    raise Declined("the values are not where they were")


def _code(excerpt: Excerpt, entry: Entry) -> str:
    bare = entry.with_changes(comma=cst.MaybeSentinel.DEFAULT)
    if isinstance(bare, cst.Arg):
        return excerpt.code(bare.with_changes(whitespace_after_arg=cst.SimpleWhitespace("")))
    return f"{excerpt.code(bare.key)}: {excerpt.code(bare.value)}"


def _as_item(excerpt: Excerpt, entry: Entry) -> str:
    if isinstance(entry, cst.DictElement):
        return _code(excerpt, entry)
    text = "".join(excerpt.source.lines)
    quote = "'" if text.count("'") > text.count('"') else '"'
    return f"{quote}{cst.ensure_type(entry.keyword, cst.Name).value}{quote}: {excerpt.code(entry.value)}"


def _value(excerpt: Excerpt, entry: Entry) -> str:
    """Equal for equal constants. The facts' text of a value cannot tell a quote in a string from its end."""
    tree = ast.parse(excerpt.code(entry.value), mode="eval")
    if any(isinstance(node, ast.List | ast.Dict | ast.Name) for node in ast.walk(tree)):
        raise Declined("sharing the values would share a list or dict that each now owns")
    return ast.dump(tree)


def _insertion(source: Source, first_use: LiteralSet, lines: list[str]) -> Edit:
    """Above the top-level statement that first needs the constant."""
    holder = outermost(source, source.facts.definitions[first_use.owner])
    line = first_use.start_line if holder.form is Form.MODULE else holder.start_line
    if source.indent(line) or holder.traits & Trait.SHARES_LINE:
        raise Declined("the first site is inside a block, so the constant has no clear place")
    return insert_above(source, line, lines, gap=2 if holder.form in (Form.FUNCTION, Form.CLASS) else 1)
