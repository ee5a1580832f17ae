"""Objects whose end is noticed. One that only a helper's variable holds would end when the helper returns."""

import re
from functools import cache

from sweeper_analyzers.facts import DefKind
from sweeper_analyzers.link.modules import Module
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.semantic.frames import named_by

_VANISHING = re.compile(r"\w*Temporary\w+|finalize|\w*(Photo|Bitmap)Image")
"""These take something with them that other code may still be using, such as a file."""
HAS_FINALIZER = re.compile(
    rf"\.?({_VANISHING.pattern}|tempfile|weakref|Weak\w+|Font|(String|Int|Double|Boolean)Var|Q[A-Z]\w+|open"
    r"|fdopen|Popen|socket|connect|mmap|\w*Pool\w*|\w*Lock|create_task|ensure_future|ctypes|ffi"
    r"|create_string_buffer)"
)
"""The tokens that make such an object in any repository."""


class Lifetimes:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._is_maker = cache(self._may_make)
        self._minds_lifetimes = cache(_minds_lifetimes)

    def makers(self, function_id: int) -> tuple[str, ...]:
        """The names and attributes in a function that may make such an object in this repository."""
        project, module = self._project, self._project.module_of[function_id]
        function, body = project.definitions[function_id], project.body(function_id)
        callees = named_by(project, function_id)
        if project.is_member(function_id):
            members = map(project.classes.members, project.classes.ancestors(project.parent(function_id)))
            own = (
                i for by_name in members for name in function.own_attributes for i in by_name.get(name, ())
            )
            callees.update(filter(self._uses_vanishing, own))
        found = {project.definitions[callee].name for callee in callees if self._is_maker(callee)}
        if self._minds_lifetimes(module):
            named = (project.definitions[callee] for callee in callees)
            found.update(definition.name for definition in named if definition.kind is DefKind.CLASS)
        imports = (
            project.definitions[i] for n in (body.free_names if body else ()) for i in module.names.get(n, ())
        )
        aliases = [
            imported.name
            for imported in imports
            if (original := imported.target.rpartition(".")[2]) in found or HAS_FINALIZER.fullmatch(original)
        ]
        return tuple(sorted({*found, *aliases}))

    def _may_make(self, symbol_id: int) -> bool:
        project = self._project
        kind = project.definitions[symbol_id].kind
        if kind is DefKind.CLASS:
            lineage = project.classes.ancestors(symbol_id)
            members = (i for base in lineage for ids in project.classes.members(base).values() for i in ids)
            return any(self._minds_lifetimes(project.module_of[base]) for base in lineage) or any(
                map(self._uses_vanishing, members)
            )
        return kind is DefKind.FUNCTION and (
            self._minds_lifetimes(project.module_of[symbol_id]) or self._uses_vanishing(symbol_id)
        )

    def _uses_vanishing(self, function_id: int) -> bool:
        paths = self._project.module_of[function_id].facts.qualified_names
        used = (
            paths[index].rpartition(".")[2]
            for index in self._project.definitions[function_id].qualified_names
        )
        return any(map(_VANISHING.fullmatch, used))


def _minds_lifetimes(module: Module) -> bool:
    return any(
        definition.name == "__del__" or definition.target.startswith("weakref")
        for definition in module.facts.definitions
    )
