"""Checks for a member that a class gains: nothing may have relied on its absence."""

import ast

from sweeper.verifier.classes import (
    Member,
    bases,
    is_unread,
    own_members,
    resolution_order,
)
from sweeper.verifier.flows import Look, Observer, Thing
from sweeper.verifier.members import (
    check_plain_family,
    check_unobserved,
    class_names,
    class_observers,
    library_spells,
)
from sweeper.verifier.module import Module
from sweeper.verifier.program import Place, Program, Symbol
from sweeper.verifier.review import Review, Subject
from sweeper.verifier.syntax import (
    Definition,
    Function,
    is_private,
    is_special,
    string_of,
)

_ASKED_FOR = ("keys", "items", "read", "write", "close", "fileno", "flush", "throw", "send")
"""Names whose presence decides what Python and its library take an object for."""


def check_gained_member(
    review: Review, subject: Subject, heir: Symbol, name: str, old: Member | None, new: Member
) -> None:
    """Check a member that `heir` did not have. `old` is what an outside base may have under that name."""
    review.has_rewrites = True
    program, is_public = review.before, not is_private(name)
    if _is_only_a_base(program, heir) and not (old and is_unread(old.owner)):
        # It has no instances of its own, and each subclass is checked by itself.
        pass
    elif problem := _clash(program, heir, name, old, new):
        review.doubt(subject, "hides", subject.place, f"{subject} at {subject.place} {problem}.")
    related = resolution_order(program, heir)
    names = [] if name.startswith("_") else class_names(related)
    for module in program.search(name, any_of=names):
        for node in module.occurrences(name):
            if string_of(node) == name or _notices_gain(module, node, subject.place.node):
                place = Place(module, node)
                text = f"{place} may notice that `{heir.name}` now has {subject}."
                review.doubt(subject, "hides", place, text)

    def may_see(observer: Observer) -> bool:
        if observer.look is Look.OWN_NAMES:
            return observer.thing is Thing.CLASS and observer.may_find(name)
        if observer.look in (Look.LOOKUP, Look.STORE):
            return observer.may_find(name) and (observer.detail != "*" or is_public)
        if observer.look is Look.UNREAD:
            return is_public
        return observer.look in (Look.ALL_NAMES, Look.SUBCLASS)

    if (subject.key, heir.key) not in review.gains and not review.has_doubts_about(subject):
        review.gains.add((subject.key, heir.key))
        is_field = not isinstance(subject.place.node, Function)
        check_plain_family(review, subject, heir, related, is_field=is_field)
        found = class_observers(program, heir, only_listers=not is_public, far=is_public)
        check_unobserved(review, subject, heir, may_see, found)


def _is_only_a_base(program: Program, heir: Symbol) -> bool:
    uses = program.references(heir) if is_private(heir.name) else None
    return uses is not None and all(isinstance(use.module.parent(use.node), ast.ClassDef) for use in uses)


def _clash(program: Program, heir: Symbol, name: str, old: Member | None, new: Member) -> str:
    """Return a clause on what a new member's name already means to its class, if it means anything."""
    if old:
        hiding = f"may hide a member of `{old.owner.name.strip()}`"
        return f"{hiding}, which was not read" if is_unread(old.owner) else hiding
    if is_special(name) or name.startswith("test") or name in _ASKED_FOR or name.endswith("_"):
        return f"is new to `{heir.name}`, and is looked for by its name"
    is_test = heir.module is not None and heir.module.is_test
    if not is_private(name) and new.owner != heir and not is_test:
        return f"is new to `{heir.name}` too, whose users may test for it"
    if Symbol("typing.Protocol") in bases(program, heir):
        return f"becomes a member that the protocol `{heir.name}` requires"
    order = resolution_order(program, heir)
    for base in order:
        if base.is_external and library_spells(base.key.rpartition(".")[0], name):
            return f"may be taken for a hook by `{base.name}`"
    has_fallback = any("__getattr__" in own_members(ancestor) for ancestor in order)
    if has_fallback and (not is_private(name) or program.search(name, hint=r"\.<name>")):
        return f"takes a name from the `__getattr__` of `{heir.name}`"
    if not is_private(name) and program.search(name, "runtime_checkable", hint="def <name>"):
        return f"may make `{heir.name}` pass the test for a protocol"
    return ""


def _notices_gain(module: Module, use: ast.AST, member: ast.AST) -> bool:
    """Say whether a use assigns to what may now be a descriptor, or expects an `AttributeError`."""
    if not isinstance(use, ast.Attribute):
        return False
    if isinstance(use.ctx, ast.Store) and isinstance(member, Definition) and member.decorator_list:
        return True
    tries = (outer for outer in module.ancestors(use) if isinstance(outer, ast.Try))
    caught = (handler.type for statement in tries for handler in statement.handlers if handler.type)
    return any("AttributeError" in ast.unparse(exceptions) for exceptions in caught)
