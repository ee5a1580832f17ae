"""Make the stored database that every later release must open whole: python -m scripts.first_schema

Run it only while the first schema is unreleased. After that, a change to the tables is a new migration.
"""

import gzip
import json
import tempfile
from pathlib import Path

from sweeper.records import SkippedFile
from sweeper.store.database import open_writer
from sweeper.store.triage import decide
from tests.support.backlogs import Backlog, check, finding
from tests.support.repos import make_repo, run_git

DATA = Path(__file__).parents[1] / "tests" / "store" / "data"
NAMES = ("ready", "open", "escalated", "in_pr", "dismissed", "gone")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        root = make_repo(folder, {"a.py": "x = 1\n"}, commit=False)
        run_git(root, "config", "user.name", "Test")
        backlog = Backlog(root)
        findings = [finding(f"a.py:{name}", title=name) for name in NAMES]
        findings.insert(0, finding("a.py:refuted", title="refuted", refuted=[8], checked=check(4)))
        backlog.sweep(*findings, jury=True)
        backlog.sweep(*findings[:-1], jury=True, skipped=[SkippedFile("old.py", "Python 2")])
        backlog.add("opinions", "ready", juror="one", verdict="approve")
        backlog.add("calls", "ready", charged_tokens=120)
        backlog.add("rulings", "ready", outcome="upheld")
        backlog.add("rulings", "escalated", outcome="escalated")
        backlog.add("pull_requests", "in_pr", state="open")
        decide(backlog.db, root, "dismiss", [backlog.column("id")["dismissed"]], "Kept on purpose")

        with open_writer(backlog.db, None) as db:
            # Stands for a release whose views differ, so that opening the file always migrates it.
            db.execute("DELETE FROM migrations WHERE name LIKE 'views-%'")
            tables = db.tuples("SELECT table_name FROM duckdb_tables() WHERE table_name != 'migrations'")
            counts = {name: db.tuples(f"SELECT count(*) FROM {name}")[0][0] for (name,) in sorted(tables)}
        DATA.mkdir(exist_ok=True)
        (DATA / "first-schema.duckdb.gz").write_bytes(gzip.compress(backlog.db.read_bytes(), mtime=0))
        (DATA / "first-schema.json").write_text(json.dumps(counts, indent=2) + "\n")


if __name__ == "__main__":
    main()
