"""Who may read a module's names without spelling them: by listing them, or by running the file as a tool's input."""

import ast
import re
from collections.abc import Iterator
from posixpath import basename, dirname

from sweeper.verifier.flows import Look, Observer, Thing, key_pattern, name_pattern, observers
from sweeper.verifier.frames import NAMESPACE_READERS, frame_readers, may_read_caller, reads_namespace
from sweeper.verifier.module import Module
from sweeper.verifier.program import Place, Program, Symbol, remembered
from sweeper.verifier.stdlib import is_standard
from sweeper.verifier.syntax import Import, last_name, may_spell

_LOADERS = "import_module __import__ module_from_spec load_module load_source run_path run_module exec_module".split()
_LISTING_WORDS = ("vars", "dir", "getmembers", "__dict__", "getattr", "run_path", "run_module")
_REVERSED_BARE_CALL = re.compile(r"[)=](?:(?<==)\w+)?\s*\((?:\w+\.)*(\w+)")
_FRAME_NAMESPACES = ("f_globals", "f_locals")


def namespace_reader(program: Program, module: Module, name: str) -> Observer | None:
    """Return code that may find this name in the module without spelling it."""
    return next(
        (observer for observer in _namespace_readers(program, module) if observer.may_find(name)), None
    )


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
    for name, functions in frame_readers(program).items():
        if any(word in place.module.text for _, place in functions for word in _FRAME_NAMESPACES):
            for node in module.occurrences(name) if module.path in program.paths_spelling(name) else ():
                callee = program.resolve_expression(module, node) if module.is_called(node) else None
                if callee and callee.module in [place.module for _, place in functions]:
                    yield reader(node)


def _uses_as_value(program: Program, module: Module) -> Iterator[Place]:
    """Yield the expressions that give the module itself, other than to take a spelled name from it."""
    stem, symbol = re.escape(module.stem), Symbol.of_module(module)
    bare = re.compile(rf"{stem}(?<!\w{stem})(\s*[,)\]}}]| as |\.__|\s*$| (if|else|or|for) )", re.MULTILINE)
    for other in importers(program, module):
        if not bare.search(other.text):
            continue
        aliases = {node.asname for node in other.occurrences(module.stem) if isinstance(node, ast.alias)}
        for spelling in sorted({module.stem, *filter(None, aliases)}):
            for node in other.occurrences(spelling):
                parent = other.parent(node)
                is_spelled = isinstance(parent, ast.Attribute) and not parent.attr.startswith("__")
                if not is_spelled and program.resolve_expression(other, node) == symbol:
                    yield Place(other, node)


@remembered
def importers(program: Program, module: Module) -> list[Module]:
    """Return the modules that may refer to this one. They are found by their text, and may be too many."""
    package = program.package_of(module)
    folder = dirname(package.path if package else module.path)
    spelling_package = program.paths_spelling(package.stem) if package else None
    stem = re.escape(module.stem)
    hint = re.compile(rf"\.{stem}\b|(import|from) [^\n]*\b{stem}\b|^\s+{stem}\b(,|$| as )", re.MULTILINE)
    return [
        other
        for other in program.modules_spelling(module.stem)
        if (spelling_package is None or other.path in spelling_package or other.path.startswith(folder))
        and hint.search(other.text)
    ]


@remembered
def is_imported(program: Program, module: Module) -> bool:
    """Say whether an import statement of another file names this module."""
    symbol = Symbol.of_module(module)
    for other in sorted(importers(program, module), key=lambda other: len(other.content)):
        for node in [] if other is module or other.syntax_error else other.occurrences(module.stem):
            statement = other.statement_of(node)
            for alias in statement.names if isinstance(statement, Import) else ():
                assert isinstance(statement, Import)
                if symbol in (
                    program.source_of(other, statement, alias),
                    program.imported(other, statement, alias),
                ):
                    return True
    return False


def _loaders(program: Program, module: Module) -> Iterator[Observer]:
    """Yield the code that looks inside modules which it loads by a computed name, if this may be one of them."""
    folder = dirname(module.path)
    spelling_it = program.paths_spelling(basename(folder)) | program.paths_spelling(module.stem)
    for loader in _possible_loaders(program):
        is_near = dirname(loader.path) == folder or loader.path in spelling_it
        if not is_near or not (points_here := _points_to(program, loader, module)):
            continue
        for pattern, found in _loaded_and_read(program.original_of(loader), loader):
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


@remembered
def _possible_loaders(program: Program) -> list[Module]:
    listing = {module.path for module in program.modules_spelling(any_of=_LISTING_WORDS)}
    return [module for module in program.modules_spelling(any_of=_LOADERS) if module.path in listing]


def _points_to(program: Program, loader: Module, module: Module) -> str:
    """Say how a file's text points to a module: by its `folder`, by a `prefix` of its name, or not at all."""
    folder = re.escape(basename(dirname(module.path)))
    package = program.package_of(module)
    is_top = package is not None and program.package_of(package) is None
    if dirname(loader.path) == dirname(module.path) and re.search(
        r"__path__|__package__|iter_modules|glob\(|listdir\(", loader.text
    ):
        return "folder"
    if re.search(rf"{folder}\.__path__", loader.text):
        return "folder"
    if not is_top and re.search(
        rf"""["'./]{folder}(["'/]|\.__(name|file)__)|{folder}\.__(name|file)__""", loader.text
    ):
        return "folder"
    is_prefix = re.search(rf"""["'.]({folder}\.["'{{%]|{re.escape(module.stem)}["'])""", loader.text)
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
