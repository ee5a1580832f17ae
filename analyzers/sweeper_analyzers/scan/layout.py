"""Where logical lines and comments lie.

libcst nodes carry no positions, and asking it for them costs three more parses. The walk meets logical
lines in source order, so it takes their positions from here instead.
"""

import re
from functools import lru_cache

from msgspec import Struct

# No possessive groups: Python before 3.11.5 matches them wrongly.
STRING = (
    r'''"""[^"\\]*(?:(?:\\.|"(?!""))[^"\\]*)*"""|"(?!"")[^"\\\n]*(?:\\.[^"\\\n]*)*"'''
    r"""|'''[^'\\]*(?:(?:\\.|'(?!''))[^'\\]*)*'''|'(?!'')[^'\\\n]*(?:\\.[^'\\\n]*)*'"""
)
_PLAIN_STRING = re.compile(STRING, re.DOTALL)
_TEXT = r"""[^\n#"'()\[\]{}\\]*"""
_FLAT = rf"""{_TEXT}(?:(?<![fFtTrR])(?:"[^"\\\n]+"|'[^'\\\n]+'){_TEXT})*"""
_UNEVENTFUL = re.compile(rf"{_FLAT}(?:[(\[]{_FLAT}[)\]]{_FLAT})*")
"""Code on one line, with plain strings and closed brackets, which changes nothing in the layout."""
_TEMPLATE_PREFIX = re.compile(r"(?<!\w)(?:[ft]r?|r[ft])$", re.IGNORECASE)
_TEMPLATE_LANDMARK = re.compile(r"""\\[^{}]|\{\{|[{"']""", re.DOTALL)
_FIELD_LANDMARK = re.compile(r"""[#"'()\[\]{}:]""")
_BRACE = re.compile(r"[{}]")
_DEFINITION = re.compile(r"\n(?=(?:    )?(?:async def|def|class) \w+\()")
_CODE = re.compile(r"[^#]")


class LineLayout(Struct, frozen=True):
    starts: list[int]
    ends: list[int]
    comments: dict[int, str]
    """By line, each with its #."""


# A codemod, its rescan and the diff check all ask about the same few texts.
@lru_cache(maxsize=8)
def read_layout(source: str) -> LineLayout:
    """Lay out source that has LF line ends, in chunks, as a patch leaves most of those as they were."""
    whole, above = LineLayout([], [], {}), 0
    try:
        for chunk in _DEFINITION.split(source):
            layout = _lay_out(chunk)
            whole.starts.extend([line + above for line in layout.starts])
            whole.ends.extend([line + above for line in layout.ends])
            whole.comments.update({line + above: text for line, text in layout.comments.items()})
            above += chunk.count("\n") + 1
    except SyntaxError:
        # What looked like a definition may be part of a string.
        return _lay_out(source)
    return whole


@lru_cache(maxsize=2000)
def _lay_out(source: str) -> LineLayout:
    """Return where each logical line starts and ends, and the comments by line."""
    source += "\n"
    layout = LineLayout([], [], {})
    skip = _UNEVENTFUL.match
    line = first_line = 1
    depth = position = line_start = 0
    while (match := skip(source, position)) and (at := match.end()) < len(source):
        mark, position = source[at], at + 1
        if mark == "\n":
            if not depth:
                text = source[line_start:at].lstrip(" \t\f\\\n")
                if _CODE.match(text):
                    layout.starts.append(first_line)
                    layout.ends.append(line)
                line_start, first_line = position, line + 1
            line += 1
        elif mark in "([{":
            depth += 1
        elif mark in ")]}":
            depth -= 1
        elif mark == "#":
            position = source.index("\n", at)
            layout.comments[line] = source[at:position]
        elif mark == "\\":
            position += 1
            line += 1
        else:
            position = _string_end(source, at)
            line += source.count("\n", at, position)
    if depth or line_start < len(source):
        raise SyntaxError("a bracket or a line is never closed")
    return layout


def _string_end(source: str, start: int) -> int:
    if source[start - 1] in "fFtTrR" and _TEMPLATE_PREFIX.search(source, max(0, start - 2), start):
        return _template_end(source, start)
    return _expect(_PLAIN_STRING.match(source, start)).end()


def _template_end(source: str, start: int) -> int:
    """The end of an f-string or t-string, whose fields may hold any code, the same quotes included."""
    quote = source[start] * (3 if source.startswith(source[start] * 3, start) else 1)
    position = start + len(quote)
    while True:
        match = _expect(_TEMPLATE_LANDMARK.search(source, position))
        if source.startswith(quote, match.start()):
            return match.start() + len(quote)
        position = _field_end(source, match.end()) if match[0] == "{" else match.end()


def _field_end(source: str, position: int) -> int:
    """Return the position just after the brace that closes an f-string field."""
    depth = 0
    in_format_spec = False
    while True:
        match = _expect((_BRACE if in_format_spec else _FIELD_LANDMARK).search(source, position))
        mark, position = match[0], match.end()
        if mark == "}" and not depth:
            return position
        if in_format_spec:
            position = _field_end(source, position)
        elif mark in "([{":
            depth += 1
        elif mark in ")]}":
            depth -= 1
        elif mark == ":":
            in_format_spec = not depth
        elif mark == "#":
            position = source.index("\n", position)
        else:
            position = _string_end(source, match.start())


def _expect(match: re.Match[str] | None) -> re.Match[str]:
    if match is None:
        raise SyntaxError("a string is never closed")
    return match
