"""Draft pull requests, and pull requests too small to open."""

from contextlib import chdir

from tests.support.batches import branches, module, query, shop, sweeper
from tests.support.forges import on
from tests.support.repos import commit_all, write_files


def public(*names):
    return {f"shop/{name}.py": module(name, dead="old") for name in names}


def drafts(project):
    """Whether each pull request is a draft, as its forge decides that."""
    return [bool(pull.get("draft")) or pull["title"].startswith("Draft: ") for pull in project.pulls()]


def approve(root, name):
    [(proposal,)] = query(root, f"SELECT id FROM backlog WHERE home = 'shop/{name}.py'")
    with chdir(root):
        sweeper("approve", proposal)


@on("gitea", "github", "gitlab")
def test_approved_patches_leave_a_draft_and_the_last_makes_it_ready(project, start):
    root = start(["cart", "till", "tax"], "min_lines = 0", **public("cart", "till"))
    output = sweeper("batch", root, "--open-prs", "--drafts")
    assert output.count("opened as a draft") == 1 and drafts(project) == [False, True]
    body = project.pulls()[1]["body"]
    assert body.index("Nobody has approved") < body.index("**Doubt:**") < body.index("This removes")

    approve(root, "cart")
    sweeper("batch", root, "--open-prs")
    assert drafts(project) == [False, True, False]
    assert ["old_cart" in pull["body"] for pull in project.pulls()] == [False, False, True]

    approve(root, "till")
    assert "marked ready" in sweeper("batch", root, "--open-prs")
    assert drafts(project) == [False, False, False]
    assert "Nobody has approved" not in project.pulls()[1]["body"]


@on("gitea")
def test_marking_ready_approves_nothing_but_merging_is_a_yes_and_closing_a_no(project, start):
    root = start(["cart", "till"], "max_proposals = 1\ndrafts = true", **public("cart", "till"))
    sweeper("batch", root, "--open-prs")
    project.edit(1, title="Drop it")
    project.edit(2, state="closed")
    assert "Pull request unchanged" in sweeper("batch", root, "--open-prs")
    assert [(pull["draft"], pull["state"]) for pull in project.pulls()] == [(False, "open"), (True, "closed")]
    project.merge(1)
    sweeper("batch", root, "--open-prs")
    assert query(
        root, "SELECT status, merged, approved, held_by = 'closed-pr' FROM proposals ORDER BY home"
    ) == [
        ("gone", True, False, False),
        ("open", False, False, True),
    ]


@on("github")
def test_a_new_doubt_updates_a_draft_but_ends_one_that_was_marked_ready(project, start):
    root = start(["cart", "till"], "max_proposals = 1\ndrafts = true", **public("cart", "till"))
    sweeper("batch", root, "--open-prs")
    project.edit(2, draft=False)
    write_files(root, {"notes.odd": "run old_cart\nrun old_till\n"})
    commit_all(root)
    project.push(root, "main")
    sweeper("sweep", root)
    sweeper("batch", root, "--open-prs")
    first, second = project.pulls()
    assert "notes.odd" in first["body"] and (first["state"], second["state"]) == ("open", "closed")


@on("github")
def test_drafts_have_a_cap_of_their_own(project, start):
    caps = "max_proposals = 1\nmax_open_prs = 1\nmax_open_drafts = 1"
    root = start(["cart", "till", "tax"], caps, **public("cart", "till"))
    sweeper("batch", root, "--open-prs", "--drafts", "--all")
    assert drafts(project) == [False, True]


def test_a_small_branch_joins_another_kind(tmp_path):
    root = shop(tmp_path, **{"shop/cart.py": "import os\n\n\n" + module("cart")})
    sweeper("sweep", root)
    assert "Remove dead code and unused imports in" in sweeper("batch", root)
    assert len(branches(root)) == 1
    sweeper("batch", root, "--all")
    assert len(branches(root)) == 2


@on("github")
def test_two_lines_wait_while_more_can_join_them(project, start):
    root = start(["cart", "till"], "", **public("cart", "till"))
    approve(root, "cart")
    assert "too few lines for a pull request" in sweeper("batch", root, "--open-prs")
    assert not project.pulls()
    approve(root, "till")
    assert "2 commits" in sweeper("batch", root, "--open-prs")
    assert len(project.pulls()) == 1
