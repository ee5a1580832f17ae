"""Which files a repository has, and how to read them without leaving it."""

import errno
import io
import os
import stat
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import BinaryIO

from sweeper.errors import SweeperError
from sweeper.repo.git import OFFLINE, GitError, fields, git, is_repository

_NEVER = frozenset({"node_modules", "__pycache__", "__pypackages__", ".sweeper", ".tox", ".nox", ".eggs"})
_ENVIRONMENT_MARKS = ("/pyvenv.cfg", "/conda-meta/history")
_HIDDEN_BUT_READ = frozenset({".github", ".gitea", ".gitlab", ".circleci", ".ci"})


def list_files(root: Path) -> tuple[list[str], list[str]]:
    """The files on disk, and those that a sparse checkout leaves out. Both sorted."""
    if not is_repository(root):
        return sorted(_walk(root)), []
    entries = fields(git(root, "ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard"))
    environments = tuple(
        entry[2:].removesuffix(mark) + "/"
        for entry in entries
        if entry.endswith(_ENVIRONMENT_MARKS)
        for mark in _ENVIRONMENT_MARKS
        if entry.endswith(mark)
    )

    @cache
    def is_ours(folder: str) -> bool:
        if not folder:
            return True
        parent, _, name = folder.rpartition("/")
        return (
            name not in _NEVER
            and f"{folder}/" not in environments
            and is_ours(parent)
            # Git still lists the tracked files of a folder that has since become a link.
            and not os.path.islink(f"{root}/{folder}")
        )

    present, absent = set[str](), set[str]()
    for entry in entries:
        name = entry[2:]
        if is_ours(name.rpartition("/")[0]):
            left_out = entry[0] == "S" and not os.path.lexists(f"{root}/{name}")
            (absent if left_out else present).add(name)
    return sorted(present), sorted(absent)


def _walk(root: Path) -> Iterator[str]:
    """Yield the relative path of every file, skipping environments and most hidden folders."""
    for folder, children, names in os.walk(root):
        children[:] = [
            child
            for child in children
            if (not child.startswith(".") or child in _HIDDEN_BUT_READ)
            and not is_environment(f"{folder}/{child}")
        ]
        prefix = f"{Path(folder).relative_to(root).as_posix()}/".removeprefix("./")
        yield from (prefix + name for name in names)


def is_environment(folder: str) -> bool:
    """Say whether a folder holds installed packages, or what a tool keeps for itself."""
    return os.path.basename(folder) in _NEVER or any(
        os.path.exists(folder + mark) for mark in _ENVIRONMENT_MARKS
    )


def open_regular(path: str) -> BinaryIO:
    """Open a file for reading. A link, a folder or a pipe counts as not found."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError as error:
        if error.errno not in (errno.ENOTDIR, errno.ELOOP, errno.ENXIO):
            raise
    else:
        if stat.S_ISREG(os.fstat(descriptor).st_mode):
            return io.FileIO(descriptor)
        os.close(descriptor)
    raise FileNotFoundError(errno.ENOENT, "not a regular file", path)


def read_regular(path: str, limit: int | None = None) -> bytes | None:
    """Read a regular file.

    None for a link, a submodule, a pipe, a deleted file, or one of more than `limit` bytes.
    """
    try:
        with open_regular(path) as file:
            return None if limit is not None and os.fstat(file.fileno()).st_size > limit else file.read()
    except FileNotFoundError:
        return None


def read_staged(root: Path, names: Sequence[str]) -> dict[str, bytes]:
    """The files as the index has them."""
    if not (names and is_repository(root)):
        return {}
    wanted = set(names)
    blobs = {
        name: header.split()[1]
        for header, _, name in (entry.partition("\t") for entry in fields(git(root, "ls-files", "-z", "-s")))
        if name in wanted and header.startswith("100")
    }
    try:
        return read_blobs(root, blobs)
    except SweeperError:
        raise SweeperError(
            "this sparse checkout lacks files that may use the code in it: run `git sparse-checkout disable`"
        ) from None


def read_blobs(root: Path, blobs: Mapping[str, str]) -> dict[str, bytes]:
    """Return the content of each file, given the id of its blob. Nothing is fetched."""
    try:
        output = git(root, "cat-file", "--batch", stdin="\n".join(blobs.values()).encode(), env=OFFLINE)
        stream = io.BytesIO(output)
        return {name: stream.read(int(stream.readline().split()[-1]) + 1)[:-1] for name in blobs}
    except (GitError, ValueError):
        raise SweeperError(
            "this partial clone lacks files that are needed: run `git fetch --refetch`"
        ) from None


def escaped_name(name: str) -> str:
    """The name as valid Unicode, with `\\xNN` for each byte that is not UTF-8."""
    return name if name.isascii() else os.fsencode(name).decode(errors="backslashreplace")
