"""The imports that open a file, laid out as ruff and isort lay them out."""

import ast
import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from enum import IntEnum

from msgspec import Struct

from sweeper_analyzers.link.modules import STANDARD_LIBRARY
from sweeper_analyzers.rewriting.deletion import Deletion
from sweeper_analyzers.rewriting.insertion import indent_unit, line_width, overwrite
from sweeper_analyzers.rewriting.source import Source, TextEdit
from sweeper_analyzers.style import Style

_IMPORTS = ("import ", "from ")
_DEFINITIONS = ("def ", "async def ", "class ", "@")
Order = tuple[object, ...]


class _Section(IntEnum):
    FUTURE = 0
    STANDARD = 1
    THIRD_PARTY = 2
    FIRST_PARTY = 3
    RELATIVE = 4


class _Statement(Struct, frozen=True):
    module: str
    """As written, with any leading dots. For `import a as b` it is "a as b"."""
    names: tuple[str, ...]
    """As written, such as "a as b". Empty for an import of the module itself."""
    first: int = 0
    last: int = 0

    @property
    def is_plain(self) -> bool:
        """Whether sorters put its names in one statement with the module's others."""
        return bool(self.names) and all(map(str.isidentifier, self.names))


def add_imports(source: Source, wanted: Iterable[tuple[str, str]], style: Style) -> Source:
    """Return the file with more imports, each a module and a name from it, or "" for the module itself."""
    for module, name in sorted(set(wanted)):
        new = _Statement(module, (name,) if name else ())
        source = source.edited([_Sorter(source, style).addition(new)])
    return source


def join_imports(base: Source, ours: Source, theirs: Source, style: Style) -> list[Source]:
    """Return three versions of a file, in which each `from` import that both sides change has both changes.

    A merge of their lines then finds no conflict there.
    """
    versions = [base, ours, theirs]
    modules = set() if style.one_import_a_line else _lone_imports(ours).keys() | _lone_imports(theirs).keys()
    for module in sorted(modules):
        found = [_lone_imports(version).get(module, _Statement(module, ())) for version in versions]
        if len(statements := [statement for statement in found if statement]) < len(found):
            continue
        old, mine, others = (statement.names for statement in statements)
        if len({old, mine, others}) < len(versions):
            continue
        names = [name for name in others if name in mine or name not in old]
        for name in (name for name in mine if name not in (*old, *others)):
            names.insert(_position(names, name), name)
        keeper = 2 if others else 1
        is_exploded = versions[keeper].lines[statements[keeper].last - 1] == ")"
        lines = _Sorter(versions[keeper], style).lines(_Statement(module, tuple(names)), is_exploded)
        for index, (version, statement) in enumerate(zip(versions, statements, strict=True)):
            # Where a version lacks the statement, it becomes a line that one side adds.
            if names and (index == keeper or (old and mine and others)):
                versions[index] = version.edited([overwrite(version, statement.first, statement.last, lines)])
            elif statement.names:
                versions[index] = version.edited(
                    Deletion(version, [(statement.first, statement.last)]).edits()
                )
    return versions


def space_like(before: Source, after: Source) -> Source:
    """Return an edited file with the usual blank lines below its imports, if it had them before the edit.

    That is two above a function or class, and one above anything else.
    """
    if (new := _gap_below_imports(after)) is None or len(new[0]) == new[1]:
        return after
    if (old := _gap_below_imports(before)) and len(old[0]) != old[1]:
        return after
    blanks, usual = new
    return after.edited([after.replace_lines(blanks.start, blanks.stop - 1, [""] * usual)])


class _Sorter:
    def __init__(self, source: Source, style: Style) -> None:
        self._source = source
        self._style = style

    def addition(self, new: _Statement) -> TextEdit:
        """Return the edit that joins an import to a statement, or puts it where it sorts."""
        source, section = self._source, self._section(new)
        if not (blocks := _opening_blocks(source)):
            return self._first_import(new)
        # The code between two blocks may be what lets the later imports succeed.
        block = blocks[0] if section <= _Section.STANDARD else blocks[-1]
        for statement in block if new.is_plain and not self._style.one_import_a_line else ():
            is_same = statement.module == new.module and statement.is_plain
            if is_same and (edit := self._joined(statement, new.names[0])):
                return edit
        lines = self.lines(new)
        if peers := [statement for statement in block if self._section(statement) == section]:
            later = next((peer for peer in peers if self._order(peer) > self._order(new)), None)
            line = self._top_of(later) if later else peers[-1].last + 1
        elif earlier := [statement for statement in block if self._section(statement) < section]:
            line, lines = earlier[-1].last + 1, ["", *lines]
        else:
            line, lines = self._top_of(block[0]), [*lines, ""]
        return self._inserted(line, lines)

    def _inserted(self, line: int, lines: Sequence[str]) -> TextEdit:
        source = self._source
        lacks_line_end = line > len(source.lines) > 0 and source.raw_lines[-1] == source.lines[-1]
        return source.replace_lines(line, line - 1, [""] * lacks_line_end + [*lines])

    def _first_import(self, new: _Statement) -> TextEdit:
        """Return the edit that puts a file's only import below its docstring or opening comments."""
        source, layout = self._source, self._source.layout
        top = 0
        if layout.starts and source.lines[layout.starts[0] - 1].lstrip("rRuU").startswith(("'", '"')):
            top = layout.ends[0]
        else:
            while top + 1 in layout.comments and top + 1 not in layout.starts:
                top += 1
        return self._inserted(top + 1, [""] * bool(top) + self.lines(new))

    def _top_of(self, statement: _Statement) -> int:
        """Return the line of a statement's comments. Those above the first statement are the file's."""
        line = statement.first
        is_first = line == self._source.layout.starts[0]
        while not is_first and self._source.lines[line - 2].startswith("#"):
            line -= 1
        return line

    def _joined(self, statement: _Statement, name: str) -> TextEdit | None:
        """Return the edit that adds a name to a statement, unless a comment is in the way."""
        source, first, last = self._source, statement.first, statement.last
        names = list(statement.names)
        position = _position(names, name)
        own_lines = [line for line in range(first + 1, last) if re.match(r"\s+\w+,", source.lines[line - 1])]
        if len(own_lines) == len(names):
            line = own_lines[position - 1] + 1 if position else first + 1
            return source.replace_lines(line, line - 1, [f"{source.indent(own_lines[0])}{name},"])
        if _has_comment(source, statement):
            return None
        names.insert(position, name)
        return overwrite(source, first, last, self.lines(_Statement(statement.module, tuple(names))))

    def lines(self, statement: _Statement, is_exploded: bool = False) -> list[str]:
        """Return a statement on one line, or with a line for each name if it is too long or `is_exploded`."""
        module, names = statement.module, statement.names
        if not names:
            return [f"import {module}"]
        line = f"from {module} import {', '.join(names)}"
        if not is_exploded and len(line) <= line_width(self._source, self._style):
            return [line]
        return [f"from {module} import (", *(f"{indent_unit(self._source)}{name}," for name in names), ")"]

    def _section(self, statement: _Statement) -> _Section:
        top = re.split(r"[. ]", statement.module)[0]
        if not top:
            return _Section.RELATIVE
        if top in STANDARD_LIBRARY:
            return _Section.FUTURE if top == "__future__" else _Section.STANDARD
        return _Section.FIRST_PARTY if top in self._style.first_party else _Section.THIRD_PARTY

    def _order(self, statement: _Statement) -> Order:
        module = statement.module.partition(" ")[0].lstrip(".")
        dots = len(statement.module) - len(statement.module.lstrip("."))
        is_from = bool(statement.names)
        by_form = is_from and not self._style.sorts_by_module
        members = [name_order(name) for name in statement.names[:1]]
        return by_form, -dots, _natural(module.lower()), module, is_from, members


def name_order(spelled: str) -> Order:
    """Return where an imported name sorts: constants come first, then classes, then the rest."""
    name = spelled.partition(" ")[0]
    kind = 0 if name.isupper() and len(name) > 1 else 1 if name[0].isupper() else 2
    return name != "*", kind, _natural(name.lower()), spelled


def _position(names: Sequence[str], name: str) -> int:
    """Return where a name sorts among those of a statement."""
    later = (at for at, other in enumerate(names) if name_order(other) > name_order(name))
    return next(later, len(names))


def _natural(text: str) -> str:
    """Return a key by which v2 sorts before v10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), text)


def _opening_blocks(source: Source) -> list[list[_Statement]]:
    """Return each run of top-level import statements above the first function or class."""
    blocks: list[list[_Statement]] = [[]]
    for first, last in zip(source.layout.starts, source.layout.ends, strict=True):
        if source.lines[first - 1].startswith(_DEFINITIONS):
            break
        if statement := _read_import(source, first, last):
            blocks[-1].append(statement)
        elif blocks[-1]:
            blocks.append([])
    return [block for block in blocks if block]


def _lone_imports(source: Source) -> dict[str, _Statement | None]:
    """Return the opening `from` import of each module, or None if there are several or it has a comment."""
    found: dict[str, _Statement | None] = {}
    for block in _opening_blocks(source):
        for statement in (statement for statement in block if statement.is_plain):
            is_lone = statement.module not in found and not _has_comment(source, statement)
            found[statement.module] = statement if is_lone else None
    return found


def _has_comment(source: Source, statement: _Statement) -> bool:
    return any(line in source.layout.comments for line in range(statement.first, statement.last + 1))


def _read_import(source: Source, first: int, last: int) -> _Statement | None:
    """Return the top-level import on some lines, if it is all that they hold."""
    if not source.lines[first - 1].startswith(_IMPORTS):
        return None
    try:
        nodes = ast.parse("\n".join(source.lines[first - 1 : last])).body
    except SyntaxError:
        return None
    match nodes:
        case [ast.Import(names=aliases)]:
            return _Statement(ast.unparse(aliases[0]), (), first, last)
        case [ast.ImportFrom(module=module, names=aliases, level=dots)]:
            return _Statement("." * dots + (module or ""), tuple(map(ast.unparse, aliases)), first, last)
    return None


def _gap_below_imports(source: Source) -> tuple[range, int] | None:
    """Return the blank lines between the opening imports and the code, and how many are usual there."""
    starts, lines = source.layout.starts, source.lines
    if not (blocks := _opening_blocks(source)):
        return None
    last = blocks[0][-1].last
    if (following := bisect_right(starts, last)) == len(starts):
        return None
    stop = last + 1
    while not lines[stop - 1].strip():
        stop += 1
    return range(last + 1, stop), 2 if lines[starts[following] - 1].startswith(_DEFINITIONS) else 1
