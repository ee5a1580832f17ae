"""Rule 8 within a patched file: lines that have nothing to do with the proposal keep their bytes."""

from collections.abc import Iterator, Sequence

from sweeper_analyzers.candidates import Site
from sweeper_analyzers.facts import MODULE_INDEX, DefKind, Flags, is_private
from sweeper_analyzers.mentions import IDENTIFIER
from sweeper_analyzers.rewriting.sections import orphaned_headings
from sweeper_analyzers.rewriting.source import Source


def first_unrelated_change(before: Source, after: Source, sites: Sequence[Site]) -> str:
    """Names the first unrelated line that a patch changes or drops. Empty if there is none."""
    if not before.exists:
        return ""
    if after.exists and before.text.encoding != after.text.encoding:
        return f"the encoding of {before.path} changed"
    if not _line_ends(after) <= (_line_ends(before) or {"\n"}):
        return f"the line ends of {before.path} changed"
    related = _related_lines(before, sites)
    # Looking for the users of the sites is the costly part, and few patches change any.
    if not _first_lost(before, after, related):
        return ""
    related = _related_lines(before, [*sites, *_orphans(before, after)])
    related.update(orphaned_headings(before, related), _lines_of_users(before, sites))
    if not after.exists:
        related.update(_prose_lines(before))
    if number := _first_lost(before, after, related):
        return f"line {number} of {before.path} has nothing to do with the proposal, and was changed"
    return ""


def _orphans(before: Source, after: Source) -> Iterator[Site]:
    """Yield the top-level definitions that the file used, and lost together with their users."""
    definitions = before.facts.definitions
    used = {index for definition in definitions for index in definition.uses}
    for index, definition in enumerate(definitions[1:], 1):
        is_lost = definition.parent == MODULE_INDEX and not after.facts.find(definition.name)
        is_own = is_private(definition.name) and index in used
        if is_lost and (is_own or (not after.exists and definition.kind is DefKind.VARIABLE)):
            yield Site(before.path, definition.start_line, definition.end_line, definition.name)


def _prose_lines(source: Source) -> Iterator[int]:
    """Yield the lines of a file's docstring, and of the comments that stand alone."""
    layout = source.layout
    yield from (line for line in layout.comments if source.lines[line - 1].lstrip().startswith("#"))
    if source.facts.definitions[MODULE_INDEX].flags & Flags.DOCSTRING:
        yield from range(layout.starts[0], layout.ends[0] + 1)


def _first_lost(before: Source, after: Source, related: set[int]) -> int:
    """Return the number of the first unrelated line that the patch changed or removed, or 0."""
    remaining = iter(after.raw_lines)
    for number, line in enumerate(before.raw_lines, 1):
        if number in related or not line.strip():
            continue
        # A last line gains its line end when something is added below it.
        if not (
            line in remaining
            if line[-1] in "\r\n"
            else any(later.rstrip("\r\n") == line for later in remaining)
        ):
            return number
    return 0


def _line_ends(source: Source) -> set[str]:
    text = source.text.text
    pairs = text.count("\r\n")
    return {end for end in "\r\n" if text.count(end) > pairs} | ({"\r\n"} if pairs else set())


def _related_lines(source: Source, sites: Sequence[Site]) -> set[int]:
    """The sites, the imports, and what is attached to them."""
    related = {
        n for site in sites if site.path == source.path for n in range(site.start_line, site.end_line + 1)
    }
    for definition in source.facts.definitions:
        if definition.kind is DefKind.IMPORT:
            related.update(range(definition.start_line, definition.end_line + 1))
    attached = set(related)
    # A class may gain a base to inherit a site from, and a base that gains a method loses its `pass`.
    holders = {site.symbol.rpartition(".")[0] for site in sites if site.path == source.path}
    for index, definition in enumerate(source.facts.definitions):
        if definition.kind is DefKind.CLASS:
            if source.facts.symbol(index) in holders:
                related.add(definition.start_line)
            if source.lines[definition.end_line - 1].strip() == "pass":
                related.add(definition.end_line)
    layout = source.layout
    for index in reversed(range(len(layout.starts))):
        start, end = layout.starts[index], layout.ends[index]
        opens_related = (
            index + 1 < len(layout.starts)
            and layout.starts[index + 1] in attached
            and source.lines[start - 1].lstrip().startswith(("if ", "elif ", "else:"))
        )
        if opens_related or (
            start - 1 in attached and source.lines[start - 1].lstrip(" \tr")[:1] in ("'", '"')
        ):
            attached.update(range(start, end + 1))
    own_line = [number for number in layout.comments if source.lines[number - 1].lstrip().startswith("#")]
    for number in own_line:
        above = next((line for line in range(number - 1, 0, -1) if source.lines[line - 1].strip()), 0)
        if above in attached and source.indent(number):
            attached.add(number)
    for number in reversed(own_line):
        if number + 1 in attached:
            attached.add(number)
    return related | attached


def _lines_of_users(source: Source, sites: Sequence[Site]) -> Iterator[int]:
    """Yield the lines of each statement or comment that names a site."""
    names = {site.symbol.rpartition(".")[2] for site in sites}
    layout = source.layout
    comments = ((line, line) for line in layout.comments)
    for start, end in (*zip(layout.starts, layout.ends, strict=True), *comments):
        if not names.isdisjoint(IDENTIFIER.findall("\n".join(source.lines[start - 1 : end]))):
            yield from range(start, end + 1)
