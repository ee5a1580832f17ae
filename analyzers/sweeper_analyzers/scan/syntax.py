"""Small questions about libcst nodes."""

from collections.abc import Iterator
from dataclasses import fields
from functools import cache

import libcst as cst

UNKNOWN = "?"
_LAYOUT_FIELDS = frozenset({"lpar", "rpar", "comma", "semicolon", "leading_lines", "header", "footer"})


def dotted_name(node: cst.CSTNode) -> str:
    """The text of a name or an attribute chain. Any other root is written "?"."""
    suffix = ""
    while type(node) is cst.Attribute:
        suffix = f".{node.attr.value}{suffix}"
        node = node.value
    if type(node) is cst.Name:
        return node.value + suffix
    return ("str" if isinstance(node, cst.BaseString) else UNKNOWN) + suffix


def string_value(node: cst.CSTNode) -> str | None:
    """The text between a plain string's quotes, escapes as written."""
    if type(node) is cst.SimpleString:
        return unquote(node.value)[1]
    if type(node) is cst.ConcatenatedString:
        left, right = string_value(node.left), string_value(node.right)
        return None if left is None or right is None else left + right
    return None


def unquote(literal: str) -> tuple[str, str]:
    """The prefix and the contents of a string literal."""
    quote = literal[-1]
    start = literal.index(quote)
    width = 3 if literal.startswith(quote * 3, start) else 1
    return literal[:start], literal[start + width : -width]


def targets_of(node: cst.CSTNode | None) -> list[cst.BaseExpression]:
    """Return what a statement assigns to with `=`."""
    if isinstance(node, cst.Assign):
        return [assigned.target for assigned in node.targets]
    return [node.target] if isinstance(node, cst.AnnAssign) else []


def sole_target(node: cst.CSTNode | None) -> cst.BaseExpression | None:
    return targets[0] if len(targets := targets_of(node)) == 1 else None


def is_blank_value(node: cst.CSTNode | None) -> bool:
    """Whether it is a number, a flag, None, or an empty string or container."""
    if isinstance(node, cst.List | cst.Tuple | cst.Dict):
        return not node.elements
    if isinstance(node, cst.Name):
        return node.value in ("None", "True", "False")
    return isinstance(node, cst.BaseNumber) or (node is not None and string_value(node) == "")


def all_parameters(parameters: cst.Parameters) -> list[cst.Param]:
    stars = (parameters.star_arg, *parameters.kwonly_params, parameters.star_kwarg)
    return [*parameters.posonly_params, *parameters.params, *(p for p in stars if type(p) is cst.Param)]


def descendants(root: cst.CSTNode) -> Iterator[cst.CSTNode]:
    """A node and all below it but for layout, without recursion and in no promised order."""
    stack = [root]
    while stack:
        node = stack.pop()
        yield node
        for name in _child_fields(type(node)):
            child = getattr(node, name)
            if isinstance(child, cst.CSTNode):
                stack.append(child)
            elif isinstance(child, tuple | list):
                stack.extend(child)


@cache
def _child_fields(kind: type) -> tuple[str, ...]:
    return tuple(f.name for f in fields(kind) if f.name not in _LAYOUT_FIELDS and "whitespace" not in f.name)
