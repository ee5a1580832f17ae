"""Checks for a changed file as a whole: that it can be read, and that it may come or go."""

import ast
import re
import warnings
from posixpath import basename, dirname

from sweeper.verifier.module import Module
from sweeper.verifier.namespaces import is_imported, namespace_reader
from sweeper.verifier.program import Place
from sweeper.verifier.review import Review, Subject
from sweeper.verifier.scopes import check_module
from sweeper.verifier.spellings import check_not_in_text
from sweeper.verifier.stdlib import is_standard
from sweeper.verifier.text import is_documentation

_FOLDER_LISTERS = ("glob", "rglob", "iterdir", "listdir", "scandir", "iter_modules", "walk_packages")


def check_file(review: Review, path: str) -> None:
    old = review.before.modules.get(path) or Module(path, b"", review.before.trace)
    new = review.after.modules.get(path) or Module(path, b"", review.before.trace)
    subject = Subject(Place.at_line(new, 1), path)
    if path not in review.before.modules and path not in review.after.modules:
        if not is_documentation(path):
            review.has_rewrites = True
            review.doubt(
                subject,
                "not Python",
                subject.place,
                f"{subject.place} is not Python that can be read, so what its change does is not known.",
            )
        return
    if error := old.syntax_error or new.syntax_error or _compile_error(old, new):
        # A removal that cannot be read is still told from a rewrite, by its lines.
        old_lines = iter(old.lines)
        review.has_rewrites |= not all(line in old_lines for line in new.lines)
        review.doubt(
            subject,
            "unread file",
            subject.place,
            f"{subject.place} cannot be read by this version of Python ({error}).",
        )
        return
    with review.checking(subject):
        check_module(review, old, new)
        if path not in review.before.modules:
            _check_new_file(review, subject, new)
        elif path not in review.after.modules:
            _check_deleted_file(review, subject, old)


def _compile_error(old: Module, new: Module) -> str:
    """Return what the compiler finds in the new definitions that the parser does not, such as a stray `await`."""
    known = set(old.lines)
    fresh = [
        statement
        for statement in new.tree.body
        if not isinstance(statement, ast.Import | ast.ImportFrom)
        and not known.issuperset(new.lines[statement.lineno - 1 : statement.end_lineno])
    ]
    futures = [statement for statement in new.tree.body if getattr(statement, "module", "") == "__future__"]
    is_misplaced = futures and any(
        isinstance(node, ast.Import | ast.ImportFrom)
        and node not in futures
        and node.lineno < futures[-1].lineno
        for node in new.tree.body
    )
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(new.tree if is_misplaced else ast.Module(fresh, []), new.path, "exec", dont_inherit=True)
    except (SyntaxError, RecursionError) as error:
        return str(error)
    return ""


def _check_new_file(review: Review, subject: Subject, module: Module) -> None:
    review.has_rewrites = True
    after = review.after
    problem = ""
    if module.is_package and any(
        path.startswith(module.path.removesuffix("__init__.py")) for path in review.before.modules
    ):
        problem = "turns a folder into a package"
    elif not after.package_of(module) and (is_standard(module.stem) or _is_imported_already(review, module)):
        problem = "may hide a module of the same name"
    elif (package := after.package_of(module)) and module.stem in package.bindings():
        problem = f"replaces `{module.stem}` in its package when it is loaded"
    elif lister := _folder_lister(review, module):
        problem = f"may be picked up, as {lister} may list its folder"
    elif reader := namespace_reader(after, module, "*"):
        problem = f"may be picked up, as {reader.describe('such files')}"
    elif module.path.removesuffix(".py") + "/__init__.py" in after.modules:
        problem = "is hidden by a package of the same name"
    if problem:
        review.doubt(subject, "new file", subject.place, f"The new file at {subject.place} {problem}.")


def _folder_lister(review: Review, module: Module) -> Place | None:
    """Return code that lists files, and either lies in this module's folder or names it."""
    folder = dirname(module.path)
    for word in _FOLDER_LISTERS:
        for other in review.after.search(word, hint=r"<name>\("):
            names_it = re.search(
                r"""["'/]<name>["'/]|<name>\.__(path|file)__""", other.excerpt(basename(folder))
            )
            is_beside = dirname(other.path) == folder and re.search("__file__|__path__", other.text)
            if names_it or is_beside:
                return Place.at_line(other, next(other.lines_spelling(word)))
    return None


def _is_imported_already(review: Review, module: Module) -> bool:
    return is_imported(review.before.changed({module.path: b""}), module)


def _check_deleted_file(review: Review, subject: Subject, module: Module) -> None:
    kept = review.after.changed({module.path: b""})
    if is_imported(kept, kept.modules[module.path]):
        review.doubt(
            subject,
            "still used",
            subject.place,
            f"The file at {subject.place} is deleted, but still imported.",
        )
    elif not module.stem.startswith("_") or module.is_package:
        text = (
            f"The file at {subject.place} is deleted, and code outside this repository may import or run it."
        )
        review.doubt(subject, "public", subject.place, text)
    else:
        check_not_in_text(review, subject, module.stem)
