"""The half of the diff check that needs the whole repository. It has the last word on a patch."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from sweeper.config.settings import Settings
from sweeper.kinds import is_consolidation
from sweeper.records import ChangeSet, DiffCheck, Refutation
from sweeper.rules.catalogue import Rule
from sweeper.rules.changes import FileChange, Inspection
from sweeper.rules.gate import Gate
from sweeper.rules.loading import import_violations
from sweeper.rules.names import NameCheck
from sweeper_analyzers.candidates import Candidate, Site
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import Role


def as_written(candidate: Candidate, after: ChangeSet) -> Candidate:
    """Return the candidate for a patch that a person or a model wrote, which no plan binds."""
    return replace(candidate, written_paths=tuple(sorted(after)))


def promised_paths(candidate: Candidate) -> tuple[str, ...]:
    return candidate.written_paths or (
        candidate.plan.paths
        if candidate.plan
        else tuple(dict.fromkeys(site.path for site in candidate.sites))
    )


def check_diff(
    project: Project, settings: Settings, gate: Gate, candidates: Sequence[Candidate], inspection: Inspection
) -> DiffCheck:
    """Check a patch against the rules that need the whole project, adding to its per-file checks."""
    changes = {change.path: change for change in inspection.changes}
    if created := {path: gate.role_of_new(path) for path, change in changes.items() if change.is_new}:
        project = project.with_empty_files(created)
    promised = _promised_lines(candidates)
    actual = sum(change.lines_fewer for change in changes.values())
    names = NameCheck(project, changes, candidates)
    violations = [
        *inspection.violations,
        *gate.untouchable(path for path, change in changes.items() if not change.is_new),
        *gate.uncreatable(path for path, change in changes.items() if change.is_new),
        *names.violations(),
        *import_violations(project, settings.rules, changes, candidates),
        *(
            found
            for candidate in candidates
            if is_consolidation(candidate)
            for found in _meaning(project, candidate, changes)
        ),
    ]
    production = {path for path in changes if project.modules[path].role is Role.PRODUCTION}
    growth = -sum(changes[path].lines_fewer for path in production - _test_support(project, candidates))
    if growth > 0:
        violations.append(Refutation(Rule.NO_GROWTH, f"production code grows by {growth} lines"))
    if actual < promised:
        violations.append(
            Refutation(Rule.KEEPS_PROMISE, f"it promised {promised} lines fewer, and removes {actual}")
        )
    for path in sorted(
        changes.keys() - {path for candidate in candidates for path in promised_paths(candidate)}
    ):
        violations.append(Refutation(Rule.KEEPS_PROMISE, f"it edits {path}, which it did not promise to"))
    own_rules = (rule.number for rule in settings.rules if not rule.is_prose)
    return DiffCheck(
        rules=(*range(Rule.SAME_MEANING, Rule.TESTS_PASS + 1), *own_rules),
        violations=tuple(sorted(set(violations), key=lambda found: (found.rule, found.evidence))),
        promised_lines=promised,
        actual_lines=actual,
        public_names_lost=tuple(names.public_names_lost()),
    )


def _test_support(project: Project, candidates: Sequence[Candidate]) -> set[str]:
    """Return the files to which patches move tests' code, and which only tests import."""
    homes = {
        project.modules[path]
        for candidate in candidates
        if all(project.modules[site.path].role is Role.TEST for site in candidate.sites)
        for path in promised_paths(candidate)
        if path in project.modules and project.modules[path].role is Role.PRODUCTION
    }
    return {
        home.path
        for home in homes
        if all(user.role is not Role.PRODUCTION for user in project.imports.importers.get(home, ()))
    }


def _promised_lines(candidates: Sequence[Candidate]) -> int:
    """Return the lines that the proposals promise to remove.

    Of two that share a line, the first counts. A written patch promises only to add none.
    """
    promised = 0
    taken: set[tuple[str, int]] = set()
    for candidate in candidates:
        lines = {
            (site.path, n) for site in candidate.sites for n in range(site.start_line, site.end_line + 1)
        }
        if taken.isdisjoint(lines) and not candidate.written_paths:
            promised += candidate.plan.lines_fewer if candidate.plan else min(1, candidate.lines_saved)
        taken |= lines
    return promised


def _meaning(project: Project, candidate: Candidate, changes: dict[str, FileChange]) -> Iterator[Refutation]:
    """Yield a violation for each name or default that would mean something else where the code moved to."""
    changes = {path: changes[path] for path in promised_paths(candidate) if path in changes}
    imported = {
        loaded.path
        for path, change in changes.items()
        for imported in change.new_imports
        for loaded in project.imports.modules_on(project.modules[path], imported.target)
    }
    destinations = [site for site in candidate.sites if site.path in changes or site.path in imported]
    for site in candidate.sites:
        if (change := changes.get(site.path)) is None:
            continue
        module = project.modules[site.path]
        is_replaced = site.symbol in change.lost or site.symbol in change.redirected
        definitions = (module.facts.definitions[index] for index in module.facts.find(site.symbol))
        if is_replaced and any(definition.has_stateful_default for definition in definitions):
            yield Refutation(
                Rule.SAME_MEANING, f"{site.symbol} keeps state in a default, which would be shared"
            )
        own_names = {site.symbol for site in candidate.sites}
        for name in set(change.vacated.get(site.symbol, ())) - own_names:
            readers = [
                project.modules[destination.path]
                for destination in destinations
                if destination.path != site.path and name in _free_names(project, destination)
            ]
            if readers and all(
                project.meaning(other, name) != project.meaning(module, name) for other in readers
            ):
                yield Refutation(
                    Rule.SAME_MEANING, f"{name} means something else in {site.path} than in its new home"
                )


def _free_names(project: Project, site: Site) -> set[str]:
    facts = project.modules[site.path].facts
    functions = facts.find(site.symbol)
    return {name for body in facts.bodies if body.function in functions for name in body.free_names}
