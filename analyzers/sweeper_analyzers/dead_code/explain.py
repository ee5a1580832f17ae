"""Explains why a definition is not reported as dead."""

from collections.abc import Iterator

from sweeper_analyzers.dead_code.groups import Unused
from sweeper_analyzers.dead_code.liveness import Life
from sweeper_analyzers.facts import DefKind, is_private, mangle
from sweeper_analyzers.link.origins import Origin
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.semantic.model import Reason


def explain(project: Project, symbol_id: int) -> Iterator[tuple[int, int | None, Reason]]:
    """Yield a definition, its user if any and what keeps it alive, then the same for that user."""
    liveness = project.shared(Unused).liveness
    if liveness.life[symbol_id] is not Life.LIVE:
        is_public = liveness.life[symbol_id] is Life.IF_OUTSIDERS_USE_IT
        yield (
            symbol_id,
            None,
            Reason("only code outside the repository could use it" if is_public else "nothing live uses it"),
        )
        return
    while project.definitions[symbol_id].kind is not DefKind.MODULE:
        user, reason = _cause(project, symbol_id)
        yield symbol_id, user, reason
        if user is None:
            return
        symbol_id = user


def _cause(project: Project, symbol_id: int) -> tuple[int | None, Reason]:
    """Return what made a definition live, and the user if it was one. A user was found live before it."""
    liveness, name = project.shared(Unused).liveness, project.definitions[symbol_id].name
    module, parent = project.module_of[symbol_id], project.parent(symbol_id)
    if reason := liveness.roots.get(symbol_id) or liveness.obvious_reason(module, name):
        return None, reason
    earlier = liveness.order[: liveness.order.index(symbol_id)]
    earlier.sort(key=lambda user: project.module_of[user] is not module)

    def used_by(user: int, how: str, spelling: str = name) -> tuple[int, Reason]:
        origin = Origin(project.module_of[user].path, project.definitions[user].start_line, spelling)
        return user, Reason(f"{project.module_of[user].symbol(user) or 'top-level code'} {how}", origin)

    near = {module, *project.usage.users.get(symbol_id, ())}
    for user in (user for user in earlier if project.module_of[user] in near):
        if symbol_id in project.references(user):
            is_import = project.definitions[user].kind is DefKind.IMPORT
            return used_by(user, "imports it" if is_import else "uses it")
        if symbol_id in project.usage.sought.get(user, ()):
            return used_by(user, "looks up names in its module at run time", "")
    spellings = (name, mangle(name, project.definitions[parent].name))
    is_public_name, usage = project.is_top_level(symbol_id) and not is_private(name), project.usage
    if (
        origin := usage.named_in_text(module, name)
        if is_public_name
        else usage.outside_words.origin(*spellings)
    ):
        return None, Reason("a file that is not analysed as Python names it", origin)
    for user in earlier:
        definition, imported = project.definitions[user], project.targets_of(user)
        attributes = {*definition.attributes, *(taken for target in imported for taken in target.attributes)}
        if not attributes.isdisjoint(spellings):
            return used_by(user, "takes an attribute of this name")
        if any(spelling in definition.words for spelling in spellings):
            return used_by(user, "has its name in a string")
        is_taken_from_self = any(spelling in definition.own_attributes for spelling in spellings)
        if is_taken_from_self and liveness.may_reach(user, symbol_id):
            return used_by(user, "takes it from self")
    namesake = next(root for root in liveness.roots if project.definitions[root].name == name)
    return namesake, Reason("another definition of this name is kept", project.origin(namesake))
