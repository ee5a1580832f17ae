"""Who names what across files, whether or not the naming code is itself alive."""

import fnmatch
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property

from msgspec.structs import replace

from sweeper_analyzers.facts import FileFacts, Flags, NameLookup, Receiver
from sweeper_analyzers.knowledge import knowledge
from sweeper_analyzers.link.lookup_targets import LookupTargets
from sweeper_analyzers.link.modules import Module, join
from sweeper_analyzers.link.names import Resolver, Target
from sweeper_analyzers.link.patterns import Patterns
from sweeper_analyzers.mentions import Mentions
from sweeper_analyzers.roles import Role

_NEXT_WORD = re.compile(r"(?<=[^\W_])_|(?<=[a-z])[A-Z]")
_EVERYDAY = re.compile(r"(get|set|is|has|add|to|from|as|print|type)_\*|[*_]+_(id|name|list|count|str|types?)")
_ANYWHERE = (Receiver.ANY, Receiver.UNSEEN)


class Usage:
    def __init__(
        self,
        modules: Mapping[str, Module],
        by_stem: Mapping[str, list[Module]],
        mentions: Mapping[str, Mentions],
        resolver: Resolver,
    ) -> None:
        self._modules = modules
        self._by_id = {module.first: module for module in modules.values()}
        self._by_stem = by_stem
        self._resolver = resolver
        self.targets: dict[Module, list[Target]] = {}
        """What each of a module's FileFacts.qualified_names means."""
        self.imported: dict[int, Target] = {}
        """What each import means."""
        self.users: defaultdict[int, set[Module]] = defaultdict(set)
        """The other modules that import or reach each top-level name."""
        self.pinned: set[int] = set()
        """Reached in ways that no edit can follow: by a dotted string, a star import or a module object."""
        self.patched: set[int] = set()
        """Assigned to from outside their module, or named by a dotted string as mock.patch takes."""
        self.escaped: set[str] = set()
        """The stems of modules that are handled as objects, so that any public name may be read."""
        self.loaded_by_name: set[str] = set()
        """The stems of modules that configuration names, for some framework to load and search."""
        self._escaped_in_tests: set[str] = set()
        self._named_stems: set[str] = set()
        self.implicit_stems: set[str] = set()
        """Submodules that some code reaches as attributes of their package, without importing them."""
        self.patterns = Patterns()
        """Built names that may be looked up on anything."""
        self.distinctive_patterns = Patterns()
        """Without strings like "get_" and "%s_id", which are everywhere, like the public names they fit."""
        self.scoped_patterns: defaultdict[int, Patterns] = defaultdict(Patterns)
        """Built names that are looked up in the module, class or function with this id."""
        self.inherited_patterns: defaultdict[int, Patterns] = defaultdict(Patterns)
        """Those of them that also reach the class's subclasses in other files."""
        self.sought: defaultdict[int, set[int]] = defaultdict(set)
        """The top-level names that a definition may read from its own module, as with globals() or eval."""
        self.outside_words: set[str] = set()
        """Identifiers in configuration, templates, doc directives and Python files that did not parse."""
        self.starred_by_packages: set[int] = set()
        """The ids of modules whose public names an __init__.py offers with a star import."""
        self._unparsed = [set(found.words) for path, found in mentions.items() if path.endswith(".py")]
        self.test_patterns = Patterns(each for found in mentions.values() for each in found.test_patterns)
        self.collects_every_file = any(found.collects_every_file for found in mentions.values())
        self.documented: set[str] = set()
        self.documented_whole: set[int] = set()
        for module in modules.values():
            self._read_module(module)
        self.lookup_targets = LookupTargets(by_stem, resolver, self.targets, self.users)
        for module in modules.values():
            self._read_lookups(module)
        self._read_mentions(mentions)

    @cached_property
    def words(self) -> set[str]:
        """Every identifier in a string or in a file that is not Python."""
        words = set(self.outside_words)
        for module in self._modules.values():
            words.update(*[definition.words for definition in module.facts.definitions])
        return words

    @cached_property
    def attributes(self) -> set[str]:
        """Every attribute taken from something whose type is unknown, other than self."""
        attributes: set[str] = set()
        for module, targets in self.targets.items():
            attributes.update(*[definition.attributes for definition in module.facts.definitions])
            attributes.update(*[target.attributes for target in targets])
        return attributes

    def is_named_dynamically(self, symbol_id: int, name: str, parent_id: int) -> bool:
        """Whether a string or a built name may lead to a definition, which no edit could follow."""
        scoped = self.scoped_patterns.get(parent_id)
        return (
            symbol_id in self.pinned
            or name in self.words
            or self.patterns.match(name)
            or self.may_be_joined(name)
            or (scoped is not None and scoped.match(name))
        )

    def may_be_joined(self, name: str) -> bool:
        """Whether a string is the head of a private name, for code like `"%s_%s" % (head, kind)` to complete.

        The head of a public name is an everyday word, which says nothing.
        """
        heads = (name[: boundary.start()] for boundary in _NEXT_WORD.finditer(name, 2))
        return name.startswith("_") and not self.words.isdisjoint(heads)

    def is_named_unseen(self, module: Module, name: str) -> bool:
        """Whether an unparsed file, or a string built from __name__, may take a name from a module."""
        module_name = module.stem.rpartition("/")[2]
        if any(name in words and module_name in words for words in self._unparsed):
            return True
        return "__name__" in module.facts.global_names and f".{name}" in module.facts.dotted_strings

    def may_be_held(self, module: Module, attribute: str) -> bool:
        """Whether code may have a module as an object, and so take the attribute from it."""
        is_passed = module.role is Role.TEST and module.stem in self._escaped_in_tests
        return (
            is_passed
            or module.stem in self.escaped
            or attribute in self._attributes_of_loaders
            or attribute in self._taken_beside.get(module.stem.rpartition("/")[2], ())
        )

    @cached_property
    def _taken_beside(self) -> dict[str, set[str]]:
        """By a module's name, what else is taken by code that takes that name, as in `thing.util.run`."""
        names = {stem.rpartition("/")[2] for stem in self._by_stem}
        beside: dict[str, set[str]] = {}
        for module in self._modules.values():
            for definition in module.facts.definitions:
                for name in names.intersection(definition.attributes) if definition.attributes else ():
                    beside.setdefault(name, set()).update(definition.attributes)
        return beside

    def may_be_plugin(self, module: Module) -> bool:
        """Whether a module that nothing imports is named by a string, or lies in a package that is."""
        places = (module.stem, module.stem.rpartition("/")[0])
        return not self._named_stems.isdisjoint(places) and not self.is_imported(module)

    def is_held_whole(self, module: Module) -> bool:
        """Whether code that holds or loads a module may read any public name in it."""
        is_held = module.stem in self.escaped or module.stem in self.loaded_by_name
        return is_held or self._is_searched_plugin(module)

    def _is_searched_plugin(self, module: Module) -> bool:
        """Whether a plug-in's loader may want any of its names, as it has no entry point such as `setup`."""
        if module.role is Role.TEST or not self.may_be_plugin(module):
            return False
        own = module.names.keys() - {each.name for _, each in module.imports}
        return not any(name in knowledge().entry_points for name in own)

    def is_expected_loaded(self, module: Module) -> bool:
        """Whether code may reach a module through its package or sys.modules, without importing it."""
        package = module.stem.rpartition("/")[0]
        is_searched = any(each.first in self.scoped_patterns for each in self._by_stem.get(package, ()))
        return module.stem in self.implicit_stems or module.stem in self._named_stems or is_searched

    def is_imported(self, module: Module) -> bool:
        """Whether other code imports names from a module. A plug-in is loaded, and never imported."""
        return any(each in self.users for ids in module.names.values() for each in ids)

    @cached_property
    def _attributes_of_loaders(self) -> set[str]:
        """With those of code that calls a loading function, which may hand it the module."""
        names: set[str] = set()
        for module in (each for each in self._modules.values() if each.facts.loads_modules):
            for index, each in enumerate(module.facts.definitions):
                names.update(each.attributes, each.words)
                if any(
                    module.facts.qualified_names[path].endswith(".import_module")
                    for path in each.qualified_names
                ):
                    for user, caller in self.lookup_targets.callers(module, index):
                        names.update(user.facts.definitions[caller].attributes)
        return names

    def _read_module(self, module: Module) -> None:
        facts, resolve = module.facts, self._resolver.path
        targets = self.targets[module] = [resolve(module, path) for path in facts.qualified_names]
        reached: set[int] = set()
        escaped: set[str] = set()
        implicit: set[str] = set()
        for target in targets:
            reached.update(target.through)
            if target.stems and not target.definitions:
                escaped.update(target.stems)
            implicit.update(target.implicit_stems)
        used = {module.first + index for each in facts.definitions for index in each.uses} if implicit else ()
        for import_id, definition in module.imports:
            if definition.name != "*":
                target = self.imported[import_id] = resolve(module, definition.target)
                reached.update(target.through)
                # `from a import b` binds b, and leaves a.b to whoever else spells it.
                is_spelled_out = definition.flags & Flags.WHOLE_MODULE or import_id in used
                implicit.difference_update(target.implicit_stems if is_spelled_out else ())
        star_sources = self._resolver.star_sources(module) if "*" in module.names else []
        unspelled = self._bound_by_loading(module, star_sources)
        escaped |= unspelled
        self.implicit_stems |= implicit | unspelled
        for index in facts.assigned_names:
            self.patched.update(self._last_bindings(module, facts.qualified_names[index]))
        if "*" in module.names:
            starred = self._resolver.starred(module)
            if module.is_package:
                self.starred_by_packages.update(each.first for each in star_sources)
            wanted = starred.keys() if facts.is_reflective else starred.keys() & facts.global_names
            for name in (*wanted, *(starred.keys() & (facts.exports or ()))):
                self.pinned.update(starred[name])
                reached.update(starred[name])
        for symbol_id in reached:
            self.users[symbol_id].add(module)
        (self._escaped_in_tests if module.role is Role.TEST else self.escaped).update(escaped)
        named = {stem for dotted in facts.dotted_strings for stem in self._pin(module, dotted).stems}
        escaped |= named
        if module.role is not Role.TEST:
            self._named_stems |= named | (
                {module.stem} if module.is_package and facts.loads_modules else set()
            )
        if escaped:
            self._pin_members(escaped, set().union(*[each.attributes for each in facts.definitions]))
            self.patched |= self._pin_members(
                escaped, set().union(*[each.words for each in facts.definitions])
            )

    def _bound_by_loading(self, module: Module, star_sources: list[Module]) -> set[str]:
        """Loading a submodule binds its name in the package, whose code may then use it with no import."""
        packages = (each.stem for each in (module, *star_sources) if each.is_package)
        stems = (join(package, name) for package in packages for name in module.facts.unbound_names)
        return {stem for stem in stems if stem in self._by_stem}

    def _last_bindings(self, module: Module, path: str) -> list[int]:
        holder, _, name = path.rpartition(".")
        stems = self._resolver.path(module, holder).stems if holder.strip(".") else ()
        return [i for stem in stems for each in self._by_stem.get(stem, ()) for i in each.names.get(name, ())]

    def _pin(self, module: Module, dotted: str) -> Target:
        target = self._resolver.path(module, dotted)
        if target.through:
            self.pinned.update(target.through)
            self.patched.update(self._last_bindings(module, dotted))
        return target

    def _pin_members(self, stems: set[str], spelled: set[str]) -> set[int]:
        """A file that holds or names a module may take from it any name that the file spells, and go on."""
        found: set[int] = set()
        held, seen = list(stems), set(stems)
        for stem in held:
            for module in self._by_stem.get(stem, ()):
                for name in spelled & module.names.keys():
                    found.update(module.names[name])
                    further = set(self._resolver.member(stem, name).stems) - seen
                    seen |= further
                    held += further
        self.pinned |= found
        return found

    def _read_lookups(self, module: Module) -> None:
        for lookup in module.facts.lookups:
            if lookup.receiver in _ANYWHERE and not lookup.is_local:
                if module.role is not Role.FIXTURE:
                    self.patterns.add(lookup.pattern)
                    if lookup.receiver is Receiver.ANY or not _EVERYDAY.fullmatch(lookup.pattern):
                        self.distinctive_patterns.add(lookup.pattern)
                continue
            self._look_up(module, lookup, self.lookup_targets.of(module, lookup))
            if lookup.receiver is Receiver.GIVEN and lookup.pattern == "*":
                # A guess is enough to spare private code, which would be deleted unasked.
                guess = replace(lookup, pattern="_*", is_local=True)
                self._look_up(module, guess, set(self.lookup_targets.within_reach(module, lookup.owner)))

    def _look_up(self, module: Module, lookup: NameLookup, holders: Iterable[int]) -> None:
        for holder in holders:
            self.scoped_patterns[holder].add(lookup.pattern)
            if not lookup.is_local:
                self.inherited_patterns[holder].add(lookup.pattern)
            if searched := self._by_id.get(holder):
                names = fnmatch.filter(searched.names, lookup.pattern)
                found = self.sought[module.first + lookup.owner] if lookup.is_in_own_module else self.pinned
                found.update(*[searched.names[name] for name in names])

    def _read_mentions(self, mentions: Mapping[str, Mentions]) -> None:
        for path, found in mentions.items():
            self.outside_words.update(found.words)
            self.documented.update(found.documented)
            for prefix in (word for word in found.words if word.endswith("_") and len(word.strip("_")) > 1):
                self.patterns.add(f"{prefix}*")
                if not _EVERYDAY.fullmatch(f"{prefix}*"):
                    self.distinctive_patterns.add(f"{prefix}*")
            if not (found.dotted or found.documented_whole):
                continue
            place = Module(path, Role.EXCLUDED, FileFacts([]))
            stems = {stem for dotted in found.dotted for stem in self._pin(place, dotted).stems}
            self._pin_members(stems, set(found.words))
            self.loaded_by_name.update(() if found.documented else stems)
            for dotted in found.documented_whole:
                target = self._resolver.path(place, dotted)
                self.documented_whole.update(target.definitions)
                self.documented_whole.update(m.first for s in target.stems for m in self._by_stem.get(s, ()))
