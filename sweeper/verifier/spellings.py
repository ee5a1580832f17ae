"""The checks that every removed name must pass: that nothing spells it, whole or in part."""

import ast
import re
from collections.abc import Iterator

from sweeper.verifier.module import Module
from sweeper.verifier.program import Place, Program
from sweeper.verifier.review import Review, Subject
from sweeper.verifier.syntax import Definition, is_private
from sweeper.verifier.text import NameQuestion

_SHORTEST_PREFIX = 4
"""A prefix that ends in `_` may be one shorter."""
_PLACEHOLDER_OR_WILDCARD = r"[%{\\\[(*]|\.[*+]"


def check_private(review: Review, subject: Subject, name: str) -> None:
    """Doubt a removed name that is not private."""
    if subject.place.module.is_test and name.lower().startswith("test"):
        text = f"Tests are removed, such as {subject} at {subject.place}, so what they check goes unchecked."
        review.doubt(Subject(subject.place, "its tests"), "removed", subject.place, text)
    elif not is_private(name):
        text = f"{subject} at {subject.place} is not private, so code outside this repository may use it."
        review.doubt(subject, "public", subject.place, text)


def check_no_doctest(review: Review, subject: Subject) -> None:
    node = subject.place.node
    if isinstance(node, Definition) and ">>>" in (ast.get_docstring(node) or ""):
        review.doubt(
            subject,
            "doctest",
            subject.place,
            f"{subject} at {subject.place} holds a doctest, which may be run.",
        )


def check_not_in_text(review: Review, subject: Subject, name: str) -> None:
    """Doubt a name that a string or a file of another kind spells, or that a string may be the start of."""
    review.ask(subject, NameQuestion(name))
    for module in review.after.search(name):
        for node in module.occurrences(name):
            if isinstance(node, ast.Constant):
                place = place_in_string(module, node, name)
                text = f"{subject} is spelled in a string at {place}, which may be looked up."
                review.doubt(subject, "in a string", place, text)
        check_type_comments(review, subject, module, name)
    for place in _strings_that_start(review.after, name):
        text = f"A string at {place} may be the start of the name {subject}."
        review.doubt(subject, "built name", place, text)


def check_type_comments(review: Review, subject: Subject, module: Module, name: str) -> None:
    """Doubt a name that a `# type:` comment still uses."""
    if "type:" not in module.text:
        return
    for line in module.lines_spelling(name):
        if re.search(rf"#\s*type:(?!\s*ignore).*\b{re.escape(name)}\b", module.lines[line - 1]):
            place = Place.at_line(module, line)
            text = f"{subject} is still used in a type comment at {place}."
            review.doubt(subject, "still used", place, text)


def place_in_string(module: Module, node: ast.Constant, name: str) -> Place:
    """Return the line on which a string, which may span several, spells a name."""
    lines = (line for line in module.lines_spelling(name) if line >= node.lineno)
    return Place.at_line(module, next(lines, node.lineno))


def text_of(node: ast.Constant) -> str:
    return node.value.decode("latin-1") if isinstance(node.value, bytes) else str(node.value)


def _strings_that_start(program: Program, name: str) -> Iterator[Place]:
    """Yield strings such as `"_on_"` and `"_to_v%d"`, from which a longer private name may be built."""
    if not name.startswith("_"):
        return
    for end in range(_SHORTEST_PREFIX - 1, len(name)):
        prefix = name[:end]
        if not prefix.strip("_") or (end < _SHORTEST_PREFIX and not prefix.endswith("_")):
            continue
        # The string may stop after the prefix only where a word of the name ends.
        is_whole_word = prefix.endswith("_") or not name[end].islower()
        ending = rf"""{_PLACEHOLDER_OR_WILDCARD}|["']""" if is_whole_word else _PLACEHOLDER_OR_WILDCARD
        starts_name = rf"""["'^.]<name>({ending})"""
        for module in program.search(prefix, hint=starts_name):
            strings = (node for node in module.occurrences(prefix) if isinstance(node, ast.Constant))
            for node in strings:
                if re.search(starts_name, f"'{text_of(node)}'".replace(prefix, "<name>")):
                    yield Place(module, node)
