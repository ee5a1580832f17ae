"""Imports inside a function of what its module has imported already."""

from sweeper_analyzers.facts import Form, Trait
from sweeper_analyzers.link.modules import STANDARD_LIBRARY, Module
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.link.spare_imports import shadowed_imports
from sweeper_analyzers.roles import Role

_REPLACEABLE = Trait.REBOUND | Trait.CONDITIONAL | Trait.GUARDED


def needless_local_imports(project: Project, module: Module) -> list[int]:
    """In a test, a local import may be the very thing that is tested."""
    if module.role is Role.TEST:
        return []
    pairs = shadowed_imports(module).items()
    return [local for local, top in pairs if _is_same_object(project, module, local, top)]


def _is_same_object(project: Project, module: Module, local: int, top: int) -> bool:
    """A local import looks its name up at each call, and so sees whatever replaced it at its source."""
    usage, definition = project.usage, project.definitions[local]
    target = usage.imported[local]
    if (
        project.parent(local) in usage.scoped_patterns
        or module.facts.is_reflective
        or module.facts.loads_modules
    ):
        return False
    if not usage.patched.isdisjoint((top, *target.through)) or _is_shipped_alone(project, local):
        return False
    if definition.traits & Trait.WHOLE_MODULE:
        # Tests hide an optional library, or stand in for it, by its name in sys.modules.
        root = definition.target.partition(".")[0]
        return root in STANDARD_LIBRARY or root not in usage.words
    ends = [project.definitions[each] for each in target.definitions]
    return (
        not target.outside
        and definition.name not in usage.words
        and all(each.form is not Form.VARIABLE for each in ends)
        and not any(project.definitions[each].traits & _REPLACEABLE for each in target.through)
    )


def _is_shipped_alone(project: Project, import_id: int) -> bool:
    """A function that is handed to another process, or run from its source, brings its own imports."""
    function_id = project.parent(import_id)
    function = project.definitions[function_id]
    is_plain = {"staticmethod", "classmethod", "property"}.issuperset(function.decorators)
    holder = project.parent(function_id) if project.is_member(function_id) else function_id
    is_nested = function.form is not Form.FUNCTION or not project.is_top_level(holder)
    is_finalizer = function.name == "__del__"
    return is_nested or is_finalizer or not is_plain or bool(function.traits & Trait.PASSED_AROUND)
