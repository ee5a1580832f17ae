"""Resolves dotted names across files, through re-exports and star imports."""

from collections.abc import Iterator, Mapping
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from sweeper_analyzers.facts import BUILTINS, MODULE_INDEX, Definition, DefKind, Flags, import_root
from sweeper_analyzers.link.modules import PyModule, Tree, join

T = TypeVar("T")
_LONGEST_ALIAS_CHAIN = 8


class Target(Struct, frozen=True, gc=False):
    """Everything that a dotted name can mean."""

    through: tuple[int, ...] = ()
    """Each definition and import that the name passes or ends at."""
    stems: tuple[str, ...] = ()
    """The modules that it ends at."""
    definitions: tuple[int, ...] = ()
    """The functions, classes and variables that it ends at or takes attributes from."""
    attributes: tuple[str, ...] = ()
    """What is left over for run time: the attributes of a definition or of something outside."""
    outside: tuple[str, ...] = ()
    """Its full names where it leaves the repository, or cannot be followed."""
    implicit_stems: tuple[str, ...] = ()
    """Submodules on the way that their package does not bind, so that someone else must load them."""


NOTHING = Target()


class Resolver:
    def __init__(
        self,
        tree: Tree,
        by_stem: dict[str, list[PyModule]],
        definitions: Mapping[int, Definition],
        module_of: Mapping[int, PyModule],
    ) -> None:
        self._tree = tree
        self._by_stem = by_stem
        self._definitions = definitions
        self._module_of = module_of
        self._paths: dict[tuple[tuple[str, ...], str], Target] = {}
        self._members: dict[tuple[str, str], Target] = {}
        self._starred: dict[PyModule, dict[str, list[int]]] = {}
        self._following: list[int] = []
        self._in_cycle: dict[int, Target] = {}
        self._cut_short = 0

    def path(self, module: PyModule, path: str) -> Target:
        """Follow an absolute or relative import path, as written in a module."""
        stems, parts, is_sure = self._tree.start_of(module.folder, path)
        if not stems:
            return Target(attributes=tuple(parts), outside=(path,))
        key = (stems, path)
        if (target := self._paths.get(key)) is None:
            cuts = self._cut_short
            target = self._follow(Target(stems=stems), parts, path, is_sure)
            if cuts == self._cut_short or not self._following:
                self._paths[key] = target
        return target

    def name(self, module: PyModule, dotted: str, scope: int = MODULE_INDEX) -> Target:
        """Follow a dotted name as code in one of a module's functions or classes would read it."""
        first, *parts = dotted.split(".")
        bindings = self.bindings(module, first, scope)
        if not bindings:
            # Any other name is a parameter, a local variable, or comes with a library's star import.
            return Target(outside=(f"builtins.{dotted}" if first in BUILTINS else "?",))
        return self._follow(self._target_of_bindings(bindings), parts, dotted, is_sure=True)

    def bindings(self, module: PyModule, name: str, scope: int = MODULE_INDEX) -> list[int]:
        """Return the ids of the definitions of a name, from the nearest scope that has any."""
        definitions = module.facts.definitions
        while scope != MODULE_INDEX:
            found = []
            last_line = definitions[scope].end_line
            for index in range(scope + 1, len(definitions)):
                if definitions[index].start_line > last_line:
                    break
                if definitions[index].name == name and definitions[index].parent == scope:
                    found.append(module.first + index)
            if found:
                return found
            scope = definitions[scope].parent
        own = module.names.get(name, [])
        return own + self.starred(module).get(name, []) if "*" in module.names else own

    def qualified(self, module: PyModule, dotted: str, scope: int = MODULE_INDEX) -> str:
        """The one outside name that a dotted name stands for, such as "re.compile". Else empty."""
        target = self.name(module, dotted, scope)
        return target.outside[0] if len(target.outside) == 1 and not target.definitions else ""

    def unaliased(self, module: PyModule, dotted: str, scope: int = MODULE_INDEX) -> Iterator[int | str]:
        """The ids and outside names that a name ends at, looking through `A = B` and into classes."""
        pending = [(self.name(module, dotted, scope), _LONGEST_ALIAS_CHAIN)]
        while pending:
            target, steps = pending.pop()
            yield from target.outside
            if target.stems or any(
                self._definitions[definition].flags & Flags.REASSIGNED for definition in target.definitions
            ):
                yield "?"
            for symbol_id in target.definitions:
                definition, owner = self._definitions[symbol_id], self._module_of[symbol_id]
                if steps and definition.kind is DefKind.VARIABLE and definition.target:
                    alias = ".".join((definition.target, *target.attributes))
                    pending.append((self.name(owner, alias, definition.parent), steps - 1))
                elif not target.attributes:
                    yield symbol_id
                elif inner := owner.facts.find(".".join((owner.symbol(symbol_id), *target.attributes))):
                    yield from (owner.first + index for index in inner)
                else:
                    # The attributes may belong to another meaning, such as a lazy stand-in for a module.
                    yield symbol_id if definition.name == target.attributes[-1] else "?"

    def star_sources(self, module: PyModule) -> list[PyModule]:
        """The modules that star imports bring names from, directly or not."""
        found = [module]
        for importer in found:
            for star in importer.names.get("*", ()):
                stems, parts, _ = self._tree.start_of(importer.folder, self._definitions[star].target[:-1])
                for stem in stems:
                    sources = self._by_stem.get(join(stem, "/".join(parts)).rstrip("/"), ())
                    found.extend(source for source in sources if source not in found)
        return found[1:]

    def starred(self, module: PyModule) -> dict[str, list[int]]:
        """Return the ids of the definitions that a module's star imports bring in, by name."""
        if (names := self._starred.get(module)) is None:
            names = self._starred[module] = {}
            for source in self.star_sources(module):
                exports = source.facts.exports or ()
                for name, ids in source.names.items():
                    if name[0] != "_" or name in exports or source.facts.computed_exports:
                        names.setdefault(name, []).extend(ids)
            names.pop("*", None)
        return names

    def member(self, stem: str, name: str) -> Target:
        """What `from stem import name` finds."""
        key = (stem, name)
        if (target := self._members.get(key)) is None:
            cuts = self._cut_short
            bindings = [
                found for module in self._by_stem.get(stem, ()) for found in self.bindings(module, name)
            ]
            target = self._target_of_bindings(bindings)
            if (submodule := join(stem, name)) in self._tree.stems:
                implicit = () if bindings else (submodule,)
                target = _merged([target, Target(stems=(submodule,), implicit_stems=implicit)])
            if cuts == self._cut_short or not self._following:
                self._members[key] = target
        return target

    def _target_of_bindings(self, bindings: list[int]) -> Target:
        if len(bindings) == 1 and self._definitions[bindings[0]].kind is not DefKind.IMPORT:
            return Target((bindings[0],), (), (bindings[0],))
        targets = []
        for symbol_id in bindings:
            definition = self._definitions[symbol_id]
            if definition.kind is not DefKind.IMPORT:
                if not definition.flags & Flags.BARE_ANNOTATION:
                    targets.append(Target(definitions=(symbol_id,)))
            elif symbol_id in self._following:
                # `from . import x` in a package leads back to itself, and that loses nothing.
                self._cut_short += symbol_id != self._following[-1]
            else:
                targets.append(self._imported(symbol_id))
        return _merged([Target(through=tuple(bindings)), *targets]) if bindings else NOTHING

    def _imported(self, import_id: int) -> Target:
        """Return what an import means. In a cycle each is followed once, as all orders would be too many."""
        if (target := self._in_cycle.get(import_id)) is not None:
            self._cut_short += 1
            return target
        cuts = self._cut_short
        self._following.append(import_id)
        target = self._loaded(self._module_of[import_id], import_root(self._definitions[import_id]))
        self._following.pop()
        if not self._following:
            self._in_cycle.clear()
        elif cuts != self._cut_short:
            self._in_cycle[import_id] = target
        return target

    def _loaded(self, module: PyModule, path: str) -> Target:
        """Follow an import. `from a.b import c` finds the module b, even if a binds b to something else."""
        starts, parts, is_sure = self._tree.start_of(module.folder, path)
        stems = (join(start, "/".join(parts[:-1])) for start in starts) if is_sure and len(parts) > 1 else ()
        if files := tuple(stem for stem in stems if stem in self._by_stem):
            return self._follow(Target(stems=files), parts[-1:], path, is_sure)
        return self.path(module, path)

    def _follow(self, target: Target, parts: list[str], whole: str, is_sure: bool) -> Target:
        """Return what is reached by taking each part in turn as an attribute of the target."""
        for part in parts:
            is_plain = len(target.stems) == 1 and not (target.definitions or target.outside)
            if is_plain and (found := self.member(target.stems[0], part)) is not NOTHING:
                has_history = target.through or target.implicit_stems
                target = _continued(target, found) if has_history else found
                continue
            passed = Target(
                through=target.through,
                definitions=target.definitions,
                attributes=(*target.attributes, part) if target.definitions or target.outside else (),
                outside=tuple(f"{name}.{part}" for name in target.outside),
                implicit_stems=target.implicit_stems,
            )
            members = [found for stem in target.stems if (found := self.member(stem, part)) is not NOTHING]
            if not members and not passed.attributes:
                passed = _merged([passed, Target(attributes=(part,))])
                is_sure = False
            target = _merged([passed, *members])
        if is_sure:
            return target
        attributes = target.attributes if target.definitions or target.stems else tuple(parts)
        return replace(target, attributes=attributes, outside=(whole,))


def _continued(start: Target, end: Target) -> Target:
    through, implicit = start.through + end.through, start.implicit_stems + end.implicit_stems
    return Target(through, end.stems, end.definitions, end.attributes, end.outside, implicit)


def _merged(targets: list[Target]) -> Target:
    """Return one target that holds everything in the given ones."""
    if len(targets) == 1:
        return targets[0]
    through: tuple[int, ...] = ()
    stems: tuple[str, ...] = ()
    attributes = outside = implicit = stems
    definitions: tuple[int, ...] = ()
    for target in targets:
        through = _union(through, target.through)
        stems = _union(stems, target.stems)
        definitions = _union(definitions, target.definitions)
        attributes = _union(attributes, target.attributes)
        outside = _union(outside, target.outside)
        implicit = _union(implicit, target.implicit_stems)
    return Target(through, stems, definitions, attributes, outside, implicit)


def _union(first: tuple[T, ...], second: tuple[T, ...]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(first + second)) if first and second else first or second
