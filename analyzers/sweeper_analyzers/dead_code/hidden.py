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
    usage, libraries, hidden = project.usage, Counter[str](), 0
    for symbol_id in project.shared(Unused).liveness.roots:
        method, module = project.definitions[symbol_id], project.module_of[symbol_id]
        if (
            method.kind is not DefKind.FUNCTION
            or not project.is_member(symbol_id)
            or module.role not in EDITABLE
        ):
            continue
        is_named = (
            method.name in usage.attributes
            or method.name in usage.words
            or method.name in module.own_attributes
        )
        if (
            not is_named
            and (bases := project.shared(Roots).unread_bases(symbol_id))
            and not intent_to_keep(project, symbol_id)
        ):
            hidden += 1
            libraries.update({base.partition(".")[0] for base in bases})
    if hidden:
        by_count = sorted(libraries, key=lambda library: (-libraries[library], library))
        yield (
            f"Up to {hidden} unused method{'s' * (hidden > 1)} went unreported, as base classes from {listed(by_count)}"
            " could not be read and may call them. Install the dependencies in .venv, or list their folder"
            " in analysis.site_packages."
        )
