"""Names with * for their unknown parts."""

from collections import defaultdict
from collections.abc import Iterable
from fnmatch import fnmatchcase


class Patterns:
    """Indexed by their first or last two letters, so that a name is tried against few of them."""

    def __init__(self, patterns: Iterable[str] = ()) -> None:
        self._by_affix: defaultdict[str, set[str]] = defaultdict(set)
        for pattern in patterns:
            self.add(pattern)

    def add(self, pattern: str) -> None:
        if "*" not in pattern[:2]:
            self._by_affix[f"{pattern[:2]}*"].add(pattern)
        else:
            self._by_affix["*" if "*" in pattern[-2:] else f"*{pattern[-2:]}"].add(pattern)

    def match(self, name: str) -> bool:
        for affix in (f"{name[:2]}*", f"*{name[-2:]}", "*"):
            for pattern in self._by_affix.get(affix, ()):
                if pattern == name or ("*" in pattern and fnmatchcase(name, pattern)):
                    return True
        return False
