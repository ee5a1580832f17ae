import gzip
import json
import tarfile
from pathlib import Path

from scripts import schema_page
from sweeper.store import schema
from sweeper.store.database import open_reader, open_writer
from sweeper.store.decision_file import FILE
from sweeper.store.proposals import STATUSES, load_proposals
from tests.support.backlogs import Backlog
from tests.support.repos import make_repo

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


def test_a_repository_that_release_0_3_0_swept_carries_on(tmp_path, monkeypatch, cli):
    with tarfile.open(DATA / "release-0.3.0.tar.xz") as archive:
        files = {member.name: archive.extractfile(member).read() for member in archive}
    backlog = Backlog(make_repo(tmp_path, files | {".sweeper/.gitignore": "*\n"}))
    monkeypatch.chdir(backlog.root)
    counts = json.loads((DATA / "release-0.3.0.json").read_text())
    with open_reader(backlog.db) as db:
        assert {table: len(db.rows(f"FROM {table}")) for table in counts} == counts

    def by_file(column):
        rows = backlog.rows("FROM proposals WHERE kind IN ('dead-code', 'semantic')")
        return {Path(row["home"]).stem: row[column] for row in rows}

    assert set(by_file("held_by").values()) == {"unverified"}
    assert all(by_file("doubts").values())
    assert [name for name, is_bug in by_file("probable_bug").items() if is_bug] == ["bug"]
    assert "Run `sweeper sweep` first" in cli("approve", by_file("id")["upheld"], exits=1).stderr
    assert "No patch is ready" in cli("batch").stdout

    cli("sweep")
    assert "unverified" not in by_file("held_by").values()
    assert by_file("dismissed_because")["dismissed"] == "Kept on purpose"
    assert by_file("dismissed_because")["family"] == "Frozen"
    # A yes that names no patch is asked again. A no stands, and so does the review of a model's patch.
    assert (by_file("approved")["approved"], by_file("approval_lapsed")["approved"]) == (False, True)
    assert [by_file("ruling")[name] for name in ("upheld", "rework", "tags")] == [None, "rework", "upheld"]
    assert by_file("patch_model")["tags"] == "openai/writer"

    cli("approve", by_file("id")["upheld"])
    assert set(files[FILE].splitlines()) < set((backlog.root / FILE).read_bytes().splitlines())
