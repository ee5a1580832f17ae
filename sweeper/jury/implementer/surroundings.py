"""What a writer needs besides the sites: their imports and callers, and where shared code could go."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from sweeper.jury.workspace import Lookup, Workspace, abridged, clip
from sweeper.tasks.task import Excerpt
from sweeper_analyzers.candidates import Site
from sweeper_analyzers.facts import DefKind
from sweeper_analyzers.link.modules import PyModule
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.mentions import IDENTIFIER

_MOST_BASES = 2
_MOST_HOMES = 2
_MOST_USES = 12
_SHORT_METHOD_LINES = 8
_OUTLINE_WIDTH = 500


def related_lines(module: PyModule, site: Excerpt, lines: Sequence[str]) -> set[int]:
    """Return the lines of the short methods that a site calls on `self`, in which its copies may differ."""
    called = set(re.findall(r"\b(?:self|cls)\.(\w+)", "\n".join(lines[site.start_line - 1 : site.end_line])))
    holder = site.symbol.rpartition(".")[0]
    members = (module.facts.definitions[i] for name in called for i in module.facts.find(f"{holder}.{name}"))
    spans = (range(member.start_line, member.end_line + 1) for member in members)
    return {number for span in spans if len(span) <= _SHORT_METHOD_LINES for number in span}


def framing_lines(module: PyModule, shown: set[int], lines: Sequence[str]) -> set[int]:
    """Return the lines that open the classes and functions around some lines, and import their names."""
    definitions = module.facts.definitions[1:]
    framing: set[int] = set()
    for holder in definitions:
        span = range(holder.start_line, holder.end_line + 1)
        if holder.kind in (DefKind.CLASS, DefKind.FUNCTION) and not shown.isdisjoint(span):
            last = next((n for n in span if lines[n - 1].partition("#")[0].rstrip().endswith(":")), span[0])
            framing.update(range(span[0], last + 1))
    words = {word for number in shown | framing for word in IDENTIFIER.findall(lines[number - 1])}
    for _, imported in module.imports:
        if imported.name in (*words, "*", "annotations"):
            span = range(imported.start_line, imported.end_line + 1)
            named = (n for n in span if imported.name in IDENTIFIER.findall(lines[n - 1]))
            framing.update([span[0], *named, span[-1]])
    return framing


def uses_of(project: Project, sites: Sequence[Site], workspace: Workspace) -> list[str]:
    """List the uses of the top-level functions that are sites, as a merge may have to redirect them."""
    names = {
        site.symbol
        for site in sites
        if (module := project.modules.get(site.path))
        for definition in map(project.definitions.__getitem__, module.names.get(site.symbol, ()))
        if site.start_line <= definition.start_line and definition.end_line <= site.end_line
    }
    found = {name: workspace.run(Lookup(tool="references", argument=name)) for name in sorted(names)}
    return [f"## Uses of {name}\n{abridged(rows.splitlines(), _MOST_USES)}" for name, rows in found.items()]


def homes_for(project: Project, sites: Sequence[Site], workspace: Workspace) -> Iterator[str]:
    """Outline the base classes that the sites share, and the modules that most of their files import."""
    bases = _common_bases(project, sites)[:_MOST_BASES]
    for class_id in bases:
        base = project.site(class_id)
        if base.path in workspace:
            members = (project.definitions[member] for member in project.classes.member_ids(class_id))
            outline = ", ".join(f"{found.name} {found.start_line}-{found.end_line}" for found in members)
            place = f"{base.path}:{base.start_line}-{base.end_line}"
            yield clip(f"Common base {base.symbol}, {place}: {outline}", _OUTLINE_WIDTH)
    modules = [project.modules[path] for path in sorted({s.path for s in sites} & project.modules.keys())]
    imported = Counter(other for module in modules for other in project.imports.edges(module))
    homes = [
        home
        for home, importers in imported.most_common()
        if importers > max(1, len(modules) / 2) and home.path in workspace and _defined(project, home)
    ]
    # Where the sites have a base in common, that is the better home.
    for home in [] if bases else homes[:_MOST_HOMES]:
        heading = f"Imported by most: {home.path} ({len(workspace.lines(home.path))} lines)"
        yield clip(f"{heading}: {', '.join(_defined(project, home))}", _OUTLINE_WIDTH // 2)


def _defined(project: Project, module: PyModule) -> list[str]:
    kinds = (DefKind.FUNCTION, DefKind.CLASS)
    return [name for name, ids in module.names.items() if project.definitions[ids[0]].kind in kinds]


def _common_bases(project: Project, sites: Sequence[Site]) -> list[int]:
    """Return the repository's classes that every site's class is or inherits from, nearest first."""
    lineages = []
    for site in sites:
        module = project.modules.get(site.path)
        ids = module.names.get(site.symbol.partition(".")[0], []) if module else []
        if not ids or project.definitions[ids[-1]].kind is not DefKind.CLASS:
            return []
        lineages.append(project.classes.ancestors(ids[-1]))
    return [base for base in lineages[0] if all(base in lineage for lineage in lineages)]
