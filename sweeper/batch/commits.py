"""Commits made straight in the object store, with no use of the working tree or the index."""

import hashlib
import os
import time
from collections.abc import Sequence
from functools import cached_property
from pathlib import PurePosixPath

from sweeper.errors import SweeperError
from sweeper.records import ChangeSet
from sweeper.repo.git import GitError, fields, git
from sweeper.repo.snapshot import Snapshot

COMMITTER = "Sweeper batch"
"""Any commit, amend or rebase by a person replaces this name at the tip, so it shows a branch is all ours."""
_NO_IDENTITY = b"Sweeper <sweeper@localhost>"


class CommitWriter:
    def __init__(self, snapshot: Snapshot, head: str) -> None:
        self._snapshot = snapshot
        self._root = snapshot.root
        self._head = head
        entries = (entry.split("\t", 1) for entry in fields(git(self._root, "ls-tree", "-rz", head)))
        self._tree = {path: details.split() for details, path in entries}

    def can_edit(self, path: str) -> bool:
        """Whether the file as read converts back to its blob, so that untouched lines stay as they are."""
        if path not in self._tree:
            is_blocked = any(str(folder) in self._tree for folder in PurePosixPath(path).parents)
            return path not in self._snapshot.files and not is_blocked
        if path not in self._snapshot.files:
            return False
        content = self._snapshot.files[path].content
        return self._is_stored_as_read(path) or self._convert(path, content) == self._tree[path][2]

    def write(
        self, branches: Sequence[Sequence[tuple[str, ChangeSet]]], *, sign_off: bool = False
    ) -> list[str]:
        """Commit each branch's messages and edits on top of HEAD. Returns the tips, and moves no ref."""
        when = f"{time.time():.0f} {time.strftime('%z')}".encode()
        email = self._author[self._author.index(b"<") :]
        people = b"author %s %s\ncommitter %s %s %s\n" % (self._author, when, COMMITTER.encode(), email, when)
        if sign_off and self._author == _NO_IDENTITY:
            raise SweeperError(
                "batch.sign_off needs your name and address. Set git's user.name and user.email."
            )
        # Each message ends in its trailers.
        last_trailer = b"Signed-off-by: %s\n" % self._author if sign_off else b""
        stream = []
        for commits in branches:
            stream.append(b"reset refs/sweeper\nfrom %s\n" % self._head.encode())
            for message, edits in commits:
                text = message.encode(errors="replace") + last_trailer
                stream += [b"commit refs/sweeper\nmark :1\n", people, _data(text)]
                stream += [self._change(path, content) for path, content in edits.items()]
            stream.append(b"\nget-mark :1\n")
        # A ref that ends up reset to nothing is never written.
        stream.append(b"reset refs/sweeper\n\ndone\n")
        return git(self._root, "fast-import", "--quiet", "--done", stdin=b"".join(stream)).decode().split()

    def _change(self, path: str, content: bytes | None) -> bytes:
        """Return the `git fast-import` command that writes a file, or deletes it for None."""
        mode = self._tree[path][0].encode() if path in self._tree else b"100644"
        quoted = b'"%s"' % b"".join(b"\\%03o" % byte for byte in os.fsencode(path))
        if content is None:
            return b"D %s\n" % quoted
        if path in self._tree and self._is_stored_as_read(path):
            return b"M %s inline %s\n%s" % (mode, quoted, _data(content))
        return b"M %s %s %s\n" % (mode, self._convert(path, content, "-w").encode(), quoted)

    def _is_stored_as_read(self, path: str) -> bool:
        content, blob = self._snapshot.files[path].content, self._tree[path][2]
        algorithm = hashlib.sha1 if len(blob) == 40 else hashlib.sha256
        return algorithm(b"blob %d\0%s" % (len(content), content)).hexdigest() == blob

    def _convert(self, path: str, content: bytes, *options: str) -> str:
        """The blob's id after core.autocrlf and the filters of .gitattributes."""
        command = ("-c", "core.safecrlf=false", "hash-object", *options, f"--path={path}", "--stdin")
        return git(self._root, *command, stdin=content).decode().strip()

    @cached_property
    def _author(self) -> bytes:
        try:
            identity = git(self._root, "-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT")
        except GitError:
            return _NO_IDENTITY
        return identity[: identity.rindex(b">") + 1]


def _data(content: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(content), content)
