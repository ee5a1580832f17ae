"""The rewrite stage: each planned finding's patch, from the cache or from workers."""

from collections import Counter
from collections.abc import Sequence

import msgspec

from sweeper.engine import Crashed
from sweeper.records import Finding
from sweeper.repo.snapshot import digest_of
from sweeper.rules.diff_check import promised_paths
from sweeper.survey.runner import Runner, Task
from sweeper.survey.scanning import Scan
from sweeper.work import Attempt, Scanned, attempt_patch
from sweeper_analyzers.candidates import Candidate

_MOST_PATCHES = 30


def attempt_patches(findings: Sequence[Finding], scan: Scan, runner: Runner, plugins: str) -> list[Attempt]:
    """Return an attempt at a patch for each finding. `plugins` is the digest of the plug-ins' code."""
    attempts = [Attempt(declined=finding.declined) for finding in findings]
    planned = {
        i: finding.candidate
        for i, finding in enumerate(findings)
        if finding.candidate.plan and not finding.refutations
    }
    patches: Counter[str] = Counter()
    tasks = {}
    for index, candidate in sorted(planned.items(), key=lambda entry: -_worth(entry[1])):
        # Each patch goes over all the lines of its file, which would be quadratic in a file full of debt.
        patches[candidate.sites[0].path] += 1
        if patches[candidate.sites[0].path] <= _MOST_PATCHES:
            tasks[index] = _task(candidate, scan, plugins)
        else:
            attempts[index] = Attempt(
                declined=f"it waits, as a file gets at most {_MOST_PATCHES} patches a sweep"
            )
    results = runner.run("patches", attempt_patch, list(tasks.values()), stage="rewrite")
    for index, result in zip(tasks, results, strict=True):
        if isinstance(result, Crashed):
            attempts[index] = Attempt(declined=f"the codemod failed: {result.reason}")
        else:
            attempts[index] = msgspec.msgpack.decode(result, type=Attempt)
    return attempts


def _worth(candidate: Candidate) -> float:
    return candidate.strength * (1 + candidate.lines_saved)


def _task(candidate: Candidate, scan: Scan, plugins: str) -> Task[tuple[Candidate, dict[str, Scanned]]]:
    files = scan.files([*promised_paths(candidate), *(site.path for site in candidate.sites)])
    present = {path: scan.snapshot.files[path] for path, scanned in files.items() if scanned}
    digests = {path: file.digest for path, file in present.items()}
    key = digest_of(msgspec.msgpack.encode([candidate, digests, plugins]))
    weight = sum(len(present[path].content) for path in promised_paths(candidate) if path in present)
    return Task(key, (candidate, files), weight)
