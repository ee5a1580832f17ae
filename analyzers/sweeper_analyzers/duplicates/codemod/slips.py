"""Differences between copies that look like mistakes. A merge would hide them, or pick a side."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import libcst as cst

from sweeper_analyzers.candidates import Declined, ProbableBug
from sweeper_analyzers.duplicates.codemod.runs import Run, every_statement, is_free, locate
from sweeper_analyzers.duplicates.fix_spec import Lookalikes
from sweeper_analyzers.rewriting.source import Source
from sweeper_analyzers.scan.syntax import string_value
from sweeper_analyzers.scan.tokens import TAGS
from sweeper_analyzers.words import words_of

_OPERATORS = {
    TAGS[kind]: spelling
    for kind, spelling in (
        *(
            (cst.GreaterThan, ">"),
            (cst.GreaterThanEqual, ">="),
            (cst.LessThan, "<"),
            (cst.LessThanEqual, "<="),
        ),
        *((cst.Equal, "=="), (cst.NotEqual, "!="), (cst.Is, "is"), (cst.IsNot, "is not")),
        *((cst.In, "in"), (cst.NotIn, "not in"), (cst.And, "and"), (cst.Or, "or")),
        *((cst.Add, "+"), (cst.Subtract, "-"), (cst.Divide, "/"), (cst.FloorDivide, "//")),
        *((cst.AddAssign, "+="), (cst.SubtractAssign, "-=")),
    )
}
_BOUNDARIES = ({">", ">="}, {"<", "<="})
_SAYS_SO = frozenset(
    "gt ge gte lt le lte eq equal strict strictly inclusive exclusive open closed left right".split()
)
"""Words by which a name tells that its boundary is meant."""
_MOST_OTHER_DIFFERENCES = 3
_FEWEST_RENAMED = 2


def check_no_slip(pairs: Sequence[Lookalikes], sources: Mapping[str, Source]) -> None:
    """Raise ProbableBug if the two copies of some pair differ as if by mistake."""
    for pair in pairs:
        try:
            one, other = locate((pair.usual, pair.odd), sources)
        except Declined:
            continue
        if not _are_parallel(one, other):
            continue
        for slip in (
            *_operator_slips(one, other, pair.is_outvoted),
            *_unrenamed(one, other),
            *_unrenamed(other, one),
        ):
            raise ProbableBug(slip)


def _are_parallel(one: Run, other: Run) -> bool:
    """Whether two runs have their names in the same places, so that they can be compared token by token."""
    offsets = ([use.token - run.span.start for use in run.occurrences] for run in (one, other))
    return len(one.tokens) == len(other.tokens) and next(offsets) == next(offsets)


def _operator_slips(one: Run, other: Run, is_outvoted: bool) -> Iterator[str]:
    """Yield a sentence if the runs disagree on just one operator, and little says that they should."""
    variables = {use.token - one.span.start for use in one.occurrences if not is_free(use)}
    differences = {
        offset: tokens
        for offset, tokens in enumerate(zip(one.tokens, other.tokens, strict=True))
        if tokens[0] != tokens[1] and offset not in variables
    }
    operators = [offset for offset, tokens in differences.items() if _OPERATORS.keys() >= set(tokens)]
    if len(operators) != 1:
        return
    (offset,) = operators
    ours, theirs = (_OPERATORS[token] for token in differences.pop(offset))
    if {ours, theirs} in _BOUNDARIES:
        telling = set(words_of(one.name)) ^ set(words_of(other.name))
        is_slip = len(set(differences.values())) <= _MOST_OTHER_DIFFERENCES and _SAYS_SO.isdisjoint(telling)
    else:
        # Any other operator is often the very point of the second copy.
        are_namesakes = one.name == other.name and one.source is not other.source
        is_slip = not differences and (is_outvoted or are_namesakes)
    if is_slip:
        yield f"{_place(other, offset)} has `{theirs}` where its copy at {_place(one, offset)} has `{ours}`"


def _unrenamed(original: Run, copy: Run) -> Iterator[str]:
    """Yield a sentence for each name that the copy changes everywhere but in one place."""
    pairs = list(_paired_names(original, copy))
    counts = Counter((old, new) for _, old, new in pairs)
    for offset, name, new in pairs:
        others = [(old, new) for old, new in counts if name in (old, new) and old != new]
        if name != new or counts[name, name] > 1 or len(others) != 1 or others[0][0] != name:
            continue
        renamed = others[0][1]
        is_only_its_name = sum(renamed in pair for pair in counts) == 1
        if _is_prepared(copy, name):
            continue
        if is_only_its_name and counts[name, renamed] >= _FEWEST_RENAMED and _could_be(copy, offset, renamed):
            yield (
                f"{_place(copy, offset)} still has `{name}`, which this copy of {_place(original, 0)}"
                f" changes to `{renamed}` in the other {counts[name, renamed]} places"
            )


def _paired_names(one: Run, other: Run) -> Iterator[tuple[int, str, str]]:
    """Yield the offset of each variable, attribute of a variable and key, with how each run spells it."""
    for ours, theirs in zip(one.occurrences, other.occurrences, strict=True):
        offset, name = ours.token - one.span.start, ours.node.value
        yield offset, name, theirs.node.value
        if name == theirs.node.value and ours.attributes and theirs.attributes:
            yield offset, f"{name}.{ours.attributes[0]}", f"{name}.{theirs.attributes[0]}"
    strings = {literal.token - other.span.start: string_value(literal.node) for literal in other.literals}
    for literal in one.literals:
        offset = literal.token - one.span.start
        texts = (string_value(literal.node) or "", strings.get(offset) or "")
        if all(map(str.isidentifier, texts)):
            yield offset, f'"{texts[0]}"', f'"{texts[1]}"'


def _is_prepared(copy: Run, name: str) -> bool:
    """Whether the statement just above a copy sets a variable, evidently for the copy to use."""
    before = copy.neighbours[0]
    uses = copy.occurrences_in(before) if before and not before.suites else ()
    return any(use.binds and use.node.value == name for use in uses)


def _could_be(copy: Run, offset: int, renamed: str) -> bool:
    """Whether a variable has its value at an offset. In `new = f(old)`, the old name is no mistake."""
    bindings = [use for use in copy.occurrences if use.binds and use.node.value == renamed]
    token = copy.span.start + offset
    return not bindings or _line_of(copy, bindings[0].token) < _line_of(copy, token)


def _line_of(run: Run, token: int) -> int:
    holders = (
        found for found in every_statement(run.statements) if found.first_token <= token < found.end_token
    )
    return run.excerpt.line(max(statement.start_line for statement in holders))


def _place(run: Run, offset: int) -> str:
    return f"{run.source.path}:{_line_of(run, run.span.start + offset)}"
