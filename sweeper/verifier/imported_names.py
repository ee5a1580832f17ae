"""Checks for a name that a module no longer imports: whether anything still needs it there."""

import ast
import keyword
import re
from posixpath import dirname

from sweeper.verifier.alignment import names_bound
from sweeper.verifier.classes import definition_of, resolution_order
from sweeper.verifier.globals import check_module_not_named, check_not_listed, check_not_read, holders_of
from sweeper.verifier.inert import is_guard, is_guarded_by
from sweeper.verifier.module import Module
from sweeper.verifier.namespaces import (
    calls_that_may_read_names,
    is_imported,
    near,
)
from sweeper.verifier.program import Place, Program, Symbol
from sweeper.verifier.rebinding import replacement
from sweeper.verifier.review import Review, Subject
from sweeper.verifier.spellings import check_type_comments, place_in_string, text_of
from sweeper.verifier.stdlib import is_standard, is_standard_module
from sweeper.verifier.syntax import Definition, Import, is_private

# `<name>` is the module: `from <name> import`, `<name>.x`, `<name> as x`, or the end of a string.
_MAY_TAKE_FROM = r"<name>( import|\.| as |[\"'])"
# `<name>` is the lost name: an attribute, a keyword argument, or a name in a `from` import.
_MAY_BE_TAKEN = r"\.<name>|<name>=|from .* import .*<name>|^\s+(\w+, )*<name>(,|$| as |\)| +#)"
_AFTER_COMPUTED_PART = r"""(\}|%s|["'])\.<name>\."""
_MAY_BE_TAKEN_FROM_PACKAGE = r"from \.+ import|^\s+<name>,"
_COLLECTED_BY_TEST_RUNNER = re.compile(r"(?i)test|set_?up|tear_?down|pytest|load_tests|.*tests?$")
_LOADS_STORED_OBJECTS = re.compile(r"\bloads?\(|Unpickler|shelve|read_pickle")


def check_removed_import(review: Review, subject: Subject, alias: ast.alias) -> None:
    """Check the loss of a name that a module had imported."""
    module, name, before = subject.place.module, subject.name, review.before
    statement = module.parent(alias)
    assert isinstance(statement, Import)
    review.dropped_imports.append(subject)
    if name == "*":
        text = f"The `import *` at {subject.place} is dropped, and may have given any name."
        review.doubt(subject, "star", subject.place, text)
        return
    target = before.imported(module, statement, alias)
    holders = holders_of(before, module, name)
    takers = [other for holder in holders for other in _possible_takers(review.after, holder, name)]
    check_not_read(review, subject, takers)
    # No tool takes a setting or a hook from a neutral name: one that stands for a standard module or a type.
    is_module_or_type = is_standard_module(target.key) or target.key.startswith("typing.")
    is_neutral = is_module_or_type and (alias.asname is None or is_private(name))
    for holder in holders:
        if present := review.after.modules.get(holder.path):
            _check_strings(review, subject, present)
        if holder is module or not holder.is_package:
            check_module_not_named(review, subject, holder, by_dotted_name=not is_neutral)
    check_not_listed(review, subject, module)
    if not is_guarded_by(module, alias, "TYPE_CHECKING"):
        is_tool = _was_only_a_tool(module, name, target)
        if reason := _why_file_may_offer(before, module, name, target, is_neutral, is_tool):
            text = f"{subject} is dropped at {subject.place}, but that file {reason}."
            review.doubt(subject, "kind of file", subject.place, text)
        _check_unread_calls(review, subject, target, is_neutral, is_tool)
        if not target.is_external and not target.is_module:
            _check_forward_references(review, subject)
    _check_inherited_annotations(review, subject)
    _check_imported_strings(review, subject)
    if alias.asname == alias.name:
        review.doubt(subject, "public", subject.place, f"{subject} is marked as exported at {subject.place}.")


def _was_only_a_tool(module: Module, name: str, target: Symbol) -> bool:
    """Say whether a file's functions used an imported module, class or function, and nothing else did.

    That explains the import, so there is less reason to think that it was there for others to find.
    """
    reads = module.reads(name)
    is_variable = isinstance(target.node, ast.Name) or name.isupper()
    return bool(reads) and all(map(module.function_of, reads)) and not is_variable


def _possible_takers(program: Program, holder: Module, name: str) -> list[Module]:
    """Return the files whose text may take a name from a module, before any is parsed to find out."""
    takers: list[Module] = []
    if holder.is_package:
        takers += program.search(name, hint=_MAY_BE_TAKEN_FROM_PACKAGE, within=dirname(holder.path))
    importing = set(near(program, holder, name, hint=_MAY_TAKE_FROM))
    takers += (other for other in program.search(name, holder.stem, hint=_MAY_BE_TAKEN) if other in importing)
    return takers


def _check_strings(review: Review, subject: Subject, module: Module) -> None:
    """Doubt an import whose name a string of its file spells as code, or that a patch names on its module."""
    name = subject.name
    check_type_comments(review, subject, module, name)
    for node in module.occurrences(name):
        if isinstance(node, ast.Constant) and _is_spelled_as_code(text_of(node), name):
            place = place_in_string(module, node, name)
            text = f"{subject} is spelled in a string at {place}, which may be evaluated."
            review.doubt(subject, "in a string", place, text)
    if patch := replacement(review.before, Symbol.of_module(module), module.stem, name):
        text = f"{patch} may replace {subject} in {module.path}, and needs it there."
        review.doubt(subject, "still used", patch, text)
    for other in review.after.search(name, module.stem, hint=_AFTER_COMPUTED_PART):
        for node in other.occurrences(name):
            if isinstance(node, ast.Constant) and re.match(rf"(%s|\{{\w*\}})?\.{name}\.", text_of(node)):
                place = Place(other, node)
                text = f"The path that is built at {place} may lead through {subject} in {module.path}."
                review.doubt(subject, "in a string", place, text)


def _is_spelled_as_code(text: str, name: str) -> bool:
    """Say whether a string uses a name as code would, and not as a word in a sentence."""
    # The name, with the word before it, and the word or the `.x`, `(` or `[` after it.
    in_context = rf"(?:(\w+) )?(?<![\w./-]){re.escape(name)}(?![\w/-])(?: (\w+)|(\.\w|[(\[]))?"
    for word_before, word_after, access in re.findall(in_context, text):
        neighbours = [word for word in (word_before, word_after) if word]
        if access or all(map(keyword.iskeyword, neighbours)) or "import" in neighbours:
            return True
    return False


def _why_file_may_offer(
    program: Program, module: Module, name: str, target: Symbol, is_neutral: bool, is_tool: bool
) -> str:
    """Return a clause on why a file may be there to offer this name to other code or to a tool, if it may."""
    has_code = any(isinstance(node, Definition) for nodes in module.bindings().values() for node in nodes)
    is_script = any(isinstance(node, ast.If) and is_guard(node, "__main__") for node in module.tree.body)
    in_package = module.is_package or program.package_of(module) is not None
    keeps_standard_name = is_standard(target.key) and target.key.endswith(f".{name}")
    is_plain = is_neutral or (keeps_standard_name and not name.isupper())
    if module.is_test and has_code:
        # A fixture is never called, and a test is known by its name.
        is_plain_function = is_tool and name.islower() and not _COLLECTED_BY_TEST_RUNNER.match(name)
        is_only_called = all(map(module.is_called, module.reads(name)))
        if not (is_plain_function and is_only_called) and _may_be_collected(program, name, target):
            return "is a test module, whose imports a test runner may collect"
        return ""
    if is_private(name) and in_package:
        return ""
    if module.is_package and not (is_neutral and has_code):
        return "is a package, whose imports are part of its interface"
    if re.search(r"(?i)deprecat|compat", ast.get_docstring(module.tree) or "") and not is_neutral:
        return "says that it is there for old code, which may import from it"
    if is_script:
        if not is_plain and _LOADS_STORED_OBJECTS.search(module.text):
            return "is a script that loads stored objects, whose classes may be looked up in it"
        return ""
    if not has_code and not (is_neutral and in_package and is_imported(program, module.path)):
        return "defines no function or class, so it may be there to offer its names"
    if not ((is_plain or is_tool) and in_package) and not is_imported(program, module.path):
        return "is imported by no other file, so a tool may load it and read its names"
    return ""


def _may_be_collected(program: Program, name: str, target: Symbol) -> bool:
    """Say whether a test runner may take an imported name for a test, a fixture or a hook."""
    if target.is_module or is_standard(target.key) or (target.is_external and "." not in target.key):
        return False
    if definition_of(target):
        return any(
            _COLLECTED_BY_TEST_RUNNER.match(owner.name.rpartition(".")[2])
            or (owner.is_external and not is_standard(owner.key))
            for owner in resolution_order(program, target)
        )
    if isinstance(target.node, Definition):
        return bool(target.node.decorator_list or _COLLECTED_BY_TEST_RUNNER.match(name))
    return not name.isupper()


def _check_unread_calls(
    review: Review, subject: Subject, target: Symbol, is_neutral: bool, is_tool: bool
) -> None:
    """Doubt a name that unread code may find among the names of the module that calls it."""
    module = subject.place.module
    for call in calls_that_may_read_names(review.before, module):
        is_for_effect = isinstance(module.parent(call), ast.Expr)
        if is_neutral:
            may_find_it = is_for_effect and not call.args and not call.keywords
        elif is_tool:
            is_decorator = isinstance(module.parent(call), Definition)
            may_find_it = bool(call.args) or not (is_decorator or module.function_of(call))
        else:
            is_variable = isinstance(target.node, ast.Name)
            may_find_it = is_for_effect or module.function_of(call) is None or is_variable
        if may_find_it:
            place = Place(module, call)
            text = (
                f"The call at {place} is not read, and may look for {subject} among the names of its module."
            )
            review.doubt(subject, "listed", place, text)


def _check_imported_strings(review: Review, subject: Subject) -> None:
    """Doubt a name that an imported variable spells in a string, which this module may evaluate."""
    module, name, program = subject.place.module, subject.name, review.before
    for other in program.search(name, hint=r"""["'\[]<name>["'.(\[\]]"""):
        if other.stem not in module.text:
            continue
        for node in other.occurrences(name):
            statement = other.statement_of(node)
            if not (isinstance(node, ast.Constant) and isinstance(statement, ast.Assign | ast.AnnAssign)):
                continue
            variables = names_bound(statement) if other.parent(statement) is other.tree else []
            if "__all__" not in variables and any(map(module.occurrences, variables)) and other is not module:
                place = Place(other, node)
                text = f"{subject} is spelled in a string at {place}, which {module.path} may evaluate."
                review.doubt(subject, "in a string", place, text)


def _check_inherited_annotations(review: Review, subject: Subject) -> None:
    """Doubt a name in the annotation of an inherited field, as the subclass's module may resolve it."""
    module, name = subject.place.module, subject.name
    for node in module.tree.body:
        if not (isinstance(node, ast.ClassDef) and node.bases and node.decorator_list):
            continue
        for base in resolution_order(review.before, Symbol.of(module, node))[1:]:
            for use in base.module.occurrences(name) if base.module and base.module is not module else ():
                assert base.module is not None
                field = base.module.statement_of(use)
                if isinstance(field, ast.AnnAssign) and base.module.parent(field) is base.node:
                    place = Place(base.module, use)
                    text = f"The inherited annotation at {place} may need {subject} in {module.path}."
                    review.doubt(subject, "in a string", place, text)


def _check_forward_references(review: Review, subject: Subject) -> None:
    """Doubt a class that an imported file names in a string, as this file's names may resolve it."""
    module, name = subject.place.module, subject.name
    body = module.tree.body
    sources = {
        review.before.source_of(module, statement, alias).module
        for statement in body
        if isinstance(statement, ast.ImportFrom)
        for alias in statement.names
    }
    if not any(isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) for node in body):
        return
    for other in review.before.search(name):
        bindings = other.bindings().get(name, []) if other in sources else []
        if bindings and all(is_guarded_by(other, binding, "TYPE_CHECKING") for binding in bindings):
            place = Place(other, bindings[0])
            text = (
                f"{place} imports {subject} only for type checkers, "
                f"so it may be resolved through {module.path}."
            )
            review.doubt(subject, "in a string", place, text)
