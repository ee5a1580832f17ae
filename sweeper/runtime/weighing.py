"""Refutes the dead code that ran, and ranks higher what never ran in production."""

from collections.abc import Mapping, Sequence
from functools import cache

from msgspec.structs import replace

from sweeper.kinds import analyzer_of, is_deletion
from sweeper.records import Finding, Refutation
from sweeper.repo.snapshot import Snapshot
from sweeper.rules.catalogue import RAN_RULE
from sweeper.runtime.recordings import Recording, code_of
from sweeper_analyzers.candidates import Candidate
from sweeper_analyzers.roles import Role

_NEVER_RAN_ODDS = 2.0
_STRONG = 0.5


class RuntimeEvidence:
    def __init__(
        self, snapshot: Snapshot, recordings: Sequence[Recording], seen_running: Mapping[tuple[str, str], str]
    ) -> None:
        """`seen_running` has what earlier data refuted, by a finding's home and evidence hash."""
        self._snapshot = snapshot
        self._recordings = recordings
        self._seen_running = seen_running
        self._code = cache(lambda path: code_of(snapshot, path))

    def weigh(self, finding: Finding) -> Finding:
        """Return a finding with what the recordings say of it."""
        candidate = finding.candidate
        if not is_deletion(candidate.kind):
            return finding
        # Tests are expected to run the code that only tests use.
        is_test_only = analyzer_of(candidate.kind).removes_tests
        recordings = [found for found in self._recordings if not (found.from_tests and is_test_only)]
        dead = self._dead_lines(candidate, is_test_only) if recordings else {}

        for recording in recordings:
            for path, lines in dead.items():
                if ran := lines.intersection(recording.ran.get(path, ())):
                    return _refuted(finding, f"line {min(ran)} of {path} ran, as {recording.name} shows")
        complete = [recording for recording in recordings if dead and dead.keys() <= recording.ran.keys()]
        if not complete:
            earlier = self._seen_running.get((candidate.sites[0].path, finding.evidence_hash))
            return _refuted(finding, earlier) if earlier else finding
        is_production = all(self._snapshot.files[path].role is not Role.TEST for path in dead)
        for recording in complete:
            if is_production and not recording.from_tests:
                return replace(finding, candidate=_never_ran(candidate, recording))
        return finding

    def _dead_lines(self, candidate: Candidate, is_test_only: bool) -> dict[str, set[int]]:
        """Return by path the lines that cannot run if the finding is right."""
        statements = candidate.never_runs or ()
        definitions = candidate.sites if candidate.never_runs is None else candidate.removed
        dead: dict[str, set[int]] = {}
        for site in (*statements, *definitions):
            is_its_test = is_test_only and self._snapshot.files[site.path].role is Role.TEST
            if not is_its_test and (code := self._code(site.path)):
                lines = code.lines_of_statements(site) if site in statements else code.lines_of_use(site)
                dead.setdefault(site.path, set()).update(lines)
        return {path: lines for path, lines in dead.items() if lines}


def _refuted(finding: Finding, evidence: str) -> Finding:
    return replace(finding, refutations=(*finding.refutations, Refutation(RAN_RULE, evidence)))


def _never_ran(candidate: Candidate, recording: Recording) -> Candidate:
    """Raise a candidate's strength. A weak one stays weak, or this alone could make its patch ready."""
    odds = _NEVER_RAN_ODDS * candidate.strength
    strength = round(odds / (odds + 1 - candidate.strength), 3)
    if candidate.strength < _STRONG:
        strength = max(candidate.strength, min(strength, _STRONG - 0.001))
    sentence = f"it never ran in production, as {recording.name} shows; that alone proves nothing"
    return replace(candidate, strength=strength, evidence=(*candidate.evidence, sentence))
