"""Which definitions can be reached from the code that surely runs."""

from collections import defaultdict
from collections.abc import Callable, Collection
from enum import IntEnum

from sweeper_analyzers.dead_code.intent import intent_to_keep
from sweeper_analyzers.facts import MODULE_INDEX, DefKind, Flags, is_private, is_special, mangle
from sweeper_analyzers.link.classes import UNKNOWN_BASE
from sweeper_analyzers.link.modules import PyModule
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import EDITABLE, Role
from sweeper_analyzers.semantic.exports import IdleExports
from sweeper_analyzers.semantic.model import Reason
from sweeper_analyzers.semantic.roots import Roots

_NEVER_REPORTED = (Role.FIXTURE, Role.EXCLUDED)
_NOT_REPORTED = Reason("its file is excluded, or is input for tests")
_IS_TEST = Reason("it is named like a test")
_IS_SPECIAL = Reason("a name with underscores at both ends belongs to a protocol")


class Life(IntEnum):
    DEAD = 0
    LIVE = 1
    IF_OUTSIDERS_USE_IT = 2


class Liveness:
    """Marks what is live. A definition needs a live parent, and must be a root or be named by live code."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.roots: dict[int, Reason] = {}
        """The definitions that are kept although no live code had named them."""
        self.order: list[int] = []
        """The definitions that are not dead, in the order in which that was found."""
        self.life = dict.fromkeys(project.definitions, Life.DEAD)
        self.untouchable: list[int] = []
        """Dead, but in files that no patch may edit, so what they use must stay."""
        self.unreached: defaultdict[int, set[int]] = defaultdict(set)
        """The private helpers that a function names only in statements that never run."""
        self._level = Life.LIVE
        self._pending: list[int] = []
        self._waiting: list[int] = []
        self._children: defaultdict[int, list[int]] = defaultdict(list)
        self._kept_with: defaultdict[int, list[int]] = defaultdict(list)
        """The children that live whenever their parent does."""
        self._imports: list[int] = []
        self._words = set(project.usage.outside_words)
        self._attributes: set[str] = set()
        self._own_uses: defaultdict[str, set[int]] = defaultdict(set)
        """For each attribute taken from self, the classes that do so."""
        self._class_uses: defaultdict[str, set[int]] = defaultdict(set)
        """For each attribute taken from a class by its name, that class and its relatives."""
        self._member_names: set[str] = set()
        self._trusts_hierarchy = not any(module.facts.builds_classes for module in project.modules.values())
        self._exports = project.shared(IdleExports)
        self._index()
        self._settle(self._is_kept)
        self._settle(self._keep_untouchable)
        self._level = Life.IF_OUTSIDERS_USE_IT
        self._settle(self._may_have_outside_users)

    def _index(self) -> None:
        """Queue every module as live, and index the definitions by their parents."""
        for module in self._project.modules.values():
            first, definitions = module.first, module.facts.definitions
            self._pending.append(first)
            for span in module.facts.unreachable:
                helpers = (module.names.get(name, ()) for name in span.sole_names if is_private(name))
                if not (span.is_switched_off or span.obstacle):
                    self.unreached[first + span.function].update(*helpers)
            for symbol_id, definition in enumerate(definitions[1:], first + 1):
                parent = definition.parent
                if definition.kind is DefKind.IMPORT:
                    self._imports.append(symbol_id)
                    continue
                children = self._kept_with if self.obvious_reason(module, definition.name) else self._children
                children[first + parent].append(symbol_id)
                if parent and definitions[parent].kind is DefKind.CLASS:
                    self._member_names.add(definition.name)

    def obvious_reason(self, module: PyModule, name: str) -> Reason | None:
        """Return one of the commonest reasons to keep a name, which cost nothing to check."""
        if module.role in _NEVER_REPORTED:
            return _NOT_REPORTED
        if name.startswith("test") and module.role is Role.TEST:
            return _IS_TEST
        return _IS_SPECIAL if is_special(name) else None

    def _is_kept(self, symbol_id: int) -> bool:
        project = self._project
        if self._exports.is_re_export(symbol_id):
            return False
        if reason := project.shared(Roots).reason(symbol_id) or intent_to_keep(project, symbol_id):
            self.roots[symbol_id] = reason
        return reason is not None

    def _keep_untouchable(self, symbol_id: int) -> bool:
        """Whether it stays: it is kept anyway, or is made a root here as its file may not be edited."""
        if self._is_kept(symbol_id):
            return True
        if self._project.module_of[symbol_id].role in EDITABLE or self._exports.is_re_export(symbol_id):
            return False
        self.untouchable.append(symbol_id)
        self.roots[symbol_id] = Reason("nothing uses it, but its file may not be edited")
        return True

    def _may_have_outside_users(self, symbol_id: int) -> bool:
        """Whether it is public. In an application, only what is exported counts, with its members."""
        if self._exports.is_listed(symbol_id) or self._exports.is_re_export(symbol_id):
            return True
        project = self._project
        definition, parent = project.definitions[symbol_id], project.parent(symbol_id)
        in_function = project.definitions[parent].kind is DefKind.FUNCTION
        is_public = not (is_private(definition.name) or in_function or definition.kind is DefKind.IMPORT)
        if is_public and (self.life[parent] is self._level or not project.options.application):
            return True
        return self._keep_untouchable(symbol_id)

    def _settle(self, keeps: Callable[[int], bool]) -> None:
        """Mark all that is named or that `keeps` accepts. Names go first and imports last, by their cost."""
        life, parent = self.life, self._project.parent
        asked: set[int] = set()
        while True:
            self._spread()
            self._waiting = [waiter for waiter in self._waiting if not life[waiter]]
            self._pending = list(filter(self._is_named, self._waiting))
            if not self._pending:
                self._ask(keeps, self._waiting, asked)
            if not self._pending:
                self._imports = [import_id for import_id in self._imports if not life[import_id]]
                self._ask(keeps, [import_id for import_id in self._imports if life[parent(import_id)]], asked)
            if not self._pending:
                return

    def _ask(self, keeps: Callable[[int], bool], waiting: list[int], asked: set[int]) -> None:
        for symbol_id in waiting:
            if symbol_id not in asked and keeps(symbol_id):
                self._keep(symbol_id)
        asked.update(waiting)

    def _keep(self, symbol_id: int) -> None:
        """Keep a definition with its other bindings and its overrides, which a lookup would find too."""
        project = self._project
        name, parent = project.definitions[symbol_id].name, project.parent(symbol_id)
        self._pending.append(symbol_id)
        if project.definitions[parent].kind is DefKind.CLASS:
            self._own_uses[name].add(parent)
        elif project.definitions[symbol_id].parent == MODULE_INDEX:
            self._pending += project.module_of[symbol_id].names[name]

    def _spread(self) -> None:
        """Give the current level of life to the pending definitions, and to all that they use."""
        project, life, pending, level = self._project, self.life, self._pending, self._level
        definitions, module_of, imported = project.definitions, project.module_of, project.usage.imported
        attributes, words, sought = self._attributes, self._words, project.usage.sought
        while pending:
            symbol_id = pending.pop()
            if life[symbol_id]:
                continue
            life[symbol_id] = level
            self.order.append(symbol_id)
            if symbol_id in imported:
                pending += imported[symbol_id].through
                continue
            definition, module = definitions[symbol_id], module_of[symbol_id]
            if definition.kind is not DefKind.VARIABLE:
                pending += self._kept_with.get(symbol_id, ())
                self._waiting += self._children.get(symbol_id, ())
            first, unreached = module.first, self.unreached.get(symbol_id, ())
            for index in definition.uses:
                if not (life[first + index] or first + index in unreached):
                    pending.append(first + index)
            if symbol_id in sought:
                pending += sought[symbol_id]
            if definition.qualified_names:
                targets = project.usage.targets[module]
                for index in definition.qualified_names:
                    target = targets[index]
                    pending += target.through
                    if target.attributes:
                        is_class = not (target.outside or target.stems) and target.definitions
                        holders = target.definitions if is_class else ()
                        is_placed = self._take_from_classes(target.attributes[0], holders)
                        attributes.update(target.attributes[is_placed:])
            if definition.class_attributes:
                attributes.update(self._unplaced_attributes(symbol_id))
            else:
                attributes.update(definition.attributes)
            if definition.name != "__all__" or not self._exports.in_module(module):
                words.update(definition.words)
            # A name that is taken from anything already keeps all that self could.
            if not attributes.issuperset(definition.own_attributes):
                owner = _enclosing_class(project, symbol_id)
                for name in definition.own_attributes:
                    self._own_uses[name].add(owner)

    def _take_from_classes(self, name: str, holders: Collection[int]) -> bool:
        """Note `Class.name` as a use within that hierarchy. Returns False if it may mean anything else."""
        classes = self._project.classes
        is_placed = bool(holders) and all(
            holder in classes.bases
            and not self._project.definitions[holder].flags & Flags.REBOUND
            and any(name in classes.members(base) for base in classes.ancestors(holder))
            for holder in holders
        )
        if is_placed:
            self._class_uses[name].update(*map(classes.related, holders))
        return is_placed

    def _unplaced_attributes(self, user_id: int) -> set[str]:
        """Note what a definition takes from the classes of its file, and return its other attributes."""
        project, classes = self._project, self._project.classes
        user, first = project.definitions[user_id], project.module_of[user_id].first
        named = [first + index for index in user.uses if first + index in classes.bases]
        unplaced = set(user.attributes)
        for name in user.class_attributes:
            holders = [
                holder
                for holder in named
                if any(name in classes.members(base) for base in classes.ancestors(holder))
            ]
            if self._take_from_classes(name, holders):
                unplaced.remove(name)
        return unplaced

    def _is_named(self, symbol_id: int) -> bool:
        """Whether an attribute or a word in a string, in the code reached so far, may mean it."""
        project = self._project
        definition = project.definitions[symbol_id]
        name = definition.name
        if definition.parent == MODULE_INDEX:
            if name in self._words and (is_private(name) or self._may_be_spelled(symbol_id)):
                return True
            return name in self._attributes and self._may_be_attribute(symbol_id)
        parent = project.module_of[symbol_id].first + definition.parent
        if project.definitions[parent].kind is not DefKind.CLASS:
            return False
        if name in self._attributes or name in self._words or parent in self._class_uses.get(name, ()):
            return True
        if name.startswith("__"):
            mangled = mangle(name, project.definitions[parent].name)
            if mangled in self._attributes or mangled in self._words or mangled in self._own_uses:
                return True
        users = self._own_uses.get(name)
        return users is not None and (parent in users or any(self._may_mean(u, parent, name) for u in users))

    def _may_be_spelled(self, symbol_id: int) -> bool:
        """Whether a string may mean a public name. Many are everyday words, so it has to be near."""
        usage, module = self._project.usage, self._project.module_of[symbol_id]
        name = self._project.definitions[symbol_id].name
        is_own = name in module.words and (
            name not in (module.facts.exports or ()) or self._is_in_own_string(module, name)
        )
        return is_own or bool(usage.named_in_text(module, name)) or self._may_be_attribute(symbol_id)

    def _is_in_own_string(self, module: PyModule, name: str) -> bool:
        return any(name in user.words and user.name != "__all__" for user in module.facts.definitions)

    def _may_be_attribute(self, symbol_id: int) -> bool:
        """Whether `thing.name` may mean a top-level name, and not a member of some class."""
        usage, module = self._project.usage, self._project.module_of[symbol_id]
        name = self._project.definitions[symbol_id].name
        is_no_plugin = module.file_name.startswith("test_") or usage.is_imported(module)
        is_explained = name in self._member_names if is_private(name) else is_no_plugin
        return not is_explained or bool(usage.holder_of(module, name))

    def may_reach(self, function_id: int, member_id: int) -> bool:
        """Whether a function that takes a member's name from self can get that member."""
        project, name = self._project, self._project.definitions[member_id].name
        return self._may_mean(_enclosing_class(project, function_id), project.parent(member_id), name)

    def _may_mean(self, user: int, holder: int, name: str) -> bool:
        """Whether `self.name` in one class can reach the member of another."""
        classes = self._project.classes
        if not self._trusts_hierarchy or user not in classes.bases:
            return True
        related = classes.related(user)
        if holder in related or "mixin" in self._project.definitions[holder].name.lower():
            return True
        is_explained = any(name in classes.members(relative) for relative in related)
        has_unknown_base = UNKNOWN_BASE in classes.outside_bases(related)
        return not is_explained or has_unknown_base or self._may_borrow(holder, user)

    def _may_borrow(self, borrower: int, lender: int) -> bool:
        """Whether a class names another, as `run = Other.run` or `Other.run(self)` does."""
        project, classes = self._project, self._project.classes
        lenders = set(classes.descendants(lender))
        users = (borrower, *classes.member_ids(borrower))
        return any(not lenders.isdisjoint(project.references(user)) for user in users)


def _enclosing_class(project: Project, symbol_id: int) -> int:
    """The class of the method that a definition is or lies in."""
    while project.definitions[symbol_id].parent != MODULE_INDEX:
        is_function = project.definitions[symbol_id].kind is DefKind.FUNCTION
        symbol_id = project.parent(symbol_id)
        if is_function and project.definitions[symbol_id].kind is DefKind.CLASS:
            return symbol_id
    return project.module_of[symbol_id].first
