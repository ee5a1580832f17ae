"""A diff from standard input, made fit to send: no secret or excluded file, and no credential."""

import codecs
import json
import re
from pathlib import Path
from typing import BinaryIO

from sweeper.config.analysis import PathSettings
from sweeper.errors import SweeperError
from sweeper.masking import is_secret_file, mask_diff
from sweeper.progress import Progress
from sweeper.repo.roles import assign_roles
from sweeper_analyzers.roles import Role

MAX_BYTES = 300_000

_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_COMMAND = re.compile(r"^(?=diff )", re.MULTILINE)
_BARE_HEADER = re.compile(r"^(?=--- .*\n\+\+\+ .*\n@@ )", re.MULTILINE)
_NAME = re.compile(
    r"^(?:--- |\+\+\+ |(?:rename|copy) (?:from|to) |diff --(?:cc|combined) )([^\t\n]+)", re.MULTILINE
)
_GIT_NAME = re.compile(r'^diff --git .* ("?b/.+)$', re.MULTILINE)


def read_diff(stream: BinaryIO, root: Path, settings: PathSettings, progress: Progress) -> str:
    """Read a unified diff, and return it with secrets masked and secret or excluded files left out."""
    content = stream.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise SweeperError(f"The diff is over {MAX_BYTES:,} bytes. Review part of it: git diff -- PATH")
    text = content.decode(json.detect_encoding(content), errors="replace")
    text = _COLOUR.sub("", text).replace("\r\n", "\n")
    preamble, *sections = (_COMMAND if _COMMAND.search(text) else _BARE_HEADER).split(text)
    if not sections:
        what = "is not a unified diff" if text.strip() else "is empty"
        raise SweeperError(f'Standard input {what}. Pipe one in: git diff HEAD | sweeper review "QUESTION"')

    kept, hidden = [], []
    for section in filter(str.strip, [preamble, *sections]):
        paths = _paths(section, root)
        roles = assign_roles(root, dict.fromkeys(paths, b""), settings)
        if secret := [path for path in paths if is_secret_file(path) or roles[path] is Role.EXCLUDED]:
            hidden.append(min(secret, key=len))
        else:
            # Text of no known file is masked as strictly as configuration.
            kept.append(mask_diff(next((path for path in paths if path != "dev/null"), ""), section))
    if hidden:
        progress.note(f"Not sent, being secret or excluded: {', '.join(hidden)}")
    if len(hidden) >= len(sections):
        raise SweeperError("Every file in the diff is secret or excluded, so there is nothing to review.")
    return "".join(kept)


def _paths(section: str, root: Path) -> list[str]:
    """Return every path that the headers could mean, whatever the prefix and wherever git was run."""
    here = Path.cwd().resolve()
    folder = here.relative_to(root) if here.is_relative_to(root) else Path()
    paths = []
    for name in map(unquoted, _NAME.findall(section) + _GIT_NAME.findall(section)):
        for path in filter(None, (name.removeprefix(f"{root}/").lstrip("/"), name.partition("/")[2])):
            paths += [Path(path).as_posix(), (folder / path).as_posix()]
    return paths


def unquoted(name: str) -> str:
    """Undo git's quoting of an unusual name as a C string."""
    if not re.fullmatch(r'"(?:[^"\\]|\\[0-3][0-7]{2}|\\[abtnvfr"\\])*"', name):
        return name
    return codecs.decode(name[1:-1].encode(), "unicode_escape").encode("latin-1").decode(errors="replace")
