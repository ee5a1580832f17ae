"""The facts by which code is compared with other code."""

from msgspec import Struct


class Body(Struct, array_like=True, gc=False):
    """The statements of one function, without its docstring."""

    function: int
    exact: int
    """Equal for bodies that differ only in layout, comments and the names of locals and parameters."""
    annotations: int
    """Equal for functions whose parameters and result are annotated alike."""
    free_names: tuple[str, ...]
    """The names it reads from outside itself, in order of first use."""


class LiteralSet(Struct, array_like=True, frozen=True, gc=False):
    """A dict display with string keys, or the keyword arguments of a call."""

    owner: int
    start_line: int
    end_line: int
    callee: str
    """Empty for a dict display."""
    items: tuple[tuple[str, str], ...]
    """Each key with the text of its value, which is empty unless the value is a literal."""
