"""Checks for a name that a module loses or gains."""

import ast
import re
from collections.abc import Iterator

from sweeper.verifier.module import Module
from sweeper.verifier.namespaces import importers, namespace_reader
from sweeper.verifier.program import Place, Program, Symbol
from sweeper.verifier.review import Review, Subject
from sweeper.verifier.spellings import check_not_in_text, check_private, text_of
from sweeper.verifier.syntax import Definition, Function, is_private, is_special, last_name, line_of
from sweeper.verifier.text import ModuleQuestion

_FILE_READERS = ("exec", "run_path", "open", "read_text", "spec_from_file_location")


def holders_of(program: Program, module: Module, name: str) -> list[Module]:
    """Return the module, and those that get this name from it through `import *`."""
    is_given = not is_private(name) and "__all__" not in module.bindings()
    return [module, *program.star_importers(module)] if is_given else [module]


def check_removed_definition(review: Review, subject: Subject) -> None:
    """Check the removal of a module's function, class or variable."""
    module, name = subject.place.module, subject.name
    review.removed.append(subject)
    check_private(review, subject, name)
    check_not_read(review, subject, review.after.search(name))
    check_not_in_text(review, subject, name)
    check_not_listed(review, subject, module)
    if name.startswith("__") or (
        module.is_package
        and isinstance(subject.place.node, Function)
        and not review.before.package_of(module)
    ):
        text = f"{subject} at {subject.place} stands where tools look for hooks and marks by their names."
        review.doubt(subject, "convention", subject.place, text)
    for node in module.occurrences(f"__{name.partition('__')[2]}") if re.match(r"_[^_]\w*__\w", name) else ():
        place = Place(module, node)
        review.doubt(
            subject, "still used", place, f"{subject} may be what the mangled name at {place} means."
        )


def check_not_read(review: Review, subject: Subject, candidates: list[Module]) -> None:
    """Doubt a removed name that its module still reads, or that one of `candidates` takes from it."""
    holders = holders_of(review.before, subject.place.module, subject.name)
    for place in _remaining_uses(review, holders, candidates, subject.name):
        review.doubt(
            subject,
            "still used",
            place,
            f"{subject} is removed from {subject.place.module.path}, but {place} may still use it.",
        )


def _remaining_uses(
    review: Review, holders: list[Module], candidates: list[Module], name: str
) -> Iterator[Place]:
    program = review.after
    symbols = {Symbol.of_module(holder) for holder in holders}
    stems = {holder.stem for holder in holders}
    present = [program.modules[holder.path] for holder in holders if holder.path in program.modules]
    for module in present:
        is_loser = module.path == holders[0].path
        if name not in module.bindings():
            reads = module.reads(name)
            yield from (
                Place(module, node) for node in reads if not _has_own_source(review, module, holders[0], node)
            )
            yield from (
                Place(module, node) for node in module.occurrences(name) if isinstance(node, ast.Global)
            )
        elif not is_loser and _is_replaced_by_star(module, name):
            if program.resolve(module, name) != review.before.resolve(holders[0], name):
                yield Place(module, module.bindings()[name][0])
    for module in dict.fromkeys([*present, *candidates]):
        for node in module.occurrences(name):
            statement = module.parent(node)
            if isinstance(node, ast.alias) and isinstance(statement, ast.ImportFrom) and node.name == name:
                source = program.source_of(module, statement, node)
                is_unresolved = source.module is None and (statement.module or "").rpartition(".")[2] in stems
                if source in symbols or is_unresolved:
                    yield Place(module, node)
            elif isinstance(node, ast.Attribute):
                owner = program.resolve_expression(module, node.value)
                if owner in symbols or (
                    _may_be_a_module(owner, node.value)
                    and (is_private(name) or last_name(node.value) in stems)
                ):
                    yield Place(module, node)
            elif isinstance(node, ast.keyword) and last_name(getattr(statement, "func", node)) == "multiple":
                yield Place(module, node)


def _is_replaced_by_star(module: Module, name: str) -> bool:
    """Say whether an `import *` comes after a module's own binding of a name, and so may replace it."""
    bindings = module.bindings()
    return name in bindings and any(
        line_of(star) > line_of(bindings[name][0]) for star in bindings.get("*", ())
    )


def _has_own_source(review: Review, module: Module, loser: Module, read: ast.Name) -> bool:
    """Say whether a read gets what it got before from somewhere else, as through another star import."""
    scope = module.scopes_of(read)[0]
    if isinstance(scope, ast.ClassDef):
        return False
    before = review.before
    old = before.resolve(before.modules[module.path], read.id) if module.path in before.modules else None
    new = review.after.resolve(module, read.id)
    return (
        new == old and not new.key.startswith(f"{module.path}:") and not new.key.startswith(f"{loser.path}:")
    )


def _may_be_a_module(owner: Symbol | None, node: ast.expr) -> bool:
    if owner is None:
        return last_name(node) not in ("self", "cls")
    return not isinstance(owner.node, Definition) and (owner.module is None or not owner.is_module)


def check_not_listed(review: Review, subject: Subject, module: Module) -> None:
    """Doubt a name that comes or goes in a module whose names are read as a whole."""
    for holder in holders_of(review.before, module, subject.name):
        # Code that the change itself removes reads nothing any more.
        present = review.after.modules.get(holder.path)
        reader = namespace_reader(review.after, present, subject.name) if present else None
        if reader:
            review.doubt(
                subject, "listed", reader.place, f"{reader.describe(holder.path)}, and so may find {subject}."
            )
            return


def check_module_not_named(review: Review, subject: Subject, module: Module, *, by_dotted_name: bool) -> None:
    """Doubt a change to the names of a file that a string or a text names, as a tool may load it and read them."""
    names = tuple(review.before.dotted_names(module))
    question = ModuleQuestion(module.stem, module.path, names, subject.name, by_dotted_name)
    review.ask(subject, question)
    stem = re.escape(module.stem)
    candidates = review.after.search(
        module.stem, hint=r"""<name>\.py\b""", any_of=() if by_dotted_name else _FILE_READERS
    )
    candidates += review.after.search(
        module.stem,
        subject.name,
        hint=r"""["'].*<name>([.:]| import)|>>> .*<name>|^\s+from .*<name> import""",
    )
    candidates += review.after.search(module.stem, hint=r"""\.<name>["']""") if by_dotted_name else []
    for other in dict.fromkeys(candidates):
        for node in other.occurrences(module.stem):
            if isinstance(node, ast.Constant) and not _names_a_logger(other, node):
                text = text_of(node)
                parts = (
                    (text[: found.start()], text[found.end() :])
                    for found in re.finditer(rf"\b{stem}\b", text)
                )
                if any(
                    question.is_answer(other.path, before, after.partition("\n")[0])
                    for before, after in parts
                ):
                    place = Place(other, node)
                    text = f"{module.path} is named at {place}, so something may load it and read {subject}."
                    review.doubt(subject, "file is named", place, text)
                    return


def _names_a_logger(module: Module, node: ast.AST) -> bool:
    call = module.parent(node)
    return (
        isinstance(call, ast.Call)
        and re.search(r"(?i)logger|logs|at_level|set_level", last_name(call.func)) is not None
    )


def check_added_name(review: Review, subject: Subject) -> None:
    """Check that a module's new name hides nothing, and that nothing finds it unasked."""
    name = subject.name
    old = review.before.modules.get(subject.place.module.path)
    if is_special(name) and name != "__all__":
        review.doubt(
            subject,
            "convention",
            subject.place,
            f"The new {subject} at {subject.place} has a meaning to Python.",
        )
    if old is None:
        return
    for holder in holders_of(review.before, old, name):
        present = review.after.modules.get(holder.path)
        is_replaced = holder is not old and _is_replaced_by_star(holder, name)
        meaning = review.after.resolve(subject.place.module if is_replaced else present or old, name)
        if present and review.before.resolve(holder, name) != meaning:
            for node in [*holder.reads(name), *(holder.bindings()[name] if is_replaced else ())][:1]:
                place = Place(holder, node)
                review.doubt(
                    subject,
                    "hides",
                    place,
                    f"The new {subject} at {subject.place} changes what {place} means.",
                )
    hidden = review.before.submodule(Symbol.of_module(old), name)
    if hidden and hidden != review.after.resolve(subject.place.module, name):
        review.doubt(
            subject, "hides", subject.place, f"The new {subject} at {subject.place} hides a submodule."
        )
    check_not_listed(review, subject, old)
    if name == "__all__" and any(importers(review.before, old)):
        review.doubt(
            subject,
            "hides",
            subject.place,
            f"The new `__all__` at {subject.place} changes what `import *` gives.",
        )
