"""Files and packages that no entry point, import, loader or text reaches."""

from collections.abc import Iterator
from math import prod
from pathlib import Path

from sweeper_analyzers.analyzer import Analyzer, Category
from sweeper_analyzers.candidates import Candidate, Kind
from sweeper_analyzers.facts import DefKind
from sweeper_analyzers.link.import_graph import holds
from sweeper_analyzers.link.modules import PyModule
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.reach.modules import ModuleReach, has_code, name_of
from sweeper_analyzers.reach.orphans import orphans_of
from sweeper_analyzers.reach.removal import CODEMOD, lines_in, removal_plan, sites_of
from sweeper_analyzers.roles import Role
from sweeper_analyzers.semantic.side_effects import SideEffects
from sweeper_analyzers.wording import listed

_ODDS = 9.0
_MOST_EVIDENCE = 12
_LARGE_GROUP = 10


def find_dead_modules(project: Project) -> Iterator[Candidate]:
    reach = project.shared(ModuleReach)
    for group in reach.groups(reach.by_nothing) if reach.knows_entry_points else ():
        if has_code(group[0]):
            yield _candidate(project, group)


def _candidate(project: Project, group: list[PyModule]) -> Candidate:
    files = [module.first for module in group]
    orphans = orphans_of(project, files)
    sites = sites_of(project, [*files, *orphans])
    package = next((outer for outer in group if all(holds(outer, module) for module in group)), None)
    if package and package.is_package:
        variant, names = "package", [f"{package.folder}/"]
    else:
        variant, names = "module", [module.path for module in group if has_code(module)]
    signs = list(_signs_of_use(project, group))
    odds = _ODDS * prod(factor for factor, _ in signs)
    evidence = [_importers(project, module, group) for module in group[:_MOST_EVIDENCE] if has_code(module)]
    evidence += (f"{site.symbol} of {site.path} is used only here" for site in sites[len(files) :])
    return Candidate(
        kind=Kind.DEAD_MODULE,
        variant=variant,
        title=f"Delete the unused {variant}{'s' if names[1:] else ''} {listed(names)}",
        why="No entry point, import, loader, setting or script leads to it.",
        sites=sites,
        removed=sites,
        lines_saved=lines_in(sites),
        evidence=(*(sign for _, sign in signs), *evidence),
        strength=round(odds / (1 + odds), 2),
        plan=removal_plan(project, [*files, *orphans]),
    )


def _importers(project: Project, module: PyModule, group: list[PyModule]) -> str:
    imported_by = project.shared(ModuleReach).imported_by
    paths = [other.path for other in group if other is not module and module in imported_by(other)]
    return f"{module.path} is imported only by {listed(paths)}" if paths else f"nothing imports {module.path}"


def _signs_of_use(project: Project, group: list[PyModule]) -> Iterator[tuple[float, str]]:
    """Yield a factor for the odds, with its explanation, for each sign that the files may be wanted."""
    head, usage = group[0], project.usage
    if project.shared(SideEffects).on_load(head):
        yield 0.4, f"loading {head.path} may register something, so perhaps an import of it is missing"
    if origin := usage.words.origin(name_of(head)):
        yield 0.6, f"{origin.path} has the word {name_of(head)}, which seems to mean something else"
    if "deprecated" in project.text(head.path).lower():
        yield 0.08, f"{head.path} speaks of deprecation, and may be kept for old callers"
    if head.facts.prose.says_kept:
        yield 0.1, f"a comment or docstring in {head.path} says that code is kept on purpose"
    if head.role is Role.TEST:
        yield 0.5, "it lies among the tests, where it may be a sample"
    if not head.facts.of_kind(DefKind.FUNCTION, DefKind.CLASS):
        yield 0.5, f"{head.path} defines no function or class, and a tool may read it"
    if len(group) > _LARGE_GROUP:
        yield 0.2, "so many files may have an entry point outside the repository"


DEAD_MODULE = Analyzer(
    kind=Kind.DEAD_MODULE,
    find=find_dead_modules,
    codemod=CODEMOD,
    guide=Path(__file__).with_name("guide.toml"),
    category=Category.DELETION,
    summary="A file or package that nothing reaches.",
    batch_title="Delete unused modules",
    removes_public_names=True,
)
