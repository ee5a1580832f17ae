"""Proposals to delete unused definitions."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import chain

import msgspec

from sweeper_analyzers.candidates import Candidate, Kind, Plan
from sweeper_analyzers.dead_code.groups import Unused
from sweeper_analyzers.dead_code.intent import Interface
from sweeper_analyzers.dead_code.liveness import Life
from sweeper_analyzers.dead_code.scoring import Scorer
from sweeper_analyzers.facts import Definition, DefKind, Flags, is_private
from sweeper_analyzers.link.modules import PyModule
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.rewriting.deletion_spec import DeletionSpec
from sweeper_analyzers.roles import EDITABLE
from sweeper_analyzers.semantic.exports import IdleExports
from sweeper_analyzers.semantic.imports import ImportVerdicts
from sweeper_analyzers.semantic.names import RemoveUnused
from sweeper_analyzers.semantic.orphans import leftovers_in
from sweeper_analyzers.semantic.test_collection import Fixtures
from sweeper_analyzers.wording import listed

_MOST_EVIDENCE = 12
_FEWEST_MARKED, _MARKER_CHANCE = 3, 0.3
_MAY_LEAVE_PASS = Flags.CONDITIONAL | Flags.IN_TRY_OR_WITH | Flags.SHARES_LINE
_ROOT_LOGGING = frozenset(
    f"logging.{level}" for level in "debug info warn warning error exception critical log".split()
)
_WHY = {
    Kind.DEAD_CODE: "No live code uses it, and no string, setting or framework convention leads to it.",
    Kind.UNUSED_PUBLIC: "Nothing in this repository uses, exports or documents it. Outside code still might.",
}
_ONLY_EXPORTED = (
    "Only `__all__` or a re-export names it, and an application has no outside users to offer it to."
)


def find_dead(project: Project) -> Iterator[Candidate]:
    unused = project.shared(Unused)
    for group in unused.groups(Life.DEAD):
        yield _removal_candidate(project, Kind.DEAD_CODE, group)
    for symbol_id in unused.liveness.untouchable:
        definition = project.definitions[symbol_id]
        if is_private(definition.name) and definition.kind is not DefKind.IMPORT:
            yield _removal_candidate(project, Kind.DEAD_CODE, [symbol_id])


def find_unused_public(project: Project) -> Iterator[Candidate]:
    for group in project.shared(Unused).groups(Life.IF_OUTSIDERS_USE_IT):
        if not all(is_private(project.definitions[member].name) for member in group):
            yield _removal_candidate(project, Kind.UNUSED_PUBLIC, group)


def _removal_candidate(project: Project, kind: Kind, group: list[int]) -> Candidate:
    defined = [member for member in group if project.definitions[member].kind is not DefKind.IMPORT]
    symbols = list(dict.fromkeys(project.module_of[member].symbol(member) for member in defined))
    noun = _noun(project, group[0])
    chance, hints = project.shared(Scorer).of(kind, defined)
    doomed = frozenset(group)
    re_exports = filter(project.shared(IdleExports).is_re_export, group)
    obstacles = chain(
        (_why_no_fix(project, member, doomed) for member in defined),
        (why_export_stays(project, import_id, doomed) for import_id in re_exports),
    )
    declined = next(filter(None, obstacles), "")
    is_application = kind is Kind.UNUSED_PUBLIC and project.options.application
    # A generated file drops its re-export when it is next made.
    shown = [member for member in group if member in defined or project.module_of[member].role in EDITABLE]
    candidate = Candidate(
        kind=kind,
        variant="chain" if len(symbols) > 1 else noun,
        title=f"Remove unused {noun} {symbols[0]}"
        if len(symbols) == 1
        else f"Remove unused {listed(symbols)}",
        why=_ONLY_EXPORTED if is_application else _WHY[kind],
        sites=tuple(dict.fromkeys(map(project.site, shown))),
        lines_saved=sum(
            statement.end_line - statement.start_line + 1 for statement in _statements(project, defined)
        ),
        evidence=(*dict.fromkeys(_use_of(project, member) for member in defined[:_MOST_EVIDENCE]), *hints),
        strength=min(chance, _MARKER_CHANCE) if _may_be_marker(project, group[0]) else chance,
        plan=None if declined else deletion_plan(project, group),
        declined=declined,
    )
    if calls := _root_logger_calls(project, group[0]):
        return msgspec.structs.replace(
            candidate,
            title=f"Log through the unused {symbols[0]}, not the root logger",
            plan=None,
            declined="the calls should probably use it, which changes where their records go",
        ).as_probable_bug(f"its file calls {listed(calls)}, which bypasses this logger")
    return candidate


def _root_logger_calls(project: Project, symbol_id: int) -> list[str]:
    """Return what a file calls of `logging.info` and the like, if the definition is that file's logger."""
    definition, module = project.definitions[symbol_id], project.module_of[symbol_id]
    if definition.kind is not DefKind.VARIABLE or not project.is_top_level(symbol_id):
        return []
    names = module.facts.qualified_names
    is_logger = any(names[index] == "logging.getLogger" for index in definition.qualified_names)
    is_own = is_logger and "getLogger()" not in project.source(symbol_id)
    return sorted(_ROOT_LOGGING.intersection(names)) if is_own else []


def _statements(project: Project, ids: list[int]) -> list[Definition]:
    """One definition for each statement, as an assignment may bind several names."""
    by_place = {project.origin(symbol_id): project.definitions[symbol_id] for symbol_id in ids}
    return list(by_place.values())


def _use_of(project: Project, symbol_id: int) -> str:
    """Return a sentence that says which unused code uses a definition, if any does."""
    users = [
        project.module_of[user].path
        if project.definitions[user].kind is DefKind.IMPORT
        else project.module_of[user].symbol(user)
        for user in sorted(project.shared(Unused).users.get(symbol_id, ()), key=project.position)
    ]
    use = f"used only by unused code in {listed(users)}" if users else "never referenced"
    exports = project.shared(IdleExports)
    if users and all(map(exports.is_re_export, project.shared(Unused).users[symbol_id])):
        use = f"only re-exported, by {listed(users)}"
    elif not users and exports.is_listed(symbol_id):
        use = "only listed in __all__"
    return f"{project.module_of[symbol_id].symbol(symbol_id)} is {use}"


def _noun(project: Project, symbol_id: int) -> str:
    kind, is_member = project.definitions[symbol_id].kind, project.is_member(symbol_id)
    if kind is DefKind.VARIABLE:
        return "attribute" if is_member else "variable"
    if any(decorator.endswith("property") for decorator in project.definitions[symbol_id].decorators):
        return "property"
    if project.shared(Fixtures).runs_on_request(symbol_id):
        return "fixture"
    return "method" if is_member and kind is DefKind.FUNCTION else kind.name.lower()


def _why_no_fix(project: Project, symbol_id: int, doomed: frozenset[int]) -> str:
    definition, module = project.definitions[symbol_id], project.module_of[symbol_id]
    if project.shared(Unused).must_wait(symbol_id, doomed):
        return "the dead code or unused import that names it must go first"
    if definition.flags & Flags.DOCTEST:
        return "its doctest would be lost"
    for line, user in module.facts.prose.users:
        is_here = definition.start_line - 1 <= line <= definition.end_line
        if is_here and not any(user in module.names for module in project.modules.values()):
            return f"a remark says that {user} uses it, which is not in this repository"
    if _may_be_marker(project, symbol_id):
        return "several modules set this constant and none reads it, so some outside tool may"
    if reason := RemoveUnused(symbol_id, doomed).blocked_by(project):
        return str(reason)
    is_public_member = project.is_member(symbol_id) and not is_private(definition.name)
    if (
        is_public_member
        and not project.options.application
        and project.shared(Interface).exports(project.parent(symbol_id))
    ):
        return "its class is exported, so it may have to be deprecated first"
    return ""


def why_export_stays(project: Project, import_id: int, doomed: Collection[int]) -> str:
    """Return why a re-export cannot be deleted with the doomed definitions, or ""."""
    module = project.module_of[import_id]
    if module.role not in EDITABLE:
        return f"{module.path} re-exports it, and is {module.role} code"
    life = project.shared(Unused).liveness.life
    staying = [other for other, _ in module.imports if life[other] is Life.LIVE and other not in doomed]
    if project.shared(ImportVerdicts).loads_for_effect(import_id, staying):
        return f"its re-export in {module.path} also loads a module that may do more than define names"
    return ""


def _may_be_marker(project: Project, symbol_id: int) -> bool:
    definition = project.definitions[symbol_id]
    if definition.kind is not DefKind.VARIABLE or definition.calls or not is_private(definition.name):
        return False
    namesakes = project.shared(Unused).by_name[definition.name]
    return len({project.module_of[namesake] for namesake in namesakes}) >= _FEWEST_MARKED


def deletion_plan(project: Project, group: list[int]) -> Plan:
    imports: defaultdict[PyModule, set[str]] = defaultdict(set)
    others: defaultdict[PyModule, set[str]] = defaultdict(set)
    for symbol_id in group:
        module, kind = project.module_of[symbol_id], project.definitions[symbol_id].kind
        (imports if kind is DefKind.IMPORT else others)[module].add(module.symbol(symbol_id))
    spec = [
        DeletionSpec(
            module.path,
            leftovers_in(project, module, group),
            tuple(sorted(others[module])),
            tuple(sorted(imports[module])),
        )
        for module in dict.fromkeys(project.module_of[symbol_id] for symbol_id in group)
    ]
    lines_fewer = sum(
        statement.code_lines - bool(statement.parent or statement.flags & _MAY_LEAVE_PASS)
        for statement in _statements(project, group)
        if statement.kind is not DefKind.IMPORT
    )
    return Plan(tuple(file.path for file in spec), lines_fewer, msgspec.msgpack.encode(spec))
