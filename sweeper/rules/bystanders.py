"""Rule 8 within a patched file: lines that have nothing to do with the proposal keep their bytes."""

from collections.abc import Sequence

from sweeper_analyzers.candidates import Site
from sweeper_analyzers.facts import Form
from sweeper_analyzers.mentions import IDENTIFIER
from sweeper_analyzers.rewriting.source import Source


def disturbed_line(before: Source, after: Source, sites: Sequence[Site]) -> str:
    """Names the first unrelated line that a patch changes or drops. Empty if there is none."""
    if before.encoding != after.encoding:
        return f"the encoding of {before.path} changed"
    if not _line_ends(after) <= (_line_ends(before) or {"\n"}):
        return f"the line ends of {before.path} changed"
    related = _related_lines(before, sites)
    remaining = iter(after.raw_lines)
    for number, line in enumerate(before.raw_lines, 1):
        if number in related or not line.strip():
            continue
        # A last line gains its line end when something is added below it.
        if not (
            line in remaining
            if line[-1] in "\r\n"
            else any(each.rstrip("\r\n") == line for each in remaining)
        ):
            return f"line {number} of {before.path} has nothing to do with the proposal, and was changed"
    return ""


def _line_ends(source: Source) -> set[str]:
    return {raw[len(line) :] for raw, line in zip(source.raw_lines, source.lines, strict=True)} - {""}


def _related_lines(source: Source, sites: Sequence[Site]) -> set[int]:
    """The sites, the imports, statements that name a site, and what is attached to any of those."""
    related = {
        n for site in sites if site.path == source.path for n in range(site.start_line, site.end_line + 1)
    }
    for definition in source.facts.definitions:
        if definition.form is Form.IMPORT:
            related.update(range(definition.start_line, definition.end_line + 1))
    attached = set(related)
    # A class may gain a base to inherit a site from, and a base that gains a method loses its `pass`.
    holders = {site.symbol.rpartition(".")[0] for site in sites if site.path == source.path}
    for index, definition in enumerate(source.facts.definitions):
        if definition.form is Form.CLASS:
            if source.facts.symbol(index) in holders:
                related.add(definition.start_line)
            if source.lines[definition.end_line - 1].strip() == "pass":
                related.add(definition.end_line)
    names = {site.symbol.rpartition(".")[2] for site in sites}
    layout = source.layout
    spans = list(zip(layout.starts, layout.ends, strict=True))
    for index in reversed(range(len(spans))):
        start, end = spans[index]
        text = "\n".join(source.lines[start - 1 : end])
        opens_related = (
            text.lstrip().startswith(("if ", "elif ", "else:"))
            and index + 1 < len(spans)
            and spans[index + 1][0] in attached
        )
        documents_related = start - 1 in attached and text.lstrip(" \tr")[0] in "'\""
        if opens_related or documents_related:
            attached.update(range(start, end + 1))
        elif not names.isdisjoint(IDENTIFIER.findall(text)):
            related.update(range(start, end + 1))
    own_line = [number for number in layout.comments if source.lines[number - 1].lstrip().startswith("#")]
    for number in own_line:
        if number - 1 in attached and source.indent(number):
            attached.add(number)
    for number in reversed(own_line):
        if number + 1 in attached:
            attached.add(number)
    return related | attached
