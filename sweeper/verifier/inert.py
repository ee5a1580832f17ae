"""Whether running a statement does anything but bind names."""

import ast

from sweeper.verifier.classes import class_builder, definition_of, resolution_order, standard_class
from sweeper.verifier.module import Module
from sweeper.verifier.program import Place, Program, Symbol, remembered
from sweeper.verifier.rebinding import global_rebinding
from sweeper.verifier.stdlib import PLAIN_DECORATORS, PURE_CALLS, is_standard, may_be_missing
from sweeper.verifier.syntax import Definition, annotations, children, defaults, last_name, walk

_CLASS_DECORATORS = frozenset(
    {"dataclasses.dataclass", "enum.unique", "functools.total_ordering", "typing.runtime_checkable"}
)
_TYPE_MODULES = ("builtins.", "collections.", "typing.", "typing_extensions.", "sys.version_info")
_DISPLAYS = (
    ast.Tuple,
    ast.List,
    ast.Set,
    ast.Dict,
    ast.Starred,
    ast.JoinedStr,
    ast.FormattedValue,
    ast.Slice,
)
_OPERATIONS = (ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp)
_STANDARD_STATE = ("os.environ", "sys.argv", "sys.modules", "sys.path", "sys.std")
_DEEPEST_VALUE = 5


def is_guarded_by(module: Module, node: ast.AST, word: str) -> bool:
    """Say whether a node runs only under `if TYPE_CHECKING:`, or under `if __name__ == "__main__":`."""
    child = node
    for outer in module.ancestors(node):
        if isinstance(outer, ast.If) and child in outer.body and is_guard(outer, word):
            return True
        child = outer
    return False


def is_guard(statement: ast.If, word: str) -> bool:
    """Say whether an `if` tests for this word, which is `TYPE_CHECKING` or `__main__`."""
    return ast.unparse(statement.test) in (word, f"typing.{word}", f"t.{word}", f"__name__ == '{word}'")


def is_plain_decorator(program: Program, module: Module, decorator: ast.expr) -> bool:
    """Say whether a decorator only wraps its function, and registers it nowhere."""
    callee = decorator.func if isinstance(decorator, ast.Call) else decorator
    is_accessor = isinstance(callee, ast.Attribute) and callee.attr in ("getter", "setter", "deleter")
    return is_accessor or program.key_of(module, callee) in PLAIN_DECORATORS


def first_effect(program: Program, module: Module, statement: ast.AST) -> ast.AST | None:
    """Return the first part of a statement that may do something when it runs. Imports do not count."""
    parts: list[ast.AST]
    match statement:
        case ast.Import() | ast.ImportFrom() | ast.alias() | ast.Pass():
            return None
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            for decorator in statement.decorator_list:
                if not is_plain_decorator(program, module, decorator):
                    return decorator
            calls = (
                node for part in annotations(statement) for node in walk(part) if isinstance(node, ast.Call)
            )
            parts = [*defaults(statement.args).values(), *calls]
        case ast.ClassDef():
            if effect := _effect_of_class(program, module, statement):
                return effect
            parts = [*statement.body]
        case ast.Assign() | ast.AnnAssign():
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            stored = (node for target in targets for node in walk(target))
            if any(isinstance(node, ast.Attribute | ast.Subscript) for node in stored):
                return statement
            parts = [statement.value] if statement.value else []
        case ast.Expr():
            parts = [statement.value]
        case ast.If():
            parts = [statement.test, *statement.body, *statement.orelse]
        case ast.expr():
            return None if is_inert(program, module, statement) else statement
        case _:
            return statement
    return next(filter(None, (first_effect(program, module, part) for part in parts)), None)


@remembered
def loading_effect(program: Program, module: Module) -> Place | None:
    """Return the first thing that a module's own code may do when it is imported."""
    if module.syntax_error:
        return Place(module, module.tree)
    for statement in module.tree.body:
        if isinstance(statement, ast.If) and is_guard(statement, "__main__") and not statement.orelse:
            continue
        if isinstance(statement, ast.ImportFrom) and statement.module != "__future__":
            for alias in statement.names:
                imported = program.imported(module, statement, alias)
                if may_be_missing(imported.key) or _may_change(program, imported, in_place=False):
                    return Place(module, alias)
        if effect := first_effect(program, module, statement):
            return Place(module, effect)
    return None


def is_inert(program: Program, module: Module, node: ast.AST, depth: int = 0) -> bool:
    """Say whether an expression only makes a value out of literals, definitions and constants."""
    parts: list[ast.AST]
    if isinstance(node, ast.Constant):
        return True
    if isinstance(node, ast.Name | ast.Attribute):
        return _is_inert_name(program, module, node, depth)
    if isinstance(node, _DISPLAYS + _OPERATIONS):
        parts = [part for part in children(node) if isinstance(part, ast.expr)]
    elif isinstance(node, ast.Lambda):
        parts = [*defaults(node.args).values()]
    elif isinstance(node, ast.Subscript) and program.key_of(module, node.value).startswith(_TYPE_MODULES):
        parts = [node.slice]
    elif isinstance(node, ast.Call):
        is_text_method = isinstance(node.func, ast.Attribute) and isinstance(node.func.value, ast.Constant)
        if not is_text_method and program.key_of(module, node.func) not in PURE_CALLS:
            return False
        parts = [*node.args, *(keyword.value for keyword in node.keywords)]
    else:
        return False
    return all(is_inert(program, module, part, depth) for part in parts)


def _is_inert_name(program: Program, module: Module, node: ast.Name | ast.Attribute, depth: int) -> bool:
    """Say whether a name gives a module, a definition or a constant. `depth` counts those followed."""
    if last_name(node) in ("__name__", "__file__", "__doc__"):
        return True
    symbol = program.resolve_expression(module, node)
    if symbol is None and isinstance(node, ast.Name):
        scope = module.scopes_of(node)[0]
        if isinstance(scope, ast.ClassDef):
            symbol = program.attribute(Symbol.of(module, scope), node.id)
    if symbol is None:
        return False
    if symbol.is_external:
        may_vary = symbol.key.startswith(_STANDARD_STATE) or may_be_missing(symbol.key)
        return not may_vary and (is_standard(symbol.key) or isinstance(node, ast.Name))
    if symbol.is_module or isinstance(symbol.node, Definition):
        return True
    if symbol.module is None or symbol.node is None:
        return False
    if symbol.module is not module and _may_change(program, symbol):
        return False
    value = symbol.module.assigned_value(symbol.node)
    return value is not None and depth < _DEEPEST_VALUE and is_inert(program, symbol.module, value, depth + 1)


def _may_change(program: Program, symbol: Symbol, *, in_place: bool = True) -> bool:
    """Say whether it may matter when another module's variable is read."""
    if symbol.module and isinstance(symbol.node, Definition) and "." not in symbol.name:
        # A test replaces it only once all modules are loaded.
        rebinding = global_rebinding(program, symbol.module, symbol.name)
        return (
            rebinding is not None and rebinding.module is not symbol.module and not rebinding.module.is_test
        )
    if not (symbol.module and isinstance(symbol.node, ast.Name)) or "." in symbol.name:
        return False
    is_container = isinstance(symbol.module.assigned_value(symbol.node), ast.List | ast.Dict | ast.Set)
    return (in_place and is_container) or global_rebinding(program, symbol.module, symbol.name) is not None


def _effect_of_class(program: Program, module: Module, node: ast.ClassDef) -> ast.AST | None:
    """Return the decorator, or the class itself, if making the class may register it somewhere."""
    for decorator in node.decorator_list:
        callee = decorator.func if isinstance(decorator, ast.Call) else decorator
        if program.key_of(module, callee) not in _CLASS_DECORATORS | PLAIN_DECORATORS:
            return decorator
    symbol = Symbol.of(module, node)
    if node.keywords and class_builder(program, symbol):
        return node
    for ancestor in resolution_order(program, symbol)[1:]:
        if standard_class(ancestor):
            # A test runner collects the subclasses of these.
            if ancestor.key.startswith("unittest."):
                return node
        elif ancestor.key.startswith(("typing.", "typing_extensions.")):
            continue
        elif class_builder(program, ancestor) or (definition_of(ancestor) and _lists_subclasses(program)):
            return node
    return None


@remembered
def _lists_subclasses(program: Program) -> bool:
    return bool(program.search("__subclasses__"))
