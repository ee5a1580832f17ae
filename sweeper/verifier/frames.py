"""Code that reads the call stack or a namespace, and so notices where it is called from."""

import ast
import re

from sweeper.verifier.classes import definition_of, find_member, is_unread, resolution_order
from sweeper.verifier.module import Module
from sweeper.verifier.program import Place, Program, remembered
from sweeper.verifier.stdlib import is_standard
from sweeper.verifier.syntax import Function, last_name, walk

NAMESPACE_READERS = frozenset({"globals", "locals", "vars", "dir", "eval", "exec", "breakpoint"})
_STACK_READERS = frozenset(
    "inspect.currentframe inspect.stack inspect.trace inspect.getouterframes sys._getframe"
    " sys._getframemodulename sys._current_frames traceback.extract_stack traceback.format_stack"
    " traceback.print_stack traceback.walk_stack traceback.extract_tb traceback.walk_tb pdb.set_trace"
    " code.interact".split()
)
_READ_THEIR_CALLER = frozenset({"code.interact", "doctest.testmod", "pdb.set_trace"})
_NAMED_FOR_CALLER = frozenset(
    "collections.namedtuple enum.Enum enum.IntEnum typing.NamedTuple typing.NewType typing.TypeVar"
    " typing.TypedDict dataclasses.make_dataclass".split()
)
"""Calls whose result takes its module from the frame that made it."""
_READER_HINTS = {
    **dict.fromkeys(("_getframe", "currentframe", "extract_stack", "walk_stack", "tb_frame"), ""),
    "stack": r"(?<![\w.])(inspect\.|\w{1,3}\.)?<name>\((\d?\)|context)|from inspect import .*<name> as ",
    "stacklevel": r"<name>\s*=\s*(?![12]\s*[,)]|[12]$)",
}
"""The words that a reader of the stack spells, each with a hint that finds such a use of it."""
_LOG_METHODS = frozenset({"debug", "info", "warning", "warn", "error", "exception", "critical", "log"})
_LOGGED_CALLER = re.compile(
    r"%\((funcName|module|filename|pathname)\)|\{(funcName|function)[:}]|\.funcName\b"
)
"""Finds a field of a log format that names the caller."""
_CALLER_LEVELS = 2


def reads_namespace(program: Program, module: Module, call: ast.Call) -> bool:
    """Say whether a call reads the variables of the code that makes it, as `locals()` and `eval(text)` do."""
    name = last_name(call.func)
    if name not in NAMESPACE_READERS or program.key_of(module, call.func) != f"builtins.{name}":
        return False
    if name in ("eval", "exec"):
        return len(call.args) < 2 or isinstance(call.args[1], ast.Constant)
    return not call.args


def may_read_caller(program: Program, module: Module, call: ast.Call) -> bool:
    """Say whether a call gives unread code nothing to work on but its caller's names, as `embed()` does."""
    name = last_name(call.func)
    if call.args or not name or name[0].isupper():
        return False
    symbol = program.resolve_expression(module, call.func)
    if symbol and symbol.is_external:
        return symbol.key in _READ_THEIR_CALLER or not is_standard(symbol.key)
    if not isinstance(call.func, ast.Attribute):
        return False
    owner = program.resolve_expression(module, call.func.value)
    member = find_member(resolution_order(program, owner), name) if owner and definition_of(owner) else None
    return member is not None and is_unread(member.owner)


def frame_reader(program: Program, module: Module, call: ast.Call, *, has_moved: bool) -> Place | None:
    """Return the code that may notice which function makes this call. `has_moved` is to another module."""
    name = last_name(call.func)
    key = program.key_of(module, call.func)
    if _reads_stack(program, module, call, 2) or (has_moved and key in _NAMED_FOR_CALLER):
        return Place(module, call)
    if key == "warnings.warn":
        # A warning shows once for each line that gives it, so two lines are not the same as one.
        return Place(module, call)
    if name in _LOG_METHODS and isinstance(call.func, ast.Attribute):
        if has_moved and key and ":" not in key and not is_standard(key):
            # A library's one shared logger can tell its callers apart only by their frames.
            return Place(module, call)
        for field, place in _logged_fields(program).items():
            if has_moved or field.startswith("func") or field == ".funcName":
                return place
    return calls_frame_reader(program, module, call)


def calls_frame_reader(program: Program, module: Module, call: ast.Call, depth: int = 1) -> Place | None:
    """Return where the repository's function behind a call may look at its callers."""
    symbol = program.resolve_expression(module, call.func)
    if symbol and symbol.is_external:
        return None
    is_known = symbol is not None and isinstance(symbol.node, Function | ast.ClassDef)
    name = symbol.name.rpartition(".")[2] if symbol and is_known else last_name(call.func)
    for function, place in frame_readers(program).get(name, ()):
        if not (symbol and is_known) or symbol.node in (function, place.module.class_of(function)):
            return place
    if depth and symbol and symbol.module and isinstance(symbol.node, Function):
        readers = frame_readers(program)
        inner = (
            node
            for node in walk(symbol.node)
            if isinstance(node, ast.Call) and last_name(node.func) in readers
        )
        resolved = (node for node in inner if program.resolve_expression(symbol.module, node.func))
        return next(
            filter(None, (calls_frame_reader(program, symbol.module, node, depth - 1) for node in resolved)),
            None,
        )
    return None


def function_reads_frames(program: Program, module: Module, function: Function) -> Place | None:
    """Return where a function, or one that it calls, may look at its callers."""
    for node in walk(function):
        if isinstance(node, ast.Call):
            if _reads_stack(program, module, node, 2):
                return Place(module, node)
            if place := calls_frame_reader(program, module, node):
                return place
    return None


@remembered
def frame_readers(program: Program) -> dict[str, list[tuple[Function, Place]]]:
    """Return, by the name that they are called by, the functions that may look past their direct caller."""
    found: dict[str, list[tuple[Function, Place]]] = {}
    modules = {
        module.path: module
        for word, hint in _READER_HINTS.items()
        for module in program.search(word, hint=hint)
    }
    for _, module in sorted(modules.items()):
        for function, place in readers_in(program, module):
            found.setdefault(called_name(module, function), []).append((function, place))
    return found


def called_name(module: Module, function: Function) -> str:
    """Return the name by which a function is called, which for a constructor is its class's."""
    owner = module.class_of(function)
    return owner.name if owner and function.name in ("__init__", "__new__") else function.name


@remembered
def readers_in(program: Program, module: Module) -> list[tuple[Function, Place]]:
    """Return a module's functions that read the call stack, and those of them that call these."""
    if module.syntax_error:
        return []
    level: dict[Function, Place] = {}
    renamed = (
        node.asname
        for word in _READER_HINTS
        for node in module.occurrences(word)
        if isinstance(node, ast.alias)
    )
    for word in (*_READER_HINTS, *filter(None, renamed)):
        for node in module.occurrences(word):
            call, function = module.parent(node), module.function_of(node)
            is_reader = word == "tb_frame" or (
                isinstance(call, ast.Call) and _reads_stack(program, module, call, 3)
            )
            if function and is_reader:
                level.setdefault(function, Place(module, node))
    found = dict(level)
    for _ in range(_CALLER_LEVELS):
        callers = (
            (module.function_of(node), place)
            for function, place in level.items()
            for node in module.occurrences(function.name)
            if module.is_called(node) and not function.name.startswith("__")
        )
        level = {caller: place for caller, place in callers if caller and caller not in found}
        found |= level
    return list(found.items())


def _reads_stack(program: Program, module: Module, call: ast.Call, least_level: int) -> bool:
    """Say whether a call reads the stack, or has a `stacklevel` that may reach `least_level`."""
    levels = [keyword.value for keyword in call.keywords if keyword.arg in ("stacklevel", "stack_info")]
    key = program.key_of(module, call.func)
    if key == "warnings.warn":
        levels += call.args[2:3]
    for level in levels:
        if not isinstance(level, ast.Constant) or type(level.value) is not int or level.value >= least_level:
            return True
    return key in _STACK_READERS


@remembered
def _logged_fields(program: Program) -> dict[str, Place]:
    """Return the fields of log formats that name the caller."""
    found: dict[str, Place] = {}
    searches = (
        ("funcName", ""),
        ("levelname", r"%\((module|filename|pathname)\)"),
        ("function", r"\{<name>[:}].*\{message"),
    )
    for module in (module for word, hint in searches for module in program.search(word, hint=hint)):
        for match in _LOGGED_CALLER.finditer(module.text):
            line = module.text.count("\n", 0, match.start()) + 1
            found.setdefault(match[1] or match[2] or match[0], Place.at_line(module, line))
    return found
