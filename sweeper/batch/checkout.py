"""A throw-away copy of HEAD. It is a clone, so the user's repository keeps no record of it."""

import fcntl
import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from sweeper.config.analysis import PathSettings
from sweeper.records import ChangeSet
from sweeper.repo.git import fields, git
from sweeper.repo.snapshot import Snapshot, take_snapshot

_PREFIX = "sweeper-batch-"
_BUILT = (".py", ".so", ".pyd", ".dylib")
_WHOLE_TREE = ("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false")


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield a temporary folder. Also remove those that killed runs left, which nobody holds locked."""
    for lock in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/lock"):
        with suppress(OSError):
            if lock.parent.lstat().st_uid == os.getuid():
                with lock.open() as held:
                    fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(lock.parent)
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as name,
        open(f"{name}/new", "w") as held,
    ):
        # Locked before it gets the name that others look for.
        fcntl.flock(held, fcntl.LOCK_EX)
        os.rename(held.name, f"{name}/lock")
        yield Path(name).resolve()


class ScratchClone:
    """Made on first use."""

    def __init__(self, root: Path, head: str, scratch: Path) -> None:
        self.root = root
        self.scratch = scratch
        self.head = head

    @cached_property
    def folder(self) -> Path:
        """The clone's folder. The first use clones the repository and checks out HEAD."""
        folder = self.scratch / "checkout" / self.root.name
        clone = ("--shared", "--no-checkout", "--template=", "--origin=origin")
        git(self.root, "clone", "--quiet", *clone, ".", str(folder))
        git(folder, "remote", "remove", "origin")
        git(folder, "update-ref", "--no-deref", "HEAD", self.head)
        self._restore(folder)
        return folder

    def snapshot(self, settings: PathSettings) -> Snapshot:
        """The files of HEAD, whatever the working tree holds."""
        status = git(self.root, "status", "--porcelain", "--untracked-files=normal", "--ignore-submodules")
        # Status is silent on files marked assume-unchanged or skip-worktree.
        unwatched = any(not entry.startswith("H") for entry in fields(git(self.root, "ls-files", "-vz")))
        if not (status or unwatched):
            return take_snapshot(self.root, settings)
        # The real root is where the repository's dependencies are found.
        return replace(take_snapshot(self.folder, settings), root=self.root)

    def write(self, edits: ChangeSet) -> None:
        """Write the edits into the clone. None deletes a file, and any folders left empty."""
        for path, content in edits.items():
            file = self.folder / path
            if content is None:
                file.unlink(missing_ok=True)
                # As git does. An empty folder could still be imported.
                with suppress(OSError):
                    os.removedirs(file.parent)
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)

    def prepare(self, edits: ChangeSet) -> None:
        """Become HEAD with these edits, ready to run, and with nothing left from the last run."""
        self._restore(self.folder)
        git(self.folder, "clean", "-ffdxq")
        for path in self._needed_to_run:
            source, target = self.root / path, self.folder / path
            if source.is_dir():
                ignore = shutil.ignore_patterns(".git")
                shutil.rmtree(target, ignore_errors=True)
                shutil.copytree(source, target, symlinks=True, ignore=ignore)
            elif source.exists() and target.parent.is_dir():
                shutil.copy2(source, target)
        self.write(edits)

    def localise(self, command: str) -> str:
        """Point a command's paths at this checkout, but for a virtual environment, which stays behind."""

        def twin(found: re.Match[str]) -> str:
            return f"{self.folder}{found[1]}" if os.path.lexists(f"{self.folder}{found[1]}") else found[0]

        command = re.sub(rf"{re.escape(str(self.root))}((?:/[\w.-]*)?)(?![\w.-])", twin, command)
        for marker in self.root.glob("*/pyvenv.cfg"):
            relative = rf"(?<![^\s;&|(])(\./)?{re.escape(marker.parent.name)}/"
            command = re.sub(relative, shlex.quote(f"{marker.parent}/").replace("\\", r"\\"), command)
        return command

    def _restore(self, folder: Path) -> None:
        # The user's repository writes the files, so that its own line-end settings and filters apply.
        place = {"GIT_WORK_TREE": str(folder), "GIT_INDEX_FILE": str(folder / ".git" / "index")}
        options = ("--reset", "-u", "--no-recurse-submodules")
        git(self.root, *_WHOLE_TREE, "read-tree", *options, self.head, env=place)

    @cached_property
    def _needed_to_run(self) -> list[str]:
        """Return submodules, and the ignored modules that a build made, such as `_version.py`."""
        ignored = git(
            self.root, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
        )
        entries = fields(git(self.root, "ls-tree", "-rz", self.head))
        submodules = [entry.partition("\t")[2] for entry in entries if entry.startswith("160000")]
        return submodules + [path for path in fields(ignored) if path.endswith(_BUILT)]
