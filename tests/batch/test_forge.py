import time

import pytest

from sweeper.batch.forge.dialects import Gitea, GitHub, GitLab
from sweeper.batch.forge.location import check_forge, locate
from sweeper.config.batch import ForgeSettings
from sweeper.errors import SweeperError
from sweeper.progress import Progress
from tests.support.forges import DROP, TOKEN, GitHubProject, GitLabProject, serving
from tests.support.repos import make_repo, run_git

TOKENS = ("GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITLAB_TOKEN", "GITEA_TOKEN", "MINE")


def with_remote(tmp_path, address):
    root = make_repo(tmp_path, {}, commit=False)
    run_git(root, "remote", "add", "origin", address)
    return root


@pytest.mark.parametrize(
    ("address", "settings", "api", "token_env"),
    [
        ("git@github.com:a/b.git", {}, "https://api.github.com/repos/a/b", "GITHUB_TOKEN"),
        ("https://me:pw@GitHub.com/a/b/", {}, "https://api.github.com/repos/a/b", "GITHUB_TOKEN"),
        ("ssh://git@ssh.github.com:443/a/b", {}, "https://api.github.com/repos/a/b", "GITHUB_TOKEN"),
        ("git@gitlab.com:a/b/c.git", {}, "https://gitlab.com/api/v4/projects/a%2Fb%2Fc", "GITLAB_TOKEN"),
        ("https://codeberg.org/a/b", {}, "https://codeberg.org/api/v1/repos/a/b", "GITEA_TOKEN"),
        ("git@x.test:a/b", {"kind": "github"}, "https://x.test/api/v3/repos/a/b", "GH_ENTERPRISE_TOKEN"),
        (
            "http://x.test:3/git/a/b",
            {"kind": "forgejo"},
            "http://x.test:3/git/api/v1/repos/a/b",
            "GITEA_TOKEN",
        ),
        (
            "https://x.test/lab/a/b/c.git",
            {"kind": "gitlab", "url": "https://x.test/lab/", "token_env": "MINE"},
            "https://x.test/lab/api/v4/projects/a%2Fb%2Fc",
            "MINE",
        ),
        # Settings for the company's server do not send its token to a public one.
        (
            "git@github.com:a/b",
            {"kind": "gitea", "url": "https://x.test", "token_env": "MINE"},
            "https://api.github.com/repos/a/b",
            "GITHUB_TOKEN",
        ),
    ],
)
def test_the_remote_decides_the_server_and_the_token(
    tmp_path, monkeypatch, address, settings, api, token_env
):
    for name in TOKENS:
        monkeypatch.setenv(name, f"value-of-{name}")
    location = locate(with_remote(tmp_path, address), ForgeSettings(**settings))
    assert (
        location.dialect.api_url(location.site) + location.dialect.repository_path(location.repository) == api
    )
    assert location.token == f"value-of-{token_env}"
    assert location.token not in repr(location)


def test_github_token_goes_to_another_server_only_in_that_servers_own_job(tmp_path, monkeypatch):
    root = with_remote(tmp_path, "https://x.test/a/b")
    monkeypatch.setenv("GITHUB_TOKEN", "job")
    monkeypatch.setenv("GITHUB_SERVER_URL", "https://github.com")
    with pytest.raises(SweeperError, match="Set GH_ENTERPRISE_TOKEN"):
        locate(root, ForgeSettings(kind="github"))
    monkeypatch.setenv("GITHUB_SERVER_URL", "https://x.test")
    assert (locate(root, ForgeSettings()).dialect, locate(root, ForgeSettings()).token) == (GitHub, "job")
    monkeypatch.setenv("GITHUB_API_URL", "https://x.test/api/v1")
    assert locate(root, ForgeSettings()).dialect is Gitea
    monkeypatch.setenv("CI_SERVER_URL", "https://x.test")
    monkeypatch.setenv("GITLAB_TOKEN", "lab")
    assert locate(root, ForgeSettings()).dialect is GitLab


def test_an_unknown_server_gets_no_token(tmp_path, monkeypatch):
    for name in TOKENS:
        monkeypatch.setenv(name, TOKEN)
    with (
        serving(GitHubProject, tmp_path / "bare") as project,
        pytest.raises(SweeperError, match=r"forge\.kind"),
    ):
        check_forge(with_remote(tmp_path, f"{project.url}/acme/shop"), ForgeSettings())
    assert project.requests == [("GET", "/api/v1/version")]


def test_a_missing_remote_is_named(tmp_path):
    with pytest.raises(SweeperError, match="no remote named origin"):
        locate(make_repo(tmp_path, {}), ForgeSettings())


@pytest.fixture(params=[GitHubProject, GitLabProject])
def connected(request, tmp_path, monkeypatch):
    with serving(request.param, tmp_path / "bare") as project:
        monkeypatch.setenv(project.token_env, TOKEN)
        root = with_remote(tmp_path, f"{project.url}/{project.repository}.git")
        with locate(root, ForgeSettings(kind=project.kind)).connect(Progress()) as forge:
            project.requests.clear()
            yield project, forge


def test_pages_are_read_only_as_far_as_needed(connected):
    project, forge = connected
    for number in range(5):
        project.add(f"branch-{number}", state="closed" if number == 1 else "open")
    project.edit(1, title="Changed last")
    assert next(forge.pulls(only_open=False)).title == "Changed last"
    assert len(project.requests) == 1
    assert [pull.number for pull in forge.pulls(only_open=False)] == [1, 5, 4, 3, 2]
    assert [pull.number for pull in forge.pulls(only_open=True)] == [1, 5, 4, 3]


def test_rate_limits_are_waited_out(connected, monkeypatch):
    project, forge = connected
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    reset = str(int(time.time()) + 100)
    project.add("branch")
    project.replies += [
        (429, {"Retry-After": "7"}, {}),
        (403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": reset}, {}),
        (403, {}, {"message": "You have exceeded a secondary rate limit."}),
    ]
    assert len(list(forge.pulls(only_open=True))) == 1
    assert waits == [7, pytest.approx(80, abs=20), 60]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((429, {"Retry-After": "3000"}, {}), "run again in 51 min"),
        ((401, {}, {"message": f"{TOKEN} is wrong"}), r"\[token\] is wrong.*Put a valid token in G"),
        ((403, {}, {"message": "Forbidden"}), "may write pull requests"),
        ((502, {}, {}), "Running again is safe"),
    ],
)
def test_a_failed_write_is_explained_and_not_repeated(connected, reply, message):
    project, forge = connected
    project.replies.append(reply)
    with pytest.raises(SweeperError, match=message):
        forge.create("branch", "main", "Title", "Body")
    assert len(project.requests) == 1


def test_a_dropped_connection_costs_one_page_and_never_repeats_a_new_pull_request(connected, monkeypatch):
    project, forge = connected
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    for number in range(5):
        project.add(f"branch-{number}")
    project.replies += [None, DROP]
    assert len(list(forge.pulls(only_open=False))) == 5
    assert [target[-1] for _, target in project.requests] == list("1223")
    project.replies.append(DROP)
    assert forge.edit(1, "New", "Body").title == "New"
    project.replies.append(DROP)
    with pytest.raises(SweeperError, match="Cannot reach"):
        forge.create("branch", "main", "Title", "Body")
    assert [method for method, _ in project.requests].count("POST") == 1


def test_a_redirect_keeps_the_method_and_never_takes_the_token_to_another_server(connected, tmp_path):
    project, forge = connected
    project.add("branch")
    project.replies.append((301, {"Location": f"{project.collection}/1"}, {}))
    assert forge.edit(7, "New", "Body").title == "New"
    with serving(GitHubProject, tmp_path / "other") as other:
        project.replies.append((301, {"Location": other.url}, {}))
        with pytest.raises(SweeperError, match="update the remote"):
            forge.pull(1)
    assert not other.requests
