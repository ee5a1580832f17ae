"""What workers do: plain functions from bytes to bytes.

The driver never needs libcst, and a worker that only scans needs no analyzer, so both are imported late.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from importlib import import_module
from itertools import groupby
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct
from rapidfuzz.distance import Indel

from sweeper.records import ChangeSet
from sweeper.rules.changes import Inspection
from sweeper_analyzers.candidates import Candidate, Declined, ProbableBug
from sweeper_analyzers.mentions import Medium, read_mentions
from sweeper_analyzers.text import decode, encoding_of, split_lines

if TYPE_CHECKING:
    from sweeper_analyzers.rewriting.source import Source

Scanned = tuple[bytes, bytes] | None
"""A file's content and its encoded facts, or None for a file that is yet to be created."""


class Attempt(Struct, frozen=True):
    """A codemod's patch and what its files show, or the reason that there is none."""

    diff: str = ""
    inspection: Inspection | None = None
    declined: str = ""
    after: dict[str, bytes | None] = {}
    """The patch as a change set."""
    probable_bug: bool = False


def scan_file(task: tuple[Medium | None, bytes]) -> bytes:
    """Return encoded facts for a Python file, which has no medium, and encoded mentions for any other."""
    medium, content = task
    if medium is not None:
        return msgspec.msgpack.encode(read_mentions(medium, content))
    from sweeper_analyzers.scan import scan

    return msgspec.msgpack.encode(scan(content))


def read_fact(task: tuple[str, int, bytes]) -> bytes:
    """Return a file's encoded value for a declared fact, which a kind and an index in its `facts` name."""
    from sweeper.kinds import analyzer_of

    kind, index, content = task
    fact = analyzer_of(kind).facts[index]
    # Converting here makes a wrong shape this file's failure, and keeps it out of the cache.
    return msgspec.msgpack.encode(
        msgspec.convert(msgspec.to_builtins(fact.read(decode(content))), fact.shape)
    )


def load_codemods(_: None) -> None:
    from sweeper_analyzers.registry import analyzers

    import_module("sweeper.rules.file_checks")
    for analyzer in analyzers().values():
        if analyzer.codemod:
            resolve_name(analyzer.codemod.rewrite)


def attempt_patch(task: tuple[Candidate, dict[str, Scanned]]) -> bytes:
    """Run a candidate's codemod, and return the encoded `Attempt`: a patch, or why it declined."""
    candidate, files = task
    try:
        after = rewrite(candidate, files, {})
        attempt = Attempt(show_diff(files, after), inspect([candidate], files, after), after=after)
    except Declined as reason:
        attempt = Attempt(declined=str(reason), probable_bug=isinstance(reason, ProbableBug))
    return msgspec.msgpack.encode(attempt)


def rewrite(
    candidate: Candidate, files: Mapping[str, Scanned], current: ChangeSet
) -> dict[str, bytes | None]:
    """Return the codemod's change set. It starts from `current` where an earlier patch changed a file."""
    from sweeper.rules.file_checks import read_declared_facts
    from sweeper_analyzers.registry import analyzers
    from sweeper_analyzers.scan import room_to_walk

    analyzer = analyzers()[candidate.kind] if candidate.plan else None
    if candidate.plan is None or analyzer is None or analyzer.codemod is None:
        raise Declined(candidate.declined or "there is no codemod for it")
    sources = _sources([candidate], files)
    sources |= {path: _changed(sources[path], current[path]) for path in sources if path in current}
    read_declared_facts(analyzer, sources.values())
    try:
        with room_to_walk():
            changed = list(resolve_name(analyzer.codemod.rewrite)(candidate.plan.orders, sources))
    except RecursionError as error:
        raise Declined("the code is nested too deeply to rewrite") from error
    after = {source.path: _content(source) for source in changed}
    if unplanned := sorted(after.keys() - sources.keys()):
        raise Declined(f"the codemod changed {unplanned[0]}, which is not in its plan")
    return {path: content for path, content in after.items() if content != _content(sources[path])}


def _content(source: "Source") -> bytes | None:
    return source.content if source.exists else None


def _changed(source: "Source", content: bytes | None) -> "Source":
    return source.deleted() if content is None else source.with_content(content)


def inspect(candidates: Sequence[Candidate], files: Mapping[str, Scanned], after: ChangeSet) -> Inspection:
    from sweeper.rules.file_checks import inspect_patch

    before = _sources(candidates, files)
    return inspect_patch(
        candidates, before, {path: _changed(before[path], after[path]) for path in sorted(after)}
    )


def show_diff(files: Mapping[str, Scanned], after: ChangeSet) -> str:
    """Return a change set as a unified diff, in which /dev/null stands for a file that is not there."""
    parts = []
    for path, new in sorted(after.items()):
        scanned = files[path]
        old = scanned[0] if scanned else None
        hunks = "".join(_hunks(_lines(old), _lines(new)))
        if not hunks and (old is None) != (new is None):
            hunks = "@@ -0,0 +0,0 @@\n"
        if hunks:
            old_name = "/dev/null" if old is None else f"a/{path}"
            new_name = "/dev/null" if new is None else f"b/{path}"
            parts.append(f"--- {old_name}\n+++ {new_name}\n{hunks}")
    return "".join(parts)


def _lines(content: bytes | None) -> list[str]:
    """Return a file's lines as git sees them, with any BOM and CR. A lone CR is shown as a line end."""
    encoding = encoding_of(content or b"").removesuffix("-sig")
    lines = split_lines(re.sub(r"\r(?!\n)", "\n", (content or b"").decode(encoding)))
    if lines and not lines[-1].endswith("\n"):
        lines[-1] += "\n\\ No newline at end of file\n"
    return lines


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    """Yield a diff's lines. difflib's matching takes minutes on many copies, and shows moves as rewrites."""
    matcher = SequenceMatcher()
    matcher.get_opcodes = Indel.opcodes(old, new).as_list  # type: ignore[method-assign, assignment]
    for hunk in matcher.get_grouped_opcodes():
        yield f"@@ -{_extent(hunk[0][1], hunk[-1][2])} +{_extent(hunk[0][3], hunk[-1][4])} @@\n"
        for is_same, run in groupby(hunk, key=lambda step: step[0] == "equal"):
            steps = list(run)
            yield from ((" " if is_same else "-") + line for line in old[steps[0][1] : steps[-1][2]])
            yield from ("+" + line for line in new[steps[0][3] : steps[-1][4]] if not is_same)


def _extent(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"


def _sources(candidates: Sequence[Candidate], files: Mapping[str, Scanned]) -> "dict[str, Source]":
    from sweeper.kinds import analyzer_of

    codemods = (analyzer_of(candidate.kind).codemod for candidate in candidates)
    partial_rescan = all(codemod.partial_rescan for codemod in codemods if codemod)
    return {path: _source(path, scanned, partial_rescan) for path, scanned in files.items()}


# Patches of one file follow one another.
@lru_cache(maxsize=32)
def _source(path: str, scanned: Scanned, partial_rescan: bool) -> "Source":
    from sweeper_analyzers.rewriting.source import Original, Source

    if scanned is None:
        return Source(path, b"", exists=False)
    content, facts = scanned
    return Original(path, content, facts) if partial_rescan else Source(path, content)
