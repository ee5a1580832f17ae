"""`sweeper sql` on the databases of several repositories."""

import gzip
import json
import shutil
import tarfile
from pathlib import Path

import pytest

from sweeper.store.database import open_writer
from tests.support.backlogs import Backlog, check, finding
from tests.support.repos import make_repo

DATA = Path(__file__).parent / "data"


@pytest.fixture(scope="module")
def folder(tmp_path_factory, empty_database):
    """Holds shop.duckdb and pay's.duckdb, which have one id and one owner in common."""
    folder = tmp_path_factory.mktemp("organisation")
    found = {
        "shop": [finding("a.py:f"), finding("b.py:g", checked=check(lines=10))],
        "pay's": [finding("a.py:f")],
    }
    for name, findings in found.items():
        files = {"a.py": "f = 1\n", "b.py": "g = 1\n", "CODEOWNERS": "a.py @core\n"}
        db = shutil.copy(empty_database, folder / f"{name}.duckdb")
        Backlog(make_repo(folder, files, name=name), db).sweep(*findings)
    return folder


@pytest.fixture
def ask(cli, folder):
    def ask(query, *dbs):
        options = [word for db in dbs or [folder / "*.duckdb"] for word in ("--db", db)]
        return [
            tuple(row.values()) for row in json.loads(cli("sql", "--format", "json", *options, query).stdout)
        ]

    return ask


def test_views_and_tables_span_the_databases(ask):
    assert ask("SELECT sum(lines_saved), count(DISTINCT id) FROM backlog") == [(16, 2)]
    assert ask(
        "SELECT backlog.repository, rank, path FROM backlog"
        " JOIN sites ON proposal_id = id AND sites.repository = backlog.repository ORDER BY ALL"
    ) == [("pay's", 1, "a.py"), ("shop", 1, "b.py"), ("shop", 2, "a.py")]
    assert ask("SELECT repository FROM skipped_files") == []


def test_a_join_on_ids_alone_gets_a_warning(cli, folder):
    said = cli("sql", "--db", folder / "*.duckdb", "FROM backlog JOIN sites ON proposal_id = id").stderr
    assert "should match on `repository`" in said


def test_one_database_has_the_column_when_asked_and_counts_once(ask, folder):
    twice = (folder / "shop.duckdb", folder / "shop/../shop.duckdb")
    assert ask("SELECT repository, count(*) FROM backlog GROUP BY ALL", *twice) == [("shop", 2)]


def test_saved_queries_give_the_debt_by_repository_and_owner(ask):
    assert [row[:4] for row in ask("by-repository")] == [("shop", 2, 2, 13), ("pay's", 1, 1, 3)]
    assert ask("by-owner") == [(None, 1, 1, 10, ["shop"]), ("@core", 2, 2, 6, ["pay's", "shop"])]
    assert [(row[0], *row[2:]) for row in ask("trend-by-owner")] == [("@core", 2, 6, 2), (None, 1, 10, 1)]
    assert [row[:2] for row in ask("by-kind")] == [("pay's", "dead-code"), ("shop", "dead-code")]


def test_namesakes_are_told_apart(ask, folder, tmp_path):
    same_path, other_path = (shutil.copy(folder / "shop.duckdb", tmp_path / name) for name in ("one", "two"))
    with open_writer(other_path, None) as db:
        db.execute("UPDATE sweeps SET root = '/srv/fork/shop'")
    names = ask("SELECT repository FROM sweeps", folder / "shop.duckdb", same_path, other_path)
    assert names == [(f"{folder.name}/shop (shop.duckdb)",), (f"{folder.name}/shop (one)",), ("fork/shop",)]


def test_released_databases_join_in_and_stay_as_they_are(ask, cli, folder, tmp_path):
    with tarfile.open(DATA / "release-0.3.0.tar.xz") as archive:
        later = archive.extractfile(".sweeper/sweeper.duckdb").read()
    first = gzip.decompress((DATA / "first-schema.duckdb.gz").read_bytes())
    stored = {tmp_path / "first.duckdb": first, tmp_path / "later.duckdb": later}
    for path, content in stored.items():
        path.write_bytes(content)
    counts = ask(
        "SELECT count(*) FROM proposals GROUP BY repository ORDER BY 1", *stored, folder / "shop.duckdb"
    )
    assert counts == [(2,), (7,), (8,)]
    cli("report", "--db", tmp_path / "*.duckdb", "--output", tmp_path / "all.html")
    assert "<title>2 repositories" in (tmp_path / "all.html").read_text("utf-8")
    assert {path: path.read_bytes() for path in stored} == stored


def test_a_span_only_reads_and_a_bad_file_is_named(cli, folder, tmp_path):
    both = ("sql", "--db", folder / "*.duckdb")
    assert "only reads" in cli(*both, "DROP VIEW backlog", exits=1).stderr
    assert "no other file" in cli(*both, f"FROM read_text('{folder}/shop/a.py'), runs", exits=1).stderr
    (tmp_path / "notes.txt").write_text("No database.\n" * 999)
    for name in ("notes.txt", "missing*.duckdb"):
        assert name in cli(*both, "--db", tmp_path / name, "FROM runs", exits=1).stderr
