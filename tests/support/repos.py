"""Real repositories for tests."""

import subprocess
from pathlib import Path


def run_git(root, *args) -> str:
    done = subprocess.run(["git", "-C", root, *args], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def write_files(root, files) -> None:
    """Write `{path: str | bytes}` exactly as given. None deletes the file."""
    for path, content in files.items():
        target = Path(root, path)
        if content is None:
            target.unlink()
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content.encode() if isinstance(content, str) else content)


def commit_all(root, message="Change") -> str:
    """Commit everything, and return the commit's id."""
    run_git(root, "add", "-A")
    run_git(root, "commit", "-q", "--allow-empty", "-m", message)
    return run_git(root, "rev-parse", "HEAD")


def make_repo(tmp_path, files, commit=True, name="repo") -> Path:
    """A git repository at `tmp_path/name`, on branch `main`."""
    root = Path(tmp_path).resolve() / name
    root.mkdir(parents=True)
    run_git(root, "init", "-q", "-b", "main", "--template=")
    write_files(root, files)
    if commit:
        commit_all(root, "Start")
    return root
