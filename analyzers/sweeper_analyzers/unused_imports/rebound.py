"""Imports of no use whose name the file does use, as another statement binds it too."""

from collections.abc import Iterator
from itertools import pairwise

import msgspec

from sweeper_analyzers.candidates import Candidate, Kind, Plan
from sweeper_analyzers.facts import MODULE_INDEX, Definition, DefKind, Flags, import_root
from sweeper_analyzers.link.modules import PyModule
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.rewriting.deletion_spec import REBOUND, DeletionSpec
from sweeper_analyzers.semantic.imports import ImportVerdict, ImportVerdicts
from sweeper_analyzers.wording import listed

_NOT_PLAIN = (
    Flags.CONDITIONAL | Flags.IN_TRY_OR_WITH | Flags.REASSIGNED | Flags.SHARES_LINE | Flags.BARE_ANNOTATION
)


def find_rebound(project: Project, module: PyModule) -> Iterator[Candidate]:
    """Yield a candidate for a module's overwritten imports and unused sibling submodules."""
    evidence: dict[int, str] = {}
    for name, ids in module.names.items():
        if len(ids) > 1 and name != "*" and _are_plain(project, module, ids):
            evidence |= _overwritten(project, module, ids) | _unused_siblings(project, module, ids)
    verdicts = project.shared(ImportVerdicts)
    spare = [
        import_id
        for import_id in sorted(evidence)
        if verdicts.of(module)[import_id] is ImportVerdict.REMOVABLE
    ]
    if not spare:
        return
    targets = tuple(project.definitions[import_id].target for import_id in spare)
    bindings = tuple(zip(map(module.symbol, spare), targets, strict=True))
    yield Candidate(
        kind=Kind.UNUSED_IMPORT,
        variant=REBOUND,
        title=f"Remove unused import{'s' * (len(spare) > 1)} of {listed(targets)} from {module.file_name}",
        why="The file uses the name, but only for what another statement binds it to.",
        sites=tuple(map(project.site, spare)),
        lines_saved=len(spare),
        evidence=tuple(evidence[import_id] for import_id in spare),
        strength=0.8,
        plan=Plan((module.path,), 0, msgspec.msgpack.encode([DeletionSpec(module.path, bindings=bindings)])),
    )


def _are_plain(project: Project, module: PyModule, ids: list[int]) -> bool:
    """Whether a name is in use, and is bound by different statements that always run, to different things."""
    bindings = [project.definitions[symbol_id] for symbol_id in ids]
    targets = [binding.target for binding in bindings if binding.kind is DefKind.IMPORT]
    return (
        len(set(targets)) == len(targets) > 0
        and len({binding.start_line for binding in bindings}) == len(bindings)
        and not project.any_flagged(ids, _NOT_PLAIN)
        and ids[0] - module.first not in module.facts.unused_imports
    )


def _overwritten(project: Project, module: PyModule, ids: list[int]) -> dict[int, str]:
    """Return the imports that the next binding replaces before any code can read them."""
    definitions, found = module.facts.definitions, {}
    for old, new in pairwise(symbol_id - module.first for symbol_id in ids):
        first, second = definitions[old], definitions[new]
        if first.kind is not DefKind.IMPORT or _bind_one_package(first, second):
            continue
        users = module.facts.users_of(old)
        # The lines of the module's own code are not recorded, so it may stand in any gap.
        has_gap = any(
            below.start_line > above.end_line + 1 for above, below in pairwise(definitions[old : new + 1])
        )
        is_read = any(
            has_gap if user is definitions[MODULE_INDEX] else user.start_line <= second.end_line
            for user in users
        )
        if not is_read:
            found[module.first + old] = f"line {second.start_line} binds {first.name} again before any use"
    return found


def _bind_one_package(first: Definition, second: Definition) -> bool:
    return second.kind is DefKind.IMPORT and import_root(first) == import_root(second)


def _unused_siblings(project: Project, module: PyModule, ids: list[int]) -> dict[int, str]:
    """Return each `import a.b` of a file that reaches other parts of `a`, through other imports."""
    imports = {import_id: project.definitions[import_id] for import_id in ids}
    package = imports[ids[0]].name
    if not all(found.kind is DefKind.IMPORT and import_root(found) == package for found in imports.values()):
        return {}
    paths = [path for path in module.facts.qualified_names if _lies_in(path, package)]
    unused = {
        import_id: f"nothing uses {found.target}"
        for import_id, found in imports.items()
        if not any(_lies_in(path, found.target) or _lies_in(found.target, path) for path in paths)
    }
    staying = [found.target for import_id, found in imports.items() if import_id not in unused]
    # A path that no import leads to may be loaded by one that seems unused.
    are_reached = all(any(_lies_in(path, target) for target in staying) for path in paths)
    return unused if paths and are_reached else {}


def _lies_in(path: str, package: str) -> bool:
    return f"{path}.".startswith(f"{package}.")
