"""Code elsewhere that could tell that a function has moved, or that a name has been added."""

from collections.abc import Iterator
from functools import cache, cached_property

from sweeper_analyzers.duplicates.passages import Passage
from sweeper_analyzers.facts import BUILTINS, Definition, Form, Trait
from sweeper_analyzers.link.modules import Module, join
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import Role

_STACK_READERS = frozenset(
    {"sys._getframe", "inspect.currentframe", "inspect.stack", "traceback.extract_stack"}
)
_SURROUNDINGS = ("os.environ", "os.getenv", "os.getcwd", "sys.argv")
_ANCESTRY = frozenset({"__bases__", "__base__", "__mro__"})


class Observers:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._takes_classes_apart = cache(self._may_take_classes_apart)
        self._minds_lifetimes = cache(self._may_mind_lifetimes)
        self.counts_frames = cache(self._may_count_frames)
        self.reads_surroundings = cache(self._reads_surroundings)

    def is_searched(self, module: Module) -> bool:
        """Whether code may go through all of a module's names, and so come upon a helper."""
        patterns = self._project.usage.scoped_patterns.get(module.first)
        return (patterns is not None and patterns.match("*")) or module.stem in self._listed_stems

    @cached_property
    def _listed_stems(self) -> set[str]:
        """Modules that a file which lists members handles as objects."""
        return {
            stem
            for module, targets in self._project.usage.targets.items()
            if module.role is not Role.TEST and "inspect.getmembers" in module.facts.paths
            for target in targets
            if not target.definitions
            for stem in target.stems
        }

    def would_notice(self, module: Module, name: str) -> bool:
        """Whether a name that is new to a module could hide another, or be taken for the module's own."""
        project = self._project
        if self.is_searched(module) or (module.is_package and join(module.stem, name) in project.tree.stems):
            return True
        if name.startswith("_"):
            return False
        return module.stem in project.usage.escaped or any(
            name in each.names or name in each.facts.global_names or name in project.resolver.starred(each)
            for each in self._star_importers.get(module, ())
        )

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
            paths = [*facts.dotted_strings, *(facts.paths[index] for index in facts.stored_paths)]
            held = (stem for each in targets if not each.definitions for stem in each.stems)
            if module.role is Role.TEST and (stems := set(held)):
                words = BUILTINS & set().union(*(each.words for each in facts.definitions))
                found.update((stem.rpartition("/")[2], word) for stem in stems for word in words)
            found.update(tuple(each.rsplit(".", 2)[-2:]) for each in paths)
        return found

    def _reads_surroundings(self, module: Module) -> bool:
        """Whether loading a module sooner could fail, or could fix a setting before it is made."""
        facts = module.facts
        return any(facts.paths[index].startswith(_SURROUNDINGS) for index in facts.early_paths)

    def _may_count_frames(self, module: Module, name: str) -> bool:
        """Whether a name is a function of the repository that finds its caller on the stack."""
        return not self._stack_readers.isdisjoint(self._project.resolver.name(module, name).definitions)

    def frame_counting_method(self, function: Definition) -> str:
        """A method that a function may call, and that finds its caller on the stack."""
        methods = self._stack_reading_methods
        return min(methods.intersection((*function.attributes, *function.own_attributes)), default="")

    @cached_property
    def _stack_readers(self) -> set[int]:
        return {
            symbol_id
            for module in self._project.modules.values()
            if not _STACK_READERS.isdisjoint(module.facts.paths)
            for symbol_id, each in enumerate(module.facts.definitions, module.first)
            if each.form is Form.FUNCTION and any(module.facts.paths[i] in _STACK_READERS for i in each.paths)
        }

    @cached_property
    def _stack_reading_methods(self) -> set[str]:
        project = self._project
        methods = (each for each in self._stack_readers if project.owners[each].role is not Role.TEST)
        names = (project.definitions[each].name for each in methods if project.is_member(each))
        return {name for name in names if not name.startswith("__")}

    def may_read_source(self, function: Passage) -> bool:
        is_handled = function.function.traits & Trait.PASSED_AROUND
        return bool(is_handled) and "inspect.getsource" in function.module.facts.paths

    def mortal_names(self, function: Passage) -> Iterator[str]:
        """What a function names that may make an object whose end is noticed."""
        project = self._project
        for name in function.body.free_names:
            for each in project.resolver.name(function.module, name).definitions:
                if project.definitions[each].form is Form.CLASS:
                    makers = [function.module, *(project.owners[i] for i in project.classes.ancestors(each))]
                else:
                    makers = [project.owners[each]] * (project.definitions[each].form is Form.FUNCTION)
                if any(map(self._minds_lifetimes, makers)):
                    yield name

    def _may_mind_lifetimes(self, module: Module) -> bool:
        return any(
            each.name == "__del__" or each.target.startswith("weakref") for each in module.facts.definitions
        )

    def is_taken_apart(self, class_id: int) -> bool:
        """Whether code that has the class may ask what is written in it, or what its bases are."""
        project = self._project
        users = (project.owners[class_id], *project.usage.users.get(class_id, ()))
        return any(map(self._takes_classes_apart, users))

    def _may_take_classes_apart(self, module: Module) -> bool:
        return "vars" in module.facts.unbound_names or any(
            not _ANCESTRY.isdisjoint(each.attributes) for each in module.facts.definitions
        )

    @cached_property
    def probed_attributes(self) -> set[str]:
        """Those that code tries on an object, to learn whether it has them."""
        project = self._project
        found: set[str] = set()
        for module in project.modules.values():
            facts = module.facts
            if "AttributeError" in facts.unbound_names:
                for body in (each for each in facts.bodies if "AttributeError" in each.free_names):
                    found.update(facts.definitions[body.function].attributes)
        for class_id in project.classes.bases:
            if any(each.endswith("runtime_checkable") for each in project.definitions[class_id].decorators):
                found.update(project.classes.members(class_id))
        return found

    def may_wrap_methods(self, class_id: int) -> bool:
        """Whether a class has a decorator that may replace each of its methods, a new one too."""
        project, module = self._project, self._project.owners[class_id]
        return any(
            "setattr" in project.owners[each].facts.unbound_names
            for name in project.definitions[class_id].decorators
            for each in project.resolver.name(module, name.removesuffix("()")).definitions
        )
