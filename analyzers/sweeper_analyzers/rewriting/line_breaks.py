"""Joins the lines of new code as black and ruff would, once it has been dedented or made shorter."""

import ast
import re
from collections.abc import Iterator, Sequence

from sweeper_analyzers.rewriting.insertion import overwrite
from sweeper_analyzers.rewriting.source import Source
from sweeper_analyzers.style import Style

_STAYS_BROKEN = re.compile(r""",\n\s*[)\]}]|["']\n\s*\w{0,2}["']|:=|\byield\b""")
_OPENS_SPARE_BRACKETS = re.compile(r" *(?:if|elif|while|return|assert|\w.* [-+*/|&]?=) \(")


def rejoined(before: Source, after: Source, style: Style) -> Source:
    """Return an edited file in which no new statement is broken where the project's formatter joins it."""
    if not style.has_formatter or "fmt: off" in after.text.text:
        return after
    known = {tuple(before.lines[first - 1 : last]) for first, last in _broken_statements(before)}
    edits = []
    for first, last in _broken_statements(after):
        lines = after.lines[first - 1 : last]
        if tuple(lines) not in known and (joined := _statement(lines, style.line_length)) != lines:
            edits.append(overwrite(after, first, last, joined))
    return after.edited(edits)


def _broken_statements(source: Source) -> Iterator[tuple[int, int]]:
    """Yield the first and last line of each statement that has several lines, and no comment."""
    layout = source.layout
    for first, last in zip(layout.starts, layout.ends, strict=True):
        if first < last and layout.comments.keys().isdisjoint(range(first, last + 1)):
            yield first, last


def _statement(lines: list[str], width: int) -> list[str]:
    if any('"""' in line or "'''" in line or line.endswith("\\") for line in lines):
        return lines
    whole = lines
    is_wrapped = _OPENS_SPARE_BRACKETS.fullmatch(lines[0]) and _closing(lines, 0) == len(lines) - 1
    inner = _on_one_line(lines[1:-1]).lstrip()
    if is_wrapped and lines[-1].strip() in (")", "):") and _needs_no_brackets(inner):
        whole = [lines[0][:-1] + inner + lines[-1].strip()[1:]]
    joined = _on_one_line(whole)
    return [joined] if 0 < len(joined) <= width else _brackets(lines, width)


def _needs_no_brackets(code: str) -> bool:
    """Whether code is an expression by itself. A generator or a tuple owns the brackets around it."""
    try:
        return not isinstance(ast.parse(code, mode="eval").body, ast.Tuple)
    except (SyntaxError, RecursionError):
        return False


def _brackets(lines: list[str], width: int) -> list[str]:
    """Join what stands in each pair of brackets, and the pair itself if it is nested in another."""
    result: list[str] = []
    position = 0
    while position < len(lines):
        if (closing := _closing(lines, position)) is None:
            result.append(lines[position])
            position += 1
            continue
        is_nested = position > 0 and not lines[position].lstrip().startswith((")", "]", "}"))
        pair, inner = _on_one_line(lines[position : closing + 1]), lines[position + 1 : closing]
        if is_nested and 0 < len(pair) <= width and _closing(lines, closing) is None:
            result.append(pair)
            position = closing + 1
        else:
            joined = _on_one_line(inner)
            fits = 0 < len(joined) <= width and not joined.endswith(",")
            result += [lines[position], *([joined] if fits else _brackets(["", *inner], width)[1:])]
            position = closing
    return result


def _closing(lines: Sequence[str], position: int) -> int | None:
    """Return the index of the line that starts by closing the bracket which ends another."""
    opening = lines[position]
    if not opening.endswith(("(", "[", "{")):
        return None
    indent = opening[: len(opening) - len(opening.lstrip())]
    for index in range(position + 1, len(lines)):
        if not lines[index].startswith((f"{indent} ", f"{indent}\t")):
            return index if lines[index].lstrip().startswith((")", "]", "}")) else None
    return None


def _on_one_line(lines: Sequence[str]) -> str:
    """Return code that is broken inside brackets as one line, or "" if formatters keep it broken."""
    code = "\n".join(lines)
    if _STAYS_BROKEN.search(code):
        return ""
    return re.sub(r"\n\s*", " ", re.sub(r"(?<=[(\[{])\n\s*|\n\s*(?=[)\]}.])", "", code))
