"""The statements that a place names, and the proof that two places hold the same code."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, reduce
from operator import or_
from posixpath import dirname

import libcst as cst
from msgspec import Struct

from sweeper_analyzers.candidates import Declined
from sweeper_analyzers.duplicates.fix_spec import Destination, Locator
from sweeper_analyzers.duplicates.fragments import column
from sweeper_analyzers.facts import MODULE_INDEX, Definition
from sweeper_analyzers.fingerprints import Column
from sweeper_analyzers.knowledge import knowledge
from sweeper_analyzers.rewriting.source import Excerpt, Source
from sweeper_analyzers.scan.bodies import calls_own_function, context_use_of, occurrences_in
from sweeper_analyzers.scan.model import Access, Function, Literal, Occurrence, ScopeKind, Stmt
from sweeper_analyzers.scan.syntax import descendants
from sweeper_analyzers.scan.tokens import DEFINITION_OPENERS, awaits, contains, imports_relatively, is_import


class Run:
    """Adjacent statements of a function that is not inside another."""

    def __init__(self, excerpt: Excerpt, index: int, statements: list[Stmt], is_whole: bool) -> None:
        self.excerpt = excerpt
        self.source = excerpt.source
        self.walk = excerpt.walk
        self.function: Function = excerpt.walk.functions[0]
        self.index = index
        self.definition: Definition = self.source.facts.definitions[index]
        self.statements = statements
        self.is_whole = is_whole
        self.span = range(statements[0].first_token, statements[-1].end_token)
        self.tokens = self.walk.tokens[self.span.start : self.span.stop]
        self.first_line = excerpt.line(statements[0].start_line)
        self.last_line = excerpt.line(statements[-1].end_line)

    def part(self, start: int, end: int) -> "Run":
        is_whole = self.is_whole and end - start == len(self.statements)
        return Run(self.excerpt, self.index, self.statements[start:end], is_whole)

    @cached_property
    def whole(self) -> "Run":
        return Run(self.excerpt, self.index, self.function.body, is_whole=True)

    @property
    def name(self) -> str:
        return self.source.facts.symbol(self.index)

    @property
    def code_lines(self) -> int:
        return self.walk.code_lines(self.statements[0].start_line, self.statements[-1].end_line)

    @cached_property
    def occurrences(self) -> list[Occurrence]:
        return occurrences_in(self.walk, self.span.start, self.span.stop)

    def occurrences_in(self, statement: Stmt) -> list[Occurrence]:
        return occurrences_in(self.walk, statement.first_token, statement.end_token)

    @cached_property
    def free_names(self) -> list[str]:
        return list(dict.fromkeys(use.node.value for use in self.occurrences if is_free(use)))

    @cached_property
    def bound_names(self) -> set[str]:
        """What it assigns, defines or deletes in its function's scope or beyond."""
        bindings = (use for use in self.occurrences if use.binds)
        return {use.node.value for use in bindings if use.binder is self.function.scope or is_free(use)}

    @cached_property
    def context_uses(self) -> int:
        return reduce(or_, map(context_use_of, set(self.tokens)))

    @cached_property
    def awaits(self) -> bool:
        return awaits(self.tokens)

    @property
    def yields(self) -> bool:
        return contains(self.tokens, cst.Yield)

    @cached_property
    def neighbours(self) -> tuple[Stmt | None, Stmt | None]:
        """The statements of the same suite just before it and just after it."""
        inner = (suite for statement in every_statement(self.function.body) for suite in statement.suites)
        suite = next(block for block in (self.function.body, *inner) if self.statements[0] in block)
        padded = [None, *suite, None]
        return padded[padded.index(self.statements[0]) - 1], padded[padded.index(self.statements[-1]) + 1]

    @cached_property
    def parents(self) -> dict[cst.CSTNode, cst.CSTNode]:
        nodes = (node for statement in self.statements for node in descendants(statement.node))
        return {child: node for node in nodes for child in node.children}

    @cached_property
    def self_calls(self) -> set[Occurrence]:
        """Where a top-level function calls itself."""
        is_top_level = self.definition.parent == MODULE_INDEX
        return {use for use in self.occurrences if is_top_level and calls_own_function(self.walk, use)}

    @property
    def literals(self) -> list[Literal]:
        return [literal for literal in self.walk.literals if literal.token in self.span]

    @property
    def ends_function(self) -> bool:
        return self.statements[-1] is self.function.body[-1]

    def flattened(self) -> list[Stmt]:
        """Each statement at any depth, in source order, but for docstrings."""
        return [statement for statement in every_statement(self.statements) if not statement.is_docstring]

    def check_portable(self, destination: Destination, target: Source) -> None:
        """Raise Declined unless the statements would do the same in their new home."""
        if objection := destination.objection(self.free_names):
            raise Declined(objection)
        if target.path == self.source.path:
            return
        makes_class = any(token.lstrip(".") in knowledge().class_factories for token in self.tokens)
        if self.walk.builds_classes or makes_class:
            raise Declined(f"{self.name} makes a class, which would belong to another module")
        if imports_relatively(self.tokens) and dirname(target.path) != dirname(self.source.path):
            raise Declined(f"a relative import in {self.name} would mean something else in {target.path}")
        harmless = {"annotations"} if DEFINITION_OPENERS.isdisjoint(self.tokens) else set()
        if (futures(self.source) ^ futures(target)) - harmless:
            raise Declined(f"{self.source.path} and {target.path} differ in what they import from __future__")


class Alignment(Struct):
    names: dict[str, str]
    """For each variable of the template, what the other run calls it."""
    literals: dict[int, Literal]
    """The other run's literals where they differ, by offset among the tokens."""


def locate(places: Sequence[Locator], sources: Mapping[str, Source]) -> list[Run]:
    """Return the run of statements at each place, or raise Declined if one has changed."""
    excerpts: dict[tuple[str, str], Excerpt] = {}
    runs = []
    for place in places:
        source = sources[place.path]
        if (found := place.locate(source.facts)) is None:
            raise Declined(f"{place.symbol} in {place.path} has changed")
        body, rows = found
        definition = source.facts.definitions[body.function]
        if (excerpt := excerpts.get((place.path, place.symbol))) is None:
            excerpt = Excerpt(source, definition.start_line, definition.end_line)
            excerpts[place.path, place.symbol] = excerpt
        line = column(body, Column.START_LINE)[rows.start]
        statements = _statements_from(excerpt, line)[: len(rows)]
        if len(statements) < len(rows):
            raise Declined(f"the statements at line {line} of {place.path} share a line with other code")
        runs.append(Run(excerpt, body.function, statements, is_whole=not place.run))
    return runs


def _statements_from(excerpt: Excerpt, line: int) -> list[Stmt]:
    for holder in every_statement(excerpt.statements):
        for suite in holder.suites:
            for index, statement in enumerate(suite):
                if excerpt.line(statement.start_line) == line and not statement.shares_line:
                    return [following for following in suite[index:] if not following.is_docstring]
    return []


def every_statement(suite: Sequence[Stmt]) -> Iterator[Stmt]:
    for statement in suite:
        yield statement
        for inner in statement.suites:
            yield from every_statement(inner)


def align(template: Run, other: Run, as_wholes: bool = False) -> Alignment:
    """Raises Declined unless the runs differ only in literals and in a one-to-one renaming of variables."""
    in_one_function = template.name == other.name
    both = f"the copies in {other.name}" if in_one_function else f"{template.name} and {other.name}"
    mismatch = Declined(f"{both} differ in more than names and literals")
    if len(template.tokens) != len(other.tokens) or len(template.occurrences) != len(other.occurrences):
        raise mismatch
    tokens = list(other.tokens)
    names: dict[str, str] = {}
    for ours, theirs in zip(template.occurrences, other.occurrences, strict=True):
        name, offset = ours.node.value, ours.token - template.span.start
        if offset != theirs.token - other.span.start or _kind(template, ours) != _kind(other, theirs):
            raise mismatch
        if not is_free(ours):
            if names.setdefault(name, theirs.node.value) != theirs.node.value:
                raise mismatch
            if not _name_matters(template, ours):
                tokens[offset] = name
        elif as_wholes and (ours in template.self_calls or theirs in other.self_calls):
            if ours not in template.self_calls or theirs not in other.self_calls:
                raise mismatch
            tokens[offset] = name
    ours_at = {literal.token - template.span.start for literal in template.literals}
    literals = {}
    for literal in other.literals:
        offset = literal.token - other.span.start
        if offset in ours_at and tokens[offset] != template.tokens[offset]:
            literals[offset] = literal
            tokens[offset] = template.tokens[offset]
    if tokens != template.tokens or len(set(names.values())) < len(names):
        raise mismatch
    return Alignment(names, literals)


def futures(source: Source) -> set[str]:
    return {found.name for found in source.facts.definitions if found.target.startswith("__future__.")}


def is_free(occurrence: Occurrence) -> bool:
    return occurrence.binder is None or occurrence.binder.kind is ScopeKind.MODULE


def _kind(run: Run, occurrence: Occurrence) -> str:
    if occurrence.binder is None or is_free(occurrence):
        return "free"
    return "own" if occurrence.binder is run.function.scope else occurrence.binder.kind.name


def _name_matters(run: Run, occurrence: Occurrence) -> bool:
    """Whether a local name shows from outside, as that of an inner function or a class member does."""
    binder = occurrence.binder
    if occurrence.access == Access.DEFINE:
        return not is_import(run.walk.tokens[occurrence.token - 1])
    if binder is None or binder is run.function.scope or binder.kind is ScopeKind.COMPREHENSION:
        return False
    is_sort_key = binder.kind is ScopeKind.LAMBDA and len(binder.bound) == 1 and "=key" in run.tokens
    return not is_sort_key
