"""Python source as statements of tokens and brackets.

No parser is used, since the source may be a diff's hunk, one line of evidence or a newer Python's syntax.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_TOKEN = re.compile(
    r"""(?<!\w)(?P<prefix>[rRbBuUfFtT]{0,2})(?:"""
    r"""(?P<triple>"{3}|'{3})(?P<long>(?:\\[\s\S]|(?!(?P=triple))[^\\])*+)(?P=triple)?"""
    r"""|(?P<quote>["'])(?P<short>(?:\\[\s\S]|(?!(?P=quote))[^\\\n])*+)(?P=quote)?)"""
    r"|(?P<comment>#.*)|(?P<name>[^\W\d]\w*)|(?P<number>\d\w*)|\\\n|(?P<sign>[=!<>:+]=|\S|\n)"
)
# Brackets below this depth are read as plain signs, which bounds recursion.
_DEEPEST = 40


@dataclass(slots=True)
class Token:
    kind: str
    """string, name, number, sign or brackets."""
    text: str
    """A string's contents without its quotes, or the opening one of a pair of brackets."""
    start: int
    prefix: str = ""
    inside: list["Token"] = field(default_factory=list)

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.start + len(self.text)

    def is_any(self, *texts: str) -> bool:
        """Whether it is one of these keywords or signs."""
        return self.kind != "string" and self.text in texts


def read_statements(source: str) -> tuple[list[list[Token]], list[Token]]:
    """The statements, and every string and comment. What is left open at the end counts as closed."""
    statements: list[list[Token]] = [[]]
    texts = []
    open_brackets: list[Token] = []
    for match in _TOKEN.finditer(source):
        kind = match.lastgroup
        if kind is None:
            continue
        token = Token("string" if kind in ("long", "short") else kind, match[kind], match.start(kind))
        if token.kind in ("string", "comment"):
            token.prefix = (match["prefix"] or "").lower()
            texts.append(token)
        if token.is_any("\n", ";") and not open_brackets:
            statements.append([])
        elif token.is_any(")", "]", "}"):
            del open_brackets[-1:]
        elif kind != "comment" and not token.is_any("\n"):
            (open_brackets[-1].inside if open_brackets else statements[-1]).append(token)
            if token.is_any("(", "[", "{") and len(open_brackets) < _DEEPEST:
                token.kind = "brackets"
                open_brackets.append(token)
    return [statement for statement in statements if statement], texts


def split_at_commas(tokens: list[Token]) -> Iterator[list[Token]]:
    element: list[Token] = []
    for token in tokens:
        if not token.is_any(","):
            element.append(token)
        elif element:
            yield element
            element = []
    if element:
        yield element
