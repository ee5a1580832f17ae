"""Counts how much work the verifier lets through, against a release that had none.

    python -m results.benchmarks.readiness OLD_SWEEPER REPOSITORY...

OLD_SWEEPER is the command of release 0.3.0, and `sweeper` on PATH is today's. No jury runs.
"""

import argparse
import json
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

PATCHES = "SELECT * FROM backlog WHERE check_passed"
DUPLICATES = ("duplicate-function", "duplicate-block")


def patches(command: str, repository: Path) -> dict[str, dict]:
    """Sweep a repository, and return its proposals that have a checked patch, by id."""
    with tempfile.TemporaryDirectory() as scratch:
        database = ("--db", f"{scratch}/debt.duckdb")
        subprocess.run(
            [command, "sweep", repository, "--no-jury", *database], check=True, capture_output=True
        )
        rows = subprocess.check_output([command, "sql", *database, "--format", "json", PATCHES])
    return {row["id"]: row for row in json.loads(rows)}


def count(old_command: str, repository: Path) -> Counter[str]:
    before, after = patches(old_command, repository), patches("sweeper", repository)
    ready = {key for key, row in after.items() if row["status"] == "ready"}
    removals = {
        key
        for key, row in before.items()
        if row["status"] == "ready" and row["kind"] not in (*DUPLICATES, "shared-config")
    }
    merges = [row for row in after.values() if row["kind"] in DUPLICATES]
    return Counter(
        removals=len(removals),
        still_ready=len(removals & ready),
        merges=len(merges),
        without_doubts=sum(row["doubts"] == [] for row in merges),
    )


def show(name: str, counts: Counter[str]) -> None:
    print(
        f"{name}: {counts['still_ready']} of {counts['removals']} removals and inlinings stay ready,"
        f" {counts['without_doubts']} of {counts['merges']} merges have no doubts",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old_sweeper")
    parser.add_argument("repositories", type=Path, nargs="+")
    options = parser.parse_args()
    total: Counter[str] = Counter()
    for repository in options.repositories:
        counts = count(options.old_sweeper, repository)
        show(repository.name, counts)
        total += counts
    show("together", total)


if __name__ == "__main__":
    main()
