"""Who imports a module, and who may read its names without spelling them."""

import ast
import re
from collections.abc import Iterator
from enum import Enum, auto
from posixpath import basename, dirname

from sweeper.verifier.classes import resolution_order
from sweeper.verifier.filters import passes_over
from sweeper.verifier.flows import Look, Observer, Thing, key_pattern, name_pattern, observers
from sweeper.verifier.frames import (
    NAMESPACE_READERS,
    called_name,
    may_read_caller,
    readers_in,
    reads_namespace,
)
from sweeper.verifier.homes import home_readers, looks_into_fetched
from sweeper.verifier.module import Module, stem_of
from sweeper.verifier.program import Place, Program, Symbol, remembered, summarised
from sweeper.verifier.stdlib import is_standard
from sweeper.verifier.syntax import WORD, Definition, Import, last_name, may_spell, string_pattern

_LOADERS = (
    "import_module __import__ module_from_spec load_module load_source run_path run_module exec_module"
    " readmodule readmodule_ex"
).split()
_FRAME_NAMESPACES = ("f_globals", "f_locals")
_STANDARD_LISTERS = (
    "doctest.",
    "unittest.main",
    "unittest.TestLoader",
    "unittest.defaultTestLoader",
    "xmlrpc.",
)
"""The standard library reloads, patches and pickles modules, but only these list their names."""
_FINDS_MODULE_BY_NAME = re.compile(r"\bmodules\b|import_module|__import__")
_ENDS_IN_A_PROMPT = re.compile(r"\A#!.*(python\S* (-\w+ )*-\w*i|ipython)|PYTHONINSPECT")
"""Finds what leaves a script's names to a person at Python's prompt."""
_PATH_OF_OWN_NAME = re.compile(r"\*[:.](\w*\*\w*)")
_WALKS_FOLDER = re.compile(r"__path__|__package__|iter_modules|glob\(|listdir\(|iterdir\(")
_REVERSED_BARE_CALL = re.compile(r"[)=](?:(?<==)\w+)?\s*\((?:\w+\.)*(\w+)")
"""`name.attribute()` or `name(keyword=`, read backwards."""
# In these, `<name>` is the last part of the name of a module or a folder.
_MAY_IMPORT = r"\.<name>|(import|from) .*<name>|^\s+(\w+, )*<name>(,|$| as )"
_AS_VALUE_OR_RENAMED = (
    r"^(?!\s*(from|import) ).*<name>(\s*[,)\]}]|\.__|\s*$|\s+(if|else|or|for|#) )|<name> as "
)
_AS_FOLDER = re.compile(r"""["'./]<name>["'/]|<name>\.__(name|file)__""")
_BEFORE_COMPUTED_PART = re.compile(r"""["'.]<name>\.["'{%]""")
_AT_END_OF_STRING = re.compile(r"""["'.]<name>["']""")
_MAY_POINT_TO_FOLDER = rf"{_AS_FOLDER.pattern}|{_BEFORE_COMPUTED_PART.pattern}|<name>\.__path__"


class _Pointer(Enum):
    """What a file that loads modules spells of one of them."""

    FOLDER = auto()
    PART_OF_NAME = auto()


def namespace_reader(
    program: Program, module: Module, name: str, *, is_function: bool = False
) -> Observer | None:
    """Return code that may find this name in the module without spelling it."""
    for observer in _namespace_readers(program, module):
        may_read = observer.look is not Look.STORE and observer.may_find(name)
        if may_read and not (is_function and passes_over(observer, name)):
            return observer
    return None


@remembered
def namespace_writers(program: Program, module: Module) -> list[Observer]:
    """Return the code that may set a module's variables under computed names."""
    held = ((place, Thing.MODULE) for place in _uses_as_value(program, module))
    found = [
        *observers(program, held),
        *_given_its_name(program, module),
        *_readers_of_its_objects(program, module),
    ]
    return [observer for observer in found if observer.look is Look.STORE]


@remembered
def _namespace_readers(program: Program, module: Module) -> list[Observer]:
    """Return all code that may read or set a module's names without spelling them."""
    held = [(place, Thing.MODULE) for place in _uses_as_value(program, module)]
    found = [*_own_readers(program, module), *observers(program, held), *_loaders(program, module)]
    return [
        observer
        for observer in found
        if observer.look is not Look.STANDARD or observer.detail.startswith(_STANDARD_LISTERS)
    ]


def _own_readers(program: Program, module: Module) -> Iterator[Observer]:
    """Yield the code by which a module reads its own globals as a whole, or has a function read them."""

    def reader(node: ast.AST, pattern: str = "*") -> Observer:
        return Observer(Place(module, node), Look.OWN_NAMES, Thing.MODULE, pattern)

    for word in sorted(NAMESPACE_READERS):
        for node in module.occurrences(word):
            call = module.parent(node)
            if not (
                isinstance(call, ast.Call) and call.func is node and reads_namespace(program, module, call)
            ):
                continue
            if word in ("eval", "exec"):
                yield reader(call)
            elif word not in ("locals", "vars", "dir") or module.function_of(call) is None:
                yield reader(call, key_pattern(module, call))
    for word in ("__globals__", *_FRAME_NAMESPACES):
        yield from (reader(node, key_pattern(module, node)) for node in module.occurrences(word))
    for node in module.occurrences("__main__"):
        if isinstance(node, ast.alias | ast.ImportFrom):
            yield reader(node)
    for node in module.occurrences("__name__"):
        parent = module.parent(node)
        if isinstance(node, ast.Name) and isinstance(parent, ast.Subscript | ast.Call):
            source = ast.unparse(parent.value if isinstance(parent, ast.Subscript) else parent.func)
            if _FINDS_MODULE_BY_NAME.search(source):
                yield reader(parent)
        elif isinstance(parent, ast.FormattedValue):
            # The dotted path of one of its own names is there to be looked up, unless it names a logger.
            built = module.parent(parent)
            is_logger = "log" in module.lines[parent.lineno - 1].lower()
            if (found := _PATH_OF_OWN_NAME.fullmatch(string_pattern(built))) and not is_logger:
                yield reader(built, found[1])
    yield from _given_its_name(program, module)
    yield from _readers_of_its_objects(program, module)
    if found := _ENDS_IN_A_PROMPT.search(module.text):
        place = Place.at_line(module, module.text.count("\n", 0, found.start()) + 1)
        yield Observer(place, Look.OWN_NAMES, Thing.MODULE, "*")
    for name, readers in _namespace_frame_readers(program).items():
        for node in module.occurrences(name):
            callee = program.resolve_expression(module, node) if module.is_called(node) else None
            if callee and callee.module in readers:
                yield reader(node)


def _given_its_name(program: Program, module: Module) -> Iterator[Observer]:
    """Yield the code that gets the module's `__name__`, and looks into the module of that name."""
    for node in module.occurrences("__name__"):
        if isinstance(node, ast.Name):
            yield from looks_into_fetched(program, module, module.parent(node))
    for call in _calls_given_module_name(program, module):
        callee = program.resolve_expression(module, call.func)
        if callee and callee.module and isinstance(callee.node, Definition):
            yield from looks_into_fetched(program, callee.module, callee.node)


def _readers_of_its_objects(program: Program, module: Module) -> Iterator[Observer]:
    """Yield the code that may get one of the module's classes or functions, and look into its module."""
    readers = home_readers(program)
    definitions = [node for node in module.tree.body if isinstance(node, Definition)] if readers else []
    if not definitions:
        return
    bases = {
        base.node
        for node in definitions
        if isinstance(node, ast.ClassDef)
        for base in resolution_order(program, Symbol.of(module, node))
    }
    for definition, found in readers.items():
        users = (module, *near(program, module, definition.name, hint=_MAY_IMPORT))
        uses = (
            program.resolve_expression(user, node)
            for user in users
            for node in user.occurrences(definition.name)
        )
        if definition in bases or any(use and use.node is definition for use in uses):
            yield from found


@remembered
def _namespace_frame_readers(program: Program) -> dict[str, list[Module]]:
    """Return the functions that may read the names of their caller, by name, with their modules."""
    found: dict[str, list[Module]] = {}
    for word in _FRAME_NAMESPACES:
        for module in program.search(word):
            for function, _ in readers_in(program, module):
                found.setdefault(called_name(module, function), []).append(module)
    return found


def _uses_as_value(program: Program, module: Module) -> Iterator[Place]:
    """Yield the expressions that give the module itself, other than to take a spelled name from it."""
    for other in near(program, module, hint=_AS_VALUE_OR_RENAMED):
        if _has_use_as_value(program, other.path, module.path):
            yield from _uses_as_value_in(program, other, module.path)


@summarised
def _has_use_as_value(program: Program, user: str, path: str) -> bool:
    return any(_uses_as_value_in(program, program.modules[user], path))


def _uses_as_value_in(program: Program, user: Module, path: str) -> Iterator[Place]:
    stem, symbol = stem_of(path), Symbol.of_file(path)
    if not re.search(_MAY_IMPORT, user.excerpt(stem), re.MULTILINE):
        return
    aliases = {node.asname for node in user.occurrences(stem) if isinstance(node, ast.alias)}
    for spelling in sorted({stem, *filter(None, aliases)}):
        for node in user.occurrences(spelling):
            parent = user.parent(node)
            is_spelled = isinstance(parent, ast.Attribute) and not parent.attr.startswith("__")
            if not is_spelled and program.resolve_expression(user, node) == symbol:
                yield Place(user, node)


def near(program: Program, module: Module, *also: str, hint: str = "") -> list[Module]:
    """Return the files that spell a module's own name, and either its package's or lie in that package."""
    package = program.package_of(module)
    if package is None:
        return program.search(module.stem, *also, hint=hint)
    relative = program.search(module.stem, *also, "from", hint=hint, within=dirname(package.path))
    return list(dict.fromkeys([*program.search(module.stem, package.stem, *also, hint=hint), *relative]))


@remembered
def importers(program: Program, module: Module) -> list[Module]:
    """Return the modules that may refer to this one. They are found by their text, and may be too many."""
    return near(program, module, hint=_MAY_IMPORT)


@summarised
def is_imported(program: Program, path: str) -> bool:
    """Say whether an import statement of another file names this one."""
    return any(imports_of(program, program.modules[path]))


def imports_of(program: Program, module: Module) -> Iterator[Place]:
    """Yield the import statements of other files that name a module, in the shortest files first."""
    symbol = Symbol.of_module(module)
    for other in sorted(importers(program, module), key=lambda other: len(other.text)):
        if other is module or other.syntax_error:
            continue
        for node in other.occurrences(module.stem):
            statement = other.statement_of(node)
            if not isinstance(statement, Import):
                continue
            sources = [program.source_of(other, statement, alias) for alias in statement.names]
            if symbol in sources or symbol in [
                program.imported(other, statement, alias) for alias in statement.names
            ]:
                yield Place(other, statement)


def _possible_loaders(program: Program, module: Module) -> list[Module]:
    """Return the files that load modules by name, and spell this one's folder or name or lie beside it."""
    folder = dirname(module.path)
    candidates = [
        *program.search(basename(folder) or "?", any_of=_LOADERS, hint=_MAY_POINT_TO_FOLDER),
        *program.search(module.stem, any_of=_LOADERS, hint=_AT_END_OF_STRING.pattern),
        *(other for word in _LOADERS for other in program.search(word, hint=r"<name>\(", within=folder)),
    ]
    return list(dict.fromkeys(candidates))


def loaders_of(program: Program, module: Module) -> Iterator[Place]:
    """Yield the code that may load a module by a computed name."""
    for loader in _possible_loaders(program, module):
        if _pointer_to(program, loader, module):
            yield Place.at_line(
                loader, min(line for word in _LOADERS for line in loader.lines_spelling(word))
            )


def _loaders(program: Program, module: Module) -> Iterator[Observer]:
    """Yield the code that looks inside modules that it loads by a computed name, if this may be one."""
    for loader in _possible_loaders(program, module):
        pointer = _pointer_to(program, loader, module)
        if pointer is None:
            continue
        for pattern, readers in _loaded_and_read(program, loader):
            if WORD.search(pattern):
                if any(may_spell(f"*{pattern}", f".{name}") for name in program.dotted_names(module)):
                    yield from readers
            elif pointer is _Pointer.FOLDER:
                # Where both the module and the name come from outside, some text spells them.
                yield from (
                    reader for reader in readers if reader.look is not Look.LOOKUP or reader.detail != "*"
                )


def _pointer_to(program: Program, loader: Module, module: Module) -> _Pointer | None:
    """Return how a file's text points to a module, if it does."""
    lines = loader.excerpt(basename(dirname(module.path)) or "?")
    package = program.package_of(module)
    in_top_package = package is not None and program.package_of(package) is None
    is_beside = dirname(loader.path) == dirname(module.path)
    if (is_beside and _WALKS_FOLDER.search(loader.text)) or "<name>.__path__" in lines:
        return _Pointer.FOLDER
    if not in_top_package and _AS_FOLDER.search(lines):
        return _Pointer.FOLDER
    if _BEFORE_COMPUTED_PART.search(lines) or _AT_END_OF_STRING.search(loader.excerpt(module.stem)):
        return _Pointer.PART_OF_NAME
    return None


@remembered
def _loaded_and_read(program: Program, loader: Module) -> list[tuple[str, list[Observer]]]:
    """Return, for each import by name in a file, a glob for that name and what looks inside the result."""
    if loader.syntax_error:
        return []
    found = []
    for word in _LOADERS:
        for node in loader.occurrences(word):
            call = loader.parent(node)
            if not (isinstance(call, ast.Call) and call.func is node and call.args):
                continue
            place = Place(loader, call)
            is_by_name = "import" in word or word.startswith(("run_module", "readmodule"))
            pattern = name_pattern(loader, call.args[0]) if is_by_name else "*"
            if word.startswith(("run_", "readmodule")):
                readers = [Observer(place, Look.OWN_NAMES, Thing.MODULE, key_pattern(loader, call))]
            else:
                readers = list(observers(program, [(place, Thing.MODULE)]))
            found.append((pattern, readers))
    return found


@remembered
def calls_that_may_read_names(program: Program, module: Module) -> list[ast.Call]:
    """Return the calls that give unread code only the module to work on: no arguments, or its `__name__`."""
    bare = [call for call in _calls_of_globals(module) if may_read_caller(program, module, call)]
    return [*bare, *_calls_given_module_name(program, module)]


def _calls_of_globals(module: Module) -> Iterator[ast.Call]:
    """Yield the calls through each global that the module somewhere calls without positional arguments."""
    # Searching the reversed text finds the start of each such call from its bracket, which is much faster.
    called = {match[1][::-1] for match in _REVERSED_BARE_CALL.finditer(module.text[::-1])}
    for name in sorted(called & module.bindings().keys()):
        for read in module.reads(name):
            callee: ast.AST = read
            while isinstance(parent := module.parent(callee), ast.Attribute):
                callee = parent
            if isinstance(parent, ast.Call) and parent.func is callee:
                yield parent


def _calls_given_module_name(program: Program, module: Module) -> Iterator[ast.Call]:
    """Yield the calls that pass `__name__`, other than for logging or to the standard library."""
    for node in module.occurrences("__name__"):
        call = module.parent(node)
        if isinstance(call, ast.keyword):
            call = module.parent(call)
        if isinstance(node, ast.Name) and isinstance(call, ast.Call):
            is_logging = "log" in last_name(call.func).lower()
            if not is_logging and not is_standard(program.key_of(module, call.func)):
                yield call


def source_reader(program: Program, module: Module) -> Observer | None:
    """Return code that may read a module's source, or hand the module to code that was not read."""
    looks = (Look.SOURCE, Look.UNREAD, Look.LOST)
    return next(
        (observer for observer in _namespace_readers(program, module) if observer.look in looks), None
    )
