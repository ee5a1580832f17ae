"""Who owns a file, by CODEOWNERS."""

import codecs
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from pathspec import GitIgnoreSpec

from sweeper.repo.listing import read_regular

_PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")
_RULE = re.compile(r"((?:\\.|[^\s\\])+)([^#]*)")
_SECTION = re.compile(r"\^?\[[^\]]+\](?:\[\d+\])?(\s[^#]*|$)")


def read_owners(root: Path) -> Callable[[str], tuple[str, ...]]:
    """A lookup from path to owners. The last matching line wins."""
    rules: list[tuple[GitIgnoreSpec, tuple[str, ...]]] = []
    default: tuple[str, ...] = ()
    for line in map(str.strip, _read(root).splitlines()):
        if section := _SECTION.match(line):
            default = tuple(section[1].split())
        elif not line.startswith(("#", "!")) and (rule := _RULE.match(line)):
            pattern = rule[1]
            # Unlike in .gitignore, `docs/*` does not reach into subfolders.
            lines = [pattern, f"!{pattern}/**"] if pattern.endswith("/*") else [pattern]
            # The forges also pass over a line that they cannot read.
            with suppress(ValueError, re.error):
                rules.append((GitIgnoreSpec.from_lines(lines), tuple(rule[2].split()) or default))

    @cache
    def owners_of(path: str) -> tuple[str, ...]:
        return next((owners for spec, owners in reversed(rules) if spec.match_file(path)), ())

    return owners_of


def _read(root: Path) -> str:
    for place in _PLACES:
        with suppress(OSError):
            if (content := read_regular(f"{root}/{place}")) is not None:
                is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
                return content.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")
    return ""
