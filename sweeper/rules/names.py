"""What the names that a patch removes or starts to use mean elsewhere (rules 6, 7 and 9)."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from sweeper.kinds import doomed_tests
from sweeper.records import Refutation
from sweeper.rules.catalogue import Rule
from sweeper.rules.changes import FileChange
from sweeper_analyzers.candidates import Candidate
from sweeper_analyzers.facts import DefKind, Signature, is_mangled, is_private
from sweeper_analyzers.link.modules import PyModule
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import Role
from sweeper_analyzers.semantic.imports import is_plumbing


class NameCheck:
    def __init__(
        self, project: Project, changes: Mapping[str, FileChange], candidates: Sequence[Candidate]
    ) -> None:
        self._doomed_tests = [site for candidate in candidates for site in doomed_tests(candidate)]
        self._project = project
        self._changes = {project.modules[path]: change for path, change in changes.items()}
        self._lost = {
            module.first + index
            for module, change in self._changes.items()
            for symbol in change.lost
            for index in module.facts.find(symbol)
        }

    def violations(self) -> Iterator[Refutation]:
        """Yield a refutation for each use of a name that would be missing, and for clashing members."""
        for module, change in self._changes.items():
            for path in change.paths_to_lost_names:
                if self._lost.intersection(self._project.resolver.path(module, path).through):
                    yield Refutation(Rule.STILL_LOADS, f"{module.path} uses {path}, which would be gone")
            for path in (*change.new_paths, *(imported.target for imported in change.new_imports)):
                if not self._exists(module, path):
                    yield Refutation(
                        Rule.STILL_LOADS, f"{module.path} would use {path}, which does not exist"
                    )
        for symbol_id in sorted(self._lost):
            yield from self._still_needed(symbol_id)
        yield from self._clashing_members()

    def _clashing_members(self) -> Iterator[Refutation]:
        """Yield a violation where patches add methods of one name to related classes."""
        holders: dict[str, list[int]] = {}
        for module, change in self._changes.items():
            for holder, _, name in (symbol.rpartition(".") for symbol in change.gained):
                for index in module.facts.find(holder) if holder else ():
                    if module.facts.definitions[index].kind is DefKind.CLASS:
                        holders.setdefault(name, []).append(module.first + index)
        for name, ids in holders.items():
            if any(one in self._project.classes.related(other) for one, other in combinations(ids, 2)):
                yield Refutation(
                    Rule.SAME_MEANING, f"{name} is added to two classes that can meet in one object"
                )

    def _exists(self, module: PyModule, path: str) -> bool:
        """Whether a dotted path resolves after the patch. One that cannot be checked counts as found."""
        holder, _, name = path.rpartition(".")
        target = self._project.resolver.path(module, holder if holder.strip(".") else f"{holder}.")
        holders = [owner for stem in target.stems for owner in self._project.by_stem.get(stem, ())]
        if (not holder and path[0] != ".") or target.outside or not holders or name == "*":
            return True
        return not self._project.resolver.path(module, path).outside or any(
            "__getattr__" in class_id.names
            or "*" in class_id.names
            or (class_id in self._changes and name in self._changes[class_id].gained)
            for class_id in holders
        )

    def _still_needed(self, symbol_id: int) -> Iterator[Refutation]:
        """Yield a refutation for each reason that a removed definition must stay."""
        project = self._project
        module, definition = project.module_of[symbol_id], project.definitions[symbol_id]
        where = f"{module.symbol(symbol_id)} of {module.path}"
        is_test = module.role is Role.TEST and definition.name.lower().startswith("test")
        if (
            is_test
            and definition.kind in (DefKind.FUNCTION, DefKind.CLASS)
            and not self._is_inherited(symbol_id)
            and not any(site.holds(project.site(symbol_id)) for site in self._doomed_tests)
        ):
            yield Refutation(Rule.TESTS_PASS, f"the test {where} would be lost")
        deleted = {other.path for other, change in self._changes.items() if change.is_deleted}
        if any(origin.path not in deleted for origin in project.usage.pinned.get(symbol_id, ())):
            yield Refutation(Rule.STILL_LOADS, f"{where} is reached by a string, a star import or its module")
        for user in project.usage.users.get(symbol_id, set()).difference(self._changes):
            yield Refutation(Rule.STILL_LOADS, f"{user.path} still uses {where}")
        is_taken = any(
            definition.name in change.attributes_to_lost_names for change in self._changes.values()
        )
        if is_taken and project.is_member(symbol_id) and not self._is_inherited(symbol_id):
            yield Refutation(Rule.STILL_LOADS, f"{where} is still used as an attribute")

    def _is_inherited(self, symbol_id: int) -> bool:
        is_heritable = self._project.is_member(symbol_id) and not is_mangled(
            self._project.definitions[symbol_id].name
        )
        return bool(is_heritable and self._inherited_signatures(symbol_id))

    def _inherited_signatures(self, symbol_id: int) -> list[Signature | None]:
        """Return the signatures that a class's bases will have for a member. None is one that is unread."""
        project, classes = self._project, self._project.classes
        name = project.definitions[symbol_id].name
        ancestors = classes.ancestors(project.parent(symbol_id))
        module = project.module_of[symbol_id]
        own = self._changes.get(module)
        added = own.new_bases.get(module.symbol(ancestors[0]), ()) if own else ()
        found: list[Signature | None] = [
            other.gained[f"{base}.{name}"]
            for base in added
            for other in self._changes.values()
            if f"{base}.{name}" in other.gained
        ]
        for base in ancestors[1:]:
            change = self._changes.get(project.module_of[base])
            symbol = f"{project.module_of[base].symbol(base)}.{name}"
            if change and symbol in change.gained:
                found.append(change.gained[symbol])
            found += (
                project.definitions[i].signature
                for i in classes.members(base).get(name, ())
                if i not in self._lost
            )
        if any(name in project.library.hooks(base).names for base in classes.outside_bases(ancestors)):
            found.append(None)
        return found

    def public_names_lost(self) -> Iterator[str]:
        """Yield `path:name` for each public module or name that is removed, or changes how it is used."""
        for module, change in self._changes.items():
            if change.is_deleted and not module.is_private:
                yield f"{module.path}:{self._project.tree.dotted_name(module)}"
            for symbol in sorted({*change.lost, *change.resigned, *change.redirected}):
                ids = module.find(symbol)
                if any(
                    self._is_public(symbol_id) and not self._lives_on(symbol_id, change) for symbol_id in ids
                ):
                    yield f"{module.path}:{symbol}"

    def _is_public(self, symbol_id: int) -> bool:
        project = self._project
        module, definition = project.module_of[symbol_id], project.definitions[symbol_id]
        if definition.name in (module.facts.exports or ()) and not definition.parent:
            return True
        if definition.kind is DefKind.IMPORT:
            is_offered = module.is_package and not definition.parent and not is_plumbing(definition)
            return is_offered and not is_private(definition.name)
        holder = symbol_id
        while not project.is_top_level(holder):
            holder = project.parent(holder)
            if project.definitions[holder].kind is DefKind.FUNCTION:
                return False
        return not is_private(definition.name)

    def _lives_on(self, symbol_id: int, change: FileChange) -> bool:
        """Whether the name is still inherited, imported or aliased, and takes the same calls."""
        project = self._project
        module, definition = project.module_of[symbol_id], project.definitions[symbol_id]
        symbol = module.symbol(symbol_id)
        if symbol in change.resigned:
            return False
        if symbol in change.lost:
            inherited = self._inherited_signatures(symbol_id) if project.is_member(symbol_id) else []
            passed_on = definition.signature[1:]
            takes_anything = passed_on and all(parameter.is_variadic for parameter in passed_on)
            return bool(inherited) and (inherited[0] == definition.signature or bool(takes_anything))
        if not (target := change.redirected[symbol]):
            return False
        is_import = any(imported.target == target for imported in change.new_imports)
        found = (
            project.resolver.path(module, target)
            if is_import
            else project.resolver.name(module, target, definition.parent)
        )
        signatures = {project.definitions[definition].signature for definition in found.definitions}
        name = target.rpartition(".")[2]
        signatures |= {
            other.gained[name] for other in self._changes.values() if name in other.gained and not signatures
        }
        return signatures == {definition.signature}
