"""Deletes definitions, imports and unreachable statements."""

from collections.abc import Mapping

import msgspec

from sweeper_analyzers.candidates import Declined
from sweeper_analyzers.dead_code.orders import FileOrders
from sweeper_analyzers.facts import Form
from sweeper_analyzers.rewriting.deletion import Deletion
from sweeper_analyzers.rewriting.removal import drop_orphaned_imports, remove_definitions
from sweeper_analyzers.rewriting.source import Excerpt, Source


def rewrite(orders: bytes, sources: Mapping[str, Source]) -> list[Source]:
    changed = []
    for order in msgspec.msgpack.decode(orders, type=list[FileOrders]):
        before = sources[order.path]
        if order.unreachable_in:
            after = _without_unreachable(before, order)
        elif order.write_only:
            after = _without_writes(before, order)
        elif order.unread:
            after = _without_stores(before, order)
        else:
            after = _without_names(before, order)
        if after.content != before.content:
            changed.append(drop_orphaned_imports(before, after, order.spare_imports))
    if not changed:
        raise Declined("there is nothing left to delete")
    return changed


def _without_names(source: Source, order: FileOrders) -> Source:
    facts = source.facts
    indexes = []
    for symbol in order.definitions:
        found = [index for index in facts.find(symbol) if facts.definitions[index].form is not Form.IMPORT]
        if not found:
            raise Declined(f"{symbol} is no longer in {source.path}")
        indexes += found
    for symbol in order.imports:
        indexes += (index for index in facts.find(symbol) if facts.definitions[index].form is Form.IMPORT)
    indexes += (index for index in facts.redundant if facts.symbol(index) in order.redundant)
    return remove_definitions(source, indexes)


def _without_unreachable(source: Source, order: FileOrders) -> Source:
    facts = source.facts
    spans = [
        (each.start_line, each.end_line)
        for each in facts.unreachable
        if facts.symbol(each.function) == order.unreachable_in and not each.obstacle
    ]
    return source.edited(Deletion(source, spans).edits())


def _without_writes(source: Source, order: FileOrders) -> Source:
    holder, _, name = order.write_only.rpartition(".")
    if len(indexes := source.facts.find(holder)) != 1:
        raise Declined(f"{holder} is not defined exactly once")
    definition = source.facts.definitions[indexes[0]]
    excerpt = Excerpt(source, definition.start_line, definition.end_line)
    writes = (each for each in excerpt.walk.sightings.writes if each.attribute == name and each.is_constant)
    return _without_assignments(
        source, [(excerpt.line(each.start_line), excerpt.line(each.end_line)) for each in writes]
    )


def _without_stores(source: Source, order: FileOrders) -> Source:
    facts = source.facts
    stores = (
        each for each in facts.unread_stores if each.is_literal and facts.symbol_of(each) in order.unread
    )
    return _without_assignments(source, [(each.start_line, each.end_line) for each in stores])


def _without_assignments(source: Source, spans: list[tuple[int, int]]) -> Source:
    deletion = Deletion(source, spans)
    edits = deletion.edits()
    if deletion.empties_a_block:
        raise Declined("a block or method would be left with nothing to do, and needs more than a deletion")
    return source.edited(edits)
