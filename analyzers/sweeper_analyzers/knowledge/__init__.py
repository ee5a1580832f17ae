"""Reads frameworks.toml."""

import re
import tomllib
from fnmatch import translate
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from sweeper_analyzers.link.modules import Module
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

    def covers(self, module: Module) -> bool:
        return module.file_name in self or f"/{module.path}" in self


class Convention(msgspec.Struct, forbid_unknown_fields=True):
    framework: str
    """For the reader of frameworks.toml."""
    needs: str = ""
    tests: bool = False
    files: Names | None = None
    names: Names = Names()
    members: Names = Names()
    imports: Names = Names()

    def applies_to(self, module: Module) -> bool:
        in_role = not self.tests or module.role is Role.TEST
        return in_role and (self.files is None or self.files.covers(module))


class Knowledge(msgspec.Struct, forbid_unknown_fields=True):
    harmless_decorators: Names
    caching_decorators: Names
    harmless_calls: Names
    harmless_methods: Names
    plain_bases: Names
    declarative_bases: Names
    undiscovered_bases: Names
    discovering_bases: Names
    interface_bases: Names
    harmless_libraries: Names
    optional_modules: Names
    acting_imports: Names
    entry_points: Names
    facades: Names
    conventions: list[Convention]


@cache
def knowledge() -> Knowledge:
    def names(kind: type, text: Any) -> Names:
        return Names(text)

    data = tomllib.loads(Path(__file__).with_name("frameworks.toml").read_text(encoding="utf-8"))
    return msgspec.convert(data, Knowledge, dec_hook=names)
