"""Whether a name always means the same thing, or something may replace it: a test's mock, for one."""

import ast
import re
from collections.abc import Iterable

from sweeper.verifier.classes import definition_of, family
from sweeper.verifier.flows import name_pattern
from sweeper.verifier.module import Module
from sweeper.verifier.namespaces import namespace_writers
from sweeper.verifier.program import Place, Program, Symbol, remembered
from sweeper.verifier.stdlib import is_standard
from sweeper.verifier.syntax import last_name, may_spell, string_of

_DYNAMIC_IMPORTS = ("import_module", "__import__", "iter_modules", "walk_packages")
_MAY_REPLACE = (
    r"""<name>["']|<name>=|\.<name>(\s*[-+*/|&^%@<>]*=[^=]|: |, [\w., ]+=[^=])|(del|as|for) [\w.]+\.<name>"""
)
"""Finds a name that is quoted, a keyword, or an attribute that is assigned to or deleted."""
_GETS_MODULES = re.compile(r"import_module|__import__|sys\.modules")
"""Finds code that gets a module by a computed name."""
_HANDED_OVER = re.compile(r"<name>\s*[,)\]]|= <name>$", re.MULTILINE)
"""Finds a name that is an argument, an item or an assigned value."""
_PATH_TO = re.compile(r"[\w.%{}]*[.:]")
"""Matches the part of a dotted path before its last name, with any placeholders."""
_ENDS_IN_PLACEHOLDER = re.compile(r"[%}]\w?$")
_OWN_PATCHER = re.compile(r"\b((?:\w*_)?patch\w*)\(")
"""Finds the call of a helper that may patch the names it is given."""
_PATCHES = ("patch", "object", "multiple", "setattr", "delattr")
_REPLACES = re.compile(
    r"(?i)patch|set(attr|item)|delattr|stub|mock|swap|override|replace_|^object$|^multiple$|spy"
)
"""Finds the name of a function that may replace an attribute."""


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
        if isinstance(use, ast.Subscript) and isinstance(use.ctx, ast.Store):
            may_write = may_spell(name_pattern(module, use.slice), name)
        elif isinstance(use, ast.Call):
            may_write = not is_standard(program.key_of(module, use.func))
        else:
            may_write = isinstance(use, ast.Attribute) and use.attr == "update"
        if may_write:
            return Place(module, node)
    submodule = program.submodule(Symbol.of_module(module), name)
    if submodule and submodule.module and submodule != program.resolve(module, name):
        # Loading a submodule binds its name in the package.
        return Place.at_line(submodule.module, 1)
    for writer in namespace_writers(program, module):
        if writer.may_find(name):
            return writer.place
    return replacement(program, Symbol.of_module(module), module.stem, name)


@remembered
def replacement(program: Program, owner: Symbol, stem: str, name: str) -> Place | None:
    """Return a place that may replace an attribute of a module, whose own name ends in `stem`."""
    modules = program.search(name, any_of=(stem, *_DYNAMIC_IMPORTS), hint=_MAY_REPLACE)
    for place in _replacements(modules, name):
        target = _patched_object(place, name)
        if isinstance(target, str):
            if target.rpartition(".")[2] in (stem, ""):
                return place
        else:
            resolved = program.resolve_expression(place.module, target)
            is_own_attribute = last_name(target) in ("self", "cls")
            is_variable = resolved is None or isinstance(resolved.node, ast.Name)
            may_hold_it = _may_hold_module(place.module, stem)
            if resolved == owner or (is_variable and may_hold_it and not is_own_attribute):
                return place
    return None


def _may_hold_module(module: Module, stem: str) -> bool:
    """Say whether a file's variables may hold a module: it is a test, imports by name, or hands it over."""
    return bool(
        module.is_test or _GETS_MODULES.search(module.text) or _HANDED_OVER.search(module.excerpt(stem))
    )


@remembered
def member_rebinding(program: Program, owner: Symbol, name: str) -> Place | None:
    """Return a place that may replace a member of a class, on the class or on an instance."""
    classes = [definition for related in family(program, owner) if (definition := definition_of(related))]
    class_names = [] if name.startswith("_") else [node.name for _, node in classes]
    modules = program.search(name, any_of=class_names, hint=_MAY_REPLACE)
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
                is_patched = (is_dotted or text == name) and _is_in_patch(module, node)
                is_replacement = is_patched or (is_dotted and module.is_test)
            if is_replacement:
                yield Place(module, node)


def _call_around(module: Module, node: ast.AST) -> ast.Call | None:
    """Return the innermost call around a node, within its statement."""
    for outer in module.ancestors(node):
        if isinstance(outer, ast.Call | ast.stmt):
            return outer if isinstance(outer, ast.Call) else None
    return None


def _is_in_patch(module: Module, node: ast.AST) -> bool:
    """Say whether a string or a keyword may tell a patching function what to replace."""
    call = _call_around(module, node)
    if call and _REPLACES.search(last_name(call.func)):
        return True
    # A table or a loop may hand the name to a patch.
    is_listed = isinstance(module.parent(node), ast.List | ast.Tuple | ast.Dict | ast.Assign)
    return is_listed and module.is_test and _patches_computed_names(module)


def _patches_computed_names(module: Module) -> bool:
    """Say whether a file has a patch whose target is not written out as a string."""
    imported = [name for name in _OWN_PATCHER.findall(module.text) if f"def {name}(" not in module.text]
    for word in sorted({*_PATCHES, *imported}):
        for node in module.occurrences(word):
            call = module.parent(node)
            if isinstance(call, ast.Call) and call.func is node and not _has_written_target(call):
                return True
    return False


def _has_written_target(patch: ast.Call) -> bool:
    """Say whether a patch names its target by a dotted string, or by an object and a string."""
    if last_name(patch.func) == "patch" or (last_name(patch.func) == "setattr" and len(patch.args) == 2):
        return any(map(string_of, patch.args[:1]))
    return any(map(string_of, patch.args[1:2]))


def _patched_object(place: Place, name: str) -> ast.expr | str:
    """Return the expression or dotted path whose attribute is replaced. It is empty if not known."""
    if isinstance(place.node, ast.Attribute):
        return place.node.value
    text = string_of(place.node) or name
    if text != name:
        path = text[: -len(name) - 1]
        return "" if _ENDS_IN_PLACEHOLDER.search(path) else path
    call = _call_around(place.module, place.node)
    if not (call and call.args and _REPLACES.search(last_name(call.func))) or call.args[0] is place.node:
        return ""
    return string_of(call.args[0]) or call.args[0]
