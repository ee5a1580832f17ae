"""How the working tree differs from a commit."""

from dataclasses import replace
from pathlib import Path

from sweeper.errors import SweeperError
from sweeper.repo.git import OFFLINE, GitError, fields, git, is_repository
from sweeper.repo.listing import escaped_name, read_blobs
from sweeper.verifier.checkout import Change, Checkout


def change_since(root: Path, base: str, present: Checkout) -> tuple[Checkout, Change]:
    """Return the checkout with the Python files of `base`, and the change that leads to `present`."""
    commit = _commit(root, base)
    options = ("--name-status", "--no-renames", "--no-ext-diff", "--ignore-submodules=dirty", "-z")
    listing = fields(git(root, "diff", *options, commit, "--", env=OFFLINE))
    statuses = dict(zip(listing[1::2], listing[::2], strict=True))
    for name in fields(git(root, "ls-files", "-z", "--others", "--exclude-standard")):
        if escaped_name(name) in present.python or escaped_name(name) in present.others:
            # A file that was only taken out of the index is still the base's.
            statuses[name] = "M" if name in statuses else "A"
    earlier = [name for name, status in statuses.items() if status != "A" and name.endswith(".py")]
    python = {path: content for path, content in present.python.items() if statuses.get(path) != "A"}
    python |= {escaped_name(name): content for name, content in _read(root, commit, earlier).items()}
    paths = [escaped_name(name) for name in statuses if not name.startswith(".sweeper-decisions/")]
    return replace(present, python=python, has_change=True), {
        path: present.python.get(path) for path in paths
    }


def _commit(root: Path, base: str) -> str:
    if not is_repository(root):
        raise SweeperError(f"{root} is not a git repository, so there is nothing to compare it with")
    try:
        return git(root, "rev-parse", "--verify", "--end-of-options", f"{base}^{{commit}}").decode().strip()
    except GitError:
        raise SweeperError(f"there is no commit {base!r} here: fetch it, or give another as --base") from None


def _read(root: Path, commit: str, names: list[str]) -> dict[str, bytes]:
    """Return the contents of these files in a commit."""
    entries = fields(git(root, "ls-tree", "-rz", commit)) if names else []
    blobs = {name: header.split()[2] for header, _, name in (entry.partition("\t") for entry in entries)}
    return read_blobs(root, {name: blobs[name] for name in names})
