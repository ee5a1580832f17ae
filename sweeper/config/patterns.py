"""Turns the paths that people write into .gitignore patterns from the repository's root."""

import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path


def from_root(patterns: Iterable[str], root: Path, *, may_cover_root: bool) -> list[str]:
    """The patterns, each followed by what it means if it is read as a path on this machine.

    A leading `/` means either the root or the file system's, so both readings are kept. With
    `may_cover_root`, a path to the repository itself or to a folder above it stands for every file.
    """
    converted = []
    for pattern in patterns:
        sign = "!" if pattern.startswith("!") else ""
        # A backslash before a letter escapes nothing, and is a Windows separator.
        body = re.sub(r"\\(?=\w)", "/", pattern.removeprefix(sign))
        readings = [body.removeprefix(".") if body.startswith("./") else body]
        for relative in _as_path(body, root):
            is_in_repository = body.startswith("/") and os.path.lexists(f"{root}{body}")
            if relative or (may_cover_root and not is_in_repository):
                readings.append(f"/{relative or '**'}")
        converted += [sign + reading for reading in dict.fromkeys(readings)]
    return converted


def _as_path(pattern: str, root: Path) -> Iterator[str]:
    """What is left of the pattern below the root, both as it is written and with its links followed."""
    if not pattern.isprintable():
        return
    expanded = os.path.expanduser(re.sub(r"^\$(HOME|\{HOME\})(?=/)", "~", pattern))
    # After `/**` comes a name at any depth of the repository, not one of the folders above it.
    if not re.match(r"/(?!\*)|\.\./", expanded):
        return
    path = os.path.join(root, expanded)
    folders = root.resolve().parts
    for spelling in (os.path.normpath(path), os.path.realpath(path)):
        yield from _below(Path(spelling).parts, folders)


def _below(parts: tuple[str, ...], folders: tuple[str, ...]) -> Iterator[str]:
    """Yield each remainder of a glob's `parts` after its start has matched `folders`."""
    if not parts or not folders:
        yield "/".join(parts)
    elif parts[0] == "**":
        yield from _below(parts[1:], folders)
        yield from _below(parts, folders[1:])
    elif parts[0] == folders[0] or fnmatchcase(folders[0], parts[0]):
        yield from _below(parts[1:], folders[1:])
