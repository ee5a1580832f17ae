"""Finishes a patch: takes along the imports, helpers and file that only the removed code needed."""

from sweeper_analyzers.candidates import Declined
from sweeper_analyzers.facts import MODULE_INDEX, Definition, DefKind, FileFacts, Flags
from sweeper_analyzers.leftovers import Leftovers
from sweeper_analyzers.rewriting.deletion import Deletion
from sweeper_analyzers.rewriting.import_block import space_like
from sweeper_analyzers.rewriting.removal import remove_definitions
from sweeper_analyzers.rewriting.source import Excerpt, Source, TextEdit
from sweeper_analyzers.scan.model import Access, ScopeKind


def tidy(before: Source, after: Source, leftovers: Leftovers) -> Source:
    """Return an edited file without those of the leftovers that were in use before the edit, and are not now.

    A file that has no code left is deleted. An import that has to stay is marked as meant.
    """
    if not after.exists:
        return after
    if not before.exists:
        return space_like(before, after)
    was_unused = set(map(before.facts.symbol, _unused(before.facts, leftovers)))
    while True:
        facts = after.facts
        orphans = [index for index in _unused(facts, leftovers) if facts.symbol(index) not in was_unused]
        if not (spare := [index for index in orphans if _may_go(facts, index, leftovers)]):
            break
        if (tidier := remove_definitions(after, spare)).content == after.content:
            break
        after = tidier
    defined_something = before.facts.of_kind(DefKind.FUNCTION, DefKind.CLASS, DefKind.VARIABLE)
    if leftovers.file and defined_something and _has_no_code(after, leftovers):
        return after.deleted()
    marks = {edit for index in orphans if (edit := _mark_as_meant(after, index, leftovers.mark))}
    return space_like(before, after.edited(marks))


def without_unread_locals(before: Source, after: Source) -> Source:
    """Return an edited file without the local variables that only the removed code read.

    Raises Declined if one is given more than a literal, as computing or holding its value may matter.
    """
    if not after.exists:
        return after
    old, facts = before.facts, after.facts
    spans = []
    for index, function in enumerate(facts.definitions):
        if function.kind is not DefKind.FUNCTION or len(earlier := old.find(facts.symbol(index))) != 1:
            continue
        original = old.definitions[earlier[0]]
        is_nested = facts.definitions[function.parent].kind is DefKind.FUNCTION
        if is_nested or _lines_of(after, function) == _lines_of(before, original):
            continue
        for name in sorted(_unread_locals(after, function) - _unread_locals(before, original)):
            lines = range(function.start_line, function.end_line + 1)
            stores = [
                found for found in facts.unread_stores if found.name == name and found.start_line in lines
            ]
            if not stores or not all(store.is_literal and not store.is_replaced for store in stores):
                raise Declined(
                    f"{name} would be left unread in {function.name}, and needs more than a deletion"
                )
            spans += [(store.start_line, store.end_line) for store in stores]
    return after.edited(Deletion(after, spans).edits()) if spans else after


def _lines_of(source: Source, function: Definition) -> list[str]:
    return source.lines[function.start_line - 1 : function.end_line]


def _unread_locals(source: Source, function: Definition) -> set[str]:
    """Return the variables that a function only assigns, unless their names say that this is meant."""
    walk = Excerpt(source, function.start_line, function.end_line).walk
    own = [use for use in walk.occurrences if use.binder and use.binder.kind is ScopeKind.FUNCTION]
    parameters = {name for inner in walk.functions for name in inner.scope.parameters}
    used = {use.node.value for use in own if use.access != Access.STORE}
    return {use.node.value for use in own if not use.node.value.startswith("_")} - used - parameters


def _unused(facts: FileFacts, leftovers: Leftovers) -> list[int]:
    """Return the indexes of the imports and helpers that no other code in the file uses."""
    helpers = {index for name in leftovers.helpers for index in facts.find(name)}
    if helpers:
        for user, definition in enumerate(facts.definitions):
            helpers -= {
                used for used in helpers.intersection(definition.uses) if not _is_in(facts, user, used)
            }
    return [*facts.unused_imports, *sorted(helpers)]


def _is_in(facts: FileFacts, index: int, top: int) -> bool:
    while index not in (top, MODULE_INDEX):
        index = facts.definitions[index].parent
    return index == top


def _may_go(facts: FileFacts, index: int, leftovers: Leftovers) -> bool:
    symbol = facts.symbol(index)
    if facts.definitions[index].kind is not DefKind.IMPORT:
        return True
    others = (other for name in leftovers.loaders.get(symbol, ()) for other in facts.find(name))
    return symbol in leftovers.imports or any(other not in facts.unused_imports for other in others)


def _has_no_code(source: Source, leftovers: Leftovers) -> bool:
    """Whether all that is left is a docstring, a logger and the like, and imports that nothing relies on."""
    spare = {*leftovers.imports, *leftovers.loaders, *leftovers.fixtures}
    module, *definitions = source.facts.definitions
    if not all(found.name in spare or found.target.startswith("__future__.") for found in definitions):
        return False
    statements = source.layout.starts[bool(module.flags & Flags.DOCSTRING) :]
    return {definition.start_line for definition in definitions}.issuperset(statements)


def _mark_as_meant(source: Source, index: int, mark: str) -> TextEdit | None:
    """Return the edit that tells linters that an import which its file no longer uses is there for others."""
    imported = source.facts.definitions[index]
    is_exported = imported.name in (source.facts.exports or ())
    if imported.kind is not DefKind.IMPORT or is_exported:
        return None
    if imported.flags & Flags.NOQA and "noqa" in source.lines[imported.start_line - 1]:
        return None
    # Linters report such a parameter on its own line, where no mark on the import reaches.
    signatures = (definition.signature for definition in source.facts.definitions)
    if any(parameter.name == imported.name for signature in signatures for parameter in signature):
        raise Declined(f"the import of {imported.name} would stay unused, with a parameter that hides it")
    excerpt = Excerpt(source, imported.start_line, imported.end_line)
    uses = (use for use in excerpt.walk.occurrences if use.node.value == imported.name)
    line = next((excerpt.first_line_of(use.node) for use in uses), imported.start_line)
    text = source.lines[line - 1]
    if text.endswith("\\") or "noqa" in text or f" {imported.name} as {imported.name}" in text:
        return None
    end = source.offset(line, len(text))
    return TextEdit(end, end, f"  {mark}")
