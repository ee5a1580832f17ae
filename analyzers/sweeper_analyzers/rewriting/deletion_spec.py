from msgspec import Struct

# The variants whose patch removes no name.
UNREACHABLE = "unreachable"
WRITE_ONLY = "write-only"
UNREAD = "unread-local"
REPEATED = "repeated"
OVERWRITTEN = "overwritten"


class DeletionSpec(Struct, frozen=True):
    """What to delete from one file."""

    path: str
    removable_imports: tuple[str, ...]
    definitions: tuple[str, ...] = ()
    imports: tuple[str, ...] = ()
    """Unlike a definition, one of these may have been removed by an earlier patch."""
    unreachable_in: str = ""
    write_only: str = ""
    """An attribute, after the symbol of its class."""
    unread: tuple[str, ...] = ()
    """Local variables, each after the symbol of its function, that lose their unread literals."""
    redundant: tuple[str, ...] = ()
    """Names that lose only their repeated imports and overwritten definitions."""
