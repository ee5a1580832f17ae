from msgspec import Struct


class PassThroughSpec(Struct, frozen=True):
    path: str
    symbol: str
    removable_imports: tuple[str, ...]
    inline: bool = False
    """Its callers are to call what it calls. Otherwise it is an override, and just goes."""
