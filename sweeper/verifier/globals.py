"""Checks for a name that a module loses or gains."""

import ast
import re
from collections.abc import Iterator, Sequence
from posixpath import basename

from sweeper.verifier.module import Module, stem_of
from sweeper.verifier.namespaces import importers, namespace_reader
from sweeper.verifier.program import Place, Program, Symbol, summarised
from sweeper.verifier.review import Review, Subject
from sweeper.verifier.spellings import check_no_doctest, check_not_in_text, check_private, text_of
from sweeper.verifier.stdlib import is_standard
from sweeper.verifier.syntax import Definition, Function, is_private, is_special, last_name, line_of
from sweeper.verifier.text import ModuleQuestion, PatternQuestion

_FILE_READERS = ("exec", "run_path", "open", "read_text", "spec_from_file_location")
_MAY_BE_MANGLED = re.compile(r"_[^_]\w*__\w")
"""The form `_Class__name`."""
_LOGGING_CALL = re.compile(r"(?i)logger|logs|at_level|set_level")
# In these hints, `<name>` is the last part of a module's name.
_AS_FILE_NAME = r"<name>\.py\b"
_AS_SOURCE_OF_A_NAME = r"""["'].*<name>([.:]| import)|>>> .*<name>|^\s+from .*<name> import"""
_AT_END_OF_DOTTED_STRING = r"""\.<name>["']"""


def holders_of(program: Program, module: Module, name: str) -> list[Module]:
    """Return the module, and those that get this name from it through `import *`."""
    is_given = not is_private(name) and "__all__" not in module.bindings()
    return [module, *program.star_importers(module)] if is_given else [module]


def check_removed_definition(review: Review, subject: Subject) -> None:
    """Check the removal of a module's function, class or variable."""
    module, name = subject.place.module, subject.name
    review.removed.append(subject)
    check_private(review, subject, name)
    check_no_doctest(review, subject)
    check_not_read(review, subject, review.after.search(name))
    check_not_in_text(review, subject, name)
    check_not_listed(review, subject, module)
    _check_not_read_as_text(review, subject)
    is_package_function = module.is_package and isinstance(subject.place.node, Function)
    if name.startswith("__") or (is_package_function and not review.before.package_of(module)):
        text = f"{subject} at {subject.place} stands where tools look for hooks and marks by their names."
        review.doubt(subject, "convention", subject.place, text)
    if _MAY_BE_MANGLED.match(name):
        for node in module.occurrences(name[name.index("__") :]):
            place = Place(module, node)
            text = f"{subject} may be what the mangled name at {place} means."
            review.doubt(subject, "still used", place, text)


def _check_not_read_as_text(review: Review, subject: Subject) -> None:
    """Doubt a name that a pattern may find in its file's text, where it need not spell the underscores."""
    path, part = subject.place.module.path, subject.name.strip("_")
    if part in ("", subject.name):
        return
    file_name = basename(path)
    review.ask(subject, PatternQuestion(part, file_name))
    for reader in review.after.search(part, file_name.removesuffix(".py"), any_of=_FILE_READERS):
        patterns = [node for node in reader.occurrences(part) if isinstance(node, ast.Constant)]
        if patterns and file_name in reader.text:
            place = Place(reader, patterns[0])
            review.doubt(
                subject, "read as text", place, f"{place} may search the text of {path} for {subject}."
            )


def check_not_read(review: Review, subject: Subject, candidates: list[Module]) -> None:
    """Doubt a removed name that its module still reads, or that one of `candidates` takes from it."""
    for place in _remaining_uses(review, subject.place.module, subject.name, candidates):
        text = f"{subject} is removed from {subject.place.module.path}, but {place} may still use it."
        review.doubt(subject, "still used", place, text)


def _remaining_uses(review: Review, loser: Module, name: str, candidates: list[Module]) -> Iterator[Place]:
    """Yield what may still use a name that the module `loser` no longer has."""
    after = review.after
    holders = holders_of(review.before, loser, name)
    present = [after.modules[holder.path] for holder in holders if holder.path in after.modules]
    for module in present:
        yield from (Place(module, node) for node in _uses_in_holder(review, module, loser, name))
    for module in dict.fromkeys([*present, *candidates]):
        lines = _lines_that_take(after, module.path, name, *(holder.path for holder in holders))
        yield from (Place.at_line(module, line) for line in lines)


@summarised
def _lines_that_take(program: Program, path: str, name: str, *holders: str) -> list[int]:
    """Return the lines on which a file may take a name from one of the files that had it."""
    module = program.modules[path]
    uses = (Place(module, node) for node in module.occurrences(name))
    return [use.line for use in uses if _may_take_from(program, use, name, holders)]


def _uses_in_holder(review: Review, module: Module, loser: Module, name: str) -> Iterator[ast.AST]:
    """Yield what may use a lost name in a module that had it among its own globals."""
    if name not in module.bindings():
        yield from (node for node in module.reads(name) if not _has_own_source(review, module, loser, node))
        yield from (node for node in module.occurrences(name) if isinstance(node, ast.Global))
        return
    was_replaced = module.path != loser.path and _is_replaced_by_star(module, name)
    if was_replaced and review.after.resolve(module, name) != review.before.resolve(loser, name):
        yield module.bindings()[name][0]


def _may_take_from(program: Program, use: Place, name: str, holders: Sequence[str]) -> bool:
    """Say whether an import, an attribute or `patch.multiple` may take a name from one of these modules."""
    module, node = use.module, use.node
    parent = module.parent(node)
    symbols = set(map(Symbol.of_file, holders))
    stems = set(map(stem_of, holders))
    if isinstance(node, ast.alias) and isinstance(parent, ast.ImportFrom) and node.name == name:
        source = program.source_of(module, parent, node)
        is_unresolved = source.module is None and not is_standard(source.key)
        may_be_holder = is_unresolved and (parent.module or "").rpartition(".")[2] in stems
        return source in symbols or may_be_holder
    if isinstance(node, ast.Attribute):
        owner = program.resolve_expression(module, node.value)
        is_suspect = is_private(name) or last_name(node.value) in stems
        return owner in symbols or (is_suspect and _may_be_a_module(owner, node.value))
    return (
        isinstance(node, ast.keyword)
        and isinstance(parent, ast.Call)
        and last_name(parent.func) == "multiple"
    )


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
    return new == old and not new.key.startswith((f"{module.path}:", f"{loser.path}:"))


def _may_be_a_module(owner: Symbol | None, node: ast.expr) -> bool:
    """Say whether an expression, which resolves to `owner`, may give a module that is not known."""
    if owner is None:
        return last_name(node) not in ("self", "cls")
    return not isinstance(owner.node, Definition) and (owner.module is None or not owner.is_module)


def check_not_listed(review: Review, subject: Subject, module: Module) -> None:
    """Doubt a name that comes or goes in a module whose names are read as a whole."""
    node = subject.place.node
    is_bound_once = len(subject.place.module.bindings().get(subject.name, ())) == 1
    is_function = isinstance(node, Function) and not node.decorator_list and is_bound_once
    for holder in holders_of(review.before, module, subject.name):
        # Code that the change itself removes reads nothing any more.
        present = review.after.modules.get(holder.path)
        reader = present and namespace_reader(review.after, present, subject.name, is_function=is_function)
        if reader:
            text = f"{reader.describe(holder.path)}, and so may find {subject}."
            review.doubt(subject, "listed", reader.place, text)
            return


def check_module_not_named(review: Review, subject: Subject, module: Module, *, by_dotted_name: bool) -> None:
    """Doubt a change to the names of a file that a string or a text names, as a tool may load it."""
    names = tuple(review.before.dotted_names(module))
    question = ModuleQuestion(module.stem, module.path, names, subject.name, by_dotted_name)
    review.ask(subject, question)
    if place := _string_that_names(review.after, question):
        text = f"{module.path} is named at {place}, so something may load it and read {subject}."
        review.doubt(subject, "file is named", place, text)


def _string_that_names(program: Program, question: ModuleQuestion) -> Place | None:
    """Return the first string in the Python files that names the module which is asked about."""
    stem = question.word
    readers = () if question.counts_whole_name else _FILE_READERS
    candidates = program.search(stem, hint=_AS_FILE_NAME, any_of=readers)
    candidates += program.search(stem, question.taken, hint=_AS_SOURCE_OF_A_NAME)
    if question.counts_whole_name:
        candidates += program.search(stem, hint=_AT_END_OF_DOTTED_STRING)
    for module in dict.fromkeys(candidates):
        for node in module.occurrences(stem):
            if not isinstance(node, ast.Constant) or _names_a_logger(module, node):
                continue
            text = text_of(node)
            for found in re.finditer(rf"\b{re.escape(stem)}\b", text):
                rest_of_line = text[found.end() :].partition("\n")[0]
                if question.is_answer(module.path, text[: found.start()], rest_of_line):
                    return Place(module, node)
    return None


def _names_a_logger(module: Module, node: ast.AST) -> bool:
    call = module.parent(node)
    return isinstance(call, ast.Call) and _LOGGING_CALL.search(last_name(call.func)) is not None


def check_added_name(review: Review, subject: Subject) -> None:
    """Check that a module's new name hides nothing, and that nothing finds it unasked."""
    name = subject.name
    old = review.before.modules.get(subject.place.module.path)
    if is_special(name) and name != "__all__":
        text = f"The new {subject} at {subject.place} has a meaning to Python."
        review.doubt(subject, "convention", subject.place, text)
    if old is None:
        return
    for holder in holders_of(review.before, old, name):
        present = review.after.modules.get(holder.path)
        is_replaced = holder is not old and _is_replaced_by_star(holder, name)
        meaning = review.after.resolve(subject.place.module if is_replaced else present or old, name)
        if present and review.before.resolve(holder, name) != meaning:
            affected = [*holder.reads(name), *(holder.bindings()[name] if is_replaced else ())]
            if affected:
                place = Place(holder, affected[0])
                text = f"The new {subject} at {subject.place} changes what {place} means."
                review.doubt(subject, "hides", place, text)
    hidden = review.before.submodule(Symbol.of_module(old), name)
    if hidden and hidden != review.after.resolve(subject.place.module, name):
        text = f"The new {subject} at {subject.place} hides a submodule."
        review.doubt(subject, "hides", subject.place, text)
    check_not_listed(review, subject, old)
    if name == "__all__" and any(importers(review.before, old)):
        text = f"The new `__all__` at {subject.place} changes what `import *` gives."
        review.doubt(subject, "hides", subject.place, text)
