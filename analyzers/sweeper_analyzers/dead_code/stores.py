"""Assignments to local variables whose values nothing reads. A file's are one proposal."""

from collections import defaultdict
from collections.abc import Iterator

import msgspec

from sweeper_analyzers.candidates import Candidate, Kind, Plan, Site
from sweeper_analyzers.dead_code.groups import Unused
from sweeper_analyzers.dead_code.liveness import Life
from sweeper_analyzers.facts import Flags, Receiver, Store
from sweeper_analyzers.link.modules import Module
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.rewriting.deletion_spec import UNREAD, DeletionSpec
from sweeper_analyzers.wording import listed, weight_of

_FRAME_READER = "inspect.getargvalues"


def find_unread_stores(project: Project) -> Iterator[Candidate]:
    frames = _Frames(project)
    for module in project.reportable_modules():
        # In a test, an unread value hints at a missing assertion. In an example, it is there to be seen.
        if module.facts.unread_stores and weight_of(module) == 1:
            by_obstacle = defaultdict(list)
            for store in module.facts.unread_stores:
                if store.name not in frames.names and _is_debt(project, module, store):
                    by_obstacle[_obstacle(project, module, store, frames)].append(store)
            yield from (_candidate(module, stores, obstacle) for obstacle, stores in by_obstacle.items())


class _Frames:
    """What the repository takes from the locals of frames, which may be any function's."""

    def __init__(self, project: Project) -> None:
        self.names: set[str] = set()
        self.packages_that_take_all: set[str] = set()
        for module in project.modules.values():
            keys = {each.pattern for each in module.facts.lookups if each.receiver is Receiver.CALLER_LOCALS}
            self.names |= keys
            if any("*" in key for key in keys) or _FRAME_READER in module.facts.qualified_names:
                self.packages_that_take_all.add(project.tree.top_package(module.path))


def _is_debt(project: Project, module: Module, store: Store) -> bool:
    function_id = module.first + store.function
    function, looked_up = project.definitions[function_id], project.usage.scoped_patterns.get(function_id)
    # As in sacred, the locals of a function can be the settings that its decorator collects.
    may_list_settings = function.is_passed_on and not function.flags & Flags.RETURNS_VALUE
    return not (
        project.shared(Unused).liveness.life[function_id] == Life.DEAD
        or may_list_settings
        or (looked_up and looked_up.match(store.name))
        # Without it the name would mean the module's, which may be what it was meant to set.
        or store.name in module.names
        or project.is_suppressed(_site(module, store), Kind.DEAD_CODE)
    )


def _obstacle(project: Project, module: Module, store: Store, frames: _Frames) -> str:
    if not store.is_literal:
        return "computing the value may raise an error, or keep an object alive"
    if project.tree.top_package(module.path) in frames.packages_that_take_all:
        return "this package reads the locals of its callers"
    if len(module.facts.find(module.facts.symbol(store.function))) > 1:
        return "its function is defined more than once"
    return ""


def _site(module: Module, store: Store) -> Site:
    return Site(module.path, store.start_line, store.end_line, module.facts.symbol_of(store))


def _candidate(module: Module, stores: list[Store], obstacle: str) -> Candidate:
    sites = tuple(_site(module, each) for each in stores)
    names = list(dict.fromkeys(each.name for each in stores))
    spec = [DeletionSpec(module.path, (), unread=tuple(site.symbol for site in sites))]
    return Candidate(
        kind=Kind.DEAD_CODE,
        variant=UNREAD,
        title=f"Remove {'values' if len(sites) > 1 else 'a value'} of {listed(names)} that nothing reads"
        f" from {module.file_name}",
        why="A function stores it in a local variable, and then ends or replaces it without having read it.",
        sites=sites,
        lines_saved=sum(site.end_line - site.start_line + 1 for site in sites),
        evidence=tuple(
            f"{site.symbol} is {'assigned again before any use' if store.is_replaced else 'never read'}"
            for site, store in dict(zip(sites, stores, strict=True)).items()
        ),
        strength=0.85,
        plan=None if obstacle else Plan((module.path,), len(sites), msgspec.msgpack.encode(spec)),
        declined=obstacle,
    )
