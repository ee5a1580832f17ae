"""Writing to the terminal: results on stdout, progress and notes on stderr."""

import re
import shlex
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from sweeper.progress import Progress

if TYPE_CHECKING:
    import rich.console
    import rich.progress

# Control codes but tab and line feed, marks that reorder text, and the undecodable bytes of a file name.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SECONDS_BETWEEN_LINES = 10


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def printable_csv(text: str) -> str:
    """Return CSV with printable cells. Through a pipe or a file, it may still end up on a terminal."""
    return "\r\n".join(map(printable, text.split("\r\n")))


def console(*, stderr: bool = False) -> "rich.console.Console":
    """Return a rich console, on stdout unless told. It honours NO_COLOR, and reads no markup in text."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def tell(message: str) -> None:
    """Write one line to stderr."""
    print(printable(re.sub(r"\s*\n\s*", " ", message.strip())), file=sys.stderr)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def program() -> str:
    """Return our name, or our path where the name would not find us, as under scripts/sweeper."""
    started, on_path = Path(sys.argv[0]).resolve(), shutil.which("sweeper")
    if started.name != "sweeper" or (on_path and Path(on_path).resolve() == started):
        return "sweeper"
    return shlex.quote(str(started))


class TerminalProgress(Progress):
    """Bars on a terminal, and plain lines in a log."""

    def __init__(self) -> None:
        self._bars: rich.progress.Progress | None = None

    @contextmanager
    def stage(self, name: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
        shown = self._bar if sys.stderr.isatty() else self._lines
        with shown(name, total) as advance:
            yield advance

    def note(self, message: str) -> None:
        tell(f"note: {message}")

    @contextmanager
    def _lines(self, name: str, total: int | None) -> Iterator[Callable[[int], None]]:
        """Show a stage's progress as occasional plain lines. Yields the function that advances it."""
        started = last_line = time.monotonic()
        done = 0

        def advance(amount: int) -> None:
            nonlocal done, last_line
            done += amount
            if total and time.monotonic() - last_line >= _SECONDS_BETWEEN_LINES:
                last_line = time.monotonic()
                tell(f"{name}: {done / total:.0%}")

        yield advance
        tell(f"{name}: done in {time.monotonic() - started:.1f} s")

    @contextmanager
    def _bar(self, name: str, total: int | None) -> Iterator[Callable[[int], None]]:
        """Show a stage's progress as a live bar. Yields the function that advances it."""
        from rich import progress

        # Stages may nest, and share one display.
        bars = self._bars = self._bars or progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            console=console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        task = bars.add_task(printable(name), total=total)
        bars.start()
        try:
            yield lambda amount: bars.advance(task, amount)
        finally:
            bars.remove_task(task)
            if not bars.tasks:
                bars.stop()
                self._bars = None
