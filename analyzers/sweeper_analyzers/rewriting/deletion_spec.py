"""What the deleting codemod is told to do, and how to tell that it has. This needs no libcst."""

from msgspec import Struct

from sweeper_analyzers.analyzer import Codemod, FactsByPath
from sweeper_analyzers.candidates import Candidate
from sweeper_analyzers.leftovers import Leftovers

# The variants whose patch removes no name.
UNREACHABLE = "unreachable"
WRITE_ONLY = "write-only"
UNREAD = "unread-local"
REPEATED = "repeated"
OVERWRITTEN = "overwritten"
REBOUND = "rebound"


class DeletionSpec(Struct, frozen=True):
    """What to delete from one file."""

    path: str
    leftovers: Leftovers = Leftovers()
    definitions: tuple[str, ...] = ()
    imports: tuple[str, ...] = ()
    """Unlike a definition, one of these may have been removed by an earlier patch."""
    unreachable_in: str = ""
    write_only: tuple[str, ...] = ()
    """Attributes of one class, each after the symbol of that class."""
    unread: tuple[str, ...] = ()
    """Local variables, each after the symbol of its function, that lose their unread literals."""
    redundant: tuple[str, ...] = ()
    """Names that lose only their repeated imports and overwritten definitions."""
    bindings: tuple[tuple[str, str], ...] = ()
    """Imports, each as its symbol and its target, that go while other bindings of the name stay."""


def still_present(candidate: Candidate, before: FactsByPath, after: FactsByPath) -> bool:
    """Whether the code that a candidate would delete is still there after a patch."""
    site = candidate.sites[0]
    facts, symbols = after[site.path], {site.symbol for site in candidate.sites}
    if candidate.variant in (REPEATED, OVERWRITTEN):
        return not symbols.isdisjoint(map(facts.symbol, facts.redundant))
    if candidate.variant == REBOUND:
        return any(len(facts.find(symbol)) >= len(before[site.path].find(symbol)) for symbol in symbols)
    if candidate.variant == UNREACHABLE:
        return site.symbol in (facts.symbol(span.function) for span in facts.unreachable if not span.obstacle)
    if candidate.variant == UNREAD:
        return not symbols.isdisjoint(map(facts.symbol_of, facts.unread_stores))
    if candidate.variant == WRITE_ONLY:
        return any(
            f"{facts.symbol(definition.parent)}.{name}" in symbols
            for definition in facts.definitions
            for name in definition.own_attributes
        )
    return any(after[site.path].find(site.symbol) for site in candidate.sites)


CODEMOD = Codemod(
    rewrite="sweeper_analyzers.rewriting.deletion_codemod:rewrite", remains=still_present, partial_rescan=True
)
