"""What a written patch leaves unused, and a codemod would have taken along."""

from contextlib import suppress
from typing import NamedTuple

from sweeper.records import ChangeSet
from sweeper.survey import Survey
from sweeper_analyzers.candidates import Declined
from sweeper_analyzers.facts import MODULE_INDEX
from sweeper_analyzers.rewriting.source import Source
from sweeper_analyzers.rewriting.tidying import tidy
from sweeper_analyzers.scan import room_to_walk
from sweeper_analyzers.semantic.orphans import leftovers_in


class Unused(NamedTuple):
    path: str
    line: int
    """In the patched file."""
    name: str


def left_unused(survey: Survey, after: ChangeSet) -> list[Unused]:
    """Return the imports and private helpers whose last use a patch removes."""
    unused = []
    for path, content in sorted(after.items()):
        if content is None or (original := survey.original(path)) is None:
            continue
        edited, tidied = Source(path, content), without_orphans(survey, path, original, content)
        if tidied.content == content:
            continue
        with suppress(Declined, RecursionError), room_to_walk():
            for index, definition in enumerate(edited.facts.definitions):
                is_top_level = index != MODULE_INDEX and definition.parent == MODULE_INDEX
                if is_top_level and not tidied.facts.find(definition.name):
                    unused.append(Unused(path, definition.start_line, definition.name))
    return unused


def without_orphans(survey: Survey, path: str, before: bytes, after: bytes) -> Source:
    """Return an edited file without the imports and helpers that the edit orphans, as far as they can go."""
    edited = Source(path, after)
    if module := survey.project.modules.get(path):
        with suppress(Declined, RecursionError), room_to_walk():
            return tidy(Source(path, before), edited, leftovers_in(survey.project, module))
    return edited
