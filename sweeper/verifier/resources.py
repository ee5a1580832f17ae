"""Which calls may give an object whose death releases something, such as a file or a lock."""

import ast
import collections
import datetime
import decimal
import pathlib
import re

from sweeper.verifier.classes import definition_of, is_unread, own_members, resolution_order, standard_class
from sweeper.verifier.module import Module
from sweeper.verifier.program import Program, Symbol, remembered
from sweeper.verifier.stdlib import is_standard
from sweeper.verifier.syntax import Function, children, last_name, walk_scope

_PLAIN_MODULES = frozenset(
    "argparse ast base64 binascii bisect builtins calendar cmath collections colorsys configparser copy csv"
    " dataclasses datetime decimal difflib email enum errno fnmatch fractions functools getpass glob hashlib"
    " heapq hmac html inspect ipaddress itertools json locale logging math mimetypes numbers operator"
    " optparse os pathlib pickle platform posixpath pprint random re secrets shlex shutil statistics string"
    " struct sys textwrap time tomllib traceback types typing unicodedata urllib uuid warnings xml zlib"
    " zoneinfo".split()
)
"""Standard modules whose functions give no resource, apart from the openers."""
_OPENERS = frozenset({"open", "fdopen", "popen", "scandir", "urlopen", "memoryview"})
_PLAIN_TYPES = (
    *(str, bytes, int, float, list, dict, set, tuple),
    *(re.Match, re.Pattern, collections.deque, collections.Counter),
    *(datetime.datetime, datetime.timedelta, decimal.Decimal, pathlib.Path),
)
_READERS = frozenset({"read", "readline", "readlines"})
_PLAIN_METHODS = ({name for plain in _PLAIN_TYPES for name in dir(plain)} - _OPENERS) | _READERS
_DATA_METHODS = frozenset(
    {"append", "get", "items", "keys", "lower", "split", "startswith", "strip", "values"}
)
_DEEPEST_CALL = 2
_MOST_NAMESAKES = 12


@remembered
def may_give_resource(program: Program, module: Module, call: ast.Call, depth: int = 0) -> bool:
    """Say whether a call's result may own a resource. `depth` counts the calls followed so far."""
    name = last_name(call.func)
    symbol = program.resolve_expression(module, call.func)
    if symbol and symbol.is_external and is_standard(symbol.key):
        return name in _OPENERS or symbol.key.partition(".")[0] not in _PLAIN_MODULES
    if symbol and isinstance(symbol.node, Function | ast.ClassDef):
        return _gives_resource(program, symbol, symbol.node, depth)
    if symbol and symbol.is_external:
        return True
    if (name in _PLAIN_METHODS and isinstance(call.func, ast.Attribute)) or _is_used_as_data(module, call):
        return False
    methods = _methods_named(program, name) if isinstance(call.func, ast.Attribute) else []
    return not methods or any(
        method.node and _gives_resource(program, method, method.node, depth) for method in methods
    )


@remembered
def _gives_resource(program: Program, symbol: Symbol, node: ast.AST, depth: int) -> bool:
    """Say whether a function's result, or a class's instance, may own a resource."""
    if not isinstance(node, ast.ClassDef):
        return symbol.module is None or _holds_resource(program, symbol.module, node, depth)
    for owner in resolution_order(program, symbol):
        members = own_members(owner)
        if is_unread(owner) or "__del__" in members or hasattr(standard_class(owner), "__del__"):
            return True
        definition = definition_of(owner)
        if definition and any(
            _holds_resource(program, definition[0], init, depth) for init in members.get("__init__", ())
        ):
            return True
    return False


def _holds_resource(program: Program, module: Module, function: ast.AST, depth: int) -> bool:
    """Say whether a function returns or stores what may be a resource, or is a generator with cleanup."""
    nodes = list(walk_scope(getattr(function, "body", ())))
    kinds = set(map(type, nodes))
    if ast.Yield in kinds and kinds & {ast.Try, ast.With}:
        return True
    kept: list[ast.AST | None] = [node.value for node in nodes if isinstance(node, ast.Return)]
    kept += (
        module.assigned_value(node)
        for node in nodes
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
    )
    for value in kept:
        if isinstance(value, ast.Name):
            assigned = map(module.assigned_value, module.bindings(function).get(value.id, ()))
            kept += [found for found in assigned if found not in kept]
        elif isinstance(value, ast.Await | ast.Tuple | ast.List | ast.IfExp | ast.BoolOp):
            kept += children(value)
        elif (
            isinstance(value, ast.Call)
            and depth < _DEEPEST_CALL
            and may_give_resource(program, module, value, depth + 1)
        ):
            return True
    return any(isinstance(node, ast.Call) and last_name(node.func) == "finalize" for node in nodes)


def _is_used_as_data(module: Module, call: ast.Call) -> bool:
    """Say whether the variable that takes a call's result is measured, sliced or read as a dict is."""
    statement, function = module.statement_of(call), module.function_of(call)
    targets = statement.targets if isinstance(statement, ast.Assign) else [getattr(statement, "target", None)]
    if function is None or not isinstance(targets[0], ast.Name):
        return False
    for read in module.reads(targets[0].id, function):
        user = module.parent(read)
        is_measured = isinstance(user, ast.Call) and last_name(user.func) == "len"
        is_mapping = isinstance(user, ast.Attribute) and user.attr in _DATA_METHODS
        if is_measured or is_mapping or isinstance(user, ast.FormattedValue | ast.BinOp):
            return True
    return False


@remembered
def _methods_named(program: Program, name: str) -> list[Symbol]:
    """Return the repository's functions of this name, or none if there are too many to read."""
    modules = program.search(name, hint=r"def <name>\(")
    if len(modules) > _MOST_NAMESAKES:
        return []
    nodes = ((module, node) for module in modules for node in module.occurrences(name))
    return [Symbol.of(module, node) for module, node in nodes if isinstance(node, Function)]
