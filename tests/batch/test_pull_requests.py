import shutil
from contextlib import chdir

from typer.testing import CliRunner

from sweeper.cli import app
from tests.support.batches import branches, module, query, statuses, sweeper
from tests.support.forges import on, states, tip_on_forge
from tests.support.repos import commit_all, run_git, write_files


@on("gitea")
def test_a_wrong_token_is_named_as_the_cause(project, start, monkeypatch):
    root = start(["cart"], "")
    monkeypatch.setenv("GITEA_TOKEN", "expired")
    result = CliRunner().invoke(app, ["batch", str(root), "--open-prs"])
    assert (result.exit_code, "Put a valid token in GITEA_TOKEN" in result.stderr) == (1, True)


@on("gitea", "github", "gitlab")
def test_nights_of_opening_merging_and_closing(project, start):
    root = start(["cart", "till", "stock", "tax"], "max_proposals = 1\nmax_open_prs = 3")
    assert sweeper("batch", root, "--open-prs").count("Pull request opened") == 3
    assert states(project) == [("cart", "open"), ("stock", "open"), ("tax", "open")]
    assert statuses(root) == {"cart": "in_pr", "stock": "in_pr", "tax": "in_pr", "till": "ready"}
    body = project.pulls()[0]["body"]
    assert "_old_cart" in body and "no jury reviewed" in body and "none ran" in body
    assert sweeper("batch", root, "--open-prs", "--all").count("Pull request unchanged") == 3
    assert len(project.pulls()) == 3

    project.merge(1)
    project.edit(2, state="closed")
    run_git(root, "fetch", "-q", project.own_remote, "main")
    run_git(root, "merge", "-q", "FETCH_HEAD")
    output = sweeper("batch", root, "--open-prs")
    assert states(project) == [("cart", "merged"), ("stock", "closed"), ("tax", "open"), ("till", "open")]
    assert statuses(root) == {"cart": "gone", "stock": "open", "tax": "in_pr", "till": "in_pr"}
    assert (output.count("Merged: "), output.count("Closed, so its patches are not offered")) == (1, 1)
    tip = tip_on_forge(project, root, "sweeper/dead-code-shop-tax")
    assert run_git(root, "rev-parse", f"{tip}^") == run_git(root, "rev-parse", "main^")
    assert project.token not in output
    assert not any(project.token.encode() in path.read_bytes() for path in root.rglob("*") if path.is_file())

    # The forge remembers what a lost database knew.
    shutil.rmtree(root / ".sweeper")
    sweeper("sweep", root)
    assert sweeper("batch", root, "--open-prs").count("Pull request unchanged") == 2
    assert statuses(root) == {"stock": "open", "tax": "in_pr", "till": "in_pr"}


@on("gitea", "gitlab")
def test_a_pull_request_shrinks_and_is_withdrawn_as_its_code_comes_alive(project, start):
    root = start(["cart", "till"], "")
    sweeper("batch", root, "--open-prs")
    project.edit(1, body="Looks fine to me.\r\n\r\n" + project.pulls()[0]["body"])

    def revive(name):
        write_files(
            root, {f"shop/{name}.py": module(name).replace(f"return '{name}'", f"return _old_{name}([])")}
        )
        commit_all(root)
        project.push(root, "main")
        sweeper("batch", root, "--open-prs")
        [pull] = project.pulls()
        return pull

    pull = revive("cart")
    assert pull["body"].startswith("Looks fine to me.") and "_old_cart" not in pull["body"]
    assert "_old_till" in pull["title"]
    assert revive("till")["state"] == "closed"
    assert not tip_on_forge(project, root, pull["branch"]) and not branches(root)
    sweeper("batch", root, "--open-prs")
    assert query(root, "SELECT count(*) FROM proposals WHERE status IN ('dismissed', 'in_pr')") == [(0,)]


@on("gitea")
def test_a_persons_commits_are_never_overwritten(project, start, tmp_path):
    root = start(["cart"], "")
    sweeper("batch", root, "--open-prs")
    [name] = branches(root)
    run_git(tmp_path, "clone", "-q", "-b", name, project.own_remote, "theirs")
    theirs = commit_all(tmp_path / "theirs", "Also mend the docs")
    run_git(tmp_path / "theirs", "push", "-q")
    commit_all(root)
    project.push(root, "main")
    assert "has a person's commits on the forge" in sweeper("batch", root, "--open-prs")
    assert tip_on_forge(project, root, name) == theirs
    assert states(project) == [("cart", "open")]


@on("github")
def test_a_commit_pushed_while_the_tests_run_is_not_overwritten(project, start):
    root = start(["cart"], "")
    sweeper("batch", root, "--open-prs")
    [name] = branches(root)
    write_files(root, {"sweeper.toml": "batch.sign_off = true  # So the branch is rebuilt.\n"})
    theirs = commit_all(root)
    project.push(root, "main")
    push = f"git -C {project.remote} update-ref refs/heads/{name} {theirs}"
    assert "Someone changed" in sweeper("batch", root, "--open-prs", "--test-command", push, code=1)
    assert tip_on_forge(project, root, name) == theirs


@on("github")
def test_a_run_that_failed_after_pushing_is_finished_by_the_next(project, start):
    root = start(["cart"], "")
    project.replies += [None, None, (502, {}, {})]
    assert "Running again is safe" in sweeper("batch", root, "--open-prs", code=1)
    sweeper("batch", root, "--open-prs")
    assert [pull["branch"] for pull in project.pulls()] == ["sweeper/dead-code-shop-cart"]


@on("github")
def test_a_strangers_pull_request_decides_nothing(project, start):
    root = start(["cart"], "")
    [(proposal,)] = query(root, "SELECT id FROM backlog")
    body = f"<!-- sweeper proposals: {proposal} --><!-- sweeper end -->"
    project.add("sweeper/dead-code-shop-cart", body=body, fork=True, state="closed")
    sweeper("batch", root, "--open-prs")
    assert statuses(root) == {"cart": "in_pr"}


@on("github")
def test_nothing_is_pushed_without_the_flag_a_token_or_a_pushed_head(project, start, monkeypatch):
    root = start(["cart"], "")
    sweeper("batch", root)
    sweeper("batch", root, "--open-prs", "--dry-run")
    assert not project.requests
    commit_all(root, "Private work")
    assert "pull requests would publish them" in sweeper("batch", root, "--open-prs", code=1)
    monkeypatch.delenv(project.token_env)
    assert "Set GH_ENTERPRISE_TOKEN" in sweeper("batch", root, "--open-prs", code=1)
    assert run_git(project.remote, "branch", "--format=%(refname:short)") == "main"


@on("github")
def test_a_checkout_that_is_behind_leaves_changed_files_and_open_pull_requests_alone(project, start):
    root = start(["cart", "stock", "till"], "max_proposals = 1\nmax_branches = 1")
    sweeper("batch", root, "--open-prs")
    write_files(root, {"shop/stock.py": module("stock") + "\n\nSIZE = _old_stock([])\n"})
    commit_all(root)
    project.push(root, "main")
    run_git(root, "reset", "-q", "--hard", "HEAD^")
    assert "HEAD is behind" in sweeper("batch", root, "--open-prs", "--all")
    assert states(project) == [("cart", "open"), ("till", "open")]
    # A run without the forge keeps the branches of open pull requests, and makes no second copy of them.
    before = branches(root)
    sweeper("batch", root, "--all")
    assert branches(root).keys() - before.keys() == {"sweeper/dead-code-shop-stock"}
    assert before.items() <= branches(root).items()


@on("github")
def test_a_pull_request_that_only_lacks_its_approval_is_kept(project, start):
    root = start(["cart"], "", **{"shop/cart.py": module("cart", dead="old")})
    [(proposal,)] = query(root, "SELECT id FROM backlog")
    with chdir(root):
        sweeper("approve", proposal)
    sweeper("batch", root, "--open-prs")
    assert "It removes public names" in project.pulls()[0]["body"]
    run_git(root, "clean", "-fdxq")
    sweeper("sweep", root)
    assert "awaits a ruling or an approval" in sweeper("batch", root, "--open-prs")
    assert states(project) == [("cart", "open")]
