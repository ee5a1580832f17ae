"""The function among a group's copies that the others could call as it is."""

from collections.abc import Iterator

from sweeper_analyzers.duplicates.fragments import CloneGroup, Fragment, Variant
from sweeper_analyzers.duplicates.helpers import identical_sets, meaning_of
from sweeper_analyzers.facts import MODULE_INDEX, is_private, is_special
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import Role
from sweeper_analyzers.wording import listed


def links_to_existing(project: Project, group: CloneGroup) -> Iterator[str]:
    """Yield a sentence on each function that does the job of other copies. A near-miss does another job."""
    if group.is_whole:
        top_level = [copy for copy in group.fragments if copy.function.parent == MODULE_INDEX]
        for same in identical_sets(project, top_level):
            best = max(same, key=lambda copy: _users(project, copy))
            if _users(project, best):
                yield _sentence(best, same, group)
    elif group.variant in (Variant.IDENTICAL, Variant.RENAMED):
        bodies = [run for run in group.fragments if _is_callable_body(run)]
        if len(bodies) == 1:
            served = [run for run in group.fragments if _could_call(project, run, bodies[0])]
            if len(served) > 1:
                yield _sentence(bodies[0], served, group)


def _users(project: Project, copy: Fragment) -> int:
    """Return how many other modules use a public function. For production code, tests do not count."""
    users = () if is_private(copy.function.name) else project.usage.users.get(copy.id, ())
    return sum(user.role is copy.module.role for user in users)


def _is_callable_body(run: Fragment) -> bool:
    function = run.function
    return (
        run.steps == run.body.steps
        and run.module.role is Role.PRODUCTION
        and function.is_plainly_decorated
        and not is_special(function.name)
    )


def _could_call(project: Project, run: Fragment, body: Fragment) -> bool:
    parent = body.function.parent
    if parent != MODULE_INDEX:
        return run.module is body.module and run.function.parent == parent
    return all(
        meaning_of(project, run.module, name) == meaning_of(project, body.module, name)
        for name in body.body.free_names
    )


def _sentence(existing: Fragment, same: list[Fragment], group: CloneGroup) -> str:
    sentence = f"{existing.symbol} in {existing.module.path} already does this job"
    if len(same) == len(group.fragments):
        return sentence
    places = [f"{copy.module.path}:{copy.start_line}" for copy in same if copy is not existing]
    return f"{sentence} for {listed(places)}"
