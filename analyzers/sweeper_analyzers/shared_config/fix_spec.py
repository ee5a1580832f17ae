from msgspec import Struct

from sweeper_analyzers.style import Style


class HoistSpec(Struct, frozen=True):
    path: str
    constant: str
    callee: str
    symbols: tuple[str, ...]
    items: tuple[tuple[str, str], ...]
    """The run of items to hoist, which every site has in this order."""
    style: Style = Style()
    needs_annotation: bool = False
    """Whether a type checker would take the values for plain objects, and refuse them as arguments."""


def run_at(items: tuple[tuple[str, str], ...], run: tuple[tuple[str, str], ...]) -> int | None:
    """Where a run starts among some items."""
    return next((start for start in range(len(items)) if items[start : start + len(run)] == run), None)
