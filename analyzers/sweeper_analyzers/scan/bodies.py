"""Fingerprints of function bodies, for finding copies. Linking runs every night, so the work is done here."""

import re
from array import array
from bisect import bisect_left
from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b
from itertools import accumulate
from operator import attrgetter
from zlib import crc32

import libcst as cst

from sweeper_analyzers.facts import MODULE_INDEX, DefKind
from sweeper_analyzers.fingerprints import (
    FEWEST_STEPS,
    LEAST_CONTENT,
    LITERAL_CODES,
    WORD_CODES,
    Body,
    Column,
    ContextUse,
    code_of,
)
from sweeper_analyzers.scan.model import Function, Occurrence, Scope, ScopeKind, Stmt
from sweeper_analyzers.scan.statements import Walk
from sweeper_analyzers.scan.syntax import UNKNOWN, dotted_name
from sweeper_analyzers.scan.tokens import DEFINITION_OPENERS, is_import

_BARE_SYNTAX = frozenset(
    "<end <: <Call <Expr <Assign1 <Attribute <Tuple <absent <annotation <param <field <as <, <for <Pass"
    " <ConcatenatedString <f-string <Await".split()
)
_TRUTH_VALUES = frozenset({"#True", "#False"})
_CONSTANTS = _TRUTH_VALUES | {"#None"}
_CONTEXT_USES = {
    **dict.fromkeys(("super", "__class__"), ContextUse.CLASS),
    **dict.fromkeys(("<Global", "<Nonlocal"), ContextUse.GLOBAL),
}
_MANGLED = re.compile(r"\.?__\w*(?<!__)")
_TOKEN = attrgetter("token")
_LOCAL, _STRING, _NUMBER, _TRUTH = "vsnt"
_ITSELF = chr(WORD_CODES[0])
_KEYS = 4
_LONGEST_SEED = 8
_LEAST_TEST_STEPS = 10
_LEAST_EXPRESSION_CONTENT = 3
_EMPTY_ROW = [0] * Column.COUNT


def digest(tokens: list[str]) -> int:
    return int.from_bytes(blake2b("\1".join(tokens).encode(errors="replace"), digest_size=8).digest())


def occurrences_in(walk: Walk, first_token: int, end_token: int) -> list[Occurrence]:
    found = walk.occurrences
    return found[bisect_left(found, first_token, key=_TOKEN) : bisect_left(found, end_token, key=_TOKEN)]


def is_within(scope: Scope | None, outer: Scope) -> bool:
    while scope is not None and scope is not outer:
        scope = scope.parent
    return scope is outer


def calls_own_function(walk: Walk, occurrence: Occurrence) -> bool:
    """Whether it is the recursive call of a top-level function, which a copy spells with its own name."""
    owner = walk.builders[occurrence.owner].definition
    return (
        occurrence.node.value == owner.name
        and occurrence.binder is walk.module_scope
        and owner.kind is DefKind.FUNCTION
        and owner.parent == MODULE_INDEX
        and not (owner.decorators or occurrence.attributes)
        and occurrence.starts_callee
    )


def _returns_own_work(node: cst.CSTNode) -> bool:
    """Whether a statement returns more than a call with plain names, whose callee is as good to call."""
    if not isinstance(node, cst.Return):
        return False
    call = node.value
    return not (
        isinstance(call, cst.Call)
        and UNKNOWN not in dotted_name(call.func)
        and all(isinstance(argument.value, cst.Name) for argument in call.args)
    )


def context_use_of(token: str) -> int:
    if token[0] in "'#":
        return 0
    if "__" in token and _MANGLED.fullmatch(token):
        return ContextUse.CLASS
    return _CONTEXT_USES.get(token, 0)


def fingerprints(walk: Walk) -> tuple[Body, ...]:
    functions = [function for function in walk.functions if function.body]
    return tuple(map(_Printer(walk).body, functions)) if functions else ()


@lru_cache(maxsize=1 << 16)
def _codes_of(token: str) -> tuple[str, str, str, int]:
    """Return a token's verbatim, loose and content characters, and how it depends on its place."""
    if token[0] in "'#" and token not in _CONSTANTS:
        code = code_of(token, LITERAL_CODES)
        return code, _STRING if token[0] == "'" else _NUMBER, code, 0
    code = content = code_of(token)
    if token in _BARE_SYNTAX:
        content = ""
    elif is_import(token):
        # One name is often imported by several routes.
        content = code_of(token.replace(" ", ".").rpartition(".")[2])
    return code, _TRUTH if token in _TRUTH_VALUES else code, content, context_use_of(token)


class _Printer:
    """Writes a file with one character for each token, so that a fingerprint is the hash of a slice."""

    def __init__(self, walk: Walk) -> None:
        self._walk = walk
        tokens = walk.tokens
        codes, loose_codes, content_codes = {}, {}, {}
        self._context_uses = {}
        for token in set(tokens):
            codes[token], loose_codes[token], content_codes[token], context_use = _codes_of(token)
            if context_use:
                self._context_uses[token] = context_use
        loose = list(map(loose_codes.__getitem__, tokens))
        content = list(map(content_codes.__getitem__, tokens))
        exact = list(map(codes.__getitem__, tokens))
        self._verbatim = _encoded(exact)
        self._variables: list[int] = []
        for occurrence in walk.occurrences:
            if occurrence.binder is None or occurrence.binder.kind is ScopeKind.CLASS:
                continue
            if occurrence.binder.kind is not ScopeKind.MODULE:
                loose[occurrence.token] = _LOCAL
                content[occurrence.token] = ""
                if tokens[occurrence.token] != occurrence.binder.self_name:
                    exact[occurrence.token] = _LOCAL
                    self._variables.append(occurrence.token)
            elif calls_own_function(walk, occurrence):
                loose[occurrence.token] = content[occurrence.token] = _ITSELF
        self._exact = _encoded(exact)
        self._loose = _encoded(loose)
        self._content = "".join(content)
        self._content_before = [0, *accumulate(map(len, content))]

    def body(self, function: Function) -> Body:
        """Return a function body's fingerprints, size and free names, for finding duplicates."""
        walk, scope = self._walk, function.scope
        first, end = function.body[0].first_token, function.body[-1].end_token
        tokens = walk.tokens[first:end]
        context_uses = 0
        for token in self._context_uses.keys() & tokens if self._context_uses else ():
            context_uses |= self._context_uses[token]
        numbers = {name: f"${number}" for number, name in enumerate(scope.parameters)}
        free: dict[str, None] = {}
        for occurrence in occurrences_in(walk, first, end):
            name, binder = occurrence.node.value, occurrence.binder
            if binder is walk.module_scope and calls_own_function(walk, occurrence):
                tokens[occurrence.token - first] = _ITSELF
            elif binder is None or binder.kind is ScopeKind.MODULE:
                free[name] = None
            elif not is_within(binder, scope):
                free[name] = None
                context_uses |= ContextUse.CLOSURE
            # The members of a local class are seen from outside, so their names matter.
            elif binder.kind is not ScopeKind.CLASS:
                tokens[occurrence.token - first] = numbers.setdefault(name, f"${len(numbers)}")
        is_test = walk.builders[function.definition].definition.name.startswith("test")
        cells: list[int] = []
        origin = self._content_before[first]
        seed_steps = _LEAST_TEST_STEPS if is_test else FEWEST_STEPS
        lines, steps = self._suite(function.body, cells, origin, seed_steps)
        content = self._content[origin : self._content_before[end]]
        return Body(
            function.definition,
            digest(tokens),
            digest(function.annotation_tokens),
            tuple(free),
            self._header(function),
            self._header_names(function),
            crc32(self._loose[2 * first : 2 * end]),
            content,
            _sample(content) if steps >= FEWEST_STEPS and not is_test else b"",
            array("I", cells).tobytes(),
            lines,
            steps,
            context_uses,
            *self._expressions(function),
        )

    def _expressions(self, function: Function) -> tuple[bytes, bytes, int]:
        """Return the hashes of a body's expressions, their lines, and the hash of one that is all of it."""
        walk, before = self._walk, self._content_before
        origin = walk.builders[function.definition].definition.start_line
        hashes, lines, returned = array("I"), array("I"), 0
        opener, body_end = function.body[0].first_token, function.body[-1].end_token
        for first, end, line in walk.spans.get(function.definition, ()):
            if before[end] - before[first] >= _LEAST_EXPRESSION_CONTENT:
                hashes.append(self._expression_hash(first, end))
                lines.extend((walk.layout.starts[line] - origin, walk.layout.ends[line] - origin))
                if first == opener + 1 and end == body_end and _returns_own_work(function.body[0].node):
                    returned = hashes[-1]
        return hashes.tobytes(), lines.tobytes(), returned

    def _expression_hash(self, first: int, end: int) -> int:
        """Return a hash that is blind to the names of variables, but not to which of them are the same."""
        places = self._variables[bisect_left(self._variables, first) : bisect_left(self._variables, end)]
        names = [self._walk.tokens[place] for place in places]
        return crc32(bytes(map(names.index, names)), crc32(self._exact[2 * first : 2 * end]))

    def _header(self, function: Function) -> int:
        tokens = self._walk.tokens[function.first_token : function.body[0].first_token]
        del tokens[tokens.index("<async def" if "<async def" in tokens else "<def") + 1]
        return digest(tokens)

    def _header_names(self, function: Function) -> tuple[str, ...]:
        header = occurrences_in(self._walk, function.first_token, function.body[0].first_token)
        return tuple(sorted({use.node.value for use in header if not use.access}))

    def _suite(self, suite: list[Stmt], cells: list[int], origin: int, seed_steps: int) -> tuple[int, int]:
        """Add the rows of a suite after those of the suites inside it, and return its lines and steps."""
        tokens, before = self._walk.tokens, self._content_before
        suite = [statement for statement in suite if not statement.is_docstring]
        rows = []
        all_lines = all_steps = 0
        for statement in suite:
            first, end = statement.first_token, statement.end_token
            start_line, end_line = statement.start_line, statement.end_line
            if statement.suites:
                lines, steps = self._walk.code_lines(start_line, end_line), len(statement.suites)
                for inner in () if tokens[first] in DEFINITION_OPENERS else statement.suites:
                    steps += self._suite(inner, cells, origin, seed_steps)[1]
            else:
                lines = end_line - start_line + 1
                copies_field = end - first == 4 and tokens[first] == "<Assign1"
                copies_field = copies_field and tokens[first + 2][0] == "."
                steps = int(not copies_field and not tokens[first].startswith("<import"))
            all_lines += lines
            all_steps += steps
            loose = crc32(self._loose[2 * first : 2 * end])
            verbatim = crc32(self._verbatim[2 * first : 2 * end])
            content = (before[first] - origin, before[end] - origin)
            rows.append([loose or 1, verbatim, 0, start_line, end_line, lines, steps, *content])
        if all_steps >= seed_steps:
            self._seed(suite, rows, seed_steps)
        for row in rows:
            cells += row
        cells += _EMPTY_ROW
        return all_lines, all_steps

    def _seed(self, suite: list[Stmt], rows: list[list[int]], seed_steps: int) -> None:
        """Give each row a hash of the shortest run from it that is long enough to report as a copy."""
        for start, row in enumerate(rows):
            steps = 0
            least_end = row[Column.CONTENT_START] + LEAST_CONTENT
            for last in range(start, min(len(rows), start + _LONGEST_SEED + seed_steps)):
                other = rows[last]
                steps += other[Column.STEPS]
                if steps >= seed_steps and other[Column.CONTENT_END] >= least_end:
                    # Statements that all look the same are the rows of a table.
                    is_table = last > start + 1 and rows[start + 1][0] == row[0] == other[0]
                    if row[Column.STEPS] and not is_table:
                        run = self._loose[2 * suite[start].first_token : 2 * suite[last].end_token]
                        row[Column.SEED] = crc32(run)
                    break


def _encoded(codes: Iterable[str]) -> bytes:
    return "".join(codes).encode("utf-16-le")


def _sample(content: str) -> bytes:
    """The least hashes of its triples, which two texts share as often as they share triples."""
    encoded = _encoded(content)
    hashes = {crc32(encoded[start : start + 6]) for start in range(0, len(encoded) - 4, 2)}
    return array("I", sorted(hashes)[:_KEYS]).tobytes()
