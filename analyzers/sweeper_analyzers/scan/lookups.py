"""Works out which names a file can reach at run time without spelling them."""

import re

import libcst as cst
from msgspec.structs import replace

from sweeper_analyzers.facts import (
    IMPLICIT_CLASS_METHODS,
    MODULE_INDEX,
    DefKind,
    NameLookup,
    Receiver,
    import_root,
    is_special,
)
from sweeper_analyzers.mentions import IDENTIFIER
from sweeper_analyzers.scan.model import NodeContext, Scope
from sweeper_analyzers.scan.statements import Walk
from sweeper_analyzers.scan.syntax import descendants, dotted_name, string_value

ANY_NAME = "*"
_PLACEHOLDER = re.compile(r"%(?:\(\w+\))?[-#0 +.\d]*[a-z]|\{[^{}]*\}")
_PATTERN = re.compile(r"[\w*]+")
_DISTINCTIVE = re.compile(r"(?=.*_)(?=.*\*).*[^\W_]{2}")
_REGEX_HEAD = re.compile(r"\^?(\w+_)\(?(?:\\w|\.[*+]|\[|\?P)")
_KEYED = frozenset({"getattr", "hasattr", "getattr_static"})
_LISTING = frozenset({"vars", "dir", "getmembers", "getmembers_static"})
_CASE_CHANGES = frozenset({"lower", "upper", "title", "capitalize", "strip", "replace"})
_MOST_ALTERNATIVES = 64
_DEEPEST_VARIABLE = 3
_MOST_VALUES = 8


def find_lookups(walk: Walk) -> tuple[NameLookup, ...]:
    """Return the places where a file may look names up at run time, each with its name pattern."""
    lookups: set[NameLookup] = set()
    result_uses = _result_uses(walk)
    for spot in walk.deferred.reflections:
        line = walk.layout.starts[spot.line_index]
        found = _lookups_at(walk, spot, result_uses)
        lookups.update(replace(lookup, owner=spot.owner, line=line) for lookup in found)
    # A name may be built in one place and looked up in another, so any that looks like one counts.
    built = {text + "*" for text, _ in walk.deferred.strings if text.endswith("_") and text[:2] != "__"}
    built.update(head[1] + "*" for text, _ in walk.deferred.strings if (head := _REGEX_HEAD.match(text)))
    for spot in walk.deferred.built_strings:
        built.update(_built_patterns(walk, spot))
    direct = {lookup.pattern for lookup in lookups}
    for pattern in built:
        last = re.split(r"[.:]", pattern)[-1]
        if last not in direct and _PATTERN.fullmatch(last) and _DISTINCTIVE.match(last):
            lookups.add(NameLookup(last, Receiver.UNSEEN))
    return tuple(sorted(lookups))


def _built_patterns(walk: Walk, spot: NodeContext) -> list[str]:
    """Return glob patterns for the names that a string operation may build or match."""
    node = spot.node
    if isinstance(node, cst.Call) and isinstance(node.func, cst.Attribute):
        method = node.func.attr.value
        if method == "split":
            walk.builders[spot.owner].words.update(IDENTIFIER.findall(string_value(node.func.value) or ""))
            return []
        if method not in ("format", "join"):
            affixes = _patterns(node.args[0].value, spot.scope) if node.args else []
            return [f"{a}*" if method in ("startswith", "removeprefix") else f"*{a}" for a in affixes]
    return _patterns(node, spot.scope)


def _lookups_at(walk: Walk, spot: NodeContext, result_uses: dict[cst.CSTNode, set[str]]) -> list[NameLookup]:
    node, scope = spot.node, spot.scope
    keys = _keys(spot)
    in_module = [NameLookup(key, Receiver.SCOPE, MODULE_INDEX) for key in keys]
    in_scope = [NameLookup(key, Receiver.SCOPE, scope.definition) for key in keys]
    if isinstance(node, cst.Subscript):
        names_itself = any(dotted_name(part) == "__name__" for part in descendants(node.slice[0]))
        return in_module if names_itself else []
    if isinstance(node, cst.Attribute):
        path = dotted_name(node)
        if "f_locals" in path:
            return [NameLookup(key, Receiver.CALLER_LOCALS) for key in keys]
        if "f_globals" in path or "__globals__" in path:
            return in_module + [NameLookup(key, Receiver.CALLER_GLOBALS) for key in keys]
        return _listing(walk, spot, path.partition(".__dict__")[0])
    call = cst.ensure_type(node, cst.Call)
    function = dotted_name(call.func)
    name = function.rpartition(".")[2]
    arguments = [argument.value for argument in call.args]
    if name in ("globals", "get", "import_module", "__import__"):
        return in_module
    if name in ("locals", "vars", "dir") and not arguments:
        return in_scope
    if name == "embed":
        # IPython's shell offers its caller's names to whoever types in it.
        is_shell = function in ("IPython.embed", "embed") and all(argument.keyword for argument in call.args)
        return in_module + in_scope if is_shell else []
    if name in ("eval", "exec"):
        is_builtin = function in (name, f"builtins.{name}")
        has_own_globals = len(arguments) > 1 and dotted_name(arguments[1]) != "None"
        return in_module + in_scope if is_builtin and not has_own_globals else []
    return _lookups_on_object(walk, spot, call, result_uses[node]) if arguments else []


def _lookups_on_object(walk: Walk, spot: NodeContext, call: cst.Call, actions: set[str]) -> list[NameLookup]:
    """Return the lookups of a call like getattr or dir. `actions` is what is done with its result."""
    scope, function = spot.scope, dotted_name(call.func)
    name, arguments = function.rpartition(".")[2], [argument.value for argument in call.args]
    receiver = _receiver_name(arguments[0])
    if name in _LISTING:
        return _listing(walk, spot, receiver)
    if name in _KEYED and len(arguments) > 1:
        lookups = _on(walk, scope, receiver, _patterns(arguments[1], scope))
        actions = set() if name == "hasattr" else actions
        if "<Call" in actions:
            return [replace(found, is_local=False) if found.pattern == "_*" else found for found in lookups]
        if "<Return" in actions and not is_special(walk.builders[scope.definition].definition.name):
            return lookups
        # Reading whatever it is told to is how a class copies, compares or prints its own fields.
        return [replace(found, is_local=True) if found.pattern == ANY_NAME else found for found in lookups]
    holder = function.rpartition(".")[0] if name.startswith("__") else ""
    return _on(walk, scope, holder, _patterns(arguments[-1 if holder else 0], scope))


def _keys(spot: NodeContext) -> list[str]:
    """What is read from a namespace. A variable's known values may not be all of them, but its shape is."""
    is_namespace = isinstance(spot.node, cst.Attribute) or (
        isinstance(spot.node, cst.Call) and dotted_name(spot.node.func) in ("globals", "locals", "vars")
    )
    if spot.key is None or not is_namespace:
        return [ANY_NAME]
    keys = _patterns(spot.key, spot.scope)
    return keys if string_value(spot.key) or all("*" in key for key in keys) else [ANY_NAME]


def _listing(walk: Walk, spot: NodeContext, receiver: str) -> list[NameLookup]:
    """Return the lookups of code that goes through all that an object has, as dir() and vars() do."""
    is_dictionary = not isinstance(spot.node, cst.Call) or dotted_name(spot.node.func) == "vars"
    if receiver == "self" and is_dictionary:
        return []
    keys, root = _keys(spot), receiver.partition(".")[0]
    binder = spot.scope.resolve(root)
    is_known = binder is not None and (binder.bound[root] or root == binder.self_name)
    lookups = _on(walk, spot.scope, receiver, keys)
    lookups += (NameLookup(key, Receiver.GIVEN) for key in keys if not is_known)
    return [replace(lookup, is_listing=True) for lookup in lookups]


def _result_uses(walk: Walk) -> dict[cst.CSTNode, set[str]]:
    """Return the tokens of what is done with each reflective call's result, at once or through a variable."""
    spots = walk.deferred.reflections
    found: dict[cst.CSTNode, set[str]] = {spot.node: {walk.tokens[spot.token - 1]} for spot in spots}
    variable_uses: dict[tuple[Scope | None, str], set[str]] = {}
    scopes = {spot.scope for spot in spots if isinstance(spot.node, cst.Call) and len(spot.node.args) > 1}
    for use in walk.occurrences if scopes else ():
        if use.binder in scopes and not use.attributes:
            variable_uses.setdefault((use.binder, use.node.value), set()).add(walk.tokens[use.token - 1])
    for (scope, name), uses in variable_uses.items():
        for value in scope.values.get(name, ()) if scope else ():
            if value in found:
                found[value] |= uses
    return found


def _receiver_name(node: cst.BaseExpression) -> str:
    if isinstance(node, cst.Call) and dotted_name(node.func) == "type" and node.args:
        return dotted_name(node.args[0].value) + ".__class__"
    return dotted_name(node)


def _on(walk: Walk, scope: Scope, receiver: str, patterns: list[str]) -> list[NameLookup]:
    """Return the lookups of these patterns on whatever the dotted receiver may be."""
    patterns = [pattern for pattern in patterns if _PATTERN.fullmatch(pattern)]
    root, _, rest = receiver.removesuffix(".__class__").partition(".")
    binder = scope.resolve(root)
    places: list[tuple[Receiver, int, str]] = []
    if binder is not None and root == binder.self_name and not rest and not _is_in_metaclass(walk, binder):
        places.append((Receiver.SCOPE, walk.builders[binder.definition].definition.parent, ""))
    elif binder is not None:
        made = [dotted_name(v.func) for v in binder.values.get(root, ()) if isinstance(v, cst.Call)]
        for name, suffix in [(root, rest), *((maker.partition(".")[::2]) for maker in made if not rest)]:
            owner = binder.resolve(name)
            for index in owner.bound[name] if owner else ():
                definition = walk.builders[index].definition
                if definition.kind is DefKind.IMPORT:
                    places.append((Receiver.PATH, 0, f"{import_root(definition)}.{suffix}".removesuffix(".")))
                elif definition.kind is DefKind.CLASS and not suffix:
                    places.append((Receiver.SCOPE, index, ""))
    lookups = [NameLookup(pattern, *place) for pattern in patterns for place in places]
    if not places or places[0][0] is Receiver.PATH:
        lookups += [NameLookup(text, is_local=not text.strip("*_")) for text in patterns if text != ANY_NAME]
    return lookups


def _is_in_metaclass(walk: Walk, method_scope: Scope) -> bool:
    """Whether a method is a metaclass's, whose first parameter is any class that it has made."""
    method = walk.builders[method_scope.definition].definition
    bases = walk.builders[method.parent].definition.bases
    is_instance_method = not method.decorators and method.name not in IMPLICIT_CLASS_METHODS
    takes_class = method_scope.self_name == "cls" and is_instance_method
    return takes_class or any(base.endswith(("type", "Meta", "Metaclass")) for base in bases)


def _patterns(node: cst.CSTNode, scope: Scope, depth: int = 0) -> list[str]:
    """The strings that an expression can give, with * for what is unknown."""
    if (text := string_value(node)) is not None:
        return [text]
    if isinstance(node, cst.FormattedString):
        return _joined([_template_part(part, scope, depth) for part in node.parts])
    if isinstance(node, cst.ConcatenatedString) or (
        isinstance(node, cst.BinaryOperation) and isinstance(node.operator, cst.Add)
    ):
        if isinstance(node.left, cst.BinaryOperation) and isinstance(node.left.left, cst.BinaryOperation):
            return [ANY_NAME]
        return _joined([_patterns(node.left, scope, depth), _patterns(node.right, scope, depth)])
    if isinstance(node, cst.BinaryOperation) and isinstance(node.operator, cst.Modulo):
        return [_PLACEHOLDER.sub("*", template) for template in _patterns(node.left, scope, depth)]
    if isinstance(node, cst.IfExp):
        return _patterns(node.body, scope, depth) + _patterns(node.orelse, scope, depth)
    if isinstance(node, cst.Tuple | cst.List | cst.Set) and len(node.elements) <= _MOST_ALTERNATIVES:
        return [text for element in node.elements for text in _patterns(element.value, scope, depth)]
    if isinstance(node, cst.Call) and isinstance(node.func, cst.Attribute):
        return _method_patterns(node, node.func, scope, depth)
    if isinstance(node, cst.Subscript) and (entries := _table_values(node.value, scope)):
        return [string_value(entry) or ANY_NAME for entry in entries]
    binder, values = _assigned(node, scope)
    if binder and 0 < len(values) <= _MOST_VALUES and depth < _DEEPEST_VARIABLE:
        found = [text for value in values for text in _patterns(value, binder, depth + 1)]
        is_open = not found or dotted_name(node) in binder.parameters or "" in found
        return [*found, ANY_NAME] if is_open else found
    return [ANY_NAME]


def _assigned(node: cst.CSTNode, scope: Scope) -> tuple[Scope | None, list[cst.BaseExpression]]:
    """Where a variable or a class constant is bound, and what it is given there."""
    name, _, attribute = dotted_name(node).partition(".")
    binder = scope.resolve(name)
    if binder and attribute:
        # What a subclass gives it instead is a string too, and so is counted as a word or a prefix.
        is_constant = name == binder.self_name and attribute.isupper()
        binder, name = binder.parent if is_constant else None, attribute
    return binder, binder.values.get(name, []) if binder else []


def _table_values(node: cst.BaseExpression, scope: Scope) -> list[cst.BaseExpression]:
    values = _assigned(node, scope)[1]
    table = values[0] if len(values) == 1 else None
    return [element.value for element in table.elements] if isinstance(table, cst.Dict) else []


def _method_patterns(call: cst.Call, method: cst.Attribute, scope: Scope, depth: int) -> list[str]:
    """Return glob patterns for the result of a string method such as format or join."""
    name = method.attr.value
    if name == "format":
        return [_PLACEHOLDER.sub("*", template) for template in _patterns(method.value, scope, depth)]
    separator = string_value(method.value)
    if name == "join" and separator is not None and call.args:
        pieces = call.args[0].value
        if isinstance(pieces, cst.Tuple | cst.List):
            parts = [_patterns(element.value, scope, depth) for element in pieces.elements]
            return _joined([piece for part in parts for piece in (part, [separator])][:-1])
    if name in _CASE_CHANGES and not isinstance(method.value, cst.Name):
        found = _patterns(method.value, scope, depth)
        old_and_new = [string_value(argument.value) or "*" for argument in call.args]
        if name == "replace" and len(old_and_new) == 2:
            return found + [text.replace(old_and_new[0], old_and_new[1]) for text in found]
        return found + [getattr(text, name)() for text in found if name != "replace"]
    return [ANY_NAME]


def _template_part(part: cst.BaseFormattedStringContent, scope: Scope, depth: int) -> list[str]:
    if isinstance(part, cst.FormattedStringText):
        return [part.value]
    return _patterns(cst.ensure_type(part, cst.FormattedStringExpression).expression, scope, depth)


def _joined(parts: list[list[str]]) -> list[str]:
    return [re.sub(r"\*+", "*", "".join(part[0] if len(part) == 1 else ANY_NAME for part in parts))]
