"""The imports that open a file, laid out as import sorters lay them out."""

from bisect import bisect_right

from sweeper_analyzers.rewriting.source import Source

_IMPORTS = ("import ", "from ")
_DEFINITIONS = ("def ", "async def ", "class ", "@")


def space_like(before: Source, after: Source) -> Source:
    """Return an edited file with the usual blank lines below its imports, if it had them before the edit.

    That is two above a function or class, and one above anything else.
    """
    old, new = _gap_below_imports(before), _gap_below_imports(after)
    if old is None or new is None or len(old[0]) != old[1] or len(new[0]) == new[1]:
        return after
    blanks, usual = new
    return after.edited([after.replace_lines(blanks.start, blanks.stop - 1, [""] * usual)])


def _gap_below_imports(source: Source) -> tuple[range, int] | None:
    """Return the blank lines between the opening imports and the code, and how many are usual there."""
    starts, ends, lines = source.layout.starts, source.layout.ends, source.lines
    last = 0
    for start, end in zip(starts, ends, strict=True):
        if lines[start - 1].startswith(_IMPORTS):
            last = end
        elif last or start != starts[0]:
            break
    following = bisect_right(starts, last)
    if not last or following == len(starts) or ";" in lines[last - 1]:
        return None
    stop = last + 1
    while not lines[stop - 1].strip():
        stop += 1
    return range(last + 1, stop), 2 if lines[starts[following] - 1].startswith(_DEFINITIONS) else 1
