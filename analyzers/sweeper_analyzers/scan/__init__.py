"""Bytes to facts, with one parse and one walk. Importing this package imports libcst."""

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import libcst as cst

from sweeper_analyzers.facts import MODULE_INDEX, Definition, FileFacts, Unparsed
from sweeper_analyzers.scan.bodies import fingerprints
from sweeper_analyzers.scan.comments import find_prose, find_suppressions, mark_comments
from sweeper_analyzers.scan.constants import find_constants
from sweeper_analyzers.scan.forwards import find_forward, shape_flags
from sweeper_analyzers.scan.imports import find_repeated, find_unused
from sweeper_analyzers.scan.literal_sets import find_literal_sets
from sweeper_analyzers.scan.lookups import find_lookups
from sweeper_analyzers.scan.model import Access, DefinitionBuilder, ScopeKind
from sweeper_analyzers.scan.pieces import parse_code
from sweeper_analyzers.scan.references import References
from sweeper_analyzers.scan.reflection import find_reflections
from sweeper_analyzers.scan.statements import Walk
from sweeper_analyzers.scan.stores import find_unread_stores
from sweeper_analyzers.scan.syntax import descendants, string_value
from sweeper_analyzers.scan.unreachable import find_unreachable
from sweeper_analyzers.scan.writes import find_unread_writes
from sweeper_analyzers.text import decode

DEEPEST_NESTING = 5_000
_MODULE_LOADERS = frozenset(
    "import_module .import_module __import__ .modules .module_from_spec module_from_spec .load_source"
    " .load_module .importorskip reload .reload .run_path .run_module".split()
)
_PLAIN_EXPORTS = (cst.List, cst.Tuple, cst.Element, cst.SimpleString, cst.BinaryOperation, cst.Add)


def scan(content: bytes, parse: Callable[[str], cst.Module] = parse_code) -> FileFacts | Unparsed:
    """Return the facts of one Python file, or why it cannot be parsed."""
    try:
        with room_to_walk():
            return facts_of(Walk(decode(content), parse))
    except cst.ParserSyntaxError as error:
        return Unparsed(f"syntax error near line {error.raw_line}")
    except RecursionError:
        return Unparsed(f"nested more than {DEEPEST_NESTING:,} levels deep")
    except UnicodeError as error:
        return Unparsed(f"cannot be decoded: {error}")
    except (SyntaxError, cst.CSTValidationError) as error:
        return Unparsed(f"syntax error: {error.msg}")


@contextmanager
def room_to_walk() -> Iterator[None]:
    """Allow deep trees, and spare the collector a million nodes that are about to be dropped."""
    limit, was_collecting = sys.getrecursionlimit(), gc.isenabled()
    sys.setrecursionlimit(max(limit, DEEPEST_NESTING))
    gc.disable()
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
        if was_collecting:
            gc.enable()


def facts_of(walk: Walk) -> FileFacts:
    lines = walk.source.count("\n") + (not walk.source.endswith("\n"))
    walk.builders[MODULE_INDEX].definition.end_line = lines
    references = References(walk)
    lookups = find_lookups(walk)
    definitions = [_finished_definition(walk, builder) for builder in walk.builders]
    mark_comments(walk, definitions)
    for function in walk.functions:
        definitions[function.definition].flags |= shape_flags(function)
    forwards = (find_forward(function, definitions[function.definition]) for function in walk.functions)
    exported = [node for value in walk.deferred.exports for node in descendants(value)]
    exports = {text for node in exported if (text := string_value(node)) is not None}
    facts = FileFacts(
        definitions,
        lines,
        qualified_names=tuple(references.qualified_names),
        import_time_names=tuple(sorted(references.import_time_names)),
        assigned_names=tuple(sorted(references.assigned_names)),
        stored_attributes=tuple(sorted(references.stored_attributes)),
        dotted_strings=tuple(sorted(references.dotted_strings)),
        global_names=tuple(sorted(references.global_names)),
        unbound_names=tuple(sorted(references.unbound_names)),
        parameter_names=tuple(
            sorted({name for function in walk.functions for name in function.scope.parameters})
        ),
        exports=tuple(sorted(exports)) if exported else None,
        computed_exports=any(_is_computed(node) for node in exported),
        lookups=lookups,
        reflections=find_reflections(walk),
        loads_modules=not _MODULE_LOADERS.isdisjoint(walk.tokens),
        builds_classes=walk.builds_classes,
        is_script=walk.is_script,
        unused_imports=find_unused(definitions),
        repeated_imports=find_repeated(definitions),
        unreachable=tuple(found for function in walk.functions for found in find_unreachable(walk, function)),
        forwards=tuple(forward for forward in forwards if forward),
        suppressions=find_suppressions(walk),
        prose=find_prose(walk, definitions),
        unread_writes=find_unread_writes(walk),
        unread_stores=tuple(
            store for function in walk.functions for store in find_unread_stores(walk, function)
        ),
        bodies=fingerprints(walk),
        literal_sets=tuple(find_literal_sets(walk)),
        constants=tuple(find_constants(walk)),
    )
    facts.loose_names = tuple(sorted(set(_loose_names(walk, facts))))
    return facts


def _loose_names(walk: Walk, facts: FileFacts) -> Iterator[tuple[str, int]]:
    """Yield (symbol, setter) for module and class names set without a definition, as by `global`."""
    for use in walk.occurrences:
        if use.access and (binder := use.binder) and binder.kind <= ScopeKind.CLASS and binder.is_early:
            name = use.node.value
            if use.access == Access.DEFINE and binder is not use.scope:
                yield name, MODULE_INDEX
            elif use.access != Access.STORE_ATTRIBUTE and not binder.bound[name]:
                yield f"{facts.symbol(binder.definition)}.{name}".lstrip("."), use.owner


def _is_computed(node: cst.CSTNode) -> bool:
    return isinstance(node, cst.BaseExpression) and not isinstance(node, _PLAIN_EXPORTS)


def _finished_definition(walk: Walk, builder: DefinitionBuilder) -> Definition:
    definition = builder.definition
    definition.code_lines = walk.code_lines(definition.start_line, definition.end_line)
    definition.calls = tuple(dict.fromkeys(definition.calls))
    definition.uses = tuple(sorted(builder.uses))
    definition.qualified_names = tuple(sorted(builder.qualified_names))
    definition.attributes = tuple(sorted(builder.attributes | builder.class_attributes))
    if builder.class_attributes:
        definition.class_attributes = tuple(sorted(builder.class_attributes - builder.attributes))
    definition.own_attributes = tuple(sorted(builder.own_attributes))
    definition.words = tuple(sorted(builder.words))
    return definition
