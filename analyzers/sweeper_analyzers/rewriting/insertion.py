"""Adds definitions to a file, laid out as the file lays out its own."""

from collections.abc import Sequence
from functools import lru_cache

from sweeper_analyzers.facts import MODULE_INDEX, Definition, DefKind
from sweeper_analyzers.rewriting.source import Source, TextEdit
from sweeper_analyzers.scan.layout import read_layout
from sweeper_analyzers.style import Style

_USUAL_WIDTHS = (79, 88, 100, 120)
_TRIPLE = ('"""', "'''")


@lru_cache(maxsize=8)
def line_width(source: Source, style: Style) -> int:
    """The project's limit, or else the usual one that nearly all of a long file's lines keep to."""
    if style.line_length:
        return style.line_length
    widths = sorted(map(len, source.lines))
    longest = widths[-1 - len(widths) // 50] if len(widths) > 100 else 88
    return next((width for width in _USUAL_WIDTHS if longest <= width), _USUAL_WIDTHS[-1])


def indent_unit(source: Source) -> str:
    """Return one level of the file's indentation, or four spaces if it shows none."""
    for definition in source.facts.definitions[1:]:
        if definition.parent == MODULE_INDEX and definition.kind in (DefKind.FUNCTION, DefKind.CLASS):
            if source.indent(definition.start_line):
                continue
            layout = read_layout("\n".join(source.lines[definition.start_line - 1 : definition.end_line]))
            indents = (source.indent(definition.start_line + line - 1) for line in layout.starts)
            if unit := next(filter(None, indents), ""):
                return unit
    return "    "


def bracketed(
    source: Source, style: Style, indent: str, head: str, items: Sequence[str], tail: str = ""
) -> list[str]:
    """`head(items)tail` on one line if it fits, and otherwise broken as formatters break it."""
    width, joined = line_width(source, style), ", ".join(items)
    if len((line := f"{indent}{head}({joined}){tail}").expandtabs(4)) <= width or not items:
        return [line]
    inner = indent + indent_unit(source)
    fits = len(f"{inner}{joined}".expandtabs(4)) <= width
    middle = [inner + joined] if fits else [f"{inner}{item}," for item in items]
    return [f"{indent}{head}(", *middle, f"{indent}){tail}"]


def overwrite(source: Source, first: int, last: int, lines: Sequence[str]) -> TextEdit:
    """Replace whole lines, but for the last one's line end, which it may not have."""
    return TextEdit(source.offset(first), source.offset(last, len(source.lines[last - 1])), "\n".join(lines))


def outermost(source: Source, definition: Definition) -> Definition:
    while definition.parent != MODULE_INDEX:
        definition = source.facts.definitions[definition.parent]
    return definition


def insert_above(source: Source, line: int, lines: Sequence[str], gap: int = 2) -> TextEdit:
    """Put a top-level statement before the one at a line, and before the comments that belong to that one."""
    top = line
    while top > 1 and source.lines[top - 2].startswith("#"):
        top -= 1
    above = "".join(source.lines[top - 1 : line - 1])
    is_in_string = top < line and any(quotes in above for quotes in _TRIPLE)
    top = line if top == 1 or is_in_string else top
    blanks = [""] * gap
    lead = blanks if top > 1 and source.lines[top - 2].strip() else []
    return source.replace_lines(top, top - 1, [*lead, *lines, *blanks])


def insert_below(source: Source, line: int, indent: str, lines: Sequence[str]) -> TextEdit:
    """Put a definition after the statement that ends at a line, and after the comments left inside that."""
    while line < len(source.lines) and source.lines[line].lstrip().startswith("#"):
        if len(source.indent(line + 1)) <= len(indent):
            break
        line += 1
    end = source.offset(line, len(source.lines[line - 1]))
    return TextEdit(end, end, "\n" * (2 if indent else 3) + "\n".join(lines))
