"""Reaching a forge as it really is: from a CI job, after a rename, and behind years of pull requests."""

import shutil
from base64 import b64encode

import pytest

from sweeper.batch import pulls
from tests.support.batches import sweeper
from tests.support.forges import on, states
from tests.support.gitea import USER, wait_for
from tests.support.repos import run_git, write_files


@on("gitea")
@pytest.mark.parametrize("place", ["url", "pushurl", "insteadOf", "extraheader", "netrc"])
def test_the_token_wins_over_a_ci_jobs_own(project, start, home, place):
    root = start(["cart"], "")
    job_token = project.token_with("read:repository")
    with_token = project.remote.replace("://", f"://ci-token:{job_token}@")
    if place == "netrc":
        write_files(home, {".netrc": f"machine 127.0.0.1 login ci-token password {job_token}\n"})
    elif place == "extraheader":
        header = "AUTHORIZATION: basic " + b64encode(f"ci-token:{job_token}".encode()).decode()
        run_git(root, "config", f"http.{project.remote.partition(USER)[0]}.extraheader", header)
    elif place == "insteadOf":
        run_git(
            root,
            "config",
            f"url.{with_token.partition(USER)[0]}.insteadOf",
            project.remote.partition(USER)[0],
        )
    else:
        run_git(root, "config", f"remote.origin.{place}", with_token)
    settings = (root / ".git/config").read_text()
    assert "Pull request opened" in sweeper("batch", root, "--open-prs")
    assert (root / ".git/config").read_text() == settings


@on("gitea")
def test_a_token_that_may_not_push_is_named_as_the_cause(project, start, monkeypatch):
    root = start(["cart"], "")
    monkeypatch.setenv("GITEA_TOKEN", project.token_with("read:repository"))
    assert "may push there" in sweeper("batch", root, "--open-prs", code=1)


@on("gitea", "github", "gitlab")
def test_a_renamed_repository_is_followed(project, start):
    root = start(["cart", "till"], "max_proposals = 1\nmax_branches = 1")
    sweeper("batch", root, "--open-prs")
    project.rename("store")
    output = sweeper("batch", root, "--open-prs")
    assert "/store" in output and "Pull request unchanged" in output
    assert states(project) == [("cart", "open"), ("till", "open")]


def close_the_first_and_lose_the_database(project, root):
    sweeper("batch", root, "--open-prs")
    project.edit(1, state="closed")
    shutil.rmtree(root / ".sweeper")
    sweeper("sweep", root)


@on("github", "gitlab")
def test_the_first_reading_searches_for_ours_among_thousands(project, start):
    root = start(["cart"], "")
    close_the_first_and_lose_the_database(project, root)
    for number in range(5000):
        project.add(f"feature-{number}", state="closed")
    project.requests.clear()
    sweeper("batch", root, "--open-prs")
    assert len(project.pulls()) == 5001, "the closed one was offered again"
    # This server's pages hold two.
    assert len(project.requests) < 60


@on("gitea")
@pytest.mark.parametrize("scope", ["write:repository,read:issue", "write:repository"])
def test_gitea_is_searched_or_else_read_whole(project, start, monkeypatch, scope):
    monkeypatch.setattr(pulls, "_RECENT", 0)
    root = start(["cart"], "")
    close_the_first_and_lose_the_database(project, root)
    # Gitea indexes in the background.
    wait_for(lambda: project.call("GET", "/issues?type=pulls&state=closed&q=sweeper").json())
    monkeypatch.setenv("GITEA_TOKEN", project.token_with(scope))
    output = sweeper("batch", root, "--open-prs")
    assert states(project) == [("cart", "closed")]
    assert ("Reading every pull request" in output) == ("issue" not in scope)
