"""Dicts and keyword arguments whose values are mostly literals."""

from collections.abc import Iterator

import libcst as cst

from sweeper_analyzers.fingerprints import LiteralSet
from sweeper_analyzers.scan.statements import Walk
from sweeper_analyzers.scan.syntax import dotted_name, string_value, unquote

FEWEST_LITERALS = 3
_MOST_ITEMS = 60
_MOST_NESTED_ITEMS = 6
_LONGEST_VALUE = 200


def find_literal_sets(walk: Walk) -> Iterator[LiteralSet]:
    for spot in walk.deferred.literal_sets:
        if items := literal_items(spot.node):
            callee = dotted_name(spot.node.func) if isinstance(spot.node, cst.Call) else ""
            start, end = walk.layout.starts[spot.line_index], walk.layout.ends[spot.line_index]
            yield LiteralSet(spot.owner, start, end, callee, items)


def literal_items(node: cst.BaseExpression) -> tuple[tuple[str, str], ...]:
    """Return the keys and values of a dict or call, or none if too few of the values are literals."""
    items = []
    if isinstance(node, cst.Call):
        items = [(arg.keyword.value, literal_text(arg.value)) for arg in node.args if arg.keyword]
    elif isinstance(node, cst.Dict) and len(node.elements) <= _MOST_ITEMS:
        for element in node.elements:
            if isinstance(element, cst.DictElement):
                if (key := string_value(element.key)) is None:
                    return ()
                items.append((key, literal_text(element.value)))
    return tuple(items) if sum(bool(value) for _, value in items) >= FEWEST_LITERALS else ()


def literal_text(node: cst.BaseExpression) -> str:
    """The same text for the same literal however it is quoted, and none for anything else."""
    text = ""
    if type(node) is cst.SimpleString:
        prefix, contents = unquote(node.value)
        text = f'{prefix.lower()}"{contents}"'
    elif isinstance(node, cst.Integer | cst.Float):
        text = node.value
    elif isinstance(node, cst.Name | cst.Attribute):
        name = dotted_name(node)
        is_constant = name.rpartition(".")[2].isupper() and not name.startswith(("?", "self."))
        text = name if is_constant or name in ("True", "False", "None") else ""
    elif type(node) is cst.BinaryOperation and isinstance(node.operator, cst.Multiply):
        left, right = literal_text(node.left), literal_text(node.right)
        text = f"{left} * {right}" if left and right else ""
    elif type(node) is cst.UnaryOperation and type(node.operator) is cst.Minus:
        text = f"-{operand}" if (operand := literal_text(node.expression)) else ""
    elif isinstance(node, cst.Tuple | cst.List) and len(node.elements) <= _MOST_ITEMS:
        parts = [literal_text(item.value) if type(item) is cst.Element else "" for item in node.elements]
        text = ("[{}]" if type(node) is cst.List else "({})").format(", ".join(parts)) if all(parts) else ""
    elif type(node) is cst.Dict and len(node.elements) <= _MOST_NESTED_ITEMS:
        entries = [element for element in node.elements if isinstance(element, cst.DictElement)]
        pairs = [(literal_text(entry.key), literal_text(entry.value)) for entry in entries]
        if len(entries) == len(node.elements) and all(key and value for key, value in pairs):
            text = "{" + ", ".join(f"{key}: {value}" for key, value in pairs) + "}"
    return text if len(text) <= _LONGEST_VALUE else ""
