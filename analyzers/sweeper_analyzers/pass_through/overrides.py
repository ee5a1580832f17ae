"""Overrides that only call, or only repeat, what they would inherit."""

import re
from collections import Counter
from collections.abc import Collection, Iterator

import msgspec
from msgspec.structs import replace

from sweeper_analyzers.candidates import Candidate, Kind, Plan
from sweeper_analyzers.facts import Definition, DefKind, Flags, Forward, is_mangled, is_special
from sweeper_analyzers.fingerprints import Body
from sweeper_analyzers.knowledge import knowledge
from sweeper_analyzers.link.modules import STANDARD_LIBRARY, PyModule
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.pass_through.fix_spec import PassThroughSpec
from sweeper_analyzers.semantic.classes import ChangeSignature, MoveMethod
from sweeper_analyzers.semantic.frames import ChangeFrames
from sweeper_analyzers.semantic.model import first
from sweeper_analyzers.semantic.names import MoveReader
from sweeper_analyzers.semantic.orphans import leftovers_in
from sweeper_analyzers.semantic.side_effects import SideEffects

# Defining one of these has an effect of its own, such as unsetting __hash__.
_MEANINGFUL = frozenset({"__hash__", "__eq__", "__new__", "__init_subclass__", "__class_getitem__"})
# A subclass that has its own is asked before the left operand.
_REFLECTED = re.compile(r"__r(add|sub|mul|matmul|truediv|floordiv|mod|divmod|pow|[lr]shift|and|x?or)__")
_DELIBERATE = (
    Flags.COMMENTED
    | Flags.REBOUND
    | Flags.CONDITIONAL
    | Flags.IN_TRY_OR_WITH
    | Flags.SHIM
    | Flags.STUB
    | Flags.DOCSTRING
)
_FEW_PARAMETERS = 4
_CALLING = Flags.ASYNC | Flags.GENERATOR


def find_overrides(project: Project, module: PyModule) -> Iterator[Candidate]:
    """Yield a candidate for each method that only calls or repeats the one that it overrides."""
    forwards = {found.function: found for found in module.facts.forwards}
    definitions = module.facts.definitions
    repeated = project.shared(_repeated)
    for body in module.facts.bodies:
        if body.exact not in repeated and body.function not in forwards:
            continue
        method = definitions[body.function]
        holder = definitions[method.parent]
        if not holder.bases or method.flags & _DELIBERATE or method.name in _MEANINGFUL:
            continue
        method_id, forward = module.first + body.function, forwards.get(body.function)
        # A mangled name is its class's own, and overrides nothing.
        if (
            is_mangled(method.name)
            or _REFLECTED.fullmatch(method.name)
            or project.shared(SideEffects).is_test_double(module.first + method.parent)
        ):
            continue
        parents = ("super()", *(holder.bases if len(holder.bases) == 1 and not method.decorators else ()))
        if forward and forward.callee in (f"{parent}.{method.name}" for parent in parents):
            found = _calls_parent(project, method_id, body, forward)
        else:
            found = _repeats_parent(project, method_id, body)
        is_generated = holder.decorators and is_special(method.name)
        is_aliased = found and module.facts.users_of(body.function)
        if found and method.is_plainly_decorated and not (is_generated or is_aliased):
            yield found


def _repeated(project: Project) -> set[int]:
    counts = Counter(body.exact for module in project.modules.values() for body in module.facts.bodies)
    return {exact for exact, count in counts.items() if count > 1}


def _inherited(project: Project, method_id: int) -> set[int | str] | None:
    """What the class and each of its subclasses would get instead: methods, or bases that cannot be read."""
    class_id, name = project.parent(method_id), project.definitions[method_id].name
    found: set[int | str] = set()
    for subclass in project.classes.descendants(class_id):
        if (order := project.classes.resolution_order(subclass)) is None:
            return None
        for base in [*order[order.index(class_id) + 1 :], "builtins.object"]:
            if isinstance(base, str) and base not in knowledge().empty_bases:
                found.add(base)
                break
            if isinstance(base, int) and name in project.classes.members(base):
                found.update(project.classes.members(base)[name])
                break
            if isinstance(base, int) and is_special(name) and project.definitions[base].decorators:
                # A decorator such as dataclass may add the method.
                return None
    return found


def _calls_parent(project: Project, method_id: int, body: Body, forward: Forward) -> Candidate | None:
    """Return a candidate for an override that only calls its parent, or None if it is needed."""
    method = project.definitions[method_id]
    inherited = _inherited(project, method_id)
    if not inherited or (len(inherited) > 1 and not forward.callee.startswith("super()")):
        return None
    if not forward.returns and any(_gives_result(project, parent, method.name) for parent in inherited):
        return None
    called = (parent for parent in inherited if isinstance(parent, int))
    frames = first(ChangeFrames(function_id).blocked_by(project) for function_id in (method_id, *called))
    if frames and not frames.is_guess:
        return None
    parameters = method.signature[1:]
    takes_anything = len(parameters) == 2 and all(parameter.is_variadic for parameter in parameters)
    if takes_anything and ChangeSignature(method_id).blocked_by(project):
        return None
    declined = str(frames or "")
    for parent in inherited:
        if isinstance(parent, int):
            if not _is_same_interface(project, method_id, body, parent, takes_anything):
                return None
        elif is_special(method.name) and method.name != "__init__":
            return None
        elif not takes_anything and (
            parameters or (method.name == "__init__" and parent != "builtins.object")
        ):
            # It may be there to narrow what the parent takes.
            return None
        elif method.name != "__init__" or parent.partition(".")[0] not in STANDARD_LIBRARY:
            declined = "its parent is outside the repository, and may be abstract or look for the override"
    why = "It only passes its arguments on to super(), so the inherited method does the same."
    sites = sorted(project.site(parent) for parent in inherited if isinstance(parent, int))
    if len(sites) == len(inherited) and not takes_anything:
        why += " Their signatures agree."
    evidence = tuple(f"it would inherit {site.symbol} ({site.path}:{site.start_line})" for site in sites)
    candidate = _override_candidate(project, method_id, "calls-parent", "only calls", why, declined)
    return replace(candidate, evidence=evidence)


def _gives_result(project: Project, parent: int | str, name: str) -> bool:
    if isinstance(parent, int):
        return bool(project.definitions[parent].flags & (Flags.RETURNS_VALUE | Flags.GENERATOR))
    return name not in ("__init__", "setUp", "tearDown", "setUpClass", "tearDownClass")


def _repeats_parent(project: Project, method_id: int, body: Body) -> Candidate | None:
    """Return a candidate for an override that is a copy of its parent, or None."""
    classes, method = project.classes, project.definitions[method_id]
    bases = classes.ancestors(project.parent(method_id))[1:]
    if not any(method.name in classes.members(base) for base in bases):
        return None
    inherited = _inherited(project, method_id) or set()
    parent = next(iter(inherited), "")
    if len(inherited) > 1 or isinstance(parent, str):
        return None
    if not _is_same_interface(project, method_id, body, parent):
        return None
    original = project.body(parent)
    # A one-line answer such as `return False` is often spelled out on purpose.
    is_explicit = method.code_lines - len(method.decorators) <= 2 and not body.free_names
    if original is None or original.exact != body.exact or body.context_uses or is_explicit:
        return None
    if not _means_the_same(project, method_id, parent, body.free_names):
        return None
    frames = ChangeFrames(method_id).blocked_by(project)
    if frames and not frames.is_guess:
        return None
    site = project.site(parent)
    why = f"It is a copy of {site.symbol} ({site.path}:{site.start_line}), which it would inherit."
    is_replaced = any(method.name in module.facts.stored_attributes for module in project.modules.values())
    declined = "some code assigns to an attribute of that name, perhaps on the parent" if is_replaced else ""
    return _override_candidate(project, method_id, "repeats-parent", "repeats", why, declined)


def _is_same_interface(
    project: Project, method_id: int, body: Body, parent_id: int, takes_anything: bool = False
) -> bool:
    """Whether callers would see the same signature, types and decorators on the parent's method."""
    method, parent = project.definitions[method_id], project.definitions[parent_id]
    is_implemented = parent.kind is DefKind.FUNCTION and not parent.flags & Flags.STUB
    if not is_implemented or parent.decorators != method.decorators:
        return False
    if (method.flags ^ parent.flags) & Flags.ASYNC or (parent.flags & _CALLING) == _CALLING:
        return False
    original = project.body(parent_id)
    has_same_types = original is not None and original.annotations == body.annotations
    narrows_types = method.flags & Flags.ANNOTATED and not has_same_types
    # With no parameter to annotate, `-> None` on an __init__ says nothing new.
    says_nothing = method.name == "__init__" and len(method.signature) <= 1
    if (narrows_types and not says_nothing) or method.has_stateful_default:
        return False
    names = [name for default in method.defaults for name in default.names]
    is_alike = method.signature == parent.signature and _means_the_same(project, method_id, parent_id, names)
    return takes_anything or is_alike


def _means_the_same(project: Project, one: int, other: int, names: Collection[str]) -> bool:
    """Whether these names refer to the same things at both definitions."""

    def meanings(symbol_id: int) -> list[frozenset[int | str]]:
        module, scope = project.module_of[symbol_id], project.definitions[symbol_id].parent
        return [project.meaning(module, name, scope) for name in names]

    here, there = project.module_of[one], project.module_of[other]
    moves = (MoveReader(module, name) for name in names for module in (here, there))
    is_patched = any(move.blocked_by(project) for move in moves)
    return meanings(one) == meanings(other) and (here is there or not is_patched)


def _override_candidate(
    project: Project, method_id: int, variant: str, verb: str, why: str, declined: str
) -> Candidate:
    module, method = project.module_of[method_id], project.definitions[method_id]
    site = project.site(method_id)
    declined = declined or str(MoveMethod(method_id).blocked_by(project) or "")
    spec = msgspec.msgpack.encode(PassThroughSpec(module.path, site.symbol, leftovers_in(project, module)))
    return Candidate(
        kind=Kind.PASS_THROUGH,
        variant=variant,
        title=f"Remove {site.symbol}, which {verb} its parent",
        why=why,
        sites=(site,),
        lines_saved=site.end_line - site.start_line + 1,
        strength=_chance(method, variant, declined),
        plan=None if declined else Plan((module.path,), method.code_lines - 1, spec),
        declined=declined,
    )


def _chance(method: Definition, variant: str, declined: str) -> float:
    """Return the finding's strength. A constructor with many parameters is often there to show them."""
    if method.name == "__init__" and len(method.signature[1:]) > _FEW_PARAMETERS:
        return 0.45
    return 0.7 if declined else 0.9 if variant == "repeats-parent" else 0.8
