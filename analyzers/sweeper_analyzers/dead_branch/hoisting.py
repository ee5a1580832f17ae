"""Lays out the statements that a fold has moved to a file's top level as if they had been written there."""

import ast
from collections.abc import Iterator
from itertools import pairwise

from sweeper_analyzers.dead_branch.folds import Function, first_line, last_line, parse
from sweeper_analyzers.facts import Flags
from sweeper_analyzers.link.modules import STANDARD_LIBRARY
from sweeper_analyzers.rewriting.deletion import Deletion
from sweeper_analyzers.rewriting.import_block import add_imports
from sweeper_analyzers.rewriting.source import Source, TextEdit
from sweeper_analyzers.style import Style
from sweeper_analyzers.text import decode

_Definition = Function | ast.ClassDef


def settle_in(source: Source, before: ast.Module, after: ast.Module, style: Style) -> Source:
    """Set the hoisted functions and classes apart, and sort the hoisted imports in."""
    known = set(map(_heading, before.body))
    source = source.edited(_gaps(source, after, known))
    statements = (parse(decode(source.content)) or after).body
    moving = [found for found in statements if _heading(found) not in known and _may_move(source, found)]
    source = source.edited(Deletion(source, [(found.lineno, last_line(found)) for found in moving]).edits())
    return add_imports(source, (wanted for found in moving for wanted in _imported(found)), style)


def _gaps(source: Source, tree: ast.Module, known: set[str]) -> Iterator[TextEdit]:
    """Yield the edits that put two blank lines between a definition and a neighbour, where one is new."""
    for pair in pairwise(tree.body):
        is_definition = any(isinstance(statement, _Definition) for statement in pair)
        if is_definition and not known.issuperset(map(_heading, pair)):
            end = last_line(pair[0])
            blanks = sum(not line.strip() for line in source.lines[end : first_line(pair[1]) - 1])
            yield source.replace_lines(end + 1, end, [""] * (2 - blanks))


def _heading(statement: ast.stmt) -> str:
    return statement.name if isinstance(statement, _Definition) else ast.dump(statement)


def _imported(statement: ast.stmt) -> list[tuple[str, str]]:
    """Return each module and name that a statement imports, as `add_imports` takes them."""
    if isinstance(statement, ast.Import):
        return [(ast.unparse(alias), "") for alias in statement.names]
    if isinstance(statement, ast.ImportFrom) and not statement.level:
        return [(statement.module or "", ast.unparse(alias)) for alias in statement.names]
    return []


def _may_move(source: Source, statement: ast.stmt) -> bool:
    """Whether it imports from the standard library alone, binds names once, and has no comment."""
    modules = {module.split()[0].partition(".")[0] for module, _ in _imported(statement)}
    if not modules or not modules <= STANDARD_LIBRARY or "*" in source.facts.by_symbol:
        return False
    has_comment = any(
        line in source.layout.comments for line in range(statement.lineno - 1, last_line(statement) + 1)
    )
    own = (found for found in source.facts.definitions[1:] if found.start_line == statement.lineno)
    return not has_comment and not any(found.flags & (Flags.REBOUND | Flags.SHARES_LINE) for found in own)
