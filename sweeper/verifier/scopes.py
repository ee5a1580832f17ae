"""Sorting the edits of a module and its classes, and handing each to its checks."""

import ast

from sweeper.verifier.added_imports import check_added_import
from sweeper.verifier.alignment import Edits, Item, align, names_bound
from sweeper.verifier.functions import check_function, check_statement
from sweeper.verifier.globals import (
    check_added_name,
    check_module_not_named,
    check_not_listed,
    check_removed_definition,
)
from sweeper.verifier.hierarchy import check_hierarchy
from sweeper.verifier.import_order import check_loading
from sweeper.verifier.import_time import check_defined_in_time, check_names_exist
from sweeper.verifier.imported_names import check_removed_import
from sweeper.verifier.imports import check_dropped_statement
from sweeper.verifier.inert import first_effect
from sweeper.verifier.members import check_moved_member
from sweeper.verifier.module import Module
from sweeper.verifier.program import Place, Program, Symbol
from sweeper.verifier.rebound_names import check_rebound, only_loses_spare_bindings
from sweeper.verifier.review import Review, Subject
from sweeper.verifier.syntax import (
    Definition,
    Function,
    bound_name,
    line_of,
    mangled,
    walk_scope,
)


def check_module(review: Review, old: Module, new: Module) -> None:
    """Check every edit between two versions of a file. A file that comes or goes is empty on one side."""
    edits = align(old, new, old.tree.body, new.tree.body)
    lost = _set_folds_aside(review, old, new, edits)
    _check_edits(review, old, new, edits, None)
    for name in sorted({*_touched_names(edits), *lost}):
        nodes = old.bindings().get(name) or new.bindings().get(name)
        if nodes:
            subject = Subject(Place(old if name in old.bindings() else new, nodes[0]), name)
            with review.checking(subject):
                _check_global(review, subject, old, new, edits)
    dropped, added = _aliases(edits.removed), _aliases(edits.added)
    for alias in dropped:
        subject = Subject(Place(old, alias), bound_name(alias))
        with review.checking(subject):
            check_dropped_statement(review, subject, alias)
    for alias in added:
        subject = Subject(Place(new, alias), bound_name(alias))
        with review.checking(subject):
            check_added_import(review, subject, alias)
    if (dropped or added) and old.path in review.before.modules and new.path in review.after.modules:
        with review.checking(Subject(Place(old, old.tree), "its imports")):
            check_loading(review, old, new, dropped, added)
    for _, moved in edits.moved:
        subject = _subject(new, moved)
        with review.checking(subject):
            check_not_listed(review, subject, new)
    _check_docstring(review, Place(old, old.tree), Place(new, new.tree), old.path)


def _set_folds_aside(review: Review, old: Module, new: Module, edits: Edits) -> set[str]:
    """Doubt each `if` or `try` that is replaced by one of its branches, and take both out of the edits.

    One doubt says it all, and needs a person. Return the names that only the other branches bound.
    """
    lost = set()
    for branching in [item for item in edits.removed if isinstance(item, ast.If | ast.Try)]:
        inner = {ast.dump(node) for node in walk_scope([branching]) if isinstance(node, ast.stmt)}
        kept = [
            item
            for item in edits.added
            if ast.dump(new.statement_of(item) if isinstance(item, ast.alias) else item) in inner
        ]
        if kept:
            review.has_rewrites = True
            subject = _subject(old, branching)
            text = (
                f"Only a part of {subject} at {subject.place} is kept, and nothing shows that it always ran."
            )
            review.doubt(subject, "folded", subject.place, text)
            edits.removed.remove(branching)
            edits.added = [item for item in edits.added if item not in kept]
            lost |= set(names_bound(branching)) - new.bindings().keys()
    return lost


def _touched_names(edits: Edits) -> list[str]:
    items: list[Item] = [*edits.removed, *edits.added, *(moved for _, moved in edits.moved)]
    return sorted({name for item in items for name in names_bound(item)})


def _aliases(items: list[Item]) -> list[ast.alias]:
    return [node for node in walk_scope(items) if isinstance(node, ast.alias)]


def _subject(module: Module, item: Item) -> Subject:
    """Return an item with the name by which doubts call it."""
    if isinstance(item, Definition):
        return Subject(Place(module, item), module.qualified_name(item))
    owner = module.class_of(item)
    names = names_bound(item) if isinstance(item, ast.Assign | ast.AnnAssign | ast.alias) else []
    name = ", ".join(names) or f"the {type(item).__name__.lower()} statement"
    return Subject(Place(module, item), f"{owner.name}.{name}" if owner else name)


def _check_edits(review: Review, old: Module, new: Module, edits: Edits, owner: Symbol | None) -> None:
    """Check what the edits of one scope do when it runs, and what its changed functions do when called."""
    review.has_rewrites |= bool(edits.added or edits.moved)
    for item in edits.removed + [first for first, _ in edits.moved]:
        _check_inert(review, review.before, _subject(old, item), "no longer runs there")
    for item in edits.added + [second for _, second in edits.moved]:
        _check_inert(review, review.after, _subject(new, item), "now runs there")
        check_names_exist(review, _subject(new, item))
    for first, second in edits.changed:
        subject = _subject(new, second)
        with review.checking(subject):
            if isinstance(first, ast.ClassDef) and isinstance(second, ast.ClassDef):
                _check_class(review, Place(old, first), Place(new, second))
            elif isinstance(first, Function):
                check_function(review, subject, Place(old, first), Place(new, second), owner)
                check_names_exist(review, subject, known=first)
            else:
                check_statement(review, subject, Place(old, first), Place(new, second))
                # A tool may parse the file for its literals, and never run it.
                literals = Subject(subject.place, "its literals")
                check_module_not_named(review, literals, old, by_dotted_name=False)


def _check_inert(review: Review, program: Program, subject: Subject, verb: str) -> None:
    """Doubt a statement that comes, goes or moves, if running it may do more than bind a name."""
    module, item = subject.place.module, subject.place.node
    with review.checking(subject):
        is_in_try = any(isinstance(outer, ast.Try) for outer in module.ancestors(item))
        if effect := first_effect(program, module, item):
            place = Place(module, effect)
            text = (
                f"{subject} does more than bind a name at {place}, "
                f"which may register or set up something and {verb}."
            )
            review.doubt(subject, "effect", place, text)
        elif is_in_try and not isinstance(item, ast.alias):
            text = f"{subject} at {subject.place} is in a `try`, so it may be a probe."
            review.doubt(subject, "probe", subject.place, text)


def _check_global(review: Review, subject: Subject, old: Module, new: Module, edits: Edits) -> None:
    """Check a global whose bindings the edits touch."""
    name = subject.name
    before, after = old.bindings().get(name, []), new.bindings().get(name, [])
    if not after:
        aliases = [node for node in before if isinstance(node, ast.alias)]
        if len(aliases) == len(before):
            check_removed_import(review, subject, aliases[0])
        else:
            check_removed_definition(review, subject)
        return
    if not before:
        check_added_name(review, subject)
        if not isinstance(after[0], ast.alias):
            review.added.append(subject)
    elif name == "*":
        text = f"The star imports at {subject.place} change, and may give other names."
        review.doubt(subject, "star", subject.place, text)
    elif not only_loses_spare_bindings(review, subject, old, edits):
        check_rebound(review, subject, old, new)
    if not before or _may_come_later(old, new, before[0], after[0]):
        check_defined_in_time(review, Subject(Place(new, after[0]), name))


def _may_come_later(old: Module, new: Module, first: ast.AST, second: ast.AST) -> bool:
    """Say whether a name's first binding may run later than it did."""
    is_same_text = old.lines[line_of(first) - 1] == new.lines[line_of(second) - 1]
    return not is_same_text or line_of(second) > line_of(first) or isinstance(first, Definition)


def _check_class(review: Review, old: Place, new: Place) -> None:
    """Check the edits of a class: its header, its body, and what its heirs gain or lose."""
    first, second = old.node, new.node
    assert isinstance(first, ast.ClassDef) and isinstance(second, ast.ClassDef)
    owner = Symbol.of(old.module, first)
    subject = Subject(new, owner.name)
    old_bases, new_bases = _bases(first), _bases(second)
    changes_generic_base = any("Subscript" in base for base in set(old_bases) ^ set(new_bases))
    if _decorators_and_keywords(first) != _decorators_and_keywords(second) or changes_generic_base:
        review.has_rewrites = True
        review.doubt(subject, "differs", new, f"{subject} at {new} has another header than before.")
    if old_bases != new_bases:
        check_names_exist(review, subject, known=first)
    edits = align(old.module, new.module, first.body, second.body)
    _check_edits(review, old.module, new.module, edits, owner)
    _check_docstring(review, old, new, owner.name)
    for _, moved in edits.moved:
        check_moved_member(review, _subject(new.module, moved), owner)
    gained_or_lost = _check_members(review, old, new, edits, owner)
    if gained_or_lost or old_bases != new_bases:
        check_hierarchy(review, owner, {mangled(name, first.name) for name in gained_or_lost}, new)


def _bases(node: ast.ClassDef) -> list[str]:
    return [ast.dump(base) for base in node.bases if ast.unparse(base) != "object"]


def _decorators_and_keywords(node: ast.ClassDef) -> list[str]:
    return [ast.dump(part) for part in (*node.decorator_list, *node.keywords)]


def _check_members(review: Review, old: Place, new: Place, edits: Edits, owner: Symbol) -> list[str]:
    """Check the names that a class binds in another way, and return those that it gains or loses."""
    before, after = old.module.bindings(old.node), new.module.bindings(new.node)
    moved_methods = {node.name for _, node in edits.moved if isinstance(node, Function)}
    gained_or_lost = []
    for name in _touched_names(edits):
        nodes = before.get(name) or after.get(name) or [new.node]
        member = Subject(Place(old.module if name in before else new.module, nodes[0]), name)
        is_bound_once = len(nodes) == 1 and len(after.get(name, ())) <= 1
        only_moves = name in moved_methods and is_bound_once and isinstance(nodes[0], Function)
        if isinstance(nodes[0], ast.alias):
            text = f"The import of {member} at {member.place} changes in a class."
            review.doubt(member, "differs", member.place, text)
        elif (name in before) != (name in after):
            gained_or_lost.append(name)
        elif not only_loses_spare_bindings(review, member, old.module, edits) and not only_moves:
            text = f"{member} at {member.place} may stand for something else than before."
            review.doubt(member, "differs", member.place, text)
        if name not in before:
            review.added.append(Subject(member.place, f"{owner.name}.{name}"))
    return gained_or_lost


def _check_docstring(review: Review, old: Place, new: Place, name: str) -> None:
    """Doubt a change to the docstring of a module or a class, if code may read it."""
    assert isinstance(old.node, ast.Module | ast.ClassDef) and isinstance(new.node, ast.Module | ast.ClassDef)
    before = ast.get_docstring(old.node)
    reaches_other_code = isinstance(new.node, ast.ClassDef) and (new.node.bases or new.node.decorator_list)
    is_read = "__doc__" in new.module.text or ">>>" in (before or "") or reaches_other_code
    if before == ast.get_docstring(new.node) or not old.module.text:
        return
    own_name = new.node.name if isinstance(new.node, ast.ClassDef) else new.module.stem
    if is_read or review.after.search(own_name, any_of=("__doc__", "getdoc")):
        review.has_rewrites = True
        text = f"The docstring of `{name}` at {new} changes, and code may read it."
        review.doubt(Subject(new, name), "docstring", new, text)
