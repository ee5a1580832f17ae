"""What is known of Python and its libraries, read from frameworks.toml and reflection.toml."""

import re
import tomllib
from enum import StrEnum, auto
from fnmatch import translate
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import msgspec

from sweeper_analyzers.roles import Role


class Names:
    """A list of names with wildcards."""

    def __init__(self, text: str = "") -> None:
        words = text.split()
        self._plain = frozenset(words)
        wild = [translate(word) for word in words if "*" in word or "[" in word]
        self._wild = re.compile("|".join(wild)) if wild else None

    def __contains__(self, name: str) -> bool:
        return name in self._plain or bool(self._wild and self._wild.match(name))

    def covers(self, path: str) -> bool:
        return path.rpartition("/")[2] in self or f"/{path}" in self


class Convention(msgspec.Struct, forbid_unknown_fields=True):
    framework: str
    needs: str = ""
    tests: bool = False
    files: Names | None = None
    whole_namespace: bool = False
    unless_imported: bool = False
    unless_packaged: bool = False
    names: Names = Names()
    members: Names = Names()
    imports: Names = Names()
    standard_imports: bool = True

    def applies_to(self, path: str, role: Role) -> bool:
        in_role = not self.tests or role is Role.TEST
        return in_role and (self.files is None or self.files.covers(path))


class Knowledge(msgspec.Struct, forbid_unknown_fields=True):
    harmless_decorators: Names
    marking_decorators: Names
    fixture_decorators: Names
    plugin_fixtures: Names
    serving_decorators: Names
    caching_decorators: Names
    harmless_calls: Names
    harmless_methods: Names
    compiling_decorators: Names
    environment: Names
    probed_methods: Names
    needs_literals: Names
    needs_keywords: Names
    class_factories: Names
    rebound_by_others: Names
    empty_bases: Names
    plain_bases: Names
    declarative_bases: Names
    undiscovered_bases: Names
    routed_bases: Names
    test_case_bases: Names
    settings_bases: Names
    record_decorators: Names
    discovering_bases: Names
    interface_bases: Names
    harmless_libraries: Names
    optional_modules: Names
    side_effect_imports: Names
    entry_points: Names
    facades: Names
    base_hooks: dict[Names, Names]
    conventions: list[Convention]

    def hooks_of(self, base: str) -> Names | None:
        """Return the methods that a library's class may call on a subclass, if they are listed."""
        return next((hooks for bases, hooks in self.base_hooks.items() if base in bases), None)


class Aspect(StrEnum):
    """What a name in reflection.toml lets a program observe. That file explains each."""

    STACK = auto()
    WARNING = auto()
    CALL_SITE = auto()
    LOGGING = auto()
    TRACEBACK = auto()
    LOCALS = auto()
    MAYBE_LOCALS = auto()
    CALLER_LOCALS = auto()
    SOURCE = auto()
    SIGNATURE = auto()
    OWN_MEMBERS = auto()
    ATTRIBUTE_DICT = auto()
    ALL_MEMBERS = auto()
    SERIALISATION = auto()
    SETS_MEMBERS = auto()
    ANCESTRY = auto()
    SUBCLASSES = auto()
    SUBCLASS_TEST = auto()
    FUNCTION_TEST = auto()


@cache
def _read(file_name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(file_name).read_text(encoding="utf-8"))


@cache
def knowledge() -> Knowledge:
    return msgspec.convert(_read("frameworks.toml"), Knowledge, dec_hook=lambda _, text: Names(text))


@cache
def _reflection() -> tuple[dict[Aspect, Names], Names]:
    """Return the names of each aspect, and the last parts of them all."""
    table = _read("reflection.toml")
    last_parts = {name.rpartition(".")[2] for names in table.values() for name in names.split()} - {"*"}
    return {Aspect(aspect): Names(names) for aspect, names in table.items()}, Names(" ".join(last_parts))


@cache
def aspects_of(name: str) -> frozenset[Aspect]:
    """Return what a resolved name observes. It is spelled as in reflection.toml."""
    as_attribute = name if name.startswith("=") else "." + name.rpartition(".")[2]
    table = _reflection()[0]
    return frozenset(aspect for aspect in table if name in table[aspect] or as_attribute in table[aspect])


@lru_cache(maxsize=1 << 16)
def may_reflect(name: str) -> bool:
    """Whether the last part of a name is that of one in reflection.toml, or its library is listed whole."""
    return any(part in _reflection()[1] for part in {name.rpartition(".")[2], name.partition(".")[0]})
