"""Removes definitions and imports by name."""

from collections import defaultdict
from collections.abc import Iterable

import libcst as cst

from sweeper_analyzers.candidates import Declined
from sweeper_analyzers.facts import Definition, DefKind, Flags
from sweeper_analyzers.rewriting.deletion import Deletion
from sweeper_analyzers.rewriting.source import Excerpt, Source, TextEdit
from sweeper_analyzers.scan.syntax import dotted_name, targets_of

_FROM = (cst.ImportFrom, cst.LazyImportFrom)
_IMPORTS = (cst.Import, cst.LazyImport, *_FROM)


def remove_definitions(source: Source, indexes: Iterable[int]) -> Source:
    """Remove the definitions at these indexes of the source's facts."""
    definitions = source.facts.definitions
    spans = []
    shared: defaultdict[tuple[int, int], set[str]] = defaultdict(set)
    for definition in (definitions[index] for index in indexes):
        span = (definition.start_line, definition.end_line)
        if definition.kind is DefKind.IMPORT or definition.flags & Flags.SHARES_LINE:
            shared[span].add(definition.name)
        else:
            spans.append(_with_attribute_docstring(source, definition))
    edits = []
    removed_lines = {line for first, last in spans for line in range(first, last + 1)}
    by_line = defaultdict(list)
    for definition in definitions[1:]:
        by_line[definition.start_line].append(definition)
    for span, names in shared.items():
        if span[0] in removed_lines:
            continue
        if all(other.name in names and not other.flags & Flags.SHARES_LINE for other in by_line[span[0]]):
            spans.append(span)
        elif edit := _without_names(source, span, names):
            edits.append(edit)
        else:
            spans.append(span)
    return source.edited([*edits, *Deletion(source, spans).edits()])


def _with_attribute_docstring(source: Source, definition: Definition) -> tuple[int, int]:
    """Return the lines of a definition, with the string that documents it if it is a variable."""
    first, last = definition.start_line, definition.end_line
    following = source.lines[last] if last < len(source.lines) else ""
    if definition.kind is DefKind.VARIABLE and following.startswith(
        tuple(f"{source.indent(first)}{prefix}{quote}" for prefix in ("", "r") for quote in "'\"")
    ):
        layout = source.layout
        end = layout.ends[layout.starts.index(last + 1)]
        statements = Excerpt(source, last + 1, end).statements
        if len(statements) == 1 and statements[0].is_docstring:
            return first, end
    return first, last


def _without_names(source: Source, span: tuple[int, int], names: set[str]) -> TextEdit | None:
    """Rewrite one logical line without some of the names it binds. None if nothing is left of it."""
    excerpt = Excerpt(source, *span)
    statements = (statement.node for statement in excerpt.statements)
    nodes = [node for node in statements if isinstance(node, cst.BaseSmallStatement)]
    if len(nodes) < len(excerpt.statements):
        raise Declined(f"line {span[0]} of {source.path} holds a whole block")
    if len(nodes) == 1 and (own_lines := _alias_lines(excerpt, nodes[0], names)):
        numbers = range(span[0], span[1] + 1)
        return source.replace_lines(*span, (source.lines[n - 1] for n in numbers if n not in own_lines))
    kept_nodes = [left for node in nodes if (left := _stripped(node, names))]
    if not kept_nodes:
        return None
    module = cst.Module([], default_indent="")
    bare = (node.with_changes(semicolon=cst.MaybeSentinel.DEFAULT) for node in kept_nodes)
    code = "; ".join(map(module.code_for_node, bare))
    comments = [text for text in excerpt.walk.layout.comments.values() if text not in code]
    start, end = excerpt.replace(nodes[0], "").start, excerpt.replace(nodes[-1], "").end
    last_comment = excerpt.walk.layout.comments.get(excerpt.statements[-1].end_line)
    if any(text != last_comment for text in comments):
        raise Declined(f"a comment inside the import at line {span[0]} of {source.path} would be lost")
    return TextEdit(start, end, code.replace("\n", "\n" + source.indent(span[0])))


def _alias_lines(excerpt: Excerpt, statement: cst.CSTNode, names: set[str]) -> set[int]:
    """The lines to drop, if each unwanted name has a line to itself inside the brackets."""
    if (
        not isinstance(statement, _FROM)
        or statement.lpar is None
        or isinstance(statement.names, cst.ImportStar)
    ):
        return set()
    lines = set()
    for alias in statement.names:
        if _bound_name(alias) in names:
            line = excerpt.first_line_of(alias.name)
            code = excerpt.source.lines[line - 1].partition("#")[0].split()
            if "".join(code).removesuffix(",") != "".join(_alias_words(alias)):
                return set()
            lines.add(line)
    return lines


def _stripped(node: cst.BaseSmallStatement, names: set[str]) -> cst.BaseSmallStatement | None:
    """Return the statement without its bindings of these names, or None if nothing is left."""
    if isinstance(node, _IMPORTS) and not isinstance(node.names, cst.ImportStar):
        kept: list[cst.ImportAlias] = []
        for alias in node.names:
            if _bound_name(alias) not in names:
                kept.append(alias)
            elif kept and _breaks_line(alias) and not _breaks_line(kept[-1]):
                kept[-1] = kept[-1].with_changes(comma=alias.comma)
        if not kept:
            return None
        kept[-1] = kept[-1].with_changes(comma=node.names[-1].comma)
        return node.with_changes(names=kept)
    if isinstance(node, cst.Assign | cst.AnnAssign):
        targets = targets_of(node)
        return None if len(targets) == 1 and dotted_name(targets[0]) in names else node
    return node


def _breaks_line(alias: cst.ImportAlias) -> bool:
    return isinstance(alias.comma, cst.Comma) and "\n" in cst.Module([]).code_for_node(alias.comma)


def _alias_words(alias: cst.ImportAlias) -> list[str]:
    return [dotted_name(alias.name), *(("as", dotted_name(alias.asname.name)) if alias.asname else ())]


def _bound_name(alias: cst.ImportAlias) -> str:
    return _alias_words(alias)[-1].partition(".")[0]
