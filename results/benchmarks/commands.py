"""Times every command that needs no model or forge, against the least that any of them could take.

    python -m results.benchmarks.commands REPOSITORY [--repeats N]

That least is Python importing DuckDB and running `SELECT 1`. Needs Linux, and `sweeper` on PATH. The
repository is cloned, and left as it was.
"""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from results.benchmarks.speed import run

COMMANDS = (
    "--help",
    "backlog",
    "show {id}",
    "sql 'SELECT kind, count(*) FROM backlog GROUP BY kind'",
    "report",
    *(
        f"export {form} --output {{scratch}}/export"
        for form in ("sarif", "markdown", "json", "csv", "parquet")
    ),
    "doctor",
    "next",
    "why {name}",
    "sweep",
    "batch --dry-run",
    "batch",
    "batch --all",
    "dismiss {id} --reason timing",
)
_SOUND_PATCH = """
    SELECT id, findings.diff FROM backlog JOIN findings ON proposal_id = id
    WHERE check_passed AND len(backlog.doubts) = 0 AND len(findings.patch_paths) = 1 ORDER BY rank LIMIT 1
"""
_A_NAME = """
    SELECT path || ':' || symbol AS name FROM sites JOIN findings USING (proposal_id)
    WHERE symbol IS NOT NULL ORDER BY kind NOT LIKE 'duplicate-%', name LIMIT 1
"""


def query(sql: str) -> list[dict[str, str]]:
    rows: list[dict[str, str]] = json.loads(
        subprocess.check_output(["sweeper", "sql", "--format", "json", sql])
    )
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    def median(*command: str) -> float:
        return statistics.median(run(*command)[0] for _ in range(options.repeats))

    with tempfile.TemporaryDirectory() as scratch:
        repo = Path(scratch, "repo")
        subprocess.run(["git", "clone", "--quiet", options.repository, repo], check=True)
        # The user's own settings could name a jury.
        os.environ["XDG_CONFIG_HOME"] = scratch
        with chdir(repo):
            first, _ = run("sweeper", "sweep")
            if not (backlog := query("SELECT id FROM backlog")):
                sys.exit(f"{options.repository} has no debt to time the commands on")
            least = median(sys.executable, "-P", "-c", "import duckdb; duckdb.execute('SELECT 1').fetchall()")
            print(f"{len(backlog)} proposals, first sweep {first:.2f} s, the least {least:.2f} s")

            def show(*words: str) -> None:
                seconds = median("sweeper", *words)
                print(f"  {seconds:6.2f} s {seconds / least:5.1f}x  {' '.join(words[:2])[:20]}")

            for patch in query(_SOUND_PATCH):
                subprocess.run(["git", "apply"], input=patch["diff"].encode(), check=True)
                show("verify")
                show("submit", patch["id"])
                run("sweeper", "submit", patch["id"], "--withdraw")
                subprocess.run(["git", "checkout", "--quiet", "."], check=True)
            values = {"id": backlog[0]["id"], "name": query(_A_NAME)[0]["name"], "scratch": scratch}
            for command in COMMANDS:
                show(*(word.format(**values) for word in shlex.split(command)))


if __name__ == "__main__":
    main()
