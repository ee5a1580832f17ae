"""`sweeper backfill`, and the trend by commit date."""

from tests.support.batches import module, query, shop, sweeper
from tests.support.repos import commit_all, run_git, write_files


def test_past_months_join_the_trend_and_the_backlog_stays(tmp_path, monkeypatch):
    def on(day):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{day}T12:00:00Z")

    on("2024-01-10")
    root = shop(tmp_path, ["cart"], CODEOWNERS="shop/till.py @tills\n")
    sweeper("sweep", root)
    assert "no history from an earlier month" in sweeper("backfill", root, code=1)
    for day, files in {
        "2024-02-05": {"shop/till.py": module("till"), "run.py": "from shop.till import till\n\ntill()\n"},
        "2024-02-20": {"README": "The month's last commit.\n"},
        "2024-03-01": {"shop/till.py": "def till():\n    return 1\n"},
    }.items():
        on(day)
        write_files(root, files)
        commit_all(root)
    sweeper("sweep", root)
    write_files(root, {"notes.py": "x = 1\n"})
    before = query(root, "FROM proposals"), run_git(root, "status", "--short", "--branch")

    # January was swept, so only February is missing.
    assert "Added 1 commit " in sweeper("backfill", root)
    assert "Added 0 commits" in sweeper("backfill", root)
    assert (query(root, "FROM proposals"), run_git(root, "status", "--short", "--branch")) == before
    assert query(root, "SELECT day, proposals FROM trend_by_commit") == [
        ("2024-01-10", 1),
        ("2024-02-20", 2),
        ("2024-03-01", 1),
    ]
    assert query(root, "SELECT proposals FROM trend_by_owner WHERE owner = '@tills'") == [(0,), (1,), (0,)]
