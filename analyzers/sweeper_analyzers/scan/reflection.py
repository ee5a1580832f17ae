"""Finds where a file uses one of the names in reflection.toml."""

from bisect import bisect_right
from collections.abc import Iterator

from sweeper_analyzers.facts import BUILTINS, DefKind, Reflection, import_root
from sweeper_analyzers.knowledge import aspects_of, may_reflect
from sweeper_analyzers.scan.model import Occurrence
from sweeper_analyzers.scan.statements import Walk


def find_reflections(walk: Walk) -> tuple[Reflection, ...]:
    """Return the uses of names that can inspect code or frames at run time."""
    imports = [builder.definition for builder in walk.builders if builder.definition.kind is DefKind.IMPORT]
    tracked = {token for token in set(walk.tokens) if token[0] not in "'#<" and may_reflect(token)}
    tracked.update(imported.name for imported in imports if may_reflect(imported.target))
    starred = [imported.target[:-1] for imported in imports if imported.name == "*"]
    found = set()
    for position in [position for position, token in enumerate(walk.tokens) if token in tracked]:
        use = walk.occurrences[bisect_right(walk.occurrences, position, key=lambda use: use.token) - 1]
        line = walk.layout.starts[bisect_right(walk.line_tokens, position) - 1]
        is_on_self = position == use.token + 1 and bool(use.binder and use.binder.self_name == use.node.value)
        for name in _resolved_names(walk, position, use, starred):
            found.add(Reflection(line, name, use.owner, is_on_self))
    return tuple(sorted(found))


def _resolved_names(walk: Walk, position: int, use: Occurrence, starred: list[str]) -> Iterator[str]:
    """Yield what the token at a position may stand for. `use` is the last variable at or before it."""
    token, depth = walk.tokens[position], position - use.token
    if depth == 0 and use.access and not token.endswith("__"):
        return
    indexes = use.binder.bound[use.node.value] if use.binder and depth <= len(use.attributes) else ()
    bindings = (walk.builders[index].definition for index in indexes)
    if roots := [import_root(binding) for binding in bindings if binding.kind is DefKind.IMPORT]:
        # The link stage follows these further, as another module may have imported the name.
        yield from (".".join((root, *use.attributes[: depth or None])) for root in roots)
    elif depth:
        yield from filter(aspects_of, [token])
    elif use.binder is None:
        has_no_arguments = use.starts_callee and walk.tokens[position + 1] == "<end"
        call = "()" if has_no_arguments and aspects_of(f"builtins.{token}()") else ""
        yield f"builtins.{token}{call}" if token in BUILTINS else f".{token}"
        yield from (module + token for module in starred)
    elif (use.starts_callee and not use.attributes) or token.endswith("__"):
        yield f".{token}"
