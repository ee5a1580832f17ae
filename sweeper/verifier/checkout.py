"""The files that the verifier is given."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import BinaryIO


@dataclass(frozen=True)
class Checkout:
    """Every path is from the root, with `/`."""

    python: Mapping[str, bytes]
    """The Python modules, as they are before the change."""
    others: Mapping[str, Callable[[], BinaryIO]] = field(default_factory=dict)
    """Every other file that may spell a name, with a way to open it."""
    unread: Mapping[str, str] = field(default_factory=dict)
    """The files and folders that cannot be read, each with a clause that says why."""
    own_marks: tuple[bytes, ...] = ()
    """A file with one of these at its start is Sweeper's own output, which names dead code and uses none."""


Change = Mapping[str, bytes | None]
"""The new content of each changed file, or None if it is deleted."""
