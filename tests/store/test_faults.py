import random
import shutil
import subprocess
import sys
import time

import duckdb
import pytest

from sweeper.errors import SweeperError
from sweeper.store import database
from sweeper.store.database import open_reader, open_writer
from sweeper.store.runs import start_run
from tests.support.backlogs import Backlog, finding
from tests.support.repos import commit_all, make_repo, run_git

PRELUDE = """
import sys, duckdb
from pathlib import Path
from sweeper.store.database import open_writer
path = Path(sys.argv[1])
"""


def python(code, *arguments):
    return subprocess.Popen(
        [sys.executable, "-u", "-c", PRELUDE + code, *map(str, arguments)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def test_a_killed_writer_leaves_the_last_good_database(backlog):
    backlog.sweep(finding("a.py:f"))
    forever = """
while True:
    with open_writer(path, None) as db:
        for step in range(2):
            db.execute("INSERT INTO skipped_files VALUES ('first', 'half')")
            db.execute("INSERT INTO skipped_files VALUES ('second', 'half')")
            db.publish()
            print("published")
"""
    chance, seen = random.Random(1), 0
    for _ in range(4):
        with python(forever, backlog.db) as writer:
            assert writer.stdout.readline() == "published\n"
            time.sleep(chance.uniform(0, 0.15))
            writer.kill()
        halves = len(backlog.rows("FROM skipped_files"))
        assert halves % 2 == 0 and halves > seen
        seen = halves
    assert backlog.sweep(finding("a.py:f")).persisting == 1


@pytest.mark.parametrize("room", [-1000, 50_000], ids=["for the copy", "for the new rows"])
def test_no_room_on_the_disk(backlog, room):
    before = backlog.db.read_bytes()
    code = """
import resource
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[2]),) * 2)
with open_writer(path, None) as db:
    db.execute("INSERT INTO skipped_files SELECT md5(range::TEXT), md5(random()::TEXT) FROM range(90000)")
"""
    error = python(code, backlog.db, len(before) + room).communicate()[1].splitlines()[-1]
    assert "SweeperError: Cannot" in error and "too large" in error
    assert backlog.db.read_bytes() == before
    assert not (database.cache_dir(backlog.db) / "writing").exists()


def test_a_failed_or_dry_run_publishes_nothing(backlog):
    before = backlog.db.read_bytes()
    with pytest.raises(KeyboardInterrupt), open_writer(backlog.db, None) as db:
        start_run(db, "sweep")
        raise KeyboardInterrupt
    with open_writer(backlog.db, None, dry_run=True) as db:
        start_run(db, "sweep")
        db.publish()
    assert backlog.db.read_bytes() == before


def test_a_second_writer_is_told_and_a_reader_is_not_held_up(backlog, monkeypatch):
    monkeypatch.setattr(database, "_SECONDS_TO_WAIT", 0.1)
    with python("with open_writer(path, None): print(); input()", backlog.db) as first:
        first.stdout.readline()
        assert backlog.rows("FROM backlog") == []
        with pytest.raises(SweeperError, match="Another sweeper command"):
            backlog.sweep()
        first.communicate("\n")
    assert backlog.sweep().run == 1


@pytest.mark.parametrize("read_only", [True, False])
def test_a_stock_client_holding_the_file_blocks_nothing(backlog, read_only):
    backlog.sweep(finding("a.py:f"))
    code = f"""
client = duckdb.connect(path, read_only={read_only})
for _ in range(2):
    print(client.execute("SELECT count(*) FROM backlog").fetchall())
    input()
"""
    with python(code, backlog.db) as client:
        assert client.stdout.readline() == "[(1,)]\n"
        assert len(backlog.rows("FROM backlog")) == 1
        backlog.sweep(finding("a.py:f"), finding("a.py:g"))
        assert client.communicate("\n\n")[0] == "[(1,)]\n"
    assert len(backlog.rows("FROM backlog")) == 2


def run_sql(sql):
    def change(path):
        with duckdb.connect(path) as connection:
            connection.execute(sql)

    return change


def scramble(path):
    content = path.read_bytes()
    path.write_bytes(content[:20_000] + bytes(byte ^ 1 for byte in content[20_000:]))


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda path: path.write_text("id,kind\n"), "damaged"),
        (lambda path: path.write_bytes(b"SQLite format 3\0" + bytes(20_000)), "damaged"),
        (lambda path: path.write_bytes(b""), "is empty"),
        (lambda path: path.write_bytes(path.read_bytes()[:15_000]), "damaged"),
        (scramble, "damaged"),
        (run_sql("DROP TABLE migrations"), "not a Sweeper database"),
        (run_sql("INSERT INTO migrations VALUES ('0999_future', now())"), "newer release"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_and_left_alone(backlog, cli, spoil, said):
    spoil(backlog.db)
    before = backlog.db.read_bytes()
    with pytest.raises(SweeperError, match=said):
        backlog.sweep()
    assert said in cli("backlog", exits=1).stderr
    assert backlog.db.read_bytes() == before


def test_damage_is_found_where_a_sweep_would_not_look(backlog):
    with open_writer(backlog.db, None) as db:
        db.execute("CREATE TABLE notes AS SELECT repeat('needle', 20000) AS note")
    damaged = backlog.db.read_bytes().replace(b"needleneedle", b"needleNEEDLE")
    backlog.db.write_bytes(damaged)
    with pytest.raises(SweeperError, match="damaged"):
        backlog.sweep()
    assert backlog.db.read_bytes() == damaged


def test_another_repository_is_refused_but_a_moved_or_shallow_one_is_not(backlog, tmp_path, cli):
    backlog.sweep(finding("a.py:f"))
    before = backlog.db.read_bytes()
    lookalike = make_repo(tmp_path, dict.fromkeys(["a.py", "b.py", "lib/c.py"], ""), name="lookalike")
    unrelated = make_repo(tmp_path, {"other.py": ""}, name="unrelated", commit=False)
    for stranger in (lookalike, unrelated):
        with pytest.raises(SweeperError, match="another repository"):
            Backlog(stranger, backlog.db).sweep()
    assert backlog.db.read_bytes() == before

    commit_all(backlog.root)
    run_git(tmp_path, "clone", "-q", "--depth=1", backlog.root.as_uri(), "shallow")
    assert Backlog(tmp_path / "shallow", backlog.db).sweep(finding("a.py:f")).persisting == 1
    assert "shallow clone" in cli("backlog").stderr
    moved = shutil.copytree(backlog.root, tmp_path / "it's moved?")
    assert Backlog(moved).sweep(finding("a.py:f")).persisting == 1


def test_an_open_reader_does_not_hide_a_later_sweep(backlog):
    with open_reader(backlog.db) as early:
        backlog.sweep(finding("a.py:f"))
        assert (len(early.rows("FROM backlog")), len(backlog.rows("FROM backlog"))) == (0, 1)


def test_a_link_committed_in_the_database_folder_is_not_written_through(backlog, tmp_path):
    (precious := tmp_path / "precious").write_text("kept")
    (database.cache_dir(backlog.db) / "checksum").symlink_to(precious)
    with pytest.raises(SweeperError, match="symbolic link"):
        backlog.sweep()
    assert precious.read_text() == "kept"
