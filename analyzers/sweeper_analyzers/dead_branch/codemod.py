"""Replaces each settled branch with the code that runs."""

import ast
import re
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence

import msgspec

from sweeper_analyzers.candidates import Declined
from sweeper_analyzers.dead_branch.fix_spec import FileSpec, FoldSpec
from sweeper_analyzers.dead_branch.folds import (
    Fold,
    Function,
    Truth,
    find_folds,
    first_line,
    last_line,
    parse,
    spelling,
)
from sweeper_analyzers.dead_branch.hoisting import settle_in
from sweeper_analyzers.rewriting import deletion_codemod
from sweeper_analyzers.rewriting.deletion import Deletion
from sweeper_analyzers.rewriting.line_breaks import rejoined
from sweeper_analyzers.rewriting.source import Source, TextEdit
from sweeper_analyzers.rewriting.tidying import tidy, without_unread_locals
from sweeper_analyzers.text import decode

_BINDS_LOOSELY = (ast.IfExp, ast.Lambda, ast.NamedExpr, ast.Yield, ast.YieldFrom)
_ATOMS = (ast.Name, ast.Attribute, ast.Call, ast.Subscript)
_OPENS_VALUE = re.compile(r"^\s*(if|elif|while|return|[\w.]+ =) $")
_ENDS_VALUE = re.compile(r":?[ \t]*[\r\n#]")
_OPERATOR = re.compile(r"[-+*/%=,] $")


def rewrite(encoded: bytes, sources: Mapping[str, Source]) -> list[Source]:
    spec = msgspec.msgpack.decode(encoded, type=FoldSpec)
    changed = {file.path: _folded(sources[file.path], file) for file in spec.files}
    if spec.deletions:
        orphaned = deletion_codemod.rewrite(spec.deletions, {**sources, **changed})
        changed |= {source.path: source for source in orphaned}
    for file in spec.files:
        before = sources[file.path]
        after = rejoined(before, without_unread_locals(before, changed[file.path]), file.style)
        changed[file.path] = tidy(before, after, file.leftovers)
    return list(changed.values())


def _folded(source: Source, spec: FileSpec) -> Source:
    """Apply one fold at a time, as they may lie inside one another."""

    def truth(symbol: str, functions: Sequence[Function]) -> Truth:
        settled = spec.settled.get(symbol)
        return lambda test: settled.get(spelling(test)) if settled else None

    before = parse(decode(source.content))
    while before and (tree := parse(decode(source.content))):
        if not (folds := find_folds(tree, truth)):
            return settle_in(source, before, tree, spec.style)
        source = source.edited(_edits(source, folds[0]))
    raise Declined(f"{source.path} would not parse")


def _edits(source: Source, fold: Fold) -> list[TextEdit]:
    node = fold.node
    if fold.is_decorator:
        return [source.replace_lines(node.lineno, last_line(node))]
    if isinstance(node, ast.expr):
        return [_simpler_expression(source, node, fold.operands)]
    if not fold.kept:
        return Deletion(source, [fold.lines]).edits()
    indent = source.indent(node.lineno)
    if isinstance(node, ast.If) and fold.kept is node.orelse and fold.kept[0].col_offset == node.col_offset:
        # The next clause is an elif, which takes this one's place.
        clause = source.offset(fold.kept[0].lineno, len(indent))
        return [
            TextEdit(source.offset(node.lineno, len(indent)), clause + (0 if fold.is_elif else len("el")))
        ]
    if fold.is_elif:
        inner = _suite(source, fold.kept, None)
        return [source.replace_lines(*fold.lines, [f"{indent}else:", *inner])]
    is_split = isinstance(node, ast.Try) and node.orelse and fold.kept[0] is node.body[0]
    suites = [node.body, node.orelse] if is_split and isinstance(node, ast.Try) else [fold.kept]
    if len(fold.kept) == 1 and isinstance(fold.kept[0], ast.Pass):
        return Deletion(source, [fold.lines]).edits()
    lines = [line for suite in suites for line in _suite(source, suite, indent)]
    return [source.replace_lines(*fold.lines, lines)]


def _suite(source: Source, suite: list[ast.stmt], indent: str | None) -> list[str]:
    """Return the lines of a block with the comments that open it, moved to an indentation if one is given."""
    layout, first, last = source.layout, first_line(suite[0]), last_line(suite[-1])
    old = source.indent(first)
    index = bisect_left(layout.starts, first)
    if suite[0].col_offset > len(old) or layout.starts[index : index + 1] != [first]:
        raise Declined(f"line {first} of {source.path} holds a whole block")
    first, last = layout.ends[index - 1] + 1, layout.ends[bisect_right(layout.starts, last) - 1]
    while not source.lines[first - 1].strip():
        first += 1
    while last < len(source.lines) and source.lines[last].startswith(f"{old}#"):
        last += 1
    if indent is None:
        return source.lines[first - 1 : last]
    in_strings = _lines_inside_strings(source, suite)
    return [
        indent + line[len(old) :] if line.startswith(old) and number not in in_strings else line
        for number, line in enumerate(source.lines[first - 1 : last], first)
    ]


def _lines_inside_strings(source: Source, suite: list[ast.stmt]) -> set[int]:
    """Return the lines whose indentation is part of a string's value. A docstring's does not matter."""
    nodes = [node for statement in suite for node in ast.walk(statement)]
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    lines: set[int] = set()
    for node in nodes:
        if isinstance(node, ast.Constant | ast.JoinedStr) and node not in docstrings:
            text = "\n".join(source.lines[node.lineno - 1 : last_line(node)])
            if '"""' in text or "'''" in text or "\\\n" in text:
                lines.update(range(node.lineno + 1, last_line(node) + 1))
    return lines


def _simpler_expression(source: Source, node: ast.expr, operands: list[ast.expr]) -> TextEdit:
    """Return an edit that replaces an expression with some of its operands."""
    texts = []
    for operand in operands:
        text = source.text.text[slice(*_span(source, operand))].replace("\r\n", "\n").replace("\r", "\n")
        is_loose = isinstance(operand, _BINDS_LOOSELY) or (isinstance(operand, ast.BoolOp) and operands[1:])
        texts.append(f"({text})" if is_loose or parse(text) is None else text)
    joiner = " and " if isinstance(getattr(node, "op", None), ast.And) else " or "
    (start, end), code = _span(source, node), joiner.join(texts)
    is_atom = not operands[1:] and isinstance(operands[0], _ATOMS)
    if "\n" not in code and (brackets := _spare_brackets(source.text.text, start, end, is_atom)):
        start, end = brackets
    return TextEdit(start, end, code)


def _spare_brackets(text: str, start: int, end: int, is_atom: bool) -> tuple[int, int] | None:
    """Return a span with the brackets around it, if they only group and what comes there needs none."""
    head, tail = text[:start].rstrip(), text[end:].lstrip()
    if not (head.endswith("(") and tail.startswith(")")):
        return None
    opening, closing = len(head) - 1, len(text) - len(tail) + 1
    line = text[text.rfind("\n", 0, opening) + 1 : opening]
    is_whole = _OPENS_VALUE.search(line) and _ENDS_VALUE.match(text, closing)
    is_spare = is_whole or (is_atom and _OPERATOR.search(line))
    return (opening, closing) if is_spare and "#" not in line else None


def _span(source: Source, node: ast.expr) -> tuple[int, int]:
    """Return where a node starts and ends in the text. `ast` counts columns in UTF-8 bytes."""

    def offset(line: int, column: int) -> int:
        return source.offset(line, len(source.lines[line - 1].encode()[:column].decode()))

    return offset(node.lineno, node.col_offset), offset(last_line(node), node.end_col_offset or 0)
