"""Sorting the edits of a module and its classes, and handing each to its checks."""

import ast

from sweeper.verifier.added_imports import check_added_import
from sweeper.verifier.alignment import Edits, Item, align, names_bound
from sweeper.verifier.functions import check_function, check_statement, uses_as_value
from sweeper.verifier.globals import check_added_name, check_module_not_named, check_removed_definition
from sweeper.verifier.hierarchy import check_hierarchy
from sweeper.verifier.import_order import check_loading
from sweeper.verifier.import_time import early_use
from sweeper.verifier.imported_names import check_removed_import
from sweeper.verifier.imports import check_dropped_statement
from sweeper.verifier.inert import first_effect, is_guarded_by
from sweeper.verifier.module import Module
from sweeper.verifier.program import Place, Program, Symbol
from sweeper.verifier.rebinding import global_rebinding
from sweeper.verifier.review import Review, Subject
from sweeper.verifier.side import Side
from sweeper.verifier.syntax import (
    Definition,
    Function,
    Import,
    annotations,
    blocks,
    bound_name,
    first_line,
    last_line,
    line_of,
    mangled,
    walk_scope,
)
from sweeper.verifier.values import Compound, Global, Unknown


def check_module(review: Review, old: Module, new: Module) -> None:
    """Check every edit between two versions of a file. A file that comes or goes is empty on one side."""
    edits = align(old, new, old.tree.body, new.tree.body)
    _check_edits(review, old, new, edits, None)
    for name in _touched_names(edits):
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
    _check_docstring(review, Place(old, old.tree), Place(new, new.tree), old.path)


def _touched_names(edits: Edits) -> list[str]:
    items: list[Item] = [*edits.removed, *edits.added, *(moved for _, moved in edits.moved)]
    return sorted({name for item in items for name in names_bound(item)})


def _aliases(items: list[Item]) -> list[ast.alias]:
    return [node for node in walk_scope(items) if isinstance(node, ast.alias)]


def _subject(module: Module, item: Item) -> Subject:
    if isinstance(item, Definition):
        return Subject(Place(module, item), module.qualified_name(item))
    owner = module.class_of(item)
    is_binding = isinstance(item, ast.Assign | ast.AnnAssign | ast.alias)
    name = (
        ", ".join(names_bound(item) if is_binding else ()) or f"the {type(item).__name__.lower()} statement"
    )
    return Subject(Place(module, item), f"{owner.name}.{name}" if owner else name)


def _check_edits(review: Review, old: Module, new: Module, edits: Edits, owner: Symbol | None) -> None:
    """Check what the edits of one scope do when it runs, and what its changed functions do when called."""
    review.has_rewrites |= bool(edits.added or edits.moved)
    for item in edits.removed + [first for first, _ in edits.moved]:
        _check_inert(review, review.before, _subject(old, item), "no longer runs there")
    for item in edits.added + [second for _, second in edits.moved]:
        _check_inert(review, review.after, _subject(new, item), "now runs there")
        _check_names_exist(review, _subject(new, item))
    for first, second in edits.changed:
        subject = _subject(new, second)
        with review.checking(subject):
            if isinstance(first, ast.ClassDef) and isinstance(second, ast.ClassDef):
                _check_class(review, Place(old, first), Place(new, second))
            elif isinstance(first, Function):
                check_function(review, subject, Place(old, first), Place(new, second), owner)
                _check_names_exist(review, subject, known=first)
            else:
                check_statement(review, subject, Place(old, first), Place(new, second))
                # A tool may parse the file for its literals, and never run it.
                check_module_not_named(
                    review, Subject(subject.place, "its literals"), old, by_dotted_name=False
                )


def _check_inert(review: Review, program: Program, subject: Subject, verb: str) -> None:
    module, item = subject.place.module, subject.place.node
    with review.checking(subject):
        if effect := first_effect(program, module, item):
            place = Place(module, effect)
            text = f"{subject} does more than bind a name at {place}, which may register or set up something and {verb}."
            review.doubt(subject, "effect", place, text)
        elif not isinstance(item, ast.alias) and any(
            isinstance(outer, ast.Try) for outer in module.ancestors(item)
        ):
            review.doubt(
                subject,
                "probe",
                subject.place,
                f"{subject} at {subject.place} is in a `try`, so it may be a probe.",
            )


def _check_names_exist(review: Review, subject: Subject, known: ast.AST | None = None) -> None:
    """Doubt new code that reads a name at import before the module has it. `known` is its earlier version."""
    module, item = subject.place.module, subject.place.node
    is_lazy = "annotations" in module.bindings() and "from __future__" in module.text
    old_names = {node.id for node in _read_at_import(known, is_lazy)} if known else set()
    for node in _read_at_import(item, is_lazy):
        if (
            node.id in old_names
            or len(module.scopes_of(node)) > 1
            or module.scopes_of(node)[0] is not module.tree
        ):
            continue
        bindings = module.bindings().get(node.id)
        if bindings is None:
            is_bound = (
                node.id.startswith("__")
                or review.after.resolve(module, node.id).key != f"{module.path}:{node.id}"
            )
        else:
            is_bound = any(
                last_line(binding) < node.lineno and not is_guarded_by(module, binding, "TYPE_CHECKING")
                for binding in bindings
            )
        if not is_bound and not is_guarded_by(module, node, "TYPE_CHECKING"):
            place = Place(module, node)
            review.doubt(
                subject,
                "too early",
                place,
                f"`{node.id}` is read at {place}, when the module may not have it yet.",
            )


def _read_at_import(item: ast.AST, has_lazy_annotations: bool) -> list[ast.Name]:
    found: list[ast.Name] = []
    for node in walk_scope([item]):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            found.append(node)
        inner = node.body if isinstance(node, ast.ClassDef) else []
        for part in annotations(node) if isinstance(node, Function) and not has_lazy_annotations else inner:
            found += _read_at_import(part, has_lazy_annotations)
    return found


def _check_global(review: Review, subject: Subject, old: Module, new: Module, edits: Edits) -> None:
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
        review.added += [] if isinstance(after[0], ast.alias) else [subject]
    elif name == "*":
        review.doubt(
            subject,
            "star",
            subject.place,
            f"The star imports at {subject.place} change, and may give other names.",
        )
    elif not _only_loses_spare_bindings(review, subject, old, new, edits):
        _check_rebound(review, subject, old, new)
    if not before or _comes_later(old, new, before[0], after[0]):
        _check_defined_in_time(review, Subject(Place(new, after[0]), name))


def _comes_later(old: Module, new: Module, first: ast.AST, second: ast.AST) -> bool:
    is_in_place = old.lines[line_of(first) - 1] == new.lines[line_of(second) - 1] and line_of(
        second
    ) <= line_of(first)
    return not is_in_place or isinstance(first, Definition)


def _check_defined_in_time(review: Review, subject: Subject) -> None:
    module, name, line = subject.place.module, subject.name, first_line(subject.place.node)
    if is_guarded_by(module, subject.place.node, "TYPE_CHECKING"):
        return
    if use := early_use(module, name, 0, line):
        review.doubt(
            subject,
            "too early",
            use,
            f"The code at {use} runs at import, and may need {subject} before it is defined.",
        )
    first_use = min((node.lineno for node in module.reads(name)), default=line)
    for statement in module.tree.body:
        if isinstance(statement, Import) and first_use < statement.lineno < line:
            if not review.after.source_of(module, statement, statement.names[0]).is_external:
                place = Place(module, statement)
                review.doubt(
                    subject,
                    "too early",
                    place,
                    f"The import at {place} may call back before {subject} is defined.",
                )


def _only_loses_spare_bindings(
    review: Review, subject: Subject, old: Module, new: Module, edits: Edits
) -> bool:
    """Say whether a name only loses definitions that a later one replaces before anything can read them."""
    gone = [item for item in edits.removed if subject.name in names_bound(item)]
    if not gone or any(subject.name in names_bound(item) for item in edits.added):
        return False
    for item in gone:
        statement = old.statement_of(item)
        block = next(block for block in blocks(old.parent(statement)) if statement in block)
        later = [
            node
            for node in block[block.index(statement) + 1 :]
            if node not in gone and not blocks_around(node) and subject.name in names_bound(node)
        ]
        if isinstance(item, ast.alias) or not later:
            return False
        scope = next(old.scopes_around(item))
        reads = [
            node
            for node in old.reads(subject.name, scope)
            if line_of(item) < node.lineno <= last_line(later[0]) and next(old.scopes_around(node)) is scope
        ]
        use = (
            Place(old, reads[0])
            if reads
            else early_use(old, subject.name, line_of(item), line_of(later[0]) + 1)
            if scope is old.tree
            else None
        )
        if use:
            review.doubt(
                subject,
                "still used",
                use,
                f"{use} may use the {subject} that is removed, before the later one replaces it.",
            )
    review.removed.append(subject)
    return True


def blocks_around(statement: ast.stmt) -> bool:
    """Say whether a statement binds its names only on some paths."""
    return bool(blocks(statement)) and not isinstance(statement, Definition)


def _check_rebound(review: Review, subject: Subject, old: Module, new: Module) -> None:
    """Check a name that stays, and is bound in another way: by an import where it was defined, for one."""
    name = subject.name
    before, after = review.before.resolve(old, name), review.after.resolve(new, name)
    place = Place(new, new.bindings()[name][0])
    is_certain = any(new.parent(new.statement_of(node)) is new.tree for node in new.bindings()[name])
    if (
        before == after
        and is_certain
        and (
            before.key != f"{old.path}:{name}"
            or (isinstance(after.node, Definition) and isinstance(before.node, Definition))
        )
    ):
        return
    review.has_rewrites = True
    if (
        is_certain
        and before.module
        and after.module
        and isinstance(before.node, Function)
        and isinstance(after.node, Function)
    ):
        check_function(review, subject, Place(before.module, before.node), Place(after.module, after.node))
        rebinding = None if after.module is new else global_rebinding(review.after, after.module, after.name)
        for use in [*uses_as_value(review.before, before.module, before.node), *filter(None, [rebinding])][
            :1
        ]:
            review.doubt(
                subject,
                "identity",
                use,
                f"{subject} is now `{after.name}` of {after.module.path}, and {use} may tell them apart.",
            )
        return
    value = Compound(Global(old.path, (name,)), (Unknown(),))
    if Side(review.before, None).literal(value) is value or Side(review.before, None).literal(value) != Side(
        review.after, None
    ).literal(value):
        review.doubt(
            subject, "differs", place, f"{subject} at {place} may stand for something else than before."
        )


def _check_class(review: Review, old: Place, new: Place) -> None:
    first, second = old.node, new.node
    assert isinstance(first, ast.ClassDef) and isinstance(second, ast.ClassDef)
    owner = Symbol.of(old.module, first)
    subject = Subject(new, owner.name)
    headers = [
        [ast.dump(part) for part in (*node.decorator_list, *node.keywords)] for node in (first, second)
    ]
    old_bases, new_bases = (
        [ast.dump(base) for base in node.bases if ast.unparse(base) != "object"] for node in (first, second)
    )
    if headers[0] != headers[1] or any("Subscript" in base for base in set(old_bases) ^ set(new_bases)):
        review.has_rewrites = True
        review.doubt(subject, "differs", new, f"{subject} at {new} has another header than before.")
    if old_bases != new_bases:
        _check_names_exist(review, subject, known=first)
    edits = align(old.module, new.module, first.body, second.body)
    _check_edits(review, old.module, new.module, edits, owner)
    _check_docstring(review, old, new, owner.name)
    before, after = old.module.bindings(first), new.module.bindings(second)
    names = set()
    for name in _touched_names(edits):
        nodes = before.get(name) or after.get(name) or [second]
        member = Subject(Place(old.module if name in before else new.module, nodes[0]), name)
        if isinstance(nodes[0], ast.alias):
            review.doubt(
                member,
                "differs",
                member.place,
                f"The import of {member} at {member.place} changes in a class.",
            )
        elif (name in before) != (name in after):
            names.add(mangled(name, first.name))
        elif not _only_loses_spare_bindings(review, member, old.module, new.module, edits):
            if (
                not all(isinstance(node, Function) for node in nodes)
                or len(nodes) > 1
                or len(after.get(name, ())) > 1
                or not any(moved.name == name for _, moved in edits.moved if isinstance(moved, Function))
            ):
                review.doubt(
                    member,
                    "differs",
                    member.place,
                    f"{member} at {member.place} may stand for something else than before.",
                )
        if name not in before:
            review.added.append(Subject(member.place, f"{owner.name}.{name}"))
    if names or old_bases != new_bases:
        check_hierarchy(review, owner, names, new)


def _check_docstring(review: Review, old: Place, new: Place, name: str) -> None:
    assert isinstance(old.node, ast.Module | ast.ClassDef) and isinstance(new.node, ast.Module | ast.ClassDef)
    before = ast.get_docstring(old.node)
    is_read = (
        "__doc__" in new.module.text
        or ">>>" in (before or "")
        or (isinstance(new.node, ast.ClassDef) and (new.node.bases or new.node.decorator_list))
    )
    if before != ast.get_docstring(new.node) and is_read and old.module.text:
        review.has_rewrites = True
        review.doubt(
            Subject(new, name),
            "docstring",
            new,
            f"The docstring of `{name}` at {new} changes, and code may read it.",
        )
