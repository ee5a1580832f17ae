"""The two sides of one change, and what has been found about it so far."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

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
        return f"`{self.name}`"


@dataclass
class Review:
    before: Program
    after: Program
    doubts: dict[str, Doubt] = field(default_factory=dict)
    questions: list[tuple[Subject, Question]] = field(default_factory=list)
    """What remains to be looked up in the files that are not Python. Each answer is a doubt."""
    removed: list[Subject] = field(default_factory=list)
    dropped_imports: list[Subject] = field(default_factory=list)
    compared: list[Subject] = field(default_factory=list)
    added: list[Subject] = field(default_factory=list)
    moved: list[Subject] = field(default_factory=list)
    gains: set[tuple[str, str]] = field(default_factory=set)
    """Each new member, with a class that was checked for gaining it."""
    has_rewrites: bool = False

    def has_doubts_about(self, subject: Subject) -> bool:
        return any(key.startswith(f"{subject.key}: ") for key in self.doubts)

    def doubt(self, subject: Subject, reason: str, where: Place, text: str, diff: str = "") -> None:
        """Record a doubt, unless that file has given the subject one for this reason. `text` must name `where`."""
        self.doubt_at(subject, reason, where.module.path, where.line, text, diff)

    def doubt_at(
        self, subject: Subject, reason: str, path: str, line: int, text: str, diff: str = ""
    ) -> None:
        start = f"{subject.key}: {reason}"
        key = f"{start} in {path}"
        if (
            key not in self.doubts
            and sum(known.startswith(f"{start} in ") for known in self.doubts) >= MOST_PLACES
        ):
            key = f"{start} elsewhere"
            text = f"{text.removesuffix('.')}, and so may further files, which are not listed."
        self.doubts.setdefault(key, Doubt(path=path, line=line, text=text, key=key, diff=diff))

    @contextmanager
    def checking(self, subject: Subject) -> Iterator[None]:
        """Turn whatever stops a check into a doubt."""
        start = f"{subject} at {subject.place} cannot be checked, as"
        try:
            yield
        except Unreadable as error:
            self.doubt_at(subject, "unread file", error.path, error.line, f"{start} {error}.")
        except Unsupported as error:
            self.doubt(subject, "not checked", subject.place, f"{start} {error}.")
        except TooManyClasses as error:
            self.doubt(
                subject, "not checked", subject.place, f"{start} `{error}` has too many subclasses to read."
            )
        except RecursionError:
            self.doubt(subject, "not checked", subject.place, f"{start} it is nested too deeply.")
