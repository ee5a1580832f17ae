"""Branches that people merge with git."""

import pytest

from tests.support.batches import branches, query, shop, sweeper
from tests.support.repos import commit_all, run_git, write_files

STATE = "SELECT status, merged FROM proposals ORDER BY home"


@pytest.fixture
def root(tmp_path):
    root = shop(tmp_path, ["cart", "till"])
    sweeper("sweep", root)
    sweeper("batch", root)
    return root


@pytest.mark.parametrize(
    ("how", "then"),
    [("--ff-only", "sweep"), ("--no-ff", "batch"), ("--squash", "sweep"), ("--squash", "batch")],
)
def test_a_merge_counts_until_it_is_reverted(root, how, then):
    [name] = branches(root)
    before = run_git(root, "rev-parse", "HEAD")
    run_git(root, "merge", "-q", "--no-edit", how, name)
    if how == "--squash":
        write_files(root, {"README": "More in the same commit.\n"})
        commit_all(root, "Tidy up")
    assert ("Merged into HEAD" in sweeper(then, root)) == (then == "batch")
    assert query(root, STATE) == [("gone", True)] * 2

    run_git(root, "checkout", before, "--", "shop")
    commit_all(root, "Take that back")
    sweeper("sweep", root)
    assert query(root, STATE) == [("ready", False)] * 2


def test_a_picked_commit_counts_alone_and_a_deleted_file_is_no_merge(root):
    [name] = branches(root)
    run_git(root, "cherry-pick", f"{name}^")
    run_git(root, "rm", "-q", "shop/till.py")
    commit_all(root)
    sweeper("sweep", root)
    assert query(root, STATE) == [("gone", True), ("gone", False)]


def test_trying_a_branch_out_is_no_merge(root):
    run_git(root, "switch", "-q", *branches(root))
    sweeper("sweep", root)
    assert query(root, STATE) == [("gone", False)] * 2
