"""Reading a lint or type checker's output as complaints that stay the same when lines shift."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from itertools import islice

from sweeper.repo.diffs import changed_lines

_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_NUMBER = re.compile(r"\b\d+\b")
_POSITION = re.compile(r"[:(]\d+(?:[:,]\d+)*|\"?, line \d+")
_PATH_START = re.compile(r"(?<![^\s\"'`(=\[])(?:\./)?(?=\S)")
_PATH_END = re.compile(r"[\s:,\"'`()\]]|\.?$")
_LONGEST_LINE = 1000
_MOST_WORDS_IN_PATH = 8
# Quoted source changes with its neighbours, and a note only explains another complaint.
_ASIDE = re.compile(r"\s*\d*\s*\||\S.*:\d+: note: |\s*::: ")
_UNDER_FILE_HEADING = re.compile(r"\s+\d+:\d+\s")
_FAILED_HOOK = re.compile(r".*\.{3}Failed$")
_BREAKDOWN = re.compile(
    r"^Traceback \(most recent call last\)|errors prevented further checking|: error: INTERNAL ERROR"
    r"|^ruff failed|^An (?:unexpected )?error has occurred|^Executable `.*` not found"
    r"|^\S*sh: .*not found$|^\S*python[\d.]*: No module named ",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Complaint:
    """Two are equal if they differ only in numbers."""

    path: str
    """Empty for a failed hook."""
    message: str
    text: str = field(compare=False)
    """As the command printed it."""
    has_line: bool = field(default=False, compare=False)


def plain(output: str, folder: str) -> str:
    """Return output without colours, and with paths relative to the folder."""
    return _COLOUR.sub("", output).replace(f"{folder}/", "").replace("\r\n", "\n")


def breakdown_in(output: str) -> str | None:
    """Return the line which shows that a tool crashed or gave up before it had checked the code."""
    return next((line.strip() for line in output.split("\n") if _BREAKDOWN.search(line)), None)


def complaints_in(output: str, files: Container[str]) -> Iterator[Complaint]:
    """Yield each line that names one of the files or a failed hook. Totals and advice name neither."""
    previous = heading = ""
    for whole_line in output.split("\n"):
        line = whole_line[:_LONGEST_LINE].rstrip()
        if _ASIDE.match(line):
            continue
        if heading and _UNDER_FILE_HEADING.match(line):
            line = f"{heading}:{line.strip()}"
        elif line.lstrip().startswith("--> "):  # The message is on the line above its place.
            line = f"{line.lstrip().removeprefix('--> ')}: {previous}"
        previous = text = " ".join(line.split())
        if found := _file_named(line, files):
            path, end = found
            heading = path if text.rstrip(":") == path else heading
            position = _POSITION.match(line, end)
            message = line[:end] + line[position.end() if position else end :]
            yield Complaint(path, " ".join(_NUMBER.sub("0", message).split()), text, bool(position))
        elif _FAILED_HOOK.match(line):
            hook = re.sub(r"\.{3,}", ": ", text)
            yield Complaint("", hook, hook)


def rewrites_in(diff: str) -> Iterator[Complaint]:
    """Yield a complaint for each line that a fixer changed, given git's diff of its work."""
    for path, line in changed_lines(diff):
        yield Complaint(path, line, f"it rewrites {path}")


def _file_named(line: str, files: Container[str]) -> tuple[str, int] | None:
    """Return the first of the files that a line names, and where its name ends. It may hold spaces."""
    for start in _PATH_START.finditer(line):
        for end in islice(_PATH_END.finditer(line, start.end()), _MOST_WORDS_IN_PATH):
            if (path := line[start.end() : end.start()]) in files:
                return path, end.start()
    return None
