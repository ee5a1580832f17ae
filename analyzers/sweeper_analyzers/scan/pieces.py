"""Parses only the code of a file, and of a patched file only what no earlier patch has parsed."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

import libcst as cst

from sweeper_analyzers.scan.layout import read_layout

_CLAUSE = re.compile(r"(elif|else|except|finally)\b")
_Statements = Sequence[cst.SimpleStatementLine | cst.BaseCompoundStatement]


def parse_code(source: str) -> cst.Module:
    """Parse the statements without the comments and blank lines between them, which cost as much."""
    try:
        return cst.parse_module("\n".join([*_logical_lines(source), ""]))
    except (SyntaxError, cst.ParserSyntaxError):
        # The whole text gives the error its line number.
        return cst.parse_module(source)


def parse_in_pieces(source: str) -> cst.Module:
    """Return what `parse_code` does, reusing each statement that was parsed before."""
    logical = _logical_lines(source)
    if "\f" in source or (logical and _indent(logical[0])):
        return cst.parse_module(source)
    return cst.Module([statement for piece in _pieces(logical) for statement in _parsed(piece)])


def _logical_lines(source: str) -> list[str]:
    layout, lines = read_layout(source), source.split("\n")
    return ["\n".join(lines[start - 1 : end]) for start, end in zip(layout.starts, layout.ends, strict=True)]


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _pieces(logical: list[str]) -> Iterator[list[str]]:
    """Whole statements, at the indentation of the first."""
    indent = _indent(logical[0]) if logical else ""
    piece: list[str] = []
    for line in logical:
        is_first = _indent(line) == indent and not _CLAUSE.match(line, len(indent))
        if is_first and piece and not piece[-1].startswith(f"{indent}@"):
            yield piece
            piece = []
        piece.append(line)
    if piece:
        yield piece


def _parsed(piece: list[str]) -> _Statements:
    """Parse the lines of one statement. A class is parsed member by member, so each can be reused."""
    header = next((size for size, line in enumerate(piece, 1) if not line.startswith("@")), 0)
    body = piece[header:]
    if not (body and piece[header - 1].startswith("class ")):
        return _parse("\n".join(piece))
    (empty,) = _parse("\n".join([*piece[:header], " pass"]))
    wrapped = (_parse("\n".join(["if 1:", *member])) for member in _pieces(body))
    blocks = (cst.ensure_type(cst.ensure_type(node, cst.If).body, cst.IndentedBlock) for (node,) in wrapped)
    members = [member for block in blocks for member in block.body]
    return [empty.with_changes(body=cst.IndentedBlock(members))]


@lru_cache(maxsize=1500)
def _parse(text: str) -> _Statements:
    return cst.parse_module(f"{text}\n").body
