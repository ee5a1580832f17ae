"""All of a repository that a model may see, and the read-only tools that show it."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from difflib import unified_diff
from fnmatch import fnmatchcase
from itertools import accumulate
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel

from sweeper.jury.schema import hint
from sweeper.masking import is_secret_file, mask_diff, mask_file, secret_literals
from sweeper.repo.git import OFFLINE, GitError, git
from sweeper.repo.snapshot import Snapshot, text_of
from sweeper_analyzers.roles import Role

_MOST_LINES = 150
_MOST_MATCHES = 30
_MOST_CHARACTERS = 7000
_LINE_WIDTH = 240
_CONTEXT = 3
_ALL_LINES = 10_000_000
# The same for a hidden file as for a missing one.
_NO_FILE = "No such file."
_NO_MATCH = "No match."


class Lookup(BaseModel):
    tool: Literal["read", "grep", "references", "find", "list", "log", "diff"]
    argument: Annotated[str, hint(maxLength=200)]


def clip(text: str, width: int = _LINE_WIDTH) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def one_line(text: str, width: int = _LINE_WIDTH) -> str:
    return clip(" ".join(text.split()), width)


class Workspace:
    """Holds only what it was given, so no argument reaches the disk, an excluded file or a secret one."""

    def __init__(self, texts: Mapping[str, str], root: Path | None = None) -> None:
        self._texts = {path: text for path, text in texts.items() if not is_secret_file(path)}
        self._root = root
        self._masked: dict[str, list[str]] = {}

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        visible = (path for path, file in snapshot.files.items() if file.role is not Role.EXCLUDED)
        return cls({path: snapshot.text(path) for path in visible}, snapshot.root if snapshot.head else None)

    def __contains__(self, path: str) -> bool:
        return path in self._texts

    def lines(self, path: str) -> list[str]:
        """Return a file's lines, masked as a whole, so that no range or search can expose a credential."""
        if path not in self._texts:  # A patch creates it.
            return []
        if path not in self._masked:
            self._masked[path] = mask_file(path, self._texts[path]).removesuffix("\n").split("\n")
        return self._masked[path]

    def secrets(self, path: str) -> frozenset[str]:
        """The string literals that are masked in a file."""
        return secret_literals(path, self._texts[path])

    def numbered(self, path: str, first: int, last: int) -> list[str]:
        lines = enumerate(self.lines(path)[first - 1 : last], first)
        return [f"{number}| {clip(line)}" for number, line in lines if line.strip()]

    def enclosing(self, path: str, line: int, indent: int | None = None) -> list[str]:
        """The `class` and `def` lines that a line is under, or would be at that indent, outermost first."""
        lines = self.lines(path)
        found: list[str] = []
        depth = indent_of(lines[line - 1]) if indent is None else indent
        for text in reversed(lines[: line - 1]):
            if depth == 0:
                break
            if indent_of(text) < depth and re.match(r"\s*[A-Za-z_]", text):
                depth = indent_of(text)
                found.insert(0, text.strip())
        return [text for text in found if re.match(r"(async def|def|class) \w", text)]

    def run(self, lookup: Lookup) -> str:
        """Carry out a model's lookup, and return the text to show it."""
        tools: dict[str, Callable[[str], str]] = {
            "read": self._read,
            "grep": lambda text: self._search(text, re.escape(text)),
            "references": self._references,
            "find": self._find,
            "list": self._list,
            "log": self._log,
            "diff": self._diff,
        }
        return tools[lookup.tool](lookup.argument.strip())

    def _read(self, argument: str) -> str:
        """Return the numbered lines for `path`, `path:first` or `path:first-last`, abridged if long."""
        span = re.fullmatch(r"(.+):(\d{1,9})(?:-(\d{1,9}))?", argument)
        path = span[1] if span else argument
        if path not in self:
            return _NO_FILE
        first, last = max(1, int(span[2])) if span else 1, len(self.lines(path))
        lines = self.numbered(path, first, int(span[3]) if span and span[3] else last)
        shown = _fitting(lines, _MOST_LINES, _MOST_CHARACTERS)
        if len(shown) < len(lines):
            stop, start, end = (line.partition("|")[0] for line in (shown[-1], lines[len(shown)], lines[-1]))
            shown.append(f"(Stopped at line {stop} of {last}. For more, read {path}:{start}-{end})")
        return "\n".join(shown) or f"The file has {last} lines."

    def _references(self, name: str) -> str:
        name = name.rpartition(".")[2]
        return self._search(name, rf"\b{re.escape(name)}\b")

    def _search(self, text: str, pattern: str) -> str:
        """List the lines of all files that contain `text` and match `pattern`, abridged if many."""
        matches = [
            f"{path}:{number}| {clip(line.strip())}"
            for path in self._texts
            if text and text in self._texts[path]
            for number, line in enumerate(self.lines(path), 1)
            if text in line and re.search(pattern, line)
        ]
        return abridged(matches, _MOST_MATCHES) or _NO_MATCH

    def _find(self, glob: str) -> str:
        return abridged(path for path in self._texts if fnmatchcase(path, f"*{glob}")) or _NO_MATCH

    def _list(self, folder: str) -> str:
        prefix = f"{folder.strip('/')}/".removeprefix("./").lstrip("/")
        below = (path.removeprefix(prefix) for path in self._texts if path.startswith(prefix))
        return abridged(sorted({"".join(path.partition("/")[:2]) for path in below})) or _NO_MATCH

    def _log(self, path: str) -> str:
        return self._history(path, "HEAD", "-10", "--format=%h %as %s")

    def _diff(self, argument: str) -> str:
        """Return a file's change in a commit, or else its uncommitted changes, or else its last commit."""
        if uncommitted := self._uncommitted(argument):
            return uncommitted
        named = None if argument in self else re.fullmatch(r"([0-9a-f]{6,64})\s+(.+)", argument)
        commit, path = named.groups() if named else ("HEAD", argument)
        # The whole file is masked, as the name that gives a credential away may be far above the change.
        whole_file = ["-p", f"--unified={_ALL_LINES}", "--no-ext-diff", "--no-textconv"]
        return self._history(path, commit, "-1", "--format=%h %as %s", *whole_file)

    def _uncommitted(self, path: str) -> str:
        """Return how a file differs from HEAD, masked and abridged. Empty if it does not."""
        if path not in self or self._root is None:
            return ""
        try:
            before = text_of(git(self._root, "cat-file", "blob", f"HEAD:./{path}", env=OFFLINE))
        except GitError:
            before = ""
        # Each side is masked as a whole file, so that no credential is told apart from its name.
        old = mask_file(path, before).removesuffix("\n").split("\n") if before else []
        rows = list(unified_diff(old, self.lines(path), lineterm=""))[2:]
        return abridged(map(clip, ["Uncommitted changes:", *rows])) if rows else ""

    def _history(self, path: str, commit: str, *options: str) -> str:
        """Return one file's `git log` from a commit, masked and abridged, or say why there is none."""
        if path not in self:
            return _NO_FILE
        if self._root is None:
            return "There is no history."
        # Following a rename, or a folder that once had this name, could reach a hidden file.
        only = ["--no-follow", "--no-renames", "--", f":(literal){path}", f":(literal,exclude){path}/"]
        plain = ["--no-color", "--no-show-signature", f"{commit}^{{commit}}"]
        try:
            text = git(self._root, "log", *options, *plain, *only, env=OFFLINE).decode(errors="replace")
        except GitError:
            return "No such commit."
        return abridged(map(clip, _near_changes(mask_diff(path, text)))) or _NO_MATCH


def _near_changes(diff: str) -> Iterator[str]:
    """Return a whole-file diff without the lines that are far from any change."""
    header, *hunk = re.split(r"(?m)^@@.*\n", diff, maxsplit=1)
    yield from header.splitlines()
    lines = "".join(hunk).splitlines()
    number, is_skipping = 1, True
    for index, line in enumerate(lines):
        nearby = lines[max(0, index - _CONTEXT) : index + _CONTEXT + 1]
        is_near = any(other.startswith(("+", "-")) for other in nearby)
        if is_near:
            if is_skipping:
                yield f"@@ line {number}"
            yield line
        is_skipping = not is_near
        number += line.startswith((" ", "+"))


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip())


def abridged(
    lines: Iterable[str],
    most: int = _MOST_LINES,
    characters: int = _MOST_CHARACTERS,
    what: str = "lines not shown",
) -> str:
    """Return as many lines as fit, and a count of the rest."""
    lines = list(lines)
    kept = _fitting(lines, most, characters)
    left_out = len(lines) - len(kept)
    return "\n".join([*kept, f"({left_out} more {what})"] if left_out else kept)


def _fitting(lines: Sequence[str], most: int, characters: int) -> list[str]:
    """Return the first lines, as far as they are within both limits."""
    sizes = accumulate(len(line) + 1 for line in lines)
    return [line for line, size in zip(lines[:most], sizes, strict=False) if size <= characters]
