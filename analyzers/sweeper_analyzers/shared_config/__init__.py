"""Three or more dicts or keyword sets that repeat most of their values."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import msgspec

from sweeper_analyzers.analyzer import Analyzer, Codemod, FactsByPath
from sweeper_analyzers.candidates import Candidate, Kind, Plan, Site
from sweeper_analyzers.duplicates.frames import Frames
from sweeper_analyzers.duplicates.observers import Observers
from sweeper_analyzers.duplicates.words import shared_words, words_of
from sweeper_analyzers.facts import Form
from sweeper_analyzers.link.modules import Module
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import Role
from sweeper_analyzers.shared_config.grouping import FEWEST_SHARED, Group, Item, Member, find_groups
from sweeper_analyzers.shared_config.orders import Orders, run_at
from sweeper_analyzers.wording import listed, weight_of

_BLAND = frozenset({'""', "0", "1", "-1", "0.0", "[]", "()", "{}"})
_FEWEST_SHARED_IN_TESTS = 5
_HTTP_VERBS = frozenset({"get", "post", "put", "patch", "delete", "head"})
_MOST_COLUMNS = 6
_MOST_DECLARED = 12
_FEWEST_HOISTED = 4


def find(project: Project) -> Iterator[Candidate]:
    buckets: defaultdict[tuple[str, Role, str], list[Member]] = defaultdict(list)
    for module in project.reportable_modules():
        sets = module.facts.literal_sets
        per_statement = Counter((each.start_line, each.callee) for each in sets)
        for literals in sets:
            member = Member(module, literals)
            # Several in one statement are the rows of a table.
            if per_statement[literals.start_line, literals.callee] == 1 and not project.is_silenced(
                _site(member), Kind.SHARED_CONFIG
            ):
                is_shareable = module.role is Role.PRODUCTION
                home = project.tree.top_package(module.path) if is_shareable else module.path
                buckets[home, module.role, _purpose(literals.callee)].append(member)
    for members in buckets.values():
        for group in find_groups(members, project.options.config_overlap):
            if _is_configuration(group):
                yield _candidate(project, group)


def _purpose(callee: str) -> str:
    """dict() is a dict, and the verbs of an HTTP client take the same settings."""
    receiver, _, method = callee.rpartition(".")
    return f"{receiver}.request" if receiver and method in _HTTP_VERBS else "" if callee == "dict" else callee


def _is_telling(value: str) -> bool:
    """A flag says little, and a named constant is shared already."""
    return value not in _BLAND and not all(map(str.isidentifier, value.split(".")))


def _site(member: Member) -> Site:
    module, literals = member.module, member.literals
    return Site(module.path, literals.start_line, literals.end_line, module.facts.symbol(literals.owner))


def _is_configuration(group: Group) -> bool:
    telling = sum(_is_telling(value) and key[:1].isalpha() for key, value in group.shared)
    if group.members[0].module.role is Role.TEST and telling < _FEWEST_SHARED_IN_TESTS:
        return False
    # The same declaration in each of many modules is a protocol or a table that each answers for itself.
    sites = [_site(member) for member in group.members]
    is_declaration = len({site.symbol for site in sites}) == 1 and len({site.path for site in sites}) == len(
        sites
    )
    return telling >= 1 and not (is_declaration and not FEWEST_SHARED <= telling <= _MOST_DECLARED)


def _candidate(project: Project, group: Group) -> Candidate:
    members, shared = group.members, group.shared
    sites = tuple(map(_site, members))
    callee, module = members[0].literals.callee, members[0].module
    what = f"calls of {callee.removeprefix('?.')}" if callee else "dicts"
    spread = sum(site.end_line - site.start_line >= len(shared) for site in sites)
    plan, declined = _plan(project, group)
    definitions = module.facts.definitions
    is_field = definitions[definitions[members[0].literals.owner].parent].form is Form.CLASS and (
        definitions[members[0].literals.owner].form is Form.VARIABLE
    )
    telling = sum(_is_telling(value) for _, value in shared)
    return Candidate(
        kind=Kind.SHARED_CONFIG,
        variant="keywords" if callee else "dict",
        title=f"Share {listed([key for key, _ in shared])} among {len(sites)} {what}",
        why=f"{len(sites)} {what} repeat {len(shared)} values, so a change to one must be made in each.",
        sites=sites,
        lines_saved=max(0, spread * (len(shared) - 1) - len(shared) - 2),
        evidence=_side_by_side(group, sites),
        strength=weight_of(module) * group.overlap * min(0.7, 0.15 * telling) * (0.4 if is_field else 1),
        overlap=group.overlap,
        plan=plan,
        declined=declined,
    )


def _side_by_side(group: Group, sites: tuple[Site, ...]) -> tuple[str, ...]:
    columns = [dict(member.literals.items) for member in group.members[:_MOST_COLUMNS]]
    more = " | ..." if len(sites) > _MOST_COLUMNS else ""
    rows = ["in " + " | ".join(site.symbol or site.path for site in sites[:_MOST_COLUMNS]) + more]
    shared = dict(group.shared)
    for key in dict.fromkeys(key for column in columns for key in column):
        cells = (column[key] or "(computed)" if key in column else "(absent)" for column in columns)
        rows.append(f"{key}: {shared[key]} in all" if key in shared else f"{key}: {' | '.join(cells)}{more}")
    return tuple(rows)


def _plan(project: Project, group: Group) -> tuple[Plan | None, str]:
    members, module = group.members, group.members[0].module
    if module.role is not Role.PRODUCTION:
        return None, "a test often reads better with its values in view"
    if any(member.module is not module for member in members):
        return None, "the sites are in several files, and where the values belong is a design choice"
    if len({member.literals.callee for member in members}) > 1:
        return None, "the sites are not all written the same way"
    run = _longest_run(group)
    if len(run) < FEWEST_SHARED:
        return None, "sharing the values would change their order, or share a list or dict that each now owns"
    lines_fewer = len(members) * (len(run) - 1) - len(run) - 2
    if len(run) < _FEWEST_HOISTED or any(
        each.literals.end_line - each.literals.start_line < len(run) for each in members
    ):
        return None, "a shared constant would not make the file much shorter"
    symbols = tuple(dict.fromkeys(module.facts.symbol(member.literals.owner) for member in members))
    constant = _constant_name(members[0].literals.callee, symbols, module.stem)
    if project.shared(Observers).is_searched(module):
        return None, f"{module.path} is searched for names at run time, which could turn up a new constant"
    owners = (module.facts.definitions[member.literals.owner] for member in members)
    if _may_be_data(project, module) or any(
        project.shared(Frames).may_be_compiled(module, o) for o in owners
    ):
        return None, "the code may be read from its source, by something that does not follow **"
    orders = Orders(module.path, constant, members[0].literals.callee, symbols, run)
    return Plan((module.path,), lines_fewer, msgspec.msgpack.encode(orders)), ""


def _may_be_data(project: Project, module: Module) -> bool:
    """Whether it holds only values, and code that never imports it may parse it."""
    return (
        all(each.form is Form.VARIABLE for each in module.facts.definitions[1:])
        and not project.usage.is_imported(module)
        and any("ast.literal_eval" in each.facts.paths for each in project.modules.values())
    )


def _longest_run(group: Group) -> tuple[Item, ...]:
    """Items that are adjacent everywhere can be spliced in without reordering, and immutable ones shared."""
    items = group.members[0].literals.items
    usable = {
        item
        for item in group.shared
        if not re.search(r"[\[{]|(?!True|False|None)\b[^\W\d]", re.sub(r'\w*"[^"]*"', "", item[1]))
    }
    runs = (
        items[start:end]
        for start in range(len(items))
        for end in range(start + FEWEST_SHARED, len(items) + 1)
    )
    for run in sorted((run for run in runs if usable.issuperset(run)), key=len, reverse=True):
        if all(run_at(member.literals.items, run) is not None for member in group.members):
            return run
    return ()


def _constant_name(callee: str, symbols: tuple[str, ...], stem: str) -> str:
    callee, *owners = (name.rpartition(".")[2] for name in (callee, *symbols))
    common = [word for word in shared_words(owners) if word not in ("get", "init", "test")]
    subject = (words_of(callee) if callee != "dict" else []) or common or words_of(stem.rpartition("/")[2])
    return "_".join(["", *(word for word in subject if not word.startswith("default")), "defaults"]).upper()


def remains(candidate: Candidate, before: FactsByPath, after: FactsByPath) -> bool:
    def repeated_values(facts: FactsByPath) -> int:
        places = {(site.path, site.symbol) for site in candidate.sites}
        return sum(
            len(each.items)
            for path in {site.path for site in candidate.sites}
            for each in facts[path].literal_sets
            if (path, facts[path].symbol(each.owner)) in places
        )

    return repeated_values(before) - repeated_values(after) < FEWEST_SHARED * len(candidate.sites)


SHARED_CONFIG = Analyzer(
    kind=Kind.SHARED_CONFIG,
    find=find,
    codemod=Codemod(rewrite="sweeper_analyzers.shared_config.codemod:rewrite", remains=remains),
    guide=Path(__file__).with_name("guide.toml"),
)
