"""Changes to the names that a module binds, and to when it is loaded."""

from sweeper_analyzers.facts import BUILTINS, DefKind
from sweeper_analyzers.knowledge import Aspect, knowledge
from sweeper_analyzers.link.modules import PyModule
from sweeper_analyzers.link.origins import Origin, Sourced
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import Role
from sweeper_analyzers.semantic.model import Change, Observations, Reason, Reasons, because
from sweeper_analyzers.semantic.side_effects import SideEffects


class AddName(Change, frozen=True):
    """A module gains a name. The default stands for a private one that is yet to be chosen."""

    module: PyModule
    name: str = "_"

    def reasons(self, project: Project) -> Reasons:
        module, name = self.module, self.name
        yield because(
            _search_of(project, module),
            f"{module.path} is searched for names at run time, which could turn up a new one",
        )
        if name in project.tree.submodules(module):
            yield Reason(f"loading the submodule {name} would replace it")
        if name.startswith("_"):
            return
        if "__getattr__" in module.names:
            yield Reason(f"it would hide what the __getattr__ of {module.path} answers")
        yield because(project.usage.escaped.origin(module.stem), f"{module.path} is handled as an object")
        offers_all = module.facts.exports is None or module.facts.computed_exports
        for importer in project.usage.star_importers.get(module, ()) if offers_all else ():
            if any(name in bound for bound in (importer.names, importer.facts.global_names)) or (
                name in project.resolver.starred(importer)
            ):
                yield Reason(f"a star import would hide another {name}", Origin(importer.path))


class MoveReader(Change, frozen=True):
    """Code that reads a name moves into or out of a module, so that it finds another binding of it."""

    module: PyModule
    name: str

    def reasons(self, project: Project) -> Reasons:
        text = f"{self.name} is patched from outside its module"
        if bindings := self.module.names.get(self.name):
            yield because(project.usage.patched.origin(*bindings) or _search_of(project, self.module), text)
        module_name = self.module.stem.rpartition("/")[2]
        yield because(project.shared(_patched_names).origin((module_name, self.name)), text)


class RedirectCalls(Change, frozen=True):
    """A function goes, and the calls that plainly name it are rewritten."""

    function_id: int

    def reasons(self, project: Project) -> Reasons:
        usage, module = project.usage, project.module_of[self.function_id]
        name, parent = project.definitions[self.function_id].name, project.parent(self.function_id)
        named = usage.pinned.origin(self.function_id) or usage.words.origin(name)
        yield because(named, f"a string, a star import or a module object leads to {name}")
        yield because(usage.patterns.match(name) or usage.joined(name), f"a built name may be {name}")
        for scope in project.classes.related(parent) if project.is_member(self.function_id) else [parent]:
            yield because(usage.lookup_in(scope, name), f"{name} may be looked up by a computed name")
        if project.is_member(self.function_id):
            yield because(usage.attributes.origin(name), f"{name} is taken from an object of unknown type")
        else:
            unseen = usage.holder_of(module, name) or usage.unseen_use(module, name)
            yield because(unseen, f"{name} may be taken from its module as an attribute")


class RemoveUnused(Change, frozen=True):
    """A definition that no live code names is deleted, with the rest of its group."""

    symbol_id: int
    group: frozenset[int]

    def reasons(self, project: Project) -> Reasons:
        definition, module = project.definitions[self.symbol_id], project.module_of[self.symbol_id]
        effects, classes = project.shared(SideEffects), project.classes
        for index in definition.uses if definition.kind is DefKind.VARIABLE else ():
            used = module.facts.definitions[index]
            fills_itself = any("defaultdict" in call for call in used.calls)
            is_variable = used.kind is DefKind.VARIABLE
            if is_variable and (fills_itself or effects.on_definition(module.first + index)):
                yield Reason(f"reading {used.name} may change it")
        if not project.is_member(self.symbol_id):
            return
        class_id = project.parent(self.symbol_id)
        members = classes.member_ids(class_id)
        abstract = {member for member in members if project.definitions[member].is_abstract}
        if abstract and abstract <= self.group:
            yield Reason("its class would no longer be abstract")
        for relative in classes.related(class_id):
            origin = project.usage.lookup_in(relative, definition.name, inherited=True)
            yield because(origin, "a base class looks members up by a name that it is given")
        if effects.inspects_subclasses(classes.related(class_id)):
            yield Reason("a metaclass or __init_subclass__ may go through the members of its class")


class LoadEarlier(Change, frozen=True):
    """A module is loaded where it was not before, or sooner."""

    module: PyModule

    def reasons(self, project: Project) -> Reasons:
        facts = self.module.facts
        if any(facts.qualified_names[index] in knowledge().environment for index in facts.import_time_names):
            yield Reason("it reads its environment as it loads", Origin(self.module.path))
        if project.shared(SideEffects).on_load(self.module):
            yield Reason("loading it has side effects", Origin(self.module.path))


def _search_of(project: Project, module: PyModule) -> Origin | None:
    """Return where code may go through all of a module's names."""
    return project.usage.lookup_in(module.first, "*") or project.shared(_listed_modules).origin(module.stem)


def _held_modules(project: Project, module: PyModule) -> set[str]:
    """Return the stems of the modules that a file handles as objects."""
    targets = project.usage.targets[module]
    return {stem for target in targets if not target.definitions for stem in target.stems}


def _listed_modules(project: Project) -> Sourced[str]:
    """Return the stems of the modules that are held by a file which lists or sets members."""
    stems = Sourced[str]()
    observations = project.shared(Observations).everywhere(Aspect.ALL_MEMBERS, Aspect.SETS_MEMBERS)
    for module, origin in {found.module: found.origin for found in observations}.items():
        if module.role is not Role.TEST:
            stems.add(_held_modules(project, module), origin)
    return stems


def _patched_names(project: Project) -> Sourced[tuple[str, ...]]:
    """Return each patched name, after its module's. The module may not bind it, as with `open`."""
    patched = Sourced[tuple[str, ...]]()
    for module in project.modules.values():
        facts, origin = module.facts, Origin(module.path)
        dotted = [*facts.dotted_strings, *(facts.qualified_names[index] for index in facts.assigned_names)]
        patched.add((tuple(name.rsplit(".", 2)[-2:]) for name in dotted), origin)
        if module.role is Role.TEST and (stems := _held_modules(project, module)):
            builtins = BUILTINS & module.words
            patched.add(((stem.rpartition("/")[2], name) for stem in stems for name in builtins), origin)
    return patched
