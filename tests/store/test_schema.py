import gzip
import json
from pathlib import Path

from scripts import schema_page
from sweeper.store import schema
from sweeper.store.database import open_reader, open_writer
from sweeper.store.proposals import STATUSES, load_proposals

DATA = Path(__file__).parent / "data"


def test_the_schema_page_is_current():
    assert schema_page.PAGE.read_text("utf-8") == schema_page.render(), "Run python scripts/schema_page.py"


def test_everything_has_a_comment(backlog):
    assert not backlog.rows(
        "SELECT table_name, column_name FROM duckdb_columns() WHERE NOT internal AND comment IS NULL"
        " UNION SELECT table_name, NULL FROM duckdb_tables() WHERE comment IS NULL"
    )


def test_a_database_of_the_first_schema_opens_whole(tmp_path, monkeypatch):
    stored = gzip.decompress((DATA / "first-schema.duckdb.gz").read_bytes())
    counts = json.loads((DATA / "first-schema.json").read_text())
    path = tmp_path / "old.duckdb"
    path.write_bytes(stored)
    scripts = {folder: dict(schema._scripts(folder)) for folder in ("migrations", "views")}
    scripts["migrations"]["9999_later"] = "ALTER TABLE findings ADD COLUMN later INTEGER DEFAULT 7"
    monkeypatch.setattr(schema, "_scripts", scripts.get)

    # The patch was never verified.
    statuses = {status: status for status in STATUSES} | {"ready": "open"}

    def assert_whole(db):
        assert {table: len(db.rows(f"FROM {table}")) for table in counts} == counts
        assert db.tuples("SELECT DISTINCT later FROM findings") == [(7,)]
        proposals = load_proposals(db, STATUSES)
        assert {each.finding.candidate.title: each.status for each in proposals} == statuses
        assert db.tuples("SELECT proposals, gone FROM trend") == [(6, 0), (5, 1)]

    with open_reader(path) as db:
        assert_whole(db)
    assert path.read_bytes() == stored
    with open_writer(path, None) as db:
        assert_whole(db)
    with open_reader(path) as db:
        assert_whole(db)
