"""Checks for a member that a class loses, and for what may see a class's members."""

import ast
import re
from collections.abc import Callable, Iterator
from itertools import chain, islice

from sweeper.verifier.classes import (
    OBJECT,
    class_builder,
    class_decorators,
    definition_of,
    family,
    is_unread,
    own_members,
    resolution_order,
    same_class,
    standard_class,
    subclasses,
)
from sweeper.verifier.flows import Look, Observer, Thing, observers, parameter_reads
from sweeper.verifier.module import Module
from sweeper.verifier.program import Place, Program, Symbol, remembered
from sweeper.verifier.review import Review, Subject
from sweeper.verifier.spellings import check_no_doctest, check_not_in_text, check_private
from sweeper.verifier.stdlib import is_standard, standard_object, standard_source
from sweeper.verifier.syntax import Function, is_private, last_name, line_of, string_of, walk
from sweeper.verifier.text import MOST_PLACES, DottedQuestion

_ATTRIBUTE_HOOKS = ("__getattr__", "__getattribute__", "__setattr__", "__dir__")
_LISTING_WORDS = ("vars", "dir", "getmembers", "__dict__")
_READERS_OF_ANY_STATE = {"default": r"<name>=(vars|lambda .*(__dict__|vars))", "__setattr__": r"\.<name> = "}
_SERIALIZERS = ("pickle.", "marshal.", "shelve.", "json.", "xmlrpc.")
_LIST_THEIR_MEMBERS = ("types.SimpleNamespace", "argparse.Namespace", "typing.Protocol")
_MANGLED = re.compile(r"_([^_]\w*?)(__\w+)")
_WORD_END = re.compile(r"[^_]_")
"""Finds the underscore that ends a word of a name, as in `visit_` of `visit_call`."""


def check_removed_member(
    review: Review, subject: Subject, owner: Symbol, name: str, *, on_instances: bool = False
) -> None:
    """Check the removal of a member, or with `on_instances` of an attribute that methods stored."""
    if any(removed.key == subject.key for removed in review.removed):
        return
    review.removed.append(subject)
    written = subject.name.rpartition(".")[2]
    check_private(review, subject, written)
    check_no_doctest(review, subject)
    related = family(review.before, owner)
    for spelling in dict.fromkeys([written, name]):
        for place in _remaining_uses(review, related, spelling):
            review.doubt(subject, "still used", place, f"{subject} is removed, but {place} may still use it.")
        check_not_in_text(review, subject, spelling)
    is_field = not on_instances and not isinstance(subject.place.node, Function)
    check_plain_family(review, subject, owner, related, is_field=is_field)
    for relative in related:
        if hook := _attribute_hook(relative, name, written, on_instances):
            text = f"The code at {hook} takes part in attribute access, and may use {subject}."
            review.doubt(subject, "hook", hook, text)
        is_listed = relative.key in _LIST_THEIR_MEMBERS
        if is_listed or library_spells(getattr(standard_class(relative), "__module__", ""), name):
            text = f"{subject} at {subject.place} may be a hook of `{relative.name}`."
            review.doubt(subject, "hook", subject.place, text)

    check_class_not_named(review, subject, owner)
    if on_instances:
        _check_state_not_read(review, subject)
    if owner.name.endswith("Mixin") and not is_private(owner.name) and not subclasses(review.before, owner):
        text = (
            f"Nothing here inherits the mixin at {subject.place}, so subclasses elsewhere may use {subject}."
        )
        review.doubt(subject, "public", subject.place, text)
    _check_fills_no_role(review, subject, related, name)

    def may_see(observer: Observer) -> bool:
        if observer.look is Look.STANDARD and on_instances and observer.detail.startswith(_SERIALIZERS):
            return True
        if observer.look is Look.STANDARD:
            return library_spells(getattr(standard_object(observer.detail), "__module__", None) or "", name)
        if observer.look is Look.OWN_NAMES and (observer.thing is Thing.INSTANCE) != on_instances:
            return False
        return observer.look not in (Look.BASES, Look.SOURCE, Look.STORE) and observer.may_find(name)

    check_unobserved(review, subject, owner, may_see, class_observers(review.before, owner))


def _check_state_not_read(review: Review, subject: Subject) -> None:
    """Doubt the loss of an attribute where code serialises or watches whatever object its caller gives it."""
    module = subject.place.module
    places = [
        Place.at_line(module, line)
        for line in module.lines_spelling("pickle")
        if "dump" in module.lines[line - 1]
    ]
    for word, hint in _READERS_OF_ANY_STATE.items():
        places += (
            Place.at_line(other, next(other.lines_spelling(word)))
            for other in review.after.search(word, hint=hint)
        )
    for place in places:
        review.doubt(
            subject, "listed", place, f"{place} may see every attribute of an object, and so {subject}."
        )


def check_class_not_named(review: Review, subject: Subject, owner: Symbol) -> None:
    """Doubt a change to a class that a setting names by its dotted path, for unread code to load."""
    for heir in [owner, *subclasses(review.before, owner)]:
        assert heir.module is not None
        package = review.before.package_of(heir.module)
        holders = [holder.stem for holder in (heir.module, package) if holder]
        for holder in holders:
            review.ask(subject, DottedQuestion(holder, heir.name))
        for module in review.after.search(heir.name, any_of=holders, hint=r"""[.:]<name>["']"""):
            for node in module.occurrences(heir.name):
                is_path = (string_of(node) or "").endswith((f".{heir.name}", f":{heir.name}"))
                if is_path and "patch" not in module.lines[line_of(node) - 1]:
                    place = Place(module, node)
                    text = f"{place} names `{heir.name}` by its path, so unread code may use {subject}."
                    review.doubt(subject, "listed", place, text)


def _check_fills_no_role(review: Review, subject: Subject, related: list[Symbol], name: str) -> None:
    """Doubt a member that a protocol asks for, that a mangled name means, or that overrides something."""
    member = subject.place.node
    users = [(other, name) for other in review.after.search(name, "Protocol")]
    is_written_mangled = subject.name.endswith(f".{name}")
    if is_written_mangled and (found := _MANGLED.fullmatch(name)):
        users += [(other, found[2]) for other in review.after.search(found[2], found[1])]
    for other, spelling in users:
        for node in other.occurrences(spelling):
            owner = other.class_of(node)
            is_protocol = owner is not None and any("Protocol" in ast.unparse(base) for base in owner.bases)
            if is_protocol or spelling != name:
                place = Place(other, node)
                review.doubt(subject, "still used", place, f"{place} may depend on {subject} being there.")
    if isinstance(member, Function) and "abstractmethod" in map(last_name, member.decorator_list):
        present = same_class(review.after, related[0])
        marks = (
            mark
            for nodes in own_members(present).values()
            for mark in getattr(nodes[0], "decorator_list", ())
        )
        if "abstractmethod" not in map(last_name, marks):
            review.doubt(
                subject, "hook", subject.place, f"{subject} at {subject.place} keeps its class abstract."
            )
    calls_parent = any(last_name(node) == name for node in walk(member)) and "super" in map(
        last_name, walk(member)
    )
    if calls_parent and any(relative.is_external and relative != OBJECT for relative in related):
        text = f"{subject} at {subject.place} calls its namesake in a base, so it may be a hook."
        review.doubt(subject, "hook", subject.place, text)


def _attribute_hook(symbol: Symbol, name: str, written: str, on_instances: bool) -> Place | None:
    """Return a member that may run when an attribute is used. `written` is its name before mangling."""
    members, module = own_members(symbol), symbol.module
    if module is None:
        return None
    hooks = [members[hook][0] for hook in _ATTRIBUTE_HOOKS if hook in members]
    # A descriptor under the public name may keep its value under the private one.
    if written.startswith("_"):
        hooks += [node for node in members.get(written.lstrip("_"), ()) if not isinstance(node, Function)]
    if on_instances:
        namesakes = members.get(name, ())
        hooks += [node for node in namesakes if not isinstance(module.assigned_value(node), ast.Constant)]
    return Place(module, hooks[0]) if hooks else None


def class_names(classes: list[Symbol]) -> list[str]:
    """Return the unqualified names of those classes that the repository defines."""
    return [symbol.name.rpartition(".")[2] for symbol in classes if symbol.module]


def check_plain_family(
    review: Review, subject: Subject, owner: Symbol, related: list[Symbol], *, is_field: bool
) -> None:
    """Doubt a change to a class whose body, or whose subclass's, is given to a metaclass or a decorator."""
    program = review.before
    opening = f"{subject} at {subject.place} is in a class that"
    for relative in related:
        builder = class_builder(program, relative)
        if is_unread(relative):
            text = f"{opening} inherits from `{builder}`, which was not read and may look for it."
            review.doubt(subject, "unread base", subject.place, text)
        elif builder and (is_field or not relative.is_external):
            text = f"{opening} `{builder}` builds, which may read its members."
            review.doubt(subject, "metaclass", subject.place, text)
    for heir in [owner, *subclasses(program, owner)]:
        for decorator in class_decorators(program, heir):
            assert heir.module is not None
            callee = decorator.func if isinstance(decorator, ast.Call) else decorator
            key = program.key_of(heir.module, callee)
            if is_field or subject.name.endswith("__") or not is_standard(key):
                place = Place(heir.module, decorator)
                text = f"The decorator at {place} is given the class, and may read {subject}."
                review.doubt(subject, "decorator", place, text)


def check_moved_member(review: Review, subject: Subject, owner: Symbol) -> None:
    """Doubt a member's new position in its class, if something may go through the members in order."""
    check_plain_family(review, subject, owner, family(review.before, owner), is_field=False)
    in_order = (Look.OWN_NAMES, Look.ALL_NAMES, Look.UNREAD)
    found = class_observers(review.before, owner)
    check_unobserved(review, subject, owner, lambda observer: observer.look in in_order, found)


def check_unobserved(
    review: Review,
    subject: Subject,
    owner: Symbol,
    may_see: Callable[[Observer], bool],
    found: Iterator[Observer],
) -> None:
    """Doubt the first few of the observers found for which `may_see` holds."""
    for observer in islice(filter(may_see, found), MOST_PLACES + 1):
        text = f"{observer.describe(f'`{owner.name}`')}, and so may notice the change to {subject}."
        review.doubt(subject, "listed", observer.place, text)


def class_observers(
    program: Program, owner: Symbol, *, only_listers: bool = False, far: bool = True
) -> Iterator[Observer]:
    """Yield what may look inside a class, its subclasses or their instances.

    With `only_listers`, a file outside the family is read only if it spells a way to list members.
    """
    for relative in family(program, owner):
        yield from _observers_of_self(program, relative, relative.node, far)
    any_of = _LISTING_WORDS if only_listers else ()
    heirs = [owner, *subclasses(program, owner)]
    uses = (place for heir in heirs for place in program.references(heir, any_of=any_of))
    yield from observers(program, ((place, Thing.CLASS) for place in uses), far=far)
    for ancestor in filter(definition_of, resolution_order(program, owner)[1:]):
        uses = (place for place in program.references(ancestor, hint=r"<name>\.__subclasses__"))
        listings = (place for place in uses if last_name(place.module.parent(place.node)) == "__subclasses__")
        yield from observers(program, ((place, Thing.CLASS) for place in listings))


@remembered
def _observers_of_self(program: Program, symbol: Symbol, _node: ast.AST | None, far: bool) -> list[Observer]:
    """Return the observers that a class's methods give `self` or `cls` to. `_node` only keys the cache."""
    if not (definition := definition_of(symbol)):
        return []
    module, node = definition
    starts = []
    for method in chain.from_iterable(module.bindings(node).values()):
        if not isinstance(method, Function):
            continue
        marks = {last_name(decorator) for decorator in method.decorator_list}
        if "staticmethod" not in marks:
            takes_class = "classmethod" in marks or method.name in ("__new__", "__init_subclass__")
            thing = Thing.CLASS if takes_class else Thing.INSTANCE
            starts += [(place, thing) for place in parameter_reads(module, method)]
    for place, _ in starts:
        match module.parent(place.node):
            case ast.Attribute(attr="__class__", ctx=ast.Store()):
                return [Observer(place, Look.LOST, Thing.CLASS)]
    return list(observers(program, starts, far=far))


def _remaining_uses(review: Review, related: list[Symbol], name: str) -> Iterator[Place]:
    """Yield the code that may still use a member of these classes after the change."""
    keys = {relative.key for relative in related}
    for module in review.after.search(name):
        for node in module.occurrences(name):
            owner = module.class_of(node)
            is_related = owner is not None and Symbol.of(module, owner).key in keys
            if isinstance(node, ast.Attribute):
                is_use = is_related or not (owner and _is_namesake(review, module, owner, node, related))
            elif isinstance(node, ast.Name):
                is_read = isinstance(node.ctx, ast.Load)
                is_use = is_related and is_read and next(module.scopes_around(node)) is owner
            else:
                is_use = isinstance(node, ast.keyword | ast.MatchClass)
            if is_use:
                yield Place(module, node)


def _is_namesake(
    review: Review, module: Module, owner: ast.ClassDef, use: ast.Attribute, related: list[Symbol]
) -> bool:
    """Say whether `self.name` in an unrelated class is that class's own, and its methods run on no other."""
    if last_name(use.value) not in ("self", "cls"):
        return False
    order = resolution_order(review.after, Symbol.of(module, owner))
    stores = (
        node
        for node in module.occurrences(use.attr)
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
    )
    is_member = any(use.attr in own_members(ancestor) for ancestor in order)
    is_own = is_member or any(module.class_of(node) is owner for node in stores)
    # Finds a method that is taken from that class, or an object that changes its class.
    borrowing = re.compile(rf"\b{re.escape(owner.name)}\.\w|__class__ = ")
    texts = (relative.module.text for relative in related if relative.module)
    return is_own and not any(map(is_unread, order)) and not any(map(borrowing.search, texts))


def library_spells(module: str, name: str) -> bool:
    """Say whether a standard module spells a name, or quotes the start of it."""
    source = standard_source(module) if module else ""
    if re.search(rf"\b{re.escape(name)}\b", source):
        return True
    prefixes = [name[: found.end()] for found in _WORD_END.finditer(name)]
    return any(f"{prefix}'" in source or f'{prefix}"' in source for prefix in prefixes)
