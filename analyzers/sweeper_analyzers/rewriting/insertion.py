"""Adds definitions and imports to a file, laid out as the file lays out its own."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from sweeper_analyzers.candidates import Declined
from sweeper_analyzers.facts import MODULE_INDEX, Definition, DefKind, Flags
from sweeper_analyzers.link.import_graph import opening_imports
from sweeper_analyzers.link.modules import STANDARD_LIBRARY
from sweeper_analyzers.rewriting.source import Source, TextEdit
from sweeper_analyzers.scan.layout import read_layout

_USUAL_WIDTHS = (79, 88, 100, 120)
_TRIPLE = ('"""', "'''")


@lru_cache(maxsize=8)
def line_width(source: Source) -> int:
    """The usual limit that nearly all of a file's lines keep to. A short file says too little."""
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


def bracketed(source: Source, indent: str, head: str, items: Sequence[str], tail: str = "") -> list[str]:
    """`head(items)tail` on one line if it fits, and otherwise broken as formatters break it."""
    width, joined = line_width(source), ", ".join(items)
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


def add_imports(source: Source, wanted: Sequence[tuple[str, str]]) -> Iterator[TextEdit]:
    """Return edits that add imports, given as a module and a name from it, or "" for the module itself."""
    by_module: dict[str, list[str]] = {}
    for module, name in sorted(set(wanted)):
        by_module.setdefault(module, []).append(name)
    header = opening_imports(source.facts)
    statements: dict[int, list[str]] = {}
    for module, names in sorted(by_module.items(), key=lambda pair: not _is_standard(pair[0])):
        if names != [""] and (edit := _joining(source, header, module, names)):
            yield edit
            continue
        fitting = [other for other in header if _is_standard(other.target) or not _is_standard(module)]
        previous = fitting[-1] if fitting else None
        line = previous.end_line if previous else _top(source)
        lines = statements.setdefault(line, [])
        starts_section = _is_standard(previous.target) != _is_standard(module) if previous else line > 0
        lines += [""] * (starts_section and not lines) + _import_lines(source, module, names)
    for line, lines in statements.items():
        following = [*source.lines[line : line + 2], "", ""]
        gap = 0 if header else 2 if following[0].strip() else 1 if following[1].strip() else 0
        yield source.replace_lines(line + 1, line, lines + [""] * gap)


def _import_lines(source: Source, module: str, names: list[str]) -> list[str]:
    if names == [""]:
        return [f"import {module}"]
    line = f"from {module} import {', '.join(names)}"
    unit = indent_unit(source)
    wrapped = [f"from {module} import (", *(f"{unit}{name}," for name in names), ")"]
    return [line] if len(line) <= line_width(source) else wrapped


def _joining(source: Source, header: list[Definition], module: str, names: list[str]) -> TextEdit | None:
    """Add names to a statement that imports from the same module, unless a comment is in the way."""
    prefix = module if module.endswith(".") else f"{module}."
    plain = (other for other in header if not other.flags & (Flags.WHOLE_MODULE | Flags.ALIASED))
    own = [other for other in plain if other.target == prefix + other.name]
    if not own:
        return None
    first, last = own[-1].start_line, own[-1].end_line
    present = [imported for imported in header if imported.start_line == first]
    text = source.lines[first - 1 : last]
    if any(entry not in own or entry.name == "*" for entry in present) or any("#" in line for line in text):
        return None
    merged = [entry.name for entry in present]
    for name in names:
        later = (at for at, entry in enumerate(merged) if name_order(entry) > name_order(name))
        merged.insert(next(later, len(merged)), name)
    if last - first == len(present) + 1:
        lines = [text[0], *(f"{source.indent(first + 1)}{name}," for name in merged), text[-1]]
    elif first == last:
        lines = _import_lines(source, module, merged)
    else:
        return None
    return overwrite(source, first, last, lines)


def name_order(name: str) -> tuple[int, str]:
    return 0 if name.isupper() else 1 if name[0].isupper() else 2, name.lower()


def _is_standard(target: str) -> bool:
    return target.partition(".")[0] in STANDARD_LIBRARY


def _top(source: Source) -> int:
    """The last line of the docstring or of the opening comments. 0 if the file has neither."""
    layout = source.layout
    if not layout.starts:
        raise Declined(f"{source.path} has no code")
    if source.lines[layout.starts[0] - 1].lstrip("rRuU").startswith(("'", '"')):
        return layout.ends[0]
    comments = 0
    while comments + 1 in layout.comments and comments + 1 < layout.starts[0]:
        comments += 1
    return comments
