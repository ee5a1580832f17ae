"""The words that names are made of."""

import re
from collections.abc import Sequence
from itertools import dropwhile, takewhile

_WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+")
VERBS = frozenset(
    "add adjust append apply assign bind build calculate call cancel check clean clear close collect"
    " combine compare compute configure construct convert copy count create decode delete destroy"
    " determine draw dump emit encode ensure eval evaluate expand extract fetch fill filter find finish"
    " fix flatten flush format generate get handle has init initialize insert is join load log look make"
    " manage map mark match merge move normalize open parse pick pop populate prepare print process push"
    " raise read record redraw refresh register remove render replace report reset resolve restore"
    " retrieve run save scan select send set setup show skip sort split start stop store strip transform"
    " translate update validate verify visit write".split()
)
LINKS = frozenset("and or of to for in on at from with into up out is are be it not".split())
_VAGUE = frozenset(
    "self cls tmp temp res result results ret retval rv out val var obj new old arg args kwargs idx ind"
    " foo other flag".split()
)


def words_of(name: str) -> list[str]:
    """Split a name into words: ["http", "error"] for HTTPError, http_error or _httpError."""
    return [word.lower() for word in _WORD.findall(name)]


def shared_start(sequences: Sequence[Sequence[str]]) -> list[str]:
    columns = takewhile(lambda column: len(set(column)) == 1, zip(*sequences, strict=False))
    return [column[0] for column in columns]


def shared_class_name(names: Sequence[str]) -> str:
    """The words that some class names start and end with: "TreeView" for TextTreeView and SvgTreeView."""
    words = [_WORD.findall(name.rstrip("0123456789")) for name in names]
    head = shared_start(words)
    tail = shared_start([word[len(head) :][::-1] for word in words])[::-1]
    return "".join([*head, *tail])


def shared_words(names: Sequence[str]) -> list[str]:
    """The words of the first name that all of them have, and no more often."""
    first, *others = map(words_of, names)
    return [
        word
        for place, word in enumerate(first)
        if all(first[:place].count(word) < other.count(word) for other in others)
    ]


def is_descriptive(name: str) -> bool:
    has_word = any(len(word.rstrip("0123456789")) > 2 for word in words_of(name))
    return has_word and name.strip("_").lower() not in _VAGUE


def trimmed(words: Sequence[str]) -> list[str]:
    """Return the words without the prepositions and conjunctions that they end in."""
    return list(dropwhile(LINKS.__contains__, reversed(words)))[::-1]
