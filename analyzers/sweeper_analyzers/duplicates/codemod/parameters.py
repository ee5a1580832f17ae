"""Names for the parameters that stand in for literals, taken from the code around each."""

import keyword
from collections.abc import Iterator, Sequence
from itertools import takewhile

import libcst as cst

from sweeper_analyzers.duplicates.codemod.runs import Run
from sweeper_analyzers.facts import BUILTINS, DefKind
from sweeper_analyzers.knowledge import knowledge
from sweeper_analyzers.scan.syntax import dotted_name, string_value
from sweeper_analyzers.words import is_descriptive, words_of

_ARGUMENT_NAMES = {
    **dict.fromkeys(("join", "split", "rsplit", "partition", "rpartition"), "separator"),
    **dict.fromkeys(("startswith", "removeprefix"), "prefix"),
    **dict.fromkeys(("endswith", "removesuffix"), "suffix"),
    **dict.fromkeys(("get", "pop", "setdefault"), "key"),
    **dict.fromkeys(("getattr", "setattr", "hasattr"), "attribute"),
    **dict.fromkeys(("compile", "search", "match", "fullmatch", "findall", "sub"), "pattern"),
    **dict.fromkeys(("print", "debug", "info", "warning", "error", "exception", "fail"), "message"),
    **dict.fromkeys(("getenv", "get_secret"), "variable"),
    **dict.fromkeys(("ljust", "rjust", "center", "zfill"), "width"),
    **dict.fromkeys(("encode", "decode"), "encoding"),
    **dict.fromkeys(("strip", "lstrip", "rstrip"), "characters"),
    **dict.fromkeys(("request", "build_request"), "method"),
    "format": "template",
    "write": "text",
    "range": "count",
    "sleep": "delay",
    "strftime": "layout",
}


def parameter_names(run: Run, literal: cst.BaseExpression) -> list[str] | None:
    """What a literal's surroundings call it. None for one that has to stay a literal."""
    chain: list[cst.CSTNode] = [literal]
    while chain[-1] in run.parents:
        chain.append(run.parents[chain[-1]])
    for node in chain:
        callee = dotted_name(node.func).rpartition(".")[2] if isinstance(node, cst.Call) else ""
        if isinstance(node, cst.Annotation) or callee in knowledge().needs_literals:
            return None
    if isinstance(chain[1], cst.UnaryOperation):
        del chain[0]
    described = (*_declared_names(run, chain[1:3]), *_names_from_context(*chain[:3]))
    ideas = ("_".join(words_of(idea)) for idea in described if idea)
    return [name for name in ideas if is_usable(name)]


def is_usable(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name) and name not in BUILTINS


def _declared_names(run: Run, holders: Sequence[cst.CSTNode]) -> Iterator[str]:
    """The parameter that a positional argument fills, where the file defines just one thing of that name."""
    if len(holders) < 2 or not isinstance(call := holders[1], cst.Call):
        return
    positional = list(takewhile(lambda argument: not argument.keyword and not argument.star, call.args))
    position = next((index for index, argument in enumerate(positional) if argument is holders[0]), None)
    facts, callee = run.source.facts, dotted_name(call.func).removeprefix("self.")
    found = [index for index, definition in enumerate(facts.definitions) if definition.name == callee]
    if len(found) == 1 and facts.definitions[found[0]].kind is DefKind.CLASS:
        found = facts.find(f"{facts.symbol(found[0])}.__init__")
    if position is not None and len(found) == 1:
        signature = facts.definitions[found[0]].signature
        declared = [
            parameter.name
            for parameter in signature
            if parameter.is_positional and parameter.name not in ("self", "cls")
        ]
        yield from filter(is_descriptive, declared[position : position + 1])


def _names_from_context(
    literal: cst.CSTNode, parent: cst.CSTNode, holder: cst.CSTNode | None = None
) -> Iterator[str]:
    if isinstance(parent, cst.Arg) and isinstance(holder, cst.Call):
        callee = _last_name(holder.func)
        position = [argument is parent for argument in holder.args].index(True)
        if parent.keyword is not None:
            yield from (parent.keyword.value, f"{callee}_{parent.keyword.value}")
        elif callee.endswith(("Error", "Exception", "Warning")):
            yield from ("message", "error_message")
        elif position == (1 if callee.endswith("attr") else 0):
            yield _ARGUMENT_NAMES.get(callee, "")
            yield callee.removeprefix("set_") if callee.startswith("set_") else ""
        elif callee in ("get", "getattr", "pop"):
            yield "default"
        elif position == 1 and (label := string_value(holder.args[0].value)):
            yield label
    elif isinstance(parent, cst.Attribute):
        yield _ARGUMENT_NAMES.get(parent.attr.value, "")
    elif isinstance(parent, cst.DictElement):
        yield "key" if parent.key is literal else string_value(parent.key) or ""
    elif isinstance(parent, cst.Assign):
        target = parent.targets[0].target
        yield from (_last_name(target), f"default_{_last_name(target)}" * bool(_last_name(target)))
    elif isinstance(parent, cst.Index):
        yield "key" if isinstance(literal, cst.BaseString) else "index"
    elif isinstance(parent, cst.Slice):
        yield "start" if parent.lower is literal else "limit" if parent.upper is literal else "step"
    elif isinstance(parent, cst.ComparisonTarget) and isinstance(holder, cst.Comparison):
        subject = _last_name(holder.left) if is_descriptive(_last_name(holder.left)) else ""
        if isinstance(parent.operator, cst.Equal | cst.NotEqual):
            yield f"expected_{subject}" if subject else "expected"
        elif isinstance(literal, cst.BaseNumber):
            yield from ("limit", f"{subject}_limit")
    elif isinstance(parent, cst.Comparison) and isinstance(
        parent.comparisons[0].operator, cst.In | cst.NotIn
    ):
        yield "key"
    elif isinstance(parent, cst.BinaryOperation):
        if isinstance(parent.operator, cst.Modulo) and isinstance(literal, cst.BaseString):
            yield "template" if parent.left is literal else ""
        elif isinstance(parent.operator, cst.Add) and isinstance(literal, cst.BaseString):
            yield "prefix" if parent.left is literal else "suffix"
        elif isinstance(parent.operator, cst.Multiply | cst.Divide | cst.FloorDivide):
            yield "factor" if isinstance(parent.operator, cst.Multiply) else "divisor"
    elif isinstance(parent, cst.Return):
        yield "fallback"


def _last_name(node: cst.CSTNode) -> str:
    if isinstance(node, cst.Subscript) and isinstance(index := node.slice[0].slice, cst.Index):
        return string_value(index.value) or ""
    return dotted_name(node).rpartition(".")[2].strip("?")
