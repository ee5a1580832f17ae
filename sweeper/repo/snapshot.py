"""The bytes of a repository at one moment, so that later stages never read its folder."""

import hashlib
import re
from collections.abc import Collection, Mapping
from functools import partial
from pathlib import Path

from msgspec import Struct, field

from sweeper.config.analysis import PathSettings
from sweeper.errors import SweeperError
from sweeper.records import SkippedFile
from sweeper.repo.git import head_commit
from sweeper.repo.listing import escaped_name, list_files, open_regular, read_regular, read_staged
from sweeper.repo.roles import assign_roles
from sweeper.repo.root import find_root
from sweeper_analyzers.mentions import is_searched, may_name_code
from sweeper_analyzers.roles import EDITABLE, Role
from sweeper_analyzers.text import decode

MAX_PYTHON_BYTES = 1_000_000
MAX_TEXT_BYTES = 2_000_000
# Sweeper's own decisions and reports name dead code, which must not bring it back to life.
OUTPUT_MARK = "Written by Sweeper"
_PICTURE = re.compile(rb"(?<![A-Za-z0-9+/])(?:[A-Za-z0-9+/]{64,}+(?:\\n)?)++")
_NOTEBOOK_CHUNK_BYTES = 1 << 20


class File(Struct, frozen=True, gc=False):
    path: str
    """From the root, with `/`."""
    content: bytes
    digest: str
    role: Role
    is_python: bool


class Snapshot(Struct, frozen=True, kw_only=True):
    root: Path
    head: str | None
    files: dict[str, File]
    """Python files, and text files that may name Python code. Sorted by path."""
    skipped: list[SkippedFile] = field(default_factory=list)
    """Python files that must not be parsed. Those that could be read are in `files` too."""
    scope: str = ""
    """The folder or file that was asked for. The whole repository is read, as any of it may use that code."""
    digest: str
    """Of every path, content and role, and the scope."""

    def text(self, path: str) -> str:
        """The file as Python would read it, with LF line ends. Undecodable bytes are replaced."""
        return text_of(self.files[path].content)

    def read(self, path: str) -> str | None:
        """A file's text, or None if there is no such file."""
        return self.text(path) if path in self.files else None

    def in_scope(self, path: str) -> bool:
        return not self.scope or path == self.scope or path.startswith(f"{self.scope}/")


def text_of(content: bytes) -> str:
    try:
        return decode(content)
    except (SyntaxError, ValueError, LookupError):
        return decode(b"\n\n" + content.decode(errors="replace").encode())[2:]


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def take_snapshot(path: Path, settings: PathSettings, *, may_be_empty: bool = False) -> Snapshot:
    """Read the whole repository around `path` into memory, with `path` as the scope to report on."""
    root = find_root(path)
    scope = "/".join(path.resolve().relative_to(root).parts)
    present, absent = list_files(root)
    contents, failures = _read(root, present)
    unreadable = [SkippedFile(escaped_name(name), f"cannot be read: {why}") for name, why in failures.items()]
    # What these files use is still in use, and git has a copy of them.
    left_out = read_staged(root, [*filter(is_wanted, absent), *failures])
    left_out = {
        name: kept for name, kept in left_out.items() if name.endswith(".py") or is_searched(name, kept)
    }
    contents |= left_out
    roles = assign_roles(root, contents, settings) | dict.fromkeys(left_out, Role.EXCLUDED)
    snapshot = _assemble(root, head_commit(root), contents, roles, scope, unreadable)
    found = [file.path for file in snapshot.files.values() if file.is_python]
    if not may_be_empty and not any(map(snapshot.in_scope, found + [file.path for file in unreadable])):
        raise SweeperError(
            f"no Python files in {escaped_name(str(path))}: give a folder with .py files not ignored by git"
        )
    return snapshot


def snapshot_of(root: Path, contents: Mapping[str, bytes], settings: PathSettings) -> Snapshot:
    """Return a snapshot of files that are already in memory."""
    return _assemble(root, None, contents, assign_roles(root, contents, settings), "", [])


def with_other_files(
    snapshot: Snapshot, others: Mapping[str, bytes], absent: Collection[str], settings: PathSettings
) -> Snapshot:
    """Return the snapshot with other contents for some files, and without some. Roles stay as they are."""
    contents = {
        path: file.content
        for path, file in snapshot.files.items()
        if path not in absent and path not in others
    }
    for name, content in others.items():
        kept = _PICTURE.sub(b"", content) if name.endswith(".ipynb") else content
        if name.endswith(".py") or (len(kept) <= MAX_TEXT_BYTES and _is_their_text(name, kept)):
            contents[escaped_name(name)] = kept
    roles = {path: file.role for path, file in snapshot.files.items()}
    if contents.keys() - roles.keys():
        roles = assign_roles(snapshot.root, contents, settings) | roles
    return _assemble(snapshot.root, None, contents, roles, snapshot.scope, [])


def _assemble(
    root: Path,
    head: str | None,
    contents: Mapping[str, bytes],
    roles: Mapping[str, Role],
    scope: str,
    unreadable: list[SkippedFile],
) -> Snapshot:
    """Build a `Snapshot` from contents and roles, listing the files that will not be parsed."""
    files, reasons = {}, {file.path: file.reason for file in unreadable}
    for name, content in contents.items():
        if name.endswith(".gitattributes"):
            continue  # Read only for the roles that it gives.
        path, role, is_python = escaped_name(name), roles[name], name.endswith(".py")
        if path != name and role in EDITABLE:
            # A patch could not address the file by its escaped name.
            role = Role.PROTECTED
        files[path] = File(path, content, digest_of(content), role, is_python)
        if is_python and (reason := _why_not_parse(content)):
            reasons[path] = reason
    files = dict(sorted(files.items()))
    skipped = [SkippedFile(path, reason) for path, reason in sorted(reasons.items())]
    scope = escaped_name(scope)
    listing = [f"{file.path}\0{file.digest}\0{file.role}" for file in files.values()]
    digest = digest_of("\0".join([scope, *listing, *(file.path for file in skipped)]).encode())
    return Snapshot(root=root, head=head, files=files, skipped=skipped, scope=scope, digest=digest)


def is_wanted(name: str) -> bool:
    return name.endswith((".py", ".gitattributes")) or may_name_code(name)


def _read(root: Path, names: list[str]) -> tuple[dict[str, bytes], dict[str, str | None]]:
    """Return the contents of the wanted files, and the error for each unreadable Python file."""
    contents, failures = {}, {}
    for name in filter(is_wanted, names):
        is_python = name.endswith(".py")
        try:
            if name.endswith(".ipynb"):
                content: bytes | None = _without_pictures(f"{root}/{name}")
            else:
                content = read_regular(f"{root}/{name}", None if is_python else MAX_TEXT_BYTES)
        except OSError as error:
            if is_python:
                failures[name] = error.strerror
            continue
        if content is not None and (is_python or _is_their_text(name, content)):
            contents[name] = content
    return contents, failures


def _without_pictures(path: str) -> bytes:
    """Read a notebook piece by piece, and leave out the base64 that may be nearly all of it."""
    with open_regular(path) as file:
        chunks = iter(partial(file.read, _NOTEBOOK_CHUNK_BYTES), b"")
        return b"".join(_PICTURE.sub(b"", chunk) for chunk in chunks)


def _is_their_text(name: str, content: bytes) -> bool:
    return b"\0" not in content and OUTPUT_MARK.encode() not in content[:64] and is_searched(name, content)


def _why_not_parse(content: bytes) -> str | None:
    if b"\0" in content:
        return "binary: it holds NUL bytes"
    if len(content) > MAX_PYTHON_BYTES:
        return f"too large: {len(content):,} bytes, and the limit is {MAX_PYTHON_BYTES:,}"
    return None
