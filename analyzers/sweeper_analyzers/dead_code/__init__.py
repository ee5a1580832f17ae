"""Code that nothing live uses: private code as `dead-code`, public code as `unused-public`."""

from collections.abc import Iterator
from pathlib import Path

from sweeper_analyzers.analyzer import Analyzer, Codemod, FactsByPath
from sweeper_analyzers.candidates import Candidate, Kind
from sweeper_analyzers.dead_code.definitions import find_dead, find_unused_public
from sweeper_analyzers.dead_code.stores import find_unread_stores
from sweeper_analyzers.dead_code.unreachable import find_overwritten, find_unreachable
from sweeper_analyzers.dead_code.write_only import find_write_only
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.rewriting.deletion_spec import OVERWRITTEN, REPEATED, UNREACHABLE, UNREAD, WRITE_ONLY


def find_dead_code(project: Project) -> Iterator[Candidate]:
    yield from find_dead(project)
    yield from find_unreachable(project)
    yield from find_overwritten(project)
    yield from find_write_only(project)
    yield from find_unread_stores(project)


def still_present(candidate: Candidate, before: FactsByPath, after: FactsByPath) -> bool:
    site = candidate.sites[0]
    facts = after[site.path]
    if candidate.variant in (REPEATED, OVERWRITTEN):
        return not {each.symbol for each in candidate.sites}.isdisjoint(map(facts.symbol, facts.redundant))
    if candidate.variant == UNREACHABLE:
        return any(
            facts.symbol(each.function) == site.symbol and not each.obstacle for each in facts.unreachable
        )
    if candidate.variant == UNREAD:
        return not {each.symbol for each in candidate.sites}.isdisjoint(
            map(facts.symbol_of, facts.unread_stores)
        )
    if candidate.variant == WRITE_ONLY:
        holder, _, name = site.symbol.rpartition(".")
        return any(
            name in each.own_attributes and facts.symbol(each.parent) == holder for each in facts.definitions
        )
    return any(after[each.path].find(each.symbol) for each in candidate.sites)


CODEMOD = Codemod(rewrite="sweeper_analyzers.rewriting.deletion_codemod:rewrite", remains=still_present)
_HERE = Path(__file__).parent
DEAD_CODE = Analyzer(kind=Kind.DEAD_CODE, find=find_dead_code, codemod=CODEMOD, guide=_HERE / "guide.toml")
UNUSED_PUBLIC = Analyzer(
    kind=Kind.UNUSED_PUBLIC, find=find_unused_public, codemod=CODEMOD, guide=_HERE / "public_guide.toml"
)
