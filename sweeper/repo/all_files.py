"""Every file of a checkout that may use a name, for the verifier: ignored files and submodules too."""

import hashlib
import io
import os
import re
from collections.abc import Callable, Collection, Container, Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

from sweeper.repo.git import fields, git, is_repository
from sweeper.repo.listing import escaped_name, is_environment, open_regular
from sweeper.repo.snapshot import MAX_PYTHON_BYTES, OUTPUT_MARK, Snapshot
from sweeper.verifier.checkout import Checkout

MAX_SEARCHED_BYTES = 2_000_000_000
"""How much is searched, smallest files first. Each file beyond it is a doubt."""

_OUR_MARKS = (OUTPUT_MARK.encode(), b"rank,id,kind,status,title,home,line,")
_NEVER_SEARCHED = re.compile(r"\.(git|hg|svn|sweeper-decisions)|.*\.(egg|dist)-info|PKG-INFO")
_OUTPUT_UNLESS_TRACKED = re.compile(
    r"_?build|dist|htmlcov|site|target|\.hypothesis|\.idea|\.history|(.*[._])?cache"
)
_HOLDS_NO_NAMES = re.compile(
    r"(?i)\.(png|jpe?g|gif|bmp|ico|icns|tiff?|webp|psd|mp[34]|wav|ogg|flac|avi|mov|mkv|webm|[ot]tf|woff2?|eot|pdf"
    r"|np[yz]|parquet|safetensors|gguf|onnx|mo|py[co]|sw[op]|duckdb(\.\w+)?)$|(^|/)\.coverage(\.[^/]*)?$"
)
"""Pictures, sound, fonts, arrays of numbers, and what was compiled from files that are searched."""
_SMALL_BYTES = 1_000_000
"""A larger file is not read here: its size and its time of change stand for its content."""
_SUBMODULE_MODE = "160000"
_SKIP_WORKTREE_TAG = "S"


class AllFiles(NamedTuple):
    checkout: Checkout
    digest: str
    """Of the files that the snapshot lacks, since a change to any of them may change a doubt."""


def all_files(snapshot: Snapshot, database: Path | None = None) -> AllFiles:
    """Add the rest of a checkout to its snapshot. `database` and the files named after it are left out."""
    root = snapshot.root
    too_large = {file.path for file in snapshot.files.values() if len(file.content) > MAX_PYTHON_BYTES}
    python = {
        path: file.content
        for path, file in snapshot.files.items()
        if file.is_python and path not in too_large
    }
    others: dict[str, Callable[[], BinaryIO]] = {
        path: partial(io.BytesIO, file.content)
        for path, file in snapshot.files.items()
        if path not in python and not any(map(_NEVER_SEARCHED.fullmatch, path.split("/")))
    }
    tracked, unread = _index(root) if is_repository(root) else ({}, {})
    unread = {path: reason for path, reason in unread.items() if path not in snapshot.files}
    own_prefix = os.path.relpath(database, root) if database else "\0"
    parents = {name[: name.rfind("/") + 1] for name in tracked}
    folders = {parent[: found.start()] for parent in parents for found in re.finditer("/", parent)}
    rest = [
        (status.st_size, name, status.st_mtime_ns)
        for name, status in _walk(root, "", snapshot.files, folders, unread)
        if not name.startswith(own_prefix)
    ]
    digest, searched = hashlib.sha256(), 0
    for size, name, modified in sorted(rest):
        path, opener = escaped_name(name), partial(open_regular, f"{root}/{name}")
        searched += size
        if searched > MAX_SEARCHED_BYTES:
            unread[path] = f"lies past the {MAX_SEARCHED_BYTES // 10**9} GB that are searched"
            continue
        try:
            with opener() as stream:
                content = stream.read() if size <= _SMALL_BYTES else None
        except OSError as error:
            unread[path] = f"cannot be opened ({error.strerror})"
            continue
        if content and any(mark in content[:64] for mark in _OUR_MARKS):
            continue
        fingerprint = f"{size} {modified}".encode() if content is None else content
        digest.update(f"\0{path}\0".encode() + fingerprint)
        if content is not None and name.endswith(".py"):
            python[path] = content
        else:
            others[path] = opener
    digest.update(repr(sorted(unread.items())).encode())
    return AllFiles(Checkout(python, dict(sorted(others.items())), unread, _OUR_MARKS), digest.hexdigest())


def _index(root: Path) -> tuple[Collection[str], dict[str, str]]:
    """Return the files that git tracks, and those of them whose content is not here, each with the reason."""
    tracked, missing = [], {}
    for entry in fields(git(root, "ls-files", "-z", "-t", "-s")):
        header, _, name = entry.partition("\t")
        tracked.append(name)
        tag, mode = header.split()[:2]
        if mode == _SUBMODULE_MODE and not any((root / name).glob("*")):
            missing[escaped_name(name)] = "is a submodule that is not checked out"
        elif (
            tag == _SKIP_WORKTREE_TAG
            and not _HOLDS_NO_NAMES.search(name)
            and not os.path.lexists(root / name)
        ):
            missing[escaped_name(name)] = "is left out of this sparse checkout"
    return tracked, missing


def _walk(
    root: Path, folder: str, known: Container[str], tracked_folders: set[str], unread: dict[str, str]
) -> Iterator[tuple[str, os.stat_result]]:
    """Yield a folder's regular files that are not `known`, and add to `unread` what cannot be entered."""
    try:
        with os.scandir(f"{root}/{folder}") as listing:
            entries = list(listing)
    except FileNotFoundError:
        return
    except OSError as error:
        unread[escaped_name(folder.rstrip("/"))] = f"cannot be opened ({error.strerror})"
        return
    for entry in entries:
        name = folder + entry.name
        is_file = entry.is_file(follow_symlinks=False)
        if is_file and escaped_name(name) in known:
            continue
        if _NEVER_SEARCHED.fullmatch(entry.name) or _HOLDS_NO_NAMES.search(entry.name):
            continue
        if is_file:
            yield name, entry.stat(follow_symlinks=False)
        elif entry.is_dir(follow_symlinks=False):
            is_output = name not in tracked_folders and _OUTPUT_UNLESS_TRACKED.fullmatch(entry.name)
            if not is_output and not is_environment(entry.path):
                yield from _walk(root, f"{name}/", known, tracked_folders, unread)
        elif (
            entry.is_symlink()
            and name.endswith(".py")
            and not Path(os.path.realpath(entry)).is_relative_to(root)
        ):
            unread[escaped_name(name)] = "is a link out of the repository"
