"""Checks that a change to a module's imports leaves the same code loaded, in the same order."""

import ast
import re

from sweeper.verifier.inert import is_guarded_by
from sweeper.verifier.loading import (
    first_load_that_differs,
    loading_of,
    modules_named,
    modules_named_in,
    submodules_loaded,
    use_without_import,
)
from sweeper.verifier.module import Module
from sweeper.verifier.namespaces import namespace_reader
from sweeper.verifier.program import Place, Program, Symbol, remembered, summarised
from sweeper.verifier.review import Review, Subject
from sweeper.verifier.stdlib import is_standard, loads_quietly, modules_loaded_by
from sweeper.verifier.syntax import Import, last_name, walk_scope
from sweeper.verifier.text import DottedQuestion

_IMPORTED_IN_FUNCTION = r"^\s+(from|import) .*<name>"
_LOADED_MODULES = r"sys\.<name>|from sys import .*<name>"
_QUOTED_NAME = re.compile(r"""["']([\w.]+)["']""")


def check_loading(
    review: Review, old: Module, new: Module, dropped: list[ast.alias], added: list[ast.alias]
) -> None:
    """Check that importing a module still runs the same code in the same order."""
    old_named, new_named = named_in_order(review.before, old), named_in_order(review.after, new)
    subject = Subject(Place(old, dropped[0]) if dropped else Place(new, added[0]), "its imports")
    is_in_place = (
        _not_quiet(old_named) == _not_quiet(new_named)
        and all(_keeps_order(review.before, old, alias, dropped) for alias in dropped)
        and all(_keeps_order(review.after, new, alias, added) for alias in added)
    )
    if is_in_place:
        lost = [symbol for symbol in old_named if symbol not in new_named]
    else:
        before, after = loading_of(review.before, old), loading_of(review.after, new)
        if found := first_load_that_differs(review.before, review.after, before.loads, after.loads):
            load, clause = found
            place = load.cause or subject.place
            review.doubt(subject, "loading", place, f"With the change to the imports at {place}, {clause}.")
        certain = [load.symbol for load in before.loads if not load.is_conditional]
        lost = [symbol for symbol in certain if symbol.key not in after.unfinished]
    review.reloaded.append(Subject(subject.place, old.path))
    for symbol in lost:
        check_submodules(review, subject, symbol)
        if symbol.module:
            _check_not_needed_loaded(review, subject, symbol.module)
        if reader := _asks_if_loaded(review, new, symbol):
            text = (
                f"With the change at {subject.place}, `{symbol.name}` is not loaded, "
                f"and {reader} reads `sys.modules`."
            )
            review.doubt(subject, "loading", reader, text)


def _asks_if_loaded(review: Review, importer: Module, lost: Symbol) -> Place | None:
    """Return a use of `sys.modules` in the importer, or in a file that quotes a module which it loaded."""
    if lost.module:
        names = {lost.module.stem}
    else:
        names = {lost.key, *(modules_loaded_by(lost.key) if is_standard(lost.key) else ())}
    for place, quoted in _readers_of_loaded_modules(review.after):
        if place.module.path == importer.path or not names.isdisjoint(quoted):
            return place
    return None


@remembered
def _readers_of_loaded_modules(program: Program) -> list[tuple[Place, set[str]]]:
    """Return the first use of `sys.modules` in each file, with the module names that the file may quote."""
    readers = []
    for module in program.search("modules", "sys", hint=_LOADED_MODULES):
        quoted = set(_QUOTED_NAME.findall(module.text))
        quoted |= {name.rpartition(".")[2] for name in quoted}
        lines = (line for line in module.lines_spelling("modules") if "sys" in module.lines[line - 1])
        readers.append((Place.at_line(module, next(lines)), quoted))
    return readers


def _check_not_needed_loaded(review: Review, subject: Subject, module: Module) -> None:
    """Doubt the loss of a module whose definitions can be found without importing it."""
    if package := review.before.package_of(module):
        review.ask(subject, DottedQuestion(package.stem, module.stem))
    for later in review.after.search(module.stem, hint=_IMPORTED_IN_FUNCTION):
        if later.path == subject.place.module.path or _moves_search_path(review.after, later.path):
            place = Place.at_line(later, next(later.lines_spelling(module.stem)))
            text = f"{place} imports {module.path} later, when the places that are searched may have changed."
            review.doubt(subject, "loading", place, text)
    if line := _line_that_leaves_a_trace(review.before, module.path):
        place = Place.at_line(module, line)
        text = f"{place} no longer runs, and what it makes can be found without importing its file."
        review.doubt(subject, "loading", place, text)


@summarised
def _moves_search_path(program: Program, path: str) -> bool:
    text = program.modules[path].text
    return "sys.path" in text or "chdir" in text


@summarised
def _line_that_leaves_a_trace(program: Program, path: str) -> int | None:
    """Return the first line of a file that makes something which is found without importing that file."""
    module = program.modules[path]
    for node in walk_scope(module.tree.body):
        # A base knows its subclasses, and the standard library keeps the loggers that it has made.
        bases = node.bases if isinstance(node, ast.ClassDef) else []
        is_subclass = any(not is_standard(program.key_of(module, base)) for base in bases)
        if is_subclass or (isinstance(node, ast.Call) and last_name(node.func) == "getLogger"):
            return Place(module, node).line
    return None


def named_in_order(program: Program, module: Module) -> list[Symbol]:
    """Return the modules that a module's top-level imports name, each once."""
    return list(dict.fromkeys(modules_named_in(program, module, module.tree.body)))


def _not_quiet(modules: list[Symbol]) -> list[Symbol]:
    return [symbol for symbol in modules if not loads_quietly(symbol.key)]


def _keeps_order(program: Program, module: Module, alias: ast.alias, edited: list[ast.alias]) -> bool:
    """Say whether an import can come or go without moving a load past the module's other code."""
    statement, body = module.parent(alias), module.tree.body
    assert isinstance(statement, Import)
    if is_guarded_by(module, alias, "TYPE_CHECKING"):
        return True
    if not _not_quiet(modules_named(program, module, statement, alias)):
        return True
    if statement not in body:
        return False
    if isinstance(statement, ast.ImportFrom) and any(other not in edited for other in statement.names):
        return True
    positions = [index for index, node in enumerate(body) if isinstance(node, Import)]
    return positions[-1] - positions[0] == len(positions) - 1


def check_submodules(review: Review, subject: Subject, symbol: Symbol) -> None:
    """Doubt the loss of a module that something reaches as an attribute of its package."""
    for dotted in submodules_loaded(symbol, review.before):
        if use := use_without_import(review.after, dotted):
            text = (
                f"{use} uses `{dotted}` without importing it, "
                f"and the import at {subject.place} may be what loads it."
            )
            review.doubt(subject, "submodule", use, text)
    package = symbol.module and review.before.package_of(symbol.module)
    if symbol.module and package and (reader := namespace_reader(review.before, package, symbol.module.stem)):
        text = f"{reader.describe(package.path)}, and may need the submodule that {subject.place} loads."
        review.doubt(subject, "submodule", reader.place, text)
