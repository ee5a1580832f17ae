"""Coverage data, cut down to the files that are today what they were when it was recorded."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from sweeper.progress import Progress
from sweeper.repo.base import files_at
from sweeper.repo.git import git
from sweeper.repo.listing import escaped_name
from sweeper.repo.snapshot import Snapshot, text_of
from sweeper.runtime.data_file import match_paths, read_lines
from sweeper.runtime.lines import Code
from sweeper_analyzers.dead_branch.folds import parse
from sweeper_analyzers.roles import Role
from sweeper_analyzers.wording import listed


@dataclass(frozen=True)
class Recording:
    name: str
    from_tests: bool
    ran: dict[str, set[int]]
    """The lines that ran, for each file that was measured and has not changed."""


def load_recording(file: Path, snapshot: Snapshot, progress: Progress, *, from_tests: bool) -> Recording:
    """Read a data file, and note what is set aside. It is from tests if so declared, or if tests ran."""
    recorded = read_lines(file)
    python = {path for path, found in snapshot.files.items() if found.is_python}
    copies = defaultdict(list)
    for place, path in sorted(match_paths(recorded, snapshot.root, python).items()):
        copies[path].append(recorded[place])
    name = escaped_name(file.name)
    if not any(lines for traces in copies.values() for lines in traces):
        progress.note(f"{name} is set aside, as no code of this repository ran in it.")
        return Recording(name, from_tests, {})

    changed = _changed_since(file.stat().st_mtime, snapshot, copies)
    ran: dict[str, set[int]] = {}
    unparsed = []
    for path in sorted(copies.keys() - changed):
        if not (code := code_of(snapshot, path)):
            unparsed.append(path)
        elif fitting := list(filter(code.could_have_run, copies[path])):
            ran[path] = set().union(*fitting)
        else:
            changed.add(path)

    if changed:
        progress.note(
            f"{name} is set aside for {listed(sorted(changed))}: it was recorded from other source"
            " than today's. Record it again."
        )
    if unparsed:
        progress.note(f"{name} is set aside for {listed(unparsed)}, which this Python cannot parse.")
    from_tests = from_tests or any(any(copies[path]) and _has_tests(snapshot, path) for path in copies)
    if ran and not from_tests:
        progress.note(
            f"{name} shows no test, so it counts as data from production."
            " If tests made it, give it as --test-coverage."
        )
    return Recording(name, from_tests, ran)


def code_of(snapshot: Snapshot, path: str) -> Code | None:
    text = snapshot.text(path)
    tree = parse(text)
    return Code(tree, text) if tree else None


def _has_tests(snapshot: Snapshot, path: str) -> bool:
    file = snapshot.files[path]
    return file.role is Role.TEST and b"def test" in file.content


def _changed_since(moment: float, snapshot: Snapshot, paths: Collection[str]) -> set[str]:
    """Return the files that were written after a moment, unless git had the same text before it.

    A checkout writes every file anew.
    """
    root = snapshot.root
    written = {path for path in paths if not (root / path).exists() or (root / path).stat().st_mtime > moment}
    if not (written and snapshot.head):
        return written
    before = f"--min-age={int(moment) - 1}"
    commit = git(root, "rev-list", "-1", "--first-parent", before, snapshot.head, "--").decode().strip()
    earlier = files_at(root, commit, written) if commit else {}
    return written - {path for path, content in earlier.items() if text_of(content) == snapshot.text(path)}
