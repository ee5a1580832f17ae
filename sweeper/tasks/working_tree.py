"""The user's edits, apart from the committed files and from the patches that are stored already."""

import os
import tempfile
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from rapidfuzz.distance import Indel

from sweeper.errors import SweeperError
from sweeper.hunks import Conflict, lines_of, rebase
from sweeper.records import ChangeSet
from sweeper.repo.git import OFFLINE, GitError, fields, git, head_commit
from sweeper.repo.listing import list_files, read_blobs, read_regular
from sweeper.store.proposals import WrittenPatch, file_digest

_DIFF = ("--name-only", "--no-renames", "--no-ext-diff", "--ignore-submodules", "-z")


class WorkingTree:
    def __init__(self, root: Path, swept: Mapping[str, str]) -> None:
        """`swept` has the digest of each Python file as the latest sweep read it."""
        self.root = root
        self._swept = swept
        self.has_commit = head_commit(root) is not None
        changed = fields(git(root, "diff", *_DIFF, "HEAD", "--", env=OFFLINE)) if self.has_commit else []
        self.other_changes = [path for path in changed if not path.endswith(".py")]
        """The tracked files that differ from HEAD and are not Python."""
        paths = {path for path in [*changed, *self._untracked()] if path.endswith(".py")}
        self.committed = self.read_committed(paths)
        """The Python files that differ from HEAD, as HEAD has them."""
        self.edits = {path: self.read(path) for path in sorted(paths)}
        """The same files as they are."""
        for path in paths:
            if self.edits[path] == self.committed[path]:
                del self.edits[path], self.committed[path]

    def read(self, path: str) -> bytes | None:
        return read_regular(f"{self.root}/{path}")

    def as_committed(self, path: str) -> bytes | None:
        return self.committed[path] if path in self.committed else self.read(path)

    def was_swept(self, path: str, content: bytes | None) -> bool:
        return self._swept.get(path, "") == file_digest(content)

    def edited_since_sweep(self) -> set[str]:
        return {path for path, content in self.edits.items() if not self.was_swept(path, content)}

    def without(self, patches: Mapping[str, WrittenPatch]) -> tuple[dict[str, bytes | None], list[str]]:
        """Return the edited files with these patches taken out, and the ids of those that were in them."""
        edits, found = dict(self.edits), []
        for proposal_id, patch in patches.items():
            if undone := _undone(patch, edits):
                edits |= undone
                found.append(proposal_id)
        return edits, found

    def take_out(self, patches: Mapping[str, WrittenPatch]) -> list[str]:
        """Undo on disk each of these patches that is there whole, and return their ids. Other edits stay."""
        edits, found = self.without(patches)
        for path, content in edits.items():
            if content != self.edits[path]:
                _write(self.root / path, content)
        return found

    def read_patch(self, patch: bytes) -> dict[str, bytes | None]:
        """Return the change set that a diff makes of HEAD. It touches no file of the user's."""
        with tempfile.TemporaryDirectory(prefix="sweeper-") as scratch:
            index = {"GIT_INDEX_FILE": f"{scratch}/index"}
            git(self.root, "-c", "core.splitIndex=false", "read-tree", "HEAD", env=index)
            self._apply(patch, index)
            listing = fields(
                git(self.root, "diff-index", "--cached", "--no-renames", "-z", "HEAD", env=index)
            )
        blobs = {path: entry.split()[3] for entry, path in zip(listing[::2], listing[1::2], strict=True)}
        contents = read_blobs(self.root, {path: blob for path, blob in blobs.items() if blob.strip("0")})
        return {path: _with_line_ends_of(self.as_committed(path), contents.get(path)) for path in blobs}

    def read_committed(self, paths: Collection[str]) -> dict[str, bytes | None]:
        """Return files as a checkout of HEAD has them, and None for those that it lacks."""
        if not paths:
            return {}
        entries = (entry.partition("\t") for entry in fields(git(self.root, "ls-tree", "-rz", "HEAD")))
        blobs = {
            path: header.split()[2]
            for header, _, path in entries
            if path in paths and header.startswith("100")
        }
        contents: dict[str, bytes | None] = dict.fromkeys(paths)
        for path, stored in read_blobs(self.root, blobs).items():
            # Git may convert line ends on the way out.
            contents[path] = (
                stored
                if self.was_swept(path, stored)
                else git(self.root, "cat-file", "--filters", f"--path={path}", blobs[path], env=OFFLINE)
            )
        return contents

    def _untracked(self) -> set[str]:
        if not self.has_commit:
            return set()
        new = fields(git(self.root, "ls-files", "-z", "--others", "--exclude-standard", "--", "*.py"))
        # That leaves out environments which git does not ignore.
        return set(new).intersection(list_files(self.root)[0]) if new else set()

    def _apply(self, patch: bytes, index: Mapping[str, str]) -> None:
        """Apply a diff to an index, also one with miscounted hunks, other line ends or no a/ and b/."""
        patch = patch.removeprefix(b"\xef\xbb\xbf")
        lenient = ("--recount", "--ignore-whitespace")
        with_lf = patch.replace(b"\r\n", b"\n").removesuffix(b"\n") + b"\n"
        faults = []
        for text, options in ((patch, ()), (with_lf, lenient), (with_lf, (*lenient, "-p0"))):
            try:
                git(self.root, "apply", "--cached", "--whitespace=nowarn", *options, stdin=text, env=index)
            except GitError as error:
                faults.append(" ".join(error.stderr.replace("error: ", "").split()))
            else:
                return
        raise SweeperError(f"The patch does not apply to HEAD: {faults[0]}")


def _undone(patch: WrittenPatch, edits: ChangeSet) -> ChangeSet:
    """Return the files of a patch with it undone. Empty unless all of it is among the edits."""
    if not patch.before or not patch.after.keys() <= edits.keys():
        return {}
    try:
        undone = rebase(patch.after, patch.before, edits.__getitem__)
    except Conflict:
        return {}
    is_whole = all(
        undone[path] == original != edits[path]
        or _distance(original, undone[path]) + _distance(original, patch.after[path])
        <= _distance(original, edits[path])
        for path, original in patch.before.items()
    )
    return undone if is_whole else {}


def _distance(first: bytes | None, second: bytes | None) -> int:
    """Count the lines, other than blank ones, in which two versions of a file differ."""
    one, other = ([line for line in lines_of(content or b"") if line.strip()] for content in (first, second))
    return Indel.distance(one, other)


def _with_line_ends_of(original: bytes | None, content: bytes | None) -> bytes | None:
    if original and content and original.count(b"\r\n") == original.count(b"\n") > 0:
        return content.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
    return content


def _write(file: Path, content: bytes | None) -> None:
    """Replace a file in one step. None deletes it, and any folders left empty."""
    if content is None:
        file.unlink()
        with suppress(OSError):
            os.removedirs(file.parent)
        return
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{file.name}.{os.getpid()}.tmp")
    try:
        with draft.open("xb") as stream:
            stream.write(content)
        if file.exists():
            draft.chmod(file.stat().st_mode)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
