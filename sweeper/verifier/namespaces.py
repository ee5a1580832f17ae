"""Who may read a module's names without spelling them: by listing them, or by running the file as a tool's input."""

import ast
import re
from collections.abc import Iterator
from posixpath import basename, dirname

from sweeper.verifier.flows import Look, Observer, Thing, key_pattern, name_pattern, observers
from sweeper.verifier.frames import (
    NAMESPACE_READERS,
    called_name,
    may_read_caller,
    readers_in,
    reads_namespace,
)
from sweeper.verifier.module import Module
from sweeper.verifier.program import Place, Program, Symbol, remembered
from sweeper.verifier.stdlib import is_standard
from sweeper.verifier.syntax import Import, last_name, may_spell

_LOADERS = "import_module __import__ module_from_spec load_module load_source run_path run_module exec_module".split()
_MAY_IMPORT = r"\.<name>|(import|from) .*<name>|^\s+(\w+, )*<name>(,|$| as )"
_BARE = r"^(?!\s*(from|import) ).*<name>(\s*[,)\]}]|\.__|\s*$|\s+(if|else|or|for|#) )|<name> as "
_WALKS_FOLDER = re.compile(r"__path__|__package__|iter_modules|glob\(|listdir\(|iterdir\(")
_REVERSED_BARE_CALL = re.compile(r"[)=](?:(?<==)\w+)?\s*\((?:\w+\.)*(\w+)")
_FRAME_NAMESPACES = ("f_globals", "f_locals")


def namespace_reader(program: Program, module: Module, name: str) -> Observer | None:
    """Return code that may find this name in the module without spelling it."""
    found = (observer for observer in _namespace_readers(program, module) if observer.look is not Look.STORE)
    return next((observer for observer in found if observer.may_find(name)), None)


@remembered
def namespace_writers(program: Program, module: Module) -> list[Observer]:
    """Return the code that may set a module's variables under computed names."""
    held = ((place, Thing.MODULE) for place in _uses_as_value(program, module))
    return [observer for observer in observers(program, held) if observer.look is Look.STORE]


@remembered
def _namespace_readers(program: Program, module: Module) -> list[Observer]:
    held = [(place, Thing.MODULE) for place in _uses_as_value(program, module)]
    found = [*_own_readers(program, module), *observers(program, held), *_loaders(program, module)]
    # The standard library reloads, patches and pickles modules, and lists none but for these.
    listing = ("doctest.", "unittest.main", "unittest.TestLoader", "unittest.defaultTestLoader", "xmlrpc.")
    return [
        observer
        for observer in found
        if observer.look is not Look.STANDARD or observer.detail.startswith(listing)
    ]


def _own_readers(program: Program, module: Module) -> Iterator[Observer]:
    def reader(node: ast.AST, pattern: str = "*") -> Observer:
        return Observer(Place(module, node), Look.OWN_NAMES, Thing.MODULE, pattern)

    for word in sorted(NAMESPACE_READERS):
        for node in module.occurrences(word):
            call = module.parent(node)
            if isinstance(call, ast.Call) and call.func is node and reads_namespace(program, module, call):
                if word not in ("locals", "vars", "dir") or module.function_of(call) is None:
                    yield reader(call, "*" if word in ("eval", "exec") else key_pattern(module, call))
    for word in ("__globals__", *_FRAME_NAMESPACES):
        yield from (reader(node, key_pattern(module, node)) for node in module.occurrences(word))
    for node in module.occurrences("__main__"):
        if isinstance(node, ast.alias | ast.ImportFrom):
            yield reader(node)
    for node in module.occurrences("__name__"):
        parent = module.parent(node)
        if isinstance(node, ast.Name) and isinstance(parent, ast.Subscript | ast.Call):
            source = ast.unparse(parent.value if isinstance(parent, ast.Subscript) else parent.func)
            if re.search(r"\bmodules\b|import_module|__import__", source):
                yield reader(parent)
    for name, readers in _namespace_frame_readers(program).items():
        for node in module.occurrences(name):
            callee = program.resolve_expression(module, node) if module.is_called(node) else None
            if callee and callee.module in readers:
                yield reader(node)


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
    symbol = Symbol.of_module(module)
    candidates = set(near(program, module, hint=_BARE))
    for other in importers(program, module) if candidates else ():
        if other not in candidates:
            continue
        aliases = {node.asname for node in other.occurrences(module.stem) if isinstance(node, ast.alias)}
        for spelling in sorted({module.stem, *filter(None, aliases)}):
            for node in other.occurrences(spelling):
                parent = other.parent(node)
                is_spelled = isinstance(parent, ast.Attribute) and not parent.attr.startswith("__")
                if not is_spelled and program.resolve_expression(other, node) == symbol:
                    yield Place(other, node)


def near(program: Program, module: Module, *also: str, hint: str = "") -> list[Module]:
    """Return the files that spell a module's own name, and either its package's or lie in that package."""
    package = program.package_of(module)
    if package is None:
        return program.search(module.stem, *also, hint=hint)
    relative = (
        other
        for other in program.search(module.stem, *also, "from", hint=hint)
        if other.path.startswith(dirname(package.path))
    )
    return list(dict.fromkeys([*program.search(module.stem, package.stem, *also, hint=hint), *relative]))


@remembered
def importers(program: Program, module: Module) -> list[Module]:
    """Return the modules that may refer to this one. They are found by their text, and may be too many."""
    return near(program, module, hint=_MAY_IMPORT)


@remembered
def is_imported(program: Program, module: Module) -> bool:
    """Say whether an import statement of another file names this module."""
    return any(imports_of(program, module))


def imports_of(program: Program, module: Module) -> Iterator[Place]:
    """Yield the import statements of other files that name a module, in the shortest files first."""
    symbol = Symbol.of_module(module)
    for other in sorted(importers(program, module), key=lambda other: len(other.text)):
        for node in [] if other is module or other.syntax_error else other.occurrences(module.stem):
            statement = other.statement_of(node)
            if isinstance(statement, Import):
                named = [program.source_of(other, statement, alias) for alias in statement.names]
                if symbol in named or symbol in [
                    program.imported(other, statement, alias) for alias in statement.names
                ]:
                    yield Place(other, statement)


def _loaders(program: Program, module: Module) -> Iterator[Observer]:
    """Yield the code that looks inside modules which it loads by a computed name, if this may be one of them."""
    folder = dirname(module.path)
    spelled = (basename(folder), module.stem, "__path__", "__package__", "__file__")
    candidates = (
        other for word in _LOADERS for other in program.search(word, any_of=spelled, hint=r"<name>\(")
    )
    for loader in dict.fromkeys(candidates):
        if not (points_here := _points_to(program, loader, module)):
            continue
        for pattern, found in _loaded_and_read(program, loader):
            if re.search(r"\w", pattern):
                names = program.dotted_names(module)
                yield from found if any(may_spell(f"*{pattern}", f".{name}") for name in names) else ()
            elif points_here != "prefix":
                # Where both the module and the name come from outside, some text spells them.
                yield from (
                    observer
                    for observer in found
                    if observer.look is not Look.LOOKUP or observer.detail != "*"
                )


def _points_to(program: Program, loader: Module, module: Module) -> str:
    """Say how a file's text points to a module: by its `folder`, by a `prefix` of its name, or not at all."""
    lines = loader.excerpt(basename(dirname(module.path)) or "?")
    package = program.package_of(module)
    is_top = package is not None and program.package_of(package) is None
    is_beside = dirname(loader.path) == dirname(module.path)
    if (is_beside and _WALKS_FOLDER.search(loader.text)) or "<name>.__path__" in lines:
        return "folder"
    if not is_top and re.search(r"""["'./]<name>["'/]|<name>\.__(name|file)__""", lines):
        return "folder"
    is_prefix = re.search(r"""["'.]<name>\.["'{%]""", lines) or re.search(
        r"""["'.]<name>["']""", loader.excerpt(module.stem)
    )
    return "prefix" if is_prefix else ""


@remembered
def _loaded_and_read(program: Program, loader: Module) -> list[tuple[str, list[Observer]]]:
    """Return, for each import by name in a file, a glob for that name and what looks inside the result."""
    found = []
    for word in [] if loader.syntax_error else _LOADERS:
        for node in loader.occurrences(word):
            call = loader.parent(node)
            if isinstance(call, ast.Call) and call.func is node and call.args:
                is_by_name = "import" in word or word == "run_module"
                pattern = name_pattern(loader, call.args[0]) if is_by_name else "*"
                if word.startswith("run_"):
                    readers = [
                        Observer(Place(loader, call), Look.OWN_NAMES, Thing.MODULE, key_pattern(loader, call))
                    ]
                else:
                    readers = list(observers(program, [(Place(loader, call), Thing.MODULE)]))
                found.append((pattern, readers))
    return found


@remembered
def calls_that_may_read_names(program: Program, module: Module) -> list[ast.Call]:
    """Return the calls that give unread code only the module to work on: no arguments, or its `__name__`."""
    found = []
    # Searching the reversed text finds the start of each such call from its bracket, which is much faster.
    called = {match[1][::-1] for match in _REVERSED_BARE_CALL.finditer(module.text[::-1])}
    for name in sorted(called & module.bindings().keys()):
        for read in module.reads(name):
            callee: ast.AST = read
            while isinstance(parent := module.parent(callee), ast.Attribute):
                callee = parent
            if (
                isinstance(parent, ast.Call)
                and parent.func is callee
                and may_read_caller(program, module, parent)
            ):
                found.append(parent)
    for node in module.occurrences("__name__"):
        call = module.parent(node)
        call = module.parent(call) if isinstance(call, ast.keyword) else call
        if (
            isinstance(node, ast.Name)
            and isinstance(call, ast.Call)
            and "log" not in last_name(call.func).lower()
        ):
            found += [] if is_standard(program.key_of(module, call.func)) else [call]
    return found
