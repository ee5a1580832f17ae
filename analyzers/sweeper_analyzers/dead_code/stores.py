"""Assignments to local variables whose values nothing reads. A file's are one proposal."""

from collections.abc import Iterator

import msgspec

from sweeper_analyzers.candidates import Candidate, Kind, Plan, Site
from sweeper_analyzers.dead_code.groups import Unused
from sweeper_analyzers.dead_code.liveness import Life
from sweeper_analyzers.dead_code.orders import UNREAD, FileOrders
from sweeper_analyzers.facts import Store
from sweeper_analyzers.link.modules import Module
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.wording import listed, weight_of


def find_unread_stores(project: Project) -> Iterator[Candidate]:
    # In a test, an unread value hints at a missing assertion. In an example, it is there to be seen.
    for module in project.reportable_modules():
        if module.facts.unread_stores and weight_of(module) == 1:
            stores = [each for each in module.facts.unread_stores if _is_debt(project, module, each)]
            for is_literal in sorted({each.is_literal for each in stores}):
                yield _candidate(module, [each for each in stores if each.is_literal is is_literal])


def _is_debt(project: Project, module: Module, store: Store) -> bool:
    function_id = module.first + store.function
    looked_up = project.usage.scoped_patterns.get(function_id)
    return not (
        project.shared(Unused).liveness.life[function_id] == Life.DEAD
        or (looked_up and looked_up.match(store.name))
        # Without it the name would mean the module's, which may be what it was meant to set.
        or store.name in module.names
        or project.is_silenced(_site(module, store), Kind.DEAD_CODE)
    )


def _site(module: Module, store: Store) -> Site:
    return Site(module.path, store.start_line, store.end_line, module.facts.symbol_of(store))


def _candidate(module: Module, stores: list[Store]) -> Candidate:
    sites = tuple(_site(module, each) for each in stores)
    names, is_safe = list(dict.fromkeys(each.name for each in stores)), stores[0].is_literal
    orders = [FileOrders(module.path, (), unread=tuple(site.symbol for site in sites))]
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
        strength=0.8 if is_safe else 0.75,
        plan=Plan((module.path,), len(sites), msgspec.msgpack.encode(orders)) if is_safe else None,
        declined="" if is_safe else "computing the value may raise an error, or keep an object alive",
    )
