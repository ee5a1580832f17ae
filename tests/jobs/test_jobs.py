"""The files in jobs/ and infra/, held to their own checkers, and run where that is possible."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tomllib
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.version import Version

from sweeper.onboarding.guessing import PROVIDERS
from sweeper.store.database import open_reader
from tests.support.cluster import ray_cluster
from tests.support.gitea import running_gitea
from tests.support.repos import commit_all, make_repo, run_git, write_files
from tests.support.tools import cannot_run, require_tool

PROJECT = Path(__file__).parents[2]
JOBS, INFRA = PROJECT / "jobs", PROJECT / "infra"
DEAD = "def _unused():\n    return 1\n\n\nprint(1)\n"


def run(*command, code=0, cwd=None, **env):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = {**os.environ, "PATH": path, **{name: str(value) for name, value in env.items()}}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr


def statuses(db):
    with open_reader(db) as reader:
        return dict(reader.tuples("SELECT s.path, status FROM proposals JOIN sites s ON id = proposal_id"))


def test_the_workflow_passes_actionlint():
    run(require_tool("actionlint"), "-shellcheck", require_tool("shellcheck"), JOBS / "github-actions.yml")


def test_the_workflow_and_compose_pass_every_providers_key():
    steps = yaml.safe_load((JOBS / "github-actions.yml").read_text())["jobs"]["sweep"]["steps"]
    [passed] = [step["env"] for step in steps if step.get("name") == "Sweep"]
    assert passed == {name: f"${{{{ secrets.{name} }}}}" for name in PROVIDERS}
    head = yaml.safe_load((INFRA / "compose.yaml").read_text())["services"]["head"]
    assert PROVIDERS.keys() <= head["environment"].keys()


def test_ray_is_held_to_the_tested_minor_release():
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
    [allowed] = [need.specifier for need in map(Requirement, project["dependencies"]) if need.name == "ray"]
    pins = (PROJECT / "constraints.txt").read_text().splitlines()
    [tested] = [Version(pin.removeprefix("ray==")) for pin in pins if pin.startswith("ray==")]
    assert tested in allowed and f"{tested.major}.{tested.minor + 1}.0" not in allowed
    _, job = yaml.safe_load_all((INFRA / "kuberay.yaml").read_text())
    assert job["spec"]["jobTemplate"]["rayClusterSpec"]["rayVersion"] == str(tested)


def test_the_scripts_pass_shellcheck():
    run(require_tool("shellcheck"), *JOBS.glob("*.sh"))


def test_the_workflows_sweep_and_report_steps_run(tmp_path):
    root = make_repo(
        tmp_path, {"a.py": DEAD, "b.py": DEAD, ".github/sweeper-jury.toml": "paths.exclude = ['b.py']"}
    )
    steps = yaml.safe_load((JOBS / "github-actions.yml").read_text())["jobs"]["sweep"]["steps"]
    steps = {step.get("name"): step for step in steps}
    summary = tmp_path / "summary.md"
    for name in ("Sweep", "Write the reports"):
        # As on GitHub, a secret that is not set is empty.
        env = dict.fromkeys(steps[name].get("env", ()), "")
        run(
            "bash",
            "-ec",
            steps[name]["run"],
            cwd=root,
            RUNNER_TEMP=tmp_path,
            GITHUB_STEP_SUMMARY=summary,
            **env,
        )

    def uploaded(step, key):
        return Path(steps[step]["with"][key].replace("${{ runner.temp }}", str(tmp_path))).read_text()

    assert "_unused" in summary.read_text()
    assert "<html" in uploaded("Upload the report", "path")
    assert len(json.loads(uploaded("Upload SARIF", "sarif_file"))["runs"][0]["results"]) == 1
    assert statuses(root / steps["Save the database"]["with"]["path"] / "sweeper.duckdb") == {"a.py": "ready"}


def test_two_nights_of_the_script_follow_a_rewritten_and_renamed_branch(tmp_path):
    origin, state = make_repo(tmp_path, {"a.py": DEAD}), tmp_path / "the state"
    run(JOBS / "nightly.sh", "repo", state, cwd=tmp_path)
    write_files(origin, {"a.py": "print(1)\n", "b.py": "_SPARE = 1\nprint(2)\n", "hidden.py": DEAD})
    write_files(state, {"settings/config.toml": "paths.exclude = ['hidden.py']"})
    commit_all(origin)
    run_git(origin, "branch", "-m", "trunk")
    run(JOBS / "nightly.sh", origin, state, "--fail-on", "new", code=3)
    assert statuses(state / "sweeper.duckdb") == {"a.py": "gone", "b.py": "ready"}
    assert "b.py" in (state / "sweeper.sarif").read_text()
    assert (state / "sweeper-report.html").exists()

    (state / "sweeper-report.html").unlink()
    write_files(state, {"settings/config.toml": "not TOML"})
    assert run(JOBS / "nightly.sh", "--open-prs", origin, state, code=1).count("not valid TOML") == 1
    assert (state / "sweeper-report.html").exists()
    assert "Usage" in run(JOBS / "nightly.sh", "--open-prs", origin, code=2)


def test_the_script_opens_a_pull_request_and_learns_of_its_merge(tmp_path):
    state = tmp_path / "state"
    with running_gitea() as new_project:
        project = new_project()
        project.push(make_repo(tmp_path, {"a.py": DEAD}), "HEAD:refs/heads/main")
        night = [JOBS / "nightly.sh", "--open-prs", project.own_remote, state]
        assert project.token not in run(*night, **project.env)
        assert statuses(state / "sweeper.duckdb") == {"a.py": "in_pr"}
        project.merge(1)
        assert "Merged" in run(*night, **project.env)
    assert statuses(state / "sweeper.duckdb") == {"a.py": "gone"}


def test_the_systemd_units_verify(tmp_path, home):
    (home / ".local/bin").mkdir(parents=True)
    shutil.copy(JOBS / "nightly.sh", home / ".local/bin/sweeper-nightly")
    verify = [require_tool("systemd-analyze"), "--user", "verify", *(JOBS / "systemd").iterdir()]
    # A mistyped key is only a warning.
    assert "sweeper." not in run(*verify, XDG_RUNTIME_DIR=tmp_path)


def test_compose_is_valid_needs_a_token_and_opens_only_loopback():
    config = [require_tool("docker-compose"), "-f", INFRA / "compose.yaml", "config", "--format", "json"]
    services = json.loads(run(*config))["services"]
    build = services["head"]["build"]
    assert Path(build["context"], build["dockerfile"]).is_file()
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", ())} == {
        "127.0.0.1"
    }
    assert "RAY_AUTH_TOKEN" in run(*config, code=1, RAY_AUTH_TOKEN="")


def test_kuberays_volume_and_pods_meet_the_kubernetes_schema():
    from kubernetes_validate import ValidationError, validate

    claim, job = yaml.safe_load_all((INFRA / "kuberay.yaml").read_text())
    cluster = job["spec"]["jobTemplate"]["rayClusterSpec"]
    pods = [
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod"}, **group["template"]}
        for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"])
    ]
    for resource in (claim, *pods):
        validate(resource, "1.33", strict=True)
    pods[0]["spec"]["containers"][0]["volumeMount"] = []
    with pytest.raises(ValidationError):
        validate(pods[0], "1.33", strict=True)


def test_the_ray_job_runs_on_a_cluster(tmp_path):
    if not find_spec("aiohttp_cors"):
        cannot_run("Ray's job server needs ray[default]; `scripts/test` installs it")
    origin, state = make_repo(tmp_path, {"a.py": DEAD}), tmp_path / "the $state"
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    with ray_cluster(workers=1, job_server_port=port):
        said = run(JOBS / "ray-job.sh", origin, state, RAY_API_SERVER_ADDRESS=f"http://127.0.0.1:{port}")
    assert "succeeded" in said
    assert statuses(state / "sweeper.duckdb") == {"a.py": "ready"}
