from msgspec import Struct

# The variants whose patch leaves the name in place.
UNREACHABLE = "unreachable"
REPEATED = "repeated"
OVERWRITTEN = "overwritten"


class FileOrders(Struct, frozen=True):
    """What to delete from one file."""

    path: str
    spare_imports: tuple[str, ...]
    definitions: tuple[str, ...] = ()
    imports: tuple[str, ...] = ()
    """Unlike a definition, one of these may have been removed by an earlier patch."""
    unreachable_in: str = ""
    redundant: tuple[str, ...] = ()
    """Names that lose only their repeated imports and overwritten definitions."""
