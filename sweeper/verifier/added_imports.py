"""Checks for an import that a change adds: that it works wherever its module did."""

import ast

from sweeper.verifier.import_order import named_in_order
from sweeper.verifier.inert import is_guarded_by
from sweeper.verifier.loading import (
    loading_of,
)
from sweeper.verifier.module import Module
from sweeper.verifier.program import Program, Symbol
from sweeper.verifier.review import Review, Subject
from sweeper.verifier.stdlib import is_standard, standard_object
from sweeper.verifier.syntax import Import
from sweeper.verifier.text import NameQuestion

_LISTED_IN_SETUP = r"py_modules.*<name>"


def check_added_import(review: Review, subject: Subject, alias: ast.alias) -> None:
    """Check that a new import finds what it names, whichever module is imported first."""
    if problem := _why_it_may_fail(review, subject, alias):
        text = f"The new import of {subject} at {subject.place} {problem}."
        review.doubt(subject, "new import", subject.place, text)


def _why_it_may_fail(review: Review, subject: Subject, alias: ast.alias) -> str:
    """Return a clause on what may go wrong with a new import, or an empty string."""
    module, after = subject.place.module, review.after
    statement = module.parent(alias)
    assert isinstance(statement, Import)
    source, target = after.source_of(module, statement, alias), after.imported(module, statement, alias)
    if subject.name == "*":
        return "may hide any name"
    if is_guarded_by(module, alias, "TYPE_CHECKING"):
        return ""
    if is_standard(source.key):
        exists = standard_object(target.key) is not None and standard_object(source.key) is not None
        return "" if exists else "names nothing in this version of Python"
    if source.module is None:
        return ""
    is_found = target.is_module or target.is_external or target.node is not None
    if not is_found and alias.name not in source.module.bindings():
        return "names nothing"
    if source.module is module:
        return ""
    problem = _cycle(after, module, source.module, target) or _new_dependency(review, module, source.module)
    if not (module.is_test or after.package_of(module) or after.package_of(source.module)):
        # A list of files to install or to copy may name this one, and not the one that it now needs.
        review.ask(subject, NameQuestion(module.stem, outside_prose=True))
        if after.search(module.stem, hint=_LISTED_IN_SETUP):
            return "may not be shipped with it"
    return problem


def _cycle(program: Program, module: Module, source: Module, target: Symbol) -> str:
    """Return a clause if a module may start to load while the one that it now imports is still loading."""
    if target.is_module and target.module:
        source = target.module
    own, other = Symbol.of_module(module).key, Symbol.of_module(source).key
    for entry in (module, source):
        if other in loading_of(program, entry).unfinished.get(own, ()):
            return f"may run while {source.path} is only partly loaded"
    return ""


def _new_dependency(review: Review, module: Module, source: Module) -> str:
    """Return a clause if a module may be installed or run without the one that it now imports."""
    needed = _top_folder(review.after, source)
    if _top_folder(review.after, module) == needed:
        return ""
    old = review.before.modules.get(module.path)
    known = named_in_order(review.before, old) if old else []
    if any(symbol.module and _top_folder(review.after, symbol.module) == needed for symbol in known):
        return ""
    return f"needs {needed or source.path}, which may not be installed with it"


def _top_folder(program: Program, module: Module) -> str:
    """Return the folder of a module's outermost package, or its own if it is in none."""
    package = program.package_of(module)
    return _top_folder(program, package) if package else module.path.rpartition("/")[0]
