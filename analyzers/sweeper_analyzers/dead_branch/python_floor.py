"""The oldest Python that a project supports, and what that settles."""

import ast
import re
import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

from sweeper_analyzers.knowledge import Names
from sweeper_analyzers.link.modules import join
from sweeper_analyzers.link.project import Project

Version = tuple[int, int, int]
_REQUIRES = re.compile(r"""^[^#\n]*?\bpython_requires["']?\s*[=:]\s*["']?([^"'\n]*)""", re.MULTILINE)
_LOWER_BOUND = re.compile(r"\s*(?:>=?|~=?|\^|===?)?\s*(\d+)(?:\.(\d+))?(?:\.(\d+))?")
_LAST_MINOR = 100


class Floor(NamedTuple):
    version: Version
    declared_by: str

    def __str__(self) -> str:
        return ".".join(map(str, self.version if self.version[2] else self.version[:2]))


def lowest_version(specifier: str) -> Version | None:
    """Return the oldest version that a specifier such as ">=3.9, <4" allows, if it has a lower bound."""
    floors = []
    for alternative in specifier.split("||"):
        bounds = filter(None, map(_LOWER_BOUND.match, alternative.split(",")))
        versions = [(int(bound[1]), int(bound[2] or 0), int(bound[3] or 0)) for bound in bounds]
        if not versions:
            return None
        floors.append(max(versions))
    return min(floors)


def declared_floor(project: Project, distribution: str) -> Floor | None:
    """Return the floor in a distribution's build files. Where they differ, the lowest counts."""
    floors: list[Floor] = []
    for name in ("pyproject.toml", "setup.cfg", "setup.py"):
        path = join(distribution, name)
        if path in project.mentions or path in project.modules:
            text = project.text(path)
            specifiers = _in_pyproject(text) if name == "pyproject.toml" else _REQUIRES.findall(text)
            floors += (Floor(version, path) for version in map(lowest_version, specifiers) if version)
    return min(floors, default=None)


def _in_pyproject(text: str) -> list[str]:
    try:
        table = tomllib.loads(text)
        poetry = table.get("tool", {}).get("poetry", {}).get("dependencies", {})
        found = [table.get("project", {}).get("requires-python"), poetry.get("python")]
    except (tomllib.TOMLDecodeError, AttributeError):
        return []
    return [specifier for specifier in found if isinstance(specifier, str)]


def versions_to_try(floor: Version, test: ast.AST) -> list[Version]:
    """Return the floor, and a supported version on each side of every number in a test."""
    numbers = {node.value for node in ast.walk(test) if isinstance(node, ast.Constant)}
    whole = {number for number in numbers if isinstance(number, int)}
    whole |= {number >> shift & 0xFF for number in whole for shift in (8, 16)}
    near = {0, _LAST_MINOR, *floor, *(number + step for number in whole if number < 0x100 for step in (0, 1))}
    # Python 4 is only tried where a test looks out for it.
    majors = (3, 4) if 4 in whole and not {2, 3} & numbers else (3,)
    versions = ((major, minor, micro) for major in majors for minor in near for micro in near)
    return [version for version in versions if version >= floor]


@cache
def _standard_library() -> tuple[Names, dict[Version, Names]]:
    table = tomllib.loads(Path(__file__).with_name("standard_library.toml").read_text("utf-8"))
    since = {(3, int(version[2:]), 0): Names(names) for version, names in table["since"].items()}
    return Names(table["gone"]), since


@cache
def is_available(dotted: str, floor: Version) -> bool | None:
    """Whether every supported Python has a name of the standard library. False if none has, else None."""
    gone, since = _standard_library()
    if dotted in gone or dotted.partition(".")[0] in gone:
        return False
    return any(dotted in names for version, names in since.items() if version <= floor) or None
