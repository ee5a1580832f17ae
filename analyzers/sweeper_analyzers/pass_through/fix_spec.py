from msgspec import Struct

from sweeper_analyzers.leftovers import Leftovers
from sweeper_analyzers.style import Style


class PassThroughSpec(Struct, frozen=True):
    path: str
    symbol: str
    leftovers: Leftovers
    inline: bool = False
    """Its callers are to call what it calls. Otherwise it is an override, and just goes."""
    style: Style = Style()
