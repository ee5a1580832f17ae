"""What the imports that a patch adds or drops do to loading (rule 7, and a repository's import bans)."""

from collections.abc import Iterator, Mapping, Sequence

from sweeper.config.analysis import RepositoryRule
from sweeper.records import Refutation
from sweeper.rules.catalogue import Rule
from sweeper.rules.changes import FileChange, Import
from sweeper_analyzers.candidates import Candidate, Site
from sweeper_analyzers.link.import_graph import holds
from sweeper_analyzers.link.modules import STANDARD_LIBRARY, PyModule
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.semantic.exports import IdleExports
from sweeper_analyzers.semantic.imports import ImportVerdict, ImportVerdicts
from sweeper_analyzers.semantic.orphans import leftovers_in


def import_violations(
    project: Project,
    rules: Sequence[RepositoryRule],
    changes: Mapping[str, FileChange],
    candidates: Sequence[Candidate],
) -> Iterator[Refutation]:
    """Yield a refutation for each import that the patch breaks, may not add, or makes cyclic."""
    involved = {*changes, *(site.path for candidate in candidates for site in candidate.sites)}
    created = {project.modules[path] for path, change in changes.items() if change.is_new}
    removed = [site for candidate in candidates for site in candidate.removed]
    new_edges: dict[PyModule, list[PyModule]] = {}
    for path, change in changes.items():
        module = project.modules[path]
        if change.is_deleted:
            faults = list(_still_imported(project, module, changes))
        else:
            faults = list(_dropped(project, module, change, created, removed))
        for added in change.new_imports:
            faults += _added(project, module, added, involved)
            yield from _banned(project, rules, module, added)
            if added.runs_on_load:
                loaded = project.imports.loaded_by(module, added.target)
                new_edges.setdefault(module, []).extend(set(loaded).difference(project.imports.edges(module)))
        yield from (Refutation(Rule.STILL_LOADS, fault) for fault in faults)
    for module in new_edges:
        if _returns_to(project, module, new_edges):
            yield Refutation(Rule.STILL_LOADS, f"{module.path} would be in a new import cycle")


def _still_imported(project: Project, deleted: PyModule, changes: Mapping[str, FileChange]) -> Iterator[str]:
    """Yield a fault for each module that needs a file which the patch deletes."""
    graph = project.imports
    held = (
        (module for module in project.modules.values() if holds(deleted, module))
        if deleted.is_package
        else ()
    )
    for module in {*graph.importers.get(deleted, ()), *held, *map(project.modules.__getitem__, changes)}:
        change = changes.get(module.path)
        if change and change.is_deleted:
            continue
        if holds(deleted, module):
            yield f"{module.path} would be left without its package's {deleted.path}"
        elif not change or any(deleted in graph.modules_on(module, target) for target in change.imports):
            yield f"{module.path} imports {deleted.path}, which would be gone"


def _dropped(
    project: Project, module: PyModule, change: FileChange, created: set[PyModule], removed: Sequence[Site]
) -> Iterator[str]:
    """Yield a fault for each needed import that goes, unless it now takes its name from a new file."""
    moved_names = {
        added.target.rpartition(".")[2]
        for added in change.new_imports
        if not created.isdisjoint(project.imports.modules_on(module, added.target))
    }
    for symbol, target in change.dropped_imports:
        if symbol not in change.lost and target.rpartition(".")[2] in moved_names:
            continue
        for import_id in module.names[symbol]:
            if project.definitions[import_id].target != target or _goes_whole(project, import_id, removed):
                continue
            verdict = project.shared(ImportVerdicts).of(module).get(import_id, ImportVerdict.REMOVABLE)
            may_go = (check(project, module, import_id, change) for check in (_is_orphan, _is_idle_re_export))
            if verdict is not ImportVerdict.REMOVABLE and not any(may_go):
                yield f"{module.path} would no longer import {target}, and {verdict.value}"


def _is_idle_re_export(project: Project, module: PyModule, import_id: int, change: FileChange) -> bool:
    """Whether an import offers its name to nobody, and what it loads does not matter or is loaded still."""
    if not project.shared(IdleExports).is_re_export(import_id):
        return False
    staying = (other for other, _ in module.imports if module.symbol(other) not in change.lost)
    return not project.shared(ImportVerdicts).loads_for_effect(import_id, staying)


def _goes_whole(project: Project, import_id: int, removed: Sequence[Site]) -> bool:
    """Whether an import lies in code that goes whole, or takes its name from such code."""
    module, imported = project.module_of[import_id], project.definitions[import_id]
    loaded = project.imports.modules_on(module, imported.target)[-1:]
    subjects = (import_id, *project.references(import_id), *(other.first for other in loaded))
    return any(span.holds(project.site(subject)) for subject in subjects for span in removed)


def _is_orphan(project: Project, module: PyModule, import_id: int, change: FileChange) -> bool:
    """Whether an import was in use, and may go now that its users do."""
    if import_id - module.first in module.facts.unused_imports:
        return False
    symbol, leftovers = module.symbol(import_id), leftovers_in(project, module)
    return symbol in leftovers.imports or not set(leftovers.loaders.get(symbol, ())) <= set(change.lost)


def _added(project: Project, module: PyModule, added: Import, involved: set[str]) -> Iterator[str]:
    """Yield what is wrong with a new import: a module that is off limits, or a new dependency."""
    graph = project.imports
    if on_the_way := graph.modules_on(module, added.target):
        imported = on_the_way[-1]
        if imported not in graph.edges(module) and _is_needed_already(project, module, imported, involved):
            fault = graph.why_half_loaded(module, imported) if added.runs_on_load else ""
        else:
            fault = (graph.may_import if added.runs_on_load else graph.separates)(module, imported)
        if fault:
            yield fault
        return
    library = added.target.partition(".")[0]
    known = {
        imported.target.partition(".")[0]
        for path in involved
        if project.tree.distribution(path) == project.tree.distribution(module.path)
        for _, imported in project.modules[path].imports
    }
    if library not in STANDARD_LIBRARY and library not in known:
        yield f"{module.path} would start to depend on {library or added.target}"


def _banned(
    project: Project, rules: Sequence[RepositoryRule], module: PyModule, added: Import
) -> Iterator[Refutation]:
    """Yield a refutation for each of the repository's `forbid_imports` that a new import breaks."""

    def is_within(name: str, package: str) -> bool:
        return f"{name}.".startswith(f"{package}.")

    source = project.tree.dotted_name(module)
    targets = [added.target, *map(project.tree.dotted_name, project.imports.modules_on(module, added.target))]
    for rule in rules:
        for ban in rule.forbid_imports:
            if is_within(source, ban.source) and any(is_within(target, ban.target) for target in targets):
                yield Refutation(rule.number, f"{source} would import {ban.target}: {rule.text}")


def _returns_to(project: Project, start: PyModule, new_edges: Mapping[PyModule, list[PyModule]]) -> bool:
    """Whether the new imports lead back to a module. Each may be harmless, and together close a cycle."""
    pending = list(new_edges[start])
    reached: set[PyModule] = set()
    while pending:
        fresh = project.imports.closure(pending.pop()) - reached
        reached |= fresh
        pending += (target for module in fresh & new_edges.keys() for target in new_edges[module])
    return start in reached


def _is_needed_already(project: Project, module: PyModule, imported: PyModule, involved: set[str]) -> bool:
    """Whether a file of the patch, in the importer's package, already loads the imported module's package."""
    graph = project.imports
    return any(
        not graph.separates(module, relative) and not graph.separates(imported, loaded)
        for relative in map(project.modules.__getitem__, involved)
        for loaded in graph.edges(relative)
    )
