"""Production code that only its own tests reach."""

from collections.abc import Iterator
from math import prod
from pathlib import Path

from sweeper_analyzers.analyzer import Analyzer, Category
from sweeper_analyzers.candidates import Candidate, Kind
from sweeper_analyzers.facts import DefKind
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.reach.removal import CODEMOD, lines_in, removal_plan, sites_of
from sweeper_analyzers.test_only.own_tests import Testers, testers_of
from sweeper_analyzers.test_only.subjects import find_subjects
from sweeper_analyzers.wording import listed

_ODDS = 4.0
_LINES_OF_AN_ACCESSOR = 3


def find_test_only(project: Project) -> Iterator[Candidate]:
    for group in find_subjects(project):
        if testers := testers_of(project, group):
            yield _candidate(project, group, testers)


def _candidate(project: Project, group: list[int], testers: Testers) -> Candidate:
    own_sites = sites_of(project, group)
    names = [site.symbol or site.path for site in own_sites]
    doomed = group if testers.declined else [*group, *testers.doomed]
    sites = sites_of(project, doomed)
    tests = [f"{site.path}:{site.symbol}" for site in sites_of(project, testers.tests)]
    signs = list(_signs_of_use(project, group[0], testers))
    odds = _ODDS * prod(factor for factor, _ in signs)
    its_tests = f"its {len(tests)} tests" if tests[1:] else "its test"
    return Candidate(
        kind=Kind.TEST_ONLY,
        variant=project.definitions[group[0]].kind.name.lower(),
        title=f"Remove {listed(names)}, which only tests use"
        if testers.declined
        else f"Remove {listed(names)} with {its_tests}",
        why="No production code uses it. Only tests do, so it looks alive and is still maintained.",
        sites=sites,
        removed=() if testers.declined else sites,
        lines_saved=lines_in(sites),
        evidence=(f"it is used only by {listed(tests)}", *(sign for _, sign in signs if sign)),
        strength=round(odds / (1 + odds), 2),
        plan=None if testers.declined else removal_plan(project, doomed),
        declined=testers.declined,
    )


def _signs_of_use(project: Project, symbol_id: int, testers: Testers) -> Iterator[tuple[float, str]]:
    """Yield a factor for the odds, with its explanation or "", for each sign that the code may be wanted."""
    definition, module = project.definitions[symbol_id], project.module_of[symbol_id]
    if testers.declined:
        yield 0.2, ""
    prose, is_file = module.facts.prose, definition.kind is DefKind.MODULE
    if prose.says_kept if is_file else prose.has_keep_hint(definition.start_line, definition.end_line):
        yield 0.2, "a comment or docstring suggests that it is kept on purpose"
    if not is_file and definition.name in project.usage.documented:
        yield 0.2, "the documentation shows its name"
    if project.is_member(symbol_id):
        yield 0.6, ""
        if definition.code_lines <= _LINES_OF_AN_ACCESSOR:
            yield 0.35, "it is a small accessor, which rounds out its class and costs little"


TEST_ONLY = Analyzer(
    kind=Kind.TEST_ONLY,
    find=find_test_only,
    codemod=CODEMOD,
    guide=Path(__file__).with_name("guide.toml"),
    category=Category.DELETION,
    summary="Production code that only its own tests reach.",
    batch_title="Remove code that only its tests use",
    removes_public_names=True,
    removes_tests=True,
)
