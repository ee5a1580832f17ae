"""How alike two pieces of code are, whatever their layout, comments and variable names."""

import keyword
import re
from base64 import b64decode, b64encode
from struct import iter_unpack, pack
from zlib import crc32

Shingle = tuple[str, str, str]
Sketch = frozenset[int]
"""The smallest 16-bit hashes of some code's shingles. The code cannot be read back from them."""

_SKETCH_SIZE = 32
_LINES_SKETCHED = 120
_KEYWORDS = frozenset(keyword.kwlist)
# Python's own tokenizer is slower, and refuses a piece cut from the middle of a statement.
_TOKEN = re.compile(
    r"""
      \#[^\n]* | ^[ \t]*r?(?:"{3}(?s:.*?)"{3}|'{3}(?s:.*?)'{3}) | \b(?:def|class)[ ]+\w+
    | (?P<string> "{3}(?s:.*?)"{3} | '{3}(?s:.*?)'{3} | "(?:[^"\\\n]|\\.)*" | '(?:[^'\\\n]|\\.)*' )
    | (?P<kept> \.\w+ | \d\w* | \w++(?=\() | [-+*/%&|^<>=!~@]+ )
    | (?P<name> \w+ )
    """,
    re.VERBOSE | re.MULTILINE,
)


def tokens_of(code: str) -> list[str]:
    """Return the keywords, operators, literals, attributes and called names, and `_` for each variable."""
    return [
        kept or string.strip("'\"") or (name if name in _KEYWORDS else "_")
        for string, kept, name in _TOKEN.findall(code)
        if string or kept or name
    ]


def shingles_of(code: str) -> list[Shingle]:
    """Return every run of three tokens. Shorter code is one shingle."""
    tokens = tokens_of(code)
    tokens += [""] * (3 - len(tokens))
    return list(zip(tokens, tokens[1:], tokens[2:], strict=False))


def hashes_of(code: str) -> set[int]:
    return {crc32("\0".join(shingle).encode(errors="replace")) & 0xFFFF for shingle in shingles_of(code)}


def sketch_of(code: str) -> Sketch:
    start = "\n".join(code.split("\n")[:_LINES_SKETCHED])
    return frozenset(sorted(hashes_of(start))[:_SKETCH_SIZE])


def resemblance(one: Sketch, other: Sketch) -> float:
    """Estimate the share of their shingles that two pieces of code have in common."""
    sample = sorted(one | other)[:_SKETCH_SIZE]
    return len((one & other).intersection(sample)) / max(1, len(sample))


def encode_sketch(sketch: Sketch) -> str:
    return b64encode(pack(f">{len(sketch)}H", *sorted(sketch))).decode()


def decode_sketch(text: str) -> Sketch:
    """Read a sketch back. One that was mangled by hand resembles nothing."""
    try:
        packed = b64decode(text)
    except ValueError:
        return frozenset()
    return frozenset(value for (value,) in iter_unpack(">H", packed[: len(packed) // 2 * 2]))
