"""A file that codemods edit. Whatever an edit does not name keeps its exact bytes."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache
from itertools import accumulate

import libcst as cst
from libcst.metadata import CodeRange, PositionProvider
from msgspec import Struct, msgpack

from sweeper_analyzers.candidates import Declined
from sweeper_analyzers.facts import FileFacts, Unparsed
from sweeper_analyzers.scan import scan
from sweeper_analyzers.scan.layout import LineLayout, read_layout
from sweeper_analyzers.scan.pieces import parse_in_pieces
from sweeper_analyzers.scan.rescan import Rescan, rescan
from sweeper_analyzers.scan.statements import Walk
from sweeper_analyzers.text import Text, decode, split_lines

_read_facts = msgpack.Decoder(FileFacts).decode
# Many proposals have a site in the same long function.
_walk = lru_cache(maxsize=32)(Walk)


class TextEdit(Struct, frozen=True, order=True):
    """Replaces text[start:end]. Each LF in the replacement becomes the file's own line end."""

    start: int
    end: int
    replacement: str = ""


class Source:
    def __init__(self, path: str, content: bytes, *, exists: bool = True) -> None:
        self.path = path
        self.content = content
        self.exists = exists
        """False for a file that is yet to be created, or was deleted. It then reads as empty."""

    def deleted(self) -> "Source":
        return Source(self.path, b"", exists=False)

    @cached_property
    def text(self) -> Text:
        return Text(self.content)

    def with_content(self, content: bytes) -> "Source":
        return Source(self.path, content)

    @cached_property
    def scanned(self) -> Rescan:
        return Rescan(scan(self.content, parse_in_pieces), self.content)

    @property
    def facts(self) -> FileFacts:
        if isinstance(facts := self.scanned.facts, Unparsed):
            raise Declined(f"{self.path} would not parse: {facts.reason}")
        return facts

    @cached_property
    def raw_lines(self) -> list[str]:
        return split_lines(self.text.text)

    @cached_property
    def lines(self) -> list[str]:
        """The lines without their ends. Line 1 is lines[0]."""
        return [line.rstrip("\r\n") for line in self.raw_lines]

    @cached_property
    def layout(self) -> LineLayout:
        return read_layout(decode(self.content))

    @cached_property
    def _offsets(self) -> list[int]:
        return [0, *accumulate(map(len, self.raw_lines))]

    def offset(self, line: int, column: int = 0) -> int:
        """The line after the last one starts at the end of the text."""
        return self._offsets[line - 1] + column

    def spells(self, name: str) -> bool:
        """Whether the text has a name anywhere, other than as an attribute."""
        return name in self.text.text and bool(re.search(rf"(?<![\w.]){name}\b", self.text.text))

    def indent(self, line: int) -> str:
        text = self.lines[line - 1]
        return text[: len(text) - len(text.lstrip(" \t"))]

    def replace_lines(self, first: int, last: int, lines: Iterable[str] = ()) -> TextEdit:
        """Return an edit that replaces whole lines. With last = first - 1 it inserts above the first."""
        return TextEdit(self.offset(first), self.offset(last + 1), "".join(f"{line}\n" for line in lines))

    def edited(self, edits: Iterable[TextEdit]) -> "Source":
        """Return a copy with the edits applied, in the file's own encoding and line ends."""
        text = self.text.text
        if self.text.encode(text) != self.content:
            raise Declined(f"{self.path} does not keep its bytes when written in its own encoding")
        pieces: list[str] = []
        position = 0
        for edit in sorted(edits):
            if edit.start < position:
                raise Declined(f"two edits of {self.path} overlap")
            pieces += (text[position : edit.start], edit.replacement.replace("\n", self._line_end))
            position = edit.end
        try:
            return self.with_content(self.text.encode("".join(pieces) + text[position:]))
        except UnicodeEncodeError as error:
            raise Declined(f"the new code cannot be written in the encoding of {self.path}") from error

    @cached_property
    def _line_end(self) -> str:
        return self.raw_lines[0][len(self.lines[0]) :] or "\n" if self.lines else "\n"


class Original(Source):
    """A file as the sweep scanned it. Of its versions, only what differs from it is scanned."""

    def __init__(self, path: str, content: bytes, encoded_facts: bytes) -> None:
        super().__init__(path, content)
        self.encoded_facts = encoded_facts

    def with_content(self, content: bytes) -> Source:
        return self if content == self.content else _Version(self, content)

    @cached_property
    def scanned(self) -> Rescan:
        return Rescan(_read_facts(self.encoded_facts), self.content)


class _Version(Source):
    def __init__(self, original: Original, content: bytes) -> None:
        super().__init__(original.path, content)
        self._original = original

    def with_content(self, content: bytes) -> Source:
        return self._original.with_content(content)

    @cached_property
    def scanned(self) -> Rescan:
        return _rescan_once(self._original.content, self._original.encoded_facts, self.content)


# A codemod, its diff check and the checks of whole branches all look at the same result.
@lru_cache(maxsize=256)
def _rescan_once(before: bytes, encoded_facts: bytes, after: bytes) -> Rescan:
    return rescan(before, _read_facts(encoded_facts), after)


class Excerpt:
    """Whole statements of a file, parsed alone, since positions for a whole file cost three more parses."""

    def __init__(self, source: Source, first: int, last: int) -> None:
        self.source = source
        is_indented = bool(source.indent(first))
        opener = ["if 1:"] if is_indented else []
        self._shift = first - 1 - len(opener)
        try:
            self.walk = _walk("\n".join([*opener, *source.lines[first - 1 : last], ""]))
        except (cst.ParserSyntaxError, SyntaxError) as error:
            raise Declined(f"line {first} of {source.path} is not a statement by itself") from error
        self.statements = self.walk.body[0].suites[0] if is_indented else self.walk.body

    def line(self, excerpt_line: int) -> int:
        """The file's number for a line that the walk reports."""
        return excerpt_line + self._shift

    @cached_property
    def _positions(self) -> Mapping[cst.CSTNode, CodeRange]:
        return cst.MetadataWrapper(self.walk.tree, unsafe_skip_copy=True).resolve(PositionProvider)

    def replace(self, node: cst.CSTNode, replacement: str) -> TextEdit:
        """An edit of the file that replaces a node. Brackets around an expression stay."""
        start, end = self._positions[node].start, self._positions[node].end
        offset = self.source.offset
        first, last = offset(self.line(start.line), start.column), offset(self.line(end.line), end.column)
        return TextEdit(first, last, replacement)

    def first_line_of(self, node: cst.CSTNode) -> int:
        return self.line(self._positions[node].start.line)

    def code(self, node: cst.CSTNode) -> str:
        return self.walk.tree.code_for_node(node)
