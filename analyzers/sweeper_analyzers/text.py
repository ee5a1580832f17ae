"""Python source as text, and back to the same bytes."""

import io
import tokenize


def encoding_of(content: bytes) -> str:
    """The encoding that Python would read the file in. Raises SyntaxError if there is none."""
    return tokenize.detect_encoding(io.BytesIO(content).readline)[0]


def decode(content: bytes) -> str:
    """The source as Python reads it: no BOM, and LF line ends."""
    return content.decode(encoding_of(content)).replace("\r\n", "\n").replace("\r", "\n")


def split_lines(text: str) -> list[str]:
    """Lines with their ends. Unlike str.splitlines, a form feed does not end one."""
    return io.StringIO(text, newline="").readlines()


class Text:
    """A file's text with its own line ends, which remembers how it was encoded."""

    def __init__(self, content: bytes) -> None:
        self.encoding = encoding_of(content)
        self.text = content.decode(self.encoding)

    def encode(self, text: str) -> bytes:
        return text.encode(self.encoding)
