"""Carries out the orders of both duplicate analyzers. Importing this package imports libcst."""

from collections.abc import Iterable, Mapping

from sweeper_analyzers.candidates import Declined
from sweeper_analyzers.duplicates.codemod.extraction import extract
from sweeper_analyzers.duplicates.codemod.merging import merge
from sweeper_analyzers.duplicates.codemod.slips import check_no_slip
from sweeper_analyzers.duplicates.fix_spec import Extract, Job, read_spec
from sweeper_analyzers.facts import MODULE_INDEX
from sweeper_analyzers.leftovers import Leftovers
from sweeper_analyzers.rewriting.source import Source
from sweeper_analyzers.rewriting.tidying import tidy


def rewrite(encoded: bytes, sources: Mapping[str, Source]) -> Iterable[Source]:
    """Return the changed files, with the copies merged or extracted, or raise Declined."""
    spec = read_spec(encoded)
    changed: dict[str, Source] = {}
    check_no_slip(spec.lookalikes, sources)
    refusals = []
    for ways in spec.jobs:
        try:
            changed |= _first_that_works(ways, {**sources, **changed})
        except Declined as refusal:
            refusals.append(refusal)
    if not changed:
        raise refusals[0] if refusals else Declined(spec.declined)
    tidied = [
        tidy(sources[path], source, spec.leftovers.get(path, Leftovers())) for path, source in changed.items()
    ]
    if sum(_code_lines(sources[source.path]) - _code_lines(source) for source in tidied) < spec.lines_fewer:
        raise Declined("the part that can safely be shared saves too few lines")
    if sum(len(sources[source.path].lines) - len(source.lines) for source in tidied) <= 0:
        raise Declined("with its blank lines and comments, the result would be no shorter")
    return tidied


def _first_that_works(ways: Iterable[Job], sources: Mapping[str, Source]) -> dict[str, Source]:
    refusals = []
    for job in ways:
        try:
            return (extract(job, sources) if isinstance(job, Extract) else merge(job, sources)).applied()
        except Declined as refusal:
            refusals.append(refusal)
    raise refusals[0]


def _code_lines(source: Source) -> int:
    return source.facts.definitions[MODULE_INDEX].code_lines
