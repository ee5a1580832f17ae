"""Whether a name always means the same thing, or something may replace it: a test's mock, for one."""

import ast
import re
from collections.abc import Iterable

from sweeper.verifier.classes import definition_of, family
from sweeper.verifier.flows import name_pattern
from sweeper.verifier.module import Module
from sweeper.verifier.namespaces import namespace_writers
from sweeper.verifier.program import Place, Program, Symbol, remembered
from sweeper.verifier.syntax import last_name, may_spell, string_of

_DYNAMIC_IMPORTS = ("import_module", "__import__", "iter_modules", "walk_packages")
_MAY_REPLACE = (
    r"""<name>["']|<name>=|\.<name>(\s*[-+*/|&^%@<>]*=[^=]|: |, [\w., ]+=[^=])|(del|as|for) [\w.]+\.<name>"""
)
_MAY_HOLD_MODULE = r"import_module|__import__|sys\.modules"
_PATH_TO = re.compile(r"[\w.%{}]*[.:]")
_REPLACES = re.compile(
    r"(?i)patch|set(attr|item)|delattr|stub|mock|swap|override|replace_|object|multiple|spy"
)


@remembered
def global_rebinding(program: Program, module: Module, name: str) -> Place | None:
    """Return a place that may give a module's variable another value, or leave it without one."""
    bindings = module.bindings().get(name, [])
    is_one_import = bool(bindings) and program.resolve(module, name).key != f"{module.path}:{name}"
    if len(bindings) > 1 and not is_one_import:
        return Place(module, bindings[1])
    if bindings and not any(module.parent(module.statement_of(node)) is module.tree for node in bindings):
        return Place(module, bindings[0])
    for node in module.occurrences(name):
        if isinstance(node, ast.Global):
            return Place(module, node)
    for node in module.occurrences("globals"):
        use = module.parent(module.parent(node))
        is_store = isinstance(use, ast.Subscript) and isinstance(use.ctx, ast.Store)
        if isinstance(use, ast.Subscript) and is_store and may_spell(name_pattern(module, use.slice), name):
            return Place(module, node)
        if isinstance(use, ast.Attribute) and use.attr == "update":
            return Place(module, node)
    for writer in namespace_writers(program, module):
        if writer.may_find(name):
            return writer.place
    return replacement(program, Symbol.of_module(module), module.stem, name)


@remembered
def replacement(program: Program, owner: Symbol, stem: str, name: str) -> Place | None:
    """Return a place that may replace an attribute of a module, whose own name ends in `stem`."""
    for place in _replacements(
        program.search(name, any_of=(stem, *_DYNAMIC_IMPORTS), hint=_MAY_REPLACE), name
    ):
        target = _patched_object(place, name)
        if isinstance(target, str):
            if target.rpartition(".")[2] in (stem, ""):
                return place
        else:
            resolved = program.resolve_expression(place.module, target)
            is_own_attribute = last_name(target) in ("self", "cls")
            is_variable = resolved is None or isinstance(resolved.node, ast.Name)
            # A variable holds a module only if something has handed it over, or imported it by name.
            may_hold_it = place.module.is_test or re.search(_MAY_HOLD_MODULE, place.module.text) is not None
            may_hold_it |= (
                re.search(r"<name>\s*[,)\]]|= <name>$", place.module.excerpt(stem), re.MULTILINE) is not None
            )
            if resolved == owner or (is_variable and may_hold_it and not is_own_attribute):
                return place
    return None


@remembered
def member_rebinding(program: Program, owner: Symbol, name: str) -> Place | None:
    """Return a place that may replace a member of a class, on the class or on an instance."""
    classes = [definition for related in family(program, owner) if (definition := definition_of(related))]
    if name.startswith("_"):
        modules = program.search(name, hint=_MAY_REPLACE)
    else:
        modules = program.search(name, any_of=[node.name for _, node in classes], hint=_MAY_REPLACE)
    related = {node for _, node in classes}
    for place in _replacements(modules, name):
        target = _patched_object(place, name)
        is_own_attribute = not isinstance(target, str) and last_name(target) in ("self", "cls")
        if not is_own_attribute or place.module.class_of(place.node) in related:
            return place
    return None


def _replacements(modules: Iterable[Module], name: str) -> Iterable[Place]:
    """Yield the assignments to an attribute of this name, and the strings and keywords that may patch one."""
    for module in modules:
        for node in module.occurrences(name):
            if isinstance(node, ast.Attribute):
                is_replacement = not isinstance(node.ctx, ast.Load)
            elif isinstance(node, ast.keyword):
                is_replacement = _is_in_patch(module, node)
            else:
                text = string_of(node) or ""
                is_dotted = text.endswith(name) and _PATH_TO.fullmatch(text.removesuffix(name)) is not None
                is_replacement = (is_dotted and module.is_test) or (
                    (is_dotted or text == name) and _is_in_patch(module, node)
                )
            if is_replacement:
                yield Place(module, node)


def _call_around(module: Module, node: ast.AST) -> ast.Call | None:
    for outer in module.ancestors(node):
        if isinstance(outer, ast.Call | ast.stmt):
            return outer if isinstance(outer, ast.Call) else None
    return None


def _is_in_patch(module: Module, node: ast.AST) -> bool:
    call = _call_around(module, node)
    if call and _REPLACES.search(last_name(call.func)):
        return True
    # A table or a loop may hand the name to a patch.
    is_listed = isinstance(module.parent(node), ast.List | ast.Tuple | ast.Dict | ast.Assign)
    return is_listed and module.is_test and re.search(r"patch|setattr", module.text) is not None


def _patched_object(place: Place, name: str) -> ast.expr | str:
    """Return the expression or the dotted path whose attribute is replaced. It is empty if it is not known."""
    if isinstance(place.node, ast.Attribute):
        return place.node.value
    text = string_of(place.node) or name
    if text != name:
        path = text[: -len(name) - 1]
        return "" if re.search(r"[%}]\w?$", path) else path
    call = _call_around(place.module, place.node)
    if not (call and call.args and _REPLACES.search(last_name(call.func))) or call.args[0] is place.node:
        return ""
    return string_of(call.args[0]) or call.args[0]
