"""Where a file names one of its top-level functions."""

from collections.abc import Iterator, Sequence

import libcst as cst
from msgspec import Struct

from sweeper_analyzers.duplicates.codemod.runs import Run, is_free
from sweeper_analyzers.facts import MODULE_INDEX, Definition, DefKind, Flags
from sweeper_analyzers.rewriting.source import Excerpt
from sweeper_analyzers.scan.model import Access, Occurrence


class Use(Struct):
    excerpt: Excerpt
    occurrence: Occurrence

    @property
    def is_call(self) -> bool:
        return not self.occurrence.attributes and self.occurrence.starts_callee

    @property
    def arguments(self) -> Sequence[cst.Arg]:
        return self.excerpt.walk.calls[self.occurrence.node].args

    def would_mistake(self, name: str) -> bool:
        """Whether another top-level name is hidden here by a local one."""
        return self.occurrence.scope.resolve(name) not in (None, self.excerpt.walk.module_scope)


def uses_of(function: Run, going: Sequence[Run]) -> Iterator[Use]:
    """Yield each use of a top-level function, except in the bodies that are being removed."""
    definitions = function.source.facts.definitions
    users = (_parsable(definitions, user) for user in function.source.facts.users_of(function.index))
    spans = {(user.start_line, user.end_line) for user in users}
    for first, last in sorted(spans):
        if any((a, b) != (first, last) and a <= first and last <= b for a, b in spans):
            continue
        excerpt = Excerpt(function.source, first, last)
        skipped = [run for run in going if first <= run.first_line <= last]
        for use in excerpt.walk.occurrences:
            is_use = use.node.value == function.definition.name and use.access != Access.DEFINE
            in_skipped = (
                run.first_line <= excerpt.first_line_of(use.node) <= run.last_line for run in skipped
            )
            if is_use and is_free(use) and not any(in_skipped):
                yield Use(excerpt, use)


def _parsable(definitions: Sequence[Definition], user: Definition) -> Definition:
    """The method or top-level statement around a definition, which can be parsed by itself."""
    while user.kind is not DefKind.MODULE and (user.parent != MODULE_INDEX or user.flags & Flags.SHARES_LINE):
        holder = definitions[user.parent]
        if user.kind is DefKind.FUNCTION and holder.kind is DefKind.CLASS and holder.parent == MODULE_INDEX:
            break
        user = holder
    return user
