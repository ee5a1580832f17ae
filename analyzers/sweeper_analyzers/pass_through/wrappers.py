"""Private functions and methods that only hand their arguments to another."""

from collections.abc import Iterator

import msgspec

from sweeper_analyzers.candidates import Candidate, Kind, Plan
from sweeper_analyzers.facts import Flags, Forward, is_private
from sweeper_analyzers.link.modules import PyModule
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.pass_through.fix_spec import PassThroughSpec
from sweeper_analyzers.semantic.frames import ChangeFrames
from sweeper_analyzers.semantic.names import RedirectCalls
from sweeper_analyzers.semantic.orphans import leftovers_in
from sweeper_analyzers.semantic.styles import style_for
from sweeper_analyzers.wording import listed

_DELIBERATE = (
    Flags.COMMENTED
    | Flags.REBOUND
    | Flags.CONDITIONAL
    | Flags.IN_TRY_OR_WITH
    | Flags.SHIM
    | Flags.DOCTEST
    | Flags.ESCAPES
)


def find_wrappers(project: Project, module: PyModule) -> Iterator[Candidate]:
    """Yield a candidate for each private function that only passes its arguments to another."""
    for forward in module.facts.forwards:
        wrapper, wrapper_id = module.facts.definitions[forward.function], module.first + forward.function
        is_plain = wrapper.decorators in ((), ("staticmethod",)) and not wrapper.flags & _DELIBERATE
        if not (is_plain and is_private(wrapper.name)) or _does_a_job(project, wrapper_id, forward):
            continue
        frames = ChangeFrames(wrapper_id).blocked_by(project)
        if RedirectCalls(wrapper_id).blocked_by(project) or (frames and not frames.is_guess):
            continue
        is_function = project.is_top_level(wrapper_id)
        if callers := (_function_callers if is_function else _method_callers)(project, wrapper_id):
            declined = _why_no_fix(project, wrapper_id, forward) or str(frames or "")
            yield _wrapper_candidate(project, wrapper_id, forward, callers, declined)


def _does_a_job(project: Project, wrapper_id: int, forward: Forward) -> bool:
    """Whether it supplies defaults, hides a way through several objects, or delays a lookup."""
    module, wrapper = project.module_of[wrapper_id], project.definitions[wrapper_id]
    name = forward.callee.rpartition(".")[2]
    if forward.callee.count(".") > 1 or forward.callee.partition("(")[0] == "super":
        return True
    if forward.callee.startswith("self.") and project.is_member(wrapper_id):
        related = project.classes.related(project.parent(wrapper_id))
        callees = [callee for holder in related for callee in project.classes.members(holder).get(name, ())]
    else:
        target = project.resolver.name(module, forward.callee)
        callees = list(target.definitions)
        # A method that takes nothing and calls a function is a seam for tests and subclasses.
        takes_nothing = all(parameter.name == "self" for parameter in wrapper.signature)
        is_seam = project.is_member(wrapper_id) and takes_nothing
        if is_seam or project.any_flagged(target.through, Flags.REBOUND):
            return True
    signatures = {project.definitions[callee].signature for callee in callees}
    if wrapper.defaults and signatures != {wrapper.signature}:
        return True
    if not forward.returns and project.any_flagged(callees, Flags.RETURNS_VALUE):
        return True
    return wrapper_id in callees


def _function_callers(project: Project, wrapper_id: int) -> list[str]:
    module, name = project.module_of[wrapper_id], project.definitions[wrapper_id].name
    if name in project.usage.attributes or name in (module.facts.exports or ()):
        return []
    own = [user.name or "the module" for user in module.facts.users_of(wrapper_id - module.first)]
    return own + sorted(user.path for user in project.usage.users.get(wrapper_id, ()))


def _method_callers(project: Project, wrapper_id: int) -> list[str]:
    """Return its callers, or none if it may be there to be overridden or is called from outside."""
    if not project.is_member(wrapper_id):
        return []
    module, name = project.module_of[wrapper_id], project.definitions[wrapper_id].name
    class_id, classes = project.parent(wrapper_id), project.classes
    is_hook = classes.outside_bases(classes.related(class_id)) or classes.is_redefined(class_id, name)
    if is_hook or module.facts.users_of(wrapper_id - module.first):
        return []
    users = [user_id for user_id, user in project.definitions.items() if name in user.own_attributes]
    are_siblings = all(project.parent(caller) == class_id for caller in users)
    return [project.definitions[caller].name for caller in users] if are_siblings else []


def _why_no_fix(project: Project, wrapper_id: int, forward: Forward) -> str:
    if wrapper_id in project.usage.users:
        return "other files call it, and would each need an import of what it calls"
    if project.definitions[wrapper_id].defaults:
        return "its defaults would have to be written out at each call"
    if project.is_member(wrapper_id) and not forward.callee.startswith("self."):
        return "a method may be overridden outside the repository, and the function that it calls cannot"
    return ""


def _wrapper_candidate(
    project: Project, wrapper_id: int, forward: Forward, callers: list[str], declined: str
) -> Candidate:
    module, wrapper = project.module_of[wrapper_id], project.definitions[wrapper_id]
    site = project.site(wrapper_id)
    spec = msgspec.msgpack.encode(
        PassThroughSpec(
            module.path,
            site.symbol,
            leftovers_in(project, module),
            inline=True,
            style=style_for(project, module.path),
        )
    )
    # A docstring or many callers suggest that the name is the point.
    earns_its_name = wrapper.flags & Flags.DOCSTRING or len(callers) > 3
    return Candidate(
        kind=Kind.PASS_THROUGH,
        variant="wrapper",
        title=f"Inline {site.symbol}, which only calls {forward.callee}",
        why=f"It passes its arguments to {forward.callee} unchanged, so its callers can call that.",
        sites=(site,),
        lines_saved=site.end_line - site.start_line + 1,
        evidence=(f"called by {listed(callers)}",),
        strength=0.05 if earns_its_name or declined else 0.15,
        plan=None if declined else Plan((module.path,), wrapper.code_lines, spec),
        declined=declined,
    )
