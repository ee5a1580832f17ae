"""Counts the findings that are missed because the source of a base class could not be read."""

from collections import Counter
from collections.abc import Iterator

from sweeper_analyzers.dead_code.groups import Unused
from sweeper_analyzers.dead_code.intent import intent_to_keep
from sweeper_analyzers.facts import DefKind
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import EDITABLE
from sweeper_analyzers.semantic.roots import Roots
from sweeper_analyzers.wording import listed


def note_unread_bases(project: Project) -> Iterator[str]:
    """Yield a note on the methods that nothing names and that only an unread base keeps, if there are any."""
    hidden = [
        bases for root in project.shared(Unused).liveness.roots if (bases := _hiding_bases(project, root))
    ]
    counts = Counter(library for bases in hidden for library in {base.partition(".")[0] for base in bases})
    if hidden:
        libraries = listed(sorted(counts, key=lambda library: (-counts[library], library)))
        methods = (
            "1 method that nothing names was"
            if len(hidden) == 1
            else f"{len(hidden)} methods that nothing names were"
        )
        yield (
            f"{methods} left unreported, as unread base classes from {libraries} may be the callers."
            " To have them read, install the dependencies in .venv, or set analysis.site_packages."
        )


def _hiding_bases(project: Project, symbol_id: int) -> list[str]:
    method, module, usage = project.definitions[symbol_id], project.module_of[symbol_id], project.usage
    if method.kind is not DefKind.FUNCTION or not project.is_member(symbol_id) or module.role not in EDITABLE:
        return []
    if any(method.name in names for names in (usage.attributes, usage.words, module.own_attributes)):
        return []
    bases = project.shared(Roots).unread_bases(symbol_id)
    return bases if bases and not intent_to_keep(project, symbol_id) else []
