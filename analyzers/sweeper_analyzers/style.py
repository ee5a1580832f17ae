"""What a project's own formatter, import sorter and type checker ask of new code."""

import re
from collections.abc import Iterable

from msgspec import Struct

Setting = tuple[str, str]

_HINTS = (
    "length",
    "strict",
    "_defs",
    "ANN",
    "PLC2701",
    "force",
    "party",
    "ruff",
    "black",
    "pylint",
    "disable",
)
_SETTINGS = {
    "line-length": r"(?:^[ \t]*|--)line[-_]length\W{1,4}(\d{2,3})\b",
    "max-line-length": r"^[ \t]*max[-_]line[-_]length[ \t]*=[ \t]*(\d{2,3})\b",
    "formatter": r"(^\[tool\.(?:ruff|black)\b|\bid: *black\b|\bruff[- ]format\b|\bblack (?:\.|--))",
    "pylint": r"^\[(tool\.pylint|MESSAGES CONTROL)\b",
    "typed": r"(^strict[ \t]*=[ \t]*(?i:true)|\bmypy\b.*--strict(?!-)|^disallow_(?:untyped|incomplete)_defs"
    r"""[ \t]*=[ \t]*(?i:true)|["']ANN["'])""",
    "strict-pyright": r"(typeCheckingMode\W+strict)",
    "private-to-module": r"(\bPLC2701\b)",
    "single-line": r"^[ \t]*force[-_]single[-_]line[ \t]*=[ \t]*((?i:true))",
    "by-module": r"^[ \t]*force[-_]sort[-_]within[-_]sections[ \t]*=[ \t]*((?i:true))",
    "first-party": r"^[ \t]*known[-_]first[-_]party[ \t]*=[ \t]*(\[[^\]]*|.*)",
}
_UNUSED_IMPORT_MARKS = {
    "strict-pyright": "# pyright: ignore[reportUnusedImport]",
    "pylint": "# pylint: disable=unused-import",
}
_FORMATTERS_DEFAULT = "88"


class Style(Struct, frozen=True):
    line_length: int = 0
    """0 if no setting gives it."""
    has_formatter: bool = False
    """Black or ruff lays the code out."""
    first_party: tuple[str, ...] = ()
    """The top-level names of the project's own modules."""
    one_import_a_line: bool = False
    sorts_by_module: bool = False
    """`import a` and `from b import c` are sorted together."""
    needs_return_types: bool = False
    needs_parameter_types: bool = False
    private_to_module: bool = False
    """A checker objects when any other module imports a private name."""
    unused_import_mark: str = "# noqa: F401"


def read_settings(text: str) -> tuple[Setting, ...]:
    """Return what a configuration file, or a script that runs a checker, says about style."""
    if not any(hint in text for hint in _HINTS):
        return ()
    matches = {key: re.search(pattern, text, re.MULTILINE) for key, pattern in _SETTINGS.items()}
    return tuple((key, match[1]) for key, match in matches.items() if match)


def style_of(settings: Iterable[Setting], own_modules: Iterable[str]) -> Style:
    """Return the style that some settings describe. Of two with one key, the later counts."""
    chosen = dict(settings)
    default = _FORMATTERS_DEFAULT if "formatter" in chosen else "0"
    marks = (mark for key, mark in _UNUSED_IMPORT_MARKS.items() if key in chosen)
    return Style(
        has_formatter="formatter" in chosen,
        unused_import_mark="  ".join([Style().unused_import_mark, *marks]),
        line_length=int(chosen.get("line-length") or chosen.get("max-line-length") or default),
        first_party=tuple(sorted({*own_modules, *re.findall(r"\w+", chosen.get("first-party", ""))})),
        one_import_a_line="single-line" in chosen,
        sorts_by_module="by-module" in chosen,
        needs_return_types="typed" in chosen,
        needs_parameter_types="typed" in chosen or "strict-pyright" in chosen,
        private_to_module="private-to-module" in chosen or "strict-pyright" in chosen,
    )
