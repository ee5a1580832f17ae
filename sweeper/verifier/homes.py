"""Code that goes from a class or a function to its home, the module that defines it, and looks inside."""

import ast
from collections.abc import Iterator

from sweeper.verifier.flows import Look, Observer, Thing, key_pattern, observers
from sweeper.verifier.module import Module
from sweeper.verifier.program import Place, Program, remembered
from sweeper.verifier.syntax import Definition, last_name, walk

_HINTS = {
    "getmodule": r"<name>\(",
    "__module__": r"(modules|import_module|__import__)\W.*<name>|= \S+<name>$",
    "__globals__": r"\.<name>",
}
"""The words that lead from an object to its home, each with a hint that finds such a use of it."""
_FETCHERS = ("modules", "import_module", "__import__", "getmodule")


@remembered
def home_readers(program: Program) -> dict[Definition, list[Observer]]:
    """Return the top-level classes and functions that may look into an object's home, with where they do."""
    found: dict[Definition, list[Observer]] = {}
    for word, hint in _HINTS.items():
        for module in program.search(word, hint=hint):
            for node in [] if module.syntax_error else module.occurrences(word):
                if looks := list(_looks(program, module, node, word)):
                    for definition in _definitions_that_reach(module, node):
                        found.setdefault(definition, []).extend(looks)
    return found


def _looks(program: Program, module: Module, node: ast.AST, word: str) -> Iterator[Observer]:
    """Yield what the function around a word does with the home that the word leads to."""
    function = module.function_of(node)
    if function is None:
        return
    if word == "__globals__":
        yield Observer(Place(module, node), Look.OWN_NAMES, Thing.MODULE, key_pattern(module, node))
    else:
        yield from looks_into_fetched(program, module, function)


def looks_into_fetched(program: Program, module: Module, code: ast.AST) -> Iterator[Observer]:
    """Yield what looks inside the modules that a piece of code fetches by their names or their objects."""
    homes = [(Place(module, inner), Thing.MODULE) for inner in walk(code) if _fetches_module(inner)]
    return observers(program, homes)


def _fetches_module(node: ast.AST) -> bool:
    match node:
        case (
            ast.Subscript(value=source, ctx=ast.Load())
            | ast.Call(func=ast.Attribute(value=source, attr="get"))
            | ast.Call(func=source)
        ):
            return last_name(source) in _FETCHERS
    return False


def _definitions_that_reach(module: Module, node: ast.AST) -> list[Definition]:
    """Return the top-level definition around a node, and those of the same file that use it."""
    found = _outermost(module, node)
    return [
        *found,
        *(user for owner in found for read in module.reads(owner.name) for user in _outermost(module, read)),
    ]


def _outermost(module: Module, node: ast.AST) -> list[Definition]:
    return [outer for outer in module.ancestors(node) if isinstance(outer, Definition)][-1:]
