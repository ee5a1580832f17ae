"""Which modules importing a file loads, in what order, and whether a change to that can be noticed."""

import ast
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sweeper.verifier.inert import first_effect, is_guard, loading_effect
from sweeper.verifier.module import Module
from sweeper.verifier.program import Place, Program, Symbol, remembered, summarised
from sweeper.verifier.stdlib import is_standard, is_standard_module, loads_quietly, modules_loaded_by
from sweeper.verifier.syntax import Definition, Import, blocks, walk

_CALLED_OR_DECORATOR = r"(?<![\w.])<name>\(|@<name>$"
_ATTRIBUTE_OUTSIDE_IMPORT = r"^(?!\s*(from|import) ).*\w\.<name>"


class Load(NamedTuple):
    """A module that has finished loading, or a statement of the imported file that did something."""

    symbol: Symbol
    cause: Place | None
    """The import in the imported file that led to it, if one did."""
    is_conditional: bool = False
    """Whether its import may not run. What such a module loads in turn is not followed."""

    @property
    def identity(self) -> tuple[Symbol, bool]:
        """What is compared across a change."""
        return self.symbol, self.is_conditional


class Loading(NamedTuple):
    loads: list[Load]
    unfinished: dict[str, set[str]]
    """For each module that was loaded, the modules that were still loading when it began."""


def modules_named(program: Program, module: Module, statement: Import, alias: ast.alias) -> list[Symbol]:
    """Return the modules that one imported name loads, outermost package first."""
    source = program.source_of(module, statement, alias)
    is_from = isinstance(statement, ast.ImportFrom)
    if source.is_external:
        parts = source.key.split(".")
        found = [Symbol(".".join(parts[:end])) for end in range(1, len(parts) + 1)]
        member = f"{source.key}.{alias.name}"
        if is_standard(member):
            may_be_module = is_standard_module(member)
        else:
            may_be_module = _may_be_module(program, alias.name)
        return [*found, Symbol(member)] if is_from and may_be_module else found
    found = [source]
    if is_from and (submodule := program.submodule(source, alias.name)):
        found.append(submodule)
    return [*_packages_above(program, source.module), *found] if source.module else found


def modules_named_in(program: Program, module: Module, nodes: Iterable[ast.AST]) -> list[Symbol]:
    """Return the modules that the import statements among these nodes name, in order."""
    return [
        symbol
        for statement in nodes
        if isinstance(statement, Import)
        for alias in statement.names
        for symbol in modules_named(program, module, statement, alias)
    ]


def _packages_above(program: Program, module: Module) -> list[Symbol]:
    package = program.package_of(module)
    return [*_packages_above(program, package), Symbol.of_module(package)] if package else []


@summarised
def _may_be_module(program: Program, name: str) -> bool:
    """Say whether a library's name may be a submodule: it is in lower case, and nothing here calls it."""
    return name[0].islower() and not program.search(name, hint=_CALLED_OR_DECORATOR)


def import_time_statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Yield the statements that may run when a module is imported, with those inside its `if` and `try`."""
    for statement in body:
        if isinstance(statement, ast.If) and (
            is_guard(statement, "TYPE_CHECKING") or is_guard(statement, "__main__")
        ):
            yield from import_time_statements(statement.orelse)
        else:
            yield statement
            if not isinstance(statement, Definition):
                for block in blocks(statement):
                    yield from import_time_statements(block)


@remembered
def _steps(program: Program, module: Module) -> list[tuple[ast.AST, bool, list[Symbol]]]:
    """Return each imported name, whether it is always imported, and the modules that it names."""
    always = set(module.tree.body)
    return [
        (alias, statement in always, modules_named(program, module, statement, alias))
        for statement in import_time_statements(module.tree.body)
        if isinstance(statement, Import)
        for alias in statement.names
    ]


@summarised
def _always_loads(program: Program, path: str) -> list[str]:
    """Return the keys of the modules that a file is sure to import as it loads, in order."""
    steps = _steps(program, program.modules[path])
    keys = dict.fromkeys(target.key for _, is_certain, named in steps if is_certain for target in named)
    # That one says only how the file is compiled.
    return [key for key in keys if key != "__future__"]


@remembered
def loading_of(program: Program, root: Module) -> Loading:
    """Play through importing a module in a new process. Imports that may not run count in `root` only."""
    importing = _Importing(program, root)
    if root.is_test:
        # The runner is there before the tests are.
        importing.load("pytest", None)
    for symbol in (*_packages_above(program, root), Symbol.of_module(root)):
        importing.load(symbol.key, None)
    return importing.loading


class _Importing:
    """The state of a process that imports one module, the root."""

    def __init__(self, program: Program, root: Module) -> None:
        self._program = program
        self._root = root
        self._stack: list[str] = []
        self.loading = Loading([], {})

    def load(self, key: str, cause: Place | None) -> None:
        """Load the module with a symbol's key, unless that has begun already."""
        if key in self.loading.unfinished:
            return
        self.loading.unfinished[key] = set(self._stack)
        module = self._program.module(key[:-1]) if key.endswith(":") else None
        if module:
            self._stack.append(key)
            if module is self._root:
                self._follow_root()
            else:
                for target in _always_loads(self._program, module.path):
                    self.load(target, cause)
            self._stack.pop()
        self.loading.loads.append(Load(Symbol(key, module), cause))

    def _follow_root(self) -> None:
        loads, unfinished = self.loading
        effects = _acting_lines(self._program, self._root)
        for alias, is_certain, named in _steps(self._program, self._root):
            place = Place(self._root, alias)
            while effects and effects[-1] < place.line:
                effects.pop()
                loads.append(Load(_statement_symbol(len(effects)), None))
            for target in named:
                if is_certain:
                    self.load(target.key, place)
                elif target.key not in unfinished and not loads_quietly(target.key):
                    loads.append(Load(target, place, is_conditional=True))


def _statement_symbol(number: int) -> Symbol:
    """Return a stand-in, among the modules that are loaded, for a statement that does something."""
    return Symbol(f":statement {number} from the end")


def _is_statement(symbol: Symbol) -> bool:
    return symbol.key.startswith(":")


def _acting_lines(program: Program, module: Module) -> list[int]:
    """Return the lines of the statements that do something before the module's last import, last first."""
    last = max((getattr(alias, "lineno", 0) for alias, _, _ in _steps(program, module)), default=0)
    early = (statement for statement in module.tree.body if statement.lineno < last)
    return [statement.lineno for statement in early if first_effect(program, module, statement)][::-1]


def why_it_acts(program: Program, symbol: Symbol) -> str:
    """Return a clause on what loading a module may do, or an empty string if it only defines things."""
    if symbol.module:
        effect = loading_effect(program, symbol.module)
        return f"runs code at {effect}" if effect else ""
    if _is_statement(symbol):
        return "runs"
    if symbol.is_module:
        return "" if program.has_folder(symbol) else "is not in the repository"
    if is_standard(symbol.key):
        return "" if loads_quietly(symbol.key) else "may act or fail when it is loaded"
    return "" if symbol.key.startswith("typing_extensions") else "is a library that was not read"


def _why_load_acts(program: Program, load: Load) -> str:
    return "is imported only under a condition" if load.is_conditional else why_it_acts(program, load.symbol)


def _acts(program: Program, load: Load) -> bool:
    if load.symbol.module and not load.is_conditional:
        return _runs_code(program, load.symbol.module.path)
    return bool(_why_load_acts(program, load))


@summarised
def _runs_code(program: Program, path: str) -> bool:
    return loading_effect(program, program.modules[path]) is not None


def first_load_that_differs(
    before: Program, after: Program, old: list[Load], new: list[Load]
) -> tuple[Load, str] | None:
    """Return the first module that acts and is no longer loaded, newly loaded, or loaded at another time."""
    old, new = list(old), list(new)
    for end in (0, -1):
        while old and new and old[end].identity == new[end].identity:
            del old[end], new[end]
    old_acting = [load for load in old if _acts(before, load)]
    new_acting = [load for load in new if _acts(after, load)]
    old_order = [load.identity for load in old_acting]
    new_order = [load.identity for load in new_acting]
    if old_order == new_order:
        return None
    for program, loads, others, verb in (
        (before, old_acting, new_order, "is no longer loaded"),
        (after, new_acting, old_order, "is now loaded"),
        (before, old_acting, [], "is now loaded at another time"),
    ):
        for load in reversed(loads):
            if load.identity not in others and not _is_statement(load.symbol):
                return load, f"`{load.symbol.name}` {verb}, and it {_why_load_acts(program, load)}"
    return (old_acting or new_acting)[0], "an import now runs before or after other code"


def submodules_loaded(symbol: Symbol, program: Program) -> list[str]:
    """Return the dotted names of the submodules that loading this module binds in their packages."""
    if symbol.module:
        return program.dotted_names(symbol.module)[:1] if program.package_of(symbol.module) else []
    names = modules_loaded_by(symbol.key) if is_standard(symbol.key) else ()
    return sorted(
        name for name in names if "." in name and name not in modules_loaded_by(name.rpartition(".")[0])
    )


@remembered
def use_without_import(program: Program, dotted: str) -> Place | None:
    """Return a use of a submodule as an attribute of its package, in a file that does not load it."""
    package, _, name = dotted.rpartition(".")
    if dotted == "os.path":
        return None
    for module in program.search(name, package.rpartition(".")[2], hint=_ATTRIBUTE_OUTSIDE_IMPORT):
        if line := _line_without_import(program, module.path, dotted):
            return Place.at_line(module, line)
    return None


@summarised
def _line_without_import(program: Program, path: str, dotted: str) -> int | None:
    """Return the line on which one file uses a submodule that it does not load, if there is one."""
    module = program.modules[path]
    if f"import {dotted}\n" in module.text or f"from {dotted} import" in module.text:
        return None
    for node in module.occurrences(dotted.rpartition(".")[2]):
        symbol = program.resolve_expression(module, node) if isinstance(node, ast.Attribute) else None
        if symbol and _is_named(program, symbol, dotted) and not _loads_it(program, module, node, symbol):
            return Place(module, node).line
    return None


def _is_named(program: Program, symbol: Symbol, dotted: str) -> bool:
    if symbol.module and symbol.is_module:
        return dotted in program.dotted_names(symbol.module)
    return symbol.key == dotted


def _loads_it(program: Program, module: Module, use: ast.AST, submodule: Symbol) -> bool:
    """Say whether the imports of a module, or of the function around a use, load a submodule."""
    function = module.function_of(use)
    named = modules_named_in(program, module, [*module.tree.body, *(walk(function) if function else ())])
    return (
        submodule in named
        or any(submodule.key in modules_loaded_by(symbol.key) for symbol in named if symbol.is_external)
        or submodule.key in loading_of(program, module).unfinished
    )
