"""No branch holds a doubt that none of its patches had when it got its yes."""

import pytest
from msgspec.structs import replace

from sweeper.survey import Survey
from tests.support.backlogs import doubt
from tests.support.batches import branches, changed, module, query, shop, statuses, sweeper
from tests.support.repos import commit_all, write_files


def doubt_when(monkeypatch, paths):
    """Add a doubt to the check of any branch that changes all these files."""
    real_check = Survey.check

    def check(survey, candidates, after):
        found = real_check(survey, candidates, after)
        if not after.keys() >= paths:
            return found
        return replace(found, verification=replace(found.verification, doubts=(doubt("both"),)))

    monkeypatch.setattr(Survey, "check", check)


@pytest.mark.parametrize("per_branch", [1, 20])
def test_a_doubt_about_two_patches_together_drops_one(tmp_path, monkeypatch, per_branch):
    root = shop(tmp_path, **{"sweeper.toml": f"[batch]\nmax_proposals = {per_branch}\n"})
    sweeper("sweep", root)
    doubt_when(monkeypatch, {"shop/cart.py", "shop/till.py"})
    sweeper("batch", root, "--all")
    assert sorted(path for name in branches(root) for path in changed(root, name)) == [
        "shop/cart.py",
        "shop/stock.py",
    ]
    [(cause, detail)] = query(root, "SELECT cause, detail FROM batch_omissions")
    assert cause == "overlap" and "a new doubt: `both` is named" in detail


def test_a_patch_whose_own_branch_raises_a_doubt_is_rejected(tmp_path, monkeypatch):
    root = shop(tmp_path)
    sweeper("sweep", root)
    doubt_when(monkeypatch, {"shop/till.py"})
    assert "a new doubt" in sweeper("batch", root, "--all")
    assert statuses(root) == {"cart": "ready", "stock": "ready", "till": "open"}


def test_an_approval_covers_only_the_doubts_that_were_shown(tmp_path, monkeypatch):
    root = shop(tmp_path, ["cart"], **{"jobs/first.xyz": "run _old_cart\n"})
    monkeypatch.chdir(root)
    sweeper("sweep")
    [(proposal, [text])] = query(root, "SELECT id, doubts FROM backlog WHERE held_by = 'doubts'")
    assert "jobs/first.xyz:1" in text
    sweeper("approve", proposal)

    write_files(root, {"jobs/first.xyz": "\nrun _old_cart\n", "shop/cart.py": "# Carts.\n" + module("cart")})
    commit_all(root)
    sweeper("sweep")
    sweeper("batch")
    assert branches(root)

    write_files(root, {"jobs/second.xyz": "run _old_cart\n"})
    commit_all(root)
    sweeper("batch")
    assert not branches(root)
    assert "jobs/second.xyz:1" in query(root, "SELECT detail FROM batch_omissions")[0][0]
    sweeper("sweep")
    assert query(root, "SELECT held_by, approval_lapsed FROM backlog") == [("doubts", True)]
