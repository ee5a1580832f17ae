"""What the verifier says of a change."""

from msgspec import Struct


class Doubt(Struct, frozen=True, order=True, kw_only=True):
    """One reason why a change may alter what the program does."""

    path: str
    line: int
    """With `path`, where to look."""
    text: str
    """One plain sentence, which names that file and line."""
    key: str
    """The changed name and the kind of reason. Unlike the text, it stays the same when lines shift."""
    diff: str = ""
    """Where a function differs, its source lines before and after, with any helper written out in place."""


class Verification(Struct, frozen=True, kw_only=True):
    doubts: tuple[Doubt, ...] = ()
    shown: tuple[str, ...] = ()
    """Plain sentences that say what was established, and promise no more."""
    only_removes: bool = False
    """Whether the change deletes code and rewrites none. A dropped override counts as a rewrite."""
    new_names: tuple[str, ...] = ()
    """The functions, classes and variables that the change names for the first time, as `path:symbol`."""
