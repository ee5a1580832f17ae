"""Checks for a member that a class loses or gains, and for what may see a class's members."""

import ast
import re
from collections.abc import Callable, Iterator
from itertools import islice

from sweeper.verifier.classes import (
    class_builder,
    class_decorators,
    definition_of,
    family,
    is_unread,
    own_members,
    resolution_order,
    standard_class,
    subclasses,
)
from sweeper.verifier.flows import Look, Observer, Thing, observers, parameter_reads
from sweeper.verifier.module import Module
from sweeper.verifier.program import Place, Program, Symbol, remembered
from sweeper.verifier.review import Review, Subject
from sweeper.verifier.spellings import check_not_in_text, check_private
from sweeper.verifier.stdlib import is_standard, standard_object, standard_source
from sweeper.verifier.syntax import Function, last_name
from sweeper.verifier.text import MOST_PLACES

_ATTRIBUTE_HOOKS = ("__getattr__", "__getattribute__", "__setattr__", "__dir__")
_LISTING_WORDS = ("vars", "dir", "getmembers", "__dict__")


def check_removed_member(
    review: Review, subject: Subject, owner: Symbol, name: str, *, on_instances: bool = False
) -> None:
    """Check the removal of a class's member, or with `on_instances` of an attribute that its methods stored."""
    if any(removed.key == subject.key for removed in review.removed):
        return
    review.removed.append(subject)
    written = subject.name.rpartition(".")[2]
    check_private(review, subject, written)
    related = family(review.before, owner)
    for spelling in dict.fromkeys([written, name]):
        for place in _remaining_uses(review, related, spelling):
            review.doubt(subject, "still used", place, f"{subject} is removed, but {place} may still use it.")
        check_not_in_text(review, subject, spelling)
    check_plain_family(
        review,
        subject,
        owner,
        related,
        is_field=not on_instances and not isinstance(subject.place.node, Function),
    )
    for relative in related:
        members = own_members(relative)
        hooks = [members[hook][0] for hook in _ATTRIBUTE_HOOKS if hook in members]
        # A descriptor under the public name may keep its value under the private one.
        hooks += [node for node in members.get(written.lstrip("_"), ()) if not isinstance(node, Function)]
        for node in members.get(name, ()) if on_instances and relative.module else ():
            assert relative.module is not None
            if not isinstance(relative.module.assigned_value(node), ast.Constant):
                hooks.append(node)
        if relative.module and hooks:
            place = Place(relative.module, hooks[0])
            review.doubt(
                subject,
                "hook",
                place,
                f"The code at {place} takes part in attribute access, and may use {subject}.",
            )
        if library_spells(getattr(standard_class(relative), "__module__", ""), name):
            review.doubt(
                subject,
                "hook",
                subject.place,
                f"{subject} at {subject.place} may be a hook of `{relative.name}`.",
            )

    def may_see(observer: Observer) -> bool:
        if observer.look is Look.STANDARD:
            return library_spells(getattr(standard_object(observer.detail), "__module__", None) or "", name)
        if observer.look is Look.OWN_NAMES and (observer.thing is Thing.INSTANCE) != on_instances:
            return False
        return observer.look not in (Look.BASES, Look.SOURCE, Look.STORE) and observer.may_find(name)

    check_unobserved(review, subject, owner, may_see, class_observers(review.before, owner))


def check_plain_family(
    review: Review, subject: Subject, owner: Symbol, related: list[Symbol], *, is_field: bool
) -> None:
    """Doubt a change to a class whose body, or whose subclass's, is given to a metaclass or a decorator."""
    program = review.before
    for relative in related:
        builder = class_builder(program, relative)
        if is_unread(relative):
            text = f"{subject} at {subject.place} is in a class that inherits from `{builder}`, which was not read and may look for it."
            review.doubt(subject, "unread base", subject.place, text)
        elif builder and (is_field or not relative.is_external):
            text = f"{subject} at {subject.place} is in a class that `{builder}` builds, which may read its members."
            review.doubt(subject, "metaclass", subject.place, text)
    for heir in [owner, *subclasses(program, owner)]:
        for decorator in class_decorators(program, heir):
            assert heir.module is not None
            key = program.key_of(
                heir.module, decorator.func if isinstance(decorator, ast.Call) else decorator
            )
            if is_field or subject.name.endswith("__") or not is_standard(key):
                place = Place(heir.module, decorator)
                review.doubt(
                    subject,
                    "decorator",
                    place,
                    f"The decorator at {place} is given the class, and may read {subject}.",
                )


def check_unobserved(
    review: Review,
    subject: Subject,
    owner: Symbol,
    may_see: Callable[[Observer], bool],
    found: Iterator[Observer],
) -> None:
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
    if not (definition := definition_of(symbol)):
        return []
    module, node = definition
    starts = []
    for method in (binding for nodes in module.bindings(node).values() for binding in nodes):
        if isinstance(method, Function):
            marks = {last_name(decorator) for decorator in method.decorator_list}
            takes_class = "classmethod" in marks or method.name in ("__new__", "__init_subclass__")
            if "staticmethod" not in marks:
                starts += [
                    (place, Thing.CLASS if takes_class else Thing.INSTANCE)
                    for place in parameter_reads(module, method)
                ]
    for place, _ in starts:
        parent = module.parent(place.node)
        if (
            isinstance(parent, ast.Attribute)
            and parent.attr == "__class__"
            and isinstance(parent.ctx, ast.Store)
        ):
            return [Observer(place, Look.LOST, Thing.CLASS)]
    return list(observers(program, starts, far=far))


def _remaining_uses(review: Review, related: list[Symbol], name: str) -> Iterator[Place]:
    keys = {relative.key for relative in related}
    for module in review.after.search(name):
        for node in module.occurrences(name):
            owner = module.class_of(node)
            is_related = owner is not None and Symbol.of(module, owner).key in keys
            if isinstance(node, ast.Attribute):
                is_use = is_related or not (owner and _is_namesake(review, module, owner, node, related))
            elif isinstance(node, ast.Name):
                is_use = (
                    is_related
                    and isinstance(node.ctx, ast.Load)
                    and next(module.scopes_around(node)) is owner
                )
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
    is_own = any(use.attr in own_members(ancestor) for ancestor in order) or any(
        module.class_of(node) is owner for node in stores
    )
    borrowing = re.compile(rf"\b{re.escape(owner.name)}\.\w|__class__ = ")
    texts = (relative.module.text for relative in related if relative.module)
    return is_own and not any(map(is_unread, order)) and not any(map(borrowing.search, texts))


def library_spells(module: str, name: str) -> bool:
    """Say whether a standard module spells a name, or quotes the start of it."""
    source = standard_source(module) if module else ""
    prefixes = [name[: found.end()] for found in re.finditer(r"[^_]_", name)]
    return bool(re.search(rf"\b{re.escape(name)}\b", source)) or any(
        f"{prefix}'" in source.replace('"', "'") for prefix in prefixes
    )
