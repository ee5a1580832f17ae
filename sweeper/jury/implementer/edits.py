"""A model's line edits, applied so that every other byte stays as it was."""

from collections.abc import Collection, Sequence
from itertools import pairwise

from pydantic import BaseModel

from sweeper.jury.workspace import Workspace
from sweeper.masking import MASK
from sweeper.repo.snapshot import Snapshot
from sweeper_analyzers.candidates import Declined
from sweeper_analyzers.text import Text, split_lines


class Edit(BaseModel):
    path: str
    first_line: int
    last_line: int
    text: str


def apply_edits(
    edits: Sequence[Edit], promised: Collection[str], snapshot: Snapshot, workspace: Workspace
) -> dict[str, bytes]:
    """The files that changed. Raises Declined, with a message for the model."""
    after = {}
    for path in sorted({edit.path for edit in edits}):
        if path not in promised:
            raise Declined(f"{path} is not among the promised files")
        before = snapshot.files[path].content
        own = sorted((edit for edit in edits if edit.path == path), key=lambda e: (e.first_line, e.last_line))
        if (content := _edited(before, own, workspace.lines(path))) != before:
            after[path] = content
    if not after:
        raise Declined("the edits change nothing")
    return after


def _edited(content: bytes, edits: Sequence[Edit], shown: Sequence[str]) -> bytes:
    """Apply a model's sorted line edits to one file in its own encoding, or raise `Declined`."""
    source, path = Text(content), edits[0].path
    lines = split_lines(source.text)
    for one, other in pairwise(edits):
        if one.last_line >= other.first_line:
            raise Declined(f"two edits overlap at {path}:{other.first_line}")
    for edit in edits:
        if not 0 <= edit.first_line - 1 <= edit.last_line <= len(lines):
            raise Declined(f"{path} has no lines {edit.first_line}-{edit.last_line}")
        # Two different credentials look alike once masked, so the model cannot know what it would change.
        if any(MASK in line for line in (edit.text, *shown[edit.first_line - 1 : edit.last_line])):
            raise Declined(f"the edit at {path}:{edit.first_line} touches a masked credential")

    endings = [line[len(line.rstrip("\r\n")) :] for line in lines]
    usual = max(("\n", "\r\n", "\r"), key=endings.count)
    unterminated = not endings[-1]
    lines[-1] += usual if unterminated else ""
    for edit in reversed(edits):
        lines[edit.first_line - 1 : edit.last_line] = [
            line.rstrip("\r\n") + usual for line in split_lines(edit.text)
        ]
    text = "".join(lines)
    try:
        return source.encode(text.removesuffix(usual) if unterminated else text)
    except UnicodeEncodeError:
        raise Declined(f"{path} is in {source.encoding}, which cannot hold the new text") from None
