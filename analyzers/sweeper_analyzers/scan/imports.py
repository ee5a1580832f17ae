"""Imports that their own file could do without."""

from sweeper_analyzers.facts import MODULE_INDEX, Definition, Form, Trait

_SPECIAL = Trait.CONDITIONAL | Trait.GUARDED | Trait.REASSIGNED | Trait.EXCUSED | Trait.SHARES_LINE


def find_unused(definitions: list[Definition]) -> tuple[int, ...]:
    used = {index for definition in definitions for index in definition.uses}
    return tuple(i for i, each in enumerate(definitions) if each.form is Form.IMPORT and i not in used)


def find_repeated(definitions: list[Definition]) -> tuple[int, ...]:
    by_name: dict[str, list[int]] = {}
    for index, definition in enumerate(definitions):
        if definition.name == "*":
            # It may bind the name in between.
            return ()
        if definition.traits & Trait.REBOUND and definition.parent == MODULE_INDEX:
            by_name.setdefault(definition.name, []).append(index)
    repeated = []
    for indexes in by_name.values():
        bindings = [definitions[index] for index in indexes]
        is_plain = all(each.form is Form.IMPORT and not each.traits & _SPECIAL for each in bindings)
        on_own_lines = len({each.start_line for each in bindings}) == len(bindings)
        if is_plain and on_own_lines and len({each.target for each in bindings}) == 1:
            repeated += indexes[1:]
    return tuple(sorted(repeated))
