"""Checking and testing each branch and all of them together, and dropping the cleanups to blame."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from sweeper.batch.check_command import CheckCommand
from sweeper.batch.layout import Builder, Layout
from sweeper.batch.plan import Cause, Cleanup, Omission
from sweeper.batch.suite import Suite
from sweeper.kinds import doomed_tests
from sweeper.records import ChangeSet, DiffCheck, Refutation
from sweeper.rules.catalogue import Rule
from sweeper.store.patches import doubt_keys, new_doubts
from sweeper.survey import Survey

Violations = tuple[Refutation, ...]
_Trial = Callable[[Layout], Violations]


class BranchChecks:
    def __init__(
        self, survey: Survey, builder: Builder, commands: Sequence[CheckCommand], suite: Suite | None
    ) -> None:
        self._survey = survey
        self._builder = builder
        self._commands = commands
        self._suite = suite
        self._checks: dict[tuple[object, ...], DiffCheck] = {}

    def drop_failing(self, cleanups: Sequence[Cleanup]) -> tuple[Layout, list[Omission]]:
        """Return branches that passed in exactly their final form, and the cleanups that were left out."""
        dropped: list[Omission] = []
        if self._suite:
            self._suite.expect_to_lose(
                site for cleanup in cleanups for site in doomed_tests(cleanup.candidate)
            )
        while True:
            gone = {omission.id for omission in dropped}
            # Without a culprit, a cleanup that had lost its place to it may fit.
            layout = self._builder.lay_out(cleanup for cleanup in cleanups if cleanup.id not in gone)
            culprits = [self._failed_check(*found) for found in self._culprits(layout, self._diff_check)]
            for command in self._commands:
                if not culprits:
                    trial = partial(_run, command)
                    culprits = [
                        self._failed_command(*found, trial) for found in self._culprits(layout, trial)
                    ]
            if self._suite and not culprits:
                culprits = [
                    Omission.of(cleanup, Cause.TESTS, violations[0].evidence, violations)
                    for cleanup, violations in self._culprits(layout, partial(_run, self._suite))
                ]
            if not culprits:
                return layout, dropped + layout.waiting
            dropped += culprits

    def check(self, cleanups: Sequence[Cleanup], edits: ChangeSet) -> DiffCheck:
        key = (frozenset(cleanups), frozenset(edits.items()))
        if key not in self._checks:
            self._checks[key] = self._survey.check([cleanup.candidate for cleanup in cleanups], edits)
        return self._checks[key]

    def _diff_check(self, layout: Layout) -> Violations:
        """Return the rules that the merged patches break, counting new doubts and lost public names."""
        check = self.check(layout.placed, layout.merged)
        allowed = {name for cleanup in layout.placed for name in cleanup.patch.check.public_names_lost}
        unapproved = sorted(set(check.public_names_lost) - allowed)
        lost = (Refutation(Rule.PUBLIC_NAMES.value, f"the public name {name} is lost") for name in unapproved)
        accepted = {key for cleanup in layout.placed for key in doubt_keys(cleanup.patch.check)}
        doubted = (
            Refutation(Rule.SAME_MEANING.value, f"the verifier has a new doubt: {doubt.text}")
            for doubt in new_doubts(check, accepted)
        )
        return (*check.violations, *lost, *doubted)

    def _failed_check(self, cleanup: Cleanup, violations: Violations) -> Omission:
        alone = self._builder.lay_out([cleanup])
        if alone.placed and (own := self._diff_check(alone)):
            return Omission.of(cleanup, Cause.CHECK, f"rule {own[0].rule}: {own[0].evidence}", own)
        detail = f"with other cleanups it breaks rule {violations[0].rule}: {violations[0].evidence}"
        return Omission.of(cleanup, Cause.OVERLAP, detail)

    def _failed_command(self, cleanup: Cleanup, violations: Violations, trial: _Trial) -> Omission:
        alone = self._builder.lay_out([cleanup])
        if alone.placed and (own := trial(alone)):
            return Omission.of(cleanup, Cause.CHECK_COMMAND, own[0].evidence, own)
        return Omission.of(cleanup, Cause.OVERLAP, f"with other cleanups, {violations[0].evidence}")

    def _culprits(self, layout: Layout, trial: _Trial) -> list[tuple[Cleanup, Violations]]:
        ours = [branch for branch in layout.branches if not branch.group.held]
        found = [culprit for branch in ours for culprit in self._search(branch.cleanups, trial)]
        return found or (self._search(layout.placed, trial) if ours else [])

    def _search(self, cleanups: Sequence[Cleanup], trial: _Trial) -> list[tuple[Cleanup, Violations]]:
        """Return the cleanups to blame for a failed trial.

        Trials of a few cleanups are cheap, so first narrow down to a few that fail together.
        """
        evidence = " ".join(violation.evidence for violation in trial(self._builder.lay_out(cleanups)))
        named = {cleanup for cleanup in cleanups if any(path in evidence for path in cleanup.patch.paths)}

        def with_named(others: Sequence[Cleanup]) -> list[Cleanup]:
            chosen = named.union(others)
            return [cleanup for cleanup in cleanups if cleanup in chosen]

        rest = [cleanup for cleanup in cleanups if cleanup not in named]
        while named and rest:
            middle = len(rest) // 2
            parts = ([], rest[:middle], rest[middle:]) if middle else ([],)
            failing = next((part for part in parts if trial(self._builder.lay_out(with_named(part)))), None)
            if failing is None:
                break
            rest = failing
        return list(self._bisect([], with_named(rest), trial))

    def _bisect(
        self, innocent: list[Cleanup], suspects: Sequence[Cleanup], trial: _Trial
    ) -> Iterator[tuple[Cleanup, Violations]]:
        """Add suspects to `innocent` in order, yielding each that fails on top of those before it."""
        violations = trial(self._builder.lay_out([*innocent, *suspects]))
        if not violations:
            innocent += suspects
        elif len(suspects) == 1:
            yield suspects[0], violations
        else:
            middle = len(suspects) // 2
            yield from self._bisect(innocent, suspects[:middle], trial)
            yield from self._bisect(innocent, suspects[middle:], trial)


def _run(judge: Suite | CheckCommand, layout: Layout) -> Violations:
    broken = judge.broken_by(layout.merged)
    return (Refutation(Rule.TESTS_PASS.value, broken),) if broken else ()
