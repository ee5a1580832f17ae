from msgspec import Struct


class Orders(Struct, frozen=True):
    path: str
    symbol: str
    spare_imports: tuple[str, ...]
    inline: bool = False
    """Its callers are to call what it calls. Otherwise it is an override, and just goes."""
