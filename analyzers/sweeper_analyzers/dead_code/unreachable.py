"""Code under a live name that can never run: unreachable statements and overwritten functions."""

from collections import defaultdict
from collections.abc import Iterator

import msgspec

from sweeper_analyzers.candidates import Candidate, Kind, Plan, Site
from sweeper_analyzers.dead_code.groups import Unused
from sweeper_analyzers.dead_code.liveness import Life
from sweeper_analyzers.facts import Definition, DefKind, Flags, Unreachable
from sweeper_analyzers.link.modules import PyModule
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.rewriting.deletion_spec import OVERWRITTEN, UNREACHABLE, DeletionSpec
from sweeper_analyzers.roles import Role
from sweeper_analyzers.semantic.classes import RemoveOverwritten
from sweeper_analyzers.semantic.orphans import leftovers_in

_LEFT_OVER, _PARKED = 0.85, 0.1
_IN_A_TEST = "in a test, code that never runs may be a tripwire, or the very thing that is tested"


def find_unreachable(project: Project) -> Iterator[Candidate]:
    life = project.shared(Unused).liveness.life
    for module in project.reportable_modules():
        by_function: defaultdict[str, list[Unreachable]] = defaultdict(list)
        for span in sorted(module.facts.unreachable, key=lambda found: found.start_line):
            if life[module.first + span.function] != Life.DEAD:
                by_function[module.facts.symbol(span.function)].append(span)
        for symbol, spans in by_function.items():
            yield _unreachable_candidate(project, module, symbol, spans)


def _unreachable_candidate(
    project: Project, module: PyModule, symbol: str, spans: list[Unreachable]
) -> Candidate:
    in_test = _IN_A_TEST if module.role is Role.TEST else ""
    safe = [span for span in spans if not (span.obstacle or in_test)]
    evidence = [f"line {span.start_line} follows {span.after}" for span in spans]
    prose = module.facts.prose
    is_parked = any(span.is_switched_off or prose.has_keep_hint(span.start_line) for span in spans)
    if is_parked:
        evidence.append("it looks switched off on purpose")
    plan = None
    if safe:
        spec = [DeletionSpec(module.path, leftovers_in(project, module), unreachable_in=symbol)]
        lines_fewer = sum(span.code_lines - span.is_switched_off for span in safe)
        plan = Plan((module.path,), lines_fewer, msgspec.msgpack.encode(spec))
    sites = tuple(Site(module.path, span.start_line, span.end_line, symbol) for span in safe or spans)
    return Candidate(
        kind=Kind.DEAD_CODE,
        variant=UNREACHABLE,
        title=f"Remove unreachable statements in {symbol}",
        why=f"These statements follow {spans[0].after}, so they never run.",
        sites=sites,
        never_runs=sites,
        lines_saved=sum(span.end_line - span.start_line + 1 for span in safe or spans),
        evidence=tuple(evidence),
        strength=_PARKED if is_parked or in_test else _LEFT_OVER,
        plan=plan,
        declined="" if plan else in_test or spans[0].obstacle,
    )


def find_overwritten(project: Project) -> Iterator[Candidate]:
    life = project.shared(Unused).liveness.life
    for module in project.reportable_modules():
        by_symbol: defaultdict[str, list[int]] = defaultdict(list)
        for symbol_id, definition in enumerate(module.facts.definitions, module.first):
            is_overwritten = definition.flags & Flags.REBOUND and (
                definition.flags & Flags.OVERWRITTEN or _is_overwritten_test(module, symbol_id)
            )
            if is_overwritten and life[symbol_id] != Life.DEAD:
                by_symbol[module.symbol(symbol_id)].append(symbol_id)
        for ids in by_symbol.values():
            if not RemoveOverwritten(ids[0]).blocked_by(project):
                yield _overwritten_candidate(project, ids)


def _is_test(module: PyModule, definition: Definition) -> bool:
    is_code = definition.kind in (DefKind.FUNCTION, DefKind.CLASS)
    return is_code and module.role is Role.TEST and definition.name.startswith(("test", "Test"))


def _is_overwritten_test(module: PyModule, symbol_id: int) -> bool:
    """Whether a later test or class of tests takes its name, by which runners find it."""
    facts, index = module.facts, symbol_id - module.first
    test = facts.definitions[index]
    if not _is_test(module, test) or facts.definitions[test.parent].kind is DefKind.FUNCTION:
        return False
    namesakes = (facts.definitions[other] for other in facts.find(facts.symbol(index)) if other >= index)
    twins = [twin for twin in namesakes if twin.parent == test.parent]
    may_not_run = any(twin.flags & (Flags.CONDITIONAL | Flags.IN_TRY_OR_WITH) for twin in twins)
    # These add tests to their scope under other names.
    is_expanded = any(
        decorator.endswith(("expand()", "parameterized_class()")) for decorator in test.decorators
    )
    return len(twins) > 1 and not (may_not_run or is_expanded or facts.users_of(index))


def _overwritten_candidate(project: Project, ids: list[int]) -> Candidate:
    module, sites = project.module_of[ids[0]], tuple(map(project.site, ids))
    symbol, line = sites[0].symbol, sites[0].start_line
    is_test = _is_test(module, project.definitions[ids[0]])
    deletion = DeletionSpec(module.path, leftovers_in(project, module), redundant=(symbol,))
    spec = msgspec.msgpack.encode([deletion])
    lines_fewer = sum(project.definitions[symbol_id].code_lines for symbol_id in ids)
    declined = _IN_A_TEST if module.role is Role.TEST else ""
    return Candidate(
        kind=Kind.DEAD_CODE,
        variant=OVERWRITTEN,
        title=f"{'Rename' if is_test else 'Remove'} the overwritten definition of {symbol}",
        why="A later definition of the same name replaces it before anything can call it.",
        sites=sites,
        lines_saved=sum(site.end_line - site.start_line + 1 for site in sites),
        strength=_PARKED if module.facts.prose.has_keep_hint(line, line) else _LEFT_OVER,
        probable_bug=is_test,
        plan=None if declined else Plan((module.path,), lines_fewer, spec),
        declined="the test never runs, and may only need a name of its own" if is_test else declined,
    )
