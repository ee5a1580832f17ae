"""Draws cleanup commits at random, and measures how much of each a sweep of its parent finds.

    python -m results.benchmarks.recall draw CLONE
    python -m results.benchmarks.recall measure CLONES

`draw` lists a project's cleanup commits in a seeded random order, from their messages alone. A reader
labels them in that order until three have held debt. recall-labels.jsonl has a line for each thing that a
commit removed or merged and that was already debt in its parent, and one for each commit that had none.
A file's unused imports are one item. Unused parameters and changes of syntax are not counted.

`measure` needs a clone of each labelled project at CLONES/OWNER+NAME. It prints each item with its result
as JSON, and the totals to stderr.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from itertools import groupby
from pathlib import Path
from statistics import mean
from typing import Any

from results.benchmarks.check_replay import SWEEPER, history
from sweeper.repo.git import git
from sweeper.store.database import open_reader

LABELS = Path(__file__).with_name("recall-labels.jsonl")
SINCE = "2020-01-01T00:00:00Z"
CLEANUP = re.compile(
    r"\b(remov|delet|drop|clean)\w*\b.*\b(unused|dead|obsolete|redundant|unreachable|duplicat\w+)\b"
    r"|\b(dead|unused|duplicated?) code\b|\bde-?dup\w* .*\b(code|logic|helpers?)\b",
    re.IGNORECASE,
)
DEAD = {"dead-code", "unused-public", "unused-import", "dead-module", "test-only", "dead-branch"}
REPEATED = {"duplicate-function", "duplicate-block", "shared-config", "pass-through", "dead-code"}
FITTING_KINDS = {"dead": DEAD, "repeated": REPEATED}
SITES = """
    SELECT id, kind, check_passed, path, start_line, end_line FROM backlog JOIN sites ON proposal_id = id
"""


def draw(clone: Path) -> list[str]:
    """Return the commits that change Python and call themselves a cleanup, shuffled."""
    options = ("--no-merges", "--full-history", f"--since={SINCE}", "--format=%H %s")
    log = git(clone, "log", *options, "--", "*.py").decode(errors="replace")
    commits = sorted(line for line in log.split("\n") if CLEANUP.search(line))
    random.Random(0).shuffle(commits)
    return commits


def swept_sites(clone: Path, commit: str, application: bool, database: Path) -> list[dict[str, Any]]:
    """Sweep one commit in a throw-away clone, and return the sites of its backlog."""
    with history(clone, commit, 1) as (root, _):
        git(root, "checkout", "--force", "--detach", commit)
        # The database is new each time, and the cache beside it is kept.
        database.unlink(missing_ok=True)
        settings = root.with_name("settings.toml")
        settings.write_text(f"[analysis]\napplication = {json.dumps(application)}\n", encoding="utf-8")
        command = [*SWEEPER, "sweep", str(root), "--db", str(database), "--config", str(settings)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        with open_reader(database) as db:
            return db.rows(SITES)


def overlap(one: dict[str, Any], other: dict[str, Any]) -> bool:
    first, last = max(one["start_line"], other["start_line"]), min(one["end_line"], other["end_line"])
    return bool(one["path"] == other["path"] and first <= last)


def is_covered(item: dict[str, Any], proposed: list[dict[str, Any]]) -> bool:
    """Return whether proposals of a fitting kind overlap more than half of the item's sites."""
    fitting = [site for site in proposed if site["kind"] in FITTING_KINDS[item["family"]]]
    covered = [site for site in item["sites"] if any(overlap(site, other) for other in fitting)]
    return 2 * len(covered) > len(item["sites"])


def measure(clones: Path, database: Path) -> None:
    lines = LABELS.read_text(encoding="utf-8").splitlines()
    items = [label for label in map(json.loads, lines) if "sites" in label]
    totals: dict[str, Counter[str]] = {}
    listed = 0
    by_commit: defaultdict[str, list[bool]] = defaultdict(list)
    for (project, parent, application), group in groupby(
        items, lambda item: (item["repo"], item["parent"], item["application"])
    ):
        proposed = swept_sites(clones / project.replace("/", "+"), parent, application, database)
        patched = [site for site in proposed if site["check_passed"]]
        listed += len({site["id"] for site in proposed})
        for item in group:
            result = {"found": is_covered(item, proposed), "patched": is_covered(item, patched)}
            print(json.dumps(item | result), flush=True)
            by_commit[item["commit"]].append(result["found"])
            for heading in (f"kind {item['kind']}", f"project {project}", "total"):
                count = totals.setdefault(heading, Counter())
                count.update(result | {"items": 1, "lines": item["lines"]})
                count["found_lines"] += item["lines"] * result["found"]
    row = "{found:d} of {items} found, {patched:d} patched; {found_lines} of {lines} lines"
    for heading, count in sorted(totals.items()):
        print(f"{heading}: {row.format_map(count)}", file=sys.stderr)
    share = mean(map(mean, by_commit.values()))
    print(f"{share:.0%} of the mean commit's items, among {listed} proposals", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["draw", "measure"])
    parser.add_argument("path", type=Path)
    options = parser.parse_args()
    if options.action == "draw":
        print(*draw(options.path), sep="\n")
    else:
        with tempfile.TemporaryDirectory() as scratch:
            measure(options.path, Path(scratch, "debt.duckdb"))


if __name__ == "__main__":
    main()
