"""`batch` asks the verifier about each branch as a whole."""

from tests.support.batches import branches, query, sweeper
from tests.support.repos import make_repo, run_git

PRESET = """\
from app.rates import RATE


def _daily(days):
    return days * RATE


def wheels():
    return 4
    print(RATE)
"""


def test_a_doubt_that_only_the_branch_has_drops_one_patch(tmp_path, monkeypatch):
    # The dead function and the unreachable line can each go alone.
    # Together they take the import with them, which a tool may read.
    files = {
        "app/__init__.py": "",
        "app/rates.py": "RATE = 3\n",
        "app/preset.py": PRESET,
        "jobs.xyz": "load app/preset.py\n",
    }
    root = make_repo(tmp_path, files)
    sweeper("sweep", root)
    [(weak,)] = query(root, "SELECT id FROM proposals WHERE held_by = 'weak'")
    monkeypatch.chdir(root)
    sweeper("approve", weak)
    assert query(root, "SELECT status, doubts FROM proposals WHERE kind = 'dead-code'") == [("ready", [])] * 2

    sweeper("batch", root, "--all")
    [(cause, detail)] = query(root, "SELECT cause, detail FROM batch_omissions")
    assert cause == "overlap" and "doubt" in detail and "RATE" in detail
    [branch] = branches(root)
    shipped = run_git(root, "show", f"{branch}:app/preset.py")
    assert "import RATE" in shipped
    assert ("_daily" in shipped) != ("print" in shipped)
