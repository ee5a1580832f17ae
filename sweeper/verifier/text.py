"""Searching the files that are not Python, as streams, for many names in one pass."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from posixpath import dirname
from typing import BinaryIO, ClassVar, NamedTuple

from msgspec import Struct

from sweeper.verifier.checkout import Checkout
from sweeper.verifier.words import search_word, split_words, with_escapes

MOST_PLACES = 3
"""How many files are named for one reason to doubt one name. One more doubt stands for the rest."""
_CHUNK_BYTES = 1 << 20
_CONTEXT_BYTES = 300
_FEW_WORDS = 12
"""Up to this many words, searching for each is faster than splitting the text."""
_HEAD_BYTES = 64
_LFS_POINTER = b"version https://git-lfs"
_CHANGELOG = re.compile(
    r"""(?ix) (^|/) (
        (\w*changelogs?|changes|(\w+_)?history|news|releases?[-_]?notes|releases|what_?s_?new)
            ([-_][^/]*\.(md|rst|txt) | \.(md|rst|txt) | )
        | (changelogs?|changes|news(fragments)?|releases|what_?s_?new)(\.d)? /
            (?!.*templates/) .*\.(md|rst|txt)
        | (changelogs?|releases?[-_]?notes)(\.d)? / .*\.(md|rst|txt|ya?ml)
    ) $"""
)
_PROSE = re.compile(r"(?i)\.(md|rst|txt|adoc|pot?)$|(^|/)(CODEOWNERS|README|AUTHORS|LICEN[CS]E|NOTICE)[^/]*$")
_COMMENT = re.compile(r"\s*#[ :.]")
_TOKEN_START = re.compile(r"[\w./\\-]*$")
"""The folders or packages that stand before a module's own name."""
_TOKEN_END = re.compile(r"^[\w./*-]*")
_LISTS_PACKAGES = re.compile(r"packages = \[(?!.*src/)")
_PACKAGING = re.compile(r"(^|/)(pyproject\.toml|setup\.cfg|MANIFEST\.in|\.\w+ignore|[\w.]*Dockerfile[\w.]*)$")
_PYTHON_SUFFIX = re.compile(r"\.py\b")
_RUNS_OR_INCLUDES_FILE = re.compile(r"%run|include::|--8<--")
_TAKES_A_NAME = re.compile(r"[.:]\w| import ")
_BEFORE_VALUE = re.compile(r"""((^|\s)--?[A-Za-z][\w-]* +|[=:] *)["']?$""")
"""Finds the option or the key before a value, as in `--app ` and `APP=`."""
_AFTER_VALUE = re.compile(r"""$|[\s"']""")
_ANY_ONE_ENTRY = re.compile(r"/(%|\$+[{(]*\s*[\w.*@<]+\s*[})]*)(\.py\b|/|\s|$)")
"""Matches what follows a folder in `jobs/%.py` and `jobs/${name}/`."""
_PATH_OR_GLOB = re.compile(r"[\w./*-]*[/*][\w./*-]*|[\w-]+\.py")


class Mention(NamedTuple):
    path: str
    line: int
    unread: str = ""
    """Why the file cannot be read, if that is why it may hold the name."""


def is_documentation(path: str) -> bool:
    """Say whether a file is for people only, so that changing it changes no behaviour."""
    return bool(_CHANGELOG.search(path)) or path.endswith((".md", ".rst"))


def is_prose(path: str) -> bool:
    """Say whether a file holds mostly sentences, in which naming a module does not load it."""
    return bool(_PROSE.search(path) or _CHANGELOG.search(path))


class NameQuestion(Struct, frozen=True, tag=True):
    """Does anything spell this name?"""

    word: str
    counts_unread: ClassVar[bool] = True

    def is_answer(self, path: str, before: str, after: str) -> bool:
        return True


class ModuleQuestion(Struct, frozen=True, tag=True):
    """Does anything name this module so that it might take the name `taken` from it?"""

    word: str
    path: str
    dotted_names: tuple[str, ...]
    taken: str
    counts_whole_name: bool
    """Whether its dotted name counts with nothing after it. Its file name always does."""

    @property
    def counts_unread(self) -> bool:
        return self.counts_whole_name

    def is_answer(self, path: str, before: str, after: str) -> bool:
        """Say whether the word names this module. `before` and `after` are the text around it in `path`."""
        start = _TOKEN_START.findall(before[-120:].replace("\\n", " "))[0]
        if _PYTHON_SUFFIX.match(after):
            is_traceback = before.rstrip().removesuffix(start).endswith('File "')
            may_be_run = not is_prose(path) or _RUNS_OR_INCLUDES_FILE.search(before) is not None
            return self._is_our_path(f"{start}{self.word}.py") and may_be_run and not is_traceback
        if not self._is_our_dotted_name(start + self.word):
            return False
        taken = re.escape(self.taken)
        if re.match(rf"[.:]{taken}\b| import .*(\b{taken}\b|\*|\($)", after):
            return True
        # A name without a dot is also an ordinary word, so it counts only as a value by itself.
        is_value = _BEFORE_VALUE.search(before) is not None and _AFTER_VALUE.match(after) is not None
        is_whole = ("." in start or is_value) and not _TAKES_A_NAME.match(after)
        return is_whole and self.counts_whole_name and not is_prose(path)

    def _is_our_path(self, spelled: str) -> bool:
        spelled = spelled.replace("\\", "/").lstrip("./")
        return f"/{self.path}".endswith(f"/{spelled}") or spelled.endswith(f"/{self.path}")

    def _is_our_dotted_name(self, spelled: str) -> bool:
        return any(
            spelled == name or ("." in name and spelled.endswith(f".{name}")) for name in self.dotted_names
        )


class LinterQuestion(Struct, frozen=True, tag=True):
    """Does a linter's configuration allow unused imports in this file?"""

    path: str
    word: ClassVar[str] = "F401"
    counts_unread: ClassVar[bool] = False

    def is_answer(self, path: str, before: str, after: str) -> bool:
        patterns = [token.removeprefix("./") for token in _PATH_OR_GLOB.findall(before)]
        globs = (glob for pattern in patterns for glob in (pattern, f"*/{pattern}", f"{pattern}/*"))
        return any(fnmatchcase(self.path, glob) for glob in globs)


class DottedQuestion(Struct, frozen=True, tag=True):
    """Does anything but prose name this class or module by its dotted path, as a setting does?"""

    owner: str
    word: str
    counts_unread: ClassVar[bool] = False

    def is_answer(self, path: str, before: str, after: str) -> bool:
        return before.endswith((f"{self.owner}.", f"{self.owner}:")) and not is_prose(path)


class PatternQuestion(Struct, frozen=True, tag=True):
    """Does a line name this file beside a part of a name, as a command that searches its text does?"""

    word: str
    file_name: str
    counts_unread: ClassVar[bool] = False

    def is_answer(self, path: str, before: str, after: str) -> bool:
        return self.file_name in f"{before} {after}" and not is_prose(path)


class ShippingQuestion(Struct, frozen=True, tag=True):
    """Does a path or a glob with this word pick one of two files, and not the other?"""

    word: str
    importer: str
    source: str
    counts_unread: ClassVar[bool] = False

    def is_answer(self, path: str, before: str, after: str) -> bool:
        if self.word in self.importer.split("/")[:-1] and _takes_one_by_one(before, after):
            return not is_prose(path)
        token = _TOKEN_START.findall(before[-120:])[0] + self.word + _TOKEN_END.findall(after)[0]
        if is_prose(path) or (
            _TAKES_A_NAME.match(after) and not _PYTHON_SUFFIX.match(after) and "*" not in token
        ):
            return False
        is_packaging = _PACKAGING.search(path) is not None and not before.startswith("name = ")
        glob = token.lstrip("./").removesuffix(".py").replace(".", "/").rstrip("/")
        if is_packaging and _LISTS_PACKAGES.match(before) and "*" not in glob:
            # Such a list names each subpackage by itself.
            needed = dirname(self.source).rpartition("/")[2]
            return re.search(rf"\b{re.escape(needed)}\b", before + self.word + after) is None
        picked = [
            any(fnmatchcase(f"/{file.removesuffix('.py')}", form) for form in (f"*/{glob}", f"*/{glob}/*"))
            for file in (self.importer, self.source)
        ]
        return picked[0] != picked[1] and (is_packaging or (picked[0] and token.endswith(".py")))


def _takes_one_by_one(before: str, after: str) -> bool:
    """Say whether a rule or a loop takes each entry by itself from the folder between these texts."""
    return bool(
        _ANY_ONE_ENTRY.match(after) or (after.startswith("/*") and re.search(r"\bfor \w+ in ", before))
    )


Question = (
    NameQuestion | ModuleQuestion | LinterQuestion | DottedQuestion | PatternQuestion | ShippingQuestion
)


class TextSearch:
    """Answers questions about the files of a checkout that are not Python, and keeps the answers."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._unread = dict(checkout.unread)
        self._answers: dict[Question, list[Mention]] = {}

    def answers(self, question: Question) -> list[Mention]:
        """Return one mention for each of the first files that have one, or that cannot be read and may."""
        self.prepare([question])
        unread = sorted(self._unread.items()) if question.counts_unread else []
        return self._answers[question] + [
            Mention(path, 1, reason) for path, reason in unread[: MOST_PLACES + 1]
        ]

    def prepare(self, questions: Iterable[Question]) -> None:
        """Answer all the new questions among these, in one pass over the files."""
        waiting: defaultdict[bytes, list[Question]] = defaultdict(list)
        for question in questions:
            if question not in self._answers:
                self._answers[question] = []
                waiting[search_word(question.word)].append(question)
        if not waiting:
            return
        forms = {form: word for word in waiting for form in with_escapes(word)}
        for path, opener in self._checkout.others.items():
            if not _CHANGELOG.search(path):
                try:
                    with opener() as stream:
                        self._search(path, stream, waiting, forms)
                except OSError as error:
                    self._unread[path] = f"cannot be opened ({error.strerror})"

    def _search(
        self, path: str, stream: BinaryIO, waiting: dict[bytes, list[Question]], forms: dict[bytes, bytes]
    ) -> None:
        """Stream one file, and record its first mention for each question that is still waiting."""
        for first_line, chunk in _chunks(stream):
            if first_line == 1 and chunk.startswith(_LFS_POINTER):
                self._unread[path] = "is a Git LFS pointer whose content was not fetched"
            if first_line == 1 and any(mark in chunk[:_HEAD_BYTES] for mark in self._checkout.own_marks):
                return
            # Without its NUL bytes, ASCII in UTF-16 and UTF-32 reads as it does in UTF-8.
            for text in (chunk, chunk.replace(b"\0", b"")) if b"\0" in chunk else (chunk,):
                if len(waiting) <= _FEW_WORDS:
                    present = {word for word in waiting if word in text}
                else:
                    present = {forms[form] for form in forms.keys() & split_words(text)}
                for word in present:
                    self._read_mentions(path, first_line, text, word, waiting[word])

    def _read_mentions(
        self, path: str, first_line: int, text: bytes, word: bytes, waiting: list[Question]
    ) -> None:
        """Record a file's first answer to each question, and stop asking those that have answers enough."""
        questions = [
            question for question in waiting if all(known.path != path for known in self._answers[question])
        ]
        # The whole word, which may follow the `\n` or `\t` of a string.
        for found in re.finditer(rb"%s(?:(?<!\w%s)|(?<=\\[nt]%s)|(?<=%%\w\w%s))(?!\w)" % ((word,) * 4), text):
            if not questions:
                return
            before, after = _line_around(text, *found.span())
            if _COMMENT.match(before):
                continue
            for question in [question for question in questions if question.is_answer(path, before, after)]:
                line = first_line + text.count(b"\n", 0, found.start())
                self._answers[question].append(Mention(path, line))
                questions.remove(question)
                if len(self._answers[question]) > MOST_PLACES:
                    waiting.remove(question)


def _line_around(text: bytes, start: int, end: int) -> tuple[str, str]:
    """Return what stands before and after a word on its line."""
    before = text[max(0, start - _CONTEXT_BYTES) : start].rpartition(b"\n")[2]
    after = text[end : end + _CONTEXT_BYTES].partition(b"\n")[0]
    return before.decode("latin-1"), after.decode("latin-1").rstrip()


def _chunks(stream: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Yield overlapping pieces of a file, each with the number of its first line."""
    line, overlap = 1, b""
    while block := stream.read(_CHUNK_BYTES):
        chunk = overlap + block
        yield line, chunk
        overlap = chunk[-4 * _CONTEXT_BYTES :]
        line += chunk.count(b"\n", 0, len(chunk) - len(overlap))
