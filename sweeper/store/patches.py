"""What is stored about a patch, whoever wrote it: its identity, the lines that it edits, and its doubts."""

import re
from collections.abc import Iterator, Set
from hashlib import blake2b

from sweeper.records import NAMED, DiffCheck, Patch, readable
from sweeper.store.database import Row
from sweeper.verifier.result import Doubt

_FILE_HEADER = re.compile(r"^--- (?:a/(.*)|/dev/null)\n\+\+\+ (?:b/(.*)|/dev/null)\n(?=@@ )", re.MULTILINE)
_HUNK_HEADER = re.compile(r"@@ -(\d+)")


def patch_digest(patch: Patch) -> str:
    """Return the identity of a patch, to which approvals, rulings and closed pull requests are tied.

    It covers the files, the changed lines and the public names lost. Line numbers and neighbouring lines
    are left out, so that it survives edits elsewhere. A writer may put the same lines anywhere, so there the
    neighbouring lines count.

    Decisions files hold these digests: computing them differently voids every approval.
    """
    lines = readable(patch.diff).split("\n")
    if patch.model in (None, NAMED):
        lines = [line for line in lines if line.startswith(("+", "-")) and line[1:].strip()]
    else:
        lines = ["@@" if _HUNK_HEADER.match(line) else line for line in lines]
    text = "\n".join([*lines, *sorted(patch.check.public_names_lost)])
    return blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


def doubt_keys(check: DiffCheck) -> set[str]:
    return {doubt.key for doubt in check.verification.doubts}


def new_doubts(check: DiffCheck, known_keys: Set[str]) -> list[Doubt]:
    return [doubt for doubt in check.verification.doubts if doubt.key not in known_keys]


def patch_columns(patch: Patch) -> Row:
    """Return the columns that `findings` and `model_patches` have in common."""
    verification = patch.check.verification
    return {
        "patch_digest": patch_digest(patch),
        "edited_lines": list(edited_lines(patch.diff)),
        "doubts": [doubt.text for doubt in verification.doubts],
        "doubt_keys": sorted(doubt_keys(patch.check)),
        "shown": list(verification.shown),
        "only_removes": verification.only_removes,
        "new_names": list(verification.new_names),
    }


def edited_lines(diff: str) -> Iterator[Row]:
    """Yield each range of old lines that a diff removes or replaces. An insertion is an empty range."""
    _, *parts = _FILE_HEADER.split(readable(diff))
    for old_path, new_path, hunks in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        path = old_path or new_path
        next_line = 1
        first_line = None
        for line in [*hunks.split("\n"), ""]:
            if line.startswith(("+", "-")):
                first_line = first_line or next_line
            elif first_line:
                yield {"path": path, "first_line": first_line, "last_line": next_line - 1}
                first_line = None
            if header := _HUNK_HEADER.match(line):
                next_line = max(1, int(header[1]))
            elif not line.startswith("+"):
                next_line += 1
