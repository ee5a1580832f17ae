"""Branches whose condition is settled by the Python floor, by a constant or by a declared flag."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from sweeper_analyzers.analyzer import Analyzer, Category
from sweeper_analyzers.candidates import Candidate, Kind, Plan, Site
from sweeper_analyzers.dead_branch.causes import Cause, Options, find_causes
from sweeper_analyzers.dead_branch.fix_spec import CODEMOD, FileSpec, FoldSpec
from sweeper_analyzers.dead_branch.folds import (
    Fold,
    Function,
    Truth,
    bound_names,
    find_folds,
    first_line,
    last_line,
    obstacle,
    parse,
    released_names,
    spelling,
)
from sweeper_analyzers.dead_code.definitions import deletion_plan
from sweeper_analyzers.link.modules import PyModule
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.reach.orphans import orphans_of
from sweeper_analyzers.reach.removal import lines_in, sites_of
from sweeper_analyzers.roles import EDITABLE
from sweeper_analyzers.semantic.orphans import leftovers_in
from sweeper_analyzers.semantic.styles import style_for
from sweeper_analyzers.wording import listed

_STRENGTHS = {"python": 0.9, "flag": 0.95, "constant": 0.55}
_SWITCHED_BY_HAND = 0.25
_FOR_DEVELOPERS = re.compile(r"(?i)debug|verbose|trace|profil|log|print|dump|test|dry|plot|show")
_TURNS_AWAY = re.compile(r"(exit|warn|warning|print|write|error|fail)$")
_MOST_EVIDENCE = 12


class _Found(NamedTuple):
    """The folds of one file, and the outcomes that they rest on."""

    module: PyModule
    tree: ast.Module
    folds: list[Fold]
    settled: dict[str, dict[str, bool]]


def find_dead_branches(project: Project) -> Iterator[Candidate]:
    tree_of = cache(lambda module: parse(project.text(module.path)))
    for cause in find_causes(project):
        trees = ((module, tree_of(module)) for module in cause.modules if module.role in EDITABLE)
        found = [_settle(project, cause, module, tree) for module, tree in trees if tree]
        if found := [file for file in found if file.folds]:
            yield _candidate(project, cause, found)


def _settle(project: Project, cause: Cause, module: PyModule, tree: ast.Module) -> _Found:
    """Find what a cause settles in one file."""
    settled: defaultdict[str, dict[str, bool]] = defaultdict(dict)
    local_names = cache(_local_names)

    def truth(symbol: str, functions: Sequence[Function]) -> Truth:
        def answer(test: ast.expr | ast.Try) -> bool | None:
            holds = cause.truth(module, test)
            if holds is not None and cause.variant != "flag" and not isinstance(test, ast.Try):
                names = {node.id for node in ast.walk(test) if isinstance(node, ast.Name)}
                if any(names & local_names(function) for function in functions):
                    return None
            if holds is not None:
                settled[symbol][spelling(test)] = holds
            return holds

        return answer

    folds = find_folds(tree, truth)
    for fold in folds:
        if project.is_suppressed(_site(module, fold), Kind.DEAD_BRANCH) or _is_guard(cause, fold):
            parts = (node for node in ast.walk(getattr(fold.node, "test", fold.node)))
            for part in parts:
                if isinstance(part, ast.expr | ast.Try):
                    settled[fold.symbol].pop(spelling(part), None)
    if folds:
        folds = find_folds(tree, lambda symbol, _: lambda test: settled[symbol].get(spelling(test)))
    return _Found(module, tree, folds, {symbol: tests for symbol, tests in settled.items() if tests})


def _local_names(function: Function) -> set[str]:
    """Return the names that hide a module's own inside a function. Importing one again hides nothing."""
    return bound_names([node for node in ast.walk(function) if not isinstance(node, ast.alias)])


def _is_guard(cause: Cause, fold: Fold) -> bool:
    """Whether a branch is there to turn away those who run an unsupported Python."""
    if cause.variant != "python" or not isinstance(fold.node, ast.If) or (fold.function and fold.kept):
        return False
    last = fold.dead[-1 - len(fold.cut_off)]
    call = last.value if isinstance(last, ast.Expr) else None
    complains = isinstance(call, ast.Call) and _TURNS_AWAY.search(ast.unparse(call.func))
    return isinstance(last, ast.Raise) or bool(complains)


def _site(module: PyModule, fold: Fold) -> Site:
    """Return a fold's site. Outside any function, it is named after the variable that it sets."""
    first, last = fold.lines
    touched = (
        found
        for found in module.facts.definitions[1:]
        if found.start_line <= last and first <= found.end_line
    )
    return Site(module.path, first, last, fold.symbol or next((found.name for found in touched), ""))


def _dead_sites(module: PyModule, fold: Fold) -> Iterator[Site]:
    for part in fold.dead:
        if isinstance(part, ast.stmt):
            yield Site(module.path, first_line(part), last_line(part), fold.symbol)
        elif isinstance(part, ast.ExceptHandler):
            yield Site(module.path, part.lineno, last_line(part), fold.symbol)


def _candidate(project: Project, cause: Cause, found: list[_Found]) -> Candidate:
    orphans = orphans_of(project, (), {file.module: released_names(file.tree, file.folds) for file in found})
    folds = [(file.module, fold) for file in found for fold in file.folds]
    branches = tuple(dict.fromkeys(_site(module, fold) for module, fold in folds))
    never_runs = tuple(site for module, fold in folds for site in _dead_sites(module, fold))
    dead = [*never_runs, *sites_of(project, orphans)]
    declined = next(filter(None, (obstacle(file.tree, file.folds) for file in found)), "")
    evidence = [_outcome(module, fold) for module, fold in folds[:_MOST_EVIDENCE]]
    if orphans:
        evidence.append(f"nothing else uses {listed([site.symbol for site in sites_of(project, orphans)])}")
    strength = _STRENGTHS[cause.variant]
    if hint := _sign_of_switching(project, cause):
        strength = _SWITCHED_BY_HAND
        evidence.insert(0, hint)
    if cause.variant == "python" and cause.constant is None:
        title = f"Remove the code for Python before {cause.subject} from {found[0].module.file_name}"
    else:
        title = f"Remove the {'branches' if folds[1:] else 'branch'} that {cause.subject} rules out"
    return Candidate(
        kind=Kind.DEAD_BRANCH,
        variant=cause.variant,
        title=title,
        why=cause.why,
        sites=(*branches, *sites_of(project, orphans)),
        removed=() if declined else tuple(dead),
        never_runs=never_runs,
        lines_saved=lines_in(dead)
        + sum(isinstance(fold.node, ast.stmt) or fold.is_decorator for _, fold in folds),
        evidence=tuple(evidence),
        strength=strength,
        plan=None if declined else _plan(project, found, orphans),
        declined=declined,
    )


def _outcome(module: PyModule, fold: Fold) -> str:
    """Return a sentence on what is settled at one place."""
    node, place = fold.node, f"{module.path}:{fold.node.lineno}"
    if isinstance(node, ast.Try):
        outcome = "fails" if node.body[0] in fold.dead else "works"
        return f"{place}: `{ast.unparse(node.body[0])}` always {outcome}"
    if isinstance(node, ast.If | ast.IfExp):
        holds = fold.kept is node.body or fold.operands == [node.body]
        return f"{place}: `{spelling(node.test)}` is always {'true' if holds else 'false'}"
    return f"{place}: `{ast.unparse(fold.dead[0])}` never {'skips' if fold.is_decorator else 'decides'}"


def _sign_of_switching(project: Project, cause: Cause) -> str:
    """Return a sign that people change a constant by editing its line, or ""."""
    if cause.variant != "constant" or cause.constant is None:
        return ""
    definition, module = project.definitions[cause.constant], project.module_of[cause.constant]
    if _FOR_DEVELOPERS.search(definition.name) or module.facts.is_script:
        return "it looks like a switch that people flip by editing the file"
    is_hinted = module.facts.prose.has_keep_hint(definition.start_line)
    return "a comment suggests that its value will change" if is_hinted else ""


def _plan(project: Project, found: list[_Found], orphans: list[int]) -> Plan:
    files = [
        FileSpec(
            file.module.path,
            file.settled,
            leftovers_in(project, file.module, orphans),
            style_for(project, file.module.path),
        )
        for file in found
    ]
    deletion = deletion_plan(project, orphans) if orphans else Plan((), 0, b"")
    paths = tuple(dict.fromkeys((*(file.path for file in files), *deletion.paths)))
    drops_a_line = any(
        isinstance(fold.node, ast.stmt) and not fold.is_elif for file in found for fold in file.folds
    )
    return Plan(
        paths, deletion.lines_fewer + drops_a_line, msgspec.msgpack.encode(FoldSpec(files, deletion.orders))
    )


DEAD_BRANCH = Analyzer(
    kind=Kind.DEAD_BRANCH,
    find=find_dead_branches,
    codemod=CODEMOD,
    guide=Path(__file__).with_name("guide.toml"),
    category=Category.DELETION,
    settings=Options,
    summary="A branch whose condition is settled.",
    batch_title="Remove branches that never run",
    anonymous_sites=True,
)
