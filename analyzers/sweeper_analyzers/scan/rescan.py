"""The facts of a patched file, at the cost of the statements that the patch touched.

The walk meets `pass` in place of each untouched definition, and takes over what was known of it. That is
sound while its names mean what they did, so one that spells a name whose binding changed is walked after all.
"""

import re
from array import array
from collections.abc import Iterator
from typing import NamedTuple, TypeVar

import libcst as cst
from msgspec.structs import replace

from sweeper_analyzers.facts import (
    MODULE_INDEX,
    DefKind,
    FileFacts,
    Flags,
    Forward,
    Store,
    Unparsed,
    Unreachable,
)
from sweeper_analyzers.fingerprints import Body, Column, LiteralSet
from sweeper_analyzers.scan import facts_of, room_to_walk, scan
from sweeper_analyzers.scan.imports import find_unused
from sweeper_analyzers.scan.model import Access, DefinitionBuilder, Stmt
from sweeper_analyzers.scan.overwritten import may_overwrite
from sweeper_analyzers.scan.pieces import parse_in_pieces
from sweeper_analyzers.scan.statements import Walk
from sweeper_analyzers.scan.untouched import Untouched, find_untouched
from sweeper_analyzers.text import decode

RESCANNED = frozenset(
    "definitions lines qualified_names global_names unbound_names exports computed_exports unused_imports"
    " repeated_imports unreachable unread_stores forwards suppressions bodies literal_sets".split()
)
"""What codemods and the diff check may read. The other facts serve only the link stage, and are unset."""
_SURROUNDINGS = Flags.CONDITIONAL | Flags.IN_TRY_OR_WITH | Flags.TYPE_CHECKING | Flags.UNDER_MAIN_GUARD
_FROM_USERS = Flags.ESCAPES | Flags.REASSIGNED | Flags.REBOUND
_FOUND_AGAIN = _FROM_USERS | Flags.COMMENTED | Flags.SHIM
_BINDING = Flags.WHOLE_MODULE | Flags.ALIASED | Flags.REASSIGNED
_Fact = Body | Unreachable | Store | Forward | LiteralSet
_Owned = TypeVar("_Owned", bound=_Fact)


class Rescan(NamedTuple):
    facts: FileFacts | Unparsed
    code: str | bytes
    """The part of the file that was read. The rest compiles if it did before."""


def rescan(before: bytes, known: FileFacts, after: bytes) -> Rescan:
    """What `scan` gives for `after`, except that a name which is bound as before loses nothing.

    It stays among the global and unbound names, and keeps the traits that its users or a comment gave it.
    """
    try:
        source = decode(after)
        untouched = list(find_untouched(decode(before), known, source))
        with room_to_walk():
            while untouched:
                splice = _Splice(_Rewalk(source, known, untouched))
                if not (doubtful := set(splice.doubtful())):
                    return Rescan(splice.facts(), splice.walk.abridged)
                untouched = [kept for kept in untouched if kept not in doubtful]
    except (SyntaxError, cst.ParserSyntaxError, cst.CSTValidationError, RecursionError, UnicodeError):
        pass  # The whole file tells whether the fault is real, and where it is.
    return Rescan(scan(after, parse_in_pieces), after)


class _Rewalk(Walk):
    def __init__(self, source: str, known: FileFacts, untouched: list[Untouched]) -> None:
        self.known = known
        self.untouched = {kept.first_line: kept for kept in untouched}
        self.adopted: dict[int, int] = {}
        """The new index of each untouched definition, by its old one."""
        self.displaced: list[Untouched] = []
        self.set_by_untouched: set[str] = set()
        lines = source.split("\n")
        for kept in reversed(untouched):
            indent = kept.text[: len(kept.text) - len(kept.text.lstrip(" \t"))]
            lines[kept.first_line - 1 : kept.last_line] = [f"{indent}pass"]
        self.abridged = "\n".join(lines)
        super().__init__(source, lambda _: parse_in_pieces(self.abridged))

    def _statement(self, node: cst.CSTNode, shares_line: bool) -> Stmt:
        """Walk a statement, or take over its definitions from the old facts if it is untouched."""
        if (untouched := self.untouched.get(self.layout.starts[self.line_index])) is None:
            return super()._statement(node, shares_line)
        old, shift = self.known.definitions, untouched.shift
        head = old[untouched.definitions.start]
        surroundings = self._context | Flags.UNDER_MAIN_GUARD * self.in_main_guard
        if not self.scope.is_early or head.flags & _SURROUNDINGS != surroundings:
            self.displaced.append(untouched)
        for index in untouched.definitions:
            was = old[index]
            now = replace(was, start_line=was.start_line + shift, end_line=was.end_line + shift)
            self.adopted[index] = len(self.builders)
            self.builders.append(DefinitionBuilder(now))
            if was.parent == head.parent:
                now.parent = self.scope.definition
                now.flags &= ~_FOUND_AGAIN
                self.bind(cst.Name(now.name), Access.DEFINE).append(self.adopted[index])
            else:
                now.parent = self.adopted[was.parent]
        for name, setter in self.known.loose_names:
            if setter in untouched.definitions and "." not in name:
                self.set_by_untouched.add(name)
                self.module_scope.bound.setdefault(name, [])
        self.deferred.docstrings += untouched.doctests
        self.line_index = self.layout.ends.index(untouched.last_line, self.line_index)
        return Stmt(node, untouched.first_line, untouched.last_line, len(self.tokens), len(self.tokens))


class _Splice:
    """Joins what a walk of the touched statements found to what was known of the others."""

    def __init__(self, walk: _Rewalk) -> None:
        self.walk = walk
        self._old, self._new = walk.known, facts_of(walk)
        loose = {name for name, _ in self._new.loose_names} | walk.set_by_untouched
        self._rebound = loose ^ {name for name, _ in self._old.loose_names}
        """The symbols whose bindings differ, but for those that are simply gone."""
        self._gone: set[str] = set()
        self._indexes = {MODULE_INDEX: MODULE_INDEX}
        old, new = _bindings(self._old), _bindings(self._new)
        for symbol in old.keys() | new.keys():
            was, now = old.get(symbol, {}), new.get(symbol, {})
            pairs = list(zip(was, now, strict=False))
            is_in_order = all(walk.adopted.get(first, second) == second for first, second in pairs)
            if is_in_order and list(was.values()) == list(now.values()):
                self._indexes.update(pairs)
            else:
                (self._rebound if now else self._gone).add(symbol)
        self._indexes |= walk.adopted

    def doubtful(self) -> Iterator[Untouched]:
        """Yield the untouched statements that stand somewhere else now, or may mean something else."""
        if may_overwrite(self._new.definitions):
            yield from self.walk.untouched.values()
        yield from self.walk.displaced
        by_holder: dict[str, re.Pattern[str] | None] = {}
        for kept in self.walk.untouched.values():
            parent = self._old.definitions[kept.definitions.start].parent
            holder = self._old.symbol(parent)
            if holder not in by_holder:
                by_holder[holder] = self._rebound_names(holder)
            new_parent = self._new.definitions[self.walk.adopted[kept.definitions.start]].parent
            uses = (used for index in kept.definitions for used in self._old.definitions[index].uses)
            if (
                self._indexes.get(parent) != new_parent
                or ((names := by_holder[holder]) and names.search(kept.text))
                or not all(map(self._indexes.__contains__, uses))
            ):
                yield kept

    def _rebound_names(self, holder: str) -> re.Pattern[str] | None:
        """Return a pattern for the rebound names that the code of a class or module can see."""
        parts = (symbol.rpartition(".") for symbol in self._rebound)
        names = [name for outer, dot, name in parts if f"{holder}.".startswith(outer + dot) and name != "*"]
        # The name comes first, as a pattern that starts with a literal is found far faster.
        pattern = "|".join(rf"{name}(?<!\.{name})(?!\w)" for name in sorted(names))
        return re.compile(pattern) if names else None

    def facts(self) -> FileFacts:
        """Return the facts of the changed file, joined with the old ones of its untouched code."""
        old, new, indexes = self._old, self._new, self._indexes
        self._finish_definitions()
        shifts = {index: kept.shift for kept in self.walk.untouched.values() for index in kept.definitions}

        def joined(was: tuple[_Owned, ...], now: tuple[_Owned, ...]) -> tuple[_Owned, ...]:
            kept = (_moved(e, indexes[owner], shifts[owner]) for e in was if (owner := _owner(e)) in shifts)
            return tuple(sorted((*now, *kept), key=_position))

        new.bodies = joined(old.bodies, new.bodies)
        new.unreachable = joined(old.unreachable, new.unreachable)
        new.unread_stores = joined(old.unread_stores, new.unread_stores)
        new.forwards = joined(old.forwards, new.forwards)
        new.literal_sets = joined(old.literal_sets, new.literal_sets)
        settled = self._rebound | self._gone
        new.global_names = tuple(sorted({*old.global_names} - settled | {*new.global_names}))
        new.unbound_names = tuple(sorted({*old.unbound_names} - settled | {*new.unbound_names}))
        new.unused_imports = find_unused(new.definitions)
        for field in set(new.__struct_fields__) - RESCANNED:
            delattr(new, field)
        return new

    def _finish_definitions(self) -> None:
        """Restore the uses, flags and line counts that the walk missed by skipping untouched code."""
        old, new = self._old.definitions, self._new.definitions
        for kept in self.walk.untouched.values():
            # The walk did not see its docstrings, and so counted them as code.
            index = self._indexes[kept.definitions.start]
            surplus = new[index].code_lines - old[kept.definitions.start].code_lines
            while surplus and index != MODULE_INDEX:
                index = new[index].parent
                new[index].code_lines -= surplus
        paths = {path: index for index, path in enumerate(self._new.qualified_names)}
        for old_index, index in self.walk.adopted.items():
            was, now = old[old_index], new[index]
            now.uses = tuple(sorted(map(self._indexes.__getitem__, was.uses)))
            now.qualified_names = tuple(
                sorted(
                    paths.setdefault(self._old.qualified_names[at], len(paths)) for at in was.qualified_names
                )
            )
            now.attributes, now.own_attributes, now.words = was.attributes, was.own_attributes, was.words
            now.class_attributes, now.code_lines = was.class_attributes, was.code_lines
        self._new.qualified_names = tuple(paths)
        for old_index, index in self._indexes.items():
            new[index].flags |= old[old_index].flags & _FROM_USERS


def _bindings(facts: FileFacts) -> dict[str, dict[int, object]]:
    """For each symbol outside functions, its definitions and what they bind it to."""
    prefixes = {MODULE_INDEX: ""}
    found: dict[str, dict[int, object]] = {}
    for index, definition in enumerate(facts.definitions[1:], 1):
        if definition.parent in prefixes:
            symbol = prefixes[definition.parent] + definition.name
            binding = (
                (definition.target, definition.flags & _BINDING)
                if definition.kind is DefKind.IMPORT
                else definition.kind
            )
            found.setdefault(symbol, {})[index] = binding
            if definition.kind is DefKind.CLASS:
                prefixes[index] = f"{symbol}."
    return found


def _owner(fact: _Fact) -> int:
    return fact.owner if isinstance(fact, LiteralSet) else fact.function


def _position(fact: _Fact) -> int:
    return fact.start_line if isinstance(fact, LiteralSet) else fact.function


def _moved(fact: _Owned, owner: int, shift: int) -> _Owned:
    """Return a copy of a fact with a new owner, and its line numbers shifted."""
    changes: dict[str, object] = {"owner" if isinstance(fact, LiteralSet) else "function": owner}
    if isinstance(fact, Unreachable | Store | LiteralSet):
        changes |= {"start_line": fact.start_line + shift, "end_line": fact.end_line + shift}
    elif isinstance(fact, Body) and shift:
        cells = array("I", fact.rows)
        for column in (Column.START_LINE, Column.END_LINE):
            lines = cells[column :: Column.COUNT]
            cells[column :: Column.COUNT] = array("I", [line and line + shift for line in lines])
        changes["rows"] = cells.tobytes()
    return replace(fact, **changes)
