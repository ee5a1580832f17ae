"""Show how the findings and patches of a commit differ from those of the working tree.

    python scripts/compare_findings.py --base main --guides ~/src/nltk ~/src/luigi

Both versions survey the tracked files of each repository under default settings. What a commit finds is
cached, so a second run costs only the working tree's side. Exits 1 if anything differs.
"""

import argparse
import difflib
import hashlib
import os
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "sweeper-compare")

Case = tuple[dict[str, bytes], dict[str, Any]]
"""The files to survey, and the settings."""
Report = tuple[dict[str, list[str]], float]
"""The lines that describe each finding, by a heading that identifies it, and the CPU seconds spent."""


class Suite(NamedTuple):
    name: str
    cases: dict[str, Case]


def git(folder: Path, *arguments: str) -> bytes:
    return subprocess.run(["git", "-C", folder, *arguments], check=True, stdout=subprocess.PIPE).stdout


def repository_suite(folder: Path) -> Suite:
    paths = map(os.fsdecode, git(folder, "ls-files", "-z").split(b"\0"))
    files = {path: (folder / path).read_bytes() for path in paths if (folder / path).is_file()}
    return Suite(folder.resolve().name, {"": (files, {})})


def guide_suite() -> Suite:
    """Return the examples in the working tree's guides, so that both versions see the same ones."""
    from sweeper.guides import read_guide

    cases = {}
    for path in sorted((ROOT / "analyzers").rglob("*guide.toml")):
        guide = read_guide(path)
        for example in (*guide.flag, *guide.ignore):
            files = {name: text.encode() for name, text in example.files.items()}
            cases[f"[{example.why}] "] = (files, example.settings)
    return Suite("guides", cases)


def survey(cases: dict[str, Case]) -> Report:
    """Describe what the Sweeper on `sys.path` finds. The verifier's doubts are left out."""
    from tests.support.surveys import survey_of

    described: dict[str, list[str]] = {}
    seconds = 0.0
    for label, (files, settings) in cases.items():
        prepared = survey_of(files, **settings)
        started = time.process_time()
        findings = prepared.analysis.findings
        seconds += time.process_time() - started
        for finding in findings:
            candidate, patch = finding.candidate, finding.patch
            first = candidate.sites[0]
            lines = described.setdefault(f"{label}{candidate.kind} {first.path}:{first.start_line}", [])
            lines += [f"title: {candidate.title}", f"strength: {candidate.strength}"]
            lines += [f"site: {site.path}:{site.start_line}-{site.end_line}" for site in candidate.sites]
            lines += [f"evidence: {sentence}" for sentence in candidate.evidence]
            violations = (*finding.refutations, *(patch.check.violations if patch else ()))
            lines += [f"rule {violation.rule}: {violation.evidence}" for violation in violations]
            if patch:
                lines += [f"patch: {line}" for line in patch.diff.splitlines()]
            else:
                lines.append(f"declined: {finding.declined}")
    return described, seconds


def run_version(tree: Path, suite: Suite) -> bytes:
    """Survey a suite in a new process with the code in `tree`, and return the pickled report."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tree), str(tree / "analyzers")])}
    command, cases = [sys.executable, __file__, "--survey"], pickle.dumps(suite.cases)
    return subprocess.run(command, input=cases, env=environment, check=True, stdout=subprocess.PIPE).stdout


def report_of(ref: str | None, suite: Suite) -> Report:
    """Return the report of a commit, or of the working tree if `ref` is None."""
    if ref is None:
        pickled = run_version(ROOT, suite)
    else:
        commit = git(ROOT, "rev-parse", "--verify", f"{ref}^{{commit}}").decode().strip()
        inputs = hashlib.sha256(repr(suite.cases).encode() + Path(__file__).read_bytes()).hexdigest()
        saved = CACHE / f"{commit}-{inputs[:16]}.pickle"
        if not saved.exists():
            with tempfile.TemporaryDirectory() as tree:
                subprocess.run(["tar", "-xC", tree], input=git(ROOT, "archive", commit), check=True)
                fresh = run_version(Path(tree), suite)
            CACHE.mkdir(parents=True, exist_ok=True)
            saved.write_bytes(fresh)
        pickled = saved.read_bytes()
    report: Report = pickle.loads(pickled)
    return report


def print_differences(name: str, base: Report, head: Report) -> int:
    """Print each finding that differs, then a summary, and return how many differ."""
    (old, old_seconds), (new, new_seconds) = base, head
    changed = [heading for heading in sorted({*old, *new}) if old.get(heading) != new.get(heading)]
    for heading in changed:
        print(f"== {name}: {heading}")
        for line in difflib.unified_diff(old.get(heading, []), new.get(heading, []), n=0, lineterm=""):
            if not line.startswith(("---", "+++", "@@")):
                print(line)
    print(
        f"{name}: {len(old)} -> {len(new)} findings, {len(changed)} differ,"
        f" {old_seconds:.1f} -> {new_seconds:.1f} CPU seconds",
        flush=True,
    )
    return len(changed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repositories", nargs="*", type=Path, help="git checkouts to survey")
    parser.add_argument("--base", default="HEAD", help="the old commit (default: HEAD)")
    parser.add_argument("--head", help="the new commit (default: the working tree)")
    parser.add_argument("--guides", action="store_true", help="also survey the examples in the guides")
    parser.add_argument("--survey", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.survey:
        pickle.dump(survey(pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
        return 0
    if not (options.guides or options.repositories):
        parser.error("name a repository, or give --guides")
    suites = [guide_suite()] if options.guides else []
    suites += map(repository_suite, options.repositories)
    differences = 0
    for suite in suites:
        base, head = report_of(options.base, suite), report_of(options.head, suite)
        differences += print_differences(suite.name, base, head)
    return 1 if differences else 0


if __name__ == "__main__":
    sys.exit(main())
