"""Applying cleanups to their branches, so that the branches merge as text."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from sweeper.batch.hunks import merge_versions
from sweeper.batch.plan import Branch, Cause, Cleanup, Group, Omission
from sweeper.errors import SweeperError
from sweeper.hunks import Conflict, rebase
from sweeper.records import ChangeSet
from sweeper.survey import Survey
from sweeper.tasks.unused import without_orphans
from sweeper_analyzers.candidates import Declined

Polish = Callable[[ChangeSet, ChangeSet], ChangeSet]
"""Given files before and after a patch, returns them formatted."""


@dataclass(frozen=True)
class Layout:
    branches: list[Branch]
    merged: ChangeSet
    """The files with every branch merged."""
    placed: list[Cleanup]
    waiting: list[Omission]


class _Conflict(Exception):
    """Git might not merge the branches' changes to a file. The message says why."""


class Builder:
    """Remembers each rewrite, since finding a culprit lays out much the same cleanups many times."""

    def __init__(self, survey: Survey, groups: Sequence[Group], polish: Polish | None, scratch: Path) -> None:
        self._survey = survey
        self._groups = groups
        self._polish = polish
        self._scratch = scratch
        self._group_of = {cleanup: group for group in groups for cleanup in group.cleanups}
        self._rewrites: dict[tuple[object, ...], ChangeSet | str] = {}
        self._merges: dict[tuple[object, ...], bytes | None] = {}

    def lay_out(self, cleanups: Iterable[Cleanup]) -> Layout:
        """Where two cannot both ship, the earlier wins."""
        commits: dict[Group, list[tuple[Cleanup, ChangeSet]]] = defaultdict(list)
        current: dict[Group, dict[str, bytes | None]] = defaultdict(dict)
        versions: dict[str, dict[Group, bytes | None]] = defaultdict(dict)
        merged: dict[str, bytes | None] = {}
        placed, waiting = [], []
        for cleanup in cleanups:
            group = self._group_of[cleanup]
            edits = self._rewrite(cleanup, current[group])
            if isinstance(edits, str):
                cause = Cause.OVERLAP if current[group].keys() & cleanup.patch.paths else Cause.STALE
                waiting.append(Omission.of(cleanup, cause, edits))
                continue
            try:
                together = {path: self._merge(path, {**versions[path], group: edits[path]}) for path in edits}
            except _Conflict as conflict:
                waiting.append(Omission.of(cleanup, Cause.OVERLAP, str(conflict)))
                continue
            placed.append(cleanup)
            commits[group].append((cleanup, edits))
            current[group].update(edits)
            merged.update(together)
            for path, content in edits.items():
                versions[path][group] = content
        branches = [Branch(group, tuple(commits[group])) for group in self._groups if commits[group]]
        return Layout(branches, merged, placed, waiting)

    def _rewrite(self, cleanup: Cleanup, current: ChangeSet) -> ChangeSet | str:
        """The files that the cleanup changes on top of `current`, or why it cannot."""
        read = _paths_read(cleanup)
        key = (cleanup, *((path, current[path]) for path in sorted(read & current.keys())))
        if key not in self._rewrites:
            try:
                self._rewrites[key] = self._apply(cleanup, current)
            except Declined as declined:
                self._rewrites[key] = str(declined)
        return self._rewrites[key]

    def _apply(self, cleanup: Cleanup, current: ChangeSet) -> ChangeSet:
        """Return the files that a cleanup changes on top of earlier commits, or raise `Declined`."""
        for path in sorted(_paths_read(cleanup) & current.keys()):
            if current[path] is None or path in cleanup.patch.created:
                raise Declined(f"an earlier commit creates or deletes {path}")
        try:
            if cleanup.written:
                after = self._rebase(cleanup.written, current)
            else:
                after = self._survey.rewrite(cleanup.candidate, current)
        except Conflict as conflict:
            raise Declined(f"an earlier commit changes the same lines of {conflict}") from None
        except (Declined, SweeperError):
            raise
        except Exception as error:
            # As in a sweep, a codemod that fails on text it has not met costs only its own proposal.
            raise Declined(f"the codemod failed: {error!r}") from error
        before = {path: current.get(path, self._survey.original(path)) for path in after}
        after = {path: content for path, content in after.items() if content != before[path]}
        if not after:
            raise Declined("an earlier commit has done its work")
        return self._polish(before, after) if self._polish else after

    def _rebase(self, written: ChangeSet, current: ChangeSet) -> dict[str, bytes | None]:
        """Return a written patch on top of earlier commits, without what only they and it together orphan."""
        survey = self._survey
        at_head = {path: survey.original(path) for path in written}
        after = rebase(at_head, written, lambda path: current.get(path, at_head[path]), survey.join_imports)
        for path in after.keys() & current.keys():
            if (before := current[path]) and (content := after[path]):
                after[path] = without_orphans(survey, path, before, content).content or content
        return after

    def _merge(self, path: str, versions: dict[Group, bytes | None]) -> bytes | None:
        """Return a file with every branch's changes, or None if it is deleted."""
        if len(versions) == 1:
            return next(iter(versions.values()))
        original = self._survey.original(path)
        contents = [content for content in versions.values() if content is not None]
        if original is None or len(contents) < len(versions):
            raise _Conflict(f"another branch changes {path}, which one of the two creates or deletes")
        key = (path, *contents)
        if key not in self._merges:
            self._merges[key] = merge_versions(original, contents, self._scratch)
        if self._merges[key] is None:
            raise _Conflict(f"another branch changes nearby lines of {path}")
        return self._merges[key]


def _paths_read(cleanup: Cleanup) -> set[str]:
    return {*cleanup.patch.paths, *(site.path for site in cleanup.candidate.sites)}
