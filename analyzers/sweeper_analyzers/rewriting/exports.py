"""Takes names out of `__all__`."""

from collections.abc import Collection

import libcst as cst

from sweeper_analyzers.candidates import Declined
from sweeper_analyzers.rewriting.source import Excerpt, Source, TextEdit
from sweeper_analyzers.scan.syntax import descendants, string_value


def without_exports(source: Source, names: Collection[str]) -> Source:
    """Return the source with these names removed from `__all__`, keeping the layout of the other entries."""
    for name in sorted(set(names).intersection(source.facts.exports or ())):
        source = source.edited(_export_removal(source, name))
    return source


def _export_removal(source: Source, name: str) -> list[TextEdit]:
    for index in source.facts.find("__all__"):
        definition = source.facts.definitions[index]
        excerpt = Excerpt(source, definition.start_line, definition.end_line)
        for node in descendants(excerpt.walk.tree):
            if isinstance(node, cst.List | cst.Tuple):
                names = [string_value(element.value) for element in node.elements]
                if name in names:
                    return _entry_removal(excerpt, node, names.index(name))
    raise Declined(f"{name} is not in a plain list in the __all__ of {source.path}")


def _entry_removal(excerpt: Excerpt, entries: cst.List | cst.Tuple, position: int) -> list[TextEdit]:
    """Return the edits that remove an entry: its line if it has one to itself, or else it and one comma."""
    source, is_tuple = excerpt.source, isinstance(entries, cst.Tuple)
    spans = [excerpt.replace(element.value, "") for element in entries.elements]
    if len(spans) == 1:
        return [excerpt.replace(entries, "[]" if not is_tuple else "" if entries.lpar else "()")]
    value, is_last = entries.elements[position].value, position == len(spans) - 1
    line = excerpt.first_line_of(value)
    if source.lines[line - 1].partition("#")[0].strip().removesuffix(",") == excerpt.code(value):
        edit, takes_last_comma = source.replace_lines(line, line), False
    else:
        start = spans[position - 1].end if is_last else spans[position].start
        end = spans[position].end if is_last else spans[position + 1].start
        if "#" in source.text.text[start:end]:
            raise Declined(f"a comment inside the __all__ of {source.path} would be lost")
        edit, takes_last_comma = TextEdit(start, end), is_last
    has_comma = isinstance(entries.elements[-1].comma, cst.Comma) or (is_last and not takes_last_comma)
    if is_tuple and len(spans) == 2 and not has_comma:
        remaining = spans[1 - position]
        return [edit, TextEdit(remaining.end, remaining.end, ",")]
    return [edit]
