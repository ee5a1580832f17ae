"""The decisions that a team commits: one line each, in any order, so that git can merge them."""

import os
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from posixpath import normpath
from typing import Literal

import msgspec
from msgspec import Struct

from sweeper.config.files import read_text
from sweeper.errors import SweeperError

FILE = ".sweeper-decisions/decisions.jsonl"
Verb = Literal["dismiss", "approve", "reopen"]


class Decision(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """About one proposal, by `id`, or about a family, by `kind` and `path`."""

    id: str = ""
    decision: Verb
    reason: str = ""
    kind: str = ""
    path: str = ""
    by: str = ""
    at: datetime | None = None
    sites: tuple[tuple[str, str, str], ...] = ()
    """Path, symbol and body hash: with the commit, enough to find the proposal without a database."""
    sketches: tuple[str, ...] = ()
    """A few hashes of each dismissed site's code, by which it is known after a rename or an edit."""
    commit: str = ""
    evidence_hash: str = ""
    patch: str = ""
    """The digest of the patch that was approved. An approval without one ships no patch."""
    doubts: tuple[str, ...] = ()
    """The keys of the doubts that the patch had then."""
    names: tuple[str, ...] = ()
    """The names that were given to a draft, each as OLD=NEW. Every sweep gives them to it again."""

    def __post_init__(self) -> None:
        if not self.id and not (self.decision == "dismiss" and (self.kind or self.path)):
            raise ValueError("A decision needs an `id`, or for a dismissal a `kind` or a `path`")
        if self.decision == "approve" and not self.evidence_hash:
            raise ValueError("An approval needs the `evidence_hash` that `sweeper approve` writes")
        if self.at is not None and self.at.tzinfo is not None:
            self.at = self.at.astimezone(UTC).replace(tzinfo=None)

    @property
    def entry(self) -> str:
        return self.id or f"{self.kind or '*'}:{self.path or '*'}"

    @property
    def precedence(self) -> tuple[datetime, bool]:
        """The latest holds. An undated line was written by hand: about one id, it is meant to win."""
        return self.at or (datetime.max if self.id else datetime.min), self.decision == "dismiss"

    @property
    def line(self) -> str:
        return msgspec.json.format(msgspec.json.encode(self), indent=0).decode()


def tidy_path(pattern: str) -> str:
    """Normalise a file, folder or glob from the root. A dot is everything."""
    return normpath(pattern.removeprefix("/"))


def parse(line: str) -> Decision:
    return msgspec.json.decode(line, type=Decision)


def read_decisions(root: Path) -> list[Decision] | None:
    """Read the decisions file. None if there is none."""
    path = _place(root)
    if not path.exists():
        return None
    decisions = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip() and not _is_comment(line):
            try:
                decisions.append(parse(line))
            except msgspec.DecodeError as error:
                cause = "A merge conflict is left" if line.startswith(("<<<<", "====", ">>>>")) else error
                raise SweeperError(f"{path}, line {number}: {cause}. Mend or delete that line.") from None
    return decisions


def write_decisions(root: Path, decisions: Iterable[Decision]) -> None:
    """Write the decisions file.

    Lines that stay keep their text, line ends and comments. A new one goes in order of id.
    """
    path = _place(root)
    if not os.access(path.parent if path.parent.exists() else root, os.W_OK):
        raise SweeperError(
            f"Decisions are kept in {path}, which is read-only. Decide in a clone of your own."
        )
    path.parent.mkdir(exist_ok=True)
    attributes = path.with_name(".gitattributes")
    if not os.path.lexists(attributes):
        attributes.write_text(f"{path.name} merge=union\n")

    wanted = {decision.line: decision for decision in decisions}
    blocks: list[tuple[str, list[str]]] = []
    comments: list[str] = []
    for line in read_text(path).removesuffix("\n").split("\n") if path.exists() else ():
        if _is_comment(line):
            comments.append(line)
        elif line.strip() and (kept := wanted.pop(parse(line).line, None)):
            blocks.append((kept.entry, [*comments, line]))
            comments = []
    # Spread through the file, the lines that two branches add seldom meet.
    for line, decision in wanted.items():
        place = next((at for at, (entry, _) in enumerate(blocks) if entry > decision.entry), len(blocks))
        blocks.insert(place, (decision.entry, [line]))

    end = "\r\n" if path.exists() and b"\r" in path.read_bytes() else "\n"
    lines = [line for _, block in blocks for line in block] + comments
    draft = path.with_suffix(".tmp")
    draft.unlink(missing_ok=True)
    try:
        with draft.open("xb") as file:
            file.write("".join(line + end for line in lines).encode())
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")


def _place(root: Path) -> Path:
    path = root / FILE
    if path.is_symlink() or path.parent.is_symlink():
        raise SweeperError(f"{path} is reached through a symbolic link. Put the file itself there.")
    return path
