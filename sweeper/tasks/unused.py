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
        module, original = survey.project.modules.get(path), survey.original(path)
        if module is None or content is None or original is None:
            continue
        edited = Source(path, content)
        with suppress(Declined, RecursionError), room_to_walk():
            tidied = tidy(Source(path, original), edited, leftovers_in(survey.project, module))
            for index, definition in enumerate(edited.facts.definitions):
                is_top_level = index != MODULE_INDEX and definition.parent == MODULE_INDEX
                if is_top_level and not tidied.facts.find(definition.name):
                    unused.append(Unused(path, definition.start_line, definition.name))
    return unused
