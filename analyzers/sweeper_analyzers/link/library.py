"""Base classes outside the repository, read from their source where it can be found."""

import builtins
from collections.abc import Callable
from functools import cache

from msgspec import Struct

from sweeper_analyzers.facts import DefKind, FileFacts, import_root

_LONGEST_CHAIN = 30


class LibraryModule(Struct, frozen=True):
    facts: FileFacts
    is_package: bool


class Hooks(Struct):
    """The member names that a base class defines or may call."""

    names: set[str] = set()
    patterns: set[str] = set()
    has_metaclass: bool = False
    is_complete: bool = True
    """False where part of the lineage could not be read, so that any member may be a hook."""


class Library:
    def __init__(self, read: Callable[[str], LibraryModule | None]) -> None:
        self._read = cache(read)
        self.hooks = cache(self._hooks)

    def _hooks(self, class_name: str) -> Hooks:
        hooks = Hooks()
        self._gather(class_name, hooks, set())
        return hooks

    def _gather(self, dotted: str, hooks: Hooks, seen: set[str]) -> None:
        """Add to hooks the names that a library class or its bases may call on a subclass."""
        if dotted in seen:
            return
        seen.add(dotted)
        module_name, _, name = dotted.rpartition(".")
        if module_name == "builtins" and isinstance(builtin := getattr(builtins, name, None), type):
            hooks.names.update(dir(builtin))
            return
        is_readable = len(seen) < _LONGEST_CHAIN and all(map(str.isidentifier, dotted.split(".")))
        module = self._read(module_name) if is_readable and module_name else None
        if module is None or not self._gather_from(module_name, module, name, hooks, seen):
            hooks.is_complete = False

    def _gather_from(
        self, module_name: str, module: LibraryModule, name: str, hooks: Hooks, seen: set[str]
    ) -> bool:
        """Add the hooks of a class in this library module, and return whether it could be followed."""
        facts = module.facts
        found = [facts.definitions[index] for index in facts.find(name)]
        for star in [] if found else facts.find("*"):
            source = _absolute(module_name, module, facts.definitions[star].target).removesuffix(".*")
            if (other := self._read(source)) and other.facts.find(name):
                self._gather(f"{source}.{name}", hooks, seen)
                return True
        for definition in found:
            if definition.kind is DefKind.IMPORT:
                self._gather(_absolute(module_name, module, definition.target), hooks, seen)
            elif definition.kind is DefKind.CLASS:
                # A hook may be called from anywhere in the base's module, not only from the class.
                for member in facts.definitions:
                    hooks.names.update((member.name,), member.attributes, member.own_attributes, member.words)
                hooks.patterns.update(lookup.pattern for lookup in facts.lookups if lookup.pattern != "*")
                hooks.has_metaclass |= definition.target.rpartition(".")[2] not in ("", "ABCMeta")
                for base in definition.bases:
                    self._gather(_fully_qualified_name(module_name, module, base), hooks, seen)
            else:
                return False
        return bool(found)


def _fully_qualified_name(module_name: str, module: LibraryModule, dotted: str) -> str:
    first, dot, rest = dotted.partition(".")
    for index in module.facts.find(first):
        definition = module.facts.definitions[index]
        if definition.kind is DefKind.IMPORT:
            return _absolute(module_name, module, import_root(definition)) + dot + rest
        return f"{module_name}.{dotted}"
    return f"builtins.{dotted}"


def _absolute(module_name: str, module: LibraryModule, path: str) -> str:
    relative = path.lstrip(".")
    levels = len(path) - len(relative)
    if not levels:
        return path
    package = module_name.split(".")
    return ".".join([*package[: len(package) - levels + module.is_package], relative])
