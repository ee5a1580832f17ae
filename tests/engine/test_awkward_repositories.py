"""Whole sweeps of repositories as they really are."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from sweeper.cli import app
from sweeper.repo.snapshot import MAX_PYTHON_BYTES
from tests.support.repos import commit_all, make_repo, run_git, write_files
from tests.support.tools import require_tool

DEAD = "def _unused():\n    return 'é'\n\n\nprint(1)\n"
BRANCHES = "".join(f"elif x == {number}:\n    print({number})\n" for number in range(600))
READ = {
    "plain.py": DEAD,
    "branches.py": f"{DEAD}x = input()\nif x:\n    pass\n{BRANCHES}",
    "newer.py": DEAD.replace("_unused", "_spare")
    + "type Pair[T = int] = tuple[T, T]\nprint(Pair, t'{Pair}')\n",
    "latin.py": f"# coding: latin-1\n{DEAD}".encode("latin-1"),
    "bom.py": f"\ufeff{DEAD}",
    "crlf.py": DEAD.replace("\n", "\r\n"),
    "-odd 'name\" é [1]*.py": DEAD,
    "line\nbreak.py": DEAD,
}
SKIPPED = {
    "python2.py": "print 'hello'\n",
    "binary.py": b"\x89PNG\0\xff",
    "undecodable.py": b"x = '\xff'\n",
    "crash.py": "x = " + "1 + " * 20_000 + "1\n",
    "deep.py": "x = " + "[" * 5000 + "]" * 5000 + "\n",
    "big.py": "from kept import _needed\n" + "#" * MAX_PYTHON_BYTES,
}
SWEEPER = Path(sys.executable).with_name("sweeper")


def sql(db, query):
    done = CliRunner().invoke(app, ["sql", "--db", str(db), "--format", "json", query])
    assert done.exit_code == 0, done.output
    return [tuple(row.values()) for row in json.loads(done.stdout)]


def dead_code(db):
    query = "SELECT sites.path, status FROM backlog JOIN sites ON id = proposal_id WHERE kind = 'dead-code'"
    return dict(sql(db, query))


def sweep(root, db):
    done = CliRunner().invoke(app, ["sweep", str(root), "--db", str(db)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return dead_code(db)


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    impostors = ("libcst.py", "ray.py", "duckdb.py", "sitecustomize.py", "jobs/__init__.py", "conftest.py")
    files = READ | SKIPPED | dict.fromkeys(impostors, f"open({str(folder / 'ran')!r}, 'w')\n")
    files |= {"kept.py": "def _needed():\n    return 1\n", os.fsdecode(b"caf\xe9.py"): DEAD}
    root = make_repo(folder, files)
    (root / "loop").symlink_to(".")
    (root / "loop.py").symlink_to("loop.py")
    commit_all(root)
    return root


def in_network_namespace(command):
    """Where the system allows it, a connection that a faulty sweep attempts cannot leave the machine."""
    prefix = [
        "unshare",
        "--user",
        "--map-root-user",
        "--net",
        "sh",
        "-c",
        'ip link set lo up && exec "$@"',
        "sh",
    ]
    allowed = subprocess.run(["env", *prefix, "true"], capture_output=True).returncode == 0
    return [*prefix, *command] if allowed else command


@pytest.mark.parametrize("engine", [[], ["--ray", "local"]], ids=["processes", "ray"])
def test_awkward_files_and_no_outside_connection(awkward, tmp_path, engine):
    db, trace = tmp_path / "db.duckdb", tmp_path / "trace"
    calls = "trace=connect,bind,sendto,sendmsg,sendmmsg"
    strace = [require_tool("strace"), "-f", "--seccomp-bpf", "-s0", "-e", calls, "-o", trace]
    done = subprocess.run(
        in_network_namespace([*strace, SWEEPER, "sweep", "--db", db, *engine]),
        cwd=awkward,
        # The sweep must make its own settings.
        env={name: value for name, value in os.environ.items() if not name.startswith(("RAY_", "LITELLM_"))},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    # The verifier reads only the syntax of the Python that runs it.
    newer = "ready" if sys.version_info >= (3, 14) else "open"
    assert dead_code(db) == dict.fromkeys(READ, "ready") | {"newer.py": newer}
    skipped = dict(sql(db, "SELECT path, reason FROM skipped_files"))
    assert set(skipped) == set(SKIPPED)
    assert all(reason and "internal error" not in reason for reason in skipped.values()), skipped
    assert not (awkward.parent / "ran").exists()
    assert run_git(awkward, "status", "--porcelain", "--ignored") == ""

    addresses = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]*)"', trace.read_text()))
    assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert "htons(53)" not in trace.read_text()
    assert ("127.0.0.1" in addresses) == bool(engine)


def test_worktrees_shallow_clones_and_no_commits(tmp_path):
    root = make_repo(tmp_path, {"a.py": DEAD})
    commit_all(root)
    run_git(root, "worktree", "add", tmp_path / "linked")
    run_git(tmp_path, "clone", "--depth=1", root.as_uri(), "shallow")
    make_repo(tmp_path, {"a.py": DEAD}, commit=False, name="unborn")
    write_files(tmp_path / "plain", {"a.py": DEAD})
    for name in ("linked", "shallow", "unborn", "plain"):
        assert sweep(tmp_path / name, tmp_path / f"{name}.duckdb") == {"a.py": "ready"}


def test_a_submodule_is_another_repository(tmp_path):
    root, library = make_repo(tmp_path, {"a.py": DEAD}), make_repo(tmp_path, {"b.py": DEAD}, name="library")
    run_git(root, "-c", "protocol.file.allow=always", "submodule", "add", library, "lib.py")
    commit_all(root)
    assert sweep(root, tmp_path / "outer.duckdb") == {"a.py": "ready"}
    assert sweep(root / "lib.py", tmp_path / "inner.duckdb") == {"b.py": "ready"}


def test_a_read_only_checkout(tmp_path):
    root = make_repo(tmp_path, {"a.py": DEAD})
    subprocess.run(["chmod", "-R", "a-w", root], check=True)

    def stamps():
        return {path: path.lstat().st_mtime_ns for path in [root, *root.rglob("*")]}

    # Root may write anyway, so the times are compared too.
    before = stamps()
    assert sweep(root, tmp_path / "db.duckdb") == {"a.py": "ready"}
    assert stamps() == before
    subprocess.run(["chmod", "-R", "u+w", root], check=True)


def test_a_read_only_checkout_needs_no_db_option(tmp_path, home, monkeypatch):
    def run(*words):
        return CliRunner().invoke(app, words, catch_exceptions=False)

    root = make_repo(tmp_path, {"a.py": DEAD})
    monkeypatch.chdir(root)
    # Root may write anywhere, so the refusal is staged.
    access = os.access
    with monkeypatch.context() as patch:
        patch.setattr(
            os, "access", lambda path, mode: not Path(path).is_relative_to(root) and access(path, mode)
        )
        assert run("sweep").exit_code == 0
        [db] = home.glob(".local/state/sweeper/*/sweeper.duckdb")
        [(key,)] = sql(db, "SELECT id FROM backlog")
        assert "_unused" in run("show", key).stdout
        assert "read-only" in run("dismiss", key, "--reason", "No").stderr
        assert "read-only" in run("batch").stderr
    assert run("sweep").exit_code == 0
    assert sql(db, "SELECT count(*) FROM sweeps") == [(2,)]
    assert sorted(path.name for path in root.iterdir()) == [".git", "a.py"]
