"""Finds the definitions that a patch left as they were."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from msgspec import Struct
from rapidfuzz.distance import Indel

from sweeper_analyzers.facts import MODULE_INDEX, DefKind, FileFacts, Flags
from sweeper_analyzers.scan.layout import STRING, read_layout
from sweeper_analyzers.scan.syntax import unquote

_FAR_REACHING = re.compile(r"\b(global|nonlocal)\b|__future__|#\s*type:(?!\s*ignore)")
_GENERIC_CLASS = re.compile(r"class[\s\\]+\w+[\s\\]*\[")
_SPEAKS_FOR_FILE = re.compile(r"__(all|future)__")
_LONE_STRING = re.compile(rf"[ \t]*([rRuU]?(?:{STRING}))[ \t]*", re.DOTALL)


class Untouched(Struct, eq=False):
    """A statement of a module or class that defines something, and is the same text before and after."""

    definitions: range
    """Its own and those inside it, as indexes into the facts from before."""
    shift: int
    """How many lines it has moved down."""
    first_line: int
    last_line: int
    text: str
    doctests: list[str]


def find_untouched(before: str, facts: FileFacts, after: str) -> Iterator[Untouched]:
    """Yield the unchanged definitions in source order, and the unchanged members of changed classes."""
    old, new = before.split("\n"), after.split("\n")
    steps = Indel.opcodes(old, new).as_list()
    written = (line for tag, _, _, c, d in steps if tag != "equal" for line in new[c:d])
    if "\f" in after or any(map(_FAR_REACHING.search, written)):
        return
    runs = [(a + 1, b, c - a) for tag, a, b, c, _ in steps if tag == "equal"]
    run_ends = [last for _, last, _ in runs]
    definitions = facts.definitions
    starts = [definition.start_line for definition in definitions]
    logical_starts = set(read_layout(after).starts)
    # The type parameters of a class are in scope in its members.
    opens_classes = not (_GENERIC_CLASS.search(before) or _GENERIC_CLASS.search(after))
    # A type comment counts for the module, wherever it stands and whatever it names there.
    commented = {index for index in definitions[MODULE_INDEX].uses if definitions[index].parent}
    index = MODULE_INDEX + 1
    while index < len(definitions):
        head = definitions[index]
        inside = range(index, bisect_right(starts, head.end_line, index))
        index = index + 1 if head.kind is DefKind.CLASS and opens_classes else inside.stop
        if (at := bisect_left(run_ends, head.end_line)) == len(runs) or runs[at][0] > head.start_line:
            continue
        shift = runs[at][2]
        first, last = head.start_line + shift, head.end_line + shift
        text = "\n".join(new[first - 1 : last])
        is_plain = head.name != "*" and not head.flags & Flags.SHARES_LINE and first in logical_starts
        if is_plain and commented.isdisjoint(inside) and not _SPEAKS_FOR_FILE.search(text):
            doctests = list(_doctests(text))
            if all(doctests):
                index = inside.stop
                yield Untouched(inside, shift, first, last, text, doctests)


def _doctests(code: str) -> Iterator[str]:
    """The docstrings that hold one, which counts for the module. Empty for one in any other place."""
    if ">>>" in code:
        layout, lines = read_layout(code), code.split("\n")
        for start, end in zip(layout.starts, layout.ends, strict=True):
            if ">>>" in (statement := "\n".join(lines[start - 1 : end])):
                yield unquote(match[1])[1] if (match := _LONE_STRING.fullmatch(statement)) else ""
