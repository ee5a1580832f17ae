"""Phrases and weights that analyzers share."""

import re
from collections.abc import Sequence

from sweeper_analyzers.link.modules import PyModule
from sweeper_analyzers.roles import Role

_LONGEST_LIST = 90
_SIDE_FOLDER = re.compile(
    r"(^|/)(docs?|docs_src|examples?|samples?|demos?|cookbook|tutorials?|gallery|galleries|bench\w*)/"
)


def listed(names: Sequence[str], most: int = 3) -> str:
    """Join names as in "a, b and c", or "a, b and 7 more"."""
    if len(names) > 2 and sum(map(len, names[:most])) > _LONGEST_LIST:
        most = 2
    shown = list(names) if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1} more"]
    return f"{', '.join(shown[:-1])} and {shown[-1]}" if len(shown) > 1 else shown[0]


def weight_of(module: PyModule) -> float:
    """Return how much debt in a module matters. It costs less in tests and examples than in the product."""
    if module.role is Role.TEST:
        return 0.3
    return 0.2 if _SIDE_FOLDER.search(module.path) else 1.0
