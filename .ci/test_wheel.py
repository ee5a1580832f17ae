"""Installs Sweeper as users do, away from the checkout, and runs its main job there."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import yaml

from tests.support.jurors import agreeable
from tests.support.model_server import ModelServer
from tests.support.repos import make_repo, run_git
from tests.support.sample import SAMPLE
from tests.support.tools import cannot_run

CHECKOUT = Path(__file__).parent.parent.resolve()
PACKAGES = {"sweeper": "sweeper", "analyzers/sweeper_analyzers": "sweeper_analyzers"}


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def find_python(version):
    if sys.version.startswith(f"{version}."):
        return sys.executable
    # PYENV_VERSION makes pyenv's shim answer, and means nothing to a real Python.
    if program := shutil.which(f"python{version}"):
        asking = [program, "-c", "import sys; print(sys.executable)"]
        done = subprocess.run(
            asking, env={**os.environ, "PYENV_VERSION": version}, capture_output=True, text=True
        )
        if done.returncode == 0:
            return done.stdout.strip()
    return cannot_run(f"Python {version} was not found")


@pytest.fixture(autouse=True)
def git_identity(monkeypatch):
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.com")


def test_the_wheel_does_the_main_job(tmp_path):
    run(find_python("3.11"), "-m", "venv", tmp_path / "venv")
    programs = tmp_path / "venv" / "bin"

    def pip(*arguments):
        run(programs / "pip", "--quiet", *arguments, cwd=tmp_path)

    pip("wheel", "--no-deps", "--wheel-dir", "dist", CHECKOUT)
    [wheel] = (tmp_path / "dist").iterdir()
    check_contents(set(zipfile.ZipFile(wheel).namelist()))
    pip("install", "--constraint", CHECKOUT / "constraints.txt", wheel)
    do_main_job(programs / "sweeper", tmp_path / "from-wheel", "--ray", "local")


def test_the_workflow_installs_the_tested_releases_from_a_git_url(tmp_path):
    steps = yaml.safe_load((CHECKOUT / "jobs/github-actions.yml").read_text())["jobs"]["sweep"]["steps"]
    [version] = [step["with"]["python-version"] for step in steps if "setup-python" in step.get("uses", "")]
    [script] = [step["run"] for step in steps if step.get("name") == "Install Sweeper"]
    (tmp_path / "python").symlink_to(find_python(version))
    runner = {
        "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}",
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_PATH": str(tmp_path / "added-to-path"),
        "SWEEPER_SOURCE": f"git+{CHECKOUT.as_uri()}@{run_git(CHECKOUT, 'rev-parse', 'HEAD')}",
    }
    run("bash", "-ec", script, cwd=tmp_path, env=os.environ | runner)

    installed = versions(run(tmp_path / "sweeper/bin/pip", "freeze"))
    tested = versions((CHECKOUT / "constraints.txt").read_text())
    assert installed["ray"] == tested["ray"]
    assert {name: tested.get(name, version) for name, version in installed.items()} == installed
    command = Path((tmp_path / "added-to-path").read_text().strip(), "sweeper")
    do_main_job(command, tmp_path / "from-git", "--ray", "local")


def versions(requirements):
    pins = (line.split("==") for line in requirements.splitlines() if "==" in line)
    return {name.lower().replace("_", "-"): version for name, version in pins}


def check_contents(names):
    assert {name.split("/")[0] for name in names if ".dist-info/" not in name} == set(PACKAGES.values())
    for folder, package in PACKAGES.items():
        tracked = {f"{package}/{name}" for name in run_git(CHECKOUT / folder, "ls-files").splitlines()}
        assert tracked - names == set()


def do_main_job(program, folder, *flags):
    root = make_repo(folder, SAMPLE)

    def sweeper(*arguments):
        return run(program, *arguments, cwd=root, env={**os.environ, "XDG_CONFIG_HOME": str(folder)})

    with ModelServer(agreeable) as server:
        tables = [("[[jurors]]", "alpha"), ("[[jurors]]", "beta"), ("[judge]", "judge")]
        seat = "{}\nmodel = '{model}'\napi_base = '{api_base}'\n"
        roster = "".join(seat.format(table, **server.seat("openai", name)) for table, name in tables)
        (folder / "team.toml").write_text(roster)
        sweeper("sweep", "--config", folder / "team.toml", *flags)

    upheld = json.loads(sweeper("sql", "--format", "json", "FROM backlog WHERE ruling = 'upheld'"))
    assert "_old_rounding" in sweeper("backlog")
    assert upheld[0]["title"] in sweeper("show", upheld[0]["id"])
    assert json.loads(sweeper("sql", "--format", "json", "by-kind"))
    assert "Lines to save" in Path(sweeper("report").strip()).read_text("utf-8")
    assert "Lines to save" in sweeper("export", "markdown")
    sweeper("batch")
    assert run_git(root, "branch", "--list", "sweeper/*")
    sweeper("init", "--workflow")
    assert "sweeper sweep" in (root / ".github/workflows/sweeper.yml").read_text("utf-8")
