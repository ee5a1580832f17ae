import pytest

from tests.support.batches import shop, sweeper
from tests.support.forges import GitHubProject, GitLabProject, serving
from tests.support.gitea import running_gitea
from tests.support.repos import run_git, write_files


@pytest.fixture(scope="session")
def gitea():
    with running_gitea() as new_project:
        yield new_project


@pytest.fixture
def project(request, tmp_path):
    if request.param == "gitea":
        yield request.getfixturevalue("gitea")()
    else:
        with serving(
            {"github": GitHubProject, "gitlab": GitLabProject}[request.param], tmp_path / "bare"
        ) as served:
            yield served


@pytest.fixture
def start(project, tmp_path, home, monkeypatch):
    def start(names, caps, **files):
        root = shop(tmp_path, names, **{"sweeper.toml": f"[batch]\n{caps}\n"}, **files)
        run_git(root, "remote", "add", "origin", project.remote)
        project.push(root, "main")
        write_files(home, {".config/sweeper/config.toml": project.config})
        for name, value in project.env.items():
            monkeypatch.setenv(name, value)
        sweeper("sweep", root)
        return root

    return start
