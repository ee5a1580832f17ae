"""How much of a consolidation its patch carries out. Part of one is allowed, but readers must be told."""

from collections.abc import Iterable, Mapping

from sweeper.kinds import analyzer_of, merges_sites
from sweeper_analyzers.candidates import Candidate, Site
from sweeper_analyzers.facts import DefKind
from sweeper_analyzers.rewriting.source import Source


def sites_left(candidate: Candidate, before: Mapping[str, Source], after: Mapping[str, Source]) -> int:
    """The sites that stay as they are, but for a function that its copies were merged into."""
    if not merges_sites(candidate.kind):
        return 0
    sites = set(candidate.sites)
    left = {
        site for site in sites if site.path not in after or _stays(site, before[site.path], after[site.path])
    }
    if analyzer_of(candidate.kind).anonymous_sites:
        return len(left)
    merged = len(_bodies(left, before) & _bodies(sites - left, before))
    # Copies that went into a new helper were not merged into the one that stays.
    helpers = sum(len(_functions(source) - _functions(before[path])) for path, source in after.items())
    return len(left) - max(0, merged - helpers)


def _functions(source: Source) -> set[str]:
    return {definition.name for definition in source.facts.definitions if definition.kind is DefKind.FUNCTION}


def _stays(site: Site, before: Source, after: Source) -> bool:
    """Whether a site's text is still in its own function. A diff may show it as the helper made from it."""
    text = "\n".join(before.lines[site.start_line - 1 : site.end_line])
    holders = (after.facts.definitions[index] for index in after.facts.find(site.symbol))
    return any(
        text in "\n".join(after.lines[class_id.start_line - 1 : class_id.end_line]) for class_id in holders
    )


def _bodies(sites: Iterable[Site], sources: Mapping[str, Source]) -> set[int]:
    functions = ((sources[site.path].facts, sources[site.path].facts.find(site.symbol)) for site in sites)
    return {body.exact for facts, indexes in functions for body in facts.bodies if body.function in indexes}
