"""Private functions and methods that only hand their arguments to another."""

from collections.abc import Iterator

import msgspec

from sweeper_analyzers.candidates import Candidate, Kind, Plan
from sweeper_analyzers.facts import Definition, Form, Forward, Trait, is_private
from sweeper_analyzers.link.modules import Module
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.pass_through.orders import Orders
from sweeper_analyzers.wording import listed, weight_of

_DELIBERATE = (
    Trait.COMMENTED
    | Trait.REBOUND
    | Trait.CONDITIONAL
    | Trait.GUARDED
    | Trait.SHIM
    | Trait.DOCTEST
    | Trait.PASSED_AROUND
)
# These look at the frame that calls them, or at its caller.
_FRAME_READERS = frozenset(
    "locals globals vars dir eval exec super warn _getframe currentframe stack".split()
)


def find_wrappers(project: Project, module: Module) -> Iterator[Candidate]:
    for forward in module.facts.forwards:
        wrapper, wrapper_id = module.facts.definitions[forward.function], module.first + forward.function
        is_plain = not (wrapper.decorators or wrapper.traits & _DELIBERATE or "=" in wrapper.signature)
        if not (is_plain and is_private(wrapper.name)) or forward.callee.rpartition(".")[2] in (
            *_FRAME_READERS,
            wrapper.name,
        ):
            continue
        if forward.callee.count(".") > 1:
            # Hiding a way through several objects is a job.
            continue
        if project.usage.is_named_dynamically(wrapper_id, wrapper.name, project.parent(wrapper_id)):
            continue
        callers = _callers(project, wrapper_id, forward)
        if callers:
            yield _candidate(project, wrapper_id, forward, callers)


def _callers(project: Project, wrapper_id: int, forward: Forward) -> list[Definition]:
    """Those in its own file. None if it may have others, or may be there to be overridden."""
    module, name = project.owners[wrapper_id], project.definitions[wrapper_id].name
    definitions = module.facts.definitions
    if project.is_top_level(wrapper_id):
        callee = module.names.get(forward.callee.partition(".")[0], ())
        is_late_bound = any(project.definitions[each].traits & Trait.REBOUND for each in callee)
        if is_late_bound or wrapper_id in project.usage.users or name in (module.facts.exports or ()):
            return []
        return (
            []
            if name in project.usage.attributes
            else [each for each in definitions if forward.function in each.uses]
        )
    class_id, classes = project.parent(wrapper_id), project.classes
    if project.definitions[class_id].form is not Form.CLASS or not forward.callee.startswith("self."):
        return []
    kin = classes.kin(class_id)
    is_hook = classes.outside_bases(kin) or any(name in classes.members(each) for each in kin - {class_id})
    scoped = project.usage.scoped_patterns
    if (
        is_hook
        or name in project.usage.attributes
        or any(scoped[each].match(name) for each in kin & scoped.keys())
    ):
        return []
    users = [
        (user_id, each)
        for user_id, each in enumerate(project.definitions)
        if name in each.own_attributes
        or (project.owners[user_id] is module and forward.function in each.uses)
    ]
    are_siblings = all(project.parent(i) == class_id and each.form is Form.FUNCTION for i, each in users)
    return [each for _, each in users] if are_siblings else []


def _candidate(project: Project, wrapper_id: int, forward: Forward, callers: list[Definition]) -> Candidate:
    module, wrapper, site = (
        project.owners[wrapper_id],
        project.definitions[wrapper_id],
        project.site(wrapper_id),
    )
    orders = msgspec.msgpack.encode(Orders(module.path, site.symbol, (), inline=True))
    # A docstring or many callers suggest that the name is the point.
    earns_its_name = wrapper.traits & Trait.DOCSTRING or len(callers) > 3
    return Candidate(
        kind=Kind.PASS_THROUGH,
        variant="wrapper",
        title=f"Inline {site.symbol}, which only calls {forward.callee}",
        why=f"It passes its arguments to {forward.callee} unchanged, so its callers can call that.",
        sites=(site,),
        lines_saved=site.end_line - site.start_line + 1,
        evidence=(f"called by {listed([each.name or 'the module' for each in callers])}",),
        strength=weight_of(module) * (0.25 if earns_its_name else 0.6),
        plan=Plan((module.path,), wrapper.code_lines, orders),
    )
