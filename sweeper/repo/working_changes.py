"""How the working tree differs from a commit."""

from dataclasses import replace
from pathlib import Path

from sweeper.repo.base import commit_named
from sweeper.repo.git import OFFLINE, fields, git
from sweeper.repo.listing import escaped_name, read_blobs
from sweeper.verifier.checkout import Change, Checkout


def change_since(root: Path, base: str, present: Checkout) -> tuple[Checkout, Change]:
    """Return the checkout with the Python files of `base`, and the change that leads to `present`."""
    commit = commit_named(root, base)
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
    return replace(present, python=python), {path: present.python.get(path) for path in paths}


def _read(root: Path, commit: str, names: list[str]) -> dict[str, bytes]:
    """Return the contents of these files in a commit."""
    entries = fields(git(root, "ls-tree", "-rz", commit)) if names else []
    blobs = {name: header.split()[2] for header, _, name in (entry.partition("\t") for entry in entries)}
    return read_blobs(root, {name: blobs[name] for name in names})
