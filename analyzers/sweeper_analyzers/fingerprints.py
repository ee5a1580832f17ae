"""The facts by which code is compared with other code."""

from typing import Final
from zlib import crc32

from msgspec import Struct

LITERAL_CODES: Final = range(0x100, 0x3000)
"""The characters of Body.content that stand for strings and numbers."""
WORD_CODES: Final = range(0x3000, 0xD800)
FEWEST_STEPS: Final = 3
LEAST_CONTENT: Final = 8
"""With FEWEST_STEPS, the size of the smallest run of statements that is looked for elsewhere."""


def code_of(token: str, codes: range = WORD_CODES) -> str:
    """The character that stands for a token in Body.content."""
    return chr(codes[crc32(token.encode(errors="replace")) % len(codes)])


JUMP_CODES: Final = frozenset(map(code_of, ("<Return", "<Continue", "<Break")))


class Column:
    """The cells of one row of Body.rows."""

    LOOSE: Final = 0
    """A hash that ignores literals and the names of locals. 0 in the empty row that ends each suite."""
    VERBATIM: Final = 1
    SEED: Final = 2
    """The loose hash of the smallest run worth a look that starts here, or 0."""
    START_LINE: Final = 3
    END_LINE: Final = 4
    LINES: Final = 5
    STEPS: Final = 6
    """Statements and clauses, but for imports and lines like `self.size = size`."""
    CONTENT_START: Final = 7
    CONTENT_END: Final = 8
    COUNT: Final = 9


class ContextUse:
    """Bits of Body.context_uses: how code depends on the place where it stands."""

    CLASS: Final = 1 << 0
    """super(), __class__ or a mangled name."""
    CLOSURE: Final = 1 << 1
    GLOBAL: Final = 1 << 2


class Body(Struct, array_like=True, gc=False):
    """The statements of one function, without its docstring."""

    function: int
    exact: int
    """Equal for bodies that differ only in layout, comments and the names of locals and parameters."""
    annotations: int
    """Equal for functions whose parameters and result are annotated alike."""
    free_names: tuple[str, ...]
    """The names it reads from outside itself, in order of first use."""
    header: int
    """Equal for functions whose decorators, parameters and annotations are written alike."""
    header_names: tuple[str, ...]
    """Those that its decorators, defaults and annotations read."""
    shape: int
    """Like `exact`, but blind to the values of literals."""
    content: str
    """A character for each operation, outside name and literal. Locals and bare syntax have none."""
    keys: bytes
    """A sample of the content as 32-bit hashes. Bodies that are much alike probably share one."""
    rows: bytes
    """32-bit cells, a row for each statement. A suite's rows are adjacent, and the body's own come last."""
    lines: int
    steps: int
    context_uses: int
    expressions: bytes
    """A 32-bit hash for each call or other expression of some size, blind to the names of locals."""
    expression_lines: bytes
    """Two 32-bit cells for each: its statement's first and last line, counted from the function's first."""
    returned: int
    """The hash of the expression that it returns, if it does nothing else. Otherwise 0."""


class Constant(Struct, array_like=True, frozen=True, gc=False):
    """A module's variable with a name in capitals, and a value that is made of literals."""

    definition: int
    value: int
    """Equal for values that are written alike, but for layout and quotes."""
    size: int
    """The characters in its literals."""


class LiteralSet(Struct, array_like=True, frozen=True, gc=False):
    """A dict display with string keys, or the keyword arguments of a call."""

    owner: int
    start_line: int
    end_line: int
    callee: str
    """Empty for a dict display."""
    items: tuple[tuple[str, str], ...]
    """Each key with the text of its value, which is empty unless the value is a literal."""
