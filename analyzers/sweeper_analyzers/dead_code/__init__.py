"""Code that nothing live uses: private code as `dead-code`, public code as `unused-public`."""

from collections.abc import Iterator
from pathlib import Path

from sweeper_analyzers.analyzer import Analyzer, Codemod, FactsByPath
from sweeper_analyzers.candidates import Candidate, Kind
from sweeper_analyzers.dead_code.bypassed import find_overwritten, find_unreachable
from sweeper_analyzers.dead_code.definitions import find_dead, find_unused_public
from sweeper_analyzers.dead_code.orders import OVERWRITTEN, REPEATED, UNREACHABLE
from sweeper_analyzers.link.project import Project


def find_dead_code(project: Project) -> Iterator[Candidate]:
    yield from find_dead(project)
    yield from find_unreachable(project)
    yield from find_overwritten(project)


def remains(candidate: Candidate, before: FactsByPath, after: FactsByPath) -> bool:
    if candidate.variant in (REPEATED, OVERWRITTEN):
        facts = after[candidate.sites[0].path]
        return not {site.symbol for site in candidate.sites}.isdisjoint(map(facts.symbol, facts.redundant))
    if candidate.variant != UNREACHABLE:
        return any(after[site.path].find(site.symbol) for site in candidate.sites)
    site = candidate.sites[0]
    facts = after[site.path]
    return any(facts.symbol(each.function) == site.symbol and not each.obstacle for each in facts.unreachable)


CODEMOD = Codemod(rewrite="sweeper_analyzers.dead_code.codemod:rewrite", remains=remains)
_HERE = Path(__file__).parent
DEAD_CODE = Analyzer(kind=Kind.DEAD_CODE, find=find_dead_code, codemod=CODEMOD, guide=_HERE / "guide.toml")
UNUSED_PUBLIC = Analyzer(
    kind=Kind.UNUSED_PUBLIC, find=find_unused_public, codemod=CODEMOD, guide=_HERE / "public_guide.toml"
)
