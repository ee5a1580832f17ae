"""Hoists a run of shared values into a constant, and splices it in where the run was."""

import ast
import re
from collections.abc import Mapping, Sequence

import libcst as cst
import msgspec

from sweeper_analyzers.candidates import Declined
from sweeper_analyzers.facts import DefKind, Flags
from sweeper_analyzers.fingerprints import LiteralSet
from sweeper_analyzers.knowledge import knowledge
from sweeper_analyzers.rewriting.import_block import add_imports, space_like
from sweeper_analyzers.rewriting.insertion import insert_above, outermost
from sweeper_analyzers.rewriting.source import Excerpt, Source, TextEdit
from sweeper_analyzers.scan.literal_sets import literal_items
from sweeper_analyzers.shared_config.fix_spec import HoistSpec, run_at

Entry = cst.DictElement | cst.Arg


def rewrite(encoded: bytes, sources: Mapping[str, Source]) -> list[Source]:
    """Return the file with the shared values in one constant, which each site unpacks with **."""
    spec = msgspec.msgpack.decode(encoded, type=HoistSpec)
    source = sources[spec.path]
    facts = source.facts
    sets = [
        found
        for found in facts.literal_sets
        if found.callee == spec.callee
        and facts.symbol(found.owner) in spec.symbols
        and run_at(found.items, spec.items) is not None
    ]
    if len(sets) < 2 or spec.callee in knowledge().needs_keywords:
        raise Declined("the values are not where they were, or cannot be passed with **")
    if re.search(rf"\b{spec.constant}\b", "\n".join(source.lines)):
        raise Declined(f"the name {spec.constant} is taken")
    edits = []
    values = set()
    for literals in sets:
        excerpt, entries = _shared_entries(source, literals, spec)
        first = excerpt.first_line_of(entries[0].value)
        last = first + len(entries) - 1
        for line, entry in enumerate(entries, first):
            if source.lines[line - 1].strip().removesuffix(",") != _code(excerpt, entry):
                raise Declined("the shared values are not each alone on a line, without a comment")
        values.add(tuple(_value(excerpt, entry) for entry in entries))
        edits.append(source.replace_lines(first, last, [f"{source.indent(first)}**{spec.constant},"]))
    if len(values) > 1:
        raise Declined("the values only look the same")
    step = source.indent(first).removeprefix(source.indent(literals.start_line))
    step = step if step in ("\t", "  ") else "    "
    target = f"{spec.constant}: dict[str, Any]" if spec.needs_annotation else spec.constant
    lines = [f"{target} = {{", *(f"{step}{_as_item(excerpt, entry)}," for entry in entries), "}"]
    after = source.edited([*edits, _insertion(source, sets[0], lines)])
    return [space_like(source, _with_any(after, spec) if spec.needs_annotation else after)]


def _with_any(source: Source, spec: HoistSpec) -> Source:
    """Return the file with `Any` imported."""
    bindings = [source.facts.definitions[index] for index in source.facts.find("Any")]
    if any(binding.target != "typing.Any" or binding.flags & Flags.CONDITIONAL for binding in bindings):
        raise Declined("the constant needs an annotation, and Any means something else here")
    return source if bindings else add_imports(source, [("typing", "Any")], spec.style)


def _shared_entries(source: Source, literals: LiteralSet, spec: HoistSpec) -> tuple[Excerpt, Sequence[Entry]]:
    excerpt = Excerpt(source, literals.start_line, literals.end_line)
    for spot in excerpt.walk.deferred.literal_sets:
        node = spot.node
        if literal_items(node) == literals.items and isinstance(node, cst.Call) == bool(spec.callee):
            entries: list[Entry]
            if isinstance(node, cst.Call):
                entries = [argument for argument in node.args if argument.keyword]
            else:
                entries = [
                    element
                    for element in cst.ensure_type(node, cst.Dict).elements
                    if isinstance(element, cst.DictElement)
                ]
            start = run_at(literals.items, spec.items) or 0
            if isinstance(node, cst.Call) and any(argument.star == "*" for argument in node.args):
                raise Declined("a call also takes *arguments, which cannot follow **")
            return excerpt, entries[start : start + len(spec.items)]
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


def _insertion(source: Source, first_use: LiteralSet, lines: list[str]) -> TextEdit:
    """Return the edit that puts the constant above the top-level statement that first needs it."""
    holder = outermost(source, source.facts.definitions[first_use.owner])
    line = first_use.start_line if holder.kind is DefKind.MODULE else holder.start_line
    if source.indent(line) or holder.flags & Flags.SHARES_LINE:
        raise Declined("the first site is inside a block, so the constant has no clear place")
    return insert_above(source, line, lines, gap=2 if holder.kind in (DefKind.FUNCTION, DefKind.CLASS) else 1)
