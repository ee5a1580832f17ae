"""Refutes proposals for free, before any patch is written or token spent."""

from collections.abc import Iterable, Iterator

from pathspec import GitIgnoreSpec

from sweeper.config.settings import Settings
from sweeper.kinds import is_consolidation
from sweeper.records import Refutation
from sweeper.repo.snapshot import Snapshot
from sweeper.rules.catalogue import Rule
from sweeper_analyzers.candidates import Candidate
from sweeper_analyzers.roles import EDITABLE


class Gate:
    def __init__(self, snapshot: Snapshot, settings: Settings) -> None:
        self._snapshot = snapshot
        self._least_overlap = settings.analysis.config_overlap
        self._protections = [
            (rule, GitIgnoreSpec.from_lines(rule.protect)) for rule in settings.rules if rule.protect
        ]

    def refutations(self, candidate: Candidate) -> tuple[Refutation, ...]:
        found = []
        if is_consolidation(candidate) and len(set(candidate.sites)) < 2:
            found.append(
                Refutation(Rule.TWO_SITES, "it has one site, and an extraction with one caller is a rename")
            )
        if candidate.overlap is not None and candidate.overlap < self._least_overlap:
            evidence = (
                f"{candidate.overlap:.0%} of the values are shared, and {self._least_overlap:.0%} must be"
            )
            found.append(Refutation(Rule.CONFIG_OVERLAP, evidence))
        if candidate.different_jobs:
            found.append(Refutation(Rule.SAME_MEANING, candidate.different_jobs))
        return (*found, *self.untouchable(dict.fromkeys(site.path for site in candidate.sites)))

    def untouchable(self, paths: Iterable[str]) -> Iterator[Refutation]:
        for path in paths:
            file = self._snapshot.files.get(path)
            if file is None or not file.is_python:
                yield Refutation(Rule.HANDS_OFF, f"{path} is not a Python file of this repository")
            elif file.role not in EDITABLE:
                yield Refutation(Rule.HANDS_OFF, f"{path} is {file.role} code")
            for rule, protected in self._protections:
                if protected.match_file(path):
                    yield Refutation(rule.number, f"{path} is protected: {rule.text}")
