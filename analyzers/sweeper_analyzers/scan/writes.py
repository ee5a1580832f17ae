"""Attributes that a file stores and never reads."""

from collections import Counter
from collections.abc import Container

from sweeper_analyzers.facts import Write
from sweeper_analyzers.scan.statements import Walk


def find_unread_writes(walk: Walk) -> tuple[Write, ...]:
    """Return the stores that nothing reads. A commented one may keep an object alive, and is left out."""
    writes, comments = walk.deferred.writes, walk.layout.comments
    plain = (write for write in writes if write.is_constant or not _has_comment(write, comments))
    counts = Counter(write.attribute for write in plain)
    spelled = Counter(filter({f".{name}" for name in counts}.__contains__, walk.tokens if counts else ()))
    return tuple(write for write in writes if 0 < counts[write.attribute] == spelled[f".{write.attribute}"])


def _has_comment(write: Write, comments: Container[int]) -> bool:
    return write.start_line - 1 in comments or write.end_line in comments
