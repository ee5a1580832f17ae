"""Checks for an import statement that a module or a function drops, whatever becomes of its name."""

import ast
import re
from itertools import takewhile

from sweeper.verifier.import_order import check_submodules
from sweeper.verifier.loading import (
    loading_of,
    modules_named,
    modules_named_in,
    why_it_acts,
)
from sweeper.verifier.module import Module
from sweeper.verifier.namespaces import (
    imports_of,
)
from sweeper.verifier.program import Place, Program, Symbol
from sweeper.verifier.rebinding import global_rebinding, replacement
from sweeper.verifier.review import Review, Subject
from sweeper.verifier.stdlib import (
    LOADS_BADLY_LATE,
    is_standard_module,
    loads_quietly,
    may_be_missing,
    standard_object,
)
from sweeper.verifier.syntax import Definition, Import, bound_name, last_line
from sweeper.verifier.text import LinterQuestion

_FILE_HEADER = re.compile(r"(?i)#!|coding[:=]|copyright|licen[cs]e|\(c\)")
_SECTION_TITLE = re.compile(
    r"(?i)#\W*((standard|std|built-?in|third|3rd|first|party|lib(rary|raries|s)?|local|internal|external|python"
    r"|project|imports?|modules?|packages?|type|typing|pyre|strict|unsafe|mypy)\W*)*"
)
_ALLOWS_UNUSED_IMPORTS = re.compile(
    r"#\s*(flake8|ruff|pylint|pyright|isort):.*(noqa\s*$|F401|W0611|unused-import|UnusedImport)", re.MULTILINE
)
_NAME_IN_BRACKETS = re.compile(r"\s*\w+( as \w+)?\s*[,)#]")
"""A line that holds one name of an import that spans several."""
_CHANGES_IMPORT_SYSTEM = re.compile(r"sys\.(path\.insert|path\[|modules\[.*\] =)")
_MOST_IMPORTERS = 12


def check_dropped_statement(review: Review, subject: Subject, alias: ast.alias) -> None:
    """Doubt an import that its surroundings show to be meant, whether or not its name stays bound."""
    module = subject.place.module
    statement = module.statement_of(alias)
    assert isinstance(statement, Import)
    in_scope = takewhile(lambda outer: not isinstance(outer, Definition), module.ancestors(alias))
    if any(isinstance(outer, ast.Try | ast.With) for outer in in_scope):
        text = f"{subject} at {subject.place} is imported where its failure is caught, so it may be a probe."
        review.doubt(subject, "probe", subject.place, text)
    if importer := _guarded_importer(review.before, module, statement, alias):
        text = (
            f"{importer} expects that {module.path} may fail to load, "
            f"and the import of {subject} may be what fails."
        )
        review.doubt(subject, "probe", importer, text)
    for line in module.lines_spelling("sys"):
        if line > alias.lineno and _CHANGES_IMPORT_SYSTEM.search(module.lines[line - 1]):
            place = Place.at_line(module, line)
            text = f"{place} changes where modules are found, and {subject} was loaded before that."
            review.doubt(subject, "loading", place, text)
    source = review.before.source_of(module, statement, alias).key.partition(".")[0]
    if source in LOADS_BADLY_LATE:
        for late in review.after.search(source, hint=r"^\s+(from|import) <name>"):
            place = Place.at_line(late, next(late.lines_spelling(source)))
            text = f"{place} imports `{source}` later, which fails at exit unless {subject} has loaded it."
            review.doubt(subject, "loading", place, text)
    if line := _comment_on(module, statement, alias):
        place = Place.at_line(module, line)
        review.doubt(subject, "comment", place, f"The comment at {place} may say why {subject} is imported.")
    review.ask(subject, LinterQuestion(module.path))


def _guarded_importer(program: Program, module: Module, statement: Import, alias: ast.alias) -> Place | None:
    """Return an import of this module whose failure is caught, if a standard name here may be what fails."""
    target = program.imported(module, statement, alias).key
    if not may_be_missing(target):
        return None
    modules = [module]
    for imported in modules:
        for place in imports_of(program, imported):
            if any(isinstance(outer, ast.Try | ast.With) for outer in place.module.ancestors(place.node)):
                return place
            if place.module not in modules and len(modules) < _MOST_IMPORTERS:
                modules.append(place.module)
    return None


def _comment_on(module: Module, statement: ast.stmt, alias: ast.alias) -> int:
    """Return the line of a comment that may say why a name is imported, or 0."""
    if found := _ALLOWS_UNUSED_IMPORTS.search(module.text):
        return module.text.count("\n", 0, found.start()) + 1
    for line in (alias.lineno, statement.lineno, last_line(statement)):
        is_own = line == alias.lineno or not _NAME_IN_BRACKETS.match(module.lines[line - 1])
        if is_own and "#" in module.lines[line - 1]:
            return line
    for start in (alias.lineno, statement.lineno):
        line = start - 1
        while line and module.lines[line - 1].lstrip().startswith("#"):
            line -= 1
        comments = [text.strip() for text in module.lines[line : start - 1]]
        is_header = statement is module.tree.body[0] and any(map(_FILE_HEADER.search, comments))
        if not is_header and not all(map(_SECTION_TITLE.fullmatch, comments)):
            return start - 1
    return 0


def check_local_import(review: Review, place: Place, new: Place) -> None:
    """Check an import that a function no longer makes. `new` is that function after the change."""
    module, alias = place.module, place.node
    statement = module.parent(alias)
    assert isinstance(alias, ast.alias) and isinstance(statement, Import)
    name, before = bound_name(alias), review.before
    subject = Subject(place, f"{getattr(new.node, 'name', '')}.{name}")
    review.dropped_imports.append(subject)
    check_dropped_statement(review, subject, alias)
    kept = modules_named_in(review.after, new.module, getattr(new.node, "body", ()))
    for other in statement.names:
        if other is not alias and bound_name(other) in new.module.bindings(new.node):
            kept += modules_named(before, module, statement, other)
    for symbol in modules_named(before, module, statement, alias):
        if symbol in kept:
            continue
        if not loads_quietly(symbol.key) and symbol.key not in loading_of(before, module).unfinished:
            why = why_it_acts(before, symbol) or "may load others"
            text = f"Without the import at {place}, `{symbol.name}` may not be loaded, and it {why}."
            review.doubt(subject, "loading", place, text)
        check_submodules(review, subject, symbol)
    reads = [node for node in new.module.reads(name) if new.node in new.module.ancestors(node)]
    if reads and (obstacle := _differs_from_global(review, module, statement, alias)):
        read = Place(new.module, reads[0])
        review.doubt(subject, "still used", read, f"`{name}` at {read} is now the module's, {obstacle}.")


def _differs_from_global(review: Review, module: Module, statement: Import, alias: ast.alias) -> str:
    """Return a clause on why the module's name may not be what a function's own import gave."""
    before, name = review.before, bound_name(alias)
    target, present = before.imported(module, statement, alias), review.after.modules[module.path]
    if name not in present.bindings() or review.after.resolve(present, name) != target:
        return "which is something else"
    rebinding = global_rebinding(before, module, name)
    source = before.source_of(module, statement, alias)
    if isinstance(statement, ast.ImportFrom) and not rebinding:
        if source.module:
            rebinding = global_rebinding(before, source.module, alias.name)
        elif _is_definition_or_module(target, name):
            rebinding = replacement(before, source, source.key.rpartition(".")[2], alias.name)
        else:
            return "which a library may have replaced since"
    if rebinding:
        return f"and {rebinding} may replace one and not the other"
    if before.submodule(Symbol.of_module(module), name):
        return "which loading a submodule of that name replaces"
    function = module.function_of(alias)
    return "which may be gone when objects are finalized" if function and function.name == "__del__" else ""


def _is_definition_or_module(target: Symbol, name: str) -> bool:
    """Say whether a name from outside the repository looks like something that its library never rebinds."""
    is_module = target.is_module or is_standard_module(target.key)
    return is_module or callable(standard_object(target.key)) or name[0].isupper()
