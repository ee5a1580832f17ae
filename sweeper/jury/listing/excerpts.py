"""One site within its room: by itself, or by how it differs from a site already shown."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import groupby

from sweeper.jury.listing.differences import differences, equal_runs
from sweeper.jury.listing.rows import ADDED, KEPT, REMOVED, Row
from sweeper.jury.workspace import abridged, clip

_NAME = re.compile(r"^(async )?def \w+\(")
_ADDED_WIDTH = 1000
# In a patch, code that stays takes this many times its length of the room.
_COST_OF_CONTEXT = 3
# Where there is room, a site is easier to read by itself than by differences of this share of its length.
_PLAINER = 0.6
_LANDMARK_WIDTH = 50


@dataclass(frozen=True, kw_only=True)
class Room:
    """Characters for each part of a listing. What a patch adds at a site is never left out."""

    code: int
    """For a site that is shown by itself."""
    differences: int
    """For a site that is shown by how it differs from an earlier one."""
    sites: int
    """Once they have taken this many, further sites are only named."""
    elsewhere: int
    """For the rest of the patch."""
    width: int
    """For one statement."""
    prose: int
    """For a comment or a docstring."""
    thorough: bool
    """Whether it shows imports that go, and every statement and comment that differs, whole."""


def show_site(rows: list[Row], earlier: Sequence[list[Row]], room: Room) -> str:
    """Show a site by its differences from the most similar earlier one, unless most of it is its own."""
    is_spared = any(map(is_edited, earlier)) and not is_edited(rows)
    compare = _compare_statements if room.thorough else _compare
    comparisons = [compare(rows, model, room) for model in earlier]
    changes = min(comparisons, key=_length, default=None)
    if changes is None or _is_plainer_alone(rows, changes, room):
        if is_spared and not room.thorough:
            room = replace(room, code=0)
        return "\n".join([", not edited" * is_spared, *_excerpt(rows, room)])
    model = earlier[index := comparisons.index(changes)]
    lines = [abridged(changes, len(changes), room.differences, "differences")] if changes else []
    added, model_added = ([row for row in side if row.mark == ADDED] for side in (rows, model))
    if [row.text for row in added] != [row.text for row in model_added]:
        lines += [_format(row, added, room) for row in added]
    if is_edited(rows):
        relation = "edited like" if is_edited(model) else "removed, like"
    else:
        relation = "not edited, like" if is_spared else "like"
    return "\n".join([f", {relation} site {index + 1}{' except:' if lines else ''}", *lines])


def is_edited(rows: Sequence[Row]) -> bool:
    return any(row.mark != KEPT for row in rows)


def _is_plainer_alone(rows: list[Row], changes: list[str], room: Room) -> bool:
    if not room.thorough:
        return 2 * sum(change[0] == ">" for change in changes) > len(rows)
    texts = [row.text for row in rows]
    is_uncut = _length(texts) <= room.code and all(len(text) <= room.width for text in texts)
    return is_uncut and _length(changes) > _PLAINER * _length(texts)


def _length(lines: Sequence[str]) -> int:
    return sum(map(len, lines))


def _compare_statements(rows: list[Row], model: list[Row], room: Room) -> list[str]:
    """Show the statements that differ, in the order of the code.

    Each run stands under the start of the statement that both have before it.
    """
    both_edited = is_edited(rows) and is_edited(model)
    own, other = (
        [row if both_edited else replace(row, mark=KEPT) for row in side if row.mark != ADDED]
        for side in (rows, model)
    )
    old, new = ([(row.mark, row.indent - side[0].indent, row.text) for row in side] for side in (other, own))
    lines = []
    for step, start, end, own_start, own_end in SequenceMatcher(None, old, new).get_opcodes():
        if step != "equal":
            lines += [f"(after {clip(own[own_start - 1].text, _LANDMARK_WIDTH)})"] if own_start else []
            if any(len(row.text) > room.width for row in (*other[start:end], *own[own_start:own_end])):
                # Cut short, the two would look the same.
                lines += differences(own[own_start:own_end], other[start:end], room.width)
            lines += [f"<{_format(row, other, room).removeprefix(KEPT)}" for row in other[start:end]]
            lines += [f">{_format(row, own, room).removeprefix(KEPT)}" for row in own[own_start:own_end]]
    return lines


def _compare(rows: list[Row], model: list[Row], room: Room) -> list[str]:
    """The most telling first: what the site says of itself, its name, its body, and then its header."""
    header, other_header = _header(rows), _header(model)

    def code(marks: str) -> list[str]:
        own, other = (
            [row for row in side if row.mark in marks and not row.is_prose and row not in skipped]
            for side, skipped in ((rows, header), (model, other_header))
        )
        return differences(own, other, room.width)

    name, other_name = (
        "".join(row.text.partition("(")[0] for row in side[-1:]) for side in (header, other_header)
    )
    changes = [f"~{other_name or 'no def'} → {name or 'no def'}"] * (name != other_name)
    both_edited = is_edited(rows) and is_edited(model)
    changes += code(REMOVED if both_edited else KEPT + REMOVED)
    if both_edited and (staying := code(KEPT)):
        changes.append(f"({len(staying)} differences in code that stays)")
    if both_edited and all(row.mark != REMOVED for row in header):
        changes += differences(header[:-1], other_header[:-1], room.width)
    else:
        own, other = (
            [replace(row, text=_NAME.sub("(", row.text)) for row in side] for side in (header, other_header)
        )
        changes += differences(own, other, room.width)
    known = {clip(row.text, room.prose) for row in model}
    prose = [clip(row.text, room.prose) for row in _preface(rows) if row.is_prose]
    return [*(f">{text}" for text in prose if text not in known), *changes]


def _preface(rows: list[Row]) -> list[Row]:
    """Return the first statement, with the comments and decorators above it and the docstring below."""
    end = next((n for n, row in enumerate(rows) if not row.is_prose and row.text[0] != "@"), 0) + 1
    return rows[: end + any(row.is_prose and row.text[0] != "#" for row in rows[end : end + 1])]


def _header(rows: list[Row]) -> list[Row]:
    """The decorators and the `def` row of a site that is a function."""
    header = [row for row in _preface(rows) if row.mark != ADDED and not row.is_prose]
    return header if header and _NAME.match(header[-1].text) else []


def _excerpt(rows: list[Row], room: Room) -> Iterator[str]:
    """The preface and all that is added. Then, while they fit: what is removed, the rest, comments."""
    chosen = {*range(len(_preface(rows))), *(n for n, row in enumerate(rows) if row.mark == ADDED)}
    left, context = room.code, _COST_OF_CONTEXT if is_edited(rows) and not room.thorough else 1
    for n in sorted(range(len(rows)), key=lambda n: (rows[n].is_prose, rows[n].mark != REMOVED)):
        cost = 1 if rows[n].mark == REMOVED else context
        left -= 0 if n in chosen else cost * min(len(rows[n].text), room.width)
        if left >= 0:
            chosen.add(n)
    counted = [n for n, row in enumerate(rows) if n in chosen or not row.is_prose]
    for (mark, is_chosen), run in groupby(counted, lambda n: (rows[n].mark, n in chosen)):
        places = list(run)
        if is_chosen or len(places) == 1:
            yield from (_format(rows[n], rows, room) for n in places)
        else:
            yield f"({len(places)} more{' removed' * (mark == REMOVED)})"


def folded(rows: list[Row], sites: Sequence[list[Row]], room: Room) -> Iterator[str]:
    """Yield the rows as lines, each clipped to its width.

    A run of three or more added rows that repeats a site is cut to its first row and a count.
    """
    runs: dict[int, tuple[int, int]] = {}
    for number, site in enumerate(sites, 1):
        model = [row for row in site if row.mark != ADDED and not row.is_prose]
        for start, _, length in equal_runs(rows, model):
            is_added = all(row.mark == ADDED for row in rows[start : start + length])
            if is_added and length > max(2, runs.get(start, (0, 0))[0]):
                runs[start] = length, number
    index = 0
    while index < len(rows):
        yield _format(rows[index], rows, room)
        length, number = runs.get(index, (1, 0))
        if length > 1:
            yield f"(then {length - 1} more statements, as in site {number})"
        index += length


def _format(row: Row, among: Sequence[Row], room: Room) -> str:
    width = room.prose if row.is_prose else _ADDED_WIDTH if row.mark == ADDED else room.width
    depth = len({other.indent for other in among if other.indent < row.indent and not other.is_prose})
    return f"{row.mark}{' ' * depth}{clip(row.text, width)}"
