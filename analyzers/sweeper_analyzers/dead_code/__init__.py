"""Code that nothing live uses: private code as `dead-code`, public code as `unused-public`."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec.structs import astuple

from sweeper_analyzers.analyzer import Analyzer, Codemod, FactsByPath
from sweeper_analyzers.candidates import Candidate, Kind, Plan, Site
from sweeper_analyzers.dead_code.groups import Unused
from sweeper_analyzers.dead_code.liveness import Life
from sweeper_analyzers.dead_code.orders import FileOrders
from sweeper_analyzers.facts import Form, Trait, Unreachable, is_private
from sweeper_analyzers.link.effects import Effects
from sweeper_analyzers.link.modules import Module
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.link.spare_imports import spare_imports
from sweeper_analyzers.roles import Role
from sweeper_analyzers.wording import listed, weight_of

UNREACHABLE = "unreachable"
REPEATED = "repeated"
OVERWRITTEN = "overwritten"
_MOST_EVIDENCE = 12


def find_dead_code(project: Project) -> Iterator[Candidate]:
    unused = project.shared(Unused)
    for group in unused.groups(Life.DEAD):
        yield _candidate(project, Kind.DEAD_CODE, group)
    for symbol_id in unused.liveness.untouchable:
        definition = project.definitions[symbol_id]
        if is_private(definition.name) and definition.form is not Form.IMPORT:
            yield _candidate(project, Kind.DEAD_CODE, [symbol_id])
    for module in project.reportable_modules():
        by_function: defaultdict[str, list[Unreachable]] = defaultdict(list)
        for span in module.facts.unreachable:
            if unused.liveness.life[module.first + span.function] != Life.DEAD:
                by_function[module.facts.symbol(span.function)].append(span)
        for symbol, spans in by_function.items():
            yield _unreachable_candidate(
                project, module, symbol, sorted(spans, key=lambda each: each.start_line)
            )
    yield from _overwritten(project)


def _overwritten(project: Project) -> Iterator[Candidate]:
    life, effects = project.shared(Unused).liveness.life, project.shared(Effects)
    for symbol_id in [i for i, each in enumerate(project.definitions) if each.traits & Trait.OVERWRITTEN]:
        definition, module, site = (
            project.definitions[symbol_id],
            project.owners[symbol_id],
            project.site(symbol_id),
        )
        if life[symbol_id] == Life.DEAD or module.role in (Role.FIXTURE, Role.EXCLUDED):
            continue
        # A metaclass sees every binding in a class body.
        if definition.parent and effects.has_metaclass(project.classes.ancestors(project.parent(symbol_id))):
            continue
        is_test = module.role is Role.TEST and definition.name.startswith("test")
        declined = "the test never runs, and may only need a name of its own" if is_test else ""
        orders = [FileOrders(module.path, spare_imports(project, module), redundant=(site.symbol,))]
        yield Candidate(
            kind=Kind.DEAD_CODE,
            variant=OVERWRITTEN,
            title=f"{'Rename' if is_test else 'Remove'} the overwritten definition of {site.symbol}",
            why="A later definition of the same name replaces it before anything can call it.",
            sites=(site,),
            lines_saved=site.end_line - site.start_line + 1,
            strength=0.9 if is_test else 0.9 * weight_of(module),
            probable_bug=is_test,
            plan=None
            if declined
            else Plan((module.path,), definition.code_lines, msgspec.msgpack.encode(orders)),
            declined=declined,
        )


def find_unused_public(project: Project) -> Iterator[Candidate]:
    for group in project.shared(Unused).groups(Life.IF_OUTSIDERS_USE_IT):
        if not all(is_private(project.definitions[each].name) for each in group):
            yield _candidate(project, Kind.UNUSED_PUBLIC, group)


def _candidate(project: Project, kind: Kind, group: list[int]) -> Candidate:
    users = project.shared(Unused).users
    defined = [each for each in group if project.definitions[each].form is not Form.IMPORT]
    symbols = list(dict.fromkeys(project.owners[each].symbol(each) for each in defined))
    sites = tuple(dict.fromkeys(map(project.site, group)))
    module = project.owners[group[0]]
    what = f"{_noun(project, group[0])} {symbols[0]}" if len(symbols) == 1 else listed(symbols)
    if kind is Kind.DEAD_CODE:
        why = "No live code uses it, and no string, setting or framework convention leads to it."
    else:
        why = "Nothing in this repository uses, exports or documents it. Outside code still might."
    evidence = [
        f"{project.owners[each].symbol(each)} is "
        + (
            f"used only by {_names(project, users[each])}, also unused"
            if each in users
            else "never referenced"
        )
        for each in defined[:_MOST_EVIDENCE]
    ]
    declined = _obstacle(project, defined)
    return Candidate(
        kind=kind,
        variant="chain" if len(symbols) > 1 else _noun(project, group[0]),
        title=f"Remove unused {what}",
        why=why,
        sites=sites,
        lines_saved=sum(
            last - first + 1 for _, first, last in {astuple(s)[:3] for s in sites[: len(defined)]}
        ),
        evidence=tuple(dict.fromkeys(evidence)),
        strength=weight_of(module) * (1 if kind is Kind.DEAD_CODE else _chance_unwanted(project, group[0])),
        plan=None if declined else _plan(project, group),
        declined=declined,
    )


def _names(project: Project, ids: set[int]) -> str:
    return listed(
        [
            f"an import in {project.owners[each].path}"
            if project.definitions[each].form is Form.IMPORT
            else project.owners[each].symbol(each)
            for each in sorted(ids)
        ]
    )


def _noun(project: Project, symbol_id: int) -> str:
    form, is_member = project.definitions[symbol_id].form, project.is_member(symbol_id)
    if form is Form.VARIABLE:
        return "attribute" if is_member else "variable"
    if any(decorator.endswith("property") for decorator in project.definitions[symbol_id].decorators):
        return "property"
    return "method" if is_member and form is Form.FUNCTION else form.name.lower()


def _chance_unwanted(project: Project, symbol_id: int) -> float:
    """Outsiders seldom reach into tests, scripts and private modules, and often use what has a docstring."""
    module = project.owners[symbol_id]
    is_internal = any(map(is_private, (*module.stem.split("/"), *module.symbol(symbol_id).split("."))))
    if is_internal or module.role is Role.TEST:
        return 0.4
    return 0.08 if project.definitions[symbol_id].traits & Trait.DOCSTRING else 0.15


def _obstacle(project: Project, defined: list[int]) -> str:
    effects = project.shared(Effects)
    for symbol_id in defined:
        definition, module = project.definitions[symbol_id], project.owners[symbol_id]
        if definition.traits & Trait.DOCTEST:
            return "its doctest would be lost"
        for used in (module.first + index for index in definition.uses if definition.form is Form.VARIABLE):
            made_by = str(project.definitions[used].calls)
            if project.definitions[used].form is Form.VARIABLE and (
                "defaultdict" in made_by or effects.on_definition(used)
            ):
                return f"reading {project.definitions[used].name} may change it"
        if project.is_member(symbol_id):
            members = project.classes.members(project.parent(symbol_id)).values()
            abstract = {
                each
                for ids in members
                for each in ids
                if "abstract" in str(project.definitions[each].decorators)
            }
            if abstract and abstract.issubset(defined):
                return "its class would no longer be abstract"
            kin = project.classes.kin(project.parent(symbol_id))
            lookups = project.usage.inherited_patterns
            if any(lookups[each].match(definition.name) for each in kin & lookups.keys()):
                return "a base class looks members up by a name that it is given"
            if effects.has_metaclass(kin) or any(
                "__init_subclass__" in project.classes.members(c) for c in kin
            ):
                return "a metaclass or __init_subclass__ may go through the members of its class"
    return ""


def _plan(project: Project, group: list[int]) -> Plan:
    by_module: defaultdict[Module, list[int]] = defaultdict(list)
    for symbol_id in group:
        by_module[project.owners[symbol_id]].append(symbol_id)
    orders = []
    lines_fewer = 0
    for module, ids in by_module.items():
        imports = {each for each in ids if project.definitions[each].form is Form.IMPORT}
        defined = [each for each in ids if each not in imports]
        symbols = [tuple(sorted({module.symbol(each) for each in part})) for part in (defined, imports)]
        orders.append(FileOrders(module.path, spare_imports(project, module), symbols[0], symbols[1]))
        for each in {project.definitions[i].start_line: project.definitions[i] for i in defined}.values():
            may_leave_pass = each.parent or each.traits & (
                Trait.CONDITIONAL | Trait.GUARDED | Trait.SHARES_LINE
            )
            lines_fewer += each.code_lines - bool(may_leave_pass)
    return Plan(tuple(module.path for module in by_module), lines_fewer, msgspec.msgpack.encode(orders))


def _unreachable_candidate(
    project: Project, module: Module, symbol: str, spans: list[Unreachable]
) -> Candidate:
    safe = [span for span in spans if not span.obstacle]
    is_switched_off = any(span.is_switched_off for span in spans)
    plan = None
    if safe:
        orders = [FileOrders(module.path, spare_imports(project, module), unreachable_in=symbol)]
        lines_fewer = sum(span.code_lines - span.is_switched_off for span in safe)
        plan = Plan((module.path,), lines_fewer, msgspec.msgpack.encode(orders))
    return Candidate(
        kind=Kind.DEAD_CODE,
        variant=UNREACHABLE,
        title=f"Remove unreachable statements in {symbol}",
        why=f"These statements follow {spans[0].after}, so they never run.",
        sites=tuple(Site(module.path, span.start_line, span.end_line, symbol) for span in safe or spans),
        lines_saved=sum(span.end_line - span.start_line + 1 for span in safe or spans),
        evidence=tuple(f"line {span.start_line} follows {span.after}" for span in spans),
        strength=weight_of(module) * (0.4 if is_switched_off else 1),
        plan=plan,
        declined="" if plan else spans[0].obstacle,
    )


def remains(candidate: Candidate, before: FactsByPath, after: FactsByPath) -> bool:
    if candidate.variant in (REPEATED, OVERWRITTEN):
        facts = after[candidate.sites[0].path]
        return not {site.symbol for site in candidate.sites}.isdisjoint(map(facts.symbol, facts.redundant))
    if candidate.variant != UNREACHABLE:
        return any(after[site.path].find(site.symbol) for site in candidate.sites)
    site = candidate.sites[0]
    facts = after[site.path]
    return any(facts.symbol(each.function) == site.symbol and not each.obstacle for each in facts.unreachable)


CODEMOD = Codemod(rewrite="sweeper_analyzers.dead_code.codemod:rewrite", remains=remains)
_HERE = Path(__file__).parent
DEAD_CODE = Analyzer(kind=Kind.DEAD_CODE, find=find_dead_code, codemod=CODEMOD, guide=_HERE / "guide.toml")
UNUSED_PUBLIC = Analyzer(
    kind=Kind.UNUSED_PUBLIC, find=find_unused_public, codemod=CODEMOD, guide=_HERE / "public_guide.toml"
)
