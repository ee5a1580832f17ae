"""Assignments to local variables whose values nothing reads. A file's are one proposal."""

from collections import defaultdict
from collections.abc import Iterator

import msgspec

from sweeper_analyzers.candidates import Candidate, Kind, Plan, Site
from sweeper_analyzers.dead_code.groups import Unused
from sweeper_analyzers.dead_code.liveness import Life
from sweeper_analyzers.facts import Store
from sweeper_analyzers.link.modules import PyModule
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.rewriting.deletion_spec import UNREAD, DeletionSpec
from sweeper_analyzers.semantic.frames import RemoveLocal
from sweeper_analyzers.semantic.model import Reason
from sweeper_analyzers.semantic.orphans import leftovers_in
from sweeper_analyzers.wording import listed, weight_of


def find_unread_stores(project: Project) -> Iterator[Candidate]:
    for module in project.reportable_modules():
        # In a test, an unread value hints at a missing assertion. In an example, it is there to be seen.
        if module.facts.unread_stores and weight_of(module) == 1:
            by_obstacle = defaultdict(list)
            for store in module.facts.unread_stores:
                reason = RemoveLocal(module.first + store.function, store.name).blocked_by(project)
                if (reason is None or reason.is_guess) and _is_debt(project, module, store):
                    by_obstacle[_why_no_fix(module, store, reason)].append(store)
            yield from (
                _candidate(project, module, stores, obstacle) for obstacle, stores in by_obstacle.items()
            )


def _is_debt(project: Project, module: PyModule, store: Store) -> bool:
    is_in_dead_code = project.shared(Unused).liveness.life[module.first + store.function] == Life.DEAD
    # Without it the name would mean the module's, which may be what it was meant to set.
    may_lack_global = store.name in module.names
    is_suppressed = project.is_suppressed(_site(module, store), Kind.DEAD_CODE)
    return not (is_in_dead_code or may_lack_global or is_suppressed)


def _why_no_fix(module: PyModule, store: Store, reason: Reason | None) -> str:
    if not store.is_literal:
        return "computing the value may raise an error, or keep an object alive"
    if reason:
        return str(reason)
    if len(module.facts.find(module.facts.symbol(store.function))) > 1:
        return "its function is defined more than once"
    return ""


def _site(module: PyModule, store: Store) -> Site:
    return Site(module.path, store.start_line, store.end_line, module.facts.symbol_of(store))


def _candidate(project: Project, module: PyModule, stores: list[Store], obstacle: str) -> Candidate:
    sites = tuple(_site(module, store) for store in stores)
    names = list(dict.fromkeys(store.name for store in stores))
    spec = [
        DeletionSpec(module.path, leftovers_in(project, module), unread=tuple(site.symbol for site in sites))
    ]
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
