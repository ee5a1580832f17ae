"""Finding the files that spell a name, without parsing them."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

_WORD_BYTES = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
_ONLY_WORDS = bytes(byte if byte in _WORD_BYTES else ord(" ") for byte in range(256))


def split_words(content: bytes) -> list[bytes]:
    """Return the runs of ASCII letters, digits and underscores, which most encodings spell alike."""
    return content.translate(_ONLY_WORDS).split()


@cache
def search_word(name: str) -> bytes:
    """Return the word by which a name is looked up: its longest ASCII part."""
    return max(split_words(name.encode(errors="replace")), key=len, default=b"")


def with_escapes(word: bytes) -> tuple[bytes, ...]:
    r"""Return the word, and what it turns into after a `\n` in a string or a `%3A` in a URL."""
    return tuple(start + word for start in (b"", b"n", b"t", b"20", b"2E", b"2F", b"3A", b"3a", b"3D"))


class WordIndex:
    """The files that spell each word. An answer may name too many files, and never too few."""

    def __init__(self, files: Iterable[tuple[str, set[bytes]]]) -> None:
        """`files` gives each path with its words."""
        self._all: list[str] = []
        self._answers: dict[str, frozenset[str]] = {}
        paths: defaultdict[bytes, list[str]] = defaultdict(list)
        for path, words in files:
            self._all.append(path)
            for word in words:
                paths[word].append(path)
        self._paths = paths

    def files_spelling(self, name: str) -> frozenset[str]:
        if name not in self._answers:
            word = search_word(name)
            found = (path for form in with_escapes(word) for path in self._paths.get(form, ()))
            self._answers[name] = frozenset(found if word else self._all)
        return self._answers[name]
