"""Code that looks at stack frames or at source text, to which a helper makes a difference."""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import cache, cached_property
from itertools import chain

from sweeper_analyzers.duplicates.fragments import Fragment
from sweeper_analyzers.facts import BUILTINS, MODULE_INDEX, Definition, DefKind, FileFacts, Flags
from sweeper_analyzers.fingerprints import ContextUse, code_of
from sweeper_analyzers.link.modules import Module
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import Role

_STACK_READERS = frozenset(
    {"sys._getframe", "inspect.currentframe", "inspect.stack", "traceback.extract_stack"}
)
_WARN = "warnings.warn"
_LONGEST_WARNER = 12
_CONSTRUCTORS = frozenset({"__init__", "__new__", "__post_init__"})
_TRACEBACK_READERS = frozenset(
    {"inspect.getinnerframes", "inspect.trace", "traceback.extract_tb", "traceback.walk_tb"}
)
_TRACEBACK_LINKS = frozenset({"tb_frame", "tb_next"})
_LOGGING = frozenset(
    code_of(f".{name}") for name in "debug info warning error exception critical log".split()
)
_SOURCE_READERS = ("inspect.getsource", "numba.", "torch.jit.")
_COMPILING = re.compile(
    r"jit|vectorize|script|cython|numba|cfunc|kernel|triton|component|udf|virtualenv|inline"
)


class Reading(IntEnum):
    """How a package reads the frames of its own tracebacks."""

    NONE = 0
    SOMEWHERE = 1
    BY_EXCEPTIONS = 2
    """Its exceptions describe their own frames, so those are part of what it shows to its users."""


class Frames:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._reads_source = cache(_reads_source)

    def obstacle(self, fragment: Fragment) -> str:
        """Why a function's statements must stay in its own frame and its own text, if they must."""
        if self.tracebacks(fragment.module) is Reading.BY_EXCEPTIONS:
            return "this package's exceptions describe their own frames, which a patch would change"
        if self.may_be_compiled(fragment.module, fragment.function):
            return f"{fragment.symbol} may be compiled or run from its source alone, with no helper"
        if fragment.body.context_uses & ContextUse.FRAME and fragment.rows is None:
            return f"{fragment.symbol} may look at its own frame or its caller's"
        if callee := min(self._stack_reading_callees(fragment), default=""):
            return f"{callee} looks at its caller, which would become another"
        if not _LOGGING.isdisjoint(fragment.content) and "funcName" in self._project.usage.words:
            return "this repository's log lines name their function, which would become another"
        return ""

    def may_be_compiled(self, module: Module, function: Definition) -> bool:
        """Whether it may be run from its source text, with only part of Python or of its module."""
        project = self._project
        decorators = (project.resolver.name(module, each.removesuffix("()")) for each in function.decorators)
        takers = [project.module_of[each] for target in decorators for each in target.definitions]
        if function.flags & Flags.ESCAPES:
            takers += (module, *project.imports.edges(module))
        return any(map(_COMPILING.search, function.decorators)) or any(map(self._reads_source, takers))

    def tracebacks(self, module: Module) -> Reading:
        return self._readings.get(self._project.tree.top_package(module.path), Reading.NONE)

    @cached_property
    def _readings(self) -> dict[str, Reading]:
        project = self._project
        by_package: dict[str, Reading] = {}
        follows_links = not _TRACEBACK_LINKS.isdisjoint(project.usage.attributes)
        for module in project.modules.values():
            may_read = follows_links or not _TRACEBACK_READERS.isdisjoint(module.facts.qualified_names)
            if module.role is Role.PRODUCTION and may_read and (reading := self._reading_in(module)):
                package = project.tree.top_package(module.path)
                by_package[package] = max(reading, by_package.get(package, Reading.NONE))
        return by_package

    def _reading_in(self, module: Module) -> Reading:
        project, reading = self._project, Reading.NONE
        readers = {
            index for index, path in enumerate(module.facts.qualified_names) if path in _TRACEBACK_READERS
        }
        for each in module.facts.definitions:
            if not (
                _TRACEBACK_LINKS.isdisjoint(each.attributes) and readers.isdisjoint(each.qualified_names)
            ):
                holder, classes = module.first + each.parent, project.classes
                is_member = project.definitions[holder].kind is DefKind.CLASS
                bases = classes.outside_bases(classes.ancestors(holder)) if is_member else ()
                if any(base.endswith(("Exception", "Error")) for base in bases):
                    return Reading.BY_EXCEPTIONS
                reading = Reading.SOMEWHERE
        return reading

    def _stack_reading_callees(self, fragment: Fragment) -> Iterator[str]:
        if readers := self._stack_readers:
            project, function = self._project, fragment.function
            imported = (
                project.usage.targets[fragment.module][index].attributes for index in function.qualified_names
            )
            attributes = chain(function.attributes, function.own_attributes, *imported)
            yield from self._stack_reading_methods.intersection(attributes)
            yield from (project.definitions[each].name for each in named_by(project, fragment) & readers)

    @cached_property
    def _stack_readers(self) -> set[int]:
        """Functions that find their caller on the stack, those that call them there, and such classes."""
        project = self._project
        found: set[int] = set()
        for module in project.modules.values():
            facts = module.facts
            if _STACK_READERS.isdisjoint(facts.qualified_names) and _WARN not in facts.qualified_names:
                continue
            functions = {i: each for i, each in enumerate(facts.definitions) if each.kind is DefKind.FUNCTION}
            readers = {index for index, each in functions.items() if _reads_stack(facts, each)}
            for index, each in functions.items():
                if index in readers or (each.parent == MODULE_INDEX and not readers.isdisjoint(each.uses)):
                    found.add(module.first + index)
                    if each.name in _CONSTRUCTORS and project.is_member(module.first + index):
                        found.update(project.classes.descendants(module.first + each.parent))
        return found

    @cached_property
    def _stack_reading_methods(self) -> set[str]:
        project = self._project
        methods = (each for each in self._stack_readers if project.module_of[each].role is not Role.TEST)
        names = (project.definitions[each].name for each in methods if project.is_member(each))
        return {name for name in names if not name.startswith("__")}


def named_by(project: Project, function: Fragment) -> set[int]:
    """The definitions of the repository that a function names, directly or through their modules."""
    module = function.module
    names = (name for name in function.body.free_names if name in module.names or name not in BUILTINS)
    targets = (
        *(project.resolver.name(module, name) for name in names),
        *(project.usage.targets[module][index] for index in function.function.qualified_names),
    )
    return {each for target in targets for each in target.definitions}


def _reads_stack(facts: FileFacts, function: Definition) -> bool:
    """A function that is only there to warn points its warning at a caller, and seldom at the nearest."""
    used = {facts.qualified_names[index] for index in function.qualified_names}
    is_short = function.code_lines <= _LONGEST_WARNER and not function.flags & Flags.RETURNS_VALUE
    only_warns = _WARN in used and is_short and function.parent == MODULE_INDEX
    return only_warns or not used.isdisjoint(_STACK_READERS)


def _reads_source(module: Module) -> bool:
    return any(path.startswith(_SOURCE_READERS) for path in module.facts.qualified_names)
