"""Which statements of a module or a class were removed, added or changed."""

import ast
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from rapidfuzz.distance import Indel

from sweeper.verifier.module import Module
from sweeper.verifier.syntax import (
    Definition,
    Import,
    blocks,
    first_line,
    last_line,
    name_bound_by,
    walk,
    walk_scope,
    working_statements,
)

Item = ast.stmt | ast.alias
"""A statement, or one name of an import."""


@dataclass
class Edits:
    removed: list[Item] = field(default_factory=list)
    added: list[Item] = field(default_factory=list)
    changed: list[tuple[ast.stmt, ast.stmt]] = field(default_factory=list)
    """Definitions of one name, and other statements that stand in the same place."""
    moved: list[tuple[ast.stmt, ast.stmt]] = field(default_factory=list)
    """Definitions that now stand elsewhere in their block. They are in `changed` too, if they differ."""


def align(old: Module, new: Module, old_body: list[ast.stmt], new_body: list[ast.stmt]) -> Edits:
    """Return the edits that turn one body into the other."""
    edits = Edits()
    _align_block(old, new, old_body, new_body, edits)
    return edits


def names_bound(item: Item) -> list[str]:
    return [name for node in walk_scope([item]) if (name := name_bound_by(node))]


def _align_block(
    old: Module, new: Module, old_body: list[ast.stmt], new_body: list[ast.stmt], edits: Edits
) -> None:
    """Add to `edits` how two versions of a block differ.

    Statements are paired by equal text, then by role. A definition found elsewhere in the block has moved.
    """
    old_items, new_items = _items(old_body), _items(new_body)
    removed: list[Item] = []
    added: list[Item] = []
    # What has the same text is unchanged. In between, statements are paired by their roles.
    _, changed_runs = _match(old_items, new_items, _texts(old, old_body), _texts(new, new_body))
    for old_run, new_run in changed_runs:
        pairs, rest = _match(old_run, new_run, list(map(_role, old_run)), list(map(_role, new_run)))
        for first, second in pairs:
            _align_pair(old, new, first, second, edits)
        removed += (item for run, _ in rest for item in run)
        added += (item for _, run in rest for item in run)
    for first in [item for item in removed if isinstance(item, Definition)]:
        twin = next((item for item in added if _role(item) == _role(first)), None)
        if isinstance(twin, Definition):
            removed.remove(first)
            added.remove(twin)
            edits.moved.append((first, twin))
            _align_pair(old, new, first, twin, edits)
    edits.removed += removed
    edits.added += added


def _align_pair(old: Module, new: Module, first: Item, second: Item, edits: Edits) -> None:
    """Record two versions of a statement as changed, or look inside an `if` or `try` with one header."""
    assert isinstance(first, ast.stmt) and isinstance(second, ast.stmt)
    if isinstance(first, ast.If | ast.Try) and _header(first) == _header(second):
        for old_block, new_block in zip(blocks(first), blocks(second), strict=True):
            _align_block(old, new, old_block, new_block, edits)
    elif isinstance(first, ast.ClassDef) or ast.dump(first) != ast.dump(second):
        edits.changed.append((first, second))


def _match(
    old: Sequence[Item], new: Sequence[Item], old_keys: Sequence[Hashable], new_keys: Sequence[Hashable]
) -> tuple[list[tuple[Item, Item]], list[tuple[list[Item], list[Item]]]]:
    """Return the pairs with equal keys, in order, and the runs of items between them."""
    numbers: dict[Hashable, int] = {}
    old_numbers, new_numbers = (
        [numbers.setdefault(key, len(numbers)) for key in keys] for keys in (old_keys, new_keys)
    )
    pairs: list[tuple[Item, Item]] = []
    runs: list[tuple[list[Item], list[Item]]] = [([], [])]
    for step in Indel.opcodes(old_numbers, new_numbers):
        old_part, new_part = old[step.src_start : step.src_end], new[step.dest_start : step.dest_end]
        if step.tag == "equal":
            pairs += zip(old_part, new_part, strict=True)
            runs.append(([], []))
        else:
            runs[-1][0].extend(old_part)
            runs[-1][1].extend(new_part)
    return pairs, [run for run in runs if run[0] or run[1]]


def _items(body: list[ast.stmt]) -> list[Item]:
    return [
        item
        for node in working_statements(body)
        for item in (node.names if isinstance(node, Import) else [node])
    ]


def _texts(module: Module, body: list[ast.stmt]) -> list[Hashable]:
    """Return a key for each of `_items`, which is equal for items that are written alike."""
    keys: list[Hashable] = []
    for node in working_statements(body):
        if isinstance(node, Import):
            keys += (_import_key(node, alias) for alias in node.names)
        else:
            lines = module.lines[first_line(node) - 1 : last_line(node)]
            keys.append((node.col_offset, node.end_col_offset, *lines))
    return keys


def _import_key(statement: Import, alias: ast.alias) -> Hashable:
    source = (statement.module, statement.level) if isinstance(statement, ast.ImportFrom) else None
    return source, alias.name, alias.asname


def _role(item: Item) -> Hashable:
    """Return what a statement has in common with its own later version."""
    if isinstance(item, ast.alias):
        return id(item)
    if isinstance(item, Definition):
        return isinstance(item, ast.ClassDef), item.name
    if isinstance(item, ast.If):
        return "if", ast.dump(item.test)
    if isinstance(item, ast.Assign | ast.AnnAssign):
        return "=", *names_bound(item)
    return type(item).__name__


def _header(node: ast.stmt) -> Hashable:
    handlers = node.handlers if isinstance(node, ast.Try) else []
    return _role(node), *((handler.type and ast.dump(handler.type), handler.name) for handler in handlers)


def deleted_items(old: list[ast.stmt], new: list[ast.stmt]) -> list[Item] | None:
    """Return what must be deleted from a function's body to give the new one. None if that is not all."""
    deleted: list[Item] = []
    remaining = working_statements(new)[::-1]
    for statement in working_statements(old):
        inside = _deleted_inside(statement, remaining[-1]) if remaining else None
        if inside is None:
            deleted += (node for node in walk(statement) if isinstance(node, Item))
        else:
            deleted += inside
            remaining.pop()
    return None if remaining else deleted


def _deleted_inside(old: ast.stmt, new: ast.stmt) -> list[Item] | None:
    """Return what must be deleted from one statement to give the other. None if that is not all."""
    if type(old) is not type(new):
        return None
    if isinstance(old, Import) and isinstance(new, Import):
        kept = [_import_key(new, alias) for alias in new.names]
        is_subset = [key for alias in old.names if (key := _import_key(old, alias)) in kept] == kept
        return [alias for alias in old.names if _import_key(old, alias) not in kept] if is_subset else None
    if isinstance(old, ast.ClassDef) or not blocks(old):
        return [] if ast.dump(old) == ast.dump(new) else None
    if _without_blocks(old) != _without_blocks(new):
        return None
    parts = [deleted_items(first, second) for first, second in zip(blocks(old), blocks(new), strict=True)]
    return None if None in parts else [item for part in parts for item in part or ()]


def _without_blocks(node: object) -> object:
    """Return a statement in a form that can be compared, without the statements inside it."""
    if isinstance(node, list):
        return [_without_blocks(item) for item in node]
    if isinstance(node, ast.stmt | ast.ExceptHandler | ast.match_case):
        fields = ast.iter_fields(node)
        return [
            _without_blocks(value) for name, value in fields if name not in ("body", "orelse", "finalbody")
        ]
    return ast.dump(node) if isinstance(node, ast.AST) else node
