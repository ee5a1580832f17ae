"""Checks for an import that a change adds: that it works wherever its module did."""

import ast
from posixpath import basename, dirname

from sweeper.verifier.import_order import named_in_order
from sweeper.verifier.inert import is_guarded_by
from sweeper.verifier.loading import loading_of
from sweeper.verifier.module import Module
from sweeper.verifier.namespaces import imports_of, source_reader
from sweeper.verifier.program import Program, Symbol
from sweeper.verifier.review import Review, Subject
from sweeper.verifier.stdlib import is_standard, standard_object
from sweeper.verifier.syntax import Import
from sweeper.verifier.text import ShippingQuestion

_IMPORTED = r"^(from|import) <name>"
_NAMED_AS_FILE = r"""py_modules.*<name>|<name>\.py["']|<name>\.__file__"""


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
    if source.key == "__future__":
        return "changes how the rest of its file is compiled" if module.path in review.before.modules else ""
    if is_standard(source.key):
        exists = standard_object(target.key) is not None and standard_object(source.key) is not None
        return "" if exists else "names nothing in this version of Python"
    if source.module is None:
        return "names nothing" if source.is_module and not after.has_folder(source) else ""
    is_found = target.is_module or target.is_external or target.node is not None
    if not is_found and alias.name not in source.module.bindings():
        return "names nothing"
    if source.module is module:
        return ""
    return _cycle(after, module, source.module, target) or _new_dependency(review, subject, source.module)


def _cycle(program: Program, module: Module, source: Module, target: Symbol) -> str:
    """Return a clause if a module may start to load while the one that it now imports is still loading."""
    if target.is_module and target.module:
        source = target.module
    own, other = Symbol.of_module(module).key, Symbol.of_module(source).key
    for entry in (module, source):
        if other in loading_of(program, entry).unfinished.get(own, ()):
            return f"may run while {source.path} is only partly loaded"
    return ""


def _new_dependency(review: Review, subject: Subject, source: Module) -> str:
    """Return a clause if a module may be installed or run without the one that it now imports."""
    module, after = subject.place.module, review.after
    old = review.before.modules.get(module.path)
    known = _imported_before(review, module) if old else _needed_by_every_importer(review, module)
    if source.path in [imported.path for imported in known]:
        return ""
    needed = _top_folder(after, source)
    if module.is_test and _other_tests_import(review.before, module, needed):
        return ""
    if needed not in [_top_folder(after, other) for other in (module, *known)]:
        return f"needs {needed or source.path}, which may not be installed with it"
    # A file that has needed no other so far may be copied, sent or run all by itself.
    stands_alone = old is not None and not known and not module.is_test
    words = {
        source.stem,
        basename(dirname(source.path)),
        basename(dirname(module.path)),
        *([module.stem] if stands_alone else []),
    }
    for word in sorted(words - {""}):
        review.ask(subject, ShippingQuestion(word, module.path, source.path))
    if not (old and stands_alone):
        return ""
    is_script = old.text.startswith("#!") or "__main__" in old.text
    if is_script and after.package_of(module):
        return "fails if the file is run as a script, and its package is not installed"
    if user := next(iter(after.search(module.stem, hint=_NAMED_AS_FILE)), None):
        return f"is its first of another file, and {user.path} may use that file alone"
    if reader := source_reader(review.before, old):
        return f"is its first of another file, and {reader.describe('it')}"
    return ""


def _imported_before(review: Review, module: Module) -> set[Module]:
    """Return the repository's modules that a file imported at its top level before the change."""
    old = review.before.modules.get(module.path)
    return {symbol.module for symbol in named_in_order(review.before, old) if symbol.module} if old else set()


def _needed_by_every_importer(review: Review, new: Module) -> set[Module]:
    """Return the modules that a new file can count on, as each file that loads it imported them."""
    needs = [_imported_before(review, place.module) for place in imports_of(review.after, new)]
    return set.intersection(*needs) if needs else set()


def _other_tests_import(program: Program, test: Module, folder: str) -> bool:
    """Say whether a test's suite already imports the package in a folder."""
    suite = _top_folder(program, test)
    return bool(folder and suite and program.search(basename(folder), hint=_IMPORTED, within=f"{suite}/"))


def _top_folder(program: Program, module: Module) -> str:
    """Return the folder of a module's outermost package, or its own if it is in none."""
    package = program.package_of(module)
    return _top_folder(program, package) if package else module.path.rpartition("/")[0]
