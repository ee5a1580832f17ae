"""Dicts or keyword sets that repeat most of their values, and constants that are defined again."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from string import ascii_uppercase

from sweeper_analyzers.analyzer import Analyzer, Category, Codemod, FactsByPath
from sweeper_analyzers.candidates import Candidate, Kind, Site
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import Role
from sweeper_analyzers.shared_config import constants
from sweeper_analyzers.shared_config.grouping import FEWEST_SHARED, ConfigGroup, ConfigSite, find_groups
from sweeper_analyzers.shared_config.planning import plan_hoisting
from sweeper_analyzers.wording import listed, weight_of

_BLAND = frozenset({'""', "0", "1", "-1", "0.0", "[]", "()", "{}"})
_FEWEST_SHARED_IN_TESTS = 5
_HTTP_VERBS = frozenset({"get", "post", "put", "patch", "delete", "head"})
_MOST_COLUMNS = 6
_MOST_DECLARED = 12
_STRENGTH = 0.05
_STRENGTH_OF_COPIES = 0.3
"""Maintainers seldom want values shared, unless one file repeats all of them."""


def find(project: Project) -> Iterator[Candidate]:
    """Yield a candidate for each group of calls, dicts or constants that repeat the same literal values."""
    yield from constants.find_repeated_constants(project)
    buckets: defaultdict[tuple[str, Role, str], list[ConfigSite]] = defaultdict(list)
    for module in project.reportable_modules():
        sets = module.facts.literal_sets
        per_statement = Counter((found.start_line, found.callee) for found in sets)
        for literals in sets:
            member = ConfigSite(module, literals)
            # Several in one statement are the rows of a table.
            if per_statement[literals.start_line, literals.callee] == 1 and not project.is_suppressed(
                _site(member), Kind.SHARED_CONFIG
            ):
                is_shareable = module.role is Role.PRODUCTION
                destination = project.tree.top_package(module.path) if is_shareable else module.path
                buckets[destination, module.role, _purpose(literals.callee)].append(member)
    for members in buckets.values():
        for group in find_groups(members, project.options.config_overlap):
            if _is_configuration(group):
                yield _group_candidate(project, group)


def _purpose(callee: str) -> str:
    """Return a key that is equal for calls that take the same settings, as the verbs of a client do."""
    receiver, _, method = callee.rpartition(".")
    return f"{receiver}.request" if receiver and method in _HTTP_VERBS else "" if callee == "dict" else callee


def _is_distinctive(value: str) -> bool:
    """Whether a repeated value says much. A flag does not, and a named constant is shared already."""
    return value not in _BLAND and not all(map(str.isidentifier, value.split(".")))


def _site(member: ConfigSite) -> Site:
    module, literals = member.module, member.literals
    return Site(module.path, literals.start_line, literals.end_line, module.facts.symbol(literals.owner))


def _is_configuration(group: ConfigGroup) -> bool:
    """Whether the shared values are distinctive enough to be settings, and not a table's rows."""
    telling = sum(_is_distinctive(value) and key[:1].isalpha() for key, value in group.shared)
    if group.members[0].module.role is Role.TEST and telling < _FEWEST_SHARED_IN_TESTS:
        return False
    # The same declaration in each of many modules is a protocol or a table that each answers for itself.
    sites = [_site(member) for member in group.members]
    symbols, paths = {site.symbol for site in sites}, {site.path for site in sites}
    is_declaration = len(symbols) == 1 and len(paths) == len(sites)
    return telling >= 1 and not (is_declaration and not FEWEST_SHARED <= telling <= _MOST_DECLARED)


def _group_candidate(project: Project, group: ConfigGroup) -> Candidate:
    members, shared = group.members, group.shared
    sites = tuple(map(_site, members))
    callee, module = members[0].literals.callee, members[0].module
    what = f"calls of {callee.removeprefix('?.')}" if callee else "dicts"
    spread = sum(site.end_line - site.start_line >= len(shared) for site in sites)
    plan, declined = plan_hoisting(project, group)
    is_copied = group.overlap == 1 and all(member.module is module for member in members)
    return Candidate(
        kind=Kind.SHARED_CONFIG,
        variant="keywords" if callee else "dict",
        title=f"Share {listed([key for key, _ in shared])} among {len(sites)} {what}",
        why=f"{len(sites)} {what} repeat {len(shared)} values, so a change to one must be made in each.",
        sites=sites,
        lines_saved=max(0, spread * (len(shared) - 1) - len(shared) - 2),
        evidence=_side_by_side(group, sites),
        strength=weight_of(module) * (_STRENGTH_OF_COPIES if is_copied else _STRENGTH),
        overlap=group.overlap,
        plan=plan,
        declined=declined,
    )


def _side_by_side(group: ConfigGroup, sites: tuple[Site, ...]) -> tuple[str, ...]:
    """Return a row for each key, which shows where its values agree.

    Letters stand for the values. Any of them may be a secret, and evidence is published in pull requests.
    """
    columns = [dict(member.literals.items) for member in group.members[:_MOST_COLUMNS]]
    more = " | ..." if len(sites) > _MOST_COLUMNS else ""
    rows = ["in " + " | ".join(site.symbol or site.path for site in sites[:_MOST_COLUMNS]) + more]
    shared = dict(group.shared)
    for key in dict.fromkeys(key for column in columns for key in column):
        values = [column.get(key) for column in columns]
        labels = dict(zip(dict.fromkeys(filter(None, values)), ascii_uppercase, strict=False))
        cells = ("(absent)" if value is None else labels.get(value, "(computed)") for value in values)
        rows.append(f"{key}: the same in all" if key in shared else f"{key}: {' | '.join(cells)}{more}")
    return tuple(rows)


def still_present(candidate: Candidate, before: FactsByPath, after: FactsByPath) -> bool:
    """Whether a patch removed too few literal values from the candidate's sites."""
    if candidate.variant == constants.VARIANT:
        return constants.all_are_defined(candidate, after)

    def repeated_values(facts: FactsByPath) -> int:
        places = {(site.path, site.symbol) for site in candidate.sites}
        return sum(
            len(found.items)
            for path in {site.path for site in candidate.sites}
            for found in facts[path].literal_sets
            if (path, facts[path].symbol(found.owner)) in places
        )

    return repeated_values(before) - repeated_values(after) < FEWEST_SHARED * len(candidate.sites)


SHARED_CONFIG = Analyzer(
    kind=Kind.SHARED_CONFIG,
    find=find,
    codemod=Codemod(
        rewrite="sweeper_analyzers.shared_config.codemod:rewrite", remains=still_present, partial_rescan=True
    ),
    guide=Path(__file__).with_name("guide.toml"),
    category=Category.CONSOLIDATION,
    summary="Three or more dict literals or keyword sets that share most values, or a repeated constant.",
    batch_title="Share repeated configuration",
    anonymous_sites=True,
)
