"""Deletes definitions, imports and unreachable statements."""

from collections.abc import Mapping

import msgspec

from sweeper_analyzers.candidates import Declined
from sweeper_analyzers.facts import DefKind
from sweeper_analyzers.rewriting.deletion import Deletion
from sweeper_analyzers.rewriting.deletion_spec import DeletionSpec
from sweeper_analyzers.rewriting.exports import without_exports
from sweeper_analyzers.rewriting.removal import remove_definitions
from sweeper_analyzers.rewriting.source import Excerpt, Source
from sweeper_analyzers.rewriting.tidying import tidy, without_unread_locals


def rewrite(encoded: bytes, sources: Mapping[str, Source]) -> list[Source]:
    """Return the files that the encoded deletions change, or raise Declined if there are none."""
    changed = []
    for spec in msgspec.msgpack.decode(encoded, type=list[DeletionSpec]):
        before = sources[spec.path]
        if spec.unreachable_in:
            after = _without_unreachable(before, spec)
        elif spec.write_only:
            after = _without_writes(before, spec)
        elif spec.unread:
            after = _without_stores(before, spec)
        else:
            after = _without_names(before, spec)
        if after.content != before.content:
            changed.append(tidy(before, without_unread_locals(before, after), spec.leftovers))
    if not changed:
        raise Declined("there is nothing left to delete")
    return changed


def _without_names(source: Source, spec: DeletionSpec) -> Source:
    facts = source.facts
    indexes = []
    for symbol in spec.definitions:
        found = [index for index in facts.find(symbol) if facts.definitions[index].kind is not DefKind.IMPORT]
        if not found:
            raise Declined(f"{symbol} is no longer in {source.path}")
        indexes += found
    for symbol in spec.imports:
        indexes += (index for index in facts.find(symbol) if facts.definitions[index].kind is DefKind.IMPORT)
    indexes += (index for index in facts.redundant if facts.symbol(index) in spec.redundant)
    for symbol, target in spec.bindings:
        indexes += (index for index in facts.find(symbol) if facts.definitions[index].target == target)
    return without_exports(remove_definitions(source, indexes), (*spec.definitions, *spec.imports))


def _without_unreachable(source: Source, spec: DeletionSpec) -> Source:
    facts = source.facts
    spans = [
        (span.start_line, span.end_line)
        for span in facts.unreachable
        if facts.symbol(span.function) == spec.unreachable_in and not span.obstacle
    ]
    return source.edited(Deletion(source, spans).edits())


def _without_writes(source: Source, spec: DeletionSpec) -> Source:
    holder = spec.write_only[0].rpartition(".")[0]
    if len(indexes := source.facts.find(holder)) != 1:
        raise Declined(f"{holder} is not defined exactly once")
    definition = source.facts.definitions[indexes[0]]
    excerpt = Excerpt(source, definition.start_line, definition.end_line)
    writes = (
        write for write in excerpt.walk.deferred.writes if f"{holder}.{write.attribute}" in spec.write_only
    )
    spans = [
        (write.start_line, write.end_line) for write in writes if write.is_on_self and not write.is_computed
    ]
    return _without_assignments(source, [(excerpt.line(start), excerpt.line(end)) for start, end in spans])


def _without_stores(source: Source, spec: DeletionSpec) -> Source:
    facts = source.facts
    literal = (store for store in facts.unread_stores if store.is_literal)
    stores = (store for store in literal if facts.symbol_of(store) in spec.unread)
    return _without_assignments(source, [(store.start_line, store.end_line) for store in stores])


def _without_assignments(source: Source, spans: list[tuple[int, int]]) -> Source:
    deletion = Deletion(source, spans)
    edits = deletion.edits()
    if deletion.empties_a_block:
        raise Declined("a block or method would be left with nothing to do, and needs more than a deletion")
    return source.edited(edits)
