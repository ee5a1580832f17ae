"""Rewrites the reference in docs/configuration.md from the settings models and their docstrings."""

import ast
import json
from collections.abc import Iterator
from inspect import cleandoc, getsource
from itertools import pairwise
from pathlib import Path
from typing import get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from sweeper.config.mistakes import table_in
from sweeper.config.settings import TRUSTED_ONLY, Settings

PAGE = Path(__file__).parent.parent / "docs" / "configuration.md"
MARKER = "<!-- The rest is written by scripts/settings_reference.py. -->\n"


def fresh_page() -> str:
    prose = PAGE.read_text("utf-8").partition(MARKER)[0]
    return prose + MARKER + "".join(f"{line}\n" for line in _tables(Settings, "", {}))


def _tables(parent: type[BaseModel], prefix: str, seen: dict[type[BaseModel], str]) -> Iterator[str]:
    for name, field in parent.model_fields.items():
        if not (model := table_in(field.annotation)):
            continue
        origin = get_origin(field.annotation)
        path = prefix + name + (".NAME" if origin is dict else "")
        heading = f"`[[{path}]]`" if origin is tuple else f"`[{path}]`"
        about = [
            _docstrings(parent).get(name) or cleandoc(model.__doc__ or ""),
            f"It has the settings of {seen[model]}." if model in seen else "",
            "Trusted files only." if path.split(".")[0] in TRUSTED_ONLY else "",
        ]
        yield from ("", f"### {heading}")
        if any(about):
            yield from ("", _one_line(" ".join(about)))
        if seen.setdefault(model, heading) == heading:
            yield from ("", "| Setting | Default | Meaning |", "|---|---|---|")
            for key, setting in model.model_fields.items():
                if not table_in(setting.annotation):
                    meaning = _one_line(_docstrings(model).get(key, "")).replace("|", "\\|")
                    yield f"| `{key}` | {_default(setting)} | {meaning} |"
            yield from _tables(model, f"{path}.", seen)


def _docstrings(model: type[BaseModel]) -> dict[str, str]:
    """By field. pydantic can collect them too, but would then read the sources at every start."""
    [definition] = ast.parse(getsource(model)).body
    assert isinstance(definition, ast.ClassDef)
    return {
        ast.unparse(field.target): ast.literal_eval(below.value)
        for field, below in pairwise(definition.body)
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr)
    }


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    return "" if value is None else f"`{json.dumps(value)}`"


def _one_line(text: str) -> str:
    return " ".join(text.split())


if __name__ == "__main__":
    PAGE.write_text(fresh_page(), "utf-8")
