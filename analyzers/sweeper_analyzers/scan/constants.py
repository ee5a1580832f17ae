"""Constants of a module, for finding those that other modules define too."""

from collections.abc import Iterator

import libcst as cst

from sweeper_analyzers.fingerprints import Constant
from sweeper_analyzers.scan.bodies import digest, occurrences_in
from sweeper_analyzers.scan.statements import Walk

_VALUE_MAKERS = frozenset("re frozenset set tuple timedelta Decimal".split())
"""Names that mean the same in every module, and make a value from literals."""


def find_constants(walk: Walk) -> Iterator[Constant]:
    """Yield the top-level variables in capitals that are assigned once, and from literals alone."""
    tokens = walk.tokens
    for statement in walk.body:
        node, first, end = statement.node, statement.first_token, statement.end_token
        if not isinstance(node, cst.Assign | cst.AnnAssign) or tokens[first] != "<Assign1":
            continue
        name = tokens[first + 1]
        definitions = walk.module_scope.bound.get(name, ())
        if not (name.isupper() and len(definitions) == 1 and node.value):
            continue
        start = statement.value_token
        if all(use.node.value in _VALUE_MAKERS for use in occurrences_in(walk, start, end)):
            value = tokens[start:end]
            size = sum(len(token) - 1 for token in value if token[0] in "'#")
            # The order of a set's members means nothing.
            yield Constant(definitions[0], digest(sorted(value) if "<Set" in value else value), size)
