"""Changes to a function's stack frame, its local variables and its source text."""

from collections.abc import Iterator

from sweeper_analyzers.facts import BUILTINS, MODULE_INDEX, DefKind, Flags, Receiver
from sweeper_analyzers.knowledge import Aspect, knowledge
from sweeper_analyzers.link.modules import PyModule
from sweeper_analyzers.link.origins import Origin, Sourced
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import Role
from sweeper_analyzers.semantic.model import Change, Observations, Reason, Reasons, because, seen

_LONGEST_WARNING_HELPER = 12
_CONSTRUCTORS = frozenset({"__init__", "__new__", "__post_init__"})

_LINES_PER_SETTING = 10


class ChangeFrames(Change, frozen=True):
    """A function's statements, or those on some lines, come to run one frame deeper or shallower."""

    function_id: int
    lines: range | None = None

    def reasons(self, project: Project) -> Reasons:
        observations, module = project.shared(Observations), project.module_of[self.function_id]
        symbol = module.symbol(self.function_id)
        variable_readers = observations.within(self.function_id, Aspect.LOCALS, Aspect.STACK)
        yield seen(variable_readers, f"{symbol} may look at the stack, or at its own variables by name")
        moved = observations.within(self.function_id, Aspect.WARNING, Aspect.CALL_SITE, lines=self.lines)
        yield seen(moved, f"{symbol} may look at its own frame or its caller's, as a warning does")
        readers = project.shared(_FrameReaders)
        for name, origin in readers.called_by(self.function_id):
            yield because(origin, f"{name} looks at its caller, which would become another")
        if origin := readers.exceptions.origin(project.tree.top_package(module.path)):
            yield Reason("this package's exceptions describe their own frames", origin, is_guess=True)
        origin = project.usage.words.origin("funcName")
        if origin and observations.within(self.function_id, Aspect.LOGGING, lines=self.lines):
            yield Reason("log lines name their function, which would become another", origin, is_guess=True)


class ChangeSource(Change, frozen=True):
    """The text of a definition comes to depend on a new helper or constant."""

    symbol_id: int

    def reasons(self, project: Project) -> Reasons:
        definition, module = project.definitions[self.symbol_id], project.module_of[self.symbol_id]
        text = f"{module.symbol(self.symbol_id)} may be compiled or run from its source alone"
        if any(decorator in knowledge().compiling_decorators for decorator in definition.decorators):
            yield Reason(text)
        receivers = project.modules_defining(module, *definition.decorators)
        if definition.flags & Flags.ESCAPES:
            receivers += (module, *project.imports.edges(module))
        for receiver in receivers:
            yield seen(project.shared(Observations).in_module(receiver, Aspect.SOURCE), text)


class RemoveLocal(Change, frozen=True):
    """A function no longer gives a local variable a value, which its own code never read."""

    function_id: int
    name: str

    def reasons(self, project: Project) -> Reasons:
        function, module = project.definitions[self.function_id], project.module_of[self.function_id]
        aspects = (Aspect.STACK, Aspect.LOCALS, Aspect.MAYBE_LOCALS)
        yield seen(project.shared(Observations).within(self.function_id, *aspects), "its locals may be read")
        readers = project.shared(_FrameReaders)
        origin = project.usage.lookup_in(self.function_id, self.name) or readers.locals.origin(self.name)
        yield because(origin, "it is looked up among the locals of a frame")
        if function.is_passed_on and not function.flags & Flags.RETURNS_VALUE:
            # A function that holds settings leaves most of them unread.
            unread = [
                store
                for store in module.facts.unread_stores
                if module.first + store.function == self.function_id
            ]
            is_guess = function.code_lines > _LINES_PER_SETTING * len(unread)
            yield Reason("its locals may be the settings that a decorator collects", is_guess=is_guess)
        if origin := readers.all_locals.origin(project.tree.top_package(module.path)):
            yield Reason("this package reads the locals of its callers", origin, is_guess=True)


def reads_tracebacks(project: Project, module: PyModule) -> bool:
    """Whether a module's package looks at the frames of tracebacks anywhere."""
    return project.tree.top_package(module.path) in project.shared(_FrameReaders).tracebacks


def _named_by(project: Project, function_id: int) -> set[int]:
    """Return the repository's definitions that a function names, directly or through their modules."""
    module, body = project.module_of[function_id], project.body(function_id)
    names = [name for name in body.free_names if name in module.names or name not in BUILTINS] if body else []
    targets = [*(project.resolver.name(module, name) for name in names), *project.targets_of(function_id)]
    return {symbol_id for target in targets for symbol_id in target.definitions}


class _FrameReaders:
    """The repository's code that looks at frames other than its own."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._observations = project.shared(Observations)
        self.tracebacks: Sourced[str] = Sourced()
        """The packages that read the frames of tracebacks."""
        self.exceptions: Sourced[str] = Sourced()
        """The packages whose exceptions do so, which makes frames part of what their users see."""
        self.locals: Sourced[str] = Sourced()
        """The names that are taken from the locals of a caller."""
        self.all_locals: Sourced[str] = Sourced()
        """The packages that take any name from there."""
        self._readers: Sourced[int] = Sourced()
        self._methods: Sourced[str] = Sourced()
        self._find_traceback_readers()
        self._find_readers_of_locals()
        self._find_stack_readers()

    def called_by(self, function_id: int) -> Iterator[tuple[str, Origin | None]]:
        """Yield each name that a function may call, and where that reads the stack if it does."""
        project, function = self._project, self._project.definitions[function_id]
        callees = _named_by(project, function_id)
        if project.is_member(function_id) and function.own_attributes:
            for relative in project.classes.related(project.parent(function_id)):
                members = project.classes.members(relative)
                callees.update(*(members.get(name, ()) for name in function.own_attributes))
        for callee in sorted(callees, key=project.position):
            name = project.definitions[callee].name
            yield name, self._readers.origin(callee)
            if project.definitions[callee].kind is DefKind.FUNCTION:
                warnings = self._observations.within(callee, Aspect.WARNING)
                yield from ((name, warning.origin) for warning in warnings)
        imported = (name for target in project.targets_of(function_id) for name in target.attributes)
        for name in (*function.attributes, *function.own_attributes, *imported):
            yield name, self._methods.origin(name)

    def _find_traceback_readers(self) -> None:
        project, classes = self._project, self._project.classes
        for found in self._observations.everywhere(Aspect.TRACEBACK):
            if found.module.role is Role.PRODUCTION:
                package = [project.tree.top_package(found.module.path)]
                self.tracebacks.add(package, found.origin)
                if project.is_member(found.symbol_id):
                    bases = classes.outside_bases(classes.ancestors(project.parent(found.symbol_id)))
                    if any(base.endswith(("Exception", "Error")) for base in bases):
                        self.exceptions.add(package, found.origin)

    def _find_readers_of_locals(self) -> None:
        top_package = self._project.tree.top_package
        for found in self._observations.everywhere(Aspect.CALLER_LOCALS):
            self.all_locals.add([top_package(found.module.path)], found.origin)
        for module in self._project.modules.values():
            for lookup in module.facts.lookups:
                if lookup.receiver is Receiver.CALLER_LOCALS and "*" in lookup.pattern:
                    self.all_locals.add([top_package(module.path)], Origin(module.path, lookup.line))
                elif lookup.receiver is Receiver.CALLER_LOCALS:
                    self.locals.add([lookup.pattern], Origin(module.path, lookup.line))

    def _find_stack_readers(self) -> None:
        """Note the functions that read the stack, and the top-level functions that call them."""
        project, direct = self._project, Sourced[int]()
        for found in self._observations.everywhere(Aspect.STACK):
            direct.add([found.symbol_id], found.origin)
        for found in self._observations.everywhere(Aspect.WARNING):
            # A function that is only there to warn points its warning at a caller, and seldom at the nearest.
            function = project.definitions[found.symbol_id]
            is_short = function.code_lines <= _LONGEST_WARNING_HELPER
            is_helper = is_short and not function.flags & Flags.RETURNS_VALUE
            if found.name == "warnings.warn" and is_helper and function.parent == MODULE_INDEX:
                direct.add([found.symbol_id], found.origin)
        users = (user for reader in direct for user in (project.module_of[reader], *project.users_of(reader)))
        for module in dict.fromkeys(users):
            for symbol_id, definition in enumerate(module.facts.definitions, module.first):
                if definition.kind is DefKind.FUNCTION:
                    used = project.references(symbol_id) if definition.parent == MODULE_INDEX else ()
                    if origin := direct.origin(symbol_id, *used):
                        self._add_reader(symbol_id, origin)

    def _add_reader(self, function_id: int, origin: Origin) -> None:
        """Record that a function, and so its class or method name where fitting, inspects its caller."""
        project, name = self._project, self._project.definitions[function_id].name
        self._readers.add([function_id], origin)
        if project.is_member(function_id) and name in _CONSTRUCTORS:
            self._readers.add(project.classes.descendants(project.parent(function_id)), origin)
        is_called_by_name = project.is_member(function_id) and not name.startswith("__")
        if is_called_by_name and project.module_of[function_id].role is not Role.TEST:
            self._methods.add([name], origin)
