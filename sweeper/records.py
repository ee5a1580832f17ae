"""The plain data that passes between stages."""

import re
from collections.abc import Mapping

from msgspec import Struct

from sweeper.verifier.result import Verification
from sweeper_analyzers.candidates import Candidate

ChangeSet = Mapping[str, bytes | None]
"""The new content of each file that a patch creates or edits, and None for each that it deletes."""

SUBMITTED = "submitted"
"""In place of a model's name, for a patch that a person or a coding agent wrote."""
NAMED = "named"
"""In place of a model's name, for a codemod's patch in which a person chose the new names."""

_FOR_GIT = re.compile(r"\r$|(?<=^[-+ ])\ufeff|^\\ No newline at end of file\n", re.MULTILINE)


class Refutation(Struct, frozen=True):
    """A numbered rule that a proposal or a patch breaks."""

    rule: int
    evidence: str


class DiffCheck(Struct, frozen=True, kw_only=True):
    """What the non-negotiables say of a real diff."""

    rules: tuple[int, ...]
    """The rules that were checked."""
    violations: tuple[Refutation, ...]
    promised_lines: int
    actual_lines: int
    """Code lines removed, net. Blank lines, comments and docstrings don't count."""
    public_names_lost: tuple[str, ...] = ()
    """Each as `path:symbol`. Rule 6 holds the patch back until a judge or a human approves."""
    verification: Verification = Verification()
    """The verifier's second opinion. A doubt holds a patch back, where a violation rejects it."""

    @property
    def passed(self) -> bool:
        return not self.violations


class Patch(Struct, frozen=True, kw_only=True):
    diff: str
    """A unified diff, with the files' own line ends so that `git apply` takes it. Show it as `readable`."""
    paths: tuple[str, ...]
    check: DiffCheck
    proven: bool = False
    model: str | None = None
    """The model that wrote it, `SUBMITTED` or `NAMED`. None for a codemod's own patch."""
    created: tuple[str, ...] = ()
    """Those of the paths that are new files."""

    @property
    def by_model(self) -> bool:
        return self.model not in (None, SUBMITTED, NAMED)


def readable(diff: str) -> str:
    """Return a diff as it would be if its files had no BOM, and LF at the end of every line."""
    return _FOR_GIT.sub("", diff)


class Finding(Struct, frozen=True, kw_only=True):
    """A candidate with everything that code alone can say about it."""

    candidate: Candidate
    site_hashes: tuple[str, ...]
    """A digest of each site's text, blind to whitespace, line ends and position."""
    evidence_hash: str
    """Changes when the code at any site does, which expires verdicts and approvals."""
    refutations: tuple[Refutation, ...] = ()
    patch: Patch | None = None
    declined: str = ""
    """Why there is no patch."""


class SkippedFile(Struct, frozen=True):
    path: str
    reason: str


class Analysis(Struct, frozen=True, kw_only=True):
    """The result of scan, link, gate, rewrite, diff check and verifier."""

    findings: list[Finding]
    skipped: list[SkippedFile]
    kinds: tuple[str, ...]
    """The analyzers that ran."""
    python_files: int
    python_lines: int
    notes: tuple[str, ...] = ()
    """What the analyzers could not judge."""
