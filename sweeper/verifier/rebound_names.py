"""Checks for a name that a scope keeps, but binds in another way than before."""

import ast

from sweeper.verifier.alignment import Edits, Item, names_bound
from sweeper.verifier.functions import check_function, uses_as_value
from sweeper.verifier.globals import check_not_listed
from sweeper.verifier.import_time import early_use
from sweeper.verifier.module import Module
from sweeper.verifier.program import Place, Symbol
from sweeper.verifier.rebinding import global_rebinding
from sweeper.verifier.review import Review, Subject
from sweeper.verifier.side import Side
from sweeper.verifier.syntax import (
    Definition,
    Function,
    blocks,
    last_line,
    line_of,
)
from sweeper.verifier.values import Compound, Global, Unknown


def only_loses_spare_bindings(review: Review, subject: Subject, old: Module, edits: Edits) -> bool:
    """Say whether a name only loses bindings that a later one replaces. Doubt each use between them."""
    name = subject.name
    gone = [item for item in edits.removed if name in names_bound(item)]
    if not gone or any(name in names_bound(item) for item in edits.added):
        return False
    for item in gone:
        later = _next_binding(old, name, item, gone)
        # `import a.b` adds to what `import a` has bound, and replaces nothing.
        if later is None or (isinstance(item, ast.alias) and isinstance(later, ast.Import)):
            return False
        if isinstance(item, ast.alias) and _loads_own_code(review, old, line_of(item), last_line(later)):
            return False
        if use := _use_between(old, name, item, later):
            text = f"{use} may use the {subject} that is removed, before the later one replaces it."
            review.doubt(subject, "still used", use, text)
    review.removed.append(subject)
    return True


def _loads_own_code(review: Review, module: Module, after: int, last: int) -> bool:
    """Say whether some lines import from the repository, whose modules may take a name from this one."""
    return any(
        review.before.source_of(module, statement, alias).module or getattr(statement, "level", 0)
        for statement in ast.walk(module.tree)
        if isinstance(statement, ast.Import | ast.ImportFrom) and after < statement.lineno <= last
        for alias in statement.names
    )


def _next_binding(module: Module, name: str, item: Item, gone: list[Item]) -> ast.stmt | None:
    """Return the next statement of an item's block that stays, and that binds the name on every path."""
    statement = module.statement_of(item)
    block = next(block for block in blocks(module.parent(statement)) if statement in block)
    for node in block[block.index(statement) + 1 :]:
        has_branches = blocks(node) and not isinstance(node, Definition)
        if node not in gone and not has_branches and name in names_bound(node):
            return node
    return None


def _use_between(module: Module, name: str, first: Item, second: ast.stmt) -> Place | None:
    """Return code that may read a name after one binding, and before the next replaces it."""
    scope = next(module.scopes_around(first))
    for node in module.reads(name, scope):
        if line_of(first) < node.lineno <= last_line(second) and next(module.scopes_around(node)) is scope:
            return Place(module, node)
    return early_use(module, name, line_of(first), line_of(second) + 1) if scope is module.tree else None


def check_rebound(review: Review, subject: Subject, old: Module, new: Module) -> None:
    """Check a global that is bound in another way: by an import where it was defined, for one."""
    name = subject.name
    before, after = review.before.resolve(old, name), review.after.resolve(new, name)
    bindings = new.bindings()[name]
    is_always_bound = any(new.parent(new.statement_of(node)) is new.tree for node in bindings)
    is_imported = before.key != f"{old.path}:{name}"
    are_definitions = isinstance(before.node, Definition) and isinstance(after.node, Definition)
    if before == after and is_always_bound and (is_imported or are_definitions):
        return
    review.has_rewrites = True
    are_functions = isinstance(before.node, Function) and isinstance(after.node, Function)
    if is_always_bound and are_functions:
        _check_replaced_function(review, subject, before, after, new)
    elif not _is_same_literal(review, old.path, name):
        place = Place(new, bindings[0])
        text = f"{subject} at {place} may stand for something else than before."
        review.doubt(subject, "differs", place, text)


def _check_replaced_function(
    review: Review, subject: Subject, old: Symbol, new: Symbol, holder: Module
) -> None:
    """Check that a name of `holder` now gives an equal function, and that nothing tells the two apart."""
    assert old.module and new.module and isinstance(old.node, Function) and new.node
    check_function(review, subject, Place(old.module, old.node), Place(new.module, new.node))
    if old.module.path == holder.path and new.module is not holder:
        # Code that lists a module often keeps only what is defined there.
        check_not_listed(review, subject, old.module)
    rebinding = None if new.module is holder else global_rebinding(review.after, new.module, new.name)
    uses = list(uses_as_value(review.before, old.module, old.node))
    if use := uses[0] if uses else rebinding:
        text = f"{subject} is now `{new.name}` of {new.module.path}, and {use} may tell them apart."
        review.doubt(subject, "identity", use, text)


def _is_same_literal(review: Review, path: str, name: str) -> bool:
    """Say whether a global stands for one and the same literal before and after the change."""
    read = Compound(Global(path, (name,)), (Unknown(),))
    literal = Side(review.before, None).literal(read)
    return literal is not read and literal == Side(review.after, None).literal(read)
