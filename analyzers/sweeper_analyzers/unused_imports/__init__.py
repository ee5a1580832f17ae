"""Imports that nothing needs. A file's are one proposal, as they would be one commit."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import msgspec

from sweeper_analyzers.analyzer import Analyzer, Category
from sweeper_analyzers.candidates import Candidate, Kind, Plan
from sweeper_analyzers.facts import MODULE_INDEX, DefKind, Flags
from sweeper_analyzers.link.modules import PyModule
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.rewriting.deletion_spec import CODEMOD, REPEATED, DeletionSpec
from sweeper_analyzers.semantic.imports import ImportVerdict, ImportVerdicts
from sweeper_analyzers.semantic.orphans import OrphanVerdicts, leftovers_in
from sweeper_analyzers.semantic.side_effects import SideEffects
from sweeper_analyzers.unused_imports.local import find_local_repeats
from sweeper_analyzers.unused_imports.rebound import find_rebound
from sweeper_analyzers.wording import listed

_EXAMPLES = re.compile(r"(^|/)(docs?|examples?|tutorials?|gallery|galleries)/")
_DOCS = re.compile(r"(^|/)docs?/")
_SHOWN = "the documentation may show this file, or quote it by line number"


def find(project: Project) -> Iterator[Candidate]:
    """Yield the candidates for unused and repeated imports, grouped by file and verdict."""
    verdicts = project.shared(ImportVerdicts)
    for module in project.reportable_modules():
        # An example repeats its imports so that each part can be copied alone.
        if not _EXAMPLES.search(module.path):
            if repeated := module.facts.repeated_imports:
                yield _repeated_candidate(project, module, [module.first + index for index in repeated])
            yield from find_local_repeats(project, module)
            yield from find_rebound(project, module)
        unused = [module.first + index for index in module.facts.unused_imports]
        if all(map(verdicts.reliance, unused)):
            continue
        by_verdict: defaultdict[ImportVerdict, list[int]] = defaultdict(list)
        for import_id in unused:
            # One symbol is removed as a whole, so it is as good as its most needed binding.
            bindings = module.find(module.symbol(import_id))
            by_id = verdicts.of(module)
            found = {by_id[binding] if binding in unused else ImportVerdict.NEEDED for binding in bindings}
            strictest = next(verdict for verdict in reversed(ImportVerdict) if verdict in found)
            is_unused = all(binding in unused for binding in bindings)
            if strictest is ImportVerdict.NEEDED and is_unused and _is_left_behind(project, import_id):
                strictest = ImportVerdict.ORDERS_LOADING
            by_verdict[strictest].append(import_id)
        spare = by_verdict[ImportVerdict.REMOVABLE]
        if spare:
            is_shown = _DOCS.search(module.path) and module.file_name != "conf.py"
            yield _unused_candidate(project, module, spare, _SHOWN if is_shown else "")
        doubts = list(filter(by_verdict.get, (ImportVerdict.ORDERS_LOADING, ImportVerdict.UNKNOWN_LIBRARY)))
        if doubts:
            ids = sorted(import_id for verdict in doubts for import_id in by_verdict[verdict])
            yield _unused_candidate(project, module, ids, doubts[0].value)


def _is_left_behind(project: Project, import_id: int) -> bool:
    """Whether an import that loads registering code was written for its name, and not for that effect.

    It takes one definition from a module that other files load too. Its own file only defines things, unlike
    a script or a set-up file, which may have to load the module before those others run.
    """
    module, target = project.module_of[import_id], project.usage.imported.get(import_id)
    head = module.facts.definitions[MODULE_INDEX]
    only_defines = module.facts.of_kind(DefKind.FUNCTION, DefKind.CLASS) and not (
        module.facts.is_script or head.flags & Flags.HAS_SIDE_EFFECTS or module.file_name == "conftest.py"
    )
    imported = project.definitions[import_id]
    is_common = project.shared(SideEffects).is_harmless_library(imported.target)
    is_library_class = is_common and imported.name[0].isupper()
    if not (only_defines and target and (target.definitions or is_library_class)) or target.stems:
        return False
    is_loaded_elsewhere = project.shared(OrphanVerdicts).of(module)[import_id] is ImportVerdict.REMOVABLE
    return is_loaded_elsewhere and not project.shared(ImportVerdicts).reliance(import_id)


def _repeated_candidate(project: Project, module: PyModule, ids: list[int]) -> Candidate:
    names = list(dict.fromkeys(map(module.symbol, ids)))
    spec = msgspec.msgpack.encode([DeletionSpec(module.path, redundant=tuple(names))])
    return Candidate(
        kind=Kind.UNUSED_IMPORT,
        variant=REPEATED,
        title=f"Import {listed(names)} only once in {module.file_name}",
        why="An earlier line of the file imports the same thing under the same name.",
        sites=tuple(dict.fromkeys(map(project.site, ids))),
        lines_saved=len({project.definitions[symbol_id].start_line for symbol_id in ids}),
        strength=0.75,
        plan=Plan((module.path,), 0, spec, proven=True),
    )


def _unused_candidate(project: Project, module: PyModule, ids: list[int], declined: str) -> Candidate:
    symbols = tuple(dict.fromkeys(map(module.symbol, ids)))
    names = list(dict.fromkeys(project.definitions[symbol_id].name for symbol_id in ids))
    kept_lines = {imported.start_line for import_id, imported in module.imports if import_id not in ids}
    whole = {
        imported.start_line: imported
        for imported in (project.definitions[import_id] for import_id in ids)
        if imported.start_line not in kept_lines and not imported.flags & Flags.SHARES_LINE
    }.values()
    lines_fewer = sum(
        imported.code_lines
        for imported in whole
        if not (imported.parent or imported.flags & Flags.CONDITIONAL)
    )
    spec = msgspec.msgpack.encode([DeletionSpec(module.path, leftovers_in(project, module), imports=symbols)])
    file_name = "/".join(module.path.split("/")[-1 - module.is_package :])
    return Candidate(
        kind=Kind.UNUSED_IMPORT,
        variant="may-act" if declined else "spare",
        title=f"Remove unused import{'s' * (len(names) > 1)} {listed(names)} from {file_name}",
        why="No code, annotation or doctest here uses it, and no other file imports it from here.",
        sites=tuple(dict.fromkeys(map(project.site, ids))),
        lines_saved=sum(imported.code_lines for imported in whole),
        evidence=tuple(
            f"line {imported.start_line} imports {imported.target}"
            for imported in map(project.definitions.__getitem__, ids)
        ),
        strength=0.4 if declined else 0.88,
        plan=None if declined else Plan((module.path,), lines_fewer, spec, proven=True),
        declined=declined,
    )


UNUSED_IMPORT = Analyzer(
    kind=Kind.UNUSED_IMPORT,
    find=find,
    codemod=CODEMOD,
    guide=Path(__file__).with_name("guide.toml"),
    category=Category.DELETION,
    summary="An import that nothing needs.",
    batch_title="Remove unused imports",
    manual_variants=("may-act",),
    independent_sites=True,
)
