"""How a stage tells the user what it is doing, without knowing where that is shown."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Progress:
    """Shows nothing. The command line passes a subclass that writes to stderr."""

    @contextmanager
    def stage(self, name: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
        """Wrap a stage, which calls the yielded function with each amount of work it finishes."""
        yield lambda amount: None

    def note(self, message: str) -> None:
        """Tell the user something that is not a result."""
