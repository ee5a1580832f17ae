"""A plan to delete whole files and definitions, and how to tell that a patch has. This needs no libcst."""

from collections.abc import Sequence

import msgspec

from sweeper_analyzers.analyzer import Codemod, FactsByPath
from sweeper_analyzers.candidates import Candidate, Plan, Site
from sweeper_analyzers.dead_code.definitions import deletion_plan
from sweeper_analyzers.facts import DefKind
from sweeper_analyzers.link.project import Project


class Removal(msgspec.Struct, frozen=True):
    files: tuple[str, ...]
    deletions: bytes
    """The orders of the deleting codemod, if any definitions go."""


def removal_plan(project: Project, doomed: Sequence[int]) -> Plan:
    """Plan to delete some definitions. A module among them stands for its file."""
    files = [symbol_id for symbol_id in doomed if project.definitions[symbol_id].kind is DefKind.MODULE]
    paths = tuple(project.module_of[symbol_id].path for symbol_id in files)
    rest = [symbol_id for symbol_id in doomed if project.module_of[symbol_id].path not in paths]
    inner = deletion_plan(project, rest) if rest else Plan((), 0, b"")
    lines = inner.lines_fewer + sum(project.definitions[symbol_id].code_lines for symbol_id in files)
    return Plan((*paths, *inner.paths), lines, msgspec.msgpack.encode(Removal(paths, inner.orders)))


def sites_of(project: Project, doomed: Sequence[int]) -> tuple[Site, ...]:
    """Return the sites of some definitions and files. Imports go without saying."""
    defined = (symbol_id for symbol_id in doomed if project.definitions[symbol_id].kind is not DefKind.IMPORT)
    return tuple(dict.fromkeys(map(project.site, defined)))


def lines_in(sites: Sequence[Site]) -> int:
    return sum(site.end_line - site.start_line + 1 for site in sites)


def still_present(candidate: Candidate, before: FactsByPath, after: FactsByPath) -> bool:
    """Whether a definition, or the code of a file, is still there after a patch."""
    return any(
        after[site.path].find(site.symbol) if site.symbol else after[site.path].definitions[1:]
        for site in candidate.sites
    )


CODEMOD = Codemod(rewrite="sweeper_analyzers.reach.codemod:rewrite", remains=still_present)
