"""Refutes proposals for free, before any patch is written or token spent."""

import os
import stat
from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from pathspec import GitIgnoreSpec

from sweeper.config.settings import Settings
from sweeper.kinds import is_consolidation
from sweeper.records import Refutation
from sweeper.repo.listing import list_files
from sweeper.repo.roles import NewFileRoles
from sweeper.repo.snapshot import Snapshot
from sweeper.rules.catalogue import Rule
from sweeper_analyzers.candidates import Candidate
from sweeper_analyzers.roles import EDITABLE


class Gate:
    def __init__(self, snapshot: Snapshot, settings: Settings) -> None:
        self._snapshot = snapshot
        self._path_settings = settings.paths
        self.role_of_new = cache(lambda path: self._new_file_roles.of(path))
        self._least_overlap = settings.analysis.config_overlap
        self._protections = [
            (rule, GitIgnoreSpec.from_lines(rule.protect)) for rule in settings.rules if rule.protect
        ]

    def refutations(self, candidate: Candidate) -> tuple[Refutation, ...]:
        """Return the rules that a candidate breaks before any patch is written."""
        found = []
        if is_consolidation(candidate) and len(set(candidate.sites)) < 2:
            found.append(
                Refutation(Rule.TWO_SITES, "it has one site, and an extraction with one caller is a rename")
            )
        if candidate.overlap is not None and candidate.overlap < self._least_overlap:
            evidence = (
                f"{candidate.overlap:.0%} of the values are shared, and {self._least_overlap:.0%} must be"
            )
            found.append(Refutation(Rule.CONFIG_OVERLAP, evidence))
        if candidate.different_jobs:
            found.append(Refutation(Rule.SAME_MEANING, candidate.different_jobs))
        return (*found, *self.untouchable(dict.fromkeys(site.path for site in candidate.sites)))

    def untouchable(self, paths: Iterable[str]) -> Iterator[Refutation]:
        """Yield a refutation for each path that a patch may not edit."""
        for path in paths:
            file = self._snapshot.files.get(path)
            if file is None or not file.is_python:
                yield Refutation(Rule.HANDS_OFF, f"{path} is not a Python file of this repository")
            elif file.role not in EDITABLE:
                yield Refutation(Rule.HANDS_OFF, f"{path} is {file.role} code")
            yield from self._protected(path)

    def uncreatable(self, paths: Iterable[str]) -> Iterator[Refutation]:
        """Yield a refutation for each path at which a patch may not create a file."""
        for path in paths:
            if not self._is_free(path):
                yield Refutation(
                    Rule.HANDS_OFF,
                    f"{path} is neither a Python file that was scanned nor a place for a new one",
                )
            elif (role := self.role_of_new(path)) not in EDITABLE:
                yield Refutation(Rule.HANDS_OFF, f"{path} would be {role} code")
            yield from self._protected(path)

    def _is_free(self, path: str) -> bool:
        """Whether a path can name a new Python file here, with no file, link or submodule in its way."""
        parts = path.split("/")
        is_plain = path.isprintable() and "\\" not in path and all(part and part[0] != "." for part in parts)
        if not (is_plain and path.endswith(".py")) or path in self._snapshot.files:
            return False
        place = self._snapshot.root
        for folder in parts[:-1]:
            place /= folder
            if os.path.islink(place) or os.path.isfile(place) or os.path.lexists(place / ".git"):
                return False
        # A file that git lists and the snapshot lacks is newer than it, as when a patch is still in the tree.
        return not os.path.lexists(place / parts[-1]) or (
            stat.S_ISREG(os.lstat(place / parts[-1]).st_mode) and path in self._listed
        )

    @cached_property
    def _listed(self) -> set[str]:
        return set(list_files(self._snapshot.root)[0])

    @cached_property
    def _new_file_roles(self) -> NewFileRoles:
        contents = {file.path: file.content for file in self._snapshot.files.values()}
        return NewFileRoles(self._snapshot.root, contents, self._path_settings)

    def _protected(self, path: str) -> Iterator[Refutation]:
        for rule, protected in self._protections:
            if protected.match_file(path):
                yield Refutation(rule.number, f"{path} is protected: {rule.text}")
