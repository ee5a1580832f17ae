"""Replays `sweeper check` over a repository's history, each commit against its first parent.

    python -m results.benchmarks.check_replay REPOSITORY [--commits 100] [--until REF] [--all]

Each finding is printed as a line of JSON with its code, its original's code and the commit's subject, which
is what a label needs. The counts go to stderr. Only commits that change Python files are replayed. Needs
`sweeper` on PATH, or its command in SWEEPER. The repository is cloned, and left as it was.
"""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sweeper.errors import ExitCode
from sweeper.repo.git import git

SWEEPER = shlex.split(os.environ.get("SWEEPER", "sweeper"))


@contextmanager
def history(repository: Path, until: str, count: int, step: int = 1) -> Iterator[tuple[Path, list[str]]]:
    """Yield a throw-away clone, and the last commits of its main line that change Python, oldest first."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "repo")
        # The user's own settings could name a jury.
        os.environ["XDG_CONFIG_HOME"] = scratch
        git(Path(scratch), "clone", "--shared", "--no-checkout", str(repository.resolve()), str(root))
        line = ("--first-parent", "--min-parents=1", f"--max-count={count * step}", until, "--", "*.py")
        commits = git(root, "rev-list", *line).decode().split()[::step][::-1]
        _empty_missing_blobs(root, [*commits, *(f"{commit}^" for commit in commits)])
        yield root, commits


def _empty_missing_blobs(root: Path, commits: list[str]) -> None:
    """Let a mirror without its largest files be checked out."""
    listing = git(root, "rev-list", "--objects", "--no-walk", "--missing=print", *commits).decode(
        errors="replace"
    )
    empty = git(root, "hash-object", "-w", "--stdin").decode().strip()
    missing = (line[1:] for line in listing.splitlines() if line.startswith("?"))
    orders = "".join(f"update refs/replace/{blob} {empty}\n" for blob in missing)
    git(root, "update-ref", "--stdin", stdin=orders.encode())


def code_at(root: Path, site: dict[str, Any]) -> str:
    lines = (root / site["path"]).read_text("utf-8", "replace").split("\n")
    return "\n".join(lines[site["start_line"] - 1 : site["end_line"]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--commits", type=int, default=100)
    parser.add_argument("--until", default="HEAD", metavar="REF")
    parser.add_argument("--all", action="store_true", help="Pass --all to check.")
    options = parser.parse_args()

    failures = findings = 0
    seconds = []
    with history(options.repository, options.until, options.commits) as (root, commits):
        for commit in commits:
            git(root, "checkout", "--force", "--detach", commit)
            command = [*SWEEPER, "check", "--base", "HEAD^", "--format", "json", *["--all"] * options.all]
            started = time.perf_counter()
            done = subprocess.run(command, cwd=root, capture_output=True, text=True)
            seconds.append(time.perf_counter() - started)
            if done.returncode not in (0, ExitCode.FINDINGS):
                sys.exit(f"check failed at {commit}: {done.stderr}")
            failures += done.returncode == ExitCode.FINDINGS
            subject = git(root, "log", "-1", "--format=%s").decode(errors="replace").strip()
            for finding in json.loads(done.stdout)["findings"]:
                findings += 1
                code = [code_at(root, site) for site in (finding, *finding["related"])]
                print(json.dumps({"commit": commit, "subject": subject, **finding, "code": code}), flush=True)
    print(
        f"{failures} of {len(commits)} commits failed, with {findings} findings."
        f" The first took {seconds[0]:.1f} s, and the median {statistics.median(seconds):.1f} s.",
        file=sys.stderr,
    )


if __name__ == "__main__":
    main()
