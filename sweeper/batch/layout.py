"""Applying cleanups to their branches, so that the branches merge as text."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from sweeper.batch.hunks import merge_versions
from sweeper.batch.plan import Branch, Cause, Cleanup, Edits, Group, Omission
from sweeper.errors import SweeperError
from sweeper.survey import Survey
from sweeper_analyzers.candidates import Declined

Polish = Callable[[Edits, Edits], Edits]
"""Given files before and after a patch, returns them formatted."""


@dataclass(frozen=True)
class Layout:
    branches: list[Branch]
    merged: Edits
    """The files with every branch merged."""
    placed: list[Cleanup]
    waiting: list[Omission]


class Builder:
    """Remembers each rewrite, since finding a culprit lays out much the same cleanups many times."""

    def __init__(self, survey: Survey, groups: Sequence[Group], polish: Polish | None, scratch: Path) -> None:
        self._survey = survey
        self._groups = groups
        self._polish = polish
        self._scratch = scratch
        self._group_of = {cleanup: group for group in groups for cleanup in group.cleanups}
        self._rewrites: dict[tuple[object, ...], Edits | str] = {}
        self._merges: dict[tuple[object, ...], bytes | None] = {}

    def lay_out(self, cleanups: Iterable[Cleanup]) -> Layout:
        """Where two cannot both ship, the earlier wins."""
        commits: dict[Group, list[tuple[Cleanup, Edits]]] = defaultdict(list)
        current: dict[Group, dict[str, bytes]] = defaultdict(dict)
        versions: dict[str, dict[Group, bytes]] = defaultdict(dict)
        merged: dict[str, bytes] = {}
        placed, waiting = [], []
        for cleanup in cleanups:
            group = self._group_of[cleanup]
            edits = self._rewrite(cleanup, current[group])
            if isinstance(edits, str):
                cause = Cause.OVERLAP if current[group].keys() & cleanup.patch.paths else Cause.STALE
                waiting.append(Omission.of(cleanup, cause, edits))
                continue
            together = {path: self._merge(path, {**versions[path], group: edits[path]}) for path in edits}
            if clash := next((path for path, content in together.items() if content is None), None):
                detail = f"another branch changes nearby lines of {clash}"
                waiting.append(Omission.of(cleanup, Cause.OVERLAP, detail))
                continue
            placed.append(cleanup)
            commits[group].append((cleanup, edits))
            current[group].update(edits)
            merged.update({path: content for path, content in together.items() if content is not None})
            for path, content in edits.items():
                versions[path][group] = content
        branches = [Branch(group, tuple(commits[group])) for group in self._groups if commits[group]]
        return Layout(branches, merged, placed, waiting)

    def _rewrite(self, cleanup: Cleanup, current: Edits) -> Edits | str:
        """The files that the cleanup changes on top of `current`, or why it cannot."""
        read = {*cleanup.patch.paths, *(site.path for site in cleanup.candidate.sites)}
        key = (cleanup, *(current.get(path) for path in sorted(read)))
        if key not in self._rewrites:
            try:
                self._rewrites[key] = self._apply(cleanup, current)
            except Declined as declined:
                self._rewrites[key] = str(declined)
        return self._rewrites[key]

    def _apply(self, cleanup: Cleanup, current: Edits) -> Edits:
        if cleanup.written and current.keys() & cleanup.written.keys():
            raise Declined("an earlier commit changes a file that its model-written patch replaces")
        try:
            after = cleanup.written or self._survey.rewrite(cleanup.candidate, current)
        except (Declined, SweeperError):
            raise
        except Exception as error:
            # As in a sweep, a codemod that fails on text it has not met costs only its own proposal.
            raise Declined(f"the codemod failed: {error!r}") from error
        before = {path: current.get(path, self._original(path)) for path in after}
        after = {path: content for path, content in after.items() if content != before[path]}
        if not after:
            raise Declined("an earlier commit has done its work")
        return self._polish(before, after) if self._polish else after

    def _merge(self, path: str, versions: dict[Group, bytes]) -> bytes | None:
        contents = list(versions.values())
        if len(contents) == 1:
            return contents[0]
        key = (path, *contents)
        if key not in self._merges:
            self._merges[key] = merge_versions(self._original(path), contents, self._scratch)
        return self._merges[key]

    def _original(self, path: str) -> bytes:
        file = self._survey.snapshot.files.get(path)
        return file.content if file else b""
