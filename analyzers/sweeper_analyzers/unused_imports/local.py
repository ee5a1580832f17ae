"""Imports inside a function of what its module has imported already."""

from collections.abc import Iterator

from sweeper_analyzers.candidates import Candidate, Kind
from sweeper_analyzers.facts import DefKind, Flags, import_root
from sweeper_analyzers.link.modules import STANDARD_LIBRARY, PyModule, join
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import Role
from sweeper_analyzers.wording import listed

_REPLACEABLE = Flags.REBOUND | Flags.CONDITIONAL | Flags.IN_TRY_OR_WITH
_MEANT = Flags.NOQA | Flags.IN_TRY_OR_WITH | Flags.SHIM | Flags.REBOUND | Flags.COMMENTED


def find_local_repeats(project: Project, module: PyModule) -> Iterator[Candidate]:
    """Yield one candidate for a module's local imports that repeat one at its top."""
    facts = module.facts
    # In a test, a local import may be the very thing that is tested.
    if module.role is Role.TEST or facts.is_reflective or facts.loads_modules or "*" in module.names:
        return
    local = (import_id for import_id, imported in module.imports if imported.parent)
    repeats = (import_id for import_id in local if _repeats_top(project, import_id))
    ids = [import_id for import_id in repeats if _is_needless(project, import_id)]
    if ids:
        names = list(dict.fromkeys(project.definitions[symbol_id].name for symbol_id in ids))
        sites = tuple(map(project.site, ids))
        yield Candidate(
            kind=Kind.UNUSED_IMPORT,
            variant="local-repeat",
            title=f"Remove local import{'s' * (len(ids) > 1)} of {listed(names)} from {module.file_name}",
            why="The top of the file imports the same thing under the same name.",
            sites=sites,
            lines_saved=len({site.start_line for site in sites}),
            evidence=tuple(
                f"line {project.site(module.names[name][0]).start_line} imports {name}" for name in names
            ),
            strength=0.88,
            declined="unlike the first, it would see a replacement that is made at run time",
        )


def _repeats_top(project: Project, import_id: int) -> bool:
    """Whether a local import repeats one at the top of its file, and both are in use."""
    module, inner = project.module_of[import_id], project.definitions[import_id]
    if inner.name not in module.names:
        return False
    top, *others = module.names[inner.name]
    outer = project.definitions[top]
    return (
        (outer.kind, outer.target, import_root(outer)) == (inner.kind, inner.target, import_root(inner))
        and not (others or outer.flags & _REPLACEABLE or inner.flags & _MEANT)
        and {top - module.first, import_id - module.first}.isdisjoint(module.facts.unused_imports)
        and top < import_id
        and top not in project.usage.patched
    )


def _is_needless(project: Project, import_id: int) -> bool:
    """Whether nothing may replace what a local import finds. It looks its name up at each call."""
    usage, module, definition = project.usage, project.module_of[import_id], project.definitions[import_id]
    target = usage.imported[import_id]
    # Loading a submodule of that name rebinds it in the package.
    is_hidden = module.is_package and join(module.stem, definition.name) in project.tree.stems
    if is_hidden or _may_run_alone(project, import_id) or usage.patched.origin(*target.through):
        return False
    library = definition.target.partition(".")[0]
    if definition.flags & Flags.WHOLE_MODULE:
        # Tests hide an optional library, or stand in for it, by its name in sys.modules.
        return library in STANDARD_LIBRARY or library not in usage.words
    if target.outside:
        return library != "sys" and definition.name not in usage.words
    passed = map(project.definitions.__getitem__, target.through)
    return not any(found.kind is DefKind.VARIABLE or found.flags & _REPLACEABLE for found in passed)


def _may_run_alone(project: Project, import_id: int) -> bool:
    """Whether its function may be sent to another process or run at exit, and so needs its own imports."""
    function_id = project.parent(import_id)
    function = project.definitions[function_id]
    holder = project.parent(function_id) if project.is_member(function_id) else function_id
    is_nested = function.kind is not DefKind.FUNCTION or not project.is_top_level(holder)
    return is_nested or function.name == "__del__" or function.is_passed_on
