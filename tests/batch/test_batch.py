import os
import signal
import subprocess
import sys
from itertools import permutations

import pytest

from sweeper.config.settings import Settings
from sweeper.engine import open_engine
from sweeper.progress import Progress
from sweeper.repo.snapshot import take_snapshot
from sweeper.store.database import cache_dir, open_writer
from sweeper.store.model_patches import record_patch
from sweeper.store.proposals import load_proposals
from sweeper.store.runs import start_run
from sweeper.survey import Survey
from tests.support.batches import branches, changed, module, query, shop, statuses, sweeper
from tests.support.repos import commit_all, make_repo, run_git, write_files

ONE_EACH = {"sweeper.toml": "[batch]\nmax_proposals = 1\nmax_branches = 2\n"}


def swept(root):
    sweeper("sweep", root)
    return root


def checkout_state(root):
    files = {
        path: path.read_bytes() for path in [*root.glob("shop/*.py"), root / ".git/index", root / ".git/HEAD"]
    }
    listing = run_git(root, "--no-optional-locks", "status", "--porcelain", "--ignored")
    return files, listing, run_git(root, "rev-parse", "main"), run_git(root, "worktree", "list")


def test_one_commit_for_each_proposal_and_the_checkout_is_left_alone(tmp_path):
    root = swept(shop(tmp_path))
    write_files(root, {"shop/till.py": "unsaved = (\n", "shop/new.py": "x = 1\n"})
    run_git(root, "add", "shop/new.py")
    before = checkout_state(root)
    output = sweeper("batch", root)
    assert checkout_state(root) == before
    assert list(branches(root)) == ["sweeper/dead-code-shop"]
    assert "3 commits, 6 lines fewer" in output and "Tests: none ran" in output
    trailers = run_git(
        root, "log", "--format=%(trailers:key=Sweeper-Proposal,valueonly)", "..sweeper/dead-code-shop"
    )
    assert sorted(trailers.split()) == sorted(row[0] for row in query(root, "SELECT id FROM backlog"))
    assert run_git(root, "show", "sweeper/dead-code-shop:shop/till.py") == "def till():\n    return 'till'"
    assert query(root, "SELECT actual_lines, len(proposal_ids) FROM batches") == [(6, 3)]


def test_caps_owners_and_all(tmp_path):
    root = swept(shop(tmp_path, **ONE_EACH))
    assert "1 proposal for a later run: over the cap" in sweeper("batch", root)
    assert len(branches(root)) == 2
    sweeper("batch", root, "--all")
    assert len(branches(root)) == 3
    write_files(root, {"sweeper.toml": None, "CODEOWNERS": "* @acme/web\nshop/till.py @acme/money\n"})
    commit_all(root)
    sweeper("batch", root)
    assert sorted(changed(root, name) for name in branches(root)) == [
        ["shop/cart.py", "shop/stock.py"],
        ["shop/till.py"],
    ]


def test_branches_in_one_file_merge_in_any_order_and_the_smaller_of_two_neighbours_waits(tmp_path):
    text = (
        "def _small():\n    return 1\n\n\ndef _large(a):\n    b = a + 1\n    return b * 2\n\n\n"
        "def cart():\n    return 'cart'\n\n\ndef _far(a):\n    return -a\n"
    )
    root = swept(shop(tmp_path, ["cart"], **ONE_EACH, **{"shop/cart.py": text}))
    assert "1 proposal for a later run: in the way" in sweeper("batch", root, "--all")
    for order in permutations(branches(root)):
        run_git(root, "checkout", "-q", "--detach", "main")
        for name in order:
            run_git(root, "merge", "-q", "--no-edit", name)
        assert (
            root / "shop/cart.py"
        ).read_text() == "def _small():\n    return 1\n\n\ndef cart():\n    return 'cart'\n"


def test_two_branches_never_empty_a_class_between_them(tmp_path):
    text = (
        "class cart:\n    def _a(self):\n        return 1\n\n    # One.\n\n    # Two.\n\n"
        "    def _b(self, x):\n        return -x\n"
    )
    root = swept(shop(tmp_path, ["cart"], **ONE_EACH, **{"shop/cart.py": text}))
    assert query(root, "SELECT count(*) FROM backlog WHERE status = 'ready'") == [(2,)]
    sweeper("batch", root, "--all")
    assert len(branches(root)) == 1


def test_patches_are_rebuilt_on_head_and_code_that_came_alive_stays(tmp_path):
    root = swept(shop(tmp_path))
    alive = module("till").replace("return 'till'", "return _old_till([])")
    edited = module("stock").replace("len(items)", "sum(items)")
    write_files(
        root,
        {
            "shop/cart.py": "# A new header.\n" + module("cart"),
            "shop/till.py": alive,
            "shop/stock.py": edited,
        },
    )
    commit_all(root)
    assert "2 proposals for a later run: not the same at HEAD" in sweeper("batch", root)
    [name] = branches(root)
    assert changed(root, name) == ["shop/cart.py"]
    assert run_git(root, "show", f"{name}:shop/cart.py") == "# A new header.\ndef cart():\n    return 'cart'"


def test_running_again_replaces_only_our_own_stale_branches(tmp_path):
    root = swept(shop(tmp_path, ["cart", "till", "stock", "tax"], **ONE_EACH))
    sweeper("batch", root, "--all")
    first = branches(root)
    sweeper("batch", root, "--all")
    assert branches(root) == first

    run_git(root, "checkout", "-q", "sweeper/dead-code-shop-cart")
    run_git(root, "commit", "-q", "--amend", "--no-edit")
    run_git(root, "checkout", "-q", "main")
    run_git(root, "worktree", "add", "-q", tmp_path / "other", "sweeper/dead-code-shop-till")
    run_git(root, "merge", "-q", "sweeper/dead-code-shop-tax")
    before = branches(root)
    output = sweeper("batch", root, "--all")
    assert "cart alone: it has a person's commits" in output and "till alone: it is checked out" in output
    after = branches(root)
    assert run_git(root, "rev-parse", after.pop("sweeper/dead-code-shop-stock") + "^") == run_git(
        root, "rev-parse", "main"
    )
    assert after == {
        name: before[name] for name in ("sweeper/dead-code-shop-cart", "sweeper/dead-code-shop-till")
    }


def test_a_dry_run_changes_and_runs_nothing_but_can_export(tmp_path):
    root = swept(shop(tmp_path))
    database = (root / ".sweeper/sweeper.duckdb").read_bytes()
    output = sweeper("batch", root, "--dry-run", "--test-command", "false", "--export", tmp_path / "out")
    assert "_old_till" in output and not branches(root)
    assert (root / ".sweeper/sweeper.duckdb").read_bytes() == database
    run_git(root, "am", tmp_path / "out/dead-code-shop.patch")
    assert "_old" not in (root / "shop/cart.py").read_text()


def test_the_patch_that_breaks_tests_is_recorded_and_the_rest_ship(tmp_path):
    root = swept(shop(tmp_path))
    output = sweeper("batch", root, "--test-command", "grep -q _old_till shop/till.py")
    assert "Rejected" in output
    assert [changed(root, name) for name in branches(root)] == [["shop/cart.py", "shop/stock.py"]]
    assert statuses(root) == {"cart": "ready", "stock": "ready", "till": "open"}
    assert query(root, "SELECT stage, rule FROM diff_checks WHERE outcome = 'failed'") == [("tests", 9)]


def test_branches_that_pass_alone_are_also_tested_together(tmp_path):
    root = swept(shop(tmp_path, ["cart", "till"], **ONE_EACH))
    sweeper("batch", root, "--test-command", "grep -q _old shop/cart.py shop/till.py")
    assert len(branches(root)) == 1


def test_the_formatter_touches_only_changed_lines(tmp_path):
    settings = f'[batch]\nformat_command = "{sys.executable} -m ruff format"\n'
    text = (
        "from os.path import basename,dirname,join\n\n\ndef cart( a ):\n    return join(basename(a), 'x')\n"
    )
    root = swept(shop(tmp_path, ["cart"], **{"sweeper.toml": settings, "shop/cart.py": text}))
    sweeper("batch", root)
    [name] = branches(root)
    assert run_git(root, "show", f"{name}:shop/cart.py") == text.replace(",dirname,", ", ").strip()


def test_nothing_to_do_is_a_success_and_bad_input_is_one_line(tmp_path):
    root = make_repo(tmp_path, {"app.py": "print(1)\n"})
    assert "Run `sweeper sweep` first" in sweeper("batch", root, code=1)
    assert "No patch is ready." in sweeper("batch", swept(root))
    assert "Commit the code" in sweeper(
        "batch", make_repo(tmp_path, {"a.py": ""}, commit=False, name="new"), code=1
    )


@pytest.mark.parametrize("step", ["read-tree", "fast-import", "update-ref -m"])
def test_a_killed_run_leaves_the_checkout_as_it_was_and_the_next_recovers(tmp_path, step):
    root = swept(shop(tmp_path))
    write_files(root, {"shop/new.py": "x = 1\n"})
    # A git that kills its caller, and then does its work all the same.
    wrapper = (
        f'#!/bin/sh\ncase "$*" in *"{step}"*) kill -KILL $PPID;; esac\nPATH="${{PATH#*:}}" exec git "$@"\n'
    )
    write_files(tmp_path, {"bin/git": wrapper, "tmp/.keep": ""})
    (tmp_path / "bin/git").chmod(0o755)
    before = checkout_state(root)
    command = [sys.executable, "-m", "sweeper", "batch", root, "--test-command", "true"]
    env = {**os.environ, "TMPDIR": str(tmp_path / "tmp")}
    killed = subprocess.run(
        command, env={**env, "PATH": f"{tmp_path}/bin:{env['PATH']}"}, capture_output=True
    )
    assert killed.returncode == -signal.SIGKILL
    assert checkout_state(root) == before
    subprocess.run(command, env=env, check=True, capture_output=True)
    assert [len(changed(root, name)) for name in branches(root)] == [3]
    assert checkout_state(root) == before
    assert os.listdir(tmp_path / "tmp") == [".keep"]
    run_git(root, "fsck", "--strict")


def test_a_model_written_patch_ships_only_on_the_files_it_was_made_from(tmp_path, monkeypatch):
    root = swept(shop(tmp_path, ["cart"]))
    path, after = root / ".sweeper/sweeper.duckdb", {"shop/cart.py": b"def cart():\n    return 'cart'\n"}
    with open_engine(None) as engine, open_writer(path, root) as db:
        survey = Survey(
            take_snapshot(root, Settings().paths), Settings(), engine, cache_dir(path), Progress()
        )
        [proposal] = load_proposals(db)
        patch = survey.patch(proposal.finding.candidate, after, "vendor/writer")
        record_patch(db, start_run(db, "sweep"), proposal.id, proposal.finding.evidence_hash, patch, after)
    assert "No patch is ready" in sweeper("batch", root)
    monkeypatch.chdir(root)
    sweeper("approve", proposal.id)
    sweeper("batch", root)
    [name] = branches(root)
    assert "Sweeper-Written-By: vendor/writer" in run_git(root, "log", "-1", name)
    write_files(root, {"shop/cart.py": "# A new header.\n" + module("cart")})
    commit_all(root)
    assert "not the same at HEAD" in sweeper("batch", root)
    assert not branches(root)
