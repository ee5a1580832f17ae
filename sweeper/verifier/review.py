"""The two sides of one change, and what has been found about it so far."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from sweeper.verifier.classes import TooManyClasses
from sweeper.verifier.instructions import Unsupported
from sweeper.verifier.module import Unreadable
from sweeper.verifier.program import Place, Program
from sweeper.verifier.result import Doubt
from sweeper.verifier.text import MOST_PLACES, Question


@dataclass(frozen=True)
class Subject:
    """A name, or a statement, that the change touches."""

    place: Place
    name: str

    @property
    def key(self) -> str:
        return f"{self.place.module.path}:{self.name}"

    def __str__(self) -> str:
        return quoted(self.name)


def quoted(name: str) -> str:
    """Return a subject's name as a doubt spells it. A phrase, such as "its imports", stays as it is."""
    return name if name.startswith(("its ", "the ")) else f"`{name}`"


class OpenQuestion(NamedTuple):
    """A question for the files that are not Python, about the subject `name` in the file `path`."""

    path: str
    name: str
    question: Question


def add_doubt(doubts: dict[str, Doubt], doubt: Doubt) -> None:
    """Keep a doubt under a key that names its file, unless that file gave one for the same reason already."""
    key, text = f"{doubt.key} in {doubt.path}", doubt.text
    if key not in doubts and sum(known.startswith(f"{doubt.key} in ") for known in doubts) >= MOST_PLACES:
        key = f"{doubt.key} elsewhere"
        text = f"{text.removesuffix('.')}, and more files that are not listed may too."
    doubts.setdefault(key, replace(doubt, key=key, text=text))


@dataclass
class Review:
    """What the checks of one change share: both programs, the doubts, and what was checked."""

    before: Program
    after: Program
    doubts: dict[str, Doubt] = field(default_factory=dict)
    questions: list[OpenQuestion] = field(default_factory=list)
    removed: list[Subject] = field(default_factory=list)
    dropped_imports: list[Subject] = field(default_factory=list)
    reloaded: list[Subject] = field(default_factory=list)
    """The files whose imports changed."""
    compared: list[Subject] = field(default_factory=list)
    added: list[Subject] = field(default_factory=list)
    moved: list[Subject] = field(default_factory=list)
    gains: set[tuple[str, str]] = field(default_factory=set)
    """Each new member, with a class that was checked for gaining it."""
    has_rewrites: bool = False

    def has_doubts_about(self, subject: Subject) -> bool:
        return any(key.startswith(f"{subject.key}: ") for key in self.doubts)

    def doubt(self, subject: Subject, reason: str, where: Place, text: str, diff: str = "") -> None:
        """Record a doubt. `text` must name `where`."""
        key = f"{subject.key}: {reason}"
        add_doubt(
            self.doubts,
            Doubt(
                path=where.module.path,
                line=where.module.shown_line(where.line),
                text=text,
                key=key,
                diff=diff,
            ),
        )

    def ask(self, subject: Subject, question: Question) -> None:
        """Have the files that are not Python searched. Each answer is a doubt."""
        self.questions.append(OpenQuestion(subject.place.module.path, subject.name, question))

    @contextmanager
    def checking(self, subject: Subject) -> Iterator[None]:
        """Turn whatever stops a check into a doubt."""
        start = f"{subject} at {subject.place} cannot be checked, as"
        try:
            yield
        except Unreadable as error:
            self.doubt(subject, "unread file", Place.at_line(error.module, error.line), f"{start} {error}.")
        except Exception as error:
            # No answer to this doubt could make up for the checks that did not run, so it needs a person.
            self.has_rewrites = True
            self.doubt(subject, "not checked", subject.place, f"{start} {_why_stopped(error)}.")


def _why_stopped(error: Exception) -> str:
    """Return the clause that ends "... cannot be checked, as"."""
    if isinstance(error, Unsupported):
        return str(error)
    if isinstance(error, TooManyClasses):
        return f"`{error}` has too many subclasses to read"
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"there was an internal error ({type(error).__name__} in {frame.name})"
