"""Code and its diff as rows: a statement each, on one line, with comments and docstrings set apart."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import pairwise

from sweeper.jury.listing.edits import LineEdits
from sweeper.jury.workspace import indent_of
from sweeper.masking import mask_file

KEPT, REMOVED, ADDED = " ", "-", "+"

_LEXEME = re.compile(
    r'''(?s)"""(?:\\.|.)*?(?:"""|\Z)|\'\'\'(?:\\.|.)*?(?:\'\'\'|\Z)'''
    r"""|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|#[^\n]*|\\\n|[^"'#\\\n()\[\]{}]+|."""
)
_DOCSTRING = re.compile(r"""(?i)\s*[ru]?("{3}|'{3})""")
_DEFINITION = re.compile(r"@|(async )?def |class ")
_SAYS_NOTHING = re.compile(r"#\s*(type:|noqa|pragma|pylint|fmt:|\W*$)")


@dataclass(frozen=True)
class Row:
    mark: str
    indent: int
    text: str
    is_prose: bool = False


def take_rows(lines: Sequence[str], first: int, last: int, edits: LineEdits) -> tuple[list[Row], list[Row]]:
    """Return some lines with their edits, and any new definition beside them.

    The edits are taken out of `edits`.

    Whole statements are compared afresh, as a diff may keep the last bracket of one that it replaces.
    With no lines, it takes what is added there.
    """

    def added(line: int) -> list[str]:
        return (
            mask_file("added.py", "\n".join(edits.added.pop(line))).split("\n") if line in edits.added else []
        )

    edited = added(last) if last < first else []
    for number in range(first, last + 1):
        edited += [lines[number - 1]] * (number not in edits.removed) + added(number)
        edits.removed.discard(number)
    old = _statements(lines[first - 1 : last])
    new, beside = _without_new_definitions(_statements(edited), old)
    rows: list[Row] = []
    for step, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if step == "equal":
            rows += old[start:end]
        else:
            rows += [replace(row, mark=REMOVED) for row in old[start:end]]
            rows += [replace(row, mark=ADDED) for row in new[new_start:new_end]]
    return rows, beside


def _without_new_definitions(new: list[Row], old: list[Row]) -> tuple[list[Row], list[Row]]:
    margin = old[0].indent if old else 0
    for index, (above, row) in enumerate(pairwise(new), 1):
        follows_code = not above.is_prose and not above.text.startswith("@")
        if follows_code and row.indent <= margin and _DEFINITION.match(row.text) and row not in old:
            return new[:index], [replace(later, mark=ADDED) for later in new[index:]]
    return new, []


def _statements(lines: Sequence[str]) -> list[Row]:
    """Group lines into statements.

    No parser is used, as they may start or end anywhere, and masking may have broken them.
    """
    rows: list[Row] = []
    code, comments, brackets = "", list[str](), 0
    for lexeme in [*_LEXEME.findall("\n".join(lines)), None]:
        if lexeme is None or (lexeme == "\n" and not brackets):
            indent = indent_of(code.expandtabs(4))
            rows += [Row(KEPT, indent, comment, is_prose=True) for comment in comments]
            if code.strip():
                rows.append(Row(KEPT, indent, _unwrapped(code), bool(_DOCSTRING.match(code))))
            code, comments = "", []
        elif lexeme.startswith("#"):
            comment = f"# (of the next line) {lexeme[1:].strip()}" if code.strip() else lexeme.strip()
            comments += [] if _SAYS_NOTHING.match(lexeme) else [comment]
        else:
            brackets = max(0, brackets + (lexeme in "([{") - (lexeme in ")]}"))
            code += "\n" if lexeme == "\\\n" else lexeme
    return rows


def _unwrapped(code: str) -> str:
    """Put a statement on one line, less the comma that a formatter adds. That of `(x,)` stays."""
    code = "\n".join(filter(None, map(str.strip, code.split("\n"))))
    code = re.sub(r"(?<!\w)(\([^,()]*,)\n\)", r"\1)", code)
    return re.sub(r"(?<=[(\[{])\n|,?\n(?=[)\]}])", "", code).replace("\n", " ")
