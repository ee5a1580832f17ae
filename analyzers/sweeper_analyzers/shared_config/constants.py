"""Constants that several modules each define for themselves."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from math import log2
from typing import NamedTuple

from sweeper_analyzers.analyzer import FactsByPath
from sweeper_analyzers.candidates import Candidate, Kind
from sweeper_analyzers.facts import DefKind, Flags
from sweeper_analyzers.fingerprints import Constant
from sweeper_analyzers.link.modules import PyModule
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import Role
from sweeper_analyzers.wording import listed, weight_of

VARIANT = "constant"
_LEAST_SIZE = 2
_DISTINCTIVE_SIZE = 12
"""Two modules do not arrive at so long a value by chance."""
_SIZE_UNDER_TWO_NAMES = 30
_FEWEST_PLAIN_COPIES = 3


class Copy(NamedTuple):
    module: PyModule
    constant: Constant
    name: str
    """Without leading underscores."""

    @property
    def id(self) -> int:
        return self.module.first + self.constant.definition


def find_repeated_constants(project: Project) -> Iterator[Candidate]:
    """Yield a candidate for each value that modules of one package define under one name, or a long one."""
    groups: defaultdict[tuple[str, int, str], list[Copy]] = defaultdict(list)
    namesakes: Counter[str] = Counter()
    for module in project.reportable_modules():
        for constant in module.facts.constants if module.role is Role.PRODUCTION else ():
            name = module.facts.definitions[constant.definition].name.lstrip("_")
            namesakes[name] += 1
            if constant.size >= _LEAST_SIZE:
                key = "" if constant.size >= _SIZE_UNDER_TWO_NAMES else name
                groups[project.tree.top_package(module.path), constant.value, key].append(
                    Copy(module, constant, name)
                )
    for group in groups.values():
        copies = [copy for copy in group if _is_in_use(project, copy)] if len(group) > 1 else []
        if len({copy.module for copy in copies}) < 2:
            continue
        # Where the name has other values too, each module answers for itself.
        is_setting = namesakes[copies[0].name] > len(group)
        is_distinctive = copies[0].constant.size >= _DISTINCTIVE_SIZE
        if is_distinctive or (len(copies) >= _FEWEST_PLAIN_COPIES and not is_setting):
            yield _candidate(project, copies, is_distinctive and not is_setting)


def _is_in_use(project: Project, copy: Copy) -> bool:
    """Whether code reads it by name. One that only a framework reads has to be in each module."""
    if project.any_flagged([copy.id], Flags.REBOUND):
        return False
    is_read = copy.id in project.usage.users or bool(copy.module.facts.users_of(copy.constant.definition))
    return is_read and not project.is_suppressed(project.site(copy.id), Kind.SHARED_CONFIG)


def _candidate(project: Project, copies: list[Copy], is_telling: bool) -> Candidate:
    """Describe the copies. The value is not quoted, as it may be a secret."""
    sites = tuple(sorted(project.site(copy.id) for copy in copies))
    names = list(dict.fromkeys(site.symbol for site in sites))
    sizes = [project.definitions[copy.id].code_lines for copy in copies]
    most_named = max(Counter(copy.name for copy in copies).values())
    strength = (0.3 if is_telling else 0.1) + 0.2 * log2(max(1, most_named - 1)) - 0.1 * (most_named == 1)
    imported = [copy for copy in copies if copy.id in project.usage.users]
    return Candidate(
        kind=Kind.SHARED_CONFIG,
        variant=VARIANT,
        title=f"{names[0]} is defined {len(sites)} times with one value"
        if len(names) == 1
        else f"{listed(names)} have the same value",
        why=f"{len(sites)} constants hold the same value, so a change to one must be made in each."
        " One could be imported by all.",
        sites=sites,
        lines_saved=max(1, sum(sizes) - max(sizes) - len(sizes) + 1),
        evidence=tuple(f"other modules already use the one in {copy.module.path}" for copy in imported[:1]),
        strength=round(min(0.7, max(0.05, strength)) * min(weight_of(copy.module) for copy in copies), 3),
        declined="the values may be equal by chance, and where the constant belongs is a design choice",
    )


def all_are_defined(candidate: Candidate, after: FactsByPath) -> bool:
    """Whether every copy is still a variable with a value of its own, and no import or alias."""
    return all(
        any(
            definition.kind is DefKind.VARIABLE and not definition.target
            for definition in map(
                after[site.path].definitions.__getitem__, after[site.path].find(site.symbol)
            )
        )
        for site in candidate.sites
    )
