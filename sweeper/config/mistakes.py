"""Turns a failed validation into one line: the setting, what is wrong, and the nearest right name."""

import difflib
from collections.abc import Iterator
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError

# pydantic speaks of Python's types, and the user wrote TOML.
_EXPECTED = {
    "tuple_type": "should be a list, written [...] or as [[repeated tables]]",
    "model_type": "should be a table",
    "string_type": "should be text in quotes",
    "bool_parsing": "should be true or false",
    "int_parsing": "should be a whole number, such as 500_000",
    "missing": "is missing",
}


def table_in(annotation: Any) -> type[BaseModel] | None:
    """The model in a field's type, such as Seat in `tuple[Seat, ...]`."""
    inner = (annotation, *get_args(annotation))
    return next((shape for shape in inner if isinstance(shape, type) and issubclass(shape, BaseModel)), None)


def _names(
    model: type[BaseModel], near: tuple[str, ...], table: tuple[str, ...] = ()
) -> Iterator[tuple[str, ...]]:
    """Yield the key path of every setting. In a table of user-named keys, the key comes from `near`."""
    for name, field in model.model_fields.items():
        yield (*table, name)
        if inner := table_in(field.annotation):
            # The keys of a mapping are the user's to choose, so theirs is taken as it stands.
            key = near[len(table) + 1 :][:1] if get_origin(field.annotation) is dict else ()
            yield from _names(inner, near, (*table, name, *key))


def _hint(model: type[BaseModel], wrong: tuple[str, ...]) -> str:
    """Suggest the setting nearest to an unknown one, or list the settings of its table."""
    names = list(_names(model, wrong))
    siblings = [name for name in names if name[:-1] == wrong[:-1]]
    word = wrong[-1].lower().replace("-", "_")
    misplaced = [name for name in names if name[-1] == word]
    for pool, cutoff in ((siblings, 0.8), (misplaced, 1), (siblings, 0.6), (names, 0.8)):
        if close := difflib.get_close_matches(word, [name[-1] for name in pool], 1, cutoff):
            nearest = next(name for name in pool if name[-1] == close[0])
            return f"did you mean `{'.'.join(nearest)}`?"
    return f"the settings there are {', '.join(name[-1] for name in siblings)}."


def explain(error: ValidationError, model: type[BaseModel]) -> str:
    """Describe the first mistake. Values are left out, as one may be a key pasted in the wrong place."""
    # A mistyped name also makes the right one missing, and is the better clue.
    mistake = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    name = tuple(part for part in mistake["loc"] if isinstance(part, str) and part != "[key]")
    setting = f"`{'.'.join(name)}`" + "".join(
        f" (entry {part + 1})" for part in mistake["loc"] if isinstance(part, int)
    )
    if mistake["type"] == "extra_forbidden":
        return f"unknown setting {setting}; {_hint(model, name)}"
    if mistake["type"] == "value_error":
        return f"{setting}: {mistake['msg'].removeprefix('Value error, ')}"
    return f"{setting} {_EXPECTED.get(mistake['type'], mistake['msg'].removeprefix('Input '))}."
