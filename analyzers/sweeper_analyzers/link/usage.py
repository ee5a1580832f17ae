"""Who names what across files, whether or not the naming code is itself alive. Each fact has its origin."""

import fnmatch
import re
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from itertools import product

from msgspec.structs import replace

from sweeper_analyzers.facts import DefKind, FileFacts, Flags, NameLookup, Receiver
from sweeper_analyzers.knowledge import knowledge
from sweeper_analyzers.link.lookup_targets import LookupTargets
from sweeper_analyzers.link.modules import PyModule, join
from sweeper_analyzers.link.names import Resolver, Target
from sweeper_analyzers.link.origins import Origin, Patterns, Sourced
from sweeper_analyzers.mentions import Medium, Mentions, medium_of
from sweeper_analyzers.roles import Role

_NEXT_WORD = re.compile(r"(?<=[^\W_])_|(?<=[a-z])[A-Z]")
_EVERYDAY = re.compile(r"(get|set|is|has|add|to|from|as|print|type)_\*|[*_]+_(id|name|list|count|str|types?)")
_ANYWHERE = (Receiver.ANY, Receiver.UNSEEN)


class Usage:
    def __init__(
        self,
        modules: Mapping[str, PyModule],
        by_stem: Mapping[str, list[PyModule]],
        mentions: Mapping[str, Mentions],
        resolver: Resolver,
    ) -> None:
        self._modules = modules
        self._by_id = {module.first: module for module in modules.values()}
        self._by_stem = by_stem
        self._resolver = resolver
        self.targets: dict[PyModule, list[Target]] = {}
        """What each of a module's FileFacts.qualified_names means."""
        self.imported: dict[int, Target] = {}
        """What each import means."""
        self.users: dict[int, set[PyModule]] = {}
        """The other modules that import or reach each top-level name."""
        self.pinned = Sourced[int]()
        """Reached in ways that no edit can follow: by a dotted string, a star import or a module object."""
        self.patched = Sourced[int]()
        """Assigned to from outside their module, or named by a dotted string as mock.patch takes."""
        self.escaped = Sourced[str]()
        """The stems of modules that are handled as objects, so that any public name may be read."""
        self.loaded_by_name = Sourced[str]()
        """The stems of modules that configuration names, for some framework to load and search."""
        self._escaped_in_tests = Sourced[str]()
        self._named_stems = Sourced[str]()
        self._named_files = Sourced[str]()
        """The names of the Python files that strings and configuration spell."""
        self.star_importers: dict[PyModule, list[PyModule]] = {}
        """The modules that take each module's public names with a star import, directly or not."""
        self.implicit_stems = Sourced[str]()
        """Submodules that some code reaches as attributes of their package, without importing them."""
        self.patterns = Patterns()
        """Built names that may be looked up on anything."""
        self.distinctive_patterns = Patterns()
        """Without strings like "get_" and "%s_id", which are everywhere, like the public names they fit."""
        self.scoped_patterns: dict[int, Patterns] = {}
        """Built names that are looked up in the module, class or function with this id."""
        self.inherited_patterns: dict[int, Patterns] = {}
        """Built names that are looked up in the class with this id, and in its subclasses in other files."""
        self.listings: dict[int, Patterns] = {}
        """Those of the scoped patterns that are looked for in the namespace itself."""
        self.sought: dict[int, set[int]] = {}
        """The top-level names that a definition may read from its own module, as with globals() or eval."""
        self.outside_words = Sourced[str]()
        """Identifiers in configuration, templates, doc directives and Python files that did not parse."""
        self.starred_by_packages = Sourced[int]()
        """The ids of modules whose public names an __init__.py offers with a star import."""
        self._unparsed = {path: found for path, found in mentions.items() if path.endswith(".py")}
        self._unparsed_users = cache(self._find_unparsed_users)
        self.test_patterns = Patterns()
        self.collects_every_file = any(found.collects_every_file for found in mentions.values())
        self.documented = Sourced[str]()
        self.documented_whole = Sourced[int]()
        for module in modules.values():
            self._read_module(module)
        self.lookup_targets = LookupTargets(by_stem, resolver, self.targets, self.users)
        for module in modules.values():
            self._record_lookups(module)
        self._read_mentions(mentions)

    @cached_property
    def words(self) -> Sourced[str]:
        """Every identifier in a string or in a file that is not Python."""
        inside = Sourced[str]()
        for module in self._modules.values():
            inside.add(module.words, Origin(module.path))
        words = Sourced(self.outside_words)
        words.update((word, [*words.get(word, ()), *origins]) for word, origins in inside.items())
        return words

    @cached_property
    def attributes(self) -> Sourced[str]:
        """Every attribute taken from something whose type is unknown, other than self."""
        attributes = Sourced[str]()
        for module, targets in self.targets.items():
            taken = module.attributes.union(*[target.attributes for target in targets])
            attributes.add(taken, Origin(module.path))
        return attributes

    def lookup_in(self, scope_id: int, name: str, inherited: bool = False) -> Origin | None:
        """Return where a computed name that may be this one is looked up in a module, class or function."""
        patterns = (self.inherited_patterns if inherited else self.scoped_patterns).get(scope_id)
        return patterns.match(name) if patterns else None

    def joined(self, name: str) -> Origin | None:
        """Return where a string is the head of a private name, for code like `head + kind` to finish.

        The head of a public name is an everyday word, which says nothing.
        """
        for boundary in _NEXT_WORD.finditer(name, 2) if name.startswith("_") else ():
            origin = self.words.origin(head := name[: boundary.start()])
            if origin and not self._stores(origin.path, head):
                return replace(origin, spelling=head)
        return None

    def _stores(self, path: str, name: str) -> bool:
        """Whether a file's instances have a data attribute of this name, which explains a string of it."""
        if (module := self._modules.get(path)) is None:
            return False
        definitions = module.facts.definitions
        is_function = any(found.name == name and found.kind is DefKind.FUNCTION for found in definitions)
        return not is_function and name in module.own_attributes

    def named_in_text(self, module: PyModule, name: str) -> Origin | None:
        """Return a file, other than analysed Python, that may mean a module's public name.

        A name of one word is in much text by chance, so the file must name the module too.
        """
        origins = self.outside_words.get(name, [])
        if origins and not _NEXT_WORD.search(name):
            near = self.outside_words.get(module.stem.rpartition("/")[2], ())
            paths = {origin.path for origin in near}
            origins = [
                origin
                for origin in origins
                if origin.path in paths or medium_of(origin.path) is not Medium.CONFIG
            ]
        return origins[0] if origins else None

    def unseen_use(self, module: PyModule, name: str) -> Origin | None:
        """Return where an unparsed file, or a string built from __name__, may take a name from a module."""
        module_name = module.stem.rpartition("/")[2]
        for path in self._unparsed_users(module_name):
            if any(origin.path == path for origin in self.outside_words.get(name, ())):
                return Origin(path)
        is_built = "__name__" in module.facts.global_names and f".{name}" in module.facts.dotted_strings
        return Origin(module.path) if is_built else None

    def _find_unparsed_users(self, module_name: str) -> list[str]:
        """Return the unparsed files that may import a module, or take something from it."""
        return [
            path
            for path, found in self._unparsed.items()
            if any(module_name in dotted.split(".") for dotted in found.dotted)
            or module_name in found.imported
        ]

    def holder_of(self, module: PyModule, attribute: str) -> Origin | None:
        """Return where code may have a module as an object, and so take the attribute from it."""
        return (
            (self._escaped_in_tests.origin(module.stem) if module.role is Role.TEST else None)
            or self.escaped.origin(module.stem)
            or self._attributes_of_loaders.origin(attribute)
            or self._taken_beside.origin((module.stem.rpartition("/")[2], attribute))
        )

    @cached_property
    def _taken_beside(self) -> Sourced[tuple[str, str]]:
        """Each module's name with what else is taken by code that takes that name, as in `thing.util.run`."""
        names = {stem.rpartition("/")[2] for stem in self._by_stem}
        beside = Sourced[tuple[str, str]]()
        for module in self._modules.values():
            pairs: set[tuple[str, str]] = set()
            for definition in module.facts.definitions:
                if not names.isdisjoint(definition.attributes):
                    pairs.update(product(names.intersection(definition.attributes), definition.attributes))
            beside.add(pairs, Origin(module.path))
        return beside

    def plugin_loader(self, module: PyModule) -> Origin | None:
        """Return where a string names a module that nothing imports, or the package that it lies in."""
        origin = self._named_stems.origin(module.stem, module.stem.rpartition("/")[0])
        return origin if origin and not self.is_imported(module) else None

    def whole_use(self, module: PyModule) -> Origin | None:
        """Return where code that holds or loads a module may read any public name in it."""
        origin = self.escaped.origin(module.stem)
        # A file of tests is named to be run, or in a report of a run.
        if not origin and module.stem in self.loaded_by_name and not _holds_tests(module):
            origin = self.loaded_by_name.origin(module.stem)
        if not origin and module.role is not Role.TEST and (loader := self.plugin_loader(module)):
            # A plug-in with an entry point such as `setup` is asked for nothing else.
            own = module.names.keys() - {imported.name for _, imported in module.imports}
            origin = None if any(name in knowledge().entry_points for name in own) else loader
        origin = origin or self._loader_by_path(module)
        return origin and replace(origin, spelling=module.stem.rpartition("/")[2])

    def _loader_by_path(self, module: PyModule) -> Origin | None:
        """Return where a file that is neither imported nor a script is named, or one that star-imports it."""
        for file in (module, *self.star_importers.get(module, ())):
            origins = [
                origin for origin in self._named_files.get(file.file_name, ()) if origin.path != file.path
            ]
            is_run = file.facts.is_script or file.file_name.startswith(("test_", "__"))
            if origins and not is_run and not self.is_imported(file):
                return origins[0]
        return None

    def is_named(self, module: PyModule) -> bool:
        """Whether a string or a configuration file spells a module's dotted name or its file's name."""
        is_dotted = module.stem in self._named_stems or module.stem in self.loaded_by_name
        return is_dotted or module.file_name in self._named_files

    def is_expected_loaded(self, module: PyModule) -> bool:
        """Whether code may reach a module through its package or sys.modules, without importing it."""
        packages = self._by_stem.get(module.stem.rpartition("/")[0], ())
        is_searched = any(package.first in self.scoped_patterns for package in packages)
        return module.stem in self.implicit_stems or module.stem in self._named_stems or is_searched

    def is_imported(self, module: PyModule) -> bool:
        """Whether other code imports names from a module. A plug-in is loaded, and never imported."""
        return any(symbol_id in self.users for ids in module.names.values() for symbol_id in ids)

    @cached_property
    def _attributes_of_loaders(self) -> Sourced[str]:
        """The names taken by files that load modules, and by the callers of their loading functions."""
        names = Sourced[str]()
        for module in self._modules.values():
            facts = module.facts
            if not facts.loads_modules:
                continue
            names.add(module.attributes | module.words, Origin(module.path))
            for index, loader in enumerate(facts.definitions):
                used = (facts.qualified_names[name] for name in loader.qualified_names)
                if any(name.endswith(".import_module") for name in used):
                    for user, caller in self.lookup_targets.callers(module, index):
                        names.add(user.facts.definitions[caller].attributes, Origin(user.path))
        return names

    def _read_module(self, module: PyModule) -> None:
        """Record what a module uses, patches or names in strings, in any module."""
        facts, resolve, origin = module.facts, self._resolver.path, Origin(module.path)
        targets = self.targets[module] = [resolve(module, name) for name in facts.qualified_names]
        reached: set[int] = set()
        escaped: set[str] = set()
        implicit: set[str] = set()
        for target in targets:
            reached.update(target.through)
            if target.stems and not target.definitions:
                escaped.update(target.stems)
            implicit.update(target.implicit_stems)
        unused = set(facts.unused_imports)
        for import_id, definition in module.imports:
            if definition.name != "*":
                target = self.imported[import_id] = resolve(module, definition.target)
                reached.update(target.through)
                # `from a import b` binds b, and leaves a.b to whoever else spells it.
                is_used = import_id - module.first not in unused
                if is_used or definition.flags & Flags.WHOLE_MODULE:
                    implicit.difference_update(target.implicit_stems)
        star_sources = self._resolver.star_sources(module) if "*" in module.names else []
        for source in star_sources:
            self.star_importers.setdefault(source, []).append(module)
        self._named_files.add(_file_names(facts.dotted_strings), origin)
        unspelled = self._bound_by_loading(module, star_sources)
        escaped |= unspelled
        self.implicit_stems.add(implicit | unspelled, origin)
        for index in facts.assigned_names:
            self.patched.add(self._last_bindings(module, facts.qualified_names[index]), origin)
        if star_sources:
            reached |= self._read_star_imports(module, star_sources)
        for symbol_id in reached:
            self.users.setdefault(symbol_id, set()).add(module)
        (self._escaped_in_tests if module.role is Role.TEST else self.escaped).add(escaped, origin)
        named = {stem for dotted in facts.dotted_strings for stem in self._pin(module, dotted).stems}
        if module.role is not Role.TEST:
            self._named_stems.add(named, origin)
            if module.is_package and facts.loads_modules:
                self._named_stems.add([module.stem], origin)
        if held := escaped | named:
            self._pin_members(held, module.attributes, origin)
            self.patched.add(self._pin_members(held, module.words, origin), origin)

    def _read_star_imports(self, module: PyModule, sources: list[PyModule]) -> set[int]:
        """Pin the definitions that a module may use through its star imports, and return them."""
        facts, starred = module.facts, self._resolver.starred(module)
        if module.is_package:
            self.starred_by_packages.add((source.first for source in sources), Origin(module.path))
        spelled = {*facts.global_names, *(facts.exports or ())}
        wanted = starred.keys() if facts.is_reflective else starred.keys() & spelled
        found = {symbol_id for name in wanted for symbol_id in starred[name]}
        self.pinned.add(found, Origin(module.path))
        return found

    def _bound_by_loading(self, module: PyModule, star_sources: list[PyModule]) -> set[str]:
        """Return the submodules that a package's code names with no import, as loading one binds its name."""
        packages = (package.stem for package in (module, *star_sources) if package.is_package)
        stems = (join(package, name) for package in packages for name in module.facts.unbound_names)
        return {stem for stem in stems if stem in self._by_stem}

    def _last_bindings(self, module: PyModule, path: str) -> list[int]:
        holder, _, name = path.rpartition(".")
        stems = self._resolver.path(module, holder).stems if holder.strip(".") else ()
        owners = (owner for stem in stems for owner in self._by_stem.get(stem, ()))
        return [symbol_id for owner in owners for symbol_id in owner.names.get(name, ())]

    def _pin(self, module: PyModule, dotted: str) -> Target:
        target = self._resolver.path(module, dotted)
        if target.through:
            self.pinned.add(target.through, Origin(module.path))
            self.patched.add(self._last_bindings(module, dotted), Origin(module.path))
        return target

    def _pin_members(self, stems: set[str], spelled: set[str], origin: Origin) -> set[int]:
        """Pin and return each name that a file spells, in the modules that it holds and those below."""
        found: set[int] = set()
        held, seen = list(stems), set(stems)
        for stem in held:
            for module in self._by_stem.get(stem, ()):
                for name in spelled & module.names.keys():
                    found.update(module.names[name])
                    further = set(self._resolver.member(stem, name).stems) - seen
                    seen |= further
                    held += further
        self.pinned.add(found, origin)
        return found

    def _record_lookups(self, module: PyModule) -> None:
        for lookup in module.facts.lookups:
            if lookup.receiver in _ANYWHERE and not lookup.is_local:
                if module.role is not Role.FIXTURE:
                    origin = Origin(module.path, lookup.line)
                    self._add_pattern(lookup.pattern, origin, lookup.receiver is Receiver.ANY)
                continue
            scopes = self.lookup_targets.of(module, lookup)
            if _takes_names_from_its_cases(module, lookup):
                scopes = [scope for scope in scopes if scope in self._by_id or scope in module.ids]
            self._add_lookup(module, lookup, scopes)
            if lookup.receiver is Receiver.GIVEN and lookup.pattern == "*":
                # A guess is enough to spare private code, which would be deleted unasked.
                guess = replace(lookup, pattern="_*", is_local=True)
                self._add_lookup(module, guess, set(self.lookup_targets.within_reach(module, lookup.owner)))

    def _add_pattern(self, pattern: str, origin: Origin, is_looked_up: bool) -> None:
        if not origin.line:
            origin = replace(origin, spelling=max(pattern.split("*"), key=len))
        self.patterns.add(pattern, origin)
        if is_looked_up or not _EVERYDAY.fullmatch(pattern):
            self.distinctive_patterns.add(pattern, origin)

    def _add_lookup(self, module: PyModule, lookup: NameLookup, scopes: Iterable[int]) -> None:
        origin = Origin(module.path, lookup.line)
        for scope in scopes:
            self.scoped_patterns.setdefault(scope, Patterns()).add(lookup.pattern, origin)
            if lookup.is_listing:
                self.listings.setdefault(scope, Patterns()).add(lookup.pattern, origin)
            # The listing of a class that is given by name holds nothing of its subclasses.
            if not (lookup.is_local or (lookup.is_listing and lookup.receiver is Receiver.PATH)):
                self.inherited_patterns.setdefault(scope, Patterns()).add(lookup.pattern, origin)
            if searched := self._by_id.get(scope):
                names = fnmatch.filter(searched.names, lookup.pattern)
                found = [symbol_id for name in names for symbol_id in searched.names[name]]
                if lookup.is_in_own_module:
                    self.sought.setdefault(module.first + lookup.owner, set()).update(found)
                else:
                    self.pinned.add(found, origin)

    def _read_mentions(self, mentions: Mapping[str, Mentions]) -> None:
        """Record the names that files other than Python, such as docs and configuration, mention."""
        for path, found in mentions.items():
            origin = Origin(path)
            self.outside_words.add(found.words, origin)
            self.documented.add(found.documented, origin)
            for pattern in found.test_patterns:
                self.test_patterns.add(pattern, origin)
            for word in found.words:
                if word.endswith("_") and len(word.strip("_")) > 1:
                    self._add_pattern(f"{word}*", origin, is_looked_up=False)
            if not (found.dotted or found.documented_whole):
                continue
            # Linters and coverage keep their lists of files in dotfiles.
            if medium_of(path) is not Medium.DOCS and not path.rpartition("/")[2].startswith("."):
                self._named_files.add(_file_names(found.dotted), origin)
            place = PyModule(path, Role.EXCLUDED, FileFacts([]))
            stems = {stem for dotted in found.dotted for stem in self._pin(place, dotted).stems}
            self._pin_members(stems, set(found.words), origin)
            self.loaded_by_name.add(() if found.documented else stems, origin)
            for dotted in found.documented_whole:
                target = self._resolver.path(place, dotted)
                modules = (module.first for stem in target.stems for module in self._by_stem.get(stem, ()))
                self.documented_whole.add((*target.definitions, *modules), origin)


def _holds_tests(module: PyModule) -> bool:
    functions = module.facts.of_kind(DefKind.FUNCTION)
    return module.role is Role.TEST and any(function.name.startswith("test_") for function in functions)


def _takes_names_from_its_cases(module: PyModule, lookup: NameLookup) -> bool:
    """Whether it is a test's `getattr(thing, parameter)`, whose names are in its strings anyway."""
    if module.role is not Role.TEST or lookup.pattern != "*" or lookup.is_listing:
        return False
    test = module.facts.definitions[lookup.owner]
    is_parametrized = any(decorator.endswith("parametrize()") for decorator in test.decorators)
    return is_parametrized and bool(test.words) and lookup.receiver is Receiver.PATH


def _file_names(dotted_names: Iterable[str]) -> list[str]:
    return [".".join(dotted.split(".")[-2:]) for dotted in dotted_names if dotted.endswith(".py")]
