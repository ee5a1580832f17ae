"""When an open pull request is left as it is, and when it is rebuilt or withdrawn."""

import shutil
from contextlib import chdir
from pathlib import Path

import pytest

from tests.support.batches import branches, module, query, statuses, sweeper
from tests.support.coverage_data import record
from tests.support.forges import on, states, tip_on_forge
from tests.support.repos import commit_all, run_git, write_files


def revived(name):
    return module(name).replace(f"return '{name}'", f"return _old_{name}([])")


def advance_main(project, root, files):
    write_files(root, files)
    commit_all(root)
    project.push(root, "main")


FEATURES = {
    "uses the code": {"shop/cart.py": revived("cart")},
    "edits the code": {"shop/cart.py": module("cart").replace("len(items)", "max(items)")},
    "moves the file": {
        "shop/cart.py": None,
        "shop/basket.py": module("cart"),
        "shop/__init__.py": "from .basket import cart\n\n__all__ = ['cart']\n",
    },
    "names it in a text file": {"hooks.yaml": "hook: shop.cart._old_cart\n"},
    "uses the code, and the database is new": {"shop/cart.py": revived("cart")},
}


@on("github")
@pytest.mark.parametrize("feature", FEATURES)
def test_a_sweep_of_another_branch_withdraws_nothing(project, start, feature):
    root = start(["cart"], "")
    sweeper("batch", root, "--open-prs")
    [(name, tip)] = branches(root).items()
    run_git(root, "checkout", "-qb", "feature")
    if "database is new" in feature:
        shutil.rmtree(root / ".sweeper")
    write_files(root, FEATURES[feature])
    commit_all(root)
    sweeper("sweep", root)
    run_git(root, "checkout", "-q", "main")

    assert "awaits `sweeper sweep`" in sweeper("batch", root, "--open-prs")
    assert (states(project), tip_on_forge(project, root, name)) == ([("cart", "open")], tip)
    sweeper("sweep", root)
    assert "Pull request unchanged" in sweeper("batch", root, "--open-prs")
    assert (states(project), statuses(root)) == ([("cart", "open")], {"cart": "in_pr"})


@on("gitea")
def test_a_sweep_of_uncommitted_work_takes_nothing_out_of_a_pull_request(project, start):
    root = start(["cart", "till"], "")
    sweeper("batch", root, "--open-prs")
    [(name, tip)] = branches(root).items()
    write_files(root, {"shop/cart.py": revived("cart")})
    sweeper("sweep", root)
    sweeper("batch", root, "--open-prs")
    assert tip_on_forge(project, root, name) == tip
    assert "_old_cart" in project.pulls()[0]["body"]


@on("github")
def test_a_dismissal_withdraws_a_pull_request_without_a_new_sweep(project, start):
    root = start(["cart"], "")
    sweeper("batch", root, "--open-prs")
    advance_main(project, root, {"shop/new.py": "print(1)\n"})
    with chdir(root):
        sweeper("dismiss", query(root, "SELECT id FROM backlog")[0][0], "--reason", "Wanted")
    assert "Withdrew" in sweeper("batch", root, "--open-prs")


@on("github")
def test_a_pull_request_is_withdrawn_once_its_code_is_seen_to_run(project, start):
    root = start(["cart"], "")
    sweeper("batch", root, "--open-prs")
    script = "from unittest.mock import MagicMock\nfrom shop.cart import _old_cart\n_old_cart(MagicMock())\n"
    sweeper("sweep", root, "--coverage", record(root, script))
    assert "Withdrew" in sweeper("batch", root, "--open-prs")
    assert statuses(root) == {"cart": "refuted"}


@on("gitea")
def test_a_pull_request_is_pushed_again_only_for_a_conflict_or_a_changed_patch(project, start):
    root = start(["cart"], "")
    sweeper("batch", root, "--open-prs")
    [(name, first)] = branches(root).items()

    def tip_after(files):
        advance_main(project, root, files)
        sweeper("sweep", root)
        sweeper("batch", root, "--open-prs")
        assert branches(root) == {name: tip_on_forge(project, root, name)}
        return branches(root)[name]

    assert tip_after({"NEWS": "Another file.\n"}) == first
    assert tip_after({"shop/cart.py": '"""Far from the patch."""\n\n\n' + module("cart")}) == first
    conflicting = tip_after({"shop/cart.py": module("cart").replace("return 'cart'", "return 'trolley'")})
    assert run_git(root, "rev-parse", f"{conflicting}^") == run_git(root, "rev-parse", "main")
    changed = tip_after({"shop/cart.py": module("cart").replace("len(items)", "max(items)")})
    assert run_git(root, "rev-parse", f"{changed}^") == run_git(root, "rev-parse", "main")
    assert tip_after({"NEWS": "Again.\n"}) == changed
    project.merge(1)


@on("github")
def test_a_pull_request_does_not_keep_commits_that_its_base_has_dropped(project, start):
    root = start(["cart"], "")
    advance_main(project, root, {"mistake.txt": "Pushed by mistake.\n"})
    sweeper("batch", root, "--open-prs")
    run_git(root, "reset", "-q", "--hard", "HEAD^")
    project.push(root, "+main")
    sweeper("batch", root, "--open-prs")
    [tip] = branches(root).values()
    assert run_git(root, "rev-parse", f"{tip}^") == run_git(root, "rev-parse", "main")


@on("gitea")
def test_a_refused_push_stops_no_other_branch(project, start):
    root = start(["cart", "till"], "max_proposals = 1")
    project.call("POST", "/branch_protections", rule_name="sweeper/*-cart").raise_for_status()
    output = sweeper("batch", root, "--open-prs", code=1)
    assert "Refused sweeper/dead-code-shop-cart: The forge refused the push" in output
    assert "protected" in output and "git push failed" not in output
    assert statuses(root) == {"cart": "ready", "till": "in_pr"}


@on("github")
def test_a_refused_deletion_or_pull_request_stops_no_other_branch(project, start):
    root = start(["cart", "stock", "till"], "max_proposals = 1\nmax_open_prs = 1")
    sweeper("batch", root, "--open-prs")
    hook = Path(project.remote, "hooks/update")
    hook.write_text('#!/bin/sh\ncase $1 in *cart) echo "It is in a merge queue."; exit 1; esac\n')
    hook.chmod(0o755)
    advance_main(project, root, {"shop/cart.py": revived("cart"), "sweeper.toml": "batch.max_proposals = 1"})
    # After the repository, two listings and the closing, the first new pull request is refused.
    project.replies += [None] * 4 + [(422, {}, {"message": "Validation Failed"})]
    output = sweeper("batch", root, "--open-prs", code=1)
    assert "It is in a merge queue." in output and "Validation Failed" in output
    assert [state for _, state in states(project)] == ["closed", "open"]
