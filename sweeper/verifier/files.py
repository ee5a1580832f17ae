"""Checks for a changed file as a whole: that it can be read, and that it may come or go."""

import ast
import re
import warnings
from posixpath import basename, dirname

from sweeper.verifier.globals import check_module_not_named
from sweeper.verifier.inert import first_effect
from sweeper.verifier.module import Module
from sweeper.verifier.namespaces import imports_of, loaders_of, namespace_reader
from sweeper.verifier.program import Place, Program
from sweeper.verifier.review import Review, Subject
from sweeper.verifier.scopes import check_module
from sweeper.verifier.spellings import check_not_in_text
from sweeper.verifier.stdlib import is_standard
from sweeper.verifier.syntax import Import
from sweeper.verifier.text import is_documentation

_FOLDER_LISTERS = ("glob", "rglob", "iterdir", "listdir", "scandir", "iter_modules", "walk_packages")
_NAMES_FOLDER = re.compile(r"""["'/]<name>["'/]|<name>\.__(path|file)__""")


def check_file(review: Review, path: str) -> None:
    """Check one file that a change edits, adds or deletes."""
    old = review.before.modules.get(path) or Module(path, b"", review.before.trace)
    new = review.after.modules.get(path) or Module(path, b"", review.before.trace)
    subject = Subject(Place.at_line(new, 1), path)
    if path not in review.before.modules and path not in review.after.modules:
        if not is_documentation(path):
            review.has_rewrites = True
            text = f"{subject.place} is not Python that can be read, so what its change does is not known."
            review.doubt(subject, "not Python", subject.place, text)
        return
    if error := old.syntax_error or new.syntax_error or _compile_error(old, new):
        # A removal that cannot be read is still told from a rewrite, by its lines.
        old_lines = iter(old.lines)
        review.has_rewrites |= not all(line in old_lines for line in new.lines)
        text = f"{subject.place} cannot be read by this version of Python ({error})."
        review.doubt(subject, "unread file", subject.place, text)
        return
    with review.checking(subject):
        if path not in review.after.modules:
            known = len(review.doubts)
            _check_deleted_file(review, subject, old)
            if len(review.doubts) > known:
                # A doubt about each of its names would only repeat these.
                return
        if new.text and old.text.startswith("#!") and old.lines[0] != new.lines[0]:
            review.has_rewrites = True
            review.doubt(subject, "first line", subject.place, f"{subject.place} said how the file is run.")
        check_module(review, old, new)
        if path not in review.before.modules:
            review.has_rewrites = True
            if problem := _why_new_file_matters(review, new):
                review.doubt(
                    subject, "new file", subject.place, f"The new file at {subject.place} {problem}."
                )


def _compile_error(old: Module, new: Module) -> str:
    """Return an error in the new statements that only the compiler finds, such as a stray `await`."""
    known = set(old.lines)
    fresh = [
        statement
        for statement in new.tree.body
        if not isinstance(statement, Import)
        and not known.issuperset(new.lines[statement.lineno - 1 : statement.end_lineno])
    ]
    futures = [statement for statement in new.tree.body if getattr(statement, "module", "") == "__future__"]
    imports = [node for node in new.tree.body if isinstance(node, Import) and node not in futures]
    has_late_future = futures and imports and imports[0].lineno < futures[-1].lineno
    tree = new.tree if has_late_future else ast.Module(fresh, [])
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(tree, new.path, "exec", dont_inherit=True)
    except (SyntaxError, RecursionError) as error:
        return str(error)
    return ""


def _why_new_file_matters(review: Review, module: Module) -> str:
    """Return a clause on what a new file may change by being there, or an empty string."""
    folder = module.path.removesuffix("__init__.py")
    if module.is_package and any(path.startswith(folder) for path in review.before.modules):
        return "turns a folder into a package"
    package = review.after.package_of(module)
    if not package and (is_standard(module.stem) or _would_be_imported(review.before, module)):
        return "may hide a module of the same name"
    if package and module.stem in package.bindings():
        return f"replaces `{module.stem}` in its package when it is loaded"
    if lister := _folder_lister(review, module):
        return f"may be picked up, as {lister} may list its folder"
    if reader := namespace_reader(review.after, module, "*"):
        return f"may be picked up, as {reader.describe('such files')}"
    if module.path.removesuffix(".py") + "/__init__.py" in review.after.modules:
        return "is hidden by a package of the same name"
    return ""


def _folder_lister(review: Review, module: Module) -> Place | None:
    """Return code that lists files, and either lies in this module's folder or names it."""
    folder = dirname(module.path)
    for word in _FOLDER_LISTERS:
        for other in review.after.search(word, hint=r"<name>\("):
            names_it = _NAMES_FOLDER.search(other.excerpt(basename(folder)))
            is_beside = dirname(other.path) == folder and (
                "__file__" in other.text or "__path__" in other.text
            )
            if names_it or is_beside:
                return Place.at_line(other, next(other.lines_spelling(word)))
    return None


def _would_be_imported(program: Program, module: Module) -> bool:
    """Say whether an import of the program would name this file, if it were there."""
    return any(imports_of(program.changed({module.path: b""}), module))


def _check_deleted_file(review: Review, subject: Subject, module: Module) -> None:
    """Doubt the deletion of a file that something may load. Whatever uses its names has to load it first."""
    kept = review.after.changed({module.path: b""})
    if place := next(imports_of(kept, kept.modules[module.path]), None):
        text = f"The file at {subject.place} is deleted, but still imported at {place}."
        review.doubt(subject, "still used", place, text)
        return
    own = (name for name, nodes in module.bindings().items() if not isinstance(nodes[0], ast.alias))
    is_public = not module.stem.startswith("_") or module.is_package or any(name[0] != "_" for name in own)
    if is_public:
        outsider = (
            "a test runner may collect it"
            if module.is_test
            else "code outside this repository may import or run it"
        )
        review.doubt(
            subject, "public", subject.place, f"The file at {subject.place} is deleted, and {outsider}."
        )
    if "_" in module.stem:
        check_not_in_text(review, subject, module.stem)
    else:
        # A plain word is in many texts, so it counts only as a path or a dotted name.
        check_module_not_named(review, Subject(subject.place, "its names"), module, by_dotted_name=True)
    if lister := _folder_lister(review, module) or next(loaders_of(review.after, module), None):
        text = f"{module.path} is deleted, and {lister} may find or load the files of its folder."
        review.doubt(subject, "listed", lister, text)
    effects = (first_effect(review.before, module, statement) for statement in module.tree.body)
    if not module.is_test and (effect := next(filter(None, effects), None)):
        place = Place(module, effect)
        text = (
            f"The deleted file does more than bind names at {place}, so it may be there to be run or loaded."
        )
        review.doubt(subject, "effect", place, text)
