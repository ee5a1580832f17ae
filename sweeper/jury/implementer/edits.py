"""A model's line edits and imports, applied so that every other byte stays as it was."""

import keyword
from collections.abc import Sequence
from itertools import pairwise

from pydantic import BaseModel

from sweeper.jury.workspace import Workspace
from sweeper.masking import MASK
from sweeper.survey import Survey
from sweeper_analyzers.candidates import Declined
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.rewriting.import_block import add_imports
from sweeper_analyzers.rewriting.source import Source
from sweeper_analyzers.rewriting.tidying import tidy
from sweeper_analyzers.scan import room_to_walk
from sweeper_analyzers.semantic.orphans import leftovers_in
from sweeper_analyzers.semantic.styles import style_for
from sweeper_analyzers.text import Text, split_lines


class Edit(BaseModel):
    path: str
    first_line: int
    last_line: int
    text: str


class Import(BaseModel):
    path: str
    module: str
    name: str


def apply_edits(
    edits: Sequence[Edit], imports: Sequence[Import], survey: Survey, workspace: Workspace
) -> dict[str, bytes | None]:
    """Return the change set, without what the edits leave unused. Raises Declined, for the model to read."""
    after: dict[str, bytes | None] = {}
    for path in sorted({edit.path for edit in edits} | {wanted.path for wanted in imports}):
        original = survey.original(path)
        # A hidden file gets the same answer as a place where none can be made.
        may_edit = path in workspace and path in survey.project.modules
        if not (may_edit or (original is None and path.endswith(".py"))):
            raise Declined(f"{path} is not a Python file that you may edit")
        own = sorted((edit for edit in edits if edit.path == path), key=lambda e: (e.first_line, e.last_line))
        before = Source(path, original or b"", exists=original is not None)
        edited = before.with_content(
            edit_lines(before.content, own, workspace.lines(path)) if own else before.content
        )
        try:
            with room_to_walk():
                edited = _finished(before, edited, [i for i in imports if i.path == path], survey.project)
        except RecursionError:
            raise Declined(f"{path} is nested too deeply to rewrite") from None
        if (content := edited.content if edited.exists else None) != original:
            after[path] = content
    if not after:
        raise Declined("the edits change nothing")
    return after


def _finished(before: Source, edited: Source, imports: Sequence[Import], project: Project) -> Source:
    """Sort the imports that a file lacks into it, and take out what only its removed code used."""
    wanted = []
    for entry in imports:
        words = [*filter(None, entry.module.lstrip(".").split(".")), *filter(None, [entry.name])]
        is_whole = bool(entry.module) and (entry.name or not entry.module.startswith("."))
        if not is_whole or not all(word.isidentifier() and not keyword.iskeyword(word) for word in words):
            raise Declined(f"{entry.module!r} and {entry.name!r} make no import; write an alias as an edit")
        target = f"{entry.module.removesuffix('.')}.{entry.name}" if entry.name else entry.module
        bound = (edited.facts.definitions[i] for i in edited.facts.find(entry.name or words[0]))
        if all(definition.target != target for definition in bound):
            wanted.append((entry.module, entry.name))
    edited = add_imports(edited, wanted, style_for(project, before.path)) if wanted else edited
    module = project.modules.get(before.path)
    return tidy(before, edited, leftovers_in(project, module)) if module else edited


def edit_lines(content: bytes, edits: Sequence[Edit], shown: Sequence[str]) -> bytes:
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
    unterminated = bool(lines) and not endings[-1]
    if unterminated:
        lines[-1] += usual
    for edit in reversed(edits):
        lines[edit.first_line - 1 : edit.last_line] = [
            line.rstrip("\r\n") + usual for line in split_lines(edit.text)
        ]
    text = "".join(lines)
    try:
        return source.encode(text.removesuffix(usual) if unterminated else text)
    except UnicodeEncodeError:
        raise Declined(f"{path} is in {source.encoding}, which cannot hold the new text") from None
