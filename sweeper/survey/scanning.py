"""The scan stage: every file's facts, from the cache or from workers."""

import sysconfig
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from sweeper.engine import Crashed
from sweeper.records import SkippedFile
from sweeper.repo.snapshot import MAX_PYTHON_BYTES, Snapshot, digest_of
from sweeper.survey.runner import Runner, Task
from sweeper.work import Scanned, scan_file
from sweeper_analyzers.facts import FileFacts, Unparsed
from sweeper_analyzers.link.library import LibraryModule
from sweeper_analyzers.link.project import LinkOptions, Project
from sweeper_analyzers.mentions import Medium, Mentions, medium_of, read_mentions

_read_scan = msgspec.msgpack.Decoder(FileFacts | Unparsed).decode
_read_mentions = msgspec.msgpack.Decoder(Mentions).decode


def library_folders(root: Path, configured: Sequence[str]) -> list[Path]:
    """Where the source of base classes outside the repository is looked for."""
    found = [
        folder
        for name in (".venv", "venv")
        for pattern in ("lib/python*/site-packages", "Lib/site-packages")
        for folder in sorted((root / name).glob(pattern))
    ]
    return [Path(sysconfig.get_path("stdlib")), *(root / folder for folder in configured), *found]


class Scan:
    def __init__(
        self, snapshot: Snapshot, runner: Runner, options: LinkOptions, libraries: list[Path]
    ) -> None:
        self.snapshot = snapshot
        self._runner = runner
        self._libraries = libraries
        self.skipped = list(snapshot.skipped)
        self._encoded_facts: dict[str, bytes] = {}
        refused = {file.path for file in snapshot.skipped}
        tasks = {}
        for file in snapshot.files.values():
            medium = Medium.CODE if file.path in refused else None if file.is_python else medium_of(file.path)
            tasks[file.path] = _task(medium, file.content, file.digest)
        results = runner.run("facts", scan_file, list(tasks.values()), stage="scan")
        files, mentions = {}, {}
        for (path, task), result in zip(tasks.items(), results, strict=True):
            file = snapshot.files[path]
            if task.item[0] is not None and not isinstance(result, Crashed):
                mentions[path] = _read_mentions(result)
                continue
            scanned = Unparsed(result.reason) if isinstance(result, Crashed) else _read_scan(result)
            if isinstance(scanned, Unparsed):
                self.skipped.append(SkippedFile(path, scanned.reason))
                mentions[path] = read_mentions(Medium.CODE, file.content)
            elif isinstance(result, bytes):
                files[path] = (file.role, scanned)
                self._encoded_facts[path] = result
        self.skipped.sort(key=lambda file: file.path)
        self.project = Project(files, mentions, options, self._read_library, snapshot.text)

    def files(self, paths: Iterable[str]) -> dict[str, Scanned]:
        """Return files as workers take them. A path that was not scanned stands for a new file."""
        facts = self._encoded_facts
        return {
            path: (self.snapshot.files[path].content, facts[path]) if path in facts else None
            for path in paths
        }

    def _read_library(self, name: str) -> LibraryModule | None:
        """Scan an installed module by its dotted name. Returns None if it is absent or cannot be scanned."""
        stem = name.replace(".", "/")
        for path in (
            folder / file for folder in self._libraries for file in (f"{stem}/__init__.py", f"{stem}.py")
        ):
            if path.is_file() and path.stat().st_size <= MAX_PYTHON_BYTES:
                content = path.read_bytes()
                (result,) = self._runner.run("facts", scan_file, [_task(None, content, digest_of(content))])
                scanned = None if isinstance(result, Crashed) else _read_scan(result)
                return (
                    LibraryModule(scanned, path.name == "__init__.py")
                    if isinstance(scanned, FileFacts)
                    else None
                )
        return None


def _task(medium: Medium | None, content: bytes, digest: str) -> Task[tuple[Medium | None, bytes]]:
    # Text is searched about ten times faster than Python is parsed.
    weight = len(content) // 10 if medium else len(content)
    return Task(f"{digest}{medium.value if medium else ''}", (medium, content), weight)
