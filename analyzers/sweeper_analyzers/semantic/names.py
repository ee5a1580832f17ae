"""Code elsewhere that could tell that a module has gained a name, or lost one."""

from functools import cache, cached_property

from sweeper_analyzers.facts import BUILTINS
from sweeper_analyzers.link.modules import Module
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import Role

_SURROUNDINGS = ("os.environ", "os.getenv", "os.getcwd", "sys.argv")


class Observers:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.reads_surroundings = cache(self._reads_surroundings)

    def is_searched(self, module: Module) -> bool:
        """Whether code may go through all of a module's names, and so come upon a helper."""
        patterns = self._project.usage.scoped_patterns.get(module.first)
        return (patterns is not None and patterns.match("*")) or module.stem in self._listed_stems

    @cached_property
    def _listed_stems(self) -> set[str]:
        """Modules that a file which lists or sets members handles as objects."""
        return {
            stem
            for module, targets in self._project.usage.targets.items()
            if module.role is not Role.TEST
            and (
                "inspect.getmembers" in module.facts.qualified_names
                or "setattr" in module.facts.unbound_names
            )
            for target in targets
            if not target.definitions
            for stem in target.stems
        }

    def would_notice(self, module: Module, name: str) -> bool:
        """Whether a name that is new to a module could hide another, or be taken for the module's own."""
        project = self._project
        if self.is_searched(module) or name in self.submodules(module):
            return True
        if name.startswith("_"):
            return False
        return (
            "__getattr__" in module.names
            or module.stem in project.usage.escaped
            or any(
                name in each.names
                or name in each.facts.global_names
                or name in project.resolver.starred(each)
                for each in self._star_importers.get(module, ())
            )
        )

    def submodules(self, module: Module) -> list[str]:
        """Names that a package is given when they are imported, whatever it had bound to them."""
        return self._children.get(module.stem, []) if module.is_package else []

    @cached_property
    def _children(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for stem in self._project.tree.stems:
            package, _, name = stem.rpartition("/")
            found.setdefault(package, []).append(name)
        return found

    @cached_property
    def _star_importers(self) -> dict[Module, list[Module]]:
        found: dict[Module, list[Module]] = {}
        for module in (each for each in self._project.modules.values() if "*" in each.names):
            for source in self._project.resolver.star_sources(module):
                if source.facts.exports is None or source.facts.computed_exports:
                    found.setdefault(source, []).append(module)
        return found

    def is_patched(self, module: Module, name: str) -> bool:
        ids = module.names.get(name, ())
        if ids and (self.is_searched(module) or not self._project.usage.patched.isdisjoint(ids)):
            return True
        return (module.stem.rpartition("/")[2], name) in self._patched_tails

    @cached_property
    def _patched_tails(self) -> set[tuple[str, ...]]:
        """A patch can give a module a name that it does not bind, such as `open`."""
        found: set[tuple[str, ...]] = set()
        for module, targets in self._project.usage.targets.items():
            facts = module.facts
            paths = [*facts.dotted_strings, *(facts.qualified_names[index] for index in facts.assigned_names)]
            held = (stem for each in targets if not each.definitions for stem in each.stems)
            if module.role is Role.TEST and (stems := set(held)):
                words = BUILTINS & set().union(*(each.words for each in facts.definitions))
                found.update((stem.rpartition("/")[2], word) for stem in stems for word in words)
            found.update(tuple(each.rsplit(".", 2)[-2:]) for each in paths)
        return found

    def _reads_surroundings(self, module: Module) -> bool:
        """Whether loading a module sooner could fail, or could fix a setting before it is made."""
        facts = module.facts
        return any(
            facts.qualified_names[index].startswith(_SURROUNDINGS) for index in facts.import_time_names
        )
