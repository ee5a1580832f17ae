"""Lays out the statements that a fold has moved to a file's top level as if they had been written there."""

import ast
from itertools import pairwise, takewhile

from sweeper_analyzers.dead_branch.folds import Function, first_line, last_line
from sweeper_analyzers.facts import Flags
from sweeper_analyzers.link.modules import STANDARD_LIBRARY
from sweeper_analyzers.rewriting.deletion import Deletion
from sweeper_analyzers.rewriting.import_block import add_imports
from sweeper_analyzers.rewriting.source import Source
from sweeper_analyzers.style import Style

_Definition = Function | ast.ClassDef


def settle_in(source: Source, before: ast.Module, after: ast.Module, style: Style) -> Source:
    """Set the hoisted functions and classes apart, and sort the hoisted imports in."""
    known = {_heading(statement) for statement in before.body}
    hoisted = [statement for statement in after.body if _heading(statement) not in known]
    edits = []
    for upper, lower in pairwise(after.body):
        is_definition = isinstance(upper, _Definition) or isinstance(lower, _Definition)
        if is_definition and (upper in hoisted or lower in hoisted):
            between = source.lines[last_line(upper) : first_line(lower) - 1]
            if (blanks := sum(not line.strip() for line in between)) < 2 and lower.lineno > last_line(upper):
                edits.append(source.replace_lines(last_line(upper) + 1, last_line(upper), [""] * (2 - blanks)))
    opening = list(takewhile(lambda statement: not isinstance(statement, _Definition), after.body))
    moving = [statement for statement in opening if statement in hoisted and _may_move(source, statement)]
    if edits or not moving:
        return source.edited(edits)
    source = source.edited(Deletion(source, [(found.lineno, last_line(found)) for found in moving]).edits())
    return add_imports(source, (wanted for found in moving for wanted in _imported(found)), style)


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
    has_comment = any(line in source.layout.comments for line in range(statement.lineno - 1, last_line(statement) + 1))
    own = (found for found in source.facts.definitions[1:] if found.start_line == statement.lineno)
    return not has_comment and not any(found.flags & (Flags.REBOUND | Flags.SHARES_LINE) for found in own)
