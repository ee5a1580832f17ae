"""Which modules importing a file loads, in what order, and whether a change to that can be noticed."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from sweeper.verifier.inert import first_effect, is_guard, loading_effect
from sweeper.verifier.module import Module
from sweeper.verifier.program import Place, Program, Symbol, remembered
from sweeper.verifier.stdlib import is_standard, is_standard_module, loads_quietly, modules_loaded_by
from sweeper.verifier.syntax import Definition, Import, blocks, walk


class Load(NamedTuple):
    """A module that has finished loading, or a statement of the imported file that did something."""

    symbol: Symbol
    cause: Place | None
    """The import in the imported file that led to it, if one did."""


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
        may_be_module = (
            is_standard_module(member) if is_standard(member) else _may_be_module(program, alias.name)
        )
        return [*found, Symbol(member)] if is_from and may_be_module else found
    found = [source]
    if is_from and (submodule := program.submodule(source, alias.name)):
        found.append(submodule)
    return [*_packages_above(program, source.module), *found] if source.module else found


def _packages_above(program: Program, module: Module) -> list[Symbol]:
    package = program.package_of(module)
    return [*_packages_above(program, package), Symbol.of_module(package)] if package else []


@remembered
def _may_be_module(program: Program, name: str) -> bool:
    return name[0].islower() and not program.search(name, hint=r"(?<![\w.])<name>\(|@<name>$")


def import_time_statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Yield the statements that may run when a module is imported, with those inside its `if` and `try`."""
    for statement in body:
        if isinstance(statement, ast.If) and (
            is_guard(statement, "TYPE_CHECKING") or is_guard(statement, "__main__")
        ):
            yield from import_time_statements(statement.orelse)
        else:
            yield statement
            for block in [] if isinstance(statement, Definition) else blocks(statement):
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


@remembered
def loading_of(program: Program, root: Module) -> Loading:
    """Play through importing a module in a new process. Imports that may not run are followed in `root` only."""
    loading = Loading([], {})
    stack: list[str] = []

    def load(symbol: Symbol, cause: Place | None) -> None:
        if symbol.key in loading.unfinished:
            return
        loading.unfinished[symbol.key] = set(stack)
        module = program.modules.get(symbol.module.path) if symbol.module else None
        if module:
            stack.append(symbol.key)
            effects = _acting_lines(program, module) if module is root else []
            for alias, is_certain, named in _steps(program, module):
                place = Place(module, alias)
                while effects and effects[-1] < place.line:
                    effects.pop()
                    loading.loads.append(Load(Symbol(f":statement {len(effects)} from the end"), None))
                for target in named:
                    if is_certain:
                        load(target, place if module is root else cause)
                    elif (
                        module is root
                        and target.key not in loading.unfinished
                        and not loads_quietly(target.key)
                    ):
                        loading.loads.append(Load(Symbol(f"{target.key} ", target.module), place))
            stack.pop()
        loading.loads.append(Load(Symbol(symbol.key, module), cause))

    if root.is_test:
        # The runner is there before the tests are.
        load(Symbol("pytest"), None)
    for symbol in (*_packages_above(program, root), Symbol.of_module(root)):
        load(symbol, None)
    return loading


def _acting_lines(program: Program, module: Module) -> list[int]:
    """Return the lines of the statements that do something before the module's last import, last first."""
    last = max((getattr(alias, "lineno", 0) for alias, _, _ in _steps(program, module)), default=0)
    early = (statement for statement in module.tree.body if statement.lineno < last)
    return [statement.lineno for statement in early if first_effect(program, module, statement)][::-1]


def why_it_acts(program: Program, symbol: Symbol) -> str:
    """Return a clause on what loading a module may do, or an empty string if it only defines things."""
    if symbol.key.endswith(" "):
        return "is imported only under a condition"
    if symbol.module:
        effect = loading_effect(program, symbol.module)
        return f"runs code at {effect}" if effect else ""
    if symbol.key.startswith(":"):
        return "runs"
    if symbol.is_module:
        return "" if program.has_folder(symbol) else "is not in the repository"
    if is_standard(symbol.key):
        return "" if loads_quietly(symbol.key) else "may act or fail when it is loaded"
    return "" if symbol.key.startswith("typing_extensions") else "is a library that was not read"


def first_load_that_differs(
    before: Program, after: Program, old: list[Load], new: list[Load]
) -> tuple[Load, str] | None:
    """Return the first module that acts and is no longer loaded, newly loaded, or loaded at another time."""
    old, new = list(old), list(new)
    for end in (0, -1):
        while old and new and old[end].symbol == new[end].symbol:
            del old[end], new[end]
    old_acting = [load for load in old if why_it_acts(before, load.symbol)]
    new_acting = [load for load in new if why_it_acts(after, load.symbol)]
    old_symbols, new_symbols = ([load.symbol for load in loads] for loads in (old_acting, new_acting))
    if old_symbols == new_symbols:
        return None
    for program, loads, others, verb in (
        (before, old_acting, new_symbols, "is no longer loaded"),
        (after, new_acting, old_symbols, "is now loaded"),
        (before, old_acting, [], "is now loaded at another time"),
    ):
        for load in reversed(loads):
            if load.symbol not in others and not load.symbol.key.startswith(":"):
                return (
                    load,
                    f"`{load.symbol.name.strip()}` {verb}, and it {why_it_acts(program, load.symbol)}",
                )
    return old_acting[0] if old_acting else new_acting[0], "an import now runs before or after other code"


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
    used = r"^(?!\s*(from|import) ).*\w\.<name>"
    for module in program.search(name, package.rpartition(".")[2], hint=used):
        if f"import {dotted}\n" in module.text or f"from {dotted} import" in module.text:
            continue
        for node in module.occurrences(name):
            symbol = program.resolve_expression(module, node) if isinstance(node, ast.Attribute) else None
            is_it = symbol and (
                symbol.key == dotted
                or (symbol.module and symbol.is_module and dotted in program.dotted_names(symbol.module))
            )
            if symbol and is_it and not _loads_it(program, module, node, symbol):
                return Place(module, node)
    return None


def _loads_it(program: Program, module: Module, use: ast.AST, submodule: Symbol) -> bool:
    function = module.function_of(use)
    statements = [*module.tree.body, *(walk(function) if function else ())]
    named = [
        symbol
        for statement in statements
        if isinstance(statement, Import)
        for alias in statement.names
        for symbol in modules_named(program, module, statement, alias)
    ]
    if submodule in named or any(
        submodule.key in modules_loaded_by(symbol.key) for symbol in named if symbol.is_external
    ):
        return True
    return submodule.key in loading_of(program, module).unfinished
