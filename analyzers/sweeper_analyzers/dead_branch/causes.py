"""What settles a condition: the Python floor, a constant that nothing rebinds, or a declared flag."""

import ast
import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any

from msgspec import Meta, Struct

from sweeper_analyzers.candidates import Kind
from sweeper_analyzers.dead_branch.folds import parse
from sweeper_analyzers.dead_branch.python_floor import (
    Floor,
    Version,
    declared_floor,
    is_available,
    lowest_version,
    versions_to_try,
)
from sweeper_analyzers.facts import Definition, DefKind, Flags, is_private, is_special
from sweeper_analyzers.link.modules import PyModule
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.mentions import IDENTIFIER
from sweeper_analyzers.reach.modules import ModuleReach
from sweeper_analyzers.roles import EDITABLE
from sweeper_analyzers.semantic.side_effects import SideEffects

_COMPARISONS: dict[type, Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda part, whole: part in whole,
    ast.NotIn: lambda part, whole: part not in whole,
}
_VERSION_FIELDS = ("major", "minor", "micro")
_RELEASE_LEVELS = ("alpha", "beta", "candidate", "final")
_ABOUT_VERSION = ("sys.version_info", "sys.hexversion", "six.PY")
_IMPORT_ERRORS = {"ImportError", "ModuleNotFoundError"}
_FOR_TOOLS = re.compile(r"_*(TYPE_CHECKING|MYPY|TYPING|SPHINX\w*)", re.IGNORECASE)
_SET_TO_DIGIT = re.compile(r"= [01]\s*(#|$)")
_TO_BE_EDITED = re.compile(r"(param|conf|config|setting|option|default|pref)s?\.py$|(^|/)(example|demo)s?/")
# In these, \0 stands for a variable's name.
_TESTED = re.compile(r"(\b(if|elif|while|not|and|or) \(?|skip\w+\(|\(\n +)[\w.]*\0(?!\w)")
_COMPARED = re.compile(r"\0 (==|!=|in|not in) [\"'(\[{]")
_NOT_FIXED = Flags.REBOUND | Flags.CONDITIONAL | Flags.IN_TRY_OR_WITH | Flags.SHARES_LINE


class Options(Struct, frozen=True):
    python: Annotated[str, Meta(pattern=r"^(3\.\d+(\.\d+)?)?$")] = ""
    """The oldest Python to support, in place of the one that the build files declare."""
    flags: dict[str, bool] = {}
    """Conditions that will never change again, as they are written, each with its value."""

    def __post_init__(self) -> None:
        for flag in self.flags:
            if _as_expression(flag) is None:
                raise ValueError(f"the flag {flag!r} is not a Python expression")


def _as_expression(text: str) -> ast.expr | None:
    match parse(text.strip()):
        case ast.Module(body=[ast.Expr(value=value)]):
            return value
    return None


@dataclass(frozen=True, eq=False)
class Cause:
    variant: str
    subject: str
    """The version, the constant's name or the flag."""
    why: str
    modules: list[PyModule]
    """The files in which it may settle something."""
    truth: Callable[[PyModule, ast.expr | ast.Try], bool | None]
    constant: int | None = None


def find_causes(project: Project) -> Iterator[Cause]:
    options = project.options.by_kind.get(Kind.DEAD_BRANCH, Options())
    floor_of = cache(lambda distribution: _floor(project, options, distribution))
    for module in project.reportable_modules():
        # A build script also runs on the versions that it is there to turn away.
        floor = floor_of(project.tree.distribution(module.path)) if module.file_name != "setup.py" else None
        if floor and floor.version[0] == 3 and _may_ask_about_python(module, floor):
            yield _by_floor(project, module, floor)
        for symbol_id, name, tested in _fixed_variables(project, module):
            users = dict.fromkeys((module, *project.users_of(symbol_id)))
            testers = [user for user in users if _is_found_at(name, tested, project.text(user.path))]
            if testers and (cause := _by_constant(project, symbol_id, testers, floor)):
                yield cause
    for flag, value in options.flags.items():
        yield _by_flag(project, flag, value)


def _floor(project: Project, options: Options, distribution: str) -> Floor | None:
    if version := lowest_version(options.python):
        return Floor(version, "analysis.options.dead-branch.python")
    return declared_floor(project, distribution)


def _may_ask_about_python(module: PyModule, floor: Floor) -> bool:
    """Whether a file is worth parsing again: it reads the version, or probes the standard library."""
    facts = module.facts
    if any(name.startswith(_ABOUT_VERSION) for name in facts.qualified_names):
        return True
    tried = (imported.target for _, imported in module.imports if imported.flags & Flags.IN_TRY_OR_WITH)
    if not _IMPORT_ERRORS.isdisjoint(facts.unbound_names) and any(
        is_available(target, floor.version) is not None for target in tried
    ):
        return True
    held = (
        [name for name in facts.qualified_names if "." not in name]
        if "hasattr" in facts.unbound_names
        else []
    )
    return any(is_available(f"{name}.{word}", floor.version) for name in held for word in module.words)


def _by_floor(project: Project, module: PyModule, floor: Floor) -> Cause:
    def truth(module: PyModule, test: ast.expr | ast.Try) -> bool | None:
        if isinstance(test, ast.Try):
            return _imports_succeed(project, module, test, floor.version)
        return _on_every_version(project, module, test, floor.version)

    why = (
        f"Python {floor}, the oldest that {floor.declared_by} allows, and all later ones take the same path."
    )
    return Cause("python", str(floor), why, [module], truth)


def _on_every_version(project: Project, module: PyModule, test: ast.expr, floor: Version) -> bool | None:
    """Return the outcome of a test of the Python version, if it is the same for all that are supported."""
    match test:
        case ast.Call(func=ast.Name(id="hasattr"), args=[ast.Name(id=name), ast.Constant(value=str(member))]):
            return is_available(f"{_outside_name(project, module, name)}.{member}", floor)
    meaning = cache(lambda dotted: _outside_name(project, module, dotted))
    names = (ast.unparse(node) for node in ast.walk(test) if isinstance(node, ast.Name | ast.Attribute))
    if not any(meaning(name).startswith(_ABOUT_VERSION) for name in names):
        return None
    if any(isinstance(node, ast.Constant) and node.value in _RELEASE_LEVELS for node in ast.walk(test)):
        return None

    def outcome(version: Version) -> bool | None:
        values: dict[str, object] = {
            "sys.version_info": (*version, "final", 0),
            "sys.hexversion": version[0] << 24 | version[1] << 16 | version[2] << 8 | 0xF0,
            "six.PY2": False,
            "six.PY3": True,
        }
        values |= {
            f"sys.version_info.{name}": part for name, part in zip(_VERSION_FIELDS, version, strict=True)
        }
        return _outcome(test, lambda dotted: values[meaning(dotted)])

    outcomes = set(map(outcome, versions_to_try(floor, test)))
    return outcomes.pop() if len(outcomes) == 1 else None


def _outside_name(project: Project, module: PyModule, dotted: str) -> str:
    """Return the full name of something that a file imports from outside the repository, or ""."""
    if not all(part.isidentifier() for part in dotted.split(".")):
        return ""
    target = project.resolver.name(module, dotted)
    is_rebound = project.any_flagged(target.through, Flags.REASSIGNED)
    return "" if is_rebound or target.stems else project.resolver.qualified(module, dotted)


def _imports_succeed(project: Project, module: PyModule, attempt: ast.Try, floor: Version) -> bool | None:
    """Whether a `try` that only imports always succeeds, or always fails at once."""
    types = [ast.unparse(handler.type) if handler.type else "" for handler in attempt.handlers]
    caught = set(IDENTIFIER.findall(" ".join(types)))
    if attempt.finalbody or not all(types) or caught.isdisjoint(_IMPORT_ERRORS):
        return None
    outcomes: list[bool | None] = []
    for statement in attempt.body:
        match statement:
            case ast.Import(names=names):
                targets = [alias.name for alias in names]
            case ast.ImportFrom(module=str(package), names=names, level=0):
                targets = [f"{package}.{alias.name}" for alias in names]
            case ast.Assign(targets=[ast.Name()], value=ast.Constant()) if outcomes:
                continue
            case _:
                outcomes.append(None)
                continue
        for target in targets:
            is_own = project.tree.start_of(module.folder, target)[0]
            outcomes.append(None if is_own else is_available(target, floor))
    if outcomes[0] is False:
        handler, *others = attempt.handlers
        reraises = any(isinstance(node, ast.Raise) for node in ast.walk(handler))
        return None if others or handler.name or reraises or "ImportError" not in caught else False
    return all(outcomes) or None


def _fixed_variables(project: Project, module: PyModule) -> Iterator[tuple[int, str, re.Pattern[str]]]:
    """Yield the variables that may be switches, each with its name and a pattern that finds a test of it."""
    for name, (symbol_id, *others) in module.names.items() if module.role in EDITABLE else ():
        definition = project.definitions[symbol_id]
        if definition.kind is not DefKind.VARIABLE or definition.flags & _NOT_FIXED or others:
            continue
        if definition.calls or definition.code_lines > 1 or is_special(name) or _FOR_TOOLS.fullmatch(name):
            continue
        is_plain = not (definition.uses or definition.target)
        is_digit = is_plain and not definition.words and _SET_TO_DIGIT.search(project.source(symbol_id))
        if is_digit or definition.target in ("True", "False") or _reads_version(module, definition):
            yield symbol_id, name, _TESTED
        elif is_plain and len(definition.words) == 1:
            yield symbol_id, name, _COMPARED


def _is_found_at(name: str, pattern: re.Pattern[str], text: str) -> bool:
    """Whether a pattern fits where a text spells a name: in that line, or from the line before's end."""
    start = -1
    while (start := text.find(name, start + 1)) >= 0:
        first = max(0, text.rfind("\n", 0, start) - 1)
        end = start + len(name)
        if pattern.search(f"{text[first:start]}\0{text[end : end + len(' not in (')]}"):
            return True
    return False


def _reads_version(module: PyModule, variable: Definition) -> bool:
    return any(module.facts.qualified_names[i].startswith(_ABOUT_VERSION) for i in variable.qualified_names)


def _by_constant(
    project: Project, symbol_id: int, modules: list[PyModule], floor: Floor | None
) -> Cause | None:
    """Return the cause that a variable is, if its value is settled and nothing can give it another."""
    definition, home = project.definitions[symbol_id], project.module_of[symbol_id]
    name, is_version = definition.name, _reads_version(home, definition)
    if not is_version and _may_be_set(project, symbol_id):
        return None
    match parse(project.source(symbol_id)):
        case ast.Module(
            body=[ast.Assign(targets=[ast.Name()], value=written) | ast.AnnAssign(value=written)]
        ):
            pass
        case _:
            return None
    value: object
    if isinstance(written, ast.Constant):
        value, why = written.value, f"{name} is always {written.value!r}, as nothing rebinds it."
    elif written and floor and floor.version[0] == 3 and symbol_id not in project.usage.patched:
        value = _on_every_version(project, home, written, floor.version) if _is_test(written) else None
        why = f"{name} is {value} on Python {floor} ({floor.declared_by}) and every version since."
    else:
        return None
    if value is None:
        return None

    def value_of(module: PyModule, dotted: str) -> object:
        if "(" in dotted or "[" in dotted:
            raise KeyError(dotted)
        target = project.resolver.name(module, dotted)
        is_rebound = project.any_flagged(target.through, Flags.REBOUND)
        if target.definitions != (symbol_id,) or target.attributes or target.outside or is_rebound:
            raise KeyError(dotted)
        return value

    def truth(module: PyModule, test: ast.expr | ast.Try) -> bool | None:
        if isinstance(test, ast.Try) or not any(isinstance(node, ast.Name) for node in ast.walk(test)):
            return None
        # A bare string is a blank for the user to fill in, and a number that is compared is a limit to tune.
        if not isinstance(value, bool) and isinstance(test, ast.Compare) != isinstance(value, str):
            return None
        return _outcome(test, lambda dotted: value_of(module, dotted))

    return Cause("python" if is_version else "constant", name, why, modules, truth, symbol_id)


def _is_test(value: ast.expr) -> bool:
    return isinstance(value, ast.Compare | ast.UnaryOp) or ast.unparse(value).startswith("six.PY")


def _may_be_set(project: Project, symbol_id: int) -> bool:
    """Whether other code, a tool or a user of the library may give a variable another value."""
    usage, module = project.usage, project.module_of[symbol_id]
    name = project.definitions[symbol_id].name
    if not (project.options.application or is_private(name) or module.is_private or module.facts.is_script):
        return True
    conventions = project.shared(SideEffects).conventions(module)
    return bool(
        symbol_id in usage.patched
        or _TO_BE_EDITED.search(module.path)
        or name in usage.words
        or name in usage.documented
        or name in project.shared(_stored_attributes)
        or usage.whole_use(module)
        or (not is_private(name) and project.shared(ModuleReach).may_be_loaded(module))
        or usage.lookup_in(module.first, name)
        or module.facts.is_reflective
        or any(convention.files and name in convention.names for convention in conventions)
        or any(_is_stored(name, project.text(origin.path)) for origin in usage.attributes.get(name, ()))
    )


def _is_stored(name: str, text: str) -> bool:
    return bool(re.search(rf"\.{name}\s*[|&^]?=(?!=)", text))


def _stored_attributes(project: Project) -> set[str]:
    return {name for module in project.modules.values() for name in module.facts.stored_attributes}


def _by_flag(project: Project, flag: str, value: bool) -> Cause:
    written = ast.unparse(_as_expression(flag) or ast.Name(flag))

    def value_of(text: str) -> bool:
        if not f".{text}".endswith(f".{written}"):
            raise KeyError(text)
        return value

    def truth(module: PyModule, test: ast.expr | ast.Try) -> bool | None:
        if isinstance(test, ast.Try) or written not in (text := ast.unparse(test)):
            return None
        return value if text == written else _outcome(test, value_of)

    words = IDENTIFIER.findall(written)
    modules = [
        module
        for module in project.reportable_modules()
        if all(map(project.text(module.path).__contains__, words))
    ]
    return Cause(
        "flag",
        written,
        f"analysis.options.dead-branch.flags says that {written} is always {value}.",
        modules,
        truth,
    )


def _outcome(test: ast.expr, value_of: Callable[[str], object]) -> bool | None:
    """Evaluate a test. `value_of` gives the value of a dotted name, or raises KeyError."""
    try:
        return bool(_evaluate(test, value_of))
    except (LookupError, TypeError, ValueError):
        return None


def _evaluate(node: ast.expr | None, value_of: Callable[[str], object]) -> Any:
    """Return the value of literals, known names, subscripts and comparisons. Nothing is ever run."""
    match node:
        case None:
            return None
        case ast.Constant(value=value):
            return value
        case ast.Name() | ast.Attribute() | ast.Call():
            return value_of(ast.unparse(node))
        case ast.Tuple(elts=parts) | ast.Set(elts=parts):
            return tuple(_evaluate(part, value_of) for part in parts)
        case ast.List(elts=parts):
            return [_evaluate(part, value_of) for part in parts]
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return not _evaluate(operand, value_of)
        case ast.Slice(lower=lower, upper=upper, step=None):
            return slice(_evaluate(lower, value_of), _evaluate(upper, value_of))
        case ast.Subscript(value=whole, slice=key):
            return _evaluate(whole, value_of)[_evaluate(key, value_of)]
        case ast.Compare(left=left, ops=operators, comparators=rest):
            values = [_evaluate(part, value_of) for part in (left, *rest)]
            steps = zip(operators, values, values[1:], strict=False)
            return all(_COMPARISONS[type(how)](one, other) for how, one, other in steps)
    raise ValueError("it is no constant")
