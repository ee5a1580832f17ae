"""Imports that their own file could do without."""

from sweeper_analyzers.facts import MODULE_INDEX, Definition, DefKind, Flags

_SPECIAL = Flags.CONDITIONAL | Flags.IN_TRY_OR_WITH | Flags.REASSIGNED | Flags.NOQA | Flags.SHARES_LINE


def find_unused(definitions: list[Definition]) -> tuple[int, ...]:
    used = {index for definition in definitions for index in definition.uses}
    return tuple(i for i, found in enumerate(definitions) if found.kind is DefKind.IMPORT and i not in used)


def find_repeated(definitions: list[Definition]) -> tuple[int, ...]:
    """Return the indexes of top-level imports that repeat an earlier one."""
    by_name: dict[str, list[int]] = {}
    for index, definition in enumerate(definitions):
        if definition.name == "*":
            # It may bind the name in between.
            return ()
        if definition.flags & Flags.REBOUND and definition.parent == MODULE_INDEX:
            by_name.setdefault(definition.name, []).append(index)
    repeated = []
    for indexes in by_name.values():
        bindings = [definitions[index] for index in indexes]
        is_plain = all(found.kind is DefKind.IMPORT and not found.flags & _SPECIAL for found in bindings)
        on_own_lines = len({binding.start_line for binding in bindings}) == len(bindings)
        if is_plain and on_own_lines and len({binding.target for binding in bindings}) == 1:
            repeated += indexes[1:]
    return tuple(sorted(repeated))
