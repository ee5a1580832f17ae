"""In which modules, classes and functions a computed name may be looked up."""

from collections.abc import Iterable, Iterator, Mapping

from sweeper_analyzers.facts import MODULE_INDEX, DefKind, NameLookup, Receiver, is_special
from sweeper_analyzers.link.modules import PyModule
from sweeper_analyzers.link.names import Resolver, Target
from sweeper_analyzers.roles import Role


class LookupTargets:
    def __init__(
        self,
        by_stem: Mapping[str, list[PyModule]],
        resolver: Resolver,
        targets: Mapping[PyModule, list[Target]],
        users: Mapping[int, set[PyModule]],
    ) -> None:
        self._by_stem = by_stem
        self._resolver = resolver
        self._targets = targets
        self._users = users

    def of(self, module: PyModule, lookup: NameLookup) -> Iterable[int]:
        """The ids of the modules, classes and functions in which a name is looked up."""
        callers = () if is_special(lookup.pattern) else self.callers(module, lookup.owner)
        match lookup.receiver:
            case Receiver.SCOPE:
                return [module.first + lookup.scope]
            case Receiver.PATH:
                return self._ends(self._resolver.path(module, lookup.path))
            case Receiver.GIVEN:
                words = module.facts.definitions[lookup.owner].words if module.facts.loads_modules else ()
                loaded = (text for text in module.facts.dotted_strings if text.rpartition(".")[2] in words)
                return {
                    *(
                        scope
                        for dotted in loaded
                        for scope in self._ends(self._resolver.path(module, dotted))
                    ),
                    *(scope for caller in callers for scope in self._passed_by(*caller)),
                }
            case Receiver.CALLER_LOCALS:
                return [user.first + index for user, index in callers]
            case Receiver.CALLER_GLOBALS:
                return {user.first for user, _ in callers}
        kinds = enumerate((definition.kind for definition in module.facts.definitions), module.first)
        own = (symbol_id for symbol_id, kind in kinds if kind is DefKind.CLASS)
        return (*own, *(definition for target in self._targets[module] for definition in target.definitions))

    def within_reach(self, module: PyModule, lister: int) -> Iterator[int]:
        """What else may get to a function that lists members: through a table, `self`, or a helper."""
        definitions = module.facts.definitions
        if definitions[lister].kind is not DefKind.FUNCTION or is_special(definitions[lister].name):
            return
        callers = list(self.callers(module, lister))
        sources = [(module, lister), *callers]
        for user, index in callers:
            caller = user.facts.definitions[index]
            if caller.parent != MODULE_INDEX:
                yield user.first + caller.parent
            elif user is module and caller.signature:
                sources += self.callers(user, index)
        for user, index in sources:
            nearby = user.facts.definitions
            tables = (used for used in nearby[index].uses if nearby[used].kind is DefKind.VARIABLE)
            for giver in (index, *tables):
                yield from self._passed_by(user, giver)
        if any(path.startswith("pkgutil.") for path in module.facts.qualified_names):
            targets = (self._targets[module][name] for name in definitions[lister].qualified_names)
            packages = {stem for target in targets for stem in target.stems}
            yield from (other.first for other in self._targets if other.folder in packages)

    def callers(self, module: PyModule, index: int) -> Iterator[tuple[PyModule, int]]:
        """The definitions that may call a function. Each is a module and an index into its facts.

        A method's callers are looked for only in the files that name its class.
        """
        function = module.facts.definitions[index]
        is_method = function.parent != MODULE_INDEX
        is_called_implicitly = is_special(function.name) and function.name != "__init__"
        if function.kind is not DefKind.FUNCTION or is_called_implicitly:
            return
        named = module.first + (function.parent if is_method else index)
        attribute = function.name if is_method and function.name != "__init__" else ""
        for user in {module, *self._users.get(named, ())}:
            paths = {
                path
                for path, target in enumerate(self._targets[user])
                if named in target.definitions and (not attribute or attribute in target.attributes)
            }
            for caller, definition in enumerate(user.facts.definitions):
                if attribute:
                    is_caller = attribute in definition.attributes or attribute in definition.own_attributes
                else:
                    is_caller = named - user.first in definition.uses
                if is_caller or (paths and not paths.isdisjoint(definition.qualified_names)):
                    yield user, caller

    def _passed_by(self, module: PyModule, index: int) -> Iterator[int]:
        """The classes and modules that a definition may hand over, or their instances."""
        definitions = module.facts.definitions
        for used in definitions[index].uses:
            if definitions[used].kind is DefKind.CLASS:
                yield module.first + used
        for path in definitions[index].qualified_names if module.role is Role.PRODUCTION else ():
            yield from self._ends(self._targets[module][path])

    def _ends(self, target: Target) -> list[int]:
        modules = [other.first for stem in target.stems for other in self._by_stem.get(stem, ())]
        return [*modules, *(() if target.attributes else target.definitions)]
