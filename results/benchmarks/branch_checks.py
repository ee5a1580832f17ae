"""Counts the cleanup branches that add a complaint, with every checked patch approved.

    python -m results.benchmarks.branch_checks REPOSITORY [--check COMMAND]...

Give a throw-away clone, as it is swept and gets the branches. Each COMMAND is one of the project's own
checks, and prints a complaint as one line that starts with its file. In it, `{files}` stands for the files
that the patches change. Ruff's F and I001 rules are always run.

The branches are first made with no check command. If a check complains, they are made again with it.
Sweeper's own reading of complaints is not used. Needs `sweeper` and `ruff` on PATH.
"""

import argparse
import json
import re
import shlex
import subprocess
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path

RUFF = "ruff check --no-cache --no-fix --select F,I001 --output-format concise"
COMPLAINT = re.compile(r"\s*(?:Would reformat: |would reformat |\./)?\S+\.\w+(?::|$)", re.IGNORECASE)


def output(folder: Path, *command: str) -> str:
    return subprocess.check_output(command, cwd=folder, text=True)


def query(repository: Path, sql: str) -> list[dict]:
    return json.loads(output(repository, "sweeper", "sql", "--format", "json", sql))


def make_branches(repository: Path, checks: list[str]) -> list[str]:
    """Run `batch --all`, and return its branches."""
    options = (f"--check-command={check}" for check in checks)
    print(output(repository, "sweeper", "batch", "--all", *options), flush=True)
    return output(repository, "git", "branch", "--list", "sweeper/*", "--format=%(refname:short)").split()


def changed_files(repository: Path, branches: list[str]) -> str:
    """Return a shell word for those of the branches' files that exist where it is expanded."""
    diffs = (output(repository, "git", "diff", "--name-only", "HEAD", branch) for branch in branches)
    paths = sorted({path for diff in diffs for path in diff.splitlines()})
    return f"$(git ls-files -- {shlex.join(paths)})"


@cache
def complaints(worktree: Path, tree: str, check: str) -> Counter[str]:
    """Return what a check says of a git tree, without mypy's notes, and without numbers, as lines shift."""
    output(worktree, "git", "read-tree", "-u", "--reset", tree)
    run = subprocess.run(check, shell=True, cwd=worktree, capture_output=True, text=True, check=False)
    lines = (run.stdout + run.stderr).replace(f"{worktree}/", "").splitlines()
    faults = (line for line in lines if COMPLAINT.match(line) and ": note: " not in line)
    found = Counter(re.sub(r"\b\d+\b", "0", line.strip()) for line in faults)
    if run.returncode and not found:
        raise SystemExit(f"`{check}` failed without a complaint:\n{run.stdout}{run.stderr}")
    return found


def failing(repository: Path, worktree: Path, branches: list[str], check: str) -> set[str]:
    """Return the branches of which a check says more than of HEAD, and print what it says."""
    head, *trees = (output(repository, "git", "rev-parse", f"{ref}^{{tree}}") for ref in ("HEAD", *branches))
    known = complaints(worktree, head.strip(), check)
    failed = set()
    for branch, tree in zip(branches, trees, strict=True):
        for complaint in complaints(worktree, tree.strip(), check) - known:
            print(f"  {branch}: {complaint}", flush=True)
            failed.add(branch)
    name = check.partition("$(")[0]
    print(f"{len(failed)} of {len(branches)} add to the {known.total()} complaints of `{name}`", flush=True)
    return failed


def merge_all(repository: Path, branches: list[str]) -> str:
    """Return a commit that merges all the branches."""
    merged = "HEAD"
    for branch in branches:
        tree = output(repository, "git", "merge-tree", "--write-tree", merged, branch).strip()
        author = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com")
        commit = ("commit-tree", "-m", "Merge", "-p", merged, "-p", branch, tree)
        merged = output(repository, "git", *author, *commit).strip()
    return merged


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--check", action="append", default=[])
    options = parser.parse_args()
    repository = options.repository.resolve()
    output(repository, "sweeper", "sweep", "--no-jury")
    if waiting := query(repository, "SELECT id FROM backlog WHERE status = 'open' AND check_passed"):
        output(repository, "sweeper", "approve", *(row["id"] for row in waiting))
    branches = make_branches(repository, [])
    checks = [check.replace("{files}", changed_files(repository, branches)) for check in options.check]
    with tempfile.TemporaryDirectory() as scratch:
        worktree = Path(scratch).resolve()
        output(worktree, "git", "clone", "--quiet", "--shared", str(repository), ".")
        failing(repository, worktree, branches, RUFF)
        print("All of them merged:")
        failing(repository, worktree, [merge_all(repository, branches)], RUFF)
        failed = {check: failing(repository, worktree, branches, check) for check in checks}
        red = set().union(*failed.values())
        print(f"With no check command, {len(red)} of {len(branches)} fail the project's checks", flush=True)
        if red:
            branches = make_branches(repository, [check for check in checks if failed[check]])
            red = set().union(*(failing(repository, worktree, branches, check) for check in checks))
            print(f"With check commands, {len(red)} of {len(branches)} fail the project's checks")


if __name__ == "__main__":
    main()
