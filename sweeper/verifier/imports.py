"""Checks for imports that a change drops or adds."""

import ast
import keyword
import re
from posixpath import dirname

from sweeper.verifier.classes import definition_of, resolution_order
from sweeper.verifier.globals import check_module_not_named, check_not_listed, check_not_read, holders_of
from sweeper.verifier.inert import is_guard, is_guarded_by
from sweeper.verifier.loading import (
    first_load_that_differs,
    loading_of,
    modules_named,
    submodules_loaded,
    use_without_import,
    why_it_acts,
)
from sweeper.verifier.module import Module
from sweeper.verifier.namespaces import (
    calls_that_may_read_names,
    imports_of,
    is_imported,
    namespace_reader,
    near,
)
from sweeper.verifier.program import Place, Program, Symbol
from sweeper.verifier.rebinding import global_rebinding, replacement
from sweeper.verifier.review import Review, Subject
from sweeper.verifier.spellings import check_type_comments, place_in_string, text_of
from sweeper.verifier.stdlib import is_standard, is_standard_module, loads_quietly, standard_object
from sweeper.verifier.syntax import Definition, Import, bound_name, is_private, last_line
from sweeper.verifier.text import LinterQuestion, NameQuestion

_FILE_HEADER = re.compile(r"(?i)#!|coding[:=]|copyright|licen[cs]e|\(c\)")
_SECTION_TITLE = re.compile(
    r"(?i)#\W*((standard|std|built-?in|third|3rd|first|party|lib(rary|raries|s)?|local|internal|external|python"
    r"|project|imports?|modules?|packages?|type|typing|pyre|strict|unsafe|mypy)\W*)*"
)
_LINTER_COMMENT = re.compile(
    r"#\s*(flake8|ruff|pylint|pyright|isort):.*(noqa\s*$|F401|W0611|unused-import|UnusedImport)", re.MULTILINE
)
_MAY_TAKE_FROM = r"<name>( import|\.| as |[\"'])"
_NOT_EVERYWHERE = re.compile(r"(os|signal|socket|select|errno|mmap)\.(?!path\b)|tomllib|zoneinfo|graphlib")
"""Standard names that some platforms or versions of Python lack."""
_MOST_IMPORTERS = 12
_COLLECTED = re.compile(r"(?i)test|set_?up|tear_?down|pytest|load_tests|.*tests?$")


def check_removed_import(review: Review, subject: Subject, alias: ast.alias) -> None:
    """Check the loss of a name that a module had imported."""
    module, name, before = subject.place.module, subject.name, review.before
    statement = module.parent(alias)
    assert isinstance(statement, Import)
    review.dropped_imports.append(subject)
    if name == "*":
        review.doubt(
            subject,
            "star",
            subject.place,
            f"The `import *` at {subject.place} is dropped, and may have given any name.",
        )
        return
    target = before.imported(module, statement, alias)
    holders = holders_of(before, module, name)
    takers = [other for holder in holders for other in _possible_takers(review.after, holder, name)]
    check_not_read(review, subject, takers)
    # No tool takes a setting or a hook from a name that stands for a standard module or a type.
    is_neutral = is_standard_module(target.key) or target.key.startswith("typing.")
    is_neutral &= alias.asname is None or is_private(name)
    for holder in holders:
        if present := review.after.modules.get(holder.path):
            _check_strings(review, subject, present)
        if holder is module or not holder.is_package:
            check_module_not_named(review, subject, holder, by_dotted_name=not is_neutral)
    check_not_listed(review, subject, module)
    if not is_guarded_by(module, alias, "TYPE_CHECKING"):
        _check_ordinary_file(review, subject, target, is_neutral)
    if alias.asname == alias.name:
        review.doubt(subject, "public", subject.place, f"{subject} is marked as exported at {subject.place}.")


def _possible_takers(program: Program, holder: Module, name: str) -> list[Module]:
    """Return the files whose text may take a name from a module, before any is parsed to find out."""
    taken = r"\.<name>|<name>=|from .* import .*<name>|^\s+(\w+, )*<name>(,|$| as |\)| +#)"
    from_package = program.search(name, hint=r"from \.+ import|^\s+<name>,") if holder.is_package else []
    inside = [other for other in from_package if other.path.startswith(dirname(holder.path))]
    importing = set(near(program, holder, name, hint=_MAY_TAKE_FROM))
    return inside + [other for other in program.search(name, holder.stem, hint=taken) if other in importing]


def _check_strings(review: Review, subject: Subject, module: Module) -> None:
    """Doubt an import whose name a string of its file spells as code, or that a patch names on its module."""
    name = subject.name
    check_type_comments(review, subject, module, name)
    for node in module.occurrences(name):
        if isinstance(node, ast.Constant) and _is_spelled_as_code(text_of(node), name):
            place = place_in_string(module, node, name)
            review.doubt(
                subject,
                "in a string",
                place,
                f"{subject} is spelled in a string at {place}, which may be evaluated.",
            )
    if patch := replacement(review.before, Symbol.of_module(module), module.stem, name):
        review.doubt(
            subject,
            "still used",
            patch,
            f"{patch} may replace {subject} in {module.path}, and needs it there.",
        )


def _is_spelled_as_code(text: str, name: str) -> bool:
    for found in re.finditer(
        rf"(?:(\w+) )?(?<![\w./-]){re.escape(name)}(?![\w/-])(?: (\w+)|(\.\w|[(\[]))?", text
    ):
        neighbours = [word for word in found.groups()[:2] if word]
        if found[3] or all(map(keyword.iskeyword, neighbours)) or "import" in neighbours:
            return True
    return False


def _check_ordinary_file(review: Review, subject: Subject, target: Symbol, is_neutral: bool) -> None:
    """Doubt an import in a file that may be there to offer its names, to other code or to a tool."""
    module, name, program = subject.place.module, subject.name, review.before
    has_code = any(isinstance(node, Definition) for nodes in module.bindings().values() for node in nodes)
    is_script = any(isinstance(node, ast.If) and is_guard(node, "__main__") for node in module.tree.body)
    in_package = module.is_package or program.package_of(module) is not None
    is_plain = is_neutral or (
        is_standard(target.key) and target.key.endswith(f".{name}") and not name.isupper()
    )
    reason = ""
    if module.is_test and has_code:
        reason = (
            "is a test module, whose imports a test runner may collect"
            if _may_be_collected(program, name, target)
            else ""
        )
    elif is_private(name) and in_package:
        pass
    elif module.is_package and not (is_neutral and has_code):
        reason = "is a package, whose imports are part of its interface"
    elif not has_code and not is_script and not (is_neutral and in_package and is_imported(program, module)):
        reason = "defines no function or class, so it may be there to offer its names"
    elif not is_script and not (is_plain and in_package) and not is_imported(program, module):
        reason = "is imported by no other file, so a tool may load it and read its names"
    elif is_script and not is_plain and re.search(r"\bloads?\(|Unpickler|shelve|read_pickle", module.text):
        reason = "is a script that loads stored objects, whose classes may be looked up in it"
    if reason:
        review.doubt(
            subject,
            "kind of file",
            subject.place,
            f"{subject} is dropped at {subject.place}, but that file {reason}.",
        )
    for call in calls_that_may_read_names(program, module):
        is_for_effect = isinstance(module.parent(call), ast.Expr)
        if is_neutral:
            may_find_it = is_for_effect and not call.args and not call.keywords
        else:
            may_find_it = (
                is_for_effect or module.function_of(call) is None or isinstance(target.node, ast.Name)
            )
        if may_find_it:
            place = Place(module, call)
            text = (
                f"The call at {place} is not read, and may look for {subject} among the names of its module."
            )
            review.doubt(subject, "listed", place, text)
    if not target.is_external and not target.is_module:
        _check_forward_references(review, subject)


def _may_be_collected(program: Program, name: str, target: Symbol) -> bool:
    if target.is_module or is_standard(target.key) or (target.is_external and "." not in target.key):
        return False
    if definition_of(target):
        order = resolution_order(program, target)
        return any(
            _COLLECTED.match(owner.name.rpartition(".")[2])
            or (owner.is_external and not is_standard(owner.key))
            for owner in order
        )
    if isinstance(target.node, Definition):
        return bool(target.node.decorator_list or _COLLECTED.match(name))
    return not name.isupper()


def _check_forward_references(review: Review, subject: Subject) -> None:
    """Doubt a class that an imported file names in a string, as it may be resolved in this file's namespace."""
    module, name = subject.place.module, subject.name
    sources = {
        review.before.source_of(module, statement, alias).module
        for statement in module.tree.body
        if isinstance(statement, ast.ImportFrom)
        for alias in statement.names
    }
    has_call = any(
        isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) for node in module.tree.body
    )
    for other in review.before.search(name) if has_call else ():
        bindings = other.bindings().get(name, []) if other in sources else []
        if bindings and all(is_guarded_by(other, binding, "TYPE_CHECKING") for binding in bindings):
            place = Place(other, bindings[0])
            text = f"{place} imports {subject} only for type checkers, so it may be resolved through {module.path}."
            review.doubt(subject, "in a string", place, text)


def check_dropped_statement(review: Review, subject: Subject, alias: ast.alias) -> None:
    """Doubt an import that its surroundings show to be meant, whether or not its name stays bound."""
    module = subject.place.module
    statement = module.statement_of(alias)
    for outer in module.ancestors(alias):
        if isinstance(outer, ast.Try | ast.With):
            text = (
                f"{subject} at {subject.place} is imported where its failure is caught, so it may be a probe."
            )
            review.doubt(subject, "probe", subject.place, text)
        elif isinstance(outer, Definition):
            break
    if isinstance(statement, Import) and (
        importer := _guarded_importer(review.before, module, statement, alias)
    ):
        text = f"{importer} expects that {module.path} may fail to load, and the import of {subject} may be what fails."
        review.doubt(subject, "probe", importer, text)
    for line in module.lines_spelling("sys"):
        if line > alias.lineno and re.search(
            r"sys\.(path\.insert|path\[|modules\[.*\] =)", module.lines[line - 1]
        ):
            place = Place.at_line(module, line)
            review.doubt(
                subject,
                "loading",
                place,
                f"{place} changes where modules are found, and {subject} was loaded before that.",
            )
    if line := _comment_on(module, statement, alias):
        place = Place.at_line(module, line)
        review.doubt(subject, "comment", place, f"The comment at {place} may say why {subject} is imported.")
    review.ask(subject, LinterQuestion(module.path))


def _guarded_importer(program: Program, module: Module, statement: Import, alias: ast.alias) -> Place | None:
    """Return an import of this module whose failure is caught, if a standard name here may be what fails."""
    target = program.imported(module, statement, alias).key
    if not _NOT_EVERYWHERE.match(target) and (not is_standard(target) or standard_object(target) is not None):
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
    """Return the line of a comment on or directly above an imported name, or 0."""
    if found := _LINTER_COMMENT.search(module.text):
        return module.text.count("\n", 0, found.start()) + 1
    for line in (alias.lineno, statement.lineno, last_line(statement)):
        is_own = line == alias.lineno or not re.match(r"\s*\w+( as \w+)?\s*[,)#]", module.lines[line - 1])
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
    kept = [
        symbol
        for node in getattr(new.node, "body", ())
        if isinstance(node, Import)
        for other in node.names
        for symbol in modules_named(review.after, new.module, node, other)
    ]
    siblings = [
        other
        for other in statement.names
        if other is not alias and bound_name(other) in new.module.bindings(new.node)
    ]
    kept += (symbol for other in siblings for symbol in modules_named(before, module, statement, other))
    for symbol in modules_named(before, module, statement, alias):
        if (
            symbol not in kept
            and not loads_quietly(symbol.key)
            and symbol.key not in loading_of(before, module).unfinished
        ):
            why = why_it_acts(before, symbol) or "may load others"
            review.doubt(
                subject,
                "loading",
                place,
                f"Without the import at {place}, `{symbol.name}` may not be loaded, and it {why}.",
            )
        if symbol not in kept:
            _check_submodules(review, subject, symbol)
    reads = [node for node in new.module.reads(name) if new.node in new.module.ancestors(node)]
    if reads and (obstacle := _differs_from_global(review, module, statement, alias)):
        review.doubt(
            subject,
            "still used",
            Place(new.module, reads[0]),
            f"`{name}` at {Place(new.module, reads[0])} is now the module's, {obstacle}.",
        )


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
        elif (
            target.is_module
            or callable(standard_object(target.key))
            or is_standard_module(target.key)
            or name[0].isupper()
        ):
            rebinding = replacement(before, source, source.key.rpartition(".")[2], alias.name)
        else:
            return "which a library may have replaced since"
    if rebinding:
        return f"and {rebinding} may replace one and not the other"
    if before.submodule(Symbol.of_module(module), name):
        return "which loading a submodule of that name replaces"
    function = module.function_of(alias)
    return "which may be gone when objects are finalized" if function and function.name == "__del__" else ""


def check_loading(
    review: Review, old: Module, new: Module, dropped: list[ast.alias], added: list[ast.alias]
) -> None:
    """Check that importing a module still runs the same code in the same order."""
    old_named, new_named = _named_in_order(review.before, old), _named_in_order(review.after, new)
    subject = Subject(Place(old, dropped[0]) if dropped else Place(new, added[0]), "its imports")
    lost = [symbol for symbol in old_named if symbol not in new_named]
    loud_before, loud_after = (
        [symbol for symbol in named if not loads_quietly(symbol.key)] for named in (old_named, new_named)
    )
    is_in_place = (
        loud_before == loud_after
        and _is_one_block(old, review.before, dropped)
        and _is_one_block(new, review.after, added)
    )
    if not is_in_place:
        before, after = loading_of(review.before, old), loading_of(review.after, new)
        if found := first_load_that_differs(review.before, review.after, before.loads, after.loads):
            place = found[0].cause or subject.place
            review.doubt(subject, "loading", place, f"With the change to the imports at {place}, {found[1]}.")
        lost = [
            load.symbol
            for load in before.loads
            if load.symbol.key not in after.unfinished and load.symbol.key[-1] != " "
        ]
    review.reloaded.append(Subject(subject.place, old.path))
    for symbol in lost:
        _check_submodules(review, subject, symbol)
        if symbol.module and "sys.modules" in new.text:
            text = f"With the change at {subject.place}, `{symbol.name}` is not loaded, and the file reads `sys.modules`."
            review.doubt(subject, "loading", subject.place, text)


def _named_in_order(program: Program, module: Module) -> list[Symbol]:
    statements = (statement for statement in module.tree.body if isinstance(statement, Import))
    named = (
        modules_named(program, module, statement, alias)
        for statement in statements
        for alias in statement.names
    )
    return list(dict.fromkeys(symbol for symbols in named for symbol in symbols))


def _is_one_block(module: Module, program: Program, aliases: list[ast.alias]) -> bool:
    """Say whether each of these imports is quiet, or has only imports between it and any other of its modules."""
    for alias in aliases:
        statement = module.parent(alias)
        assert isinstance(statement, Import)
        if is_guarded_by(module, alias, "TYPE_CHECKING"):
            continue
        if all(loads_quietly(symbol.key) for symbol in modules_named(program, module, statement, alias)):
            continue
        imports = [index for index, node in enumerate(module.tree.body) if isinstance(node, Import)]
        is_contiguous = bool(imports) and imports[-1] - imports[0] == len(imports) - 1
        keeps_statement = any(other not in aliases for other in statement.names) and isinstance(
            statement, ast.ImportFrom
        )
        if statement not in module.tree.body or not (is_contiguous or keeps_statement):
            return False
    return True


def _check_submodules(review: Review, subject: Subject, symbol: Symbol) -> None:
    """Doubt the loss of a module that something reaches as an attribute of its package."""
    for dotted in submodules_loaded(symbol, review.before):
        if use := use_without_import(review.after, dotted):
            text = f"{use} uses `{dotted}` without importing it, and the import at {subject.place} may be what loads it."
            review.doubt(subject, "submodule", use, text)
    package = symbol.module and review.before.package_of(symbol.module)
    if symbol.module and package and (reader := namespace_reader(review.before, package, symbol.module.stem)):
        text = f"{reader.describe(package.path)}, and may need the submodule that {subject.place} loads."
        review.doubt(subject, "submodule", reader.place, text)


def check_added_import(review: Review, subject: Subject, alias: ast.alias) -> None:
    """Check that a new import finds what it names, whichever module is imported first."""
    module, after = subject.place.module, review.after
    statement = module.parent(alias)
    assert isinstance(statement, Import)
    source, target = after.source_of(module, statement, alias), after.imported(module, statement, alias)
    problem = ""
    if subject.name == "*":
        problem = "may hide any name"
    elif is_guarded_by(module, alias, "TYPE_CHECKING"):
        pass
    elif is_standard(source.key):
        problem = (
            ""
            if standard_object(target.key) is not None and standard_object(source.key) is not None
            else "names nothing in this version of Python"
        )
    elif (
        source.module
        and not target.is_module
        and target.node is None
        and not target.is_external
        and alias.name not in source.module.bindings()
    ):
        problem = "names nothing"
    elif source.module and source.module is not module:
        problem = _cycle(after, module, source.module, target) or _reach(review, module, source.module)
        if not (module.is_test or after.package_of(module) or after.package_of(source.module)):
            # A list of files to install or to copy may name this one, and not the one that it now needs.
            review.ask(subject, NameQuestion(module.stem, outside_prose=True))
            if after.search(module.stem, hint=r"py_modules.*<name>"):
                problem = "may not be shipped with it"
    if problem:
        review.doubt(
            subject, "new import", subject.place, f"The new import of {subject} at {subject.place} {problem}."
        )


def _cycle(program: Program, module: Module, source: Module, target: Symbol) -> str:
    if target.is_module and target.module is not source:
        source = target.module or source
    own, other = Symbol.of_module(module).key, Symbol.of_module(source).key
    for entry in (module, source):
        if other in loading_of(program, entry).unfinished.get(own, ()):
            return f"may run while {source.path} is only partly loaded"
    return ""


def _reach(review: Review, module: Module, source: Module) -> str:
    """Return a clause if a module may be installed or run without the one that it now imports."""

    def top(member: Module) -> str:
        package = review.after.package_of(member)
        return top(package) if package else member.path.rpartition("/")[0]

    if top(module) == top(source):
        return ""
    old = review.before.modules.get(module.path)
    known = _named_in_order(review.before, old) if old else []
    if any(symbol.module and top(symbol.module) == top(source) for symbol in known):
        return ""
    return f"needs {top(source) or source.path}, which may not be installed with it"
